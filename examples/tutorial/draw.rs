use bytemuck::cast_slice;
use throng::Output;
use throng::glam::Vec3;
use throng::glam::camera::rh::{proj::directx::perspective, view::look_at_mat4};
use throng::wgpu_31::{CrowdBuffers, Job, Sampler, wgpu};
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use super::{Result, herd::Herd, load::Fox};

const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;
const GRASS: wgpu::Color = wgpu::Color { r: 0.16, g: 0.25, b: 0.12, a: 1.0 };

pub struct Painter {
    buffers: CrowdBuffers,
    job: Job,
    pipeline: wgpu::RenderPipeline,
    bindings: wgpu::BindGroup,
    camera: wgpu::Buffer,
    vertices: [wgpu::Buffer; 3],
    indices: wgpu::Buffer,
    index_count: u32,
}

impl Painter {
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        format: wgpu::TextureFormat,
        fox: &Fox,
        herd: &Herd,
    ) -> Result<Self> {
        // throng's part: the crowd's clocks on the GPU, and a job that turns them into palettes.
        let buffers = CrowdBuffers::new(device, queue, &herd.crowd)?;
        let sampler = Sampler::new(device, queue, &fox.bank)?;
        let job = sampler.job(herd.crowd.capacity()).crowd(&buffers).placements().output(Output::Palette).build()?;

        // The rest is plain wgpu.
        let mesh = fox.meshes.first().ok_or("the file has no mesh")?;
        let skinning = mesh.skinning.as_ref().ok_or("its first mesh is not skinned")?;
        let buffer =
            |contents, usage| device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage });
        let vertices = [cast_slice(&mesh.positions), cast_slice(&skinning.joints), cast_slice(&skinning.weights)];
        let camera = buffer(&[0; 64], BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let pipeline = pipeline(device, format, fox.bank.slot_size().joints);
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry {
                    binding: 0,
                    resource: job.page(Output::Palette, 0)?.buffer().as_entire_binding(),
                },
                wgpu::BindGroupEntry { binding: 1, resource: camera.as_entire_binding() },
            ],
        });
        let vertices = vertices.map(|bytes| buffer(bytes, BufferUsages::VERTEX));
        let indices = buffer(cast_slice(&mesh.triangles), BufferUsages::INDEX);
        let index_count = 3 * mesh.triangles.len() as u32;
        Ok(Self { buffers, job, pipeline, bindings, camera, vertices, indices, index_count })
    }

    pub fn draw(
        &mut self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        herd: &mut Herd,
        target: &wgpu::Texture,
    ) -> Result<()> {
        // throng's part: send what has changed, and record the compute passes.
        let mut encoder = device.create_command_encoder(&Default::default());
        self.buffers.upload(&mut herd.crowd)?;
        self.job.write_placements(0, &herd.placements)?;
        self.buffers.record(&mut encoder);
        self.job.record(&mut encoder);

        let projection = perspective(0.7, target.width() as f32 / target.height() as f32, 0.5, 200.0);
        let camera = projection * look_at_mat4(Vec3::new(36.0, 5.0, 40.0), Vec3::new(27.0, 0.0, 31.0), Vec3::Y);
        queue.write_buffer(&self.camera, 0, cast_slice(&camera.to_cols_array()));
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
        pass.set_bind_group(0, &self.bindings, &[]);
        for (slot, buffer) in (0..).zip(&self.vertices) {
            pass.set_vertex_buffer(slot, buffer.slice(..));
        }
        pass.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
        pass.draw_indexed(0..self.index_count, 0, 0..herd.crowd.slot_count() as u32);
        drop(pass);
        queue.submit([encoder.finish()]);
        Ok(())
    }
}

fn pipeline(device: &wgpu::Device, format: wgpu::TextureFormat, joints: usize) -> wgpu::RenderPipeline {
    let source = format!("{}\nconst JOINTS = {joints}u;\n{}", throng::wgsl::SKINNING, include_str!("draw.wgsl"));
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
