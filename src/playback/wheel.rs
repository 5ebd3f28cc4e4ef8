//! When each instance next needs attention: a hierarchical timing wheel (Varghese and Lauck, 1987).
//!
//! Time is counted in *ticks*, and a tick's number is written in base 64. The wheel has a *level* for each digit, with
//! a list for each of its 64 values. An instance waits at the highest level at which its tick differs from the present
//! one, in the list for its digit there. When the present reaches that list, its instances are shared out over the
//! lower levels, and those of the very tick go into a heap that puts them in order. A bit for each list says whether it
//! has anyone, so the next is found without looking at the empty ones. Scheduling and cancelling take constant time,
//! and so does a step in which nothing is due, however many wait.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use prefetch_index::prefetch_index;

/// A tick is 2^20 ns, about a millisecond.
const TICK_BITS: u32 = 20;
const DIGIT_BITS: u32 = 6;
/// The lists of a level, each with a bit in a `u64`.
const LISTS: u64 = 1 << DIGIT_BITS;
/// Enough digits for any tick.
const LEVELS: usize = (u64::BITS - TICK_BITS).div_ceil(DIGIT_BITS) as usize;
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

/// An appointment in the present tick, which sorts by its time and then its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Ready(u64);

impl Ready {
    fn new(due: u64, slot: u32) -> Self {
        Self((due % (1 << TICK_BITS)) << u32::BITS | u64::from(slot))
    }

    fn due(self, tick: u64) -> u64 {
        tick << TICK_BITS | self.0 >> u32::BITS
    }

    fn slot(self) -> u32 {
        self.0 as u32
    }
}

/// The number of a level's list for a digit.
fn list_of(level: usize, digit: u64) -> usize {
    level * LISTS as usize + digit as usize
}

#[derive(Clone, Debug)]
pub(super) struct Wheel {
    entries: Vec<Entry>,
    heads: Vec<[u32; STRANDS]>,
    /// A bit for each list that is not empty.
    occupied: [u64; LEVELS],
    tick: u64,
    /// What is due in the present tick, while a step is being taken.
    ready: BinaryHeap<Reverse<Ready>>,
}

impl Wheel {
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            heads: vec![[NONE; STRANDS]; LEVELS * LISTS as usize],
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
                if self.heads[list] == [NONE; STRANDS] {
                    let (level, digit) = (list / LISTS as usize, list % LISTS as usize);
                    self.occupied[level] &= !(1 << digit);
                }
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
            self.ready.push(Reverse(Ready::new(due, slot)));
        } else {
            self.link(slot, due);
        }
    }

    #[inline]
    fn link(&mut self, slot: u32, due: u64) {
        let tick = due >> TICK_BITS;
        // The present tick differs in no digit, and waits at the lowest level.
        let level = (tick ^ self.tick).max(1).ilog2() / DIGIT_BITS;
        let digit = (tick >> (level * DIGIT_BITS)) % LISTS;
        let list = list_of(level as usize, digit);
        let next = std::mem::replace(&mut self.heads[list][slot as usize % STRANDS], slot);
        self.entries[slot as usize] = Entry { due, next, previous: HEAD | list as u32 };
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
            self.ready.iter().for_each(|&Reverse(ready)| soon(ready.slot()));
        }
        self.ready.pop().map(|Reverse(ready)| (ready.due(self.tick), ready.slot()))
    }

    /// Moves the present on, list by list, until something is ready or `until` is reached.
    fn refill(&mut self, until: u64) {
        let last_tick = until >> TICK_BITS;
        while self.ready.is_empty() {
            let Some(level) = self.occupied.iter().position(|&lists| lists != 0) else { break };
            let (digit, shift) = (u64::from(self.occupied[level].trailing_zeros()), level as u32 * DIGIT_BITS);
            // The list's first tick has the present's higher digits, its own, and then zeros.
            let higher_digits = (self.tick >> shift) / LISTS;
            let start = (higher_digits * LISTS + digit) << shift;
            if start > last_tick {
                break;
            }
            self.tick = start;
            self.occupied[level] &= !(1 << digit);
            let mut strands = std::mem::replace(&mut self.heads[list_of(level, digit)], [NONE; STRANDS]);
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
