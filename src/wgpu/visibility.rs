//! Culling a crowd against its views, ahead of sampling. `shaders/library/views.wgsl` explains the steps.
//!
//! Each [batch](super::Batch) is culled by itself, into a list for each view and mesh level. Those lists have the form of the
//! batch's own, so one shader draws from either.

use std::collections::BTreeMap;

use bytemuck::bytes_of;

use super::Job;
use super::JobBuilder;
use super::batches::Batch;
use super::kernels::{Helper, Program, READ, UNIFORM, WRITE};
use super::region::{INDEX_BYTES, Region, STORAGE};
use super::wgpu::util::DrawIndexedIndirectArgs;
use super::wgpu::{self, BufferSlice, BufferUsages, Device};
use crate::cpu::Reaches;
use crate::error::{Result, ensure};
use crate::gpu::kernel::HELPER_GROUP;
use crate::gpu::views::{Subject, Views, ViewsUniform};
use crate::gpu::work::group_counts;
use crate::gpu::{Resource, source};
use crate::mesh::MeshLevel;
use crate::{Bank, Drawable, Output, RigId};

const LEVELS: usize = MeshLevel::ALL.len();
const ARGUMENT_BYTES: u64 = size_of::<DrawIndexedIndirectArgs>() as u64;
const SETTINGS: BufferUsages = BufferUsages::UNIFORM.union(BufferUsages::COPY_DST);

/// The instances of one [batch](Batch) that one view sees at one level. It comes from
/// [`CrowdSampler::draws`](super::CrowdSampler::draws).
#[derive(Clone, Copy, Debug)]
pub struct Draw<'a> {
    batch: Batch<'a>,
    lists: &'a Lists,
    view: usize,
    level: MeshLevel,
}

impl<'a> Draw<'a> {
    /// The rig of all of its instances.
    pub fn rig(self) -> RigId {
        self.batch.rig()
    }

    /// 0 for the camera, and from 1 for the shadows.
    pub fn view(self) -> usize {
        self.view
    }

    /// The level of its meshes. Only the joints of that [level of the rig](MeshLevel::rig_level) have been sampled.
    pub fn level(self) -> MeshLevel {
        self.level
    }

    /// Where each instance lies in the outputs, to bind as a `ThrongBatch` of [`wgsl::SKINNING`](crate::wgsl::SKINNING).
    /// It is a part of a buffer.
    pub fn list(self) -> BufferSlice<'a> {
        let (stride, start) = (self.lists.stride, self.index() * self.lists.stride);
        self.lists.lists.buffer.slice(start..start + stride)
    }

    /// The page of an output that has its instances.
    ///
    /// # Errors
    /// If that output was not asked for.
    pub fn output(self, output: Output) -> Result<BufferSlice<'a>> {
        self.batch.output(output)
    }

    /// The arguments of `draw_indexed_indirect` for each mesh of the rig's [`Drawable`], in order.
    pub fn arguments(self) -> impl ExactSizeIterator<Item = BufferSlice<'a>> {
        let (buffer, meshes) = (&self.lists.arguments.buffer, self.lists.subject.mesh_count);
        (0..meshes).map(move |mesh| {
            let start = (self.index() * u64::from(meshes) + u64::from(mesh)) * ARGUMENT_BYTES;
            buffer.slice(start..start + ARGUMENT_BYTES)
        })
    }

    fn index(self) -> u64 {
        (self.view * LEVELS + self.level as usize) as u64
    }
}

/// What culling tells a job: whom to sample, and at which levels.
#[derive(Debug)]
pub(super) struct Verdicts {
    visible: Region,
    pub count: Region,
    levels: Region,
}

impl Verdicts {
    pub fn new(device: &Device, capacity: usize) -> Result<Self> {
        let words = |label, count: usize| Region::zeroed(device, label, count.max(1) as u64 * INDEX_BYTES, STORAGE);
        let (visible, count) = (words("throng visible", capacity)?, words("throng visible count", 1)?);
        Ok(Self { visible, count, levels: words("throng levels", 2 * capacity)? })
    }

    pub fn give(&self, job: JobBuilder) -> JobBuilder {
        job.visible(self.visible.slice(), self.count.slice()).level_buffer(self.levels.slice())
    }
}

#[derive(Debug)]
pub(super) struct Visibility {
    drawables: BTreeMap<RigId, Drawable>,
    views: Views,
    uniform: Region,
    reaches: Reaches,
    /// It is made with the lists, and is `None` whenever those are out of date.
    begin: Option<Helper>,
    /// One for each batch.
    lists: Vec<Lists>,
}

/// One batch's lists and draws, and the kernels that fill them.
#[derive(Debug)]
struct Lists {
    subject: Subject,
    uniform: Region,
    lists: Region,
    /// The bytes from one list to the next.
    stride: u64,
    arguments: Region,
    clear: Helper,
    cull: Helper,
    share: Helper,
}

/// The buffers that every batch is culled with.
#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub job: &'a Job,
    pub verdicts: &'a Verdicts,
    pub bank: &'a Bank,
}

fn program(entry: &'static str) -> Program {
    Program { label: "throng views", source: source::views, entry }
}

impl Visibility {
    pub fn new(device: &Device, bank: &Bank) -> Result<Self> {
        Ok(Self {
            drawables: BTreeMap::new(),
            views: Views::default(),
            uniform: Region::zeroed(device, "throng views", size_of::<ViewsUniform>() as u64, SETTINGS)?,
            reaches: Reaches::new(bank),
            begin: None,
            lists: Vec::new(),
        })
    }

