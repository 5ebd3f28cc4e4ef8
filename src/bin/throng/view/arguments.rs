//! `view`'s flags.

use std::path::PathBuf;

use crate::viewer::{Order, Side, Skinning};

use crate::files::Files;
use crate::{goals, levels};

const NOT_OF_MACHINES: [&str; 3] = ["clip", "pose", "sheet"];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub files: Files,
    /// How many characters [default: 400]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub instances: Option<u32>,
    /// Play only this clip, by index or name; * stands for any text; give it again for more [default: all]
    #[arg(long, value_name = "C")]
    pub clip: Vec<String>,
    /// Have everyone run this state machine [default: the first]
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, conflicts_with_all = NOT_OF_MACHINES)]
    pub machine: Option<Option<String>>,
    /// Set one of the machine's parameters, at the start or at T seconds; give it again for more
    #[arg(long, value_name = "NAME=X[@T]", value_parser = setting, conflicts_with_all = NOT_OF_MACHINES)]
    pub set: Vec<(f32, Order)>,
    /// Fire one of the machine's triggers, at the start or at T seconds; give it again for more
    #[arg(long, value_name = "NAME[@T]", value_parser = trigger, conflicts_with_all = NOT_OF_MACHINES)]
    pub trigger: Vec<(f32, Order)>,
    /// Render to this file, with no window
    #[arg(long, value_name = "OUT")]
    pub png: Option<PathBuf>,
    /// Seconds to play before the first frame, up to a day
    #[arg(long, value_name = "T", default_value_t = 0.0, value_parser = seconds, allow_hyphen_values = true)]
    pub time: f32,
    /// How much closer to start than the view of everyone
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = zoom)]
    pub zoom: f32,
    /// Draw everyone at this automatic level of detail, from 0 to 3 [default: by distance in a crowd, and else 0]
    #[arg(long, value_name = "N", value_parser = levels::parser())]
    pub level: Option<usize>,
    /// How to skin [default: compact in a crowd whose clips it can hold, and else matrix]
    #[arg(long, value_name = "P", value_enum, ignore_case = true)]
    pub palette: Option<Palette>,
    /// Show one character, at exactly this many seconds into a clip
    #[arg(long, value_name = "CLIP:TIME", value_parser = pose, conflicts_with_all = ["time", "clip", "sheet"])]
    pub pose: Option<(String, f32)>,
    /// Write a labelled contact sheet to --png, with this many frames of each clip
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=256), requires = "png", conflicts_with = "time")]
    pub sheet: Option<u32>,
    #[command(flatten)]
    pub goals: goals::Flags,
    /// Draw the bones over the meshes
    #[arg(long)]
    pub skeleton: bool,
    /// Leave out the meshes with this name, or on or under a node with it; * stands for any text; give it again for more
    #[arg(long, value_name = "NAME")]
    pub hide: Vec<String>,
    /// Where to look from [default: a little to the side and above]
    #[arg(long, value_name = "FROM", value_enum, ignore_case = true)]
    pub camera: Option<Viewpoint>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Palette {
    /// A 3x4 matrix a joint
    Matrix,
    /// 16 bytes a joint
    Compact,
    /// The same, blended as dual quaternions
    Dual,
}

impl From<Palette> for Skinning {
    fn from(palette: Palette) -> Self {
        match palette {
            Palette::Matrix => Self::Matrices,
            Palette::Compact => Self::Compact,
            Palette::Dual => Self::DualQuaternions,
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Viewpoint {
    /// From +Z
    Front,
    /// From +X
    Side,
    /// From +Y
    Top,
}

impl From<Viewpoint> for Side {
    fn from(viewpoint: Viewpoint) -> Self {
        match viewpoint {
            Viewpoint::Front => Self::Front,
            Viewpoint::Side => Self::Left,
            Viewpoint::Top => Self::Top,
        }
    }
}

fn seconds(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|time| (0.0..=86_400.0).contains(time)).ok_or("expected seconds from 0 to 86400")
}

/// What comes before any `@`, and the seconds after it.
fn timed(text: &str) -> Result<(&str, f32), &'static str> {
    text.rsplit_once('@').map_or(Ok((text, 0.0)), |(order, time)| Ok((order, seconds(time)?)))
}

fn setting(text: &str) -> Result<(f32, Order), &'static str> {
    let (order, time) = timed(text)?;
    let parts = order.rsplit_once('=').and_then(|(name, value)| Some((name, value.parse::<f32>().ok()?)));
    let (name, value) =
        parts.filter(|(_, value)| value.is_finite()).ok_or("expected a name and a number, as in speed=1.5")?;
    Ok((time, Order::Set(name.into(), value)))
}

fn trigger(text: &str) -> Result<(f32, Order), &'static str> {
    timed(text).map(|(name, time)| (time, Order::Trigger(name.into())))
}

fn zoom(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|zoom| (0.01..=1000.0).contains(zoom)).ok_or("expected a factor from 0.01 to 1000")
}

/// A clip's name may have colons of its own.
fn pose(text: &str) -> Result<(String, f32), &'static str> {
    let parts = text.rsplit_once(':').and_then(|(clip, time)| Some((clip.into(), time.parse::<f32>().ok()?)));
    parts.filter(|(_, time)| time.is_finite()).ok_or("expected a clip and seconds, as in walk:0.5")
}
