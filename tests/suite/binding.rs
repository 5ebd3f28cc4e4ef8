//! Clips on other rigs than their own, and the choice of their roots.

use serde_json::{Value, json};
use throng::import::{Asset, Loader, Up, document};
use throng::*;

use crate::gltf::File;
use crate::retargeting::pose;
use crate::support::*;

fn read(file: &File) -> Asset {
    import::from_bytes(&file.glb()).unwrap()
}

fn row(names: &[&str]) -> Rig {
    Rig::new(names.iter().map(|&name| Node::new(name, None, Transform::IDENTITY))).unwrap()
}

/// The nodes that a clip moves on a rig, and what binding it said. One that finds none is refused.
fn bound(rig: &Rig, clip: &Clip) -> (Vec<usize>, Vec<Warning>) {
    let mut bank = Bank::builder();
    let id = bank.add_rig(rig).unwrap();
    if let Err(error) = bank.add_clip(id, clip) {
        assert_eq!(error.kind(), ErrorKind::UnboundClip);
        return Default::default();
    }
    let (posed, rest) = (pose(rig, clip, 1.0), pose(rig, &Clip::new(""), 0.0));
    ((0..posed.len()).filter(|&node| posed[node] != rest[node]).collect(), bank.warnings().into())
}

#[test]
fn a_files_clip_binds_to_another_rig_by_name_and_so_does_its_document() {
    let asset = read(&File::new());
    let written = import::from_bytes(document::write(asset.clips()).unwrap().as_bytes()).unwrap();
    assert_eq!(written.clips(), asset.clips());
    let other = row(&["b", "c", "a"]);
    for clip in [&asset.clips()[0], &written.clips()[0]] {
        assert_eq!(bound(&other, clip), (vec![2], vec![]));
        assert_eq!(clip.root_in(&other), Some(2));
    }
}

#[test]
fn a_renamed_copy_of_a_rig_keeps_its_indices_unless_it_rests_otherwise() {
    let file = File::new();
    let renamed = |rest| Rig::new([Node::new("x", None, Transform::IDENTITY), Node::new("y", Some(0), rest)]).unwrap();
    let (copy, other) = (renamed(Transform::IDENTITY), renamed(Transform::from_translation([0.0, 1.0, 0.0])));
    let mut asset = Asset::new(copy.clone(), []);
    Loader::new().add_bytes(&mut asset, &file.glb()).unwrap();
    for clip in [&read(&file).clips()[0], &asset.clips()[0]] {
        assert_eq!(bound(&copy, clip), (vec![0, 1], vec![]));
    }
    assert_eq!(bound(&other, &read(&file).clips()[0]), (vec![], vec![]));

    // Names that have only changed places still count.
    let swapped = Rig::new([Node::new("b", None, Transform::IDENTITY), Node::new("a", Some(0), Transform::IDENTITY)]);
    assert_eq!(bound(&swapped.unwrap(), &read(&file).clips()[0]).0, [1]);
    let nameless = read(&file.with("/nodes", json!([{"children": [1]}, {}])));
    assert_eq!(bound(&copy, &nameless.clips()[0]), (vec![0, 1], vec![]));
}

#[test]
fn prefixes_are_ignored_only_where_that_is_unambiguous() {
    let moved = |own: &[&str], names: &[&str]| {
        let nodes: Vec<Value> = own.iter().map(|name| json!({"name": name})).collect();
        bound(&row(names), &read(&File::new().with("/nodes", json!(nodes))).clips()[0]).0
    };
    assert_eq!(moved(&["mixamorig1:Hips"], &["x", "mixamorig:Hips"]), [1]);
    assert_eq!(moved(&["Hips"], &["x", "mixamorig_Hips"]), [1]);
    assert_eq!(moved(&["Ogre_Hips", "Ogre_Spine", "Ogre_Head"], &["Elf Head", "Elf Hips", "Elf Spine", "x"]), [1]);
    assert_eq!(moved(&["a:Hips"], &["b:Hips", "a:Hips"]), [1]);
    assert_eq!(moved(&["a:Hips"], &["b:Hips", "c:Hips"]), [0; 0]);
    assert_eq!(moved(&["a:Hips", "b:Hips"], &["Hips"]), [0; 0]);
    assert_eq!(moved(&["L_a", "L_b", "L_c"], &["R_b", "R_a", "R_c", "x"]), [0; 0]);
}

