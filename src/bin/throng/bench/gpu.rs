//! `gpu` in each shape, `gpu-baseline` and `gpu-floor`, all writing the same pages.

use std::time::Duration;

use throng::Output;
use throng::wgpu_31::{Headless, Job, Shape, wgpu};
use wgpu::{BufferUsages, ComputePass};

use super::baseline::{self, Yardstick};
use super::report::Measurement;
use super::timing::{by_wall_clock, in_turn};
use super::workload::{ALLOWED_ERROR, Workload};
use crate::backend::{read_palette, wait};
use crate::{Result, console};

/// The baseline's `acos` and `sin` are as rough as the driver makes them.
const ALLOWED_BASELINE_ERROR: f32 = 2e-2;

pub fn measure(gpu: &Headless, workload: &Workload) -> Result<Vec<Measurement>> {
    let (bank, count) = (&workload.character.bank, workload.instances.len());
    let describe =
        gpu.sampler(bank)?.job(count).layers(workload.layers.len()).page_limit(baseline::page_limit(gpu, workload));
    let mut chosen = describe.clone().output(Output::Palette).build()?;
    let upload = in_turn(1, |_| {
        by_wall_clock(|| {
            chosen.write(workload.input())?;
            gpu.submit(|_| {});
            wait(gpu)
        })
    })?[0];
    let pages = (0..chosen.layout().page_count())
        .map(|page| chosen.page(Output::Palette, page))
        .collect::<Result<Vec<_>, _>>()?;
    let mut jobs: Vec<Job> = Vec::new();
    for &shape in Shape::ALL.iter().filter(|shape| shape.supports(bank.slot_size(), workload.layer_count > 1)) {
        let mut job = describe.clone().shape(shape).output_buffers(Output::Palette, &pages).build()?;
        job.write(workload.input())?;
        jobs.push(job);
    }
    let yardsticks = [Yardstick::baseline(gpu, workload, chosen.layout(), &pages), Yardstick::floor(gpu, &pages)];
    let (baseline, floor, clock) = (jobs.len(), jobs.len() + 1, Clock::new(gpu));
    let frame = |contender: usize| {
        clock.time(|pass| match jobs.get(contender) {
            Some(job) => job.record_in(pass),
            None => yardsticks[contender - jobs.len()].record_in(pass),
        })
    };
    let timings = in_turn(floor + 1, frame)?;
    let readback = by_wall_clock(|| pages.iter().try_for_each(|&page| Ok(gpu.read::<u32>(page).map(drop)?)))?;

    let result = |name, contender: usize, allowed: Option<f32>| -> Result<Measurement> {
        let mut result = Measurement::new(name, gpu.adapter(), workload, timings[contender], Some(timings[floor]));
        // The floor goes first, to wipe out the last answers.
        frame(floor).and(frame(contender))?;
        result.max_error = allowed
            .map(|allowed| workload.check(name, allowed, |index| read_palette(gpu, &chosen, index)))
            .transpose()?;
        result.clock = if clock.queries.is_some() { "timestamps" } else { "wall" };
        result.details.shape = jobs.get(contender).map(|job| job.shape().name());
        Ok(result)
    };
    let shapes = (0..jobs.len()).map(|job| result("gpu", job, Some(ALLOWED_ERROR))).collect::<Result<Vec<_>>>()?;
    let mut ours = shapes[jobs.iter().position(|job| job.shape() == chosen.shape()).unwrap_or_default()].clone();
    (ours.details.upload_ms, ours.details.readback_ms) =
        (Some(upload.ms_per_frame), Some(readback.as_secs_f64() * 1e3));
    ours.details.shapes = shapes;
    // On a large rig, the baseline's one long invocation can outrun a software driver's limit on loops.
    let baseline = result("gpu-baseline", baseline, Some(ALLOWED_BASELINE_ERROR));
    let baseline = baseline.inspect_err(|cause| console::note(format_args!("warning: {cause}, so it is left out")));
    Ok([Some(ours), baseline.ok(), Some(result("gpu-floor", floor, None)?)].into_iter().flatten().collect())
}

/// Times a compute pass by the GPU's own clock where it has one, and else from submitting to finishing.
struct Clock<'a> {
    gpu: &'a Headless,
    queries: Option<(wgpu::QuerySet, wgpu::Buffer)>,
}

impl<'a> Clock<'a> {
    fn new(gpu: &'a Headless) -> Self {
        let device = gpu.device();
        let queries = device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
            let set = device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: 2,
            });
            let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
            (
                set,
                device.create_buffer(&wgpu::BufferDescriptor {
                    label: None,
                    size: 16,
                    usage,
                    mapped_at_creation: false,
                }),
            )
        });
        Self { gpu, queries }
    }

    fn time(&self, record: impl FnOnce(&mut ComputePass)) -> Result<Duration> {
        let timestamp_writes = self.queries.as_ref().map(|(query_set, _)| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let wall = by_wall_clock(|| {
            self.gpu.submit(|encoder| {
                record(&mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }))
            });
            wait(self.gpu)
        })?;
        let Some((set, buffer)) = &self.queries else { return Ok(wall) };
        self.gpu.submit(|encoder| encoder.resolve_query_set(set, 0..2, buffer, 0));
        let stamps: Vec<u64> = self.gpu.read(buffer.slice(..))?;
        let nanoseconds =
            stamps[1].saturating_sub(stamps[0]) as f64 * f64::from(self.gpu.queue().get_timestamp_period());
        Ok(if nanoseconds > 0.0 { Duration::from_secs_f64(nanoseconds / 1e9) } else { wall })
    }
}
