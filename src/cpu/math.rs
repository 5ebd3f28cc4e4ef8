//! The arithmetic of `shaders/library/math.wgsl`, with an instance in each lane.
//!
//! Each function leaves a lane's value untouched when its weight is 0 or both ends are equal. Work can then be
//! skipped for a whole batch without an instance's bits depending on who shares the batch.

use fearless_simd::prelude::*;

use super::lanes::each;
use crate::sampling::slerp::{ANGLE_OVER_SINE, ANGLE_SQUARED, NEAR, NEAR_FACTORS, SINE_OVER_ANGLE};

/// Three rows of four.
pub(super) type Affine<V> = [[V; 4]; 3];

pub(super) trait Float<S: Simd>: SimdFloat<S, Element = f32> {}

impl<S: Simd, V: SimdFloat<S, Element = f32>> Float<S> for V {}

#[cfg_attr(optimised, inline(always))]
pub(super) fn select<S: Simd, V: Float<S>>(mask: V::Mask, yes: [V; 4], no: [V; 4]) -> [V; 4] {
    each!(4, |i| mask.select(yes[i], no[i]))
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn lerp<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4], t: V) -> [V; 4] {
    // Halving first keeps the difference of any two finite floats finite.
    each!(4, |i| {
        let half = b[i] * 0.5 - a[i] * 0.5;
        half.mul_add(t, half.mul_add(t, a[i]))
    })
}

#[cfg_attr(optimised, inline(always))]
fn dot<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4]) -> V {
    a[0].mul_add(b[0], a[1] * b[1]) + a[2].mul_add(b[2], a[3] * b[3])
}

/// `sin(t × angle) / angle`.
#[cfg_attr(optimised, inline(always))]
fn sine_share<S: Simd, V: Float<S>>(t: V, angle_squared: V) -> V {
    let s = t * t * angle_squared;
    let [c0, c1, c2, c3] = SINE_OVER_ANGLE;
    let (low, high) = (s.mul_add(c1, c0), s.mul_add(c3, c2));
    (t * s).mul_add(high.mul_add(s * s, low), t)
}

/// `angle / sin(angle)`. The shader normalises instead, but here a root and a division would hold everything up.
#[cfg_attr(optimised, inline(always))]
fn angle_over_sine<S: Simd, V: Float<S>>(angle_squared: V) -> V {
    let (s, s2) = (angle_squared, angle_squared * angle_squared);
    let [c0, c1, c2, c3, c4, c5] = ANGLE_OVER_SINE;
    let (low, middle) = (s.mul_add(c1, c0), s.mul_add(c3, c2));
    s.mul_add(c5, c4).mul_add(s2, middle).mul_add(s2, low).mul_add(s, 1.0)
}

/// Slerp's two weights at any angle up to a quarter turn, where `x` is 1 less its cosine, by the polynomials of
/// `sampling::slerp`. They are summed in pairs of terms (Estrin's scheme), which makes the chain of dependent steps shorter.
#[cfg_attr(optimised, inline(always))]
fn far_weights<S: Simd, V: Float<S>>(x: V, t: V) -> [V; 2] {
    let [c0, c1, c2, c3, c4, c5, c6] = ANGLE_SQUARED;
    let (x2, low, middle) = (x * x, x.mul_add(c1, c0), x.mul_add(c3, c2));
    let high = x2.mul_add(c6, x.mul_add(c5, c4));
    let angle_squared = x * high.mul_add(x2 * x2, middle.mul_add(x2, low));
    let scale = angle_over_sine(angle_squared);
    [sine_share(-t + 1.0, angle_squared) * scale, sine_share(t, angle_squared) * scale]
}

#[cfg_attr(optimised, inline(always))]
fn weighted<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4], [from, to]: [V; 2]) -> [V; 4] {
    each!(4, |i| a[i].mul_add(from, b[i] * to))
}

/// A fraction between keys, with the part of slerp that depends on it alone: each weight's series in x, which
/// `sampling::slerp` explains. All the nodes of a timeline share it.
#[derive(Clone, Copy)]
pub(super) struct Between<V> {
    series: [[V; 4]; 2],
}

