//! Turning what a job asks for into pages and dispatches.

use bytemuck::{Pod, Zeroable};

use super::source::{COOPERATIVE_GROUP, GROUPS_PER_ROW, HISTORY_GROUP, Kernel, MOST_INSTANCES_PER_GROUP, SERIAL_GROUP};
use super::{Layout, Resource, Resources};
use crate::error::{Result, ensure};
use crate::{Output, SlotSize};

/// How the work on a pose is spread over invocations. Both give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// One invocation a node, with several instances a workgroup. It is the choice for hardware, and takes any rig.
    Cooperative,
    /// One invocation an instance. It is the choice for software drivers.
    Serial,
}

impl Shape {
    /// Every shape.
    pub const ALL: &'static [Self] = &[Self::Cooperative, Self::Serial];

    /// Whether this shape can run rigs of a size, with or without layers.
    ///
    /// Mesa's software drivers silently stop an invocation after 65,535 loop iterations, and a node can take 80
    /// for each layer. So [`Serial`](Self::Serial) takes up to 2,048 joints on 768 nodes, or on 80 with layers.
    pub fn supports(self, slot: SlotSize, layers: bool) -> bool {
        self == Self::Cooperative || (slot.nodes <= if layers { 80 } else { 768 } && slot.joints <= 2048)
    }

    /// Its name in reports: `cooperative` or `serial`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cooperative => "cooperative",
            Self::Serial => "serial",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct DeviceLimits {
    /// The most bytes that are both one buffer and one storage binding.
    pub binding_bytes: u64,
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
}

/// One kernel over one page at a time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pass {
    pub kernel: Kernel,
    pub resources: Resources,
    lanes: usize,
    pub instances_per_group: usize,
}

impl Pass {
    /// Whether it goes over every slot, whatever is sampled this frame.
    pub fn covers_every_slot(&self) -> bool {
        self.kernel == Kernel::HistoryBefore
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub layout: Layout,
    pub shape: Shape,
    pub passes: Vec<Pass>,
    /// The largest rig that may write.
    pub room: SlotSize,
}

/// The bank's keys and values.
const BANK_BUFFERS: usize = 2;

impl Plan {
    pub fn new(request: &PlanRequest, limits: DeviceLimits) -> Result<Self> {
        let PlanRequest { capacity, slot, resources, .. } = *request;
        slot.check_limits()?;
        ensure!(resources.outputs().next().is_some(), Invalid, "a job needs at least one output");
        ensure!(request.page_limit > 0, Invalid, "a page must hold at least one instance");
        let layers = resources.contains(Resource::Layers) && !resources.contains(Resource::GivenPoses);
        let suits_software = limits.is_software && Shape::Serial.supports(slot, layers);
        let shape = request.shape.unwrap_or(if suits_software { Shape::Serial } else { Shape::Cooperative });
        ensure!(shape.supports(slot, layers), Limit, "the {} shape cannot run {slot:?}", shape.name());

        let widest = resources.iter().filter_map(Resource::paged_as).map(|output| slot.bytes(output)).max();
        let fitting = limits.binding_bytes / widest.unwrap_or_default().max(1) as u64;
        // At a multiple of 64 instances every page starts on 256 bytes, so pages can share a buffer.
        let fitting = usize::try_from(fitting / 64 * 64).unwrap_or(usize::MAX);
        ensure!(fitting > 0, Limit, "a binding of {} bytes is too small for {slot:?}", limits.binding_bytes);
        let instances_per_page = fitting.min(request.page_limit).min(capacity.max(1));
        Ok(Self {
            layout: Layout { slot, capacity, instances_per_page },
            shape,
            passes: passes(resources, slot, shape, limits)?,
            room: slot.room_for(resources.outputs()),
        })
    }

    pub fn page(&self, pass: &Pass, page: usize, layer_capacity: usize) -> Page {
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
            instances_per_group: pass.instances_per_group as u32,
            unused: [0; 2],
        }
    }

    pub fn dispatch_request(&self, word: u32, capacity: u32) -> DispatchRequest {
        let mut instances_per_group = [[0; 4]; 16];
        instances_per_group
            .iter_mut()
            .zip(&self.passes)
            .for_each(|(size, pass)| size[0] = pass.instances_per_group as u32);
        DispatchRequest {
            word,
            capacity,
            kernels: self.passes.len() as u32,
            groups_per_row: GROUPS_PER_ROW,
            instances_per_group,
        }
    }
}

