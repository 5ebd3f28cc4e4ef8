//! Transposing four vectors, a quad at a time.
//!
//! The portable shuffles work on whole vectors, which with AVX2 takes two to four instructions each. x86 has ones that work
//! within each quad, and eight of those make a transpose at any width.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};

#[cfg_attr(optimised, inline(always))]
pub(super) fn four<S: Simd>(_: S, [a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((ac_low, ac_high), (bd_low, bd_high)) = (a.interleave(c), b.interleave(d));
    let ((x, y), (z, w)) = (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
    [x, y, z, w]
}

/// Defines the transpose at one width: by an instruction set's own shuffles if it is there, and else in two halves.
macro_rules! wide {
    ($name:ident, $vector:ident, $half:ident, $token:ident, $as_token:ident, $native:ident, $low:ident, $high:ident, $shuffle:ident) => {
        #[cfg_attr(optimised, inline(always))]
        pub(super) fn $name<S: Simd>(simd: S, [a, b, c, d]: [$vector<S>; 4]) -> [$vector<S>; 4] {
            #[cfg(target_arch = "x86_64")]
            if let Some(token) = simd.level().$as_token() {
                fearless_simd::kernel!(
                    #[inline(always)]
                    fn native(token: $token, vectors: [$native; 4]) -> [$native; 4] {
                        const FIRST_PAIRS: i32 = 0b01_00_01_00;
                        const SECOND_PAIRS: i32 = 0b11_10_11_10;
                        let [a, b, c, d] = vectors;
                        let (ab_low, ab_high, cd_low, cd_high) = ($low(a, b), $high(a, b), $low(c, d), $high(c, d));
                        [
                            $shuffle::<FIRST_PAIRS>(ab_low, cd_low),
                            $shuffle::<SECOND_PAIRS>(ab_low, cd_low),
                            $shuffle::<FIRST_PAIRS>(ab_high, cd_high),
                            $shuffle::<SECOND_PAIRS>(ab_high, cd_high),
                        ]
                    }
                );
                let [x, y, z, w] = native(token, [a.into(), b.into(), c.into(), d.into()]);
                return [x.simd_into(simd), y.simd_into(simd), z.simd_into(simd), w.simd_into(simd)];
            }
            let (a, b, c, d) = (a.split(), b.split(), c.split(), d.split());
            let (low, high) = ($half(simd, [a.0, b.0, c.0, d.0]), $half(simd, [a.1, b.1, c.1, d.1]));
            [low[0].combine(high[0]), low[1].combine(high[1]), low[2].combine(high[2]), low[3].combine(high[3])]
        }
    };
}

wide!(eight, f32x8, four, Avx2, as_avx2, __m256, _mm256_unpacklo_ps, _mm256_unpackhi_ps, _mm256_shuffle_ps);
wide!(sixteen, f32x16, eight, Avx512, as_avx512, __m512, _mm512_unpacklo_ps, _mm512_unpackhi_ps, _mm512_shuffle_ps);
