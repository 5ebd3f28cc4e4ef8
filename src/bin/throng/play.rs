//! `throng play`

use std::time::Duration;

use serde::Serialize;
use throng::glam::{DQuat, DVec3, Quat, Vec3};
use throng::playback::{Cue, Looping, Play, Player};
use throng::{BankOptions, ClipId, InPlace};

use crate::files::{Files, bank_of};
use crate::{Result, console};

/// More events than this are refused, since all of them are listed.
const MOST_EVENTS: f64 = 1e7;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// A clip's index or name
    #[arg(long, value_name = "C")]
    clip: String,
    /// Seconds a step
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    step: f64,
    /// How many steps to take, up to 100,000,000
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000_000))]
    steps: u32,
    /// A negative speed starts at the end
    #[arg(long, value_name = "X", default_value_t = 1.0, allow_hyphen_values = true)]
    speed: f32,
    /// What happens at the end
    #[arg(long = "loop", value_enum, default_value = "repeat", ignore_case = true)]
    looping: Loop,
    /// Fire events while playing backwards too
    #[arg(long)]
    reverse_events: bool,
    /// How much of the root's movement becomes root motion [default: the clip's own]
    #[arg(long, value_name = "MODE", value_enum, ignore_case = true)]
    in_place: Option<InPlaceMode>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Loop {
    Once,
    Repeat,
    PingPong,
}

/// A clip document's spelling, or the command line's.
#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "PascalCase")]
pub enum InPlaceMode {
    None,
    #[value(aliases = ["center-only-position", "center_only_position"])]
    CenterOnlyPosition,
    #[value(aliases = ["center-only-rotation", "center_only_rotation"])]
    CenterOnlyRotation,
    Center,
}

impl From<InPlaceMode> for InPlace {
    fn from(mode: InPlaceMode) -> Self {
        match mode {
            InPlaceMode::None => Self::None,
            InPlaceMode::CenterOnlyPosition => Self::CenterOnlyPosition,
            InPlaceMode::CenterOnlyRotation => Self::CenterOnlyRotation,
            InPlaceMode::Center => Self::Center,
        }
    }
}

#[derive(Serialize)]
struct Report<'a> {
    time: f32,
    finished: bool,
    events: Vec<Fired<'a>>,
    root_motion: RootMotion,
}

#[derive(Serialize)]
struct Fired<'a> {
    step: u32,
    index: usize,
    name: &'a str,
}

#[derive(Serialize)]
struct RootMotion {
    translation: [f32; 3],
    rotation: [f32; 4],
}

pub fn run(arguments: &Arguments) -> Result {
    let Arguments { files, step, steps, speed, .. } = arguments;
    let asset = files.load()?;
    let clip = asset.clip_at(files.clip(&asset, &arguments.clip)?.raw() as usize)?;
    let centred = clip.clone().with_in_place(arguments.in_place.map_or(clip.in_place(), InPlace::from));
    let bank = files.named(bank_of(asset.rig(), &[centred], BankOptions::default()))?;
    let looping = match arguments.looping {
        Loop::Once => Looping::Once,
        Loop::Repeat => Looping::Repeat,
        Loop::PingPong => Looping::PingPong,
    };
    let play = Play::new(ClipId::from_raw(0)).speed(*speed).looping(looping).reverse_events(arguments.reverse_events);
    let mut player = Player::new(&bank, play)?;
    // Each step ends on the nanosecond nearest to its multiple of S, so rounding does not add up.
    let end_of = |number: u32| {
        Duration::try_from_secs_f64(step * f64::from(number))
            .map_err(|_| format!("{steps} steps of {step} s are not a length of time that can be played"))
    };
    let seconds = end_of(1).and(end_of(*steps))?.as_secs_f64();
    let expected = seconds * f64::from(speed.abs()) / f64::from(clip.duration()) * clip.events().len() as f64;
    let is_silent = looping == Looping::Repeat && *speed < 0.0 && !arguments.reverse_events;
    if looping != Looping::Once && !is_silent && clip.duration() > 0.0 && expected > MOST_EVENTS {
        return Err(
            format!("that would cross about {expected:.1e} events, and at most {MOST_EVENTS:e} are listed").into()
        );
    }

    let (mut events, mut translation, mut rotation) = (Vec::new(), DVec3::ZERO, DQuat::IDENTITY);
    for step in 1..=*steps {
        player.advance(end_of(step)? - end_of(step - 1)?, |cue| {
            if let Cue::Event { index, .. } = cue {
                events.push(Fired { step, index, name: clip.events()[index].name() });
            }
        })?;
        let motion = player.root_motion();
        translation += rotation * Vec3::from(motion.translation).as_dvec3();
        rotation = (rotation * Quat::from_array(motion.rotation).as_dquat()).normalize();
    }
    let root_motion = RootMotion { translation: translation.as_vec3().into(), rotation: rotation.as_quat().into() };
    let report = Report { time: player.time(), finished: player.is_finished(), events, root_motion };
    console::report(&report, arguments.json, |out, report| {
        report
            .events
            .iter()
            .try_for_each(|Fired { step, index, name }| writeln!(out, "step {step}: event {index} {name:?}"))?;
        writeln!(out, "time {} s, {}", report.time, if report.finished { "finished" } else { "still playing" })?;
        writeln!(
            out,
            "root motion: translation {:?}, rotation {:?}",
            report.root_motion.translation, report.root_motion.rotation
        )
    })
}
