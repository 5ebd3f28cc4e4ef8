//! An app with a folder of assets of its own, a clock that steps evenly, and a log that tests can read.

use std::fmt::Debug;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bevy::app::{PluginGroupBuilder, PluginsState};
use bevy::ecs::system::RunSystemOnce;
use bevy::log::tracing::field::Field;
use bevy::log::tracing::{self, Subscriber, subscriber};
use bevy::log::tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use bevy::log::{Level, LogPlugin, tracing_subscriber};
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::settings::WgpuSettings;
use bevy::time::TimeUpdateStrategy;
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;
use bevy_throng::prelude::*;
use tempfile::TempDir;

use crate::models;

/// One frame: 1/32 s.
pub const STEP: Duration = Duration::from_nanos(31_250_000);
/// The frames in a second.
pub const SECOND: usize = 32;
/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// The log is the whole process's, so tests take turns.
static TURN: LazyLock<Mutex<()>> = LazyLock::new(|| {
    subscriber::set_global_default(tracing_subscriber::registry().with(Listener)).unwrap();
    Mutex::new(())
});

/// Keeps all errors, and the plug-in's warnings.
struct Listener;

impl<S: Subscriber> Layer<S> for Listener {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let (level, target) = (*event.metadata().level(), event.metadata().target());
        if level == Level::ERROR || (level == Level::WARN && target.starts_with("bevy_throng")) {
            event.record(&mut |_: &Field, value: &dyn Debug| LOG.lock().unwrap().push(format!("{value:?}")));
        }
    }
}

/// Whether changed files are reloaded. A file that is written just before it is loaded may then be loaded twice.
#[derive(PartialEq)]
pub enum Watch {
    No,
    Files,
}

/// When it is dropped, anything in the log that the test has not taken fails it.
pub struct Stage {
    pub app: App,
    folder: TempDir,
    _processed: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Stage {
    /// With the plug-in and no renderer, as on a server.
    pub fn new() -> Self {
        Self::with(Watch::No, |plugins| plugins.set(no_renderer()).add(ThrongPlugin::default()))
    }

    /// With asset processing, which finds these files as it starts.
    pub fn processing(files: &[(&str, &[u8])]) -> Self {
        let choose = |plugins: PluginGroupBuilder| plugins.set(no_renderer()).add(ThrongPlugin::default());
        Self::build(Watch::Files, AssetMode::Processed, files, choose)
    }

    /// `choose` changes Bevy's default plug-ins, and adds any others.
    pub fn with(watch: Watch, choose: impl FnOnce(PluginGroupBuilder) -> PluginGroupBuilder) -> Self {
        Self::build(watch, AssetMode::Unprocessed, &[], choose)
    }

    fn build(
        watch: Watch,
        mode: AssetMode,
        files: &[(&str, &[u8])],
        choose: impl FnOnce(PluginGroupBuilder) -> PluginGroupBuilder,
    ) -> Self {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = TempDir::new().unwrap();
        for (name, model) in
            [("mannequin.glb", models::mannequin()), ("worm.glb", models::worm()), ("squire.glb", models::squire())]
        {
            std::fs::write(folder.path().join(name), model.to_glb()).unwrap();
        }
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
        let processed = TempDir::new().unwrap();
        let [file_path, processed_file_path] =
            [&folder, &processed].map(|folder| folder.path().to_str().unwrap().into());
        let plugins = DefaultPlugins
            .set(AssetPlugin {
                file_path,
                processed_file_path,
                mode,
                watch_for_changes_override: Some(watch == Watch::Files),
                ..default()
            })
            .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
            .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
            .disable::<LogPlugin>()
            .disable::<WinitPlugin>()
            .disable::<PipelinedRenderingPlugin>();
        let mut app = App::new();
        app.add_plugins(choose(plugins)).insert_resource(TimeUpdateStrategy::ManualDuration(STEP));
        while app.plugins_state() == PluginsState::Adding {
            std::thread::yield_now();
        }
        app.finish();
        app.cleanup();
        // The first frame has no length.
        app.update();
        LOG.lock().unwrap().clear();
        Self { app, folder, _processed: processed, _turn: turn }
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn server(&self) -> AssetServer {
        self.app.world().resource::<AssetServer>().clone()
    }

    /// The file appears whole, so that a reload never reads half of it.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let (path, draft) = (self.folder.path().join(name), tempfile::NamedTempFile::new().unwrap());
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&draft, bytes).unwrap();
        draft.persist(path).unwrap();
    }

    pub fn frames(&mut self, count: usize) {
        (0..count).for_each(|_| self.app.update());
    }

