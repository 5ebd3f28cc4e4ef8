//! The record that says where an effector is to go. Its WGSL twin is in `shaders/library/records.wgsl`.

use bytemuck::{Pod, Zeroable};

use super::solving::LARGEST;
use crate::error::{Result, ensure, error, quoted};
use crate::{Effector, Rig};

/// Where one of a rig's [effectors](Rig::effectors) is to look, reach or stand. 32 bytes, with the WGSL twin `ThrongGoal`.
///
/// Its point is in world space, which is where the instance's placement leads, unless it is [in model space](Self::in_model_space).
/// Samplers ignore a goal that has a number which is not finite or is past 10^12, such as one from a ray that missed.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Goal {
    pub(crate) point: [f32; 3],
    pub(crate) weight: f32,
    pub(crate) normal: [f32; 3],
    /// Its kind and its space in the low byte. Above that is its effector, or a pose's first transform.
    pub(crate) header: u32,
}

/// What a goal asks for.
pub(crate) mod kind {
    pub const NONE: u32 = 0;
    pub const LOOK: u32 = 1;
    pub const REACH: u32 = 2;
    pub const GROUND: u32 = 3;
    pub const POSE: u32 = 4;
}

impl Goal {
    /// A record that asks for nothing.
    pub const NONE: Self = Self { point: [0.0; 3], weight: 0.0, normal: [0.0; 3], header: kind::NONE };

    pub(crate) const KIND_MASK: u32 = 0x7f;
    pub(crate) const IN_MODEL_SPACE: u32 = 0x80;
    pub(crate) const INDEX_SHIFT: u32 = 8;

    fn new(kind: u32, index: usize, point: [f32; 3], normal: [f32; 3]) -> Self {
        let index = index.min((u32::MAX >> Self::INDEX_SHIFT) as usize) as u32;
        Self { point, weight: 1.0, normal, header: index << Self::INDEX_SHIFT | kind }
    }

    /// Turns an aim to face a point, as far as its cone allows. It lets go of a point that passes behind it.
    pub fn look(effector: usize, point: [f32; 3]) -> Self {
        Self::new(kind::LOOK, effector, point, [0.0; 3])
    }

    /// Takes the end of a limb to a point, or as near as it goes.
    pub fn reach(effector: usize, point: [f32; 3]) -> Self {
        Self::new(kind::REACH, effector, point, [0.0; 3])
    }

    /// Stands a leg on the plane through a point. Its ankle stays as far above that as its clips have it above y = 0, its foot tilts
    /// with the plane, and the hips follow the lowest foot. It lets go of a plane that is steeper than 60 to 80 degrees.
    pub fn ground(effector: usize, point: [f32; 3], normal: [f32; 3]) -> Self {
        Self::new(kind::GROUND, effector, point, normal)
    }

    /// Blends the whole instance towards a pose of your own, after its other goals. That is a local transform for each node, from
    /// index `first` of the input's [poses](crate::Input::with_poses).
    pub fn pose(first: usize) -> Self {
        Self::new(kind::POSE, first, [0.0; 3], [0.0; 3])
    }

    /// Sets how much it counts, which is otherwise 1. It is clamped to 0 to 1.
    #[must_use]
    pub const fn with_weight(self, weight: f32) -> Self {
        Self { weight, ..self }
    }

    /// Takes its point and normal to be in model space, so that they move with the instance.
    #[must_use]
    pub const fn in_model_space(self) -> Self {
        Self { header: self.header | Self::IN_MODEL_SPACE, ..self }
    }

    /// The index of its effector. A pose has none.
    pub fn effector(&self) -> Option<usize> {
        (kind::LOOK..=kind::GROUND).contains(&self.kind()).then_some(self.index())
    }

    /// Its point.
    pub fn point(&self) -> [f32; 3] {
        self.point
    }

    /// The normal of its plane, if it is for the ground.
    pub fn normal(&self) -> Option<[f32; 3]> {
        (self.kind() == kind::GROUND).then_some(self.normal)
    }

    /// The index of its first transform, if it is a pose.
    pub fn first_transform(&self) -> Option<usize> {
        (self.kind() == kind::POSE).then_some(self.index())
    }

    /// Its weight, as given.
    pub fn weight(&self) -> f32 {
        self.weight
    }

    /// Whether it is [in model space](Self::in_model_space).
    #[inline]
    pub fn is_in_model_space(&self) -> bool {
        self.header & Self::IN_MODEL_SPACE != 0
    }

    #[inline]
    pub(crate) fn kind(&self) -> u32 {
        self.header & Self::KIND_MASK
    }

    #[inline]
    pub(crate) fn index(&self) -> usize {
        (self.header >> Self::INDEX_SHIFT) as usize
    }

    /// The same goal for another effector, as on a rig that lists its effectors in another order.
    #[must_use]
    pub fn for_effector(self, effector: usize) -> Self {
        let low_byte = self.header % (1 << Self::INDEX_SHIFT);
        Self { header: low_byte | ((effector as u32) << Self::INDEX_SHIFT), ..self }
    }

    /// Whether a sampler heeds its numbers.
    pub(crate) fn is_sound(&self) -> bool {
        self.point.iter().chain(&self.normal).chain([&self.weight]).all(|number| number.abs() <= LARGEST)
    }

    #[inline]
    pub(crate) fn suits(&self, effector: &Effector) -> bool {
        match self.kind() {
            kind::LOOK => effector.is_aim(),
            kind::REACH => !effector.is_aim(),
            kind::GROUND => effector.is_leg(),
            _ => false,
        }
    }

    /// Checks that a rig has its effector, and that it is of a kind for that.
    pub(crate) fn check_suits(&self, effectors: &[Effector]) -> Result<()> {
        let index = self.index();
        let effector = effectors.get(index).ok_or_else(|| {
            error!(
                UnknownEffector,
                "the rig has no effector {index}, of its {}; Rig::find_effector gives their indices",
                effectors.len()
            )
        })?;
        let needs = match self.kind() {
            kind::LOOK => "an aim",
            kind::REACH => "a limb",
            kind::GROUND => "a leg",
            _ => "no effector",
        };
        ensure!(self.suits(effector), WrongKind, "the goal is for {needs}, and so not for {}", quoted(effector.name()));
        Ok(())
    }
}

/// The most goals of one instance: one for each effector, and a pose.
pub(crate) const MOST_GOALS: usize = Rig::MAX_EFFECTORS + 1;
