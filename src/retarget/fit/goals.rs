//! From what is wanted of some joints in model space to a whole pose.

use glam::{DAffine3, DQuat, DVec3, Quat, Vec3};

use crate::model::pose::Pose;
use crate::retarget::tree::Tree;

/// What is wanted of one of the target's nodes, in model space. In whatever is not given, it rests on its parent.
#[derive(Clone, Copy, Default)]
pub(super) struct Goal {
    pub rotation: Option<DQuat>,
    pub position: Option<DVec3>,
}

/// The pose that meets a goal for each node. It goes from the top down, since a node must undo what its parent does.
pub(super) fn meet_goals(tree: &Tree, goals: &[Goal]) -> Pose {
    let mut pose =
        Pose { matrices: vec![DAffine3::IDENTITY; tree.len()], rotations: vec![DQuat::IDENTITY; tree.len()] };
    for &node in tree.order() {
        let rest = tree.rests[node];
        let parent_matrix = pose.matrix_of(tree.parent(node));
        let parent_rotation = pose.rotation_of(tree.parent(node));
        let rotation = match goals[node].rotation {
            Some(wanted) => (parent_rotation.inverse() * wanted).normalize(),
            None => Quat::from_array(rest.rotation).as_dquat().normalize(),
        };
        let [translation, scale] = [rest.translation, rest.scale].map(|part| Vec3::from(part).as_dvec3());
        let mut matrix = parent_matrix * DAffine3::from_scale_rotation_translation(scale, rotation, translation);
        matrix.translation = goals[node].position.unwrap_or(matrix.translation);
        pose.matrices[node] = matrix;
        pose.rotations[node] = (parent_rotation * rotation).normalize();
    }
    pose
}

/// Adds a turn in model space to those of these joints that have a rotation for a goal.
pub(super) fn turn_goals<'a>(goals: &mut [Goal], joints: impl IntoIterator<Item = &'a usize>, turn: DQuat) {
    for &joint in joints {
        if let Some(rotation) = &mut goals[joint].rotation {
            *rotation = turn * *rotation;
        }
    }
}
