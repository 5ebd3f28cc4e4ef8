//! The results, as a table or JSON.

use std::io::{self, Write};

use serde::Serialize;

use super::Timing;
use super::workload::{Character, Workload};
use crate::conform;

#[derive(Serialize)]
pub struct Report {
    /// The first of those measured; each result has its own.
    instances: usize,
    joints: usize,
    layers: usize,
    character: String,
    clips: usize,
    bank_bytes: usize,
    machine: String,
    pub results: Vec<Measurement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conformance: Option<conform::Report>,
}

impl Report {
    pub fn new(of: &Character, instances: usize, layers: usize, character: String) -> Self {
        let (joints, clips, bank_bytes) = (of.rig.joint_count(), of.clips.len(), of.bank.size_in_bytes());
        Self {
            instances,
            joints,
            layers,
            character,
            clips,
            bank_bytes,
            machine: machine(),
            results: Vec::new(),
            conformance: None,
        }
    }
}

fn machine() -> String {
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
    timing: Timing,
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
    /// Neither of these is in the time a frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readback_ms: Option<f64>,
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
        let ns_per_joint = timing.ms_per_frame * 1e6 / (instances * workload.joints()) as f64;
        Self {
            name,
            adapter,
            instances,
            layers: workload.layer_count,
            timing,
            ns_per_joint,
            gigabytes_per_second: size_of::<throng::Matrix3x4>() as f64 / ns_per_joint,
            times_floor: floor.map(|floor| timing.ms_per_frame / floor.ms_per_frame),
            max_error: None,
            clock: "wall",
            details: Details::default(),
        }
    }
}

pub fn text(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    report
        .conformance
        .iter()
        .try_for_each(|conformance| conform::text(out, conformance).and_then(|()| writeln!(out)))?;
    let Report { character, joints, clips, bank_bytes, machine, results, .. } = report;
    writeln!(out, "{character}: {joints} joints, {clips} clips, a bank of {bank_bytes} bytes\nmachine: {machine}")?;
    for kind in ["gpu", "cpu"] {
        let first = results.iter().find(|result| result.name == kind);
        first.iter().try_for_each(|result| writeln!(out, "{kind}: {}, timed by {}", result.adapter, result.clock))?;
    }
    let mut workload = None;
    for result in results {
        if workload.replace((result.instances, result.layers)) != Some((result.instances, result.layers)) {
            let title = format!("{} instances, {} layers", result.instances, result.layers);
            writeln!(out, "\n{title:28} ms a frame      (10% to 90%)  ns a joint     GB/s  x floor    error")?;
        }
        let Details { threads, shape, upload_ms, readback_ms, shapes } = &result.details;
        let detail = threads.map(|threads| format!(" x{threads}")).or(shape.map(|shape| format!(" ({shape})")));
        row(out, &format!("{}{}", result.name, detail.unwrap_or_default()), result)?;
        shapes
            .iter()
            .try_for_each(|each| row(out, &format!("  {} shape", each.details.shape.unwrap_or_default()), each))?;
        if let Some((upload, readback)) = upload_ms.zip(*readback_ms) {
            writeln!(out, "  {:26} {upload:10.3}\n  {:26} {readback:10.3}", "upload, apart", "readback, apart")?;
        }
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
    writeln!(
        out,
        "{name:28} {ms_per_frame:10.3} {spread:>20} {ns_per_joint:8.3} {gigabytes_per_second:8.2} {floor:>8} {error:>8}"
    )
}
