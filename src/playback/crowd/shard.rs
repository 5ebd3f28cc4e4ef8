//! A range of a crowd's slots with all that is known about them, so that threads can change different ranges at once.
//!
//! An `index` is that of a slot within its shard.

use super::notice::BufferedNotice;
use super::schedule::Schedule;
use super::slot::Slot;
use crate::playback::goals::GoalTable;
use crate::playback::instance::agenda::{Agenda, Agendas, Scene};
use crate::playback::instance::{Context, Mix, ParameterTable, Playing, Spares, Step, TravelLog};
use crate::playback::root_motion::Travel;
use crate::playback::slot_set::SlotSet;
#[cfg(gpu)]
use crate::playback::slot_set::{ROW, SHARD};
use crate::playback::{Fade, ParameterKey};
use crate::sampling::records::NONE;
use crate::{Bank, Rig, RigId};

/// How many notices are buffered for some number of slots: those of a usual frame.
pub(super) const fn notice_buffer_size(slots: usize) -> usize {
    const SLOTS_PER_NOTICE: usize = 12;
    slots.div_ceil(SLOTS_PER_NOTICE)
}

/// All that an instance plays and is to do, apart from any slot.
#[derive(Clone, Debug, Default)]
pub(super) struct Draft {
    pub mix: Mix,
    pub agenda: Agenda,
}

#[derive(Clone, Debug)]
pub(super) struct Shard {
    /// As many as have ever been in use.
    pub slots: Vec<Slot>,
    /// For each row of slots, a number that its latest spawn got and no other in the process did. So two crowds that agree
    /// in it have had the same spawns there.
    #[cfg(gpu)]
    serials: [u64; SHARD / ROW],
    /// For each bit of a level of detail, the slots that have it.
    levels: [SlotSet; Rig::MAX_LEVELS.ilog2() as usize],
    pub schedule: Schedule,
    /// The slots that a GPU's copy lacks.
    pub changed: SlotSet,
    pub travel_log: TravelLog,
    pub parameters: ParameterTable,
    pub agendas: Agendas,
    pub goals: GoalTable,
    spares: Spares,
    /// The notices of the present window that wait to be delivered, in order of slot.
    pub notices: Vec<BufferedNotice>,
}

impl Shard {
    pub fn new() -> Self {
        Self {
            slots: Vec::new(),
            #[cfg(gpu)]
            serials: [0; _],
            levels: [SlotSet::EMPTY; _],
            schedule: Schedule::new(),
            changed: SlotSet::EMPTY,
            travel_log: TravelLog::new(),
            parameters: ParameterTable::default(),
            agendas: Agendas::default(),
            goals: GoalTable::default(),
            spares: Spares::default(),
            notices: Vec::new(),
        }
    }

    pub fn grow(&mut self, capacity: usize) {
        self.slots.reserve_exact(capacity - self.slots.len());
        self.schedule.grow(capacity);
        self.travel_log.grow(capacity);
        self.parameters.grow(capacity);
        self.agendas.grow(capacity);
        self.notices.reserve_exact(notice_buffer_size(capacity));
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
        if self.goals.get(index).is_taken_over() {
            return Travel::NONE;
        }
        self.slots[index].playing.travel(step, &self.travel_log, index)
    }

