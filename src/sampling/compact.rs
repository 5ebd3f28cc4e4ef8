//! A joint of the compact palette. `shaders/library/skinning.wgsl` has the twin of its unpacking.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3};

use crate::{Matrix3x4, from_mat4};

/// A rotation, one scale and a translation in 16 bytes: an element of [`Output::CompactPalette`](crate::Output::CompactPalette).
/// WGSL reads it as a `vec4u`, through the functions of [`wgsl::SKINNING`](crate::wgsl::SKINNING).
///
/// It moves a point by at most [`ROTATION_ERROR`](Self::ROTATION_ERROR) times the point's scaled distance from the
/// origin, plus [`TRANSLATION_ERROR`](Self::TRANSLATION_ERROR) times the length of its translation, from where the
/// matrix would put it. For a human near the origin, that is under 0.5 mm.
///
/// Its eight 16-bit numbers, low half first, are a quaternion's x, y, z and w, a translation's x, y and z, and the
/// exponents. The first seven are signed fractions of 32,767. The translation's are multiplied by 2^(e - 127), where e is
/// the last number's low byte, and the quaternion's by 2^(f - 63), where f is its next seven bits. The quaternion's squared
/// length is the scale, which the top bit negates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct CompactJoint(pub(crate) [u32; 4]);

impl CompactJoint {
    // A fraction is off by half a step, and its power of two is under twice the largest number: so each number is off by
    // under 1/32,767 of the largest. A quaternion has four, and acts twice. A translation has three.
    /// The error of its rotation and scale together.
    pub const ROTATION_ERROR: f32 = 1.23e-4;
    /// The error of its translation.
    pub const TRANSLATION_ERROR: f32 = 5.3e-5;

    pub(crate) const FULL_SCALE: f32 = i16::MAX as f32;
    /// The range of each exponent, as an f32's bits have it.
    pub(crate) const TRANSLATION_EXPONENTS: [u32; 2] = [1, 253];
    pub(crate) const ROTATION_EXPONENTS: [u32; 2] = [64, 191];
    /// Where the exponents and the scale's sign lie in the last word.
    pub(crate) const TRANSLATION_SHIFT: u32 = 16;
    pub(crate) const ROTATION_SHIFT: u32 = 24;
    pub(crate) const MIRRORED: u32 = 1 << 31;

    /// The same transform as a matrix.
    pub fn to_matrix(self) -> Matrix3x4 {
        let (halves, last) = (bytemuck::cast::<_, [i16; 8]>(self.0), self.0[3]);
        let numbers = |exponent: u32| {
            let step = f64::from(f32::from_bits(exponent << (f32::MANTISSA_DIGITS - 1))) / f64::from(Self::FULL_SCALE);
            halves.map(|half| f64::from(half) * step)
        };
        let rotation_exponent = ((last & !Self::MIRRORED) >> Self::ROTATION_SHIFT) + Self::ROTATION_EXPONENTS[0];
        let quaternion = DQuat::from_slice(&numbers(rotation_exponent));
        let translation = DVec3::from_slice(&numbers((last >> Self::TRANSLATION_SHIFT) as u8 as u32)[4..]);
        let scale = quaternion.length_squared() * if last & Self::MIRRORED == 0 { 1.0 } else { -1.0 };
        let linear = if scale == 0.0 { DMat3::ZERO } else { DMat3::from_quat(quaternion.normalize()) * scale };
        from_mat4(DMat4::from(DAffine3::from_mat3_translation(linear, translation)).as_mat4())
    }
}
