//! The results, as a table or JSON.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use throng::wgpu_31::Headless;

use super::Timing;
use super::workload::{Character, Palette, Workload};
use crate::conform;

#[derive(Serialize)]
pub struct Report {
    /// The first of those measured; each result has its own.
    instances: usize,
    joints: usize,
    layers: usize,
    levels: Vec<usize>,
    palette: Palette,
    character: String,
    clips: usize,
    bank_bytes: usize,
    machine: String,
    version: &'static str,
    /// The GPU's kind, and the limits that shape its jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<String>,
    #[serde(flatten)]
    pub rows: Rows,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conformance: Option<conform::Report>,
    /// The shapes for which a sweep had time to run only the quick suite.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quick_shapes: Vec<&'static str>,
}

impl Report {
    pub fn new(of: &Character, instances: usize, layers: usize, character: String, gpu: Option<&Headless>) -> Self {
        let (joints, clips, bank_bytes) = (of.rig.joint_count(), of.clips.len(), of.bank.size_in_bytes());
        Self {
            instances,
            joints,
            layers,
            levels: of.levels.clone(),
            palette: of.palette,
            character,
            clips,
            bank_bytes,
            machine: machine(),
            version: env!("CARGO_PKG_VERSION"),
            device: gpu.map(device),
            rows: Rows::default(),
            conformance: None,
            quick_shapes: Vec::new(),
        }
    }
}

#[derive(Default, Serialize)]
pub struct Rows {
    pub results: Vec<Measurement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Skipped>,
}

#[derive(Serialize)]
struct Skipped {
    name: String,
    instances: usize,
    layers: usize,
    reason: String,
}

impl Rows {
    pub fn skip(&mut self, name: impl Display, instances: usize, layers: usize, reason: String) {
        self.skipped.push(Skipped { name: name.to_string(), instances, layers, reason });
    }

    pub fn append(&mut self, mut other: Self) {
        self.results.append(&mut other.results);
        self.skipped.append(&mut other.skipped);
    }
}

pub fn device(gpu: &Headless) -> String {
    let (kind, limits) = (gpu.device().adapter_info().device_type, gpu.device().limits());
    let (mebibytes, buffers) =
        (limits.max_storage_buffer_binding_size >> 20, limits.max_storage_buffers_per_shader_stage);
    format!("{}: {kind:?}, binding {buffers} storage buffers of {mebibytes} MiB", gpu.adapter())
}

pub fn machine() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        info.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim().to_owned()));
    let model = model.or(std::env::var("PROCESSOR_IDENTIFIER").ok()).unwrap_or("unnamed processor".into());
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{model}, {threads} threads, {} {}", std::env::consts::OS, std::env::consts::ARCH)
}

#[derive(Clone, Serialize)]
pub struct Measurement {
    pub name: &'static str,
    adapter: String,
    instances: usize,
    layers: usize,
    #[serde(flatten)]
    pub timing: Timing,
    /// For each of the rig's joints, whether or not the level has it.
    ns_per_joint: f64,
    /// Palette bytes written.
    gigabytes_per_second: f64,
    /// Its time over the floor's.
    pub times_floor: Option<f64>,
    /// The worst difference from the reference. A floor has none.
    pub max_error: Option<f32>,
    /// `timestamps` or `wall`.
    pub clock: &'static str,
    #[serde(flatten)]
    pub details: Details,
}

#[derive(Clone, Default, Serialize)]
pub struct Details {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<&'static str>,
    /// Whether a job that names no shape gets this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<bool>,
    /// How many instances were sampled, if not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampled: Option<usize>,
    /// Neither of these is in the time a frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readback_ms: Option<f64>,
    /// With `--playback`: its time over that of `cpu` on as many threads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_of_cpu: Option<f64>,
    /// Every kernel shape that can run the workload.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<Measurement>,
}

impl Measurement {
    pub fn new(
        name: &'static str,
        adapter: String,
        workload: &Workload,
        timing: Timing,
        floor: Option<Timing>,
    ) -> Self {
        let instances = workload.instances.len();
        // A floor writes whole palettes at any level.
        let whole = (workload.joints() * workload.character.palette.joint_bytes()) as f64;
        let bytes = if name.ends_with("-floor") { whole } else { workload.character.bytes_written() };
        let ns_per_joint = timing.ms_per_frame * 1e6 / (instances * workload.joints()) as f64;
        Self {
            name,
            adapter,
            instances,
            layers: workload.layer_count,
            timing,
            ns_per_joint,
            gigabytes_per_second: bytes / workload.joints() as f64 / ns_per_joint,
            times_floor: floor.map(|floor| timing.ms_per_frame / floor.ms_per_frame),
            max_error: None,
            clock: "wall",
            details: Details::default(),
        }
    }

