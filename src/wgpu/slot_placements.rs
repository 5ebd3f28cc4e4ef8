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
    /// For each slot, the generation of the occupant that was last seen there, and of the one that was last placed.
    seen: Vec<u32>,
    placed: Vec<u32>,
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
        self.placed[id.slot()] = id.generation();
        self.set(id.slot(), placement);
    }

    /// Takes the placements of earlier occupants from the crowd's new instances.
    pub fn admit_newcomers(&mut self, crowd: &Crowd) {
        self.make_room(crowd.slot_count());
        for (row, (slots, spawn)) in crowd.latest_spawns().enumerate() {
            if row == self.spawns.len() {
                self.spawns.push(0);
            }
            if std::mem::replace(&mut self.spawns[row], spawn) == spawn {
                continue;
            }
            for slot in slots {
                let generation = crowd.generation_at(slot);
                let is_new = std::mem::replace(&mut self.seen[slot], generation) != generation;
                let identity = Transform::IDENTITY.to_matrix();
                if is_new && self.placed[slot] != generation && self.by_slot[slot] != identity {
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
            self.seen.resize(count, 0);
            self.placed.resize(count, 0);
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
