//! Compiling kernels, once each.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use wgpu::{BindGroup, BindGroupLayout, BufferBindingType, ComputePipeline, Device};

use super::region::Region;
use crate::gpu::Resources;
use crate::gpu::source::{self, Kernel, Needs};

pub(super) const UNIFORM: BufferBindingType = BufferBindingType::Uniform;
pub(super) const READ: BufferBindingType = BufferBindingType::Storage { read_only: true };
pub(super) const WRITE: BufferBindingType = BufferBindingType::Storage { read_only: false };

/// The pipelines of one device.
#[derive(Debug)]
pub(super) struct Kernels {
    pub device: Device,
    pub bank_layout: BindGroupLayout,
    pipelines: Mutex<HashMap<(Kernel, Resources, Needs), ComputePipeline>>,
}

impl Kernels {
    pub fn new(device: &Device) -> Self {
        let bank_layout = layout(device, (0..).zip([UNIFORM, READ, READ]));
        Self { device: device.clone(), bank_layout, pipelines: Mutex::default() }
    }

    pub fn job_layout(&self, resources: Resources) -> BindGroupLayout {
        let storage = resources.iter().map(|each| (each.binding(), if each.is_written() { WRITE } else { READ }));
        layout(&self.device, [(0, UNIFORM), (1, UNIFORM)].into_iter().chain(storage))
    }

    pub fn pipeline(&self, kernel: Kernel, resources: Resources, needs: Needs) -> ComputePipeline {
        let compile = || {
            let layouts = [Some(&self.bank_layout), Some(&self.job_layout(resources))];
            compile(&self.device, &format!("throng {kernel:?}"), &source::kernel(kernel, resources, needs), &layouts)
        };
        lock(&self.pipelines).entry((kernel, resources, needs)).or_insert_with(compile).clone()
    }
}

/// Nothing here is left half changed by a panic, so a poisoned lock is still good.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn layout(device: &Device, bindings: impl IntoIterator<Item = (u32, BufferBindingType)>) -> BindGroupLayout {
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    };
    let entries: Vec<_> = bindings.into_iter().map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("throng"), entries: &entries })
}

pub(super) fn bind<'a>(
    device: &Device,
    layout: &BindGroupLayout,
    regions: impl IntoIterator<Item = (u32, &'a Region)>,
) -> BindGroup {
    let entries: Vec<_> = regions.into_iter().map(|(binding, region)| region.binding(binding)).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: Some("throng"), layout, entries: &entries })
}

pub(super) fn compile(
    device: &Device,
    label: &str,
    source: &str,
    layouts: &[Option<&BindGroupLayout>],
) -> ComputePipeline {
    let label = Some(label);
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: layouts, immediate_size: 0 };
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: Some(&device.create_pipeline_layout(&layout)),
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
        entry_point: Some("main"),
        // The kernels write workgroup memory before they read it.
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[],
            zero_initialize_workgroup_memory: false,
        },
        cache: None,
    })
}

/// A small kernel with one bind group of its own.
#[derive(Debug)]
pub(super) struct Helper {
    pipeline: ComputePipeline,
    group: BindGroup,
}

impl Helper {
    pub fn new(device: &Device, label: &str, source: &str, bindings: &[(BufferBindingType, &Region)]) -> Self {
        let layout = layout(device, (0..).zip(bindings.iter().map(|(ty, _)| *ty)));
        Self {
            pipeline: compile(device, label, source, &[Some(&layout)]),
            group: bind(device, &layout, (0..).zip(bindings.iter().map(|(_, region)| *region))),
        }
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>, [x, y]: [u32; 2]) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        pass.dispatch_workgroups(x, y, 1);
    }
}
