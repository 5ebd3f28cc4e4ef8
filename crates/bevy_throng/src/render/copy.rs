//! Copying many short runs between two buffers in one dispatch.

use bevy::prelude::*;
use bevy::render::renderer::RenderDevice;
use bytemuck::{Pod, Zeroable, cast_slice};
use throng::wgpu_30::wgpu;

use super::job::Gpu;

/// The most workgroups that every device allows along one axis.
const ROW: usize = 65_535;

/// In 4-byte words.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Run {
    source: u32,
    destination: u32,
    length: u32,
}

impl Run {
    pub fn new(source: usize, destination: usize, length: usize) -> Self {
        Self { source: source as u32, destination: destination as u32, length: length as u32 }
    }
}

#[derive(Resource)]
pub(super) struct Copier {
    pipeline: wgpu::ComputePipeline,
    /// Room for the runs of each of a frame's copies.
    lists: Vec<Option<wgpu::Buffer>>,
}

impl FromWorld for Copier {
    fn from_world(world: &mut World) -> Self {
        let (device, label) = (world.resource::<RenderDevice>().wgpu_device(), Some("throng copy"));
        let source = wgpu::ShaderSource::Wgsl(include_str!("copy.wgsl").into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: None,
            compilation_options: default(),
            cache: None,
        });
        Self { pipeline, lists: Vec::new() }
    }
}

impl Copier {
    /// Records a copy. Each of one frame's needs its own `number`, counting from 0.
    pub fn record(
        &mut self,
        gpu: Gpu<'_>,
        encoder: &mut wgpu::CommandEncoder,
        number: usize,
        runs: &[Run],
        [source, destination]: [&wgpu::Buffer; 2],
    ) {
        let Some(size) = wgpu::BufferSize::new(size_of_val(runs) as u64) else { return };
        let (device, label) = (gpu.device.wgpu_device(), Some("throng copy"));
        self.lists.resize(self.lists.len().max(number + 1), None);
        self.lists[number].take_if(|list| list.size() < size.get());
        let list = self.lists[number].get_or_insert_with(|| {
            let (size, usage) =
                (size.get().next_power_of_two(), wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST);
            device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
        });
        gpu.queue.write_buffer(list, 0, cast_slice(runs));

        let listed = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: list, offset: 0, size: Some(size) });
        let entries = &[
            wgpu::BindGroupEntry { binding: 0, resource: listed },
            wgpu::BindGroupEntry { binding: 1, resource: source.as_entire_binding() },
            wgpu::BindGroupEntry { binding: 2, resource: destination.as_entire_binding() },
        ];
        let layout = &self.pipeline.get_bind_group_layout(0);
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout, entries });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes: None });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(runs.len().min(ROW) as u32, runs.len().div_ceil(ROW) as u32, 1);
    }
}
