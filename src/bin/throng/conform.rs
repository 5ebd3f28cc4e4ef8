//! `throng conform`

use std::io::{self, Write};

use serde::Serialize;
use throng::conformance::{Outcome, Suite};
use throng::cpu::SimdLevel;
use throng::wgpu_31::{Headless, Shape};

use crate::backend::Backend;
use crate::files::Files;
use crate::{Result, console};

#[derive(clap::Args)]
#[command(mut_arg("paths", |files| files.help("glTF, FBX, BVH, packs or clip documents; the first gives the rig [default: generated cases]")))]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// Chooses the generated cases, and the times and layers tried on your clips
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// `auto` checks the GPU in every kernel shape and the CPU at every SIMD level
    #[arg(long, value_name = "B", value_enum, default_value_t, ignore_case = true)]
    backend: Checked,
    /// Run only the few generated cases that have each switch of the kernels on and off
    #[arg(long, conflicts_with_all = ["paths", "case"])]
    quick: bool,
    /// Run only this case
    #[arg(long, value_name = "NAME")]
    case: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The back ends that can be checked against the reference.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Checked {
    #[default]
    Auto,
    Gpu,
    Cpu,
}

impl From<Checked> for Backend {
    fn from(checked: Checked) -> Self {
        match checked {
            Checked::Auto => Self::Auto,
            Checked::Gpu => Self::Gpu,
            Checked::Cpu => Self::Cpu,
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    pub passed: bool,
    seed: u64,
    results: Vec<Run>,
}

#[derive(Serialize)]
struct Run {
    #[serde(flatten)]
    outcome: Outcome,
    passed: bool,
    /// The kernel shape or SIMD level.
    variant: &'static str,
    /// The command that repeats the first failure.
    repeat: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result {
    let Arguments { files, seed, .. } = arguments;
    let mut suite = if !files.paths.is_empty() {
        let asset = files.load()?;
        Suite::from_clips(asset.rig(), asset.clips(), *seed)
    } else if arguments.quick {
        Suite::quick(*seed)
    } else {
        Suite::generated(*seed)
    };
    if let Some(name) = &arguments.case {
        suite = suite.only(name)?;
    }
    let backend = Backend::from(arguments.backend);
    let gpu = backend.gpu(Headless::with_adapter_limits)?;
    let checks_cpu = backend != Backend::Gpu;
    let report = check(&suite, gpu.as_ref(), checks_cpu, &files.paths, &|_| {})?;
    console::report(&report, arguments.json, text)?;
    if report.passed { Ok(()) } else { Err("conformance failed".into()) }
}

/// `announce` gets a line with the verdict on each shape and level as it comes.
pub fn check(
    suite: &Suite,
    gpu: Option<&Headless>,
    cpu: bool,
    paths: &[std::path::PathBuf],
    announce: &dyn Fn(&str),
) -> Result<Report> {
    let shapes: Vec<_> =
        gpu.iter().flat_map(|gpu| Shape::ALL.iter().map(|&shape| (shape.name(), gpu.with_shape(shape)))).collect();
    let levels: Vec<_> = SimdLevel::available().filter(|_| cpu).collect();
    let progress = console::progress(shapes.len() + levels.len());
    let mut results = Vec::new();
    let mut run = |variant: &'static str, run: &mut dyn FnMut() -> throng::Result<Outcome>| -> Result {
        progress.set_message(variant);
        let outcome = run()?;
        progress.inc(1);
        progress.suspend(|| announce(&format!("{variant}: {}", if outcome.passed() { "passed" } else { "FAILED" })));
        let repeat = outcome.findings.first().map(|finding| repeat_command(paths, &outcome, &finding.case));
        // A shape runs no case when the rig is too large for it.
        results.extend((outcome.cases > 0).then(|| Run { passed: outcome.passed(), outcome, variant, repeat }));
        Ok(())
    };
    shapes.iter().try_for_each(|(name, gpu)| run(name, &mut || gpu.conform(suite)))?;
    levels.into_iter().try_for_each(|mut level| run(level.name(), &mut || suite.run(&mut level)))?;
    Ok(Report { passed: !results.is_empty() && results.iter().all(|run| run.passed), seed: suite.seed(), results })
}

fn repeat_command(paths: &[std::path::PathBuf], outcome: &Outcome, case: &str) -> String {
    let quote = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let variables = ["WGPU_BACKEND", "WGPU_ADAPTER_NAME", "VK_ICD_FILENAMES"].into_iter();
    let variables: String =
        variables.filter_map(|name| Some(format!("{name}={} ", quote(&std::env::var(name).ok()?)))).collect();
    let files: String = paths.iter().map(|path| format!(" {}", quote(&path.to_string_lossy()))).collect();
    format!("{variables}throng conform{files} --seed {} --backend {} --case {case}", outcome.seed, outcome.backend)
}

pub fn text(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    for Run { outcome, variant, repeat, .. } in &report.results {
        write!(out, "[{variant}] {outcome}")?;
        repeat.iter().try_for_each(|command| writeln!(out, "  repeat with: {command}"))?;
        writeln!(out)?;
    }
    writeln!(out, "conformance {}", if report.passed { "passed" } else { "FAILED" })
}
