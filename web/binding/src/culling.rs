//! Whether an instance is seen, and at which level.
//!
//! An instance is the box around all of its rig's clips, moved out for blends and goals, as in the library's culling on the GPU. It
//! is seen if no plane of some frustum has all of that box behind it. Its level goes by the most pixels that it can take for any
//! camera.

use throng::glam::{Vec3, Vec3A, Vec4};
use throng::mesh::MeshLevel;
use throng::{Bank, Bounds, Matrix3x4, RigId, to_mat4};

use crate::Result;

/// A blend can swing a limb outside the boxes of its clips. So each side moves out by this much of the box's longest.
const MARGIN: f32 = 0.25;
/// A character goes to a coarser level only when it is this much of the size at which that starts, so that it never flickers.
const HYSTERESIS: f32 = 0.9;

/// Six planes, with normals that point in. A plane of zeros culls nothing.
pub type Frustum = [[f32; 4]; 6];

/// A camera's position, and then the pixels that a unit takes at a distance of 1. That is negative for an orthographic camera, for
/// which the distance does not count.
pub type Eye = [f32; 4];

/// How much room a character takes, in model space.
pub struct Extent {
    pub bounds: Bounds,
    centre: Vec3A,
    half: Vec3A,
    margin: f32,
    goal_margin: f32,
    /// The side that levels go by.
    size: f32,
}

/// An instance's box in the crowd's space.
pub struct Placed {
    centre: Vec3A,
    /// From the centre to the middle of three sides.
    axes: [Vec3A; 3],
    /// Of the box without its margins.
    radius: f32,
    size: f32,
}

impl Extent {
    pub fn of(bank: &Bank, rig: RigId, size: f32) -> Result<Self> {
        let bounds = bank.rig_bounds(rig)?;
        let (min, max) = (Vec3A::from(bounds.min), Vec3A::from(bounds.max));
        let (margin, goal_margin) = (MARGIN * (max - min).max_element(), bank.rig(rig)?.goal_margin());
        Ok(Self { bounds, centre: min.midpoint(max), half: 0.5 * (max - min), margin, goal_margin, size })
    }

    pub fn placed(&self, placement: &Matrix3x4, has_goals: bool) -> Placed {
        let matrix = to_mat4(placement);
        let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(Vec3A::from_vec4);
        let half = self.half + self.margin + if has_goals { self.goal_margin } else { 0.0 };
        let scale = x.length_squared().max(y.length_squared()).max(z.length_squared()).sqrt();
        Placed {
            centre: matrix.transform_point3a(self.centre),
            axes: [x * half.x, y * half.y, z * half.z],
            radius: scale * self.half.length(),
            size: scale * self.size,
        }
    }
}

impl Placed {
    pub fn is_in(&self, frustum: &Frustum) -> bool {
        let [x, y, z] = self.axes;
        frustum.iter().all(|&plane| {
            let normal = Vec3A::from_vec4(Vec4::from(plane));
            let reach = normal.dot(x).abs() + normal.dot(y).abs() + normal.dot(z).abs();
            normal.dot(self.centre) + plane[3] + reach >= 0.0
        })
    }

    pub fn level(&self, eyes: &[Eye], last: MeshLevel) -> MeshLevel {
        let mut pixels = 0.0f32;
        for &[x, y, z, pixels_per_unit] in eyes {
            let nearest = self.centre.distance(Vec3::new(x, y, z).into()) - self.radius;
            let distance = if pixels_per_unit < 0.0 { 1.0 } else { nearest.max(f32::MIN_POSITIVE) };
            pixels = pixels.max(self.size * pixels_per_unit.abs() / distance);
        }
        let level_at =
            |pixels: f32| MeshLevel::ALL[MeshLevel::ALL[1..].iter().filter(|level| pixels < level.pixels()).count()];
        last.clamp(level_at(pixels / HYSTERESIS), level_at(pixels))
    }
}
