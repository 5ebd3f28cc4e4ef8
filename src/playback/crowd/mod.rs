//! Many instances on one clock: their slots and handles, and the one way that they are changed.

mod advance;
mod control;
#[cfg(gpu)]
mod mirror;
mod query;

use std::time::Duration;

pub use advance::Notice;
#[cfg(gpu)]
pub(crate) use mirror::Mirrored;

use super::clock::Clock;
use super::mix::{Leaf, Mix, root_motion};
use super::wheel::Wheel;
use super::{Fade, Motion};
use crate::error::{Result, ensure, error};
use crate::sampling::records::NONE;
use crate::sampling::validation::Catalogue;
use crate::{Bank, RigId, Transform, cpu};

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
}

/// Instances that play on one clock. One that just keeps playing costs nothing between its events.
///
/// Every call that fails leaves the crowd unchanged, and any call with a stale [`InstanceId`] fails.
#[derive(Clone, Debug)]
pub struct Crowd {
    bank: Bank,
    /// For queries.
    sampler: cpu::Sampler,
    capacity: usize,
    /// As many as have ever been in use at once.
    slots: Vec<Slot>,
    free_slots: Vec<u32>,
    /// For the instances that play more than one clip.
    mixes: Vec<Mix>,
    free_mixes: Vec<u32>,
    /// Where a change is made, so that it can be abandoned.
    draft: Mix,
    wheel: Wheel,
    now: u64,
    step_start: u64,
    event_threshold: f32,
    /// Slots whose fades ended in the last step. They are tidied at the next, once their root motion is past asking.
    faded: Vec<u32>,
    /// The last step's root motion of the slots that have been changed since.
    kept_motions: Vec<(u32, Transform)>,
    changed: Vec<u32>,
    /// Tells a GPU copy whether it has seen all but `changed`.
    #[cfg(gpu)]
    mirrored: u64,
}

/// Its fields stay in this order, so that prefetching the first and the last covers it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct Slot {
    /// The only clip, unless there is a mix.
    clock: Clock,
    /// When it was paused, or `u64::MAX`.
    paused_at: u64,
    /// `NONE` while it is vacant.
    rig: RigId,
    generation: u32,
    mix: u32,
    kept_motion: u32,
    is_changed: bool,
}

impl Crowd {
    /// The most instances that a crowd can have room for.
    pub const MAX_CAPACITY: usize = 1 << 24;

    /// An empty crowd with room for `capacity` instances.
    ///
    /// # Errors
    /// If that is past [`MAX_CAPACITY`](Self::MAX_CAPACITY).
    pub fn new(bank: &Bank, capacity: usize) -> Result<Self> {
        let mut crowd = Self {
            bank: bank.clone(),
            sampler: cpu::Sampler::new(bank),
            capacity: 0,
            slots: Vec::new(),
            free_slots: Vec::new(),
            mixes: Vec::new(),
            free_mixes: Vec::new(),
            draft: Mix::default(),
            wheel: Wheel::new(),
            now: 0,
            step_start: 0,
            event_threshold: 0.0,
            faded: Vec::new(),
            kept_motions: Vec::new(),
            changed: Vec::new(),
            #[cfg(gpu)]
            mirrored: 0,
        };
        crowd.grow(capacity).map(|()| crowd)
    }

    /// Makes room for `capacity` instances in all, and never shrinks. On the GPU it then needs new buffers, and a new
    /// job for them, which can `continue_from` the old.
    ///
    /// # Errors
    /// If that is past [`MAX_CAPACITY`](Self::MAX_CAPACITY).
    pub fn grow(&mut self, capacity: usize) -> Result<()> {
        ensure!(
            capacity <= Self::MAX_CAPACITY,
            Limit,
            "{capacity} instances, and a crowd may have {}",
            Self::MAX_CAPACITY
        );
        self.capacity = self.capacity.max(capacity);
        self.slots.reserve_exact(self.capacity - self.slots.len());
        self.free_slots.reserve_exact(self.capacity - self.free_slots.len());
        self.changed.reserve_exact(self.capacity - self.changed.len());
        self.wheel.grow(self.capacity);
        Ok(())
    }

    /// Switches to a bank made by [extending](Bank::extend) the current one. Everything keeps playing.
    ///
    /// # Errors
    /// If the bank is no extension of the current one.
    pub fn adopt(&mut self, bank: &Bank) -> Result<()> {
        bank.check_extends(&self.bank)?;
        (self.bank, self.sampler) = (bank.clone(), cpu::Sampler::new(bank));
        Ok(())
    }

    /// Adds an instance, in the slot most recently vacated or else the next.
    ///
    /// # Errors
    /// If the crowd is full, there is no such rig, or the motion is of another rig or cannot be played.
    pub fn spawn(&mut self, rig: RigId, motion: impl Into<Motion>) -> Result<InstanceId> {
        ensure!(self.len() < self.capacity, Limit, "the crowd is full, with {} instances", self.capacity);
        self.bank.0.known_rig(rig)?;
        self.draft.clear();
        self.draft.fade_to(&self.bank, rig, motion.into(), self.now, Fade::NONE)?;
        self.draft.settle(self.now)?;
        let index = self.free_slots.pop().unwrap_or_else(|| {
            let (clock, paused_at) = (Clock::IDLE, u64::MAX);
            self.slots.push(Slot {
                clock,
                paused_at,
                rig,
                generation: 0,
                mix: NONE,
                kept_motion: NONE,
                is_changed: false,
            });
            self.slots.len() as u32 - 1
        });
        let slot = &mut self.slots[index as usize];
        (slot.rig, slot.paused_at, slot.kept_motion) = (rig, u64::MAX, NONE);
        slot.generation = slot.generation.wrapping_add(1);
        let id = InstanceId { slot: index, generation: slot.generation };
        self.commit(index);
        Ok(id)
    }

