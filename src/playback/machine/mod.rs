//! State machines. A [`StateChart`] describes one. Building checks that and compiles it into flat lists, which every instance
//! that runs it shares. What each instance keeps, and how it steps, is in [`agenda`](super::instance::agenda).

mod build;
mod bytes;
mod chart;
pub(super) mod compiled;
mod diagram;
mod transition;

use std::sync::{Arc, PoisonError};

pub use chart::StateChart;
use compiled::CompiledMachine;
pub use transition::{Comparison, Transition};

use super::Parameter;
use super::tree::ids::bank_of;
use crate::error::{Place, Result, ensure};
use crate::model::event::hash_name;
use crate::{Bank, Clip, Mask, Rig};

/// A state machine, which an instance plays as it does any [`Motion`](super::Motion). Clones share it, and so do its instances.
///
/// ```
/// use std::time::Duration;
/// use throng::playback::{Comparison, Crowd, Machine, StateChart, Transition};
/// # let mut bank = throng::Bank::builder();
/// # let rig = bank.add_rig(&throng::mannequin::rig())?;
/// # let idle = bank.add_clip(rig, &throng::mannequin::idle())?;
/// # let walk = bank.add_clip(rig, &throng::mannequin::walk())?;
/// # let bank = bank.build()?;
///
/// let chart = StateChart::new()
///     .state("idle", idle)
///     .state("walk", walk)
///     .transition(Transition::new("idle", "walk").when("speed", Comparison::Above, 0.2))
///     .transition(Transition::new("walk", "idle").when("speed", Comparison::Below, 0.1));
///
/// let mut crowd = Crowd::new(&bank, 1)?;
/// let id = crowd.spawn(rig, Machine::new(&bank, chart)?)?;
/// crowd.set_parameter(id, "speed", 1.0)?;
/// crowd.skip(Duration::from_millis(16))?;
/// assert_eq!(crowd.state(id)?, Some("walk"));
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Machine(pub(super) Arc<CompiledMachine>);

/// A state's name as a number, to keep or to `match` on as an [`EventId`](crate::EventId) is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateId(u64);

impl StateId {
    /// The id of the states with this name.
    pub const fn new(name: &str) -> Self {
        Self(hash_name(name))
    }
}

impl Machine {
    /// Checks a chart. The machine serves for this bank and for any that [extends](Bank::extend) it.
    ///
    /// # Errors
    /// If a state cannot be played or could need too many layers, or a transition names what is not there or can never be taken, or
    /// transitions that wait for nothing go round in a circle. The error names the state or the transition. There may be 128 states,
    /// 3 overlay channels, 1,024 transitions, 64 triggers and 63 different comparisons.
    pub fn new(bank: &Bank, chart: StateChart) -> Result<Self> {
        let machine = Self(Arc::new(build::build(bank, chart)?));
        let (parameters, triggers) =
            (machine.parameter_names().map(String::from), machine.trigger_names().map(String::from));
        bank.0.parameter_names.lock().unwrap_or_else(PoisonError::into_inner).extend(parameters);
        bank.0.trigger_names.lock().unwrap_or_else(PoisonError::into_inner).extend(triggers);
        Ok(machine)
    }

    /// What it was made from.
    pub fn chart(&self) -> &StateChart {
        &self.0.chart
    }

    /// The names of its states, those of overlay channels too.
    pub fn state_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.chart.states.iter().map(|(name, _)| name.as_str())
    }

    /// The names of the parameters that its trees and its conditions use.
    pub fn parameter_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.parameters.iter().map(String::as_str)
    }

    /// The names of its triggers.
    pub fn trigger_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.triggers.iter().map(|(name, _)| name.as_str())
    }

    /// A handle that any call takes instead of a parameter's name.
    ///
    /// # Errors
    /// If it uses no such parameter.
    pub fn parameter(&self, name: &str) -> Result<Parameter> {
        let names = &self.0.parameters;
        let is_used = names.iter().any(|known| known == name);
        ensure!(is_used, UnknownParameter at Place::Parameter(name.into()), "the machine has no such parameter, only {names:?}");
        Ok(Parameter::named(name))
    }
}

impl StateChart {
    /// Checks that it can be run, by building it for a bank of just what it uses. Its ids must be indices into these lists.
    pub(crate) fn check_plays(&self, rig: &Rig, clips: &[&Clip], masks: &[&Mask]) -> Result<()> {
        let (bank, clip_ids, mask_ids) = bank_of(self.ids()?, rig, clips, masks)?;
        Machine::new(&bank, self.with_ids(&clip_ids, &mask_ids)?).map(drop)
    }
}
