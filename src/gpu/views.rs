//! What a crowd is seen from, and what `shaders/library/views.wgsl` is told of that.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec4};

use crate::Matrix4x4;
use crate::cpu::Reach;
use crate::error::{Result, ensure};
use crate::mesh::MeshLevel;
use crate::model::track::check_finite;

/// The camera and the shadows.
pub(crate) const MOST_VIEWS: usize = 1 + Views::MAX_SHADOWS;
/// A character goes to a coarser level only when it is this much of the size at which that starts, so that it never flickers.
const HYSTERESIS: f32 = 0.9;

/// A camera, and the views from which shadows are drawn. The camera is view 0, and the shadows follow in order.
///
/// The default sees everyone, whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Views {
    /// The camera's, and then the shadows'. One of zeros sees everything.
    matrices: Vec<Matrix4x4>,
    height: f32,
    level: Option<MeshLevel>,
}

impl Default for Views {
    fn default() -> Self {
        Self::new(Matrix4x4::default(), 0.0).with_level(MeshLevel::Whole)
    }
}

impl Views {
    /// The most shadow views.
    pub const MAX_SHADOWS: usize = 15;

    /// A camera, by the columns of its matrix from world space to wgpu's clip space, and its picture's height in pixels.
    /// It may be orthographic, and its depth reversed or without an end. A greater height keeps the finer levels for longer.
    pub fn new(view_projection: Matrix4x4, height: f32) -> Self {
        Self { matrices: vec![view_projection], height, level: None }
    }

    /// Adds a view that a shadow is drawn from. It culls by its four sides alone, so a caster may be nearer to the light than it
    /// starts. Levels still go by the camera.
    #[must_use]
    pub fn with_shadow(mut self, view_projection: Matrix4x4) -> Self {
        self.matrices.push(view_projection);
        self
    }

    /// Draws everyone at one level, however large or small.
    #[must_use]
    pub fn with_level(self, level: MeshLevel) -> Self {
        Self { level: Some(level), ..self }
    }

    pub(crate) fn count(&self) -> usize {
        self.matrices.len()
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure!(self.count() <= MOST_VIEWS, Limit, "there may be {} shadow views", Self::MAX_SHADOWS);
        check_finite(self.matrices.as_flattened().as_flattened())?;
        check_finite(&[self.height])?;
        ensure!(self.height >= 0.0, OutOfRange, "the picture's height is {}", self.height);
        Ok(())
    }

    pub(crate) fn uniform(&self) -> ViewsUniform {
        let mut uniform = ViewsUniform::zeroed();
        for (view, (matrix, planes)) in self.matrices.iter().zip(&mut uniform.planes).enumerate() {
            let [x, y, z, w] = [0, 1, 2, 3].map(|row| Mat4::from_cols_array_2d(matrix).row(row));
            let [near, far] = if view == 0 { [z, w - z] } else { [Vec4::ZERO; 2] };
            *planes = [w + x, w - x, w + y, w - y, near, far].map(Vec4::into);
        }
        let [x, y, w] = [0, 1, 3].map(|row| Mat4::from_cols_array_2d(&self.matrices[0]).row(row));
        // An orthographic camera has no depth, and nothing is smaller for being aside.
        let aside = |row: Vec4| row * (w.truncate().length() / row.truncate().length().max(f32::MIN_POSITIVE));
        ViewsUniform {
            to_camera: [aside(x), aside(y), w].map(Vec4::into),
            level_pixels: std::array::from_fn(|index| MeshLevel::ALL[index + 1].pixels()),
            pixels_per_unit: 0.5 * self.height * y.truncate().length(),
            hysteresis: HYSTERESIS,
            count: self.count() as u32,
            level: self.level.map_or(u32::MAX, |level| level as u32),
            ..uniform
        }
    }
}

/// The twin of `Views` in the shader.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ViewsUniform {
    planes: [[[f32; 4]; 6]; MOST_VIEWS],
    to_camera: [[f32; 4]; 3],
    level_pixels: [f32; 4],
    pixels_per_unit: f32,
    hysteresis: f32,
    count: u32,
    level: u32,
}

/// The twin of `Subject` in the shader.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Subject {
    pub centre: [f32; 3],
    pub size: f32,
    pub half: [f32; 3],
    pub margin: f32,
    pub instance_count: u32,
    pub mesh_count: u32,
    pub list_stride: u32,
    pub capacity: u32,
    pub slack: f32,
    pub unused: [u32; 3],
}

impl Subject {
    pub fn around(Reach { bounds, margin, slack }: Reach) -> Self {
        let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
        Self { centre: min.midpoint(max).into(), half: (0.5 * (max - min)).into(), margin, slack, ..Self::default() }
    }
}
