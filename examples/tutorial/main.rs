mod draw;
mod herd;
mod load;

use std::sync::Arc;
use std::time::{Duration, Instant};

use throng::wgpu_31::wgpu;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Game {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    device: wgpu::Device,
    queue: wgpu::Queue,
    herd: herd::Herd,
    painter: draw::Painter,
    last_frame: Instant,
}

impl Game {
    fn new(events: &ActiveEventLoop) -> Result<Self> {
        let window = Arc::new(events.create_window(Window::default_attributes())?);
        let display = Box::new(events.owned_display_handle());
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_with_display_handle_from_env(display));
        let surface = instance.create_surface(window.clone())?;
        let options = wgpu::RequestAdapterOptions { compatible_surface: Some(&surface), ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let size = window.inner_size();
        let mut configuration =
            surface.get_default_config(&adapter, size.width, size.height).ok_or("cannot draw to the window")?;
        configuration.present_mode = wgpu::PresentMode::AutoVsync;
        surface.configure(&device, &configuration);

        let fox = load::load("Fox.glb")?;
        let herd = herd::Herd::new(&fox)?;
        let painter = draw::Painter::new(&device, &queue, configuration.format, &fox, &herd)?;
        Ok(Self { window, surface, configuration, device, queue, herd, painter, last_frame: Instant::now() })
    }

    fn frame(&mut self) -> Result<()> {
        let now = Instant::now();
        let step = (now - self.last_frame).min(Duration::from_millis(100));
        self.last_frame = now;
        self.herd.advance(step)?;
        self.window.set_title(&format!("{} footsteps", self.herd.footsteps));

        use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};
        if let Success(target) | Suboptimal(target) = self.surface.get_current_texture() {
            self.painter.draw(&self.device, &self.queue, &mut self.herd, &target.texture)?;
            self.queue.present(target);
        }
        self.window.request_redraw();
        Ok(())
    }
}

struct Application(Option<Game>);

impl winit::application::ApplicationHandler for Application {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.0 = Some(Game::new(events).unwrap_or_else(|cause| panic!("cannot start: {cause}")));
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(game) = &mut self.0 else { return };
        match event {
            WindowEvent::RedrawRequested => game.frame().unwrap_or_else(|cause| panic!("cannot draw: {cause}")),
            WindowEvent::Resized(size) if size.width > 0 && size.height > 0 => {
                (game.configuration.width, game.configuration.height) = (size.width, size.height);
                game.surface.configure(&game.device, &game.configuration);
            }
            WindowEvent::CloseRequested => {
                self.0 = None;
                events.exit();
            }
            _ => {}
        }
    }
}

fn main() -> Result<()> {
    Ok(EventLoop::new()?.run_app(&mut Application(None))?)
}
