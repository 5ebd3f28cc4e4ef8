//! Sampling one track as it was authored.

use glam::{DVec4, Vec4};

use super::{Interpolation, Kind, Track};
use crate::first_after;

/// An interval shorter than this (2^-100 s) is a step.
pub(crate) const SHORTEST_INTERVAL: f64 = 1.0 / (1u128 << 100) as f64;

impl Track {
    /// Writes the value at `time` to the start of `out`, without allocating.
    ///
    /// The first value holds before the first key and the last after the last. A slice shorter than the
    /// kind's width gets the numbers that fit.
    pub fn sample(&self, time: f32, out: &mut [f32]) {
        let (key, fraction) = self.locate(time);
        if self.kind == Kind::Quaternion {
            let rotation = self.rotation(key, fraction).as_vec4().to_array();
            out.iter_mut().zip(rotation).for_each(|(out, number)| *out = number);
        } else {
            for (index, out) in out.iter_mut().enumerate().take(self.kind.width()) {
                *out = self.number(key, fraction, index) as f32;
            }
        }
    }

    /// The active key, and how far `time` is towards the next.
    pub(crate) fn locate(&self, time: f32) -> (usize, f64) {
        let next = first_after(&self.times, time);
        let key = next.saturating_sub(1);
        let moves = next > 0 && self.interpolation != Interpolation::Step && self.interval(key) >= SHORTEST_INTERVAL;
        let elapsed = f64::from(time) - f64::from(self.times[key]);
        (key, if moves { elapsed / self.interval(key) } else { 0.0 })
    }

    /// The seconds from a key to the next, or 0 from the last.
    pub(crate) fn interval(&self, key: usize) -> f64 {
        self.times.get(key + 1).map_or(0.0, |&next| f64::from(next) - f64::from(self.times[key]))
    }

    /// One number of the value, interpolated on its own.
    pub(crate) fn number(&self, key: usize, fraction: f64, index: usize) -> f64 {
        let from = f64::from(self.value(key)[index]);
        if fraction == 0.0 {
            return from;
        }
        if self.interpolation == Interpolation::Cubic {
            return hermite(fraction).dot(self.spline(key, index));
        }
        from + fraction * (f64::from(self.value_ahead(key)[index]) - from)
    }

    /// How fast one number of a cubic track changes, per second. It is 0 where the track holds.
    pub(crate) fn slope(&self, key: usize, fraction: f64, index: usize) -> f64 {
        let s = fraction;
        let weights =
            DVec4::new(6.0 * s * (s - 1.0), (3.0 * s - 1.0) * (s - 1.0), 6.0 * s * (1.0 - s), s * (3.0 * s - 2.0));
        if s > 0.0 { weights.dot(self.spline(key, index)) / self.interval(key) } else { 0.0 }
    }

    /// The four numbers that [`hermite`] weighs in the interval after `key`.
    pub(crate) fn spline(&self, key: usize, index: usize) -> DVec4 {
        let interval = self.interval(key);
        let parts = [self.value(key), self.out_tangent(key), self.value(key + 1), self.in_tangent(key + 1)];
        DVec4::from(parts.map(|part| f64::from(part[index]))) * DVec4::new(1.0, interval, 1.0, interval)
    }

    pub(crate) fn rotation(&self, key: usize, fraction: f64) -> DVec4 {
        if self.interpolation == Interpolation::Cubic {
            let value = DVec4::from([0, 1, 2, 3].map(|index| self.number(key, fraction, index)));
            return value.normalize_or(DVec4::W);
        }
        let from = normalised(self.value(key));
        if fraction == 0.0 {
            return from;
        }
        let arc = if dot(self.value(key), self.value_ahead(key)) < 0.0 { -1.0 } else { 1.0 };
        let to = normalised(self.value_ahead(key)) * arc;
        let angle = 2.0 * (from - to).length().atan2((from + to).length());
        (from * ((1.0 - fraction) * angle).sin() + to * (fraction * angle).sin()).normalize_or(from)
    }
}

/// The weights of a value, its out-tangent, the next value and its in-tangent.
fn hermite(s: f64) -> DVec4 {
    let (rest, rise) = (1.0 - s, s * s * (3.0 - 2.0 * s));
    DVec4::new(1.0 - rise, s * rest * rest, rise, -s * s * rest)
}

/// The dot product whose sign picks the arc between two stored rotations.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

pub(crate) fn normalised(rotation: &[f32]) -> DVec4 {
    let rotation = Vec4::from_slice(rotation).as_dvec4();
    rotation / rotation.length()
}
