//! Carrying one job's contents over to another that replaces it.

use std::sync::atomic::Ordering;

use super::Job;
use super::kernels::{Helper, Program, UNIFORM, WRITE};
use super::region::Region;
use super::wgpu::BufferUsages;
use crate::error::{Place, Result, Within, ensure};
use crate::gpu::kernel::HELPER_GROUP;
use crate::gpu::work::{Span, group_counts};
use crate::gpu::{Occupant, Resource, source};
use crate::{Goal, Instance, Layer, Matrix3x4};

const PROGRAM: Program = Program { label: "throng carry", source: source::carry, entry: "main" };
const WORD_BYTES: usize = size_of::<u32>();

/// One resource of one job, as slots in pages. An input is a single page, with a slot for each record.
struct Slots<'a> {
    pages: &'a [Region],
    per_page: usize,
    count: usize,
    bytes: usize,
}

impl<'a> Slots<'a> {
    fn of(job: &'a Job, resource: Resource) -> Option<Self> {
        // Taking side 0 of both jobs keeps each side's number, which the occupants refer to.
        let (pages, layout) = (job.buffers.regions(resource, 0)?, job.layout());
        let bytes = match resource {
            Resource::Out(output) => {
                let bytes = layout.slot.bytes(output);
                return Some(Self { pages, per_page: layout.instances_per_page, count: layout.capacity, bytes });
            }
            Resource::Instances => size_of::<Instance>(),
            Resource::Layers => size_of::<Layer>(),
            Resource::Goals => size_of::<Goal>(),
            Resource::Placements => size_of::<Matrix3x4>(),
            Resource::Occupants | Resource::SocketOccupants => size_of::<Occupant>(),
            Resource::Visible | Resource::GivenPoses | Resource::Edits | Resource::Levels | Resource::Unplaced => {
                return None;
            }
        };
        let count = pages[0].size as usize / bytes;
        Some(Self { pages, per_page: count, count, bytes })
    }

    /// A slot's page, its first word there, and how many slots that page has from it on.
    fn locate(&self, slot: usize) -> (&'a Region, u32, usize) {
        let in_page = slot % self.per_page;
        (&self.pages[slot / self.per_page], (in_page * self.bytes / WORD_BYTES) as u32, self.per_page - in_page)
    }
}

impl Job {
    /// Carries on where another job on the same device left off, which is how a job grows: build a larger one, call
    /// this, and drop the old one. The new job may have more instances, more layers or larger slots.
    ///
    /// It takes over the contents of every output that both have, so instances that are not sampled keep their poses
    /// and the previous palette keeps its past. Where it made an input's buffer itself, it takes over those records or
    /// placements too, and with the instance records their count. Call it between frames: it submits a copy of its
    /// own, and does not wait.
    ///
    /// ```
    #[doc = concat!("# use ", this_module!(), "::Headless;")]
    /// # use throng::{Bank, Instance, Output, mannequin};
    /// # let mut bank = Bank::builder();
    /// # let rig = bank.add_rig(&mannequin::rig())?;
    /// # if std::env::var_os("THRONG_SKIP_GPU_TESTS").is_some() { return Ok(()); }
    /// # let sampler = Headless::new()?.sampler(&bank.build()?)?;
    /// let build = |capacity| sampler.job(capacity).output(Output::Palette).output(Output::PreviousPalette).build();
    /// let mut job = build(100)?;
    /// job.write(&[Instance::rest(rig); 100])?;
    ///
    /// let mut larger = build(200)?;
    /// larger.continue_from(&job)?;
    /// job = larger;
    /// # Ok::<(), throng::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the other job is on another device; has a larger capacity or slot, more layers or goals, or placements that this one
    /// lacks; or keeps other previous forms, or in another way. Also if an output would be moved onto one of the earlier
    /// job's within one of your buffers. Nothing is then changed.
    pub fn continue_from(&mut self, earlier: &Job) -> Result<()> {
        self.check_can_continue(earlier)?;
        let (kernels, queue) = (&self.dispatches.shared.kernels, &self.dispatches.shared.queue);
        let outputs = self.request.resources.outputs().map(Resource::Out);
        let inputs = self.buffers.own.iter().filter(|resource| !matches!(resource, Resource::Out(_)));
        let pair = |resource| Some((resource, Slots::of(earlier, resource)?, Slots::of(self, resource)?));
        let carried: Vec<_> = outputs.chain(inputs).filter_map(pair).collect();
        let sources: Vec<_> = carried.iter().flat_map(|(_, from, _)| from.pages).collect();
        let mut copies = Vec::new();
        for (resource, from, to) in &carried {
            self.plan_copies(from, to, &sources, &mut copies).within(|| Place::part(resource))?;
        }
        let mut encoder = kernels.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (helper, groups) in &copies {
            helper.dispatch(&mut pass, *groups);
        }
        drop(pass);
        queue.submit([encoder.finish()]);

        self.side.store(earlier.palette_side(), Ordering::Relaxed);
        if self.buffers.own.contains(Resource::Instances) {
            self.write_poses(&earlier.poses);
            self.set_count(earlier.count)?;
        }
        if let Some(follower) = &earlier.follower {
            follower.note_replaced();
        }
        if let Some(follower) = &self.follower {
            follower.note_inherited(earlier.layout().capacity);
        }
        Ok(())
    }

