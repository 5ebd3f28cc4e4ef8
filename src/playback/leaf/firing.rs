//! Which of an instance's leaves fires an event that several of them have, so that a footfall is heard once.
//!
//! Events are told apart by name. One leaf *stands in* for another if it took over from it in a fade, or if it is the
//! heavier of the two in one synchronised group. A leaf keeps an event back if a leaf that stands in for it has a share
//! and an event of that name. The leaf that fires *carries* its own share and those of the leaves that keep back for it.
//! So an event that only one leaf has always fires.
//!
//! Nothing is remembered of what has fired, and the steps can make no difference. A fade changes hands as it starts,
//! where `fade_in_phase` has put both sides at one moment of the gait. A group may change hands at any time, and its
//! markers keep all of its leaves on the same side of each shared event.

use std::cmp::Reverse;

use super::Leaf;
use super::moment::Moment;
use crate::playback::Cue;
use crate::{Bank, EventId};

impl Moment<'_> {
    /// Gives `visit` the cues that one leaf fires after `from`, each with the leaf and the share that it carries.
    #[inline]
    pub fn fire<'a>(
        &self,
        bank: &'a Bank,
        index: usize,
        from: u64,
        threshold: f32,
        mut visit: impl FnMut(&Leaf, f32, Cue<'a>),
    ) {
        let leaf = &self.leaves[index];
        leaf.clock.cross(&bank.0.infos[leaf.clock.clip.index()].events, from, self.now, |cue| {
            let share = match cue {
                Cue::Event { event, .. } => self.event_share(bank, index, event.id(), threshold),
                // A group finishes once, and a leaf that is fading out not at all.
                _ if leaf.is_leaving() => None,
                _ => self.carried_share(index, |other| !other.is_leaving()),
            };
            if let Some(share) = share {
                visit(leaf, share, cue);
            }
        });
    }

    /// The share with which a leaf fires an event, if it does. Under the threshold, it fires only if no other leaf
    /// fires that name with more.
    fn event_share(&self, bank: &Bank, index: usize, id: EventId, threshold: f32) -> Option<f32> {
        if self.share(&self.leaves[index]) <= 0.0 {
            return None;
        }
        let has_event = |leaf: &Leaf| self.share(leaf) > 0.0 && leaf.clock.can_fire(bank, id);
        let share = self.carried_share(index, has_event)?;
        if share >= threshold {
            return Some(share);
        }
        let is_louder = |other: usize| {
            let carried = self.carried_share(other, has_event);
            carried.is_some_and(|carried| (carried, Reverse(other)) > (share, Reverse(index)))
        };
        let is_outweighed = (0..self.leaves.len()).any(|other| has_event(&self.leaves[other]) && is_louder(other));
        (!is_outweighed).then_some(share)
    }

    /// The share that a leaf carries for a cue, unless it keeps the cue back. `has_cue` says which leaves have it.
    fn carried_share(&self, index: usize, has_cue: impl Fn(&Leaf) -> bool) -> Option<f32> {
        let is_plain = self.leaves[index].is_plain();
        let mut total = 0.0f32;
        for (other, leaf) in self.leaves.iter().enumerate() {
            if self.stands_in(other, index) && has_cue(leaf) {
                return None;
            }
            // A share of the base and one of what lies on top do not add up.
            if other == index || (self.stands_in(index, other) && leaf.is_plain() == is_plain && has_cue(leaf)) {
                total += self.share(leaf);
            }
        }
        Some(total.min(1.0))
    }

    /// Whether one leaf stands in for another. In a group, a plain leaf counts before any other, and the first of
    /// equals wins.
    fn stands_in(&self, index: usize, other_index: usize) -> bool {
        let (leaf, other) = (&self.leaves[index], &self.leaves[other_index]);
        if leaf.channel() != other.channel() {
            return false;
        }
        if leaf.age != other.age {
            return leaf.age < other.age;
        }
        let rank = |leaf: &Leaf, index: usize| (leaf.is_plain(), leaf.summed_weights(), Reverse(index));
        leaf.group.is_some() && leaf.group == other.group && rank(leaf, index) > rank(other, other_index)
    }
}
