//! Number tracks written as arrow functions. They are parsed and baked into keys, never run as code.

mod functions;
mod lexer;
mod parser;
mod tree;

use std::sync::Arc;

use crate::error::{Place, Result, Within, ensure};
use crate::model::track::checked_duration;
use crate::{Interpolation, Kind, Target, Track};

/// A function of seconds such as `(t) => Math.sin(t) * 2`, to bake into a number track.
///
/// The language is JavaScript's numeric expressions, with its results in f64: zero or one parameter, literals,
/// `+ - * / % **`, comparisons, `&& || !`, `?:`, and all of `Math` but `random`, with or without the prefix. It adds
/// `clamp(x, low, high)`, `lerp(a, b, t)`, `smoothstep(low, high, x)`, `fract(x)` and `TAU`.
///
/// ```
/// use throng::{Formula, Target};
///
/// let glow = Formula::parse("(t) => Math.sin(t * PI)")?.with_duration(2.0).bake(Target::property("glow"))?;
/// assert_eq!(glow.key_count(), 121);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Formula {
    source: String,
    tree: tree::Tree,
    duration: f32,
    rate: f32,
    interpolation: Interpolation,
}

impl Formula {
    /// The most bytes of source.
    pub const MAX_LENGTH: usize = 4096;
    /// The deepest nesting of parentheses, calls and operators.
    pub const MAX_DEPTH: usize = 64;
    /// The most keys that one formula is baked into.
    pub const MAX_KEYS: usize = 1 << 18;

    /// Parses a formula. It lasts one second, at 60 linear keys a second, until told otherwise.
    ///
    /// # Errors
    /// With the column, if it is not in the language or is past a limit.
    pub fn parse(source: &str) -> Result<Self> {
        let (length, most) = (source.len(), Self::MAX_LENGTH);
        ensure!(length <= most, Limit, "the formula is {length} bytes long, and the limit is {most}");
        let tree = parser::parse(source).within(|| Place::part("formula"))?;
        Ok(Self { source: source.into(), tree, duration: 1.0, rate: 60.0, interpolation: Interpolation::Linear })
    }

    /// Sets the seconds to bake.
    #[must_use]
    pub fn with_duration(mut self, seconds: f32) -> Self {
        self.duration = seconds;
        self
    }

    /// Sets the keys a second.
    #[must_use]
    pub fn with_frame_rate(mut self, rate: f32) -> Self {
        self.rate = rate;
        self
    }

    /// Chooses linear or step keys.
    #[must_use]
    pub fn with_interpolation(mut self, interpolation: Interpolation) -> Self {
        self.interpolation = interpolation;
        self
    }

    /// Its value at `seconds`.
    pub fn evaluate(&self, seconds: f64) -> f64 {
        self.tree.evaluate(seconds, &mut Vec::new())
    }

    /// How many keys baking gives.
    pub(crate) fn key_count(&self) -> Result<usize> {
        let (duration, rate, most) = (checked_duration(self.duration)?, self.rate, Self::MAX_KEYS);
        ensure!(rate.is_finite() && rate > 0.0, OutOfRange, "the frame rate {rate} is not a positive, finite number");
        // A duration that is a whole number of frames but for rounding gets no sliver of a frame after them.
        let frames = (f64::from(duration) * f64::from(rate) * (1.0 - 2e-7)).ceil();
        ensure!(frames < most as f64, Limit, "{duration} s at {rate} keys a second is more than {most} keys");
        Ok(frames as usize + 1)
    }

    /// Bakes it into a track with keys at both ends.
    ///
    /// # Errors
    /// If a value is not finite (with its time), the duration or rate is not valid, there would be too many keys,
    /// or the interpolation is cubic.
    pub fn bake(&self, target: Target) -> Result<Track> {
        ensure!(
            self.interpolation != Interpolation::Cubic,
            WrongKind,
            "a formula is baked as linear or step, not cubic"
        );
        let count = self.key_count()?;
        let (mut times, mut values, mut scratch) = (Vec::with_capacity(count), Vec::with_capacity(count), Vec::new());
        for key in 0..count {
            let on_grid = key as f64 / f64::from(self.rate);
            let seconds =
                if key + 1 < count || on_grid as f32 == self.duration { on_grid } else { self.duration.into() };
            let value = self.tree.evaluate(seconds, &mut scratch);
            let time = seconds as f32;
            ensure!(
                (value as f32).is_finite(),
                NotFinite,
                "the formula gives {value:e} at t = {time}, which is not a finite f32"
            );
            times.push(time);
            values.push(value as f32);
        }
        let mut track = Track::new(target, Kind::Number, self.interpolation, times, values)?;
        track.formula = Some(Arc::new((self.source.clone(), self.rate)));
        Ok(track)
    }
}
