//! The root motion of all that an instance plays: each leaf's own, weighed as its pose is.

use glam::DVec3;

use crate::Bank;
use crate::playback::leaf::moment::Moment;
use crate::playback::leaf::{Leaf, in_layer_order};
use crate::root::{Rigid, RootPath};

impl Moment<'_> {
    /// The root's translation since an earlier instant, if no layer rotates it or has a mask. Blending then comes to a
    /// weighted mean.
    #[inline(always)]
    pub fn straight_root_motion(&self, bank: &Bank, from: u64) -> Option<DVec3> {
        let (mut sum, mut total) = (DVec3::ZERO, 0.0);
        for leaf in self.leaves {
            let share = self.mean_share(leaf, from);
            if leaf.additive || share == 0.0 {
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

    /// The root's motion since an earlier instant: each layer's own, weighed as its pose is, by its mean share.
    pub fn root_motion(&self, bank: &Bank, from: u64) -> Rigid {
        let (mut motion, mut plain_total) = (Rigid::IDENTITY, 0.0);
        for leaf in self.leaves.iter().filter(|leaf| leaf.is_plain()) {
            let share = self.mean_share(leaf, from);
            if share > 0.0 {
                plain_total += share;
                motion = motion.blend(self.own_motion(bank, leaf, from), share / plain_total);
            }
        }
        let Some(usual) = in_layer_order(self.leaves).find_map(|leaf| path(bank, leaf)) else { return motion };
        for (index, leaf) in self.leaves.iter().enumerate().filter(|(_, leaf)| !leaf.additive) {
            let Some(mask) = leaf.mask else { continue };
            let at_root = f64::from(bank.0.mask_weight(mask, path(bank, leaf).unwrap_or(usual).node));
            let later = self.later_share(index, |other| self.mean_share(other, from));
            let weight = at_root * self.mean_share(leaf, from).min(1.0 - later);
            if weight > 0.0 {
                motion = motion.blend(self.own_motion(bank, leaf, from), weight / (1.0 - at_root * later).max(weight));
            }
        }
        motion
    }

    fn own_motion(&self, bank: &Bank, leaf: &Leaf, from: u64) -> Rigid {
        match path(bank, leaf) {
            Some(path) => leaf.clock.motion(path, from, self.now),
            None => Rigid::IDENTITY,
        }
    }

    #[inline(always)]
    fn mean_share(&self, leaf: &Leaf, from: u64) -> f64 {
        match self.piece {
            None if leaf.ramp.end() <= from => f64::from(leaf.weights[0]) * f64::from(leaf.ramp.to),
            _ => self.changing_mean_share(leaf, from),
        }
    }

    #[inline(never)]
    fn changing_mean_share(&self, leaf: &Leaf, from: u64) -> f64 {
        let weight = |now| f64::from(leaf.weight(now, self.piece));
        // Simpson's rule, which is exact for a cubic.
        let mean_weight = (weight(from) + 4.0 * weight(from.midpoint(self.now)) + weight(self.now)) / 6.0;
        mean_weight * leaf.ramp.mean(from, self.now)
    }
}

#[inline(always)]
fn path<'a>(bank: &'a Bank, leaf: &Leaf) -> Option<&'a RootPath> {
    bank.0.infos[leaf.clock.clip.index()].root_path.as_ref()
}
