//! Keeping a GPU's copy of the crowd up to date.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Crowd;
use crate::RigId;
use crate::playback::mix::Leaf;

/// One slot, as a copy of the crowd needs it.
pub(crate) struct Mirrored<'a> {
    pub index: u32,
    /// `NONE` if the slot is vacant, and the rest then means nothing.
    pub rig: RigId,
    pub generation: u32,
    /// A number of its own among the instances that play more than one clip.
    pub block: u32,
    pub leaves: &'a [Leaf],
    /// Its own present, which stands still while it is paused.
    pub now: u64,
    pub is_paused: bool,
}

impl Crowd {
    /// How many blocks a copy needs: the most instances that have played more than one clip at once.
    pub(crate) fn block_count(&self) -> usize {
        self.mixes.len()
    }

    /// Gives `send` the slots that a copy lacks, and returns the copy's new mark. A copy that is new, or was not
    /// the last to be updated, gets everything.
    pub(crate) fn mirror(&mut self, mark: Option<u64>, mut send: impl FnMut(Mirrored<'_>)) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        if mark == Some(self.mirrored) {
            self.changed.iter().for_each(|&index| self.send_slot(index, &mut send));
        } else {
            (0..self.slots.len() as u32).for_each(|index| self.send_slot(index, &mut send));
        }
        for index in self.changed.drain(..) {
            self.slots[index as usize].is_changed = false;
        }
        self.mirrored = NEXT.fetch_add(1, Ordering::Relaxed);
        self.mirrored
    }

    fn send_slot(&self, index: u32, send: &mut impl FnMut(Mirrored<'_>)) {
        let slot = &self.slots[index as usize];
        let (rig, generation, block, is_paused) = (slot.rig, slot.generation, slot.mix, slot.paused_at != u64::MAX);
        self.read(slot, |leaves, now| send(Mirrored { index, rig, generation, block, leaves, now, is_paused }));
    }
}
