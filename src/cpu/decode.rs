//! Decoding compressed tracks in place: the twin of `shaders/library/decode.wgsl`, with an instance in each lane.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, u32x4};

use super::lanes::{Lanes, Quad, each};
use super::math::{Between, lerp, multiply_rotations};
use super::memory::Keys;
use crate::bank::Storage;
use crate::bank::bit_rows::{NUMBER_SHIFT, REACH_MASK, SCALE_BITS, START_SHIFT, WIDTH_MASK};
use crate::bank::layout::{HALF_BITS, HALF_MASK, Word};
use crate::model::track::quantised::{Axis, Centre};

const LAST_BIT: u32 = u32::BITS - 1;

/// Each lane's track between two of its keys.
pub(super) struct Interval<V> {
    /// The first two numbers of its descriptor, as the bits of floats.
    centre: [V; 2],
    points: [[V; 3]; 2],
}

impl<V> Interval<V> {
    /// `rows` are the addresses of the two keys' rows.
    #[cfg_attr(optimised, inline(always))]
    pub fn new<S: Simd, const N: usize>(simd: S, keys: Keys, descriptor: [V; 4], rows: [V::Bits; 2]) -> Self
    where
        V: Lanes<S, N>,
    {
        let (reaches, layout) = (descriptor[2].to_bits(), descriptor[3].to_bits());
        let widths = each!(3, |axis| (layout >> (axis as u32 * Axis::WIDTH_BITS)) & WIDTH_MASK);
        let start = (layout >> START_SHIFT) & LAST_BIT;
        let starts = [start, start + widths[0], start + widths[0] + widths[1]];
        let masks = each!(3, |axis| !(V::Bits::splat(simd, u32::MAX) >> widths[axis]));
        let scales =
            each!(3, |axis| V::from_bits((reaches << (axis as u32 * Axis::REACH_BITS)) & REACH_MASK | SCALE_BITS));

        let points = each!(2, |key| {
            let [first, second] = keys.gather::<S, V, N>(simd, rows[key] + (layout >> NUMBER_SHIFT));
            each!(3, |axis| {
                // A code that starts in the second number also ends there, so what is joined on below it is masked away.
                let own = if axis == 0 { first } else { V::select_bits(starts[axis].simd_gt(LAST_BIT), second, first) };
                let at_top = (own << (starts[axis] & LAST_BIT)) | (second >> 1 >> (!starts[axis] & LAST_BIT));
                V::from_signed(at_top & masks[axis]) * scales[axis]
            })
        });
        Self { centre: [descriptor[0], descriptor[1]], points }
    }

    /// The same where only some lanes' words are descriptors. The others get the centre that their words happen to spell.
    #[cfg_attr(optimised, inline(always))]
    pub fn in_lanes<S: Simd, const N: usize>(
        simd: S,
        keys: Keys,
        [x, y, z, w]: [V; 4],
        rows: [V::Bits; 2],
        is_coded: V::Mask,
    ) -> Self
    where
        V: Lanes<S, N>,
    {
        Self::new(simd, keys, [x, y, z, is_coded.select(w, V::splat(simd, 0.0))], rows)
    }

    /// Each half of the centre, in the top of a number.
    #[cfg_attr(optimised, inline(always))]
    fn halves<S: Simd, const N: usize>(&self) -> [V::Bits; 4]
    where
        V: Lanes<S, N>,
    {
        let (low, high) = (self.centre[0].to_bits(), self.centre[1].to_bits());
        [low << HALF_BITS, low & !HALF_MASK, high << HALF_BITS, high & !HALF_MASK]
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn vector<S: Simd, const N: usize>(&self, simd: S, fraction: V) -> [V; 4]
    where
        V: Lanes<S, N>,
    {
        let (halves, zero) = (self.halves(), V::splat(simd, 0.0));
        let origin = each!(3, |axis| V::from_signed(halves[axis]) * V::from_bits(halves[3]));
        let [from, to] = each!(2, |key| {
            let [x, y, z] = each!(3, |axis| origin[axis] + self.points[key][axis]);
            [x, y, z, zero]
        });
        lerp(from, to, fraction)
    }

    /// A point p is the turn (p, 1 - s / 2) times 2 / s, where s is 1 + p.p. One division serves both keys.
    #[cfg_attr(optimised, inline(always))]
    pub fn rotation<S: Simd, const N: usize>(&self, simd: S, between: &Between<V>) -> [V; 4]
    where
        V: Lanes<S, N>,
    {
        let [from, to] = self.points;
        let sizes = each!(2, |key| {
            let [x, y, z] = self.points[key];
            x.mul_add(x, y.mul_add(y, z.mul_add(z, 1.0)))
        });
        let over_both = V::splat(simd, 2.0) / (sizes[0] * sizes[1]);
        let [x, y, z] = each!(3, |axis| to[axis] - from[axis]);
        let weights = between.weights(x.mul_add(x, y.mul_add(y, z * z)) * over_both);
        let shares = [weights[0] * (sizes[1] * over_both), weights[1] * (sizes[0] * over_both)];
        let [x, y, z] = each!(3, |axis| from[axis].mul_add(shares[0], to[axis] * shares[1]));
        let turn = [x, y, z, (shares[0] - weights[0]) + (shares[1] - weights[1])];

        // The centre is so nearly of its nominal length that one step of Newton's method normalises it.
        let halves = self.halves();
        let centre = each!(4, |i| V::from_signed(halves[i]));
        let [x, y, z, w] = centre;
        let (squared, nominal) =
            (x.mul_add(x, y * y) + z.mul_add(z, w * w), Centre::UNIT * f64::from(1u32 << HALF_BITS));
        let scale = squared.mul_add((-0.5 / (nominal * nominal * nominal)) as f32, (1.5 / nominal) as f32);
        multiply_rotations(each!(4, |i| centre[i] * scale), turn)
    }
}

/// One key of one track, for what is not done every frame.
pub(super) fn key(storage: &Storage, descriptor: Word, row: u32, is_rotation: bool) -> Quad {
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    let simd = fearless_simd::WasmSimd128::assume_supported();
    #[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
    let simd = fearless_simd::Fallback::new();
    let (descriptor, zero) = (f32x4::splat_quad(simd, descriptor.map(f32::from_bits)), f32x4::splat(simd, 0.0));
    let interval = Interval::new(simd, Keys::new(storage), descriptor, [u32x4::splat(simd, row); 2]);
    let value = if is_rotation { interval.rotation(simd, &Between::new(zero)) } else { interval.vector(simd, zero) };
    value.map(|lanes| lanes[0])
}
