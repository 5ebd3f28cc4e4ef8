//! Setting a parameter of many instances at once.
//!
//! The changes are sorted by shard, and each shard goes through its own twice. The first time checks them. If all
//! of them can be made, the second time makes them.

#[cfg(feature = "rayon")]
use rayon::prelude::*;

use super::shard::Shard;
use super::slot::fetch_ahead;
use super::{Crowd, InstanceId};
use crate::error::{Place, Result, Within, ensure};
use crate::playback::instance::Step;
use crate::playback::{Fade, Parameter, ParameterKey};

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
    /// A counting sort, which keeps the changes to one instance in order. It says whether every slot lies in a shard.
    fn sort(&mut self, shards: usize, ids: &[InstanceId], values: &[f32]) -> bool {
        self.starts.clear();
        self.starts.resize(shards + 1, 0);
        for id in ids {
            let Some(count) = self.starts[..shards].get_mut(id.shard()) else { return false };
            *count += 1;
        }
        // Each count becomes the end of its shard's changes, and moves back to their start as they are written.
        let mut end = 0;
        for count in &mut self.starts {
            end += *count;
            *count = end;
        }
        self.all.resize(ids.len(), Change::default());
        for (id, &value) in ids.iter().zip(values).rev() {
            let start = &mut self.starts[id.shard()];
            *start -= 1;
            self.all[*start] = Change { index: id.index() as u32, generation: id.generation, value };
        }
        true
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
    fn check(&self, number: usize, shard: &Shard) -> bool {
        let changes = self.changes_of(number);
        for (position, change) in changes.iter().enumerate() {
            fetch_ahead(position, |later| shard.slots.get(changes.get(later)?.index as usize));
            let Some(slot) = shard.slots.get(change.index as usize) else { return false };
            let can_be_made = slot.generation == change.generation && !slot.is_vacant() && change.value.is_finite();
            if !can_be_made {
                return false;
            }
        }
        true
    }

    fn apply(&self, number: usize, shard: &mut Shard) {
        let changes = self.changes_of(number);
        // Finishing a change waits on the divisions that end making it, so each is finished after the next is made.
        let mut unfinished = None;
        for (position, change) in changes.iter().enumerate() {
            fetch_ahead(position, |later| shard.slots.get(changes.get(later)?.index as usize));
            let index = change.index as usize;
            shard.prefetch_for_change(index);
            let must_finish = shard.set_parameter(index, self.parameter.into(), change.value, self.fade, self.step);
            if must_finish && let Some(previous) = unfinished.replace(index) {
                shard.finish_change(previous, self.step);
            }
        }
        if let Some(last) = unfinished {
            shard.finish_change(last, self.step);
        }
    }

    /// Makes all of the changes or none, and says which.
    fn apply_all(&self, shards: &mut [Shard]) -> bool {
        let can_be_made = shards.iter().enumerate().all(|(number, shard)| self.check(number, shard));
        if can_be_made {
            for (number, shard) in shards.iter_mut().enumerate() {
                self.apply(number, shard);
            }
        }
        can_be_made
    }

    #[cfg(feature = "rayon")]
    fn apply_all_parallel(&self, shards: &mut [Shard]) -> bool {
        let can_be_made = shards.par_iter().enumerate().all(|(number, shard)| self.check(number, shard));
        if can_be_made {
            shards.par_iter_mut().enumerate().with_max_len(1).for_each(|(number, shard)| self.apply(number, shard));
        }
        can_be_made
    }
}

impl Crowd {
    /// Sends one parameter of each of `ids` to the matching one of `values`: at once with [`Fade::NONE`], and otherwise
    /// as [`ease_parameter`](Self::ease_parameter) does. The instances may play anything, and come in any order.
    ///
    /// # Errors
    /// If the slices differ in length, a handle is stale, or as for [`set_parameter`](Self::set_parameter). Nothing is
    /// then changed.
    pub fn set_parameters<'a>(
        &mut self,
        parameter: impl Into<ParameterKey<'a>>,
        ids: &[InstanceId],
        values: &[f32],
        fade: impl Into<Fade>,
    ) -> Result<()> {
        self.steer(parameter.into(), ids, values, fade.into(), |steering, shards| steering.apply_all(shards))
    }

    /// [`set_parameters`](Self::set_parameters) on the threads of the current rayon pool.
    ///
    /// # Errors
    /// As for that.
    #[cfg(feature = "rayon")]
    pub fn set_parameters_parallel<'a>(
        &mut self,
        parameter: impl Into<ParameterKey<'a>>,
        ids: &[InstanceId],
        values: &[f32],
        fade: impl Into<Fade>,
    ) -> Result<()> {
        if ids.len() < LEAST_FOR_THREADS {
            return self.set_parameters(parameter, ids, values, fade);
        }
        self.steer(parameter.into(), ids, values, fade.into(), |steering, shards| steering.apply_all_parallel(shards))
    }

    /// `apply_all` makes all of the changes or none, and says which.
    fn steer(
        &mut self,
        parameter: ParameterKey<'_>,
        ids: &[InstanceId],
        values: &[f32],
        fade: Fade,
        apply_all: impl FnOnce(&Steering<'_>, &mut [Shard]) -> bool,
    ) -> Result<()> {
        ensure!(ids.len() == values.len(), CountMismatch, "{} values for {} instances", values.len(), ids.len());
        self.known_parameters.check(&self.bank, parameter)?;
        if self.changes.sort(self.shards.len(), ids, values) {
            let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
            let steering = Steering { changes: &self.changes, parameter: parameter.handle(), fade, step };
            if apply_all(&steering, &mut self.shards) {
                return Ok(());
            }
        }
        // Some change is faulty. The error is that of the first, in the caller's order.
        for (number, (&id, &value)) in ids.iter().zip(values).enumerate() {
            self.check_change(parameter, id, value).within(|| Place::item("change", number))?;
        }
        Ok(())
    }

    fn check_change(&self, parameter: ParameterKey<'_>, id: InstanceId, value: f32) -> Result<()> {
        self.slot(id)?;
        parameter.check_value(value)
    }
}
