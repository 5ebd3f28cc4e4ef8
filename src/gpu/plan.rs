//! Turning what a job asks for into pages, buckets and passes. The [parent module](super) defines those.
//!
//! Each step is a function here, and [`Plan::new`] takes them in order:
//!
//! 1. `choose_shape` takes the pose kernel's shape from the request, or else from the device.
//! 2. `cut_pages` puts as many instances in a page as its widest output allows.
//! 3. `choose_buckets` finds the pose kernel for each level of detail, and gives each different one a bucket.
//! 4. `needs_sort` says whether a frame must first sort its instances by page and bucket.
//! 5. `list_passes` lists the kernels of a frame.

use bytemuck::{Pod, Zeroable};

use super::buckets::{Buckets, ByLevel, LevelSizes};
use super::kernel::{History, Kernel};
use super::passes::{self, Geometry, Pass};
use super::{Layout, Resource, Resources, Shape};
use crate::bank::layout::Word;
use crate::bank::store_effectors::EDITS;
use crate::error::{Result, ensure};
use crate::{Output, Rig, SlotSize, Transform};

/// At a multiple of this many instances every page starts on 256 bytes, so pages can share a buffer.
const PAGE_STEP: u64 = 64;
/// Those of one instance.
pub(crate) const EDIT_BYTES: usize = EDITS * size_of::<Word>();
const EVERY_FRAME: ByLevel<u32> = [1; Rig::MAX_LEVELS];

#[derive(Clone, Copy, Debug)]
pub(crate) struct DeviceLimits {
    /// The most bytes that are both one buffer and one storage binding.
    pub binding_bytes: u64,
    /// The most that one kernel can bind.
    pub storage_buffers: usize,
    pub is_software: bool,
}

/// What a job asks for.
#[derive(Clone, Debug)]
pub(crate) struct PlanRequest {
    pub capacity: usize,
    pub slot: SlotSize,
    pub resources: Resources,
    pub shape: Option<Shape>,
    pub page_limit: usize,
    pub history: History,
    /// Gives even a few instances the tiles of a large crowd, so that those can be checked and measured cheaply.
    pub largest_tiles: bool,
    pub levels: LevelSizes,
    /// The frames from one sampling of an instance to the next.
    pub periods: ByLevel<u32>,
    pub has_draw_lists: bool,
    /// The transforms of given poses that each page has room for.
    pub pose_room: usize,
}

impl PlanRequest {
    /// A request with no output yet.
    pub fn new(capacity: usize, slot: SlotSize) -> Self {
        Self {
            capacity,
            slot,
            resources: Resources::from_iter([Resource::Instances]),
            shape: None,
            page_limit: usize::MAX,
            history: History::Copied,
            largest_tiles: false,
            levels: LevelSizes::whole(slot),
            periods: EVERY_FRAME,
            has_draw_lists: false,
            pose_room: 0,
        }
    }

    /// Whether its pose kernel blends layers.
    pub fn blends(&self) -> bool {
        self.resources.blends()
    }

    fn has_update_periods(&self) -> bool {
        self.periods != EVERY_FRAME
    }

    /// The outputs that must be written for an idle instance too. It must still move with its placement, and the user's
    /// pass must not find its own changes in the local poses. So these are sampled into a copy, without placements, and
    /// passes that *follow* write them from there for everyone.
    fn followed(&self) -> Resources {
        if !self.has_update_periods() {
            return Resources::default();
        }
        let has_placements = self.resources.contains(Resource::Placements);
        let is_followed = |&output: &Output| output == Output::Local || (has_placements && output.is_placed());
        self.resources.outputs().filter(is_followed).map(Resource::Out).collect()
    }

    fn check(&self) -> Result<()> {
        self.slot.check_limits()?;
        ensure!(self.resources.outputs().next().is_some(), Empty, "a job needs at least one output");
        ensure!(self.page_limit > 0, OutOfRange, "a page must hold at least one instance");
        let periods = self.periods;
        ensure!(!periods.contains(&0), OutOfRange, "an update period is at least 1 frame, not {periods:?}");
        Ok(())
    }
}

