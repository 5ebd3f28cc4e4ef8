//! Keyframed values and their validation.

pub(crate) mod quantised;
mod sample;
mod target;

use std::fmt::{self, Display};
use std::sync::Arc;

use quantised::{Quantised, Segment};
pub(crate) use sample::{SHORTEST_INTERVAL, dot, normalised};
pub use target::{NodeRef, Target};

use crate::error::{Place, Result, Within, ensure};

/// Key times stay within this of zero (2^100), so that an interval and its reciprocal are ordinary floats.
const FURTHEST_TIME: f32 = (1u128 << 100) as f32;

/// The type of a track's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// One number.
    Number,
    /// Two numbers.
    Vec2,
    /// Three numbers.
    Vec3,
    /// Four numbers.
    Vec4,
    /// A rotation: x, y, z, w.
    Quaternion,
    /// This many numbers, one for each morph target.
    Weights(usize),
}

impl Kind {
    /// How many numbers make one value.
    pub fn width(self) -> usize {
        match self {
            Self::Number => 1,
            Self::Vec2 => 2,
            Self::Vec3 => 3,
            Self::Vec4 | Self::Quaternion => 4,
            Self::Weights(count) => count,
        }
    }

    /// Checks one value of this kind.
    pub(crate) fn check(self, value: &[f32]) -> Result<()> {
        ensure!(
            value.len() == self.width(),
            CountMismatch,
            "{} numbers, but a {self} has {}",
            value.len(),
            self.width()
        );
        check_finite(value)?;
        ensure!(self != Self::Quaternion || value.iter().any(|&v| v != 0.0), ZeroLength, "the rotation has length 0");
        Ok(())
    }
}

pub(crate) fn check_finite(numbers: &[f32]) -> Result<()> {
    match numbers.iter().find(|number| !number.is_finite()) {
        Some(number) => Err(crate::error::error!(NotFinite, "{number} is not a finite number")),
        None => Ok(()),
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number => f.write_str("number"),
            Self::Vec2 => f.write_str("vec2"),
            Self::Vec3 => f.write_str("vec3"),
            Self::Vec4 => f.write_str("vec4"),
            Self::Quaternion => f.write_str("quaternion"),
            Self::Weights(count) => write!(f, "list of {count} weights"),
        }
    }
}

/// How a track moves between keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// Each key holds until the next.
    Step,
    /// A straight line, or the shortest arc for rotations.
    #[default]
    Linear,
    /// glTF's cubic spline. Each key is three values: in-tangent, value, out-tangent.
    Cubic,
}

impl Interpolation {
    pub(crate) fn values_per_key(self) -> usize {
        if self == Self::Cubic { 3 } else { 1 }
    }
}

/// The base that additive layers measure a track from.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum DefaultValue {
    /// The track's first key.
    #[default]
    FirstKey,
    /// The rig's rest value for the track's target.
    Rest,
    /// This value.
    Given(Vec<f32>),
}

/// One animated value: a target, and keys in time order. Clones share their keys.
///
/// ```
/// use throng::{Interpolation, Kind, Target, Track};
///
/// let target = Target::Translation("hips".into());
/// let track = Track::new(target, Kind::Vec3, Interpolation::Linear, [0.0, 2.0], [0.0, 0.0, 0.0, 0.0, 0.0, 4.0])?;
/// let mut value = [0.0; 3];
/// track.sample(0.5, &mut value);
/// assert_eq!(value, [0.0, 0.0, 1.0]);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    pub(crate) target: Target,
    kind: Kind,
    interpolation: Interpolation,
    times: Arc<[f32]>,
    values: Arc<[f32]>,
    duration: f32,
    pub(crate) default: DefaultValue,
    id: Option<String>,
    /// The formula that the keys were baked from, and its keys a second.
    pub(crate) formula: Option<Arc<(String, f32)>>,
    /// The morph target of each weight, for a track that remembers no rig to take them from.
    pub(crate) morph_names: Option<Arc<[String]>>,
    /// If it is compressed, the keys that its values were decoded from.
    pub(crate) quantised: Option<Arc<Quantised>>,
}

impl Track {
    /// The most keys that a track can have.
    pub const MAX_KEYS: usize = 1 << 24;

