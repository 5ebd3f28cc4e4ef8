//! Compiling kernels, once each.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::region::Region;
use super::wgpu::{self, BindGroup, BindGroupLayout, BufferBindingType, ComputePipeline, Device};
use crate::gpu::kernel::Variant;
use crate::gpu::{Resources, source};

pub(super) const UNIFORM: BufferBindingType = BufferBindingType::Uniform;
pub(super) const READ: BufferBindingType = BufferBindingType::Storage { read_only: true };
pub(super) const WRITE: BufferBindingType = BufferBindingType::Storage { read_only: false };

/// The pipelines of one device.
#[derive(Debug)]
pub(super) struct Kernels {
    pub device: Device,
    pub bank_layout: BindGroupLayout,
    variants: Pipelines<Variant>,
    /// By their sources and entry points.
    helpers: Pipelines<(String, &'static str)>,
    /// Changes every source before it is compiled, to stand in for another GPU.
    #[cfg(test)]
    pub rewrite: Option<Rewrite>,
}

#[cfg(test)]
pub(super) struct Rewrite(pub Box<dyn Fn(String) -> String + Send + Sync>);

#[cfg(test)]
impl std::fmt::Debug for Rewrite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Rewrite")
    }
}

/// A small kernel with one bind group of its own.
#[derive(Clone, Copy)]
pub(super) struct Program {
    pub label: &'static str,
    pub source: fn() -> String,
    pub entry: &'static str,
}

/// A binding's number, type and contents.
pub(super) type Binding<'a> = (u32, BufferBindingType, &'a Region);

impl Kernels {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            bank_layout: layout(device, (0..).zip([UNIFORM, READ, READ])),
            variants: Pipelines(Mutex::default()),
            helpers: Pipelines(Mutex::default()),
            #[cfg(test)]
            rewrite: None,
        }
    }

    pub fn job_layout(&self, resources: Resources) -> BindGroupLayout {
        let storage =
            resources.bindings().map(|(binding, each)| (binding, if each.is_written() { WRITE } else { READ }));
        layout(&self.device, [(0, UNIFORM), (1, UNIFORM)].into_iter().chain(storage))
    }

    pub fn pipeline(&self, variant: Variant) -> ComputePipeline {
        self.variants.get(variant, || {
            let layouts = [Some(&self.bank_layout), Some(&self.job_layout(variant.resources))];
            self.compile(&format!("throng {:?}", variant.kernel), source::kernel(variant), "main", &layouts)
        })
    }

    /// A program with its bindings, whose numbers and types must be the same at every call.
    pub(super) fn helper(&self, program: Program, bindings: &[Binding<'_>]) -> Helper {
        let layout = layout(&self.device, bindings.iter().map(|&(binding, ty, _)| (binding, ty)));
        let source = (program.source)();
        let compile = || self.compile(program.label, source.clone(), program.entry, &[Some(&layout)]);
        Helper {
            pipeline: self.helpers.get((source.clone(), program.entry), compile),
            group: bind(&self.device, &layout, bindings.iter().map(|&(binding, _, region)| (binding, region))),
            layout,
        }
    }

    pub fn compile(
        &self,
        label: &str,
        source: String,
        entry: &str,
        layouts: &[Option<&BindGroupLayout>],
    ) -> ComputePipeline {
        #[cfg(test)]
        let source = if let Some(Rewrite(rewrite)) = &self.rewrite { rewrite(source) } else { source };
        let (device, label, source) = (&self.device, Some(label), wgpu::ShaderSource::Wgsl(source.into()));
        let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: layouts, immediate_size: 0 };
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layout)),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: Some(entry),
            // The kernels write workgroup memory before they read it.
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        })
    }

    /// How many forms of the job kernels have been compiled.
    #[cfg(test)]
    pub fn variant_count(&self) -> usize {
        lock(&self.variants.0).len()
    }
}

/// A cache that is locked only to find an entry. Compiling can take seconds, and holds up nobody but those who want
/// that same pipeline.
#[derive(Debug)]
struct Pipelines<K>(Mutex<HashMap<K, Arc<OnceLock<ComputePipeline>>>>);

impl<K: Eq + Hash> Pipelines<K> {
    fn get(&self, key: K, compile: impl FnOnce() -> ComputePipeline) -> ComputePipeline {
        let entry = lock(&self.0).entry(key).or_default().clone();
        entry.get_or_init(compile).clone()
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

/// The workgroups of a dispatch.
#[derive(Debug)]
pub(super) enum Groups {
    Direct([u32; 2]),
    /// Where the GPU writes their numbers.
    Indirect(Region),
}

impl Groups {
    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>) {
        match self {
            &Self::Direct([x, y]) => pass.dispatch_workgroups(x, y, 1),
            Self::Indirect(arguments) => pass.dispatch_workgroups_indirect(&arguments.buffer, arguments.offset),
        }
    }
}

/// A [`Program`] with its bind group.
#[derive(Debug)]
pub(super) struct Helper {
    pipeline: ComputePipeline,
    layout: BindGroupLayout,
    group: BindGroup,
}

impl Helper {
    /// Gives it other buffers, of the same numbers and types.
    pub fn rebind(&mut self, device: &Device, bindings: &[Binding<'_>]) {
        self.group = bind(device, &self.layout, bindings.iter().map(|&(binding, _, region)| (binding, region)));
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>, [x, y]: [u32; 2]) {
        self.set(pass);
        pass.dispatch_workgroups(x, y, 1);
    }

    pub fn dispatch_over(&self, pass: &mut wgpu::ComputePass<'_>, groups: &Groups) {
        self.set(pass);
        groups.dispatch(pass);
    }

    fn set(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
    }
}
