//! Reading and setting the parameters of one instance. [`steering`](super::steering) sets those of many.

use std::sync::PoisonError;

use super::{Crowd, InstanceId};
use crate::Bank;
use crate::error::{Place, Result, ensure};
use crate::playback::instance::Step;
use crate::playback::{Fade, Parameter, ParameterKey};

/// Tells a parameter's name from a mistyped one: some tree or machine that has been made for the crowd's bank must have it. The bank
/// keeps those names behind a lock, so the ones that have passed are noted here.
#[derive(Clone, Debug, Default)]
pub(super) struct KnownParameters(Vec<Parameter>);

impl KnownParameters {
    #[inline]
    pub fn check(&mut self, bank: &Bank, parameter: ParameterKey<'_>) -> Result<()> {
        let Some(name) = parameter.name() else { return Ok(()) };
        let handle = parameter.handle();
        if !self.0.contains(&handle) {
            check_name(bank, name)?;
            self.0.push(handle);
        }
        Ok(())
    }
}

fn check_name(bank: &Bank, name: &str) -> Result<()> {
    let names = bank.0.parameter_names.lock().unwrap_or_else(PoisonError::into_inner);
    ensure!(
        names.contains(name),
        UnknownParameter at Place::Parameter(name.into()),
        "the bank's blend trees and machines have no such parameter, only {names:?}"
    );
    Ok(())
}

impl Crowd {
    /// Whether an instance is there and is playing a tree that uses this parameter. A tree that is only queued does not
    /// count. The parameter can be set and read either way.
    pub fn has_parameter<'a>(&self, id: InstanceId, parameter: impl Into<ParameterKey<'a>>) -> bool {
        self.occupant(id).is_some_and(|slot| slot.parameter_index(parameter.into()).is_some())
    }

    /// The value of one of an instance's parameters, as far as any ease has brought it. It is 0 until it is given one.
    ///
    /// # Errors
    /// If it is given by a name that no tree or machine made for the bank has.
    pub fn parameter<'a>(&self, id: InstanceId, parameter: impl Into<ParameterKey<'a>>) -> Result<f32> {
        let (slot, parameter) = (self.slot(id)?, parameter.into());
        if let Some(name) = parameter.name().filter(|_| slot.parameter_index(parameter).is_none()) {
            check_name(&self.bank, name)?;
        }
        Ok(slot.playing.value_of(parameter.handle(), self.now, &self.shards[id.shard()].parameters, id.index()))
    }

    /// Sets one of an instance's parameters, for the tree that it plays and any that it plays later. For many
    /// instances, use [`set_parameters`](Self::set_parameters).
    ///
    /// # Errors
    /// If the value is not finite, or the parameter is given by a name that no tree or machine made for the bank has.
    pub fn set_parameter<'a>(
        &mut self,
        id: InstanceId,
        parameter: impl Into<ParameterKey<'a>>,
        value: f32,
    ) -> Result<()> {
        self.send_parameter(id, parameter.into(), value, Fade::NONE)
    }

    /// Takes a parameter from where it is to a value over a time, in place of any ease that it has. The ease goes on
    /// through any change of motion. The GPU follows it alone, except for a few uploads: where the blend passes a child,
    /// the lead changes hands, or the cadence has changed by an eighth.
    ///
    /// # Errors
    /// As for [`set_parameter`](Self::set_parameter).
    pub fn ease_parameter<'a>(
        &mut self,
        id: InstanceId,
        parameter: impl Into<ParameterKey<'a>>,
        value: f32,
        fade: impl Into<Fade>,
    ) -> Result<()> {
        self.send_parameter(id, parameter.into(), value, fade.into())
    }

    /// Leaves an instance with no values of its own, as if none had been set. The parameters of the tree that it plays
    /// go to 0, and the next tree has its [starting values](crate::playback::BlendTree::with_parameter).
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn clear_parameters(&mut self, id: InstanceId) -> Result<()> {
        self.edit(id, |mix, owner, now| {
            mix.clear_parameters(owner, now);
            Ok(())
        })
    }

    #[inline]
    fn send_parameter(&mut self, id: InstanceId, parameter: ParameterKey<'_>, value: f32, fade: Fade) -> Result<()> {
        let slot = self.slot(id)?;
        slot.playing.prefetch();
        self.known_parameters.check(&self.bank, parameter)?;
        parameter.check_value(value)?;
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        let shard = &mut self.shards[id.shard()];
        shard.prefetch_for_change(id.index());
        let must_finish = shard.set_parameter(id.index(), parameter, value, fade, step);
        if must_finish {
            shard.finish_change(id.index(), step);
        }
        Ok(())
    }
}
