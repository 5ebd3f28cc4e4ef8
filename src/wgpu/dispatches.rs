//! A plan, bound to a job's buffers and ready to record.

use std::sync::Arc;

use bytemuck::{Zeroable, bytes_of};

use super::buffers::JobBuffers;
use super::culling::{Blocks, Culling};
use super::kernels::bind;
use super::limits::uniform_stride;
use super::region::Region;
use super::sampler::Shared;
use super::wgpu::{self, BindGroup, BufferUsages};
use crate::Layer;
use crate::error::{Result, Within};
use crate::gpu::Resource;
use crate::gpu::kernel::Variant;
use crate::gpu::passes::Pass;
use crate::gpu::plan::{Page, Plan};
use crate::gpu::work::{Block, Work, group_counts};

#[derive(Debug)]
pub(super) struct Dispatches {
    pub shared: Arc<Shared>,
    pub plan: Plan,
    /// The plan's passes, as the sampler knows them.
    passes: Arc<[Pass]>,
    /// For each side of the palettes, each pass, and each of that pass's lots in each page: the bucket and its group.
    groups: Vec<Vec<Vec<(usize, BindGroup)>>>,
    /// Each bucket's [`Block`], `block_bytes` apart.
    blocks: Region,
    block_bytes: u64,
    culling: Option<Culling>,
}

impl Dispatches {
    /// Compiles and binds a plan. Without a visible list, it samples the first `count` instances.
    pub fn new(shared: &Arc<Shared>, plan: Plan, buffers: &JobBuffers, count: usize) -> Result<Self> {
        let (kernels, device) = (&shared.kernels, &shared.kernels.device);
        let (pages, block_bytes) = (plan.layout.page_count(), uniform_stride::<Block>(&device.limits()));
        let is_planned_on_gpu = plan.sorts || buffers.visible_count.is_some();
        let mut usage = BufferUsages::UNIFORM | BufferUsages::INDIRECT | BufferUsages::COPY_DST;
        usage.set(BufferUsages::STORAGE, is_planned_on_gpu);
        // Unless the GPU fills them, each page is one bucket. The spare block at the end is for the sort.
        let block = |bucket| if is_planned_on_gpu { Block::zeroed() } else { plan.block(bucket, count) };
        let blocks = (0..plan.bucket_count() + 1).map(block);
        let blocks = Region::spaced(device, "throng work", blocks, block_bytes, usage)
            .within(|| format!("the dispatches of {pages} pages"))?;
        let cull = || Culling::new(kernels, &plan, buffers, Blocks { region: &blocks, stride: block_bytes }, count);
        let (culling, visible) = is_planned_on_gpu.then(cull).transpose()?.unzip();

        let passes = Arc::from(plan.passes.as_slice());
        shared.enrol(&passes);
        let mut dispatches =
            Self { shared: shared.clone(), plan, passes, groups: Vec::new(), blocks, block_bytes, culling };
        for side in 0..buffers.sides() {
            let bind_pass = |pass| dispatches.bind_pages(pass, buffers, visible.as_ref(), side);
            let groups = dispatches.passes.iter().map(bind_pass).collect::<Result<_>>()?;
            dispatches.groups.push(groups);
        }
        Ok(dispatches)
    }

    /// A pass's bind group for each bucket. `visible` is the list that the passes read, which may be a sorted copy.
    fn bind_pages(
        &self,
        pass: &Pass,
        buffers: &JobBuffers,
        visible: Option<&Region>,
        side: usize,
    ) -> Result<Vec<(usize, BindGroup)>> {
        let (kernels, device) = (&self.shared.kernels, &self.shared.kernels.device);
        let (pages, stride) = (0..self.plan.layout.page_count(), uniform_stride::<Page>(&device.limits()));
        let layer_capacity = buffers.room::<Layer>(Resource::Layers);
        let uniforms = pages.clone().map(|page| self.plan.page(pass, page, layer_capacity, side));
        let uniforms = Region::spaced(device, "throng pages", uniforms, stride, BufferUsages::UNIFORM)?;
        let layout = kernels.job_layout(pass.resources);
        let bind_bucket = |(page, lot): (usize, usize)| {
            let bucket = self.plan.bucket(page, lot);
            let uniform = uniforms.part(page as u64 * stride, size_of::<Page>() as u64);
            let work = self.blocks.part(bucket as u64 * self.block_bytes, size_of::<Work>() as u64);
            let region = |resource| match (resource, visible, self.plan.unplaced(pass, resource)) {
                (Resource::Visible, Some(visible), _) => visible,
                (_, _, Some(output)) => &buffers.unplaced[&output][page],
                _ => buffers.region(resource, page, side),
            };
            let storage = pass.resources.bindings().map(|(binding, resource)| (binding, region(resource)));
            (bucket, bind(device, &layout, [(0, &uniform), (1, &work)].into_iter().chain(storage)))
        };
        Ok(pages.flat_map(|page| pass.lots.iter().map(move |lot| (page, lot))).map(bind_bucket).collect())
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
            let block = self.plan.block(page, count);
            self.shared.queue.write_buffer(&self.blocks.buffer, page as u64 * self.block_bytes, bytes_of(&block));
        }
    }

    /// Records one frame, with the current palette on `side`.
    pub fn record_in(&self, compute: &mut wgpu::ComputePass<'_>, side: usize) {
        let resident = self.shared.resident();
        if let Some(culling) = &self.culling {
            culling.record_in(compute, resident.bank.rigs().len());
        }
        for (number, (pass, buckets)) in self.passes.iter().zip(&self.groups[side]).enumerate() {
            let variant = Variant::new(pass.kernel, pass.resources, resident.needs);
            compute.set_pipeline(&self.shared.kernels.pipeline(variant));
            compute.set_bind_group(0, &resident.buffers.group, &[]);
            for (bucket, group) in buckets {
                compute.set_bind_group(1, group, &[]);
                if pass.covers_every_slot() {
                    let slots = self.plan.layout.page_instances(bucket / self.plan.lots.count());
                    let [x, y] = group_counts(slots.len(), pass.side_by_side);
                    compute.dispatch_workgroups(x, y, 1);
                } else {
                    let offset = *bucket as u64 * self.block_bytes + Block::dispatch_offset(number);
                    compute.dispatch_workgroups_indirect(&self.blocks.buffer, offset);
                }
            }
        }
    }
}
