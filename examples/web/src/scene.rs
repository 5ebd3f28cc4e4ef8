//! The crowd on the canvas.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use throng::mannequin;
use throng::viewer::{Camera, Figure, Renderer, Show, Stage, Timer};
use throng::wgpu_31::{Headless, wgpu};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;
use web_sys::HtmlCanvasElement;
use web_sys::js_sys::Promise;

use crate::files::Files;
use crate::{Result, now};

/// How much closer than the view of everyone the camera starts.
const ZOOM: f32 = 1.4;

#[wasm_bindgen]
pub struct Scene {
    gpu: Headless,
    surface: wgpu::Surface<'static>,
    format: wgpu::TextureFormat,
    /// The first error that the device has reported.
    failure: Arc<Mutex<Option<String>>>,
    timer: Timer,
    character: Figure,
    crowd: Crowd,
}

/// What is made again when the character or the crowd's size changes.
struct Crowd {
    show: Show,
    renderer: Renderer,
    camera: Camera,
}

/// A character that was loaded.
#[wasm_bindgen(getter_with_clone)]
pub struct Loaded {
    pub summary: String,
    pub warnings: Vec<String>,
}

#[wasm_bindgen]
pub struct Timings {
    pub visible: u32,
    #[wasm_bindgen(js_name = playbackMs)]
    pub playback_ms: f64,
    /// Absent if the adapter has no timestamps.
    #[wasm_bindgen(js_name = samplingMs)]
    pub sampling_ms: Option<f32>,
}

#[wasm_bindgen]
impl Scene {
    /// Starts with so many mannequins.
    pub async fn open(canvas: HtmlCanvasElement, count: usize) -> Result<Scene> {
        let instance = wgpu::Instance::default();
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = instance.request_adapter(&options).await?;
        let surface = instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas.clone()))?;
        let required_features = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
        let (device, queue) =
            adapter.request_device(&wgpu::DeviceDescriptor { required_features, ..Default::default() }).await?;

        let failure = Arc::new(Mutex::new(None));
        let kept = failure.clone();
        let fail = move |cause: String| _ = kept.lock().map(|mut failure| _ = failure.get_or_insert(cause));
        let on_loss = fail.clone();
        device.set_device_lost_callback(move |_, cause| on_loss(format!("the GPU was lost: {cause}")));
        device.on_uncaptured_error(Arc::new(move |cause| fail(cause.to_string())));
        let configuration = surface.get_default_config(&adapter, canvas.width(), canvas.height());
        let configuration = configuration.ok_or_else(|| JsError::new("the GPU cannot draw on this page"))?;
        surface.configure(&device, &configuration);

        let (gpu, format) = (Headless::from_device(&device, &queue)?, configuration.format);
        let character = Figure::new(&mannequin::rig(), &mannequin::clips(), mannequin::meshes(), false)?;
        let crowd = Crowd::new(&gpu, format, &character, count)?;
        Ok(Self { gpu, surface, format, failure, timer: Timer::new(&device, &queue), character, crowd })
    }

    /// Changes the character. After an error, the scene is as it was.
    pub fn load(&mut self, files: Files) -> Result<Loaded> {
        let (name, character) = files.character()?;
        self.crowd = Crowd::new(&self.gpu, self.format, &character, self.crowd.show.placements().len())?;
        let (nodes, clips) = (character.bank.rig(character.rig)?.nodes().len(), character.clips.len());
        let ending = |count| if count == 1 { "" } else { "s" };
        let summary = format!("{name}: {nodes} node{}, {clips} clip{}", ending(nodes), ending(clips));
        let warnings = character.warnings.clone();
        self.character = character;
        Ok(Loaded { summary, warnings })
    }

    /// Changes the crowd's size, likewise.
    pub fn resize(&mut self, count: usize) -> Result {
        self.crowd = Crowd::new(&self.gpu, self.format, &self.character, count)?;
        Ok(())
    }

    pub fn orbit(&mut self, yaw: f32, pitch: f32) {
        self.crowd.camera.orbit(yaw, pitch);
    }

    pub fn zoom(&mut self, factor: f32) {
        self.crowd.camera.zoom(factor);
    }

    /// Plays so many seconds, and draws. What the GPU reports is a few frames old.
    pub fn frame(&mut self, seconds: f64) -> Result<Timings> {
        if let Some(cause) = self.failure.lock().ok().and_then(|failure| failure.clone()) {
            return Err(JsError::new(&cause));
        }
        let Crowd { show, renderer, camera } = &mut self.crowd;
        let start = now();
        if let Show::Crowd(stage) = show {
            stage.advance(Duration::try_from_secs_f64(seconds)?)?;
        }
        let playback_ms = now() - start;
        if let wgpu::CurrentSurfaceTexture::Success(target) = self.surface.get_current_texture() {
            let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
            renderer.record(&mut encoder, show, camera, &target.texture, self.timer.timestamps())?;
            self.timer.record(&mut encoder, renderer.visible_count());
            self.gpu.queue().submit([encoder.finish()]);
            self.gpu.queue().present(target);
        }
        Ok(Timings { visible: self.timer.visible, playback_ms, sampling_ms: self.timer.milliseconds })
    }

    /// Settles once the GPU has drawn every frame so far.
    pub fn drawn(&self) -> Promise {
        let (gpu, buffer) = (self.gpu.clone(), self.crowd.renderer.visible_count().clone());
        future_to_promise(async move {
            gpu.read_async::<u32>(buffer.slice(..)).await.map_err(JsError::from)?;
            Ok(JsValue::UNDEFINED)
        })
    }
}

impl Crowd {
    fn new(gpu: &Headless, format: wgpu::TextureFormat, character: &Figure, count: usize) -> Result<Self> {
        let (stage, mut camera) = Stage::new(character, count)?;
        camera.zoom(if count > 1 { ZOOM } else { 1.0 });
        let show = Show::Crowd(Box::new(stage));
        Ok(Self { renderer: Renderer::new(gpu.device(), gpu.queue(), format, character, &show)?, show, camera })
    }
}
