//! Many instances on one clock: their slots and handles, and the one way that they are changed.

mod advance;
mod appointment;
mod control;
mod goals;
#[cfg(gpu)]
mod mirror;
mod movement;
mod notice;
mod orders;
mod parameters;
mod query;
mod queue;
mod records;
mod saved;
mod schedule;
mod shard;
mod slot;
mod steering;
mod vacancies;
mod wake_up;

use std::ops::Range;
use std::time::Duration;

#[cfg(gpu)]
pub(crate) use mirror::Mirrored;
pub use notice::{KeptCue, KeptNotice, Notice};
use parameters::KnownParameters;
pub use query::OverlayState;
use queue::Queue;
use shard::{Draft, Shard};
use slot::Slot;
use vacancies::{ALIGNMENT, Vacancies};

use super::goals::HeldGoals;
use super::instance::{Mix, Owner, ParameterTable, Step};
use super::slot_set::SHARD;
use super::{Fade, Motion};
use crate::error::{Place, Result, ensure, error};
use crate::sampling::validation::Catalogue;
use crate::{Bank, RigId, cpu};

/// A handle to an instance of a [`Crowd`]. It goes stale when the instance is despawned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceId {
    slot: u32,
    generation: u32,
}

impl InstanceId {
    /// Its index in the records and outputs, which stays the same for its whole life.
    pub fn slot(self) -> usize {
        self.slot as usize
    }

    /// The handle as a number, to save or to send. It means the same in a clone of its crowd, and in one that is saved and loaded.
    pub fn to_bits(self) -> u64 {
        u64::from(self.generation) << u32::BITS | u64::from(self.slot)
    }

    /// The handle that [`to_bits`](Self::to_bits) gave a number for. Any other number makes one that is stale.
    pub fn from_bits(bits: u64) -> Self {
        Self { slot: bits as u32, generation: (bits >> u32::BITS) as u32 }
    }

    #[cfg(gpu)]
    pub(crate) fn generation(self) -> u32 {
        self.generation
    }

    #[inline]
    fn shard(self) -> usize {
        self.slot() / SHARD
    }

    /// Of its slot in its shard.
    #[inline]
    fn index(self) -> usize {
        self.slot() % SHARD
    }
}

/// Instances that play on one clock. One that just keeps playing costs nothing between its events.
///
/// Every call that fails leaves the crowd unchanged, and any call with a stale [`InstanceId`] fails. A clone is a
/// whole snapshot, to roll back to.
#[derive(Clone, Debug)]
pub struct Crowd {
    bank: Bank,
    /// For queries.
    sampler: cpu::Sampler,
    capacity: usize,
    shards: Vec<Shard>,
    /// The slots that the shards have so far.
    slot_count: usize,
    instance_count: usize,
    vacancies: Vacancies,
    /// Where a change is made, so that it can be abandoned.
    draft: Draft,
    now: u64,
    step_start: u64,
    event_threshold: f32,
    known_parameters: KnownParameters,
    /// How many given poses it expects, if it has ever had or expected a goal.
    reserved_poses: Option<usize>,
    /// These hold nothing between calls, and are kept for their memory.
    queue: Queue,
    changes: steering::Changes,
    /// Tells a GPU copy whether it has seen all but the slots that are marked as changed.
    #[cfg(gpu)]
    mirrored: u64,
}

impl Crowd {
    /// The most instances that a crowd can have room for.
    const MAX_CAPACITY: usize = 1 << 24;

    /// An empty crowd with room for `capacity` instances.
    ///
    /// # Errors
    /// If that is past the limit of 2^24.
    pub fn new(bank: &Bank, capacity: usize) -> Result<Self> {
        let mut crowd = Self::without_room(bank);
        crowd.grow(capacity)?;
        Ok(crowd)
    }

    fn without_room(bank: &Bank) -> Self {
        Self {
            bank: bank.clone(),
            sampler: cpu::Sampler::new(bank),
            capacity: 0,
            shards: Vec::new(),
            slot_count: 0,
            instance_count: 0,
            vacancies: Vacancies::default(),
            draft: Draft::default(),
            now: 0,
            step_start: 0,
            event_threshold: 0.0,
            known_parameters: KnownParameters::default(),
            reserved_poses: None,
            queue: Queue::default(),
            changes: Default::default(),
            #[cfg(gpu)]
            mirrored: 0,
        }
    }

