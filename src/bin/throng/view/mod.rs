//! `throng view`

mod arguments;
mod canvas;
mod captions;
#[cfg(window)]
mod controls;
mod opening;
mod sheet;
#[cfg(window)]
mod surface;
#[cfg(window)]
mod window;

use std::path::Path;

use crate::viewer::Show;

pub use self::arguments::Arguments;
use self::canvas::Canvas;
use self::opening::{PICTURE_SIZE, Subject};
use crate::{Result, console};

pub fn run(arguments: &Arguments) -> Result {
    let subject = Subject::load(arguments)?;
    match (&arguments.png, arguments.sheet) {
        (Some(path), Some(frames)) => sheet::write(&subject, frames as usize, path),
        (Some(path), None) => write_frame(&subject, path),
        #[cfg(window)]
        (None, _) => window::show(&subject),
        #[cfg(not(window))]
        (None, _) => Err("this build has no window; use --png".into()),
    }
}

fn write_frame(subject: &Subject, path: &Path) -> Result {
    let (mut show, camera) = subject.opening()?;
    let mut canvas = Canvas::new(subject, &show, PICTURE_SIZE)?;
    let mut picture = canvas.draw(&mut show, &camera)?;
    if let Show::Crowd(stage) = &show
        && subject.character.machine.is_some()
    {
        let states = captions::states(stage)?;
        captions::write_in_corner(&mut picture, &states);
        console::note(format_args!("states: {states}"));
    }
    canvas::save(&picture, path)?;
    let (visible, all) = (canvas.visible()?, show.placements().len());
    console::note(format_args!("{}: {visible} of {all} in view, drawn on {}", path.display(), canvas.adapter()));
    Ok(())
}
