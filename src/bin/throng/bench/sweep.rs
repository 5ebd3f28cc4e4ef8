//! `throng bench --sweep`: everything wanted from a new GPU, in a run that ends with a report whatever it meets.

use throng::conformance::Suite;
use throng::wgpu_31::Headless;

use super::guard::{self, Paces};
use super::report::{self, Report, Rows};
use super::workload::{Character, Workload};
use super::{Arguments, gpu, measure_cpu};
use crate::{Result, conform, console};

pub const COUNTS: [u32; 4] = [1000, 10_000, 100_000, 1_000_000];
pub const LAYERS: [u32; 4] = [1, 2, 4, 8];
/// More instances would take a software driver minutes, and show nothing.
const MOST_ON_SOFTWARE: usize = 10_000;

/// Fills the report, and shows each result on stderr as it comes. If the GPU fails, the sweep goes on without it, and
/// the failure is the result.
pub fn run(arguments: &Arguments, character: &Character, mut gpu: Option<&Headless>, report: &mut Report) -> Result {
    let (mut failure, mut paces) = (None, Paces::default());
    if let Some(device) = gpu {
        console::note(format_args!("checking conformance on {}", device.adapter()));
        match conform::check(&Suite::generated(1), gpu, false, &[], &|line| console::note(line)) {
            Ok(conformance) => report.conformance = Some(conformance),
            Err(cause) => (gpu, failure) = (None, Some(cause)),
        }
    }
    for (layers, count) in arguments.workloads() {
        let (workload, mut rows) = (character.workload(count, layers)?, Rows::default());
        match gpu.map(|gpu| measure_gpu(gpu, &workload, arguments, &mut paces)) {
            Some(Ok(measured)) => rows = measured,
            Some(Err(cause)) => (gpu, failure) = (None, Some(cause)),
            None => {}
        }
        if let Some(cause) = &failure {
            rows.skip("gpu", count, layers, format!("it failed: {cause}"));
        }
        match measure_cpu(arguments, &workload) {
            Err(cause) if guard::is_past_a_limit(&*cause) => rows.skip("cpu", count, layers, cause.to_string()),
            measured => rows.results.extend(measured?),
        }
        let _ = report::rows(&mut std::io::stderr(), &rows);
        report.rows.append(rows);
    }
    if report.conformance.as_ref().is_some_and(|conformance| !conformance.passed) {
        failure.get_or_insert("conformance failed".into());
    }
    failure.map_or(Ok(()), Err)
}

fn measure_gpu(gpu: &Headless, workload: &Workload, arguments: &Arguments, paces: &mut Paces) -> Result<Rows> {
    let (character, count, layers) = (workload.character, workload.instances.len(), workload.layer_count);
    let objection = if gpu.is_software() && count > MOST_ON_SOFTWARE {
        Some(format!("a software driver stops at {MOST_ON_SOFTWARE}; name more in --instances to try"))
    } else {
        let palette_bytes = count as u64 * character.bank.slot_size().bytes(character.palette.output()) as u64;
        guard::memory_objection(gpu.device().adapter_info().device_type, palette_bytes)
    };
    if let Some(reason) = objection.filter(|_| arguments.instances.is_empty()) {
        let mut rows = Rows::default();
        rows.skip("gpu", count, layers, reason);
        return Ok(rows);
    }
    if !gpu.is_software() {
        for trial in paces.trials_before(layers, count) {
            gpu::measure(gpu, &character.workload(trial, layers)?, Some(paces))?;
        }
    }
    gpu::measure(gpu, workload, Some(paces))
}
