use bytemuck::cast_slice;
use throng::Output;
use throng::glam::Vec3;
use throng::glam::camera::rh::{proj::directx::perspective, view::look_at_mat4};
use throng::wgpu_31::{CrowdSampler, Draw, Views, wgpu};
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use super::{Result, herd::Herd, load::Fox};

const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;
const GRASS: wgpu::Color = wgpu::Color { r: 0.16, g: 0.25, b: 0.12, a: 1.0 };

pub struct Painter {
    sampler: CrowdSampler,
    pipeline: wgpu::RenderPipeline,
    /// One for each of the sampler's draws.
    bindings: Vec<wgpu::BindGroup>,
    camera: wgpu::Buffer,
    vertices: [wgpu::Buffer; 3],
    indices: wgpu::Buffer,
}

impl Painter {
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        format: wgpu::TextureFormat,
        fox: &Fox,
        herd: &Herd,
    ) -> Result<Self> {
        // throng's part: what turns the crowd's clocks into palettes and draws.
        let mut sampler = CrowdSampler::with_culling(device, queue, &herd.crowd, |job| job.output(Output::Palette))?;
        sampler.set_drawable(fox.rig, &fox.drawable)?;

        // The rest is plain wgpu.
        let mesh = fox.meshes.first().ok_or("the file has no mesh")?;
        let skinning = mesh.skinning.as_ref().ok_or("its first mesh is not skinned")?;
        let buffer =
            |contents, usage| device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage });
        let vertices = [cast_slice(&mesh.positions), cast_slice(&skinning.joints), cast_slice(&skinning.weights)];
        let camera = buffer(&[0; 64], BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let pipeline = pipeline(device, format);
        let vertices = vertices.map(|bytes| buffer(bytes, BufferUsages::VERTEX));
        let indices = buffer(cast_slice(&mesh.triangles), BufferUsages::INDEX);
        Ok(Self { sampler, pipeline, bindings: Vec::new(), camera, vertices, indices })
    }

    fn bind(&self, device: &wgpu::Device, draw: Draw) -> Result<wgpu::BindGroup> {
        let mut entries = Vec::new();
        for (binding, slice) in (0..).zip([draw.list(), draw.output(Output::Palette)?, self.camera.slice(..)]) {
            let resource = slice.try_into().map_err(|_| "a buffer is empty")?;
            entries.push(wgpu::BindGroupEntry { binding, resource });
        }
        let layout = &self.pipeline.get_bind_group_layout(0);
        Ok(device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }))
    }

    pub fn draw(
        &mut self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        herd: &mut Herd,
        target: &wgpu::Texture,
    ) -> Result<()> {
        let projection = perspective(0.7, target.width() as f32 / target.height() as f32, 0.5, 200.0);
        let camera = projection * look_at_mat4(Vec3::new(36.0, 5.0, 40.0), Vec3::new(27.0, 0.0, 31.0), Vec3::Y);
        queue.write_buffer(&self.camera, 0, cast_slice(&camera.to_cols_array()));

        // throng's part: place everyone, cull them and sample them. It says when there are new buffers to bind.
        let mut encoder = device.create_command_encoder(&Default::default());
        self.sampler.set_views(&Views::new(camera.to_cols_array_2d(), target.height() as f32))?;
        self.sampler.placements_mut(&herd.crowd).copy_from_slice(&herd.placements[..herd.crowd.slot_count()]);
        if self.sampler.record(&mut herd.crowd, &mut encoder)? {
            self.bindings = self.sampler.draws().map(|draw| self.bind(device, draw)).collect::<Result<_>>()?;
        }

        // A game would keep this from frame to frame.
        let depth = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: target.size(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: DEPTH,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Clear(GRASS), store: wgpu::StoreOp::Store },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth.create_view(&Default::default()),
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Discard }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        for (slot, buffer) in (0..).zip(&self.vertices) {
            pass.set_vertex_buffer(slot, buffer.slice(..));
        }
        pass.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
        for (draw, bindings) in self.sampler.draws().zip(&self.bindings) {
            pass.set_bind_group(0, bindings, &[]);
            let first_mesh = draw.arguments().next().ok_or("the file has no mesh")?;
            pass.draw_indexed_indirect(first_mesh.buffer(), first_mesh.offset());
        }
        drop(pass);
        queue.submit([encoder.finish()]);
        Ok(())
    }
}

fn pipeline(device: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
    let source = [throng::wgsl::SKINNING, include_str!("draw.wgsl")].concat();
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let attributes = wgpu::vertex_attr_array![0 => Float32x3, 1 => Uint16x4, 2 => Float32x4];
    // Each attribute has a buffer of its own.
    let attributes = attributes.map(|attribute| [wgpu::VertexAttribute { offset: 0, ..attribute }]);
    let buffers = &attributes.each_ref().map(|attributes| {
        let array_stride = attributes[0].format.size();
        Some(wgpu::VertexBufferLayout { array_stride, step_mode: wgpu::VertexStepMode::Vertex, attributes })
    });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        primitive: Default::default(),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}
