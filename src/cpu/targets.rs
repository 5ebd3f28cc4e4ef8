//! The caller's slices.

use bytemuck::{Pod, cast_slice_mut};

use crate::error::{Result, ensure};
use crate::{Bounds, CompactJoint, Matrix3x4, Matrix4x4, Output, Poses, SlotSize, Transform};

/// Your slices to write to. A slice or `Vec` of palette matrices converts to it, and so does [`Poses`].
///
/// Instance `i` starts at element `i` × the [slot size](SlotSize), as on the GPU.
#[derive(Debug, Default)]
pub struct Outputs<'a> {
    slices: [Option<&'a mut [f32]>; Output::COUNT],
    slot: Option<SlotSize>,
}

impl<'a> Outputs<'a> {
    /// No outputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn with<T: Pod>(mut self, output: Output, slice: &'a mut [T]) -> Self {
        self.slices[output as usize] = Some(cast_slice_mut(slice));
        self
    }

    /// Asks for [`Output::Local`].
    #[must_use]
    pub fn local(self, slice: &'a mut [Transform]) -> Self {
        self.with(Output::Local, slice)
    }

    /// Asks for [`Output::Model`].
    #[must_use]
    pub fn model(self, slice: &'a mut [Matrix3x4]) -> Self {
        self.with(Output::Model, slice)
    }

    /// Asks for [`Output::Palette`].
    #[must_use]
    pub fn palette(self, slice: &'a mut [Matrix3x4]) -> Self {
        self.with(Output::Palette, slice)
    }

    /// Asks for [`Output::Palette4x4`].
    #[must_use]
    pub fn palette_4x4(self, slice: &'a mut [Matrix4x4]) -> Self {
        self.with(Output::Palette4x4, slice)
    }

    /// Asks for [`Output::CompactPalette`].
    #[must_use]
    pub fn compact_palette(self, slice: &'a mut [CompactJoint]) -> Self {
        self.with(Output::CompactPalette, slice)
    }

    /// Asks for [`Output::Sockets`].
    #[must_use]
    pub fn sockets(self, slice: &'a mut [Matrix3x4]) -> Self {
        self.with(Output::Sockets, slice)
    }

    /// Asks for [`Output::Bounds`].
    #[must_use]
    pub fn bounds(self, slice: &'a mut [Bounds]) -> Self {
        self.with(Output::Bounds, slice)
    }

    /// Asks for [`Output::Weights`].
    #[must_use]
    pub fn weights(self, slice: &'a mut [f32]) -> Self {
        self.with(Output::Weights, slice)
    }

    /// Asks for [`Output::Properties`].
    #[must_use]
    pub fn properties(self, slice: &'a mut [f32]) -> Self {
        self.with(Output::Properties, slice)
    }

    /// Sets the room for each instance, which is otherwise the bank's [`slot_size`](crate::Bank::slot_size).
    #[must_use]
    pub fn slot_size(mut self, slot: SlotSize) -> Self {
        self.slot = Some(slot);
        self
    }

    /// The slices cut to `count` instances, and the largest rig that fits them.
    pub(super) fn checked(self, default: SlotSize, count: usize) -> Result<(Targets<'a>, SlotSize)> {
        let slot = self.slot.unwrap_or(default);
        slot.check_limits()?;
        let mut targets = Targets::default();
        for (output, slice) in Output::ALL.into_iter().zip(self.slices) {
            let Some(slice) = slice else { continue };
            let (has, each) = (size_of_val(slice) / output.element_size(), slot.elements(output));
            let needs = each.saturating_mul(count);
            ensure!(
                has >= needs,
                Invalid,
                "the {output:?} output has {has} elements, but {count} instances of {each} need {needs}"
            );
            targets.0[output as usize] = Some((&mut slice[..count * slot.words(output)], slot.words(output)));
        }
        let room = slot.room_for(Output::stateless().filter(|&output| targets.has(output)));
        Ok((targets, room))
    }
}

impl<'a> From<&'a mut [Matrix3x4]> for Outputs<'a> {
    fn from(palette: &'a mut [Matrix3x4]) -> Self {
        Self::new().palette(palette)
    }
}

impl<'a> From<&'a mut Vec<Matrix3x4>> for Outputs<'a> {
    fn from(palette: &'a mut Vec<Matrix3x4>) -> Self {
        Self::new().palette(palette)
    }
}

impl<'a> From<&'a mut Poses> for Outputs<'a> {
    fn from(poses: &'a mut Poses) -> Self {
        Self { slot: Some(poses.slot_size()), slices: poses.outputs.each_mut().map(Option::as_deref_mut) }
    }
}

/// Each wanted output's numbers, and how many an instance.
#[derive(Default)]
pub(super) struct Targets<'a>([Option<(&'a mut [f32], usize)>; Output::COUNT]);

impl<'a> Targets<'a> {
    #[inline(always)]
    pub fn has(&self, output: Output) -> bool {
        self.0[output as usize].is_some()
    }

    #[inline(always)]
    pub fn get(&mut self, output: Output) -> Option<(&mut [f32], usize)> {
        self.0[output as usize].as_mut().map(|(numbers, stride)| (&mut **numbers, *stride))
    }

    /// The output that goes out through [staging](super::staging): the 3x4 palette, or else the compact one.
    pub fn staged(&self) -> Option<Output> {
        [Output::Palette, Output::CompactPalette].into_iter().find(|&output| self.has(output))
    }

    /// Whether anything but the staged output is made from the nodes' transforms.
    pub fn has_unstaged(&self) -> bool {
        let staged = self.staged();
        Output::ALL.into_iter().any(|output| Some(output) != staged && output.comes_from_pose() && self.has(output))
    }

    pub fn staged_bytes(&self) -> usize {
        self.staged()
            .and_then(|output| self.0[output as usize].as_ref())
            .map_or(0, |(numbers, _)| size_of_val(*numbers))
    }

    /// Takes the staged output's numbers away, and gives their stride. It still [has](Self::has) the output if it did.
    pub fn take_staged(&mut self) -> (&'a mut [f32], usize) {
        let staged = self.staged().and_then(|output| self.0[output as usize].as_mut());
        staged.map(|(numbers, stride)| (std::mem::take(numbers), *stride)).unwrap_or_default()
    }

    /// Takes off the first `count` instances.
    #[cfg(feature = "rayon")]
    pub fn split_off(&mut self, count: usize) -> Self {
        Self(self.0.each_mut().map(|target| {
            let (numbers, stride) = target.as_mut()?;
            Some((numbers.split_off_mut(..count * *stride)?, *stride))
        }))
    }
}
