//! Runs one scene with Bevy's own animation and with the plug-in, and compares their CPU time.
//!
//! `cargo run --release --example many_foxes -- [FILE.glb] [--count 10000]`
//!
//! The scene is laid out as Bevy's stress test of that name is: rings of characters that turn, so that everyone moves in
//! every frame, under a light with shadows. It is drawn to an image, without a window. What is timed is the CPU time of
//! all threads in the main schedule, extraction and render preparation. Each frame waits for the GPU before the next
//! starts, so a software driver's drawing is left out. The two apps take turns, so that both meet the same machine.

mod support;

use std::f32::consts::{PI, TAU};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bevy::app::PluginsState;
use bevy::camera::RenderTarget;
use bevy::camera::visibility::NoCpuCulling;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::log::{Level, LogPlugin};
use bevy::prelude::*;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::{PollType, TextureFormat};
use bevy::render::renderer::{RenderAdapterInfo, RenderDevice, RenderGraph, RenderGraphSystems};
use bevy::render::view::screenshot::{Screenshot, save_to_disk};
use bevy::render::{Render, RenderApp, RenderPlugin, RenderSystems};
use bevy::time::TimeUpdateStrategy;
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;
use bevy::world_serialization::WorldInstanceReady;
use bevy_throng::prelude::*;
use clap::Parser;
use cpu_time::ProcessTime;

const SPACING: f32 = 2.0;
/// Every character is scaled to this length or height.
const SIZE: f32 = 1.6;
const WARM_UP_FRAMES: usize = 15;
/// A turn is one frame that is not timed, and then this many that are.
const FRAMES_A_TURN: usize = 6;

