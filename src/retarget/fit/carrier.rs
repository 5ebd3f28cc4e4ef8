//! Keeping root motion on a node of its own.
//!
//! Game clips often travel on a *carrier*: a node above the hips, which slides and turns on the ground while the hips
//! sway. If all of that went to the target's hips, their sway would become root motion too. So where the target has such
//! a node, it takes that part of the motion, and the hips take the rest. No joint ends up anywhere else for it.

use glam::{DAffine3, DMat3, DQuat, DVec3, DVec4};

use super::key::{Key, parent_matrix};
use super::skeletons::{Alignment, Motion, Pair, Skeletons};
use super::transfer::Transfer;
use crate::model::pose::Pose;
use crate::retarget::body::Body;

/// The carriers of two people.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    /// The source's.
    source: usize,
    /// The target's, and the hips that are its child.
    pub node: usize,
    hips: usize,
}

/// How far a carrier has turned about the vertical and gone along the ground, in the target's model space.
struct GroundMotion {
    turn: DQuat,
    travel: DVec3,
}

impl Carrier {
    /// There is one if the clip moves a root above the source's hips, and the target's hips have a parent that is free to
    /// do the same.
    pub fn find(skeletons: &Skeletons<'_>, from_body: &Body, to_body: &Body, motion: Motion<'_>) -> Option<Self> {
        let Skeletons { pair: Pair { from, to, map }, rest, .. } = skeletons;
        let source = motion.root?;
        let is_above_hips = from.lineage(from_body.hips).skip(1).any(|above| above == source);
        if !is_above_hips {
            return None;
        }
        let [translation, rotation, _] = motion.poser.tracks_of(source);
        let moves = [translation, rotation].iter().flatten().any(|track| track.moves());

        let node = to.nodes()[to_body.hips].parent()?;
        let is_free = to.lineage(node).all(|above| map.source_of(above).is_none());
        // Under a mirror or an uneven scale, the hips could not undo a turn by one of their own.
        let axes = rest.matrices[node].matrix3;
        let is_even = (axes / axes.x_axis.length()).abs_diff_eq(DMat3::from_quat(rest.rotations[node]), 1e-5);
        (moves && is_free && is_even).then_some(Self { source, node, hips: to_body.hips })
    }

    /// Turns the target's carrier about its own origin and moves it, as the source's has. The hips stay where they were.
    pub fn take_root_motion(self, transfer: &Transfer<'_>, source: &Pose, key: &mut Key) {
        let Skeletons { pair, rest, .. } = &transfer.skeletons;
        let GroundMotion { turn, travel } = self.ground_motion(transfer, source);
        let (matrix, rotation) = (rest.matrices[self.node], rest.rotations[self.node]);
        let turn_in_own_axes = rotation.inverse() * turn * rotation;
        key.rotations[self.node] *= turn_in_own_axes;
        key.translations[self.node] += parent_matrix(pair.to, rest, self.node).matrix3.inverse() * travel;

        let carried =
            DAffine3::from_mat3_translation(DMat3::from_quat(turn) * matrix.matrix3, matrix.translation + travel);
        key.translations[self.hips] = (carried.inverse() * matrix).transform_point3(key.translations[self.hips]);
        key.rotations[self.hips] = turn_in_own_axes.inverse() * key.rotations[self.hips];
    }

    fn ground_motion(self, transfer: &Transfer<'_>, source: &Pose) -> GroundMotion {
        let reference = &transfer.skeletons.reference;
        let Alignment { of_clip, of_reference, scale, up } = transfer.alignment;
        let turn =
            of_clip * source.rotations[self.source] * (of_reference * reference.rotations[self.source]).inverse();
        let about_vertical = turn.xyz().project_onto_normalized(up).extend(turn.w).normalize_or(DVec4::W);
        let travel = of_clip * source.position(self.source) - of_reference * reference.position(self.source);
        GroundMotion { turn: DQuat::from_vec4(about_vertical), travel: scale * travel.reject_from_normalized(up) }
    }
}
