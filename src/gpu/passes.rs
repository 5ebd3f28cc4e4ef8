//! Which kernels a job runs, in which order, and on which of its buffers.
//!
//! A *pass* is one kernel with the buffers that it binds. There are five kinds, each with its planner here: solving goals; poses,
//! which take as many passes as the device's bindings need; cells; following, which writes what must not stand still in
//! a job with update periods; and the history that goes around those.

use super::buckets::{BucketSet, Buckets};
use super::kernel::{COOPERATIVE_GROUP, HISTORY_GROUP, History, Kernel, MOST_INSTANCES_PER_GROUP, SERIAL_GROUP};
use super::tiling::{Setting, Tiling};
use super::{Resource, Resources, Shape};
use crate::error::{Result, ensure};
use crate::sampling::output::Stage;
use crate::{Output, SlotSize};

/// The bank's keys and values, which every kernel binds.
pub(crate) const BANK_BUFFERS: usize = 2;

/// Mesa's software drivers silently stop an invocation after 65,535 loop iterations. Copying gets half of them.
const MOST_COPIES_PER_LANE: usize = 1 << 15;
/// Many joints on few nodes still need lanes, or one invocation would write too many of them.
const MOST_JOINTS_PER_LANE: usize = 8;
/// The 16-byte words of the largest matrix that has a previous form.
const MOST_WORDS_PER_ELEMENT: usize = 4;
/// The numbers that the kernel for weights and properties samples at a time.
const CELL_WIDTH: usize = 4;

/// A kernel, and how its workgroups are shared among instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Geometry {
    pub kernel: Kernel,
    lanes: usize,
    side_by_side: usize,
}

impl Geometry {
    /// That of the pose kernel for instances of one size.
    pub fn for_poses(shape: Shape, size: SlotSize, blends: bool) -> Self {
        let lanes = size.nodes.max(size.joints.div_ceil(MOST_JOINTS_PER_LANE)).clamp(1, COOPERATIVE_GROUP);
        let tiled = |setting| {
            let tiling = Tiling::new(lanes, blends, setting);
            Self { kernel: Kernel::Tiled(tiling), lanes: tiling.lanes(), side_by_side: tiling.side_by_side }
        };
        match shape {
            Shape::Serial => Self { kernel: Kernel::Serial, lanes: 1, side_by_side: SERIAL_GROUP },
            Shape::Cooperative => {
                let side_by_side = (COOPERATIVE_GROUP / lanes).min(MOST_INSTANCES_PER_GROUP);
                Self { kernel: Kernel::Cooperative, lanes, side_by_side }
            }
            Shape::Tiled => tiled(Setting::Usual),
            Shape::TiledRoomy => tiled(Setting::Roomy),
            Shape::TiledWide => tiled(Setting::Wide),
        }
    }

    /// That of a kernel with a lane for each of an instance's `items`, as far as a workgroup goes.
    fn for_items(kernel: Kernel, items: usize) -> Self {
        let lanes = items.clamp(1, COOPERATIVE_GROUP);
        Self { kernel, lanes, side_by_side: COOPERATIVE_GROUP / lanes }
    }

    fn pass(self, resources: Resources, buckets: BucketSet) -> Pass {
        Pass { kernel: self.kernel, resources, lanes: self.lanes, side_by_side: self.side_by_side, buckets }
    }
}

/// One kernel with the buffers that it binds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pass {
    pub kernel: Kernel,
    pub resources: Resources,
    /// Invocations that share an instance.
    pub lanes: usize,
    /// Instances that a workgroup has in hand at once.
    pub side_by_side: usize,
    /// Those of each page that it runs on.
    pub buckets: BucketSet,
}

impl Pass {
    /// Whether it goes over every slot, whatever is sampled this frame.
    pub fn covers_every_slot(&self) -> bool {
        matches!(self.kernel, Kernel::CatchUp(_))
    }

    /// How often a workgroup may take on [`side_by_side`](Self::side_by_side) more instances.
    pub fn most_iterations(&self) -> usize {
        if let Kernel::Tiled(tiling) = self.kernel { tiling.most_iterations } else { 1 }
    }
}

/// The pass that solves goals. It binds all eight buffers that a stage may have.
pub(super) fn for_solving(job: Resources, buckets: Buckets) -> Option<Pass> {
    use Resource::{Edits, Goals, Instances, Layers, Placements, Visible};
    let resources = job.among(&[Instances, Layers, Visible, Placements, Goals, Edits]).into_iter().collect();
    let geometry = Geometry { kernel: Kernel::Solve, lanes: 1, side_by_side: SERIAL_GROUP };
    job.contains(Edits).then(|| geometry.pass(resources, buckets.sampled()))
}

