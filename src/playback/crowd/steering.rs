//! Setting a parameter of many instances at once.
//!
//! The changes are sorted by shard, and each shard goes through its own twice. The first time checks them. If every
//! shard is content, the second time makes them.

#[cfg(feature = "rayon")]
use rayon::prelude::*;

use super::shard::{Shard, Step};
use super::slot::fetch_ahead;
use super::{Crowd, InstanceId};
use crate::error::{Result, Within, ensure};
use crate::model::track::check_finite;
use crate::playback::slot_set::SHARD;
use crate::playback::{Fade, Parameter};

/// Fewer changes than this are not worth waking a thread for.
#[cfg(feature = "rayon")]
const LEAST_FOR_THREADS: usize = 512;

#[derive(Clone, Copy, Debug, Default)]
struct Change {
    /// In its shard.
    index: u32,
    generation: u32,
    value: f32,
}

/// One call's changes, sorted by shard. It holds nothing between calls.
#[derive(Clone, Debug, Default)]
pub(super) struct Changes {
    all: Vec<Change>,
    /// Where each shard's changes start, and then where the last ends.
    starts: Vec<usize>,
}

impl Changes {
    /// A counting sort, which keeps the changes to one instance in order. It is `None` if a slot is in no shard.
    fn sort(&mut self, shards: usize, ids: &[InstanceId], values: &[f32]) -> Option<()> {
        self.starts.clear();
        self.starts.resize(shards + 1, 0);
        for id in ids {
            *self.starts[..shards].get_mut(id.slot() / SHARD)? += 1;
        }
        let mut end = 0;
        for count in &mut self.starts {
            end += *count;
            *count = end;
        }
        self.all.resize(ids.len(), Change::default());
        for (id, &value) in ids.iter().zip(values).rev() {
            let start = &mut self.starts[id.slot() / SHARD];
            *start -= 1;
            self.all[*start] = Change { index: (id.slot() % SHARD) as u32, generation: id.generation, value };
        }
        Some(())
    }
}

/// What every shard needs for one call.
struct Steering<'a> {
    changes: &'a Changes,
    parameter: Parameter,
    fade: Fade,
    step: Step<'a>,
}

impl Steering<'_> {
    fn changes_of(&self, shard: usize) -> &[Change] {
        &self.changes.all[self.changes.starts[shard]..self.changes.starts[shard + 1]]
    }

    /// Whether all of a shard's changes can be made.
    fn check(&self, (number, shard): (usize, &Shard)) -> bool {
        let own = self.changes_of(number);
        own.iter().enumerate().all(|(turn, &Change { index, generation, value })| {
            fetch_ahead(turn, |turn| shard.slots.get(own.get(turn)?.index as usize));
            let slot = shard.slots.get(index as usize).filter(|slot| slot.generation == generation);
            slot.and_then(|slot| slot.index_of(self.parameter)).is_some() && value.is_finite()
        })
    }

    fn apply(&self, (number, shard): (usize, &mut Shard)) {
        let own = self.changes_of(number);
        for (turn, &Change { index, value, .. }) in own.iter().enumerate() {
            fetch_ahead(turn, |turn| shard.slots.get(own.get(turn)?.index as usize));
            shard.prefetch_notes(index as usize);
            // An earlier change can have started a queued motion, which may lack the parameter.
            if let Some(parameter) = shard.slots[index as usize].index_of(self.parameter) {
                shard.set_parameter(index as usize, parameter, value, self.fade, self.step);
            }
            // Noting a change waits on the divisions that end making it, so the one before goes in between.
            turn.checked_sub(1).into_iter().for_each(|last| shard.note_change(own[last].index as usize, self.step));
        }
        own.last().into_iter().for_each(|last| shard.note_change(last.index as usize, self.step));
    }
}

impl Crowd {
    /// Whether an instance is there and is playing a tree with this parameter, as [`set_parameters`](Self::set_parameters)
    /// needs. A tree that is only queued does not count.
    pub fn has_parameter(&self, id: InstanceId, parameter: Parameter) -> bool {
        self.occupant(id).is_some_and(|slot| slot.index_of(parameter).is_some())
    }

    /// Sends one parameter of each of `ids` to the matching one of `values`: at once with [`Fade::NONE`], and otherwise
    /// as [`ease_parameter`](Self::ease_parameter) does. The instances may play different trees, and come in any order.
    ///
    /// # Errors
    /// If the slices differ in length, a handle is stale, an instance's motion is not a tree with that parameter, or a
    /// value is not finite. Nothing is then changed.
    pub fn set_parameters(
        &mut self,
        parameter: Parameter,
        ids: &[InstanceId],
        values: &[f32],
        fade: impl Into<Fade>,
    ) -> Result<()> {
        self.steer(parameter, ids, values, fade.into(), |steering, shards| {
            let can_be_made = shards.iter().enumerate().all(|shard| steering.check(shard));
            can_be_made.then(|| shards.iter_mut().enumerate().for_each(|shard| steering.apply(shard)))
        })
    }

    /// [`set_parameters`](Self::set_parameters) on the threads of the current rayon pool.
    ///
    /// # Errors
    /// As for that.
    #[cfg(feature = "rayon")]
    pub fn set_parameters_parallel(
        &mut self,
        parameter: Parameter,
        ids: &[InstanceId],
        values: &[f32],
        fade: impl Into<Fade>,
    ) -> Result<()> {
        if ids.len() < LEAST_FOR_THREADS {
            return self.set_parameters(parameter, ids, values, fade);
        }
        self.steer(parameter, ids, values, fade.into(), |steering, shards| {
            let can_be_made = shards.par_iter().enumerate().all(|shard| steering.check(shard));
            can_be_made
                .then(|| shards.par_iter_mut().enumerate().with_max_len(1).for_each(|shard| steering.apply(shard)))
        })
    }

    /// `run` makes all the changes, or gives `None` and makes none.
    fn steer(
        &mut self,
        parameter: Parameter,
        ids: &[InstanceId],
        values: &[f32],
        fade: Fade,
        run: impl FnOnce(&Steering<'_>, &mut [Shard]) -> Option<()>,
    ) -> Result<()> {
        ensure!(ids.len() == values.len(), Invalid, "{} values for {} instances", values.len(), ids.len());
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        let made = self
            .changes
            .sort(self.shards.len(), ids, values)
            .and_then(|()| run(&Steering { changes: &self.changes, parameter, fade, step }, &mut self.shards));
        if made.is_none() {
            for (number, (&id, &value)) in ids.iter().zip(values).enumerate() {
                self.check_change(parameter, id, value).within(|| format!("change {number}"))?;
            }
        }
        Ok(())
    }

    fn check_change(&self, parameter: Parameter, id: InstanceId, value: f32) -> Result<()> {
        let has_it = self.slot(id)?.index_of(parameter).is_some();
        ensure!(has_it, NotFound, "slot {} is not playing a blend tree with that parameter", id.slot);
        check_finite(&[value])
    }
}
