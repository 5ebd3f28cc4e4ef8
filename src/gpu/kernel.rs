//! The kernels, and what makes one compiled form of a kernel differ from another.

use super::Resources;
use super::tiling::Tiling;
use crate::Bank;
use crate::bank::scan;

/// Invocations per workgroup.
pub(crate) const SERIAL_GROUP: usize = 64;
pub(crate) const COOPERATIVE_GROUP: usize = 256;
pub(crate) const HISTORY_GROUP: usize = 64;
/// The same for the small kernels that sort a visible list, carry a job's contents over and probe the key search.
pub(crate) const HELPER_GROUP: usize = 256;
/// The most instances that a workgroup of a pose kernel with barriers has in hand at once.
pub(crate) const MOST_INSTANCES_PER_GROUP: usize = 32;
/// The width of a dispatch. The workgroups that fill up its last row leave at once.
pub(crate) const GROUPS_PER_ROW: u32 = 4096;

/// Humanoids take this many rounds of the scan. Shallower rigs get the same kernel, so that fewer are compiled.
const USUAL_ROUNDS: u32 = 4;

/// A kernel that runs over a job's pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kernel {
    Serial,
    Cooperative,
    Tiled(Tiling),
    /// Solves goals, before the poses.
    Solve,
    /// Morph weights and properties.
    Cells,
    /// Writes an output from the copy that it was sampled into, and applies any placements.
    Follow,
    /// Makes a slot's two palettes equal where one has fallen behind.
    CatchUp(History),
    /// Notes who was sampled, and leaves a slot's new occupant without a past.
    Arrivals(History),
}

/// How previous palettes and sockets are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum History {
    Copied,
    Swapped,
}

/// What a bank holds that a kernel needs code for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Needs {
    pub splines: bool,
    pub compressed: bool,
    /// The most timelines in a clip.
    pub timelines: u32,
    /// The rounds that the deepest rig's hierarchy takes.
    pub rounds: u32,
    /// Whether some node has several joints.
    pub shared_nodes: bool,
    /// Whether some rig has levels of detail.
    pub levels: bool,
}

impl Needs {
    pub fn of(bank: &Bank) -> Self {
        let (rigs, clips) = (&bank.0.rigs, &bank.0.clips);
        Self {
            splines: bank.0.has_splines,
            compressed: bank.0.has_compressed,
            timelines: clips.iter().map(|clip| clip.timeline_count).max().unwrap_or_default(),
            rounds: rigs.iter().map(|rig| scan::rounds(rig.depth)).max().unwrap_or_default(),
            shared_nodes: rigs.iter().any(|rig| rig.header.leading_joints < rig.header.joint_count),
            levels: bank.0.has_levels,
        }
    }

    /// Whether these include all of `other`, as those of a bank do of any that it extends.
    pub fn covers(self, other: Self) -> bool {
        self.splines >= other.splines
            && self.compressed >= other.compressed
            && self.timelines >= other.timelines
            && self.rounds >= other.rounds
            && self.shared_nodes >= other.shared_nodes
            && self.levels >= other.levels
    }
}

/// All that a kernel's source depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub kernel: Kernel,
    pub resources: Resources,
    pub needs: Needs,
}

impl Variant {
    /// Keeps only those of a bank's needs that change this kernel, so that as few as possible are compiled.
    pub fn new(kernel: Kernel, resources: Resources, bank: Needs) -> Self {
        let mut needs = Needs::default();
        let makes_poses = matches!(kernel, Kernel::Serial | Kernel::Cooperative | Kernel::Tiled(_));
        needs.levels = bank.levels && (makes_poses || kernel == Kernel::Follow);
        let samples = makes_poses || matches!(kernel, Kernel::Solve | Kernel::Cells);
        if samples && !resources.contains(super::Resource::GivenPoses) {
            needs.splines = bank.splines;
            // Morph weights and properties are never compressed.
            needs.compressed = bank.compressed && kernel != Kernel::Cells;
            needs.timelines = bank.timelines.clamp(1, kernel.most_open_timelines() + 1);
        }
        if let Kernel::Tiled(tiling) = kernel {
            needs.rounds = bank.rounds.max(USUAL_ROUNDS).min(scan::rounds(tiling.lanes()));
            needs.shared_nodes = bank.shared_nodes;
        }
        Self { kernel, resources, needs }
    }
}

impl Kernel {
    /// How many of a clip's timelines it searches when it opens the clip. Any other is searched by each channel that
    /// uses it. One invocation per instance reuses a search for every node, so it does best to open two.
    pub fn most_open_timelines(self) -> u32 {
        if matches!(self, Self::Serial | Self::Solve) { 2 } else { 1 }
    }
}
