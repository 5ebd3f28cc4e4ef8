//! The arithmetic of `shaders/library/math.wgsl`, with an instance in each lane.
//!
//! Each function leaves a lane's value untouched when its weight is 0 or both ends are equal. Work can then be
//! skipped for a whole batch without an instance's bits depending on who shares the batch.

use fearless_simd::prelude::*;

use super::lanes::each;

/// Three rows of four.
pub(super) type Affine<V> = [[V; 4]; 3];

pub(super) trait Float<S: Simd>: SimdFloat<S, Element = f32> {}

impl<S: Simd, V: SimdFloat<S, Element = f32>> Float<S> for V {}

#[inline(always)]
pub(super) fn select<S: Simd, V: Float<S>>(mask: V::Mask, yes: [V; 4], no: [V; 4]) -> [V; 4] {
    each!(4, |i| mask.select(yes[i], no[i]))
}

#[inline(always)]
pub(super) fn lerp<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4], t: V) -> [V; 4] {
    // Halving first keeps the difference of any two finite floats finite.
    each!(4, |i| {
        let half = b[i] * 0.5 - a[i] * 0.5;
        half.mul_add(t, half.mul_add(t, a[i]))
    })
}

#[inline(always)]
fn dot<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4]) -> V {
    a[0].mul_add(b[0], a[1] * b[1]) + a[2].mul_add(b[2], a[3] * b[3])
}

/// `sin(t × angle) / angle`.
#[inline(always)]
fn sine_share<S: Simd, V: Float<S>>(t: V, angle_squared: V) -> V {
    let s = t * t * angle_squared;
    let (low, high) = (s.mul_add(8.333_242_5e-3, -0.166_666_66), s.mul_add(2.634_786_1e-6, -1.982_275_3e-4));
    (t * s).mul_add(high.mul_add(s * s, low), t)
}

/// `angle / sin(angle)`. The shader normalises instead, but here a root and a division would hold everything up.
#[inline(always)]
fn angle_over_sine<S: Simd, V: Float<S>>(angle_squared: V) -> V {
    let (s, s2) = (angle_squared, angle_squared * angle_squared);
    let (low, middle) = (s.mul_add(0.019_446_151, 0.166_666_61), s.mul_add(2.228_259e-4, 2.042_461_4e-3));
    s.mul_add(4.999_191e-6, 1.208_285_5e-5).mul_add(s2, middle).mul_add(s2, low).mul_add(s, 1.0)
}

/// Slerp towards `b` or `-b`, whichever is nearer if `SIGNED`, by Chebyshev fits in Estrin's scheme.
#[inline(always)]
fn slerp_by<S: Simd, V: Float<S>, const SIGNED: bool>(a: [V; 4], b: [V; 4], t: V) -> [V; 4] {
    let cosine = dot(a, b);
    let x = -(if SIGNED { cosine.abs() } else { cosine }) + 1.0;
    let (x2, low, middle) = (x * x, x.mul_add(0.333_281_88, 2.000_000_5), x.mul_add(0.024_176_309, 0.089_672_23));
    let high = x2.mul_add(0.009_170_125, x.mul_add(-0.010_456_33, 0.021_555_61));
    let angle_squared = x * high.mul_add(x2 * x2, middle.mul_add(x2, low));
    let scale = angle_over_sine(angle_squared);
    let (from, to) = (sine_share(-t + 1.0, angle_squared) * scale, sine_share(t, angle_squared) * scale);
    let to = if SIGNED { to.copysign(cosine) } else { to };
    select(t.simd_eq(0.0), a, each!(4, |i| a[i].mul_add(from, b[i] * to)))
}

/// Slerp between keys, whose arc was chosen when packing.
#[inline(always)]
pub(super) fn slerp<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4], t: V) -> [V; 4] {
    slerp_by::<S, V, false>(a, b, t)
}

#[inline(always)]
pub(super) fn slerp_shortest<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4], t: V) -> [V; 4] {
    let equal = a[0].simd_eq(b[0]) & a[1].simd_eq(b[1]) & a[2].simd_eq(b[2]) & a[3].simd_eq(b[3]);
    slerp_by::<S, V, true>(a, b, equal.select(t * 0.0, t))
}

#[inline(always)]
pub(super) fn multiply_rotations<S: Simd, V: Float<S>>(a: [V; 4], b: [V; 4]) -> [V; 4] {
    let [x, y, z] = each!(3, |i| {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        a[3].mul_add(b[i], a[i].mul_add(b[3], a[j].mul_sub(b[k], a[k] * b[j])))
    });
    [x, y, z, a[3].mul_sub(b[3], a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2])))]
}

#[inline(always)]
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

#[inline(always)]
pub(super) fn multiply_row<S: Simd, V: Float<S>>(row: &[V; 4], b: &Affine<V>) -> [V; 4] {
    each!(4, |column| {
        let start = if column == 3 { row[2].mul_add(b[2][3], row[3]) } else { row[2] * b[2][column] };
        row[0].mul_add(b[0][column], row[1].mul_add(b[1][column], start))
    })
}

#[inline(always)]
pub(super) fn multiply<S: Simd, V: Float<S>>(a: &Affine<V>, b: &Affine<V>) -> Affine<V> {
    each!(3, |row| multiply_row(&a[row], b))
}
