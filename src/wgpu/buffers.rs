//! A job's inputs and outputs: checking those that the user gives, and making the rest.

use std::collections::HashMap;

use super::limits::{binding_bytes, check_binding_size};
use super::region::{INDEX_BYTES, Region, STORAGE};
use super::wgpu::{Device, Queue};
use crate::error::{Place, Result, Within, ensure, error};
use crate::gpu::kernel::History;
use crate::gpu::plan::{EDIT_BYTES, Plan, PlanRequest};
use crate::gpu::{Layout, Occupant, Resource, Resources};
use crate::{Goal, Instance, Layer, Matrix3x4, Output, Rig, RigId, Transform};

/// What a job's builder has been told of its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Given {
    pub regions: HashMap<Resource, Vec<Region>>,
    pub visible_count: Option<Region>,
    /// For a layer buffer and a goal buffer that the job makes.
    pub layer_capacity: usize,
    pub goal_capacity: usize,
    pub draw_lists: Vec<WantedList>,
}

/// A draw list that the user has asked for.
#[derive(Clone, Debug)]
pub(super) struct WantedList {
    pub rig: RigId,
    /// A bit for each level.
    pub levels: u32,
    pub list: Region,
    pub count: Region,
}

#[derive(Debug)]
pub(super) struct JobBuffers {
    /// Each resource's pages, or its one region if it is not cut into pages.
    regions: HashMap<Resource, Vec<Region>>,
    pub visible_count: Option<Region>,
    pub draw_lists: Vec<WantedList>,
    /// The pages of each output as it was sampled, where another pass writes it afterwards.
    pub unplaced: HashMap<Output, Vec<Region>>,
    /// Those that the job made itself.
    pub own: Resources,
    /// Each two outputs that trade buffers in every frame.
    swapped: Vec<(Output, Output)>,
}

impl JobBuffers {
    pub fn new(device: &Device, request: &PlanRequest, plan: &Plan, given: &Given) -> Result<Self> {
        let bound = plan.passes.iter().flat_map(|pass| pass.resources.iter());
        // These two are bound from elsewhere: the sort's list, and each output's own pages before placement.
        let bound = bound.filter(|resource| !matches!(resource, Resource::Visible | Resource::Unplaced));
        let used: Resources = request.resources.iter().chain(bound).collect();
        let mut regions = HashMap::new();
        for resource in used.iter() {
            let slices = given.regions.get(&resource).map(Vec::as_slice);
            let made = match resource.paged_as() {
                Some(output) => pages(device, resource, output, &plan.layout, slices),
                None if resource == Resource::Edits => edit_pages(device, &plan.layout, request.pose_room),
                None => whole(device, resource, &plan.layout, given).map(|region| vec![region]),
            };
            regions.insert(resource, made.within(|| Place::part(resource))?);
        }
        let (own, theirs): (Vec<_>, Vec<_>) = used.iter().partition(|each| !given.regions.contains_key(each));
        check_aliasing(&theirs, &regions)?;
        check_draw_lists(given, &theirs, &regions)?;
        let mut unplaced = HashMap::new();
        for output in plan.followed.outputs() {
            let made = pages(device, Resource::Unplaced, output, &plan.layout, None)
                .within(|| Place::part(Resource::Unplaced))?;
            unplaced.insert(output, made);
        }
        Ok(Self {
            regions,
            draw_lists: given.draw_lists.clone(),
            unplaced,
            visible_count: given.visible_count.clone(),
            own: own.into_iter().collect(),
            swapped: if request.history == History::Swapped { used.histories() } else { Vec::new() },
        })
    }

    /// In how many ways the buffers are bound: two if palettes are swapped, and else one.
    pub fn sides(&self) -> usize {
        1 + usize::from(!self.swapped.is_empty())
    }

    /// The regions that hold a resource while the current palette is on `side`.
    pub fn regions(&self, resource: Resource, side: usize) -> Option<&[Region]> {
        let mut holder = resource;
        for &(previous, current) in &self.swapped {
            if side == 1 && resource == Resource::Out(current) {
                holder = Resource::Out(previous);
            } else if side == 1 && resource == Resource::Out(previous) {
                holder = Resource::Out(current);
            }
        }
        self.regions.get(&holder).map(Vec::as_slice)
    }

    /// The occupants of each output that has a previous form.
    pub fn occupants(&self) -> impl Iterator<Item = &Region> {
        Resource::OCCUPANTS.into_iter().filter_map(|resource| self.regions.get(&resource)).flatten()
    }

    /// What a page's passes bind for a resource that the job has.
    pub fn region(&self, resource: Resource, page: usize, side: usize) -> &Region {
        let regions = self.regions(resource, side).expect("every resource of a pass has been given its regions");
        &regions[if resource.paged_as().is_some() || resource == Resource::Edits { page } else { 0 }]
    }

    pub fn pose_room(&self, layout: &Layout) -> PoseRoom {
        let pages = self.regions.get(&Resource::Edits).into_iter().flatten().enumerate();
        let after_edits = |(page, region): (usize, &Region)| {
            let edits = edit_bytes(layout, page);
            region.part(edits, region.size - edits)
        };
        PoseRoom(pages.map(after_edits).collect())
    }

    /// How many records an input holds: none if the job has no such input.
    pub fn room<T>(&self, resource: Resource) -> usize {
        self.regions.get(&resource).map_or(0, |regions| regions[0].size as usize / size_of::<T>())
    }
}

/// Where each page of a job keeps the poses that goals blend towards.
#[derive(Debug)]
pub(super) struct PoseRoom(Vec<Region>);

