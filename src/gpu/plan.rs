//! Turning what a job asks for into pages and passes.

use bytemuck::{Pod, Zeroable};

use super::buckets::{ByLevel, LevelSizes, Lots};
use super::kernel::{History, Kernel};
use super::passes::{self, Pass};
use super::{Layout, Resource, Resources, Shape};
use crate::error::{Result, ensure};
use crate::{Output, Rig, SlotSize};

/// At a multiple of this many instances every page starts on 256 bytes, so pages can share a buffer.
const PAGE_STEP: u64 = 64;
const EVERY_FRAME: ByLevel<u32> = [1; Rig::MAX_LEVELS];

#[derive(Clone, Copy, Debug)]
pub(crate) struct DeviceLimits {
    /// The most bytes that are both one buffer and one storage binding.
    pub binding_bytes: u64,
    /// The most that one kernel can bind.
    pub storage_buffers: usize,
    pub is_software: bool,
}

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
        }
    }

    /// Whether its pose kernel blends layers.
    pub fn blends(&self) -> bool {
        self.resources.contains(Resource::Layers) && !self.resources.contains(Resource::GivenPoses)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub layout: Layout,
    pub shape: Shape,
    pub passes: Vec<Pass>,
    /// The largest rig that may write.
    pub room: SlotSize,
    pub lots: Lots,
    /// By lot: the tiled kernel takes a turn for each this many instances. With none, it always takes its most.
    pub instances_per_turn: ByLevel<usize>,
    /// Whether its passes read a list that has been sorted by page and lot.
    pub sorts: bool,
    /// Whether poses are sampled without placements, which other passes then apply.
    pub follows: bool,
    /// These are the request's.
    pub resources: Resources,
    pub known_rigs: usize,
    pub periods: ByLevel<u32>,
}

impl Plan {
    pub fn new(request: &PlanRequest, limits: DeviceLimits) -> Result<Self> {
        let PlanRequest { capacity, slot, resources, .. } = *request;
        slot.check_limits()?;
        ensure!(resources.outputs().next().is_some(), Invalid, "a job needs at least one output");
        ensure!(request.page_limit > 0, Invalid, "a page must hold at least one instance");
        ensure!(
            !request.periods.contains(&0),
            Invalid,
            "an update period is at least 1 frame, not {:?}",
            request.periods
        );
        let shape = request.shape.unwrap_or(Shape::default_for(slot, request.blends(), limits.is_software));
        ensure!(shape.supports(slot, request.blends()), Limit, "the {} shape cannot run {slot:?}", shape.name());

        let widest = resources.iter().filter_map(Resource::paged_as).map(|output| slot.bytes(output)).max();
        let fitting = limits.binding_bytes / widest.unwrap_or_default().max(1) as u64;
        let fitting = usize::try_from(fitting / PAGE_STEP * PAGE_STEP).unwrap_or(usize::MAX);
        ensure!(fitting > 0, Limit, "a binding of {} bytes is too small for {slot:?}", limits.binding_bytes);
        let instances_per_page = fitting.min(request.page_limit).min(capacity.max(1));

        let layout = Layout { slot, capacity, instances_per_page };

        let geometries = request.levels.sizes.map(|size| passes::geometry(resources, size, shape));
        let has_idle = request.periods != EVERY_FRAME;
        // The serial kernel is the same for all, but its neighbouring invocations wait for the one with the most nodes.
        let lots = match shape {
            Shape::Serial => Lots::new(&request.levels.sizes, has_idle),
            _ => Lots::new(&geometries, has_idle),
        };
        let sorts = lots.count() > 1
            || request.has_draw_lists
            || resources.contains(Resource::Levels)
            || resources.contains(Resource::Visible) && layout.page_count() > 1;
        let follows = has_idle && resources.contains(Resource::Placements);
        let bound: Resources = resources.iter().chain(sorts.then_some(Resource::Visible)).collect();
        let for_poses = bound.iter().filter(|&resource| !follows || resource != Resource::Placements).collect();

        let (mut sampling, mut instances_per_turn) = (Vec::new(), [0; Rig::MAX_LEVELS]);
        for (lot, geometry) in lots.first_levels().map(|level| geometries[level]).enumerate() {
            sampling.extend(passes::for_poses(for_poses, geometry, lot, limits.storage_buffers));
            if let (Kernel::Tiled(tiling), false) = (geometry.0, request.largest_tiles) {
                instances_per_turn[lot] = tiling.instances_per_turn();
            }
        }
        sampling.extend(passes::for_cells(bound, slot, lots));
        if follows {
            sampling.extend(passes::for_following(bound, slot, lots));
        }
        Ok(Self {
            layout,
            shape,
            passes: passes::with_history(bound, slot, request.history, sampling)?,
            room: slot.room_for(resources.outputs()),
            lots,
            instances_per_turn,
            sorts,
            follows,
            resources,
            known_rigs: request.levels.known_rigs,
            periods: request.periods,
        })
    }

    /// There is one for each lot of each page.
    pub fn bucket_count(&self) -> usize {
        self.layout.page_count() * self.lots.count()
    }

    pub fn bucket(&self, page: usize, lot: usize) -> usize {
        page * self.lots.count() + lot
    }

    /// The output whose form before placement a pass binds as this resource, if it does.
    pub fn unplaced(&self, pass: &Pass, resource: Resource) -> Option<Output> {
        match (pass.kernel, resource) {
            (Kernel::Follow, Resource::Unplaced) => pass.resources.outputs().next(),
            (Kernel::Serial | Kernel::Cooperative | Kernel::Tiled(_), Resource::Out(output)) => {
                (self.follows && output.is_placed()).then_some(output)
            }
            _ => None,
        }
    }

    /// What a pass is told of a page. `side` is the buffer that has the current palette, where two are swapped.
    pub fn page(&self, pass: &Pass, page: usize, layer_capacity: usize, side: usize) -> Page {
        let (instances, slot) = (self.layout.page_instances(page), self.layout.slot);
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
            property_room: self.room.properties as u32,
            layer_capacity: layer_capacity as u32,
            lanes: pass.lanes as u32,
            side_by_side: pass.side_by_side as u32,
            side: side as u32,
            is_sorted: self.sorts.into(),
        }
    }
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
    pub property_room: u32,
    pub layer_capacity: u32,
    pub lanes: u32,
    pub side_by_side: u32,
    pub side: u32,
    pub is_sorted: u32,
}
