//! Characters' documents and packs as models, and clips from other skeletons and formats.

use bevy::prelude::*;
use bevy_throng::prelude::*;
use serde_json::json;
use throng::import::Loader;
use throng::{Pack, mannequin};

use crate::glb::Gltf;
use crate::models;
use crate::stage::{SECOND, Stage, skips_gpu};
use crate::studio::{Engine, Mode, Studio, difference, keep, real_characters};

fn pack_of(asset: &throng::import::Asset) -> Vec<u8> {
    let mut pack = Pack::new();
    pack.add_character(&asset.prepare().unwrap()).unwrap();
    pack.to_bytes().unwrap()
}

/// A picture of a model that plays a clip, and is then held.
fn portrait(studio: &mut Studio, file: &str, clip: &str, place: Transform) -> image::RgbImage {
    let model = studio.stage.load(file);
    let mut animator = Animator::play(clip.to_owned()).phase(0.2);
    animator.set_paused(true);
    let member = studio.stage.spawn(&model, (animator, place, Detail::Fixed(0)));
    studio.stage.frames(8);
    let picture = studio.photograph();
    studio.clear([member]);
    keep(&file.replace('/', "-"), &picture);
    picture
}

#[test]
fn a_document_a_pack_and_a_file_that_bevy_refuses_all_look_as_the_gltf_does() {
    if skips_gpu() {
        return;
    }
    let mut studio = Studio::new(Mode::Forward);
    studio.rehearse(Engine::Throng, &["squire.glb"]);
    let mut squire = models::squire();
    studio.stage.write("squire.throng", pack_of(&Loader::new().with_meshes().read(&squire.to_glb()).unwrap()));

    // These have their buffer and their image beside them, in another folder than their documents'.
    let image = squire.json["images"][0]["bufferView"].as_u64().unwrap() as usize;
    let [start, length] =
        ["byteOffset", "byteLength"].map(|field| squire.json["bufferViews"][image][field].as_u64().unwrap() as usize);
    studio.stage.write("art/stripes.png", &squire.buffer[start..][..length]);
    studio.stage.write("art/squire.bin", &squire.buffer);
    squire.json["images"][0] = json!({"uri": "stripes.png"});
    squire.json["buffers"][0]["uri"] = json!("squire.bin");
    studio.stage.write("art/squire.gltf", squire.json.to_string());
    squire.json["extensionsRequired"] = json!(["KHR_mesh_quantization"]);
    studio.stage.write("art/quantised.gltf", squire.json.to_string());
    for name in ["squire", "quantised"] {
        let model = json!({"path": format!("art/{name}.gltf"), "scale": 2});
        let document = json!({"version": 2, "model": model, "forward": "+x", "prune": true, "tolerance": 1e-5});
        studio.stage.write(&format!("{name}.crowd.json"), document.to_string());
    }

    let turned = Transform::from_rotation(Quat::from_rotation_y(-90f32.to_radians())).with_scale(Vec3::splat(2.0));
    let (empty, expected) = (studio.photograph(), portrait(&mut studio, "squire.glb", "sway", turned));
    assert!(difference(&empty, &expected) > 3000);
    let files = [("squire.throng", turned), ("squire.crowd.json", default()), ("quantised.crowd.json", default())];
    for (file, place) in files {
        let pixels = difference(&expected, &portrait(&mut studio, file, "sway", place));
        assert!(pixels <= 25, "{file}: {pixels}");
    }
}

#[test]
#[ignore = "it needs files of your own"]
fn real_characters_look_the_same_from_their_packs() {
    let mut studio = Studio::new(Mode::Forward);
    for path in real_characters() {
        let (file, asset) = (studio.import(&path), Loader::new().with_meshes().open(&path).unwrap());
        let (packed, clip) = (format!("{file}.throng"), asset.clips()[0].name());
        studio.stage.write(&packed, pack_of(&asset));
        let height = asset.rig().rest_model().iter().map(|node| node[1][3]).fold(0.0, f32::max);
        let place = Transform::from_scale(Vec3::splat(2.0 / height));
        let empty = studio.photograph();
        let [expected, picture] = [file, &packed].map(|file| portrait(&mut studio, file, clip, place));
        let (area, pixels) = (difference(&empty, &expected), difference(&expected, &picture));
        println!("{file}: {pixels} of {area} pixels differ");
        assert!(area > 3000 && pixels < area / 100, "{file}");
    }
}

