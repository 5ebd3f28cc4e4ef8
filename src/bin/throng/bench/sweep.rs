//! `throng bench --sweep`: everything wanted from a new GPU, in a run that ends with a report whatever it meets.
//!
//! Time on such a GPU is often short, so the sweep keeps to a deadline there, and does what matters most first: the quick
//! suite of conformance, the timings, and then the whole suite in each shape for which there is time.

use std::time::{Duration, Instant};

use throng::conformance::Suite;
use throng::wgpu_31::{Headless, Shape};

use super::contenders::Field;
use super::guard::{self, Paces};
use super::report::{self, Report, Rows};
use super::variations::Variations;
use super::workload::{Character, Workload};
use super::{Arguments, gpu, measure_cpu};
use crate::{Result, conform, console};

pub const COUNTS: [u32; 4] = [1000, 10_000, 100_000, 1_000_000];
pub const LAYERS: [u32; 4] = [1, 2, 4, 8];
/// More instances would take a software driver minutes, and show nothing.
const MOST_ON_SOFTWARE: usize = 10_000;
/// More would keep a GPU waiting for a minute, and take the CPU as long per instance.
const MOST_ON_CPU_BESIDE_HARDWARE: usize = 10_000;
/// Nothing is started that is expected to end after this. That leaves what overruns half a minute, of three.
const DEADLINE: Duration = Duration::from_secs(150);
/// The whole suite takes up to this many times as long as the quick one, since it compiles so many more kernels.
const WHOLE_OVER_QUICK: u32 = 8;
const SEED: u64 = 1;

struct Sweep<'a> {
    arguments: &'a Arguments,
    character: &'a Character,
    /// None once it has failed.
    gpu: Option<&'a Headless>,
    failure: Option<Box<dyn std::error::Error>>,
    /// Only a hardware GPU has one, and only for the usual workloads.
    deadline: Option<Instant>,
    /// The next is expected to take no longer.
    longest_workload: Duration,
    paces: Paces,
}

/// Fills the report, and shows each result on stderr as it comes. If the GPU fails, the sweep goes on without it, and
/// the failure is the result.
pub fn run(arguments: &Arguments, character: &Character, gpu: Option<&Headless>, report: &mut Report) -> Result {
    let is_hardware = gpu.is_some_and(|gpu| !gpu.is_software());
    let deadline = (is_hardware && arguments.instances.is_empty()).then(|| Instant::now() + DEADLINE);
    let mut sweep = Sweep {
        arguments,
        character,
        gpu,
        failure: None,
        deadline,
        longest_workload: Duration::ZERO,
        paces: Paces::default(),
    };
    sweep.fill(report)?;
    if report.conformance.as_ref().is_some_and(|conformance| !conformance.passed) {
        sweep.failure.get_or_insert("conformance failed".into());
    }
    sweep.failure.map_or(Ok(()), Err)
}

