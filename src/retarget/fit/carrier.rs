//! Keeping root motion on a node of its own.
//!
//! Game clips often travel on a node above the hips, which slides and turns on the ground while the hips sway. If all of that
//! went to the target's hips, their sway would become root motion too. So where the target has such a node, it takes that part
//! of the motion, and the hips take the rest. No joint ends up anywhere else for it.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::Rig;
use crate::model::pose::{Pose, Poser};
use crate::retarget::body::Body;
use crate::retarget::map::Map;

/// The node above the hips that carries each of two people about.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    pub source: usize,
    pub node: usize,
    hips: usize,
}

impl Carrier {
    /// `root` is the source clip's, and `rest` is the target's pose at rest.
    pub fn find(
        [from, to]: [&Rig; 2],
        [from_body, to_body]: &[Body; 2],
        map: &Map,
        (poser, root): (&Poser<'_>, Option<usize>),
        rest: &Pose,
    ) -> Option<Self> {
        let source = root.filter(|&root| from.lineage(from_body.hips).skip(1).any(|above| above == root))?;
        let moves = poser.tracks_of(source)[..2].iter().flatten().any(|track| track.moves());
        let node = to.nodes()[to_body.hips].parent()?;
        let is_free = to.lineage(node).all(|above| map.source_of(above).is_none());
        // Under a mirror or an uneven scale, the hips could not undo a turn by one of their own.
        let axes = rest.matrices[node].matrix3;
        let is_even = (axes / axes.x_axis.length()).abs_diff_eq(DMat3::from_quat(rest.rotations[node]), 1e-5);
        (moves && is_free && is_even).then_some(Self { source, node, hips: to_body.hips })
    }

    /// Turns it about its own origin and moves it, both in model space, and has the hips stay where they were.
    pub fn carry(
        self,
        to: &Rig,
        rest: &Pose,
        (turn, travel): (DQuat, DVec3),
        rotations: &mut [DQuat],
        translations: &mut [DVec3],
    ) {
        let (matrix, rotation) = (rest.matrices[self.node], rest.rotations[self.node]);
        let own_turn = rotation.inverse() * turn * rotation;
        let carried =
            DAffine3::from_mat3_translation(DMat3::from_quat(turn) * matrix.matrix3, matrix.translation + travel);
        translations[self.hips] = (carried.inverse() * matrix).transform_point3(translations[self.hips]);
        rotations[self.hips] = own_turn.inverse() * rotations[self.hips];
        rotations[self.node] *= own_turn;
        let above = to.nodes()[self.node].parent().map_or(DMat3::IDENTITY, |parent| rest.matrices[parent].matrix3);
        translations[self.node] += above.inverse() * travel;
    }
}
