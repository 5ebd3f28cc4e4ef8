//! A crowd's clocks and fades on the GPU.
//!
//! Each clip that an instance plays has a [`State`]. An instance's first lies at its slot, and the others lie in the
//! [pool](crate::gpu::pool). An upload writes the states of the instances that changed into one buffer, and the *scatter*
//! kernel puts each where it belongs. In every frame, the *clock* kernel then turns all states and the time into records.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;

use super::crowd_goals::CrowdGoals;
use super::followers::{Extent, Followers};
use super::kernels::{Binding, Helper, Kernels, Program, READ, UNIFORM, WRITE};
use super::limits::{binding_bytes, check_binding_size, check_compute};
use super::region::{Region, STORAGE};
use super::wgpu::{self, BufferSlice, BufferUsages, Device, Queue};
use crate::error::{Place, Result, Within, ensure};
use crate::gpu::pool::Pool;
use crate::gpu::roster::Roster;
use crate::gpu::source;
use crate::gpu::states::{self, GROUP, MOST_OTHERS, POOL_PAGES, State};
use crate::gpu::work::group_counts;
use crate::playback::Crowd;
use crate::{Instance, Layer, RigId};

/// Changed states go up this many at a time.
const UPLOAD: usize = 1 << 17;

const POOL: &str = "throng pooled states";

const SCATTER: Program = Program { label: "throng scatter", source: source::scatter, entry: "main" };
const CLOCK: Program = Program { label: "throng clock", source: source::clock, entry: "main" };

/// A [`Crowd`]'s state on the GPU, and the pass that turns it into records for a [job](super::JobBuilder::crowd).
///
/// Clocks and fades advance on the GPU, so a frame uploads only the time and the instances that were changed. If
/// the device is lost, new buffers made from the same crowd carry on where it is.
///
/// Under WebGPU's default limits it holds 1,398,101 instances, and all can blend at once: 8 clips each
/// up to 699,050 instances, and in a larger crowd 5,592,404 clips in all besides each instance's first. An instance that
/// is paused, easing or has a time scale counts as one clip more. With [goals](Crowd::set_goal) it holds 466,033.
#[derive(Debug)]
pub struct CrowdBuffers {
    device: Device,
    queue: Queue,
    pub(super) capacity: usize,
    /// The slots that the crowd had reserved, with their rigs.
    pub(super) reservations: Vec<(RigId, Range<usize>)>,
    /// How far the crowd's changes have been followed.
    mark: Option<u64>,
    /// Changed states that are yet to be sent.
    pending: Vec<State>,
    pool: Pool,
    pub(super) roster: Roster,
    /// How much of the crowd's bank the states sent so far refer to.
    extent: Extent,
    pub(super) followers: Arc<Followers>,
    pub(super) goals: Option<CrowdGoals>,
    regions: Regions,
    scatter: Helper,
    clock: Helper,
}

impl Drop for CrowdBuffers {
    fn drop(&mut self) {
        self.followers.source.note_drop();
    }
}

#[derive(Debug)]
struct Regions {
    /// The uniforms of the clock and of the scatter.
    frame: Region,
    update_count: Region,
    /// Changed states, on their way.
    updates: Region,
    /// Each slot's first state.
    first: Region,
    /// A page after the first is a stand-in of one state until it is needed.
    pool: Vec<Region>,
    instances: Region,
    layers: Region,
}

impl Regions {
    fn page_size(&self) -> usize {
        self.pool[0].size as usize / size_of::<State>()
    }

    fn bindings<'a>(
        &'a self,
        uniform: &'a Region,
        others: &[(wgpu::BufferBindingType, &'a Region)],
    ) -> Vec<Binding<'a>> {
        let states = [&self.first].into_iter().chain(&self.pool).map(|region| (WRITE, region));
        let all = [(UNIFORM, uniform)].into_iter().chain(states).chain(others.iter().copied());
        all.zip(0..).map(|((ty, region), binding)| (binding, ty, region)).collect()
    }

    fn for_scatter(&self) -> Vec<Binding<'_>> {
        self.bindings(&self.update_count, &[(READ, &self.updates)])
    }

    fn for_clock(&self) -> Vec<Binding<'_>> {
        self.bindings(&self.frame, &[(WRITE, &self.instances), (WRITE, &self.layers)])
    }
}

fn storage<T>(device: &Device, label: &str, count: usize) -> Result<Region> {
    Region::zeroed(device, label, count as u64 * size_of::<T>() as u64, STORAGE)
        .within(|| Place::part("a crowd's states"))
}

impl CrowdBuffers {
    /// Buffers for the crowd's capacity, and for goals if it has had or [expects](Crowd::reserve_goals) any. They are empty until the
    /// first [`upload`](Self::upload).
    ///
    /// # Errors
    /// If the device is lost, a limit that they use is too small, or it cannot bind that many instances.
    pub fn new(device: &Device, queue: &Queue, crowd: &Crowd) -> Result<Self> {
        check_compute(&device.limits())?;
        Self::with_kernels(&Kernels::new(device), queue, crowd, crowd.capacity())
    }

