//! The part of a bank that maps ids to tables. It follows the values on the GPU, and is rewritten when they grow.

use bytemuck::{Pod, Zeroable, cast_slice};

use super::kernel::COOPERATIVE_GROUP;
use crate::Bank;
use crate::bank::layout::{RigHeader, Word, words};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Directory {
    pub start: u32,
    pub rig_count: u32,
    pub clips: u32,
    pub clip_count: u32,
    pub masks: u32,
    pub mask_count: u32,
    pub hierarchy_rounds: u32,
    pub unused: u32,
}

impl Directory {
    /// The uniform, and the words that go after the bank's values.
    pub fn of(bank: &Bank) -> (Self, Vec<Word>) {
        let contents = &*bank.0;
        let start = contents.storage.values.len() as u32;
        let (mut headers, mut cells) = (Vec::<Word>::new(), Vec::<Word>::new());
        for rig in &contents.rigs {
            let header =
                RigHeader { cells: (contents.rigs.len() * words::<RigHeader>() + cells.len()) as u32, ..rig.header };
            headers.extend_from_slice(cast_slice(&[header]));
            cells.extend_from_slice(cast_slice(&rig.cells));
        }
        let clips = start + (headers.len() + cells.len()) as u32;
        let clip_headers: &[Word] = cast_slice(&contents.clips);
        let depth = contents.rigs.iter().map(|rig| rig.depth).max().unwrap_or_default();
        let directory = Self {
            start,
            rig_count: contents.rigs.len() as u32,
            clips,
            clip_count: contents.clips.len() as u32,
            masks: clips + clip_headers.len() as u32,
            mask_count: contents.masks.len() as u32,
            hierarchy_rounds: depth.min(COOPERATIVE_GROUP).next_power_of_two().ilog2(),
            unused: 0,
        };
        // The last word is what an unknown mask reads.
        (directory, [&headers, &cells, clip_headers, cast_slice(&contents.masks), &[[0; 4]]].concat())
    }
}