/// Compares the CPU time of Bevy's own animation and bevy_throng's on one scene.
#[derive(Parser, Clone)]
struct Arguments {
    /// A glTF with a clip. Without one, the built-in mannequin is used.
    file: Option<PathBuf>,
    /// The clip's name. Without one, the file's last is played.
    #[arg(long)]
    clip: Option<String>,
    #[arg(long, default_value_t = 10_000)]
    count: usize,
    /// How many turns each app gets, of six timed frames.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    turns: u16,
    /// Leaves out Bevy's own animation, for counts that it cannot reach.
    #[arg(long)]
    only_throng: bool,
    /// Prepares and samples each frame but does not draw it, which on a software driver takes seconds.
    #[arg(long, conflicts_with = "pictures")]
    skip_drawing: bool,
    /// Saves the last frame of each run in this folder.
    #[arg(long)]
    pictures: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Engine {
    Bevy,
    Throng,
}

/// What both engines need to know of the file.
struct Character {
    clip: usize,
    clip_name: String,
    duration: f32,
    scale: f32,
}

fn main() -> Result {
    let arguments = Arguments::parse();
    let character = describe(&arguments)?;
    let engines = if arguments.only_throng { &[Engine::Throng][..] } else { &[Engine::Throng, Engine::Bevy] };
    let mut runs =
        engines.iter().map(|&engine| Run::new(engine, &arguments, &character)).collect::<Result<Vec<_>>>()?;
    for _ in 0..arguments.turns {
        runs.iter_mut().try_for_each(Run::take_turn)?;
    }
    runs.iter_mut().for_each(|run| run.report(arguments.count));
    if let [throng, bevy] = &runs[..] {
        println!("Bevy's own animation takes {:.1}x the CPU time.", bevy.mean(Frame::cpu) / throng.mean(Frame::cpu));
    }
    if let Some(folder) = &arguments.pictures {
        runs.iter_mut().for_each(|run| run.save_picture(folder));
    }
    Ok(())
}

fn describe(arguments: &Arguments) -> Result<Character> {
    use throng::import::{Asset, Loader};
    use throng::mannequin;

    let (asset, meshes) = match &arguments.file {
        Some(file) => Loader::new().with_meshes().open(file).map(|asset| (asset.clone(), asset.meshes().to_vec()))?,
        None => (Asset::new(mannequin::rig(), mannequin::clips()), mannequin::meshes()),
    };
    let clip = match &arguments.clip {
        Some(name) => asset.clip_index(name)?,
        None => asset.clips().len().checked_sub(1).ok_or("the file has no clips")?,
    };
    let rest = asset.rig().rest_model();
    let mut boxes = Vec::new();
    for mesh in &meshes {
        boxes.extend(
            mesh.boxes(asset.rig(), 0.0..=0.0)?.into_iter().map(|(node, bounds)| bounds.transformed(&rest[node])),
        );
    }
    let whole = boxes.into_iter().reduce(throng::Bounds::union).ok_or("the file has no meshes")?;
    let clip_name = match asset.clips()[clip].name() {
        "" => format!("Animation{clip}"),
        name => name.into(),
    };
    let scale = SIZE / (Vec3::from(whole.max) - Vec3::from(whole.min)).max_element();
    Ok(Character { clip, clip_name, duration: asset.clips()[clip].duration(), scale })
}

/// The process's CPU time when the main schedule had ended, and when the frame was ready to draw.
#[derive(Resource, Clone, Default)]
struct Marks(Arc<Mutex<[Option<ProcessTime>; 2]>>);

fn mark<const WHICH: usize>(marks: Res<Marks>) {
    marks.0.lock().unwrap()[WHICH] = Some(ProcessTime::now());
}

struct Frame {
    main: Duration,
    render: Duration,
    /// Not CPU time: from its start until the GPU had finished.
    whole: Duration,
}

impl Frame {
    fn cpu(&self) -> Duration {
        self.main + self.render
    }
}

struct Run {
    engine: Engine,
    app: App,
    marks: Marks,
    target: Handle<Image>,
    frames: Vec<Frame>,
}

impl Run {
    fn new(engine: Engine, arguments: &Arguments, character: &Character) -> Result<Self> {
        let marks = Marks::default();
        let (mut app, path) = make_app(engine, arguments, &marks)?;
        let target =
            app.world_mut().add_asset(Image::new_target_texture(1280, 720, TextureFormat::Rgba8UnormSrgb, None));
        let places = lay_out(app.world_mut(), arguments.count, character.scale, &target);
        match engine {
            Engine::Bevy => spawn_scenes(&mut app, path, character, places)?,
            Engine::Throng => spawn_members(&mut app, path, character, places)?,
        }
        let mut run = Self { engine, app, marks, target, frames: Vec::new() };
        (0..WARM_UP_FRAMES).try_for_each(|_| run.frame().map(drop))?;
        Ok(run)
    }

    fn frame(&mut self) -> Result<Frame> {
        let (start, wall) = (ProcessTime::now(), Instant::now());
        self.app.update();
        self.app.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely())?;
        let ([Some(main), Some(ready)], None) = (*self.marks.0.lock().unwrap(), self.app.should_exit()) else {
            return Err("the renderer has stopped".into());
        };
        Ok(Frame { main: main.duration_since(start), render: ready.duration_since(main), whole: wall.elapsed() })
    }

    fn take_turn(&mut self) -> Result {
        self.frame()?;
        for _ in 0..FRAMES_A_TURN {
            let frame = self.frame()?;
            self.frames.push(frame);
        }
        Ok(())
    }

    /// In milliseconds. A median would hide work that is done only in some frames.
    fn mean(&self, of: fn(&Frame) -> Duration) -> f64 {
        self.frames.iter().map(of).sum::<Duration>().as_secs_f64() * 1e3 / self.frames.len() as f64
    }

    /// The mean for a character, in view or not.
    fn triangles(&mut self, count: usize) -> usize {
        let mut drawn = self.app.world_mut().query::<&Mesh3d>();
        let meshes = self.app.world().resource::<Assets<Mesh>>();
        let corners = |mesh: &Mesh| mesh.indices().map_or(mesh.count_vertices(), |indices| indices.len());
        drawn.iter(self.app.world()).filter_map(|mesh| meshes.get(mesh)).map(corners).sum::<usize>() / 3 / count.max(1)
    }

