//! The usual case in one object: a whole crowd, sampled in every frame.
//!
//! It owns a [`Sampler`], [`CrowdBuffers`] and one [`Job`] over all of the crowd's slots. Each frame first brings those up
//! to the crowd. A larger bank is adopted. A larger capacity or a first goal takes new buffers and a new job, and a rig that needs more room a
//! new job alone, which continues from the old one. A bank that is unrelated takes all three anew. The placements are kept
//! here, since a slot may be placed before the job has grown to have it.

use std::fmt;
use std::sync::Arc;

use super::batches::{Batch, Batches};
use super::sampler::Shared;
use super::slot_placements::SlotPlacements;
use super::visibility::{Draw, Frame, Verdicts, Visibility};
use super::wgpu::{self, BufferSlice, Device, Queue, WasmNotSendSync};
use super::{CrowdBuffers, Job, JobBuilder, Sampler};
use crate::error::{Place, Result, Within, error};
use crate::gpu::Resource;
use crate::gpu::Shape;
use crate::gpu::views::Views;
use crate::playback::{Crowd, InstanceId};
use crate::{Bank, Drawable, Matrix3x4, Output, RigId};

/// Samples a [`Crowd`] on your device. It follows the crowd's bank and capacity by itself, and gives its instances in
/// [batches](Self::batches) to draw.
///
/// For records of your own, use the [`Sampler`], [`CrowdBuffers`] and [`Job`] that it
/// is made of. If the device is lost, make a new one from the same crowd.
///
/// ```
#[doc = concat!("use ", this_module!(), "::{CrowdSampler, Headless};")]
/// use throng::{Bank, Output, Transform, mannequin, playback::Crowd};
///
/// let mut bank = Bank::builder();
/// let rig = bank.add_rig(&mannequin::rig())?;
/// let walk = bank.add_clip(rig, &mannequin::walk())?;
/// let mut crowd = Crowd::new(&bank.build()?, 100)?;
/// # if std::env::var_os("THRONG_SKIP_GPU_TESTS").is_some() { return Ok(()); }
/// # let gpu = Headless::new()?;
/// # let (device, queue) = (gpu.device(), gpu.queue());
/// let mut sampler = CrowdSampler::new(device, queue, &crowd, &[Output::Palette])?;
/// let id = crowd.spawn(rig, walk)?;
/// sampler.place(&crowd, id, Transform::from_translation([2.0, 0.0, 0.0]).to_matrix())?;
///
/// // Each frame:
/// let mut encoder = device.create_command_encoder(&Default::default());
/// let needs_bind_groups = sampler.record(&mut crowd, &mut encoder)?;
/// for batch in sampler.batches() {
///     let (palettes, count) = (batch.output(Output::Palette)?, batch.count());
/// }
/// queue.submit([encoder.finish()]);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Debug)]
pub struct CrowdSampler {
    description: Description,
    /// The crowd's bank when it was last followed. After a rollback the sampler's may be larger.
    bank: Bank,
    sampler: Sampler,
    buffers: CrowdBuffers,
    job: Job,
    /// Both are present if it culls.
    verdicts: Option<Verdicts>,
    visibility: Option<Visibility>,
    /// Present if the last frame was recorded.
    batches: Option<Batches>,
    placements: SlotPlacements,
}

impl CrowdSampler {
    /// Uploads the crowd's bank, and makes room for `outputs` of all of its slots. Compiling can take seconds.
    ///
    /// # Errors
    /// If there is no output, or a previous form without its present one; if the compact palette can hold none of the
    /// bank's rigs; or if the device is lost or too small.
    pub fn new(device: &Device, queue: &Queue, crowd: &Crowd, outputs: &[Output]) -> Result<Self> {
        let outputs = outputs.to_vec();
        Self::with_job(device, queue, crowd, move |job| outputs.iter().copied().fold(job, JobBuilder::output))
    }

    /// Like [`new`](Self::new), with outputs and other settings that `describe` gives the job, such as update periods or a
    /// visible list. The job has its crowd and placements already. It is described again whenever it must grow.
    ///
    /// A [shape](JobBuilder::shape) that you name is used for as long as it can run the bank's rigs, and the default one after
    /// that. Buffers that you give it do not grow, so a crowd that outgrows them is an error from [`record`](Self::record).
    ///
    /// # Errors
    /// As for [`JobBuilder::build`].
    pub fn with_job(
        device: &Device,
        queue: &Queue,
        crowd: &Crowd,
        describe: impl Fn(JobBuilder) -> JobBuilder + WasmNotSendSync + 'static,
    ) -> Result<Self> {
        Self::described(device, queue, crowd, Description { describe: Box::new(describe), tuned: None, culls: false })
    }