    /// Makes room for `capacity` instances in all, and never shrinks. On the GPU it then needs new buffers, and a new
    /// job for them, which can `continue_from` the old.
    ///
    /// # Errors
    /// If that is past the limit of 2^24.
    pub fn grow(&mut self, capacity: usize) -> Result<()> {
        ensure!(
            capacity <= Self::MAX_CAPACITY,
            Limit,
            "{capacity} instances, and a crowd may have {}",
            Self::MAX_CAPACITY
        );
        self.capacity = self.capacity.max(capacity);
        self.shards.resize_with(self.capacity.div_ceil(SHARD), Shard::new);
        for (shard, first) in self.shards.iter_mut().zip((0..).step_by(SHARD)) {
            shard.grow(SHARD.min(self.capacity - first));
        }
        self.vacancies.grow(self.capacity);
        self.queue.grow(self.capacity);
        Ok(())
    }

    /// [Grows](Self::grow) by `count` slots that are for one rig alone, and returns them. That rig is then spawned only
    /// in slots that were reserved for it.
    ///
    /// Each rig's instances then lie together, so each can have a job or a slice of outputs with no padding, and be
    /// drawn as one range. The slots start on a multiple of 64, which suits the alignment of GPU buffers, and any that
    /// are passed over count in the capacity but are never used.
    ///
    /// # Errors
    /// If there is no such rig, `count` is 0, or the capacity would pass the limit of 2^24.
    pub fn reserve(&mut self, rig: RigId, count: usize) -> Result<Range<usize>> {
        self.bank.0.known_rig(rig)?;
        ensure!(count > 0, Empty, "a reservation needs at least one slot");
        let unused = self.slot_count..self.capacity;
        let start = self.capacity.next_multiple_of(ALIGNMENT);
        self.grow(start.saturating_add(count))?;
        self.vacancies.reserve(rig, start..self.capacity, unused);
        while self.slot_count < self.capacity {
            self.add_slot();
        }
        Ok(start..self.capacity)
    }

    fn add_slot(&mut self) -> u32 {
        let shard = &mut self.shards[self.slot_count / SHARD];
        // A crowd that was loaded makes a shard's room only when it gets there, whatever capacity its bytes claim.
        if shard.slots.is_empty() {
            shard.grow(SHARD.min(self.capacity - self.slot_count));
        }
        shard.slots.push(Slot::VACANT);
        self.slot_count += 1;
        self.slot_count as u32 - 1
    }

    /// Switches to a bank made by [extending](Bank::extend) the current one. Everything keeps playing.
    ///
    /// # Errors
    /// If the bank is no extension of the current one.
    pub fn adopt(&mut self, bank: &Bank) -> Result<()> {
        bank.check_extends(&self.bank)?;
        self.bank = bank.clone();
        self.sampler = cpu::Sampler::new(bank);
        Ok(())
    }

    /// Adds an instance, in the slot most recently vacated or else the next.
    ///
    /// # Errors
    /// If the crowd or the slots reserved for the rig are full, there is no such rig, or the motion is of another rig
    /// or bank or cannot be played.
    pub fn spawn(&mut self, rig: RigId, motion: impl Into<Motion>) -> Result<InstanceId> {
        let can_add_slot = self.slot_count < self.capacity;
        self.vacancies.check_room(rig, can_add_slot, self.instance_count)?;
        self.bank.0.known_rig(rig)?;
        let Draft { mix, agenda } = &mut self.draft;
        mix.clear();
        agenda.run = None;
        // It has no slot yet, and no values of its own.
        let mut owner = Owner { bank: &self.bank, rig, index: 0, table: &mut ParameterTable::default() };
        agenda.start(mix, &mut owner, &motion.into(), self.now, Fade::NONE, false)?;
        mix.settle(self.now);
        let number = self.vacancies.take(rig).unwrap_or_else(|| self.add_slot());
        self.instance_count += 1;
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        let generation = self.shards[number as usize / SHARD].occupy(number as usize % SHARD, rig, &self.draft, step);
        Ok(InstanceId { slot: number, generation })
    }

