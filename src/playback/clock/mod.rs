//! A clip's position as an exact function of a clock in nanoseconds. `shaders/library/clock.wgsl` is its twin.
//!
//! Playing is a journey along *legs* of equal length. A leg is one pass through the played range, so a cycle has one,
//! or two for ping-pong. The distance travelled is `offset + elapsed × rate`, in integers. A unit of distance is 2^-20
//! ns of clip time, so a rate is a speed in 2^-20ths. A synchronised clip measures its legs as a phase instead,
//! whatever its length.
//!
//! An event fires when the clip time passes it, which one at the very start never would. So a clock that has just
//! started is *armed*: its first movement also fires the events at its starting time.

mod crossing;
mod saved;
pub(crate) mod tempo;
mod waiting;

use std::time::Duration;

use super::{Looping, Play};
use crate::error::{Place, Result, Within, ensure};
use crate::model::track::check_finite;
use crate::{Bank, ClipId};

/// A second is 5^9 × 2^29 units, and the ends of a range are multiples of 2^-29 s.
pub(crate) const ODD_UNITS: u64 = 1_953_125;
pub(crate) const GRID_BITS: u32 = 29;
const GRID: f64 = (1u64 << GRID_BITS) as f64;
pub(super) const UNITS_PER_SECOND: f64 = ODD_UNITS as f64 * GRID;
pub(crate) const SPEED_BITS: u32 = 20;
pub(super) const SPEED_GRID: f64 = (1u64 << SPEED_BITS) as f64;
/// A whole phase is 1,024 s of units, so that cycles of a binary fraction of a second have exact rates.
pub(crate) const PHASE_SHIFT: u32 = 39;
pub(super) const PHASE: u64 = ODD_UNITS << PHASE_SHIFT;

/// The clock stays under this many nanoseconds, 292 years.
pub(super) const END_OF_TIME: u64 = 1 << 63;

pub(super) fn after(now: u64, step: Duration) -> Result<u64> {
    let later = u128::from(now) + step.as_nanos();
    ensure!(later < END_OF_TIME.into(), Limit, "a step of {step:?} takes the clock past its limit of 292 years");
    Ok(later as u64)
}

/// The highest speed, forwards or backwards, and the highest time scale.
pub(super) const MAX_SPEED: f32 = 1024.0;

pub(super) fn check_speed(speed: f32) -> Result<()> {
    check_finite(&[speed]).within(|| Place::part("speed"))?;
    ensure!(speed.abs() <= MAX_SPEED, OutOfRange, "the speed {speed} is past the limit of {MAX_SPEED}");
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clock {
    pub clip: ClipId,
    pub start: f32,
    pub end: f32,
    /// Legs left, counting this one; 0 for no end.
    pub legs: u32,
    total_legs: u32,
    pub flags: u32,
    /// How far along its leg it was at `epoch`. Just after a seek or a reversal, that can be the whole leg.
    pub offset: u64,
    pub epoch: u64,
    pub rate: u64,
}

/// How far a clock has come on its journey: a leg, counted from the one at its epoch, and an offset along that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    /// A leg takes a microsecond or so at the least, so this cannot overflow.
    pub leg: u64,
    pub offset: u64,
    pub finished: bool,
}

impl Clock {
    /// The leg at `epoch` runs from the end to the start.
    pub const BACKWARD: u32 = 1;
    pub const PING_PONG: u32 = 2;
    pub const SYNCHRONISED: u32 = 4;
    pub const REVERSE_EVENTS: u32 = 8;
    /// The events at the starting time have yet to fire.
    pub const ARMED: u32 = 16;
    const FINISHED: u32 = 32;
    const NEGATIVE_SPEED: u32 = 64;

    /// A clock that is not playing anything.
    pub const IDLE: Self =
        Self { clip: ClipId(0), start: 0.0, end: 0.0, legs: 0, total_legs: 0, flags: 0, offset: 0, epoch: 0, rate: 0 };

    pub fn new(bank: &Bank, play: &Play, now: u64) -> Result<Self> {
        let info = bank.clip(play.clip)?;
        let (start, end) = play.range.unwrap_or((0.0, info.duration()));
        Self::with_range(play, start, end, now).within(|| Place::clip(info.name()))
    }

