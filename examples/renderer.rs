//! A skinned crowd in a renderer of your own. This one draws to a texture, and prints it.
//!
//!     cargo run --example renderer

use std::time::Duration;

use throng::playback::Crowd;
use throng::wgpu_31::{CrowdBuffers, Headless, Sampler, wgpu};
use throng::{Bank, Output, Result, mannequin};
use wgpu::BufferUsages;
use wgpu::util::DeviceExt;

const COUNT: usize = 5;
const SIZE: wgpu::Extent3d = wgpu::Extent3d { width: 256, height: 48, depth_or_array_layers: 1 };
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R8Unorm;

const SHADER: &str = "
    @group(0) @binding(0) var<storage, read> palette: array<mat3x4f>;
    override JOINTS: u32;

    @vertex
    fn vertex(
        @builtin(instance_index) slot: u32,
        @location(0) position: vec3f,
        @location(1) joints: vec4u,
        @location(2) weights: vec4f,
    ) -> @builtin(position) vec4f {
        let j = slot * JOINTS + joints;
        let skin = throng_skin(palette[j.x], palette[j.y], palette[j.z], palette[j.w], weights);
        let model = throng_skin_position(skin, position);
        return vec4f(0.3 * model.z + 0.4 * f32(slot) - 0.8, model.y - 0.95, 0.5, 1.0);
    }

    @fragment
    fn fragment() -> @location(0) vec4f {
        return vec4f(1.0);
    }";

fn pipeline(device: &wgpu::Device, joints: usize) -> wgpu::RenderPipeline {
    let source = wgpu::ShaderSource::Wgsl([throng::wgsl::SKINNING, SHADER].concat().into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let options = wgpu::PipelineCompilationOptions { constants: &[("JOINTS", joints as f64)], ..Default::default() };
    let attributes = [
        wgpu::vertex_attr_array![0 => Float32x3],
        wgpu::vertex_attr_array![1 => Uint16x4],
        wgpu::vertex_attr_array![2 => Float32x4],
    ];
    let buffers = &attributes.each_ref().map(|attributes| {
        Some(wgpu::VertexBufferLayout {
            array_stride: attributes[0].format.size(),
            step_mode: Default::default(),
            attributes,
        })
    });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: options.clone(), buffers },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: options,
            targets: &[Some(FORMAT.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn render() -> Result<Vec<u8>> {
    // Your renderer's own device, mesh and target.
    let gpu = Headless::new()?;
    let (device, queue) = (gpu.device(), gpu.queue());
    let buffer =
        |contents, usage| device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
    let mesh = mannequin::meshes().swap_remove(0);
    let skinning = mesh.skinning.unwrap_or_default();
    let vertices = [
        bytemuck::cast_slice(&mesh.positions),
        bytemuck::cast_slice(&skinning.joints),
        bytemuck::cast_slice(&skinning.weights),
    ];
    let vertices = vertices.map(|bytes| buffer(bytes, BufferUsages::VERTEX));
    let indices = buffer(bytemuck::cast_slice(&mesh.triangles), BufferUsages::INDEX);
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: SIZE,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });

    // Once: a bank, a crowd, and a job whose palette your pipeline reads.
    let mut bank = Bank::builder();
    let rig = bank.add_rig(&mannequin::rig())?;
    let run = bank.add_clip(rig, &mannequin::run())?;
    let bank = bank.build()?;
    let mut crowd = Crowd::new(&bank, COUNT)?;
    for index in 0..COUNT {
        let id = crowd.spawn(rig, run)?;
        crowd.seek_phase(id, index as f32 / COUNT as f32)?;
    }
    let mut buffers = CrowdBuffers::new(device, queue, &crowd)?;
    let job = Sampler::new(device, queue, &bank)?.job(COUNT).crowd(&buffers).output(Output::Palette).build()?;
    let pipeline = pipeline(device, bank.slot_size().joints);
    let entries =
        &[wgpu::BindGroupEntry { binding: 0, resource: job.page(Output::Palette, 0)?.buffer().as_entire_binding() }];
    let palette = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries,
    });

    // Each frame: advance, upload, record, draw.
    crowd.advance(Duration::from_millis(16), |_| {})?;
    buffers.upload(&mut crowd)?;
    let mut encoder = device.create_command_encoder(&Default::default());
    buffers.record(&mut encoder);
    job.record(&mut encoder);
    let view = &target.create_view(&Default::default());
    let color_attachments = &[Some(wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    })];
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &palette, &[]);
    (0..).zip(&vertices).for_each(|(slot, buffer)| pass.set_vertex_buffer(slot, buffer.slice(..)));
    pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
    pass.draw_indexed(0..3 * mesh.triangles.len() as u32, 0, 0..COUNT as u32);
    drop(pass);

    let pixels = buffer(&[0; (SIZE.width * SIZE.height) as usize], BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(SIZE.width), ..Default::default() };
    encoder.copy_texture_to_buffer(target.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer: &pixels, layout }, SIZE);
    queue.submit([encoder.finish()]);
    gpu.read(pixels.slice(..))
}

fn main() -> Result<()> {
    for row in render()?.chunks(SIZE.width as usize).step_by(2) {
        println!("{}", row.iter().step_by(2).map(|&pixel| if pixel > 0 { '#' } else { ' ' }).collect::<String>());
    }
    Ok(())
}

#[test]
fn every_runner_is_drawn_in_a_pose_of_its_own() {
    if std::env::var_os("THRONG_SKIP_GPU_TESTS").is_none() {
        let mut covered = [0; COUNT];
        for (index, _) in render().unwrap().iter().enumerate().filter(|(_, pixel)| **pixel > 0) {
            covered[index % 256 * COUNT / 256] += 1;
        }
        assert!(covered.iter().all(|pixels| (200..800).contains(pixels)) && covered[0] != covered[1], "{covered:?}");
    }
}
