//! Uploading scattered placements: one write of them all, and a kernel that puts each where it belongs.

use bytemuck::cast_slice;

use super::kernels::{Helper, Kernels, Program, READ, UNIFORM, WRITE};
use super::region::{Region, STORAGE};
use super::wgpu::{BufferUsages, Device, Queue};
use crate::Matrix3x4;
use crate::error::Result;
use crate::gpu::source;
use crate::gpu::states::GROUP;
use crate::sampling::records::NONE;

/// Placements go up this many at a time.
const BATCH: usize = 1 << 15;

const PLACE: Program = Program { label: "throng placements", source: source::place, entry: "main" };

#[derive(Debug)]
pub(super) struct Placer {
    count: Region,
    instances: Region,
    updates: Region,
    place: Helper,
    batch: usize,
    /// For the batch in hand: where each update goes, and whether each instance has one.
    destinations: Vec<u32>,
    is_updated: Vec<bool>,
}

impl Placer {
    pub fn new(kernels: &Kernels, placements: &Region, capacity: usize) -> Result<Self> {
        let (device, batch) = (&kernels.device, capacity.clamp(1, BATCH));
        let storage = |label, size: usize| Region::zeroed(device, label, (batch * size) as u64, STORAGE);
        let count =
            Region::zeroed(device, "throng placement count", 16, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?;
        let instances = storage("throng placed instances", size_of::<u32>())?;
        let updates = storage("throng placement updates", size_of::<Matrix3x4>())?;
        let bindings = [(0, UNIFORM, &count), (1, READ, &instances), (2, READ, &updates), (3, WRITE, placements)];
        let place = kernels.helper(PLACE, &bindings);
        let destinations = Vec::with_capacity(batch);
        Ok(Self { count, instances, updates, place, batch, destinations, is_updated: vec![false; capacity] })
    }

    /// Every instance is within the capacity.
    pub fn send(&mut self, device: &Device, queue: &Queue, instances: &[usize], placements: &[Matrix3x4]) {
        for (instances, placements) in instances.chunks(self.batch).zip(placements.chunks(self.batch)) {
            // Two invocations must not write one placement, so all but the last update of an instance go nowhere.
            self.destinations.resize(instances.len(), NONE);
            for (destination, &instance) in self.destinations.iter_mut().zip(instances).rev() {
                let is_replaced = std::mem::replace(&mut self.is_updated[instance], true);
                *destination = if is_replaced { NONE } else { instance as u32 };
            }
            for &instance in instances {
                self.is_updated[instance] = false;
            }

            queue.write_buffer(&self.count.buffer, 0, cast_slice(&[instances.len() as u32]));
            queue.write_buffer(&self.instances.buffer, 0, cast_slice(&self.destinations));
            queue.write_buffer(&self.updates.buffer, 0, cast_slice(placements));
            let groups = instances.len().div_ceil(GROUP);
            let mut encoder = device.create_command_encoder(&Default::default());
            self.place.dispatch(&mut encoder.begin_compute_pass(&Default::default()), [groups as u32, 1]);
            queue.submit([encoder.finish()]);
        }
    }
}
