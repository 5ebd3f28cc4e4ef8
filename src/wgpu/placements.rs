//! Uploading scattered placements or goals: one write of them all, and a kernel that puts each where it belongs.

use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice};

use super::kernels::{Helper, Kernels, Program, READ, UNIFORM, WRITE};
use super::region::{Region, STORAGE};
use super::wgpu::{BufferUsages, Device, Queue};
use crate::bank::layout::words;
use crate::error::Result;
use crate::gpu::source;
use crate::gpu::states::GROUP;
use crate::sampling::records::NONE;

/// Updates go up this many at a time.
const BATCH: usize = 1 << 15;

const PLACE: Program = Program { label: "throng placements", source: source::place, entry: "main" };

#[derive(Debug)]
pub(super) struct Placer<T> {
    count: Region,
    indices: Region,
    updates: Region,
    place: Helper,
    batch: usize,
    /// For the batch in hand: where each update goes, and whether each element has one.
    destinations: Vec<u32>,
    is_updated: Vec<bool>,
    element: PhantomData<T>,
}

impl<T: Pod> Placer<T> {
    pub fn new(kernels: &Kernels, elements: &Region, capacity: usize) -> Result<Self> {
        let (device, batch) = (&kernels.device, capacity.clamp(1, BATCH));
        let storage = |label, size: usize| Region::zeroed(device, label, (batch * size) as u64, STORAGE);
        let count =
            Region::zeroed(device, "throng placement count", 16, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?;
        let indices = storage("throng placed indices", size_of::<u32>())?;
        let updates = storage("throng placement updates", size_of::<T>())?;
        let bindings = [(0, UNIFORM, &count), (1, READ, &indices), (2, READ, &updates), (3, WRITE, elements)];
        let place = kernels.helper(PLACE, &bindings);
        let destinations = Vec::with_capacity(batch);
        Ok(Self {
            count,
            indices,
            updates,
            place,
            batch,
            destinations,
            is_updated: vec![false; capacity],
            element: PhantomData,
        })
    }

    /// Every index is within the capacity.
    pub fn send(&mut self, device: &Device, queue: &Queue, indices: &[usize], updates: &[T]) {
        for (indices, updates) in indices.chunks(self.batch).zip(updates.chunks(self.batch)) {
            // Two invocations must not write one element, so all but the last update of one go nowhere.
            self.destinations.resize(indices.len(), NONE);
            for (destination, &index) in self.destinations.iter_mut().zip(indices).rev() {
                let is_replaced = std::mem::replace(&mut self.is_updated[index], true);
                *destination = if is_replaced { NONE } else { index as u32 };
            }
            for &index in indices {
                self.is_updated[index] = false;
            }

            queue.write_buffer(&self.count.buffer, 0, cast_slice(&[indices.len() as u32, words::<T>() as u32]));
            queue.write_buffer(&self.indices.buffer, 0, cast_slice(&self.destinations));
            queue.write_buffer(&self.updates.buffer, 0, cast_slice(updates));
            let groups = (indices.len() * words::<T>()).div_ceil(GROUP);
            let mut encoder = device.create_command_encoder(&Default::default());
            self.place.dispatch(&mut encoder.begin_compute_pass(&Default::default()), [groups as u32, 1]);
            queue.submit([encoder.finish()]);
        }
    }
}
