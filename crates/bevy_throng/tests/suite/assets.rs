//! Loading and reloading models.

use bevy::camera::visibility::VisibilityClass;
use bevy::gltf::GltfPlugin;
use bevy::gltf::convert_coordinates::GltfConvertCoordinates;
use bevy::prelude::*;
use bevy_throng::prelude::*;
use serde_json::json;
use throng::{Node, Rig};

use crate::glb;
use crate::models;
use crate::stage::{Stage, Watch, no_renderer};

#[test]
fn what_is_asked_before_the_model_has_loaded_counts() {
    let mut stage = Stage::new();
    let handle = stage.world().resource::<Assets<CrowdModel>>().reserve_handle();
    let member = stage.spawn(&handle, Animator::play("sway"));
    stage.animator(member).fade_to("nod", Fade::NONE).seek(0.5).set_paused(true);
    stage.frames(3);
    assert!(stage.parts_of(member).is_empty());

    stage.world().get_mut::<CrowdMember>(member).unwrap().0 = stage.server().load("worm.glb");
    stage.until("it has a part", |stage| !stage.parts_of(member).is_empty());
    assert_eq!(stage.position(member), ("nod".into(), 0.5));
}

#[test]
fn a_changed_file_or_clip_document_is_reloaded_under_its_members() {
    let mut stage = Stage::with(Watch::Files, |plugins| plugins.set(no_renderer()).add(ThrongPlugin::default()));
    stage.write("more.json", r#"{"animations": [{"extends": "nod", "name": "bow"}]}"#);
    let model = stage.start_loading("worm.glb", &["more.json"]);
    stage.wait_for(&model);
    let mut animator = Animator::play(Motion::between("x", "sway", "bow")).parameter("x", 1.0);
    animator.set_overlay(1, Overlay::additive("sway"), Fade::NONE);
    let member = stage.spawn(&model, animator);
    stage.frames(8);
    stage.world().resource_mut::<Time<Virtual>>().pause();

    stage.write("worm.glb", models::squire().to_glb());
    stage.until("it has the squire's parts", |stage| stage.parts_of(member).len() == 4);
    stage.write("more.json", r#"{"animations": [{"extends": "nod", "name": "bow"}, {"name": "new"}]}"#);
    stage.until("the new clip is there", |stage| stage.clip_names(&model) == ["sway", "nod", "bow", "new"]);
    assert_eq!(stage.position(member), ("bow".into(), 0.25));
    assert!(stage.ask(move |crowds| crowds.has_overlay(member, 1).unwrap()));

    // A reload that fails leaves the model as it was.
    stage.write("more.json", "{");
    stage.until("it says so", |stage| stage.take_log().iter().any(|message| message.contains("more.json")));
    assert_eq!(stage.parts_of(member).len(), 4);
}

#[test]
fn a_model_is_freed_with_its_last_handle() {
    let mut stage = Stage::new();
    let before = stage.world().resource::<Assets<Mesh>>().len();
    let model = stage.load("squire.glb");
    let member = stage.spawn(&model, ());
    drop(model);
    stage.frames(5);
    assert!(stage.world().resource::<Assets<Mesh>>().len() > before);
    stage.world().despawn(member);
    stage.until("its meshes are gone", |stage| stage.world().resource::<Assets<Mesh>>().len() == before);
}

#[test]
fn buffers_and_clips_come_from_other_files() {
    const NOD: &str =
        "HIERARCHY\nROOT middle\n{\nOFFSET 0 0 0\nCHANNELS 1 Xrotation\n}\nMOTION\nFrames: 2\nFrame Time: 0.5\n0\n90\n";
    let mut stage = Stage::new();
    let mut worm = models::worm();
    worm.json["buffers"][0]["uri"] = json!("the%20data/worm.bin");
    worm.json["animations"][1]["name"].take();
    stage.write("models/worm.gltf", worm.json.to_string());
    stage.write("models/the data/worm.bin", &worm.buffer);
    stage.write("models/capture.bvh", NOD);
    stage.write("steps.json", r#"{"animations": [{"extends": "capture", "name": "copy"}, {"extends": "Animation1"}]}"#);
    let model = stage.start_loading("models/worm.gltf", &["capture.bvh", "/steps.json"]);
    stage.wait_for(&model);
    assert_eq!(stage.clip_names(&model), ["sway", "Animation1", "capture", "copy"]);
    let model = stage.app.world().resource::<Assets<CrowdModel>>().get(&model).unwrap();
    assert_eq!([model.clip_duration("copy"), model.clip_duration("none")], [Some(0.5), None]);
    assert!(model.part_names().eq([("body", "material 0")]));
    assert!(model.node_names().eq(["body", "foot", "middle", "top"]));
}

/// Bevy goes through the indices of a mesh that has no normals.
fn too_few_vertices(worm: &mut glb::Gltf) {
    let primitive = &mut worm.json["meshes"][0]["primitives"][0];
    primitive["attributes"].as_object_mut().unwrap().remove("NORMAL");
    let indices = primitive["indices"].as_u64().unwrap() as usize;
    let view = worm.json["accessors"][indices]["bufferView"].as_u64().unwrap() as usize;
    worm.buffer[worm.json["bufferViews"][view]["byteOffset"].as_u64().unwrap() as usize + 2] = 1;
}

#[test]
fn a_bad_file_is_logged_once_with_its_cause() {
    let changed = |change: fn(&mut glb::Gltf)| {
        let mut worm = models::worm();
        change(&mut worm);
        worm.to_glb()
    };
    let whole = models::worm().to_glb();
    let cases: [(Vec<u8>, &[&str], &str); 8] = [
        (whole[..whole.len() / 2].to_vec(), &[], "cut short"),
        (b"hello".to_vec(), &[], "hello"),
        (changed(|worm| worm.json["buffers"][0]["uri"] = json!("lost.bin")), &[], "lost.bin"),
        (changed(|worm| worm.json["nodes"][3]["children"] = json!([0])), &[], "cycle"),
        (changed(|worm| worm.json["skins"][0]["joints"] = json!([3, 0])), &[], "joint"),
        (br#"{"version": 2}"#.to_vec(), &[], "\"model\""),
        (changed(too_few_vertices), &[], "out of bounds"),
        (whole, &["lost.json"], "lost.json"),
    ];
    let mut stage = Stage::new();
    for (number, (bytes, clip_files, cause)) in cases.into_iter().enumerate() {
        let name = format!("bad{number}.glb");
        stage.write(&name, bytes);
        let model = stage.start_loading(&name, clip_files);
        let members = [(); 3].map(|()| stage.spawn(&model, Animator::play("sway")));
        stage.until("it fails", |stage| stage.server().load_state(&model).is_failed());
        stage.frames(3);
        stage.expect_message(&[&name, cause]);
        assert!(stage.parts_of(members[0]).is_empty());
    }
}

#[test]
fn only_the_default_scene_is_drawn_and_no_normal_is_left_empty() {
    let rig = Rig::new(["shown", "elsewhere"].map(|name| Node::new(name, None, default()))).unwrap();
    let mut file = glb::Gltf::new(&rig, &[], &[0, 1].map(|node| models::shape(node, Cone::default().into(), [1.0; 4])));
    (file.json["scenes"], file.json["scene"]) = (json!([{"nodes": [1]}, {"nodes": [0]}]), json!(1));
    // Lines are no fault, though throng's own reader has no use for them.
    file.json["meshes"][1]["primitives"][0]["mode"] = json!(1);
    let mut stage = Stage::new();
    stage.write("cones.glb", file.to_glb());
    let model = stage.load("cones.glb");
    let member = stage.spawn(&model, ());
    stage.frames(1);
    let [part] = stage.parts_of(member)[..] else { panic!("it has not just one part") };
    assert_eq!(stage.get::<CrowdPart>(part).node_name(), "shown");
    let mesh = stage.app.world().resource::<Assets<Mesh>>().get(stage.get::<Mesh3d>(part).id()).unwrap();
    let normals = mesh.attribute(Mesh::ATTRIBUTE_NORMAL).unwrap().as_float3().unwrap();
    assert!(normals.iter().all(|&normal| Vec3::from(normal).is_normalized()));
}

#[test]
fn a_model_faces_the_way_that_the_app_turns_its_scenes() {
    let convert_coordinates = GltfConvertCoordinates { rotate_scene_entity: true, rotate_meshes: true };
    let turned = GltfPlugin { convert_coordinates, ..default() };
    let mut stage =
        Stage::with(Watch::No, |plugins| plugins.set(no_renderer()).set(turned).add(ThrongPlugin::default()));
    let mannequin = stage.load("mannequin.glb");
    let walker = stage.spawn(&mannequin, (Animator::play("walk"), ApplyRootMotion));
    stage.frames(32);
    assert!(stage.get::<Transform>(walker).translation.abs_diff_eq(Vec3::NEG_Z * 1.25, 1e-4));
    assert!(stage.ask(move |crowds| crowds.node_transform(walker, "hand.l").unwrap().translation.x) < 0.0);
}

#[test]
fn a_scenes_label_gets_a_message_that_says_what_to_load() {
    let mut stage = Stage::new();
    let model: Handle<CrowdModel> = stage.server().load("worm.glb#Scene0");
    stage.until("it fails", |stage| stage.server().load_state(&model).is_failed());
    stage.frames(2);
    assert!(stage.take_log().iter().any(|message| message.contains("load \"worm.glb\" with no label")));
}

#[test]
fn a_model_that_failed_is_loaded_when_any_of_its_files_is_mended_or_appears() {
    let mut stage = Stage::with(Watch::Files, |plugins| plugins.set(no_renderer()).add(ThrongPlugin::default()));
    const BOW: &str = r#"{"animations": [{"extends": "nod", "name": "bow"}]}"#;
    const WHOLE: &str = r#"{"version": 2, "model": "worm.glb", "files": ["late.json"]}"#;
    stage.write("more.json", "{");
    stage.write("worm.crowd.json", "{");
    let models = [stage.start_loading("worm.glb", &["more.json"]), stage.server().load("worm.crowd.json")];
    let members = models.clone().map(|model| stage.spawn(&model, Animator::play("bow")));
    stage.until("they fail", |stage| models.iter().all(|model| stage.server().load_state(model).is_failed()));

    stage.write("more.json", BOW);
    stage.until("the first plays", |stage| !stage.parts_of(members[0]).is_empty());
    stage.write("worm.crowd.json", WHOLE);
    stage.until("a file is missed", |stage| stage.take_log().iter().any(|message| message.contains("late.json")));
    stage.write("late.json", BOW);
    stage.until("the second plays", |stage| !stage.parts_of(members[1]).is_empty());
    assert_eq!(members.map(|member| stage.position(member).0), ["bow"; 2]);
    stage.take_log();
}

#[test]
fn a_saved_world_brings_its_models_settings_whatever_is_loaded_first() {
    const STEPS: &str =
        r#"{"animations": [{"extends": "nod", "name": "bow", "events": [{"time": 0.1, "name": "dip"}]}]}"#;
    let saved = {
        let mut stage = Stage::new();
        stage.write("steps.json", STEPS);
        let model = stage.start_loading("worm.glb", &["steps.json"]);
        let member = stage.spawn(&model, ());
        stage.until("it is seated", |stage| !stage.parts_of(member).is_empty());
        let registry = stage.world().resource::<AppTypeRegistry>().clone();
        let (world, registry) = (stage.app.world(), registry.read());
        let builder = DynamicWorldBuilder::from_world(world, &registry);
        builder.deny_component::<VisibilityClass>().extract_entity(member).build().serialize(&registry).unwrap()
    };

    let mut stage = Stage::new();
    let heard = stage.listen::<ClipEvent>();
    stage.write("steps.json", STEPS);
    stage.write("saved.scn.ron", saved);
    let world: Handle<DynamicWorld> = stage.load("saved.scn.ron");
    let model = stage.start_loading("worm.glb", &["steps.json"]);
    stage.world().add_observer(|added: On<Add<CrowdMember>>, mut commands: Commands| {
        commands.entity(added.entity).insert(Animator::play("bow"));
    });
    stage.world().spawn(DynamicWorldRoot(world));
    stage.until("its event comes", |_| !heard.lock().unwrap().is_empty());
    assert_eq!(stage.clip_names(&model), ["sway", "nod", "bow"]);
}

#[test]
fn models_load_and_reload_with_asset_processing_on() {
    let document = br#"{"version": 2, "model": "squire.glb", "files": ["more.json"]}"#;
    let more = |name: &str| format!(r#"{{"animations": [{{"extends": "nod", "name": "{name}"}}]}}"#);
    let mut stage = Stage::processing(&[("squire.crowd.json", document), ("more.json", more("bow").as_bytes())]);
    let described = stage.load("squire.crowd.json");
    assert_eq!(stage.clip_names(&described), ["sway", "nod", "bow"]);
    stage.write("more.json", more("curtsy"));
    stage.until("it is reloaded", |stage| stage.clip_names(&described) == ["sway", "nod", "curtsy"]);
    assert_eq!(stage.take_log(), [""; 0]);

    // Bevy gives a plain glTF to its own loader, and says so. That loader goes on working.
    let plain = stage.server().load("worm.glb");
    let member = stage.spawn(&plain, Animator::play("nod"));
    stage.until("it has its part", |stage| stage.parts_of(member).len() == 1);
    stage.load::<Gltf>("mannequin.glb");
    stage.write("worm.glb", models::squire().to_glb());
    stage.until("it has the squire's parts", |stage| stage.parts_of(member).len() == 4);
    stage.take_log();
}
