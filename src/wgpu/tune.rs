//! Finding the shape that is fastest for one job on one device.
//!
//! The shapes take turns, so that a busy moment or a rising clock falls on all alike, and each is judged by its best
//! round. A round is as many frames as it takes for the cost of submitting and waiting not to hide theirs. It is timed
//! from outside, which needs no feature of the device.

use std::time::Duration;

use web_time::Instant;

use super::dispatches::Dispatches;
use super::region::Region;
use super::wgpu::{self, BufferUsages};
use super::{Job, limits, wait};
use crate::error::{Result, ensure};
use crate::gpu::plan::{Plan, PlanRequest};
use crate::gpu::{Resource, Shape};

const ROUNDS: usize = 5;
const ROUND_LENGTH: Duration = Duration::from_millis(10);
const MOST_FRAMES_PER_ROUND: u32 = 64;
/// Another shape must take less than this share of the job's own time, so that noise does not choose.
const WORTH_CHANGING: f64 = 0.97;
/// A shape that takes this many times as long as the best is timed no further.
const HOPELESS: u32 = 3;

impl Job {
    /// Times every shape that can run this job on its device, switches the job to the fastest, and returns that. Keep
    /// the answer for [`JobBuilder::shape`](super::JobBuilder::shape), to spare later runs the wait.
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
        ensure!(has_work, Invalid, "the job has no instances to time: write its records, or upload its crowd, first");
        let shared = &self.dispatches.shared;
        let mut others = Vec::new();
        for &shape in Shape::ALL {
            if shape != self.shape() && shape.supports(self.request.slot, self.request.blends()) {
                let request = PlanRequest { shape: Some(shape), ..self.request.clone() };
                let plan = Plan::new(&request, limits::for_planning(&shared.kernels.device))?;
                others.push(Dispatches::new(shared, plan, &self.buffers, self.count)?);
            }
        }

        let contenders: Vec<_> = [&self.dispatches].into_iter().chain(&others).collect();
        let times = self.best_times(&contenders).await?;
        if let Some(faster) = worth_changing_to(times[0], &times[1..]) {
            self.dispatches = others.swap_remove(faster);
        }
        if let Some([occupants]) = self.buffers.regions(Resource::Occupants, 0) {
            // Every slot's two palettes are equal by now, which is what a zeroed occupant says.
            let shared = &self.dispatches.shared;
            let mut encoder = shared.kernels.device.create_command_encoder(&Default::default());
            encoder.clear_buffer(&occupants.buffer, 0, None);
            shared.queue.submit([encoder.finish()]);
        }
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

    /// Each contender's best time for a frame.
    async fn best_times(&self, contenders: &[&Dispatches]) -> Result<Vec<Duration>> {
        let mut best = Vec::new();
        for dispatches in contenders {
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
    use super::*;

    #[test]
    fn the_fastest_shape_is_taken_unless_it_is_within_noise_of_the_jobs_own() {
        let choice =
            |others: [u64; 2]| worth_changing_to(Duration::from_millis(100), &others.map(Duration::from_millis));
        assert_eq!([choice([90, 80]), choice([80, 300]), choice([99, 300])], [Some(1), Some(0), None]);
    }
}
