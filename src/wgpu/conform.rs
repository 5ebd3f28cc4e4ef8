//! The GPU back end under test.

use bytemuck::cast_slice;

use super::{CrowdBuffers, Headless, Job, Sampler};
use crate::conformance::bounds::Arithmetic;
use crate::conformance::case::Route;
use crate::conformance::suite::place_of;
use crate::conformance::{Case, Finding, Outcome, Suite};
use crate::error::{Result, Within};
use crate::playback::Crowd;
use crate::sampling::output::Stage;
use crate::{Input, Instance, Layer, Output, Poses, RigId, Transform};

impl Headless {
    /// Runs the GPU back end through a suite. [With a shape](Self::with_shape), the cases that it does not support
    /// are left out.
    ///
    /// # Errors
    /// If your clips do not fit a bank, or the device fails. Wrong values are no error: see [`Outcome::passed`].
    pub async fn conform_async(&self, suite: &Suite) -> Result<Outcome> {
        let mut outcome = Outcome::new("gpu".into(), self.adapter(), suite.seed());
        for case in suite.cases() {
            let case = case?;
            if self.shape.is_none_or(|shape| shape.supports(case.bank.slot_size(), !case.layers.is_empty())) {
                self.judge(&case, &mut outcome).await.within(|| place_of(&case.name))?;
            }
        }
        Ok(outcome)
    }

    /// The blocking form of [`conform_async`](Self::conform_async).
    ///
    /// # Errors
    /// As for that.
    #[cfg(not(target_family = "wasm"))]
    pub fn conform(&self, suite: &Suite) -> Result<Outcome> {
        pollster::block_on(self.conform_async(suite))
    }

    async fn judge(&self, case: &Case, outcome: &mut Outcome) -> Result<()> {
        let sampler = self.sampler(&case.bank)?;
        let poses = self.sample_by_route(&sampler, case).await?;
        outcome.judge_poses(case, &poses, Arithmetic::Wgsl)?;
        let indices = self.search(&sampler, &case.timeline_queries().collect::<Vec<_>>()).await?;
        outcome.judge_keys(case, &indices.into_iter().map(|index| index as usize).collect::<Vec<_>>())?;
        match &case.route {
            Route::Playback(crowd) => self.judge_clocks(case, Crowd::clone(crowd), outcome).await,
            Route::LevelBuffer(_) => self.judge_draw_list(&sampler, case, outcome).await,
            _ => Ok(()),
        }
    }

    async fn sample_by_route(&self, sampler: &Sampler, case: &Case) -> Result<Poses> {
        let (input, mut poses) = (case.input(), case.poisoned(|_| true)?);
        let builder = self.job_for(sampler, input, &poses);
        let builder = builder.largest_tiles(case.largest_tiles).fewest_bindings(case.fewest_bindings).allow_shear();
        let mut job = match &case.route {
            Route::Direct | Route::Playback(_) => builder,
            Route::Paged(instances) => builder.page_limit(*instances),
            Route::LevelBuffer(instances) => {
                let levels: Vec<_> = input.instances.iter().map(|instance| instance.level() as u32).collect();
                builder.page_limit(*instances).level_buffer(self.storage(&levels)?.slice(..))
            }
            Route::Periods => builder.update_periods([1, 2, 50, 1000]),
            Route::Previous(previous) => builder.output(*previous),
            Route::Swapped(previous) => builder.output(*previous).swap_palettes(),
            Route::Visible(page_limit) => {
                // Every instance but any vacant ones at the start, backwards, then one that does not exist, then one past
                // the count.
                let first = input.instances.iter().take_while(|instance| instance.rig().is_none()).count() as u32;
                let end = input.instances.len() as u32;
                let list = self.storage(&(first..end).rev().chain([end, 0]).collect::<Vec<_>>())?;
                let count = self.storage(&[0, end - first + 1])?;
                builder.page_limit(*page_limit).visible(list.slice(..), count.slice(4..))
            }
            Route::TwoStages => {
                let mut local = case.poisoned(|output| output == Output::Local)?;
                let mut first = self.job_for(sampler, input, &local).build()?;
                first.write(input)?;
                self.sample_into(&first, &mut local).await?;
                builder.local_poses(&[first.page(Output::Local, 0)?])
            }
        }
        .build()?;
        job.write(input)?;
        match case.route {
            // What no instance owns must be in both buffers.
            Route::Swapped(previous) => {
                let poisoned = poses.numbers(current_form(previous));
                self.queue().write_buffer(job.page(previous, 0)?.buffer(), 0, cast_slice(poisoned));
            }
            Route::LevelBuffer(_) => {
                let others: Vec<_> = input.instances.iter().map(|instance| instance.with_level(1)).collect();
                job.write(Input { instances: &others, ..input })?;
            }
            Route::Periods => {
                job.write_placements(0, &vec![Transform::IDENTITY.to_matrix(); input.instances.len()])?;
                self.submit(|encoder| job.record(encoder));
                job.write(input)?;
            }
            _ => {}
        }
        self.sample_into(&job, &mut poses).await?;
        if let Route::Previous(previous) | Route::Swapped(previous) = case.route {
            let width = poses.slot_size().words(previous);
            let past = self.previous_after_rest(&mut job, input, previous).await?;
            let slots = poses.numbers_mut(current_form(previous)).chunks_mut(width).zip(past.chunks(width));
            for ((slot, past), instance) in slots.zip(input.instances) {
                if instance.rig().is_some() {
                    slot.copy_from_slice(past);
                }
            }
        }
        Ok(poses)
    }

