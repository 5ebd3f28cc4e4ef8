//! Which of a crowd's slots are free, and for whom.

use std::ops::Range;

use crate::RigId;
use crate::error::{Result, ensure};

/// Each list has the slot to take next at its end. The slots that the crowd has yet to make are in none.
#[derive(Clone, Debug, Default)]
pub(super) struct Vacancies {
    /// For the rigs that have no reservation.
    common: Vec<u32>,
    /// In order of slot.
    reservations: Vec<Reservation>,
}

#[derive(Clone, Debug)]
struct Reservation {
    rig: RigId,
    slots: Range<usize>,
    free: Vec<u32>,
}

impl Vacancies {
    pub fn grow(&mut self, capacity: usize) {
        self.common.reserve_exact(capacity - self.common.len());
    }

    /// `unused` are the common slots before it that the crowd had yet to make.
    pub fn reserve(&mut self, rig: RigId, slots: Range<usize>, unused: Range<usize>) {
        let last_first = |slots: Range<usize>| slots.rev().map(|slot| slot as u32);
        self.common.splice(..0, last_first(unused));
        self.reservations.push(Reservation { rig, free: last_first(slots.clone()).collect(), slots });
    }

    /// Checks that a rig can be given a slot, in a crowd of `instances` that may be able to make another.
    pub fn check_room(&self, rig: RigId, can_add: bool, instances: usize) -> Result<()> {
        let own = || self.reservations.iter().filter(|reservation| reservation.rig == rig);
        let reserved: usize = own().map(|reservation| reservation.slots.len()).sum();
        if reserved > 0 {
            let has_room = own().any(|reservation| !reservation.free.is_empty());
            ensure!(has_room, CrowdFull, "the {reserved} slots reserved for rig {} are full", rig.0);
        } else {
            let besides = if self.reservations.is_empty() { "" } else { ", but for slots reserved for other rigs" };
            let has_room = can_add || !self.common.is_empty();
            ensure!(has_room, CrowdFull, "the crowd is full, with {instances} instances{besides}");
        }
        Ok(())
    }

    /// A slot for a rig that has room, unless the crowd must make one.
    pub fn take(&mut self, rig: RigId) -> Option<u32> {
        let mut own = self.reservations.iter_mut().filter(|reservation| reservation.rig == rig);
        own.find_map(|reservation| reservation.free.pop()).or_else(|| self.common.pop())
    }

    #[cfg(gpu)]
    pub fn reservations(&self) -> Vec<(RigId, Range<usize>)> {
        self.reservations.iter().map(|reservation| (reservation.rig, reservation.slots.clone())).collect()
    }

    pub fn give_back(&mut self, slot: u32) {
        let holder = self.reservations.iter_mut().find(|reservation| reservation.slots.contains(&(slot as usize)));
        holder.map_or(&mut self.common, |reservation| &mut reservation.free).push(slot);
    }
}
