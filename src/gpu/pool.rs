//! Room in the pool for the states that an instance has after its first.
//!
//! An instance gets a *run* of as many places as it needs, and keeps it until it needs more, or none. The same places
//! of the layer buffer take its layer records. A run that is given back waits in a list for its length. Runs are never
//! joined, so the pool can fill with gaps: then it is cleared, and everything is sent again.

use prefetch_index::prefetch_index;

use super::states::MOST_OTHERS;

/// Slots come in order, often a good few apart, so a run is fetched this many slots before it may be needed.
const SLOTS_AHEAD: usize = 128;

#[derive(Clone, Copy, Debug, Default)]
struct Run {
    first: u32,
    length: u32,
}

#[derive(Debug)]
pub(crate) struct Runs {
    by_slot: Vec<Run>,
    /// Where the free runs of each length start.
    free: [Vec<u32>; MOST_OTHERS + 1],
    /// No place from here on has been used.
    end: usize,
    places: usize,
}

impl Runs {
    pub fn new(slots: usize, places: usize) -> Self {
        Self { by_slot: vec![Run::default(); slots], free: Default::default(), end: 0, places }
    }

    pub fn clear(&mut self) {
        self.by_slot.fill(Run::default());
        self.free.iter_mut().for_each(Vec::clear);
        self.end = 0;
    }

    pub fn end(&self) -> usize {
        self.end
    }

    pub fn places(&self) -> usize {
        self.places
    }

    /// The first of `length` places for a slot. If there is no room, the slot keeps what it has.
    #[inline]
    pub fn reserve(&mut self, slot: usize, length: usize) -> Option<u32> {
        prefetch_index(&self.by_slot, slot + SLOTS_AHEAD);
        let old = self.by_slot[slot];
        if (1..=old.length as usize).contains(&length) {
            return Some(old.first);
        }
        let first = match self.free[length].pop() {
            Some(first) => first,
            None if self.end + length > self.places => return None,
            None => {
                self.end += length;
                (self.end - length) as u32
            }
        };
        if old.length > 0 {
            self.free[old.length as usize].push(old.first);
        }
        self.by_slot[slot] = Run { first, length: length as u32 };
        Some(first)
    }
}
