//! The encoding of `shaders/library/compact.wgsl`, with an instance in each lane.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, each};
use super::math::{Affine, select};
use crate::CompactJoint;
use crate::bank::layout::{HALF_BITS, HALF_MASK};

const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: u32 = 127;
/// Sizes are kept above this, so that dividing by them is safe.
const TINY: f32 = 1e-37;

/// The four words of each lane's joint, as the bits of floats.
#[cfg_attr(optimised, inline(always))]
pub(super) fn encode<S: Simd, V: Lanes<S, N>, const N: usize>(simd: S, skin: &Affine<V>) -> [V; 4] {
    // Dividing by the largest element first keeps squares and cubes in range.
    let size = largest(each!(3, |row| largest(each!(3, |column| skin[row][column])))).max(TINY);
    let shrink = V::splat(simd, 1.0) / size;
    let [x, y, z] = each!(3, |row| each!(3, |column| skin[row][column] * shrink));
    let minors = each!(3, |i| y[(i + 1) % 3].mul_sub(z[(i + 2) % 3], y[(i + 2) % 3] * z[(i + 1) % 3]));
    let is_mirrored = dot(x, minors).simd_lt(0.0);
    let sign = is_mirrored.select(V::splat(simd, -1.0), V::splat(simd, 1.0));
    let (row, best) = best_row(each!(3, |row| each!(3, |column| [x, y, z][row][column] * sign)));
    // That element is at least 1, unless the whole row is 0.
    let factor = (size / best.max(1.0)).sqrt() * 0.5;

    let (q, rotation_exponent) = fractions(simd, each!(4, |i| row[i] * factor), CompactJoint::ROTATION_EXPONENTS);
    let translation = each!(4, |i| skin[i % 3][3]);
    let (t, exponent) = fractions(simd, translation, CompactJoint::TRANSLATION_EXPONENTS);
    let exponents = exponent << CompactJoint::TRANSLATION_SHIFT
        | (rotation_exponent - CompactJoint::ROTATION_EXPONENTS[0]) << CompactJoint::ROTATION_SHIFT
        | sign.to_bits() & CompactJoint::MIRRORED;
    let words = [q[0] | q[1] << HALF_BITS, q[2] | q[3] << HALF_BITS, t[0] | t[1] << HALF_BITS, t[2] | exponents];
    each!(4, |i| V::from_bits(words[i]))
}

/// The row of 4 q qᵀ whose diagonal element is the largest, and that element.
#[cfg_attr(optimised, inline(always))]
fn best_row<S: Simd, V: Lanes<S, N>, const N: usize>([x, y, z]: [[V; 3]; 3]) -> ([V; 4], V) {
    let scale = ((dot(x, x) + dot(y, y) + dot(z, z)) * (1.0 / 3.0)).sqrt();
    let (sum, difference) = (x[0] + y[1], x[0] - y[1]);
    let (less, more) = (scale - z[2], scale + z[2]);
    let diagonal = [less + difference, less - difference, more - sum, more + sum];
    let sums = [y[2] + z[1], x[2] + z[0], x[1] + y[0]];
    let differences = [z[1] - y[2], x[2] - z[0], y[0] - x[1]];
    let best = diagonal[0].max(diagonal[1]).max(diagonal[2].max(diagonal[3]));
    let mut row = [differences[0], differences[1], differences[2], diagonal[3]];
    row = select(best.simd_eq(diagonal[0]), [diagonal[0], sums[2], sums[1], differences[0]], row);
    row = select(best.simd_eq(diagonal[1]), [sums[2], diagonal[1], sums[0], differences[1]], row);
    (select(best.simd_eq(diagonal[2]), [sums[1], sums[0], diagonal[2], differences[2]], row), best)
}

/// The numbers as 16-bit fractions of the least power of two that holds them, and that power's exponent.
#[cfg_attr(optimised, inline(always))]
fn fractions<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    numbers: [V; 4],
    [least, most]: [u32; 2],
) -> ([V::Bits; 4], V::Bits) {
    /// Adding this to a small float rounds it, and leaves it as an integer in the low bits.
    const ROUNDER: f32 = (3 << (MANTISSA_BITS - 1)) as f32;
    let size = largest([numbers[0], numbers[1], numbers[2]]).max(numbers[3].abs());
    let exponent = ((size.to_bits() + ((1 << MANTISSA_BITS) - 1)) >> MANTISSA_BITS).max(least).min(most);
    let inverse = V::from_bits((V::Bits::splat(simd, 2 * EXPONENT_BIAS) - exponent) << MANTISSA_BITS);
    let steps = each!(4, |i| (numbers[i] * inverse).max(-1.0).min(1.0).mul_add(CompactJoint::FULL_SCALE, ROUNDER));
    (each!(4, |i| steps[i].to_bits() & HALF_MASK), exponent)
}

#[cfg_attr(optimised, inline(always))]
fn largest<S: Simd, V: Lanes<S, N>, const N: usize>([x, y, z]: [V; 3]) -> V {
    x.abs().max(y.abs()).max(z.abs())
}

#[cfg_attr(optimised, inline(always))]
fn dot<S: Simd, V: Lanes<S, N>, const N: usize>(a: [V; 3], b: [V; 3]) -> V {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}
