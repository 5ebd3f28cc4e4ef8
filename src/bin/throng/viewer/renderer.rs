//! A frame: have the show culled and sampled, and draw its shadows and its bodies.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use glam::{Mat4, Vec3, Vec4};
use throng::wgpu_31::{Views, wgpu};
use throng::{Error, ErrorKind, Goal, Matrix4x4, Result};
use wgpu::{BindGroup, BindingResource, Buffer, BufferSlice, BufferUsages, Device, Queue, TextureFormat, TextureView};

use super::camera::Camera;
use super::figure::Figure;
use super::geometry::Vertex;
use super::materials;
use super::pipelines::{DEPTH, Pipelines, SAMPLES};
use super::resources::{describe, filled_buffer, group};
use super::sampling::{CAMERA, Draw, SHADOW, Sampling};
use super::show::Show;

/// A character may sink this share of its size into the ground unmarked.
const SOLE: f32 = 0.01;
const TO_SUN: Vec3 = Vec3::new(-0.36, 0.8, 0.48);

/// The twin of `Scene` in `shaders/viewer/draw.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Scene {
    view_projection: Matrix4x4,
    eye: [f32; 3],
    fog_distance: f32,
    to_sun: [f32; 3],
    ground: f32,
    tile: f32,
    /// Whether the target needs the shader to encode sRGB.
    encodes: u32,
    skinning: u32,
    buried: f32,
    slope: [f32; 4],
}

/// How the ground rises along X and Z. Each of a crowd has its goals' plane in its own space, so only one character's is drawn.
fn slope_under(show: &Show) -> [f32; 4] {
    /// The steepest that the sun still lights.
    const MOST: f32 = 1.2;
    let Show::Solo(solo) = show else { return [0.0; 4] };
    let normal = solo.goals.iter().find_map(Goal::normal).map_or(Vec3::Y, Vec3::from);
    (-normal.with_y(0.0) / normal.y).clamp_length_max(MOST).extend(0.0).into()
}

pub struct Renderer {
    device: Device,
    queue: Queue,
    format: TextureFormat,
    pipelines: Pipelines,
    sampling: Sampling,
    scene: Scene,
    scene_buffer: Buffer,
    vertices: Buffer,
    indices: Buffer,
    extras: Buffer,
    stand_ins: Buffer,
    /// One for each draw.
    bindings: Vec<BindGroup>,
    materials: Vec<BindGroup>,
    /// The multisampled colour and the depth, kept until the size changes.
    targets: Option<([u32; 2], [TextureView; 2])>,
}

impl Renderer {
    pub fn new(device: &Device, queue: &Queue, format: TextureFormat, character: &Figure, show: &Show) -> Result<Self> {
        let geometry = &character.geometry;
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
        let storage = |contents: &[u8]| buffer(contents, BufferUsages::STORAGE);
        let pipelines = Pipelines::new(device, format);
        let (size, lowest) = (character.size(), character.body.min[1]);
        Ok(Self {
            sampling: Sampling::new(device, queue, character, show)?,
            scene: Scene {
                to_sun: TO_SUN.into(),
                // Feet mostly stand on 0.
                ground: if character.has_true_ground || lowest.abs() < 0.15 * size { 0.0 } else { lowest },
                buried: if character.has_true_ground { -SOLE * size } else { f32::MIN },
                slope: slope_under(show),
                tile: size,
                encodes: (!format.has_srgb_suffix()).into(),
                skinning: show.skinning(character)? as u32,
                ..Scene::zeroed()
            },
            scene_buffer: buffer(bytes_of(&Scene::zeroed()), BufferUsages::UNIFORM),
            vertices: buffer(cast_slice::<Vertex, u8>(&geometry.vertices), BufferUsages::VERTEX),
            indices: buffer(cast_slice(&geometry.indices), BufferUsages::INDEX),
            extras: storage(if geometry.extras.is_empty() { &[0; 32] } else { cast_slice(&geometry.extras) }),
            stand_ins: storage(cast_slice(&character.bank.rig(character.rig)?.stand_ins())),
            bindings: Vec::new(),
            materials: materials::bind(device, queue, &pipelines.material_layout, geometry),
            device: device.clone(),
            queue: queue.clone(),
            targets: None,
            format,
            pipelines,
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
        self.record_sampling(encoder, show, camera, target, timestamps)?;
        self.fit_targets(target);
        self.draw(encoder, target, &self.sampling.draws()?);
        Ok(())
    }

    /// Records all of a frame but its drawing.
    pub fn record_sampling(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        show: &mut Show,
        camera: &Camera,
        target: &wgpu::Texture,
        timestamps: Option<wgpu::ComputePassTimestampWrites>,
    ) -> Result<()> {
        let view_projection = camera.view_projection(target.width() as f32 / target.height() as f32);
        self.scene.view_projection = view_projection.to_cols_array_2d();
        (self.scene.eye, self.scene.fog_distance) = (camera.eye().into(), 4.0 * camera.distance);
        self.queue.write_buffer(&self.scene_buffer, 0, bytes_of(&self.scene));

        // A shadow is its caster, flattened onto the ground along the sun's rays.
        let slope = (TO_SUN / TO_SUN.y).extend(0.0);
        let flatten = Mat4::from_cols(Vec4::X, Vec4::Y - slope, Vec4::Z, Vec4::W + slope * self.scene.ground);
        let views = Views::new(self.scene.view_projection, target.height() as f32);
        let views = views.with_shadow((view_projection * flatten).to_cols_array_2d());
        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes: timestamps });
        let needs_bindings = self.sampling.record_in(&mut pass, show, views)?;
        drop(pass);

        if needs_bindings || self.bindings.is_empty() {
            self.bindings = self.sampling.draws()?.iter().map(|draw| self.bind(draw)).collect();
        }
        Ok(())
    }

