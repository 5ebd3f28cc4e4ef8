//! A window's surface, and the device that draws to it.

use std::sync::Arc;

use throng::wgpu_31::wgpu;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use crate::Result;

pub struct Surface {
    surface: wgpu::Surface<'static>,
    pub configuration: wgpu::SurfaceConfiguration,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Surface {
    pub fn new(events: &ActiveEventLoop, window: &Arc<Window>) -> Result<Self> {
        let display = Box::new(events.owned_display_handle());
        let descriptor = wgpu::InstanceDescriptor::new_with_display_handle_from_env(display);
        let (backends, instance) = (descriptor.backends, wgpu::Instance::new(descriptor));
        let surface = instance.create_surface(window.clone())?;
        let adapter = pollster::block_on(choose_adapter(&instance, backends, &surface))?;
        let required_features = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
        let descriptor =
            wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        let size = window.inner_size();
        let mut configuration = surface
            .get_default_config(&adapter, size.width.max(1), size.height.max(1))
            .ok_or("the adapter cannot draw to the window")?;
        configuration.present_mode = wgpu::PresentMode::AutoVsync;
        surface.configure(&device, &configuration);
        Ok(Self { surface, configuration, device, queue })
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        (self.configuration.width, self.configuration.height) = (width, height);
        self.surface.configure(&self.device, &self.configuration);
    }

    pub fn aspect(&self) -> f32 {
        self.configuration.width as f32 / self.configuration.height as f32
    }

    /// The texture for a frame, unless none can be drawn just now.
    pub fn next_texture(&self) -> Result<Option<wgpu::SurfaceTexture>> {
        use wgpu::CurrentSurfaceTexture::{Occluded, Outdated, Suboptimal, Success, Timeout};
        match self.surface.get_current_texture() {
            Success(target) | Suboptimal(target) => Ok(Some(target)),
            Timeout | Occluded => Ok(None),
            Outdated => {
                self.surface.configure(&self.device, &self.configuration);
                Ok(None)
            }
            _ => Err("the window's surface was lost".into()),
        }
    }
}

/// As `Headless` chooses, among those that can draw to the surface.
async fn choose_adapter(
    instance: &wgpu::Instance,
    backends: wgpu::Backends,
    surface: &wgpu::Surface<'_>,
) -> Result<wgpu::Adapter> {
    if let Ok(name) = std::env::var("WGPU_ADAPTER_NAME") {
        let is_named = |adapter: &wgpu::Adapter| adapter.get_info().name.to_lowercase().contains(&name.to_lowercase());
        let mut adapters = instance.enumerate_adapters(backends).await.into_iter().filter(is_named);
        let missing = format!("no GPU adapter that can draw to the window has WGPU_ADAPTER_NAME {name:?} in its name");
        return Ok(adapters.find(|adapter| adapter.is_surface_supported(surface)).ok_or(missing)?);
    }
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance),
        compatible_surface: Some(surface),
        ..Default::default()
    };
    let adapter = instance.request_adapter(&options).await;
    Ok(adapter.map_err(|cause| format!("no GPU adapter can draw to the window: {cause}"))?)
}
