//! What a run found.

use std::fmt::{self, Display};

use serde::Serialize;

/// How one back end did on one suite. It prints as a readable report, and serialises with these field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The back end's name.
    pub backend: String,
    /// What it ran on, with the driver.
    pub adapter: String,
    /// The suite's seed.
    pub seed: u64,
    /// Cases run.
    pub cases: u64,
    /// Numbers compared with the reference.
    pub samples: u64,
    /// Key searches compared.
    pub key_searches: u64,
    /// Those that chose another index.
    pub key_mismatches: u64,
    /// Clip times that the GPU's clocks gave, compared bit for bit.
    pub clip_times: u64,
    /// Checks of any kind that failed.
    pub failures: u64,
    /// The worst local error with folding off, for each layer applied. Its bound is 2e-6.
    pub max_error: f64,
    /// The same with folding on.
    pub max_error_folded: f64,
    /// The worst error of a matrix or a box, as a fraction of its bound.
    pub max_model_error_ratio: f64,
    /// The furthest that a node was from its place in model space, in the rig's own units.
    pub max_displacement: f64,
    /// Rotations that could go either way round, and had to match one of the two.
    pub ambiguous_arcs: u64,
    /// Cubic rotations so short that any unit quaternion passed.
    pub degenerate_rotations: u64,
    /// The check that came closest to its bound, or went furthest past it.
    pub worst: Option<Finding>,
    /// The first failure of each case.
    pub findings: Vec<Finding>,
}

/// One check, and where it was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The case, for [`Suite::only`](super::Suite::only).
    pub case: String,
    /// What was checked, such as `rotation`, `palette` or `key index`.
    pub check: String,
    /// The instance's index, if the check has one.
    pub instance: Option<usize>,
    /// The base clip's name.
    pub clip: Option<String>,
    /// The node's index, if the check has one.
    pub node: Option<usize>,
    /// The base clip's time.
    pub time: f32,
    /// The error. It is infinite for a NaN, which JSON shows as `null`.
    pub error: f64,
    /// The most that it may be.
    pub allowed: f64,
}

impl Outcome {
    pub(crate) fn new(backend: String, adapter: String, seed: u64) -> Self {
        Self { backend, adapter, seed, ..Self::default() }
    }

    /// Whether something was compared, and no check failed.
    pub fn passed(&self) -> bool {
        self.failures == 0 && self.samples > 0
    }

    /// Counts a check. `place` is called only for one worth reporting.
    pub(crate) fn record(&mut self, case: &str, error: f64, allowed: f64, place: impl FnOnce() -> Finding) {
        let error = if error.is_nan() { f64::INFINITY } else { error };
        let failed = error > allowed;
        self.failures += u64::from(failed);
        let is_first = failed && self.findings.last().is_none_or(|last| last.case != case);
        let is_worst =
            error > 0.0 && self.worst.as_ref().is_none_or(|worst| error / allowed > worst.error / worst.allowed);
        if is_first || is_worst {
            let finding = Finding { case: case.into(), error, allowed, ..place() };
            self.findings.extend(is_first.then(|| finding.clone()));
            if is_worst {
                self.worst = Some(finding);
            }
        }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} off by {:.2e} (allowed {:.2e}) in case {}", self.check, self.error, self.allowed, self.case)?;
        self.instance.map_or(Ok(()), |instance| write!(f, ", instance {instance}"))?;
        self.clip.as_ref().map_or(Ok(()), |clip| write!(f, ", clip {clip:?}"))?;
        self.node.map_or(Ok(()), |node| write!(f, ", node {node}"))?;
        write!(f, ", time {:?}", self.time)
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.passed() { "passed" } else { "FAILED" };
        writeln!(f, "{} on {}: {verdict}, seed {}", self.backend, self.adapter, self.seed)?;
        let mut row = |name: &str, value: fmt::Arguments| writeln!(f, "  {name:<22}{value}");
        row(
            "values compared",
            format_args!("{} in {} cases; {} checks failed", self.samples, self.cases, self.failures),
        )?;
        row("key searches", format_args!("{}, with {} mismatches", self.key_searches, self.key_mismatches))?;
        if self.clip_times > 0 {
            row("clip times", format_args!("{}, bit for bit", self.clip_times))?;
        }
        // A figure of 0 is one that the back end's outputs or the cases gave no way to measure.
        let figures = [
            ("local error per layer", self.max_error, ""),
            ("the same, folded", self.max_error_folded, ""),
            ("model error", self.max_model_error_ratio, " of its bound"),
            ("displacement", self.max_displacement, " units"),
        ];
        for (name, figure, unit) in figures.into_iter().filter(|&(_, figure, _)| figure > 0.0) {
            row(name, format_args!("{figure:.2e}{unit}"))?;
        }
        row(
            "open choices",
            format_args!("{} arcs, {} vanishing cubic rotations", self.ambiguous_arcs, self.degenerate_rotations),
        )?;
        self.worst.iter().try_for_each(|worst| row("worst", format_args!("{worst}")))?;
        self.findings.iter().try_for_each(|finding| row("failure", format_args!("{finding}")))
    }
}