#[test]
fn namesakes_go_by_their_ancestors_even_at_the_same_index() {
    let rig = |sides: [&str; 2]| {
        let nodes = [(sides[0], None), ("a:tip", Some(0)), (sides[1], None), ("a:tip", Some(2))];
        Rig::new(nodes.map(|(name, parent)| Node::new(name, parent, Transform::IDENTITY))).unwrap()
    };
    let own = rig(["left", "right"]);
    let clip = clip_of([moves(1, &[0.0], &[[1.0; 3]])]).rebind(&own, &own);
    assert_eq!(bound(&rig(["right", "left"]), &clip).0, [3]);
    assert_eq!(bound(&row(&["a:tip"]), &clip_of([moves("a:lost/a:tip", &[0.0], &[[1.0; 3]])])).0, [0; 0]);
}

#[test]
fn morph_weights_bind_by_their_targets_names() {
    let mut file = File::new().with(
        "/meshes",
        json!([{"primitives": [], "weights": [0, 0], "extras": {"targetNames": ["blendShape1.smile.Left", "frown"]}}]),
    );
    let values = file.accessor("SCALAR", 5126, 4, &[0.25f32, 0.5, 0.25, 0.5]);
    let file = file.with("/nodes/0/mesh", json!(0)).driving(json!({"node": 0, "path": "weights"}), values);
    let asset = read(&file);
    let face = Node::new("a", None, Transform::IDENTITY)
        .with_weights([0.75, 0.0])
        .with_weight_names(["blink.Left", "smile.Left"].map(String::from));
    let (face, clip) = (Rig::new([face]).unwrap(), &asset.clips()[0]);
    assert_eq!(value_at(&clip.rebind(asset.rig(), &face).tracks()[0], 1.0), [0.75, 0.25]);
    let [warning] = &bound(&face, clip).1[..] else { panic!("there should be one warning") };
    assert_eq!(warning.kind(), WarningKind::UnmatchedMorphs);
    assert_eq!(warning.places(), [Place::Clip("slide".into()), Place::NamedNode("a".into())]);
    assert!(warning.to_string().contains("\"frown\""), "{warning}");

    // A file of such clips still gives one.
    let animation = file.json["animations"][0].clone();
    let mut later = Asset::new(face, []);
    Loader::new().add_bytes(&mut later, &file.with("/animations", json!([animation, animation])).glb()).unwrap();
    assert_eq!(later.warnings().iter().filter(|warning| warning.kind() == WarningKind::UnmatchedMorphs).count(), 1);
}

#[test]
fn a_file_of_misfit_clips_gives_one_warning_of_each_kind() {
    let channels = [0, 1, 2, 3].map(|node| json!({"sampler": 0, "target": {"node": node, "path": "translation"}}));
    let animation = json!({"name": "take", "channels": channels, "samplers": [{"input": 0, "output": 1}]});
    let nodes = json!([{"name": "a", "translation": [0, 100, 0]}, {"name": "b"}, {"name": "c"}, {"name": "d"}, {"scale": [0.01, 0.01, 0.01], "children": [0]}]);
    let file = File::new().with("/nodes", nodes).with("/animations", json!([animation, animation, animation]));
    let mut asset = Asset::new(row(&["a", "b"]), []);
    Loader::new().without_retargeting().add_bytes(&mut asset, &file.glb()).unwrap();
    let kinds: Vec<_> = asset.warnings().iter().map(Warning::kind).collect();
    assert_eq!(kinds, [WarningKind::SkeletonDiffers, WarningKind::UnboundTrack, WarningKind::AmbiguousName]);
    for (warning, words) in asset.warnings().iter().zip(["units or axes", "2 of its 4 tracks", "\"take\""]) {
        assert!(warning.to_string().contains(words), "{warning}");
    }

    let mut asset = Asset::new(row(&["a", "b"]), []);
    Loader::new().with_retargeting(JointMap::new()).add_bytes(&mut asset, &file.glb()).unwrap();
    assert!(asset.warnings().iter().all(|warning| warning.kind() != WarningKind::SkeletonDiffers));
    assert_eq!(Vec::from_iter(asset.retargetings()[0].pairs()), [(0, 0), (1, 1)]);
}

