//! Going on in another version of a machine. States and triggers go by their names, and all that has not changed plays on untouched.

use super::{Agenda, Run, Task};
use crate::playback::action::Action;
use crate::playback::instance::{Mix, Owner};
use crate::playback::machine::compiled::{Plays, UNKNOWN_TRUTHS};
use crate::playback::{Fade, Machine};

impl Agenda {
    /// The machine must have been checked for the instance. With none running, nothing changes.
    pub fn replace_machine(&mut self, machine: &Machine, mix: &mut Mix, owner: &mut Owner<'_>, now: u64, fade: Fade) {
        let Some(old) = self.run.take() else { return };
        self.orders.retain_mut(|order| {
            let Task::Trigger(index) = &mut order.task else { return true };
            let (name, _) = &old.machine.0.triggers[usize::from(*index)];
            machine.0.trigger_index(name).map(|new| *index = new).is_some()
        });
        self.orders.sort_unstable_by_key(|order| order.task.rank());
        for channel in old.machine.0.channels().filter(|&channel| machine.0.channels().all(|own| own != channel)) {
            mix.remove_overlay(channel, now, fade);
        }

        let mut run = Run { truths: UNKNOWN_TRUTHS, ..Run::at_start(machine, now) };
        for (track, own) in machine.0.tracks.iter().enumerate() {
            let old_track = old.machine.0.tracks.iter().position(|other| other.channel == own.channel);
            let namesake =
                old_track.and_then(|old_track| machine.0.state_index(old.machine.0.state_name(old.states[old_track])));
            let Some((old_track, state)) = old_track.zip(namesake.filter(|&state| machine.0.track_of(state) == track))
            else {
                run.go_to(own.first_state, mix, owner, now, fade);
                continue;
            };
            (run.states[track], run.ready[track]) = (state, old.ready[old_track]);
            run.new |= (old.new >> old_track & 1) << track;
            if must_start_again((&old.machine, old.states[old_track]), (machine, state)) {
                run.play(mix, owner, state, now, fade, true);
            }
        }
        self.run = Some(run);
    }
}

/// An overlay cannot start in phase. So one that ends by itself is left to do so, and fires nothing twice.
fn must_start_again((Machine(old), before): (&Machine, u8), (Machine(new), state): (&Machine, u8)) -> bool {
    let will_end = |plays: &Plays| matches!(plays, Plays::Overlay(_, Some(overlay)) if overlay.one_shot.is_some() || Action::Clip(overlay.play).can_finish());
    let is_left_to_end =
        will_end(&old.states[usize::from(before)].plays) && will_end(&new.states[usize::from(state)].plays);
    !is_left_to_end && !old.chart.plays_alike(before, &new.chart, state)
}
