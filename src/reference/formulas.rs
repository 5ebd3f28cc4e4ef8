//! The formulas of glTF 2.0's appendix on interpolation, in f64, written out as the specification has them.

use crate::{Interpolation, Kind, Track, first_after};

/// A track's value at `time`, with what a conformance bound needs to know of it.
pub(super) struct Sample {
    pub value: Vec<f64>,
    /// The largest number that went into the value.
    pub magnitude: f64,
    /// A cubic rotation's length before it was normalised; otherwise 1.
    pub length: f64,
    /// Whether the value is one key's, with no interpolation.
    pub is_key: bool,
}

pub(super) fn sample(track: &Track, time: f32) -> Sample {
    let (times, width) = (track.times(), track.kind().width());
    let element = |index: usize| widen(&track.values()[index * width..][..width]);
    let cubic = track.interpolation() == Interpolation::Cubic;
    let key_value = |key: usize| element(if cubic { 3 * key + 1 } else { key });
    let rotation = track.kind() == Kind::Quaternion;

    let next = first_after(times, time);
    let k = next.saturating_sub(1);
    let t_d = if next == 0 || next == times.len() { 0.0 } else { f64::from(times[next]) - f64::from(times[k]) };
    let is_key = track.interpolation() == Interpolation::Step || t_d < 2f64.powi(-100) || time == times[k];
    let t = (f64::from(time) - f64::from(times[k])) / t_d;

    let terms = if is_key {
        vec![(1.0, key_value(k))]
    } else if cubic {
        let (out_tangent, in_tangent) = (element(3 * k + 2), element(3 * next));
        vec![
            (2.0 * t.powi(3) - 3.0 * t.powi(2) + 1.0, key_value(k)),
            (t.powi(3) - 2.0 * t.powi(2) + t, scaled(&out_tangent, t_d)),
            (-2.0 * t.powi(3) + 3.0 * t.powi(2), key_value(next)),
            (t.powi(3) - t.powi(2), scaled(&in_tangent, t_d)),
        ]
    } else if rotation {
        let (from, to) = (key_value(k), widen(track.value_ahead(k)));
        vec![(1.0, slerp(&unit(&from), &unit(&to), t, dot(&from, &to) < 0.0))]
    } else {
        vec![(1.0 - t, key_value(k)), (t, widen(track.value_ahead(k)))]
    };
    let value: Vec<f64> = (0..width).map(|i| terms.iter().map(|(weight, term)| weight * term[i]).sum()).collect();
    let magnitude = terms.iter().map(|(_, term)| largest(term)).fold(0.0, f64::max);
    // A compressed key takes arithmetic to decode.
    let is_key = is_key && !track.is_compressed();
    if !rotation {
        return Sample { value, magnitude, length: 1.0, is_key };
    }
    let length = if cubic && !is_key { dot(&value, &value).sqrt() / magnitude.max(1.0) } else { 1.0 };
    Sample { value: unit(&value), magnitude: 1.0, length, is_key: is_key && !cubic }
}

/// Spherical linear interpolation of unit quaternions, towards `-to` if `negate` is set.
pub(super) fn slerp(from: &[f64], to: &[f64], t: f64, negate: bool) -> Vec<f64> {
    let to = scaled(to, if negate { -1.0 } else { 1.0 });
    let a = dot(from, &to).clamp(-1.0, 1.0).acos();
    let (from_weight, to_weight) =
        if a < 1e-7 { (1.0 - t, t) } else { ((a * (1.0 - t)).sin() / a.sin(), (a * t).sin() / a.sin()) };
    from.iter().zip(&to).map(|(from, to)| from_weight * from + to_weight * to).collect()
}

pub(super) fn multiply(a: &[f64], b: &[f64]) -> Vec<f64> {
    (glam::DQuat::from_slice(a) * glam::DQuat::from_slice(b)).to_array().into()
}

pub(super) fn conjugate(q: &[f64]) -> Vec<f64> {
    vec![-q[0], -q[1], -q[2], q[3]]
}

pub(super) const IDENTITY: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

pub(super) fn unit(q: &[f64]) -> Vec<f64> {
    let length = dot(q, q).sqrt();
    if length == 0.0 { IDENTITY.into() } else { q.iter().map(|number| number / length).collect() }
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(super) fn largest(numbers: &[f64]) -> f64 {
    numbers.iter().fold(0.0, |largest, number| number.abs().max(largest))
}

pub(super) fn widen(numbers: &[f32]) -> Vec<f64> {
    numbers.iter().copied().map(f64::from).collect()
}

fn scaled(numbers: &[f64], factor: f64) -> Vec<f64> {
    numbers.iter().map(|number| number * factor).collect()
}
