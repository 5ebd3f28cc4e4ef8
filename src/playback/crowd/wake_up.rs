//! Waking the instances of one shard. [`advance`](super::advance) has the words and the whole algorithm.

use smallvec::SmallVec;

use super::notice::BufferedNotice;
use super::shard::{Shard, notice_buffer_size};
use super::slot::fetch_ahead;
use crate::playback::Cue;
use crate::playback::instance::Step;
use crate::playback::leaf::Leaf;
use crate::playback::slot_set::SHARD;

/// A span of a step, from its `first` instant up to and including its `last`.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub step: Step<'a>,
    pub first: u64,
    pub last: u64,
    /// The crowd's [for events](super::Crowd::set_event_threshold).
    pub threshold: f32,
}

impl Shard {
    /// The first pass over a window: wakes each slot that is due in it once, and buffers the notices. A slot stays
    /// due if the buffer may lack the room for all of its own, or if it has an [appointment](super::appointment).
    pub fn wake_and_buffer(&mut self, window: &Window<'_>) {
        let mut notices = std::mem::take(&mut self.notices);
        let room = notice_buffer_size(self.slots.len());
        self.reschedule_due(window.last, |shard, index, due| {
            let may_overflow = notices.len() + shard.slots[index].playing.most_cues(window.step.bank) > room;
            if may_overflow || shard.agendas.appointment(index) == Some(due) {
                return Some(due);
            }
            shard.wake(index, due, window, |notice| notices.push(notice))
        });
        self.notices = notices;
    }

    /// Plays every slot through a step, and reports nothing. `threshold` is the crowd's for events.
    pub fn skip(&mut self, step: Step<'_>, threshold: f32) {
        self.reschedule_due(step.end, |shard, index, _| {
            let mut first = step.start;
            while let Some(instant) = shard.agendas.appointment(index).filter(|&instant| instant <= step.end) {
                shard.skip_between(index, first, instant - 1, step);
                let window = Window { step, first: instant, last: instant, threshold };
                shard.keep_appointment(index, instant, &window, |_| {});
                first = instant;
            }
            shard.skip_between(index, first, step.end, step);
            let due = shard.slots[index].playing.next_due(step.bank, step.end);
            shard.agendas.appointment_or(index, due)
        });
    }

    #[inline]
    fn skip_between(&mut self, index: usize, first: u64, last: u64, step: Step<'_>) {
        let (playing, context) = self.playing_mut(index, step);
        let has_changed = playing.skip(first, last, context);
        if has_changed {
            self.changed.insert(index);
        }
    }

    /// Calls `handle` with the index and the wake-up time of each slot that is due by `until`, in order of slot. What
    /// it returns is the slot's next wake-up time.
    #[inline]
    fn reschedule_due(&mut self, until: u64, mut handle: impl FnMut(&mut Self, usize, u64) -> Option<u64>) {
        if self.schedule.earliest() > until {
            return;
        }
        let mut indices = SmallVec::<[u16; SHARD]>::new();
        self.schedule.take_due(until, |index, _| indices.push(index as u16));
        for (position, &index) in indices.iter().enumerate() {
            fetch_ahead(position, |later| self.slots.get(usize::from(*indices.get(later)?)));
            let index = usize::from(index);
            let due = self.schedule.get(index);
            let next = handle(self, index, due);
            self.schedule.set(index, next);
        }
    }

    /// Wakes a slot at an instant at which it has no appointment, gives `report` its notices, and returns its next wake-up time.
    #[inline]
    pub fn wake(
        &mut self,
        index: usize,
        instant: u64,
        window: &Window<'_>,
        mut report: impl FnMut(BufferedNotice),
    ) -> Option<u64> {
        self.play_nanosecond(index, instant, window, |_, notice| report(notice));
        let due = self.slots[index].playing.next_due(window.step.bank, instant);
        self.agendas.appointment_or(index, due)
    }

    /// Plays the nanosecond up to an instant, and gives `report` each notice with the leaf that it is of.
    #[inline]
    pub fn play_nanosecond(
        &mut self,
        index: usize,
        instant: u64,
        window: &Window<'_>,
        mut report: impl FnMut(&Leaf, BufferedNotice),
    ) {
        let generation = self.slots[index].generation;
        let visit = |leaf: &Leaf, share: f32, cue: Cue<'_>| {
            let event = match cue {
                Cue::Event { index, .. } => index as u32,
                _ => BufferedNotice::FINISHED,
            };
            let notice = BufferedNotice {
                into_window: (instant - window.first) as u32,
                index: index as u16,
                generation,
                clip: leaf.clock.clip,
                event,
                share,
                overlay: leaf.channel(),
                is_leaving: leaf.is_leaving(),
            };
            report(leaf, notice);
        };
        let (playing, context) = self.playing_mut(index, window.step);
        let has_changed = playing.wake(instant, window.threshold, context, visit);
        if has_changed {
            self.changed.insert(index);
        }
    }
}
