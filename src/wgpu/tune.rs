//! Finding the shape that is fastest for one job on one device.
//!
//! The shapes are timed alternately, so that a busy moment or a rising clock falls on all alike, and each is judged by its best
//! round. A round is as many frames as it takes for the cost of submitting and waiting not to hide theirs. It is timed
//! from outside, which needs no feature of the device.

use std::time::Duration;

use web_time::Instant;

use super::dispatches::Dispatches;
use super::region::Region;
use super::wgpu::{self, BufferUsages};
use super::{Job, limits, wait};
use crate::error::{Result, ensure};
use crate::gpu::Shape;
use crate::gpu::plan::{Plan, PlanRequest};

const ROUNDS: usize = 5;
const ROUND_LENGTH: Duration = Duration::from_millis(10);
const MOST_FRAMES_PER_ROUND: u32 = 64;
/// Another shape must take less than this share of the job's own time, so that noise does not choose.
const WORTH_CHANGING: f64 = 0.97;
/// A shape that takes this many times as long as the best is timed no further.
const HOPELESS: u32 = 3;

impl Job {
    /// Times every shape that can run this job on its device, switches the job to the fastest, and returns that. Store
    /// its [name](Shape::name) for [`JobBuilder::shape`](super::JobBuilder::shape), to spare later runs the wait.
    ///
    /// It samples the job's present records, so first write some that are like a real frame's, or run a crowd's pass
    /// and your culling once. It compiles each shape, and submits and waits for up to several hundred whole frames, so
    /// call it while loading. Afterwards every instance is [without a past](Self::forget_previous).
    ///
    /// # Errors
    /// If the job has no instances to sample, or the device fails.
    pub async fn tune_async(&mut self) -> Result<Shape> {
        let has_work = match &self.follower {
            Some(crowd) => crowd.has_seen_instances(),
            None => self.count > 0 || self.buffers.visible_count.is_some(),
        };
        ensure!(has_work, Empty, "the job has no instances to time: write its records, or upload its crowd, first");
        let rivals = self.rivals()?;
        let times = self.best_times(&rivals).await?;
        self.switch_to_fastest(rivals, &times);
        self.forget_every_past();
        Ok(self.shape())
    }

    /// The blocking form of [`tune_async`](Self::tune_async).
    ///
    /// # Errors
    /// As for that.
    #[cfg(not(target_family = "wasm"))]
    pub fn tune(&mut self) -> Result<Shape> {
        pollster::block_on(self.tune_async())
    }

    /// The job in each other shape that can run it, on the same buffers.
    fn rivals(&self) -> Result<Vec<Dispatches>> {
        let shared = &self.dispatches.shared;
        let mut rivals = Vec::new();
        for &shape in Shape::ALL {
            if shape != self.shape() && shape.supports(self.request.slot, self.request.blends()) {
                let request = PlanRequest { shape: Some(shape), ..self.request.clone() };
                let plan = Plan::new(&request, limits::for_planning(&shared.kernels.device))?;
                rivals.push(Dispatches::new(shared, plan, &self.buffers, self.count)?);
            }
        }
        Ok(rivals)
    }

    /// `times` has the job's own, and then each rival's.
    fn switch_to_fastest(&mut self, mut rivals: Vec<Dispatches>, times: &[Duration]) {
        if let Some(faster) = worth_changing_to(times[0], &times[1..]) {
            self.dispatches = rivals.swap_remove(faster);
        }
    }

    /// After several frames of the same records, every slot's two palettes are equal, which is what a zeroed occupant says.
    fn forget_every_past(&self) {
        for occupants in self.buffers.occupants() {
            let shared = &self.dispatches.shared;
            let mut encoder = shared.kernels.device.create_command_encoder(&Default::default());
            encoder.clear_buffer(&occupants.buffer, 0, None);
            shared.queue.submit([encoder.finish()]);
        }
    }

