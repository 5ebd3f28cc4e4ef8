//! From what is wanted in model space to a key, which is in each parent's space.

use glam::{DAffine3, DQuat, DVec3, Quat, Vec3};

use crate::Rig;
use crate::model::pose::Pose;

/// What is wanted of one of the target's nodes, in model space. In whatever is not given, it rests on its parent.
#[derive(Clone, Copy, Default)]
pub(super) struct Goal {
    pub rotation: Option<DQuat>,
    pub position: Option<DVec3>,
}

/// One key of the target: every node's rotation and translation, in its parent's space.
pub(in crate::retarget) struct Key {
    pub rotations: Vec<DQuat>,
    pub translations: Vec<DVec3>,
}

/// One pose of the target, in both spaces.
pub(super) struct Posed {
    pub key: Key,
    pub model: Pose,
}

/// The pose that meets a goal for each node. It goes from the top down, since a node's key undoes what its parent does.
pub(super) fn meet_goals(rig: &Rig, goals: &[Goal]) -> Posed {
    let count = rig.nodes().len();
    let mut key = Key { rotations: vec![DQuat::IDENTITY; count], translations: vec![DVec3::ZERO; count] };
    let mut model = Pose { matrices: vec![DAffine3::IDENTITY; count], rotations: vec![DQuat::IDENTITY; count] };
    for &node in rig.order() {
        let rest = rig.nodes()[node].rest();
        let parent_matrix = parent_matrix(rig, &model, node);
        let parent_rotation = rig.nodes()[node].parent().map_or(DQuat::IDENTITY, |parent| model.rotations[parent]);
        let rotation = match goals[node].rotation {
            Some(wanted) => parent_rotation.inverse() * wanted,
            None => Quat::from_array(rest.rotation).as_dquat(),
        };
        let translation = match goals[node].position {
            Some(wanted) => parent_matrix.inverse().transform_point3(wanted),
            None => Vec3::from(rest.translation).as_dvec3(),
        };
        let scale = Vec3::from(rest.scale).as_dvec3();
        key.rotations[node] = rotation;
        key.translations[node] = translation;
        model.matrices[node] = parent_matrix * DAffine3::from_scale_rotation_translation(scale, rotation, translation);
        model.rotations[node] = parent_rotation * rotation;
    }
    Posed { key, model }
}

/// The matrix of a node's parent, or the identity for a root.
pub(super) fn parent_matrix(rig: &Rig, pose: &Pose, node: usize) -> DAffine3 {
    rig.nodes()[node].parent().map_or(DAffine3::IDENTITY, |parent| pose.matrices[parent])
}
