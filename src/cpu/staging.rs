//! The way out for the 3x4 palette, which is most of the bytes written.
//!
//! A batch makes one joint of many instances at a time, but memory wants one instance at a time, in whole cache
//! lines. So a batch is staged, and copied out a little at a time while the next is computed: the stores then wait
//! on memory while the arithmetic goes on.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::Simd;
use prefetch_index::prefetch_index;

use super::lanes::{Lanes, Quad};
use super::memory::{Fence, copy_strided};
use super::targets::Targets;
use crate::Output;

const MOST_LANES: usize = 16;
/// How many instances before its turn a palette's ends are fetched.
const PREFETCH_AHEAD: usize = 3;

/// Four lanes of one row of one joint.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([Quad; 4]);

/// Two buffers that swap: one being filled, and one being copied out.
#[derive(Clone, Debug, Default)]
pub(super) struct Buffers([Vec<Line>; 2]);

/// Lanes are staged in fours, each four with a line for every row of the palette.
pub(super) struct Staging<'a> {
    filling: &'a mut Vec<Line>,
    /// Rows in a palette of `filling`.
    rows: usize,
    draining: &'a mut Vec<Line>,
    draining_rows: usize,
    /// The instances in `draining`, how many there are, and how many have gone.
    instances: [usize; MOST_LANES],
    count: usize,
    drained: usize,
    /// Set when the output is too large to be worth keeping in the cache.
    fence: Option<Fence>,
}

impl<'a> Staging<'a> {
    pub fn new(Buffers([filling, draining]): &'a mut Buffers, streams: bool) -> Self {
        let (instances, fence) = ([0; MOST_LANES], streams.then(|| Fence));
        Self { filling, rows: 0, draining, draining_rows: 0, instances, count: 0, drained: 0, fence }
    }

    #[inline(always)]
    pub fn begin(&mut self, lanes: usize, rows: usize) {
        self.rows = rows;
        for buffer in [&mut *self.filling, &mut *self.draining] {
            if buffer.len() < lanes / 4 * rows {
                buffer.resize(lanes / 4 * rows, Line::zeroed());
            }
        }
    }

    /// Stages one joint's three transposed rows.
    #[inline(always)]
    pub fn put<S: Simd, V: Lanes<S, N>, const N: usize>(&mut self, joint: usize, rows: &[[V; 4]; 3]) {
        for four in 0..N / 4 {
            let lines = &mut self.filling[four * self.rows + 3 * joint..][..3];
            for (line, row) in lines.iter_mut().zip(rows) {
                for (piece, out) in cast_slice_mut::<Quad, f32>(&mut line.0).chunks_exact_mut(N).enumerate() {
                    row[four * 16 / N + piece].store_slice(out);
                }
            }
        }
    }

    /// Copies out the last batch, as far as `done` is of `total`.
    #[inline(always)]
    pub fn drain<S: Simd>(&mut self, simd: S, targets: &mut Targets, done: usize, total: usize) {
        while self.drained * total < self.count * done {
            let Some((out, stride)) = targets.get(Output::Palette) else { return };
            let (lane, rows) = (self.drained, self.draining_rows);
            let from = &cast_slice::<Line, Quad>(&self.draining[lane / 4 * rows..])[lane % 4..];
            let to = &mut out[self.instances[lane] * stride..].as_chunks_mut().0[..rows];
            copy_strided::<S, 4>(simd, self.fence.as_ref(), from, to);
            self.drained += 1;
            if let Some(&later) = self.instances[..self.count].get(lane + PREFETCH_AHEAD) {
                prefetch_ends(out, later * stride, rows);
            }
        }
    }

    /// Queues the batch that was just filled. Spare lanes, which repeat the last instance, are left out.
    #[inline(always)]
    pub fn end<S: Simd>(&mut self, simd: S, targets: &mut Targets, instances: &[usize]) {
        self.drain(simd, targets, 1, 1);
        if let Some((out, stride)) = targets.get(Output::Palette) {
            instances[..PREFETCH_AHEAD].iter().for_each(|instance| prefetch_ends(out, instance * stride, self.rows));
        }
        std::mem::swap(&mut self.filling, &mut self.draining);
        self.instances[..instances.len()].copy_from_slice(instances);
        let distinct = 1 + instances.windows(2).take_while(|pair| pair[0] != pair[1]).count();
        (self.draining_rows, self.count, self.drained) = (self.rows, if self.rows > 0 { distinct } else { 0 }, 0);
    }
}

/// A palette's first and last lines may be shared with its neighbours, and are then not streamed.
#[inline(always)]
fn prefetch_ends(out: &[f32], start: usize, rows: usize) {
    for end in [start, start + 4 * rows] {
        if !out.as_ptr().wrapping_add(end).addr().is_multiple_of(64) {
            prefetch_index(out, end);
        }
    }
}
