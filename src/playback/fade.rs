//! Weights that change over time.

use std::time::Duration;

use crate::bytes::{Reader, Writer};
use crate::error::{Result, error};

/// No clock runs this many nanoseconds.
const LONGEST: u64 = 1 << 63;

/// How long a change of weight takes, and its curve. A [`Duration`] converts to a linear one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "import", derive(serde::Serialize, serde::Deserialize))]
pub struct Fade {
    nanoseconds: u64,
    smooth: bool,
}

impl Fade {
    /// No fade: the change is immediate.
    pub const NONE: Self = Self { nanoseconds: 0, smooth: false };

    /// At an even rate.
    pub fn linear(duration: Duration) -> Self {
        Self { nanoseconds: duration.as_nanos().min(LONGEST.into()) as u64, smooth: false }
    }

    /// Easing in and out, as 3f² - 2f³.
    pub fn smooth(duration: Duration) -> Self {
        Self { smooth: true, ..Self::linear(duration) }
    }
}

impl Fade {
    pub(super) fn is_none(self) -> bool {
        self.nanoseconds == 0
    }

    /// The fade to take in place of one that may be under way. A smooth one that began afresh in every frame would hardly move.
    pub(super) fn after(self, earlier: &Ramp, now: u64) -> Self {
        Self { smooth: self.smooth && now >= earlier.end(), ..self }
    }

    pub(super) fn write(self, out: &mut Writer) {
        out.long(self.nanoseconds);
        out.yes_or_no(self.smooth);
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let duration = Duration::from_nanos(reader.long()?);
        Ok(if reader.yes_or_no()? { Self::smooth(duration) } else { Self::linear(duration) })
    }
}

impl From<Duration> for Fade {
    fn from(duration: Duration) -> Self {
        Self::linear(duration)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ramp {
    pub from: f32,
    pub to: f32,
    pub start: u64,
    pub duration: u64,
    pub smooth: bool,
}

impl Ramp {
    pub const fn constant(value: f32) -> Self {
        Self { from: value, to: value, start: 0, duration: 0, smooth: false }
    }

    pub fn new(from: f32, to: f32, now: u64, fade: Fade) -> Self {
        Self { from, to, start: now, duration: fade.nanoseconds, smooth: fade.smooth }
    }

    #[inline]
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.duration)
    }

    #[inline]
    pub fn at(&self, now: u64) -> f32 {
        if now >= self.end() { self.to } else { self.precisely_at(now) as f32 }
    }

    pub fn precisely_at(&self, now: u64) -> f64 {
        if now >= self.end() {
            return self.to.into();
        }
        let f = now.saturating_sub(self.start) as f64 / self.duration.max(1) as f64;
        let f = if self.smooth { f * f * (3.0 - 2.0 * f) } else { f };
        f64::from(self.from) * (1.0 - f) + f64::from(self.to) * f
    }

    /// Its average between two instants.
    #[inline]
    pub fn mean(&self, from: u64, to: u64) -> f64 {
        if from >= to || from >= self.end() { self.at(to).into() } else { self.changing_mean(from, to) }
    }

    fn changing_mean(&self, from: u64, to: u64) -> f64 {
        let length = self.duration.max(1) as f64;
        let area = |now: u64| {
            let f = (now.saturating_sub(self.start) as f64 / length).min(1.0);
            now.saturating_sub(self.end()) as f64
                + self.duration as f64 * if self.smooth { f * f * f * (1.0 - f / 2.0) } else { f * f / 2.0 }
        };
        let f = ((area(to) - area(from)) / (to - from) as f64).clamp(0.0, 1.0);
        f64::from(self.from) * (1.0 - f) + f64::from(self.to) * f
    }

    /// Writes its fade and how much of that has gone, if it is not over by `now`.
    pub fn write_timing(&self, out: &mut Writer, now: u64) {
        out.yes_or_no(now < self.end());
        if now < self.end() {
            Fade { nanoseconds: self.duration, smooth: self.smooth }.write(out);
            out.long(now - self.start);
        }
    }

    /// A ramp between two values. One that is over stands at the second.
    pub fn read_timing(reader: &mut Reader, from: f32, to: f32, now: u64) -> Result<Self> {
        if !reader.yes_or_no()? {
            return Ok(Self::constant(to));
        }
        let (fade, gone) = (Fade::read(reader)?, reader.long()?);
        let start = now.checked_sub(gone).filter(|_| gone < fade.nanoseconds);
        Ok(Self::new(from, to, start.ok_or_else(|| error!(Damaged, "a fade is not under way"))?, fade))
    }

    /// The same with its values.
    pub fn write(&self, out: &mut Writer, now: u64) {
        out.floats(&[if now < self.end() { self.from } else { self.to }, self.to]);
        self.write_timing(out, now);
    }

    pub fn read(reader: &mut Reader, now: u64) -> Result<Self> {
        let (from, to) = (reader.finite()?, reader.finite()?);
        Self::read_timing(reader, from, to, now)
    }

    /// Whether it is 0 from `now` on.
    #[inline]
    pub fn is_spent(&self, now: u64) -> bool {
        self.to == 0.0 && (self.from == 0.0 || now >= self.end())
    }
}
