//! A frame: cull, choose levels of detail, sample what is visible, and draw it, all on the GPU.

use crate::wgpu_31::{CrowdSampler, Job, JobBuilder, Sampler, wgpu};
use crate::{Error, ErrorKind, Matrix3x4, Matrix4x4, Output, Result};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use glam::Vec4;
use wgpu::util::DrawIndexedIndirectArgs;
use wgpu::{BindGroup, Buffer, BufferUsages, Device, Queue, TextureFormat, TextureView};

use super::camera::Camera;
use super::figure::{Figure, Skinning};
use super::geometry::Vertex;
use super::materials;
use super::pipelines::{DEPTH, Pipelines, SAMPLES};
use super::resources::{describe, filled_buffer, group};
use super::show::Show;

/// A character is at levels 1, 2 and 3 when it is under so many pixels tall.
const LEVEL_PIXELS: [f32; 3] = [64.0, 28.0, 12.0];
/// A character may sink this share of its size into the ground unmarked.
const SOLE: f32 = 0.01;
const UPDATE_PERIODS: [u32; 4] = [1, 1, 2, 4];

/// The twin of `Scene` in `shaders/viewer/scene.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Scene {
    view_projection: Matrix4x4,
    planes: [[f32; 4]; 4],
    eye: [f32; 3],
    fog_distance: f32,
    ground: f32,
    tile: f32,
    reach: f32,
    /// Whether the target needs the shader to encode sRGB.
    encodes: u32,
    level_distances: [f32; 3],
    skinning: u32,
    buried: f32,
    padding: [u32; 3],
}

/// What turns a show into palettes. One character is shown at any time of any clip, so its record is written directly.
enum Sampling {
    Crowd(Box<CrowdSampler>),
    Solo(Box<Job>),
}

impl Sampling {
    fn job(&self) -> &Job {
        match self {
            Self::Crowd(sampler) => sampler.job(),
            Self::Solo(job) => job,
        }
    }
}

pub struct Renderer {
    device: Device,
    queue: Queue,
    format: TextureFormat,
    pipelines: Pipelines,
    sampling: Sampling,
    scene: Scene,
    level: Option<usize>,
    scene_buffer: Buffer,
    placements: Buffer,
    pub visible_count: Buffer,
    vertices: Buffer,
    indices: Buffer,
    draws: Buffer,
    culling: BindGroup,
    pages: Vec<BindGroup>,
    materials: Vec<BindGroup>,
    /// The multisampled colour and the depth, kept until the size changes.
    targets: Option<([u32; 2], [TextureView; 2])>,
}

