//! An instance's own time, which a pause or a time scale parts from the crowd's. `shaders/library/clock.wgsl` has
//! its twin.

use super::{END_OF_TIME, MAX_SPEED, SPEED_BITS, SPEED_GRID};
use crate::bytes::{Reader, Writer};
use crate::error::{Result, ensure};

/// From the crowd's instant `since`, the instance's own time runs on from `own` at `rate`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tempo {
    pub since: u64,
    pub own: u64,
    /// In the units of a clock's speed. It is 0 in a pause.
    pub rate: u32,
    pub scale: f32,
    pub is_paused: bool,
}

impl Default for Tempo {
    fn default() -> Self {
        Self::IN_STEP
    }
}

impl Tempo {
    /// The crowd's time itself.
    pub const IN_STEP: Self = Self { since: 0, own: 0, rate: 1 << SPEED_BITS, scale: 1.0, is_paused: false };

    pub const fn paused_at(own: u64) -> Self {
        Self { own, rate: 0, is_paused: true, ..Self::IN_STEP }
    }

    /// The instance's time at one of the crowd's instants. Before `since`, that is `own`.
    #[inline]
    pub fn own_time(&self, instant: u64) -> u64 {
        let elapsed = (u128::from(instant.saturating_sub(self.since)) * u128::from(self.rate)) >> SPEED_BITS;
        (elapsed + u128::from(self.own)).min((END_OF_TIME - 1).into()) as u64
    }

    /// The first of the crowd's instants at which the instance's time has reached `own`, which is still to come.
    pub fn instant_of(&self, own: u64) -> Option<u64> {
        if self.rate == 0 || own >= END_OF_TIME {
            return None;
        }
        let wait = (u128::from(own - self.own) << SPEED_BITS).div_ceil(self.rate.into());
        u64::try_from(wait + u128::from(self.since)).ok().filter(|&instant| instant < END_OF_TIME)
    }

    /// The same on another crowd's clock, which reads `instant` when this one's reads `taken`.
    ///
    /// A scaled time is a whole number of nanoseconds every 2^20 of the crowd's. It runs on from the latest of those, so that
    /// it rounds as it would have, unless the other clock had not started by then.
    pub fn moved(&self, taken: u64, instant: u64) -> Self {
        let since_whole = taken.saturating_sub(self.since) % (1 << SPEED_BITS);
        let back = if since_whole <= instant { since_whole } else { 0 };
        Self { since: instant - back, own: self.own_time(taken - back), ..*self }
    }

    /// Writes it as it is at an instant.
    #[inline]
    pub fn write(&self, out: &mut Writer, instant: u64) {
        out.yes_or_no(*self != Self::IN_STEP);
        if *self != Self::IN_STEP {
            let Self { since, own, .. } = self.moved(instant, instant);
            out.floats(&[self.scale]);
            out.yes_or_no(self.is_paused);
            out.long(if self.rate == 0 { 0 } else { instant - since });
            out.long(own);
        }
    }

    #[inline]
    pub fn read(reader: &mut Reader, instant: u64) -> Result<Self> {
        if !reader.yes_or_no()? {
            return Ok(Self::IN_STEP);
        }
        let (scale, is_paused, gone, own) = (reader.float()?, reader.yes_or_no()?, reader.long()?, reader.long()?);
        let is_sound = (0.0..=MAX_SPEED).contains(&scale) && gone <= instant && own < END_OF_TIME;
        ensure!(is_sound, Damaged, "its own time is impossible");
        Ok(Self { own, ..Self::IN_STEP.changed(instant - gone, scale, is_paused) })
    }

    /// Carries on from an instant with another scale or pause.
    pub fn changed(&self, instant: u64, scale: f32, is_paused: bool) -> Self {
        let rate = if is_paused { 0 } else { (f64::from(scale) * SPEED_GRID).round() as u32 };
        Self { since: instant, own: self.own_time(instant), rate, scale, is_paused }
    }
}