#[test]
fn the_root_is_the_node_that_travels_in_whichever_skeleton() {
    let go = |node, to| moves(node, &[0.0, 1.0], &[[0.0; 3], to]);
    let rig = mannequin::rig();
    let root = |rig: &Rig, tracks: Vec<Track>| rig.nodes()[clip_of(tracks).root_in(rig).unwrap()].name().to_owned();
    assert_eq!(root(&rig, vec![go("root", [0.0, 0.1, 0.0]), go("hips", [0.0, 0.0, 2.0])]), "hips");
    assert_eq!(root(&rig, vec![go("root", [0.0, 0.0, 1.0]), go("hips", [0.0, 0.0, 2.0])]), "root");
    assert_eq!(
        root(&rig, vec![turns("chest", &[0.0, 1.0], &[glam::Quat::IDENTITY, glam::Quat::from_rotation_y(1.0)])]),
        "hips"
    );

    let nodes = [("cape", None), ("hem", Some(0)), ("body", None)]
        .map(|(name, parent)| Node::new(name, parent, Transform::IDENTITY));
    let caped = Rig::new(nodes).unwrap().with_skin(Skin::new([0, 1])).unwrap().with_skin(Skin::new([2])).unwrap();
    assert_eq!(root(&caped, vec![go("body", [1.0, 0.0, 0.0])]), "body");
    assert_close(&mannequin::run().travel_in(&rig), &[0.0, 0.0, 2.25], 1e-5);
}

#[test]
fn a_file_is_converted_whole() {
    let nodes = json!([{"name": "a", "children": [1], "rotation": [0.6, 0, 0, 0.8], "scale": [1, 2, 3]}, {"translation": [0, 4, 5]}]);
    let file = File::new().with("/nodes", nodes).with("/skins", json!([{"joints": [1]}])).glb();
    let (plain, converted) =
        (import::from_bytes(&file).unwrap(), Loader::new().with_up(Up::Z).with_scale(0.5).read(&file).unwrap());
    let skinning = |asset: &Asset| {
        pose(asset.rig(), &asset.clips()[0], 1.0)[1] * to_mat4(&asset.rig().skins()[0].inverse_binds()[0])
    };
    let change = glam::Mat4::from_rotation_x(-90f32.to_radians()) * glam::Mat4::from_scale(glam::Vec3::splat(0.5));
    assert!(skinning(&converted).abs_diff_eq(change * skinning(&plain), 1e-5));
    assert_error(Loader::new().with_scale(0.0).read(&file), ErrorKind::OutOfRange, &[]);
}

#[test]
fn a_pointers_property_rests_at_the_files_value_and_a_boolean_is_0_or_1() {
    let property = |pointer: &str, keys: [u8; 2]| {
        let mut file = File::new().with("/materials", json!([{"alphaCutoff": 0.25}, {}]));
        let values = file.accessor("SCALAR", 5121, 2, &keys);
        let asset = read(&file.driving(
            json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}),
            values,
        ));
        [asset.rig().properties()[0].rest()[0], value_at(&asset.clips()[0].tracks()[0], 2.0)[0]]
    };
    assert_eq!(property("/materials/0/alphaCutoff", [3, 4]), [0.25, 4.0]);
    assert_eq!(property("/materials/1/alphaCutoff", [3, 4]), [0.5, 4.0]);
    assert_eq!(property("/materials/1/extras/glow", [3, 4]), [3.0, 4.0]);
    assert_eq!(property("/nodes/0/extensions/KHR_node_visibility/visible", [0, 255]), [1.0, 1.0]);
}

