//! `throng view`

mod png;
#[cfg(not(target_os = "android"))]
mod timer;
#[cfg(not(target_os = "android"))]
mod window;

use std::path::PathBuf;

use throng::mannequin;
use throng::viewer::{Character, Image, Skinning};

use crate::files::{Files, warn};
use crate::{Result, levels};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// How many characters
    #[arg(long, value_name = "N", default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    instances: u32,
    /// Play only this clip, by index or name; give it again for more [default: all]
    #[arg(long, value_name = "C")]
    clip: Vec<String>,
    /// Render one frame to this file, with no window
    #[arg(long, value_name = "OUT")]
    png: Option<PathBuf>,
    /// Seconds to play before the first frame, up to a day
    #[arg(long, value_name = "T", default_value_t = 0.0, value_parser = seconds, allow_hyphen_values = true)]
    time: f32,
    /// How much closer to start than the view of the whole crowd
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = zoom)]
    zoom: f32,
    /// Draw everyone at this automatic level of detail, from 0 to 3 [default: by distance]
    #[arg(long, value_name = "N", value_parser = levels::parser())]
    level: Option<usize>,
    /// How to skin [default: compact if that can hold every clip, and else matrix]
    #[arg(long, value_name = "P", value_enum, ignore_case = true)]
    palette: Option<Palette>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Palette {
    /// A 3x4 matrix a joint
    Matrix,
    /// 16 bytes a joint
    Compact,
    /// The same, blended as dual quaternions
    Dual,
}

fn seconds(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|time| (0.0..=86_400.0).contains(time)).ok_or("expected seconds from 0 to 86400")
}

fn zoom(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|zoom| (0.01..=1000.0).contains(zoom)).ok_or("expected a factor from 0.01 to 1000")
}

pub fn run(arguments: &Arguments) -> Result {
    let files = &arguments.files;
    let asset = files.load_with(&files.loader()?.with_meshes()).inspect(warn)?;
    if asset.rig().nodes().is_empty() {
        return Err(format!("{}: it has no nodes to show; give a character first", files.name()).into());
    }
    let meshes = if files.paths.is_empty() { mannequin::meshes() } else { asset.meshes().into() };
    let chosen =
        arguments.clip.iter().map(|wanted| Ok(asset.clips()[files.clip(&asset, wanted)?.raw() as usize].clone()));
    let clips = if arguments.clip.is_empty() { asset.clips().into() } else { chosen.collect::<Result<Vec<_>>>()? };
    let mut character = files.named(Character::new(asset.rig(), &clips, meshes, &decode))?;
    character.level = arguments.level;
    character.skinning = match arguments.palette {
        None => character.skinning,
        Some(Palette::Matrix) => Skinning::Matrices,
        Some(Palette::Compact) => Skinning::Compact,
        Some(Palette::Dual) => Skinning::DualQuaternions,
    };
    if character.skinning != Skinning::Matrices {
        files.named(character.bank.check_compact(character.rig))?;
    }
    match &arguments.png {
        Some(path) => png::render(character, arguments, path),
        #[cfg(not(target_os = "android"))]
        None => window::show(character, arguments),
        #[cfg(target_os = "android")]
        None => Err("there is no window on Android; use --png".into()),
    }
}

/// An image that cannot be decoded leaves its mesh plain.
fn decode(file: &[u8]) -> Option<Image> {
    const LARGEST: u32 = 2048;
    let mut image = image::load_from_memory(file).ok()?;
    if image.width().max(image.height()) > LARGEST {
        image = image.thumbnail(LARGEST, LARGEST);
    }
    Some(Image { size: [image.width(), image.height()], pixels: image.into_rgba8().into_raw() })
}
