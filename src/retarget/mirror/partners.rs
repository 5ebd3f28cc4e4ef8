//! Finding each node's *partner* on the other side.
//!
//! The bones of a VRM table are paired first. Next come the nodes whose names differ only by a side, if they lie equally deep,
//! with their ancestors, and then a person's limbs. The rest are paired from the top down: two children of partners that have
//! one name, or failing that, whose branches are each other's reflection.

use std::collections::HashMap;

use glam::DVec3;

use crate::retarget::axes::nearest_axis;
use crate::retarget::skeleton::Skeleton;
use crate::retarget::words::{Side, other_side};

/// A branch is another's reflection if its middle misses by less than this share of its distance from the fork.
const MOST_MISS: f64 = 0.15;
/// A node that its name has not paired is compared with no more than this many others.
const MOST_SIBLINGS: usize = 256;

struct Pairing<'a> {
    skeleton: &'a Skeleton,
    partners: Vec<usize>,
}

/// The partner of each of the rig's nodes, which is itself if it has no other.
pub(super) fn find(skeleton: &Skeleton) -> Vec<usize> {
    let mut pairing = Pairing { skeleton, partners: Vec::from_iter(0..skeleton.rig.nodes().len()) };
    pairing.pair_by_table();
    pairing.pair_by_names();
    pairing.pair_limbs();
    pairing.pair_children();
    pairing.partners
}

/// The axis along which partners lie apart in the base pose, if any do.
pub(super) fn axis_across(skeleton: &Skeleton, partners: &[usize]) -> Option<DVec3> {
    let across: DVec3 = partners.iter().enumerate().map(|(node, &partner)| skeleton.between(node, partner).abs()).sum();
    across.try_normalize().map(nearest_axis)
}

impl Pairing<'_> {
    fn is_free(&self, node: usize) -> bool {
        self.partners.get(node) == Some(&node)
    }

    fn pair(&mut self, one: usize, other: usize) {
        if self.is_free(one) && self.is_free(other) {
            self.partners.swap(one, other);
        }
    }

    /// Pairs two nodes and their ancestors, up to where the two lines meet. If one lies deeper, they are no pair.
    fn pair_lineages(&mut self, one: usize, other: usize) {
        let rig = &self.skeleton.rig;
        if rig.lineage(one).count() == rig.lineage(other).count() {
            for (one, other) in rig.lineage(one).zip(rig.lineage(other)) {
                self.pair(one, other);
            }
        }
    }

    fn pair_by_table(&mut self) {
        let rig = &self.skeleton.rig;
        for (bone, left) in rig.humanoid_bones() {
            if let Some(right) = bone.strip_prefix("left").and_then(|rest| rig.humanoid_bone(&format!("right{rest}"))) {
                self.pair_lineages(*left, right);
                self.pair(*left, right);
            }
        }
    }

    fn pair_by_names(&mut self) {
        let words = &self.skeleton.words;
        // Some exporters number every name.
        for has_numbers in [true, false] {
            let text = |node: usize| if has_numbers { words[node].text() } else { words[node].letters() };
            let mut only = HashMap::new();
            for (node, own) in words.iter().enumerate().take(self.partners.len()) {
                only.entry((own.side, text(node))).and_modify(|only| *only = None).or_insert(Some(node));
            }
            for node in (0..self.partners.len()).filter(|&node| words[node].side == Some(Side::Left)) {
                let [left, right] = Side::BOTH.map(|side| only.get(&(Some(side), text(node))).copied().flatten());
                if let Some((left, right)) = left.zip(right) {
                    self.pair_lineages(left, right);
                }
            }
        }
    }

    fn pair_limbs(&mut self) {
        let Ok(body) = &self.skeleton.body else { return };
        for [left, right] in [&body.arms, &body.legs] {
            for (&left, &right) in left.base.iter().zip(&right.base).chain(left.joints.iter().zip(&right.joints)) {
                self.pair(left, right);
            }
        }
    }

    fn pair_children(&mut self) {
        let Skeleton { rig, tree, is_joint, .. } = self.skeleton;
        let name = |node: usize| rig.bare_names().strip(rig.nodes()[node].name());
        let middles = self.middles_of_branches();
        // Most rigs have their sides along X.
        let across = axis_across(self.skeleton, &self.partners).unwrap_or(DVec3::X);
        for &node in tree.order() {
            let Some(parent) = tree.parent(node).filter(|_| self.is_free(node)) else { continue };
            let other_parent = self.partners[parent];
            let others = tree
                .children(other_parent)
                .iter()
                .copied()
                .take(MOST_SIBLINGS)
                .filter(|&other| other != node && self.is_free(other));
            let wanted_name = other_side(name(node)).or_else(|| (other_parent != parent).then(|| name(node).into()));
            let by_name =
                others.clone().find(|&other| wanted_name.as_deref() == Some(name(other)) && !name(node).is_empty());

            let branch = middles[node] - self.skeleton.base.position(parent);
            let miss = |&other: &usize| {
                (middles[other] - self.skeleton.base.position(other_parent)).distance(branch.reflect(across))
            };
            let is_to_one_side = other_parent != parent || branch.dot(across).abs() > MOST_MISS * branch.length();
            let nearest =
                others.filter(|&other| is_joint[node] && is_joint[other]).min_by(|a, b| miss(a).total_cmp(&miss(b)));
            let by_shape = nearest.filter(|other| is_to_one_side && miss(other) < MOST_MISS * branch.length());
            if let Some(other) = by_name.or(by_shape) {
                self.pair(node, other);
            }
        }
    }

    /// For each node, the mean position of it and all below it.
    fn middles_of_branches(&self) -> Vec<DVec3> {
        let Skeleton { tree, base, .. } = self.skeleton;
        let mut sums = Vec::from_iter((0..tree.len()).map(|node| base.position(node).extend(1.0)));
        for &node in tree.order().iter().rev() {
            if let Some(parent) = tree.parent(node) {
                let sum = sums[node];
                sums[parent] += sum;
            }
        }
        sums.into_iter().map(|sum| sum.truncate() / sum.w).collect()
    }
}
