//! Keeping a GPU's copy of the crowd up to date.

use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Zeroable;

use super::Crowd;
use crate::instance::NONE;
use crate::playback::mix::in_layer_order;
use crate::playback::state::{BLOCK, State};

impl Crowd {
    /// How many blocks a copy needs: the most instances that have played more than one clip at once.
    pub(crate) fn block_count(&self) -> usize {
        self.mixes.len()
    }

    /// Gives `send` the states that a copy lacks, and returns the copy's new mark. A copy that is new, or was not
    /// the last to be updated, gets everything.
    pub(crate) fn mirror(&mut self, mark: Option<u64>, mut send: impl FnMut(State)) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        if mark == Some(self.mirrored) {
            self.changed.iter().for_each(|&index| self.states(index, &mut send));
        } else {
            (0..self.slots.len() as u32).for_each(|index| self.states(index, &mut send));
        }
        for index in self.changed.drain(..) {
            self.slots[index as usize].is_changed = false;
        }
        self.mirrored = NEXT.fetch_add(1, Ordering::Relaxed);
        self.mirrored
    }

    fn states(&self, index: u32, send: &mut impl FnMut(State)) {
        let slot = &self.slots[index as usize];
        if slot.rig.0 == NONE {
            return send(State { destination: index, ..State::zeroed() });
        }
        self.read(slot, |leaves, now| {
            let active = || in_layer_order(leaves).filter(|leaf| leaf.is_active(now));
            let (rig, generation, leaf_count, block) = (slot.rig.0, slot.generation, active().count() as u32, slot.mix);
            for (leaf, number) in active().zip(0..) {
                let destination =
                    if number == 0 { index } else { State::IN_BLOCK | (block * BLOCK as u32 + number - 1) };
                let state = State::new(leaf, (slot.paused_at != u64::MAX).then_some(now));
                send(State { rig, generation, leaf_count, block, destination, ..state });
            }
        });
    }
}
