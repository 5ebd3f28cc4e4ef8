//! Stepping the clock, and touching only the instances to which something happens.
//!
//! Each instance has one *appointment*: the next instant at which it crosses an event, finishes or changes itself.
//! Keeping one reports what that one nanosecond crosses, and makes the next. A step is cut into short windows, and
//! passes over those with nothing due. In each, the shards first keep what they can [early](super::hearing). What they
//! heard and the appointments that are left are then sorted into *turns*. An appointment that is made for the same
//! window after that waits in a heap, which is merged in.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

#[cfg(feature = "rayon")]
use rayon::prelude::*;

use super::hearing::Window;
use super::shard::{Shard, Step, room_to_put_by};
use super::slot::fetch_ahead;
use super::{Crowd, Notice};
use crate::error::Result;
use crate::playback::clock::after;
use crate::playback::slot_set::SHARD;

/// The nanoseconds of a window, about 67 ms: longer than a frame, and shorter than most gaps between events.
const WINDOW: u64 = 1 << 26;

/// An appointment's notices start before this place among those that a shard has put by.
const MOST_PUT_BY: usize = room_to_put_by(SHARD);

/// Something of a slot's in a window, which sorts by its time and then its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Turn(u64);

impl Turn {
    const PLACE_BITS: u32 = usize::BITS - MOST_PUT_BY.leading_zeros();
    const SLOT_BITS: u32 = Crowd::MAX_CAPACITY.ilog2();

    /// `heard` is where its notices start among those that the shard put by, if the appointment has been kept.
    fn new(into_window: u64, slot: usize, heard: Option<usize>) -> Self {
        let place = heard.unwrap_or(MOST_PUT_BY) as u64;
        Self((into_window << Self::SLOT_BITS | slot as u64) << Self::PLACE_BITS | place)
    }

    fn into_window(self) -> u64 {
        self.0 >> (Self::SLOT_BITS + Self::PLACE_BITS)
    }

    fn slot(self) -> usize {
        (self.0 >> Self::PLACE_BITS) as usize % Crowd::MAX_CAPACITY
    }

    fn heard(self) -> Option<usize> {
        Some(self.0 as usize % (1 << Self::PLACE_BITS)).filter(|&place| place < MOST_PUT_BY)
    }
}

/// The turns of the window in hand. There are none between steps.
#[derive(Clone, Debug, Default)]
pub(super) struct Turns {
    sorted: Vec<Turn>,
    late: BinaryHeap<Reverse<Turn>>,
}

impl Turns {
    pub fn grow(&mut self, capacity: usize) {
        self.sorted.reserve_exact(capacity + room_to_put_by(capacity));
        self.late.reserve_exact(capacity);
    }

    fn gather(&mut self, shards: &mut [Shard], window: &Window<'_>) {
        for (shard, base) in shards.iter_mut().zip((0..).step_by(SHARD)) {
            let mut place = 0;
            for own in shard.heard.chunk_by(|a, b| a.index == b.index) {
                self.sorted.push(Turn::new(own[0].into_window.into(), base + usize::from(own[0].index), Some(place)));
                place += own.len();
            }
            let add = |index, due| self.sorted.push(Turn::new(due - window.first, base + index, None));
            shard.agenda.take_due(window.last, add);
        }
        self.sorted.sort_unstable();
    }

