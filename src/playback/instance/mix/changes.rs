//! The changes that a mix makes to itself as time passes.
//!
//! There are five kinds. Each has one function that says when it is next due, and one that makes it. Those that are due
//! at the same time are made in this order.
//!
//! | When | Due at | Made by |
//! | --- | --- | --- |
//! | A group reaches a marker | `next_marker` | `pass_markers` |
//! | A piece of an ease ends | `end_of_piece` | `start_next_piece` |
//! | A one-shot overlay finishes | `next_one_shot_finish` | `remove_finished_one_shots` |
//! | The motion finishes with another queued | `next_queued_start` | `start_queued_motions` |
//! | An ease ends, even of an unused parameter | `end_of_ease` | `settle` |
//!
//! The end of a fade is no change. A leaf that has faded out has no share, and is dropped whenever the instance is next
//! woken or changed.

use super::{Mix, earlier};
use crate::Bank;
use crate::playback::Fade;
use crate::playback::instance::Owner;
use crate::playback::leaf::{Leaf, leader};

impl Mix {
    /// When it next changes itself after `now`.
    #[inline]
    pub fn next_change(&self, now: u64) -> Option<u64> {
        if !self.has_extras() {
            return None;
        }
        earlier(self.next_marker(), self.next_change_of_blend(now))
    }

    /// The same for every kind but markers, which change only the rates.
    fn next_change_of_blend(&self, now: u64) -> Option<u64> {
        let finishing = earlier(self.next_one_shot_finish(now), self.next_queued_start(now));
        earlier(earlier(self.end_of_piece(), self.end_of_ease()), finishing)
    }

    /// Makes the changes that are due at `now`, and [settles](Self::settle). No cue will be reported before
    /// `silent_until`, which lets a group with markers leap over whole cycles.
    pub fn make_due_changes(&mut self, owner: &mut Owner<'_>, now: u64, silent_until: u64) {
        self.pass_markers(owner.bank, now, silent_until);
        self.start_next_piece(now);
        self.remove_finished_one_shots(now);
        self.start_queued_motions(owner, now);
        self.settle(now);
    }

    #[inline]
    fn next_marker(&self) -> Option<u64> {
        self.beats().iter().map(|beat| beat.arrival).min()
    }

    fn pass_markers(&mut self, bank: &Bank, now: u64, silent_until: u64) {
        for group in 0..self.beats().len() {
            if self.beats()[group].arrival <= now {
                let horizon = self.leap_horizon(now, silent_until);
                self.pass_marker(group, self.plan_leap(bank, group, now, horizon));
            }
        }
    }

    /// How far a group may leap: for as long as no cue is reported and the blend stays as it is.
    fn leap_horizon(&self, now: u64, silent_until: u64) -> u64 {
        if self.is_queued_motion_due(now) {
            return now;
        }
        if silent_until <= now {
            return silent_until;
        }
        self.next_change_of_blend(now).map_or(silent_until, |change| change.min(silent_until))
    }

    fn end_of_piece(&self) -> Option<u64> {
        Some(self.piece()?.end())
    }

    fn end_of_ease(&self) -> Option<u64> {
        self.extras.get()?.eases.next_end()
    }

    fn start_next_piece(&mut self, now: u64) {
        if self.end_of_piece().is_some_and(|end| end <= now) {
            self.follow_tree(now);
        }
    }

    fn next_one_shot_finish(&self, now: u64) -> Option<u64> {
        let one_shots = &self.extras.get()?.one_shots;
        one_shots.iter().filter_map(|&(channel, _)| self.leaves[self.overlay(channel)?].clock.finishing(now)).min()
    }

    fn remove_finished_one_shots(&mut self, now: u64) {
        while let Some((channel, fade_out)) = self.finished_one_shot(now) {
            self.remove_overlay(channel, now, fade_out);
        }
    }

    /// The channel of a one-shot that has finished, and how it fades out.
    fn finished_one_shot(&self, now: u64) -> Option<(u8, Fade)> {
        let is_finished = |channel| self.overlay(channel).is_some_and(|index| self.leaves[index].is_finished(now));
        self.extras.get()?.one_shots.iter().copied().find(|&(channel, _)| is_finished(channel))
    }

    fn next_queued_start(&self, now: u64) -> Option<u64> {
        self.awaited()?.clock.finishing(now)
    }

    fn start_queued_motions(&mut self, owner: &mut Owner<'_>, now: u64) {
        while self.is_queued_motion_due(now) {
            let Some((motion, fade)) = self.extras.claim().queue.pop_front() else { break };
            self.switch(owner, &motion, now, fade).expect("a motion is checked when it is queued");
        }
    }

    fn is_queued_motion_due(&self, now: u64) -> bool {
        self.awaited().is_some_and(|leaf| leaf.is_finished(now))
    }

    /// The leaf whose finishing starts the next queued motion.
    fn awaited(&self) -> Option<&Leaf> {
        if self.queued() == 0 { None } else { leader(&self.leaves, Leaf::summed_weights) }
    }
}
