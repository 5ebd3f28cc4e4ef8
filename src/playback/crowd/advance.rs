//! Stepping the clock, as a discrete-event simulation that touches only the instances to which something happens.
//!
//! Each instance has one *wake-up time* in its shard's [schedule](super::schedule): the next instant at which it
//! crosses an event, finishes or changes itself. It is *due* once the clock gets there. *Waking* it plays that one
//! nanosecond, makes a notice of each cue that is crossed, and gives its next wake-up time. A step is cut into short
//! *windows*, each of which starts at the earliest wake-up time, so that time in which nothing is due costs nothing.
//!
//! Notices must be delivered in order of time, but memory is far quicker to go through in order of slot. So a window
//! takes two passes.
//!
//! 1. Each shard [wakes](super::wake_up) its due instances once, in order of slot and on any thread, and *buffers*
//!    their notices. Instances do not affect each other, so the order changes nothing. The buffer has room for a usual
//!    frame.
//! 2. The [queue](super::queue) sorts those wake-ups by time, together with the *pending* ones: those that the buffer
//!    had no room for, the [appointments](super::appointment) of machines, and any further ones of an instance in the same window. It then delivers the buffered notices,
//!    and wakes each pending instance when its time comes.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

#[cfg(feature = "rayon")]
use rayon::prelude::*;

use super::shard::Shard;
use super::wake_up::Window;
use super::{Crowd, Notice};
use crate::error::Result;
use crate::playback::clock::after;
use crate::playback::instance::Step;

/// The nanoseconds of a window, about 67 ms: longer than a frame, and shorter than most gaps between events.
const WINDOW: u64 = 1 << 26;

impl Crowd {
    /// Plays on by `step`, and hands `visitor` every event crossed, every finishing and every state entered.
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
        self.advance_with(step, &mut visitor, |shards, window| {
            for shard in shards {
                shard.wake_and_buffer(window);
            }
        })
    }

    /// [`advance`](Self::advance) with the threads of the current rayon pool. `visitor` still runs on this thread, and
    /// hears the same in the same order.
    ///
    /// # Errors
    /// As for that.
    #[cfg(feature = "rayon")]
    pub fn advance_parallel(&mut self, step: Duration, mut visitor: impl FnMut(Notice<'_>)) -> Result<()> {
        self.advance_with(step, &mut visitor, |shards, window| {
            shards.par_iter_mut().with_max_len(1).for_each(|shard| shard.wake_and_buffer(window));
        })
    }

    /// Plays on by `step` as [`advance`](Self::advance) does, to the same state, but reports nothing. It takes no
    /// longer for an hour's events than for one, though a machine takes each of its transitions.
    ///
    /// # Errors
    /// If that makes more than 292 years in all.
    pub fn skip(&mut self, step: Duration) -> Result<()> {
        self.begin_step(step)?;
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        for shard in &mut self.shards {
            shard.skip(step, self.event_threshold);
        }
        Ok(())
    }

    fn begin_step(&mut self, step: Duration) -> Result<()> {
        let end = after(self.now, step)?;
        self.step_start = self.now;
        self.now = end;
        for shard in &mut self.shards {
            shard.travel_log.clear();
        }
        Ok(())
    }

    /// `first_pass` has every shard wake its due instances and buffer their notices.
    fn advance_with(
        &mut self,
        step: Duration,
        visitor: &mut dyn FnMut(Notice<'_>),
        first_pass: fn(&mut [Shard], &Window<'_>),
    ) -> Result<()> {
        self.begin_step(step)?;
        let mut panic = None;
        let mut guarded_visitor = |notice: Notice<'_>| {
            if panic.is_none() {
                panic = catch_unwind(AssertUnwindSafe(|| visitor(notice))).err();
            }
        };
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        while let Some(window) = next_window(&self.shards, step, self.event_threshold) {
            first_pass(&mut self.shards, &window);
            self.queue.fill(&mut self.shards, &window);
            self.queue.deliver(&mut self.shards, &window, &mut guarded_visitor);
        }
        match panic {
            Some(payload) => resume_unwind(payload),
            None => Ok(()),
        }
    }
}

/// The window that starts at the earliest wake-up time, unless nothing more is due in the step.
fn next_window<'a>(shards: &[Shard], step: Step<'a>, threshold: f32) -> Option<Window<'a>> {
    let first = shards.iter().map(|shard| shard.schedule.earliest()).min()?;
    (first <= step.end).then(|| Window { step, first, last: step.end.min(first + WINDOW), threshold })
}