    fn check_can_continue(&self, earlier: &Job) -> Result<()> {
        let is_same_device = self.dispatches.shared.kernels.device == earlier.dispatches.shared.kernels.device;
        ensure!(is_same_device, Conflict, "the jobs are on two devices");
        let (had, has) = (earlier.layout().capacity, self.layout().capacity);
        ensure!(had <= has, TooSmall, "the earlier job's capacity is {had}, and this one's only {has}");

        let (had, has) = (earlier.request.resources.histories(), self.request.resources.histories());
        let has_same_history = had == has && earlier.request.history == self.request.history;
        let can_drop_history = has.is_empty() && earlier.buffers.sides() == 1;
        ensure!(
            has_same_history || can_drop_history,
            Conflict,
            "the two jobs must keep the same previous palette and sockets, and both by copying or both by swapping"
        );

        let (had, has) = (earlier.layout().slot.nodes, self.layout().slot.nodes);
        ensure!(had <= has, TooSmall, "the earlier job has room for {had} nodes, and this one for {has}");
        if self.buffers.own.contains(Resource::Instances) {
            let [had, has] = [earlier, self].map(|job| job.buffers.room::<Layer>(Resource::Layers));
            ensure!(had <= has, TooSmall, "the earlier job has room for {had} layers, and this one for {has}");
            let [had, has] = [earlier, self].map(|job| job.buffers.room::<Goal>(Resource::Goals));
            ensure!(had <= has, TooSmall, "the earlier job has room for {had} goals, and this one for {has}");
            let (had, has) = (earlier.poses.len(), self.request.pose_room);
            ensure!(had <= has, TooSmall, "the earlier job has {had} transforms of poses, and this one room for {has}");
        }
        let is_placed = |job: &Job| job.request.resources.contains(Resource::Placements);
        ensure!(is_placed(self) || !is_placed(earlier), Conflict, "the earlier job has placements, and this one none");
        Ok(())
    }

    /// Adds a dispatch for each span of slots that lies within one page on both sides. None may overwrite `sources`.
    fn plan_copies(
        &self,
        from: &Slots<'_>,
        to: &Slots<'_>,
        sources: &[&Region],
        copies: &mut Vec<(Helper, [u32; 2])>,
    ) -> Result<()> {
        let (had, has) = (from.bytes, to.bytes);
        ensure!(had <= has, TooSmall, "the earlier job has {had} bytes per instance, and this one only {has}");
        let kernels = &self.dispatches.shared.kernels;
        let words = |bytes: usize| (bytes / WORD_BYTES) as u32;
        let (mut slot, end) = (0, if had == 0 { 0 } else { from.count.min(to.count) });
        while slot < end {
            let (source, source_start, source_left) = from.locate(slot);
            let (destination, destination_start, destination_left) = to.locate(slot);
            let length = source_left.min(destination_left).min(end - slot);
            slot += length;

            let address = |page: &Region, word: u32| page.offset + u64::from(word) * WORD_BYTES as u64;
            let starts_alike = address(source, source_start) == address(destination, destination_start);
            if source.buffer == destination.buffer && starts_alike && had == has {
                continue;
            }
            let is_in_the_way = sources.iter().any(|page| page.overlaps(destination));
            ensure!(
                !is_in_the_way,
                Overlap,
                "it would move onto itself or another output, so give the new job another buffer"
            );
            let span = Span {
                source_start,
                source_slot: words(had),
                destination_start,
                destination_slot: words(has),
                copied: words(had),
                total: words(length * had),
                unused: [0; 2],
            };
            let uniform = Region::filled(&kernels.device, "throng span", &[span], BufferUsages::UNIFORM)?;
            let helper =
                kernels.helper(PROGRAM, &[(0, UNIFORM, &uniform), (1, WRITE, source), (2, WRITE, destination)]);
            copies.push((helper, group_counts(span.total as usize, HELPER_GROUP)));
        }
        Ok(())
    }
}
