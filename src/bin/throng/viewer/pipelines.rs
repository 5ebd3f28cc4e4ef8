//! The viewer's shaders and layouts.

use throng::wgpu_31::wgpu;
use wgpu::{BindGroupLayout, BindingType, BufferBindingType, Device, RenderPipeline, ShaderStages, TextureFormat};

use super::geometry::Vertex;

pub const SAMPLES: u32 = 4;
pub const DEPTH: TextureFormat = TextureFormat::Depth32Float;

pub struct Pipelines {
    pub ground: RenderPipeline,
    pub shadows: RenderPipeline,
    pub bodies: RenderPipeline,
    pub draw_layout: BindGroupLayout,
    pub material_layout: BindGroupLayout,
}

impl Pipelines {
    pub fn new(device: &Device, format: TextureFormat) -> Self {
        let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        let (uniform, storage) = (
            buffer(BufferBindingType::Uniform),
            (ShaderStages::VERTEX, buffer(BufferBindingType::Storage { read_only: true })),
        );
        let draw_layout = layout(
            device,
            &[
                (ShaderStages::VERTEX_FRAGMENT, uniform),
                (ShaderStages::VERTEX, uniform),
                storage,
                storage,
                storage,
                storage,
                storage,
                storage,
                storage,
            ],
        );
        let texture = BindingType::Texture {
            sample_type: Default::default(),
            view_dimension: Default::default(),
            multisampled: false,
        };
        let sampler = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        let material_layout = layout(
            device,
            &[
                (ShaderStages::FRAGMENT, texture),
                (ShaderStages::FRAGMENT, sampler),
                (ShaderStages::VERTEX_FRAGMENT, uniform),
            ],
        );
        let bind_group_layouts = &[Some(&draw_layout), Some(&material_layout)];
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts,
            immediate_size: 0,
        });

        let source = [throng::wgsl::SKINNING, include_str!("../../../../shaders/viewer/draw.wgsl")].concat();
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let attributes = &wgpu::vertex_attr_array![
            0 => Float32x3, 1 => Float32x3, 2 => Float32x2, 3 => Float32x4, 4 => Uint32x4, 5 => Float32x4,
            6 => Uint32x3, 7 => Uint32x2, 8 => Uint32x2,
        ];
        let vertices = [Some(wgpu::VertexBufferLayout {
            array_stride: size_of::<Vertex>() as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes,
        })];
        let pipeline = |name: &str, buffers, is_solid: bool| {
            let (vertex, fragment) = (format!("{name}_vertex"), format!("{name}_fragment"));
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(name),
                layout: Some(&layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some(&vertex),
                    compilation_options: Default::default(),
                    buffers,
                },
                primitive: Default::default(),
                depth_stencil: Some(wgpu::DepthStencilState {
                    format: DEPTH,
                    depth_write_enabled: Some(is_solid),
                    depth_compare: Some(wgpu::CompareFunction::GreaterEqual),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: wgpu::MultisampleState {
                    count: SAMPLES,
                    alpha_to_coverage_enabled: is_solid,
                    ..Default::default()
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(&fragment),
                    compilation_options: Default::default(),
                    targets: &[Some(wgpu::ColorTargetState { write_mask: wgpu::ColorWrites::COLOR, ..format.into() })],
                }),
                multiview_mask: None,
                cache: None,
            })
        };
        let (ground, shadows, bodies) =
            (pipeline("ground", &[], false), pipeline("shadow", &vertices, false), pipeline("body", &vertices, true));
        Self { ground, shadows, bodies, draw_layout, material_layout }
    }
}

fn layout(device: &Device, entries: &[(ShaderStages, BindingType)]) -> BindGroupLayout {
    let entries = (0..).zip(entries).map(|(binding, &(visibility, ty))| wgpu::BindGroupLayoutEntry {
        binding,
        visibility,
        ty,
        count: None,
    });
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries.collect::<Vec<_>>(),
    })
}