#[test]
fn a_clip_that_binds_nothing_is_refused_and_a_documents_is_an_error_to_ask_for() {
    let (rig, clip) = (row(&["tail", "fin"]), read(&File::new()).clips()[0].clone());
    let place = [Place::Clip("slide".into())];
    let (mut bank, mut pack) = (Bank::builder(), Pack::new());
    bank.add_rig(&rig).and(pack.add_rig(&rig)).unwrap();
    assert_error(bank.add_clip(RIG, &clip), ErrorKind::UnboundClip, &place);
    assert_error(pack.add_clip(RIG, &clip), ErrorKind::UnboundClip, &place);

    let mut asset = Asset::new(rig.clone(), []);
    let refusal = assert_error(Loader::new().add_bytes(&mut asset, &File::new().glb()), ErrorKind::UnboundClip, &place);
    assert_says(refusal, &["lacks 1 of the 1 nodes", "\"a\""]);

    // A document has no skeleton, so its names are all that there is to go by.
    Loader::new().add_bytes(&mut asset, document::write(&[clip]).unwrap().as_bytes()).unwrap();
    assert_eq!(Vec::from_iter(asset.warnings().iter().map(Warning::kind)), [WarningKind::UnboundClip]);
    assert_error(asset.clip("slide"), ErrorKind::FaultyClip, &place);
    assert_error(Scene::new(&rig, asset.clips(), &[]).bank.find_clip(RIG, "slide"), ErrorKind::FaultyClip, &place);
}

/// A rig whose nodes each have these morph targets.
fn faces(nodes: &[&str], targets: [&str; 2], scale: f32) -> Rig {
    let top = Node::new("top", None, Transform::new([0.0; 3], [0.0, 0.0, 0.0, 1.0], [scale; 3]));
    let face = |&name: &&str| {
        Node::new(name, Some(0), Transform::IDENTITY)
            .with_weights([0.0; 2])
            .with_weight_names(targets.map(String::from))
    };
    Rig::new([top].into_iter().chain(nodes.iter().map(face))).unwrap()
}

fn weights(node: usize) -> Track {
    Track::new(Target::Weights(node.into()), Kind::Weights(2), Interpolation::Linear, [0.0], [0.25, 0.5]).unwrap()
}

#[test]
fn a_written_document_keeps_the_names_of_morph_targets() {
    let (own, other) = (faces(&["a"], ["smile", "frown"], 1.0), faces(&["b", "a"], ["frown", "smile"], 1.0));
    let clip = clip_of([weights(1)]).rebind(&own, &own);
    let text = document::write(std::slice::from_ref(&clip)).unwrap();
    let read = import::from_bytes(text.as_bytes()).unwrap();
    assert_eq!((read.clips(), document::write(read.clips()).unwrap()), (&[clip][..], text.clone()));
    for (rig, expected) in [(own, &[0.25, 0.5][..]), (other, &[0.0, 0.0, 0.5, 0.25])] {
        let (scene, instance) = (Scene::new(&rig, read.clips(), &[]), [Instance::new(RIG, CLIP, 0.0)]);
        assert_eq!(
            [scene.sample(&instance, &[Output::Weights]).weights(0), scene.expected(&instance).weights(0)],
            [expected; 2]
        );
    }
    let short = text.replace("\"smile\",", "");
    assert_error(import::from_bytes(short.as_bytes()), ErrorKind::CountMismatch, &[Place::Part("targetNames".into())]);
}

#[test]
fn no_warning_of_morph_targets_hides_another() {
    let (own, other) =
        (faces(&["a", "b", "c"], ["smile", "frown"], 1.0), faces(&["a", "b", "c"], ["smile", "blink"], 100.0));
    let clip = clip_of([weights(1), weights(2), weights(3), moves(1, &[0.0], &[[1.0; 3]])]).rebind(&own, &other);
    let kinds = Vec::from_iter(bound(&other, &clip).1.iter().map(Warning::kind));
    assert_eq!(kinds, [WarningKind::UnmatchedMorphs; 3]);
}
