//! The stored layout, which is private. `shaders/library/bank.wgsl` holds the WGSL twin of each struct.
//!
//! A bank is two arrays that only ever grow, and a small directory that is written afresh:
//!
//! - `keys`: for each timeline, its times as ordered integers, a sentinel, and the reciprocal of each interval. Also
//!   the [codes](super::bit_rows) of compressed tracks, and [narrow tables](super::node_table).
//! - `values`: 16-byte words holding key values, one row a key, and the tables below. Addresses count words.
//!
//! A *cell* is one word's worth, up to four numbers, of a rig's morph weights or properties.
//!
//! A clip's tables are indexed by a node's *position*: its place in a depth-first walk that takes the largest child last.
//! Each level of detail has a rig header of its own, whose tables have only that level's nodes and joints. They are
//! indexed by a node's *step* in the same walk without the others, which at level 0 is its position.

use bytemuck::{Pod, Zeroable};

pub(crate) type Word = [u32; 4];

/// Positions, joints, sockets, sources and columns go two to a number, and stack slots two to a half.
pub(crate) const HALF_BITS: u32 = 16;
pub(crate) const HALF_MASK: u32 = (1 << HALF_BITS) - 1;
pub(crate) const SLOT_BITS: u32 = 8;
pub(crate) const SLOT_MASK: u32 = (1 << SLOT_BITS) - 1;

#[inline(always)]
pub(crate) const fn halves(low: u32, high: u32) -> u32 {
    high << HALF_BITS | low
}

#[inline(always)]
const fn low_half(number: u32) -> u32 {
    number & HALF_MASK
}

#[inline(always)]
const fn high_half(number: u32) -> u32 {
    number >> HALF_BITS
}

/// The parts of a transform, as a word of a clip's tables and the rest pose have them.
pub(crate) const TRANSLATION: usize = 0;
pub(crate) const ROTATION: usize = 1;
pub(crate) const SCALE: usize = 2;

/// Marks a missing 16-bit position, joint or socket.
pub(crate) const NO_LINK: u32 = HALF_MASK;

/// A walk keeps an ancestor's matrix only while it is inside one of its smaller children, each at most half
/// its size, so this many are enough for the largest rig.
pub(crate) const STACK_SLOTS: usize = crate::Rig::MAX_NODES.ilog2() as usize + 1;

/// Where a channel's value comes from: a source in the high half, and a column of its row in the low half.
pub(crate) mod source {
    /// The value is the channel's at rest, and the column is 0.
    pub const REST: u32 = 0;
    /// The row is the clip's folded tracks.
    pub const CONSTANT: u32 = 1;
    /// This and higher sources count the clip's timelines.
    pub const FIRST_TIMELINE: u32 = 2;

    /// The address of one part of a node's rest value, in the rest pose at `rest`.
    #[inline(always)]
    pub const fn at_rest(rest: u32, position: usize, part: usize) -> u32 {
        rest + (3 * position + part) as u32
    }

    pub const fn channel(source: u32, column: usize) -> u32 {
        super::halves(column as u32, source)
    }

