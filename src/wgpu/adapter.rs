//! Choosing among the machine's adapters.

use super::wgpu::{self, Adapter, Backends, Instance, PowerPreference, Surface};
use crate::error::{Result, error};

const NO_ADAPTER: &str = "no GPU adapter with compute shaders was found. Install your GPU's driver, or a software \
                          one (on Debian and Ubuntu: apt-get install mesa-vulkan-drivers libvulkan1)";

/// The adapter that `WGPU_ADAPTER_NAME` names, or else the fastest. With a window's surface, it is one that can draw there.
///
/// # Errors
/// If there is none.
pub async fn choose_adapter(instance: &Instance, backends: Backends, window: Option<&Surface<'_>>) -> Result<Adapter> {
    if let Ok(name) = std::env::var("WGPU_ADAPTER_NAME") {
        let suits = |adapter: &Adapter| {
            adapter.get_info().name.to_lowercase().contains(&name.to_lowercase())
                && window.is_none_or(|window| adapter.is_surface_supported(window))
        };
        let able = if window.is_some() { " that can draw to the window" } else { "" };
        let found = instance.enumerate_adapters(backends).await.into_iter().find(suits);
        return found
            .ok_or_else(|| error!(NoAdapter, "no GPU adapter{able} has WGPU_ADAPTER_NAME {name:?} in its name"));
    }
    let power_preference = PowerPreference::from_env().unwrap_or(PowerPreference::HighPerformance);
    let options = wgpu::RequestAdapterOptions { power_preference, compatible_surface: window, ..Default::default() };
    instance.request_adapter(&options).await.map_err(|cause| match window {
        Some(_) => error!(NoAdapter, "no GPU adapter can draw to the window: {cause}"),
        None => error!(NoAdapter, "{NO_ADAPTER}"),
    })
}