    /// Removes an instance. Its slot becomes [vacant](crate::Instance::VACANT).
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn despawn(&mut self, id: InstanceId) -> Result<()> {
        self.slot(id)?;
        self.release_mix(id.slot);
        self.slots[id.slot()].rig = RigId(NONE);
        self.free_slots.push(id.slot);
        self.wheel.reschedule(id.slot, None);
        self.mark_changed(id.slot);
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
        self.slots.len() - self.free_slots.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One more than the highest slot that has been used.
    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// Every instance, by slot.
    pub fn instances(&self) -> impl Iterator<Item = InstanceId> + '_ {
        let occupied = self.slots.iter().zip(0..).filter(|(slot, _)| slot.rig.0 != NONE);
        occupied.map(|(slot, index)| InstanceId { slot: index, generation: slot.generation })
    }

    /// Whether a handle is still good.
    pub fn contains(&self, id: InstanceId) -> bool {
        self.slots.get(id.slot()).is_some_and(|slot| slot.generation == id.generation && slot.rig.0 != NONE)
    }

    /// The sum of all steps.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.now)
    }

    fn slot(&self, id: InstanceId) -> Result<&Slot> {
        let stale = || error!(NotFound, "the handle to slot {} is stale: its instance was despawned", id.slot);
        self.slots.get(id.slot()).filter(|_| self.contains(id)).ok_or_else(stale)
    }

    /// Calls `read` with a slot's leaves and its own present, which stands still while it is paused.
    #[inline]
    fn read<T>(&self, slot: &Slot, read: impl FnOnce(&[Leaf], u64) -> T) -> T {
        let now = self.now.min(slot.paused_at);
        match self.mixes.get(slot.mix as usize) {
            Some(mix) => read(&mix.leaves, now),
            None => read(&[Leaf::alone(slot.clock)], now),
        }
    }

    /// Lets `change` edit a copy of an instance's mix, and keeps the copy if all went well.
    fn edit(&mut self, id: InstanceId, change: impl FnOnce(&mut Mix, &Bank, RigId, u64) -> Result<()>) -> Result<()> {
        let slot = *self.slot(id)?;
        let now = self.draft_from(&slot);
        change(&mut self.draft, &self.bank, slot.rig, now)?;
        self.draft.settle(now)?;
        self.keep_motion(id.slot);
        self.commit(id.slot);
        Ok(())
    }

    fn draft_from(&mut self, slot: &Slot) -> u64 {
        match self.mixes.get(slot.mix as usize) {
            Some(mix) => self.draft.copy_from(mix),
            None => {
                self.draft.clear();
                self.draft.leaves.push(Leaf::alone(slot.clock));
            }
        }
        self.now.min(slot.paused_at)
    }

    /// Makes the draft a slot's state.
    fn commit(&mut self, index: u32) {
        if let ([only], None) = (&self.draft.leaves[..], &self.draft.tree) {
            self.slots[index as usize].clock = only.clock;
            self.release_mix(index);
        } else {
            let slot = &mut self.slots[index as usize];
            if slot.mix == NONE {
                slot.mix = self.free_mixes.pop().unwrap_or_else(|| {
                    self.mixes.push(Mix::default());
                    self.free_mixes.reserve(self.mixes.len());
                    self.mixes.len() as u32 - 1
                });
            }
            self.mixes[slot.mix as usize].copy_from(&self.draft);
        }
        let due = self.next_due(&self.slots[index as usize], self.now);
        self.wheel.reschedule(index, due);
        self.mark_changed(index);
    }

    fn release_mix(&mut self, index: u32) {
        let mix = std::mem::replace(&mut self.slots[index as usize].mix, NONE);
        if mix != NONE {
            self.mixes[mix as usize].clear();
            self.free_mixes.push(mix);
        }
    }

    fn mark_changed(&mut self, index: u32) {
        if !std::mem::replace(&mut self.slots[index as usize].is_changed, true) {
            self.changed.push(index);
        }
    }

    fn kept_motion(&self, slot: &Slot) -> Option<Transform> {
        self.kept_motions.get(slot.kept_motion as usize).map(|&(_, motion)| motion)
    }

    fn motion_in_last_step(&self, slot: &Slot) -> Transform {
        self.read(slot, |leaves, now| root_motion(&self.bank, leaves, self.step_start.min(now), now)).into()
    }

    /// A change rewrites the clocks that the last step's root motion comes from, so that is worked out first.
    fn keep_motion(&mut self, index: u32) {
        let slot = &self.slots[index as usize];
        if slot.kept_motion == NONE && self.step_start < self.now {
            let motion = self.motion_in_last_step(slot);
            self.slots[index as usize].kept_motion = self.kept_motions.len() as u32;
            self.kept_motions.push((index, motion));
        }
    }
}
