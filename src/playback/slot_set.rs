//! A set of one shard's slots, which costs nothing to go through or to clear while it is empty.

/// The slots that share a word.
pub(crate) const ROW: usize = u64::BITS as usize;
/// The slots of a shard.
pub(crate) const SHARD: usize = ROW * ROW;

#[derive(Clone, Debug)]
pub(crate) struct SlotSet {
    /// A bit for each row that has any.
    occupied: u64,
    rows: [u64; SHARD / ROW],
}

impl SlotSet {
    pub const EMPTY: Self = Self { occupied: 0, rows: [0; SHARD / ROW] };

    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.rows[slot / ROW] >> (slot % ROW) & 1 == 1
    }

    #[inline]
    pub fn insert(&mut self, slot: usize) {
        self.rows[slot / ROW] |= 1 << (slot % ROW);
        self.occupied |= 1 << (slot / ROW);
    }

    pub fn remove(&mut self, slot: usize) {
        self.rows[slot / ROW] &= !(1 << (slot % ROW));
    }

    #[inline]
    pub fn clear(&mut self) {
        for row in ones(std::mem::take(&mut self.occupied)) {
            self.rows[row] = 0;
        }
    }

    #[cfg(gpu)]
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        ones(self.occupied).flat_map(|row| ones(self.rows[row]).map(move |column| row * ROW + column))
    }
}

/// The indices of the set bits, lowest first.
#[inline]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(index)
    })
}
