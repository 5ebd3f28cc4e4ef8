//! Triggers, orders to many instances at once, and asking what state a machine is in.

use std::sync::{Arc, PoisonError};

use super::shard::Draft;
use super::{Crowd, InstanceId};
use crate::error::{Place, Result, Within, ensure, error, quoted};
use crate::playback::instance::agenda::{Order, Run, Task};
use crate::playback::instance::{Owner, Step};
use crate::playback::{Fade, Machine, Motion, Spread};

impl Crowd {
    fn run_of(&self, id: InstanceId) -> Result<Option<&Run>> {
        self.slot(id)?;
        Ok(self.shards[id.shard()].agendas.run(id.index()))
    }

    /// The machine that an instance is running, if any.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn machine(&self, id: InstanceId) -> Result<Option<&Machine>> {
        Ok(self.run_of(id)?.map(|run| &run.machine))
    }

    /// The name of the state that an instance's motion is in or is fading to, if it is running a machine.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn state(&self, id: InstanceId) -> Result<Option<&str>> {
        Ok(self.states(id)?.next().map(|(_, state)| state))
    }

    /// That state with `None`, and then the state of each of its machine's overlay channels with its channel.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn states(&self, id: InstanceId) -> Result<impl Iterator<Item = (Option<u8>, &str)>> {
        Ok(self.run_of(id)?.into_iter().flat_map(Run::state_names))
    }

    /// Puts an instance's machine in a state by no transition, as if the motion or that state's channel had started there. It is
    /// for one that is spawned dead, or that a server corrects. The next step reports the state.
    ///
    /// # Errors
    /// If the handle is stale, or it runs no machine with that state.
    pub fn go_to(&mut self, id: InstanceId, state: &str, fade: impl Into<Fade>) -> Result<()> {
        self.edit_all(id, |Draft { mix, agenda }, owner, now| {
            let Some(run) = &mut agenda.run else {
                return Err(error!(UnknownState, "it runs no machine, so it has no state {}", quoted(state)));
            };
            run.go_to(run.machine.0.find_state(state)?, mix, owner, now, fade.into());
            Ok(())
        })
    }

    /// Has an instance go on in another version of its machine, as after an edit or when an old game is loaded. States and waiting
    /// triggers go by their names, and nothing is reported again. A state that plays something else now fades to that, in phase, but
    /// an overlay that ends by itself is left to. From a state that is gone, it goes to the first. An instance that runs no machine
    /// takes no notice.
    ///
    /// # Errors
    /// As for [`fade_to`](Self::fade_to).
    pub fn replace_machine(&mut self, id: InstanceId, machine: &Machine, fade: impl Into<Fade>) -> Result<()> {
        self.edit_all(id, |Draft { mix, agenda }, owner, now| {
            Motion::from(machine).check(owner.bank, owner.rig)?;
            agenda.replace_machine(machine, mix, owner, now, fade.into());
            Ok(())
        })
    }

    /// Fires one of the triggers of an instance's machine, which sees it as the next step starts. It is lost unless a transition
    /// can use it then, or within its [lifetime](crate::playback::StateChart::trigger_lifetime). An instance that runs no machine
    /// with that trigger takes no notice.
    ///
    /// # Errors
    /// If the handle is stale, or no machine made for the bank has such a trigger.
    pub fn trigger(&mut self, id: InstanceId, trigger: &str) -> Result<()> {
        self.slot(id)?;
        self.trigger_many(&[id], trigger, Spread::NONE)
    }

    /// [`trigger`](Self::trigger) for each of `ids`, at its own time and phase in the spread. An instance that is still waiting for
    /// that trigger keeps the earlier time.
    ///
    /// # Errors
    /// As for that. Nothing is then changed.
    pub fn trigger_many(&mut self, ids: &[InstanceId], trigger: &str, spread: Spread) -> Result<()> {
        let mut is_known = false;
        for (number, &id) in ids.iter().enumerate() {
            let run = self.run_of(id).within(|| Place::item("change", number))?;
            is_known = is_known || run.is_some_and(|run| run.machine.0.trigger_index(trigger).is_some());
        }
        if !is_known {
            let names = self.bank.0.trigger_names.lock().unwrap_or_else(PoisonError::into_inner);
            ensure!(
                names.contains(trigger),
                UnknownTrigger,
                "the bank's machines have no trigger {}, only {names:?}",
                quoted(trigger)
            );
        }

        for &id in ids {
            let Some(Run { machine, .. }) = self.run_of(id)? else { continue };
            let Some(index) = machine.0.trigger_index(trigger) else { continue };
            let (_, lifetime) = machine.0.triggers[usize::from(index)];
            let (delay, phase) = spread.draw(id.to_bits(), self.now);

            let shard = &mut self.shards[id.shard()];
            let now = shard.slots[id.index()].playing.tempo().own_time(self.now);
            let from = now + 1 + delay;
            let order = Order { task: Task::Trigger(index), from, until: from.saturating_add(lifetime), phase };
            shard.agendas.claim_for_orders(id.index()).give(order, now);
            shard.reschedule(id.index(), Step { bank: &self.bank, start: self.step_start, end: self.now });
        }
        Ok(())
    }

    /// [`fade_to`](Self::fade_to) for each of `ids`, at its own time and phase in the spread. Until then each goes on as it was, and
    /// any other fade takes this one's place.
    ///
    /// # Errors
    /// As for that. Nothing is then changed.
    pub fn fade_many(
        &mut self,
        ids: &[InstanceId],
        motion: impl Into<Motion>,
        fade: impl Into<Fade>,
        spread: Spread,
    ) -> Result<()> {
        let (order, instant) = (Arc::new((motion.into(), fade.into())), self.now);
        let change = |id: InstanceId, Draft { mix, agenda }: &mut Draft, owner: &mut Owner<'_>, now: u64| {
            let ((delay, phase), (motion, fade)) = (spread.draw(id.to_bits(), instant), &*order);
            if delay == 0 {
                return agenda.start_at(mix, owner, motion, now, *fade, phase);
            }
            motion.check(owner.bank, owner.rig)?;
            agenda.give(Order { task: Task::Fade(order.clone()), from: now + delay, until: now + delay, phase }, now);
            Ok(())
        };
        for (number, &id) in ids.iter().enumerate() {
            self.try_edit(id, |draft, owner, now| change(id, draft, owner, now))
                .within(|| Place::item("change", number))?;
        }
        ids.iter().try_for_each(|&id| self.edit_all(id, |draft, owner, now| change(id, draft, owner, now)))
    }
}
