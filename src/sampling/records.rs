//! The records that say what to sample. Each has a WGSL twin in `shaders/library/records.wgsl`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Rig;

/// The raw value of an id that refers to nothing.
pub(crate) const NONE: u32 = u32::MAX;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// Ids count up from 0 in the order of adding, and stay valid when the bank is extended.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The id with this number. Calls that take it check that it exists.
            pub const fn from_raw(raw: u32) -> Self {
                Self(raw)
            }

            /// Its number, for your own shaders and tables.
            pub const fn raw(self) -> u32 {
                self.0
            }

            pub(crate) const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id!(
    /// A rig in a bank.
    RigId
);
id!(
    /// A clip in a bank, bound to one rig.
    ClipId
);
id!(
    /// A mask in a bank, made for one rig.
    MaskId
);

/// One character to sample: a rig, a base clip at a time, and any layers on top. 32 bytes, with the WGSL twin
/// `ThrongInstance`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    pub(crate) rig: RigId,
    pub(crate) clip: ClipId,
    pub(crate) time: f32,
    pub(crate) first_layer: u32,
    pub(crate) layer_count: u32,
    pub(crate) generation: u32,
    pub(crate) level_of_detail: u32,
    /// Its count of goals in the low bits, and its first above them.
    pub(crate) goals: u32,
}

impl Instance {
    /// The most layers that an instance can have on top of its base.
    pub const MAX_LAYERS: usize = 8;

    pub(crate) const GOAL_COUNT_BITS: u32 = 4;

    /// A slot with nobody in it. Sampling leaves its outputs as they are.
    pub const VACANT: Self = Self::rest(RigId(NONE));

    /// `clip` at `time` seconds.
    pub const fn new(rig: RigId, clip: ClipId, time: f32) -> Self {
        Self { rig, clip, time, first_layer: 0, layer_count: 0, generation: 0, level_of_detail: 0, goals: 0 }
    }

    /// The rest pose.
    pub const fn rest(rig: RigId) -> Self {
        Self::new(rig, ClipId(NONE), 0.0)
    }

    /// Applies this range of the layer records, in order. Instances may share layers.
    #[must_use]
    pub fn with_layers(mut self, layers: Range<usize>) -> Self {
        self.first_layer = layers.start.try_into().unwrap_or(u32::MAX);
        self.layer_count = layers.len().try_into().unwrap_or(u32::MAX);
        self
    }

    /// Solves this range of the [goal](crate::Goal) records, after its layers. It may have nine, in any order: one for each effector, and a
    /// pose. Of two for one effector the later counts. Instances may share goals.
    #[must_use]
    pub fn with_goals(mut self, goals: Range<usize>) -> Self {
        let first = goals.start.min((u32::MAX >> Self::GOAL_COUNT_BITS) as usize) as u32;
        let count = goals.len().min((1 << Self::GOAL_COUNT_BITS) - 1) as u32;
        self.goals = if count == 0 { 0 } else { first << Self::GOAL_COUNT_BITS | count };
        self
    }

    /// Sets a number to change whenever the slot gets a new occupant or its occupant teleports. The previous
    /// palette then equals the current one for a frame, so no motion is seen.
    #[must_use]
    pub const fn with_generation(mut self, generation: u32) -> Self {
        self.generation = generation;
        self
    }

    /// Sets its [level of detail](Rig::with_levels), which is otherwise 0. Any level past its rig's last counts as the last.
    #[must_use]
    pub fn with_level(mut self, level: usize) -> Self {
        self.level_of_detail = level.min(Rig::MAX_LEVELS - 1) as u32;
        self
    }

    /// Its level of detail, from 0 to 3.
    #[inline]
    pub fn level(&self) -> usize {
        (self.level_of_detail as usize).min(Rig::MAX_LEVELS - 1)
    }

    /// Its rig, or `None` if it is [vacant](Self::VACANT).
    pub fn rig(&self) -> Option<RigId> {
        (self.rig.0 != NONE).then_some(self.rig)
    }

    /// Its base clip, or `None` for the rest pose.
    pub fn clip(&self) -> Option<ClipId> {
        (self.clip.0 != NONE).then_some(self.clip)
    }

    /// The base clip's time in seconds.
    pub fn time(&self) -> f32 {
        self.time
    }

    /// Its range of the layer records.
    pub fn layers(&self) -> Range<usize> {
        let first = self.first_layer as usize;
        first..first.saturating_add(self.layer_count as usize)
    }

    /// Its range of the goal records.
    #[inline]
    pub fn goals(&self) -> Range<usize> {
        let (first, count) = (self.goals >> Self::GOAL_COUNT_BITS, self.goals % (1 << Self::GOAL_COUNT_BITS));
        first as usize..(first + count) as usize
    }

    /// The number given by [`with_generation`](Self::with_generation).
    pub fn generation(&self) -> u32 {
        self.generation
    }
}

/// A clip applied on top of an instance's pose. 24 bytes, with the WGSL twin `ThrongLayer`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Layer {
    pub(crate) clip: ClipId,
    pub(crate) time: f32,
    pub(crate) weight: f32,
    pub(crate) mask: MaskId,
    pub(crate) mode: u32,
    pub(crate) later_weight: f32,
}

impl Layer {
    const ADDITIVE: u32 = 1;

    /// An override layer: moves the pose towards `clip` at `time` by `weight`, which is clamped to 0 to 1.
    /// Where the clip has no track, that is towards the rest value.
    pub const fn blend(clip: ClipId, time: f32, weight: f32) -> Self {
        Self { clip, time, weight, mask: MaskId(NONE), mode: 0, later_weight: 0.0 }
    }

    /// An additive layer: adds `weight` times each track's difference from its default value.
    pub const fn additive(clip: ClipId, time: f32, weight: f32) -> Self {
        Self { mode: Self::ADDITIVE, ..Self::blend(clip, time, weight) }
    }

    /// Scales the weight node by node.
    #[must_use]
    pub const fn with_mask(mut self, mask: MaskId) -> Self {
        self.mask = mask;
        self
    }

    /// Its clip.
    pub fn clip(&self) -> ClipId {
        self.clip
    }

    /// The clip's time in seconds.
    pub fn time(&self) -> f32 {
        self.time
    }

    /// Its weight, as given.
    pub fn weight(&self) -> f32 {
        self.weight
    }

    /// Its mask, if any.
    pub fn mask(&self) -> Option<MaskId> {
        (self.mask.0 != NONE).then_some(self.mask)
    }

    /// The summed weights of the later layers that it blends with under its mask. Only a
    /// [`Crowd`](crate::playback::Crowd) makes such layers, and it is 0 for any other.
    ///
    /// Where the mask is m, the layer's weight w counts as m w / (1 - m × this), so that it has m w of the pose
    /// once the later layers have taken theirs.
    pub fn later_weight(&self) -> f32 {
        // A record that is cast from bytes may hold anything. As bits, NaN and every negative number lie above 1.
        let is_in_range = self.later_weight.to_bits() <= 1f32.to_bits();
        if is_in_range && self.mask().is_some() && !self.is_additive() { self.later_weight } else { 0.0 }
    }

    /// Whether it adds rather than overrides.
    pub fn is_additive(&self) -> bool {
        self.mode == Self::ADDITIVE
    }
}
