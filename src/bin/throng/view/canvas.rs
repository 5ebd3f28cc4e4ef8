//! Drawing frames into memory, with no display.

use std::path::Path;

use crate::viewer::{Camera, Renderer, Show, describe};
use image::RgbImage;
use throng::wgpu_31::{Headless, wgpu};
use wgpu::{BufferUsages, TextureUsages};

use super::opening::Subject;
use crate::Result;

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
const PIXEL_BYTES: u32 = 4;

pub struct Canvas {
    gpu: Headless,
    renderer: Renderer,
    target: wgpu::Texture,
    pixels: wgpu::Buffer,
}

impl Canvas {
    /// A row of pixels must be a multiple of 256 bytes.
    pub fn new(subject: &Subject, show: &Show, size: [u32; 2]) -> Result<Self> {
        let gpu = Headless::new()?;
        let renderer = Renderer::new(gpu.device(), gpu.queue(), FORMAT, &subject.character, show);
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
        Ok(Self {
            renderer: subject.arguments.files.named(renderer)?,
            target: gpu.device().create_texture(&describe(size, FORMAT, usage)),
            pixels: gpu.device().create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: (PIXEL_BYTES * size[0] * size[1]).into(),
                usage: BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
            gpu,
        })
    }

    pub fn draw(&mut self, show: &mut Show, camera: &Camera) -> Result<RgbImage> {
        let (width, height) = (self.target.width(), self.target.height());
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        self.renderer.record(&mut encoder, show, camera, &self.target, None)?;
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(PIXEL_BYTES * width), ..Default::default() };
        let destination = wgpu::TexelCopyBufferInfo { buffer: &self.pixels, layout };
        encoder.copy_texture_to_buffer(self.target.as_image_copy(), destination, self.target.size());
        self.gpu.queue().submit([encoder.finish()]);

        let pixels = self.gpu.read::<[u8; 4]>(self.pixels.slice(..))?;
        Ok(RgbImage::from_fn(width, height, |x, y| {
            let [red, green, blue, _] = pixels[(y * width + x) as usize];
            [red, green, blue].into()
        }))
    }

    /// How many characters the last frame had in view.
    pub fn visible(&self) -> Result<u32> {
        Ok(self.gpu.read::<u32>(self.renderer.visible_count().slice(..))?[0])
    }

    pub fn adapter(&self) -> String {
        self.gpu.adapter()
    }
}

pub fn save(picture: &RgbImage, path: &Path) -> Result {
    let saved = picture.save_with_format(path, image::ImageFormat::Png);
    Ok(saved.map_err(|cause| format!("{}: cannot be written: {cause}", path.display()))?)
}
