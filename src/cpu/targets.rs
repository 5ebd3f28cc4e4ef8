//! The caller's slices.

use bytemuck::{Pod, try_cast_slice_mut};

use crate::error::{Error, Result, ensure, error};
use crate::{Output, Poses, SlotSize};

/// Your slices to write to. [`Poses`], which owns its storage, converts to it.
///
/// Instance `i` starts at element `i` × the [slot size](SlotSize), as on the GPU.
#[derive(Debug, Default)]
pub struct Outputs<'a> {
    slices: [Option<&'a mut [f32]>; Output::COUNT],
    slot: Option<SlotSize>,
    /// Why a slice that was given cannot be written, for sampling to report.
    refusal: Option<Error>,
}

impl<'a> Outputs<'a> {
    /// No outputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for an output. The slice is of the element that [`Output`] names, or of plain `f32`s.
    #[must_use]
    pub fn with<T: Pod>(mut self, output: Output, slice: &'a mut [T]) -> Self {
        match as_numbers(output, slice) {
            Ok(numbers) => self.slices[output as usize] = Some(numbers),
            Err(refusal) => self.refusal = Some(refusal),
        }
        self
    }

    /// Sets the room for each instance, which is otherwise the bank's [`slot_size`](crate::Bank::slot_size).
    #[must_use]
    pub fn slot_size(mut self, slot: SlotSize) -> Self {
        self.slot = Some(slot);
        self
    }

    /// The slices cut to `count` instances, and the largest rig that fits them.
    pub(super) fn checked(self, default: SlotSize, count: usize) -> Result<(Targets<'a>, SlotSize)> {
        if let Some(refusal) = self.refusal {
            return Err(refusal);
        }
        let slot = self.slot.unwrap_or(default);
        slot.check_limits()?;
        let mut targets = Targets::default();
        for (output, slice) in Output::ALL.into_iter().zip(self.slices) {
            let Some(slice) = slice else { continue };
            let (has, each) = (size_of_val(slice) / output.element_size(), slot.elements(output));
            let needs = each.saturating_mul(count);
            ensure!(
                has >= needs,
                TooSmall,
                "the {output:?} output has {has} elements, but {count} instances of {each} need {needs}"
            );
            targets.0[output as usize] = Some((&mut slice[..count * slot.words(output)], slot.words(output)));
        }
        let room = slot.room_for(Output::stateless().filter(|&output| targets.has(output)));
        Ok((targets, room))
    }
}

fn as_numbers<T: Pod>(output: Output, slice: &mut [T]) -> Result<&mut [f32]> {
    output.check_stateless()?;
    let (given, element) = (size_of::<T>(), output.element_size());
    let fits = given == element || given == size_of::<f32>();
    ensure!(fits, WrongKind, "an element of the {output:?} output has {element} bytes, but the slice's have {given}");
    try_cast_slice_mut(slice).map_err(|_| error!(Misaligned, "the {output:?} output's slice is not aligned to 4 bytes"))
}

impl<'a> From<&'a mut Poses> for Outputs<'a> {
    fn from(poses: &'a mut Poses) -> Self {
        let slot = Some(poses.slot_size());
        Self { slices: poses.outputs.each_mut().map(Option::as_deref_mut), slot, refusal: None }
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
