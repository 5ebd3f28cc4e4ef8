//! When each instance next needs attention: a hierarchical timing wheel (Varghese and Lauck, 1987).
//!
//! An instance waits in a list chosen by the highest digit in which its time differs from the present, and moves
//! down a level as that digit comes round. Scheduling and cancelling take constant time, and so does a step in which
//! nothing is due, however many wait.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use prefetch_index::prefetch_index;

/// A tick is 2^20 ns, about a millisecond.
const TICK_BITS: u32 = 20;
const DIGIT_BITS: u32 = 6;
const LEVELS: usize = 8;
/// Each list is this many strands, followed side by side so that their cache misses overlap.
const STRANDS: usize = 16;

const NONE: u32 = u32::MAX;
/// Set in `previous` of a strand's first entry, above the number of the list.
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
    heads: Vec<[u32; STRANDS]>,
    /// A bit for each list that is not empty.
    occupied: [u64; LEVELS],
    tick: u64,
    /// What is due in the present tick, while a step is being taken: the time within the tick, above the slot.
    ready: BinaryHeap<Reverse<u64>>,
}

impl Wheel {
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            heads: vec![[NONE; STRANDS]; LEVELS << DIGIT_BITS],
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
                self.heads[list][slot as usize % STRANDS] = next;
                self.occupied[list >> DIGIT_BITS] &= !(u64::from(self.heads[list] == [NONE; STRANDS]) << (list % 64));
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
            self.ready.push(Reverse((due % (1 << TICK_BITS)) << 32 | u64::from(slot)));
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
        let next = std::mem::replace(&mut self.heads[list as usize][slot as usize % STRANDS], slot);
        self.entries[slot as usize] = Entry { due, next, previous: HEAD | list };
        if next != NONE {
            self.entries[next as usize].previous = slot;
        }
        self.occupied[level as usize] |= 1 << digit;
    }

    /// Takes the earliest appointment up to `until`, the lowest slot first among equals. `soon` hears of slots a
    /// little before their turn.
    #[inline]
    pub fn pop(&mut self, until: u64, soon: impl Fn(u32)) -> Option<(u64, u32)> {
        if self.ready.is_empty() {
            self.refill(until);
            self.ready.iter().for_each(|&Reverse(key)| soon(key as u32));
        }
        self.ready.pop().map(|Reverse(key)| (self.tick << TICK_BITS | key >> 32, key as u32))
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
            let mut strands = std::mem::replace(&mut self.heads[level << DIGIT_BITS | digit as usize], [NONE; STRANDS]);
            while strands != [NONE; STRANDS] {
                for slot in strands.iter_mut().filter(|slot| **slot != NONE) {
                    let Entry { due, next, .. } = self.entries[*slot as usize];
                    if next != NONE {
                        prefetch_index(&self.entries, next as usize);
                    }
                    self.schedule(std::mem::replace(slot, next), due, until);
                }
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
