//! Spreading a limb's roll over its twist joints.
//!
//! A hand that rolls on its forearm would wring the skin at the wrist, and an arm that rolls at its shoulder would wring it
//! there. A *twist joint* along the bone takes a share of that roll, which goes by how far along it lies. One that follows a
//! moving joint of the source's is left to that.

use glam::{DQuat, DVec3};

use super::skeletons::Pair;
use crate::model::pose::{Pose, Poser};
use crate::retarget::body::Body;
use crate::retarget::skeleton::Skeleton;

pub(super) struct Twist {
    pub node: usize,
    /// The joint at the start of its bone.
    bone: usize,
    /// The joint whose roll it spreads, and the one that this rolls on.
    pub rolling: usize,
    still: usize,
    /// The bone's direction in the base pose.
    axis: DVec3,
    /// How much of that roll it takes on top of its bone's rotation.
    share: f64,
}

pub(super) fn find(pair: Pair<'_>, body: &Body, poser: &Poser<'_>) -> Vec<Twist> {
    /// A bone's only twist joint is for its middle, even if it lies nearer to the start than this.
    const AT_THE_START: f64 = 0.15;
    let to = pair.to;
    let is_free = |&&node: &&usize| pair.map.source_of(node).is_none_or(|source| !poser.moves(source));
    let mut twists = Vec::new();
    for limb in body.limbs() {
        let [upper, lower, end] = limb.joints;
        let along = |bone: usize, node: usize| {
            let whole = limb.bone(&to.base, bone);
            (to.between(limb.joints[bone], node).dot(whole) / whole.length_squared()).clamp(0.0, 1.0)
        };
        // The upper bone has all of its roll, so its twist joints turn back.
        if let Some((axis, still)) = to.between(upper, lower).try_normalize().zip(to.tree.parent(upper)) {
            for &node in limb.twists[0].iter().filter(is_free) {
                twists.push(Twist { node, bone: upper, rolling: upper, still, axis, share: along(0, node) - 1.0 });
            }
        }
        if let Some(axis) = to.between(lower, end).try_normalize() {
            let nodes = Vec::from_iter(limb.twists[1].iter().chain(&limb.segments[1]).filter(is_free).copied());
            for &node in &nodes {
                let share = if nodes.len() == 1 && along(1, node) < AT_THE_START { 0.5 } else { along(1, node) };
                twists.push(Twist { node, bone: lower, rolling: end, still: lower, axis, share });
            }
        }
    }
    twists
}

impl Twist {
    /// Its rotation in model space. Roll is measured from the base pose, in which the skin is not wrung.
    pub fn rotation(&self, skeleton: &Skeleton, pose: &Pose) -> DQuat {
        let change = |joint: usize| pose.rotations[joint] * skeleton.base.rotations[joint].inverse();
        let relative = change(self.still).inverse() * change(self.rolling);
        let relative = if relative.w < 0.0 { -relative } else { relative };
        let roll = 2.0 * relative.xyz().dot(self.axis).atan2(relative.w);
        change(self.bone) * DQuat::from_axis_angle(self.axis, self.share * roll) * skeleton.base.rotations[self.node]
    }
}
