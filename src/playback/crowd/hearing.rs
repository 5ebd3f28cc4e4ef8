//! Keeping a shard's appointments, and what is heard at them.
//!
//! Notices must come in order of time, but memory is far quicker to go through in order of slot. So a shard keeps each
//! slot's first appointment of a window *early*, in its own order and on any thread, and puts by what it hears. There is
//! room for the events of a usual frame. Whatever does not fit is kept in its turn.

use smallvec::SmallVec;

use super::notice::Heard;
use super::shard::{Shard, Step, room_to_put_by};
use super::slot::{Playing, Slot, fetch_ahead};
use crate::playback::Cue;
use crate::playback::leaf::Leaf;
use crate::playback::slot_set::SHARD;

/// A span of a step, with both its ends, and the least share that is heard in it.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub step: Step<'a>,
    pub first: u64,
    pub last: u64,
    pub threshold: f32,
}

/// Is given each leaf that crosses something, with its share.
type Listener<'a> = &'a mut dyn FnMut(&Leaf, f32, Cue<'_>);

impl Shard {
    /// Keeps the first appointment that each slot has in a window, for as long as there is room for what is heard.
    pub fn keep_early(&mut self, window: &Window<'_>) {
        let mut heard = std::mem::take(&mut self.heard);
        let room = room_to_put_by(self.slots.len());
        self.with_due(window.last, |shard, index, due| {
            if heard.len() >= room {
                return Some(due);
            }
            shard.keep_appointment(index, due, window, |notice| heard.push(notice))
        });
        self.heard = heard;
    }

    /// Plays every slot through a step, and hears nothing.
    pub fn skip(&mut self, step: Step<'_>) {
        self.with_due(step.end, |shard, index, _| {
            shard.play_mix(index, step, [step.start, step.end], None);
            shard.slots[index].next_due(step.bank, step.end)
        });
    }

    /// Gives `keep` each slot that is due by `until` with its time, and takes its next appointment from that.
    #[inline]
    fn with_due(&mut self, until: u64, mut keep: impl FnMut(&mut Self, usize, u64) -> Option<u64>) {
        if self.agenda.earliest() > until {
            return;
        }
        let mut indices = SmallVec::<[u16; SHARD]>::new();
        self.agenda.take_due(until, |index, _| indices.push(index as u16));
        for (turn, index) in indices.iter().map(|&index| usize::from(index)).enumerate() {
            fetch_ahead(turn, |turn| self.slots.get(usize::from(*indices.get(turn)?)));
            let next = keep(self, index, self.agenda.get(index));
            self.agenda.set(index, next);
        }
    }

    /// Gives `hear` what a slot crosses in the nanosecond up to `instant`, and says when it is next due.
    #[inline]
    pub fn keep_appointment(
        &mut self,
        index: usize,
        instant: u64,
        window: &Window<'_>,
        mut hear: impl FnMut(Heard),
    ) -> Option<u64> {
        let (bank, generation) = (window.step.bank, self.slots[index].generation);
        let mut listener = |leaf: &Leaf, share: f32, cue: Cue<'_>| {
            let is_leaving = leaf.is_leaving();
            let (is_heard, event) = match cue {
                Cue::Finished => (!is_leaving, Heard::FINISHED),
                Cue::Event { index, .. } => (share > 0.0 && share >= window.threshold, index as u32),
            };
            if is_heard {
                let (into_window, clip, overlay) = ((instant - window.first) as u32, leaf.clock.clip, leaf.channel());
                hear(Heard { into_window, index: index as u16, generation, clip, event, share, overlay, is_leaving });
            }
        };
        match &self.slots[index].playing {
            Playing::Lockstep(lockstep) => lockstep.cross(instant - 1, instant, listener),
            Playing::Mix(_) => self.play_mix(index, window.step, [instant - 1, instant], Some(&mut listener)),
            &Playing::Clip { clock, .. } => {
                let events = &bank.0.infos[clock.clip.index()].events;
                clock.cross(events, instant - 1, instant, |cue| listener(&Leaf::alone(clock), 1.0, cue));
            }
        }
        self.slots[index].next_due(bank, instant)
    }

    /// Takes a slot's mix, if it has one, from one instant of the step to another, through the changes that it makes to
    /// itself.
    #[inline]
    fn play_mix(&mut self, index: usize, step: Step<'_>, instants: [u64; 2], mut listener: Option<Listener<'_>>) {
        let Some([mut from, to]) = self.slots[index].mix().map(|mix| instants.map(|instant| mix.own_time(instant)))
        else {
            return;
        };
        while let Playing::Mix(mix) = &mut self.slots[index].playing {
            let change = mix.next_change(from).filter(|&change| change <= to);
            match &mut listener {
                Some(listener) => mix.cross(step.bank, from, change.unwrap_or(to), listener),
                None => mix.leaves.iter_mut().for_each(Leaf::forget_cue),
            }
            let Some(change) = change else {
                // What faded out within this step still counts in its root motion.
                let counts_from = mix.own_time(step.start).max(mix.since);
                return self.tidy(index, counts_from, step.bank);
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
