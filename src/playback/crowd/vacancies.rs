//! Which of a crowd's slots are free, and for whom.

use std::ops::Range;

use crate::RigId;
use crate::bytes::{Reader, Writer, item};
use crate::error::{Result, ensure};
use crate::playback::contents::{Contents, Listing};

/// A reservation starts on a multiple of this.
pub(super) const ALIGNMENT: usize = 64;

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

    /// The rig that a slot is reserved for.
    fn holder_of(&self, slot: usize) -> Option<RigId> {
        let next = self.reservations.partition_point(|reservation| reservation.slots.end <= slot);
        self.reservations
            .get(next)
            .filter(|reservation| reservation.slots.contains(&slot))
            .map(|reservation| reservation.rig)
    }

    pub fn write(&self, out: &mut Writer, listing: &mut Listing) {
        let write_free = |out: &mut Writer, free: &[u32]| out.list(free, |out, &slot| out.number(slot as usize));
        out.list(&self.reservations, |out, Reservation { rig, slots, free }| {
            for number in [listing.rig(*rig), slots.start, slots.len()] {
                out.number(number);
            }
            write_free(out, free);
        });
        write_free(out, &self.common);
    }

    /// Also returns, for each of a crowd's slots, whether it is free.
    pub fn read(reader: &mut Reader, contents: &Contents, slot_count: usize) -> Result<(Self, Vec<bool>)> {
        let (mut is_free, mut end) = (vec![false; slot_count], 0);
        let mut read_free = |reader: &mut Reader, belongs: &dyn Fn(usize) -> bool| {
            reader.list(item("free slot"), slot_count, |reader| {
                let slot = reader.number()?;
                ensure!(
                    slot < slot_count && belongs(slot) && !is_free[slot],
                    Damaged,
                    "slot {slot} cannot be free there"
                );
                is_free[slot] = true;
                Ok(slot as u32)
            })
        };
        let reservations = reader.list(item("reservation"), slot_count, |reader| {
            let (rig, start, count) = (*reader.entry("rig", &contents.rigs)?, reader.number()?, reader.number()?);
            let slots = start..start.saturating_add(count);
            let fits = end <= start && start.is_multiple_of(ALIGNMENT) && count > 0 && slots.end <= slot_count;
            ensure!(fits, Damaged, "the slots {slots:?} cannot be reserved");
            end = slots.end;
            Ok(Reservation { rig, free: read_free(reader, &|slot| slots.contains(&slot))?, slots })
        })?;
        let mut vacancies = Self { common: Vec::new(), reservations };
        vacancies.common = read_free(reader, &|slot| vacancies.holder_of(slot).is_none())?;
        Ok((vacancies, is_free))
    }

    /// Whether an instance of a rig can be in a slot.
    pub fn may_hold(&self, slot: usize, rig: RigId) -> bool {
        self.holder_of(slot).is_none_or(|holder| holder == rig)
    }

    pub fn give_back(&mut self, slot: u32) {
        let holder = self.reservations.iter_mut().find(|reservation| reservation.slots.contains(&(slot as usize)));
        holder.map_or(&mut self.common, |reservation| &mut reservation.free).push(slot);
    }
}
