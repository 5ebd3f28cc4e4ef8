//! A seeded list of cases, and running a back end through it.

use std::fmt;

use super::bounds::Arithmetic;
use super::generate::{self, Recipe};
use super::random::Random;
use super::{Backend, Case, Outcome, quick};
use crate::error::{Place, Result, Within, ensure};
use crate::{Clip, Output, Rig};

/// Cases to run. Each depends only on the seed and its own name, so a failure can be repeated alone.
#[derive(Clone)]
pub struct Suite {
    seed: u64,
    recipes: Vec<Recipe>,
}

impl Suite {
    /// Generated rigs and clips that go to the edges of every rule and limit.
    pub fn generated(seed: u64) -> Self {
        Self { seed, recipes: generate::generated() }
    }

    /// The few [generated](Self::generated) cases that between them have each switch of the GPU's kernels on and off. A
    /// software driver, which spends its time compiling, runs them several times as fast as all.
    pub fn quick(seed: u64) -> Self {
        let mut suite = Self::generated(seed);
        suite.recipes.retain(|(name, _)| quick::CASES.contains(&name.as_str()));
        suite
    }

    /// Your rig and clips, at their keys and in random layers, with constants folded and not.
    pub fn from_clips(rig: &Rig, clips: &[Clip], seed: u64) -> Self {
        Self { seed, recipes: generate::from_clips(rig, clips) }
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The name of each case.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.recipes.iter().map(|(name, _)| name.as_str())
    }

    /// Keeps one case, or with a `*` at the end of `name`, all whose names start so.
    ///
    /// # Errors
    /// If there is none of that name.
    pub fn only(mut self, name: &str) -> Result<Self> {
        let names = self.names().collect::<Vec<_>>().join(", ");
        let is_wanted = |known: &str| name.strip_suffix('*').map_or(known == name, |start| known.starts_with(start));
        self.recipes.retain(|(known, _)| is_wanted(known));
        ensure!(!self.recipes.is_empty(), UnknownCase, "there is no case {name:?}; the cases are {names}");
        Ok(self)
    }

    /// Runs a back end through every case.
    ///
    /// # Errors
    /// If your clips do not fit a bank, or the back end returns an error. Wrong values are no error: see
    /// [`Outcome::passed`].
    pub fn run(&self, backend: &mut (impl Backend + ?Sized)) -> Result<Outcome> {
        let has_output = Output::stateless().any(|output| backend.supports(output));
        ensure!(has_output, Empty, "the back end {:?} supports no output", backend.name());
        let mut outcome = Outcome::new(backend.name(), backend.adapter(), self.seed);
        for case in self.cases() {
            let case = case?;
            let has_goals = !case.goals.is_empty();
            if (case.has_levels() && !backend.supports_levels()) || (has_goals && !backend.supports_goals()) {
                continue;
            }
            let place = || place_of(&case.name);
            let mut poses = case.poisoned(|output| backend.supports(output))?;
            if poses.outputs().next().is_none() {
                continue;
            }
            backend.sample(&case, &mut poses).within(place)?;
            outcome.judge_poses(&case, &poses, Arithmetic::Nearest).within(place)?;
            if let Some(indices) = backend.key_indices(&case).within(place)? {
                outcome.judge_keys(&case, &indices).within(place)?;
            }
        }
        Ok(outcome)
    }

    pub(crate) fn cases(&self) -> impl Iterator<Item = Result<Case>> {
        self.recipes.iter().map(|(name, make)| {
            let seed =
                name.bytes().fold(self.seed, |seed, byte| fastrand::Rng::with_seed(seed ^ u64::from(byte)).u64(..));
            let case = make(&mut Random(fastrand::Rng::with_seed(seed))).within(|| place_of(name))?;
            Ok(Case { name: name.clone(), ..case })
        })
    }
}

/// How an error names a case.
pub(crate) fn place_of(case: &str) -> Place {
    Place::part(format_args!("case {case}"))
}

impl fmt::Debug for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suite").field("seed", &self.seed).field("cases", &self.names().collect::<Vec<_>>()).finish()
    }
}
