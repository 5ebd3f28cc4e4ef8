//! Checks a back end against the [reference](crate::reference), on generated cases or on your own clips.
//!
//! Key indices, step values and clip times must be exact. Other values must be within stated bounds, at their
//! worst and not on average. `docs/conformance.md` gives the whole promise.
//!
//! ```
//! use throng::conformance::Suite;
//! use throng::{cpu::SimdLevel, mannequin};
//!
//! let suite = Suite::from_clips(&mannequin::rig(), &mannequin::clips(), 7).only("layers")?;
//! let outcome = suite.run(&mut SimdLevel::best())?;
//! assert!(outcome.passed(), "{outcome}");
//! # Ok::<(), throng::Error>(())
//! ```
//!
//! For the GPU, use `Headless::conform`. For a sampler of your own, implement [`Backend`].

pub(crate) mod bounds;
pub(crate) mod case;
#[cfg(gpu)]
mod clocks;
mod compressed;
mod cpu;
mod generate;
mod goals;
mod judge;
mod outcome;
mod populate;
mod quick;
mod random;
mod sensitivity;
pub(crate) mod suite;

pub use case::{Case, KeyQuery};
pub use outcome::{Finding, Outcome};
pub use suite::Suite;

use crate::{Output, Poses, Result};

/// A sampler to put through a [`Suite`]. [`SimdLevel`](crate::cpu::SimdLevel) is one, for the CPU back end.
pub trait Backend {
    /// Its name in the outcome.
    fn name(&self) -> String;

    /// What it runs on.
    fn adapter(&self) -> String {
        "CPU".into()
    }

    /// Whether it can write an output. It must manage at least one. Name those that it can, since throng may add more.
    fn supports(&self, output: Output) -> bool;

    /// Whether it heeds each instance's [level of detail](crate::Instance::level). If not, the cases with levels are
    /// left out.
    fn supports_levels(&self) -> bool {
        false
    }

    /// Whether it solves [goals](crate::Goal). If not, the cases with goals are left out.
    fn supports_goals(&self) -> bool {
        false
    }

    /// Samples the case's [input](Case::input) into every output that `poses` has. They arrive full of NaN, and
    /// what no instance owns must stay so.
    ///
    /// # Errors
    /// Any error ends the run.
    fn sample(&mut self, case: &Case, poses: &mut Poses) -> Result<()>;

    /// The index that its own key search gives for each of the case's [queries](Case::key_queries), or `None` if
    /// it cannot say.
    ///
    /// # Errors
    /// Any error ends the run.
    fn key_indices(&mut self, case: &Case) -> Result<Option<Vec<usize>>> {
        let _ = case;
        Ok(None)
    }
}