impl Sweep<'_> {
    fn fill(&mut self, report: &mut Report) -> Result {
        // The default shape goes first, and its rivals need no more than the quick suite gives them.
        let kernels = [Shape::Tiled, Shape::Cooperative, Shape::Serial];
        let first_suite = if self.deadline.is_some() { Suite::quick(SEED) } else { Suite::generated(SEED) };
        let quick_times = kernels.map(|shape| self.conform(shape, &first_suite, report).unwrap_or_default());
        for &shape in Shape::RIVALS {
            self.conform(shape, &first_suite, report);
        }

        let variations = self.gpu.map(|_| Variations::of(self.character));
        for (layers, count) in self.arguments.workloads() {
            let start = Instant::now();
            let rows = self.measure(count, layers, variations.as_ref())?;
            self.longest_workload = self.longest_workload.max(start.elapsed());
            let _ = report::rows(&mut std::io::stderr(), &rows);
            report.rows.append(rows);
        }

        if self.deadline.is_some() {
            for (shape, quick_time) in kernels.into_iter().zip(quick_times) {
                let has_time = self.has_time_for(WHOLE_OVER_QUICK * quick_time);
                if !has_time || self.conform(shape, &Suite::generated(SEED), report).is_none() {
                    report.quick_shapes.push(shape.name());
                }
            }
        }
        Ok(())
    }

    fn has_time_for(&self, work: Duration) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() + work < deadline)
    }

    /// What some work on the GPU gives, unless that has failed or now does.
    fn on_gpu<T>(&mut self, work: impl FnOnce(&mut Self, &Headless) -> Result<T>) -> Option<T> {
        let gpu = self.gpu?;
        match work(self, gpu) {
            Ok(done) => Some(done),
            Err(cause) => {
                self.gpu = None;
                self.failure = Some(cause);
                None
            }
        }
    }

    /// Runs a suite in one shape, and says how long that took, if it ran to its end.
    fn conform(&mut self, shape: Shape, suite: &Suite, report: &mut Report) -> Option<Duration> {
        let start = Instant::now();
        if self.gpu.is_some_and(Headless::is_software) {
            console::note(format_args!("checking {}, which can take a software driver minutes", shape.name()));
        }
        let outcome = self.on_gpu(|_, gpu| Ok(conform::in_shape(gpu, shape, suite)?))?;
        let conformance = report.conformance.get_or_insert_with(|| conform::Report::new(SEED));
        console::note(format_args!("conformance of {}", conformance.add(shape.name(), outcome, &[])));
        Some(start.elapsed())
    }

    fn measure(&mut self, count: usize, layers: usize, variations: Option<&Variations>) -> Result<Rows> {
        let mut rows = Rows::default();
        if !self.has_time_for(self.longest_workload) {
            rows.skip("every row", count, layers, "the time is up; name it in --instances to try".into());
            return Ok(rows);
        }
        let workload = self.character.workload(count, layers)?;
        rows = self.on_gpu(|sweep, gpu| sweep.measure_gpu(gpu, &workload)).unwrap_or_default();
        if let Some(cause) = self.failure.as_ref().filter(|_| self.gpu.is_none()) {
            rows.skip("gpu", count, layers, format!("it failed: {cause}"));
        }
        if let Some((variations, gpu)) =
            variations.zip(self.gpu).filter(|_| Variations::are_wanted_after(&rows, layers))
        {
            // One of these may be wrong on a device that is otherwise sound, so the rest go on.
            match variations.measure(gpu, count, layers) {
                Ok(more) => rows.append(more),
                Err(cause) => {
                    rows.skip("the variations of gpu", count, layers, format!("one failed: {cause}"));
                    self.failure.get_or_insert(cause);
                }
            }
        }
        if self.deadline.is_none() || count <= MOST_ON_CPU_BESIDE_HARDWARE {
            match measure_cpu(self.arguments, &workload) {
                Err(cause) if guard::is_past_a_limit(&*cause) => rows.skip("cpu", count, layers, cause.to_string()),
                measured => rows.results.extend(measured?),
            }
        }
        Ok(rows)
    }

    fn measure_gpu(&mut self, gpu: &Headless, workload: &Workload) -> Result<Rows> {
        let (character, count, layers) = (workload.character, workload.instances.len(), workload.layer_count);
        let objection = if gpu.is_software() && count > MOST_ON_SOFTWARE {
            Some(format!("a software driver stops at {MOST_ON_SOFTWARE}; name more in --instances to try"))
        } else {
            let palette_bytes = count as u64 * character.bank.slot_size().bytes(character.palette.output()) as u64;
            guard::memory_objection(gpu.device().adapter_info().device_type, palette_bytes)
        };
        if let Some(reason) = objection.filter(|_| self.arguments.instances.is_empty()) {
            let mut rows = Rows::default();
            rows.skip("gpu", count, layers, reason);
            return Ok(rows);
        }
        if !gpu.is_software() {
            for trial in self.paces.trials_before(layers, count) {
                gpu::measure(gpu, &character.workload(trial, layers)?, Field::Sweep, &mut self.paces)?;
            }
        }
        gpu::measure(gpu, workload, Field::Sweep, &mut self.paces)
    }
}