    fn report(&mut self, count: usize) {
        let triangles = self.triangles(count);
        let entities = self.app.world_mut().query::<&GlobalTransform>().iter(self.app.world()).count();
        let adapter = &self.app.world().resource::<RenderAdapterInfo>().name;
        println!(
            "{:?}: {:.2} ms of CPU time a frame ({:.2} main, {:.2} extraction and preparation), {entities} entities, \
             {triangles} triangles per character. A whole frame takes {:.1} ms on {adapter}.",
            self.engine,
            self.mean(Frame::cpu),
            self.mean(|frame| frame.main),
            self.mean(|frame| frame.render),
            self.mean(|frame| frame.whole),
        );
    }

    fn save_picture(&mut self, folder: &Path) {
        let save = save_to_disk(folder.join(format!("{:?}.png", self.engine)));
        let screenshot = self.app.world_mut().spawn(Screenshot::image(self.target.clone())).observe(save).id();
        while self.app.world().get_entity(screenshot).is_ok() {
            self.app.update();
        }
    }
}

/// An app that is ready to update, and the character's asset path in it.
fn make_app(engine: Engine, arguments: &Arguments, marks: &Marks) -> Result<(App, String)> {
    let (mut assets, mut path) = (AssetPlugin::default(), "embedded://mannequin.glb".to_owned());
    if let Some(file) = &arguments.file {
        let file = file.canonicalize()?;
        let (folder, name) = file.parent().zip(file.file_name()).ok_or("that is no file")?;
        (assets.file_path, path) = (folder.to_string_lossy().into(), name.to_string_lossy().into());
    }
    let plugins = DefaultPlugins
        .set(AssetPlugin { watch_for_changes_override: Some(false), ..assets })
        .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
        .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
        .set(LogPlugin { level: Level::ERROR, ..default() })
        .disable::<WinitPlugin>()
        .disable::<PipelinedRenderingPlugin>();
    let mut app = App::new();
    match engine {
        Engine::Throng => app.add_plugins((plugins, ThrongPlugin::default())),
        // The first app's logger serves this one too.
        Engine::Bevy => app.add_plugins(plugins.disable::<LogPlugin>()),
    };
    app.add_plugins(support::mannequin_files)
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60))
        // Everything moves, so looking for what does not would only slow both apps.
        .insert_resource(StaticTransformOptimizations::Disabled)
        .insert_resource(marks.clone())
        .add_systems(Update, turn_rings)
        .add_systems(Last, mark::<0>);
    app.sub_app_mut(RenderApp)
        .insert_resource(marks.clone())
        .add_systems(Render, mark::<1>.after(RenderSystems::Prepare).before(RenderSystems::Render));
    if engine == Engine::Bevy {
        // The plug-in's meshes have it, so these get it too.
        app.add_observer(|added: On<Add<Mesh3d>>, mut commands: Commands| {
            _ = commands.entity(added.entity).insert(NoCpuCulling)
        });
    }
    if arguments.skip_drawing {
        app.sub_app_mut(RenderApp).configure_sets(RenderGraph, RenderGraphSystems::Render.run_if(|| false));
    }
    while app.plugins_state() == PluginsState::Adding {
        std::thread::yield_now();
    }
    app.finish();
    app.cleanup();
    Ok((app, path))
}

/// Radians a second.
#[derive(Component)]
struct Ring(f32);

fn turn_rings(time: Res<Time>, mut rings: Query<(&Ring, &mut Transform)>) {
    for (ring, mut transform) in &mut rings {
        transform.rotate_y(ring.0 * time.delta_secs());
    }
}

/// Where each character stands, and its phase.
type Places = Vec<((ChildOf, Transform), f32)>;

