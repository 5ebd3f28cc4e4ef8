//! A run of a crowd's slots with all that is kept about them, so that threads can change different runs at once.
//!
//! Root motion is worked out when it is asked for, from the clocks. A change rewrites those, so first the motion up to
//! the change is *kept*. An instance's motion in the last step is then what was kept, and what came after.

use prefetch_index::prefetch_index;

use super::agenda::Agenda;
use super::slot::{Playing, Slot};
use super::slot_set::SlotSet;
use super::travel::Travel;
use crate::Bank;
use crate::playback::Fade;
use crate::playback::leaf::Leaf;
use crate::playback::moment::Moment;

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
    pub agenda: Agenda,
    /// Those that a GPU's copy lacks.
    pub changed: SlotSet,
    kept: Vec<Travel>,
    pub has_kept: SlotSet,
}

impl Shard {
    pub fn new() -> Self {
        let (changed, has_kept) = (SlotSet::EMPTY, SlotSet::EMPTY);
        Self { slots: Vec::new(), agenda: Agenda::new(), changed, kept: Vec::new(), has_kept }
    }

    pub fn grow(&mut self, capacity: usize) {
        self.slots.reserve_exact(capacity - self.slots.len());
        self.agenda.grow(capacity);
        self.kept.reserve_exact(capacity - self.kept.len());
        self.kept.resize(capacity, Travel::NONE);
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
            Playing::Clip { clock, is_paused: false, .. } if step.start.max(clock.epoch) < step.end => {
                let moment = Moment { leaves: &[Leaf::alone(*clock)], now: step.end, piece: None };
                Some(Travel::of(&moment, step.bank, step.start))
            }
            Playing::Clip { .. } => None,
        };
        match since_change {
            Some(travel) if has_kept => self.kept[index].then(travel),
            Some(travel) => travel,
            None if has_kept => self.kept[index],
            None => Travel::NONE,
        }
    }

    /// To be called before a slot is changed: between steps, or at a time of a mix's own within one.
    #[inline]
    pub fn keep_travel(&mut self, index: usize, step: Step<'_>, until: Option<u64>) {
        self.kept[index] = self.travel_until(index, step, until);
        self.has_kept.insert(index);
        // If no change follows after all, what was kept must not be counted again.
        if let Playing::Mix(mix) = &mut self.slots[index].playing {
            mix.since = until.unwrap_or(mix.own_time(step.end));
        }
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

    /// Sends a parameter of a slot's tree to a value, between keeping its travel and noting the change. Nothing can
    /// fail, so it needs no draft.
    #[inline]
    pub fn set_parameter(&mut self, index: usize, parameter: usize, value: f32, fade: Fade, step: Step<'_>) {
        let Slot { playing: Playing::Mix(mix), rig, .. } = &mut self.slots[index] else { return };
        let now = mix.own_time(step.end);
        if !mix.set_parameter(parameter, value, now, fade) {
            mix.make_changes(step.bank, *rig, now, now);
        }
    }
}
