//! The path that is right for any channel: it makes a cursor lane by lane, and then reads them all together.

use fearless_simd::prelude::*;

use super::Playhead;
use crate::bank::layout::{Timeline, source};
use crate::cpu::cursors::Cursors;
use crate::cpu::lanes::Lanes;
use crate::cpu::seek::Cursor;

impl<const N: usize> Playhead<'_, N> {
    /// Any channel in each lane. A timeline that is not open is searched here.
    #[inline(never)]
    pub fn sample_any<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        channels: &[u32; N],
        rest: u32,
        is_rotation: bool,
    ) -> [V; 4] {
        let cursors = self.cursors_of(channels, rest, |lane, timeline| match self.cursors.get(timeline) {
            Some(cursors) => cursors.get(lane),
            None => Cursor::seek(&self.bank.storage, self.timeline(lane, timeline), self.times[lane]),
        });
        self.value_of(simd, &cursors, is_rotation)
    }

    /// The first key of each lane's channel, for the lanes where that has a timeline.
    #[inline(never)]
    pub fn first_keys<S: Simd, V: Lanes<S, N>>(&self, simd: S, channels: &[u32; N], is_rotation: bool) -> [V; 4] {
        let first = |lane, timeline| Cursor::at(&self.bank.storage, self.timeline(lane, timeline), 0, false);
        self.value_of(simd, &self.cursors_of(channels, 0, first), is_rotation)
    }

    fn timeline(&self, lane: usize, index: usize) -> &Timeline {
        let clip = self.clips[lane];
        &self.bank.storage.table(clip.timelines, clip.timeline_count as usize)[index]
    }

    /// A cursor on each lane's channel, given that of a lane in one of its timelines.
    #[cfg_attr(optimised, inline(always))]
    fn cursors_of(&self, channels: &[u32; N], rest: u32, in_timeline: impl Fn(usize, usize) -> Cursor) -> Cursors<N> {
        let mut cursors = Cursors::ZERO;
        for (lane, &channel) in channels.iter().enumerate() {
            let (source, column) = source::split(channel);
            let cursor = match source {
                source::REST => Cursor::fixed(rest),
                source::CONSTANT => Cursor::fixed(self.constants[lane]),
                _ => in_timeline(lane, (source - source::FIRST_TIMELINE) as usize),
            };
            cursors.set(lane, Cursor { row: cursor.row + column, next_row: cursor.next_row + column, ..cursor });
        }
        cursors
    }

    #[inline(never)]
    fn value_of<S: Simd, V: Lanes<S, N>>(&self, simd: S, cursors: &Cursors<N>, is_rotation: bool) -> [V; 4] {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || cursors.value(simd, self.values, self.keys, is_rotation),
        )
    }
}