    /// Makes its rates those of the few instances that were sampled.
    pub fn count_only(&mut self, sampled: usize) {
        let share = sampled as f64 / self.instances as f64;
        self.ns_per_joint /= share;
        self.gigabytes_per_second *= share;
        self.details.sampled = Some(sampled);
    }
}

pub fn text(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let Report { character, joints, clips, bank_bytes, machine, version, device, .. } = report;
    writeln!(out, "throng {version}, {character}: {joints} joints, {clips} clips, a bank of {bank_bytes} bytes")?;
    if report.levels != [0] || report.palette == Palette::Compact {
        writeln!(out, "at levels {:?}, writing {} bytes a joint", report.levels, report.palette.joint_bytes())?;
    }
    writeln!(out, "machine: {machine}")?;
    device.iter().try_for_each(|device| writeln!(out, "device: {device}"))?;
    for (kind, row) in [("gpu", "gpu"), ("cpu", "cpu"), ("playback", "playback-still")] {
        let first = report.rows.results.iter().find(|result| result.name == row);
        first.iter().try_for_each(|result| writeln!(out, "{kind}: {}, timed by {}", result.adapter, result.clock))?;
    }
    if let Some(conformance) = &report.conformance {
        writeln!(out)?;
        conform::text(out, conformance)?;
    }
    if !report.quick_shapes.is_empty() {
        let shapes = report.quick_shapes.join(", ");
        writeln!(out, "there was time for only the quick suite of {shapes}; `throng conform` runs it all")?;
    }
    rows(out, &report.rows)
}

/// A table for each workload, and then what was skipped.
pub fn rows(out: &mut dyn Write, Rows { results, skipped }: &Rows) -> io::Result<()> {
    let mut workload = None;
    for result in results {
        if workload.replace((result.instances, result.layers)) != Some((result.instances, result.layers)) {
            let title = format!("{} instances, {} layers", result.instances, result.layers);
            let rates =
                if result.details.share_of_cpu.is_some() { "     of cpu" } else { " ns a joint     GB/s  x floor" };
            writeln!(out, "\n{title:34} ms a frame      (10% to 90%) {rates}    error")?;
        }
        let Details { threads, shape, upload_ms, readback_ms, shapes, .. } = &result.details;
        let detail = threads.map(|threads| format!(" x{threads}")).or(shape.map(|shape| format!(" ({shape})")));
        row(out, &format!("{}{}", result.name, detail.unwrap_or_default()), result)?;
        for each in shapes {
            let mark = if each.details.default == Some(true) { " (default)" } else { "" };
            row(out, &format!("  {} shape{mark}", each.details.shape.unwrap_or_default()), each)?;
        }
        if let Some((upload, readback)) = upload_ms.zip(*readback_ms) {
            writeln!(out, "  {:32} {upload:10.3}\n  {:32} {readback:10.3}", "upload, apart", "readback, apart")?;
        }
    }
    if !skipped.is_empty() {
        writeln!(out)?;
    }
    for Skipped { name, instances, layers, reason } in skipped {
        writeln!(out, "skipped {name} at {instances} instances, {layers} layers: {reason}")?;
    }
    Ok(())
}

fn row(out: &mut dyn Write, name: &str, result: &Measurement) -> io::Result<()> {
    let Measurement {
        timing: Timing { ms_per_frame, ms_low, ms_high, .. }, ns_per_joint, gigabytes_per_second, ..
    } = result;
    let spread = format!("({ms_low:.3} to {ms_high:.3})");
    let floor = result.times_floor.map_or("-".into(), |times| format!("{times:.2}"));
    let error = result.max_error.map_or("-".into(), |error| format!("{error:.1e}"));
    let rates = match result.details.share_of_cpu {
        Some(share) => format!("{share:8.3}"),
        None => format!("{ns_per_joint:8.3} {gigabytes_per_second:8.2} {floor:>8}"),
    };
    writeln!(out, "{name:34} {ms_per_frame:10.3} {spread:>20} {rates} {error:>8}")
}
