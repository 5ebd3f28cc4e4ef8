//! The cues that a mix crosses as time passes.

use super::{Mix, earlier};
use crate::Bank;
use crate::playback::Cue;
use crate::playback::leaf::Leaf;

impl Mix {
    /// The first of the crowd's instants at which it crosses a cue or changes itself, after its own time `now`.
    #[inline]
    pub fn next_due(&mut self, bank: &Bank, now: u64) -> Option<u64> {
        let mut next_cue = None;
        for leaf in &mut self.leaves {
            next_cue = earlier(next_cue, leaf.next_due(bank, now));
        }
        // Without extras it has no changes to make, and its time is the crowd's.
        let Some(extras) = self.extras.get() else { return next_cue };
        extras.tempo.instant_of(earlier(next_cue, self.next_change(now))?)
    }

    /// Gives `visit` all that fires after `from`, up to and including `to`, with its leaf and its share. Leaves come in
    /// the order of their layers, which has the plain ones first.
    #[inline]
    pub fn cross<'a>(
        &mut self,
        bank: &'a Bank,
        from: u64,
        to: u64,
        threshold: f32,
        mut visit: impl FnMut(&Leaf, f32, Cue<'a>),
    ) {
        for plain in [true, false] {
            for index in 0..self.leaves.len() {
                let leaf = &self.leaves[index];
                if leaf.is_plain() == plain && leaf.may_cross(from, to) {
                    self.moment(to).fire(bank, index, from, threshold, &mut visit);
                    self.leaves[index].forget_cue();
                }
            }
        }
    }

    /// The most cues that its leaves can cross at once.
    #[inline]
    pub fn most_cues(&self, bank: &Bank) -> usize {
        let can_fire = |leaf: &&Leaf| leaf.summed_weights() > 0.0;
        self.leaves.iter().filter(can_fire).map(|leaf| leaf.clock.most_cues(bank)).sum()
    }

    /// To be called when any leaf may have passed its next cue unseen.
    #[inline]
    pub fn forget_cues(&mut self) {
        for leaf in &mut self.leaves {
            leaf.forget_cue();
        }
    }
}
