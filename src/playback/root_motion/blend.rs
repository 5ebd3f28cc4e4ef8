//! The root motion of all that an instance plays, over a short span: each leaf's own, weighed as its pose is.

use glam::DVec3;

use super::twist::Twist;
use crate::Bank;
use crate::playback::leaf::moment::Moment;
use crate::playback::leaf::{Leaf, in_layer_order};
use crate::root::{Rigid, RootPath};

impl Moment<'_> {
    /// The root's translation since an earlier instant, if the shares are constant and no layer rotates it or has a
    /// mask. Blending then comes to a weighted mean, however long the span.
    #[inline(always)]
    pub fn straight_root_motion(&self, bank: &Bank, from: u64) -> Option<DVec3> {
        let (mut sum, mut total) = (DVec3::ZERO, 0.0);
        for leaf in self.leaves.iter().filter(|leaf| !leaf.additive) {
            if self.steady_from(leaf) > from {
                return None;
            }
            let share = f64::from(leaf.weights[0]) * f64::from(leaf.ramp.to);
            if share == 0.0 {
                continue;
            }
            if leaf.mask.is_some() {
                return None;
            }
            if let Some(path) = path(bank, leaf) {
                sum += share * leaf.clock.straight_motion(path.straight()?, from, self.now);
            }
            total += share;
        }
        (total > 0.0).then(|| sum * total.recip())
    }

    /// The leaves that count in the root's motion after an instant.
    pub fn counting_leaves(&self, bank: &Bank, from: u64) -> impl Iterator<Item = &Leaf> + Clone {
        let counts =
            move |leaf: &&Leaf| !leaf.additive && leaf.is_active(from) && self.weight_at_root(bank, leaf) > 0.0;
        self.leaves.iter().filter(counts)
    }

    /// The time from which a leaf's share stays as it is.
    #[inline(always)]
    pub(super) fn steady_from(&self, leaf: &Leaf) -> u64 {
        match self.piece {
            Some(piece) if leaf.weights[0] != leaf.weights[1] => piece.end().max(leaf.ramp.end()),
            _ => leaf.ramp.end(),
        }
    }

    /// The root's motion between two instants, with each layer weighed by its mean share. It also gives the largest
    /// angle by which any layer turns.
    pub(super) fn blend_once(&self, bank: &Bank, from: u64, to: u64) -> (Rigid, f64) {
        let (mut blend, mut largest_squared) = (Twist::NONE, 0.0f64);
        let mut add = |leaf: &Leaf, weight: f64| {
            let own = Twist::from(own_motion(bank, leaf, from, to));
            blend = blend.lerp(own, weight);
            largest_squared = largest_squared.max(own.turn.length_squared());
        };
        let mut plain_total = 0.0;
        for leaf in self.leaves.iter().filter(|leaf| leaf.is_plain()) {
            let share = self.mean_share(leaf, from, to);
            if share > 0.0 {
                plain_total += share;
                add(leaf, share / plain_total);
            }
        }
        for (index, leaf) in self.leaves.iter().enumerate().filter(|(_, leaf)| !leaf.additive && !leaf.is_plain()) {
            let at_root = self.weight_at_root(bank, leaf);
            let later = self.later_share(index, |other| self.mean_share(other, from, to));
            let weight = at_root * self.mean_share(leaf, from, to).min(1.0 - later);
            if weight > 0.0 {
                add(leaf, weight / (1.0 - at_root * later).max(weight));
            }
        }
        (blend.into(), largest_squared.sqrt())
    }

    /// The weight of a leaf's mask at its root or, if its clip has none, at that of the first layer that has one.
    fn weight_at_root(&self, bank: &Bank, leaf: &Leaf) -> f64 {
        let Some(mask) = leaf.mask else { return 1.0 };
        let path = path(bank, leaf).or_else(|| in_layer_order(self.leaves).find_map(|leaf| path(bank, leaf)));
        path.map_or(0.0, |path| bank.0.mask_weight(mask, path.node).into())
    }

    fn mean_share(&self, leaf: &Leaf, from: u64, to: u64) -> f64 {
        let weight = |now| f64::from(leaf.weight(now, self.piece));
        // Simpson's rule, which is exact for a cubic.
        let mean_weight = match self.piece {
            Some(_) => (weight(from) + 4.0 * weight(from.midpoint(to)) + weight(to)) / 6.0,
            None => weight(from),
        };
        mean_weight * leaf.ramp.mean(from, to)
    }
}

pub(super) fn own_motion(bank: &Bank, leaf: &Leaf, from: u64, to: u64) -> Rigid {
    match path(bank, leaf) {
        Some(path) => leaf.clock.motion(path, from, to),
        None => Rigid::IDENTITY,
    }
}

#[inline(always)]
pub(super) fn path<'a>(bank: &'a Bank, leaf: &Leaf) -> Option<&'a RootPath> {
    bank.0.infos[leaf.clock.clip.index()].root_path.as_ref()
}
