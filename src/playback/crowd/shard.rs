//! A run of a crowd's slots with all that is kept about them, so that threads can change different runs at once.
//!
//! Root motion is worked out when it is asked for, from the clocks. A change rewrites those, so first the motion up to
//! the change is *kept*. An instance's motion in the last step is then what was kept, and what came after.

use prefetch_index::prefetch_index;

use super::agenda::Agenda;
use super::notice::Heard;
use super::slot::{Playing, Slot, Spares};
use crate::playback::Fade;
use crate::playback::instance::lockstep::Lockstep;
use crate::playback::instance::travel::{Kept, Travel};
use crate::playback::leaf::Leaf;
use crate::playback::leaf::moment::Moment;
use crate::playback::slot_set::SlotSet;
use crate::{Bank, Rig};

/// How many notices a shard of some slots has room to put by: those of a usual frame.
pub(super) const fn room_to_put_by(slots: usize) -> usize {
    const SLOTS_A_NOTICE: usize = 12;
    slots.div_ceil(SLOTS_A_NOTICE)
}

/// The crowd's last step, or the one that it is taking.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub bank: &'a Bank,
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Shard {
    /// As many as have ever been in use.
    pub slots: Vec<Slot>,
    /// For each bit of a level of detail, the slots that have it.
    levels: [SlotSet; Rig::MAX_LEVELS.ilog2() as usize],
    pub agenda: Agenda,
    /// Those that a GPU's copy lacks.
    pub changed: SlotSet,
    kept: Vec<Kept>,
    pub has_kept: SlotSet,
    pub spares: Spares,
    /// The notices that are put by in the window in hand, in order of slot.
    pub heard: Vec<Heard>,
}

impl Shard {
    pub fn new() -> Self {
        let (levels, changed, has_kept) = ([SlotSet::EMPTY; _], SlotSet::EMPTY, SlotSet::EMPTY);
        let (slots, kept, spares, heard) = Default::default();
        Self { slots, levels, agenda: Agenda::new(), changed, kept, has_kept, spares, heard }
    }

    pub fn grow(&mut self, capacity: usize) {
        self.slots.reserve_exact(capacity - self.slots.len());
        self.agenda.grow(capacity);
        self.kept.reserve_exact(capacity - self.kept.len());
        self.kept.resize(capacity, Travel::NONE.into());
        self.heard.reserve_exact(room_to_put_by(capacity));
    }

    #[inline]
    pub fn level(&self, index: usize) -> usize {
        self.levels.iter().enumerate().map(|(bit, slots)| usize::from(slots.contains(index)) << bit).sum()
    }

    pub fn set_level(&mut self, index: usize, level: usize) {
        for (bit, slots) in self.levels.iter_mut().enumerate() {
            if level >> bit & 1 == 1 { slots.insert(index) } else { slots.remove(index) }
        }
        self.changed.insert(index);
    }

    /// A slot's root motion in the last step.
    #[inline(always)]
    pub fn travel(&self, index: usize, step: Step<'_>) -> Travel {
        self.travel_until(index, step, None)
    }

    /// The same up to a time of a mix's own within the step, if one is given.
    #[inline(always)]
    fn travel_until(&self, index: usize, step: Step<'_>, until: Option<u64>) -> Travel {
        let has_kept = self.has_kept.contains(index);
        let since_change = match &self.slots[index].playing {
            Playing::Mix(mix) => {
                let (from, to) = (mix.own_time(step.start).max(mix.since), until.unwrap_or(mix.own_time(step.end)));
                if from < to { Some(Travel::of(&mix.moment(to), step.bank, from)) } else { None }
            }
            Playing::Lockstep(lockstep) if step.start.max(lockstep.epoch) < step.end => {
                Some(Travel::in_lockstep(lockstep, step.bank, step.start.max(lockstep.epoch), step.end))
            }
            Playing::Clip { clock, is_paused: false, .. } if step.start.max(clock.epoch) < step.end => {
                let moment = Moment { leaves: &[Leaf::alone(*clock)], now: step.end, piece: None };
                Some(Travel::of(&moment, step.bank, step.start))
            }
            Playing::Clip { .. } | Playing::Lockstep(_) => None,
        };
        match since_change {
            Some(travel) if has_kept => self.kept_travel(index, step).then(travel),
            Some(travel) => travel,
            None if has_kept => self.kept_travel(index, step),
            None => Travel::NONE,
        }
    }

