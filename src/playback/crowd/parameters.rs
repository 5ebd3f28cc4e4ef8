//! Reading and setting the parameters of one instance. [`steering`](super::steering) sets those of many.

use super::slot::Slot;
use super::{Crowd, InstanceId};
use crate::error::{Result, error};
use crate::playback::instance::Step;
use crate::playback::{Fade, ParameterKey};

impl Slot {
    /// The index of a parameter in the tree that it plays, if there is one.
    #[inline]
    pub fn parameter_index(&self, parameter: ParameterKey<'_>) -> Option<usize> {
        self.playing.tree()?.parameter_index(parameter)
    }

    /// The same, or an error that says why not.
    #[inline]
    pub fn find_parameter(&self, parameter: ParameterKey<'_>) -> Result<usize> {
        match self.playing.tree() {
            Some(tree) => tree.find_parameter(parameter),
            None => Err(parameter.locate(error!(UnknownParameter, "the instance is not playing a blend tree"))),
        }
    }
}

impl Crowd {
    /// Whether an instance is there and is playing a tree with this parameter, as
    /// [`set_parameters`](Self::set_parameters) needs. A tree that is only queued does not count.
    pub fn has_parameter<'a>(&self, id: InstanceId, parameter: impl Into<ParameterKey<'a>>) -> bool {
        self.occupant(id).is_some_and(|slot| slot.parameter_index(parameter.into()).is_some())
    }

    /// The value of one of the instance's blend tree parameters, as far as any ease has brought it.
    ///
    /// # Errors
    /// If its motion is not a tree with that parameter.
    pub fn parameter<'a>(&self, id: InstanceId, parameter: impl Into<ParameterKey<'a>>) -> Result<f32> {
        let slot = self.slot(id)?;
        let index = slot.find_parameter(parameter.into())?;
        Ok(slot.playing.parameter(index, self.now))
    }

    /// Sets one of the instance's blend tree parameters. For many instances, use
    /// [`set_parameters`](Self::set_parameters).
    ///
    /// # Errors
    /// If its motion is not a tree with that parameter, or the value is not finite.
    pub fn set_parameter<'a>(
        &mut self,
        id: InstanceId,
        parameter: impl Into<ParameterKey<'a>>,
        value: f32,
    ) -> Result<()> {
        self.send_parameter(id, parameter.into(), value, Fade::NONE)
    }

    /// Takes a parameter from where it is to a value over a time, in place of any ease that it has. The GPU follows
    /// the ease alone, except for a few uploads: where the blend passes a child, the lead changes hands, or the cadence
    /// has changed by an eighth.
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

    #[inline]
    fn send_parameter(&mut self, id: InstanceId, parameter: ParameterKey<'_>, value: f32, fade: Fade) -> Result<()> {
        let slot = self.slot(id)?;
        slot.playing.prefetch();
        let index_in_tree = slot.find_parameter(parameter)?;
        parameter.check_value(value)?;
        let step = Step { bank: &self.bank, start: self.step_start, end: self.now };
        let shard = &mut self.shards[id.shard()];
        shard.prefetch_for_change(id.index());
        shard.set_parameter(id.index(), index_in_tree, value, fade, step);
        shard.finish_change(id.index(), step);
        Ok(())
    }
}
