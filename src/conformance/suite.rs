//! A seeded list of cases, and running a back end through it.

use std::fmt;

use super::bounds::Arithmetic;
use super::generate::{self, Recipe};
use super::random::Random;
use super::{Backend, Case, Outcome};
use crate::error::{Result, Within, ensure};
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

    /// Keeps one case.
    ///
    /// # Errors
    /// If there is none of that name.
    pub fn only(mut self, name: &str) -> Result<Self> {
        let names = self.names().collect::<Vec<_>>().join(", ");
        self.recipes.retain(|(known, _)| known == name);
        ensure!(!self.recipes.is_empty(), NotFound, "there is no case {name:?}; the cases are {names}");
        Ok(self)
    }

    /// Runs a back end through every case.
    ///
    /// # Errors
    /// If your clips cannot be packed, or the back end returns an error. Wrong values are no error: see
    /// [`Outcome::passed`].
    pub fn run(&self, backend: &mut (impl Backend + ?Sized)) -> Result<Outcome> {
        let has_output = Output::stateless().any(|output| is_asked_for(backend, output));
        ensure!(has_output, Invalid, "the back end {:?} supports no output", backend.name());
        let mut outcome = Outcome::new(backend.name(), backend.adapter(), self.seed);
        for case in self.cases() {
            let case = case?;
            if case.has_levels() && !backend.supports_levels() {
                continue;
            }
            let place = || format!("case {}", case.name);
            let mut poses = case.poisoned(|output| is_asked_for(backend, output))?;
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
            let case = make(&mut Random(fastrand::Rng::with_seed(seed))).within(|| format!("case {name}"))?;
            Ok(Case { name: name.clone(), ..case })
        })
    }
}

/// The outputs that every back end has heard of. This list never grows.
const FIRST_OUTPUTS: [Output; 8] = [
    Output::Local,
    Output::Model,
    Output::Palette,
    Output::Palette4x4,
    Output::Sockets,
    Output::Bounds,
    Output::Weights,
    Output::Properties,
];

fn is_asked_for(backend: &(impl Backend + ?Sized), output: Output) -> bool {
    (FIRST_OUTPUTS.contains(&output) || backend.later_outputs().contains(&output)) && backend.supports(output)
}

impl fmt::Debug for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suite").field("seed", &self.seed).field("cases", &self.names().collect::<Vec<_>>()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Poses;
    use crate::cpu::SimdLevel;

    struct Released;

    impl Backend for Released {
        fn name(&self) -> String {
            "released".into()
        }

        fn sample(&mut self, _: &Case, _: &mut Poses) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_back_end_that_agrees_to_anything_is_asked_for_no_output_that_it_has_not_heard_of() {
        let asked = |backend: &dyn Backend| {
            Vec::from_iter(Output::ALL.into_iter().filter(|&output| is_asked_for(backend, output)))
        };
        assert_eq!(asked(&Released), FIRST_OUTPUTS);
        assert_eq!(asked(&SimdLevel::best()), Output::ALL);
    }
}
