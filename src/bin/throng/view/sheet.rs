//! `--sheet`: a grid of labelled frames.
//!
//! Each clip gets a block of cells, which is one row unless it has many frames, and short blocks stand side by side. The camera
//! holds still through a clip and keeps the ground in view, so travel and jumps show as they are. Only where the character
//! goes too far for that does it follow along the ground.

use std::path::Path;

use crate::viewer::Show;
use image::{RgbImage, imageops};
use throng::glam::Vec3;
use throng::{Bounds, Transform};

use super::canvas::{self, Canvas};
use super::captions;
use super::opening::Subject;
use crate::{Result, console};

/// In pixels: the side of a frame, the strip under it, and the line between cells.
const FRAME: u32 = 256;
const LABEL: u32 = 20;
const GAP: u32 = 2;
/// The camera follows a character that covers more ground than this many times its size.
const MOST_STILL_FIELD: f32 = 2.5;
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
        let field = extents.iter().copied().reduce(Bounds::union).unwrap_or_default();
        let follows = (Vec3::from(field.max) - Vec3::from(field.min)).with_y(0.0).max_element()
            > MOST_STILL_FIELD * subject.character.size();
        let framed =
            extents.iter().map(|&extent| down_to_the_ground(if follows { over_origin(extent) } else { extent }));
        let camera = subject.framing(&Vec::from_iter(framed), 1.0);
        for (frame, (&time, &extent)) in times.iter().zip(&extents).enumerate() {
            let mut camera = camera.clone();
            if follows {
                camera.shift(footing(extent));
            }
            solo.time = time;
            let mut picture = canvas.draw(&mut Show::Solo(solo.clone()), &camera)?;
            let travelled = follows.then(|| footing(extent).distance(footing(extents[0])));
            captions::annotate(&mut picture, &subject.character.clips[clip], &times, frame, travelled);
            let [left, top] = grid.corner(clip, frame).map(i64::from);
            imageops::replace(&mut sheet, &picture, left, top);
            imageops::replace(
                &mut sheet,
                &captions::label([FRAME, LABEL], &subject.label(clip), time),
                left,
                top + i64::from(FRAME),
            );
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

fn down_to_the_ground(bounds: Bounds) -> Bounds {
    bounds.union(Bounds::new(footing(bounds).into(), footing(bounds).into()))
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
