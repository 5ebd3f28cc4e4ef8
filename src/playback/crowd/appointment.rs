//! Waking an instance whose [agenda](crate::playback::instance::agenda) has an appointment.
//!
//! The nanosecond is played as at any wake-up, but its notices are held back until the machine has seen them. It may wait for one as
//! its marker, and a cut at the end of a loop drops those that belong to the next cycle.

use std::time::Duration;

use smallvec::SmallVec;

use super::shard::Shard;
use super::wake_up::Window;
use super::{InstanceId, Notice};
use crate::playback::Cue;
use crate::playback::instance::Step;
use crate::playback::instance::agenda::{Entries, Look, Scene};
use crate::playback::machine::compiled::Wait;

/// A notice, and whether it is of an event that opens a cycle of a clip which is not leaving.
type Heard<'a> = SmallVec<[(Notice<'a>, bool); 16]>;

impl Shard {
    /// Gives `report` the notices, whose slots count from the shard's first, and returns the next wake-up time.
    pub fn keep_appointment(
        &mut self,
        index: usize,
        instant: u64,
        window: &Window<'_>,
        mut report: impl FnMut(Notice<'_>),
    ) -> Option<u64> {
        let (bank, playing) = (window.step.bank, &self.slots[index].playing);
        let [before, now] = [instant - 1, instant].map(|instant| playing.tempo().own_time(instant));
        let clocks = self.agendas.run(index).map(|run| run.clocks(playing)).unwrap_or_default();
        let mut heard = Heard::new();
        self.play_nanosecond(index, instant, window, |leaf, buffered| {
            let notice = buffered.notice(bank, index, window.first);
            let opens_cycle = matches!(notice.cue, Cue::Event { event, .. } if leaf.clock.opens_cycle(event.time()));
            heard.push((notice, opens_cycle && !notice.is_leaving));
        });

        let mut entries = Entries::new();
        if !self.start_due_fade(index, instant, now, window.step) {
            let has_fired = |channel, id| {
                let mut own = heard.iter().filter(|(notice, _)| notice.overlay == channel && !notice.is_leaving);
                own.any(|(notice, _)| matches!(notice.cue, Cue::Event { event, .. } if event.id() == id))
            };
            let scene = Scene { playing: &self.slots[index].playing, table: &self.parameters, index, instant };
            entries =
                self.agendas.claim(index).take_transitions(&Look { scene, before, now, clocks, has_fired: &has_fired });
            self.follow(index, instant, &entries, window.step);
        }
        self.report(index, instant, &heard, &entries, &mut report);
        self.book(index, bank, instant)
    }

    /// Says whether there was one.
    fn start_due_fade(&mut self, index: usize, instant: u64, now: u64, step: Step<'_>) -> bool {
        let Some((order, phase)) = self.agendas.claim(index).take_due_fade(now) else { return false };
        let (motion, fade) = &*order;
        let mut agenda = std::mem::take(self.agendas.claim(index));
        let (playing, context) = self.playing_mut(index, step);
        playing.change_at(instant, context, |mix, owner, now| {
            agenda.start_at(mix, owner, motion, now, *fade, phase).expect("a fade is checked when it is ordered");
        });
        *self.agendas.claim(index) = agenda;
        self.changed.insert(index);
        true
    }

    fn follow(&mut self, index: usize, instant: u64, entries: &Entries, step: Step<'_>) {
        if entries.iter().all(|entry| entry.exit.is_none()) {
            return;
        }
        let Some(run) = self.agendas.run(index).cloned() else { return };
        let (playing, context) = self.playing_mut(index, step);
        playing.change_at(instant, context, |mix, owner, now| run.follow(entries, mix, owner, now));
        self.changed.insert(index);
    }

    fn report(
        &self,
        index: usize,
        instant: u64,
        heard: &Heard,
        entries: &Entries,
        report: &mut impl FnMut(Notice<'_>),
    ) {
        let machine = self.agendas.run(index).map(|run| &run.machine.0);
        let is_cut_at_end = |channel| {
            let mut exits = entries.iter().filter_map(|entry| entry.exit);
            let is_on_channel = |to| machine.is_some_and(|machine| machine.channel_of(to) == channel);
            exits.any(|exit| matches!(exit.wait, Wait::End(_)) && exit.fade.is_none() && is_on_channel(exit.to))
        };
        for &(notice, opens_cycle) in heard {
            if !(opens_cycle && is_cut_at_end(notice.overlay)) {
                report(notice);
            }
        }
        let Some(machine) = machine else { return };
        for entry in entries {
            report(Notice {
                instance: InstanceId { slot: index as u32, generation: self.slots[index].generation },
                clip: machine.states[usize::from(entry.state)].clip,
                cue: Cue::Entered { state: machine.state_name(entry.state) },
                share: 0.0,
                overlay: machine.channel_of(entry.state),
                instant: Duration::from_nanos(instant),
                is_leaving: false,
            });
        }
    }
}
