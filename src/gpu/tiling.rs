//! How the tiled kernel's workgroups are laid out.
//!
//! A *tile* is the instances that one workgroup samples. The workgroup has a few of them in hand *side by side*, and gives
//! each of those a *lane*, which is an invocation, for every node. It loops over the tile, and takes that many more
//! instances in each *iteration*. Opening the tile and loading the rig are paid for once, so more iterations cost less per
//! instance, until there are too few workgroups to fill the GPU.
//!
//! The kernel has the iterations as `work.turns` and `MOST_TURNS`. Tools that read a capture know them by those names.

use crate::Instance;

/// Invocations per workgroup, and instances side by side in it, from the fewest lanes per instance to the most.
///
/// Idle lanes are wasted, so the steps are close where real rigs are. Sizes are whole warps of 32, and as small as
/// they can be, because every barrier waits for the slowest warp.
const LAYOUTS: [(usize, usize); 13] = [
    (64, 8),
    (64, 4),
    (64, 3),
    (64, 2),
    (128, 3),
    (192, 4),
    (64, 1),
    (224, 3),
    (256, 3),
    (192, 2),
    (128, 1),
    (192, 1),
    (256, 1),
];

/// The largest tiles. Every clip that an instance may have takes workgroup memory, and more than this would leave room
/// for too few workgroups at once on a GPU's core.
const MOST_INSTANCES: usize = 48;
const MOST_INSTANCES_WITH_LAYERS: usize = 16;
/// Past this many iterations, what is paid once no longer shows.
const MOST_ITERATIONS: usize = 16;

/// WebGPU's default limit on workgroup memory, and what the kernel keeps there. A test holds these to the WGSL.
const WORKGROUP_BYTES: usize = 16 << 10;
const MATRIX_BYTES: usize = 48;
const MOST_HEAD_BYTES: usize = 44;
/// For the identity matrix, the bounds and padding.
const OTHER_BYTES: usize = 320;

/// About the invocations that the largest GPUs keep in flight. Tiles grow only once a dispatch has this many.
const BUSY_INVOCATIONS: usize = 1 << 18;

/// One layout, with the size of its largest tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tiling {
    pub invocations: usize,
    pub side_by_side: usize,
    pub most_iterations: usize,
}

impl Tiling {
    /// The layout with the fewest lanes that has `lanes`, or else the one with the most.
    pub fn new(lanes: usize, layers: bool) -> Self {
        let fitting = LAYOUTS.into_iter().find(|(invocations, side_by_side)| invocations / side_by_side >= lanes);
        let (invocations, side_by_side) = fitting.unwrap_or(LAYOUTS[LAYOUTS.len() - 1]);
        let spare_bytes = WORKGROUP_BYTES - invocations * MATRIX_BYTES - OTHER_BYTES;
        let with_room = spare_bytes / (Self::clips_per_instance(layers) * MOST_HEAD_BYTES);
        let most_instances = with_room.min(if layers { MOST_INSTANCES_WITH_LAYERS } else { MOST_INSTANCES });
        Self { invocations, side_by_side, most_iterations: (most_instances / side_by_side).min(MOST_ITERATIONS) }
    }

    /// The lanes of every layout, which are where its limits lie.
    #[cfg(test)]
    pub fn lane_counts() -> impl Iterator<Item = usize> {
        LAYOUTS.into_iter().map(|(invocations, side_by_side)| invocations / side_by_side)
    }

    pub fn lanes(self) -> usize {
        self.invocations / self.side_by_side
    }

    /// The instances in its largest tile.
    pub fn largest_tile(self) -> usize {
        self.side_by_side * self.most_iterations
    }

    /// The instances that fill a GPU at one iteration per workgroup. A dispatch takes an iteration for each such number.
    pub fn instances_per_iteration(self) -> usize {
        BUSY_INVOCATIONS / self.lanes()
    }

    /// The clips of an instance that workgroup memory has room for.
    pub fn clips_per_instance(layers: bool) -> usize {
        if layers { 1 + Instance::MAX_LAYERS } else { 1 }
    }
}
