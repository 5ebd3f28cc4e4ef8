//! The short cuts for rotations in a clip's busiest timeline, which is nearly all that a crowd samples.
//!
//! Every node shares that timeline's cursors, so slerp's coefficients are worked out once, as a [`Between`]. A rotation then
//! takes two gathers and a short series, or if it is coded, a descriptor and its two rows of bits.

use fearless_simd::prelude::*;

use super::{Busiest, Playhead};
use crate::bank::layout::{HALF_BITS, HALF_MASK, source};
use crate::cpu::decode::Interval;
use crate::cpu::lanes::Lanes;
use crate::cpu::math::{Between, select};

impl<const N: usize> Playhead<'_, N> {
    /// Where each lane is in its clip's busiest timeline.
    #[cfg_attr(optimised, inline(always))]
    pub fn between<S: Simd, V: Lanes<S, N>>(&self, simd: S) -> Between<V> {
        Between::new(V::load_array(simd, self.cursors[0].fractions))
    }

    /// Whether to ask for rotations as `CODED`. Each kind of batch has loops of its own, so that neither has the other's code.
    #[cfg_attr(optimised, inline(always))]
    pub fn is_coded(&self) -> bool {
        matches!(self.busiest, Busiest::Coded | Busiest::OneSegment)
    }

    /// Samples a rotation that every lane shares. It writes where a result would be, since to return one that may come
    /// from another function would take it through the stack.
    #[cfg_attr(optimised, inline(always))]
    pub fn uniform_rotation<S: Simd, V: Lanes<S, N>, const CODED: bool>(
        &self,
        simd: S,
        channel: u32,
        rest: u32,
        between: &Between<V>,
        out: &mut [V; 4],
    ) {
        let ((source, column), cursors) = (source::split(channel), &self.cursors[0]);
        let (rows, next_rows, _) = cursors.load::<S, V>(simd);
        if source < source::FIRST_TIMELINE {
            *out = self.uniform_still(simd, channel, rest);
        } else if source > source::FIRST_TIMELINE || self.busiest == Busiest::Other {
            self.any_rotation(simd, V::Bits::splat(simd, channel), rest, out);
        } else if CODED {
            let descriptor = match self.busiest {
                Busiest::OneSegment => V::splat_quad(simd, self.values.quad(cursors.rows[0] + column)),
                _ => self.values.gather(simd, rows + column),
            };
            *out = Interval::new(simd, self.keys, descriptor, cursors.load_codes::<S, V>(simd)).rotation(simd, between);
        } else {
            let (from, to) = (self.values.gather(simd, rows + column), self.values.gather(simd, next_rows + column));
            *out = between.slerp(simd, from, to, None);
        }
    }

    /// The same for a rotation of each lane's own. Lanes where it is still read one row as both of their keys.
    #[cfg_attr(optimised, inline(always))]
    pub fn mixed_rotation<S: Simd, V: Lanes<S, N>, const CODED: bool>(
        &self,
        simd: S,
        channels: V::Bits,
        rest: u32,
        between: &Between<V>,
        out: &mut [V; 4],
    ) {
        let (sources, columns) = (channels >> HALF_BITS, channels & HALF_MASK);
        if self.busiest == Busiest::Other || (self.timelines > 1 && sources.simd_gt(source::FIRST_TIMELINE).any_true())
        {
            return self.any_rotation(simd, channels, rest, out);
        }
        let (still, is_keyed) = (self.still_rows::<S, V>(simd, sources, rest), sources.simd_eq(source::FIRST_TIMELINE));
        let (rows, next_rows, _) = self.cursors[0].load::<S, V>(simd);
        let from = self.values.gather(simd, V::select_bits(is_keyed, rows, still) + columns);
        if !is_keyed.any_true() {
            *out = from;
        } else if CODED {
            // In the keyed lanes, `from` is a descriptor and not a value.
            let interval =
                Interval::in_lanes(simd, self.keys, from, self.cursors[0].load_codes::<S, V>(simd), is_keyed);
            *out = select(is_keyed, interval.rotation(simd, between), from);
        } else {
            let to = self.values.gather(simd, V::select_bits(is_keyed, next_rows, still) + columns);
            *out = between.slerp(simd, from, to, Some(!is_keyed));
        }
    }

    /// For rotations in splines or the less busy timelines, out of line so that the usual path stays short.
    #[inline(never)]
    fn any_rotation<S: Simd, V: Lanes<S, N>>(&self, simd: S, channels: V::Bits, rest: u32, out: &mut [V; 4]) {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || *out = self.mixed_value(simd, channels, rest, true),
        );
    }
}