    fn with_range(play: &Play, start: f32, end: f32, now: u64) -> Result<Self> {
        check_speed(play.speed)?;
        let legs = count_legs(play.looping)?;
        let (start, end) = range_on_grid(start, end, legs)?;
        let mut clock = Self { clip: play.clip, start, end, total_legs: legs, epoch: now, ..Self::IDLE };
        clock.set(Self::PING_PONG, matches!(play.looping, Looping::PingPong | Looping::PingPongTimes(_)));
        clock.set(Self::REVERSE_EVENTS, play.reverse_events);
        clock.set_speed(now, play.speed.into());
        clock.restart(now);
        if let Some(time) = play.start {
            check_finite(&[time]).within(|| Place::part("start time"))?;
            clock.seek(now, time);
        }
        clock.set(Self::ARMED, true);
        Ok(clock)
    }

    /// Whether its range is the whole of a clip of this duration.
    pub fn plays_all_of(&self, duration: f32) -> bool {
        self.start == 0.0 && self.end == on_grid(duration, f64::ceil)
    }

    /// Makes its range the whole of a clip of another duration, at the phase that it has at its epoch.
    pub fn stretch_to(&mut self, duration: f32) -> Result<()> {
        let has_cycle = duration > 0.0 || !self.has(Self::SYNCHRONISED);
        ensure!(has_cycle, CannotSynchronise, "it is synchronised, so it needs a length");
        let old_length = self.leg_length();
        (self.start, self.end) = range_on_grid(0.0, duration, self.total_legs)?;
        let length = self.leg_length();
        if self.has(Self::FINISHED) {
            self.offset = length;
        } else if length == 0 {
            // A clip of no length does all that it does as it starts.
            self.offset = 0;
            self.set(Self::ARMED, old_length > 0 || self.has(Self::ARMED));
        } else {
            self.offset = (u128::from(self.offset) * u128::from(length) / u128::from(old_length.max(1))) as u64;
        }
        Ok(())
    }

    #[inline]
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    #[inline]
    pub fn set(&mut self, flag: u32, on: bool) {
        self.flags = if on { self.flags | flag } else { self.flags & !flag };
    }

    /// The length of the played range in 2^-29ths of a second.
    #[inline]
    fn span(&self) -> u64 {
        ((f64::from(self.end) - f64::from(self.start)) * GRID) as i64 as u64
    }

    #[inline]
    pub fn seconds(&self) -> f64 {
        f64::from(self.end) - f64::from(self.start)
    }

    #[inline]
    pub fn leg_length(&self) -> u64 {
        if self.has(Self::SYNCHRONISED) { PHASE } else { self.span() * ODD_UNITS }
    }

    #[inline]
    pub fn is_backward(&self, leg: u64) -> bool {
        self.has(Self::BACKWARD) != (self.has(Self::PING_PONG) && leg & 1 == 1)
    }

    /// The times that a leg starts and ends at.
    #[inline]
    pub fn ends(&self, backward: bool) -> (f32, f32) {
        if backward { (self.end, self.start) } else { (self.start, self.end) }
    }

    #[inline(always)]
    pub fn progress(&self, now: u64) -> Progress {
        let moved = u128::from(now - self.epoch) * u128::from(self.rate);
        let length = self.leg_length();
        if moved == 0 || length == 0 {
            let finished = self.has(Self::FINISHED) || (moved > 0 && self.legs > 0);
            return Progress { leg: 0, offset: self.offset, finished };
        }
        let travelled = moved + u128::from(self.offset);
        let leg = match (u64::try_from(travelled >> PHASE_SHIFT), u64::try_from(travelled)) {
            // Dividing by a constant is a multiplication.
            (Ok(phases), _) if self.has(Self::SYNCHRONISED) => phases / ODD_UNITS,
            (_, Ok(near)) => near / length,
            _ => u64::try_from(travelled / u128::from(length)).unwrap_or(u64::MAX),
        };
        if self.legs > 0 && leg >= self.legs.into() {
            return Progress { leg: (self.legs - 1).into(), offset: length, finished: true };
        }
        Progress { leg, offset: (travelled as u64).wrapping_sub(leg.wrapping_mul(length)), finished: false }
    }

    /// The nearest f32 to the position, except that it never reads the end being approached.
    #[inline(always)]
    pub fn time(&self, progress: Progress) -> f32 {
        let backward = self.is_backward(progress.leg);
        let (near, far) = self.ends(backward);
        if progress.offset == self.leg_length() {
            return far;
        }
        let along = match self.has(Self::SYNCHRONISED) {
            true => ((u128::from(progress.offset) * u128::from(self.span())) >> PHASE_SHIFT) as u64,
            false => progress.offset,
        };
        match nearest_time(if backward { units(near) - along } else { units(near) + along }) {
            time if time != far => time,
            _ if backward => far.next_up(),
            _ => far.next_down(),
        }
    }