impl Renderer {
    pub fn new(device: &Device, queue: &Queue, format: TextureFormat, character: &Figure, show: &Show) -> Result<Self> {
        let (geometry, count) = (&character.geometry, show.placements().len());
        let largest = size_of_val(&geometry.vertices[..])
            .max(size_of_val(&geometry.extras[..]))
            .max(size_of_val(&geometry.indices[..]));
        if largest as u64 > device.limits().max_storage_buffer_binding_size {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("its meshes need a buffer of {largest} bytes, which is too large to draw"),
            ));
        }
        let buffer = |contents: &[u8], usage| filled_buffer(device, queue, contents, usage);
        let storage =
            |contents: &[u8]| buffer(contents, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
        let (placements, visible, visible_count) =
            (storage(&vec![0; count * size_of::<Matrix3x4>()]), storage(&vec![0; count * 4]), storage(&[0; 4]));
        let levels = storage(&vec![0; count * 4]);
        let skinning = show.skinning(character)?;
        let palette = if skinning == Skinning::Matrices { Output::Palette } else { Output::CompactPalette };
        let culled = [&placements, &visible, &visible_count, &levels].map(Buffer::clone);
        let describe_job = move |job: JobBuilder| {
            let [placements, visible, visible_count, levels] = culled.each_ref().map(|buffer| buffer.slice(..));
            let job = job.placement_buffer(placements).visible(visible, visible_count).level_buffer(levels);
            job.output(palette).output(Output::Weights).output(Output::Properties)
        };
        let sampling = match show {
            Show::Crowd(stage) => {
                let with_periods = move |job| describe_job(job).update_periods(UPDATE_PERIODS);
                Sampling::Crowd(CrowdSampler::with_job(device, queue, &stage.crowd, with_periods)?.into())
            }
            Show::Solo(solo) => {
                Sampling::Solo(describe_job(Sampler::new(device, queue, &solo.bank)?.job(1)).build()?.into())
            }
        };
        // A stage's crowd never grows or changes its bank, so this is its job for good.
        let job = sampling.job();
        let is_crowd = matches!(show, Show::Crowd(_));

        let pipelines = Pipelines::new(device, format);
        let scene_buffer = buffer(bytes_of(&Scene::zeroed()), BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let extras = storage(if geometry.extras.is_empty() { &[0; 32] } else { cast_slice(&geometry.extras) });
        let stand_ins = storage(cast_slice(&character.bank.rig(character.rig)?.stand_ins()));
        let layout = job.layout();
        let page = |page: usize| {
            let (instances, slot) = (layout.page_instances(page), layout.slot_size());
            let numbers = [instances.start, instances.end, slot.joints, slot.weights, slot.properties, 0, 0, 0]
                .map(|number| number as u32);
            let output = |output| job.page(output, page).map(|slice| slice.buffer());
            let buffers = [
                &scene_buffer,
                &buffer(bytes_of(&numbers), BufferUsages::UNIFORM),
                &visible,
                output(palette)?,
                output(Output::Weights)?,
                &extras,
                &placements,
                &levels,
                &stand_ins,
                output(Output::Properties)?,
            ];
            Ok(group(device, &pipelines.page_layout, buffers.map(Buffer::as_entire_binding)))
        };
        let draws = geometry.draws.iter().map(|(range, _)| DrawIndexedIndirectArgs {
            index_count: range.len() as u32,
            first_index: range.start,
            ..Default::default()
        });
        let (size, lowest) = (character.size(), character.body.min[1]);
        // Feet mostly stand on 0.
        let ground = if character.has_true_ground || lowest.abs() < 0.15 * size { 0.0 } else { lowest };
        Ok(Self {
            culling: group(
                device,
                &pipelines.cull.get_bind_group_layout(0),
                [&scene_buffer, &placements, &visible, &visible_count, &levels].map(Buffer::as_entire_binding),
            ),
            pages: (0..layout.page_count()).map(page).collect::<Result<_>>()?,
            materials: materials::bind(device, queue, &pipelines.material_layout, geometry),
            vertices: buffer(cast_slice::<Vertex, u8>(&geometry.vertices), BufferUsages::VERTEX),
            indices: buffer(cast_slice(&geometry.indices), BufferUsages::INDEX),
            draws: buffer(cast_slice(&draws.collect::<Vec<_>>()), BufferUsages::INDIRECT | BufferUsages::COPY_DST),
            scene: Scene {
                ground,
                buried: if character.has_true_ground { -SOLE * size } else { f32::MIN },
                tile: size,
                reach: if is_crowd { character.reach } else { f32::MAX },
                encodes: (!format.has_srgb_suffix()).into(),
                skinning: skinning as u32,
                ..Scene::zeroed()
            },
            level: character.level.or((!is_crowd).then_some(0)),
            device: device.clone(),
            queue: queue.clone(),
            targets: None,
            format,
            pipelines,
            sampling,
            scene_buffer,
            placements,
            visible_count,
        })
    }

    /// Records one frame. `timestamps` go around the culling and sampling.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        show: &mut Show,
        camera: &Camera,
        target: &wgpu::Texture,
        timestamps: Option<wgpu::ComputePassTimestampWrites>,
    ) -> Result<()> {
        let aspect = target.width() as f32 / target.height() as f32;
        self.scene.view_projection = camera.view_projection(aspect).to_cols_array_2d();
        self.scene.planes = camera.planes(aspect).map(Vec4::into);
        (self.scene.eye, self.scene.fog_distance) = (camera.eye().into(), 4.0 * camera.distance);
        self.scene.level_distances = match self.level {
            Some(level) => [0, 1, 2].map(|finer| if finer < level { 0.0 } else { f32::MAX }),
            None => LEVEL_PIXELS.map(|pixels| Camera::distance_at(self.scene.tile, pixels, target.height())),
        };
        self.queue.write_buffer(&self.scene_buffer, 0, bytes_of(&self.scene));
        self.queue.write_buffer(&self.placements, 0, cast_slice(show.placements()));

        encoder.clear_buffer(&self.visible_count, 0, None);
        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes: timestamps });
        pass.set_pipeline(&self.pipelines.cull);
        pass.set_bind_group(0, &self.culling, &[]);
        pass.dispatch_workgroups(show.placements().len().div_ceil(64) as u32, 1, 1);
        match (show, &mut self.sampling) {
            (Show::Crowd(stage), Sampling::Crowd(sampler)) => _ = sampler.record_in(&mut stage.crowd, &mut pass)?,
            (Show::Solo(solo), Sampling::Solo(job)) => {
                job.write(&[solo.instance()])?;
                job.record_in(&mut pass);
            }
            _ => return Err(Error::new(ErrorKind::Conflict, "the renderer was made for another show")),
        }
        drop(pass);
        for draw in 0..self.materials.len() {
            let instance_count = draw * size_of::<DrawIndexedIndirectArgs>()
                + std::mem::offset_of!(DrawIndexedIndirectArgs, instance_count);
            encoder.copy_buffer_to_buffer(&self.visible_count, 0, &self.draws, instance_count as u64, 4);
        }
        self.draw(encoder, target);
        Ok(())
    }

    fn draw(&mut self, encoder: &mut wgpu::CommandEncoder, target: &wgpu::Texture) {
        let size = [target.width(), target.height()];
        self.targets.take_if(|(made_for, _)| *made_for != size);
        let attachment = |format| {
            let descriptor = describe(size, format, wgpu::TextureUsages::RENDER_ATTACHMENT);
            self.device
                .create_texture(&wgpu::TextureDescriptor { sample_count: SAMPLES, ..descriptor })
                .create_view(&Default::default())
        };
        let (_, [color, depth]) = self.targets.get_or_insert_with(|| (size, [self.format, DEPTH].map(attachment)));
        let store = wgpu::StoreOp::Discard;
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: color,
                depth_slice: None,
                resolve_target: Some(&target.create_view(&Default::default())),
                ops: wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: depth,
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_bind_group(0, &self.pages[0], &[]);
        pass.set_bind_group(1, &self.materials[0], &[]);
        pass.set_pipeline(&self.pipelines.ground);
        pass.draw(0..3, 0..1);
        pass.set_vertex_buffer(0, self.vertices.slice(..));
        pass.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
        for pipeline in [&self.pipelines.shadows, &self.pipelines.bodies] {
            pass.set_pipeline(pipeline);
            for (page, (draw, material)) in
                self.pages.iter().flat_map(|page| self.materials.iter().enumerate().map(move |each| (page, each)))
            {
                pass.set_bind_group(0, page, &[]);
                pass.set_bind_group(1, material, &[]);
                pass.draw_indexed_indirect(&self.draws, (draw * size_of::<DrawIndexedIndirectArgs>()) as u64);
            }
        }
    }
}
