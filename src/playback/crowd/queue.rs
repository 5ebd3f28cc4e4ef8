//! The second pass over a window: delivering its notices in order of time. [`advance`](super::advance) has the words
//! and the whole algorithm.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::shard::{Shard, notice_buffer_size};
use super::slot::fetch_ahead;
use super::wake_up::Window;
use super::{Crowd, Notice};
use crate::playback::slot_set::SHARD;

/// One wake-up of a window, in a word that sorts by time and then by slot.
///
/// From the top, it has the nanoseconds into the window, the slot, and the index of the wake-up's first notice in its
/// shard's buffer. That is [`PENDING`](Self::PENDING) if the slot has yet to be woken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(u64);

impl Entry {
    /// No wake-up's notices start here, since all of them lie within the buffer.
    const PENDING: usize = notice_buffer_size(SHARD);
    const NOTICE_BITS: u32 = usize::BITS - Self::PENDING.leading_zeros();
    const SLOT_BITS: u32 = Crowd::MAX_CAPACITY.ilog2();

    fn buffered(into_window: u64, slot: usize, first_notice: usize) -> Self {
        Self((into_window << Self::SLOT_BITS | slot as u64) << Self::NOTICE_BITS | first_notice as u64)
    }

    fn pending(into_window: u64, slot: usize) -> Self {
        Self::buffered(into_window, slot, Self::PENDING)
    }

    fn into_window(self) -> u64 {
        self.0 >> (Self::SLOT_BITS + Self::NOTICE_BITS)
    }

    fn slot(self) -> usize {
        (self.0 >> Self::NOTICE_BITS) as usize % Crowd::MAX_CAPACITY
    }

    /// Where its notices start in the buffer, unless it is pending.
    fn first_notice(self) -> Option<usize> {
        let index = self.0 as usize % (1 << Self::NOTICE_BITS);
        (index < Self::PENDING).then_some(index)
    }
}

/// The wake-ups of one window, earliest first. It is empty between windows.
#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    /// Those that were known after the first pass. Sorting them once is much quicker than a heap.
    sorted: Vec<Entry>,
    /// Those that were scheduled since.
    late: BinaryHeap<Reverse<Entry>>,
}

impl Queue {
    pub fn grow(&mut self, capacity: usize) {
        // Each shard rounds the size of its buffer up.
        let buffered = notice_buffer_size(capacity) + capacity.div_ceil(SHARD);
        self.sorted.reserve_exact(capacity + buffered);
        self.late.reserve_exact(capacity);
    }

    /// Takes in the wake-ups whose notices the shards have buffered, and those that are still due in the window.
    pub fn fill(&mut self, shards: &mut [Shard], window: &Window<'_>) {
        for (number, shard) in shards.iter_mut().enumerate() {
            let first_slot = number * SHARD;
            let mut first_notice = 0;
            for notices in shard.notices.chunk_by(|a, b| a.index == b.index) {
                let slot = first_slot + usize::from(notices[0].index);
                self.sorted.push(Entry::buffered(notices[0].into_window.into(), slot, first_notice));
                first_notice += notices.len();
            }
            shard.schedule.take_due(window.last, |index, due| {
                self.sorted.push(Entry::pending(due - window.first, first_slot + index));
            });
        }
        self.sorted.sort_unstable();
    }

    /// Gives `visitor` all of the window's notices in order, and empties the queue and the shards' buffers.
    pub fn deliver(&mut self, shards: &mut [Shard], window: &Window<'_>, visitor: &mut dyn FnMut(Notice<'_>)) {
        let bank = window.step.bank;
        let mut taken = 0;
        while let Some(entry) = self.pop(&mut taken, shards) {
            let slot = entry.slot();
            let shard = &mut shards[slot / SHARD];
            let index = slot % SHARD;
            if let Some(first) = entry.first_notice() {
                for buffered in shard.notices[first..].iter().take_while(|next| usize::from(next.index) == index) {
                    visitor(buffered.notice(bank, slot, window.first));
                }
                continue;
            }
            let instant = window.first + entry.into_window();
            let next = if shard.agendas.appointment(index) == Some(instant) {
                shard.keep_appointment(index, instant, window, |notice| visitor(notice.at_slot(slot)))
            } else {
                shard.wake(index, instant, window, |buffered| visitor(buffered.notice(bank, slot, window.first)))
            };
            match next {
                Some(due) if due <= window.last => self.late.push(Reverse(Entry::pending(due - window.first, slot))),
                _ => shard.schedule.set(index, next),
            }
        }
        self.sorted.clear();
        for shard in shards {
            shard.notices.clear();
        }
    }

    /// The earliest entry that is left, when `taken` of the sorted ones are gone.
    #[inline]
    fn pop(&mut self, taken: &mut usize, shards: &[Shard]) -> Option<Entry> {
        let next = self.sorted.get(*taken).copied();
        let late_is_first = self.late.peek().is_some_and(|&Reverse(late)| next.is_none_or(|next| late < next));
        if late_is_first {
            return self.late.pop().map(|Reverse(late)| late);
        }
        // Only a pending entry touches its slot.
        fetch_ahead(*taken, |later| {
            let slot = self.sorted.get(later).filter(|entry| entry.first_notice().is_none())?.slot();
            Some(&shards[slot / SHARD].slots[slot % SHARD])
        });
        *taken += 1;
        next
    }
}
