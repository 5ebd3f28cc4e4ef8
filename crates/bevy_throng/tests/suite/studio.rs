//! A lit set with a camera, on which characters are played by Bevy or by the plug-in, and photographed.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};

use bevy::app::PluginGroupBuilder;
use bevy::asset::uuid_handle;
use bevy::camera::RenderTarget;
use bevy::core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass, NormalPrepass};
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap, NotShadowCaster};
use bevy::mesh::morph::MeshMorphWeights;
use bevy::pbr::DefaultOpaqueRendererMethod;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::occlusion_culling::OcclusionCulling;
use bevy::render::render_resource::{AsBindGroup, TextureFormat};
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::shader::ShaderRef;
use bevy::world_serialization::WorldInstanceReady;
use bevy_throng::prelude::*;
use image::{Rgb, RgbImage};

use crate::stage::{Stage, Watch};

/// A pixel differs if a channel is further off than this: 2%.
const SHADE: u8 = 5;

const SHOW_MOTION: Handle<Shader> = uuid_handle!("0b9c6a0e-51d4-4f0a-8a43-6d1f7f0c2b57");
const SHOW_MOTION_SOURCE: &str = "
    import bevy_pbr::{render::forward_io::VertexOutput, prepass::utils::prepass_motion_vector};

    @fragment
    fn fragment(in: VertexOutput) -> @location(0) vec4f {
        let motion = prepass_motion_vector(in.position, 0u);
        return vec4f(0.2 + 15.0 * motion, 0.2, 1.0);
    }";

/// Colours each pixel behind it by its motion vector.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct ShowMotion {}

impl Material for ShowMotion {
    fn fragment_shader() -> ShaderRef {
        SHOW_MOTION.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        AlphaMode::Blend
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Forward,
    /// With occlusion culling.
    Deferred,
    MotionVectors,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Bevy,
    Throng,
}

/// A file, the index of one of its clips, and the seconds into it to start at.
#[derive(Clone, Copy)]
pub struct Role(pub &'static str, pub usize, pub f32);

/// What a scene of Bevy's is to play once it has been spawned.
#[derive(Component)]
struct Cue(AnimationGraphHandle, AnimationNodeIndex, f32);

fn start_player(
    ready: On<WorldInstanceReady>,
    (cues, children): (Query<&Cue>, Query<&Children>),
    mut players: Query<&mut AnimationPlayer>,
    mut commands: Commands,
) {
    for entity in children.iter_descendants(ready.entity) {
        if let (Ok(mut player), Ok(Cue(graph, node, start))) = (players.get_mut(entity), cues.get(ready.entity)) {
            player.play(*node).repeat().seek_to(*start);
            commands.entity(entity).insert(graph.clone());
        }
    }
}

/// Whether Bevy's own meshes get their morph targets' motion depends on the order of two systems that it leaves unordered.
/// This makes sure that they do.
fn pick_pipelines_again(mut meshes: Query<&mut Mesh3d, (With<MeshMorphWeights>, Without<CrowdPart>)>) {
    meshes.iter_mut().for_each(|mut mesh| mesh.set_changed());
}

/// A photograph that has been asked for.
pub struct Exposure(Receiver<RgbImage>);

pub struct Studio {
    pub stage: Stage,
    pub camera: Entity,
    pub target: Handle<Image>,
    scenes: HashMap<&'static str, Handle<Gltf>>,
    models: HashMap<&'static str, Handle<CrowdModel>>,
}

impl Studio {
    pub fn new(mode: Mode) -> Self {
        Self::with(mode, |plugins| plugins.add(ThrongPlugin::default()))
    }

    pub fn with(mode: Mode, choose: impl FnOnce(PluginGroupBuilder) -> PluginGroupBuilder) -> Self {
        Self::watching(Watch::No, mode, choose)
    }

    pub fn watching(watch: Watch, mode: Mode, choose: impl FnOnce(PluginGroupBuilder) -> PluginGroupBuilder) -> Self {
        let mut stage = Stage::with(watch, |plugins| choose(plugins.add(MaterialPlugin::<ShowMotion>::default())));
        stage.app.add_systems(Update, pick_pipelines_again);
        let world = stage.world();
        world.add_observer(start_player);
        world.insert_resource(DirectionalLightShadowMap { size: 1024 });
        if mode == Mode::Deferred {
            world.insert_resource(DefaultOpaqueRendererMethod::deferred());
        }
        world.spawn((
            DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: true, ..default() },
            CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 16.0, ..default() }.build(),
            Transform::default().looking_to(vec3(-2.0, -3.0, -2.0), Vec3::Y),
        ));
        let ground = Mesh3d(world.add_asset(Plane3d::default().mesh().size(60.0, 60.0)));
        let grass = MeshMaterial3d::<StandardMaterial>(world.add_asset(Color::srgb(0.35, 0.5, 0.3)));
        world.spawn((ground, grass));

        let target = world.add_asset(Image::new_target_texture(640, 400, TextureFormat::Rgba8UnormSrgb, None));
        let shader = Shader::from_wesl(SHOW_MOTION_SOURCE, "embedded://suite/motion.wesl");
        world.resource_mut::<Assets<Shader>>().insert(&SHOW_MOTION, shader).unwrap();
        let screen = (
            Mesh3d(world.add_asset(Rectangle::new(9.0, 9.0))),
            MeshMaterial3d::<ShowMotion>(world.add_asset(ShowMotion {})),
        );
        let mut camera = world.spawn((
            Camera3d::default(),
            RenderTarget::Image(target.clone().into()),
            (Msaa::Off, Tonemapping::None, DebandDither::Disabled),
            Transform::from_xyz(1.0, 4.0, 7.0).looking_at(vec3(0.0, 0.7, 0.0), Vec3::Y),
        ));
        match mode {
            Mode::Forward => &mut camera,
            Mode::Deferred => camera.insert((DepthPrepass, DeferredPrepass, MotionVectorPrepass, OcclusionCulling)),
            Mode::MotionVectors => camera.insert((DepthPrepass, NormalPrepass, MotionVectorPrepass)).with_child((
                screen,
                Transform::from_xyz(0.0, 0.0, -1.0),
                NotShadowCaster,
            )),
        };
        let camera = camera.id();
        Self { stage, camera, target, scenes: default(), models: default() }
    }

