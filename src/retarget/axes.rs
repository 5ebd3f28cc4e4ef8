//! Directions and rotations that lie along the axes, as those between two files mostly do.

use glam::{DMat3, DQuat, DVec3};

/// A direction within 25 degrees of an axis is taken to mean that axis.
const NEAR_AXIS: f64 = 0.9;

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

/// The 24 ways to turn axes onto axes.
pub(super) fn right_turns() -> impl Iterator<Item = DQuat> {
    let axes = || DVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    axes().flat_map(move |y| axes().filter(move |x| x.dot(y) == 0.0).map(move |x| frame(y, x)))
}

/// Of those, the one that best lays the first of each pair along the second. It prefers no
/// turn unless another is clearly better.
pub(super) fn best_turn(pairs: &[(DVec3, DVec3)]) -> DQuat {
    const CLEARLY: f64 = 0.1;
    let agreement = |turn: DQuat| pairs.iter().map(|&(from, to)| (turn * from).dot(to)).sum::<f64>();
    let margin = CLEARLY * pairs.iter().map(|(from, to)| from.length() * to.length()).sum::<f64>();
    // The smaller turn wins a tie.
    let score = |turn: DQuat| agreement(turn) + margin * turn.w.abs();
    right_turns().max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or_default()
}
