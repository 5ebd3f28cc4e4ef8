//! The mannequin's joints. All rest unrotated, with the arms hanging.

use glam::{Mat4, Vec3};

use super::FIXED;
use crate::{Node, Rig, Skin, Transform};

pub(super) const HIP_HEIGHT: f32 = 0.98;
pub(super) const THIGH: f32 = 0.44;
pub(super) const SHIN: f32 = 0.42;
pub(super) const FINGERS: [&str; 5] = ["thumb", "index", "middle", "ring", "little"];
/// Each side's suffix and sign of X.
pub(super) const SIDES: [(&str, f32); 2] = [("l", 1.0), ("r", -1.0)];

/// The rig without its boxes.
pub(super) fn skeleton() -> Rig {
    let mut nodes: Vec<Node> = Vec::new();
    let mut add = |name: &str, parent: &str, offset: [f32; 3]| {
        let parent = nodes.iter().position(|node| node.name() == parent);
        nodes.push(Node::new(name, parent, Transform::from_translation(offset)));
    };
    add("root", "", [0.0; 3]);
    add("hips", "root", [0.0, HIP_HEIGHT, 0.0]);
    add("spine", "hips", [0.0, 0.1, 0.0]);
    add("chest", "spine", [0.0, 0.14, 0.0]);
    add("upperchest", "chest", [0.0, 0.14, 0.0]);
    add("neck", "upperchest", [0.0, 0.14, 0.0]);
    add("head", "neck", [0.0, 0.08, 0.0]);
    for (side, sign) in SIDES {
        let mut chain = |parent: &str, joints: &[(&str, [f32; 3])]| {
            joints.iter().fold(parent.to_owned(), |parent, (name, [x, y, z])| {
                let name = format!("{name}.{side}");
                add(&name, &parent, [sign * x, *y, *z]);
                name
            })
        };
        let arm = [
            ("shoulder", [0.04, 0.09, 0.0]),
            ("upperarm", [0.16, 0.0, 0.0]),
            ("lowerarm", [0.02, -0.29, 0.0]),
            ("hand", [0.01, -0.26, 0.0]),
        ];
        let hand = chain("upperchest", &arm);
        for (number, finger) in FINGERS.iter().enumerate() {
            let knuckle = if number == 0 { [-0.012, -0.03, 0.04] } else { [0.0, -0.09, 0.05 - 0.02 * number as f32] };
            let names = [1, 2, 3].map(|joint| format!("{finger}{joint}"));
            chain(&hand, &[(&names[0], knuckle), (&names[1], [0.0, -0.035, 0.0]), (&names[2], [0.0, -0.025, 0.0])]);
        }
        let leg = [
            ("upperleg", [0.09, -0.04, 0.0]),
            ("lowerleg", [0.0, -THIGH, 0.0]),
            ("foot", [0.0, -SHIN, 0.0]),
            ("toes", [0.0, -0.05, 0.13]),
        ];
        chain("hips", &leg);
    }
    let rig = Rig::new(nodes).expect(FIXED);
    let joints = 0..rig.nodes().len();
    let binds: Vec<_> =
        joints.clone().map(|joint| Mat4::from_translation(-position(&rig, joint)).to_cols_array_2d()).collect();
    rig.with_skin(Skin::new(joints).with_inverse_binds(&binds).expect(FIXED)).expect(FIXED)
}

/// A joint's place in model space at rest.
pub(super) fn position(rig: &Rig, joint: usize) -> Vec3 {
    rig.lineage(joint).map(|node| Vec3::from(rig.nodes()[node].rest().translation)).sum()
}