    /// Like [`with_job`](Self::with_job), and in each frame it also culls against its [views](Self::set_views), chooses levels
    /// of detail, samples only whom some view sees, and fills in indirect [draws](Self::draws). All of that is on the GPU.
    ///
    /// It does so for each rig that has a [drawable](Self::set_drawable). The others are in [`batches`](Self::batches) as usual. A
    /// visible list or a level buffer that `describe` gives is not used.
    ///
    /// # Errors
    /// As for [`JobBuilder::build`].
    pub fn with_culling(
        device: &Device,
        queue: &Queue,
        crowd: &Crowd,
        describe: impl Fn(JobBuilder) -> JobBuilder + WasmNotSendSync + 'static,
    ) -> Result<Self> {
        Self::described(device, queue, crowd, Description { describe: Box::new(describe), tuned: None, culls: true })
    }

    fn described(device: &Device, queue: &Queue, crowd: &Crowd, description: Description) -> Result<Self> {
        let sampler = Sampler::new(device, queue, crowd.bank())?;
        let buffers = buffers_for(&sampler, crowd, 0)?;
        let (job, verdicts) = description.job(&sampler, &buffers)?;
        Ok(Self {
            job,
            verdicts,
            visibility: description.culls.then(|| Visibility::new(device, crowd.bank())).transpose()?,
            description,
            bank: crowd.bank().clone(),
            sampler,
            buffers,
            batches: None,
            placements: SlotPlacements::default(),
        })
    }

    /// Has a rig's instances culled from the next frame on, and says what to draw for them.
    ///
    /// # Errors
    /// If it has no meshes, or this was not made [with culling](Self::with_culling).
    pub fn set_drawable(&mut self, rig: RigId, drawable: &Drawable) -> Result<()> {
        self.visibility_mut()?.set_drawable(rig, drawable).within(|| Place::Rig(rig.0))
    }

    /// Sets what the next frames are seen from.
    ///
    /// # Errors
    /// If a number is not finite, there are too many shadows, or this was not made [with culling](Self::with_culling).
    pub fn set_views(&mut self, views: &Views) -> Result<()> {
        self.visibility_mut()?.set_views(views).within(|| Place::part("views"))
    }

    fn visibility_mut(&mut self) -> Result<&mut Visibility> {
        self.visibility
            .as_mut()
            .ok_or_else(|| error!(Conflict, "it does not cull; make it with `CrowdSampler::with_culling`"))
    }

