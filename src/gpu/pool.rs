//! Room for the states that a crowd's instances have after their first.
//!
//! The *pool* is one array of states. An instance gets a *span* of it, as long as it needs, and keeps that until it needs
//! more, or none. The same span of the layer buffer takes its layer records. A span that is given back waits in a list for
//! its length. Spans are never joined, so the pool can fill with gaps: then it is cleared, and everything is sent again.

use prefetch_index::prefetch_index;

use super::states::MOST_OTHERS;

#[derive(Clone, Copy, Debug, Default)]
struct Span {
    first: u32,
    length: u32,
}

#[derive(Debug)]
pub(crate) struct Pool {
    by_slot: Vec<Span>,
    /// Where the free spans of each length start.
    free: [Vec<u32>; MOST_OTHERS + 1],
    end: usize,
    capacity: usize,
}

impl Pool {
    pub fn new(slots: usize, capacity: usize) -> Self {
        Self { by_slot: vec![Span::default(); slots], free: Default::default(), end: 0, capacity }
    }

    pub fn clear(&mut self) {
        self.by_slot.fill(Span::default());
        for starts in &mut self.free {
            starts.clear();
        }
        self.end = 0;
    }

    /// No state from here on has been used.
    pub fn end(&self) -> usize {
        self.end
    }

    /// The most states that it holds.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Starts to fetch what a slot's reservation will need.
    #[inline]
    pub fn prefetch(&self, slot: usize) {
        prefetch_index(&self.by_slot, slot);
    }

    /// The start of a span of `length` states for a slot. If there is no room, the slot keeps what it has.
    #[inline]
    pub fn reserve(&mut self, slot: usize, length: usize) -> Option<u32> {
        let old = self.by_slot[slot];
        if (1..=old.length as usize).contains(&length) {
            return Some(old.first);
        }
        let first = match self.free[length].pop() {
            Some(first) => first,
            None if self.end + length > self.capacity => return None,
            None => {
                self.end += length;
                (self.end - length) as u32
            }
        };
        if old.length > 0 {
            self.free[old.length as usize].push(old.first);
        }
        self.by_slot[slot] = Span { first, length: length as u32 };
        Some(first)
    }
}
