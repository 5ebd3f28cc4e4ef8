//! Each lane's table of channels or of default values, in whichever form of `bank/node_table.rs` it has.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, each};
use super::memory::{Keys, Values};
use crate::bank::Storage;
use crate::bank::layout::{HALF_BITS, Word};
use crate::bank::node_table::{
    self, NARROW, NARROW_BITS, NARROW_COLUMN_BITS, NARROW_COLUMNS, NARROW_ROTATION, NARROW_SOURCES,
};

#[derive(Clone, Copy)]
pub(super) struct Tables<const N: usize> {
    pub addresses: [u32; N],
    /// The marks that any of them has, and those that all have.
    any_marks: u32,
    all_marks: u32,
}

impl<const N: usize> Tables<N> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new(addresses: [u32; N]) -> Self {
        let marks = node_table::PAGED | NARROW;
        let any_marks = addresses.iter().fold(0, |any, address| any | address) & marks;
        Self { addresses, any_marks, all_marks: addresses.iter().fold(marks, |all, address| all & address) }
    }

    /// The first three numbers of a node's word in each lane, as the bits of floats.
    #[cfg_attr(optimised, inline(always))]
    pub fn words<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        (storage, values, keys): (&Storage, Values, Keys),
        position: usize,
    ) -> [V; 3] {
        let addresses = V::Bits::from_slice(simd, &self.addresses) + position as u32;
        if self.any_marks == 0 {
            let [x, y, z, _] = values.gather(simd, addresses);
            return [x, y, z];
        }
        if self.any_marks != NARROW {
            let words = self.one_by_one(storage, position);
            let [x, y, z, _] = V::transpose_in(simd, |lane| words[lane].map(f32::from_bits));
            return [x, y, z];
        }
        if self.all_marks == NARROW {
            let [numbers, _] = keys.gather::<S, V, N>(simd, addresses - NARROW);
            return widened(simd, numbers);
        }
        let (is_narrow, zero) = (addresses.simd_ge(NARROW), V::Bits::splat(simd, 0));
        let [numbers, _] = keys.gather::<S, V, N>(simd, V::select_bits(is_narrow, addresses - NARROW, zero));
        let narrow: [V; 3] = widened(simd, numbers);
        let whole: [V; 4] = values.gather(simd, V::select_bits(is_narrow, zero, addresses));
        each!(3, |part| is_narrow.select(narrow[part], whole[part]))
    }

    #[cold]
    fn one_by_one(&self, storage: &Storage, position: usize) -> [Word; N] {
        self.addresses.map(|table| node_table::word(storage, table, position))
    }
}

/// The channels in each lane's entry of a narrow table.
#[cfg_attr(optimised, inline(always))]
fn widened<S: Simd, V: Lanes<S, N>, const N: usize>(simd: S, entries: V::Bits) -> [V; 3] {
    if (entries & !NARROW_ROTATION).simd_eq(0).all_true() {
        let at_rest = V::splat(simd, 0.0);
        return [at_rest, channel::<S, V, N>(entries, 1), at_rest];
    }
    each!(3, |part| channel::<S, V, N>(entries, part))
}

#[cfg_attr(optimised, inline(always))]
fn channel<S: Simd, V: Lanes<S, N>, const N: usize>(entries: V::Bits, part: usize) -> V {
    let narrow = entries >> (part as u32 * NARROW_BITS);
    V::from_bits(narrow & NARROW_COLUMNS | (narrow << (HALF_BITS - NARROW_COLUMN_BITS)) & NARROW_SOURCES)
}
