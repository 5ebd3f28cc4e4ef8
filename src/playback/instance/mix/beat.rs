//! Keeping the clips of a group with markers in step.
//!
//! Each member has a clock of its own. Whenever the blend changes, and at every marker, they are given the rates that
//! bring them all to the next marker in the same nanosecond. The first member's rate comes from the stretch's blended
//! length, and the others' from when it will arrive. On arrival each is put exactly on its marker, which is less than a
//! nanosecond's travel away, so that nothing drifts and every cycle is the same.

use crate::playback::clock::{Clock, END_OF_TIME, PHASE, phase_rate};
use crate::playback::leaf::Leaf;
use crate::playback::tree::markers::{Markers, ahead};

/// The marker that a group is heading for, and when it gets there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Beat {
    marker: usize,
    pub arrival: u64,
}

impl Beat {
    pub const NEVER: Self = Self { marker: 0, arrival: END_OF_TIME };

    /// Sets the members' rates. Their clocks have been rebased to `now`. `stretches_per_second` gives the pace of a
    /// stretch from the fraction of each member that it is.
    pub fn new(markers: &Markers, members: &mut [Leaf], now: u64, stretches_per_second: impl Pace) -> Self {
        let backward = members[0].clock.has(Clock::BACKWARD);
        let (marker, distance) = markers.next(0, members[0].clock.offset, backward);
        members[0].clock.rate = first_rate(markers, marker, backward, &stretches_per_second);
        let arrival = members[0].clock.instant_after(now, distance.into());
        for (member, leaf) in members.iter_mut().enumerate().skip(1) {
            let due = like_distance(markers, [0, member], marker, backward, distance);
            let actual = ahead(leaf.clock.offset, markers.offset(member, marker, backward));
            // A member just past its marker, or only now leaving it, is not a whole loop out.
            let distance = match actual.abs_diff(due) > PHASE / 2 {
                true if actual > due => 0,
                true => actual + PHASE,
                false => actual,
            };
            leaf.clock.rate = arrival.map_or(0, |arrival| distance.div_ceil(arrival - now));
        }
        Self { marker, arrival: arrival.unwrap_or(END_OF_TIME) }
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

    /// Makes one beat of all the whole cycles from this arrival to `horizon`, if there are any. The members pass their
    /// markers at the wrong times, but end where they would have.
    pub fn leap(&self, markers: &Markers, members: &mut [Leaf], horizon: u64, pace: impl Pace) -> Option<Self> {
        let backward = members[0].clock.has(Clock::BACKWARD);
        let mut period = 0u64;
        for marker in 0..markers.count() {
            let rate = Some(first_rate(markers, marker, backward, &pace)).filter(|&rate| rate > 0)?;
            period += markers.stretch(0, marker, backward).div_ceil(rate);
        }
        let cycles = Some(horizon.checked_sub(self.arrival)? / period).filter(|&cycles| cycles > 0)?;
        members.iter_mut().for_each(|leaf| leaf.clock.rate = PHASE.div_ceil(period));
        Some(Self { arrival: self.arrival + cycles * period, ..*self })
    }
}

/// Stretches a second, given the fraction of each member that the stretch is.
pub(crate) trait Pace: Fn(&dyn Fn(usize) -> f64) -> f64 {}

impl<F: Fn(&dyn Fn(usize) -> f64) -> f64> Pace for F {}

/// The first member's rate on its way to a marker.
fn first_rate(markers: &Markers, marker: usize, backward: bool, pace: &impl Pace) -> u64 {
    let fraction = |member| markers.stretch(member, marker, backward) as f64 / PHASE as f64;
    phase_rate(fraction(0) * pace(&fraction))
}

/// How far one member is from a marker when another is `distance` from it.
fn like_distance(markers: &Markers, [other, member]: [usize; 2], marker: usize, backward: bool, distance: u64) -> u64 {
    let [others, own] = [other, member].map(|member| u128::from(markers.stretch(member, marker, backward)));
    (u128::from(distance) * own / others) as u64
}

/// Puts every member at the moment of the gait that one of them is at. Their clocks have one epoch.
pub(crate) fn align(markers: &Markers, members: &mut [Leaf], with: usize) {
    let backward = members[with].clock.has(Clock::BACKWARD);
    let (marker, distance) = markers.next(with, members[with].clock.offset, backward);
    for (member, leaf) in members.iter_mut().enumerate().filter(|&(member, _)| member != with) {
        let short = like_distance(markers, [with, member], marker, backward, distance);
        leaf.clock.offset = (markers.offset(member, marker, backward) + PHASE - short) % PHASE;
    }
}
