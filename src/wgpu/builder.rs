//! Describing a job.

use std::ops::{Range, RangeBounds};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::buffers::{Given, JobBuffers, WantedList};
use super::dispatches::Dispatches;
use super::draw_lists::take_levels_past_the_last;
use super::eraser::Eraser;
use super::followers::Followers;
use super::job::Job;
use super::limits;
use super::sampler::{Sampler, Shared};
use super::wgpu::BufferSlice;
use crate::error::{Place, Result, Within, ensure};
use crate::gpu::buckets::LevelSizes;
use crate::gpu::fit::Fit;
use crate::gpu::kernel::History;
use crate::gpu::plan::{Plan, PlanRequest};
use crate::gpu::{Layout, Resource, Shape};
use crate::{Bank, Instance, Output, Rig, RigId, SlotSize};

/// What a [`Job`] reads and writes, from [`Sampler::job`].
///
/// The job makes every buffer that you do not give it. Yours need `STORAGE` usage and an offset that is a multiple
/// of the device's storage alignment, and no buffer can be both an input and an output.
#[derive(Clone, Debug)]
#[must_use]
pub struct JobBuilder {
    shared: Arc<Shared>,
    request: PlanRequest,
    given: Given,
    crowd: Option<FollowedCrowd>,
    fewest_bindings: bool,
    allows_shear: bool,
}

/// The crowd that a job reads.
#[derive(Clone, Debug)]
struct FollowedCrowd {
    capacity: usize,
    /// The job's part of it.
    slots: Range<usize>,
    /// The rigs that those slots are reserved for.
    rigs: Vec<RigId>,
    /// Where to sign up as its follower.
    followers: Arc<Followers>,
}

impl Sampler {
    /// Starts to describe a job for up to `capacity` instances.
    pub fn job(&self, capacity: usize) -> JobBuilder {
        JobBuilder::new(self.shared.clone(), capacity, self.bank().slot_size())
    }
}

impl JobBuilder {
    fn new(shared: Arc<Shared>, capacity: usize, slot: SlotSize) -> Self {
        Self {
            shared,
            request: PlanRequest::new(capacity, slot),
            given: Given::default(),
            crowd: None,
            fewest_bindings: false,
            allows_shear: false,
        }
    }

    /// Asks for an output, in buffers that the job makes.
    pub fn output(mut self, output: Output) -> Self {
        self.request.resources.insert(Resource::Out(output));
        self
    }

