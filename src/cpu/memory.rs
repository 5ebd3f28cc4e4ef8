//! The kernel's gathers and streaming stores. All of the crate's `unsafe` is here.
#![allow(unsafe_code)]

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
    #[inline(always)]
    pub fn new(storage: &'a Storage) -> Self {
        let quads: &[Quad] = bytemuck::cast_slice(&storage.values);
        assert!((1..=1 << 28).contains(&quads.len()));
        Self { quads, last: quads.len() as u32 - 1 }
    }

    #[inline(always)]
    pub fn all(self) -> &'a [Quad] {
        self.quads
    }

    #[inline(always)]
    pub fn quad(self, address: u32) -> Quad {
        self.quads[address as usize]
    }

    #[inline(always)]
    pub fn word(self, address: u32) -> &'a Word {
        bytemuck::cast_ref(&self.quads[address as usize])
    }

    /// The quad at each lane's address. One vector `min` stands in for a bounds check a lane.
    #[inline(always)]
    pub fn gather<S: Simd, V: Lanes<S, N>, const N: usize>(self, simd: S, addresses: V::Bits) -> [V; 4] {
        debug_assert!(addresses.reduce_max() <= self.last);
        let mut offsets = [0; N];
        (addresses.min(self.last) << 4).store_slice(&mut offsets);
        V::transpose_in(
            simd,
            #[inline(always)]
            |lane| {
                // SAFETY: each offset is 16 times an index no greater than `last`, so it is that of a quad in the
                // slice. The volatile read is of a local; it keeps the compiler from extracting lanes one by one,
                // which is slower than loading them.
                unsafe { *self.quads.as_ptr().byte_add(std::ptr::read_volatile(&offsets[lane]) as usize) }
            },
        )
    }
}

/// Copies every `STRIDE`th quad of `from` to `to`.
///
/// With a `fence`, it does so without first reading the destination into the cache, which halves the traffic to
/// memory. The copy is then not complete until the fence is dropped.
#[inline(always)]
pub(super) fn copy_strided<S: Simd, const STRIDE: usize>(
    simd: S,
    fence: Option<&Fence>,
    from: &[Quad],
    to: &mut [Quad],
) {
    assert!(to.is_empty() || (to.len() - 1) * STRIDE < from.len());
    #[cfg(target_arch = "x86_64")]
    if fence.is_some() && to.as_ptr().addr().is_multiple_of(16) {
        use std::arch::x86_64::{
            _mm_loadu_ps, _mm_stream_ps, _mm256_loadu_ps, _mm256_stream_ps, _mm512_loadu_ps, _mm512_stream_ps,
        };

        use fearless_simd::{f32x8, f32x16};

        let (count, from, to) = (to.len(), from.as_ptr(), to.as_mut_ptr());
        let lead = (to.addr().wrapping_neg() % 64 / 16).min(count);
        let tail = count - (count - lead) % 4;
        // SAFETY: every index is under `count`, which the assertion shows to be within both slices. `to` is on a
        // multiple of 16 bytes, and of 64 from `lead` on. `simd` proves that each instruction set used is there.
        // Nothing reads or writes the destination again before the fence.
        unsafe {
            let quad = |index: usize| *from.add(index * STRIDE);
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
                        #[inline(always)]
                        |i| quad(line + i),
                    )
                    .to_array();
                    _mm512_stream_ps(to.add(line).cast(), _mm512_loadu_ps(whole.as_ptr()));
                } else if simd.level().as_avx2().is_some() {
                    for start in [line, line + 2] {
                        let half = f32x8::join(
                            simd,
                            #[inline(always)]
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
    let _ = (simd, fence);
    to.iter_mut().enumerate().for_each(|(index, to)| *to = from[index * STRIDE]);
}

/// Orders streamed stores before all later ones when it is dropped, which must happen before their destination
/// goes back to its owner.
pub(super) struct Fence;

impl Drop for Fence {
    fn drop(&mut self) {
        // SAFETY: SSE is part of x86-64, and a fence touches no memory.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}
