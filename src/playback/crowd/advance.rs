//! Stepping the clock, and touching only the instances to which something happens.
//!
//! Each instance has one *appointment*: the next instant at which it crosses an event, finishes or changes itself. A
//! step is cut into short windows, and passes over those with nothing due. A window's appointments are taken from the
//! agendas and sorted, so their instances can be fetched ahead of their turns. Keeping one reports what that one
//! nanosecond crosses, and makes the next. If that falls in the same window, it waits in a heap that is merged in.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use super::shard::{Shard, Step};
use super::slot::{Playing, Slot, Spares, fetch_ahead};
use super::slot_set::SHARD;
use super::{Crowd, InstanceId, Notice};
use crate::error::Result;
use crate::playback::Cue;
use crate::playback::clock::after;
use crate::playback::leaf::Leaf;

/// The nanoseconds of a window, about 67 ms: longer than a frame, and shorter than most gaps between events.
const WINDOW: u64 = 1 << 26;

/// An appointment in a window, which sorts by its time and then its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Appointment(u64);

impl Appointment {
    fn new(into_window: u64, slot: usize) -> Self {
        Self(into_window << u32::BITS | slot as u64)
    }

    fn into_window(self) -> u64 {
        self.0 >> u32::BITS
    }

    fn slot(self) -> usize {
        self.0 as u32 as usize
    }
}

/// The appointments of the window in hand. It is empty between steps.
#[derive(Clone, Debug, Default)]
pub(super) struct Window {
    sorted: Vec<Appointment>,
    late: BinaryHeap<Reverse<Appointment>>,
}

impl Window {
    pub fn grow(&mut self, capacity: usize) {
        self.sorted.reserve_exact(capacity);
        self.late.reserve_exact(capacity);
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
        self.begin_step(step)?;
        let mut panic = None;
        self.keep_appointments(&mut |notice| {
            if panic.is_none() {
                panic = catch_unwind(AssertUnwindSafe(|| visitor(notice))).err();
            }
        });
        panic.map_or(Ok(()), |payload| resume_unwind(payload))
    }

    /// Plays on by `step` as [`advance`](Self::advance) does, to the same state, but reports nothing. It takes no longer
    /// for an hour's events than for one.
    ///
    /// # Errors
    /// If that makes more than 292 years in all.
    pub fn skip(&mut self, step: Duration) -> Result<()> {
        self.begin_step(step)?;
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        let sorted = &mut self.window.sorted;
        for shard in &mut self.shards {
            shard.agenda.take_due(step.end, |index, _| sorted.push(Appointment::new(0, index)));
            for (turn, appointment) in sorted.iter().enumerate() {
                fetch_ahead(turn, |turn| shard.slots.get(sorted.get(turn)?.slot()));
                let index = appointment.slot();
                shard.play_mix(index, step, [step.start, step.end], None, &mut self.spares);
                shard.agenda.set(index, shard.slots[index].next_due(step.bank, step.end));
            }
            sorted.clear();
        }
        Ok(())
    }

    fn begin_step(&mut self, step: Duration) -> Result<()> {
        (self.step_start, self.now) = (self.now, after(self.now, step)?);
        self.shards.iter_mut().for_each(|shard| shard.has_kept.clear());
        Ok(())
    }