    #[inline(always)]
    pub const fn split(channel: u32) -> (u32, u32) {
        (super::high_half(channel), super::low_half(channel))
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RigHeader {
    pub node_count: u32,
    pub joint_count: u32,
    pub socket_count: u32,
    pub weight_count: u32,
    pub property_count: u32,
    /// A [`NodeEntry`] a step.
    pub nodes: u32,
    /// Translation, rotation and scale, for each position.
    pub rest: u32,
    /// A [`JointEntry`] a joint, in palette order.
    pub joints: u32,
    /// A centre and a half extent a step; a negative extent means no box.
    pub boxes: u32,
    /// A word of zeros for each position, which is either table of a clip with no tracks.
    pub blank: u32,
    /// A [`Cell`] for each word of weights and properties, counted from the start of the directory.
    pub cells: u32,
    pub cell_count: u32,
    /// A [`ScanEntry`](super::scan::ScanEntry) a step, if the rig is small enough for them.
    pub scan: u32,
    /// How many joints come before the first whose node already has one.
    pub leading_joints: u32,
    /// The headers of levels 1 to 3, which have no cells, or 0 if the rig has no levels.
    pub levels: u32,
    /// An [`EffectorsHeader`](super::store_effectors::EffectorsHeader), or 0 if the rig has none.
    pub effectors: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct NodeEntry {
    /// The node's index in the rig, and its parent's step.
    pub index_and_parent: u32,
    /// Its first joint, and its socket.
    pub joint_and_socket: u32,
    /// The stack slots of its parent and itself (8 bits each), and its last child's step (0 for a leaf).
    pub slots_and_last_child: u32,
    pub position: u32,
}

impl NodeEntry {
    #[inline(always)]
    pub fn index(&self) -> usize {
        low_half(self.index_and_parent) as usize
    }

    #[inline(always)]
    pub fn parent(&self) -> Option<usize> {
        link(high_half(self.index_and_parent))
    }

    #[inline(always)]
    pub fn first_joint(&self) -> Option<usize> {
        link(low_half(self.joint_and_socket))
    }

    #[inline(always)]
    pub fn socket(&self) -> Option<usize> {
        link(high_half(self.joint_and_socket))
    }

    #[inline(always)]
    pub fn parent_slot(&self) -> usize {
        (self.slots_and_last_child & SLOT_MASK) as usize
    }

    #[inline(always)]
    pub fn slot(&self) -> usize {
        (self.slots_and_last_child >> SLOT_BITS & SLOT_MASK) as usize
    }
}

#[inline(always)]
pub(crate) fn link(link: u32) -> Option<usize> {
    (link != NO_LINK).then_some(link as usize)
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct JointEntry {
    pub step: u32,
    /// The level's next joint on the same node.
    pub next: u32,
    /// Where it lies in the palette.
    pub index: u32,
    pub last_level: u32,
    pub inverse_bind: crate::Matrix3x4,
}

/// Up to four numbers of the weights or properties output.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Cell {
    pub offset: u32,
    /// How many numbers, and the flags below.
    pub form: u32,
    /// Its node's position; the node count if it has none.
    pub position: u32,
    pub rest: u32,
}

impl Cell {
    pub const WIDTH: u32 = 7;
    pub const ROTATION: u32 = 8;
    pub const PROPERTY: u32 = 16;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ClipHeader {
    pub rig: u32,
    /// A [node table](super::node_table): the channels of each position's translation, rotation and scale.
    pub channels: u32,
    /// Another: the addresses of the three default values, or 0 where adding changes nothing.
    pub defaults: u32,
    pub constants: u32,
    pub timelines: u32,
    pub timeline_count: u32,
    /// A word a cell: its channel and its default value's address. Cells added later are at rest.
    pub cells: u32,
    pub cell_count: u32,
}

/// Tracks that share key times and interpolation, and so one search. The busiest comes first.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Timeline {
    pub keys: u32,
    pub key_count: u32,
    /// The first row, or if it has segments, a [`SegmentEntry`] for each.
    pub rows: u32,
    /// Words from one key's row to the next.
    pub stride: u32,
    /// For a spline, the words from a value to its out-tangent and from there to the next in-tangent. Both are
    /// already multiplied by the interval. Otherwise 0.
    pub tangents: u32,
    pub start: f32,
    /// Keys a second on average, for a guess that spares evenly spaced keys the search.
    pub rate: f32,
    /// 0 unless it is compressed.
    pub segments: u32,
}

/// Where one segment of a compressed timeline has its [descriptors and rows](super::bit_rows).
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SegmentEntry {
    pub descriptors: u32,
    /// In `keys`, with so many numbers from one key's row to the next.
    pub rows: u32,
    pub stride: u32,
    pub unused: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct MaskHeader {
    pub rig: u32,
    /// A number a position, and one more for properties without a node.
    pub weights: u32,
    pub unused: [u32; 2],
}

/// The words of one `T`.
pub(crate) const fn words<T>() -> usize {
    size_of::<T>() / size_of::<Word>()
}

pub(crate) fn word(numbers: &[f32]) -> Word {
    [0, 1, 2, 3].map(|index| numbers.get(index).map_or(0, |number| number.to_bits()))
}
