//! The short cuts for translations and scales, and for rotations outside the busiest timeline.
//!
//! These choose among the open timelines' cursors for all lanes at once, and search nothing.

use fearless_simd::prelude::*;

use super::{OPEN_TIMELINES, Playhead};
use crate::bank::layout::{HALF_BITS, HALF_MASK, source};
use crate::cpu::cursors::{interpolate, or_decoded};
use crate::cpu::lanes::Lanes;

impl<const N: usize> Playhead<'_, N> {
    /// A translation or scale that every lane shares.
    #[cfg_attr(optimised, inline(always))]
    pub fn uniform_vector<S: Simd, V: Lanes<S, N>>(&self, simd: S, channel: u32, rest: u32) -> [V; 4] {
        let (source, column) = source::split(channel);
        let Some(timeline) = source.checked_sub(source::FIRST_TIMELINE) else {
            return self.uniform_still(simd, channel, rest);
        };
        match self.cursors.get(timeline as usize) {
            // The lanes share the timeline, so lane 0 tells whether it is a spline, or coded.
            Some(cursors) if cursors.tangents[0] == 0 => {
                let (rows, next_rows, fractions) = cursors.load::<S, V>(simd);
                if cursors.codes[0][0] != 0 {
                    return self.decode_vectors(
                        simd,
                        rows + column,
                        rows + column,
                        cursors.load_codes::<S, V>(simd),
                        fractions,
                    );
                }
                interpolate(simd, self.values, (rows + column, next_rows + column, fractions), false)
            }
            _ => self.sample_any(simd, &[channel; N], rest, false),
        }
    }

    /// A channel of each lane's own: a translation or scale, or a rotation that the short cuts have handed on.
    #[cfg_attr(optimised, inline(always))]
    pub fn mixed_value<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        channels: V::Bits,
        rest: u32,
        is_rotation: bool,
    ) -> [V; 4] {
        let (sources, columns) = (channels >> HALF_BITS, channels & HALF_MASK);
        if sources.simd_eq(source::REST).all_true() {
            return V::splat_quad(simd, self.values.quad(rest));
        }
        if self.timelines > OPEN_TIMELINES || self.has_splines || (self.has_codes && is_rotation) {
            return self.sample_any(simd, &std::array::from_fn(|lane| channels[lane]), rest, is_rotation);
        }
        // Every lane starts as if it were still, and each open timeline then takes the lanes whose source it is.
        let still = self.still_rows::<S, V>(simd, sources, rest);
        let (mut rows, mut next_rows, mut fractions) = (still, still, V::splat(simd, 0.0));
        let mut codes = [V::Bits::splat(simd, 0); 2];
        for (cursors, source) in self.cursors[..self.timelines].iter().zip(source::FIRST_TIMELINE..) {
            let (here, (its_rows, its_next_rows, its_fractions)) =
                (sources.simd_eq(source), cursors.load::<S, V>(simd));
            (rows, next_rows) = (V::select_bits(here, its_rows, rows), V::select_bits(here, its_next_rows, next_rows));
            fractions = here.select(its_fractions, fractions);
            if self.has_codes {
                let [from, to] = cursors.load_codes::<S, V>(simd);
                codes = [V::select_bits(here, from, codes[0]), V::select_bits(here, to, codes[1])];
            }
        }
        if self.has_codes && codes[0].simd_ne(0).any_true() {
            return self.decode_vectors(simd, rows + columns, next_rows + columns, codes, fractions);
        }
        // No lane is between two keys.
        if rows.simd_eq(next_rows).all_true() {
            return self.values.gather(simd, rows + columns);
        }
        interpolate(simd, self.values, (rows + columns, next_rows + columns, fractions), is_rotation)
    }

    /// Vectors of which some are compressed, out of line so that an exact bank's path stays short.
    #[inline(never)]
    fn decode_vectors<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        from: V::Bits,
        to: V::Bits,
        codes: [V::Bits; 2],
        fractions: V,
    ) -> [V; 4] {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let words = self.values.gather(simd, from);
                let others = match from.simd_eq(to).all_true() {
                    true => words,
                    false => interpolate(simd, self.values, (from, to, fractions), false),
                };
                or_decoded(simd, self.keys, words, codes, fractions, false, others)
            },
        )
    }
}
