//! The `throng` command, built on the library's public API alone.
#![forbid(unsafe_code)]

mod advice;
mod backend;
mod bench;
mod conform;
mod console;
mod demo;
mod events;
mod files;
mod goals;
mod inspect;
mod levels;
mod pack;
mod play;
mod sample;
#[cfg(feature = "_windowless")]
mod view;
#[cfg(feature = "_windowless")]
mod viewer;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Animates crowds: samples, blends and skins thousands of instances at once, on the GPU or the CPU.
///
/// The first FILE gives the rig: a character's document, glTF, FBX, BVH, a pack or a clip document. Later files add clips, which are
/// retargeted if they need it, or extend clips already loaded. With no file, the built-in mannequin is used.
#[derive(Parser)]
#[command(name = "throng", version)]
enum Command {
    /// Animate 10,000 mannequins on the GPU and the CPU, and check both against the reference
    Demo(demo::Arguments),
    /// Show the meshes, the hierarchy, the clips, the size of their bank and any warnings
    Inspect(inspect::Arguments),
    /// Print the pose at some times
    Sample(sample::Arguments),
    /// List the clips' events, or those with FROM < time <= TO
    Events(events::Arguments),
    /// Step a clip, and list the events fired and the root motion
    Play(play::Arguments),
    /// Write characters to a pack file, exact or compressed
    Pack(pack::Arguments),
    /// Check every back end against the reference, on your files or on generated cases
    Conform(conform::Arguments),
    /// Measure throughput
    Bench(bench::Arguments),
    /// Show a crowd in a window, or render it to a PNG
    #[cfg(feature = "_windowless")]
    View(view::Arguments),
}

fn main() -> ExitCode {
    let matches = Command::command().get_matches();
    let result = match Command::from_arg_matches(&matches).unwrap_or_else(|usage| usage.exit()) {
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Sample(arguments) => sample::run(&arguments, matches.subcommand_matches("sample").unwrap_or(&matches)),
        Command::Events(arguments) => events::run(&arguments),
        Command::Play(arguments) => play::run(&arguments),
        Command::Pack(arguments) => pack::run(&arguments),
        Command::Conform(arguments) => conform::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        #[cfg(feature = "_windowless")]
        Command::View(arguments) => view::run(&arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::note(format_args!("error: {}", advice::on_error(&*error)));
            ExitCode::FAILURE
        }
    }
}
