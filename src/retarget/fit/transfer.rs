//! Carrying the rotations of one pose over from the source to the target.
//!
//! A joint's *change* is its rotation in model space from the reference pose to the pose in hand. Each of the target's
//! joints takes the change of the one that it follows, seen in the target's space, on top of the matched pose. That alone
//! would let a bone stray where the source bends a joint that nothing follows. So an aimed bone is then swung to point
//! exactly as the source's does.

use glam::DQuat;

use super::goals::Goal;
use super::skeletons::{Aims, Alignment, Skeletons};
use crate::model::pose::Pose;
use crate::retarget::map::Link;

/// What the stages of a fit have found, as far as rotations need it.
pub(super) struct Transfer<'a> {
    pub skeletons: Skeletons<'a>,
    pub alignment: Alignment,
    pub aims: Aims,
    /// The target's matched pose.
    pub matched: Vec<DQuat>,
}

impl Transfer<'_> {
    /// A goal for each of the target's nodes, which has a rotation if the node follows one of the source's.
    pub fn goals(&self, source: &Pose) -> Vec<Goal> {
        let mut goals = vec![Goal::default(); self.matched.len()];
        for (&node, link) in &self.skeletons.pair.map.0 {
            let change = self.change(link, source);
            let rotation = self.alignment.turn * change * self.alignment.turn.inverse() * self.matched[node];
            let correction = self.aim(node, rotation, source).unwrap_or(DQuat::IDENTITY);
            goals[node].rotation = Some((correction * rotation).normalize());
        }
        goals
    }

    /// The change of a link's joint, or a blend of its two joints' changes.
    fn change(&self, link: &Link, source: &Pose) -> DQuat {
        let change_of = |joint: usize| source.rotations[joint] * self.skeletons.reference.rotations[joint].inverse();
        match link.blend {
            Some((other, share)) => change_of(link.source).slerp(change_of(other), share),
            None => change_of(link.source),
        }
    }

    /// The swing that makes the bone of a node with this rotation point as the source's does, if the node is aimed.
    fn aim(&self, node: usize, rotation: DQuat, source: &Pose) -> Option<DQuat> {
        let child = *self.aims.get(&node)?;
        let in_own_axes = self.skeletons.rest.rotations[node].inverse() * self.skeletons.target_bone(node, child)?;
        let pointing = (rotation * in_own_axes).normalize();
        let wanted = self.alignment.turn * self.skeletons.source_bone(source, node, child)?;
        Some(DQuat::from_rotation_arc(pointing, wanted))
    }
}
