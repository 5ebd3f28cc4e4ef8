//! The root motion of many instances at once.

use prefetch_index::prefetch_index;
#[cfg(feature = "rayon")]
use rayon::prelude::*;

use super::Crowd;
use super::slot::fetch_ahead;
use crate::error::{Result, ensure};
use crate::playback::root_motion::Travel;
use crate::playback::slot_set::SHARD;
use crate::{Matrix3x4, Transform};

impl Crowd {
    /// Writes the [`root_motion`](Self::root_motion) of the slots from `first` on. One that is vacant has none.
    ///
    /// It only reads the crowd, so your own jobs can each take a sub-range at once.
    ///
    /// # Errors
    /// If the slots go past the capacity.
    pub fn root_motions(&self, first: usize, motions: &mut [Transform]) -> Result<()> {
        self.check_slots(first, motions.len())?;
        self.with_travel(first, motions, |&travel, motion| *motion = travel.into());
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
            OutOfRange,
            "{count} slots from {first}, but the crowd's capacity is {capacity}"
        );
        Ok(())
    }

    /// Calls `write` with the travel of each slot from `first` on and its element of `outs`, a shard at a time.
    #[inline(always)]
    fn with_travel<T>(&self, mut first: usize, mut outs: &mut [T], write: impl Fn(&Travel, &mut T)) {
        const BLOCK: usize = 32;
        let step = self.last_step();
        while !outs.is_empty() {
            let shard = &self.shards[first / SHARD];
            let start = first % SHARD;
            let (these, others) = outs.split_at_mut(outs.len().min(SHARD - start));
            first += these.len();
            // Two short loops, since each is a long chain of dependent steps that should overlap the next instance's.
            for (outs, start) in these.chunks_mut(BLOCK).zip((start..).step_by(BLOCK)) {
                let mut travels = [Travel::NONE; BLOCK];
                for number in 0..outs.len() {
                    prefetch_index(&*outs, number);
                }
                for (index, travel) in (start..shard.slots.len()).zip(&mut travels[..outs.len()]) {
                    fetch_ahead(index, |index| shard.slots.get(index));
                    *travel = shard.travel(index, step);
                }
                for (travel, out) in travels.iter().zip(outs) {
                    write(travel, out);
                }
            }
            outs = others;
        }
    }
}
