//! The arithmetic of `shaders/library/math.wgsl`, with an instance in each lane.
//!
//! Each function leaves a lane's value untouched when its weight is 0 or both ends are equal. Work can then be
//! skipped for a whole batch without an instance's bits depending on who shares the batch.

use fearless_simd::prelude::*;

use super::lanes::each;
use crate::sampling::slerp::{ANGLE_OVER_SINE, ANGLE_SQUARED, SINE_OVER_ANGLE};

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

/// Slerp towards `b` or `-b`, whichever is nearer if `SIGNED`, by the polynomials of `sampling::slerp`. They are
/// summed in pairs of terms (Estrin's scheme), which makes the chain of dependent steps shorter.
#[cfg_attr(optimised, inline(always))]
fn slerp_by<S: Simd, V: Float<S>, const SIGNED: bool>(a: [V; 4], b: [V; 4], t: V) -> [V; 4] {
    let cosine = dot(a, b);
    let x = -(if SIGNED { cosine.abs() } else { cosine }) + 1.0;
    let [c0, c1, c2, c3, c4, c5, c6] = ANGLE_SQUARED;
    let (x2, low, middle) = (x * x, x.mul_add(c1, c0), x.mul_add(c3, c2));
    let high = x2.mul_add(c6, x.mul_add(c5, c4));
    let angle_squared = x * high.mul_add(x2 * x2, middle.mul_add(x2, low));
    let scale = angle_over_sine(angle_squared);
    let (from, to) = (sine_share(-t + 1.0, angle_squared) * scale, sine_share(t, angle_squared) * scale);
    let to = if SIGNED { to.copysign(cosine) } else { to };
    select(t.simd_eq(0.0), a, each!(4, |i| a[i].mul_add(from, b[i] * to)))
}

/// Slerp between keys, whose arc was chosen when packing.
#[cfg_attr(optimised, inline(always))]
pub(super) fn slerp<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4], t: V) -> [V; 4] {
    slerp_by::<S, V, false>(a, b, t)
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn slerp_shortest<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4], t: V) -> [V; 4] {
    let equal = a[0].simd_eq(b[0]) & a[1].simd_eq(b[1]) & a[2].simd_eq(b[2]) & a[3].simd_eq(b[3]);
    slerp_by::<S, V, true>(a, b, equal.select(t * 0.0, t))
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
