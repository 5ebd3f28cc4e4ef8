//! Zeroing the outputs of despawned instances.
//!
//! A palette of zeros collapses a mesh to a point, so nothing is drawn. No kernel writes a vacant slot, so it is enough to
//! zero it once. That is done in a small submission of its own, and a frame in which nobody leaves pays nothing.

use bytemuck::cast_slice;

use super::buffers::JobBuffers;
use super::kernels::{Helper, Kernels, Program, READ, UNIFORM, WRITE};
use super::region::{INDEX_BYTES, Region, STORAGE};
use super::wgpu::{BufferUsages, Device, Queue};
use crate::error::Result;
use crate::gpu::plan::Plan;
use crate::gpu::{Resource, source};

/// Instances are erased this many at a time, which is within one row of workgroups.
const AT_ONCE: usize = 1 << 15;

const ERASE: Program = Program { label: "throng erase", source: source::erase, entry: "main" };

#[derive(Debug)]
pub(super) struct Eraser {
    list: Region,
    /// The kernel, bound to each page of each output.
    pages: Vec<Helper>,
    /// The instances to erase next. It holds nothing between calls, and is kept for its memory.
    pending: Vec<u32>,
}

impl Eraser {
    pub fn new(kernels: &Kernels, plan: &Plan, buffers: &JobBuffers) -> Result<Self> {
        let (device, layout) = (&kernels.device, plan.layout);
        let room = layout.capacity.clamp(1, AT_ONCE);
        let list = Region::zeroed(device, "throng erased instances", room as u64 * INDEX_BYTES, STORAGE)?;
        let mut pages = Vec::new();
        for output in plan.resources.outputs() {
            for page in 0..layout.page_count() {
                let instances = layout.page_instances(page);
                let numbers =
                    [instances.start, instances.end, layout.slot.words(output), 0].map(|number| number as u32);
                let uniform = Region::filled(device, "throng erased page", &numbers, BufferUsages::UNIFORM)?;
                // Swapped outputs are both erased, so either side will do.
                let words = buffers.region(Resource::Out(output), page, 0);
                pages.push(kernels.helper(ERASE, &[(0, UNIFORM, &uniform), (1, READ, &list), (2, WRITE, words)]));
            }
        }
        Ok(Self { list, pages, pending: Vec::with_capacity(room) })
    }

    pub fn erase(&mut self, device: &Device, queue: &Queue, instances: impl Iterator<Item = usize>) {
        for instance in instances {
            self.pending.push(instance as u32);
            if self.pending.len() as u64 * INDEX_BYTES == self.list.size {
                self.flush(device, queue);
            }
        }
        if !self.pending.is_empty() {
            self.flush(device, queue);
        }
    }

    fn flush(&mut self, device: &Device, queue: &Queue) {
        queue.write_buffer(&self.list.buffer, 0, cast_slice(&self.pending));
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for page in &self.pages {
            page.dispatch(&mut pass, [self.pending.len() as u32, 1]);
        }
        drop(pass);
        queue.submit([encoder.finish()]);
        self.pending.clear();
    }
}
