//! A crowd as the GPU stores it: a state for each *leaf*, which is one playing clip of one instance.
//!
//! Each slot has room for its first leaf, and the others lie in a span of the pool. An instance that
//! has a time of its own, or is easing, has one more state at the end of its span: its *timing*.

use bytemuck::{Pod, Zeroable};

use crate::playback::Mirrored;
use crate::playback::clock::tempo::Tempo;
use crate::playback::clock::{self, Clock};
use crate::playback::leaf::Leaf;
use crate::sampling::records::NONE;
use crate::{Instance, Rig};

/// Invocations per workgroup, in the kernels that read and write states.
pub(crate) const GROUP: usize = 64;

/// The longest span: every leaf but the first, and a timing.
pub(crate) const MOST_OTHERS: usize = Instance::MAX_LAYERS;

/// The pool is cut into this many bindings, which between them hold a state for each layer record that one holds.
pub(crate) const POOL_PAGES: usize = size_of::<State>() / size_of::<crate::Layer>();

/// The twin of `State` in `shaders/library/state.wgsl`. Each 64-bit number is two words, low first.
///
/// A timing has its tempo where a leaf has its clock, and its piece of an ease where a leaf has its fade.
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
    pub weights: [f32; 2],
    pub fade_from: f32,
    pub fade_to: f32,
    /// These three count only in an instance's first leaf.
    pub rig: u32,
    pub generation: u32,
    /// Where the instance's span of the pool starts.
    pub run: u32,
    /// Where an update goes: a slot, or an index in the pool with [`State::IN_POOL`] set.
    pub destination: u32,
}

impl State {
    const IN_POOL: u32 = 1 << 31;
    /// The flags have a clock's, these, the instance's count of leaves, its level and its count of goals, and the leaf's blend set.
    const ADDITIVE: u32 = 1 << 8;
    const SMOOTH: u32 = 1 << 9;
    const HAS_TIMING: u32 = 1 << 10;
    const COUNT_SHIFT: u32 = 12;
    const COUNT_BITS: u32 = 4;
    const LEVEL_SHIFT: u32 = Self::COUNT_SHIFT + Self::COUNT_BITS;
    const GOALS_SHIFT: u32 = Self::LEVEL_SHIFT + Rig::MAX_LEVELS.ilog2();
    const SET_SHIFT: u32 = Self::GOALS_SHIFT + Self::COUNT_BITS;

    /// The names and values of the constants that the shader shares.
    pub const CONSTANTS: [(&str, u32); 18] = [
        ("GROUP", GROUP as u32),
        ("ODD_UNITS", clock::ODD_UNITS as u32),
        ("GRID_BITS", clock::GRID_BITS),
        ("PHASE_SHIFT", clock::PHASE_SHIFT),
        ("SPEED_BITS", clock::SPEED_BITS),
        ("BACKWARD", Clock::BACKWARD),
        ("PING_PONG", Clock::PING_PONG),
        ("SYNCHRONISED", Clock::SYNCHRONISED),
        ("ADDITIVE", Self::ADDITIVE),
        ("SMOOTH", Self::SMOOTH),
        ("HAS_TIMING", Self::HAS_TIMING),
        ("COUNT_SHIFT", Self::COUNT_SHIFT),
        ("COUNT_BITS", Self::COUNT_BITS),
        ("LEVEL_SHIFT", Self::LEVEL_SHIFT),
        ("LAST_LEVEL", Rig::MAX_LEVELS as u32 - 1),
        ("GOALS_SHIFT", Self::GOALS_SHIFT),
        ("SET_SHIFT", Self::SET_SHIFT),
        ("IN_POOL", Self::IN_POOL),
    ];

    /// How long a span a slot needs.
    #[inline]
    pub fn run_length(slot: &Mirrored<'_>) -> usize {
        if slot.rig.0 == NONE { 0 } else { leaf_count(slot).saturating_sub(1) + usize::from(has_timing(slot)) }
    }

    /// Adds a slot's states to `states`: one for each active leaf and any timing, or an empty one if it is vacant.
    #[inline]
    pub fn of_slot(slot: &Mirrored<'_>, generation: u32, span_start: u32, states: &mut Vec<Self>) {
        let mut destination = slot.index;
        if slot.rig.0 == NONE {
            return states.push(Self { destination, ..Self::zeroed() });
        }
        let flags = (leaf_count(slot) as u32) << Self::COUNT_SHIFT
            | u32::from(slot.level) << Self::LEVEL_SHIFT
            | u32::from(slot.goal_count) << Self::GOALS_SHIFT
            | if has_timing(slot) { Self::HAS_TIMING } else { 0 };
        let mut next = Self::IN_POOL | span_start;
        for plain in [true, false] {
            for leaf in slot.moment.leaves {
                if leaf.is_plain() == plain && leaf.is_active(slot.moment.now) {
                    let state = Self::of_leaf(leaf);
                    states.push(Self {
                        flags: state.flags | flags,
                        rig: slot.rig.0,
                        generation,
                        run: span_start,
                        destination,
                        ..state
                    });
                    destination = next;
                    next += 1;
                }
            }
        }
        if has_timing(slot) {
            states.push(Self { destination, ..Self::timing(slot) });
        }
    }

    #[inline]
    fn of_leaf(leaf: &Leaf) -> Self {
        let Leaf { clock, ramp, .. } = leaf;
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
                | if ramp.smooth { Self::SMOOTH } else { 0 }
                | leaf.blend_set() << Self::SET_SHIFT,
            mask: leaf.mask.map_or(NONE, |mask| mask.0),
            weights: leaf.weights,
            fade_from: ramp.from,
            fade_to: ramp.to,
            ..Self::zeroed()
        }
    }

    fn timing(slot: &Mirrored<'_>) -> Self {
        let Tempo { own, since, rate, .. } = slot.tempo;
        let mut state = Self { offset: words(own), epoch: words(since), rate: [rate, 0], ..Self::zeroed() };
        if let Some(piece) = slot.moment.piece {
            state.fade_start = words(piece.start);
            state.fade_duration = words(piece.duration);
            [state.fade_from, state.fade_to] = piece.controls;
        }
        state
    }
}

#[inline]
fn leaf_count(slot: &Mirrored<'_>) -> usize {
    slot.moment.leaves.iter().filter(|leaf| leaf.is_active(slot.moment.now)).count()
}

#[inline]
fn has_timing(slot: &Mirrored<'_>) -> bool {
    slot.moment.piece.is_some() || slot.tempo != Tempo::IN_STEP
}

pub(crate) fn words(number: u64) -> [u32; 2] {
    [number as u32, (number >> 32) as u32]
}
