//! A bank on a device.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use bytemuck::{bytes_of, cast_slice};
use wgpu::{BindGroup, BufferUsages, Device, Queue};

use super::JobBuilder;
use super::kernels::{Kernels, bind, lock};
use super::region::{Region, STORAGE, binding_bytes, check_binding_size};
use crate::Bank;
use crate::error::{Result, Within, ensure};
use crate::gpu::source::{Kernel, Needs};
use crate::gpu::{Directory, Resources};

/// A bank on your device. It holds nothing for each instance; [`Job`](super::Job)s do the sampling.
///
/// If the device is lost, make a new sampler from the same bank.
#[derive(Debug)]
pub struct Sampler {
    pub(super) shared: Arc<Shared>,
}

/// What a sampler's jobs share with it, so that they follow when it adopts a larger bank.
#[derive(Debug)]
pub(super) struct Shared {
    pub kernels: Arc<Kernels>,
    pub queue: Queue,
    pub resident: Mutex<Resident>,
}

#[derive(Debug)]
pub(super) struct Resident {
    pub bank: Bank,
    pub needs: Needs,
    pub group: BindGroup,
    /// The kernels of its jobs, to compile again when a new bank needs more of them.
    pub in_use: HashSet<(Kernel, Resources)>,
    directory: Region,
    keys: Region,
    values: Region,
}

impl Sampler {
    /// Uploads a bank. The queue is kept, for the uploads of [`Job::write`](super::Job::write).
    ///
    /// # Errors
    /// If the device is below WebGPU's default compute limits, or the bank is larger than one binding.
    pub fn new(device: &Device, queue: &Queue, bank: &Bank) -> Result<Self> {
        Self::with_kernels(Arc::new(Kernels::new(check_device(device)?)), queue.clone(), bank)
    }

    pub(super) fn with_kernels(kernels: Arc<Kernels>, queue: Queue, bank: &Bank) -> Result<Self> {
        let (device, storage) = (&kernels.device, &bank.0.storage);
        let (directory, tail) = Directory::of(bank);
        let [key_bytes, value_bytes] = buffer_sizes(device, bank, &tail)?;
        let keys = Region::zeroed(device, "throng keys", key_bytes, STORAGE);
        let values = Region::zeroed(device, "throng values", value_bytes, STORAGE);
        queue.write_buffer(&keys.buffer, 0, cast_slice(&storage.keys));
        queue.write_buffer(&values.buffer, 0, cast_slice(&storage.values));
        queue.write_buffer(&values.buffer, size_of_val(&storage.values[..]) as u64, cast_slice(&tail));
        let directory =
            Region::filled(device, "throng directory", &[directory], BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let group = bind(device, &kernels.bank_layout, (0..).zip([&directory, &keys, &values]));
        let (bank, needs) = (bank.clone(), Needs::of(bank));
        let resident = Mutex::new(Resident { bank, needs, group, in_use: HashSet::new(), directory, keys, values });
        Ok(Self { shared: Arc::new(Shared { kernels, queue, resident }) })
    }

    /// Switches to a bank made by [extending](Bank::extend) the current one, and returns the bytes uploaded: what
    /// is new, and a small directory. Existing jobs follow. Call it between frames, with no recorded work waiting
    /// to be submitted; when a buffer must grow, it submits a copy of its own.
    ///
    /// # Errors
    /// If the bank is no extension of the current one, or is larger than one binding.
    pub fn adopt(&mut self, bank: &Bank) -> Result<usize> {
        let Shared { kernels, queue, resident } = &*self.shared;
        let (device, resident) = (&kernels.device, &mut *lock(resident));
        bank.check_extends(&resident.bank)?;
        let (directory, tail) = Directory::of(bank);
        let sizes = buffer_sizes(device, bank, &tail)?;
        let (old, new) = (&resident.bank.0.storage, &bank.0.storage);
        let kept = [size_of_val(&old.keys[..]), size_of_val(&old.values[..])].map(|bytes| bytes as u64);
        let added: [Vec<u8>; 2] = [
            cast_slice(&new.keys[old.keys.len()..]).into(),
            cast_slice(&[&new.values[old.values.len()..], &tail].concat()).into(),
        ];
        for (index, region) in [&mut resident.keys, &mut resident.values].into_iter().enumerate() {
            if sizes[index] > region.size {
                let size = sizes[index].max(2 * region.size).min(binding_bytes(&device.limits()));
                let larger = Region::zeroed(device, "throng bank", size, STORAGE);
                let mut encoder = device.create_command_encoder(&Default::default());
                encoder.copy_buffer_to_buffer(&region.buffer, 0, &larger.buffer, 0, kept[index]);
                queue.submit([encoder.finish()]);
                *region = larger;
            }
            queue.write_buffer(&region.buffer, kept[index], &added[index]);
        }
        queue.write_buffer(&resident.directory.buffer, 0, bytes_of(&directory));
        resident.group =
            bind(device, &kernels.bank_layout, (0..).zip([&resident.directory, &resident.keys, &resident.values]));
        (resident.bank, resident.needs) = (bank.clone(), Needs::of(bank));
        for &(kernel, resources) in &resident.in_use {
            kernels.pipeline(kernel, resources, resident.needs);
        }
        Ok(added[0].len() + added[1].len() + size_of::<Directory>())
    }

    /// The bank in use.
    pub fn bank(&self) -> Bank {
        lock(&self.shared.resident).bank.clone()
    }

    /// Starts to describe a job for up to `capacity` instances.
    pub fn job(&self, capacity: usize) -> JobBuilder {
        JobBuilder::new(self.shared.clone(), capacity, self.bank().slot_size())
    }
}

fn buffer_sizes(device: &Device, bank: &Bank, tail: &[[u32; 4]]) -> Result<[u64; 2]> {
    let check = |bytes: usize| check_binding_size(bytes as u64, &device.limits()).within(|| "the bank");
    let storage = &bank.0.storage;
    Ok([check(size_of_val(&storage.keys[..]))?, check(size_of_val(&storage.values[..]) + size_of_val(tail))?])
}

pub(super) fn check_device(device: &Device) -> Result<&Device> {
    let (limits, default) = (device.limits(), wgpu::Limits::default());
    macro_rules! at_least_default {
        ($($limit:ident),+) => {$(
            let (name, has, needs) = (stringify!($limit), limits.$limit, default.$limit);
            ensure!(has >= needs, Device, "the device's {name} is {has}, and sampling needs WebGPU's default of {needs}");
        )+};
    }
    at_least_default!(
        max_storage_buffers_per_shader_stage,
        max_compute_invocations_per_workgroup,
        max_compute_workgroup_size_x,
        max_compute_workgroup_storage_size,
        max_compute_workgroups_per_dimension
    );
    Ok(device)
}
