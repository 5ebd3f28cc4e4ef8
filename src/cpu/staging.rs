//! The way out for the 3x4 palette, which is most of the bytes written.
//!
//! A batch makes one joint of many instances at a time, but memory wants one instance at a time, in whole cache
//! lines. So a batch is staged, and copied out a little at a time while the next is computed: the stores then wait
//! on memory while the arithmetic goes on.
//!
//! The staged layout is the one that transposing gives for least work. Lanes go in *fours*. Each four has a cache line
//! for every row of the palette, with that row of each of its lanes side by side:
//!
//! ```text
//! line:   four 0, row 0     four 0, row 1     ...  four 1, row 0     ...
//! lanes:  0   1   2   3     0   1   2   3          4   5   6   7
//! ```
//!
//! So one lane's palette is every fourth quad of its four's lines.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::Simd;

use super::lanes::{Lanes, Quad};
use super::memory::Palettes;

const MOST_LANES: usize = 16;
const LANES_PER_LINE: usize = 4;
const ROWS_PER_JOINT: usize = 3;
/// How many instances before its turn a palette's ends are fetched.
const PREFETCH_AHEAD: usize = 3;

/// Four lanes of one row of one joint.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([Quad; LANES_PER_LINE]);

/// Two buffers that swap: one being filled, and one being copied out.
#[derive(Clone, Debug, Default)]
pub(super) struct Buffers([Vec<Line>; 2]);

pub(super) struct Staging<'a, 'out> {
    palettes: &'a mut Palettes<'out>,
    filling: &'a mut Vec<Line>,
    /// Rows in a palette of `filling`.
    rows: usize,
    draining: &'a mut Vec<Line>,
    draining_rows: usize,
    /// The instances in `draining`, how many there are, and how many have gone.
    instances: [usize; MOST_LANES],
    count: usize,
    drained: usize,
}

impl<'a, 'out> Staging<'a, 'out> {
    pub fn new(Buffers([filling, draining]): &'a mut Buffers, palettes: &'a mut Palettes<'out>) -> Self {
        Self {
            palettes,
            filling,
            rows: 0,
            draining,
            draining_rows: 0,
            instances: [0; MOST_LANES],
            count: 0,
            drained: 0,
        }
    }

    /// Makes room for a batch with this many joints a lane.
    #[cfg_attr(optimised, inline(always))]
    pub fn begin(&mut self, lanes: usize, joints: usize) {
        self.rows = ROWS_PER_JOINT * joints;
        let lines = lanes / LANES_PER_LINE * self.rows;
        for buffer in [&mut *self.filling, &mut *self.draining] {
            if buffer.len() < lines {
                buffer.resize(lines, Line::zeroed());
            }
        }
    }

    /// Stages one joint's rows. Each has been transposed, so its four vectors, end to end, hold each lane's quad in
    /// turn.
    #[cfg_attr(optimised, inline(always))]
    pub fn put<S: Simd, V: Lanes<S, N>, const N: usize>(&mut self, joint: usize, rows: &[[V; 4]; ROWS_PER_JOINT]) {
        let vectors_per_line = size_of::<Line>() / size_of::<[f32; N]>();
        for four in 0..N / LANES_PER_LINE {
            let lines = &mut self.filling[four * self.rows + ROWS_PER_JOINT * joint..][..ROWS_PER_JOINT];
            for (line, row) in lines.iter_mut().zip(rows) {
                for (vector, out) in cast_slice_mut::<Quad, f32>(&mut line.0).chunks_exact_mut(N).enumerate() {
                    row[four * vectors_per_line + vector].store_slice(out);
                }
            }
        }
    }

    /// Copies out the last batch, as far as `done` is of `total`.
    #[cfg_attr(optimised, inline(always))]
    pub fn drain<S: Simd>(&mut self, simd: S, done: usize, total: usize) {
        while self.drained * total < self.count * done {
            let (lane, rows) = (self.drained, self.draining_rows);
            let its_four: &[Quad] = cast_slice(&self.draining[lane / LANES_PER_LINE * rows..]);
            self.palettes.write::<S, LANES_PER_LINE>(
                simd,
                self.instances[lane],
                &its_four[lane % LANES_PER_LINE..],
                rows,
            );
            self.drained += 1;
            if let Some(&later) = self.instances[..self.count].get(lane + PREFETCH_AHEAD) {
                self.palettes.prefetch_ends(later, rows);
            }
        }
    }

    /// Queues the batch that was just filled. Spare lanes, which repeat the last instance, are left out.
    #[cfg_attr(optimised, inline(always))]
    pub fn end<S: Simd>(&mut self, simd: S, instances: &[usize]) {
        self.drain(simd, 1, 1);
        let distinct = 1 + instances.windows(2).take_while(|pair| pair[0] != pair[1]).count();
        (self.draining_rows, self.count, self.drained) = (self.rows, if self.rows > 0 { distinct } else { 0 }, 0);
        for &instance in instances[..self.count].iter().take(PREFETCH_AHEAD) {
            self.palettes.prefetch_ends(instance, self.rows);
        }
        std::mem::swap(&mut self.filling, &mut self.draining);
        self.instances[..instances.len()].copy_from_slice(instances);
    }
}
