//! A cursor for each lane, and the value that they point at.

use fearless_simd::prelude::*;

use super::decode::Interval;
use super::lanes::{Lanes, Quad};
use super::math::{Between, lerp, select};
use super::memory::{Keys, Values};
use super::seek::Cursor;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Cursors<const N: usize> {
    pub rows: [u32; N],
    pub next_rows: [u32; N],
    pub fractions: [f32; N],
    pub tangents: [u32; N],
    pub codes: [[u32; N]; 2],
}

impl<const N: usize> Cursors<N> {
    pub const ZERO: Self =
        Self { rows: [0; N], next_rows: [0; N], fractions: [0.0; N], tangents: [0; N], codes: [[0; N]; 2] };

    #[cfg_attr(optimised, inline(always))]
    pub fn set(&mut self, lane: usize, cursor: Cursor) {
        (self.rows[lane], self.next_rows[lane]) = (cursor.row, cursor.next_row);
        (self.fractions[lane], self.tangents[lane]) = (cursor.fraction, cursor.tangents);
        [self.codes[0][lane], self.codes[1][lane]] = cursor.codes;
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn get(&self, lane: usize) -> Cursor {
        Cursor {
            row: self.rows[lane],
            next_row: self.next_rows[lane],
            fraction: self.fractions[lane],
            tangents: self.tangents[lane],
            codes: [self.codes[0][lane], self.codes[1][lane]],
        }
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn load<S: Simd, V: Lanes<S, N>>(&self, simd: S) -> (V::Bits, V::Bits, V) {
        (
            V::Bits::from_slice(simd, &self.rows),
            V::Bits::from_slice(simd, &self.next_rows),
            V::load_array(simd, self.fractions),
        )
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn load_codes<S: Simd, V: Lanes<S, N>>(&self, simd: S) -> [V::Bits; 2] {
        [V::Bits::from_slice(simd, &self.codes[0]), V::Bits::from_slice(simd, &self.codes[1])]
    }

    /// The value of cursors of any kind, whose rows have had their columns added.
    #[cfg_attr(optimised, inline(always))]
    pub fn value<S: Simd, V: Lanes<S, N>>(&self, simd: S, values: Values, keys: Keys, is_rotation: bool) -> [V; 4] {
        let (mut value, codes) =
            (interpolate(simd, values, self.load(simd), is_rotation), self.load_codes::<S, V>(simd));
        if codes[0].simd_ne(0).any_true() {
            let (rows, _, fractions) = self.load::<S, V>(simd);
            value = or_decoded(simd, keys, values.gather(simd, rows), codes, fractions, is_rotation, value);
        }
        for lane in (0..N).filter(|&lane| self.tangents[lane] != 0) {
            let spline: Quad = self.get(lane).spline(values.all(), is_rotation);
            (0..4).for_each(|part| value[part][lane] = spline[part]);
        }
        value
    }
}

/// The value between two plain words in each lane.
#[cfg_attr(optimised, inline(always))]
pub(super) fn interpolate<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    values: Values,
    (from, to, fraction): (V::Bits, V::Bits, V),
    is_rotation: bool,
) -> [V; 4] {
    let (from, to) = (values.gather(simd, from), values.gather(simd, to));
    if is_rotation { Between::new(fraction).slerp(simd, from, to, None) } else { lerp(from, to, fraction) }
}

/// `others`, but in lanes that have rows of codes, what those decode to. Only those lanes' words are descriptors.
#[cfg_attr(optimised, inline(always))]
pub(super) fn or_decoded<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    keys: Keys,
    words: [V; 4],
    codes: [V::Bits; 2],
    fraction: V,
    is_rotation: bool,
    others: [V; 4],
) -> [V; 4] {
    let is_coded = codes[0].simd_ne(0);
    let interval = Interval::in_lanes(simd, keys, words, codes, is_coded);
    let decoded =
        if is_rotation { interval.rotation(simd, &Between::new(fraction)) } else { interval.vector(simd, fraction) };
    select(is_coded, decoded, others)
}