    /// Sets an instance's placement, which is the identity when it is spawned.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn place(&mut self, crowd: &Crowd, id: InstanceId, placement: Matrix3x4) -> Result<()> {
        crowd.check_handle(id)?;
        self.placements.place(id, placement);
        Ok(())
    }

    /// Like [`place`](Self::place), and the instance shows no motion for a frame.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn teleport(&mut self, crowd: &Crowd, id: InstanceId, placement: Matrix3x4) -> Result<()> {
        self.place(crowd, id, placement)?;
        // This fails only for a slot that the job has yet to grow to, which has no past.
        _ = self.job.forget_previous(id.slot());
        Ok(())
    }

    /// The placement of each of the crowd's [slots](Crowd::slot_count), to change many at once, as
    /// [`apply_root_motion`](Crowd::apply_root_motion) does. All of them are then sent with the next frame.
    pub fn placements_mut(&mut self, crowd: &Crowd) -> &mut [Matrix3x4] {
        self.placements.all_mut(crowd)
    }

    /// Uploads what has changed, and records the frame's sampling as one compute pass. Submit it before the next call.
    ///
    /// It returns whether your bind groups are stale, which they are at first, and then whenever a buffer or the set of
    /// batches has changed. A steady frame creates no buffer or bind group, and no frame waits for the GPU.
    ///
    /// # Errors
    /// If the crowd or its bank has outgrown the device, the compact palette cannot hold a rig that is spawned, or the
    /// device is lost. Nothing is then recorded, and there are no batches until a later call succeeds.
    pub fn record(&mut self, crowd: &mut Crowd, encoder: &mut wgpu::CommandEncoder) -> Result<bool> {
        let descriptor = wgpu::ComputePassDescriptor { label: Some("throng"), timestamp_writes: None };
        self.record_in(crowd, &mut encoder.begin_compute_pass(&descriptor))
    }

    /// Like [`record`](Self::record), into a compute pass of your own. It changes the pipeline and bind groups 0 and 1.
    ///
    /// # Errors
    /// As for [`record`](Self::record).
    pub fn record_in(&mut self, crowd: &mut Crowd, pass: &mut wgpu::ComputePass<'_>) -> Result<bool> {
        let earlier_batches = self.batches.take();
        let has_new_job = self.follow(crowd)?;
        self.buffers.upload(crowd)?;
        self.job.set_count(crowd.slot_count())?;
        self.placements.admit_newcomers(crowd);
        self.placements.send(&mut self.job)?;
        let mut batches = match earlier_batches {
            Some(mut batches) if !has_new_job => {
                batches.update(&self.buffers.roster)?;
                batches
            }
            _ => Batches::new(&self.job, &self.buffers.roster)?,
        };
        let swaps_palettes = self.job.buffers.sides() > 1;
        let mut is_stale = std::mem::take(&mut batches.has_new_buffers);
        if let (Some(visibility), Some(verdicts)) = (&mut self.visibility, &self.verdicts) {
            let frame = Frame { job: &self.job, verdicts, bank: crowd.bank() };
            is_stale = visibility.update(frame, batches.iter(&self.job), is_stale)?;
        }
        self.batches = Some(batches);

        self.buffers.record_in(pass);
        self.visibility.iter().for_each(|visibility| visibility.record_in(pass));
        self.job.record_in(pass);
        Ok(is_stale || swaps_palettes)
    }

    /// [Tunes](Job::tune_async) its job on the frame that was last recorded and submitted, and keeps to the answer as it grows.
    ///
    /// # Errors
    /// If that frame had no instances, or the device fails.
    pub async fn tune_async(&mut self) -> Result<Shape> {
        let shape = self.job.tune_async().await?;
        self.description.tuned = Some(shape);
        // Tuning may leave swapped palettes on either side.
        self.batches = None;
        Ok(shape)
    }

    /// The blocking form of [`tune_async`](Self::tune_async).
    ///
    /// # Errors
    /// As for that.
    #[cfg(not(target_family = "wasm"))]
    pub fn tune(&mut self) -> Result<Shape> {
        pollster::block_on(self.tune_async())
    }

    /// Every instance of the frame last recorded, in batches of one rig. They keep their order until bind groups are stale.
    /// A rig that is culled has [`draws`](Self::draws) instead.
    pub fn batches(&self) -> impl Iterator<Item = Batch<'_>> {
        let is_culled = |index| self.visibility.as_ref().is_some_and(|visibility| visibility.has_culled(index));
        self.all_batches().enumerate().filter(move |&(index, _)| !is_culled(index)).map(|(_, batch)| batch)
    }

    /// What to draw of the culled rigs in the frame last recorded, for every view and level. They keep their order until bind
    /// groups are stale.
    pub fn draws(&self) -> impl Iterator<Item = Draw<'_>> {
        self.visibility.iter().flat_map(|visibility| visibility.draws(self.all_batches()))
    }

    /// If it culls, a `u32` with the number of instances that some view sees, and of those that are not culled.
    pub fn visible_count(&self) -> Option<BufferSlice<'_>> {
        self.verdicts.as_ref().map(|verdicts| verdicts.count.slice())
    }

    fn all_batches(&self) -> impl Iterator<Item = Batch<'_>> {
        self.batches.iter().flat_map(|batches| batches.iter(&self.job))
    }

    /// The job in use, for its layout and pages. It may be another whenever bind groups are stale.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The [`Instance`](crate::Instance) record of every slot, which has its level of detail.
    pub fn instances(&self) -> BufferSlice<'_> {
        self.buffers.instances()
    }

    /// The [goal records](CrowdBuffers::goals), for a terrain pass to change, once the crowd has had or expected a goal. They may be others
    /// whenever bind groups are stale.
    pub fn goals(&self) -> Option<BufferSlice<'_>> {
        self.buffers.goals()
    }

    /// The placement of every slot, for the outputs that are in model space.
    pub fn placements(&self) -> BufferSlice<'_> {
        self.job.buffers.region(Resource::Placements, 0, 0).slice()
    }

    /// Brings the parts up to the crowd's bank and capacity, and says whether that took a new job.
    fn follow(&mut self, crowd: &Crowd) -> Result<bool> {
        let bank = crowd.bank();
        if !Arc::ptr_eq(&self.bank.0, &bank.0) {
            let resident = self.sampler.bank();
            if bank.check_extends(&resident).is_ok() {
                self.sampler.adopt(bank)?;
            } else if resident.check_extends(bank).is_err() {
                self.start_again(crowd)?;
                return Ok(true);
            }
        } else if self.buffers.has_room_for(crowd) {
            return Ok(false);
        }
        let has_grown = self.grow(crowd)?;
        self.bank = bank.clone();
        Ok(has_grown)
    }

    /// Replaces the job if it has too few slots or they are too small, and says whether it did.
    fn grow(&mut self, crowd: &Crowd) -> Result<bool> {
        let room = self.job.fit.room;
        let mut larger_buffers = None;
        if !self.buffers.has_room_for(crowd) {
            let mut buffers = buffers_for(&self.sampler, crowd, self.buffers.capacity)?;
            buffers.roster = self.buffers.roster.with_capacity(buffers.capacity);
            larger_buffers = Some(buffers);
        } else if room.union(crowd.bank().slot_size()) == room {
            return Ok(false);
        }
        let (mut job, verdicts) =
            self.description.job(&self.sampler, larger_buffers.as_ref().unwrap_or(&self.buffers))?;
        job.continue_from(&self.job)?;
        (self.job, self.verdicts) = (job, verdicts);
        if let Some(buffers) = larger_buffers {
            self.buffers = buffers;
        }
        self.placements.resend();
        Ok(true)
    }

    /// Replaces every part, for a crowd whose ids mean other things.
    fn start_again(&mut self, crowd: &Crowd) -> Result<()> {
        let shared = &self.sampler.shared;
        let sampler = Sampler::with_kernels(shared.kernels.clone(), shared.queue.clone(), crowd.bank())?;
        let mut buffers = buffers_for(&sampler, crowd, 0)?;
        let (mut job, verdicts) = self.description.job(&sampler, &buffers)?;
        // After a rollback, the same clips may be added again. The instances are then those that were drawn, and keep their
        // past unless the new job has less room than the old.
        if has_same_rigs(&self.bank, crowd.bank()) && job.continue_from(&self.job).is_ok() {
            buffers.roster = self.buffers.roster.with_capacity(buffers.capacity);
        }
        (self.job, self.verdicts) = (job, verdicts);
        self.buffers = buffers;
        self.sampler = sampler;
        self.bank = crowd.bank().clone();
        self.placements.resend();
        Ok(())
    }
}

