//! The plain-array types that outputs are made of.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3, Mat4, Quat, Vec3};

/// An affine matrix as three rows of `[x, y, z, translation]`: 48 bytes.
///
/// WGSL reads it as a `mat3x4f` and applies it as `vec4f(point, 1.0) * matrix`.
pub type Matrix3x4 = [[f32; 4]; 3];

/// A matrix as four columns, the layout of glTF, glam and WGSL's `mat4x4f`.
pub type Matrix4x4 = [[f32; 4]; 4];

/// Converts an output matrix to glam's.
pub fn to_mat4(matrix: &Matrix3x4) -> Mat4 {
    Mat4::from_cols_array_2d(&[matrix[0], matrix[1], matrix[2], [0.0, 0.0, 0.0, 1.0]]).transpose()
}

/// Converts glam's matrix to three rows, dropping the last.
pub fn from_mat4(matrix: Mat4) -> Matrix3x4 {
    [0, 1, 2].map(|row| matrix.row(row).to_array())
}

/// A node's pose relative to its parent: scale, then rotation, then translation. 48 bytes, with the WGSL
/// twin `ThrongTransform`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Transform {
    /// The position in the parent's space.
    pub translation: [f32; 3],
    after_translation: f32,
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    /// The scale along each axis.
    pub scale: [f32; 3],
    after_scale: f32,
}

impl Transform {
    /// The transform that changes nothing.
    pub const IDENTITY: Self = Self::from_translation([0.0; 3]);

    /// A transform from its three parts.
    pub const fn new(translation: [f32; 3], rotation: [f32; 4], scale: [f32; 3]) -> Self {
        Self { translation, after_translation: 0.0, rotation, scale, after_scale: 0.0 }
    }

    /// A transform that only moves.
    pub const fn from_translation(translation: [f32; 3]) -> Self {
        Self::new(translation, [0.0, 0.0, 0.0, 1.0], [1.0; 3])
    }

    /// Decomposes an affine matrix, putting any mirroring on X. Shear is lost.
    pub fn from_columns(matrix: &Matrix4x4) -> Self {
        let matrix = Mat4::from_cols_array_2d(matrix).as_dmat4();
        let linear = DMat3::from_mat4(matrix);
        let mut axes = [linear.x_axis, linear.y_axis, linear.z_axis];
        let mut scale = axes.map(DVec3::length);
        if linear.determinant() < 0.0 {
            scale[0] = -scale[0];
            axes[0] = -axes[0];
        }
        let [x, y, z] = complete_basis(axes.map(DVec3::try_normalize));
        let rotation = DQuat::from_mat3(&DMat3::from_cols(x, y, z)).normalize();
        Self::new(
            matrix.w_axis.truncate().as_vec3().into(),
            rotation.as_quat().into(),
            scale.map(|length| length as f32),
        )
    }

    /// The same transform as a matrix.
    pub fn to_matrix(&self) -> Matrix3x4 {
        from_mat4(Mat4::from_scale_rotation_translation(
            self.scale.into(),
            Quat::from_array(self.rotation),
            self.translation.into(),
        ))
    }

    /// The same transform as glam's matrix.
    pub fn to_mat4(&self) -> Mat4 {
        to_mat4(&self.to_matrix())
    }

    pub(crate) fn to_affine(self) -> DAffine3 {
        DAffine3::from_mat4(DMat4::from_scale_rotation_translation(
            Vec3::from(self.scale).as_dvec3(),
            Quat::from_array(self.rotation).as_dquat().normalize(),
            Vec3::from(self.translation).as_dvec3(),
        ))
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// An axis scaled to nothing has no direction, so it gets one that completes the others.
fn complete_basis(axes: [Option<DVec3>; 3]) -> [DVec3; 3] {
    if let [Some(x), Some(y), Some(z)] = axes {
        return [x, y, z];
    }
    let mut basis = DVec3::AXES;
    if let Some((first, u)) = (0..3).find_map(|i| Some((i, axes[i]?))) {
        let (second, third) = ((first + 1) % 3, (first + 2) % 3);
        let v = axes[second]
            .or_else(|| axes[third]?.cross(u).try_normalize())
            .unwrap_or_else(|| u.any_orthonormal_vector());
        (basis[first], basis[second], basis[third]) = (u, v, u.cross(v));
    }
    basis
}

/// A box aligned with the axes. 32 bytes, with the WGSL twin `ThrongBounds`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Bounds {
    /// The lowest corner.
    pub min: [f32; 3],
    after_min: f32,
    /// The highest corner.
    pub max: [f32; 3],
    after_max: f32,
}

impl Bounds {
    /// A box from its lowest and highest corners.
    pub const fn new(min: [f32; 3], max: [f32; 3]) -> Self {
        Self { min, after_min: 0.0, max, after_max: 0.0 }
    }

    /// The smallest box that holds both.
    pub fn union(self, other: Self) -> Self {
        Self::new(Vec3::from(self.min).min(other.min.into()).into(), Vec3::from(self.max).max(other.max.into()).into())
    }

    /// A box that holds this one when a matrix, such as a placement, has moved it.
    #[must_use]
    pub fn transformed(self, matrix: &Matrix3x4) -> Self {
        self.moved_by(DAffine3::from_mat4(to_mat4(matrix).as_dmat4()))
    }

    pub(crate) fn moved_by(self, matrix: DAffine3) -> Self {
        let (min, max) = (Vec3::from(self.min).as_dvec3(), Vec3::from(self.max).as_dvec3());
        let (centre, half) = (matrix.transform_point3(min.midpoint(max)), matrix.matrix3.abs() * (0.5 * (max - min)));
        let (min, max) = ((centre - half).as_vec3().to_array(), (centre + half).as_vec3().to_array());
        Self::new(min.map(f32::next_down), max.map(f32::next_up))
    }

    /// A box around one joint's vertices, in the space of another that they follow instead. `from` and `to` are the two
    /// inverse bind matrices. There is none if the first has no inverse.
    pub(crate) fn rebound(self, from: &Matrix3x4, to: &Matrix3x4) -> Option<Self> {
        let [from, to] = [from, to].map(|bind| DAffine3::from_mat4(to_mat4(bind).as_dmat4()));
        Some(self.moved_by(to * from.inverse())).filter(Self::is_finite)
    }

    pub(crate) fn is_finite(&self) -> bool {
        (Vec3::from(self.max) - Vec3::from(self.min)).is_finite()
    }

    /// How far its furthest corner is from the origin.
    pub(crate) fn furthest(self) -> f64 {
        Vec3::from(self.min).abs().max(Vec3::from(self.max).abs()).as_dvec3().length()
    }
}

/// Animated bounds grow by this much of their largest coordinate, so that rounding never puts a vertex outside.
pub(crate) const BOUNDS_MARGIN: f32 = 1.0 / 262_144.0;
