//! A window's surface, and the device that draws to it.

use std::sync::Arc;

use throng::wgpu_31::choose_adapter;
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
        let adapter = pollster::block_on(choose_adapter(&instance, backends, Some(&surface)))?;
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