/// All that is decided about a job before any buffer is made.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub layout: Layout,
    pub shape: Shape,
    pub passes: Vec<Pass>,
    /// The largest rig that may write.
    pub room: SlotSize,
    pub buckets: Buckets,
    /// For each bucket that is sampled: the tiled kernel takes an iteration for each this many instances. With 0, a kernel
    /// always takes its most.
    pub instances_per_iteration: [usize; Rig::MAX_LEVELS],
    /// Whether its passes read a list that has been sorted by page and bucket.
    pub sorts: bool,
    /// The outputs that are sampled into a copy, from which other passes write them in every frame.
    pub followed: Resources,
    /// These are the request's.
    pub resources: Resources,
    pub known_rigs: usize,
    pub periods: ByLevel<u32>,
}

impl Plan {
    pub fn new(request: &PlanRequest, limits: DeviceLimits) -> Result<Self> {
        request.check()?;
        let shape = choose_shape(request, limits)?;
        let layout = cut_pages(request, limits)?;
        let (buckets, pose_kernels) = choose_buckets(request, shape);
        let sorts = needs_sort(request, &layout, buckets);
        Ok(Self {
            layout,
            shape,
            passes: list_passes(request, buckets, &pose_kernels, sorts, limits)?,
            room: request.slot.room_for(request.resources.outputs()),
            buckets,
            instances_per_iteration: instances_per_iteration(request, &pose_kernels),
            sorts,
            followed: request.followed(),
            resources: request.resources,
            known_rigs: request.levels.known_rigs,
            periods: request.periods,
        })
    }

    /// The buckets of all pages.
    pub fn bucket_count(&self) -> usize {
        self.layout.page_count() * self.buckets.per_page()
    }

    /// The index among those of one page's bucket.
    pub fn bucket_index(&self, page: usize, bucket: usize) -> usize {
        page * self.buckets.per_page() + bucket
    }

    /// The output whose form before placement a pass binds as this resource, if it does.
    pub fn unplaced(&self, pass: &Pass, resource: Resource) -> Option<Output> {
        match (pass.kernel, resource) {
            (Kernel::Follow, Resource::Unplaced) => pass.resources.outputs().next(),
            (Kernel::Serial | Kernel::Cooperative | Kernel::Tiled(_), Resource::Out(output)) => {
                self.followed.contains(resource).then_some(output)
            }
            _ => None,
        }
    }

    /// What a pass is told of a page. `side` is the buffer that has the current palette, where two are swapped.
    pub fn page(&self, pass: &Pass, page: usize, layer_capacity: usize, side: usize) -> Page {
        let (instances, slot) = (self.layout.page_instances(page), self.layout.slot);
        let is_followed = self.followed.iter().any(|output| pass.resources.contains(output));
        Page {
            first_instance: instances.start as u32,
            end_instance: instances.end as u32,
            nodes: slot.nodes as u32,
            joints: slot.joints as u32,
            sockets: slot.sockets as u32,
            weights: slot.weights as u32,
            properties: slot.properties as u32,
            joint_room: self.room.joints as u32,
            socket_room: self.room.sockets as u32,
            weight_room: self.room.weights as u32,
            layer_capacity: layer_capacity as u32,
            lanes: pass.lanes as u32,
            side_by_side: pass.side_by_side as u32,
            side: side as u32,
            is_sorted: self.sorts.into(),
            unused: 0,
            periods: if is_followed { EVERY_FRAME } else { self.periods },
        }
    }
}

fn choose_shape(request: &PlanRequest, limits: DeviceLimits) -> Result<Shape> {
    let (slot, blends) = (request.slot, request.blends());
    let shape = request.shape.unwrap_or(Shape::default_for(slot, blends, limits.is_software));
    ensure!(
        shape.supports(slot, blends),
        Limit,
        "the {} shape cannot run {} nodes and {} joints; name no shape, to get one that can",
        shape.name(),
        slot.nodes,
        slot.joints
    );
    Ok(shape)
}

