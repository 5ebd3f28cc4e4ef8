//! Calls for many instances at once. Each gives what the single calls would, and is faster because it fetches every
//! instance ahead of its turn.

#[cfg(feature = "rayon")]
use rayon::prelude::*;

use super::shard::{Shard, Step};
use super::slot::fetch_ahead;
use super::slot_set::SHARD;
use super::travel::Travel;
use super::{Crowd, InstanceId};
use crate::error::{Result, Within, ensure, error};
use crate::model::track::check_finite;
use crate::playback::{Fade, Parameter};
use crate::{Matrix3x4, Transform};

/// Fewer changes than this are not worth waking a thread for.
#[cfg(feature = "rayon")]
const LEAST_CHANGES: usize = 512;

/// One call's changes to a parameter, sorted by shard. It holds nothing between calls.
#[derive(Clone, Debug, Default)]
pub(super) struct Changes {
    /// Each a slot of its shard, and a value.
    all: Vec<(u32, f32)>,
    /// Where each shard's changes start, and then where the last ends.
    starts: Vec<usize>,
}

impl Changes {
    /// A counting sort, which keeps the changes to one instance in order.
    fn sort(&mut self, shards: usize, ids: &[InstanceId], values: &[f32]) {
        self.starts.clear();
        self.starts.resize(shards + 1, 0);
        ids.iter().for_each(|id| self.starts[id.slot() / SHARD] += 1);
        let mut end = 0;
        for count in &mut self.starts {
            end += *count;
            *count = end;
        }
        self.all.resize(ids.len(), (0, 0.0));
        for (id, &value) in ids.iter().zip(values).rev() {
            let start = &mut self.starts[id.slot() / SHARD];
            *start -= 1;
            self.all[*start] = ((id.slot() % SHARD) as u32, value);
        }
    }

    fn apply(&self, number: usize, shard: &mut Shard, parameter: Parameter, fade: Fade, step: Step<'_>) {
        let own = &self.all[self.starts[number]..self.starts[number + 1]];
        for (turn, &(index, value)) in own.iter().enumerate() {
            fetch_ahead(turn, |turn| shard.slots.get(own.get(turn)?.0 as usize));
            // An earlier change can have started a queued motion, which may lack the parameter.
            if let Some(parameter) = shard.slots[index as usize].mix().and_then(|mix| mix.index_of(parameter)) {
                shard.set_parameter(index as usize, parameter, value, fade, step);
            }
        }
    }
}

impl Crowd {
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
        check_lengths(ids, values)?;
        self.check_changes(parameter, 0, ids, values)?;
        self.changes.sort(self.shards.len(), ids, values);
        let (step, fade) = (Step { bank: &self.bank, start: self.step_start, end: self.now }, fade.into());
        for (number, shard) in self.shards.iter_mut().enumerate() {
            self.changes.apply(number, shard, parameter, fade, step);
        }
        Ok(())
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
        if ids.len() < 2 * LEAST_CHANGES {
            return self.set_parameters(parameter, ids, values, fade);
        }
        check_lengths(ids, values)?;
        let parts = ids.par_chunks(LEAST_CHANGES).zip(values.par_chunks(LEAST_CHANGES)).enumerate();
        let check = |(part, (ids, values))| self.check_changes(parameter, part * LEAST_CHANGES, ids, values).err();
        parts.find_map_first(check).map_or(Ok(()), Err)?;
        self.changes.sort(self.shards.len(), ids, values);
        let (step, fade) = (Step { bank: &self.bank, start: self.step_start, end: self.now }, fade.into());
        let shards = self.shards.par_iter_mut().enumerate().with_max_len(1);
        shards.for_each(|(number, shard)| self.changes.apply(number, shard, parameter, fade, step));
        Ok(())
    }

    /// `first` is where these lie in the user's slices.
    fn check_changes(&self, parameter: Parameter, first: usize, ids: &[InstanceId], values: &[f32]) -> Result<()> {
        for (turn, (&id, &value)) in ids.iter().zip(values).enumerate() {
            fetch_ahead(turn, |turn| self.slot_at(ids.get(turn)?.slot()));
            let check = || {
                check_finite(&[value])?;
                let found = self.slot(id)?.mix().and_then(|mix| mix.index_of(parameter));
                found
                    .ok_or_else(|| error!(NotFound, "slot {} is not playing a blend tree with that parameter", id.slot))
            };
            check().within(|| format!("change {}", first + turn))?;
        }
        Ok(())
    }

    /// Writes the [`root_motion`](Self::root_motion) of the slots from `first` on. One that is vacant has none.
    ///
    /// It only reads the crowd, so your own jobs can each take a sub-range at once.
    ///
    /// # Errors
    /// If the slots go past the capacity.
    pub fn root_motions(&self, first: usize, motions: &mut [Transform]) -> Result<()> {
        self.check_slots(first, motions.len())?;
        self.with_travel(first, motions, |travel, motion| *motion = travel.into());
        Ok(())
    }

    /// Moves the placements of the slots from `first` on by their [`root_motion`](Self::root_motion). Call it once a
    /// step. Those of vacant slots stay as they are.
    ///
    /// It only reads the crowd, so your own jobs can each take a sub-range at once.
    ///
    /// # Errors
    /// If the slots go past the capacity.
    pub fn apply_root_motion(&self, first: usize, placements: &mut [Matrix3x4]) -> Result<()> {
        self.check_slots(first, placements.len())?;
        self.with_travel(first, placements, |travel, placement| travel.apply(placement));
        Ok(())
    }

    /// [`apply_root_motion`](Self::apply_root_motion) on the threads of the current rayon pool.
    ///
    /// # Errors
    /// As for that.
    #[cfg(feature = "rayon")]
    pub fn apply_root_motion_parallel(&self, first: usize, placements: &mut [Matrix3x4]) -> Result<()> {
        self.check_slots(first, placements.len())?;
        let parts = placements.par_chunks_mut(SHARD).enumerate().with_max_len(1);
        parts.try_for_each(|(part, placements)| self.apply_root_motion(first + part * SHARD, placements))
    }

    fn check_slots(&self, first: usize, count: usize) -> Result<()> {
        let capacity = self.capacity;
        ensure!(
            first.saturating_add(count) <= capacity,
            Invalid,
            "{count} slots from {first}, but the crowd's capacity is {capacity}"
        );
        Ok(())
    }

    #[inline(always)]
    fn with_travel<T>(&self, mut first: usize, mut outs: &mut [T], write: impl Fn(Travel, &mut T)) {
        let step = self.last_step();
        while !outs.is_empty() {
            let (shard, start) = (&self.shards[first / SHARD], first % SHARD);
            let (these, others) = outs.split_at_mut(outs.len().min(SHARD - start));
            first += these.len();
            for (index, out) in (start..).zip(these) {
                fetch_ahead(index, |index| shard.slots.get(index));
                write(if index < shard.slots.len() { shard.travel(index, step) } else { Travel::NONE }, out);
            }
            outs = others;
        }
    }
}

fn check_lengths(ids: &[InstanceId], values: &[f32]) -> Result<()> {
    ensure!(ids.len() == values.len(), Invalid, "{} values for {} instances", values.len(), ids.len());
    Ok(())
}
