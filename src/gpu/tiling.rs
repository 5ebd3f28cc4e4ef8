//! How the tiled kernel's workgroups are laid out.
//!
//! A *tile* is the instances that one workgroup samples. The workgroup has a few of them in hand *side by side*, and gives
//! each of those a *lane*, which is an invocation, for every node. It loops over the tile, and takes that many more
//! instances in each *iteration*. Opening the tile and loading the rig are paid for once, so more iterations cost less per
//! instance, until there are too few workgroups to fill the GPU.
//!
//! Each clip of each instance takes a *head* in workgroup memory, from a pool that `shaders/library/heads.wgsl` explains.
//! More heads let more instances be opened at once, and leave room for fewer workgroups on a GPU's core.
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

/// The largest tile of the usual setting. Each of its instances needs an invocation to count its layers.
const MOST_INSTANCES: usize = 64;
/// Past this many iterations, what is paid once no longer shows.
const MOST_ITERATIONS: usize = 32;
/// The usual pool opens a full tile in this many batches, if its instances have a pair of heads each.
const USUAL_BATCHES: usize = 2;
/// But it has at most this many heads for each warp. One of NVIDIA's cores then has room for twelve workgroups of two warps,
/// which is as many as its registers allow.
const HEADS_PER_WARP: usize = 12;
const WARP: usize = 32;

/// WebGPU's default limits on a workgroup, and what the kernel keeps there. A test holds these to the WGSL.
const MOST_INVOCATIONS: usize = 256;
const WORKGROUP_BYTES: usize = 16 << 10;
const MATRIX_BYTES: usize = 48;
const HEAD_BYTES: usize = 48;
/// For the identity matrix, the bounds and padding.
const OTHER_BYTES: usize = 400;

/// About the invocations that the largest GPUs keep in flight. Tiles grow only once a dispatch has this many.
const BUSY_INVOCATIONS: usize = 1 << 18;

/// The rival settings of the kernel. Which is the fastest depends on how a driver shares out a core's workgroup memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    Usual,
    /// Twice the heads, for a core with memory to spare.
    Roomy,
    /// Workgroups of twice the size, for a core that holds few of them whatever their size.
    Wide,
}

/// One layout, with the size of its largest tile and of its pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tiling {
    pub invocations: usize,
    pub side_by_side: usize,
    pub most_iterations: usize,
    pub heads: usize,
}

impl Tiling {
    /// The layout with the fewest lanes that has `lanes`, or else the one with the most. A setting that would pass the
    /// limits on a workgroup gives the usual one.
    pub fn new(lanes: usize, layers: bool, setting: Setting) -> Self {
        let fitting = LAYOUTS.into_iter().find(|(invocations, side_by_side)| invocations / side_by_side >= lanes);
        let (invocations, side_by_side) = fitting.unwrap_or(LAYOUTS[LAYOUTS.len() - 1]);
        let most_iterations = MOST_ITERATIONS.min(MOST_INSTANCES / side_by_side.next_power_of_two());
        let pair = if layers { 2 } else { 1 };
        // One iteration's instances must fit, whatever they play, and each takes whole pairs.
        let most_clips = if layers { 1 + Instance::MAX_LAYERS } else { 1 };
        let fewest_heads = side_by_side * most_clips.next_multiple_of(pair);
        let wanted_heads = side_by_side * pair * most_iterations.div_ceil(USUAL_BATCHES);
        let most_heads = (invocations / WARP * HEADS_PER_WARP).min(Self::room_for_heads(invocations));
        let heads = wanted_heads.min(most_heads).max(fewest_heads);

        let usual = Self { invocations, side_by_side, most_iterations, heads };
        let wanted = match setting {
            Setting::Usual => usual,
            Setting::Roomy => Self { heads: (2 * heads).min(fewest_heads * most_iterations), ..usual },
            Setting::Wide => {
                Self { invocations: 2 * invocations, side_by_side: 2 * side_by_side, heads: 2 * heads, ..usual }
            }
        };
        let fits = wanted.invocations <= MOST_INVOCATIONS && wanted.heads <= Self::room_for_heads(wanted.invocations);
        if fits { wanted } else { usual }
    }

    fn room_for_heads(invocations: usize) -> usize {
        let pairs = (WORKGROUP_BYTES - invocations * MATRIX_BYTES - OTHER_BYTES) / (2 * HEAD_BYTES);
        2 * pairs
    }

    /// The lanes of every layout, which are where its limits lie.
    #[cfg(test)]
    pub fn lane_counts() -> impl Iterator<Item = usize> {
        LAYOUTS.into_iter().map(|(invocations, side_by_side)| invocations / side_by_side)
    }

    pub fn lanes(self) -> usize {
        self.invocations / self.side_by_side
    }

    /// The instances that fill a GPU at one iteration per workgroup. A dispatch takes an iteration for each such number.
    pub fn instances_per_iteration(self) -> usize {
        BUSY_INVOCATIONS / self.lanes()
    }
}
