//! The kernel's gathers and streaming stores. All of the crate's `unsafe` is here.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{Lanes, Quad};
use crate::bank::Storage;
use crate::bank::layout::Word;

/// The bank's values.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    quads: &'a [Quad],
    /// An address that exists, and whose byte offset fits 32 bits.
    last: u32,
}

impl<'a> Values<'a> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new(storage: &'a Storage) -> Self {
        let quads: &[Quad] = bytemuck::cast_slice(&storage.values);
        assert!((1..=1 << 28).contains(&quads.len()));
        Self { quads, last: quads.len() as u32 - 1 }
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn all(self) -> &'a [Quad] {
        self.quads
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn quad(self, address: u32) -> Quad {
        self.quads[address as usize]
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn word(self, address: u32) -> &'a Word {
        bytemuck::cast_ref(&self.quads[address as usize])
    }

    /// The quad at each lane's address. One vector `min` stands in for a bounds check a lane.
    #[cfg_attr(optimised, inline(always))]
    pub fn gather<S: Simd, V: Lanes<S, N>, const N: usize>(self, simd: S, addresses: V::Bits) -> [V; 4] {
        debug_assert!(addresses.reduce_max() <= self.last);
        let mut offsets = LaneNumbers([0; N]);
        offsets.store::<S, V>(simd, addresses.min(self.last) << 4);
        V::transpose_in(
            simd,
            #[cfg_attr(optimised, inline(always))]
            |lane| {
                // SAFETY: each offset is 16 times an index no greater than `last`, so it is that of a quad in the
                // slice.
                unsafe { *self.quads.as_ptr().byte_add(offsets.load(lane)) }
            },
        )
    }
}

/// The bank's keys, where compressed clips have their codes and narrow tables.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a> {
    numbers: &'a [u32],
    /// The last address at which a quad starts.
    last: u32,
}

impl<'a> Keys<'a> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new(storage: &'a Storage) -> Self {
        let numbers: &[u32] = &storage.keys;
        assert!((4..=1 << 30).contains(&numbers.len()));
        Self { numbers, last: numbers.len() as u32 - 4 }
    }

    /// The number at each lane's address, and the next.
    #[cfg_attr(optimised, inline(always))]
    pub fn gather<S: Simd, V: Lanes<S, N>, const N: usize>(self, simd: S, addresses: V::Bits) -> [V::Bits; 2] {
        debug_assert!(addresses.reduce_max() <= self.last);
        let mut indices = LaneNumbers([0; N]);
        indices.store::<S, V>(simd, addresses.min(self.last));
        let [first, second, ..] = V::transpose_in(
            simd,
            #[cfg_attr(optimised, inline(always))]
            |lane| {
                // SAFETY: each index is no greater than `last`, so four numbers from it are in the slice. They have a
                // quad's alignment, and any bits are floats.
                unsafe { *self.numbers.as_ptr().add(indices.load(lane)).cast::<Quad>() }
            },
        );
        [first.to_bits(), second.to_bits()]
    }
}

/// A vector's numbers on the stack, since to load each from there is quicker than to extract it.
#[cfg_attr(target_arch = "x86_64", repr(C, align(32)))]
struct LaneNumbers<const N: usize>([u32; N]);

impl<const N: usize> LaneNumbers<N> {
    /// A load takes its number straight from a store that is still on its way to the cache. Intel's Ice Lake cannot do that
    /// from the upper half of a 64-byte store, and stalls. So a vector of that size is stored in two parts.
    #[cfg_attr(optimised, inline(always))]
    fn store<S: Simd, V: Lanes<S, N>>(&mut self, simd: S, numbers: V::Bits) {
        #[cfg(target_arch = "x86_64")]
        if N == 16 && simd.level().as_avx512().is_some() {
            use std::arch::x86_64::{__m256i, _mm512_extracti64x4_epi64, _mm512_loadu_si512};

            let mut plain = [0; N];
            numbers.store_slice(&mut plain);
            let parts = (&raw mut self.0).cast::<__m256i>();
            // SAFETY: `plain` has the 64 bytes that are loaded. `self` has two parts' worth, at their alignment. `simd` proves
            // that AVX-512 is there. The stores are volatile so that the compiler does not merge them.
            unsafe {
                let vector = _mm512_loadu_si512(plain.as_ptr().cast());
                parts.write_volatile(_mm512_extracti64x4_epi64::<0>(vector));
                parts.add(1).write_volatile(_mm512_extracti64x4_epi64::<1>(vector));
            }
            return;
        }
        let _ = simd;
        numbers.store_slice(&mut self.0);
    }

    #[cfg_attr(optimised, inline(always))]
    fn load(&self, lane: usize) -> usize {
        // SAFETY: the pointer is a reference. The read is volatile so that the compiler does not extract the lane instead.
        unsafe { std::ptr::read_volatile(&self.0[lane]) as usize }
    }
}

/// The caller's palettes, which can only be written, a slot at a time.
///
/// Streamed stores do not first read their destination into the cache, which halves the traffic to memory. But until
/// their thread has run a fence, nothing else may touch what they wrote. So this borrows the whole destination, lives
/// only inside [`lend`](Self::lend), stays on its thread, and fences when it goes.
pub(super) struct Palettes<'a> {
    quads: &'a mut [Quad],
    /// Quads from one slot to the next.
    stride: usize,
    /// A bit for each slot that has been streamed to. Without it, stores are ordinary.
    streamed: Option<&'a mut [u64]>,
    stays_on_its_thread: PhantomData<*mut ()>,
}

