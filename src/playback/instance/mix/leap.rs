//! Skipping whole cycles of a group with markers, without changing its root motion.
//!
//! In a *leap*, a group's members go round at an even pace and so pass their markers at the wrong times. They end where
//! they would have, but the way there bears on root motion unless the blend is steady and straight. If it is steady and
//! only that group counts, one true cycle's motion is repeated in place of what the clocks give. In any other case the
//! group goes from marker to marker, unless that would take longer than root motion is
//! [exact](crate::playback::root_motion::LONGEST_EXACT) for.

use smallvec::SmallVec;

use super::Mix;
use super::pace::Pace;
use crate::playback::clock::Clock;
use crate::playback::fade::Ramp;
use crate::playback::leaf::moment::Moment;
use crate::playback::leaf::{Leaf, Role};
use crate::playback::root_motion::LONGEST_EXACT;
use crate::root::Rigid;
use crate::{Bank, Instance};

/// How far a group may leap, and how its root motion is then found.
#[derive(Clone, Copy)]
pub(super) struct Leap {
    pub horizon: u64,
    pub repeats_travel: bool,
}

impl Mix {
    /// The leap that a group may make from `now`, if nothing is reported or changed before `horizon`.
    pub(super) fn plan_leap(&self, bank: &Bank, group: usize, now: u64, horizon: u64) -> Leap {
        let none = Leap { horizon: now, repeats_travel: false };
        if horizon <= now {
            return none;
        }
        let moment = self.moment(now);
        let steady_from = moment.steady_blend_from(bank, now);
        if steady_from > now {
            let horizon = horizon.min(steady_from);
            return if horizon - now > LONGEST_EXACT { Leap { horizon, ..none } } else { none };
        }
        let is_member = |leaf: &Leaf| leaf.role == Role::Current && leaf.group == Some(group as u8);
        if moment.goes_straight(bank, now) || !moment.counting_leaves(bank, now).any(is_member) {
            Leap { horizon, repeats_travel: false }
        } else if moment.counting_leaves(bank, now).all(is_member) {
            Leap { horizon, repeats_travel: true }
        } else if horizon - now > LONGEST_EXACT {
            Leap { horizon, repeats_travel: false }
        } else {
            none
        }
    }

    /// The root motion until a time, if a group is in a leap that repeats its travel. A leap ends within its step, so
    /// all of its motion is counted at its end.
    pub(super) fn leap_travel(&self, bank: &Bank, until: u64) -> Option<Rigid> {
        let number = self.beats().iter().position(|beat| beat.repeated_cycles > 0)?;
        let beat = &self.beats()[number];
        if until < beat.arrival {
            return Some(Rigid::IDENTITY);
        }
        Some(self.cycle_travel(bank, number)?.repeated(beat.repeated_cycles))
    }

    /// The root motion of one true cycle of a group, from the marker that it is leaping to.
    fn cycle_travel(&self, bank: &Bank, number: usize) -> Option<Rigid> {
        let (tree, extras) = (self.tree.as_ref()?, self.extras.get()?);
        let group = &tree.groups[number];
        let markers = group.markers.as_ref()?;
        let members = &self.leaves[self.current_range()][group.leaves.clone()];
        let backward = members[0].clock.has(Clock::BACKWARD);
        let (targets, now) = (&self.parameters[..], self.since);
        let pace = Pace { tree, group, eases: &extras.eases, targets, speed: self.speed, now };

        let mut motion = Rigid::IDENTITY;
        let mut marker = extras.beats[number].marker;
        for _ in 0..markers.count() {
            let next = markers.after(marker, backward);
            let duration = pace.stretch_nanoseconds(markers, next, backward)?;
            // The members as they go through this stretch, on a clock that starts with it.
            let mut leaves = SmallVec::<[Leaf; Instance::MAX_LAYERS]>::new();
            for (member, mut leaf) in members.iter().copied().enumerate().filter(|(_, leaf)| leaf.is_active(now)) {
                leaf.ramp = Ramp::constant(leaf.ramp.to);
                leaf.clock.epoch = 0;
                leaf.clock.offset = markers.offset(member, marker, backward);
                leaf.clock.rate = markers.stretch(member, next, backward).div_ceil(duration);
                leaves.push(leaf);
            }
            motion = motion.then(Moment { leaves: &leaves, now: duration, piece: None }.root_motion(bank, 0, 0));
            marker = next;
        }
        Some(motion)
    }
}
