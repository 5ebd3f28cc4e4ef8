//! `--sheet`: a grid of labelled frames.
//!
//! Each clip gets a block of cells, which is one row unless it has many frames, and short blocks stand side by side. The camera
//! goes along the ground with the character. Its height and distance stay the same through a clip, so a jump shows as one.

use std::convert::Infallible;
use std::path::Path;

use embedded_graphics::mono_font::{MonoTextStyle, iso_8859_1::FONT_7X14};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};
use image::{RgbImage, imageops};
use throng::glam::Vec3;
use throng::viewer::Show;
use throng::{Bounds, Transform};

use super::canvas::{self, Canvas};
use super::opening::Subject;
use crate::{Result, console};

/// In pixels: the side of a frame, the strip under it, and the line between cells.
const FRAME: u32 = 256;
const LABEL: u32 = 20;
const GAP: u32 = 2;
const MOST_COLUMNS: usize = 8;
const MOST_FRAMES: usize = 2048;

pub fn write(subject: &Subject, frames: usize, path: &Path) -> Result {
    let clips = subject.character.clips.len();
    if clips * frames > MOST_FRAMES {
        let message =
            format!("{frames} frames of {clips} clips pass the {MOST_FRAMES} of a sheet; choose some with --clip");
        return Err(format!("{}: {message}", subject.arguments.files.name()).into());
    }
    let grid = Grid::new(clips, frames);
    let mut sheet = RgbImage::new(grid.size[0], grid.size[1]);
    let mut solo = subject.solo(0, 0.0)?;
    let mut canvas = Canvas::new(subject, &Show::Solo(solo.clone()), [FRAME; 2])?;
    let progress = console::progress(clips * frames);
    for clip in 0..clips {
        solo.clip = clip;
        let times = solo.spread(frames)?;
        let extents = solo.extents(&subject.character, &times)?;
        let camera = subject.framing(&Vec::from_iter(extents.iter().map(|&extent| over_origin(extent))), 1.0);
        for (frame, (time, extent)) in times.into_iter().zip(extents).enumerate() {
            let mut camera = camera.clone();
            camera.shift(footing(extent));
            solo.time = time;
            let [left, top] = grid.corner(clip, frame);
            imageops::replace(
                &mut sheet,
                &canvas.draw(&mut Show::Solo(solo.clone()), &camera)?,
                left.into(),
                top.into(),
            );
            imageops::replace(&mut sheet, &label(&subject.label(clip), time), left.into(), (top + FRAME).into());
            progress.inc(1);
        }
    }
    progress.finish_and_clear();
    canvas::save(&sheet, path)?;
    console::note(format_args!("{}: {} frames, drawn on {}", path.display(), clips * frames, canvas.adapter()));
    Ok(())
}

/// The point of the ground plane under a box's centre.
fn footing(bounds: Bounds) -> Vec3 {
    Vec3::from(bounds.min).midpoint(bounds.max.into()).with_y(0.0)
}

fn over_origin(bounds: Bounds) -> Bounds {
    bounds.transformed(&Transform::from_translation((-footing(bounds)).to_array()).to_matrix())
}

struct Grid {
    /// The columns and rows of one clip.
    block: [usize; 2],
    blocks_across: usize,
    /// In pixels.
    size: [u32; 2],
}

impl Grid {
    fn new(clips: usize, frames: usize) -> Self {
        let rows = frames.div_ceil(MOST_COLUMNS);
        let columns = frames.div_ceil(rows);
        let blocks_across = (MOST_COLUMNS / columns).min(clips);
        let size = Self::pixels(blocks_across * columns, clips.div_ceil(blocks_across) * rows).map(|side| side - GAP);
        Self { block: [columns, rows], blocks_across, size }
    }

    /// The top left of a frame's cell.
    fn corner(&self, clip: usize, frame: usize) -> [u32; 2] {
        let [columns, rows] = self.block;
        Self::pixels(
            clip % self.blocks_across * columns + frame % columns,
            clip / self.blocks_across * rows + frame / columns,
        )
    }

    fn pixels(column: usize, row: usize) -> [u32; 2] {
        [column as u32 * (FRAME + GAP), row as u32 * (FRAME + LABEL + GAP)]
    }
}

/// A strip with a clip on its left, cut short if need be, and a time on its right.
fn label(clip: &str, time: f32) -> RgbImage {
    const INSET: Point = Point::new(2, 3);
    let time = format!(" {time:.3} s");
    let room = ((FRAME / FONT_7X14.character_size.width) as usize).saturating_sub(time.len());
    let mut strip = Strip(RgbImage::new(FRAME, LABEL));
    let (text, style) = (format!("{clip:room$.room$}{time}"), MonoTextStyle::new(&FONT_7X14, Rgb888::WHITE));
    let Ok(_) = Text::with_baseline(&text, INSET, style, Baseline::Top).draw(&mut strip);
    strip.0
}

struct Strip(RgbImage);

impl OriginDimensions for Strip {
    fn size(&self) -> Size {
        self.0.dimensions().into()
    }
}

impl DrawTarget for Strip {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        for Pixel(point, color) in pixels {
            if let Some(pixel) = self.0.get_pixel_mut_checked(point.x as u32, point.y as u32) {
                pixel.0 = [color.r(), color.g(), color.b()];
            }
        }
        Ok(())
    }
}
