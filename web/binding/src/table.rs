//! The table of poses that vertex shaders read. A texel is four floats.
//!
//! It starts with the palette of each instance that is drawn, at three texels per joint. Their morph weights follow, at four per texel.

use throng::{Bank, ErrorKind, Input, Output, SlotSize, cpu};

use crate::{Result, fail};

pub const FLOATS_PER_TEXEL: usize = 4;
const TEXELS_PER_JOINT: usize = 3;

pub struct Table {
    /// The bank's, with room for whole texels of weights.
    pub slot: SlotSize,
    sampler: cpu::Sampler,
    floats: Vec<f32>,
}

impl Table {
    pub fn new(bank: &Bank) -> Self {
        let mut slot = bank.slot_size();
        slot.weights = slot.weights.next_multiple_of(FLOATS_PER_TEXEL);
        Self { slot, sampler: cpu::Sampler::new(bank), floats: Vec::new() }
    }

    /// The outputs that it has, in its order, with the texels that an instance takes in each.
    pub fn outputs(&self) -> [(Output, usize); 2] {
        [
            (Output::Palette, TEXELS_PER_JOINT * self.slot.joints),
            (Output::Weights, self.slot.weights / FLOATS_PER_TEXEL),
        ]
    }

    pub fn texels_per_instance(&self) -> usize {
        self.outputs().iter().map(|(_, texels)| texels).sum()
    }

    /// Where one of `count` instances has each of its outputs.
    pub fn first_texels(&self, index: usize, count: usize) -> [usize; 2] {
        let [(_, palette), (_, weights)] = self.outputs();
        [index * palette, count * palette + index * weights]
    }

    /// Fills the start of so many texels on the CPU.
    pub fn sample(&mut self, input: Input<'_>, texels: usize) -> Result<&[f32]> {
        let (count, length) = (input.instances().len(), FLOATS_PER_TEXEL * texels);
        if texels < count * self.texels_per_instance() {
            return fail(ErrorKind::TooSmall, "the table is too small for the instances that are drawn");
        }
        if self.floats.try_reserve(length.saturating_sub(self.floats.len())).is_err() {
            return fail(ErrorKind::Limit, format_args!("there is no memory for the poses of {count} instances"));
        }
        self.floats.resize(length, 0.0);
        let [palette_floats, weight_floats] = self.outputs().map(|(_, texels)| count * texels * FLOATS_PER_TEXEL);
        let (palettes, weights) = self.floats.split_at_mut(palette_floats);
        let mut outputs = cpu::Outputs::new().slot_size(self.slot).with(Output::Palette, palettes);
        if weight_floats > 0 {
            outputs = outputs.with(Output::Weights, &mut weights[..weight_floats]);
        }
        self.sampler.sample(input, outputs)?;
        Ok(&self.floats)
    }
}
