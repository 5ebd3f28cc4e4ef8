//! The compact form of a joint's matrix, in f64.
//!
//! The scale is the root mean square of the axes' lengths, with the determinant's sign. For a rotation times that
//! scale, sums and differences of the matrix's elements give 4 q qᵀ, where q is the quaternion whose squared length is the
//! scale. The row with the largest diagonal element is the best conditioned, and q is read from that. A matrix with shear
//! or uneven scale goes through the same steps.

use glam::{DMat3, DMat4, DVec4};

use crate::CompactJoint;

pub(super) fn compact(matrix: DMat4) -> CompactJoint {
    let linear = DMat3::from_mat4(matrix);
    let is_mirrored = linear.determinant() < 0.0;
    let rotation = quaternion(if is_mirrored { -linear } else { linear });
    let ([x, y, z, w], rotation_exponent) = fractions(rotation, CompactJoint::ROTATION_EXPONENTS);
    let ([tx, ty, tz, _], exponent) = fractions(matrix.w_axis.with_w(0.0), CompactJoint::TRANSLATION_EXPONENTS);
    let mut words: [u32; 4] = bytemuck::cast([x, y, z, w, tx, ty, tz, 0]);
    words[3] |= exponent << CompactJoint::TRANSLATION_SHIFT
        | (rotation_exponent - CompactJoint::ROTATION_EXPONENTS[0]) << CompactJoint::ROTATION_SHIFT
        | if is_mirrored { CompactJoint::MIRRORED } else { 0 };
    CompactJoint(words)
}

fn quaternion(linear: DMat3) -> DVec4 {
    let scale = (linear.to_cols_array().iter().map(|number| number * number).sum::<f64>() / 3.0).sqrt();
    let [[xx, yx, zx], [xy, yy, zy], [xz, yz, zz]] = linear.to_cols_array_2d();
    let rows = [
        [scale + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, scale - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, scale - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, scale + xx + yy + zz],
    ];
    let best = (0..4).max_by(|&a, &b| rows[a][a].total_cmp(&rows[b][b])).unwrap_or_default();
    DVec4::from(rows[best]) / (2.0 * rows[best][best].sqrt()).max(f64::MIN_POSITIVE)
}

/// The numbers as fractions of the least power of two that holds them, and that power's exponent as an f32 has it.
fn fractions(numbers: DVec4, [least, most]: [u32; 2]) -> ([i16; 4], u32) {
    const BIAS: f64 = 127.0;
    let exponent = (numbers.abs().max_element().log2().ceil() + BIAS).clamp(least.into(), most.into());
    let steps =
        (numbers / (exponent - BIAS).exp2()).clamp(-DVec4::ONE, DVec4::ONE) * f64::from(CompactJoint::FULL_SCALE);
    (steps.round().to_array().map(|step| step as i16), exponent as u32)
}
