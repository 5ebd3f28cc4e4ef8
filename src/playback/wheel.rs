//! When each instance next needs attention: a hierarchical timing wheel (Varghese and Lauck, 1987).
//!
//! An instance waits in a list chosen by the highest digit in which its time differs from the present, and moves
//! down a level as that digit comes round. Scheduling and cancelling take constant time, and so does a step in which
//! nothing is due, however many wait.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A tick is 2^20 ns, about a millisecond.
const TICK_BITS: u32 = 20;
const DIGIT_BITS: u32 = 6;
const LEVELS: usize = 8;

const NONE: u32 = u32::MAX;
/// Set in `previous` of a list's first entry, above the number of the list.
const HEAD: u32 = 1 << 31;

#[derive(Clone, Copy, Debug)]
struct Entry {
    due: u64,
    next: u32,
    previous: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Wheel {
    entries: Vec<Entry>,
    heads: Vec<u32>,
    /// A bit for each list that is not empty.
    occupied: [u64; LEVELS],
    tick: u64,
    /// What is due in the present tick, while a step is being taken.
    ready: BinaryHeap<Reverse<u128>>,
}

impl Wheel {
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            heads: vec![NONE; LEVELS << DIGIT_BITS],
            occupied: [0; LEVELS],
            tick: 0,
            ready: BinaryHeap::new(),
        }
    }

    pub fn grow(&mut self, capacity: usize) {
        self.entries.reserve_exact(capacity - self.entries.len());
        self.entries.resize(capacity, Entry { due: 0, next: NONE, previous: NONE });
        self.ready.reserve_exact(capacity);
    }

    /// Moves or cancels a slot's appointment, between steps.
    pub fn reschedule(&mut self, slot: u32, due: Option<u64>) {
        let Entry { next, previous, .. } = self.entries[slot as usize];
        if previous != NONE {
            if previous & HEAD == 0 {
                self.entries[previous as usize].next = next;
            } else {
                let list = (previous & !HEAD) as usize;
                self.heads[list] = next;
                self.occupied[list >> DIGIT_BITS] &= !(u64::from(next == NONE) << (list % 64));
            }
            if next != NONE {
                self.entries[next as usize].previous = previous;
            }
            self.entries[slot as usize].previous = NONE;
        }
        if let Some(due) = due {
            self.link(slot, due);
        }
    }

    /// Gives a slot that has no appointment one, during a step that ends at `until`.
    #[inline]
    pub fn schedule(&mut self, slot: u32, due: u64, until: u64) {
        if due <= until && due >> TICK_BITS == self.tick {
            self.entries[slot as usize].previous = NONE;
            self.ready.push(Reverse(u128::from(due) << 32 | u128::from(slot)));
        } else {
            self.link(slot, due);
        }
    }

    #[inline]
    fn link(&mut self, slot: u32, due: u64) {
        let tick = due >> TICK_BITS;
        let level = ((tick ^ self.tick) | 1).ilog2() / DIGIT_BITS;
        let digit = (tick >> (level * DIGIT_BITS)) % 64;
        let list = level << DIGIT_BITS | digit as u32;
        let next = std::mem::replace(&mut self.heads[list as usize], slot);
        self.entries[slot as usize] = Entry { due, next, previous: HEAD | list };
        if next != NONE {
            self.entries[next as usize].previous = slot;
        }
        self.occupied[level as usize] |= 1 << digit;
    }

    /// Takes the earliest appointment up to `until`, the lowest slot first among equals.
    #[inline]
    pub fn pop(&mut self, until: u64) -> Option<(u64, u32)> {
        if self.ready.is_empty() {
            self.refill(until);
        }
        self.ready.pop().map(|Reverse(key)| ((key >> 32) as u64, key as u32))
    }

    fn refill(&mut self, until: u64) {
        let last_tick = until >> TICK_BITS;
        while self.ready.is_empty() {
            let Some(level) = self.occupied.iter().position(|&lists| lists != 0) else { break };
            let (digit, shift) = (self.occupied[level].trailing_zeros(), level as u32 * DIGIT_BITS);
            let start = (self.tick >> shift & !63 | u64::from(digit)) << shift;
            if start > last_tick {
                break;
            }
            self.tick = start;
            self.occupied[level] &= !(1 << digit);
            let mut slot = std::mem::replace(&mut self.heads[level << DIGIT_BITS | digit as usize], NONE);
            while slot != NONE {
                let Entry { due, next, .. } = self.entries[slot as usize];
                self.schedule(slot, due, until);
                slot = next;
            }
            // What is left of the last tick went back into its list, and belongs to a later step.
            if start == last_tick {
                return;
            }
        }
        if self.ready.is_empty() {
            self.tick = last_tick;
        }
    }
}
