//! A camera that orbits what it shows.

use std::f32::consts::FRAC_PI_2;

use glam::{Mat4, Quat, Vec3};
use throng::Bounds;

const FIELD_OF_VIEW: f32 = 0.6;
/// How much larger the picture is than a box that it frames.
const MARGIN: f32 = 1.12;

/// Where a character that faces +Z is seen from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Front,
    /// Its own left, which is +X.
    Left,
    Top,
}

#[derive(Clone)]
pub struct Camera {
    target: Vec3,
    pub distance: f32,
    /// Where its near plane is, as a share of that.
    near: f32,
    /// The nearest and furthest that zooming goes.
    range: (f32, f32),
    yaw: f32,
    pitch: f32,
}

impl Camera {
    /// Frames a square field with characters of `height` on it.
    pub fn framing(centre: Vec3, width: f32, height: f32) -> Self {
        let distance = 1.45 * width + 1.4 * height;
        Self { target: centre, distance, near: 0.01, range: (0.2 * height, 20.0 * distance), yaw: 0.5, pitch: 0.36 }
    }

    /// Stands at `eye`, and looks level along -Z at something so far away. It sees from a thousandth of that.
    pub fn standing(eye: Vec3, distance: f32) -> Self {
        Self {
            target: eye - distance * Vec3::Z,
            distance,
            near: 0.001,
            range: (distance, distance),
            yaw: 0.0,
            pitch: 0.0,
        }
    }

    /// Keeps its direction, and comes as close to a box as shows all of it. It treats the box as at least `least` across.
    pub fn frame(&mut self, bounds: Bounds, least: f32, aspect: f32) {
        let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
        let half = (0.5 * (max - min)).max(Vec3::splat(0.5 * least));
        let (to_view, slope) = (self.rotation().inverse(), (FIELD_OF_VIEW / 2.0).tan());
        let distance_for = |corner: u8| {
            let signs = Vec3::from([1, 2, 4].map(|axis| if corner & axis == 0 { -1.0 } else { 1.0 }));
            let seen = to_view * (half * signs);
            seen.z + MARGIN * (seen.x.abs() / aspect).max(seen.y.abs()) / slope
        };
        self.target = min.midpoint(max);
        self.distance = (0..8).map(distance_for).fold(0.0, f32::max);
        self.range = (0.001 * self.distance, 100.0 * self.distance);
    }

    pub fn shift(&mut self, by: Vec3) {
        self.target += by;
    }

    pub fn look_from(&mut self, side: Side) {
        (self.yaw, self.pitch) = match side {
            Side::Front => (0.0, 0.0),
            Side::Left => (FRAC_PI_2, 0.0),
            Side::Top => (0.0, FRAC_PI_2),
        };
    }

    pub fn orbit(&mut self, yaw: f32, pitch: f32) {
        (self.yaw, self.pitch) = (self.yaw + yaw, (self.pitch + pitch).clamp(0.0, FRAC_PI_2));
    }

    pub fn zoom(&mut self, factor: f32) {
        self.distance = (self.distance / factor).max(self.range.0).min(self.range.1);
    }

    fn rotation(&self) -> Quat {
        Quat::from_rotation_y(self.yaw) * Quat::from_rotation_x(-self.pitch)
    }

    pub fn eye(&self) -> Vec3 {
        self.target + self.distance * (self.rotation() * Vec3::Z)
    }

    /// Depth runs from 1 at the near plane to 0 at infinity, which keeps its precision at any scale.
    pub fn view_projection(&self, aspect: f32) -> Mat4 {
        glam::camera::rh::proj::directx::perspective_infinite_reverse(FIELD_OF_VIEW, aspect, self.near * self.distance)
            * Mat4::from_quat(self.rotation().inverse())
            * Mat4::from_translation(-self.eye())
    }
}