    pub fn time_at(&self, now: u64) -> f32 {
        self.time(self.progress(now))
    }

    /// The fraction of the range that lies before a point of the journey.
    #[inline(always)]
    pub fn phase(&self, progress: Progress) -> f64 {
        let length = self.leg_length();
        let from_start = if self.is_backward(progress.leg) { length - progress.offset } else { progress.offset };
        from_start as i64 as f64 / length.max(1) as i64 as f64
    }

    /// The least offset of a forward, synchronised leg that lies at or past a clip time in the range.
    pub fn phase_offset(&self, time: f32) -> u64 {
        self.as_phase(units(time) - units(self.start))
    }

    /// A distance in clip time as one in phase, rounded up.
    #[inline]
    fn as_phase(&self, along: u64) -> u64 {
        (u128::from(along) << PHASE_SHIFT).div_ceil(self.span().into()) as u64
    }

    /// The first instant after `now` by which it has gone `distance` further.
    #[inline]
    pub fn instant_after(&self, now: u64, distance: u128) -> Option<u64> {
        if self.rate == 0 {
            return None;
        }
        // Dividing 64 bits is much quicker than 128.
        let wait = match u64::try_from(distance) {
            Ok(near) => near.div_ceil(self.rate).into(),
            Err(_) => distance.div_ceil(self.rate.into()),
        };
        u64::try_from(u128::from(now) + wait.max(1)).ok().filter(|&due| due < END_OF_TIME)
    }

    /// The instant after `now` at which it finishes.
    pub fn finishing(&self, now: u64) -> Option<u64> {
        let progress = self.progress(now);
        if self.legs == 0 || progress.finished {
            return None;
        }
        let legs_left = u128::from(u64::from(self.legs) - progress.leg);
        self.instant_after(now, legs_left * u128::from(self.leg_length()) - u128::from(progress.offset))
    }

    /// The least offset at which a leg's clip time has reached `time`.
    #[inline]
    pub fn offset_reaching(&self, backward: bool, time: f32) -> u64 {
        let (near, far) = self.ends(backward);
        if time == far {
            return self.leg_length();
        }
        // Halfway to the float before, where rounding tips over. Two floats and 5^9 multiply exactly in f64.
        let before = if backward { time.next_up() } else { time.next_down() };
        let halfway = (f64::from(time) + f64::from(before)) * (UNITS_PER_SECOND / 2.0);
        let along = if backward {
            let position = halfway.ceil() as u64;
            units(near).saturating_sub(position - u64::from(nearest_time(position) > time))
        } else {
            let position = halfway as u64;
            (position + u64::from(nearest_time(position) < time)).saturating_sub(units(near))
        };
        if self.has(Self::SYNCHRONISED) { self.as_phase(along) } else { along }
    }

    /// Whether it was armed at its epoch, and has not moved since.
    #[inline(always)]
    fn is_armed_at(&self, now: u64) -> bool {
        self.has(Self::ARMED) && (now == self.epoch || self.rate == 0)
    }

    /// Describes the same journey from `now` on.
    #[inline(always)]
    pub fn rebase(&mut self, now: u64) {
        let progress = self.progress(now);
        self.set(Self::ARMED, self.is_armed_at(now));
        self.set(Self::BACKWARD, self.is_backward(progress.leg));
        self.set(Self::FINISHED, progress.finished);
        self.legs = self.legs.saturating_sub(progress.leg as u32);
        self.offset = progress.offset;
        self.epoch = now;
    }

    /// Sets the speed: seconds of the clip per second or, when synchronised, legs per second. A change of sign
    /// reverses it where it is.
    #[inline(always)]
    pub fn set_speed(&mut self, now: u64, speed: f64) {
        self.rebase(now);
        self.rate = match self.has(Self::SYNCHRONISED) {
            true => phase_rate(speed.abs()),
            false => (speed.abs() * SPEED_GRID).round() as u64,
        };
        if speed != 0.0 && (speed < 0.0) != self.has(Self::NEGATIVE_SPEED) {
            self.flags ^= Self::NEGATIVE_SPEED | Self::BACKWARD;
            self.offset = self.leg_length() - self.offset;
            self.set(Self::FINISHED, false);
        }
    }

