//! The way out for the 3x4 palette, which is most of the bytes written.
//!
//! A batch makes one joint of many instances at a time, but memory wants one instance at a time, in whole cache
//! lines. So a batch is staged, and copied out a little at a time while the next is computed: the stores then wait
//! on memory while the arithmetic goes on.

use fearless_simd::Simd;

use super::lanes::{Lanes, Quad, each};
use super::memory::{Streaming, stream};
use super::targets::Targets;
use crate::Output;

const MOST_LANES: usize = 16;

/// Two buffers that swap: one being filled, and one being copied out.
#[derive(Clone, Debug, Default)]
pub(super) struct Buffers([Vec<Quad>; 2]);

pub(super) struct Staging<'a> {
    filling: &'a mut Vec<Quad>,
    /// Quads an instance in `filling`.
    width: usize,
    draining: &'a mut Vec<Quad>,
    draining_width: usize,
    /// The instances in `draining`, how many there are, and how many have gone.
    instances: [usize; MOST_LANES],
    count: usize,
    drained: usize,
    /// Set when the output is too large to be worth keeping in the cache.
    streaming: Option<Streaming>,
}

impl<'a> Staging<'a> {
    pub fn new(Buffers([filling, draining]): &'a mut Buffers, streams: bool) -> Self {
        let (instances, streaming) = ([0; MOST_LANES], streams.then(|| Streaming));
        Self { filling, width: 0, draining, draining_width: 0, instances, count: 0, drained: 0, streaming }
    }

    #[inline(always)]
    pub fn begin(&mut self, lanes: usize, width: usize) {
        self.width = width;
        for buffer in [&mut *self.filling, &mut *self.draining] {
            if buffer.len() < lanes * width {
                buffer.resize(lanes * width, [0.0; 4]);
            }
        }
    }

    /// Stages three transposed rows at `offset` of every lane.
    #[inline(always)]
    pub fn put<S: Simd, V: Lanes<S, N>, const N: usize>(&mut self, offset: usize, rows: &[[V; 4]; 3]) {
        let width = self.width;
        let staged = &mut self.filling[..N * width];
        for lane in 0..N {
            staged[lane * width + offset..][..3].copy_from_slice(&each!(3, |row| V::lane_of(&rows[row], lane)));
        }
    }

    /// Copies out the last batch, as far as `done` is of `total`.
    #[inline(always)]
    pub fn drain<S: Simd>(&mut self, simd: S, targets: &mut Targets, done: usize, total: usize) {
        while self.drained * total < self.count * done {
            let Some((out, stride)) = targets.get(Output::Palette) else { return };
            let from = &self.draining[self.drained * self.draining_width..][..self.draining_width];
            let to = &mut out[self.instances[self.drained] * stride..].as_chunks_mut().0[..from.len()];
            match &self.streaming {
                Some(fence) => stream(simd, fence, from, to),
                None => to.copy_from_slice(from),
            }
            self.drained += 1;
        }
    }

    /// Queues the batch that was just filled. Spare lanes, which repeat the last instance, are left out.
    #[inline(always)]
    pub fn end<S: Simd>(&mut self, simd: S, targets: &mut Targets, instances: &[usize]) {
        self.drain(simd, targets, 1, 1);
        std::mem::swap(&mut self.filling, &mut self.draining);
        self.instances[..instances.len()].copy_from_slice(instances);
        let distinct = 1 + instances.windows(2).take_while(|pair| pair[0] != pair[1]).count();
        (self.draining_width, self.count, self.drained) = (self.width, if self.width > 0 { distinct } else { 0 }, 0);
    }
}
