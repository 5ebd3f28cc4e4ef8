//! `throng bench`

mod baseline;
mod cpu;
mod gpu;
mod report;
mod timing;
mod workload;

use throng::conformance::Suite;
use throng::wgpu_31::Headless;
pub use timing::Timing;

use self::report::Report;
use self::workload::Character;
use crate::backend::Backend;
use crate::files::Files;
use crate::{Result, conform, console};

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
    /// `auto` measures the CPU and whatever adapter there is
    #[arg(long, value_name = "B", value_enum, default_value_t, ignore_case = true)]
    backend: Backend,
    /// Threads for the CPU; a list measures each
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1", value_parser = clap::value_parser!(u32).range(1..=1024))]
    threads: Vec<u32>,
    /// Everything wanted from a new GPU: conformance, then 1,000 to 1,000,000 instances at 1, 2, 4 and 8 layers.
    /// A software driver stops at 10,000
    #[arg(long)]
    sweep: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let Arguments { files, backend, sweep, .. } = arguments;
    let character = Character::new(&files.load()?).map_err(|cause| format!("{}: {cause}", files.name()))?;
    let gpu = backend.gpu(Headless::with_adapter_limits)?;
    let is_software = gpu.as_ref().is_some_and(Headless::is_software);
    if is_software {
        console::note("note: the adapter is a software driver, so the gpu rows say nothing of a GPU's speed");
    }
    let or_default = |given: &[u32], one: u32, swept: &[u32]| -> Vec<usize> {
        if !given.is_empty() {
            given
        } else if *sweep {
            swept
        } else {
            std::slice::from_ref(&one)
        }
        .iter()
        .map(|&n| n as usize)
        .collect()
    };
    let counts = or_default(&arguments.instances, 10_000, &[1000, 10_000, 100_000, 1_000_000]);
    let layers = or_default(&arguments.layers, 1, &[1, 2, 4, 8]);
    let mut report = Report::new(&character, counts[0], layers[0], files.name());
    if *sweep && gpu.is_some() {
        report.conformance = Some(conform::check(&Suite::generated(1), gpu.as_ref(), false, &[])?);
    }

    let progress = console::progress(counts.len() * layers.len());
    for (&layers, &count) in layers.iter().flat_map(|layers| counts.iter().map(move |count| (layers, count))) {
        progress.set_message(format!("{count} instances, {layers} layers"));
        let workload = character.workload(count, layers)?;
        let is_too_slow = is_software && arguments.instances.is_empty() && count > 10_000;
        if let Some(gpu) = gpu.as_ref().filter(|_| !is_too_slow) {
            report.results.extend(gpu::measure(gpu, &workload)?);
        }
        match backend {
            Backend::Auto | Backend::Cpu => report.results.extend(cpu::measure(&workload, &arguments.threads)?),
            Backend::Reference => report.results.push(cpu::measure_reference(&workload)?),
            Backend::Gpu => {}
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    console::report(&report, arguments.json, report::text)?;
    if report.conformance.is_some_and(|conformance| !conformance.passed) {
        Err("conformance failed".into())
    } else {
        Ok(())
    }
}
