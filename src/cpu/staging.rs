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
const STREAMS: usize = 4;

pub(super) type Streams<'a, const N: usize> = [&'a mut [[f32; N]]; STREAMS];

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
    spans: &'a [Range<usize>],
    /// Each lane's instance. Spare lanes, which repeat the last, are not counted.
    instances: [usize; MOST_LANES],
    count: usize,
}

impl<'a> Staged<'a> {
    fn new(lines: &'a mut Vec<Line>) -> Self {
        Self { lines, lanes: 0, joint_rows: 0, rows: 0, spans: &[], instances: [0; MOST_LANES], count: 0 }
    }

    #[cfg_attr(optimised, inline(always))]
    fn spans_of_rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.spans.iter().map(|joints| joints.start * self.joint_rows..joints.end * self.joint_rows)
    }
}

pub(super) struct Staging<'a, 'out> {
    filling: Staged<'a>,
    outflow: Outflow<'a, 'out>,
}

/// The last batch, on its way out.
pub(super) struct Outflow<'a, 'out> {
    palettes: &'a mut Palettes<'out>,
    staged: Staged<'a>,
    /// How many of its lanes have gone.
    drained: usize,
}

impl<'a, 'out> Staging<'a, 'out> {
    pub fn new(Buffers([filling, draining]): &'a mut Buffers, palettes: &'a mut Palettes<'out>) -> Self {
        Self { filling: Staged::new(filling), outflow: Outflow { palettes, staged: Staged::new(draining), drained: 0 } }
    }

    /// Makes room for a batch that writes these spans of joints, each of so many rows.
    #[cfg_attr(optimised, inline(always))]
    pub fn begin<const N: usize>(&mut self, instances: &[usize; N], joint_rows: usize, spans: &'a [Range<usize>]) {
        let (filling, rows) = (&mut self.filling, joint_rows * spans.last().map_or(0, |span| span.end));
        (filling.lanes, filling.joint_rows, filling.rows, filling.spans) = (N, joint_rows, rows, spans);
        let distinct = 1 + instances.windows(2).take_while(|pair| pair[0] != pair[1]).count();
        filling.count = if rows > 0 { distinct } else { 0 };
        filling.instances[..N].copy_from_slice(instances);
        // Most of a miss is finding its page, and only fetches that come close together do that side by side.
        for &instance in &instances[..filling.count] {
            self.outflow.palettes.prefetch_ends(instance, filling.spans_of_rows());
        }
        let lines = rows * N * size_of::<Quad>() / size_of::<Line>();
        for buffer in [&mut *self.filling.lines, &mut *self.outflow.staged.lines] {
            if buffer.len() < lines {
                buffer.resize(lines, Line::zeroed());
            }
        }
    }

    /// Where the batch's transposed rows go, and the last batch to drain meanwhile.
    #[cfg_attr(optimised, inline(always))]
    pub fn split<const N: usize>(&mut self) -> (Streams<'_, N>, &mut Outflow<'a, 'out>) {
        let (vectors, rows) = (cast_slice_mut::<Line, f32>(self.filling.lines).as_chunks_mut().0, self.filling.rows);
        let (first, second) = vectors[..STREAMS * rows].split_at_mut(2 * rows);
        let ((a, b), (c, d)) = (first.split_at_mut(rows), second.split_at_mut(rows));
        ([a, b, c, d], &mut self.outflow)
    }

    /// Queues the batch that was just filled.
    #[cfg_attr(optimised, inline(always))]
    pub fn end<S: Simd>(&mut self, simd: S) {
        self.flush(simd);
        std::mem::swap(&mut self.filling, &mut self.outflow.staged);
        self.outflow.drained = 0;
    }

    /// Copies out all that is left of the last batch.
    #[cfg_attr(optimised, inline(always))]
    pub fn flush<S: Simd>(&mut self, simd: S) {
        self.outflow.drain(simd, 1, 1);
    }
}

impl Outflow<'_, '_> {
    /// Copies it out as far as `done` is of `total`.
    #[cfg_attr(optimised, inline(always))]
    pub fn drain<S: Simd>(&mut self, simd: S, done: usize, total: usize) {
        while self.drained * total < self.staged.lanes * done {
            self.drain_one(simd);
        }
    }

    /// The lanes of a stream go one after another, while it is still in the cache.
    #[inline(never)]
    fn drain_one<S: Simd>(&mut self, simd: S) {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let (staged, quads) = (&self.staged, self.staged.lanes / STREAMS);
                let (stream, quad) = (self.drained >> quads.ilog2(), self.drained & (quads - 1));
                let lane = STREAMS * quad + stream;
                self.drained += 1;
                if lane < staged.count {
                    let from = &cast_slice::<Line, Quad>(staged.lines)[stream * staged.rows * quads + quad..];
                    self.palettes.write(simd, staged.instances[lane], from, quads, staged.spans_of_rows());
                }
            },
        );
    }
}