    fn keep_appointments(&mut self, visitor: &mut dyn FnMut(Notice<'_>)) {
        let Self { shards, window: Window { sorted, late }, spares, .. } = self;
        let (step, threshold) =
            (Step { bank: &self.bank, start: self.step_start, end: self.now }, self.event_threshold);
        while let Some(first) = shards.iter().map(|shard| shard.agenda.earliest()).min().filter(|&due| due <= step.end)
        {
            let last = step.end.min(first + WINDOW);
            for (shard, base) in shards.iter_mut().zip((0..).step_by(SHARD)) {
                shard.agenda.take_due(last, |index, due| sorted.push(Appointment::new(due - first, base + index)));
            }
            sorted.sort_unstable();
            let mut turn = 0;
            loop {
                let appointment = match (sorted.get(turn), late.peek()) {
                    (next, Some(&Reverse(sooner))) if next.is_none_or(|&next| sooner < next) => {
                        late.pop();
                        sooner
                    }
                    (Some(&next), _) => {
                        fetch_ahead(turn, |turn| {
                            sorted.get(turn).map(|ahead| &shards[ahead.slot() / SHARD].slots[ahead.slot() % SHARD])
                        });
                        turn += 1;
                        next
                    }
                    (None, _) => break,
                };
                let (slot, instant) = (appointment.slot(), first + appointment.into_window());
                let (shard, index) = (&mut shards[slot / SHARD], slot % SHARD);
                let instance = InstanceId { slot: slot as u32, generation: shard.slots[index].generation };
                let mut listener = Listener { instance, instant, threshold, visitor };
                shard.keep_appointment(index, step, &mut listener, spares);
                match shard.slots[index].next_due(step.bank, instant) {
                    Some(due) if due <= last => late.push(Reverse(Appointment::new(due - first, slot))),
                    due => shard.agenda.set(index, due),
                }
            }
            sorted.clear();
        }
    }
}

/// Turns what one instance crosses at one instant into notices.
struct Listener<'a> {
    instance: InstanceId,
    instant: u64,
    threshold: f32,
    visitor: &'a mut dyn FnMut(Notice<'_>),
}

impl Listener<'_> {
    #[inline]
    fn hear(&mut self, leaf: &Leaf, share: f32, cue: Cue<'_>) {
        let is_leaving = leaf.is_leaving();
        let is_heard = match cue {
            Cue::Finished => !is_leaving,
            Cue::Event { .. } => share > 0.0 && share >= self.threshold,
        };
        if is_heard {
            let (clip, overlay, instant) = (leaf.clock.clip, leaf.channel(), Duration::from_nanos(self.instant));
            (self.visitor)(Notice { instance: self.instance, clip, cue, share, overlay, instant, is_leaving });
        }
    }
}

impl Shard {
    #[inline]
    fn keep_appointment(&mut self, index: usize, step: Step<'_>, listener: &mut Listener<'_>, spares: &mut Spares) {
        let [from, to] = [listener.instant - 1, listener.instant];
        match self.slots[index].playing {
            Playing::Mix(_) => self.play_mix(index, step, [from, to], Some(listener), spares),
            Playing::Clip { clock, .. } => {
                let events = &step.bank.0.infos[clock.clip.index()].events;
                clock.cross(events, from, to, |cue| listener.hear(&Leaf::alone(clock), 1.0, cue));
            }
        }
    }

    /// Takes a slot's mix, if it has one, from one instant of the step to another, through the changes that it makes to
    /// itself.
    #[inline]
    fn play_mix(
        &mut self,
        index: usize,
        step: Step<'_>,
        instants: [u64; 2],
        mut listener: Option<&mut Listener<'_>>,
        spares: &mut Spares,
    ) {
        let Some([mut from, to]) = self.slots[index].mix().map(|mix| instants.map(|instant| mix.own_time(instant)))
        else {
            return;
        };
        while let Playing::Mix(mix) = &mut self.slots[index].playing {
            let change = mix.next_change(from).filter(|&change| change <= to);
            match &mut listener {
                Some(listener) => {
                    mix.cross(step.bank, from, change.unwrap_or(to), |leaf, share, cue| listener.hear(leaf, share, cue))
                }
                None => mix.leaves.iter_mut().for_each(Leaf::forget_cue),
            }
            let Some(change) = change else {
                // What faded out within this step still counts in its root motion.
                mix.drop_spent(mix.own_time(step.start).max(mix.since));
                if let Some(alone) = Playing::alone(mix) {
                    spares.replace(&mut self.slots[index], alone);
                }
                return;
            };
            self.keep_travel(index, step, Some(change));
            self.changed.insert(index);
            if let Slot { playing: Playing::Mix(mix), rig, .. } = &mut self.slots[index] {
                mix.make_changes(step.bank, *rig, change, if listener.is_some() { change } else { to });
            }
            from = change;
        }
    }
}