impl PoseRoom {
    /// They fit.
    pub fn write(&self, queue: &Queue, poses: &[Transform]) {
        for page in self.0.iter().filter(|_| !poses.is_empty()) {
            queue.write_buffer(&page.buffer, page.offset, bytemuck::cast_slice(poses));
        }
    }
}

fn edit_bytes(layout: &Layout, page: usize) -> u64 {
    (layout.page_instances(page).len().max(1) * EDIT_BYTES) as u64
}

fn edit_pages(device: &Device, layout: &Layout, pose_room: usize) -> Result<Vec<Region>> {
    let poses = (pose_room * size_of::<Transform>()) as u64;
    (0..layout.page_count())
        .map(|page| Region::zeroed(device, "throng edits", edit_bytes(layout, page) + poses, STORAGE))
        .collect()
}

/// The pages of a resource that is cut like `output`.
fn pages(
    device: &Device,
    resource: Resource,
    output: Output,
    layout: &Layout,
    given: Option<&[Region]>,
) -> Result<Vec<Region>> {
    let (count, each, slices) = (layout.page_count(), layout.instances_per_page, given.map_or(1, <[_]>::len));
    ensure!(slices == 1 || slices == count, CountMismatch, "{slices} slices for {count} pages of {each} instances");
    let (limits, label) = (device.limits(), format!("throng {resource:?}"));
    let page = |page: usize| {
        let size = layout.page_bytes(output, page);
        match given {
            None => Region::zeroed(device, &label, size, STORAGE),
            Some([whole]) => whole.storage((page * each) as u64 * layout.slot.bytes(output) as u64, size, &limits),
            Some(slices) => slices[page].storage(0, size, &limits).within(|| Place::item("page", page)),
        }
    };
    (0..count).map(page).collect()
}

/// The one region of a resource that is not cut into pages.
fn whole(device: &Device, resource: Resource, layout: &Layout, given: &Given) -> Result<Region> {
    let (limits, label) = (device.limits(), format!("throng {resource:?}"));
    let slice = given.regions.get(&resource).map(|slices| &slices[0]);
    let holds = |element: usize| slice.map(|slice| (slice.size.min(binding_bytes(&limits)) / element as u64) as usize);
    let (element, count) = match resource {
        Resource::Layers => (size_of::<Layer>(), holds(size_of::<Layer>()).unwrap_or(given.layer_capacity)),
        Resource::Goals => (size_of::<Goal>(), holds(size_of::<Goal>()).unwrap_or(given.goal_capacity)),
        Resource::Visible => (size_of::<u32>(), holds(size_of::<u32>()).unwrap_or_default()),
        Resource::Placements => (size_of::<Matrix3x4>(), layout.capacity),
        Resource::Levels => (size_of::<u32>(), layout.capacity),
        Resource::Occupants | Resource::SocketOccupants => (size_of::<Occupant>(), layout.capacity),
        _ => (size_of::<Instance>(), layout.capacity),
    };
    let count = count.max(1);
    let size = check_binding_size((count as u64).saturating_mul(element as u64), &limits)?;
    match (slice, resource) {
        (Some(slice), _) => slice.storage(0, size, &limits),
        (None, Resource::Instances) => Region::repeated(device, &label, Instance::VACANT, count, STORAGE),
        (None, Resource::Placements) => {
            Region::repeated(device, &label, Transform::IDENTITY.to_matrix(), count, STORAGE)
        }
        (None, _) => Region::zeroed(device, &label, size, STORAGE),
    }
}

/// WebGPU forbids one dispatch to read and write the same buffer through different bindings.
fn check_aliasing(given: &[Resource], regions: &HashMap<Resource, Vec<Region>>) -> Result<()> {
    let mut all: Vec<_> =
        given.iter().flat_map(|&resource| regions[&resource].iter().map(move |page| (resource, page))).collect();
    // In this order, a clash anywhere in a buffer shows between some two neighbours.
    all.sort_by_key(|&(_, region)| (&region.buffer, region.offset));
    for (&(first, first_region), &(next, next_region)) in all.iter().zip(all.iter().skip(1)) {
        if first_region.buffer != next_region.buffer {
            continue;
        }
        let (first_at, next_at) = (first_region.offset, next_region.offset);
        let is_written = first.is_written();
        ensure!(is_written == next.is_written(), Overlap, "{next} and {first} share a buffer, but only one is written");
        let overlaps = is_written && first_region.overlaps(next_region);
        ensure!(!overlaps, Overlap, "{next} at {next_at} overlaps {first} at {first_at}");
    }
    Ok(())
}

/// Draw lists and their counts are written in passes of their own, so they need only overwrite nothing else.
fn check_draw_lists(given: &Given, theirs: &[Resource], regions: &HashMap<Resource, Vec<Region>>) -> Result<()> {
    let word = |count: &Region| count.part(0, INDEX_BYTES);
    // Each region that is spoken for, with its name.
    let mut taken = Vec::new();
    for resource in theirs {
        taken.extend(regions[resource].iter().map(|page| (resource.to_string(), page.clone())));
    }
    if let Some(count) = &given.visible_count {
        taken.push(("the visible count".into(), word(count)));
    }
    for (number, wanted) in given.draw_lists.iter().enumerate() {
        let place = Place::item("draw list", number);
        ensure!(wanted.levels != 0, Empty at place, "it is for no level from 0 to {}", Rig::MAX_LEVELS - 1);
        for (part, region) in [("count", word(&wanted.count)), ("list", wanted.list.clone())] {
            if let Some((other, _)) = taken.iter().find(|(_, other)| other.overlaps(&region)) {
                return Err(error!(Overlap at place, "its {part} at {} overlaps {other}", region.offset));
            }
            taken.push((format!("the {part} of {place}"), region));
        }
    }
    Ok(())
}