impl<V> Between<V> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new<S: Simd>(t: V) -> Self
    where
        V: Float<S>,
    {
        Self { series: [near_series(-t + 1.0), near_series(t)] }
    }

    /// Slerp between keys, whose arc was chosen when the bank was built. A lane that `stands` gives `a`, as a fraction of 0 would.
    #[cfg_attr(optimised, inline(always))]
    pub fn slerp<S: Simd>(&self, simd: S, a: [V; 4], b: [V; 4], stands: Option<V::Mask>) -> [V; 4]
    where
        V: Float<S>,
    {
        let mut weights = self.weights(-dot(a, b) + 1.0);
        if let Some(stands) = stands {
            weights = [stands.select(V::splat(simd, 1.0), weights[0]), stands.select(V::splat(simd, 0.0), weights[1])];
        }
        weighted(a, b, weights)
    }

    /// Slerp's two weights, where `x` is 1 less the keys' dot product. Each lane takes the short series or the full
    /// polynomials by its own angle.
    #[cfg_attr(optimised, inline(always))]
    pub fn weights<S: Simd>(&self, x: V) -> [V; 2]
    where
        V: Float<S>,
    {
        let t = self.series[1][0];
        let [from, to] = &self.series;
        let mut weights = [
            x.mul_add(from[3], from[2]).mul_add(x, from[1]).mul_add(x, from[0]),
            x.mul_add(to[3], to[2]).mul_add(x, to[1]).mul_add(x, to[0]),
        ];
        let is_far = x.simd_gt(NEAR);
        if is_far.any_true() {
            let (far, is_far) = (far_weights(x, t), is_far & t.simd_ne(0.0));
            weights = [is_far.select(far[0], weights[0]), is_far.select(far[1], weights[1])];
        }
        weights
    }
}

#[cfg_attr(optimised, inline(always))]
fn near_series<S: Simd, V: Float<S>>(t: V) -> [V; 4] {
    let factors = each!(3, |term| (t * t).mul_add(-NEAR_FACTORS[term][1], NEAR_FACTORS[term][0]));
    let first = t * factors[0];
    [t, first, first * factors[1], first * factors[1] * factors[2]]
}

/// Slerp towards `b` or `-b`, whichever is nearer. At 1 it gives that exactly.
#[cfg_attr(optimised, inline(always))]
pub(super) fn slerp_shortest<S: Simd, V: Float<S>>(simd: S, a: [V; 4], b: [V; 4], t: V) -> [V; 4] {
    let cosine = dot(a, b);
    let is_equal = a[0].simd_eq(b[0]) & a[1].simd_eq(b[1]) & a[2].simd_eq(b[2]) & a[3].simd_eq(b[3]);
    // With no angle, the weights are exactly 1 - t and t.
    let (zero, is_at_an_end) = (V::splat(simd, 0.0), t.simd_eq(0.0) | t.simd_eq(1.0));
    let x = (is_equal | is_at_an_end).select(zero, -cosine.abs() + 1.0);
    let [from, to] = far_weights(x, is_equal.select(zero, t));
    weighted(a, b, [from, cosine.simd_lt(0.0).select(-to, to)])
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn identity<S: Simd, V: Float<S>>(simd: S) -> Affine<V> {
    each!(3, |row| each!(4, |column| V::splat(simd, f32::from(row == column))))
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn multiply_rotations<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4]) -> [V; 4] {
    let [x, y, z] = each!(3, |i| {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        a[3].mul_add(b[i], a[i].mul_add(b[3], a[j].mul_sub(b[k], a[k] * b[j])))
    });
    [x, y, z, a[3].mul_sub(b[3], a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2])))]
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn compose<S: Simd, V: Float<S>>([t, [x, y, z, w], s]: [[V; 4]; 3]) -> Affine<V> {
    let (x2, y2, z2) = (x + x, y + y, z + z);
    let (wx, wy, wz) = (w * x2, w * y2, w * z2);
    let (less_xx, less_zz) = ((-x).mul_add(x2, 1.0), (-z).mul_add(z2, 1.0));
    [
        [(-y).mul_add(y2, less_zz) * s[0], x.mul_sub(y2, wz) * s[1], x.mul_add(z2, wy) * s[2], t[0]],
        [x.mul_add(y2, wz) * s[0], (-x).mul_add(x2, less_zz) * s[1], y.mul_sub(z2, wx) * s[2], t[1]],
        [x.mul_sub(z2, wy) * s[0], y.mul_add(z2, wx) * s[1], (-y).mul_add(y2, less_xx) * s[2], t[2]],
    ]
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn multiply_row<S: Simd, V: Float<S>>(row: &[V; 4], b: &Affine<V>) -> [V; 4] {
    each!(4, |column| {
        let start = if column == 3 { row[2].mul_add(b[2][3], row[3]) } else { row[2] * b[2][column] };
        row[0].mul_add(b[0][column], row[1].mul_add(b[1][column], start))
    })
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn multiply<S: Simd, V: Float<S>>(a: &Affine<V>, b: &Affine<V>) -> Affine<V> {
    each!(3, |row| multiply_row(&a[row], b))
}
