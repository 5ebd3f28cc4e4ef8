//! What can be asked of a sampler, and how much room each instance gets.

use crate::error::{Result, ensure};
use crate::{Bounds, Matrix3x4, Matrix4x4, Rig, Transform};

/// Something that a sampler can write for each instance. An output that is not asked for costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Output {
    /// A [`Transform`] a node, relative to its parent, by node index.
    Local,
    /// A [`Matrix3x4`] a node, in model space, by node index. Placements do not affect it.
    Model,
    /// A [`Matrix3x4`] a joint: placement × model × inverse bind, each skin in turn.
    Palette,
    /// The palette as a [`Matrix4x4`] a joint.
    Palette4x4,
    /// A [`Matrix3x4`] a [socket](Rig::with_sockets): placement × model.
    Sockets,
    /// One [`Bounds`] around the rig's [boxes](Rig::with_boxes), after placement.
    Bounds,
    /// An `f32` a morph weight; see [`Rig::weight_range`].
    Weights,
    /// The `f32`s of the named properties; see [`Property::range`](crate::Property::range).
    Properties,
    /// What [`Palette`](Self::Palette) held a frame earlier, for motion vectors. GPU only.
    PreviousPalette,
    /// What [`Palette4x4`](Self::Palette4x4) held a frame earlier. GPU only.
    PreviousPalette4x4,
}

impl Output {
    pub(crate) const COUNT: usize = 10;

    /// Every output that depends on this frame's records alone.
    pub(crate) const STATELESS: [Self; 8] = [
        Self::Local,
        Self::Model,
        Self::Palette,
        Self::Palette4x4,
        Self::Sockets,
        Self::Bounds,
        Self::Weights,
        Self::Properties,
    ];

    /// The bytes of one element.
    pub(crate) fn element_size(self) -> usize {
        match self {
            Self::Local => size_of::<Transform>(),
            Self::Model | Self::Palette | Self::PreviousPalette | Self::Sockets => size_of::<Matrix3x4>(),
            Self::Palette4x4 | Self::PreviousPalette4x4 => size_of::<Matrix4x4>(),
            Self::Bounds => size_of::<Bounds>(),
            Self::Weights | Self::Properties => size_of::<f32>(),
        }
    }
}

/// The room that each instance gets in the outputs. Instance `i` starts at element `i` × the count here, and a
/// smaller rig leaves the end of its slot as it was.
///
/// [`Bank::slot_size`](crate::Bank::slot_size) fits every rig so far. Raise a count to leave room for rigs and
/// properties that will be added later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SlotSize {
    /// Elements of the local and model outputs.
    pub nodes: usize,
    /// Elements of the palettes.
    pub joints: usize,
    /// Elements of the sockets output.
    pub sockets: usize,
    /// Numbers of the weights output.
    pub weights: usize,
    /// Numbers of the properties output.
    pub properties: usize,
}

impl SlotSize {
    /// Just enough for one rig.
    #[inline]
    pub fn of(rig: &Rig) -> Self {
        Self {
            nodes: rig.nodes().len(),
            joints: rig.joint_count(),
            sockets: rig.sockets().len(),
            weights: rig.weight_count(),
            properties: rig.property_width(),
        }
    }

    /// Enough for both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            nodes: self.nodes.max(other.nodes),
            joints: self.joints.max(other.joints),
            sockets: self.sockets.max(other.sockets),
            weights: self.weights.max(other.weights),
            properties: self.properties.max(other.properties),
        }
    }

    /// How many elements of an output each instance gets.
    pub fn elements(&self, output: Output) -> usize {
        match output {
            Output::Local | Output::Model => self.nodes,
            Output::Palette | Output::Palette4x4 | Output::PreviousPalette | Output::PreviousPalette4x4 => self.joints,
            Output::Sockets => self.sockets,
            Output::Bounds => 1,
            Output::Weights => self.weights,
            Output::Properties => self.properties,
        }
    }

    /// How many bytes of an output each instance gets.
    pub fn bytes(&self, output: Output) -> usize {
        self.elements(output).saturating_mul(output.element_size())
    }

    pub(crate) fn floats(&self, output: Output) -> usize {
        self.bytes(output) / size_of::<f32>()
    }

    /// The largest rig that may write `outputs` here. Counts that none of them uses are no obstacle, so a clip
    /// that brings a new property does not stop a palette-only job.
    pub(crate) fn room_for(&self, outputs: impl IntoIterator<Item = Output>) -> Self {
        let mut room = Self { nodes: self.nodes, ..Self::LARGEST };
        for output in outputs {
            match output {
                Output::Palette | Output::Palette4x4 => room.joints = self.joints,
                Output::Sockets => room.sockets = self.sockets,
                Output::Weights => room.weights = self.weights,
                Output::Properties => room.properties = self.properties,
                _ => {}
            }
        }
        room
    }

    const LARGEST: Self = Self {
        nodes: Rig::MAX_NODES,
        joints: Rig::MAX_JOINTS,
        sockets: Rig::MAX_NODES,
        weights: Rig::MAX_VALUES,
        properties: Rig::MAX_VALUES,
    };

    pub(crate) fn check_limits(&self) -> Result<()> {
        ensure!(self.union(Self::LARGEST) == Self::LARGEST, Limit, "{self:?} is more than any rig can use");
        Ok(())
    }

    #[inline]
    pub(crate) fn check_fits(&self, rig: &Rig) -> Result<()> {
        let needed = Self::of(rig);
        ensure!(self.union(needed) == *self, Invalid, "its rig needs {needed:?}, but there is room for {self:?}");
        Ok(())
    }
}