#[test]
fn a_document_hides_meshes_and_keeps_to_the_folder_of_assets() {
    let mut stage = Stage::new();
    stage.write("people/squire.crowd.json", r#"{"version": 2, "model": "../squire.glb", "hide": ["top", "p*"]}"#);
    let model = stage.load("people/squire.crowd.json");
    let member = stage.spawn(&model, ());
    stage.frames(1);
    assert_eq!(stage.part_names(member), ["body", "shield"]);

    stage.write("stray.crowd.json", r#"{"version": 2, "model": "../squire.glb"}"#);
    let stray: Handle<CrowdModel> = stage.server().load("stray.crowd.json");
    stage.until("it fails", |stage| stage.server().load_state(&stray).is_failed());
    stage.frames(3);
    stage.expect_message(&["stray.crowd.json", "../squire.glb", "outside"]);
}

/// The mannequin's wave as Mixamo would give it: with other names, in centimetres under a scaled armature that lies on its back.
fn mixamo_wave() -> Vec<u8> {
    let mut file = Gltf::new(&mannequin::rig(), &[mannequin::wave().with_name("mixamo")], &[]);
    let nodes = file.json["nodes"].as_array_mut().unwrap();
    for node in nodes.iter_mut() {
        node["name"] = json!(format!("mixamorig:{}", node["name"].as_str().unwrap()));
    }
    let on_its_back = Quat::from_rotation_x(90f32.to_radians());
    (nodes[0]["rotation"], nodes[0]["scale"]) = (json!(on_its_back.inverse().to_array()), json!([100, 100, 100]));
    nodes.push(
        json!({"name": "Armature", "rotation": on_its_back.to_array(), "scale": [0.01, 0.01, 0.01], "children": [0]}),
    );
    file.json["scenes"][0]["nodes"] = json!([nodes.len() - 1]);
    file.to_glb()
}

/// A person in a T pose, with a capture's names, who lifts the right arm straight up.
fn captured_wave() -> String {
    let joint = |name: &str, offset: [i32; 3], children: &str| {
        let [x, y, z] = offset;
        format!("JOINT {name}\n{{\nOFFSET {x} {y} {z}\nCHANNELS 1 Zrotation\n{children}}}\n")
    };
    let chain = |side: &str, links: &[(&str, [i32; 3])]| {
        links.iter().rev().fold(String::new(), |below, (name, offset)| joint(&format!("{side}{name}"), *offset, &below))
    };
    let [arms, legs] = [true, false].map(|is_arm| {
        String::from_iter([("Left", 1), ("Right", -1)].map(|(side, x)| match is_arm {
            true => chain(side, &[("Arm", [18 * x, 20, 0]), ("ForeArm", [28 * x, 0, 0]), ("Hand", [25 * x, 0, 0])]),
            false => chain(
                side,
                &[("UpLeg", [9 * x, -5, 0]), ("Leg", [0, -42, 0]), ("Foot", [0, -42, 0]), ("ToeBase", [0, -6, 12])],
            ),
        }))
    });
    let head = chain("", &[("Neck", [0, 25, 0]), ("Head", [0, 10, 0])]);
    let spine = joint("Spine", [0, 10, 0], &joint("Spine1", [0, 20, 0], &(head + &arms)));
    let hips = format!("ROOT Hips\n{{\nOFFSET 0 95 0\nCHANNELS 0\n{spine}{legs}}}\n");
    // The right arm is the eighth of eighteen joints.
    let frames = [0, -90, -90].map(|angle| format!("{}{angle}{}\n", "0 ".repeat(7), " 0".repeat(10))).concat();
    format!("HIERARCHY\n{hips}MOTION\nFrames: 3\nFrame Time: 1\n{frames}")
}

#[test]
fn clips_from_mixamo_a_capture_and_a_pack_play_upright() {
    let mut stage = Stage::new();
    stage.write("mixamo.glb", mixamo_wave());
    stage.write("captured.bvh", captured_wave());
    stage.write(
        "more.throng",
        pack_of(&throng::import::Asset::new(mannequin::rig(), [mannequin::wave().with_name("packed")])),
    );
    let model = stage.start_loading("mannequin.glb", &["mixamo.glb", "captured.bvh", "more.throng"]);
    stage.wait_for(&model);
    let [own, mixamo, packed, captured] =
        ["wave", "mixamo", "packed", "captured"].map(|clip| stage.spawn(&model, Animator::play(clip)));
    stage.frames(SECOND);
    for node in ["head", "hand.r", "foot.l"] {
        let expected = stage.node(own, node).translation;
        assert!(
            [mixamo, packed].iter().all(|&it| stage.node(it, node).translation.abs_diff_eq(expected, 0.02)),
            "{node}"
        );
    }
    let [head, raised, level] = ["head", "hand.r", "hand.l"].map(|node| stage.node(captured, node).translation);
    assert!(head.y > 1.5 && raised.y > head.y + 0.2 && level.x > 0.6, "{head} {raised} {level}");
}

#[cfg(feature = "fbx")]
#[test]
fn an_fbx_clip_plays() {
    // The worm's joints in centimetres, of which the middle one turns by 45 degrees about X in a second.
    const BEND: &str = r#"; FBX 7.4.0 project file
        FBXHeaderExtension: { FBXVersion: 7400 }
        Objects: {
            Model: 1, "Model::foot", "Null" { }
            Model: 2, "Model::middle", "Null" { Properties70: { P: "Lcl Translation", "", "", "", 0, 80, 0 } }
            Model: 3, "Model::top", "Null" { Properties70: { P: "Lcl Translation", "", "", "", 0, 80, 0 } }
            AnimationStack: 4, "AnimStack::mixamo.com", "" { }
            AnimationLayer: 5, "AnimLayer::layer", "" { }
            AnimationCurveNode: 6, "AnimCurveNode::R", "" { }
            AnimationCurve: 7, "AnimCurve::", "" {
                KeyTime: *2 { a: 0, 46186158000 }
                KeyValueFloat: *2 { a: 0, 45 }
                KeyAttrFlags: *1 { a: 4 }
                KeyAttrDataFloat: *4 { a: 0, 0, 0, 0 }
                KeyAttrRefCount: *1 { a: 2 }
            }
        }
        Connections: {
            C: "OO", 1, 0
            C: "OO", 2, 1
            C: "OO", 3, 2
            C: "OO", 5, 4
            C: "OO", 6, 5
            C: "OP", 6, 2, "Lcl Rotation"
            C: "OP", 7, 6, "d|X"
        }
    "#;
    let mut stage = Stage::new();
    stage.write("bend.fbx", BEND.replace(" }", "\n}").replace("{ ", "{\n"));
    let model = stage.start_loading("worm.glb", &["bend.fbx"]);
    stage.wait_for(&model);
    let member = stage.spawn(&model, Animator::play(Play::once("bend")));
    stage.frames(SECOND);
    let expected = 0.8 * (Vec3::Y + Quat::from_rotation_x(45f32.to_radians()) * Vec3::Y);
    assert!(stage.node(member, "top").translation.abs_diff_eq(expected, 1e-3));
}
