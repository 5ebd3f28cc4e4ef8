//! Motions as velocities, in which form they can be blended.
//!
//! A *twist* is the constant turning and forward velocity, in the mover's own frame, that give a motion in one unit of
//! time: the logarithm of a rigid transform. A motion's translation is the chord of an arc, and a mean of chords is not
//! the chord of the mean arc. A mean of twists is, so clips that turn evenly blend alike over a span of any length.

use glam::{DQuat, DVec3};

use crate::root::Rigid;

#[derive(Clone, Copy, Debug)]
pub(super) struct Twist {
    /// The axis, times the angle.
    pub turn: DVec3,
    velocity: DVec3,
}

/// A turn of fewer radians than this has no axis to speak of.
const LEAST_TURN: f64 = 1e-12;

impl Twist {
    pub const NONE: Self = Self { turn: DVec3::ZERO, velocity: DVec3::ZERO };

    pub fn lerp(self, other: Self, weight: f64) -> Self {
        Self { turn: self.turn.lerp(other.turn, weight), velocity: self.velocity.lerp(other.velocity, weight) }
    }
}

/// It turns the shorter way round.
impl From<Rigid> for Twist {
    fn from(Rigid { rotation, translation }: Rigid) -> Self {
        let rotation = if rotation.w < 0.0 { -rotation } else { rotation };
        let (sine, cosine) = (rotation.xyz().length(), rotation.w);
        if sine < LEAST_TURN {
            return Self { turn: DVec3::ZERO, velocity: translation };
        }
        let (axis, half_angle) = (rotation.xyz() / sine, sine.atan2(cosine));
        let across = axis.cross(translation);
        let velocity = translation - half_angle * across + (1.0 - half_angle * cosine / sine) * axis.cross(across);
        Self { turn: 2.0 * half_angle * axis, velocity }
    }
}

impl From<Twist> for Rigid {
    fn from(Twist { turn, velocity }: Twist) -> Self {
        let angle = turn.length();
        if angle < LEAST_TURN {
            return Self::straight(velocity);
        }
        let (axis, half_angle) = (turn / angle, angle / 2.0);
        let (sine, cosine) = half_angle.sin_cos();
        let across = axis.cross(velocity);
        let chord_over_arc = sine / half_angle;
        let translation =
            velocity + sine * chord_over_arc * across + (1.0 - cosine * chord_over_arc) * axis.cross(across);
        Self { rotation: DQuat::from_vec4((axis * sine).extend(cosine)), translation }
    }
}