fn cut_pages(request: &PlanRequest, limits: DeviceLimits) -> Result<Layout> {
    let PlanRequest { capacity, slot, resources, page_limit, .. } = *request;
    let paged = resources.iter().filter_map(Resource::paged_as);
    let widest_bytes = paged.map(|output| slot.bytes(output)).max().unwrap_or_default().max(1);
    let mut per_binding = limits.binding_bytes / widest_bytes as u64;
    if resources.solves() {
        let poses = (request.pose_room as u64).saturating_mul(size_of::<Transform>() as u64);
        ensure!(
            poses <= limits.binding_bytes / 2,
            Limit,
            "{poses} bytes of given poses are more than half of a binding"
        );
        per_binding = per_binding.min((limits.binding_bytes - poses) / EDIT_BYTES as u64);
    }
    per_binding -= per_binding % PAGE_STEP;
    ensure!(per_binding > 0, Limit, "a binding of {} bytes is too small for {slot:?}", limits.binding_bytes);
    let instances_per_page = usize::try_from(per_binding).unwrap_or(usize::MAX).min(page_limit).min(capacity.max(1));
    Ok(Layout { slot, capacity, instances_per_page })
}

/// The buckets, and the pose kernel of each one that is sampled.
fn choose_buckets(request: &PlanRequest, shape: Shape) -> (Buckets, Vec<Geometry>) {
    let sizes = &request.levels.sizes;
    let by_level = sizes.map(|size| Geometry::for_poses(shape, size, request.blends()));
    let buckets = match shape {
        // The serial kernel is the same for all, but its neighbouring invocations wait for the one with the most nodes.
        Shape::Serial => Buckets::new(sizes, request.has_update_periods()),
        _ => Buckets::new(&by_level, request.has_update_periods()),
    };
    (buckets, buckets.finest_levels().map(|level| by_level[level]).collect())
}

/// Besides dividing the instances, the sort is what reads a level buffer and feeds draw lists.
fn needs_sort(request: &PlanRequest, layout: &Layout, buckets: Buckets) -> bool {
    let list_spans_pages = request.resources.contains(Resource::Visible) && layout.page_count() > 1;
    let has_level_buffer = request.resources.contains(Resource::Levels);
    buckets.per_page() > 1 || list_spans_pages || has_level_buffer || request.has_draw_lists
}

/// Solving, the poses of each bucket, then weights and properties, then following, with the history around them all.
fn list_passes(
    request: &PlanRequest,
    buckets: Buckets,
    pose_kernels: &[Geometry],
    sorts: bool,
    limits: DeviceLimits,
) -> Result<Vec<Pass>> {
    let mut bound = request.resources;
    if sorts {
        // The sorted list is bound as a visible list is.
        bound.insert(Resource::Visible);
    }
    if bound.solves() {
        bound.insert(Resource::Edits);
    }
    let mut bound_for_poses = bound;
    if request.has_update_periods() {
        bound_for_poses.remove(Resource::Placements);
    }

    let mut sampling = Vec::from_iter(passes::for_solving(bound, buckets));
    for (bucket, &geometry) in pose_kernels.iter().enumerate() {
        sampling.extend(passes::for_poses(bound_for_poses, geometry, bucket, limits.storage_buffers));
    }
    sampling.extend(passes::for_cells(bound, request.slot, buckets));
    sampling.extend(passes::for_following(request.followed(), request.slot, buckets));
    passes::with_history(bound, request.slot, request.history, sampling)
}

fn instances_per_iteration(request: &PlanRequest, pose_kernels: &[Geometry]) -> [usize; Rig::MAX_LEVELS] {
    let mut by_bucket = [0; Rig::MAX_LEVELS];
    for (bucket, geometry) in pose_kernels.iter().enumerate() {
        if let Kernel::Tiled(tiling) = geometry.kernel
            && !request.largest_tiles
        {
            by_bucket[bucket] = tiling.instances_per_iteration();
        }
    }
    by_bucket
}

/// The twin of `Page` in `shaders/library/job.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Page {
    pub first_instance: u32,
    pub end_instance: u32,
    pub nodes: u32,
    pub joints: u32,
    pub sockets: u32,
    pub weights: u32,
    pub properties: u32,
    pub joint_room: u32,
    pub socket_room: u32,
    pub weight_room: u32,
    pub layer_capacity: u32,
    pub lanes: u32,
    pub side_by_side: u32,
    pub side: u32,
    pub is_sorted: u32,
    pub unused: u32,
    pub periods: ByLevel<u32>,
}
