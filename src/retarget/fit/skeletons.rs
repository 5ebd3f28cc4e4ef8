//! What the stages of a fit are given, and what they hand each other.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3};

use crate::model::pose::{Pose, Poser};
use crate::retarget::map::Map;
use crate::retarget::skeleton::Skeleton;

/// The source, the target, and which joints follow which.
#[derive(Clone, Copy)]
pub(in crate::retarget) struct Pair<'a> {
    pub from: &'a Skeleton,
    pub to: &'a Skeleton,
    pub map: &'a Map,
}

/// The source's clip.
#[derive(Clone, Copy)]
pub(in crate::retarget) struct Motion<'a> {
    pub poser: &'a Poser<'a>,
    pub duration: f32,
    /// The times of the keys to be made.
    pub times: &'a [f32],
    /// The source's node that has the clip's root motion.
    pub root: Option<usize>,
}

impl Pair<'_> {
    /// The source's nodes that bear on one of the target's alone: the one that it follows, and those above that which nothing
    /// follows.
    pub fn drivers_of(&self, node: usize) -> Vec<usize> {
        let Some(link) = self.map.0.get(&node) else { return Vec::new() };
        let above = self.to.tree.lineage(node).skip(1).find_map(|above| self.map.source_of(above));
        let is_own = |&source: &usize| {
            source == link.source || above.is_none_or(|above| !self.from.tree.is_within(above, source))
        };
        self.from.tree.lineage(link.source).take_while(is_own).chain(link.blend.map(|(other, _)| other)).collect()
    }

    /// Whether the clip has a track for any of those.
    pub fn is_keyed(&self, node: usize, poser: &Poser<'_>) -> bool {
        self.drivers_of(node).into_iter().any(|source| poser.is_keyed(source))
    }
}

/// A pair, with the pose from which each side is measured.
pub(super) struct Skeletons<'a> {
    pub pair: Pair<'a>,
    /// The source's reference pose.
    pub reference: Pose,
    /// The target's: a person's neutral pose, or a creature's base pose.
    pub rest: Pose,
}

/// The way from the source's model space to the target's.
#[derive(Clone, Copy)]
pub(super) struct Alignment {
    pub turn: DQuat,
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
