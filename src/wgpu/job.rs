//! One set of instances and outputs, ready to record.

use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::{Pod, bytes_of, cast_slice};

use super::buffers::JobBuffers;
use super::dispatches::Dispatches;
use super::followers::Follower;
use super::placements::Placer;
use super::region::Region;
use super::wgpu::{self, BufferSlice, BufferUsages};
use crate::error::{Place, Result, Within, ensure, error};
use crate::gpu::fit::{Fit, Verdicts};
use crate::gpu::plan::PlanRequest;
use crate::gpu::{Layout, Occupant, Resource, Shape};
use crate::{Bank, Input, Instance, Matrix3x4, Output, RigId, Transform};

/// The buffers, bind groups and pipelines that sample one set of instances into one set of outputs.
///
/// Its writes go through the queue, which makes them all before any command of the next submission. So a write counts
/// for work that was recorded before it, and of two writes before one submission, every recording reads the second.
/// To sample two sets of records in one submission, use two jobs.
#[derive(Debug)]
pub struct Job {
    pub(super) request: PlanRequest,
    pub(super) buffers: JobBuffers,
    pub(super) dispatches: Dispatches,
    pub(super) count: usize,
    /// Which buffer has the current palette, where two are swapped.
    pub(super) side: AtomicUsize,
    pub(super) fit: Arc<Fit>,
    /// For the bank of the last records that were written, if the job has the compact palette.
    pub(super) verdicts: Option<Verdicts>,
    /// Present if its records come from a crowd.
    pub(super) follower: Option<Arc<Follower>>,
    /// Made when it is first needed.
    pub(super) placer: Option<Placer<Matrix3x4>>,
    /// The given poses that were last written, for a job that continues from this one.
    pub(super) poses: Vec<Transform>,
}

