//! Stepping the clock, and touching only the instances to which something happens.
//!
//! Each instance has one appointment in the timing wheel: the next instant at which it crosses an event, finishes or
//! ends a fade. A step takes the appointments in order. For each it reports what that one nanosecond crosses, and makes
//! the next appointment, which may fall in the same step.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use prefetch_index::prefetch_index;

use super::{Crowd, InstanceId, Slot};
use crate::ClipId;
use crate::error::Result;
use crate::model::event::Events;
use crate::playback::Cue;
use crate::playback::clock::{Clock, END_OF_TIME, after};
use crate::playback::mix::{Leaf, Role, Stay, in_layer_order};
use crate::sampling::records::NONE;

/// Something that happened to an instance during a step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Notice<'a> {
    /// To whom.
    pub instance: InstanceId,
    /// In which clip.
    pub clip: ClipId,
    /// What. Finishing is reported for the motion and its overlays, but not for clips that are fading out.
    pub cue: Cue<'a>,
    /// The clip's share of the pose at that instant.
    pub share: f32,
    /// The overlay's channel, if the clip is one.
    pub overlay: Option<u8>,
    /// When, as [`Crowd::elapsed`] counts.
    pub instant: Duration,
}

impl Crowd {
    /// Plays on by `step`, and hands `visitor` every event crossed and every finishing.
    ///
    /// They come in order of instant (to the nanosecond), then slot, then layer, then crossing. That order, and the
    /// state afterwards, do not depend on how time is cut into steps.
    ///
    /// If `visitor` panics, it hears no more of this step. The step is still finished before the panic goes on, so a
    /// program that catches it has a whole crowd.
    ///
    /// # Errors
    /// If that makes more than 292 years in all.
    pub fn advance(&mut self, step: Duration, mut visitor: impl FnMut(Notice<'_>)) -> Result<()> {
        let until = after(self.now, step)?;
        self.tidy()?;
        self.step_start = self.now;
        let mut panic = None;
        let mut visitor = |notice: Notice<'_>| {
            if panic.is_none() {
                panic = catch_unwind(AssertUnwindSafe(|| visitor(notice))).err();
            }
        };
        let soon = |index: u32| {
            let slot = &self.slots[index as usize];
            // A slot can straddle two cache lines, so both of its ends are fetched.
            prefetch_index(std::slice::from_ref(slot), 0);
            prefetch_index(std::slice::from_ref(&slot.is_changed), 0);
        };
        while let Some((instant, index)) = self.wheel.pop(until, soon) {
            let slot = &self.slots[index as usize];
            let has_faded = self.report(InstanceId { slot: index, generation: slot.generation }, instant, &mut visitor);
            if let Some(due) = self.next_due(slot, instant) {
                self.wheel.schedule(index, due, until);
            }
            if has_faded {
                self.faded.push(index);
            }
        }
        self.now = until;
        panic.map_or(Ok(()), |payload| resume_unwind(payload))
    }

    /// Tells `visitor` what an instance crosses in the nanosecond up to `instant`, and returns whether a clip's fade
    /// out ends there.
    #[inline]
    fn report(&self, instance: InstanceId, instant: u64, visitor: &mut impl FnMut(Notice<'_>)) -> bool {
        let slot = &self.slots[instance.slot()];
        let Some(mix) = self.mixes.get(slot.mix as usize) else {
            self.report_leaf(instance, &Leaf::alone(slot.clock), instant, visitor);
            return false;
        };
        let mut has_faded = false;
        for leaf in in_layer_order(&mix.leaves).filter(|leaf| is_watched(leaf, instant - 1)) {
            self.report_leaf(instance, leaf, instant, visitor);
            has_faded |= leaf.is_leaving() && leaf.ramp.end() == instant;
        }
        has_faded
    }

    #[inline(always)]
    fn report_leaf(&self, instance: InstanceId, leaf: &Leaf, instant: u64, visitor: &mut impl FnMut(Notice<'_>)) {
        let (clip, share) = (leaf.clock.clip, leaf.share(instant));
        let overlay = if let Role::Overlay(channel, _) = leaf.role { Some(channel) } else { None };
        leaf.clock.cross(self.events(&leaf.clock), instant - 1, instant, |cue| {
            let is_heard = match cue {
                Cue::Finished => !leaf.is_leaving(),
                Cue::Event { .. } => share > 0.0 && share >= self.event_threshold,
            };
            if is_heard {
                visitor(Notice { instance, clip, cue, share, overlay, instant: Duration::from_nanos(instant) });
            }
        });
    }

    /// Forgets what was kept for asking about the last step.
    fn tidy(&mut self) -> Result<()> {
        for (index, _) in self.kept_motions.drain(..) {
            self.slots[index as usize].kept_motion = NONE;
        }
        while let Some(index) = self.faded.pop() {
            let slot = self.slots[index as usize];
            if slot.mix != NONE {
                let now = self.draft_from(&slot);
                self.draft.settle(now)?;
                self.commit(index);
            }
        }
        Ok(())
    }

    #[inline]
    fn events(&self, clock: &Clock) -> &Events {
        &self.bank.0.infos[clock.clip.index()].events
    }

    /// The first instant after `now` at which a slot crosses an event, finishes, or ends a fade.
    #[inline]
    pub(super) fn next_due(&self, slot: &Slot, now: u64) -> Option<u64> {
        if slot.paused_at != u64::MAX {
            return None;
        }
        let Some(mix) = self.mixes.get(slot.mix as usize) else {
            return slot.clock.next_due(self.events(&slot.clock), now);
        };
        let watched = mix.leaves.iter().filter(|leaf| is_watched(leaf, now));
        let times = watched.flat_map(|leaf| {
            // An overlay at no weight has only its finishing to report.
            let events = if leaf.is_active(now) { self.events(&leaf.clock) } else { &NO_EVENTS };
            [
                leaf.clock.next_due(events, now),
                Some(leaf.ramp.end()).filter(|&end| leaf.is_leaving() && end < END_OF_TIME),
            ]
        });
        times.flatten().min()
    }
}

static NO_EVENTS: Events = Events { times: Vec::new(), events: Vec::new() };

fn is_watched(leaf: &Leaf, now: u64) -> bool {
    leaf.is_active(now) || matches!(leaf.role, Role::Overlay(_, Stay::Staying))
}
