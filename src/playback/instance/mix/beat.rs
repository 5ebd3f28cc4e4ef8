//! Holding the clips of a group with markers in step.
//!
//! The group's clips are its *members*, and each has a clock of its own. A *stretch* goes from one
//! [marker](crate::playback::tree::markers) to the next. A *beat* is the members' journey to the next marker, which
//! they all reach in the same nanosecond: its *arrival*.
//!
//! A beat starts at every marker, and whenever the blend changes. The first member's rate comes from the stretch's
//! blended length, which gives the arrival. The others get the rates that bring them there at that time. On arrival
//! each is put exactly on its marker, which is less than a nanosecond's travel away, so that nothing drifts and every
//! cycle is the same.

use super::leap::Leap;
use super::pace::Pace;
use crate::playback::clock::{Clock, END_OF_TIME, PHASE};
use crate::playback::leaf::Leaf;
use crate::playback::tree::markers::{Markers, ahead};

/// The marker that a group is heading for, and when it gets there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Beat {
    pub marker: usize,
    pub arrival: u64,
    /// The cycles that it is [leaping](super::leap) over, if its root motion is that of one of them repeated.
    pub repeated_cycles: u64,
}

impl Beat {
    pub const NEVER: Self = Self { marker: 0, arrival: END_OF_TIME, repeated_cycles: 0 };

    /// Sets the members' rates for the next marker. Their clocks have been rebased to `now`.
    pub fn start(markers: &Markers, members: &mut [Leaf], now: u64, pace: &Pace<'_>) -> Self {
        let first = &mut members[0].clock;
        let heading = Heading::of(markers, 0, first);
        first.rate = pace.rate_towards(markers, heading.marker, heading.backward);
        let arrival = first.instant_after(now, heading.distance.into());

        for (member, leaf) in members.iter_mut().enumerate().skip(1) {
            let distance = heading.distance_from(markers, member, leaf.clock.offset);
            leaf.clock.rate = arrival.map_or(0, |arrival| distance.div_ceil(arrival - now));
        }
        Self { marker: heading.marker, arrival: arrival.unwrap_or(END_OF_TIME), repeated_cycles: 0 }
    }

    /// Follows a clock that is set from `now` to `then`.
    pub fn retime(&mut self, now: u64, then: u64) {
        if self.arrival < END_OF_TIME {
            self.arrival = self.arrival - now + then;
        }
    }

    /// Puts the members on the marker that they have reached.
    pub fn arrive(&self, markers: &Markers, members: &mut [Leaf]) {
        for (member, Leaf { clock, .. }) in members.iter_mut().enumerate() {
            clock.rebase(self.arrival);
            clock.offset = markers.offset(member, self.marker, clock.has(Clock::BACKWARD));
        }
    }

    /// Makes one beat of all the whole cycles from this arrival to a [leap's](super::leap) horizon, if there are any.
    pub fn leap(&self, markers: &Markers, members: &mut [Leaf], leap: Leap, pace: &Pace<'_>) -> Option<Self> {
        let Leap { horizon, repeats_travel } = leap;
        if horizon <= self.arrival {
            return None;
        }
        let period = cycle_nanoseconds(markers, members[0].clock.has(Clock::BACKWARD), pace)?;
        let cycles = (horizon - self.arrival) / period;
        if cycles == 0 {
            return None;
        }
        for leaf in members {
            leaf.clock.rate = PHASE.div_ceil(period);
        }
        let repeated_cycles = if repeats_travel { cycles } else { 0 };
        Some(Self { marker: self.marker, arrival: self.arrival + cycles * period, repeated_cycles })
    }
}

/// How long a whole cycle of beats takes, unless the group stands still.
fn cycle_nanoseconds(markers: &Markers, backward: bool, pace: &Pace<'_>) -> Option<u64> {
    (0..markers.count()).map(|marker| pace.stretch_nanoseconds(markers, marker, backward)).sum()
}

/// Puts every member at the moment of the gait that one of them, `guide`, is at. Their clocks have one epoch.
pub(super) fn align(markers: &Markers, members: &mut [Leaf], guide: usize) {
    let heading = Heading::of(markers, guide, &members[guide].clock);
    for (member, leaf) in members.iter_mut().enumerate() {
        if member != guide {
            let marker = markers.offset(member, heading.marker, heading.backward);
            leaf.clock.offset = (marker + PHASE - heading.distance_in_step(markers, member)) % PHASE;
        }
    }
}

/// Where the member that the others go by is in its stretch.
struct Heading {
    guide: usize,
    backward: bool,
    /// The marker that it comes to next, and how far off that is.
    marker: usize,
    distance: u64,
}

impl Heading {
    fn of(markers: &Markers, guide: usize, clock: &Clock) -> Self {
        let backward = clock.has(Clock::BACKWARD);
        let (marker, distance) = markers.next(guide, clock.offset, backward);
        Self { guide, backward, marker, distance }
    }

    /// How far from the marker another member is, if it has the same part of its stretch left.
    fn distance_in_step(&self, markers: &Markers, member: usize) -> u64 {
        let stretch_of = |member| u128::from(markers.stretch(member, self.marker, self.backward));
        (u128::from(self.distance) * stretch_of(member) / stretch_of(self.guide)) as u64
    }

    /// How far another member has to go to the marker from an offset. Offsets wrap round, so this is the reading that
    /// lies within half a loop of being in step.
    fn distance_from(&self, markers: &Markers, member: usize, offset: u64) -> u64 {
        let expected = self.distance_in_step(markers, member);
        let measured = ahead(offset, markers.offset(member, self.marker, self.backward));
        if measured.abs_diff(expected) <= PHASE / 2 {
            measured
        } else if measured > expected {
            // It is just past the marker, and waits there.
            0
        } else {
            // It is just short of the marker that the guide has left, which is the same one.
            measured + PHASE
        }
    }
}