    /// Loads files and draws each for a while, so that later frames wait for no file or shader.
    pub fn rehearse(&mut self, engine: Engine, files: &[&'static str]) {
        for &file in files {
            self.scenes.insert(file, self.stage.load(file));
            if engine == Engine::Throng {
                // The worm stands for the settings that are not the default.
                let set = move |settings: &mut CrowdModelSettings| {
                    if file == "worm.glb" {
                        (settings.cull_on_cpu, settings.movement_slack) = (true, 0.0);
                    }
                };
                let model = self.stage.server().load_builder().with_settings(set).load(file);
                self.stage.wait_for(&model);
                self.models.insert(file, model);
            }
        }
        let cast: Vec<_> = files.iter().map(|file| self.enter(engine, Role(file, 0, 0.0), default())).collect();
        self.stage.frames(8);
        self.clear(cast);
    }

    /// Copies in a file from elsewhere, with any that a glTF may name, and returns its name.
    pub fn import(&mut self, path: &Path) -> &'static str {
        let has_other_files = path.extension().is_some_and(|extension| extension == "gltf");
        for beside in path.parent().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if beside == path || (has_other_files && beside.is_file()) {
                self.stage.write(beside.file_name().unwrap().to_str().unwrap(), std::fs::read(&beside).unwrap());
            }
        }
        path.file_name().unwrap().to_str().unwrap().to_owned().leak()
    }

    pub fn clear(&mut self, cast: impl IntoIterator<Item = Entity>) {
        cast.into_iter().for_each(|entity| _ = self.stage.world().try_despawn(entity));
        self.stage.frames(2);
    }

    pub fn model(&self, file: &str) -> Handle<CrowdModel> {
        self.models[file].clone()
    }

    pub fn animator(&mut self, Role(file, clip, start): Role) -> Animator {
        let model = self.stage.app.world().resource::<Assets<CrowdModel>>().get(&self.models[file]).unwrap();
        let mut animator = Animator::play(model.clip_names().nth(clip).unwrap().to_owned());
        animator.seek(start);
        animator
    }

    pub fn enter(&mut self, engine: Engine, role: Role, place: Transform) -> Entity {
        let Role(file, clip, start) = role;
        if engine == Engine::Throng {
            let animator = self.animator(role);
            return self.stage.spawn(&self.models[file], (animator, place, Detail::Fixed(0)));
        }
        let world = self.stage.world();
        let gltf = world.resource::<Assets<Gltf>>().get(&self.scenes[file]).unwrap();
        let (scene, (graph, node)) = (gltf.scenes[0].clone(), AnimationGraph::from_clip(gltf.animations[clip].clone()));
        let cue = Cue(AnimationGraphHandle(world.add_asset(graph)), node, start);
        world.spawn((WorldAssetRoot(scene), cue, place)).id()
    }

    /// Asks for a photograph of the next frame.
    pub fn expose(&mut self) -> Exposure {
        let (sender, receiver) = channel();
        let send = move |taken: On<ScreenshotCaptured>| {
            sender.send(taken.image.clone().try_into_dynamic().unwrap().to_rgb8()).unwrap()
        };
        let screenshot = Screenshot::image(self.target.clone());
        self.stage.world().spawn(screenshot).observe(send);
        Exposure(receiver)
    }

    /// Runs frames until the photograph is back.
    pub fn develop(&mut self, exposure: Exposure) -> RgbImage {
        let mut picture = None;
        self.stage.until("a photograph came", |_| {
            picture = exposure.0.try_recv().ok();
            picture.is_some()
        });
        picture.unwrap()
    }

    pub fn photograph(&mut self) -> RgbImage {
        let exposure = self.expose();
        self.develop(exposure)
    }
}

/// How many pixels differ.
pub fn difference(a: &RgbImage, b: &RgbImage) -> usize {
    a.pixels().zip(b.pixels()).filter(|(a, b)| differ(a, b)).count()
}

pub fn differ(a: &Rgb<u8>, b: &Rgb<u8>) -> bool {
    a.0.iter().zip(b.0).any(|(a, b)| a.abs_diff(b) > SHADE)
}

/// The files that `THRONG_TEST_MODELS` lists, as `PATH` does.
pub fn real_characters() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("THRONG_TEST_MODELS").expect("THRONG_TEST_MODELS is set")).collect()
}

/// Saves a picture in the folder that `THRONG_TEST_PICTURES` names, if it names one.
pub fn keep(name: &str, picture: &RgbImage) {
    if let Some(folder) = std::env::var_os("THRONG_TEST_PICTURES") {
        picture.save(PathBuf::from(folder).join(format!("{name}.png"))).unwrap();
    }
}