    pub fn until(&mut self, what: &str, mut is_so: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !is_so(self) {
            assert!(start.elapsed() < PATIENCE, "it never came about that {what}: {:?}", self.take_log());
            self.app.update();
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn load<A: Asset>(&mut self, name: &str) -> Handle<A> {
        let handle = self.server().load(name.to_owned());
        self.wait_for(&handle);
        handle
    }

    pub fn start_loading(&self, name: &str, clip_files: &[&str]) -> Handle<CrowdModel> {
        let files: Vec<String> = clip_files.iter().map(|&file| file.into()).collect();
        let set = move |settings: &mut CrowdModelSettings| settings.clip_files.clone_from(&files);
        self.server().load_builder().with_settings(set).load(name.to_owned())
    }

    pub fn wait_for<A: Asset>(&mut self, handle: &Handle<A>) {
        let server = self.server();
        self.until("it loaded", |stage| {
            assert!(!server.recursive_dependency_load_state(handle).is_failed(), "{:?}", stage.take_log());
            server.is_loaded_with_dependencies(handle)
        });
    }

    pub fn spawn(&mut self, model: &Handle<CrowdModel>, more: impl Bundle) -> Entity {
        self.world().spawn((CrowdMember(model.clone()), more)).id()
    }

    pub fn animator(&mut self, member: Entity) -> Mut<'_, Animator> {
        self.world().get_mut(member).unwrap()
    }

    pub fn get<C: Component + Clone>(&self, entity: Entity) -> C {
        self.app.world().get::<C>(entity).unwrap().clone()
    }

    pub fn ask<T: 'static>(&mut self, question: impl Fn(&Crowds) -> T + Send + Sync + 'static) -> T {
        self.world().run_system_once(move |crowds: Crowds| question(&crowds)).unwrap()
    }

    /// A member's clip and its time.
    pub fn position(&mut self, member: Entity) -> (String, f32) {
        self.ask(move |crowds| (crowds.clip(member).unwrap().to_owned(), crowds.clip_time(member).unwrap()))
    }

    pub fn node(&mut self, member: Entity, name: &'static str) -> Transform {
        self.ask(move |crowds| crowds.node_transform(member, name).unwrap())
    }

    pub fn clip_names(&self, model: &Handle<CrowdModel>) -> Vec<String> {
        let models = self.app.world().resource::<Assets<CrowdModel>>();
        models.get(model).into_iter().flat_map(CrowdModel::clip_names).map(String::from).collect()
    }

    /// Collects all events of one type from now on.
    pub fn listen<E: Event + Clone>(&mut self) -> Arc<Mutex<Vec<E>>> {
        let heard = Arc::<Mutex<Vec<E>>>::default();
        let ear = heard.clone();
        self.world().add_observer(move |event: On<E>| ear.lock().unwrap().push(event.event().clone()));
        heard
    }

    /// The names of a member's parts, in order. A merged one has those of its primitives, with `+` between them.
    pub fn part_names(&mut self, member: Entity) -> Vec<String> {
        let parts = self.parts_of(member);
        let name = |&part: &Entity| Vec::from_iter(self.get::<CrowdPart>(part).node_names()).join("+");
        let mut names = Vec::from_iter(parts.iter().map(name));
        names.sort();
        names
    }

    /// How many triangles a member's parts have now.
    pub fn triangles(&mut self, member: Entity) -> usize {
        let parts = self.parts_of(member);
        let meshes = self.app.world().resource::<Assets<Mesh>>();
        parts.iter().map(|&part| meshes.get(self.get::<Mesh3d>(part)).unwrap().indices().unwrap().len() / 3).sum()
    }

    pub fn load_with(&mut self, name: &str, set: fn(&mut CrowdModelSettings)) -> Handle<CrowdModel> {
        let handle = self.server().load_builder().with_settings(set).load(name.to_owned());
        self.wait_for(&handle);
        handle
    }

    pub fn parts_of(&mut self, member: Entity) -> Vec<Entity> {
        let mut parts = self.world().query::<(Entity, &CrowdPart)>();
        parts.iter(self.world()).filter(|(_, part)| part.member() == member).map(|(entity, _)| entity).collect()
    }

    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut LOG.lock().unwrap())
    }

    /// Checks that just one thing has been logged, and that it has all of these words.
    #[track_caller]
    pub fn expect_message(&self, words: &[&str]) {
        let log = self.take_log();
        assert!(
            log.len() == 1 && words.iter().all(|word| log[0].contains(word)),
            "expected {words:?} once, in {log:?}"
        );
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.take_log(), [""; 0]);
            assert_eq!(self.app.should_exit(), None);
        }
    }
}

pub fn no_renderer() -> RenderPlugin {
    RenderPlugin { render_creation: WgpuSettings { backends: None, ..default() }.into(), ..default() }
}

/// Whether the user has opted out of tests that need a GPU adapter.
pub fn skips_gpu() -> bool {
    std::env::var_os("THRONG_SKIP_GPU_TESTS").is_some()
}
