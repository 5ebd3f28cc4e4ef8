//! The root motion of one clock.

use glam::DVec3;

use crate::playback::clock::{Clock, PHASE, UNITS_PER_SECOND};
use crate::root::{Positions, Rigid, RootPath};

/// The clip times that a clock goes between. They are finer than the pose's f32, and quicker to find.
struct Sweep {
    from: f64,
    to: f64,
    /// How often it jumps from the far end of its range back to the near.
    wraps: u64,
}

impl Clock {
    /// The root's motion between two instants, across every wrap.
    pub fn motion(&self, path: &RootPath, from: u64, to: u64) -> Rigid {
        if let Some(travel) = path.straight() {
            return Rigid::straight(self.straight_motion(travel, from, to));
        }
        let Sweep { from, to, wraps } = self.sweep(from, to);
        if wraps == 0 {
            return path.between(from, to);
        }
        let (near, far) = self.ends(self.has(Self::BACKWARD));
        let mut motion = path.between(from, far.into());
        if wraps > 1 {
            motion = motion.then(path.between(near.into(), far.into()).repeated(wraps - 1));
        }
        motion.then(path.between(near.into(), to))
    }

    /// The seconds of the clip that it plays per second.
    pub fn speed(&self) -> f64 {
        const NANOSECONDS: f64 = 1e9;
        self.rate as f64 * self.seconds_per_unit() * NANOSECONDS
    }

    /// How long a cycle takes, unless it stands still.
    pub fn cycle_nanoseconds(&self) -> Option<f64> {
        let legs = if self.has(Self::PING_PONG) { 2.0 } else { 1.0 };
        (self.rate > 0 && self.leg_length() > 0).then(|| legs * self.leg_length() as f64 / self.rate as f64)
    }

    /// The motion of a root that never rotates, whose motions simply add.
    #[inline(always)]
    pub fn straight_motion(&self, travel: &Positions, from: u64, to: u64) -> DVec3 {
        let Sweep { from, to, wraps } = self.sweep(from, to);
        let motion = travel.at(to) - travel.at(from);
        if wraps == 0 { motion } else { motion + self.straight_cycles(travel, wraps) }
    }

    #[cold]
    fn straight_cycles(&self, travel: &Positions, count: u64) -> DVec3 {
        let (near, far) = self.ends(self.has(Self::BACKWARD));
        (travel.at(far.into()) - travel.at(near.into())) * count as f64
    }

    #[inline(always)]
    fn sweep(&self, from: u64, to: u64) -> Sweep {
        let from = from.max(self.epoch);
        let first = self.progress(from);
        let time = self.fine_time(first.offset, first.leg);
        let is_backward = self.is_backward(first.leg);
        let moved = u128::from(to - from) * u128::from(self.rate);
        if moved >= u128::from(self.leg_length() - first.offset) {
            return self.sweep_past_an_end(time, first.leg, to);
        }
        let seconds = moved as i64 as f64 * self.seconds_per_unit();
        Sweep { from: time, to: if is_backward { time - seconds } else { time + seconds }, wraps: 0 }
    }

    #[cold]
    fn sweep_past_an_end(&self, from: f64, first_leg: u64, to: u64) -> Sweep {
        let last = self.progress(to);
        let wraps = if self.has(Self::PING_PONG) { 0 } else { last.leg - first_leg };
        Sweep { from, to: self.fine_time(last.offset, last.leg), wraps }
    }

    #[inline(always)]
    fn fine_time(&self, offset: u64, leg: u64) -> f64 {
        let along = offset as i64 as f64 * self.seconds_per_unit();
        if self.is_backward(leg) { f64::from(self.end) - along } else { f64::from(self.start) + along }
    }

    #[inline(always)]
    fn seconds_per_unit(&self) -> f64 {
        if self.has(Self::SYNCHRONISED) { self.seconds() * (1.0 / PHASE as f64) } else { 1.0 / UNITS_PER_SECOND }
    }
}
