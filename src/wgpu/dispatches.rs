//! A plan, bound to a job's buffers and ready to record.

use std::sync::Arc;

use bytemuck::bytes_of;

use super::buffers::JobBuffers;
use super::culling::{Culling, VisibleList};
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
    /// For each side of the palettes, each pass and each page.
    groups: Vec<Vec<Vec<BindGroup>>>,
    /// Each page's [`Block`], `block_bytes` apart.
    blocks: Region,
    block_bytes: u64,
    culling: Option<Culling>,
}

impl Dispatches {
    /// Compiles and binds a plan. Without a visible list, it samples the first `count` instances.
    pub fn new(shared: &Arc<Shared>, plan: Plan, buffers: &JobBuffers, count: usize) -> Result<Self> {
        let (kernels, device) = (&shared.kernels, &shared.kernels.device);
        let (pages, block_bytes) = (plan.layout.page_count(), uniform_stride::<Block>(&device.limits()));
        let mut usage = BufferUsages::UNIFORM | BufferUsages::INDIRECT | BufferUsages::COPY_DST;
        usage.set(BufferUsages::STORAGE, buffers.visible_count.is_some());
        // The spare block at the end is for sorting a visible list.
        let blocks = (0..pages + 1).map(|page| plan.block(page, count));
        let blocks = Region::spaced(device, "throng work", blocks, block_bytes, usage)
            .within(|| format!("the dispatches of {pages} pages"))?;

        let (mut culling, mut visible) = (None, None);
        if let Some(count) = &buffers.visible_count {
            let list = VisibleList { list: buffers.region(Resource::Visible, 0, 0), count };
            let (kernels, list) =
                Culling::new(kernels, &plan, list, &blocks, block_bytes).within(|| "the visible count")?;
            (culling, visible) = (Some(kernels), Some(list));
        }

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

    /// A pass's bind group for each page. `visible` is the list that the passes read, which may be a sorted copy.
    fn bind_pages(
        &self,
        pass: &Pass,
        buffers: &JobBuffers,
        visible: Option<&Region>,
        side: usize,
    ) -> Result<Vec<BindGroup>> {
        let (kernels, device) = (&self.shared.kernels, &self.shared.kernels.device);
        let (pages, stride) = (0..self.plan.layout.page_count(), uniform_stride::<Page>(&device.limits()));
        let layer_capacity = buffers.room::<Layer>(Resource::Layers);
        let uniforms = pages.clone().map(|page| self.plan.page(pass, page, layer_capacity, side));
        let uniforms = Region::spaced(device, "throng pages", uniforms, stride, BufferUsages::UNIFORM)?;
        let layout = kernels.job_layout(pass.resources);
        let bind_page = |page: usize| {
            let uniform = uniforms.part(page as u64 * stride, size_of::<Page>() as u64);
            let work = self.blocks.part(page as u64 * self.block_bytes, size_of::<Work>() as u64);
            let storage = pass.resources.bindings().map(|(binding, resource)| match (resource, visible) {
                (Resource::Visible, Some(visible)) => (binding, visible),
                _ => (binding, buffers.region(resource, page, side)),
            });
            bind(device, &layout, [(0, &uniform), (1, &work)].into_iter().chain(storage))
        };
        Ok(pages.map(bind_page).collect())
    }

    /// Changes the count from the next submission on, even for work that is already recorded.
    pub fn set_count(&self, before: usize, count: usize) {
        if self.culling.is_some() || before == count {
            return;
        }
        let per_page = self.plan.layout.instances_per_page;
        for page in before.min(count) / per_page..before.max(count).div_ceil(per_page) {
            let block = self.plan.block(page, count);
            self.shared.queue.write_buffer(&self.blocks.buffer, page as u64 * self.block_bytes, bytes_of(&block));
        }
    }

    /// Records one frame, with the current palette on `side`.
    pub fn record_in(&self, compute: &mut wgpu::ComputePass<'_>, side: usize) {
        if let Some(culling) = &self.culling {
            culling.record_in(compute);
        }
        let resident = self.shared.resident();
        for (number, (pass, pages)) in self.passes.iter().zip(&self.groups[side]).enumerate() {
            let variant = Variant::new(pass.kernel, pass.resources, resident.needs);
            compute.set_pipeline(&self.shared.kernels.pipeline(variant));
            compute.set_bind_group(0, &resident.buffers.group, &[]);
            for (page, group) in pages.iter().enumerate() {
                compute.set_bind_group(1, group, &[]);
                if pass.covers_every_slot() {
                    let [x, y] = group_counts(self.plan.layout.page_instances(page).len(), pass.side_by_side);
                    compute.dispatch_workgroups(x, y, 1);
                } else {
                    let offset = page as u64 * self.block_bytes + Block::dispatch_offset(number);
                    compute.dispatch_workgroups_indirect(&self.blocks.buffer, offset);
                }
            }
        }
    }
}
