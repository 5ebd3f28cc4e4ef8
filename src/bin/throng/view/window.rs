//! The window, its input, and its title of timings.

use std::sync::Arc;
use std::time::{Duration, Instant};

use throng::viewer::{Camera, Character, Renderer, Stage};
use throng::wgpu_31::wgpu;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalPosition;
use winit::event::{MouseButton, MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window, WindowId};

use super::Arguments;
use super::timer::Timer;
use crate::{Result, console};

pub fn show(character: Character, arguments: &Arguments) -> Result {
    let events = EventLoop::new().map_err(|_| "there is no display to open a window on; --png renders without one")?;
    let mut application = Application { character, arguments, viewer: None, outcome: Ok(()) };
    events.run_app(&mut application)?;
    application.outcome
}

struct Application<'a> {
    character: Character,
    arguments: &'a Arguments,
    viewer: Option<Viewer>,
    outcome: Result,
}

impl Application<'_> {
    fn stop_on_error(&mut self, events: &ActiveEventLoop, result: Result) {
        if result.is_err() {
            self.outcome = result;
            events.exit();
        }
    }
}

impl ApplicationHandler for Application<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let opened = Viewer::open(events, &self.character, self.arguments).map(|viewer| self.viewer = Some(viewer));
        self.stop_on_error(events, opened);
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let handled = self.viewer.as_mut().map_or(Ok(()), |viewer| viewer.handle(events, event));
        self.stop_on_error(events, handled);
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must go before the display connection does.
        self.viewer = None;
    }
}

struct Viewer {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    device: wgpu::Device,
    queue: wgpu::Queue,
    renderer: Renderer,
    timer: Timer,
    stage: Stage,
    camera: Camera,
    paused: bool,
    dragging: bool,
    pointer: PhysicalPosition<f64>,
    last_frame: Instant,
    last_title: Instant,
}

impl Viewer {
    fn open(events: &ActiveEventLoop, character: &Character, arguments: &Arguments) -> Result<Self> {
        let attributes =
            Window::default_attributes().with_title("throng").with_inner_size(winit::dpi::LogicalSize::new(1280, 720));
        let window = Arc::new(events.create_window(attributes)?);
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_with_display_handle_from_env(Box::new(
            events.owned_display_handle(),
        )));
        let surface = instance.create_surface(window.clone())?;
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            compatible_surface: Some(&surface),
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options))
            .map_err(|cause| format!("no GPU adapter can draw to the window: {cause}"))?;
        let required_features = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
        let descriptor =
            wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        let size = window.inner_size();
        let configuration = surface
            .get_default_config(&adapter, size.width.max(1), size.height.max(1))
            .ok_or("the adapter cannot draw to the window")?;
        surface.configure(&device, &configuration);

        let (mut stage, mut camera) = Stage::new(character, arguments.instances as usize)?;
        stage.skip(arguments.time)?;
        camera.zoom(arguments.zoom);
        console::note(format_args!(
            "drawing on {}; drag to orbit, scroll to zoom, Space to pause, Escape to quit",
            adapter.get_info().name
        ));
        window.request_redraw();
        Ok(Self {
            renderer: arguments.files.named(Renderer::new(&device, &queue, configuration.format, character, &stage))?,
            timer: Timer::new(&device, &queue),
            paused: false,
            dragging: false,
            pointer: PhysicalPosition::default(),
            last_frame: Instant::now(),
            last_title: Instant::now(),
            window,
            surface,
            configuration,
            device,
            queue,
            stage,
            camera,
        })
    }

    fn handle(&mut self, events: &ActiveEventLoop, event: WindowEvent) -> Result {
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::KeyboardInput { event, .. } if event.state.is_pressed() && !event.repeat => {
                match event.logical_key {
                    Key::Named(NamedKey::Escape) => events.exit(),
                    Key::Named(NamedKey::Space) => self.paused = !self.paused,
                    _ => {}
                }
            }
            WindowEvent::MouseInput { button: MouseButton::Left, state, .. } => self.dragging = state.is_pressed(),
            WindowEvent::CursorMoved { position, .. } => {
                let before = std::mem::replace(&mut self.pointer, position);
                if self.dragging {
                    self.camera.orbit(0.005 * (before.x - position.x) as f32, 0.005 * (position.y - before.y) as f32);
                }
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, lines), .. } => {
                self.camera.zoom(1.15f32.powf(lines))
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(pixels), .. } => {
                self.camera.zoom(1.005f32.powf(pixels.y as f32))
            }
            WindowEvent::Resized(size) if size.width > 0 && size.height > 0 => {
                (self.configuration.width, self.configuration.height) = (size.width, size.height);
                self.surface.configure(&self.device, &self.configuration);
            }
            WindowEvent::RedrawRequested => {
                self.window.request_redraw();
                self.frame()?;
            }
            _ => {}
        }
        Ok(())
    }

    fn frame(&mut self) -> Result {
        let target = match self.surface.get_current_texture() {
            wgpu::CurrentSurfaceTexture::Success(target) | wgpu::CurrentSurfaceTexture::Suboptimal(target) => target,
            wgpu::CurrentSurfaceTexture::Timeout | wgpu::CurrentSurfaceTexture::Occluded => return Ok(()),
            wgpu::CurrentSurfaceTexture::Outdated => {
                self.surface.configure(&self.device, &self.configuration);
                return Ok(());
            }
            _ => return Err("the window's surface was lost".into()),
        };
        let start = Instant::now();
        let step = start - std::mem::replace(&mut self.last_frame, start);
        if !self.paused {
            self.stage.advance(step.min(Duration::from_millis(250)))?;
        }
        let playback = start.elapsed();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.renderer.record(&mut encoder, &mut self.stage, &self.camera, &target.texture, self.timer.timestamps())?;
        self.timer.record(&mut encoder, &self.renderer.visible_count);
        self.queue.submit([encoder.finish()]);
        self.queue.present(target);

        if self.last_title.elapsed() > Duration::from_millis(500) {
            self.last_title = start;
            self.window.set_title(&format!(
                "throng: {} of {} in view | frame {step:.1?} | playback on the CPU {playback:.1?} | sampling on the GPU {}{}",
                self.timer.visible,
                self.stage.crowd.len(),
                self.timer.milliseconds.map_or("not timed".into(), |time| format!("{time:.2}ms")),
                if self.paused { " | paused" } else { "" },
            ));
        }
        Ok(())
    }
}