    /// A track from key times in seconds and the keys' numbers, one key after another.
    ///
    /// # Errors
    /// If there is no key, the counts disagree, a number is not finite, a time decreases or is further than
    /// 2^100 from 0, a rotation has length 0, or the kind does not suit the target.
    pub fn new(
        target: Target,
        kind: Kind,
        interpolation: Interpolation,
        times: impl Into<Arc<[f32]>>,
        values: impl Into<Arc<[f32]>>,
    ) -> Result<Self> {
        let track = Self::unchecked(target, kind, interpolation, times.into(), values.into());
        track.check_shape()?;
        track.check_keys()?;
        Ok(track)
    }

    fn unchecked(
        target: Target,
        kind: Kind,
        interpolation: Interpolation,
        times: Arc<[f32]>,
        values: Arc<[f32]>,
    ) -> Self {
        let duration = times.last().copied().unwrap_or_default();
        let default = DefaultValue::FirstKey;
        Self {
            target,
            kind,
            interpolation,
            times,
            values,
            duration,
            default,
            id: None,
            formula: None,
            morph_names: None,
            quantised: None,
        }
    }

    /// A compressed translation or rotation. Its times and its segments must have been checked, and `codes` has each
    /// segment's keys in turn.
    pub(crate) fn compressed(
        target: Target,
        interpolation: Interpolation,
        times: Arc<[f32]>,
        segments: Vec<Segment>,
        codes: Vec<[i32; 3]>,
    ) -> Result<Self> {
        let is_rotation = matches!(target, Target::Rotation(_));
        let (quantised, values) = Quantised::new(segments, codes, is_rotation, interpolation == Interpolation::Linear)?;
        let kind = if is_rotation { Kind::Quaternion } else { Kind::Vec3 };
        let track = Self::unchecked(target, kind, interpolation, times, values.into());
        let track = Self { quantised: Some(Arc::new(quantised)), ..track };
        track.check_shape().map(|()| track)
    }

    /// This track with another's keys.
    pub(crate) fn with_keys_of(&self, other: Self) -> Self {
        Self {
            target: self.target.clone(),
            duration: self.duration,
            default: self.default.clone(),
            id: self.id.clone(),
            ..other
        }
    }

    /// The same keys for another target.
    pub(crate) fn for_target(&self, target: Target) -> Result<Self> {
        let track = Self::unchecked(target, self.kind, self.interpolation, self.times.clone(), self.values.clone());
        let track = Self { quantised: self.quantised.clone(), ..track };
        track.check_shape().map(|()| track)
    }

    /// As [`with_duration`](Self::with_duration), but it may be negative, as the time of a last key may.
    pub(crate) fn with_any_duration(self, duration: f32) -> Result<Self> {
        check_finite(&[duration]).within(|| Place::part("duration")).map(|()| Self { duration, ..self })
    }

    pub(crate) fn shared_times(&self) -> &Arc<[f32]> {
        &self.times
    }

    fn check_shape(&self) -> Result<()> {
        let (kind, keys) = (self.kind, self.times.len());
        let suits = match self.target {
            Target::Translation(_) | Target::Scale(_) => kind == Kind::Vec3,
            Target::Rotation(_) => kind == Kind::Quaternion,
            Target::Weights(_) => matches!(kind, Kind::Weights(_) | Kind::Number),
            Target::Property { .. } => true,
        };
        ensure!(suits, WrongKind, "a {kind} cannot animate the {}", self.target);
        let may_be_compressed = matches!(self.target, Target::Translation(_) | Target::Rotation(_));
        ensure!(may_be_compressed || !self.is_compressed(), WrongKind, "the {} is compressed", self.target);
        ensure!(kind.width() > 0, Empty, "a weights track needs at least one weight");
        ensure!(keys > 0, Empty, "a track needs at least one key");
        ensure!(keys <= Self::MAX_KEYS, Limit, "{keys} keys, and a track may have {}", Self::MAX_KEYS);
        let needed = kind.width().saturating_mul(keys * self.interpolation.values_per_key());
        let given = self.values.len();
        ensure!(
            given == needed,
            CountMismatch,
            "{keys} {:?} keys of a {kind} need {needed} numbers, but there are {given}",
            self.interpolation
        );
        Ok(())
    }

