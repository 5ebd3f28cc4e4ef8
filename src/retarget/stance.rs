//! Which way a skeleton stands and faces.

use glam::{DMat3, DQuat, DVec3};

use super::body::{Body, Limb};
use crate::model::pose::{Pose, Poser};

/// A clip is judged by its pose at this many times.
const GLANCES: usize = 12;
/// A direction within 25 degrees of an axis is taken to mean that axis.
const NEAR_AXIS: f64 = 0.9;
/// A person stands if the legs and the trunk are within 45 degrees of one line.
const STRAIGHT: f64 = 0.7;

pub(super) fn nearest_axis(direction: DVec3) -> DVec3 {
    let axis = DVec3::AXES[direction.abs().max_position()];
    axis * direction.dot(axis).signum()
}

/// The rotation from a character that stands along +Y with its left along +X, to one that stands and faces so.
pub(super) fn frame(up: DVec3, left: DVec3) -> DQuat {
    let left = left.reject_from_normalized(up).try_normalize().unwrap_or_else(|| up.any_orthonormal_vector());
    let left =
        Some(nearest_axis(left)).filter(|axis| axis.dot(left) > NEAR_AXIS && axis.dot(up) == 0.0).unwrap_or(left);
    DQuat::from_mat3(&DMat3::from_cols(left, up, left.cross(up)))
}

pub(super) fn glances<'a>(poser: &'a Poser<'_>, duration: f32) -> impl Iterator<Item = Pose> + 'a {
    (0..GLANCES).map(move |glance| poser.at(duration * glance as f32 / GLANCES as f32))
}

impl Body {
    fn middle(pose: &Pose, limbs: &[Limb; 2], joint: usize) -> DVec3 {
        pose.position(limbs[0].joints[joint]).midpoint(pose.position(limbs[1].joints[joint]))
    }

    /// Midway between the hip joints.
    pub fn pelvis(&self, pose: &Pose) -> DVec3 {
        Self::middle(pose, &self.legs, 0)
    }

    /// From the ankles to the pelvis, and from there to the shoulders.
    fn legs_and_trunk(&self, pose: &Pose) -> [DVec3; 2] {
        [self.pelvis(pose) - Self::middle(pose, &self.legs, 2), Self::middle(pose, &self.arms, 0) - self.pelvis(pose)]
    }

    /// The direction from the pelvis to the shoulders.
    pub fn trunk(&self, pose: &Pose) -> DVec3 {
        self.legs_and_trunk(pose)[1].normalize_or_zero()
    }

    /// From the ankles to the shoulders, if it is straight enough to be standing.
    pub fn upright(&self, pose: &Pose) -> Option<DVec3> {
        let [legs, trunk] = self.legs_and_trunk(pose);
        let is_straight = legs.normalize_or_zero().dot(trunk.normalize_or_zero()) > STRAIGHT;
        is_straight.then(|| (legs + trunk).normalize())
    }

    /// The axis that is up in a pose. For one that is not straight, such as a beast's, it goes by the legs.
    pub fn up(&self, pose: &Pose) -> DVec3 {
        nearest_axis(self.upright(pose).unwrap_or(self.legs_and_trunk(pose)[0]))
    }

    pub fn left(&self, pose: &Pose) -> DVec3 {
        let across = |limbs: &[Limb; 2]| pose.position(limbs[0].joints[0]) - pose.position(limbs[1].joints[0]);
        across(&self.legs) + across(&self.arms)
    }

    /// The mean length of a thigh and shin.
    pub fn leg(&self, pose: &Pose) -> f64 {
        let length = |[hip, knee, ankle]: [DVec3; 3]| hip.distance(knee) + knee.distance(ankle);
        self.legs.iter().map(|leg| length(leg.joints.map(|joint| pose.position(joint)))).sum::<f64>() / 2.0
    }

    /// The height of the lower ankle.
    pub fn footing(&self, pose: &Pose, up: DVec3) -> f64 {
        self.legs.iter().map(|leg| pose.position(leg.joints[2]).dot(up)).fold(f64::MAX, f64::min)
    }

    /// The axis along which it stands on the ground in most of these poses, if there is one. A swimmer is straight too, but
    /// has no feet at a height of 0 with the hips above them.
    pub fn up_in(&self, poses: impl Iterator<Item = Pose>) -> Option<DVec3> {
        /// In lengths of a leg.
        const ON_THE_GROUND: f64 = 0.45;
        let standing = |pose: Pose| {
            let up = nearest_axis(self.upright(&pose)?);
            (self.footing(&pose, up).abs() < ON_THE_GROUND * self.leg(&pose)).then_some(up)
        };
        let ups: Vec<_> = poses.map(standing).collect();
        ups.iter().flatten().copied().find(|&up| 2 * ups.iter().filter(|&&other| other == Some(up)).count() > ups.len())
    }
}

/// Of the 24 ways to turn axes onto axes, the one that best lays the first of each pair along the second. It prefers no
/// turn unless another is clearly better.
pub(super) fn best_turn(pairs: &[(DVec3, DVec3)]) -> DQuat {
    const CLEARLY: f64 = 0.1;
    let axes = DVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    let turns = axes.clone().flat_map(|y| axes.clone().filter(move |x| x.dot(y) == 0.0).map(move |x| frame(y, x)));
    let agreement = |turn: DQuat| pairs.iter().map(|&(from, to)| (turn * from).dot(to)).sum::<f64>();
    let margin = CLEARLY * pairs.iter().map(|(from, to)| from.length() * to.length()).sum::<f64>();
    // The smaller turn wins a tie.
    let score = |turn: DQuat| agreement(turn) + margin * turn.w.abs();
    turns.max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or_default()
}
