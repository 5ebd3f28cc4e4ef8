//! A crowd as the GPU keeps it: a state for each *leaf*, which is one playing clip of one instance.

use bytemuck::{Pod, Zeroable};

use crate::Instance;
use crate::playback::Mirrored;
use crate::playback::clock::{self, Clock};
use crate::playback::fade::Ramp;
use crate::playback::mix::{Leaf, in_layer_order};
use crate::sampling::records::NONE;

/// Invocations a workgroup, in the kernels that read and write states.
pub(crate) const GROUP: usize = 64;

/// An instance's leaves after its first lie in a block of this many, and so do its layer records.
pub(crate) const BLOCK: usize = Instance::MAX_LAYERS - 1;

/// The twin of `State` in `shaders/library/state.wgsl`. Each 64-bit number is two words, low first.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct State {
    pub offset: [u32; 2],
    pub epoch: [u32; 2],
    pub rate: [u32; 2],
    pub fade_start: [u32; 2],
    pub fade_duration: [u32; 2],
    pub clip: u32,
    pub start: f32,
    pub end: f32,
    pub legs: u32,
    pub flags: u32,
    pub mask: u32,
    pub weight: f32,
    pub fade_from: f32,
    pub fade_to: f32,
    /// These four count only in an instance's first leaf.
    pub rig: u32,
    pub generation: u32,
    pub leaf_count: u32,
    pub block: u32,
    /// Where an update goes: a slot, or a place among the blocks with [`State::IN_BLOCK`] set.
    pub destination: u32,
}

impl State {
    pub const IN_BLOCK: u32 = 1 << 31;
    const ADDITIVE: u32 = 1 << 8;
    const SMOOTH: u32 = 1 << 9;

    /// The names and values of the constants that the shader shares.
    pub const CONSTANTS: [(&str, u32); 11] = [
        ("GROUP", GROUP as u32),
        ("ODD_UNITS", clock::ODD_UNITS as u32),
        ("GRID_BITS", clock::GRID_BITS),
        ("PHASE_SHIFT", clock::PHASE_SHIFT),
        ("BACKWARD", Clock::BACKWARD),
        ("PING_PONG", Clock::PING_PONG),
        ("SYNCHRONISED", Clock::SYNCHRONISED),
        ("ADDITIVE", Self::ADDITIVE),
        ("SMOOTH", Self::SMOOTH),
        ("IN_BLOCK", Self::IN_BLOCK),
        ("BLOCK", BLOCK as u32),
    ];

    /// Gives `send` the states of a slot's active leaves, or one empty state if it is vacant.
    pub fn of_slot(slot: &Mirrored<'_>, mut send: impl FnMut(Self)) {
        let Mirrored { index, generation, block, now, .. } = *slot;
        if slot.rig.0 == NONE {
            return send(Self { destination: index, ..Self::zeroed() });
        }
        let active = || in_layer_order(slot.leaves).filter(|leaf| leaf.is_active(now));
        let leaf_count = active().count() as u32;
        for (leaf, number) in active().zip(0..) {
            let destination = if number == 0 { index } else { Self::IN_BLOCK | (block * BLOCK as u32 + number - 1) };
            let state = Self::new(leaf, slot.is_paused.then_some(now));
            send(Self { rig: slot.rig.0, generation, leaf_count, block, destination, ..state });
        }
    }

    /// A paused leaf is sent as one that does not move.
    fn new(leaf: &Leaf, paused_at: Option<u64>) -> Self {
        let Leaf { mut clock, mut ramp, .. } = *leaf;
        if let Some(now) = paused_at {
            clock.set_speed(now, 0.0);
            ramp = Ramp::constant(ramp.at(now));
        }
        Self {
            offset: words(clock.offset),
            epoch: words(clock.epoch),
            rate: words(clock.rate),
            fade_start: words(ramp.start),
            fade_duration: words(ramp.duration),
            clip: clock.clip.0,
            start: clock.start,
            end: clock.end,
            legs: clock.legs,
            flags: clock.flags
                | if leaf.additive { Self::ADDITIVE } else { 0 }
                | if ramp.smooth { Self::SMOOTH } else { 0 },
            mask: leaf.mask.map_or(NONE, |mask| mask.0),
            weight: leaf.weight,
            fade_from: ramp.from,
            fade_to: ramp.to,
            ..Self::zeroed()
        }
    }
}

pub(crate) fn words(number: u64) -> [u32; 2] {
    [number as u32, (number >> 32) as u32]
}