fn passes(resources: Resources, slot: SlotSize, shape: Shape, limits: DeviceLimits) -> Result<Vec<Pass>> {
    use Resource::{GivenPoses, Instances, Layers, Occupants, Out, Placements, Visible};
    let among =
        |wanted: &[Resource]| wanted.iter().copied().filter(|&each| resources.contains(each)).collect::<Vec<_>>();
    let pass = |kernel, bound: &[&[Resource]], lanes, instances_per_group| Pass {
        kernel,
        resources: bound.concat().into_iter().collect(),
        lanes,
        instances_per_group,
    };
    let mut passes = Vec::new();

    // Outputs share a dispatch as far as the device's bindings go: all of them on most hardware.
    let source = if resources.contains(GivenPoses) { GivenPoses } else { Layers };
    let inputs = among(&[Instances, Visible, Placements, source]);
    let pose = [Output::Palette, Output::Bounds, Output::Palette4x4, Output::Sockets, Output::Model, Output::Local];
    for outputs in among(&pose.map(Out)).chunks(limits.storage_buffers - BANK_BUFFERS - inputs.len()) {
        // Many joints on few nodes still need lanes, or one invocation would loop too long.
        let lanes = slot.nodes.max(slot.joints.div_ceil(8)).clamp(1, COOPERATIVE_GROUP);
        passes.push(match shape {
            Shape::Serial => pass(Kernel::Pose(shape), &[&inputs, outputs], 1, SERIAL_GROUP),
            Shape::Cooperative => {
                let instances = (COOPERATIVE_GROUP / lanes).min(MOST_INSTANCES_PER_GROUP);
                pass(Kernel::Pose(shape), &[&inputs, outputs], lanes, instances)
            }
        });
    }

    let outputs = among(&[Out(Output::Weights), Out(Output::Properties)]);
    if !outputs.is_empty() && slot.weights + slot.properties > 0 {
        let lanes = (slot.weights + slot.properties).div_ceil(4).min(COOPERATIVE_GROUP);
        passes.push(pass(
            Kernel::Cells,
            &[&among(&[Instances, Visible, Layers]), &outputs],
            lanes,
            COOPERATIVE_GROUP / lanes,
        ));
    }

    let pairs = [(Output::PreviousPalette, Output::Palette), (Output::PreviousPalette4x4, Output::Palette4x4)];
    let mut histories = pairs.into_iter().filter(|&(previous, _)| resources.contains(Out(previous)));
    if let Some((previous, current)) = histories.next() {
        ensure!(histories.next().is_none(), Invalid, "a job keeps the previous palette in one form only");
        ensure!(resources.contains(Out(current)), Invalid, "the {previous:?} output needs the {current:?} output");
        let bound = [&among(&[Instances, Visible])[..], &[Occupants, Out(previous), Out(current)]];
        // Keeps an invocation's copying within Mesa's loop limit.
        let instances = (32_768 / (4 * slot.joints).div_ceil(HISTORY_GROUP).max(1)).min(HISTORY_GROUP);
        passes.insert(0, pass(Kernel::HistoryBefore, &bound, 1, instances));
        passes.push(pass(Kernel::HistoryAfter, &bound, 1, instances));
    }
    Ok(passes)
}

/// The x and y of a dispatch over `instances`.
pub(crate) fn group_counts(instances: usize, instances_per_group: usize) -> [u32; 2] {
    let groups = instances.div_ceil(instances_per_group) as u32;
    [groups.min(GROUPS_PER_ROW), groups.div_ceil(GROUPS_PER_ROW)]
}

/// The twin of `Page` in `shaders/job.wgsl`.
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
    pub instances_per_group: u32,
    pub unused: [u32; 2],
}

/// The twin of `Request` in `shaders/dispatch.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct DispatchRequest {
    pub word: u32,
    pub capacity: u32,
    pub kernels: u32,
    pub groups_per_row: u32,
    pub instances_per_group: [[u32; 4]; 16],
}