    fn check_keys(&self) -> Result<()> {
        check_times(&self.times)?;
        for (key, numbers) in self.values.chunks_exact(self.values.len() / self.times.len()).enumerate() {
            check_finite(numbers).and_then(|()| self.kind.check(self.value(key))).within(|| Place::Key(key))?;
        }
        Ok(())
    }

    /// Names the track, for [`Clip::track`](crate::Clip::track).
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// Sets the duration, which is otherwise the last key's time.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn with_duration(mut self, seconds: f32) -> Result<Self> {
        self.duration = checked_duration(seconds)?;
        Ok(self)
    }

    /// Sets the base for additive layers.
    ///
    /// # Errors
    /// If a given value is not one of the track's kind.
    pub fn with_default_value(mut self, default: DefaultValue) -> Result<Self> {
        if let DefaultValue::Given(value) = &default {
            self.kind.check(value).within(|| Place::part("default value"))?;
        }
        self.default = default;
        Ok(self)
    }

    /// The same keys with other numbers, which must be sound and as many as `kind` needs.
    pub(crate) fn with_values(&self, kind: Kind, values: Vec<f32>) -> Self {
        Self { kind, values: values.into(), formula: None, quantised: None, ..self.clone() }
    }

    /// Whether it changes by more than exporters' noise.
    pub(crate) fn moves(&self) -> bool {
        let differs = |(&a, &b): (&f32, &f32)| (a - b).abs() > 1e-5 * a.abs().max(1.0);
        (1..self.key_count()).any(|key| self.value(0).iter().zip(self.value(key)).any(differs))
    }

    /// The name given by [`with_id`](Self::with_id).
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// What the track animates.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The type of its values.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// How it moves between keys.
    pub fn interpolation(&self) -> Interpolation {
        self.interpolation
    }

    /// The keys' times in seconds.
    pub fn times(&self) -> &[f32] {
        &self.times
    }

    /// The keys' numbers, as given, or as they decode if it is [compressed](crate::Compression).
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Whether its keys are stored in fewer bits than floats have.
    pub fn is_compressed(&self) -> bool {
        self.quantised.is_some()
    }

    /// The number of keys, at least one.
    pub fn key_count(&self) -> usize {
        self.times.len()
    }

    /// The first key's time.
    pub(crate) fn start_time(&self) -> f32 {
        self.times[0]
    }

    /// The last key's time.
    pub(crate) fn end_time(&self) -> f32 {
        self.times[self.times.len() - 1]
    }

    /// The last key's time, unless another duration was given.
    pub fn duration(&self) -> f32 {
        self.duration
    }

    /// The base for additive layers.
    pub fn default_value(&self) -> &DefaultValue {
        &self.default
    }

    /// A key's value as stored, without tangents.
    pub(crate) fn value(&self, key: usize) -> &[f32] {
        self.element(if self.interpolation == Interpolation::Cubic { 3 * key + 1 } else { key })
    }

    /// The value at which the interval after `key` ends. It is the next key's, but for rounding where it is compressed.
    pub(crate) fn value_ahead(&self, key: usize) -> &[f32] {
        let seam = self.quantised.as_ref().and_then(|keys| keys.seam_after(key, self.kind.width()));
        seam.unwrap_or_else(|| self.value(key + 1))
    }

    pub(crate) fn in_tangent(&self, key: usize) -> &[f32] {
        self.element(3 * key)
    }

    pub(crate) fn out_tangent(&self, key: usize) -> &[f32] {
        self.element(3 * key + 2)
    }

    fn element(&self, index: usize) -> &[f32] {
        let width = self.kind.width();
        &self.values[index * width..][..width]
    }
}

pub(crate) fn check_times(times: &[f32]) -> Result<()> {
    let mut before = f32::MIN;
    for (key, &time) in times.iter().enumerate() {
        ensure!(time.is_finite(), NotFinite at Place::Key(key), "the time {time} is not a finite number");
        ensure!(time.abs() <= FURTHEST_TIME, Limit at Place::Key(key), "the time {time:e} is further than 2^100 from 0");
        ensure!(time >= before, KeyOrder at Place::Key(key), "the time decreases, from {before} to {time}");
        before = time;
    }
    Ok(())
}

pub(crate) fn checked_duration(seconds: f32) -> Result<f32> {
    ensure!(
        seconds.is_finite() && seconds >= 0.0,
        OutOfRange,
        "the duration {seconds} is not a finite time of 0 or more"
    );
    Ok(seconds)
}
