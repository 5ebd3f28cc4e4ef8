//! Vectors with an instance in each lane, and moving 16-byte words in and out of them.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16, i32x4, i32x8, i32x16};

use super::transpose;

pub(super) type Quad = [f32; 4];

/// `[f(0), f(1), f(2)]` or the same with two or four. `array::map` is not always inlined, and code that is not loses its
/// instruction set.
macro_rules! each {
    (2, |$i:ident| $body:expr) => { [each!(@ $i 0, $body), each!(@ $i 1, $body)] };
    (3, |$i:ident| $body:expr) => { [each!(@ $i 0, $body), each!(@ $i 1, $body), each!(@ $i 2, $body)] };
    (4, |$i:ident| $body:expr) => { [each!(@ $i 0, $body), each!(@ $i 1, $body), each!(@ $i 2, $body), each!(@ $i 3, $body)] };
    (@ $i:ident $value:literal, $body:expr) => {{
        let $i: usize = $value;
        $body
    }};
}

pub(super) use each;

/// A vector of `N` floats.
pub(super) trait Lanes<S: Simd, const N: usize>: SimdFloat<S, Element = f32, Array = [f32; N]> {
    /// Joins `N / 4` quads end to end.
    fn join(simd: S, quad: impl Fn(usize) -> Quad) -> Self;

    /// The quad at `index`.
    fn quad(self, index: usize) -> Quad;

    /// Transposes each quad of four vectors with the same quad of the others. Nothing crosses from one quad to another,
    /// which is what processors shuffle quickest.
    fn transpose(simd: S, vectors: [Self; 4]) -> [Self; 4];

    /// Converts the signed integers with these bits.
    fn from_signed(bits: Self::Bits) -> Self;

    /// Loads each lane's quad, and transposes them into x, y, z and w. That beats four hardware gathers.
    #[cfg_attr(optimised, inline(always))]
    fn transpose_in(simd: S, quad: impl Fn(usize) -> Quad) -> [Self; 4] {
        Self::transpose(
            simd,
            each!(4, |vector| Self::join(
                simd,
                #[cfg_attr(optimised, inline(always))]
                |index| quad(4 * index + vector)
            )),
        )
    }

    /// `select` for lanes of integers.
    #[cfg_attr(optimised, inline(always))]
    fn select_bits(mask: Self::Mask, yes: Self::Bits, no: Self::Bits) -> Self::Bits {
        mask.select(Self::from_bits(yes), Self::from_bits(no)).to_bits()
    }

    /// One lane's x, y, z and w, once they have been [transposed](Self::transpose).
    #[cfg_attr(optimised, inline(always))]
    fn lane_of(transposed: &[Self; 4], lane: usize) -> Quad {
        transposed[lane % 4].quad(lane / 4)
    }

    #[cfg_attr(optimised, inline(always))]
    fn splat_quad(simd: S, [x, y, z, w]: Quad) -> [Self; 4] {
        [Self::splat(simd, x), Self::splat(simd, y), Self::splat(simd, z), Self::splat(simd, w)]
    }
}

impl<S: Simd> Lanes<S, 4> for f32x4<S> {
    #[cfg_attr(optimised, inline(always))]
    fn from_signed(bits: Self::Bits) -> Self {
        Self::float_from(bits.bitcast::<i32x4<S>>())
    }

    #[cfg_attr(optimised, inline(always))]
    fn transpose(simd: S, vectors: [Self; 4]) -> [Self; 4] {
        transpose::four(simd, vectors)
    }

    #[cfg_attr(optimised, inline(always))]
    fn join(simd: S, quad: impl Fn(usize) -> Quad) -> Self {
        Self::load_array(simd, quad(0))
    }

    #[cfg_attr(optimised, inline(always))]
    fn quad(self, _: usize) -> Quad {
        self.to_array()
    }
}

impl<S: Simd> Lanes<S, 8> for f32x8<S> {
    #[cfg_attr(optimised, inline(always))]
    fn from_signed(bits: Self::Bits) -> Self {
        Self::float_from(bits.bitcast::<i32x8<S>>())
    }

    #[cfg_attr(optimised, inline(always))]
    fn transpose(simd: S, vectors: [Self; 4]) -> [Self; 4] {
        transpose::eight(simd, vectors)
    }

    #[cfg_attr(optimised, inline(always))]
    fn join(simd: S, quad: impl Fn(usize) -> Quad) -> Self {
        f32x4::load_array(simd, quad(0)).combine(f32x4::load_array(simd, quad(1)))
    }

    #[cfg_attr(optimised, inline(always))]
    fn quad(self, index: usize) -> Quad {
        let (low, high) = self.split();
        if index == 0 { low } else { high }.to_array()
    }
}

impl<S: Simd> Lanes<S, 16> for f32x16<S> {
    #[cfg_attr(optimised, inline(always))]
    fn from_signed(bits: Self::Bits) -> Self {
        Self::float_from(bits.bitcast::<i32x16<S>>())
    }

    #[cfg_attr(optimised, inline(always))]
    fn transpose(simd: S, vectors: [Self; 4]) -> [Self; 4] {
        transpose::sixteen(simd, vectors)
    }

    #[cfg_attr(optimised, inline(always))]
    fn join(simd: S, quad: impl Fn(usize) -> Quad) -> Self {
        let low = f32x4::load_array(simd, quad(0)).combine(f32x4::load_array(simd, quad(1)));
        low.combine(f32x4::load_array(simd, quad(2)).combine(f32x4::load_array(simd, quad(3))))
    }

    #[cfg_attr(optimised, inline(always))]
    fn quad(self, index: usize) -> Quad {
        let (low, high) = self.split();
        if index < 2 { low } else { high }.quad(index % 2)
    }
}
