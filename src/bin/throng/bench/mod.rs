//! `throng bench`

mod baseline;
mod battle;
mod clock;
mod contenders;
mod cpu;
#[cfg(feature = "_windowless")]
mod frame;
mod gpu;
mod guard;
mod playback;
mod report;
mod sweep;
mod timing;
mod variations;
mod workload;

use throng::wgpu_31::Headless;
pub use timing::Timing;

use self::contenders::Field;
use self::guard::Paces;
use self::report::{Measurement, Report};
use self::workload::{Character, Palette, Workload};
use crate::backend::Backend;
use crate::files::Files;
use crate::{Result, console, levels};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// Instances, each with its own clips and times; a list measures each [default: 10000]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=4_000_000))]
    instances: Vec<u32>,
    /// Clips blended an instance, from 1 to 8; a list measures each [default: 1]
    #[arg(long, value_name = "L,...", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=8))]
    layers: Vec<u32>,
    /// The automatic level of detail of every instance, from 0 to 3; a list gives each instance one of them at random
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = levels::parser())]
    level: Vec<usize>,
    /// The output to write
    #[arg(long, value_name = "P", value_enum, default_value_t, ignore_case = true)]
    palette: Palette,
    /// `auto` measures the CPU and whatever adapter there is
    #[arg(long, value_name = "B", value_enum, default_value_t, ignore_case = true)]
    backend: Backend,
    /// Threads for the CPU; a list measures each
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1", value_parser = clap::value_parser!(u32).range(1..=1024))]
    threads: Vec<u32>,
    /// Everything wanted from a new GPU: conformance, then 1,000 to 1,000,000 instances at 1, 2, 4 and 8 layers.
    /// It takes up to three minutes on hardware, skips what the device cannot take, and ends with one report
    #[arg(long)]
    sweep: bool,
    /// The CPU's share of a game's frames instead: mannequins that blend a walk and a run, with footsteps, steering,
    /// root motion and uploads, beside sampling them on the CPU. Instances default to 200000
    #[arg(long, conflicts_with_all = ["paths", "layers", "sweep", "level", "palette"])]
    playback: bool,
    /// Whole frames instead, of a field seen from head height: playback, culling, sampling and drawing, with levels of
    /// detail and with whole meshes. Instances default to 2000
    #[cfg(feature = "_windowless")]
    #[arg(long, conflicts_with_all = ["playback", "layers", "sweep", "level", "palette", "backend", "threads"])]
    frame: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    /// The layers and the instances of each workload, in the order of measuring.
    fn workloads(&self) -> Vec<(usize, usize)> {
        let or_default = |given: &[u32], usual: u32, swept: &[u32]| match (given, self.sweep) {
            ([], false) => vec![usual],
            ([], true) => swept.to_vec(),
            _ => given.to_vec(),
        };
        let (count, layers) = if self.playback { (playback::DEFAULT_INSTANCES, playback::LAYERS) } else { (10_000, 1) };
        let counts = or_default(&self.instances, count, &sweep::COUNTS);
        let with_each_count = |layers: u32| counts.iter().map(move |&count| (layers as usize, count as usize));
        or_default(&self.layers, layers, &sweep::LAYERS).into_iter().flat_map(with_each_count).collect()
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let Arguments { files, backend, .. } = arguments;
    #[cfg(feature = "_windowless")]
    if arguments.frame {
        return frame::run(arguments);
    }
    if arguments.playback && *backend == Backend::Reference {
        return Err("--playback has no reference rows; use --backend cpu to leave the uploads out".into());
    }
    let asset = files.load()?;
    let rig = match arguments.level[..] {
        [] => workload::skinned(asset.rig())?,
        _ => workload::in_order_of_level(&workload::skinned(&levels::rig(files, &asset)?)?)?,
    };
    let character = Character::new(rig, asset.clips(), &arguments.level, arguments.palette);
    let character = character.map_err(|cause| format!("{}: {cause}", files.name()))?;
    let gpu = backend.gpu(Headless::with_adapter_limits)?;
    if gpu.as_ref().is_some_and(Headless::is_software) && !arguments.playback {
        console::note("note: the adapter is a software driver, so the gpu rows say nothing of a GPU's speed");
    }
    let workloads = arguments.workloads();
    let mut report = Report::new(&character, workloads[0].1, workloads[0].0, files.name(), gpu.as_ref());
    if arguments.sweep {
        let outcome = sweep::run(arguments, &character, gpu.as_ref(), &mut report);
        console::note("\nThe whole report follows.\n");
        return console::report(&report, arguments.json, report::text).and(outcome);
    }

    let progress = console::progress(workloads.len());
    for (layers, count) in workloads {
        progress.set_message(format!("{count} instances, {layers} layers"));
        if arguments.playback {
            report.rows.results.extend(playback::measure(&character, count, &arguments.threads, gpu.as_ref())?);
        } else {
            let workload = character.workload(count, layers)?;
            if let Some(gpu) = &gpu {
                report.rows.append(gpu::measure(gpu, &workload, Field::Usual, &mut Paces::default())?);
            }
            report.rows.results.extend(measure_cpu(arguments, &workload)?);
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    console::report(&report, arguments.json, report::text)
}

/// The rows that the chosen back end has on the CPU.
fn measure_cpu(arguments: &Arguments, workload: &Workload) -> Result<Vec<Measurement>> {
    match arguments.backend {
        Backend::Auto | Backend::Cpu => cpu::measure(workload, &arguments.threads),
        Backend::Reference => Ok(vec![cpu::measure_reference(workload)?]),
        Backend::Gpu => Ok(Vec::new()),
    }
}
