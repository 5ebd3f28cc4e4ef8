//! What the stages of a fit are given, and what they hand each other.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3};

use crate::Rig;
use crate::model::pose::{Pose, Poser};
use crate::retarget::map::Map;

/// The source, the target, and which joints follow which.
#[derive(Clone, Copy)]
pub(in crate::retarget) struct Pair<'a> {
    pub from: &'a Rig,
    pub to: &'a Rig,
    pub map: &'a Map,
}

/// The source's clip.
#[derive(Clone, Copy)]
pub(in crate::retarget) struct Motion<'a> {
    pub poser: &'a Poser<'a>,
    /// The times of the keys to be made.
    pub times: &'a [f32],
    /// The source's node that has the clip's root motion.
    pub root: Option<usize>,
}

/// A pair, with the pose from which each side is measured.
pub(super) struct Skeletons<'a> {
    pub pair: Pair<'a>,
    /// The source's reference pose.
    pub reference: Pose,
    /// The target's rest pose.
    pub rest: Pose,
}

/// The way from the source's model space to the target's.
#[derive(Clone, Copy)]
pub(super) struct Alignment {
    /// The rotation for poses of the clip.
    pub of_clip: DQuat,
    /// The rotation for the reference pose. It differs where a file rests along one axis and moves along another.
    pub of_reference: DQuat,
    /// The target's size over the source's.
    pub scale: f64,
    /// The target's up.
    pub up: DVec3,
}

/// For each of the target's joints that is aimed, the joint that it points to.
pub(super) type Aims = BTreeMap<usize, usize>;

impl Skeletons<'_> {
    /// The direction from one of the target's joints to another, at rest. There is none if they coincide.
    pub fn target_bone(&self, node: usize, child: usize) -> Option<DVec3> {
        (self.rest.position(child) - self.rest.position(node)).try_normalize()
    }

    /// The direction between the joints that those two follow, in a pose of the source.
    pub fn source_bone(&self, source: &Pose, node: usize, child: usize) -> Option<DVec3> {
        let start = source.position(self.pair.map.source_of(node)?);
        let end = source.position(self.pair.map.source_of(child)?);
        (end - start).try_normalize()
    }
}