    pub(super) fn with_kernels(kernels: &Kernels, queue: &Queue, crowd: &Crowd, capacity: usize) -> Result<Self> {
        let device = &kernels.device;
        let limits = device.limits();
        let capacity = capacity.max(1);
        check_binding_size(capacity as u64 * size_of::<State>() as u64, &limits)
            .within(|| Place::part(format_args!("a crowd of {capacity}")))?;
        let states_per_binding = (binding_bytes(&limits) / size_of::<State>() as u64) as usize;
        let pool_capacity = (capacity * MOST_OTHERS).min(POOL_PAGES * states_per_binding);
        let upload = UPLOAD.min(capacity * (1 + MOST_OTHERS)).min(states_per_binding);
        let page =
            |page| storage::<State>(device, POOL, if page == 0 { pool_capacity.min(states_per_binding) } else { 1 });
        let uniform = |label| Region::filled(device, label, &[0u32; 4], BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let regions = Regions {
            frame: uniform("throng clock")?,
            update_count: uniform("throng update count")?,
            updates: storage::<State>(device, "throng updates", upload)?,
            first: storage::<State>(device, "throng states", capacity)?,
            pool: (0..POOL_PAGES).map(page).collect::<Result<_>>()?,
            instances: storage::<Instance>(device, "throng instances", capacity)?,
            layers: storage::<Layer>(device, "throng layers", pool_capacity)?,
        };
        Ok(Self {
            device: device.clone(),
            queue: queue.clone(),
            capacity,
            reservations: crowd.reservations(),
            mark: None,
            pending: Vec::with_capacity(upload + MOST_OTHERS),
            pool: Pool::new(capacity, pool_capacity),
            roster: Roster::new(capacity),
            extent: Extent::default(),
            followers: Followers::new(crowd),
            goals: CrowdGoals::new(kernels, crowd, capacity)?,
            scatter: kernels.helper(SCATTER, &regions.for_scatter()),
            clock: kernels.helper(CLOCK, &regions.for_clock()),
            regions,
        })
    }

    /// Whether they can take all that the crowd has room for, and its goals and given poses. If not, make new ones, and new jobs.
    pub fn has_room_for(&self, crowd: &Crowd) -> bool {
        crowd.capacity() <= self.capacity && self.has_room_for_goals(crowd)
    }

    fn has_room_for_goals(&self, crowd: &Crowd) -> bool {
        let Some([present, expected]) = crowd.pose_transforms() else { return true };
        self.goals.as_ref().is_some_and(|goals| present.max(expected) <= goals.pose_room)
    }

    /// Sends the crowd's time and its changes through the queue, and returns how many bytes that took: 16 if nothing
    /// changed, and about 96 more for each clip of a changed instance. Changed and fading goals take 36 each. Changes go in a
    /// small submission of their own.
    /// It never waits for the GPU. Call it before [`record`](Self::record).
    ///
    /// It zeroes the outputs of each despawned instance in every job that reads these buffers, so that it is not drawn.
    ///
    /// If the crowd plays something that the sampler of one of its jobs lacks, that sampler
    /// [adopts](super::Sampler::adopt) the crowd's bank here, into a new copy of its buffers. Adopting it yourself
    /// first spares the copy.
    ///
    /// # Errors
    /// Nothing is sent if the crowd has outgrown the buffers, or if a job still reads earlier buffers of the crowd that
    /// are dropped or outgrown. If it plays more clips at once than the buffers hold, some instances lag until an upload
    /// in which it plays fewer. All is sent, but it is an error, if one of the jobs cannot follow: its sampler has an
    /// unrelated bank or cannot adopt the crowd's, or a rig in its slots does not [fit](super::Job::check_fits) it.
    pub fn upload(&mut self, crowd: &mut Crowd) -> Result<usize> {
        let slots = crowd.slot_count();
        ensure!(
            slots <= self.capacity,
            TooSmall,
            "the crowd uses {slots} slots, but its buffers were made for {}",
            self.capacity
        );
        ensure!(
            self.has_room_for_goals(crowd),
            TooSmall,
            "the crowd has goals or poses that its buffers were not made for; make new ones, or call reserve_goals before making them"
        );
        if self.mark.is_none() {
            self.followers.source.check_strands_no_job(crowd)?;
        }
        self.roster.begin(slots);
        let sent = self.send_frame(crowd);
        // The jobs must learn of whatever was sent, even if that was not all.
        let followed = self.followers.catch_up(crowd, self.extent, &self.roster);
        if let Some(goals) = self.goals.as_ref().filter(|goals| goals.has_new_poses) {
            self.followers.send_poses(&goals.poses);
        }
        followed.and(sent)
    }

    /// Sends the time and the changes, and returns their size.
    fn send_frame(&mut self, crowd: &mut Crowd) -> Result<usize> {
        let mut bytes = self.write_frame(&self.regions.frame, crowd.elapsed().as_nanos() as u64, crowd.slot_count());
        if let Some(goals) = &mut self.goals {
            bytes += goals.send(&self.device, &self.queue, crowd, self.mark);
        }
        let had_room = self.send(crowd, &mut bytes)?;
        let mut needed = 0;
        if !had_room {
            // The pool may only be full of gaps. If all would fit in an empty one, all is sent again.
            crowd.mirror(None, |slot| needed += State::run_length(slot));
            if needed <= self.pool.capacity() {
                self.pool.clear();
                self.send(crowd, &mut bytes)?;
            }
        }
        let pool_capacity = self.pool.capacity();
        ensure!(
            needed <= pool_capacity,
            Limit,
            "the crowd plays {needed} clips besides each instance's first, but the device binds {pool_capacity}"
        );
        Ok(bytes)
    }

    /// Sends the slots that the GPU lacks, adds their size to `bytes`, and says whether the pool had room for all.
    fn send(&mut self, crowd: &mut Crowd, bytes: &mut usize) -> Result<bool> {
        let mut is_whole = true;
        let mut failure = None;
        let room = self.regions.updates.size as usize / size_of::<State>();
        let mark = crowd.mirror(self.mark.take(), |slot| {
            self.pool.prefetch(slot.upcoming as usize);
            let Some(span) = self.pool.reserve(slot.index as usize, State::run_length(slot)) else {
                is_whole = false;
                return;
            };
            self.extent.include(slot);
            let generation = self.roster.note(slot);
            State::of_slot(slot, generation, span, &mut self.pending);
            let is_nearly_full = self.pending.len() + MOST_OTHERS >= room;
            if is_nearly_full && let Err(error) = self.flush(room, bytes) {
                failure = Some(error);
            }
        });
        self.flush(room, bytes)?;
        if let Some(error) = failure {
            return Err(error);
        }
        // Without a mark, the next upload sends every slot.
        self.mark = is_whole.then_some(mark);
        Ok(is_whole)
    }

    fn write_frame(&self, uniform: &Region, now: u64, count: usize) -> usize {
        let words = [states::words(now), [count as u32, self.regions.page_size() as u32]];
        self.queue.write_buffer(&uniform.buffer, 0, cast_slice(&words));
        size_of_val(&words)
    }

    /// Submits the pending states, `room` at a time.
    fn flush(&mut self, room: usize, bytes: &mut usize) -> Result<()> {
        self.grow_pool().inspect_err(|_| self.pending.clear())?;
        for states in self.pending.chunks(room) {
            self.queue.write_buffer(&self.regions.updates.buffer, 0, cast_slice(states));
            *bytes += self.write_frame(&self.regions.update_count, 0, states.len()) + size_of_val(states);
            let mut encoder = self.device.create_command_encoder(&Default::default());
            self.scatter
                .dispatch(&mut encoder.begin_compute_pass(&Default::default()), group_counts(states.len(), GROUP));
            self.queue.submit([encoder.finish()]);
        }
        self.pending.clear();
        Ok(())
    }

    /// Makes the pages of the pool that are in use.
    fn grow_pool(&mut self) -> Result<()> {
        let page_size = self.regions.page_size();
        for page in 1..self.pool.end().div_ceil(page_size) {
            let size = page_size.min(self.pool.capacity() - page * page_size);
            if (self.regions.pool[page].size as usize) < size * size_of::<State>() {
                self.regions.pool[page] = storage::<State>(&self.device, POOL, size)?;
                self.scatter.rebind(&self.device, &self.regions.for_scatter());
                self.clock.rebind(&self.device, &self.regions.for_clock());
            }
        }
        Ok(())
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

    /// The [`Instance`] record of every slot. A vacant one has the rig `THRONG_NONE`. After a rollback, generations may
    /// be greater than in the crowd's own records.
    pub fn instances(&self) -> BufferSlice<'_> {
        self.regions.instances.slice()
    }

    /// The [`Goal`](crate::Goal) records, if they were made for any. A pass of yours can change the point and the normal of a goal that the
    /// crowd has, at `throng_goal_index` of [`wgsl::RECORDS`](crate::wgsl::RECORDS). Run it in every frame, before the jobs.
    pub fn goals(&self) -> Option<BufferSlice<'_>> {
        self.goals.as_ref().map(|goals| goals.records.slice())
    }

    /// The [`Layer`] records that the instances refer to.
    pub fn layers(&self) -> BufferSlice<'_> {
        self.regions.layers.slice()
    }
}
