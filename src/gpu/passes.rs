//! Which kernels a job runs, in which order, and on which of its buffers.
//!
//! A *pass* is one kernel with the buffers that it binds. There are four kinds, each with its planner here: poses,
//! which take as many passes as the device's bindings need; cells; following, which applies placements in a job with
//! update periods; and the history that goes around those.

use super::buckets::{LotSet, Lots};
use super::kernel::{COOPERATIVE_GROUP, HISTORY_GROUP, History, Kernel, MOST_INSTANCES_PER_GROUP, SERIAL_GROUP};
use super::tiling::Tiling;
use super::{Resource, Resources, Shape};
use crate::error::{Result, ensure, error};
use crate::sampling::output::Stage;
use crate::{Output, SlotSize};

/// The bank's keys and values, which every kernel binds.
pub(crate) const BANK_BUFFERS: usize = 2;

/// Mesa's software drivers silently stop an invocation after 65,535 loop iterations. Copying gets half of them.
const MOST_COPIES_PER_LANE: usize = 1 << 15;
/// Many joints on few nodes still need lanes, or one invocation would write too many of them.
const MOST_JOINTS_PER_LANE: usize = 8;
/// The 16-byte words of the larger form of a joint's matrix.
const MOST_WORDS_PER_JOINT: usize = 4;
/// The numbers that the kernel for weights and properties samples at a time.
const CELL_WIDTH: usize = 4;

/// One kernel over one page at a time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pass {
    pub kernel: Kernel,
    pub resources: Resources,
    /// Invocations that share an instance.
    pub lanes: usize,
    /// Instances that a workgroup has in hand at once.
    pub side_by_side: usize,
    /// Those of a page that it runs on.
    pub lots: LotSet,
}

/// A pose kernel, with its lanes and its instances side by side.
pub(super) type Geometry = (Kernel, usize, usize);

pub(super) fn geometry(job: Resources, size: SlotSize, shape: Shape) -> Geometry {
    let lanes = size.nodes.max(size.joints.div_ceil(MOST_JOINTS_PER_LANE)).clamp(1, COOPERATIVE_GROUP);
    match shape {
        Shape::Serial => (Kernel::Serial, 1, SERIAL_GROUP),
        Shape::Cooperative => (Kernel::Cooperative, lanes, (COOPERATIVE_GROUP / lanes).min(MOST_INSTANCES_PER_GROUP)),
        Shape::Tiled => {
            let tiling = Tiling::new(lanes, job.contains(Resource::Layers) && !job.contains(Resource::GivenPoses));
            (Kernel::Tiled(tiling), tiling.lanes(), tiling.side_by_side)
        }
    }
}

impl Pass {
    /// Whether it goes over every slot, whatever is sampled this frame.
    pub fn covers_every_slot(&self) -> bool {
        matches!(self.kernel, Kernel::CatchUp(_))
    }

    /// How often a workgroup may take on [`side_by_side`](Self::side_by_side) more instances.
    pub fn most_turns(&self) -> usize {
        if let Kernel::Tiled(tiling) = self.kernel { tiling.most_turns } else { 1 }
    }
}

/// The passes that write what comes from nodes' transforms, for one lot. Outputs share one as far as the device's
/// `storage_buffers` go, which is all of them on most hardware.
pub(super) fn for_poses(job: Resources, geometry: Geometry, lot: usize, storage_buffers: usize) -> Vec<Pass> {
    let source = if job.contains(Resource::GivenPoses) { Resource::GivenPoses } else { Resource::Layers };
    let inputs = job.among(&[Resource::Instances, Resource::Visible, Resource::Placements, source]);
    let rank = |output: Output| if let Stage::Pose { rank } = output.description().stage { Some(rank) } else { None };
    let mut outputs: Vec<_> = job.outputs().filter(|output| output.comes_from_pose()).collect();
    outputs.sort_by_key(|&output| rank(output));
    // The compact palette is made from other matrices than the full ones, and a kernel keeps only one kind.
    let has_full_palette = outputs.iter().any(|output| matches!(output, Output::Palette | Output::Palette4x4));
    let apart: Vec<_> =
        outputs.extract_if(.., |output| has_full_palette && *output == Output::CompactPalette).collect();

    let (kernel, lanes, side_by_side) = geometry;
    let pass = |outputs: &[Output]| {
        let resources = inputs.iter().copied().chain(outputs.iter().copied().map(Resource::Out)).collect();
        Pass { kernel, resources, lanes, side_by_side, lots: LotSet::only(lot) }
    };
    outputs.chunks(storage_buffers - BANK_BUFFERS - inputs.len()).chain(apart.chunks(1)).map(pass).collect()
}

