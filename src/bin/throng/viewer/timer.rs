//! Reading a frame's GPU time and visible count some frames later, so that nothing waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use throng::wgpu_31::wgpu;
use wgpu::{Buffer, BufferUsages};

pub struct Timer {
    queries: Option<wgpu::QuerySet>,
    resolved: Buffer,
    /// Two timestamps and the count.
    readback: Buffer,
    is_reading: bool,
    is_ready: Arc<AtomicBool>,
    nanoseconds_a_tick: f32,
    pub milliseconds: Option<f32>,
    pub visible: u32,
}

impl Timer {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let buffer = |usage| {
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 24, usage, mapped_at_creation: false })
        };
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        Self {
            queries: device
                .features()
                .contains(wgpu::Features::TIMESTAMP_QUERY)
                .then(|| device.create_query_set(&descriptor)),
            resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readback: buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST),
            is_reading: false,
            is_ready: Arc::default(),
            nanoseconds_a_tick: queue.get_timestamp_period(),
            milliseconds: None,
            visible: 0,
        }
    }

    pub fn timestamps(&self) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        let query_set = self.queries.as_ref()?;
        Some(wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        })
    }

    /// Takes the last reading if it has come, and asks for this frame's if none is on its way.
    pub fn record(&mut self, encoder: &mut wgpu::CommandEncoder, visible_count: &Buffer) {
        if self.is_ready.swap(false, Ordering::Acquire) {
            if let Ok(bytes) = self.readback.get_mapped_range(..) {
                let [start, end, visible]: [u64; 3] = bytemuck::pod_read_unaligned(&bytes);
                self.milliseconds =
                    self.queries.as_ref().map(|_| end.saturating_sub(start) as f32 * self.nanoseconds_a_tick / 1e6);
                self.visible = visible as u32;
            }
            self.readback.unmap();
            self.is_reading = false;
        }
        if !std::mem::replace(&mut self.is_reading, true) {
            if let Some(queries) = &self.queries {
                encoder.resolve_query_set(queries, 0..2, &self.resolved, 0);
                encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readback, 0, 16);
            }
            encoder.copy_buffer_to_buffer(visible_count, 0, &self.readback, 16, 4);
            let is_ready = self.is_ready.clone();
            encoder.map_buffer_on_submit(&self.readback, wgpu::MapMode::Read, .., move |result| {
                is_ready.store(result.is_ok(), Ordering::Release)
            });
        }
    }
}
