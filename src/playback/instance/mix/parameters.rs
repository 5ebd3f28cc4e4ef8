//! Reading and setting a mix's parameters, and handing them from one motion to the next.
//!
//! A parameter of the tree goes by its index there. An [unused](crate::playback::instance::parameter_table) one goes by
//! its handle, and a mix knows of it only while it is eased.

use super::Mix;
use super::ease::Ease;
use crate::Instance;
use crate::playback::fade::Ramp;
use crate::playback::instance::Owner;
use crate::playback::{BlendTree, Fade, Parameter};

impl Mix {
    pub fn parameter(&self, index: usize, now: u64) -> f32 {
        match self.extras.get() {
            Some(extras) => extras.eases.value(&self.parameters, index, now) as f32,
            None => self.parameters[index],
        }
    }

    /// Sends a parameter to a value, and says whether that left it [settled](Self::settle). Steering does this for
    /// much of a crowd in every frame, so it takes the short way when it can.
    #[inline]
    pub fn set_parameter(&mut self, index: usize, value: f32, now: u64, fade: Fade) -> bool {
        self.given |= 1 << index;
        if fade == Fade::NONE && self.extras.get().is_none() {
            self.parameters[index] = value;
            self.follow_fixed_parameters(now);
            self.since = now;
            return self.leaves.len() <= Instance::MAX_LAYERS;
        }
        let parameter = self.tree.as_ref().expect("only a tree's parameters have indices").handles[index];
        let ramp = Ramp::new(self.parameter(index, now), value, now, fade);
        self.extras.claim().eases.start(Ease { parameter, index: Some(index), ramp });
        self.parameters[index] = value;
        self.follow_tree(now);
        false
    }

    /// The value of a parameter, if it is being eased.
    pub fn eased_value(&self, parameter: Parameter, now: u64) -> Option<f32> {
        Some(self.ease_of(parameter)?.at(now))
    }

    #[inline]
    pub fn ease_of(&self, parameter: Parameter) -> Option<&Ramp> {
        self.extras.get()?.eases.ramp_of(parameter)
    }

    /// Has an unused parameter follow a ramp, in place of any ease that it has.
    pub fn ease_unused_parameter(&mut self, parameter: Parameter, ramp: Ramp) {
        self.extras.claim().eases.start(Ease { parameter, index: None, ramp });
    }

    /// Leaves the instance with no values of its own, and the tree's parameters at 0.
    pub fn clear_parameters(&mut self, owner: &mut Owner<'_>, now: u64) {
        owner.table.clear(owner.index);
        self.parameters.fill(0.0);
        self.given = 0;
        if let Some(extras) = self.extras.get_mut() {
            extras.eases.clear();
        }
        self.follow_tree(now);
    }

    /// Writes the values of a tree that is being left to the table. Their eases go on.
    pub(super) fn store_parameters(&mut self, handles: &[Parameter], owner: &mut Owner<'_>) {
        for (index, &parameter) in handles.iter().enumerate() {
            if self.given & 1 << index != 0 {
                owner.table.set(owner.index, parameter, self.parameters[index]);
            }
        }
        if let Some(extras) = self.extras.get_mut() {
            extras.eases.set_tree(&[]);
        }
    }

    /// Gives a tree that is starting the instance's own values, or else its starting values.
    pub(super) fn load_parameters(&mut self, tree: &BlendTree, owner: &Owner<'_>) {
        let handles = &tree.compiled.handles;
        self.parameters.clear();
        self.given = 0;
        for (index, &parameter) in handles.iter().enumerate() {
            let value = owner.table.get(owner.index, parameter).or(tree.starting_values[index]);
            self.parameters.push(value.unwrap_or(0.0));
            self.given |= u16::from(value.is_some()) << index;
        }
        if let Some(extras) = self.extras.get_mut() {
            extras.eases.set_tree(handles);
        }
    }
}