    fn take_all(&mut self, shards: &mut [Shard], window: &Window<'_>, visitor: &mut dyn FnMut(Notice<'_>)) {
        let (bank, mut taken) = (window.step.bank, 0);
        while let Some(turn) = self.next(&mut taken, shards) {
            let (slot, instant) = (turn.slot(), window.first + turn.into_window());
            let (shard, index) = (&mut shards[slot / SHARD], slot % SHARD);
            if let Some(place) = turn.heard() {
                let own = shard.heard[place..].iter().take_while(|heard| usize::from(heard.index) == index);
                own.for_each(|heard| visitor(heard.notice(bank, slot, window.first)));
                continue;
            }
            match shard
                .keep_appointment(index, instant, window, |heard| visitor(heard.notice(bank, slot, window.first)))
            {
                Some(due) if due <= window.last => self.late.push(Reverse(Turn::new(due - window.first, slot, None))),
                due => shard.agenda.set(index, due),
            }
        }
        self.sorted.clear();
        shards.iter_mut().for_each(|shard| shard.heard.clear());
    }

    /// The earliest turn that is left, when `taken` of the sorted ones are gone.
    #[inline]
    fn next(&mut self, taken: &mut usize, shards: &[Shard]) -> Option<Turn> {
        let next = self.sorted.get(*taken).copied();
        if self.late.peek().is_some_and(|&Reverse(late)| next.is_none_or(|next| late < next)) {
            return self.late.pop().map(|Reverse(late)| late);
        }
        fetch_ahead(*taken, |ahead| {
            let slot = self.sorted.get(ahead).filter(|turn| turn.heard().is_none())?.slot();
            Some(&shards[slot / SHARD].slots[slot % SHARD])
        });
        *taken += 1;
        next
    }
}

impl Crowd {
    /// Plays on by `step`, and hands `visitor` every event crossed and every finishing.
    ///
    /// They come in order of instant (to the nanosecond), then slot, then layer, then crossing. That order, and the
    /// state afterwards, do not depend on how time is cut into steps. To change the crowd by what you hear,
    /// [keep](Notice::keep) the notices until the step is over.
    ///
    /// If `visitor` panics, it hears no more of this step. The step is still finished before the panic goes on, so a
    /// program that catches it has a whole crowd.
    ///
    /// # Errors
    /// If that makes more than 292 years in all.
    pub fn advance(&mut self, step: Duration, mut visitor: impl FnMut(Notice<'_>)) -> Result<()> {
        self.advance_with(step, &mut visitor, keep_early)
    }

    /// [`advance`](Self::advance) with the threads of the current rayon pool. `visitor` still runs on this thread, and
    /// hears the same in the same order.
    ///
    /// # Errors
    /// As for that.
    #[cfg(feature = "rayon")]
    pub fn advance_parallel(&mut self, step: Duration, mut visitor: impl FnMut(Notice<'_>)) -> Result<()> {
        self.advance_with(step, &mut visitor, |shards, window| {
            shards.par_iter_mut().with_max_len(1).for_each(|shard| shard.keep_early(window));
        })
    }

    /// Plays on by `step` as [`advance`](Self::advance) does, to the same state, but reports nothing. It takes no longer
    /// for an hour's events than for one.
    ///
    /// # Errors
    /// If that makes more than 292 years in all.
    pub fn skip(&mut self, step: Duration) -> Result<()> {
        self.begin_step(step)?;
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        self.shards.iter_mut().for_each(|shard| shard.skip(step));
        Ok(())
    }

    fn begin_step(&mut self, step: Duration) -> Result<()> {
        (self.step_start, self.now) = (self.now, after(self.now, step)?);
        self.shards.iter_mut().for_each(|shard| shard.has_kept.clear());
        Ok(())
    }

    fn advance_with(
        &mut self,
        step: Duration,
        visitor: &mut dyn FnMut(Notice<'_>),
        keep_early: fn(&mut [Shard], &Window<'_>),
    ) -> Result<()> {
        self.begin_step(step)?;
        let mut panic = None;
        let mut guarded = |notice: Notice<'_>| {
            if panic.is_none() {
                panic = catch_unwind(AssertUnwindSafe(|| visitor(notice))).err();
            }
        };
        let (step, shards) = (Step { bank: &self.bank, start: self.step_start, end: self.now }, &mut self.shards);
        while let Some(first) = shards.iter().map(|shard| shard.agenda.earliest()).min().filter(|&due| due <= step.end)
        {
            let window = Window { step, first, last: step.end.min(first + WINDOW), threshold: self.event_threshold };
            keep_early(shards, &window);
            self.turns.gather(shards, &window);
            self.turns.take_all(shards, &window, &mut guarded);
        }
        panic.map_or(Ok(()), |payload| resume_unwind(payload))
    }
}

fn keep_early(shards: &mut [Shard], window: &Window<'_>) {
    shards.iter_mut().for_each(|shard| shard.keep_early(window));
}
