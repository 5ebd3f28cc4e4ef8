//! `throng conform`

use std::io::{self, Write};
use std::path::PathBuf;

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
    let report = check(&suite, gpu.as_ref(), checks_cpu, &files.paths)?;
    console::report(&report, arguments.json, text)?;
    if report.passed { Ok(()) } else { Err("conformance failed".into()) }
}

impl Report {
    /// Puts one shape's or level's run in place of any earlier one that passed. It returns a line with the verdict.
    pub fn add(&mut self, variant: &'static str, outcome: Outcome, paths: &[PathBuf]) -> String {
        let passed = outcome.passed();
        let repeat = outcome.findings.first().map(|finding| repeat_command(paths, &outcome, &finding.case));
        // A shape runs no case when the rig is too large for it.
        if outcome.cases > 0 {
            self.results.retain(|run| run.variant != variant || !run.passed);
            self.results.push(Run { passed, outcome, variant, repeat });
        }
        self.passed = !self.results.is_empty() && self.results.iter().all(|run| run.passed);
        format!("{variant}: {}", if passed { "passed" } else { "FAILED" })
    }

    pub fn new(seed: u64) -> Self {
        Self { passed: false, seed, results: Vec::new() }
    }
}

/// Runs a suite in one shape. A rival of the tiled shape differs from it only in its sizes, so of the generated cases it
/// gets those that try the sizes.
pub fn in_shape(gpu: &Headless, shape: Shape, suite: &Suite) -> throng::Result<Outcome> {
    let of_sizes = Shape::RIVALS.contains(&shape).then(|| suite.clone().only("pool*").ok()).flatten();
    gpu.with_shape(shape).conform(of_sizes.as_ref().unwrap_or(suite))
}

fn check(suite: &Suite, gpu: Option<&Headless>, cpu: bool, paths: &[PathBuf]) -> Result<Report> {
    let shapes: Vec<_> = gpu.iter().flat_map(|&gpu| Shape::ALL.iter().map(move |&shape| (gpu, shape))).collect();
    let levels: Vec<_> = SimdLevel::available().filter(|_| cpu).collect();
    let progress = console::progress(shapes.len() + levels.len());
    let mut report = Report::new(suite.seed());
    for (gpu, shape) in shapes {
        progress.set_message(shape.name());
        report.add(shape.name(), in_shape(gpu, shape, suite)?, paths);
        progress.inc(1);
    }
    for mut level in levels {
        progress.set_message(level.name());
        report.add(level.name(), suite.run(&mut level)?, paths);
        progress.inc(1);
    }
    Ok(report)
}

fn repeat_command(paths: &[PathBuf], outcome: &Outcome, case: &str) -> String {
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
