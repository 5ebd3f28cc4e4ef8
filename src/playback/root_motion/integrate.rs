//! The root motion of a blend over a span of any length, which does not depend on how that is cut into steps.
//!
//! A blend moves at its layers' velocities, weighed at each instant. [Blending once](super::blend) over a span comes to
//! the same only if the span is short. So a longer one is cut into *slices* of about a frame, whose motions are joined.
//!
//! - While shares change, the slices lie on a grid that is fixed in the instance's own time. A step that starts within a
//!   slice takes the motion from the slice's start, less the part that the step before it took. So however the steps
//!   fall, they join to the same slices. That matters here, since an error in the heading would last.
//! - In a steady blend, the heading is the mean of the layers' however time is cut, and any short slices will do. Of a
//!   long span, one [period](super::period) is sliced, and the rest follow by repeated squaring.
//! - A steady blend of one clip, or of straight ones, needs no slices.

use super::blend::{own_motion, path};
use super::period::Period;
use crate::Bank;
use crate::playback::leaf::Leaf;
use crate::playback::leaf::moment::Moment;
use crate::root::Rigid;

/// The nanoseconds of a slice at the clips' own speed: a frame at 60 Hz, and a little for jitter.
const SLICE: u64 = 17_500_000;
/// A slice is halved, up to this many times, while a layer turns by more than this many radians in it.
const MOST_HALVINGS: u32 = 4;
const MOST_TURN: f64 = 1.0 / 32.0;
/// No span is cut into more slices than this, which bounds the cost of a long step.
const MOST_SLICES: u64 = 1 << 14;
/// The nanoseconds of those, nearly five minutes. Beyond them, the motion of a blend that never repeats is an estimate.
pub(crate) const LONGEST_EXACT: u64 = SLICE * MOST_SLICES;

impl Moment<'_> {
    /// The root's motion since an earlier instant. The leaves have been as they are `since` that instant or before.
    pub fn root_motion(&self, bank: &Bank, since: u64, from: u64) -> Rigid {
        let steady_from = self.steady_blend_from(bank, from).clamp(from, self.now);
        let steady = self.steady_motion(bank, steady_from);
        if steady_from == from {
            return steady;
        }
        Slicer::new(*self, bank, from).on_grid(since, from, steady_from).then(steady)
    }

    /// The time from which the blend is steady. That may be before `from`, or after the moment.
    pub fn steady_blend_from(&self, bank: &Bank, from: u64) -> u64 {
        let leaves = self.counting_leaves(bank, from);
        let can_move = leaves.clone().any(|leaf| path(bank, leaf).is_some());
        if can_move { leaves.map(|leaf| self.steady_from(leaf)).max().unwrap_or(0) } else { 0 }
    }

    /// Whether every leaf that counts after an instant is straight.
    pub fn goes_straight(&self, bank: &Bank, from: u64) -> bool {
        self.counting_leaves(bank, from).all(|leaf| path(bank, leaf).is_none_or(|path| path.straight().is_some()))
    }

    /// The motion of a blend that is steady from an instant on.
    fn steady_motion(&self, bank: &Bank, mut from: u64) -> Rigid {
        if from == self.now {
            return Rigid::IDENTITY;
        }
        let mut leaves = self.counting_leaves(bank, from);
        if let (Some(only), None) = (leaves.next(), leaves.next()) {
            return own_motion(bank, only, from, self.now);
        }
        if self.goes_straight(bank, from) {
            let (motion, _) = self.blend_once(bank, from, self.now);
            return motion;
        }
        // The period changes whenever a clip finishes.
        let slicer = Slicer::new(*self, bank, from);
        let mut motion = Rigid::IDENTITY;
        while from < self.now {
            let finishings = self.counting_leaves(bank, from).filter_map(|leaf| leaf.clock.finishing(from));
            let to = finishings.fold(self.now, u64::min);
            motion = motion.then(slicer.by_periods(from, to));
            from = to;
        }
        motion
    }
}

struct Slicer<'a> {
    moment: Moment<'a>,
    bank: &'a Bank,
    /// The nanoseconds of a slice, which are fewer where a clip plays fast.
    length: u64,
}

impl<'a> Slicer<'a> {
    fn new(moment: Moment<'a>, bank: &'a Bank, from: u64) -> Self {
        let speed_of = |leaf: &Leaf| leaf.clock.speed() as u64;
        let fastest = moment.counting_leaves(bank, from).map(speed_of).fold(1, u64::max);
        Self { moment, bank, length: SLICE.div_ceil(fastest) }
    }

    /// The motion while shares change. The grid's first slice starts no earlier than `since`.
    fn on_grid(&self, since: u64, from: u64, to: u64) -> Rigid {
        if (to - from) / self.length > MOST_SLICES {
            return self.evenly(from, to);
        }
        let mut start = since.max(from - from % self.length);
        let mut motion = if start < from { self.slice(start, from, MOST_HALVINGS).inverse() } else { Rigid::IDENTITY };
        while start < to {
            let end = to.min(start - start % self.length + self.length);
            motion = motion.then(self.slice(start, end, MOST_HALVINGS));
            start = end;
        }
        motion
    }

    /// The motion of a steady blend in which no clip finishes.
    fn by_periods(&self, from: u64, to: u64) -> Rigid {
        let span = to - from;
        if span <= 2 * self.length {
            return self.evenly(from, to);
        }
        let is_moving = |leaf: &&Leaf| path(self.bank, leaf).is_some() && !leaf.is_finished(from);
        let moving = self.moment.counting_leaves(self.bank, from).filter(is_moving);
        let cycles = moving.filter_map(|leaf| leaf.clock.cycle_nanoseconds());
        if cycles.clone().next().is_none() {
            return Rigid::IDENTITY;
        }
        match Period::within(span, cycles) {
            Some(Period { length, is_exact }) if is_exact || span / self.length > MOST_SLICES => {
                let whole = self.evenly(from, from + length).repeated(span / length);
                whole.then(self.evenly(to - span % length, to))
            }
            _ => self.evenly(from, to),
        }
    }

    /// The motion over a span, in slices of one length.
    fn evenly(&self, from: u64, to: u64) -> Rigid {
        let length = (to - from).div_ceil((to - from).div_ceil(self.length).clamp(1, MOST_SLICES));
        let (mut start, mut motion) = (from, Rigid::IDENTITY);
        while start < to {
            let end = to.min(start + length);
            motion = motion.then(self.slice(start, end, MOST_HALVINGS));
            start = end;
        }
        motion
    }

    fn slice(&self, from: u64, to: u64, halvings: u32) -> Rigid {
        let (motion, largest_turn) = self.moment.blend_once(self.bank, from, to);
        if largest_turn <= MOST_TURN || halvings == 0 || to - from < 2 {
            return motion;
        }
        let middle = from.midpoint(to);
        self.slice(from, middle, halvings - 1).then(self.slice(middle, to, halvings - 1))
    }
}