/// Spawns all but the characters.
fn lay_out(world: &mut World, count: usize, scale: f32, target: &Handle<Image>) -> Places {
    let (mut places, mut radius, mut direction) = (Places::new(), 0.0, 1.0);
    while places.len() < count.max(1) {
        (radius, direction) = (radius + SPACING, -direction);
        let ring = world.spawn((Ring(direction * 2.0 / radius), Transform::default(), Visibility::default())).id();
        let room = (TAU * radius / SPACING) as usize;
        for index in 0..room.min(count.max(1) - places.len()) {
            let turn = Quat::from_rotation_y(TAU * index as f32 / room as f32);
            let facing = turn * Quat::from_rotation_y(if direction > 0.0 { PI } else { 0.0 });
            let place = Transform { translation: turn * Vec3::X * radius, rotation: facing, scale: Vec3::splat(scale) };
            places.push(((ChildOf(ring), place), (places.len() as f32 * 0.618).fract()));
        }
    }
    let eye = radius * vec3(1.0, 0.4, 1.2);
    world.spawn((
        Camera3d::default(),
        Projection::Perspective(PerspectiveProjection { far: 4.0 * radius, ..default() }),
        RenderTarget::Image(target.clone().into()),
        Transform::from_translation(eye).looking_at(0.2 * eye.with_y(0.0), Vec3::Y),
    ));
    world.spawn((
        DirectionalLight { shadow_maps_enabled: true, ..default() },
        CascadeShadowConfigBuilder {
            first_cascade_far_bound: 0.9 * radius,
            maximum_distance: 2.8 * radius,
            ..default()
        }
        .build(),
        Transform::default().looking_to(vec3(-1.0, -1.0, -0.5), Vec3::Y),
    ));
    let ground = Mesh3d(world.add_asset(Plane3d::default().mesh().size(10.0 * radius, 10.0 * radius)));
    let grass = MeshMaterial3d::<StandardMaterial>(world.add_asset(Color::srgb(0.3, 0.5, 0.3)));
    world.spawn((ground, grass));
    places
}

fn load<A: Asset>(app: &mut App, path: String) -> Result<Handle<A>> {
    let server = app.world().resource::<AssetServer>().clone();
    let handle = server.load(path);
    while !server.is_loaded_with_dependencies(&handle) {
        if server.recursive_dependency_load_state(&handle).is_failed() {
            return Err("the file did not load".into());
        }
        app.update();
    }
    Ok(handle)
}

fn spawn_members(app: &mut App, path: String, character: &Character, places: Places) -> Result {
    let model = load(app, path)?;
    for (place, phase) in places {
        app.world_mut().spawn((
            CrowdMember(model.clone()),
            Animator::play(character.clip_name.clone()).phase(phase),
            place,
        ));
    }
    Ok(())
}

/// Seconds into the clip.
#[derive(Component)]
struct Start(f32);

fn spawn_scenes(app: &mut App, path: String, character: &Character, places: Places) -> Result {
    let handle = load::<Gltf>(app, path)?;
    let file = app.world().resource::<Assets<Gltf>>().get(&handle).ok_or("the file is gone")?;
    let scene = file.default_scene.as_ref().or(file.scenes.first()).ok_or("the file has no scene")?.clone();
    let (graph, node) = AnimationGraph::from_clip(file.animations[character.clip].clone());
    let graph = AnimationGraphHandle(app.world_mut().add_asset(graph));
    app.add_observer(
        move |ready: On<WorldInstanceReady>,
              (starts, children): (Query<&Start>, Query<&Children>),
              mut players: Query<&mut AnimationPlayer>,
              mut commands: Commands| {
            for entity in children.iter_descendants(ready.entity) {
                if let (Ok(mut player), Ok(start)) = (players.get_mut(entity), starts.get(ready.entity)) {
                    player.play(node).repeat().seek_to(start.0);
                    commands.entity(entity).insert(graph.clone());
                }
            }
        },
    );
    for (place, phase) in places {
        app.world_mut().spawn((WorldAssetRoot(scene.clone()), Start(phase * character.duration), place));
    }
    Ok(())
}
