//! A crowd's clocks and fades on the GPU.

use std::sync::Arc;

use bytemuck::cast_slice;

use super::followers::{Extent, Followers};
use super::kernels::{Helper, Kernels, Program, READ, UNIFORM, WRITE};
use super::limits::{binding_bytes, check_binding_size, check_compute};
use super::region::{Region, STORAGE};
use super::wgpu::{self, BufferSlice, BufferUsages, Device, Queue};
use crate::error::{Result, Within, ensure};
use crate::gpu::source;
use crate::gpu::states::{self, BLOCK, GROUP, State};
use crate::gpu::work::group_counts;
use crate::playback::Crowd;
use crate::{Instance, Layer};

/// Changed states go up this many at a time.
const UPLOAD: usize = 1 << 15;

const SCATTER: Program = Program { label: "throng scatter", source: source::scatter, entry: "main" };
const CLOCK: Program = Program { label: "throng clock", source: source::clock, entry: "main" };

/// A [`Crowd`]'s state on the GPU, and the pass that turns it into records for a [job](super::JobBuilder::crowd).
///
/// Clocks and fades advance on the GPU, so a frame uploads only the time and the instances that were changed. If
/// the device is lost, new buffers made from the same crowd carry on where it is.
///
/// Under WebGPU's default limits it holds 1,398,101 instances, of which 199,728 can blend at once.
#[derive(Debug)]
pub struct CrowdBuffers {
    device: Device,
    queue: Queue,
    pub(super) capacity: usize,
    blocks: usize,
    /// How far the crowd's changes have been followed.
    mark: Option<u64>,
    pending: Vec<State>,
    /// How much of the crowd's bank the states sent so far refer to.
    extent: Extent,
    pub(super) followers: Arc<Followers>,
    frame: Region,
    update_count: Region,
    updates: Region,
    instances: Region,
    layers: Region,
    scatter: Helper,
    clock: Helper,
}

impl CrowdBuffers {
    /// Buffers for the crowd's capacity. They are empty until the first [`upload`](Self::upload).
    ///
    /// # Errors
    /// If the device is lost, a limit that they use is too small, or it cannot bind that many instances.
    pub fn new(device: &Device, queue: &Queue, crowd: &Crowd) -> Result<Self> {
        check_compute(&device.limits())?;
        Self::with_kernels(&Kernels::new(device), queue, crowd)
    }