impl Job {
    /// Checks records and uploads them through the queue. The job then samples that many instances.
    ///
    /// # Errors
    /// If a record is not valid, its rig does not [fit](Self::check_fits), or the job has no room for something
    /// given. Nothing is then uploaded.
    pub fn write<'a>(&mut self, input: impl Into<Input<'a>>) -> Result<()> {
        ensure!(
            self.follower.is_none(),
            Conflict,
            "this job's records come from its crowd; for placements, use write_placements"
        );
        let input = input.into();
        let resident = self.dispatches.shared.resident();
        input.check(&*resident.bank.0, self.fit.room)?;
        if self.fit.is_compact {
            self.check_rigs(&resident.bank, input.instances)?;
        }
        let count = self.checked_count(input.instances.len())?;
        let (given, room) = (input.poses.len(), self.request.pose_room);
        ensure!(given <= room, TooSmall, "{given} transforms of poses, but the job was built with room for {room}");
        let uploads = [
            self.upload(Resource::Instances, input.instances)?,
            self.upload(Resource::Layers, input.layers)?,
            self.upload(Resource::Goals, input.goals)?,
            self.upload(Resource::Placements, input.placements.map_or(&[], |placements| &placements[..count]))?,
        ];
        for (region, bytes) in uploads.into_iter().flatten() {
            self.write_at(region, 0, bytes);
        }
        self.write_poses(input.poses);
        self.set_count(count)
    }

    pub(super) fn write_poses(&mut self, poses: &[Transform]) {
        poses.clone_into(&mut self.poses);
        if !poses.is_empty() {
            self.buffers.pose_room(&self.layout()).write(&self.dispatches.shared.queue, poses);
        }
    }

    fn check_rigs(&mut self, bank: &Bank, instances: &[Instance]) -> Result<()> {
        self.verdicts.take_if(|verdicts| !verdicts.are_for(bank));
        let verdicts = self.verdicts.get_or_insert_with(|| Verdicts::new(*self.fit, bank));
        verdicts.check(instances.iter().map(|instance| instance.rig).enumerate())
    }

    /// Uploads the placements of the instances from `first` on, and changes nothing else.
    ///
    /// # Errors
    /// If the job was built without placements, or they go past its capacity.
    pub fn write_placements(&mut self, first: usize, placements: &[Matrix3x4]) -> Result<()> {
        self.checked_count(first.saturating_add(placements.len()))?;
        if let Some((region, bytes)) = self.upload(Resource::Placements, placements)? {
            self.write_at(region, first * size_of::<Matrix3x4>(), bytes);
        }
        Ok(())
    }

    /// Uploads the placements of some instances alone: each of `placements` goes to the matching one of `instances`, in
    /// any order. Of two for one instance the later counts. They go in a small submission of their own, which takes 52
    /// bytes for each and never waits for the GPU.
    ///
    /// # Errors
    /// If the job was built without placements, the slices differ in length, or an instance is past the capacity.
    /// Nothing is then uploaded.
    pub fn write_placements_at(&mut self, instances: &[usize], placements: &[Matrix3x4]) -> Result<()> {
        let (count, given, capacity) = (instances.len(), placements.len(), self.layout().capacity);
        ensure!(count == given, CountMismatch, "{given} placements for {count} instances");
        ensure!(
            self.buffers.room::<Matrix3x4>(Resource::Placements) > 0,
            Conflict,
            "the job was built without placements"
        );
        if let Some(instance) = instances.iter().find(|&&instance| instance >= capacity) {
            return Err(error!(OutOfRange, "no instance {instance}: the job's capacity is {capacity}"));
        }
        let shared = &self.dispatches.shared;
        let placer = match &mut self.placer {
            Some(placer) => placer,
            none => {
                none.insert(Placer::new(&shared.kernels, self.buffers.region(Resource::Placements, 0, 0), capacity)?)
            }
        };
        placer.send(&shared.kernels.device, &shared.queue, instances, placements);
        Ok(())
    }

    /// Forgets one instance's past, as after a teleport: the next time that it is sampled, its previous palette and
    /// sockets are made equal to its current ones. A job with neither has nothing to forget.
    ///
    /// It works wherever the records come from. For those that you write,
    /// [`Instance::with_generation`](crate::Instance::with_generation) does the same without a call.
    ///
    /// # Errors
    /// If the instance is past the capacity.
    pub fn forget_previous(&mut self, instance: usize) -> Result<()> {
        let capacity = self.layout().capacity;
        ensure!(instance < capacity, OutOfRange, "no instance {instance}: the job's capacity is {capacity}");
        for occupants in self.buffers.occupants() {
            // A slot with no rig has a new occupant next time.
            self.write_at(occupants, instance * size_of::<Occupant>() + offset_of!(Occupant, rig), bytes_of(&0u32));
        }
        Ok(())
    }

    fn write_at(&self, region: &Region, offset: usize, bytes: &[u8]) {
        self.dispatches.shared.queue.write_buffer(&region.buffer, region.offset + offset as u64, bytes);
    }

    fn upload<'a, T: Pod>(&self, resource: Resource, records: &'a [T]) -> Result<Option<(&Region, &'a [u8])>> {
        if records.is_empty() {
            return Ok(None);
        }
        let (given, room) = (records.len(), self.buffers.room::<T>(resource));
        ensure!(given <= room, TooSmall at Place::part(resource), "{given} records, but the job was built with room for {room}");
        let region = self.buffers.region(resource, 0, 0);
        region.check_usage(BufferUsages::COPY_DST).within(|| Place::part(resource))?;
        Ok(Some((region, cast_slice(records))))
    }

    fn checked_count(&self, count: usize) -> Result<usize> {
        let capacity = self.layout().capacity;
        ensure!(count <= capacity, TooSmall, "{count} instances, but the job's capacity is {capacity}");
        Ok(count)
    }

    /// Samples the first `count` instances from the next submission on. A visible list overrides this.
    ///
    /// # Errors
    /// If that is more than the capacity.
    pub fn set_count(&mut self, count: usize) -> Result<()> {
        self.dispatches.set_count(self.count, self.checked_count(count)?);
        self.count = count;
        Ok(())
    }

    /// Records the sampling as one compute pass. It never submits or creates anything, and waits neither for the GPU
    /// nor for another thread's compiling.
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder) {
        let descriptor = wgpu::ComputePassDescriptor { label: Some("throng"), timestamp_writes: None };
        self.record_in(&mut encoder.begin_compute_pass(&descriptor));
    }

    /// Records the sampling into a compute pass of your own, such as one with timestamps. It changes the pass's
    /// pipeline and bind groups 0 and 1.
    pub fn record_in(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.dispatches.record_in(pass, self.next_side());
    }

    /// Starts a frame, and returns the side that its palette goes to.
    pub(super) fn next_side(&self) -> usize {
        if self.buffers.sides() == 1 { 0 } else { self.side.fetch_xor(1, Ordering::Relaxed) ^ 1 }
    }

    /// Which way round [swapped palettes](super::JobBuilder::swap_palettes) are in the frame last recorded: 0 or 1, as
    /// [`page_on_side`](Self::page_on_side) counts. It is always 0 for a job that does not swap.
    pub fn palette_side(&self) -> usize {
        self.side.load(Ordering::Relaxed)
    }

    /// One page of an output, to bind in your own passes. Most jobs have only page 0. A page that the job made is the
    /// whole of its buffer. For [swapped palettes](super::JobBuilder::swap_palettes), it is where the frame last
    /// recorded has them.
    ///
    /// # Errors
    /// If the job has no such output or page.
    pub fn page(&self, output: Output, page: usize) -> Result<BufferSlice<'_>> {
        self.page_on_side(output, page, self.palette_side())
    }

    /// What [`page`](Self::page) gives whenever [`palette_side`](Self::palette_side) is `side`. Make a bind group for
    /// each of 0 and 1 from it. A job that does not swap has the same pages on both.
    ///
    /// # Errors
    /// If the job has no such output or page, or `side` is neither 0 nor 1.
    pub fn page_on_side(&self, output: Output, page: usize, side: usize) -> Result<BufferSlice<'_>> {
        ensure!(side < 2, OutOfRange, "no side {side}: there are 0 and 1");
        let pages = self
            .buffers
            .regions(Resource::Out(output), side)
            .ok_or_else(|| error!(UnknownOutput, "the job has no {output:?} output"))?;
        pages
            .get(page)
            .map(Region::slice)
            .ok_or_else(|| error!(OutOfRange, "no page {page}: the job has {}", pages.len()))
    }

    /// The buffer of instance records, for your own passes or another job to read.
    pub fn instances(&self) -> BufferSlice<'_> {
        self.buffers.region(Resource::Instances, 0, 0).slice()
    }

    /// Where each instance's outputs lie.
    pub fn layout(&self) -> Layout {
        self.dispatches.plan.layout
    }

    /// The shape of its pose kernel.
    pub fn shape(&self) -> Shape {
        self.dispatches.plan.shape
    }

    /// Checks that a rig fits this job: the slots have room for it, and any compact palette can hold its joints.
    /// [`write`](Self::write) and a crowd's upload check this themselves, so it is for records that a shader writes.
    ///
    /// # Errors
    /// If there is no such rig, it needs more room, or it fails [`Bank::check_compact`] in a job with that palette.
    pub fn check_fits(&self, rig: RigId) -> Result<()> {
        self.fit.check(&self.dispatches.shared.resident().bank, rig)
    }
}
