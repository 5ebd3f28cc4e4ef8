//! Outputs in ordinary memory.

use bytemuck::Pod;

use super::numbers::Numbers;
use crate::error::{Result, error};
use crate::{Bounds, CompactJoint, Matrix3x4, Matrix4x4, Output, SlotSize, Transform};

/// Storage for some outputs of some instances, laid out as on the GPU. Any back end can fill it.
///
/// The accessors give one instance's whole slot, and nothing for an output or instance that is not here.
#[derive(Clone, Debug, PartialEq)]
pub struct Poses {
    slot: SlotSize,
    count: usize,
    /// Each output's words. They are only ever copied and cast, so they need not hold floats.
    pub(crate) outputs: [Option<Numbers>; Output::COUNT],
}

impl Poses {
    /// Zeroed storage for `outputs` of `count` instances.
    ///
    /// # Errors
    /// If there is not that much memory, or the slot is larger than any rig.
    pub fn new(slot: SlotSize, outputs: &[Output], count: usize) -> Result<Self> {
        slot.check_limits()?;
        let mut poses = Self { slot, count, outputs: [const { None }; Output::COUNT] };
        for &output in outputs {
            output.check_stateless()?;
            let length = slot.words(output).saturating_mul(count);
            let numbers = Numbers::zeroed(length)
                .ok_or_else(|| error!(Limit, "there is no memory for {output:?} of {count} instances"))?;
            poses.outputs[output as usize] = Some(numbers);
        }
        Ok(poses)
    }

    /// The room that each instance has.
    pub fn slot_size(&self) -> SlotSize {
        self.slot
    }

    /// The number of instances.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The outputs that are here.
    pub fn outputs(&self) -> impl Iterator<Item = Output> + '_ {
        Output::stateless().filter(|&output| self.outputs[output as usize].is_some())
    }

    /// One output of every instance, as plain numbers.
    pub fn numbers(&self, output: Output) -> &[f32] {
        self.outputs[output as usize].as_deref().unwrap_or_default()
    }

    /// One output of every instance, to write.
    pub fn numbers_mut(&mut self, output: Output) -> &mut [f32] {
        self.outputs[output as usize].as_deref_mut().unwrap_or_default()
    }

    pub(crate) fn slot<T: Pod>(&self, output: Output, instance: usize) -> &[T] {
        let width = self.slot.words(output);
        let numbers = self.numbers(output).get(instance.saturating_mul(width)..);
        bytemuck::cast_slice(numbers.and_then(|numbers| numbers.get(..width)).unwrap_or_default())
    }

    /// An instance's [local pose](Output::Local).
    pub fn local(&self, instance: usize) -> &[Transform] {
        self.slot(Output::Local, instance)
    }

    /// An instance's [model matrices](Output::Model).
    pub fn model(&self, instance: usize) -> &[Matrix3x4] {
        self.slot(Output::Model, instance)
    }

    /// An instance's [palette](Output::Palette).
    pub fn palette(&self, instance: usize) -> &[Matrix3x4] {
        self.slot(Output::Palette, instance)
    }

    /// An instance's [4x4 palette](Output::Palette4x4).
    pub fn palette_4x4(&self, instance: usize) -> &[Matrix4x4] {
        self.slot(Output::Palette4x4, instance)
    }

    /// An instance's [compact palette](Output::CompactPalette).
    pub fn compact_palette(&self, instance: usize) -> &[CompactJoint] {
        self.slot(Output::CompactPalette, instance)
    }

    /// An instance's [sockets](Output::Sockets).
    pub fn sockets(&self, instance: usize) -> &[Matrix3x4] {
        self.slot(Output::Sockets, instance)
    }

    /// An instance's [bounds](Output::Bounds).
    pub fn bounds(&self, instance: usize) -> Option<Bounds> {
        self.slot(Output::Bounds, instance).first().copied()
    }

    /// An instance's [morph weights](Output::Weights).
    pub fn weights(&self, instance: usize) -> &[f32] {
        self.slot(Output::Weights, instance)
    }

    /// An instance's [properties](Output::Properties).
    pub fn properties(&self, instance: usize) -> &[f32] {
        self.slot(Output::Properties, instance)
    }
}
