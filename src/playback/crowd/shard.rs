//! A run of a crowd's slots with all that is kept about them, so that threads can change different runs at once.
//!
//! Root motion is worked out when it is asked for, from the clocks. A change rewrites those, so first the motion up to
//! the change is *kept*. An instance's motion in the last step is then what was kept, and what came after.

use super::agenda::Agenda;
use super::slot::{Playing, Slot};
use super::slot_set::SlotSet;
use super::travel::Travel;
use crate::Bank;
use crate::bind::Rigid;
use crate::playback::Fade;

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
        let since_change: Option<Rigid> = match &self.slots[index].playing {
            Playing::Mix(mix) => {
                let (from, to) = (mix.own_time(step.start).max(mix.since), until.unwrap_or(mix.own_time(step.end)));
                if from < to { Some(mix.moment(to).root_motion(step.bank, from)) } else { None }
            }
            Playing::Clip { clock, is_paused: false, .. } if step.start.max(clock.epoch) < step.end => {
                match &step.bank.0.infos[clock.clip.index()].root_path {
                    Some(path) => Some(clock.motion(path, step.start, step.end)),
                    None => None,
                }
            }
            Playing::Clip { .. } => None,
        };
        match (self.has_kept.contains(index), since_change) {
            (false, Some(motion)) => motion.into(),
            (false, None) => Travel::NONE,
            (true, Some(motion)) => self.kept[index].then(motion),
            (true, None) => self.kept[index],
        }
    }

    /// To be called before a slot is changed: between steps, or at a time of a mix's own within one.
    pub fn keep_travel(&mut self, index: usize, step: Step<'_>, until: Option<u64>) {
        self.kept[index] = self.travel_until(index, step, until);
        self.has_kept.insert(index);
    }

    /// To be called after a slot is changed between steps.
    #[inline]
    pub fn note_change(&mut self, index: usize, step: Step<'_>) {
        self.agenda.set(index, self.slots[index].next_due(step.bank, step.end));
        self.changed.insert(index);
    }

    /// Sends a parameter of a slot's tree to a value. Nothing can fail, so it needs no draft.
    #[inline]
    pub fn set_parameter(&mut self, index: usize, parameter: usize, value: f32, fade: Fade, step: Step<'_>) {
        self.keep_travel(index, step, None);
        let Slot { playing: Playing::Mix(mix), rig, .. } = &mut self.slots[index] else { return };
        let now = mix.own_time(step.end);
        if !mix.set_parameter(parameter, value, now, fade) {
            mix.make_changes(step.bank, *rig, now, now);
        }
        self.note_change(index, step);
    }
}
