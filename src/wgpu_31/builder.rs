//! Describing a job, and making its buffers, bind groups and pipelines.

use std::collections::HashMap;
use std::sync::Arc;

use wgpu::{BufferSlice, BufferUsages};

use super::job::{Job, Step};
use super::kernels::{Helper, READ, UNIFORM, WRITE, bind, lock};
use super::region::{Region, STORAGE, binding_bytes, check_binding_size};
use super::sampler::Shared;
use crate::error::{Result, Within, ensure};
use crate::gpu::{DeviceLimits, DispatchRequest, Layout, Plan, PlanRequest, Resource, Resources, Shape, source};
use crate::{Instance, Layer, Matrix3x4, Output, SlotSize, Transform};

/// What a [`Job`] reads and writes, from [`Sampler::job`](super::Sampler::job).
///
/// The job makes every buffer that you do not give it. Yours need `STORAGE` usage and an offset that is a multiple
/// of the device's storage alignment, and no buffer can be both an input and an output.
#[derive(Clone, Debug)]
#[must_use]
pub struct JobBuilder {
    shared: Arc<Shared>,
    request: PlanRequest,
    layer_capacity: usize,
    given: HashMap<Resource, Vec<Region>>,
    visible_count: Option<Region>,
    crowd_capacity: Option<usize>,
}

impl JobBuilder {
    pub(super) fn new(shared: Arc<Shared>, capacity: usize, slot: SlotSize) -> Self {
        let resources = Resources::from_iter([Resource::Instances]);
        let request = PlanRequest { capacity, slot, resources, shape: None, page_limit: usize::MAX };
        Self { shared, request, layer_capacity: 0, given: HashMap::new(), visible_count: None, crowd_capacity: None }
    }

    /// Asks for an output, in buffers that the job makes.
    pub fn output(mut self, output: Output) -> Self {
        self.request.resources.insert(Resource::Out(output));
        self
    }

