//! A track as a list of keys that can be changed.

use crate::error::Result;
use crate::{Interpolation, Kind, Track};

#[derive(Clone)]
pub(super) struct Key {
    pub time: f32,
    pub value: Vec<f32>,
    /// In and out. They are empty unless the track is cubic.
    pub tangents: [Vec<f32>; 2],
}

impl Track {
    /// One of its own keys. A spline's outer tangents were unused, so they are made 0, and can bend no key that is added.
    pub(super) fn key(&self, key: usize) -> Key {
        let tangent = |is_used: bool, read: fn(&Self, usize) -> &[f32]| match self.interpolation() {
            Interpolation::Cubic if is_used => read(self, key).to_vec(),
            Interpolation::Cubic => vec![0.0; self.kind().width()],
            _ => Vec::new(),
        };
        let tangents = [tangent(key > 0, Self::in_tangent), tangent(key + 1 < self.key_count(), Self::out_tangent)];
        Key { time: self.times()[key], value: self.value(key).to_vec(), tangents }
    }

    /// A key that can be added at a time without changing the curve.
    pub(super) fn key_at(&self, time: f32) -> Key {
        let (key, fraction) = self.locate(time);
        let is_cubic = self.interpolation() == Interpolation::Cubic;
        let each =
            |number: &dyn Fn(usize) -> f64| Vec::from_iter((0..self.kind().width()).map(|index| number(index) as f32));
        let value = match self.kind() {
            Kind::Quaternion if !is_cubic => self.rotation(key, fraction).as_vec4().to_array().into(),
            _ => each(&|index| self.number(key, fraction, index)),
        };
        let slope = if is_cubic { each(&|index| self.slope(key, fraction, index)) } else { Vec::new() };
        Key { time, value, tangents: [slope.clone(), slope] }
    }

    /// The track with other keys, which are exact and end it.
    pub(super) fn with_keys(&self, keys: &[Key]) -> Result<Self> {
        let times = Vec::from_iter(keys.iter().map(|key| key.time));
        let values = keys.iter().flat_map(|key| [&key.tangents[0], &key.value, &key.tangents[1]]).flatten();
        let values = Vec::from_iter(values.copied());
        let made = Self::new(self.target().clone(), self.kind(), self.interpolation(), times, values)?;
        let end = made.end_time();
        let mut made = self.with_keys_of(made).with_any_duration(end)?;
        made.morph_names = self.morph_names.clone();
        Ok(made)
    }
}