    /// What a slot plays, and what that needs in order to change.
    #[inline(always)]
    pub fn playing_mut<'a>(&'a mut self, index: usize, step: Step<'a>) -> (&'a mut Playing, Context<'a>) {
        let Slot { playing, rig, .. } = &mut self.slots[index];
        let (log, table) = (&mut self.travel_log, &mut self.parameters);
        (playing, Context { step, rig: *rig, index, log, table, spares: &mut self.spares })
    }

    /// Puts a new instance in a vacant slot, and gives its generation.
    pub fn occupy(&mut self, index: usize, rig: RigId, draft: &Draft, step: Step<'_>) -> u32 {
        #[cfg(gpu)]
        {
            use std::sync::atomic::{AtomicU64, Ordering};
            static NEXT: AtomicU64 = AtomicU64::new(1);
            self.serials[index / ROW] = NEXT.fetch_add(1, Ordering::Relaxed);
        }
        let slot = &mut self.slots[index];
        slot.rig = rig;
        slot.generation = slot.generation.wrapping_add(1);
        slot.playing.assign(&draft.mix, &mut self.spares);
        self.agendas.assign(index, &draft.agenda);
        self.finish_change(index, step);
        self.slots[index].generation
    }

    /// The number of the latest spawn in a slot's row.
    #[cfg(gpu)]
    #[inline]
    pub fn serial(&self, index: usize) -> u64 {
        self.serials[index / ROW]
    }

    /// Makes `draft` a copy of an instance.
    pub fn copy_to(&self, index: usize, draft: &mut Draft) {
        self.slots[index].playing.copy_to(&mut draft.mix);
        draft.agenda.copy_from(self.agendas.get(index).unwrap_or(&Agenda::default()));
    }

    /// Makes an instance play what a draft does.
    pub fn replace(&mut self, index: usize, draft: &Draft, step: Step<'_>) {
        let playing = &mut self.slots[index].playing;
        playing.log_travel(step, &mut self.travel_log, index);
        playing.assign(&draft.mix, &mut self.spares);
        self.agendas.assign(index, &draft.agenda);
        self.finish_change(index, step);
    }

    pub fn vacate(&mut self, index: usize, step: Step<'_>) {
        let slot = &mut self.slots[index];
        slot.playing.clear(&mut self.spares);
        slot.rig = RigId(NONE);
        self.set_level(index, 0);
        self.travel_log.remove(index);
        self.parameters.clear(index);
        self.goals.clear(index);
        self.agendas.assign(index, &Agenda::default());
        self.finish_change(index, step);
    }

    /// Starts fetching what a change to a slot needs, besides the slot.
    #[inline]
    pub fn prefetch_for_change(&self, index: usize) {
        self.agendas.prefetch(index);
        self.travel_log.prefetch(index);
        self.schedule.prefetch(index);
    }

    /// Sends one of a slot's parameters to a value, and says whether the change must be
    /// [finished](Self::finish_change).
    #[inline]
    pub fn set_parameter(
        &mut self,
        index: usize,
        parameter: ParameterKey<'_>,
        value: f32,
        fade: Fade,
        step: Step<'_>,
    ) -> bool {
        let index_in_tree = self.slots[index].parameter_index(parameter);
        let (playing, context) = self.playing_mut(index, step);
        let Some(index_in_tree) = index_in_tree else {
            let has_changed = playing.set_unused_parameter(parameter.handle(), value, fade, context);
            if !has_changed && self.agendas.get(index).is_some() {
                self.reschedule(index, step);
            }
            return has_changed;
        };
        playing.set_parameter(index_in_tree, value, fade, context);
        true
    }

    /// Ends any change between steps: schedules the slot's next wake-up, and marks it for upload.
    #[inline]
    pub fn finish_change(&mut self, index: usize, step: Step<'_>) {
        self.reschedule(index, step);
        self.changed.insert(index);
    }

    /// The same for a change that a GPU's copy need not know of.
    #[inline]
    pub fn reschedule(&mut self, index: usize, step: Step<'_>) {
        let due = self.book(index, step.bank, step.end);
        self.schedule.set(index, due);
    }

    /// Books a slot's next appointment after a change at an instant, and returns its next wake-up time.
    #[inline]
    pub fn book(&mut self, index: usize, bank: &Bank, instant: u64) -> Option<u64> {
        let playing = &mut self.slots[index].playing;
        let due = playing.next_due(bank, instant);
        self.agendas.book(Scene { playing, table: &self.parameters, index, instant }, due);
        self.agendas.appointment_or(index, due)
    }
}
