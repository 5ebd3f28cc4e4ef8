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

    /// Gives `visit` all that is crossed after `from`, up to and including `to`, with its leaf and its share. Leaves
    /// come in the order of their layers, which has the plain ones first.
    #[inline]
    pub fn cross<'a>(&mut self, bank: &'a Bank, from: u64, to: u64, mut visit: impl FnMut(&Leaf, f32, Cue<'a>)) {
        for plain in [true, false] {
            for index in 0..self.leaves.len() {
                let leaf = &self.leaves[index];
                if leaf.is_plain() == plain && leaf.may_cross(from, to) {
                    let share = self.reported_share(leaf, to);
                    let events = &bank.0.infos[leaf.clock.clip.index()].events;
                    leaf.clock.cross(events, from, to, |cue| visit(leaf, share, cue));
                    self.leaves[index].forget_cue();
                }
            }
        }
    }

    /// To be called when any leaf may have passed its next cue unseen.
    #[inline]
    pub fn forget_cues(&mut self) {
        for leaf in &mut self.leaves {
            leaf.forget_cue();
        }
    }

    /// The share that a leaf's notices carry. The leader of an event group has that of the whole group.
    #[inline]
    fn reported_share(&self, leaf: &Leaf, now: u64) -> f32 {
        let moment = self.moment(now);
        if leaf.event_group == 0 {
            return moment.share(leaf);
        }
        let is_in_group = |other: &&Leaf| other.event_group == leaf.event_group && other.is_plain() == leaf.is_plain();
        self.leaves.iter().filter(is_in_group).map(|other| moment.share(other)).sum::<f32>().min(1.0)
    }
}
