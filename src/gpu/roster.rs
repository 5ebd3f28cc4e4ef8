//! Who is in each slot of a crowd's copy on the GPU.

use prefetch_index::prefetch_index;

use super::pool::SLOTS_AHEAD;
use crate::RigId;
use crate::playback::Mirrored;
use crate::sampling::records::NONE;

const NOBODY: RigId = RigId(NONE);

#[derive(Debug)]
pub(crate) struct Roster {
    by_slot: Vec<RigId>,
    /// The crowd's slot count at the last upload.
    slot_count: usize,
    /// The slots whose rig changed in that upload.
    pub turnover: Vec<u32>,
}

impl Roster {
    pub fn new(capacity: usize) -> Self {
        Self { by_slot: vec![NOBODY; capacity], slot_count: 0, turnover: Vec::new() }
    }

    /// Starts an upload. A crowd that has been rolled back may have fewer slots than before, and the rest are then vacant.
    pub fn begin(&mut self, slot_count: usize) {
        self.turnover.clear();
        for slot in slot_count..self.slot_count {
            self.seat(slot, NOBODY);
        }
        self.slot_count = slot_count;
    }

    /// Notes a slot that is being sent.
    #[inline]
    pub fn note(&mut self, slot: &Mirrored<'_>) {
        prefetch_index(&self.by_slot, slot.index as usize + SLOTS_AHEAD);
        self.seat(slot.index as usize, slot.rig);
    }

    #[inline]
    fn seat(&mut self, slot: usize, rig: RigId) {
        if self.by_slot[slot] != rig {
            self.by_slot[slot] = rig;
            self.turnover.push(slot as u32);
        }
    }

    /// A slot's rig, which is `NONE` if it is vacant.
    pub fn rig(&self, slot: usize) -> RigId {
        self.by_slot[slot]
    }
}
