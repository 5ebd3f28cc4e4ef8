//! Timing one compute pass.

use std::time::{Duration, Instant};

use throng::wgpu_31::{Headless, wgpu};
use wgpu::{BufferUsages, ComputePass};

use super::timing::by_wall_clock;
use crate::Result;
use crate::backend::wait;

/// A GPU that has been idle runs slowly until it has been busy for about this long.
const WARMING: Duration = Duration::from_millis(200);
/// A submission of this many frames keeps it busy however small they are.
const MOST_WARMING_FRAMES: usize = 256;

/// Times a compute pass by the GPU's own clock where it has one, and else from submitting to finishing.
pub struct Clock<'a> {
    gpu: &'a Headless,
    queries: Option<(wgpu::QuerySet, wgpu::Buffer)>,
}

impl<'a> Clock<'a> {
    pub fn new(gpu: &'a Headless) -> Self {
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

    /// `timestamps` or `wall`.
    pub fn name(&self) -> &'static str {
        if self.queries.is_some() { "timestamps" } else { "wall" }
    }

    /// Keeps the device busy with a frame until its clocks have risen.
    pub fn warm_up(&self, record: impl Fn(&mut ComputePass)) -> Result {
        let (start, mut frames) = (Instant::now(), 1);
        while start.elapsed() < WARMING {
            self.time(|pass| (0..frames).for_each(|_| record(pass)))?;
            frames = (2 * frames).min(MOST_WARMING_FRAMES);
        }
        Ok(())
    }

    pub fn time(&self, record: impl FnOnce(&mut ComputePass)) -> Result<Duration> {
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
