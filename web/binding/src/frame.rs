//! The instances to draw in a frame, sorted by level.
//!
//! Within a level, those that a camera sees come before those that only cast a shadow. So one list serves both, and a shadow's draw
//! is just longer. Poses are sampled in the same order, with no gaps.

use throng::mesh::MeshLevel;
use throng::playback::{self, InstanceId, Records};
use throng::{Input, Matrix3x4};
use wasm_bindgen::prelude::*;

use crate::Result;
use crate::crowd::Crowd;
use crate::culling::Frustum;

/// A shader takes its numbers as floats, which hold so many bits exactly.
const BITS_PER_FLOAT: usize = 24;

/// How an instance is drawn, besides its pose.
#[derive(Clone, Copy)]
pub struct Look {
    pub color: [f32; 3],
    /// A bit for each part.
    hidden: [u32; 3],
    level: MeshLevel,
}

impl Look {
    pub const PLAIN: Self = Self { color: [1.0; 3], hidden: [0; 3], level: MeshLevel::Whole };
    /// The parts past these are always shown.
    pub const MOST_PARTS: usize = 3 * BITS_PER_FLOAT;

    pub fn show(&mut self, part: usize, is_shown: bool) {
        let (word, bit) = (&mut self.hidden[part / BITS_PER_FLOAT], 1 << (part % BITS_PER_FLOAT));
        *word = if is_shown { *word & !bit } else { *word | bit };
    }

    pub fn shows(&self, part: usize) -> bool {
        self.hidden.get(part / BITS_PER_FLOAT).is_none_or(|word| word >> (part % BITS_PER_FLOAT) & 1 == 0)
    }
}

#[derive(Default)]
pub struct Frame {
    /// For each level, whom a camera sees, and whom only a light does.
    lists: [[Vec<InstanceId>; 2]; MeshLevel::ALL.len()],
    /// All of those in order, as of the last frame and of the one before.
    drawn: Vec<InstanceId>,
    drawn_before: Vec<InstanceId>,
    /// For each that is drawn: its colour, its palette's first texel, its hidden parts, and its morph weights' first texel.
    attributes: Vec<[f32; 8]>,
    placements: Vec<Matrix3x4>,
    records: Records,
}

impl Frame {
    pub fn count(&self) -> usize {
        self.drawn.len()
    }

    /// What a sampler needs of those that are drawn.
    pub fn input(&mut self, playback: &playback::Crowd) -> Result<Input<'_>> {
        Ok(playback.records_of(&self.drawn, &mut self.records)?.with_placements(&self.placements))
    }
}

#[wasm_bindgen]
impl Crowd {
    /// Chooses whom to draw, and returns whether that or a level has changed. All is in the crowd's space. `view` is a
    /// [`Frustum`], `shadows` has one for each light, and `eyes` has an [`Eye`](crate::culling::Eye) for each camera.
    pub fn cull(&mut self, view: &[f32], shadows: &[f32], eyes: &[f32]) -> Result<bool> {
        let [views, shadows]: [&[Frustum]; 2] = [view, shadows].map(|numbers| numbers.as_chunks().0.as_chunks().0);
        let (frame, mut has_new_levels) = (&mut self.frame, false);
        frame.lists.as_flattened_mut().iter_mut().for_each(Vec::clear);
        for &handle in self.handles.iter().flatten() {
            let has_goals = self.has_had_goals && self.playback.goals(handle)?.next().is_some();
            let placed = self.extent.placed(&self.placements[handle.slot()], has_goals);
            let is_in_view = views.iter().any(|frustum| placed.is_in(frustum));
            if !is_in_view && !shadows.iter().any(|frustum| placed.is_in(frustum)) {
                continue;
            }
            let look = &mut self.looks[handle.slot()];
            let level = placed.level(eyes.as_chunks().0, look.level);
            if level != look.level {
                (look.level, has_new_levels) = (level, true);
                self.playback.set_level(handle, level.rig_level())?;
            }
            frame.lists[level as usize][usize::from(!is_in_view)].push(handle);
        }

        std::mem::swap(&mut frame.drawn, &mut frame.drawn_before);
        frame.drawn.clear();
        frame.drawn.extend(frame.lists.as_flattened().iter().flatten());
        frame.attributes.clear();
        frame.placements.clear();
        for (index, handle) in frame.drawn.iter().enumerate() {
            let Look { color: [red, green, blue], hidden, .. } = self.looks[handle.slot()];
            let [low, middle, high] = hidden.map(|bits| bits as f32);
            let [palette, weights] = self.table.first_texels(index, frame.drawn.len()).map(|texel| texel as f32);
            frame.attributes.push([red, green, blue, palette, low, middle, high, weights]);
            frame.placements.push(self.placements[handle.slot()]);
        }
        Ok(has_new_levels || frame.drawn != frame.drawn_before)
    }

    /// For each level, how many a camera sees, and how many more cast shadows.
    pub fn counts(&self) -> Vec<usize> {
        self.frame.lists.as_flattened().iter().map(Vec::len).collect()
    }

    /// The address of the drawn instances' attributes, until the next cull.
    pub fn attributes(&self) -> *const f32 {
        self.frame.attributes.as_flattened().as_ptr()
    }

    /// How many texels their poses take.
    pub fn texel_count(&self) -> usize {
        self.frame.count() * self.table.texels_per_instance()
    }

    /// Samples them on the CPU, and returns the address of `texels` texels that start with their poses.
    pub fn sample(&mut self, texels: usize) -> Result<*const f32> {
        let input = self.frame.input(&self.playback)?;
        Ok(self.table.sample(input, texels)?.as_ptr())
    }
}