    pub(super) fn with_kernels(kernels: &Kernels, queue: &Queue, crowd: &Crowd) -> Result<Self> {
        let (device, limits, capacity) = (&kernels.device, kernels.device.limits(), crowd.capacity().max(1));
        let bytes = |count: usize, size: usize| count as u64 * size as u64;
        let first_bytes = check_binding_size(bytes(capacity, size_of::<State>()), &limits)
            .within(|| format!("a crowd of {capacity}"))?;
        let states_per_binding = (binding_bytes(&limits) / size_of::<State>() as u64) as usize;
        let blocks = capacity.min(states_per_binding / BLOCK).max(1);
        let upload = UPLOAD.min(capacity * Instance::MAX_LAYERS).min(states_per_binding);
        let uniform = |label| Region::filled(device, label, &[0u32; 4], BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let storage = |label, size| Region::zeroed(device, label, size, STORAGE).within(|| "a crowd's states");
        let (frame, update_count) = (uniform("throng clock")?, uniform("throng update count")?);
        let first = storage("throng states", first_bytes)?;
        let others = storage("throng blended states", bytes(blocks * BLOCK, size_of::<State>()))?;
        let updates = storage("throng updates", bytes(upload, size_of::<State>()))?;
        let instances = storage("throng instances", bytes(capacity, size_of::<Instance>()))?;
        let layers = storage("throng layers", bytes(blocks * BLOCK, size_of::<Layer>()))?;
        let (to_first, to_others) = ((1, WRITE, &first), (2, WRITE, &others));
        let scatter = [(0, UNIFORM, &update_count), to_first, to_others, (3, READ, &updates)];
        let clock = [(0, UNIFORM, &frame), to_first, to_others, (3, WRITE, &instances), (4, WRITE, &layers)];
        Ok(Self {
            device: device.clone(),
            queue: queue.clone(),
            capacity,
            blocks,
            mark: None,
            pending: Vec::with_capacity(upload),
            extent: Extent::default(),
            followers: Arc::default(),
            scatter: kernels.helper(SCATTER, &scatter),
            clock: kernels.helper(CLOCK, &clock),
            frame,
            update_count,
            updates,
            instances,
            layers,
        })
    }

    /// Sends the crowd's time and its changes through the queue, and returns how many bytes that took: 16 if nothing
    /// changed, and about 96 more for each clip of a changed instance. Changes go in a small submission of their own.
    /// It never waits for the GPU.
    ///
    /// If the crowd plays something that the sampler of one of its jobs lacks, that sampler
    /// [adopts](super::Sampler::adopt) the crowd's bank here, into a new copy of its buffers. Adopting it yourself
    /// first spares the copy.
    ///
    /// # Errors
    /// If the crowd has outgrown the buffers, and nothing is then sent; or if such a sampler cannot adopt its bank.
    pub fn upload(&mut self, crowd: &mut Crowd) -> Result<usize> {
        let (slots, blending) = (crowd.slot_count(), crowd.block_count());
        ensure!(
            slots <= self.capacity,
            Limit,
            "the crowd uses {slots} slots, but its buffers were made for {}",
            self.capacity
        );
        ensure!(
            blending <= self.blocks,
            Limit,
            "{blending} instances have blended at once, but the device binds {}",
            self.blocks
        );
        let room = self.updates.size as usize / size_of::<State>();
        let mut bytes = self.write_frame(&self.frame, crowd.elapsed().as_nanos() as u64, slots);
        let mark = crowd.mirror(self.mark, |slot| {
            State::of_slot(&slot, |state| {
                self.extent.include(&state);
                self.pending.push(state);
                if self.pending.len() == room {
                    bytes += self.flush();
                }
            });
        });
        self.mark = Some(mark);
        bytes += self.flush();
        self.followers.catch_up(crowd.bank(), self.extent)?;
        Ok(bytes)
    }

    fn write_frame(&self, uniform: &Region, now: u64, count: usize) -> usize {
        let words = [states::words(now), [count as u32, 0]];
        self.queue.write_buffer(&uniform.buffer, 0, cast_slice(&words));
        size_of_val(&words)
    }

    fn flush(&mut self) -> usize {
        let count = self.pending.len();
        if count == 0 {
            return 0;
        }
        self.queue.write_buffer(&self.updates.buffer, 0, cast_slice(&self.pending));
        self.pending.clear();
        let bytes = self.write_frame(&self.update_count, 0, count) + count * size_of::<State>();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.scatter.dispatch(&mut encoder.begin_compute_pass(&Default::default()), group_counts(count, GROUP));
        self.queue.submit([encoder.finish()]);
        bytes
    }

    /// Records the pass that writes this frame's records. Record it before the jobs that read them.
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder) {
        let descriptor = wgpu::ComputePassDescriptor { label: Some("throng clock"), timestamp_writes: None };
        self.record_in(&mut encoder.begin_compute_pass(&descriptor));
    }

    /// Like [`record`](Self::record), into a compute pass of your own. It changes the pipeline and bind group 0.
    pub fn record_in(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.clock.dispatch(pass, group_counts(self.capacity, GROUP));
    }

    /// The [`Instance`] record of every slot. A vacant one has the rig `THRONG_NONE`.
    pub fn instances(&self) -> BufferSlice<'_> {
        self.instances.slice()
    }

    /// The [`Layer`] records that the instances refer to.
    pub fn layers(&self) -> BufferSlice<'_> {
        self.layers.slice()
    }
}
