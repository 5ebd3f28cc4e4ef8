//! The way out for the palette, which is most of the bytes written.
//!
//! A batch makes one joint of many instances at a time, but memory wants one instance at a time, in whole cache
//! lines. So a batch is staged, and copied out a little at a time while the next is computed: the stores then wait
//! on memory while the arithmetic goes on.
//!
//! The staged layout is the one that transposing gives for least work. A transposed row is four vectors, and each goes to
//! a *stream* of its own, which has a vector for every row of the palette:
//!
//! ```text
//! vector:          stream 0, row 0   stream 0, row 1   ...  stream 1, row 0   ...
//! lanes, of eight: 0   4             0   4                  1   5
//! ```
//!
//! So one lane's palette is every second quad of its stream, or with sixteen lanes every fourth.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::Simd;

use super::lanes::Quad;
use super::memory::Palettes;

const MOST_LANES: usize = 16;
pub(super) const STREAMS: usize = 4;

/// A cache line, which keeps the vectors aligned.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([Quad; 4]);

/// Two buffers that swap: one being filled, and one being copied out.
#[derive(Clone, Debug, Default)]
pub(super) struct Buffers([Vec<Line>; 2]);

/// One batch's palettes.
struct Staged<'a> {
    lines: &'a mut Vec<Line>,
    lanes: usize,
    /// Rows in a joint, and in a palette up to its last joint that is written.
    joint_rows: usize,
    rows: usize,
    /// The joints that are written.
    runs: &'a [Range<usize>],
    /// Each lane's instance. Spare lanes, which repeat the last, are not counted.
    instances: [usize; MOST_LANES],
    count: usize,
}

impl<'a> Staged<'a> {
    fn new(lines: &'a mut Vec<Line>) -> Self {
        Self { lines, lanes: 0, joint_rows: 0, rows: 0, runs: &[], instances: [0; MOST_LANES], count: 0 }
    }

    #[cfg_attr(optimised, inline(always))]
    fn runs_of_rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.runs.iter().map(|joints| joints.start * self.joint_rows..joints.end * self.joint_rows)
    }
}

pub(super) struct Staging<'a, 'out> {
    palettes: &'a mut Palettes<'out>,
    filling: Staged<'a>,
    draining: Staged<'a>,
    /// How many lanes of `draining` have gone.
    drained: usize,
}

impl<'a, 'out> Staging<'a, 'out> {
    pub fn new(Buffers([filling, draining]): &'a mut Buffers, palettes: &'a mut Palettes<'out>) -> Self {
        Self { palettes, filling: Staged::new(filling), draining: Staged::new(draining), drained: 0 }
    }

    /// Makes room for a batch that writes these runs of joints, each of so many rows.
    #[cfg_attr(optimised, inline(always))]
    pub fn begin<const N: usize>(&mut self, instances: &[usize; N], joint_rows: usize, runs: &'a [Range<usize>]) {
        let (filling, rows) = (&mut self.filling, joint_rows * runs.last().map_or(0, |run| run.end));
        (filling.lanes, filling.joint_rows, filling.rows, filling.runs) = (N, joint_rows, rows, runs);
        let distinct = 1 + instances.windows(2).take_while(|pair| pair[0] != pair[1]).count();
        filling.count = if rows > 0 { distinct } else { 0 };
        filling.instances[..N].copy_from_slice(instances);
        // Most of a miss is finding its page, and only fetches that come close together do that side by side.
        for &instance in &instances[..filling.count] {
            self.palettes.prefetch_ends(instance, filling.runs_of_rows());
        }
        let lines = rows * N * size_of::<Quad>() / size_of::<Line>();
        for buffer in [&mut *self.filling.lines, &mut *self.draining.lines] {
            if buffer.len() < lines {
                buffer.resize(lines, Line::zeroed());
            }
        }
    }

    /// Where the batch's transposed rows go.
    #[cfg_attr(optimised, inline(always))]
    pub fn streams<const N: usize>(&mut self) -> [&mut [[f32; N]]; STREAMS] {
        let (vectors, rows) = (cast_slice_mut::<Line, f32>(self.filling.lines).as_chunks_mut().0, self.filling.rows);
        let (first, second) = vectors[..STREAMS * rows].split_at_mut(2 * rows);
        let ((a, b), (c, d)) = (first.split_at_mut(rows), second.split_at_mut(rows));
        [a, b, c, d]
    }

    /// Copies out the last batch, as far as `done` is of `total`. The lanes of a stream go one after another, while it is
    /// still in the cache.
    #[cfg_attr(optimised, inline(always))]
    pub fn drain<S: Simd>(&mut self, simd: S, done: usize, total: usize) {
        let Staged { lanes, rows, count, .. } = self.draining;
        while self.drained * total < lanes * done {
            let quads = lanes / STREAMS;
            let (stream, quad) = (self.drained >> quads.ilog2(), self.drained & (quads - 1));
            let lane = STREAMS * quad + stream;
            self.drained += 1;
            if lane < count {
                let from = &cast_slice::<Line, Quad>(self.draining.lines)[stream * rows * quads + quad..];
                self.palettes.write(simd, self.draining.instances[lane], from, quads, self.draining.runs_of_rows());
            }
        }
    }

    /// Queues the batch that was just filled.
    #[cfg_attr(optimised, inline(always))]
    pub fn end<S: Simd>(&mut self, simd: S) {
        self.drain(simd, 1, 1);
        std::mem::swap(&mut self.filling, &mut self.draining);
        self.drained = 0;
    }
}
