//! Each draw's texture, sampler and settings on the GPU.

use bytemuck::{Pod, Zeroable, bytes_of};
use throng::mesh::{Alpha, Wrap};
use throng::wgpu_31::wgpu;
use wgpu::util::DeviceExt;
use wgpu::{AddressMode, BindGroup, BindGroupLayout, BindingResource, BufferUsages, Device, FilterMode, Queue};

use super::geometry::{Geometry, Material};
use super::resources::{describe, filled_buffer, group};

/// The twin of `Material` in `shaders/viewer/draw.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Settings {
    cutoff: f32,
    blends: u32,
    is_double_sided: u32,
    is_tinted: u32,
    is_on_top: u32,
    padding: [u32; 3],
}

/// A bind group for each of the geometry's draws.
pub fn bind(device: &Device, queue: &Queue, layout: &BindGroupLayout, geometry: &Geometry) -> Vec<BindGroup> {
    let texture = |size, pixels: &[u8]| {
        let descriptor = describe(size, wgpu::TextureFormat::Rgba8UnormSrgb, wgpu::TextureUsages::TEXTURE_BINDING);
        device.create_texture_with_data(queue, &descriptor, Default::default(), pixels).create_view(&Default::default())
    };
    let white = texture([1, 1], &[u8::MAX; 4]);
    let images: Vec<_> = geometry.images.iter().map(|image| texture(image.dimensions().into(), image)).collect();
    let bind = |(_, material): &(_, Material)| {
        let view = material.image.map_or(&white, |index| &images[index]);
        let sampler = sampler(device, material);
        let settings = filled_buffer(device, queue, bytes_of(&settings(material)), BufferUsages::UNIFORM);
        let resources =
            [BindingResource::TextureView(view), BindingResource::Sampler(&sampler), settings.as_entire_binding()];
        group(device, layout, resources)
    };
    geometry.draws.iter().map(bind).collect()
}

fn settings(material: &Material) -> Settings {
    Settings {
        cutoff: if let Alpha::Mask(cutoff) = material.alpha { cutoff } else { f32::MIN },
        blends: (material.alpha == Alpha::Blend).into(),
        is_double_sided: material.is_double_sided.into(),
        is_tinted: material.is_tinted.into(),
        is_on_top: material.is_on_top.into(),
        padding: [0; 3],
    }
}

fn sampler(device: &Device, material: &Material) -> wgpu::Sampler {
    let [address_mode_u, address_mode_v] = material.wrap.map(|wrap| match wrap {
        Wrap::Clamp => AddressMode::ClampToEdge,
        Wrap::Mirror => AddressMode::MirrorRepeat,
        _ => AddressMode::Repeat,
    });
    device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter: if material.is_pixelated { FilterMode::Nearest } else { FilterMode::Linear },
        min_filter: FilterMode::Linear,
        ..Default::default()
    })
}