    /// Removes an instance. Its slot becomes [vacant](crate::Instance::VACANT).
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn despawn(&mut self, id: InstanceId) -> Result<()> {
        self.slot(id)?;
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        self.shards[id.shard()].vacate(id.index(), step);
        self.vacancies.give_back(id.slot);
        self.instance_count -= 1;
        Ok(())
    }

    /// The bank in use.
    pub fn bank(&self) -> &Bank {
        &self.bank
    }

    /// The most instances that it has room for.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The number of instances.
    pub fn len(&self) -> usize {
        self.instance_count
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One more than the highest slot that has been used or reserved.
    pub fn slot_count(&self) -> usize {
        self.slot_count
    }

    /// Every instance, by slot.
    pub fn instances(&self) -> impl Iterator<Item = InstanceId> + '_ {
        let occupied = self.slots().zip(0..).filter(|(slot, _)| !slot.is_vacant());
        occupied.map(|(slot, index)| InstanceId { slot: index, generation: slot.generation })
    }

    /// The sum of all steps.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.now)
    }

    fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.shards.iter().flat_map(|shard| &shard.slots)
    }

    #[inline]
    fn slot_at(&self, number: usize) -> Option<&Slot> {
        self.shards.get(number / SHARD)?.slots.get(number % SHARD)
    }

    #[inline]
    fn level_at(&self, number: usize) -> usize {
        self.shards[number / SHARD].level(number % SHARD)
    }

    #[inline]
    pub(in crate::playback) fn held_goals(&self, number: usize) -> &HeldGoals {
        self.shards[number / SHARD].goals.get(number % SHARD)
    }

    #[inline]
    fn occupant(&self, id: InstanceId) -> Option<&Slot> {
        self.slot_at(id.slot()).filter(|slot| slot.generation == id.generation && !slot.is_vacant())
    }

    #[inline]
    fn slot(&self, id: InstanceId) -> Result<&Slot> {
        let stale =
            || error!(StaleInstance at Place::Instance(id.slot()), "the handle is stale: its instance was despawned");
        self.occupant(id).ok_or_else(stale)
    }

    #[inline]
    fn last_step(&self) -> Step<'_> {
        Step { bank: &self.bank, start: self.step_start, end: self.now }
    }

    /// The handle has been checked. `change` is given the present.
    fn change_goals(&mut self, id: InstanceId, change: impl FnOnce(&mut HeldGoals, u64)) {
        self.reserved_poses.get_or_insert_default();
        self.shards[id.shard()].goals.change(id.index(), |held| change(held, self.now));
    }

    /// Lets `change` edit a copy of an instance's mix at its own present, and keeps the copy if all went well.
    fn edit(&mut self, id: InstanceId, change: impl FnOnce(&mut Mix, &mut Owner<'_>, u64) -> Result<()>) -> Result<()> {
        self.edit_all(id, |draft, owner, now| change(&mut draft.mix, owner, now))
    }

    /// The same with its agenda, whose times it must leave as of the present that it is given.
    fn edit_all(
        &mut self,
        id: InstanceId,
        change: impl FnOnce(&mut Draft, &mut Owner<'_>, u64) -> Result<()>,
    ) -> Result<()> {
        self.try_edit(id, change)?;
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        self.shards[id.shard()].replace(id.index(), &self.draft, step);
        Ok(())
    }

    /// Leaves the changed copy in the crowd's draft.
    fn try_edit(
        &mut self,
        id: InstanceId,
        change: impl FnOnce(&mut Draft, &mut Owner<'_>, u64) -> Result<()>,
    ) -> Result<()> {
        let rig = self.slot(id)?.rig;
        let (shard, draft) = (&mut self.shards[id.shard()], &mut self.draft);
        shard.copy_to(id.index(), draft);
        let before = draft.mix.own_time(self.now);
        let mut owner = Owner { bank: &self.bank, rig, index: id.index(), table: &mut shard.parameters };
        change(draft, &mut owner, before)?;
        draft.mix.check_layers()?;
        draft.agenda.check_layers(&draft.mix)?;
        // The change may have been to its time.
        let now = draft.mix.own_time(self.now);
        draft.agenda.retime(before, now);
        draft.mix.make_due_changes(&mut owner, now, now);
        Ok(())
    }
}