impl Palettes<'_> {
    /// The words that `streamed` needs for this many slots.
    pub fn words_for(slots: usize) -> usize {
        slots.div_ceil(u64::BITS as usize)
    }

    /// Lets `write` fill slots of `stride` quads. They are streamed if `streamed` is given, with a bit for each slot.
    ///
    /// It takes a closure because a guard that it returned could be forgotten, and the fence with it.
    pub fn lend(
        quads: &mut [Quad],
        stride: usize,
        mut streamed: Option<&mut [u64]>,
        write: impl FnOnce(&mut Palettes),
    ) {
        streamed.iter_mut().for_each(|streamed| streamed.fill(0));
        write(&mut Palettes { quads, stride, streamed, stays_on_its_thread: PhantomData });
    }

    /// Copies every `step`th quad of `from` to a slot, but only for the quads of the slot that are in `runs`.
    ///
    /// # Panics
    /// If the runs are not in order, or overlap.
    #[cfg_attr(optimised, inline(always))]
    pub fn write<S: Simd>(
        &mut self,
        simd: S,
        slot: usize,
        from: &[Quad],
        step: usize,
        runs: impl Iterator<Item = Range<usize>>,
    ) {
        let to = &mut self.quads[slot * self.stride..][..self.stride];
        if let Some(streamed) = &mut self.streamed {
            let (word, bit) = (slot / u64::BITS as usize, 1 << (slot % u64::BITS as usize));
            if streamed[word] & bit != 0 {
                fence();
            }
            streamed[word] |= bit;
        }
        let mut written = 0;
        for run in runs {
            assert!(written <= run.start);
            written = run.end;
            // SAFETY: if this slot was streamed to before, that has been fenced. Slots do not overlap, nor do runs, and
            // `quads` is borrowed until `drop` has fenced on this thread.
            unsafe { copy_strided(simd, self.streamed.is_some(), &from[run.start * step..], step, &mut to[run]) };
        }
    }

    /// Starts to fetch the two ends of each run of a slot's quads. They may share a cache line with quads that are not
    /// being written, and are then not streamed.
    #[cfg_attr(optimised, inline(always))]
    pub fn prefetch_ends(&self, slot: usize, runs: impl Iterator<Item = Range<usize>>) {
        for run in runs {
            for end in [slot * self.stride + run.start, slot * self.stride + run.end] {
                if !self.quads.as_ptr().wrapping_add(end).addr().is_multiple_of(LINE_BYTES) {
                    prefetch_index::prefetch_index(&*self.quads, end);
                }
            }
        }
    }
}

impl Drop for Palettes<'_> {
    fn drop(&mut self) {
        if self.streamed.is_some() {
            fence();
        }
    }
}

const LINE_BYTES: usize = 64;

/// Copies every `step`th quad of `from` to `to`.
///
/// # Safety
/// If it `streams`, nothing may read or write `to` until this thread has called [`fence`].
#[cfg_attr(optimised, inline(always))]
unsafe fn copy_strided<S: Simd>(simd: S, streams: bool, from: &[Quad], step: usize, to: &mut [Quad]) {
    assert!(to.is_empty() || (to.len() - 1).saturating_mul(step) < from.len());
    #[cfg(target_arch = "x86_64")]
    if streams && to.as_ptr().addr().is_multiple_of(16) {
        use std::arch::x86_64::{
            _mm_loadu_ps, _mm_stream_ps, _mm256_loadu_ps, _mm256_stream_ps, _mm512_loadu_ps, _mm512_stream_ps,
        };

        use fearless_simd::{f32x8, f32x16};

        let (count, from, to) = (to.len(), from.as_ptr(), to.as_mut_ptr());
        let lead = (to.addr().wrapping_neg() % LINE_BYTES / size_of::<Quad>()).min(count);
        let tail = count - (count - lead) % 4;
        // SAFETY: every index is under `count`, which the assertion shows to be within both slices. `to` is on a
        // multiple of 16 bytes, and of 64 from `lead` on. `simd` proves that each instruction set used is there.
        // The caller answers for the fence.
        unsafe {
            let quad = |index: usize| *from.add(index * step);
            // Streaming part of a line stalls, so the lines shared with the neighbours are stored as usual.
            for index in 0..3 {
                if index < lead {
                    *to.add(index) = quad(index);
                }
                if tail + index < count {
                    *to.add(tail + index) = quad(tail + index);
                }
            }
            let mut line = lead;
            while line < tail {
                if simd.level().as_avx512().is_some() {
                    let whole = f32x16::join(
                        simd,
                        #[cfg_attr(optimised, inline(always))]
                        |i| quad(line + i),
                    )
                    .to_array();
                    _mm512_stream_ps(to.add(line).cast(), _mm512_loadu_ps(whole.as_ptr()));
                } else if simd.level().as_avx2().is_some() {
                    for start in [line, line + 2] {
                        let half = f32x8::join(
                            simd,
                            #[cfg_attr(optimised, inline(always))]
                            |i| quad(start + i),
                        )
                        .to_array();
                        _mm256_stream_ps(to.add(start).cast(), _mm256_loadu_ps(half.as_ptr()));
                    }
                } else {
                    (line..line + 4)
                        .for_each(|index| _mm_stream_ps(to.add(index).cast(), _mm_loadu_ps(quad(index).as_ptr())));
                }
                line += 4;
            }
        }
        return;
    }
    let _ = (simd, streams);
    to.iter_mut().enumerate().for_each(|(index, to)| *to = from[index * step]);
}

/// Orders streamed stores before all later ones.
fn fence() {
    // SAFETY: SSE is part of x86-64, and a fence touches no memory.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
