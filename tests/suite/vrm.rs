//! What VRM adds to glTF: expressions, constraints, and the table of bones.

use serde_json::{Value, json};
use throng::glam::{Quat, Vec3};
use throng::import::Loader;
use throng::*;

use crate::gltf::File;
use crate::people::*;
use crate::retargeting::pose;
use crate::support::*;

/// A file whose node 0 has a mesh with the morph targets "smile" and "blink", named on its primitive.
fn face(extensions: Value) -> File {
    let primitive = json!({"attributes": {}, "targets": [{}, {}], "extras": {"targetNames": ["smile", "blink"]}});
    let file = File::new().with("/nodes", json!([{"name": "face", "mesh": 0}])).with("/animations", json!([]));
    file.with("/meshes", json!([{"primitives": [primitive]}])).with("/extensions", extensions)
}

#[test]
fn an_animations_expressions_drive_the_avatars_morph_targets() {
    let version_1 = json!({"VRMC_vrm": {"expressions": {"preset": {"blinkLeft": {"morphTargetBinds": [{"node": 0, "index": 1, "weight": 0.5}]}}}}});
    let group = json!({"presetName": "blink_l", "binds": [{"mesh": 0, "index": 1, "weight": 50}]});
    let version_0 = json!({"VRM": {"blendShapeMaster": {"blendShapeGroups": [group]}}});
    let mut animation = File::new()
        .with("/extensions", json!({"VRMC_vrm_animation": {"expressions": {"preset": {"blinkLeft": {"node": 0}}}}}));
    let weights = animation.accessor("VEC3", 5126, 2, &[0f32, 0.0, 0.0, 2.0, 0.0, 0.0]);
    let animation = animation.with("/animations/0/samplers/0/output", json!(weights)).glb();
    for extensions in [version_0, version_1] {
        let loader = Loader::new().with_scale(0.01);
        let mut asset = loader.read(&face(extensions).glb()).unwrap();
        assert_eq!(asset.rig().nodes()[0].weight_names(), ["smile", "blink"]);
        loader.add_bytes(&mut asset, &animation).unwrap();
        assert_eq!(asset.warnings(), []);
        let scene = Scene::new(
            asset.rig(),
            &[asset.clips()[0].clone(), import::from_bytes(&animation).unwrap().clips()[0].clone()],
            &[],
        );
        // A weight past 1 counts as 1.
        for (clip, time, blink) in [(0, 0.5, 0.25), (0, 2.0, 0.5), (1, 0.5, 0.25)] {
            let instance = Instance::new(RIG, ClipId::from_raw(clip), time);
            assert_close(scene.sample(&[instance], &[Output::Weights]).weights(0), &[0.0, blink], 1e-6);
        }
    }
}

#[test]
fn constraints_are_baked_each_after_those_that_it_depends_on() {
    let constrained = |name: &str, kind: &str, rule: Value| json!({"name": name, "extensions": {"VRMC_node_constraint": {"constraint": {kind: rule}}}});
    let nodes = json!([
        {"name": "hand", "children": [1]},
        {"name": "tip", "translation": [0, 1, 0]},
        constrained("copy of twist", "rotation", json!({"source": 3})),
        constrained("twist", "roll", json!({"source": 0, "rollAxis": "X", "weight": 0.5})),
        constrained("eye", "aim", json!({"source": 1, "aimAxis": "NegativeZ"})),
        constrained("itself", "rotation", json!({"source": 5})),
    ]);
    let turn = Quat::from_rotation_z(0.5) * Quat::from_rotation_x(1.0);
    let mut file = File::new().with("/nodes", nodes);
    let keys = file.accessor("VEC4", 5126, 2, &[Quat::IDENTITY.to_array(), turn.to_array()]);
    let asset = import::from_bytes(&file.driving(json!({"node": 0, "path": "rotation"}), keys).glb()).unwrap();
    let posed = pose(asset.rig(), &asset.clips()[0], 2.0);
    for node in [2, 3] {
        assert!(Quat::from_mat4(&posed[node]).abs_diff_eq(Quat::from_rotation_x(0.5), 1e-5), "{node}");
    }
    assert!(posed[4].transform_vector3(Vec3::NEG_Z).abs_diff_eq(turn * Vec3::Y, 1e-5));
}

#[test]
fn a_table_is_believed_where_names_mislead() {
    let usual = Build::default().person();
    let other_side = |name: &str, side: &str| dotted(name, &side.replace('L', "r").replace('R', "l"));
    let avatar = Build { name: other_side, extras: vec!["roll", "spacer"], axes: Some(1), ..Build::default() }.person();
    let mut table = json!({"hips": {"node": avatar.node("hips", 0)}, "head": {"node": avatar.node("head", 0)}});
    let limbs = [("Shoulder", "collar"), ("UpperArm", "upperarm"), ("LowerArm", "forearm"), ("Hand", "hand")];
    for (bone, joint) in limbs.into_iter().chain([("UpperLeg", "thigh"), ("LowerLeg", "shin"), ("Foot", "foot")]) {
        table[format!("left{bone}")] = json!({"node": avatar.node(joint, 0)});
        table[format!("right{bone}")] = json!({"node": avatar.node(joint, 1)});
    }
    let all = avatar.rig.nodes();
    let node = |(index, node): (usize, &Node)| {
        let children = Vec::from_iter((0..all.len()).filter(|&child| all[child].parent() == Some(index)));
        json!({"name": node.name(), "translation": node.rest().translation, "rotation": node.rest().rotation, "children": children})
    };
    let file = File::new().with("/nodes", all.iter().enumerate().map(node).collect());
    let asset =
        import::from_bytes(&file.with("/extensions", json!({"VRMC_vrm": {"humanoid": {"humanBones": table}}})).glb())
            .unwrap();
    let clip = usual.clip(Posture::walking).rebind(&usual.rig, asset.rig());
    avatar.assert_plays(&clip, Posture::walking, 1.0, "");
}
