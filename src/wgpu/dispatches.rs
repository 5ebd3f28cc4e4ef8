//! A plan, bound to a job's buffers and ready to record.

use std::sync::Arc;

use bytemuck::{Zeroable, bytes_of};

use super::buffers::JobBuffers;
use super::culling::{ArgumentBuffer, Culling};
use super::kernels::{Groups, bind};
use super::limits::uniform_stride;
use super::region::{INDEX_BYTES, Region};
use super::sampler::Shared;
use super::wgpu::{self, BindGroup, BufferUsages, Device};
use crate::Layer;
use crate::error::{Place, Result, Within};
use crate::gpu::Resource;
use crate::gpu::kernel::Variant;
use crate::gpu::passes::Pass;
use crate::gpu::plan::{Page, Plan};
use crate::gpu::work::{Arguments, Work, group_counts};

#[derive(Debug)]
pub(super) struct Dispatches {
    pub shared: Arc<Shared>,
    pub plan: Plan,
    /// The plan's passes, as the sampler knows them.
    passes: Arc<[Pass]>,
    /// For each side of the palettes and each pass, what it is dispatched on.
    targets: Vec<Vec<Vec<Target>>>,
    arguments: ArgumentBuffer,
    culling: Option<Culling>,
}

/// One bucket of one page, bound for one pass.
#[derive(Debug)]
struct Target {
    bindings: BindGroup,
    groups: Groups,
}

impl Dispatches {
    /// Compiles and binds a plan. Without a visible list, it samples the first `count` instances.
    pub fn new(shared: &Arc<Shared>, plan: Plan, buffers: &JobBuffers, count: usize) -> Result<Self> {
        let is_planned_on_gpu = plan.is_counted_on_gpu();
        let known_count = (!is_planned_on_gpu).then_some(count);
        let arguments = argument_buffer(&shared.kernels.device, &plan, known_count)?;
        let cull = || Culling::new(&shared.kernels, &plan, buffers, &arguments, count);
        let (culling, visible) = is_planned_on_gpu.then(cull).transpose()?.unzip();

        let passes = Arc::from(plan.passes.as_slice());
        shared.enrol(&passes);
        let mut dispatches = Self { shared: shared.clone(), plan, passes, targets: Vec::new(), arguments, culling };
        for side in 0..buffers.sides() {
            let bind_pass = |number| dispatches.bind_pages(number, buffers, visible.as_ref(), side);
            let targets = (0..dispatches.passes.len()).map(bind_pass).collect::<Result<_>>()?;
            dispatches.targets.push(targets);
        }
        Ok(dispatches)
    }

    /// A pass's bind group for each bucket. `visible` is the list that the passes read, which may be a sorted copy.
    fn bind_pages(
        &self,
        number: usize,
        buffers: &JobBuffers,
        visible: Option<&Region>,
        side: usize,
    ) -> Result<Vec<Target>> {
        let (kernels, device) = (&self.shared.kernels, &self.shared.kernels.device);
        let pass = &self.passes[number];
        let pages = 0..self.plan.layout.page_count();
        let stride = uniform_stride::<Page>(&device.limits());
        let layer_capacity = buffers.room::<Layer>(Resource::Layers);
        let uniforms = pages.clone().map(|page| self.plan.page(pass, page, layer_capacity, side));
        let uniforms = Region::spaced(device, "throng pages", uniforms, stride, BufferUsages::UNIFORM)?;
        let layout = kernels.job_layout(pass.resources);
        let mut targets = Vec::new();
        for page in pages {
            let uniform = uniforms.part(page as u64 * stride, size_of::<Page>() as u64);
            let region = |resource| match (resource, visible, self.plan.unplaced(pass, resource)) {
                (Resource::Visible, Some(visible), _) => visible,
                (_, _, Some(output)) => &buffers.unplaced[&output][page],
                _ => buffers.region(resource, page, side),
            };
            for bucket in pass.buckets.iter() {
                let arguments_at = self.plan.bucket_index(page, bucket) as u64 * self.arguments.stride;
                let work = self.arguments.region.part(arguments_at, size_of::<Work>() as u64);
                let storage = pass.resources.bindings().map(|(binding, resource)| (binding, region(resource)));
                let bindings = bind(device, &layout, [(0, &uniform), (1, &work)].into_iter().chain(storage));
                let groups = match self.direct_dispatch(pass, page, buffers, visible) {
                    Some(groups) => Groups::Direct(groups),
                    None => {
                        let offset = arguments_at + Arguments::dispatch_offset(number);
                        Groups::Indirect(self.arguments.region.part(offset, size_of::<[u32; 3]>() as u64))
                    }
                };
                targets.push(Target { bindings, groups });
            }
        }
        Ok(targets)
    }

    fn direct_dispatch(
        &self,
        pass: &Pass,
        page: usize,
        buffers: &JobBuffers,
        visible: Option<&Region>,
    ) -> Option<[u32; 2]> {
        let slots = self.plan.layout.page_instances(page).len();
        if pass.covers_every_slot() {
            return Some(group_counts(slots, pass.side_by_side));
        }
        // The user's list may name an instance more than once, so only its length bounds a page's entries.
        let users_list = visible.filter(|_| buffers.visible_count.is_some());
        self.plan.direct_dispatch(pass, users_list.map_or(slots, |list| (list.size / INDEX_BYTES) as usize))
    }

    /// Changes the count from the next submission on, even for work that is already recorded.
    pub fn set_count(&self, before: usize, count: usize) {
        if before == count {
            return;
        }
        if let Some(culling) = &self.culling {
            return culling.set_count(&self.shared.queue, count);
        }
        let per_page = self.plan.layout.instances_per_page;
        for page in before.min(count) / per_page..before.max(count).div_ceil(per_page) {
            let ArgumentBuffer { region, stride } = &self.arguments;
            self.shared.queue.write_buffer(
                &region.buffer,
                page as u64 * stride,
                bytes_of(&self.plan.arguments(page, count)),
            );
        }
    }

    /// Records one frame, with the current palette on `side`.
    pub fn record_in(&self, compute: &mut wgpu::ComputePass<'_>, side: usize) {
        let resident = self.shared.resident();
        if let Some(culling) = &self.culling {
            culling.record_in(compute, resident.bank.rigs().len());
        }
        for (pass, targets) in self.passes.iter().zip(&self.targets[side]) {
            let variant = Variant::new(pass.kernel, pass.resources, resident.needs);
            compute.set_pipeline(&self.shared.kernels.pipeline(variant));
            compute.set_bind_group(0, &resident.buffers.group, &[]);
            for target in targets {
                compute.set_bind_group(1, &target.bindings, &[]);
                target.groups.dispatch(compute);
            }
        }
    }
}

/// The arguments for a count that is known here, in which case each page is one bucket. Otherwise the GPU will fill them.
fn argument_buffer(device: &Device, plan: &Plan, known_count: Option<usize>) -> Result<ArgumentBuffer> {
    let mut usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
    // A device without indirect execution refuses even to make a buffer for it.
    usage.set(BufferUsages::STORAGE | BufferUsages::INDIRECT, known_count.is_none());
    let of_bucket = |index| known_count.map_or(Arguments::zeroed(), |count| plan.arguments(index, count));
    let with_spare = (0..plan.bucket_count() + 1).map(of_bucket);
    let stride = uniform_stride::<Arguments>(&device.limits());
    let region = Region::spaced(device, "throng work", with_spare, stride, usage)
        .within(|| Place::part(format_args!("the dispatches of {} pages", plan.layout.page_count())))?;
    Ok(ArgumentBuffer { region, stride })
}