/// A pass for each output that placements affect, which applies them to every listed instance, sampled or idle.
pub(super) fn for_following(job: Resources, slot: SlotSize, lots: Lots) -> Vec<Pass> {
    let inputs = [Resource::Instances, Resource::Visible, Resource::Placements, Resource::Unplaced];
    let pass = |output: Output| {
        let lanes = slot.elements(output).clamp(1, COOPERATIVE_GROUP);
        let resources = inputs.into_iter().chain([Resource::Out(output)]).collect();
        Pass { kernel: Kernel::Follow, resources, lanes, side_by_side: COOPERATIVE_GROUP / lanes, lots: lots.all() }
    };
    job.outputs().filter(|output| output.is_placed()).map(pass).collect()
}

/// The pass for morph weights and properties, which need no hierarchy.
pub(super) fn for_cells(job: Resources, slot: SlotSize, lots: Lots) -> Option<Pass> {
    let outputs =
        Vec::from_iter(job.outputs().filter(|output| output.description().stage == Stage::Cells).map(Resource::Out));
    let numbers = slot.weights + slot.properties;
    if outputs.is_empty() || numbers == 0 {
        return None;
    }
    let inputs = job.among(&[Resource::Instances, Resource::Visible, Resource::Layers]);
    let lanes = numbers.div_ceil(CELL_WIDTH).min(COOPERATIVE_GROUP);
    let resources = inputs.into_iter().chain(outputs).collect();
    Some(Pass {
        kernel: Kernel::Cells,
        resources,
        lanes,
        side_by_side: COOPERATIVE_GROUP / lanes,
        lots: lots.sampled(),
    })
}

/// Puts the passes that keep a previous palette around those that sample. `shaders/library/history.wgsl` explains them.
pub(super) fn with_history(job: Resources, slot: SlotSize, history: History, sampling: Vec<Pass>) -> Result<Vec<Pass>> {
    let (previous, current) = match job.kept_palettes()[..] {
        [] => {
            ensure!(history == History::Copied, Invalid, "swapping palettes needs a previous palette as an output");
            return Ok(sampling);
        }
        [pair] => pair,
        _ => return Err(error!(Invalid, "a job keeps the previous palette in one form only")),
    };
    ensure!(job.contains(Resource::Out(current)), Invalid, "the {previous:?} output needs the {current:?} output");

    let mut bound = job.among(&[Resource::Instances, Resource::Visible]);
    bound.extend([Resource::Occupants, Resource::Out(previous), Resource::Out(current)]);
    let resources = bound.into_iter().collect();
    let copies_per_lane = (MOST_WORDS_PER_JOINT * slot.joints).div_ceil(HISTORY_GROUP).max(1);
    let side_by_side = (MOST_COPIES_PER_LANE / copies_per_lane).min(HISTORY_GROUP);
    // Arrivals go wherever the palette is written.
    let writers = sampling.iter().filter(|pass| pass.resources.contains(Resource::Out(current)));
    let written = writers.flat_map(|pass| pass.lots.iter()).collect();
    let pass = |kernel, lots| [Pass { kernel, resources, lanes: 1, side_by_side, lots }];
    let (catch_up, arrivals) =
        (pass(Kernel::CatchUp(history), LotSet::only(0)), pass(Kernel::Arrivals(history), written));
    Ok(match history {
        History::Copied => [&catch_up[..], &sampling, &arrivals].concat(),
        History::Swapped => [&sampling[..], &arrivals, &catch_up].concat(),
    })
}
