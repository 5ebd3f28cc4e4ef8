//! Keeping root motion on a node of its own.
//!
//! Game clips often travel on a *carrier*: a node above the hips, which slides and turns on the ground while the hips
//! sway. If all of that went to the target's hips, their sway would become root motion too. So where the target has such
//! a node, it takes that part of the motion, and the hips take the rest. No joint of the body ends up anywhere else for it.

use glam::{DMat3, DQuat, DVec3, DVec4};

use super::goals::Goal;
use super::skeletons::{Alignment, Motion, Pair};
use crate::model::pose::Pose;
use crate::retarget::people::People;

/// The carriers of two people.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    /// The source's, with the place and the rotation from which its motion is measured.
    source: usize,
    start: DVec3,
    start_rotation: DQuat,
    /// The target's, with its place and its rotation at rest.
    pub node: usize,
    rest: DVec3,
    rest_rotation: DQuat,
}

impl Carrier {
    /// There is one if the clip moves a root above the source's hips, and the target's hips have a parent that is free to
    /// do the same.
    pub fn find(Pair { from, to, map }: Pair<'_>, people: &People<'_>, motion: Motion<'_>) -> Option<Self> {
        let source = motion
            .root
            .filter(|&root| root != people.from.body.hips && from.tree.is_within(people.from.body.hips, root))?;
        let node = to.tree.parent(people.to.body.hips)?;
        let is_free = to.tree.lineage(node).all(|above| map.source_of(above).is_none());
        // Under a mirror or an uneven scale, the hips could not undo a turn by one of their own.
        let axes = to.base.matrices[node].matrix3;
        let is_even = (axes / axes.x_axis.length()).abs_diff_eq(DMat3::from_quat(to.base.rotations[node]), 1e-5);

        // A file that rests at the end of its clip has its root there too.
        let (origin, at_rest) = (people.from.stance.origin, from.base.position(source));
        let is_near_origin = at_rest.distance(origin) < 0.5 * people.from.body.leg(&from.base);
        (motion.poser.moves(source) && is_free && is_even).then_some(Self {
            source,
            start: if is_near_origin { at_rest } else { origin },
            start_rotation: from.base.rotations[source],
            node,
            rest: to.base.position(node),
            rest_rotation: to.base.rotations[node],
        })
    }

    /// It turns about the vertical and goes along the ground as the source's has.
    pub fn goal(self, Alignment { turn, scale, up }: Alignment, source: &Pose) -> Goal {
        let turned = turn * source.rotations[self.source] * (turn * self.start_rotation).inverse();
        let about_vertical = turned.xyz().project_onto_normalized(up).extend(turned.w).normalize_or(DVec4::W);
        let travel = scale * (turn * (source.position(self.source) - self.start)).reject_from_normalized(up);
        Goal {
            rotation: Some(DQuat::from_vec4(about_vertical) * self.rest_rotation),
            position: Some(self.rest + travel),
        }
    }
}
