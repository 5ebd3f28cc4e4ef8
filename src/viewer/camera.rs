//! A camera that orbits the crowd.

use glam::{Mat4, Vec3, Vec4};

const FIELD_OF_VIEW: f32 = 0.6;

pub struct Camera {
    target: Vec3,
    pub distance: f32,
    /// The nearest and furthest that zooming goes.
    range: (f32, f32),
    yaw: f32,
    pitch: f32,
}

impl Camera {
    /// Frames a square field with characters of `height` on it.
    pub fn framing(centre: Vec3, width: f32, height: f32) -> Self {
        let distance = 1.45 * width + 1.4 * height;
        Self { target: centre, distance, range: (0.2 * height, 20.0 * distance), yaw: 0.5, pitch: 0.36 }
    }

    pub fn orbit(&mut self, yaw: f32, pitch: f32) {
        (self.yaw, self.pitch) = (self.yaw + yaw, (self.pitch + pitch).clamp(0.02, 1.5));
    }

    pub fn zoom(&mut self, factor: f32) {
        self.distance = (self.distance / factor).max(self.range.0).min(self.range.1);
    }

    pub fn eye(&self) -> Vec3 {
        let ((sin_yaw, cos_yaw), (sin_pitch, cos_pitch)) = (self.yaw.sin_cos(), self.pitch.sin_cos());
        self.target + self.distance * Vec3::new(sin_yaw * cos_pitch, sin_pitch, cos_yaw * cos_pitch)
    }

    /// Depth runs from 1 at the near plane to 0 at infinity, which keeps its precision at any scale.
    pub fn view_projection(&self, aspect: f32) -> Mat4 {
        use glam::camera::rh::{proj::directx, view};
        directx::perspective_infinite_reverse(FIELD_OF_VIEW, aspect, 0.01 * self.distance)
            * view::look_at_mat4(self.eye(), self.target, Vec3::Y)
    }

    /// How far away something of a size is when it takes so many pixels of a picture's height.
    pub fn distance_at(size: f32, pixels: f32, height: u32) -> f32 {
        size * height as f32 / (2.0 * (FIELD_OF_VIEW / 2.0).tan() * pixels)
    }

    /// The frustum's four sides, with unit normals that point in.
    pub fn planes(&self, aspect: f32) -> [Vec4; 4] {
        let matrix = self.view_projection(aspect);
        let (x, y, w) = (matrix.row(0), matrix.row(1), matrix.row(3));
        [w + x, w - x, w + y, w - y].map(|plane| plane / plane.truncate().length())
    }
}
