//! What an instance is playing at one instant, and the layers that come of it.

use super::piece::Piece;
use super::{Leaf, leader};
use crate::Layer;

/// A smaller share makes no layer. It is subnormal, so a GPU may flush it to 0, and both must make the same layers.
const LEAST_SHARE: f32 = f32::MIN_POSITIVE;

#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    pub leaves: &'a [Leaf],
    /// In the instance's own time.
    pub now: u64,
    pub piece: Option<&'a Piece>,
}

impl<'a> Moment<'a> {
    #[inline]
    pub fn share(&self, leaf: &Leaf) -> f32 {
        leaf.share(self.now, self.piece)
    }

    /// The motion's clip or, in a tree, the one with the largest share.
    pub fn leader(&self) -> Option<&'a Leaf> {
        leader(self.leaves, |leaf| leaf.weight(self.now, self.piece))
    }

    /// The layers that the leaves flatten to. The first is plain, at weight 1. `shaders/library/clock.wgsl` has its
    /// twin.
    pub fn flatten(&self, mut push: impl FnMut(Layer)) {
        let mut plain_total = 0.0;
        for leaf in self.leaves.iter().filter(|leaf| leaf.is_plain()) {
            let share = self.share(leaf);
            if share >= LEAST_SHARE {
                plain_total += share;
                push(Layer::blend(leaf.clock.clip, leaf.clock.time_at(self.now), share / plain_total));
            }
        }
        for (index, leaf) in self.leaves.iter().enumerate().filter(|(_, leaf)| !leaf.is_plain()) {
            let share = self.share(leaf);
            if share >= LEAST_SHARE {
                let (clip, time) = (leaf.clock.clip, leaf.clock.time_at(self.now));
                let later = self.later_share(index, |other| self.share(other).into()) as f32;
                let layer = match leaf.additive {
                    true => Layer::additive(clip, time, share),
                    false => Layer { later_weight: later, ..Layer::blend(clip, time, share.min(1.0 - later)) },
                };
                push(leaf.mask.map_or(layer, |mask| layer.with_mask(mask)));
            }
        }
    }

    /// What the leaves after one, that it blends with under its mask, have between them.
    pub fn later_share(&self, index: usize, share: impl Fn(&Leaf) -> f64) -> f64 {
        let partners = self.leaves[index + 1..].iter().filter(|other| self.leaves[index].blends_with(other));
        partners.map(share).fold(0.0, |sum, share| sum + share).min(1.0)
    }
}
