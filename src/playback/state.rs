//! A playing clip as the GPU keeps it.

use bytemuck::{Pod, Zeroable};

use super::clock::Clock;
use super::fade::Ramp;
use super::mix::Leaf;
use crate::Instance;
use crate::instance::NONE;

/// An instance's leaves after its first lie in a block of this many, and so do its layer records.
pub(crate) const BLOCK: usize = Instance::MAX_LAYERS - 1;

/// The twin of `State` in `shaders/state.wgsl`. Each 64-bit number is two words, low first.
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
    pub const CONSTANTS: [(&str, u32); 7] = [
        ("BACKWARD", Clock::BACKWARD),
        ("PING_PONG", Clock::PING_PONG),
        ("SYNCHRONISED", Clock::SYNCHRONISED),
        ("ADDITIVE", Self::ADDITIVE),
        ("SMOOTH", Self::SMOOTH),
        ("IN_BLOCK", Self::IN_BLOCK),
        ("BLOCK", BLOCK as u32),
    ];

    /// A paused leaf is sent as one that does not move.
    pub(super) fn new(leaf: &Leaf, paused_at: Option<u64>) -> Self {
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

/// The source of the kernel that turns states into records, or of the one that applies updates.
pub(crate) fn source(scatter: bool) -> String {
    let constants: String =
        State::CONSTANTS.iter().map(|(name, value)| format!("const {name} = {value}u;\n")).collect();
    let body = match scatter {
        true => include_str!("../../shaders/scatter.wgsl"),
        false => concat!(include_str!("../../shaders/wide.wgsl"), include_str!("../../shaders/clock.wgsl")),
    };
    [&constants, crate::wgsl::RECORDS, include_str!("../../shaders/state.wgsl"), body].concat()
}