    /// Samples the rest pose, and gives what has become the previous form.
    async fn previous_after_rest(&self, job: &mut Job, input: Input<'_>, previous: Output) -> Result<Vec<f32>> {
        let at_rest = |instance: &Instance| Instance::rest(instance.rig).with_level(instance.level());
        job.write(&input.instances.iter().map(at_rest).collect::<Vec<_>>())?;
        self.submit(|encoder| job.record(encoder));
        self.read_async(job.page(previous, 0)?).await
    }

    /// Lists the first rig's instances past level 0.
    async fn judge_draw_list(&self, sampler: &Sampler, case: &Case, outcome: &mut Outcome) -> Result<()> {
        let (input, rig) = (case.input(), RigId(0));
        let (list, count) = (self.storage(&vec![0u32; input.instances.len()])?, self.storage(&[0u32])?);
        let job = self.job_for(sampler, input, &case.poisoned(|_| true)?).largest_tiles(case.largest_tiles);
        let mut job = job.draw_list(rig, 1.., list.slice(..), count.slice(..)).build()?;
        job.write(input)?;
        self.submit(|encoder| job.record(encoder));
        let mut listed: Vec<u32> = self.read_async(list.slice(..)).await?;
        listed.truncate(self.read_async::<u32>(count.slice(..)).await?[0] as usize);
        listed.sort_unstable();
        let wanted = (0..).zip(input.instances).filter(|(_, instance)| instance.rig == rig && instance.level() > 0);
        let is_wrong = !wanted.map(|(index, _)| index).eq(listed);
        outcome
            .record(&case.name, is_wrong.into(), 0.0, || Finding { check: "draw list".into(), ..Finding::default() });
        Ok(())
    }

    async fn judge_clocks(&self, case: &Case, mut crowd: Crowd, outcome: &mut Outcome) -> Result<()> {
        let mut buffers = CrowdBuffers::with_kernels(&self.kernels, self.queue(), &crowd, crowd.capacity())?;
        buffers.upload(&mut crowd)?;
        self.submit(|encoder| buffers.record(encoder));
        let instances: Vec<Instance> = self.read_async(buffers.instances()).await?;
        let layers: Vec<Layer> = self.read_async(buffers.layers()).await?;
        outcome.judge_records(case, &instances, &layers);
        if buffers.goals().is_some() {
            // Its goals and poses lie elsewhere than the CPU's do, so they are judged by what they give.
            let mut poses = case.poisoned(|_| true)?;
            let job = self.job_for(&self.sampler(&case.bank)?, case.input(), &poses).largest_tiles(case.largest_tiles);
            self.sample_into(&job.crowd(&buffers).build()?, &mut poses).await?;
            outcome.judge_poses(case, &poses, Arithmetic::Wgsl)?;
        }
        Ok(())
    }
}

/// The output whose past another keeps.
fn current_form(previous: Output) -> Output {
    if let Stage::History { of } = previous.description().stage { of } else { previous }
}
