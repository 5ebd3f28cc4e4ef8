//! The conformance kit on the visitor's WebGPU.

use throng::conformance::{Outcome, Suite};
use throng::cpu::SimdLevel;
use throng::wgpu_31::{Headless, Shape};
use wasm_bindgen::prelude::*;
use web_sys::js_sys::Function;

use super::report::{Report, tell};
use crate::Result;

const SEED: u64 = 1;
/// The CPU has one thread here, which the page needs too, so it gets one case.
const CPU_CASE: &str = "layers";

/// Runs the named cases, or all if there are none, in every shape but the rivals, which differ only in their sizes.
#[wasm_bindgen]
pub async fn conform(mut cases: Vec<String>, progress: Function) -> Result<Report> {
    let (gpu, suite) = (Headless::new_async().await?, Suite::generated(SEED));
    let is_whole = cases.is_empty();
    if is_whole {
        cases = suite.names().map(String::from).collect();
    }
    let shapes = Vec::from_iter(Shape::ALL.iter().copied().filter(|shape| !Shape::RIVALS.contains(shape)));
    let (mut groups, steps) = (Vec::new(), shapes.len() * cases.len() + 1);
    for shape in shapes {
        let mut outcomes = Vec::new();
        for case in &cases {
            let done = groups.len() * cases.len() + outcomes.len();
            tell(&progress, done as f32 / steps as f32, &format!("the {} kernel on {case}", shape.name())).await;
            outcomes.push(gpu.with_shape(shape).conform_async(&suite.clone().only(case)?).await?);
        }
        // A shape runs no case whose rig is too large for it.
        outcomes.retain(|outcome| outcome.cases > 0);
        groups.push((format!("GPU, {}", shape.name()), outcomes));
    }
    tell(&progress, 1.0 - 1.0 / steps as f32, "the CPU").await;
    let mut level = SimdLevel::best();
    groups.push((format!("CPU, {}", level.name()), vec![suite.only(CPU_CASE)?.run(&mut level)?]));

    let all = || groups.iter().flat_map(|(_, outcomes)| outcomes);
    let (runs, values) = (all().count(), all().map(|outcome| outcome.samples).sum::<u64>());
    let failed: Vec<_> = all().filter(|outcome| !outcome.passed()).map(Outcome::to_string).collect();
    let verdict = match failed.len() {
        0 => format!("Conformance passed: {values} values agree with the reference, in {runs} runs"),
        count => format!("Conformance failed in {count} of {runs} runs"),
    };
    let mut lines = vec![format!("Seed {SEED}; cases: {}", if is_whole { "all".into() } else { cases.join(", ") })];
    lines.extend(groups.iter().map(|(name, outcomes)| summary(name, outcomes)));
    let passed = failed.is_empty();
    lines.extend(failed);
    Ok(Report::new(passed, verdict, &gpu.adapter(), &lines))
}

fn summary(name: &str, outcomes: &[Outcome]) -> String {
    let passed = outcomes.iter().filter(|outcome| outcome.passed()).count();
    let wrong_keys: u64 = outcomes.iter().map(|outcome| outcome.key_mismatches).sum();
    let error = outcomes.iter().map(|outcome| outcome.max_error).fold(0.0, f64::max);
    format!(
        "{name}: {passed} of {} cases passed, {wrong_keys} wrong keys, worst local error {error:.1e}",
        outcomes.len()
    )
}
