//! Finding a time in a bank's timeline: the twin of the search in `shaders/library/bank.wgsl`.

use glam::Vec4;

use super::lanes::Quad;
use crate::bank::Storage;
use crate::bank::layout::{SegmentEntry, Timeline};
use crate::model::search::{ordered, unordered};
use crate::model::track::quantised::SEGMENT_INTERVALS;

/// [`crate::first_after`] on a timeline's ordered keys.
#[inline(always)]
pub(crate) fn first_after(storage: &Storage, timeline: &Timeline, time: f32) -> usize {
    let (count, wanted) = (timeline.key_count as usize, ordered(time));
    let keys = &storage.keys[timeline.keys as usize..][..=count];
    // Evenly spaced keys need no search. The guess counts only when the integers confirm it.
    let guess = (((time - timeline.start) * timeline.rate) as u32 as usize).min(count - 1);
    if keys[guess] <= wanted && wanted < keys[guess + 1] {
        return guess + 1;
    }
    keys[..count].partition_point(|&key| key <= wanted)
}

/// Where a time falls in a timeline: the rows on either side, and how far it is between them.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    pub row: u32,
    pub next_row: u32,
    pub fraction: f32,
    pub tangents: u32,
    /// If the timeline is compressed, both rows are that of its descriptors, and these are the rows of codes. Otherwise 0.
    pub codes: [u32; 2],
}

impl Cursor {
    #[inline(always)]
    pub fn fixed(row: u32) -> Self {
        Self { row, next_row: row, fraction: 0.0, tangents: 0, codes: [0; 2] }
    }

    /// At a key, and with the next too if it `moves` on to that.
    #[inline(always)]
    pub fn at(storage: &Storage, timeline: &Timeline, key: u32, moves: bool) -> Self {
        if timeline.segments == 0 {
            let row = timeline.rows + key * timeline.stride;
            let next_row = row + u32::from(moves) * timeline.stride;
            return Self { next_row, tangents: timeline.tangents, ..Self::fixed(row) };
        }
        let segment = (key / SEGMENT_INTERVALS as u32).min(timeline.segments - 1);
        let SegmentEntry { descriptors, rows, stride, .. } = storage.table(timeline.rows + segment, 1)[0];
        let row = rows + (key - segment * SEGMENT_INTERVALS as u32) * stride;
        Self { codes: [row, row + u32::from(moves) * stride], ..Self::fixed(descriptors) }
    }

    #[inline(always)]
    pub fn seek(storage: &Storage, timeline: &Timeline, time: f32) -> Self {
        let key = first_after(storage, timeline, time).saturating_sub(1);
        let start = storage.keys[timeline.keys as usize + key];
        let reciprocal = f32::from_bits(storage.keys[(timeline.keys + timeline.key_count) as usize + 1 + key]);
        let moves = (ordered(time) > start) & (reciprocal != 0.0);
        let fraction = if moves { ((time - unordered(start)) * reciprocal).min(1.0) } else { 0.0 };
        Self { fraction, ..Self::at(storage, timeline, key as u32, moves) }
    }

    /// The rows of the interval that goes on from a time, and its reciprocal. They are one row if the value stands still.
    pub fn ahead_of(storage: &Storage, timeline: &Timeline, time: f32) -> (Self, f32) {
        let next = first_after(storage, timeline, time);
        let key = next.saturating_sub(1) as u32;
        // The word before the first reciprocal is the keys' sentinel.
        match f32::from_bits(storage.keys[(timeline.keys + timeline.key_count) as usize + next]) {
            rate if next > 0 && rate > 0.0 => (Self::at(storage, timeline, key, true), rate),
            _ => (Self { tangents: 0, ..Self::at(storage, timeline, key, false) }, 0.0),
        }
    }

    /// A spline's value. Splines are rare enough to be done a lane at a time.
    pub fn spline(self, values: &[Quad], is_rotation: bool) -> Quad {
        let load = |row: u32| Vec4::from(values[row as usize]);
        let (mut value, t) = (load(self.row), self.fraction);
        if self.row != self.next_row {
            let half_step = (0.5 * load(self.next_row) - 0.5 * value) * (t * t * (3.0 - 2.0 * t));
            let bend = (1.0 - t) * load(self.row + self.tangents) - t * load(self.row + 2 * self.tangents);
            value = value + half_step + half_step + t * (1.0 - t) * bend;
        }
        if is_rotation { value.as_dvec4().normalize_or(glam::DVec4::W).as_vec4() } else { value }.into()
    }
}
