//! The way out for the palette, which is most of the bytes written.
//!
//! A batch makes one joint of many instances at a time, but memory wants one instance at a time, in whole cache
//! lines. So a batch is staged, and copied out a little at a time while the next is computed: the stores then wait
//! on memory while the arithmetic goes on.
//!
//! The staged layout is the one that transposing gives for least work. Its four vectors, end to end, hold a quad for each
//! lane, and each four of those quads make a cache line. A *four* has such a line for every row of the palette:
//!
//! ```text
//! line:            four 0, row 0     four 0, row 1     ...  four 1, row 0     ...
//! lanes, of eight: 0   4   1   5     0   4   1   5          2   6   3   7
//! ```
//!
//! So one lane's palette is every fourth quad of its four's lines.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::Simd;

use super::lanes::{Lanes, Quad};
use super::memory::Palettes;

const MOST_LANES: usize = 16;
const LANES_PER_LINE: usize = 4;
/// How many instances before its turn a palette's ends are fetched.
const PREFETCH_AHEAD: usize = 3;

/// Four lanes of one row of one joint.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([Quad; LANES_PER_LINE]);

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
}

impl Staged<'_> {
    #[cfg_attr(optimised, inline(always))]
    fn runs_of_rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.runs.iter().map(|joints| joints.start * self.joint_rows..joints.end * self.joint_rows)
    }
}

pub(super) struct Staging<'a, 'out> {
    palettes: &'a mut Palettes<'out>,
    filling: Staged<'a>,
    draining: Staged<'a>,
    /// The instances in `draining`, how many there are, and how many have gone.
    instances: [usize; MOST_LANES],
    count: usize,
    drained: usize,
}

impl<'a, 'out> Staging<'a, 'out> {
    pub fn new(Buffers(buffers): &'a mut Buffers, palettes: &'a mut Palettes<'out>) -> Self {
        let [filling, draining] =
            buffers.each_mut().map(|lines| Staged { lines, lanes: 0, joint_rows: 0, rows: 0, runs: &[] });
        Self { palettes, filling, draining, instances: [0; MOST_LANES], count: 0, drained: 0 }
    }

    /// Makes room for a batch that writes these runs of joints, each of so many rows.
    #[cfg_attr(optimised, inline(always))]
    pub fn begin(&mut self, lanes: usize, joint_rows: usize, runs: &'a [Range<usize>]) {
        let (filling, rows) = (&mut self.filling, joint_rows * runs.last().map_or(0, |run| run.end));
        (filling.lanes, filling.joint_rows, filling.rows, filling.runs) = (lanes, joint_rows, rows, runs);
        let lines = lanes / LANES_PER_LINE * rows;
        for buffer in [&mut *self.filling.lines, &mut *self.draining.lines] {
            if buffer.len() < lines {
                buffer.resize(lines, Line::zeroed());
            }
        }
    }

    /// Stages one row of the palette, which has been transposed.
    #[cfg_attr(optimised, inline(always))]
    pub fn put<S: Simd, V: Lanes<S, N>, const N: usize>(&mut self, row: usize, vectors: [V; 4]) {
        let vectors_per_line = size_of::<Line>() / size_of::<[f32; N]>();
        for four in 0..N / LANES_PER_LINE {
            let line = &mut self.filling.lines[four * self.filling.rows + row];
            for (vector, out) in cast_slice_mut::<Quad, f32>(&mut line.0).chunks_exact_mut(N).enumerate() {
                vectors[four * vectors_per_line + vector].store_slice(out);
            }
        }
    }

    /// Copies out the last batch, as far as `done` is of `total`.
    #[cfg_attr(optimised, inline(always))]
    pub fn drain<S: Simd>(&mut self, simd: S, done: usize, total: usize) {
        while self.drained * total < self.count * done {
            let (lane, draining) = (self.drained, &self.draining);
            let quad = lane % 4 * (draining.lanes / 4) + lane / 4;
            let its_four: &[Quad] = cast_slice(&draining.lines[quad / LANES_PER_LINE * draining.rows..]);
            let from = &its_four[quad % LANES_PER_LINE..];
            self.palettes.write::<S, LANES_PER_LINE>(simd, self.instances[lane], from, draining.runs_of_rows());
            self.drained += 1;
            if let Some(&later) = self.instances[..self.count].get(lane + PREFETCH_AHEAD) {
                self.palettes.prefetch_ends(later, draining.runs_of_rows());
            }
        }
    }

    /// Queues the batch that was just filled. Spare lanes, which repeat the last instance, are left out.
    #[cfg_attr(optimised, inline(always))]
    pub fn end<S: Simd>(&mut self, simd: S, instances: &[usize]) {
        self.drain(simd, 1, 1);
        std::mem::swap(&mut self.filling, &mut self.draining);
        let distinct = 1 + instances.windows(2).take_while(|pair| pair[0] != pair[1]).count();
        (self.count, self.drained) = (if self.draining.rows > 0 { distinct } else { 0 }, 0);
        for &instance in instances[..self.count].iter().take(PREFETCH_AHEAD) {
            self.palettes.prefetch_ends(instance, self.draining.runs_of_rows());
        }
        self.instances[..instances.len()].copy_from_slice(instances);
    }
}