    /// The best time for a frame of the job's own shape, and then of each rival.
    async fn best_times(&self, rivals: &[Dispatches]) -> Result<Vec<Duration>> {
        let contenders: Vec<_> = [&self.dispatches].into_iter().chain(rivals).collect();
        let mut best = Vec::new();
        for dispatches in &contenders {
            // A driver may finish compiling in a kernel's first frame.
            self.time_frames(dispatches, 1).await?;
            best.push(self.time_frames(dispatches, 1).await?);
        }
        for _ in 0..ROUNDS {
            let fastest = best.iter().min().copied().unwrap_or_default();
            let frames = (ROUND_LENGTH.div_duration_f64(fastest) as u32).clamp(1, MOST_FRAMES_PER_ROUND);
            for (dispatches, best) in contenders.iter().zip(&mut best) {
                if *best <= ROUND_LENGTH.max(fastest * HOPELESS) {
                    *best = (self.time_frames(dispatches, frames).await? / frames).min(*best);
                }
            }
        }
        Ok(best)
    }

    async fn time_frames(&self, dispatches: &Dispatches, frames: u32) -> Result<Duration> {
        let (device, queue) = (&dispatches.shared.kernels.device, &dispatches.shared.queue);
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let marker = Region::zeroed(device, "throng tuning", wgpu::MAP_ALIGNMENT, usage)?;
        let mut encoder = device.create_command_encoder(&Default::default());
        for _ in 0..frames {
            dispatches.record_in(&mut encoder.begin_compute_pass(&Default::default()), self.next_side());
        }
        // The marker can be mapped only once this submission is done.
        encoder.clear_buffer(&marker.buffer, 0, None);
        let commands = encoder.finish();
        let start = Instant::now();
        queue.submit([commands]);
        wait::map(device, &marker).await?;
        Ok(start.elapsed())
    }
}

/// The index of the fastest of `others`, if it is clearly faster than the job's `own` shape.
fn worth_changing_to(own: Duration, others: &[Duration]) -> Option<usize> {
    let (index, &fastest) = others.iter().enumerate().min_by_key(|&(_, time)| time)?;
    (fastest < own.mul_f64(WORTH_CHANGING)).then_some(index)
}

#[cfg(test)]
mod tests {
    use super::super::Headless;
    use super::*;
    use crate::{
        Bank, Clip, Instance, Interpolation, Kind, Matrix3x4, Node, Output, Rig, Skin, Target, Track, Transform,
    };

    #[test]
    fn the_fastest_shape_is_taken_unless_it_is_within_noise_of_the_jobs_own() {
        let choice =
            |others: [u64; 2]| worth_changing_to(Duration::from_millis(100), &others.map(Duration::from_millis));
        assert_eq!([choice([90, 80]), choice([80, 300]), choice([99, 300])], [Some(1), Some(0), None]);
    }

    #[test]
    fn a_job_switches_to_whichever_shape_is_fastest_and_then_samples_rightly() {
        let Some(gpu) = Headless::for_test() else { return };
        // One joint, whose X is the clip's time.
        let rig = Rig::new([Node::new("joint", None, Transform::IDENTITY)]).unwrap().with_skin(Skin::new([0])).unwrap();
        let keys = [0.0, 0.0, 0.0, 8.0, 0.0, 0.0];
        let slide = Track::new(Target::Translation(0.into()), Kind::Vec3, Interpolation::Linear, [0.0, 8.0], keys);
        let mut bank = Bank::builder();
        let rig = bank.add_rig(&rig).unwrap();
        let clip = bank.add_clip(rig, &Clip::new("slide").with_tracks([slide.unwrap()])).unwrap();
        let sampler = gpu.sampler(&bank.build().unwrap()).unwrap();
        let mut job = sampler.job(100).shape(Shape::Cooperative).output(Output::Palette).build().unwrap();

        for (fastest, time) in [(Shape::Serial, 1.0), (Shape::TiledWide, 2.0), (Shape::Cooperative, 3.0)] {
            job.write(&[Instance::new(rig, clip, time); 100]).unwrap();
            let rivals = job.rivals().unwrap();
            let shapes = [job.shape()].into_iter().chain(rivals.iter().map(|rival| rival.plan.shape));
            let times: Vec<_> =
                shapes.map(|shape| Duration::from_millis(if shape == fastest { 1 } else { 2 })).collect();
            job.switch_to_fastest(rivals, &times);
            assert_eq!(job.shape(), fastest);

            gpu.submit(|encoder| job.record(encoder));
            let palettes: Vec<Matrix3x4> = gpu.read(job.page(Output::Palette, 0).unwrap()).unwrap();
            assert_eq!(palettes, [Transform::from_translation([time, 0.0, 0.0]).to_matrix(); 100], "{fastest:?}");
        }
    }
}