    pub fn set_drawable(&mut self, rig: RigId, drawable: &Drawable) -> Result<()> {
        ensure!(drawable.mesh_count() > 0, CountMismatch, "it has no meshes to draw; load the file with its meshes");
        let size = drawable.size;
        ensure!(size.is_finite() && size >= 0.0, OutOfRange, "its size is {size}");
        self.drawables.insert(rig, drawable.clone());
        self.begin = None;
        Ok(())
    }

    pub fn set_views(&mut self, views: &Views) -> Result<()> {
        views.check()?;
        if views.count() != self.views.count() {
            self.begin = None;
        }
        self.views.clone_from(views);
        Ok(())
    }

    /// Whether the frame last recorded culled the batch with this index.
    pub fn has_culled(&self, batch: usize) -> bool {
        self.lists[batch].subject.mesh_count > 0
    }

    /// Gets ready for a frame, and says whether that took new buffers. It does whenever the batches `are_new`.
    pub fn update<'a>(
        &mut self,
        frame: Frame<'_>,
        batches: impl Iterator<Item = Batch<'a>> + Clone,
        are_new: bool,
    ) -> Result<bool> {
        let shared = &frame.job.dispatches.shared;
        let is_stale = self.reaches.follow(frame.bank)? || are_new || self.begin.is_none();
        if is_stale {
            self.begin = None;
            self.lists = batches.clone().map(|batch| self.lists_for(frame, batch)).collect::<Result<_>>()?;
            self.begin = Some(shared.kernels.helper(program("begin"), &[(9, WRITE, &frame.verdicts.count)]));
        }
        shared.queue.write_buffer(&self.uniform.buffer, 0, bytes_of(&self.views.uniform()));
        for (lists, batch) in self.lists.iter_mut().zip(batches) {
            if lists.subject.instance_count != batch.count() {
                lists.subject.instance_count = batch.count();
                shared.queue.write_buffer(&lists.uniform.buffer, 0, bytes_of(&lists.subject));
            }
        }
        Ok(is_stale)
    }

    fn lists_for(&mut self, Frame { job, verdicts, .. }: Frame<'_>, batch: Batch<'_>) -> Result<Lists> {
        let kernels = &job.dispatches.shared.kernels;
        let (device, source) = (&kernels.device, Region::from(batch.list()));
        let stride = source.size.next_multiple_of(device.limits().min_storage_buffer_offset_alignment.into());
        let (mut subject, mut arguments, mut list_bytes) = (Subject::default(), Vec::new(), INDEX_BYTES);
        // After a rollback, an empty batch may be of a rig that the bank has lost.
        if let Some(drawable) = self.drawables.get(&batch.rig()).filter(|_| self.reaches.has(batch.rig())) {
            let around = Subject::around(self.reaches.of(batch.rig())?);
            subject = Subject { size: drawable.size, mesh_count: drawable.mesh_count() as u32, ..around };
            list_bytes = (self.views.count() * LEVELS) as u64 * stride;
            for list in 0..self.views.count() * LEVELS {
                arguments.extend(drawable.meshes.iter().map(|(indices, base_vertex)| DrawIndexedIndirectArgs {
                    index_count: indices[list % LEVELS].len() as u32,
                    first_index: indices[list % LEVELS].start,
                    base_vertex: *base_vertex,
                    ..Default::default()
                }));
            }
        } else {
            arguments.push(DrawIndexedIndirectArgs::default());
        }
        (subject.list_stride, subject.capacity) = ((stride / INDEX_BYTES) as u32, job.layout().capacity as u32);

        let uniform = Region::filled(device, "throng subject", &[subject], SETTINGS)?;
        let arguments = Region::filled(device, "throng draws", &arguments, STORAGE | BufferUsages::INDIRECT)?;
        let lists = Region::zeroed(device, "throng draw lists", list_bytes, STORAGE)?;
        let bindings = [
            (0, UNIFORM, &self.uniform),
            (1, UNIFORM, &uniform),
            (2, WRITE, &arguments),
            (3, WRITE, &lists),
            (4, READ, &source),
            (5, READ, job.buffers.region(Resource::Placements, 0, 0)),
            (6, READ, job.buffers.region(Resource::Instances, 0, 0)),
            (7, WRITE, &verdicts.levels),
            (8, WRITE, &verdicts.visible),
            (9, WRITE, &verdicts.count),
        ];
        let [clear, cull, share] = [("clear", 5), ("cull", 10), ("share", 3)]
            .map(|(entry, used)| kernels.helper(program(entry), &bindings[..used]));
        Ok(Lists { subject, uniform, lists, stride, arguments, clear, cull, share })
    }

    pub fn record_in(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.begin.iter().for_each(|begin| begin.dispatch(pass, [1, 1]));
        let list_count = self.views.count() * LEVELS;
        for Lists { subject, clear, cull, share, .. } in &self.lists {
            if subject.mesh_count > 0 {
                clear.dispatch(pass, group_counts(list_count, HELPER_GROUP));
            }
            if subject.instance_count > 0 {
                cull.dispatch(pass, group_counts(subject.instance_count as usize, HELPER_GROUP));
            }
            if subject.mesh_count > 1 {
                share.dispatch(pass, group_counts(list_count * subject.mesh_count as usize, HELPER_GROUP));
            }
        }
    }

    /// Those of the frame last recorded, whatever has been set since.
    pub fn draws<'a>(&'a self, batches: impl Iterator<Item = Batch<'a>>) -> impl Iterator<Item = Draw<'a>> {
        let culled = batches.zip(&self.lists).filter(|(_, lists)| lists.subject.mesh_count > 0);
        culled.flat_map(|(batch, lists)| {
            let count = (lists.lists.size / lists.stride) as usize;
            (0..count).map(move |list| Draw { batch, lists, view: list / LEVELS, level: MeshLevel::ALL[list % LEVELS] })
        })
    }
}
