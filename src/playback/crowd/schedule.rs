//! The wake-up time of each of a shard's slots.
//!
//! The times lie in a plain array, so changing one is a store. Above them are the earliest of each 64 and the earliest
//! of all, which let a step pass over whatever has nothing due. Those two are only lower bounds: a time that moves
//! later leaves them as they are, until a step next looks there.

use crate::playback::slot_set::{ROW, SHARD, ones};

const NEVER: u64 = u64::MAX;

#[derive(Clone, Debug)]
pub(super) struct Schedule {
    earliest: u64,
    times: Vec<u64>,
    earliest_in_row: [u64; SHARD / ROW],
}

impl Schedule {
    pub fn new() -> Self {
        Self { earliest: NEVER, times: Vec::new(), earliest_in_row: [NEVER; SHARD / ROW] }
    }

    pub fn grow(&mut self, capacity: usize) {
        self.times.reserve_exact(capacity - self.times.len());
        self.times.resize(capacity, NEVER);
    }

    /// Nothing is due before this.
    #[inline]
    pub fn earliest(&self) -> u64 {
        self.earliest
    }

    #[inline]
    pub fn prefetch(&self, slot: usize) {
        prefetch_index::prefetch_index(&self.times, slot);
    }

    #[inline]
    pub fn get(&self, slot: usize) -> u64 {
        self.times[slot]
    }

    #[inline]
    pub fn set(&mut self, slot: usize, due: Option<u64>) {
        let due = due.unwrap_or(NEVER);
        let in_row = &mut self.earliest_in_row[slot / ROW];
        self.times[slot] = due;
        *in_row = due.min(*in_row);
        self.earliest = due.min(self.earliest);
    }

    /// Gives `take` each slot that is due by `until` with its time, in order of slot. Each must then be
    /// [set](Self::set) again.
    #[inline]
    pub fn take_due(&mut self, until: u64, mut take: impl FnMut(usize, u64)) {
        if self.earliest > until {
            return;
        }
        for (row, (times, earliest)) in self.times.chunks(ROW).zip(&mut self.earliest_in_row).enumerate() {
            if *earliest > until {
                continue;
            }
            // Which are due is as good as random, so they are found without branches. Counted from just after `until`,
            // their times wrap round to the top, where they cannot be the least.
            let mut are_due = 0u64;
            let mut least_wait = NEVER - until - 1;
            for &due in times.iter().rev() {
                let (wait, is_due) = due.overflowing_sub(until + 1);
                are_due = 2 * are_due + u64::from(is_due);
                least_wait = least_wait.min(wait);
            }
            *earliest = until + 1 + least_wait;
            for column in ones(are_due) {
                take(row * ROW + column, times[column]);
            }
        }
        self.earliest = self.earliest_in_row.iter().copied().fold(NEVER, u64::min);
    }
}
