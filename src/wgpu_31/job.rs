//! One set of instances and outputs, ready to record.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::{Pod, bytes_of, cast_slice};
use wgpu::{BindGroup, BufferSlice, BufferUsages};

use super::kernels::{Helper, lock};
use super::region::Region;
use super::sampler::Shared;
use crate::error::{Result, Within, ensure, error};
use crate::gpu::{Layout, Pass, Plan, Resource, Shape, group_counts};
use crate::{Input, Matrix3x4, Output, RigId};

/// The buffers, bind groups and pipelines that sample one set of instances into one set of outputs.
#[derive(Debug)]
pub struct Job {
    pub(super) shared: Arc<Shared>,
    pub(super) plan: Plan,
    pub(super) regions: HashMap<Resource, Vec<Region>>,
    pub(super) steps: Vec<Step>,
    /// This frame's count, and then an indirect dispatch for each step.
    pub(super) work: Region,
    pub(super) culling: Option<Helper>,
    pub(super) count: usize,
    pub(super) follows_crowd: bool,
}

#[derive(Debug)]
pub(super) struct Step {
    pub pass: Pass,
    pub pages: Vec<BindGroup>,
}

impl Job {
    /// Checks records and uploads them through the queue. The job then samples that many instances.
    ///
    /// # Errors
    /// If a record is not valid, its rig does not fit the slot, or the job has no room for something given.
    /// Nothing is then uploaded.
    pub fn write<'a>(&mut self, input: impl Into<Input<'a>>) -> Result<()> {
        ensure!(
            !self.follows_crowd,
            Invalid,
            "this job's records come from its crowd; for placements, use write_placements"
        );
        let input = input.into();
        input.check(&*lock(&self.shared.resident).bank.0, self.plan.room)?;
        let count = self.checked_count(input.instances.len())?;
        let uploads = [
            self.upload(Resource::Instances, input.instances)?,
            self.upload(Resource::Layers, input.layers)?,
            self.upload(Resource::Placements, input.placements.map_or(&[], |placements| &placements[..count]))?,
        ];
        for (region, bytes) in uploads.into_iter().flatten() {
            self.shared.queue.write_buffer(&region.buffer, region.offset, bytes);
        }
        self.set_count(count)
    }

    /// Uploads the placements of the instances from `first` on, and changes nothing else.
    ///
    /// # Errors
    /// If the job was built without placements, or they go past its capacity.
    pub fn write_placements(&mut self, first: usize, placements: &[Matrix3x4]) -> Result<()> {
        self.checked_count(first.saturating_add(placements.len()))?;
        if let Some((region, bytes)) = self.upload(Resource::Placements, placements)? {
            self.shared.queue.write_buffer(
                &region.buffer,
                region.offset + (first * size_of::<Matrix3x4>()) as u64,
                bytes,
            );
        }
        Ok(())
    }

    fn upload<'a, T: Pod>(&self, resource: Resource, records: &'a [T]) -> Result<Option<(&Region, &'a [u8])>> {
        if records.is_empty() {
            return Ok(None);
        }
        let region = self.regions.get(&resource).map(|regions| &regions[0]);
        let (given, room) = (records.len(), region.map_or(0, |region| region.size as usize / size_of::<T>()));
        ensure!(given <= room, Invalid, "{resource}: {given} records, but the job was built with room for {room}");
        region.map(|region| region.check_usage(BufferUsages::COPY_DST)).transpose().within(|| resource)?;
        Ok(region.map(|region| (region, cast_slice(records))))
    }

    fn checked_count(&self, count: usize) -> Result<usize> {
        let capacity = self.plan.layout.capacity;
        ensure!(count <= capacity, Invalid, "{count} instances, but the job's capacity is {capacity}");
        Ok(count)
    }

    /// Samples the first `count` instances from the next submission on. A visible list takes the place of this.
    ///
    /// # Errors
    /// If that is more than the capacity.
    pub fn set_count(&mut self, count: usize) -> Result<()> {
        if self.checked_count(count)? != self.count {
            self.shared.queue.write_buffer(&self.work.buffer, 0, bytes_of(&(count as u32)));
            self.count = count;
        }
        Ok(())
    }

    /// Records the sampling as one compute pass. It never submits, waits or creates anything.
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder) {
        let descriptor = wgpu::ComputePassDescriptor { label: Some("throng"), timestamp_writes: None };
        self.record_in(&mut encoder.begin_compute_pass(&descriptor));
    }

    /// Records the sampling into a compute pass of your own, such as one with timestamps. It changes the pass's
    /// pipeline and bind groups 0 and 1.
    pub fn record_in(&self, pass: &mut wgpu::ComputePass<'_>) {
        if let Some(culling) = &self.culling {
            culling.dispatch(pass, [1, 1]);
        }
        let resident = lock(&self.shared.resident);
        for (step, number) in self.steps.iter().zip(1..) {
            pass.set_pipeline(&self.shared.kernels.pipeline(step.pass.kernel, step.pass.resources, resident.needs));
            pass.set_bind_group(0, &resident.group, &[]);
            for (page, group) in step.pages.iter().enumerate() {
                pass.set_bind_group(1, group, &[]);
                let mut instances = self.plan.layout.page_instances(page);
                if !step.pass.covers_every_slot() {
                    if self.culling.is_some() {
                        pass.dispatch_workgroups_indirect(&self.work.buffer, number * size_of::<[u32; 4]>() as u64);
                        continue;
                    }
                    instances.end = instances.end.min(self.count);
                }
                if !instances.is_empty() {
                    let [x, y] = group_counts(instances.len(), step.pass.instances_per_group);
                    pass.dispatch_workgroups(x, y, 1);
                }
            }
        }
    }

    /// One page of an output, to bind in your own passes. Most jobs have only page 0. A page that the job made is the
    /// whole of its buffer.
    ///
    /// # Errors
    /// If the job has no such output or page.
    pub fn page(&self, output: Output, page: usize) -> Result<BufferSlice<'_>> {
        let pages = self
            .regions
            .get(&Resource::Out(output))
            .ok_or_else(|| error!(NotFound, "the job has no {output:?} output"))?;
        pages
            .get(page)
            .map(Region::slice)
            .ok_or_else(|| error!(NotFound, "no page {page}: the job has {}", pages.len()))
    }

    /// The buffer of instance records, for your own passes or another job to read.
    pub fn instances(&self) -> BufferSlice<'_> {
        self.regions[&Resource::Instances][0].slice()
    }

    /// Where each instance's outputs lie.
    pub fn layout(&self) -> Layout {
        self.plan.layout
    }

    /// The shape of its pose kernel.
    pub fn shape(&self) -> Shape {
        self.plan.shape
    }

    /// Checks that a rig fits this job's slots. One that does not is skipped, so check after adding rigs, or clips
    /// with new properties, to a bank whose records are written on the GPU.
    ///
    /// # Errors
    /// If there is no such rig, or it needs more room.
    pub fn check_fits(&self, rig: RigId) -> Result<()> {
        self.plan.room.check_fits(lock(&self.shared.resident).bank.rig(rig)?).within(|| format!("rig {}", rig.0))
    }
}