    /// Asks for an output in your buffers: one slice a [page](Self::layout), or one slice for all pages end to end.
    pub fn output_buffers(self, output: Output, pages: &[BufferSlice<'_>]) -> Self {
        self.give(Resource::Out(output), pages)
    }

    /// Makes room for this many layer records in all. Without layers, the kernel has no code for them.
    pub fn layers(mut self, capacity: usize) -> Self {
        if capacity > 0 {
            self.request.resources.insert(Resource::Layers);
        }
        self.layer_capacity = capacity;
        self
    }

    /// Makes room for a placement an instance, each the identity until [written](Job::write_placements).
    pub fn placements(mut self) -> Self {
        self.request.resources.insert(Resource::Placements);
        self
    }

    /// Reads the [`Instance`] records from your buffer. All are sampled until [`Job::set_count`] says otherwise.
    ///
    /// They are not checked. A vacant or unknown rig, or one that does not fit its slot, writes nothing; an unknown
    /// clip gives the rest pose; and a time that is not finite clamps to the end that its sign bit names.
    pub fn instance_buffer(self, instances: BufferSlice<'_>) -> Self {
        self.give(Resource::Instances, &[instances])
    }

    /// Reads the [`Layer`] records from your buffer.
    ///
    /// They are not checked. A layer past the end, with a NaN weight or with an unknown mask has no effect.
    pub fn layer_buffer(self, layers: BufferSlice<'_>) -> Self {
        self.give(Resource::Layers, &[layers])
    }

    /// Reads the instance and layer records that a crowd's buffers write. The job's capacity must be the crowd's.
    pub fn crowd(mut self, crowd: &super::CrowdBuffers) -> Self {
        self.crowd_capacity = Some(crowd.capacity);
        self.instance_buffer(crowd.instances()).layer_buffer(crowd.layers())
    }

    /// Reads a [`Matrix3x4`] an instance from your buffer, to premultiply its palettes, sockets and bounds.
    pub fn placement_buffer(self, placements: BufferSlice<'_>) -> Self {
        self.give(Resource::Placements, &[placements])
    }

    /// Samples only the instances whose `u32` indices open `list`; the first `u32` of `count` says how many.
    /// The others keep their outputs. `count` may lie at any multiple of 4, such as inside indirect draw arguments.
    pub fn visible(mut self, list: BufferSlice<'_>, count: BufferSlice<'_>) -> Self {
        self.visible_count = Some(count.into());
        self.give(Resource::Visible, &[list])
    }

    /// Starts from these local poses instead of sampling them. Let one job write [`Output::Local`], change it in a
    /// pass of your own, and give its pages to a second job with the same instances and page size.
    pub fn local_poses(self, pages: &[BufferSlice<'_>]) -> Self {
        self.give(Resource::GivenPoses, pages)
    }

    /// Sets the room for each instance, which is otherwise the bank's [`slot_size`](crate::Bank::slot_size).
    pub fn slot_size(mut self, slot: SlotSize) -> Self {
        self.request.slot = slot;
        self
    }

    /// Puts at most this many instances in a page, which otherwise holds as many as one binding can.
    pub fn page_limit(mut self, instances: usize) -> Self {
        self.request.page_limit = instances;
        self
    }

    /// Sets the kernel's shape, which is otherwise chosen from the adapter and the slot size.
    pub fn shape(mut self, shape: Shape) -> Self {
        self.request.shape = Some(shape);
        self
    }

    fn give(mut self, resource: Resource, slices: &[BufferSlice<'_>]) -> Self {
        self.request.resources.insert(resource);
        self.given.insert(resource, slices.iter().map(|&slice| slice.into()).collect());
        self
    }

    /// How the outputs asked for so far would be cut into pages: what your own buffers must hold.
    ///
    /// # Errors
    /// If there is no output, or the shape cannot run the slot size.
    pub fn layout(&self) -> Result<Layout> {
        Ok(self.plan()?.layout)
    }

    fn plan(&self) -> Result<Plan> {
        let device = &self.shared.kernels.device;
        let limits = device.limits();
        let records = (self.request.capacity as u64).saturating_mul(size_of::<Instance>() as u64);
        check_binding_size(records, &limits)
            .within(|| format!("{} instances: {}", self.request.capacity, Resource::Instances))?;
        let limits = DeviceLimits {
            binding_bytes: binding_bytes(&limits),
            storage_buffers: limits.max_storage_buffers_per_shader_stage as usize,
            is_software: super::headless::is_software(&device.adapter_info()),
        };
        Plan::new(&self.request, limits)
    }

    /// Makes the job's buffers, bind groups and pipelines. A frame then creates nothing.
    ///
    /// # Errors
    /// If a buffer is too small, lacks a usage, is misaligned or overlaps another, an input is larger than one
    /// binding, or the outputs make no sense together.
    pub fn build(self) -> Result<Job> {
        let (plan, capacity) = (self.plan()?, self.request.capacity.max(1));
        let needed = self.crowd_capacity.unwrap_or(capacity);
        ensure!(needed == capacity, Invalid, "the job's capacity is {capacity}, but its crowd's is {needed}");
        let (kernels, device) = (&self.shared.kernels, &self.shared.kernels.device);
        let used: Resources =
            self.request.resources.iter().chain(plan.passes.iter().flat_map(|pass| pass.resources.iter())).collect();
        let mut regions = HashMap::new();
        for resource in used.iter() {
            regions.insert(resource, self.regions(resource, &plan.layout).within(|| resource)?);
        }
        check_aliasing(used, &regions)?;

        let usage = BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::COPY_DST;
        let count = if self.given.contains_key(&Resource::Instances) { plan.layout.capacity } else { 0 };
        let mut words = vec![[0u32; 4]; 1 + plan.passes.len()];
        words[0][0] = count as u32;
        let work = Region::filled(device, "throng work", &words, usage);
        let culling =
            self.visible_count.as_ref().map(|count| self.culling(count, &regions[&Resource::Visible][0], &plan, &work));
        let culling = culling.transpose().within(|| "the visible count")?;

        let layers = regions.get(&Resource::Layers).map_or(0, |layers| layers[0].size as usize / size_of::<Layer>());
        let mut resident = lock(&self.shared.resident);
        let steps = plan.passes.iter().map(|pass| {
            resident.in_use.insert((pass.kernel, pass.resources));
            kernels.pipeline(pass.kernel, pass.resources, resident.needs);
            let layout = kernels.job_layout(pass.resources);
            let pages = (0..plan.layout.page_count()).map(|page| {
                let uniform =
                    Region::filled(device, "throng page", &[plan.page(pass, page, layers)], BufferUsages::UNIFORM);
                let storage = pass.resources.iter().map(|resource| {
                    (resource.binding(), &regions[&resource][if resource.paged_as().is_some() { page } else { 0 }])
                });
                bind(device, &layout, [(0, &uniform), (1, &work)].into_iter().chain(storage))
            });
            Step { pass: *pass, pages: pages.collect() }
        });
        let steps = steps.collect();
        drop(resident);
        Ok(Job {
            shared: self.shared,
            plan,
            regions,
            steps,
            work,
            culling,
            count,
            follows_crowd: self.crowd_capacity.is_some(),
        })
    }

    /// The resource's pages, or its one region if it has none.
    fn regions(&self, resource: Resource, layout: &Layout) -> Result<Vec<Region>> {
        let device = &self.shared.kernels.device;
        let (limits, label, given) = (device.limits(), format!("throng {resource:?}"), self.given.get(&resource));
        if let Some(output) = resource.paged_as() {
            let pages = layout.page_count();
            let page = |page: usize| {
                let size = layout.page_bytes(output, page);
                let start = (page * layout.instances_per_page) as u64 * layout.slot.bytes(output) as u64;
                match given.map(Vec::as_slice) {
                    None => Ok(Region::zeroed(device, &label, size, STORAGE)),
                    Some([whole]) => whole.storage(start, size, &limits),
                    Some(each) => each[page].storage(0, size, &limits).within(|| format!("page {page}")),
                }
            };
            let slices = given.map_or(1, Vec::len);
            let each = layout.instances_per_page;
            ensure!(slices == 1 || slices == pages, Invalid, "{slices} slices for {pages} pages of {each} instances");
            return (0..pages).map(page).collect();
        }

        let given = given.map(|given| &given[0]);
        let holds =
            |element: usize| given.map(|given| (given.size.min(binding_bytes(&limits)) / element as u64) as usize);
        let (element, count) = match resource {
            Resource::Layers => (size_of::<Layer>(), holds(size_of::<Layer>()).unwrap_or(self.layer_capacity)),
            Resource::Visible => (size_of::<u32>(), holds(size_of::<u32>()).unwrap_or_default()),
            Resource::Placements => (size_of::<Matrix3x4>(), layout.capacity),
            Resource::Occupants => (Resource::OCCUPANT_SIZE, layout.capacity),
            _ => (size_of::<Instance>(), layout.capacity),
        };
        let count = count.max(1);
        let size = check_binding_size((count as u64).saturating_mul(element as u64), &limits)?;
        Ok(vec![match (given, resource) {
            (Some(given), _) => given.storage(0, size, &limits)?,
            (None, Resource::Instances) => Region::filled(device, &label, &vec![Instance::VACANT; count], STORAGE),
            (None, Resource::Placements) => {
                Region::filled(device, &label, &vec![Transform::IDENTITY.to_matrix(); count], STORAGE)
            }
            (None, _) => Region::zeroed(device, &label, size, STORAGE),
        }])
    }

    /// The kernel that turns the visible count into indirect dispatches.
    fn culling(&self, count: &Region, list: &Region, plan: &Plan, work: &Region) -> Result<Helper> {
        let device = &self.shared.kernels.device;
        count.check_usage(BufferUsages::STORAGE)?;
        let Region { offset, size, .. } = *count;
        ensure!(
            size >= 4 && offset % 4 == 0,
            Invalid,
            "it needs 4 bytes at a multiple of 4, but has {size} at {offset}"
        );
        let lead = offset % u64::from(device.limits().min_storage_buffer_offset_alignment);
        let counts = Region { buffer: count.buffer.clone(), offset: offset - lead, size: lead + 4 };
        let request: DispatchRequest = plan.dispatch_request(lead as u32 / 4, (list.size / 4) as u32);
        let request = Region::filled(device, "throng dispatch", &[request], BufferUsages::UNIFORM);
        Ok(Helper::new(
            device,
            "throng dispatch",
            source::DISPATCH,
            &[(UNIFORM, &request), (READ, &counts), (WRITE, work)],
        ))
    }
}

/// WebGPU forbids one dispatch to read and write the same buffer through different bindings.
fn check_aliasing(used: Resources, regions: &HashMap<Resource, Vec<Region>>) -> Result<()> {
    let all: Vec<_> =
        used.iter().flat_map(|resource| regions[&resource].iter().map(move |page| (resource, page))).collect();
    for (index, &(a, a_region)) in all.iter().enumerate() {
        for &(b, b_region) in all[..index].iter().filter(|(_, other)| other.buffer == a_region.buffer) {
            ensure!(a.is_written() == b.is_written(), Invalid, "{a} and {b} share a buffer, but only one is written");
            let (a_offset, b_offset) = (a_region.offset, b_region.offset);
            ensure!(
                !(a.is_written() && a_region.overlaps(b_region)),
                Invalid,
                "{a} at {a_offset} overlaps {b} at {b_offset}"
            );
        }
    }
    Ok(())
}
