//! Where the motion is in its cycle: reading that, jumping, and carrying it over a fade.

use std::cmp::Reverse;
use std::ops::Range;

use super::Mix;
use super::beat::align;
use super::matching::matching_phase;
use crate::Bank;
use crate::error::Result;
use crate::playback::Fade;
use crate::playback::action::Action;
use crate::playback::clock::{Clock, MAX_SPEED};
use crate::playback::instance::Owner;
use crate::playback::leaf::{Leaf, Role, leader};
use crate::playback::tree::compiled::Group;

impl Mix {
    /// The index among the current leaves of the one with the largest share, and its group.
    fn leading(&self, now: u64) -> (usize, Option<&Group>) {
        let leader = self.moment(now).leader();
        let is_leader = |leaf: &Leaf| leader.is_some_and(|leader| std::ptr::eq(leaf, leader));
        let index = self.leaves[self.current_range()].iter().position(is_leader).unwrap_or_default();
        (index, self.tree.iter().flat_map(|tree| &tree.groups).find(|group| group.leaves.contains(&index)))
    }

    /// The clock that gives the motion its phase: the leader's, or that of the first in the leader's group.
    pub fn phase_clock(&self, now: u64) -> &Clock {
        let (leader, group) = self.leading(now);
        &self.leaves[self.current_range()][group.map_or(leader, |group| group.leaves.start)].clock
    }

    /// The clock that a machine's track goes by: a channel's overlay's, or else much as [`phase_clock`](Self::phase_clock). Its leader
    /// stays the same through a piece of an ease.
    pub fn track_clock(&self, channel: Option<u8>) -> Option<&Clock> {
        if let Some(channel) = channel {
            return Some(&self.leaves[self.overlay(channel)?].clock);
        }
        let current = &self.leaves[self.current_range()];
        let leader = leader(current, Leaf::summed_weights)?;
        let first_in_group = current.iter().find(|leaf| leaf.group.is_some() && leaf.group == leader.group);
        Some(&first_in_group.unwrap_or(leader).clock)
    }

    pub fn seek(&mut self, now: u64, time: f32) {
        let range = self.current_range();
        for leaf in self.current().iter_mut().filter(|leaf| !leaf.clock.has(Clock::SYNCHRONISED)) {
            leaf.clock.seek(now, time);
        }
        if let Some(tree) = self.tree.clone() {
            for group in &tree.groups {
                let phase = f64::from(time) / tree.cycle(group, |index| self.parameter(index, now).into());
                let members = &mut self.leaves[range.clone()][group.leaves.clone()];
                seek_all(members, now, phase);
            }
        }
        self.align_markers(None, now);
    }

    pub fn seek_phase(&mut self, now: u64, phase: f64) {
        seek_all(self.current(), now, phase);
        self.align_markers(None, now);
    }

    pub fn restart(&mut self, now: u64) {
        for leaf in self.current() {
            leaf.clock.restart(now);
        }
        self.align_markers(None, now);
    }

    /// After a jump, aligns each group that has markers with its first clip. The group that has the current leaf
    /// `guide` goes by that instead.
    pub(super) fn align_markers(&mut self, guide: Option<usize>, now: u64) {
        for number in 0..self.group_count() {
            let current = self.current_range();
            let Some(tree) = &self.tree else { return };
            let group = &tree.groups[number];
            let Some(markers) = &group.markers else { continue };
            let member = match guide {
                Some(leaf) if group.leaves.contains(&leaf) => leaf - group.leaves.start,
                _ => 0,
            };
            align(markers, &mut self.leaves[current][group.leaves.clone()], member);
            self.pace_group(number, now);
        }
    }

    /// Fades to a motion that takes up the present one's phase. The clips that had that phase take the new pace, so
    /// that the two stay in step all through the fade.
    pub fn fade_in_phase(&mut self, owner: &mut Owner<'_>, motion: &Action, now: u64, fade: Fade) -> Result<()> {
        let old = self.current_range();
        let (leader, group) = self.leading(now);
        let in_step = group.map_or(leader..leader + 1, |group| group.leaves.clone());
        let in_step = old.start + in_step.start..old.start + in_step.end;
        // What goes out keeps its indices until the mix is settled.
        self.fade_to(owner, motion, now, fade)?;

        let (guide, phase) = self.entry_phase(owner.bank, in_step.clone(), now);
        seek_all(self.current(), now, phase);
        self.align_markers(guide, now);

        let legs_per_second = self.legs_per_second(now);
        for leaf in &mut self.leaves[in_step] {
            debug_assert_eq!(leaf.role, Role::Outgoing);
            let unit = if leaf.clock.has(Clock::SYNCHRONISED) { 1.0 } else { leaf.clock.seconds() };
            let most = f64::from(MAX_SPEED);
            leaf.clock.set_speed(now, (legs_per_second * unit).clamp(-most, most));
        }
        Ok(())
    }

    /// The phase at which the motion takes over from some outgoing leaves that are in step, and the current leaf that
    /// has that phase, if it matters which.
    fn entry_phase(&self, bank: &Bank, outgoing: Range<usize>, now: u64) -> (Option<usize>, f64) {
        let (old, new) = (&self.leaves[outgoing], &self.leaves[self.current_range()]);
        let phase_of = |leaf: &Leaf| leaf.clock.phase(leaf.clock.progress(now));
        let pairs = || old.iter().flat_map(|source| new.iter().enumerate().map(move |target| (source, target)));

        // Markers set a group's clips at different phases, and then a clip that is on both sides must keep its own.
        let by_clip = || {
            let (source, (index, _)) = pairs().find(|(source, (_, target))| source.clock.clip == target.clock.clip)?;
            Some((index, phase_of(source)))
        };
        // The heaviest leaf on each side is the one that fires.
        let by_events = || {
            let matches = pairs().filter_map(|(source, (index, target))| {
                let weights = [source, target].map(|leaf| leaf.weights[0].to_bits());
                Some((Reverse(weights), index, matching_phase(bank, &source.clock, &target.clock, now)?))
            });
            matches.min_by_key(|&(weights, ..)| weights).map(|(_, index, phase)| (index, phase))
        };
        // Clips in step pass an event some nanoseconds apart. At that instant, only the one that fires can be gone by.
        let is_on_event = |leaf: &Leaf| {
            let time = leaf.clock.time_at(now);
            leaf.clock.played_events(bank).iter().any(|event| event.time() == time)
        };
        let entry =
            if old.iter().any(is_on_event) { by_events().or_else(by_clip) } else { by_clip().or_else(by_events) };
        entry.map_or((None, phase_of(&old[0])), |(index, phase)| (Some(index), phase))
    }

    /// The pace of the leading clip, or of its group. A clip of no length has none.
    fn legs_per_second(&self, now: u64) -> f64 {
        let (leader, group) = self.leading(now);
        let seconds = match (&self.tree, group) {
            (Some(tree), Some(group)) => tree.cycle(group, |index| self.parameter(index, now).into()),
            (Some(tree), None) => tree.leaves[leader].seconds,
            (None, _) => self.phase_clock(now).seconds(),
        };
        let pace = f64::from(self.speed) / seconds;
        if pace.is_finite() { pace } else { 0.0 }
    }
}

fn seek_all(leaves: &mut [Leaf], now: u64, phase: f64) {
    for leaf in leaves {
        leaf.clock.seek_phase(now, phase);
    }
}