    /// A `u32` with how many characters the last frame drew, or drew the shadows of.
    pub fn visible_count(&self) -> &Buffer {
        self.sampling.visible_count()
    }

    /// The indirect arguments of each draw of bodies in the last frame.
    pub fn body_draws(&self) -> Result<Vec<BufferSlice<'_>>> {
        Ok(self
            .sampling
            .draws()?
            .into_iter()
            .filter(|draw| draw.view == CAMERA)
            .flat_map(|draw| draw.arguments)
            .collect())
    }

    fn bind(&self, draw: &Draw) -> BindGroup {
        let level = [draw.level.rig_level() as u32; 4];
        let level = filled_buffer(&self.device, &self.queue, bytes_of(&level), BufferUsages::UNIFORM);
        let [palette, weights, properties] = draw.outputs;
        let (scene, extras, stand_ins) = (self.scene_buffer.slice(..), self.extras.slice(..), self.stand_ins.slice(..));
        let slices =
            [scene, level.slice(..), draw.list, palette, weights, extras, draw.placements, stand_ins, properties];
        let resources = slices.map(|slice| BindingResource::try_from(slice).expect("no buffer is empty"));
        group(&self.device, &self.pipelines.draw_layout, resources)
    }

    fn fit_targets(&mut self, target: &wgpu::Texture) {
        let size = [target.width(), target.height()];
        self.targets.take_if(|(made_for, _)| *made_for != size);
        let attachment = |format| {
            let descriptor = describe(size, format, wgpu::TextureUsages::RENDER_ATTACHMENT);
            self.device
                .create_texture(&wgpu::TextureDescriptor { sample_count: SAMPLES, ..descriptor })
                .create_view(&Default::default())
        };
        self.targets.get_or_insert_with(|| (size, [self.format, DEPTH].map(attachment)));
    }

    fn draw(&self, encoder: &mut wgpu::CommandEncoder, target: &wgpu::Texture, draws: &[Draw]) {
        let Some((_, [color, depth])) = &self.targets else { return };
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
        pass.set_vertex_buffer(0, self.vertices.slice(..));
        pass.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
        pass.set_pipeline(&self.pipelines.bodies);
        self.draw_view(&mut pass, draws, CAMERA);

        // The rest is at the far plane. So it never hides a body, and is not shaded behind one.
        pass.set_viewport(0.0, 0.0, target.width() as f32, target.height() as f32, 0.0, 0.0);
        let Some(first) = self.bindings.first() else { return };
        pass.set_bind_group(0, first, &[]);
        pass.set_bind_group(1, &self.materials[0], &[]);
        pass.set_pipeline(&self.pipelines.ground);
        pass.draw(0..3, 0..1);
        pass.set_pipeline(&self.pipelines.shadows);
        self.draw_view(&mut pass, draws, SHADOW);
    }

    fn draw_view(&self, pass: &mut wgpu::RenderPass, draws: &[Draw], view: usize) {
        for (draw, bindings) in draws.iter().zip(&self.bindings).filter(|(draw, _)| draw.view == view) {
            pass.set_bind_group(0, bindings, &[]);
            for (material, arguments) in self.materials.iter().zip(&draw.arguments) {
                pass.set_bind_group(1, material, &[]);
                pass.draw_indexed_indirect(arguments.buffer(), arguments.offset());
            }
        }
    }
}