/// The passes that write what comes from nodes' transforms, for one bucket. Outputs share one as far as the device's
/// `storage_buffers` go, which is all of them on most hardware.
pub(super) fn for_poses(job: Resources, geometry: Geometry, bucket: usize, storage_buffers: usize) -> Vec<Pass> {
    let source = if job.contains(Resource::GivenPoses) { Resource::GivenPoses } else { Resource::Layers };
    let inputs = job.among(&[Resource::Instances, Resource::Visible, Resource::Placements, source, Resource::Edits]);
    let rank = |output: Output| if let Stage::Pose { rank } = output.description().stage { Some(rank) } else { None };
    let mut outputs: Vec<_> = job.outputs().filter(|output| output.comes_from_pose()).collect();
    outputs.sort_by_key(|&output| rank(output));
    // The compact palette is made from other matrices than the full ones, and a kernel keeps only one kind.
    let has_full_palette = outputs.iter().any(|output| matches!(output, Output::Palette | Output::Palette4x4));
    let apart: Vec<_> =
        outputs.extract_if(.., |output| has_full_palette && *output == Output::CompactPalette).collect();

    let pass = |outputs: &[Output]| {
        let resources = inputs.iter().copied().chain(outputs.iter().copied().map(Resource::Out)).collect();
        geometry.pass(resources, BucketSet::only(bucket))
    };
    let outputs_per_pass = storage_buffers - BANK_BUFFERS - inputs.len();
    outputs.chunks(outputs_per_pass).chain(apart.chunks(1)).map(pass).collect()
}

/// A pass for each of the `followed` outputs, which writes it for every listed instance, sampled or idle.
pub(super) fn for_following(followed: Resources, slot: SlotSize, buckets: Buckets) -> Vec<Pass> {
    let pass = |output: Output| {
        let mut resources =
            Resources::from_iter([Resource::Instances, Resource::Visible, Resource::Unplaced, Resource::Out(output)]);
        if output.is_placed() {
            resources.insert(Resource::Placements);
        }
        Geometry::for_items(Kernel::Follow, slot.elements(output)).pass(resources, buckets.all())
    };
    followed.outputs().map(pass).collect()
}

/// The pass for morph weights and properties, which need no hierarchy.
pub(super) fn for_cells(job: Resources, slot: SlotSize, buckets: Buckets) -> Option<Pass> {
    let outputs =
        Vec::from_iter(job.outputs().filter(|output| output.description().stage == Stage::Cells).map(Resource::Out));
    let numbers = slot.weights + slot.properties;
    if outputs.is_empty() || numbers == 0 {
        return None;
    }
    let inputs = job.among(&[Resource::Instances, Resource::Visible, Resource::Layers]);
    let resources = inputs.into_iter().chain(outputs).collect();
    Some(Geometry::for_items(Kernel::Cells, numbers.div_ceil(CELL_WIDTH)).pass(resources, buckets.sampled()))
}

/// Puts the passes that keep each previous form around those that sample. `shaders/library/history.wgsl` explains them.
pub(super) fn with_history(job: Resources, slot: SlotSize, history: History, sampling: Vec<Pass>) -> Result<Vec<Pass>> {
    let histories = job.histories();
    let can_swap = !histories.is_empty();
    ensure!(
        can_swap || history == History::Copied,
        Conflict,
        "swapping needs a previous palette or sockets as an output"
    );
    let palettes = histories.iter().filter(|&&(_, current)| current != Output::Sockets).count();
    ensure!(palettes <= 1, Conflict, "a job keeps the previous palette in one form only");

    let mut passes = sampling;
    for (previous, current) in histories {
        ensure!(job.contains(Resource::Out(current)), Conflict, "the {previous:?} output needs the {current:?} output");
        let occupants = if current == Output::Sockets { Resource::SocketOccupants } else { Resource::Occupants };
        let mut bound = job.among(&[Resource::Instances, Resource::Visible]);
        bound.extend([occupants, Resource::Out(previous), Resource::Out(current)]);
        let resources = bound.into_iter().collect();
        let copies_per_lane = (MOST_WORDS_PER_ELEMENT * slot.elements(current)).div_ceil(HISTORY_GROUP).max(1);
        let side_by_side = (MOST_COPIES_PER_LANE / copies_per_lane).min(HISTORY_GROUP);
        let pass = |kernel, buckets| Geometry { kernel, lanes: 1, side_by_side }.pass(resources, buckets);

        // Arrivals go wherever the output is written. Catching up covers every slot, so it runs once per page.
        let writers = passes.iter().filter(|pass| pass.resources.contains(Resource::Out(current)));
        let written = writers.flat_map(|pass| pass.buckets.iter()).collect();
        passes.push(pass(Kernel::Arrivals(history), written));
        let catch_up = pass(Kernel::CatchUp(history), BucketSet::only(0));
        match history {
            History::Copied => passes.insert(0, catch_up),
            History::Swapped => passes.push(catch_up),
        }
    }
    Ok(passes)
}
