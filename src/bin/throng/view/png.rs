//! One frame to a file, with no display.

use std::path::Path;

use throng::viewer::{Character, Renderer, Stage, describe};
use throng::wgpu_31::{Headless, wgpu};

use super::Arguments;
use crate::{Result, console};

/// A row is a multiple of 256 bytes, as copying from a texture requires.
const SIZE: [u32; 2] = [1280, 720];
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;

pub fn render(character: Character, arguments: &Arguments, path: &Path) -> Result {
    let gpu = Headless::new()?;
    let (mut stage, mut camera) = Stage::new(&character, arguments.instances as usize)?;
    stage.skip(arguments.time)?;
    camera.zoom(arguments.zoom);
    let mut renderer = arguments.files.named(Renderer::new(gpu.device(), gpu.queue(), FORMAT, &character, &stage))?;

    let target = gpu.device().create_texture(&describe(
        SIZE,
        FORMAT,
        wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
    ));
    let ([width, height], usage) = (SIZE, wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST);
    let buffer = &gpu.device().create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: (4 * width * height).into(),
        usage,
        mapped_at_creation: false,
    });
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    renderer.record(&mut encoder, &mut stage, &camera, &target, None)?;
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * width), ..Default::default() };
    encoder.copy_texture_to_buffer(target.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer, layout }, target.size());
    gpu.queue().submit([encoder.finish()]);

    let pixels: Vec<u8> =
        gpu.read::<[u8; 4]>(buffer.slice(..))?.into_iter().flat_map(|[r, g, b, _]| [r, g, b]).collect();
    image::save_buffer_with_format(path, &pixels, width, height, image::ColorType::Rgb8, image::ImageFormat::Png)
        .map_err(|cause| format!("{}: cannot be written: {cause}", path.display()))?;
    let visible = gpu.read::<u32>(renderer.visible_count.slice(..))?[0];
    console::note(format_args!(
        "{}: {visible} of {} in view, drawn on {}",
        path.display(),
        arguments.instances,
        gpu.adapter()
    ));
    Ok(())
}