    fn kept_travel(&self, index: usize, step: Step<'_>) -> Travel {
        match (self.kept[index], &self.slots[index].playing) {
            (Kept::Travel(rotation, translation), _) => Travel { rotation, translation },
            (Kept::Course(course), Playing::Lockstep(lockstep)) => {
                Travel::in_lockstep(&lockstep.on_course(course, step.start), step.bank, step.start, step.end)
            }
            (Kept::Course(_), _) => unreachable!("any change but steering keeps the travel itself"),
        }
    }

    /// To be called before a slot is changed: between steps, or at a time of a mix's own within one.
    #[inline]
    pub fn keep_travel(&mut self, index: usize, step: Step<'_>, until: Option<u64>) {
        self.kept[index] = self.travel_until(index, step, until).into();
        self.has_kept.insert(index);
    }

    /// Starts fetching what a change to a slot writes, besides the slot.
    #[inline]
    pub fn prefetch_notes(&self, index: usize) {
        prefetch_index(&self.kept, index);
        self.agenda.prefetch(index);
    }

    /// To be called after a slot is changed between steps.
    #[inline]
    pub fn note_change(&mut self, index: usize, step: Step<'_>) {
        self.agenda.set(index, self.slots[index].next_due(step.bank, step.end));
        self.changed.insert(index);
    }

    /// Sends a parameter of a slot's tree to a value. The change must then be noted. Nothing can fail, so it needs no
    /// draft.
    #[inline]
    pub fn set_parameter(&mut self, index: usize, parameter: usize, value: f32, fade: Fade, step: Step<'_>) {
        let is_whole_step = |lockstep: &Lockstep| lockstep.epoch <= step.start && !self.has_kept.contains(index);
        match &self.slots[index].playing {
            Playing::Lockstep(lockstep) if fade == Fade::NONE && is_whole_step(lockstep) => {
                self.kept[index] = Kept::Course(lockstep.course_at(step.start));
                self.has_kept.insert(index);
            }
            _ => self.keep_travel(index, step, None),
        }
        match &mut self.slots[index].playing {
            Playing::Lockstep(lockstep) if fade == Fade::NONE => lockstep.set_parameter(parameter, value, step.end),
            _ => self.set_parameter_of_mix(index, parameter, value, fade, step),
        }
    }

    fn set_parameter_of_mix(&mut self, index: usize, parameter: usize, value: f32, fade: Fade, step: Step<'_>) {
        let slot = &mut self.slots[index];
        if let Playing::Lockstep(lockstep) = &slot.playing {
            let mut mix = self.spares.take();
            lockstep.expand(&mut mix);
            slot.playing = Playing::Mix(mix);
        }
        let Playing::Mix(mix) = &mut slot.playing else { return };
        let now = mix.own_time(step.end);
        if !mix.set_parameter(parameter, value, now, fade) {
            mix.make_changes(step.bank, slot.rig, now, now);
        }
        self.tidy(index, now, step.bank);
    }

    /// Drops what a slot's mix had faded out by a time of its own, and keeps the rest in place if that is possible.
    #[inline]
    pub fn tidy(&mut self, index: usize, now: u64, bank: &Bank) {
        let Playing::Mix(mix) = &mut self.slots[index].playing else { return };
        mix.drop_spent(now);
        if let Some(in_place) = Playing::in_place(mix, bank) {
            self.spares.replace(&mut self.slots[index], in_place);
        }
    }
}