    pub fn restart(&mut self, now: u64) {
        self.set(Self::BACKWARD, self.has(Self::NEGATIVE_SPEED));
        self.flags = self.flags & !Self::FINISHED | Self::ARMED;
        self.legs = self.total_legs;
        self.offset = 0;
        self.epoch = now;
    }

    /// Moves silently to a clip time, clamped to the range.
    pub fn seek(&mut self, now: u64, time: f32) {
        self.seek_offset(now, units(time.clamp(self.start, self.end)) - units(self.start));
    }

    /// Moves silently to a fraction of the range.
    pub fn seek_phase(&mut self, now: u64, phase: f64) {
        let length = self.leg_length();
        self.seek_offset(now, if phase >= 1.0 { length } else { ((phase * length as f64) as u64).min(length) });
    }

    fn seek_offset(&mut self, now: u64, from_start: u64) {
        self.rebase(now);
        self.flags &= !(Self::ARMED | Self::FINISHED);
        self.offset = if self.has(Self::BACKWARD) { self.leg_length() - from_start } else { from_start };
    }
}

/// The legs of a whole journey, or 0 if it has no end.
fn count_legs(looping: Looping) -> Result<u32> {
    let (cycles, legs_per_cycle) = match looping {
        Looping::Repeat | Looping::PingPong => return Ok(0),
        Looping::Once => (1, 1),
        Looping::RepeatTimes(times) => (times, 1),
        Looping::PingPongTimes(times) => (times, 2),
    };
    ensure!((1..1 << 31).contains(&cycles), OutOfRange, "it must play from 1 to 2^31 - 1 times");
    Ok(cycles * legs_per_cycle)
}

/// Checks a range that is to be played for so many legs, and rounds its ends outwards.
fn range_on_grid(start: f32, end: f32, legs: u32) -> Result<(f32, f32)> {
    ensure!(0.0 <= start && start <= end, OutOfRange, "{start} to {end} s is not a range of times from 0 up");
    ensure!(end <= Play::MAX_TIME, Limit, "it is played to {end} s, and the limit is {} s", Play::MAX_TIME);
    let length = end - start;
    let least = Play::SHORTEST_CYCLE;
    let can_be_played = legs == 1 || length == 0.0 || length >= least;
    ensure!(can_be_played, Limit, "a cycle of {length} s is under the limit of {least} s; play it once");

    // A range of no length must not gain one.
    let start = on_grid(start, f64::floor);
    Ok((start, if length == 0.0 { start } else { on_grid(end, f64::ceil) }))
}

/// A time as a multiple of 2^-29 s. Adding 0 makes -0 into 0.
fn on_grid(time: f32, round: fn(f64) -> f64) -> f32 {
    (round(f64::from(time) * GRID) / GRID) as f32 + 0.0
}

/// The rate of a synchronised clock. It rounds up, so that a step of exactly one cycle completes it.
#[inline]
pub(super) fn phase_rate(legs_per_second: f64) -> u64 {
    // `ceil` is a call on processors without SSE 4.1, which builds assume by default.
    let exact = legs_per_second * 1024.0 * SPEED_GRID;
    let whole = exact as i64;
    whole as u64 + u64::from((whole as f64) < exact)
}

/// Exact for the ends of a range, and for any time from 1/64 s.
#[inline]
fn units(time: f32) -> u64 {
    (f64::from(time) * UNITS_PER_SECOND) as i64 as u64
}

/// The nearest f32 to a position, in seconds.
///
/// That is the position over 5^9 × 2^29. It is shifted up to fill 64 bits, so that dividing by 5^9 leaves at least 43,
/// which is 19 more than an f32 has. One further bit says whether there was a remainder, and converting the integer
/// then rounds as the exact quotient would. A power of two takes the shifts and the 2^29 off again.
#[inline]
fn nearest_time(position: u64) -> f32 {
    const EXPONENT_BIAS: u32 = f32::MAX_EXP as u32 - 1;
    const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    // Zero has no bit to shift up.
    let shift = position.leading_zeros() % u64::BITS;
    let (quotient, remainder) = ((position << shift) / ODD_UNITS, (position << shift) % ODD_UNITS);
    let with_remainder = quotient << 1 | u64::from(remainder != 0);
    let halvings = shift + 1 + GRID_BITS;
    with_remainder as i64 as f32 * f32::from_bits((EXPONENT_BIAS - halvings) << MANTISSA_BITS)
}
