//! What can be asked of a sampler, and how much room each instance gets.

use crate::Rig;
use crate::error::{Result, ensure};

/// Declares [`Output`] with the [`Description`] of each, so that none can lack one or be missing from the list.
///
/// Sizes, slots, bindings, passes and the check that every word is written all follow from the description. What is
/// left is to compute the new output. The compiler asks for that in the reference, the CPU kernel and the judge, which
/// each match on every output; and until the shaders write it, conformance fails on the GPU with "unwritten".
macro_rules! outputs {
    ($($(#[$doc:meta])* $name:ident = $description:expr;)+) => {
        /// Something that a sampler can write for each instance. An output that is not asked for costs nothing.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Output {
            $($(#[$doc])* $name,)+
        }

        impl Output {
            pub(crate) const COUNT: usize = [$(Self::$name),+].len();
            /// Each at the index of its discriminant. New ones go at the end.
            pub(crate) const ALL: [Self; Self::COUNT] = [$(Self::$name),+];

            #[inline]
            pub(crate) const fn description(self) -> Description {
                use Count::*;
                use Stage::*;
                match self {
                    $(Self::$name => $description,)+
                }
            }
        }
    };
}

outputs! {
    /// A [`Transform`](crate::Transform) a node, relative to its parent, by node index.
    Local = describe(TRANSFORM, Nodes, Pose { rank: 5 }, "local", "mat3x4f");
    /// A [`Matrix3x4`](crate::Matrix3x4) a node, in model space, by node index. Placements do not affect it.
    Model = describe(MATRIX_3X4, Nodes, Pose { rank: 4 }, "model", "mat3x4f");
    /// A [`Matrix3x4`](crate::Matrix3x4) a joint: placement × model × inverse bind, each skin in turn.
    Palette = describe(MATRIX_3X4, Joints, Pose { rank: 0 }, "palette", "vec4f");
    /// The palette as a [`Matrix4x4`](crate::Matrix4x4) a joint.
    Palette4x4 = describe(MATRIX_4X4, Joints, Pose { rank: 2 }, "palette_4x4", "vec4f");
    /// A [`Matrix3x4`](crate::Matrix3x4) a [socket](Rig::with_sockets): placement × model.
    Sockets = describe(MATRIX_3X4, Sockets, Pose { rank: 3 }, "sockets", "mat3x4f");
    /// One [`Bounds`](crate::Bounds) around the rig's [boxes](Rig::with_boxes), after placement.
    Bounds = describe(BOUNDS, One, Pose { rank: 1 }, "bounds", "vec4f");
    /// An `f32` a morph weight; see [`Rig::weight_range`].
    Weights = describe(NUMBER, Weights, Cells, "weights", "f32");
    /// The `f32`s of the named properties; see [`Property::range`](crate::Property::range).
    Properties = describe(NUMBER, Properties, Cells, "properties", "f32");
    /// What [`Palette`](Self::Palette) held a frame earlier, for motion vectors. GPU only.
    PreviousPalette = describe(MATRIX_3X4, Joints, History { of: Self::Palette }, "previous_palette", "vec4f");
    /// What [`Palette4x4`](Self::Palette4x4) held a frame earlier. GPU only.
    PreviousPalette4x4 = describe(MATRIX_4X4, Joints, History { of: Self::Palette4x4 }, "previous_palette_4x4", "vec4f");
    /// A [`CompactJoint`](crate::CompactJoint) a joint: model × inverse bind in 16 bytes. Placements do not affect it, so
    /// apply them when skinning. The samplers refuse a rig that fails [`Bank::check_compact`](crate::Bank::check_compact).
    CompactPalette = describe(COMPACT, Joints, Pose { rank: 0 }, "compact_palette", "vec4u");
    /// What [`CompactPalette`](Self::CompactPalette) held a frame earlier. GPU only.
    PreviousCompactPalette =
        describe(COMPACT, Joints, History { of: Self::CompactPalette }, "previous_compact_palette", "vec4u");
    /// What [`Sockets`](Self::Sockets) held a frame earlier, for the motion vectors of props. GPU only.
    PreviousSockets = describe(MATRIX_3X4, Sockets, History { of: Self::Sockets }, "previous_sockets", "mat3x4f");
}

/// All that the back ends need to know of an output, short of computing it.
#[derive(Clone, Copy)]
#[cfg_attr(not(gpu), expect(dead_code))]
pub(crate) struct Description {
    /// The 4-byte words of one element.
    pub element: &'static [Word],
    pub count: Count,
    pub stage: Stage,
    /// The shaders know it as the array `{name}_out` of `wgsl_type`, and by the switch `HAS_{NAME}`.
    pub name: &'static str,
    pub wgsl_type: &'static str,
}

const fn describe(
    element: &'static [Word],
    count: Count,
    stage: Stage,
    name: &'static str,
    wgsl_type: &'static str,
) -> Description {
    Description { element, count, stage, name, wgsl_type }
}

/// What one word of an element holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Float,
    /// Packed numbers, which may have the bits of a NaN.
    Bits,
    /// Nothing. A back end may write it or leave it.
    Padding,
}

const NUMBER: &[Word] = &[Word::Float];
const COMPACT: &[Word] = &[Word::Bits; 4];
const MATRIX_3X4: &[Word] = &[Word::Float; 12];
const MATRIX_4X4: &[Word] = &[Word::Float; 16];
const TRANSFORM: &[Word] = [VECTOR, [Word::Float; 4], VECTOR].as_flattened();
const BOUNDS: &[Word] = [VECTOR; 2].as_flattened();
const VECTOR: [Word; 4] = [Word::Float, Word::Float, Word::Float, Word::Padding];

/// How many elements an instance has.
#[derive(Clone, Copy)]
pub(crate) enum Count {
    Nodes,
    Joints,
    Sockets,
    One,
    Weights,
    Properties,
}

/// What makes an output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The nodes' transforms. When a device binds too few buffers for all, neighbours in `rank` share a pass.
    Pose { rank: u8 },
    /// Morph weights and properties, which need no hierarchy.
    Cells,
    /// Another output's past, which only a GPU job keeps.
    History { of: Output },
}

impl Output {
    /// Every output that depends on this frame's records alone.
    pub(crate) fn stateless() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.into_iter().filter(|output| !matches!(output.description().stage, Stage::History { .. }))
    }

    pub(crate) fn check_stateless(self) -> Result<()> {
        let is_stateless = !matches!(self.description().stage, Stage::History { .. });
        ensure!(is_stateless, UnknownOutput, "only a GPU job keeps {self:?}");
        Ok(())
    }

    #[inline]
    pub(crate) fn comes_from_pose(self) -> bool {
        matches!(self.description().stage, Stage::Pose { .. })
    }

    /// Whether placements affect it.
    #[cfg(gpu)]
    pub(crate) fn is_placed(self) -> bool {
        matches!(self, Self::Palette | Self::Palette4x4 | Self::Sockets | Self::Bounds)
    }

    /// Whether a level of detail writes each of a rig's elements of it.
    pub(crate) fn written_at(self, rig: &Rig, level: usize) -> Vec<bool> {
        match self.description().count {
            Count::Nodes => (0..rig.nodes().len()).map(|node| rig.is_in_level(node, level)).collect(),
            Count::Joints => rig.joints().map(|(node, _)| rig.is_in_level(node, level)).collect(),
            _ => vec![true; SlotSize::of(rig).elements(self)],
        }
    }

    /// The bytes of one element.
    pub(crate) fn element_size(self) -> usize {
        self.description().element.len() * size_of::<u32>()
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
    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            nodes: self.nodes.max(other.nodes),
            joints: self.joints.max(other.joints),
            sockets: self.sockets.max(other.sockets),
            weights: self.weights.max(other.weights),
            properties: self.properties.max(other.properties),
        }
    }

    /// How many elements of an output each instance gets.
    pub(crate) fn elements(&self, output: Output) -> usize {
        match output.description().count {
            Count::Nodes => self.nodes,
            Count::Joints => self.joints,
            Count::Sockets => self.sockets,
            Count::One => 1,
            Count::Weights => self.weights,
            Count::Properties => self.properties,
        }
    }

    /// How many bytes of an output each instance gets.
    pub fn bytes(&self, output: Output) -> usize {
        self.elements(output).saturating_mul(output.element_size())
    }

    pub(crate) fn words(&self, output: Output) -> usize {
        self.bytes(output) / size_of::<u32>()
    }

    /// The largest rig that may write `outputs` here. Counts that none of them uses are no obstacle, so a clip
    /// that brings a new property does not stop a palette-only job.
    pub(crate) fn room_for(&self, outputs: impl IntoIterator<Item = Output>) -> Self {
        let mut room = Self { nodes: self.nodes, ..Self::LARGEST };
        for output in outputs {
            match output.description().count {
                // Every output needs the nodes to fit.
                Count::Nodes | Count::One => {}
                Count::Joints => room.joints = self.joints,
                Count::Sockets => room.sockets = self.sockets,
                Count::Weights => room.weights = self.weights,
                Count::Properties => room.properties = self.properties,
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
        let counts = [
            ("nodes", needed.nodes, self.nodes),
            ("joints", needed.joints, self.joints),
            ("sockets", needed.sockets, self.sockets),
            ("morph weights", needed.weights, self.weights),
            ("numbers in properties", needed.properties, self.properties),
        ];
        for (name, needs, room) in counts {
            ensure!(needs <= room, TooSmall, "its rig has {needs} {name}, but there is room for {room}");
        }
        Ok(())
    }
}

#[cfg(test)]
#[test]
fn elements_have_the_size_of_their_public_types() {
    use crate::{Bounds, Matrix3x4, Matrix4x4, Transform};
    let sizes = [Output::Local, Output::Model, Output::Palette4x4, Output::Bounds].map(Output::element_size);
    assert_eq!(sizes, [size_of::<Transform>(), size_of::<Matrix3x4>(), size_of::<Matrix4x4>(), size_of::<Bounds>()]);
}