/// Whether each id that both banks have is of one rig.
fn has_same_rigs(one: &Bank, other: &Bank) -> bool {
    one.rigs().take(other.rigs().len()).all(|rig| one.rig(rig).ok() == other.rig(rig).ok())
}

/// A crowd that has been rolled back may have less capacity than the buffers that these replace.
fn buffers_for(sampler: &Sampler, crowd: &Crowd, least_capacity: usize) -> Result<CrowdBuffers> {
    let Shared { kernels, queue, .. } = &*sampler.shared;
    CrowdBuffers::with_kernels(kernels, queue, crowd, crowd.capacity().max(least_capacity))
}

trait Describe: Fn(JobBuilder) -> JobBuilder + WasmNotSendSync {}

impl<T: Fn(JobBuilder) -> JobBuilder + WasmNotSendSync> Describe for T {}

/// What the user asks of each job.
struct Description {
    describe: Box<dyn Describe>,
    tuned: Option<Shape>,
    culls: bool,
}

impl Description {
    fn job(&self, sampler: &Sampler, buffers: &CrowdBuffers) -> Result<(Job, Option<Verdicts>)> {
        let verdicts =
            self.culls.then(|| Verdicts::new(&sampler.shared.kernels.device, buffers.capacity)).transpose()?;
        let mut job = (self.describe)(sampler.job(buffers.capacity).crowd(buffers).placements());
        if let Some(verdicts) = &verdicts {
            job = verdicts.give(job);
        }
        Ok((self.tuned.into_iter().fold(job, JobBuilder::shape).without_unfit_shape().build()?, verdicts))
    }
}

impl fmt::Debug for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