    /// Asks for an output in your buffers: one slice per [page](Self::layout), or one slice for all pages end to end.
    pub fn output_buffers(self, output: Output, pages: &[BufferSlice<'_>]) -> Self {
        self.give(Resource::Out(output), pages)
    }

    /// Keeps the previous palette by swapping two buffers each frame, where it is otherwise copied. The results are
    /// the same, for a third of the memory traffic. Ask for the palette and its previous form as usual. Previous sockets
    /// are swapped along with it.
    ///
    /// The two outputs then trade buffers at each [`Job::record`], so [`Job::page`] changes with it. Make a bind
    /// group for each side once, from [`Job::page_on_side`], and pick one by [`Job::palette_side`] after recording.
    pub fn swap_palettes(mut self) -> Self {
        self.request.history = History::Swapped;
        self
    }

    /// Makes room for this many layer records in all. Without layers, the kernel has no code for them.
    pub fn layers(mut self, capacity: usize) -> Self {
        if capacity > 0 {
            self.request.resources.insert(Resource::Layers);
        }
        self.given.layer_capacity = capacity;
        self
    }

    /// Makes room for this many [`Goal`](crate::Goal) records in all. Without goals, a job has no code for them. With them it keeps 416
    /// bytes more for each instance.
    pub fn goals(mut self, capacity: usize) -> Self {
        if capacity > 0 {
            self.request.resources.insert(Resource::Goals);
        }
        self.given.goal_capacity = capacity;
        self
    }

    /// Makes room for this many transforms in all, of the poses that [goals](crate::Goal::pose) blend towards.
    pub fn poses(mut self, transforms: usize) -> Self {
        self.request.pose_room = self.request.pose_room.max(transforms);
        self
    }

    /// Makes room for a placement per instance, each the identity until [written](Job::write_placements).
    pub fn placements(mut self) -> Self {
        self.request.resources.insert(Resource::Placements);
        self
    }

    /// Reads the [`Instance`] records from your buffer. All are sampled until [`Job::set_count`] says otherwise.
    ///
    /// They are not checked. A vacant or unknown rig, or one that is too large for its slot, writes nothing; a property
    /// that lies past the slot is left out; an unknown clip gives the rest pose; and a time that is not finite clamps to
    /// the end that its sign bit names.
    pub fn instance_buffer(self, instances: BufferSlice<'_>) -> Self {
        self.give(Resource::Instances, &[instances])
    }

    /// Reads the [`Layer`](crate::Layer) records from your buffer.
    ///
    /// They are not checked. A layer past the end, with a NaN weight or with an unknown mask has no effect.
    pub fn layer_buffer(self, layers: BufferSlice<'_>) -> Self {
        self.give(Resource::Layers, &[layers])
    }

    /// Reads the [`Goal`](crate::Goal) records from your buffer, which a pass of yours may write from its terrain.
    ///
    /// They are not checked. A goal that lies past the end or does not suit its effector has no effect.
    pub fn goal_buffer(self, goals: BufferSlice<'_>) -> Self {
        self.give(Resource::Goals, &[goals])
    }

    /// Reads the instance, layer and goal records that a crowd's buffers write. The job's capacity must be the crowd's.
    pub fn crowd(self, crowd: &super::CrowdBuffers) -> Self {
        self.crowd_slots(crowd, 0..crowd.capacity)
    }

    /// Like [`crowd`](Self::crowd), for the slots that it has [reserved](crate::playback::Crowd::reserve) for one rig. With
    /// that rig's [`slot_size`](Self::slot_size), no output is padded.
    ///
    /// The job's capacity must be their number. Its instance 0 is the first of them, in its outputs, placements, levels
    /// and lists alike.
    pub fn crowd_slots(mut self, crowd: &super::CrowdBuffers, slots: Range<usize>) -> Self {
        // Slots that the crowd lacks are an error from `build`.
        let first = slots.start.min(crowd.capacity - 1);
        let reserved = crowd.reservations.iter().filter(|(_, own)| own.start < slots.end && slots.start < own.end);
        let rigs = reserved.map(|&(rig, _)| rig).collect();
        self.crowd = Some(FollowedCrowd { capacity: crowd.capacity, slots, rigs, followers: crowd.followers.clone() });
        let records = crowd.instances().slice((first * size_of::<Instance>()) as u64..);
        if let Some(goals) = &crowd.goals {
            self = self.goal_buffer(goals.records.slice()).poses(goals.pose_room);
        }
        self.instance_buffer(records).layer_buffer(crowd.layers())
    }

    /// Reads a [`Matrix3x4`](crate::Matrix3x4) per instance from your buffer, to premultiply its palettes, sockets and
    /// bounds.
    pub fn placement_buffer(self, placements: BufferSlice<'_>) -> Self {
        self.give(Resource::Placements, &[placements])
    }

    /// Samples only the instances whose `u32` indices open `list`; the first `u32` of `count` says how many.
    /// The others keep their outputs. `count` may lie at any multiple of 4, such as inside indirect draw arguments.
    pub fn visible(mut self, list: BufferSlice<'_>, count: BufferSlice<'_>) -> Self {
        self.given.visible_count = Some(count.into());
        self.give(Resource::Visible, &[list])
    }

    /// Reads each instance's [level of detail](Rig::with_levels) from your buffer, a `u32` per instance, and not from its
    /// record. Your culling pass can write it.
    pub fn level_buffer(self, levels: BufferSlice<'_>) -> Self {
        self.give(Resource::Levels, &[levels])
    }

    /// Samples an instance only once in so many frames, by its level of detail, whether or not its rig has levels.
    /// Updates are staggered. An instance that is new, has changed level or comes back into view late is sampled at once.
    ///
    /// Placements still count in every frame, so nobody's position or bounds freeze. For that the job keeps a second copy
    /// of each output that they affect, and its bounds are a placed box around the unplaced one. An output that they do
    /// not affect, such as [`Output::CompactPalette`], costs nothing between updates.
    ///
    /// [`Output::Local`] is written afresh in every frame from such a copy too, so a pass of yours can change it in place.
    pub fn update_periods(mut self, frames: [u32; Rig::MAX_LEVELS]) -> Self {
        self.request.periods = frames;
        self
    }

    /// In each frame, lists the `u32` indices of the instances of one rig that are at some levels, in no order, and
    /// writes how many to the first `u32` of `count`. That may be the instance count of an indirect draw.
    ///
    /// It picks from the [visible](Self::visible) instances if there is such a list, and stops when `list` is full. Ask
    /// for one for each mesh that you draw. `list`, `count` and the instance records must lie in three buffers.
    ///
    /// A list that reaches the rig's last level also takes the levels past its range, up to one at which another of the
    /// rig's lists starts.
    pub fn draw_list(
        mut self,
        rig: RigId,
        levels: impl RangeBounds<usize>,
        list: BufferSlice<'_>,
        count: BufferSlice<'_>,
    ) -> Self {
        let levels = (0..Rig::MAX_LEVELS).filter(|level| levels.contains(level)).fold(0, |set, level| set | 1 << level);
        self.given.draw_lists.push(WantedList { rig, levels, list: list.into(), count: count.into() });
        self.request.has_draw_lists = true;
        self
    }

    /// Starts from these local poses instead of sampling them. Let one job write [`Output::Local`], change it in a
    /// pass of your own, and give its pages to a second job with the same instances, levels and page size. The first solves any goals.
    pub fn local_poses(self, pages: &[BufferSlice<'_>]) -> Self {
        self.give(Resource::GivenPoses, pages)
    }

    /// Sets the room for each instance, which is otherwise the bank's [`slot_size`](crate::Bank::slot_size).
    pub fn slot_size(mut self, slot: SlotSize) -> Self {
        self.request.slot = slot;
        self
    }

    /// Puts at most this many instances in a page, which otherwise holds as many as one binding can.
    pub fn page_limit(mut self, instances: usize) -> Self {
        self.request.page_limit = instances;
        self
    }

    /// Sets the kernel's shape, which is otherwise chosen from the adapter and the slot size.
    pub fn shape(mut self, shape: Shape) -> Self {
        self.request.shape = Some(shape);
        self
    }

    /// Gives even a few instances the tiles of a large crowd.
    #[cfg(feature = "conformance")]
    pub(super) fn largest_tiles(mut self, largest: bool) -> Self {
        self.request.largest_tiles = largest;
        self
    }

    /// Lets a kernel bind no more buffers than it could on any device.
    #[cfg(feature = "conformance")]
    pub(super) fn fewest_bindings(mut self, fewest: bool) -> Self {
        self.fewest_bindings = fewest;
        self
    }

    /// Lets the compact palette take any rig, to show that the kernel comes as near to it as the reference does.
    #[cfg(feature = "conformance")]
    pub(super) fn allow_shear(mut self) -> Self {
        self.allows_shear = true;
        self
    }

    fn give(mut self, resource: Resource, slices: &[BufferSlice<'_>]) -> Self {
        self.request.resources.insert(resource);
        self.given.regions.insert(resource, slices.iter().map(|&slice| slice.into()).collect());
        self
    }

    /// Forgets a shape that cannot run the slot size.
    pub(super) fn without_unfit_shape(mut self) -> Self {
        let (slot, blends) = (self.request.slot, self.request.blends());
        self.request.shape.take_if(|shape| !shape.supports(slot, blends));
        self
    }

    /// How the outputs asked for so far would be cut into pages: what your own buffers must hold.
    ///
    /// # Errors
    /// If there is no output, or the shape cannot run the slot size.
    pub fn layout(&self) -> Result<Layout> {
        Ok(self.plan()?.layout)
    }

    fn plan(&self) -> Result<Plan> {
        let device = &self.shared.kernels.device;
        let records = (self.request.capacity as u64).saturating_mul(size_of::<Instance>() as u64);
        limits::check_binding_size(records, &device.limits())
            .within(|| Place::part(Resource::Instances))
            .within(|| Place::part(format_args!("{} instances", self.request.capacity)))?;
        let mut device_limits = limits::for_planning(device);
        if self.fewest_bindings {
            device_limits.storage_buffers = limits::STORAGE_BUFFERS as usize;
        }
        Plan::new(&self.request, device_limits)
    }

    /// Makes the job's buffers, bind groups and pipelines. A frame then creates nothing. Compiling can take seconds,
    /// but holds up no other job, so this may run on a loading thread.
    ///
    /// # Errors
    /// If a buffer is too small, lacks a usage, is misaligned or overlaps another, an input is larger than one
    /// binding, the outputs make no sense together, or the device is lost. If a crowd's bank is unrelated to the
    /// sampler's. If the compact palette [can hold](Bank::check_compact) none of the rigs that the slots have room for, or,
    /// with [unchecked records](Self::instance_buffer), not all of them.
    pub fn build(mut self) -> Result<Job> {
        let bank = self.shared.resident().bank.clone();
        self.request.levels = LevelSizes::of(&bank, self.request.slot);
        let plan = self.plan()?;
        let is_compact = self.request.resources.contains(Resource::Out(Output::CompactPalette)) && !self.allows_shear;
        let fit = Arc::new(Fit { room: plan.room, is_compact });
        for (number, WantedList { rig, .. }) in self.given.draw_lists.iter().enumerate() {
            fit.check(&bank, *rig).within(|| Place::item("draw list", number))?;
        }
        take_levels_past_the_last(&mut self.given.draw_lists, &bank)?;
        let has_unchecked_records = self.crowd.is_none() && self.given.regions.contains_key(&Resource::Instances);
        if has_unchecked_records {
            self.shared.enrol_unchecked(&fit)?;
        } else {
            fit.check_some_rig(&bank)?;
        }
        if let Some(crowd) = &self.crowd {
            self.check_crowd(crowd, &bank, *fit)?;
        }

        let buffers = JobBuffers::new(&self.shared.kernels.device, &self.request, &plan, &self.given)?;
        let mut follower = None;
        if let Some(crowd) = self.crowd {
            let eraser = Eraser::new(&self.shared.kernels, &plan, &buffers)?;
            follower =
                Some(crowd.followers.add(&self.shared, crowd.slots, *fit, eraser, buffers.pose_room(&plan.layout))?);
        }
        let count = if buffers.own.contains(Resource::Instances) { 0 } else { plan.layout.capacity };
        Ok(Job {
            dispatches: Dispatches::new(&self.shared, plan, &buffers, count)?,
            request: self.request,
            buffers,
            count,
            side: AtomicUsize::new(0),
            fit,
            verdicts: None,
            follower,
            placer: None,
            poses: Vec::new(),
        })
    }

    /// Checks that the job suits its part of a crowd.
    fn check_crowd(&self, crowd: &FollowedCrowd, bank: &Bank, fit: Fit) -> Result<()> {
        let FollowedCrowd { capacity: whole, slots, rigs, .. } = crowd;
        ensure!(slots.end <= *whole, OutOfRange, "the slots {slots:?} go past the crowd's capacity of {whole}");
        let alignment = self.shared.kernels.device.limits().min_storage_buffer_offset_alignment as usize;
        let step = (alignment / size_of::<Instance>()).max(1);
        ensure!(
            slots.start.is_multiple_of(step),
            Misaligned,
            "the slots {slots:?} do not start on a multiple of {step}"
        );
        for &id in rigs {
            // A rig that the sampler has yet to adopt cannot be checked.
            if bank.rig(id).is_ok() {
                fit.check(bank, id).within(|| Place::part("the reserved slots"))?;
            }
        }
        let (capacity, needed) = (self.request.capacity.max(1), slots.len());
        ensure!(needed == capacity, CountMismatch, "the job's capacity is {capacity}, but its crowd's is {needed}");
        Ok(())
    }
}
