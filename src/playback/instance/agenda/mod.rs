//! What is to change an instance by itself: the machine that it runs, and the orders that it has yet to follow.
//!
//! A machine's rule is simple: a transition is taken at the first instant at which all that it asks for holds. It is never polled
//! for that. After each change, the agenda [books](Agenda::book) an *appointment* for the first instant at which anything could newly
//! hold: an order comes due, a test flips, or a clip comes to a moment that an open transition waits for. An instance that is at
//! rest in its state has none. An appointment at which nothing holds changes nothing, so results do not depend on which are booked.
//!
//! Orders and new values are first seen a nanosecond after they were given, so the order of the calls between two steps does not
//! matter. Times are the instance's [own](crate::playback::clock::tempo), except those called `instant`.

mod orders;
mod replace;
mod run;
mod saved;
mod table;

use std::sync::Arc;

pub(crate) use orders::{Order, Task};
pub(crate) use run::{Entries, Look, Run, Scene};
pub(crate) use table::Agendas;

use super::{Mix, Owner};
use crate::error::Result;
use crate::playback::{Fade, Machine, Motion, Substitution};
use crate::{Bank, RigId};

#[derive(Clone, Debug, Default)]
pub(crate) struct Agenda {
    pub run: Option<Run>,
    /// There is at most one for each trigger, and one fade. They are in the order of their tasks.
    pub orders: Vec<Order>,
}

impl Agenda {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.run.is_none() && self.orders.is_empty()
    }

    /// Like `clone_from`, which a derived `Clone` would do by allocating.
    pub fn copy_from(&mut self, other: &Self) {
        self.run.clone_from(&other.run);
        self.orders.clone_from(&other.orders);
    }

    /// Empties it, and fades out the overlays of its machine.
    pub fn stop(&mut self, mix: &mut Mix, now: u64, fade: Fade) {
        self.orders.clear();
        for channel in self.run.take().iter().flat_map(|run| run.machine.0.channels()) {
            mix.remove_overlay(channel, now, fade);
        }
    }

    /// Has a mix fade to a motion, in place of all that was on the agenda.
    pub fn start(
        &mut self,
        mix: &mut Mix,
        owner: &mut Owner<'_>,
        motion: &Motion,
        now: u64,
        fade: Fade,
        in_phase: bool,
    ) -> Result<()> {
        if let Some(Machine(machine)) = motion.machine() {
            machine.check_bank(owner.bank)?;
        }
        self.stop(mix, now, fade);
        match in_phase {
            true => mix.fade_in_phase(owner, &motion.first_action(), now, fade)?,
            false => mix.fade_to(owner, &motion.first_action(), now, fade)?,
        }
        self.run = motion.machine().map(|machine| Run::start(machine, mix, owner, now, fade));
        Ok(())
    }

    /// The same, with a motion that loops for ever starting at a phase.
    pub fn start_at(
        &mut self,
        mix: &mut Mix,
        owner: &mut Owner<'_>,
        motion: &Motion,
        now: u64,
        fade: Fade,
        phase: f32,
    ) -> Result<()> {
        self.start(mix, owner, motion, now, fade, false)?;
        if phase > 0.0 && !motion.first_action().can_finish() {
            mix.seek_phase(now, phase.into());
        }
        Ok(())
    }

    /// Checks that a mix's overlays leave room for all that may come.
    pub fn check_layers(&self, mix: &Mix) -> Result<()> {
        // A machine may have an overlay on each of its channels, until a fade stops it.
        fn channels(machine: Option<&Machine>) -> impl Iterator<Item = u8> + Clone {
            machine.into_iter().flat_map(|machine| machine.0.channels())
        }
        let most_layers = |Machine(machine): &Machine| machine.most_layers + machine.channels().count();
        let running = self.run.as_ref().map(|run| &run.machine);
        if let Some(machine) = running {
            mix.check_room_for(most_layers(machine), channels(running))?;
        }
        let Some((motion, _)) = self.delayed_fade() else { return Ok(()) };
        let layers = motion.machine().map_or_else(|| motion.first_action().most_layers(), most_layers);
        mix.check_room_for(layers, channels(running).chain(channels(motion.machine())))
    }

    /// Checks that a rig can play all that may come.
    pub fn check_rig(&self, bank: &Bank, rig: RigId) -> Result<()> {
        if let Some(run) = &self.run {
            Motion::from(&run.machine).check(bank, rig)?;
        }
        self.delayed_fade().map_or(Ok(()), |(motion, _)| motion.check(bank, rig))
    }

    /// Follows a clock that is set from `now` to `then`.
    pub fn retime(&mut self, now: u64, then: u64) {
        let moved = |time: u64| then.saturating_add(time.saturating_sub(now));
        for order in &mut self.orders {
            (order.from, order.until) = (moved(order.from), moved(order.until));
        }
        for ready in self.run.iter_mut().flat_map(|run| &mut run.ready) {
            *ready = moved(*ready);
        }
    }

    /// Replaces each of its ids. A machine keeps its form, and so its states' and triggers' indices.
    pub fn substitute(&mut self, substitution: &mut Substitution) -> Result<()> {
        if let Some(run) = &mut self.run {
            run.machine = substitution.machine(&run.machine)?;
        }
        for order in &mut self.orders {
            if let Task::Fade(fade) = &mut order.task {
                *fade = Arc::new((substitution.motion(&fade.0)?, fade.1));
            }
        }
        Ok(())
    }

    /// The first instant after the scene's at which it must be looked at. `next_wake_up` is that of what the instance plays.
    #[inline]
    pub fn book(&mut self, scene: Scene<'_>, next_wake_up: Option<u64>) -> Option<u64> {
        let tempo = scene.playing.tempo();
        let now = tempo.own_time(scene.instant);
        self.orders.retain(|order| order.until > now);
        let next_order = self.orders.iter().map(|order| order.from).filter(|&from| from > now).min();
        let (next_look, is_waiting) = match &self.run {
            Some(run) => run.next_look(scene, now, self.triggers_between(now, now)),
            None => (None, false),
        };
        let due = next_order.into_iter().chain(next_look).min().and_then(|time| tempo.instant_of(time));
        // Any wake-up may fire a marker, or change the rate at which a clip comes to its end.
        due.into_iter().chain(next_wake_up.filter(|_| is_waiting)).min()
    }
}
