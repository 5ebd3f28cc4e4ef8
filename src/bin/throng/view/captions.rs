//! What is written on pictures, and on a contact sheet's cells.

use std::convert::Infallible;

use crate::viewer::Stage;
use embedded_graphics::mono_font::{MonoTextStyle, iso_8859_1::FONT_7X14};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::{Baseline, Text};
use image::RgbImage;
use throng::Clip;

const INSET: Point = Point::new(2, 3);
const INK: Rgb888 = Rgb888::new(20, 20, 30);
const OF_EVENTS: Rgb888 = Rgb888::new(200, 60, 0);
/// The most events that one frame names.
const MOST_NAMED: usize = 6;
/// In pixels: the height of the line of time, and the width of a mark on it.
const TIMELINE: u32 = 6;
const MARK: u32 = 3;

/// A strip with a clip on its left, cut short if need be, and a time on its right.
pub fn label([width, height]: [u32; 2], clip: &str, time: f32) -> RgbImage {
    let time = format!(" {time:.3} s");
    let room = ((width / FONT_7X14.character_size.width) as usize).saturating_sub(time.len());
    let mut strip = RgbImage::new(width, height);
    Paper(&mut strip).write(0, &format!("{clip:room$.room$}{time}"), Rgb888::WHITE);
    strip
}

/// Writes on one of a clip's frames how far it has `travelled`, and the events that are nearer to its time than to the other
/// frames'. A clip with events also gets a line of time, with a mark for each and a darker one for this frame.
pub fn annotate(picture: &mut RgbImage, clip: &Clip, times: &[f32], frame: usize, travelled: Option<f32>) {
    let (size, mut paper) = (picture.dimensions(), Paper(picture));
    let mut lines = Vec::from_iter(travelled.map(|distance| (format!("travel {distance:.2}"), INK)));
    let from = frame.checked_sub(1).map_or(f32::MIN, |before| times[before].midpoint(times[frame]));
    let to = times.get(frame + 1).map_or(f32::MAX, |&next| times[frame].midpoint(next));
    let events = &clip.events()[clip.first_event_after(from)..clip.first_event_after(to)];
    for event in events.iter().take(MOST_NAMED) {
        lines.push((format!("{:.3} {:.28}", event.time(), event.name().replace(char::is_control, " ")), OF_EVENTS));
    }
    lines.extend((events.len() > MOST_NAMED).then(|| (format!("and {} more", events.len() - MOST_NAMED), OF_EVENTS)));
    for (row, (line, color)) in lines.iter().enumerate() {
        paper.write(row as u32, line, *color);
    }

    if !clip.events().is_empty() && clip.duration() > 0.0 {
        let mut fill = |left: f32, width: u32, color| {
            let Ok(()) = paper.fill_solid(
                &Rectangle::new(Point::new(left as i32, (size.1 - TIMELINE) as i32), Size::new(width, TIMELINE)),
                color,
            );
        };
        let place = |time: f32| (time / clip.duration()).clamp(0.0, 1.0) * (size.0 - MARK) as f32;
        fill(0.0, size.0, Rgb888::WHITE);
        fill(place(times[frame]), MARK, INK);
        clip.events().iter().for_each(|event| fill(place(event.time()), MARK, OF_EVENTS));
    }
}

/// The states that a crowd's machines are in, each with how many are in it unless all are.
pub fn states(stage: &Stage) -> throng::Result<String> {
    let describe = |(state, count): (&str, usize)| {
        let state = state.replace(char::is_control, " ");
        if count == stage.crowd.len() { state } else { format!("{state} ({count})") }
    };
    Ok(Vec::from_iter(stage.states()?.into_iter().map(describe)).join(", "))
}

pub fn write_in_corner(picture: &mut RgbImage, text: &str) {
    Paper(picture).write(0, text, INK);
}

struct Paper<'a>(&'a mut RgbImage);

impl Paper<'_> {
    fn write(&mut self, row: u32, text: &str, color: Rgb888) {
        let corner = INSET + Size::new(0, row * FONT_7X14.character_size.height);
        let Ok(_) = Text::with_baseline(text, corner, MonoTextStyle::new(&FONT_7X14, color), Baseline::Top).draw(self);
    }
}

impl OriginDimensions for Paper<'_> {
    fn size(&self) -> Size {
        self.0.dimensions().into()
    }
}

impl DrawTarget for Paper<'_> {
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
