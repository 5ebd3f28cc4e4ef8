//! A crowd's placements on the CPU, sent to a job all at once or a few at a time, whichever is cheaper.
//!
//! A placement belongs to an instance. So when a slot has a new occupant that has not been placed, it goes back to the
//! identity. Only the rows of slots that have had a spawn are looked at for that.

use super::Job;
use crate::error::Result;
use crate::playback::{Crowd, InstanceId};
use crate::{Matrix3x4, Transform};

/// Once one placement in so many has changed, it is cheaper to send them all.
const DENSE: usize = 4;

/// Each slot's placement, and which of them the job lacks.
#[derive(Debug, Default)]
pub(super) struct SlotPlacements {
    by_slot: Vec<Matrix3x4>,
    /// For each slot, the generation of the occupant whose placement it has.
    owners: Vec<Option<u32>>,
    /// The crowd's slots when it was last looked at.
    slot_count: usize,
    /// For each row of slots, the number of the latest spawn that has been seen.
    spawns: Vec<u64>,
    have_all_changed: bool,
    /// Otherwise, the slots that have been placed, and where.
    changed_slots: Vec<usize>,
    changes: Vec<Matrix3x4>,
}

impl SlotPlacements {
    pub fn place(&mut self, id: InstanceId, placement: Matrix3x4) {
        self.make_room(id.slot() + 1);
        self.slot_count = self.slot_count.max(id.slot() + 1);
        self.owners[id.slot()] = Some(id.generation());
        self.set(id.slot(), placement);
    }

    /// Takes the placements of earlier occupants from the crowd's new instances.
    pub fn admit_newcomers(&mut self, crowd: &Crowd) {
        self.make_room(crowd.slot_count());
        // A rollback can take slots away, and whatever is spawned there later has the same generations again.
        if crowd.slot_count() < self.slot_count {
            self.owners[crowd.slot_count()..].fill(None);
        }
        self.slot_count = crowd.slot_count();
        for (row, (slots, spawn)) in crowd.latest_spawns().enumerate() {
            if row == self.spawns.len() {
                self.spawns.push(0);
            }
            if std::mem::replace(&mut self.spawns[row], spawn) == spawn {
                continue;
            }
            for slot in slots {
                let occupant = Some(crowd.generation_at(slot));
                let is_new = std::mem::replace(&mut self.owners[slot], occupant) != occupant;
                let identity = Transform::IDENTITY.to_matrix();
                if is_new && self.by_slot[slot] != identity {
                    self.set(slot, identity);
                }
            }
        }
    }

    fn set(&mut self, slot: usize, placement: Matrix3x4) {
        self.by_slot[slot] = placement;
        self.have_all_changed |= self.changes.len() * DENSE >= self.by_slot.len();
        if !self.have_all_changed {
            self.changed_slots.push(slot);
            self.changes.push(placement);
        }
    }

    pub fn all_mut(&mut self, crowd: &Crowd) -> &mut [Matrix3x4] {
        self.admit_newcomers(crowd);
        self.have_all_changed = true;
        &mut self.by_slot[..crowd.slot_count()]
    }

    /// Notes that the job is a new one, which has none of them.
    pub fn resend(&mut self) {
        self.have_all_changed = true;
    }

    fn make_room(&mut self, count: usize) {
        if self.by_slot.len() < count {
            self.by_slot.resize(count, Transform::IDENTITY.to_matrix());
            self.owners.resize(count, None);
        }
    }

    pub fn send(&mut self, job: &mut Job) -> Result<()> {
        // A slot may have been placed in a larger crowd, which was then rolled back.
        let count = self.by_slot.len().min(job.layout().capacity);
        if self.have_all_changed || self.changed_slots.iter().any(|&slot| slot >= count) {
            job.write_placements(0, &self.by_slot[..count])?;
        } else if !self.changes.is_empty() {
            job.write_placements_at(&self.changed_slots, &self.changes)?;
        }
        self.have_all_changed = false;
        self.changed_slots.clear();
        self.changes.clear();
        Ok(())
    }
}
