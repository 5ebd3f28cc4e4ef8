//! What happens to a mix as time passes: the cues that it crosses, and the changes that it makes to itself.
//!
//! It changes itself when a piece of an ease ends, a group reaches a marker, a one-shot overlay finishes, or the motion
//! finishes with another queued. The end of a fade is no change: a spent leaf has no share, and is dropped whenever the
//! instance is next in hand.

use super::Mix;
use crate::playback::leaf::{Leaf, leader};
use crate::playback::{Cue, Fade};
use crate::{Bank, RigId};

impl Mix {
    /// The first of the crowd's instants at which it crosses a cue or changes itself, after its own time `now`.
    #[inline]
    pub fn next_due(&mut self, bank: &Bank, now: u64) -> Option<u64> {
        let mut cue = None;
        for leaf in &mut self.leaves {
            if let Some(due) = leaf.next_due(bank, now) {
                cue = Some(due.min(cue.unwrap_or(due)));
            }
        }
        let Some(extras) = self.extras.get() else { return cue };
        extras.tempo.instant_of(cue.into_iter().chain(self.next_change(now)).min()?)
    }

    /// Gives `hear` all that is crossed after `from`, up to and including `to`, with its leaf and its share.
    #[inline]
    pub fn cross<'a>(&mut self, bank: &'a Bank, from: u64, to: u64, mut hear: impl FnMut(&Leaf, f32, Cue<'a>)) {
        for plain in [true, false] {
            for index in 0..self.leaves.len() {
                let leaf = &self.leaves[index];
                if leaf.is_plain() == plain && leaf.may_cross(from, to) {
                    let share = self.heard_share(leaf, to);
                    let events = &bank.0.infos[leaf.clock.clip.index()].events;
                    leaf.clock.cross(events, from, to, |cue| hear(leaf, share, cue));
                    self.leaves[index].forget_cue();
                }
            }
        }
    }

    /// The leader of a chorus speaks for all of it.
    #[inline]
    fn heard_share(&self, leaf: &Leaf, now: u64) -> f32 {
        let moment = self.moment(now);
        if leaf.event_group == 0 {
            return moment.share(leaf);
        }
        let event_group = self
            .leaves
            .iter()
            .filter(|other| other.event_group == leaf.event_group && other.is_plain() == leaf.is_plain());
        event_group.map(|other| moment.share(other)).sum::<f32>().min(1.0)
    }

    /// When it next changes itself after `now`.
    #[inline]
    pub fn next_change(&self, now: u64) -> Option<u64> {
        let beats = self.extras.get()?.beats.iter().map(|beat| beat.arrival);
        beats.chain(self.next_change_of_blend(now)).min()
    }

    fn next_change_of_blend(&self, now: u64) -> Option<u64> {
        let extras = self.extras.get()?;
        let one_shots = extras.one_shots.iter().filter_map(|&(channel, _)| self.overlay(channel));
        let awaited = one_shots.map(|index| &self.leaves[index]).chain(self.awaited());
        awaited.filter_map(|leaf| leaf.clock.finishing(now)).chain(extras.eases.piece.map(|piece| piece.end())).min()
    }

    /// The leaf whose finishing starts the next queued motion.
    fn awaited(&self) -> Option<&Leaf> {
        if self.queued() == 0 { None } else { leader(&self.leaves, |leaf| leaf.weights[0] + leaf.weights[1]) }
    }

    /// Makes the changes that are due at `now`, and settles. Nobody listens until `silent_until`, which lets a group
    /// with markers leap.
    pub fn make_changes(&mut self, bank: &Bank, rig: RigId, now: u64, silent_until: u64) {
        for number in 0..self.extras.get().map_or(0, |extras| extras.beats.len()) {
            if self.extras.get().is_some_and(|extras| extras.beats[number].arrival <= now) {
                // Changes that are due at this very time stop a leap too.
                let next_change = self.next_change_of_blend(now).filter(|_| silent_until > now);
                let is_changing = self.awaited().is_some_and(|leaf| leaf.clock.progress(now).finished);
                self.pass_marker(
                    number,
                    if is_changing { now } else { next_change.unwrap_or(u64::MAX).min(silent_until) },
                );
            }
        }
        if self.piece().is_some_and(|piece| piece.end() <= now) {
            self.follow_tree(now);
        }
        while let Some((channel, fade)) = self.finished_one_shot(now) {
            self.remove_overlay(channel, now, fade);
        }
        while self.awaited().is_some_and(|leaf| leaf.clock.progress(now).finished) {
            let Some((motion, fade)) = self.extras.claim().queue.pop_front() else { break };
            self.switch(bank, rig, &motion, now, fade).expect("a motion is checked when it is queued");
        }
        self.settle(now);
    }

    fn finished_one_shot(&self, now: u64) -> Option<(u8, Fade)> {
        let is_finished =
            |channel| self.overlay(channel).is_some_and(|index| self.leaves[index].clock.progress(now).finished);
        self.extras.get()?.one_shots.iter().copied().find(|&(channel, _)| is_finished(channel))
    }
}
