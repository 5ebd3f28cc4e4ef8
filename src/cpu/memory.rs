//! The kernel's loads and streaming stores. All of the crate's `unsafe` is here.
#![allow(unsafe_code)]

use fearless_simd::Simd;

use super::lanes::{Lanes, Quad};
use crate::bank::Storage;
use crate::bank::layout::Word;

/// The bank's values.
#[derive(Clone, Copy)]
pub(super) struct Values<'a>(&'a [Quad]);

impl<'a> Values<'a> {
    #[inline(always)]
    pub fn new(storage: &'a Storage) -> Self {
        Self(bytemuck::cast_slice(&storage.values))
    }

    #[inline(always)]
    pub fn all(self) -> &'a [Quad] {
        self.0
    }

    #[inline(always)]
    pub fn quad(self, address: u32) -> Quad {
        self.0[address as usize]
    }

    #[inline(always)]
    pub fn word(self, address: u32) -> &'a Word {
        bytemuck::cast_ref(&self.0[address as usize])
    }

    /// The quad at `column` of each lane's row.
    #[inline(always)]
    pub fn gather<S: Simd, V: Lanes<S, N>, const N: usize>(self, simd: S, rows: &[u32; N], column: u32) -> [V; 4] {
        let values = &self.0[column as usize..];
        V::transpose_in(
            simd,
            #[inline(always)]
            |lane| values[rows[lane] as usize],
        )
    }
}

/// Copies without reading the destination into the cache first, which halves the traffic to memory. The copy is
/// not complete until a [`Streaming`] is dropped.
#[inline(always)]
pub(super) fn stream<S: Simd>(simd: S, _fence: &Streaming, from: &[Quad], to: &mut [Quad]) {
    assert_eq!(from.len(), to.len());
    #[cfg(target_arch = "x86_64")]
    if to.as_ptr().addr().is_multiple_of(16) {
        use std::arch::x86_64::{_mm_loadu_ps, _mm_stream_ps, _mm512_loadu_ps, _mm512_stream_ps};
        let lead = (to.as_ptr().addr().wrapping_neg() % 64 / 16).min(to.len());
        let ((to_lead, to), (from_lead, from)) = (to.split_at_mut(lead), from.split_at(lead));
        let ((to_lines, to_tail), (from_lines, from_tail)) = (to.as_chunks_mut::<4>(), from.as_chunks::<4>());
        let has_avx512 = simd.level().as_avx512().is_some();
        to_lead
            .iter_mut()
            .zip(from_lead)
            .for_each(|(to, from)| unsafe { _mm_stream_ps(to.as_mut_ptr(), _mm_loadu_ps(from.as_ptr())) });
        for (to, from) in to_lines.iter_mut().zip(from_lines) {
            // SAFETY: both are 64 bytes that we borrow, `to` starts on a multiple of 64, and `simd` proves that
            // AVX-512 is there when it is used. Each byte is written once before the fence, and not read.
            unsafe {
                if has_avx512 {
                    _mm512_stream_ps(to.as_mut_ptr().cast(), _mm512_loadu_ps(from.as_ptr().cast()));
                } else {
                    (0..4).for_each(|quad| _mm_stream_ps(to[quad].as_mut_ptr(), _mm_loadu_ps(from[quad].as_ptr())));
                }
            }
        }
        to_tail
            .iter_mut()
            .zip(from_tail)
            .for_each(|(to, from)| unsafe { _mm_stream_ps(to.as_mut_ptr(), _mm_loadu_ps(from.as_ptr())) });
        return;
    }
    let _ = simd;
    to.copy_from_slice(from);
}

/// Orders streamed stores before all later ones when it is dropped, which must happen before their destination
/// goes back to its owner.
pub(super) struct Streaming;

impl Drop for Streaming {
    fn drop(&mut self) {
        // SAFETY: SSE is part of x86-64, and a fence touches no memory.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}
