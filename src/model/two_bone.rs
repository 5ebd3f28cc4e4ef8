//! Two-bone inverse kinematics: bending a leg or an arm so that it ends at a goal.
//!
//! The two bones and the line from the limb's start to its goal make a triangle, whose sides are known. So the middle joint
//! lies on a circle about that line, and the *pole* says where on it: the side to which the limb is bent already. The whole
//! limb is first swung to point at the goal, and each bone then turns in the limb's own plane, which adds no twist.

use glam::{DQuat, DVec3};

/// A limb whose middle joint is nearer to its line than this share of its length is too straight to show its pole.
const STRAIGHT: f64 = 0.02;

/// The turns in model space of the upper bone and of the lower one, which put the last of `joints` at `goal`. If that is out
/// of reach, the limb points at it. A straight limb bends its middle joint towards `usual_pole`. One with a bone of no length
/// is left as it is.
pub(crate) fn solve(joints: [DVec3; 3], goal: DVec3, usual_pole: DVec3) -> [DQuat; 2] {
    try_solve(joints, goal, usual_pole).unwrap_or([DQuat::IDENTITY; 2])
}

fn try_solve([start, middle, end]: [DVec3; 3], goal: DVec3, usual_pole: DVec3) -> Option<[DQuat; 2]> {
    let (upper, lower) = (middle - start, end - middle);
    let (upper_length, lower_length) = (upper.length(), lower.length());
    let line =
        (end - start).try_normalize().or(usual_pole.try_normalize().map(|pole| pole.any_orthonormal_vector()))?;
    let wanted_line = (goal - start).try_normalize()?;
    let swing = DQuat::from_rotation_arc(line, wanted_line);

    let bend = upper.reject_from_normalized(line);
    let doubt = (STRAIGHT * (upper_length + lower_length) - bend.length()).max(0.0);
    let pole = bend + 2.0 * doubt * usual_pole.reject_from_normalized(line).normalize_or_zero();
    let pole = swing * pole.try_normalize().unwrap_or(line.any_orthonormal_vector());

    // By the law of cosines.
    let reach = goal.distance(start).max((upper_length - lower_length).abs()).min(upper_length + lower_length);
    let along = (reach * reach + upper_length * upper_length - lower_length * lower_length) / (2.0 * reach);
    let aside = (upper_length * upper_length - along * along).max(0.0).sqrt();
    let wanted_upper = wanted_line * along + pole * aside;
    let wanted_lower = wanted_line * reach - wanted_upper;

    let turn = |bone: DVec3, wanted: DVec3| {
        Some(DQuat::from_rotation_arc((swing * bone).try_normalize()?, wanted.try_normalize()?) * swing)
    };
    Some([turn(upper, wanted_upper)?, turn(lower, wanted_lower)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solved(joints: [DVec3; 3], goal: DVec3) -> [DVec3; 2] {
        let [upper, lower] = solve(joints, goal, DVec3::Z);
        let middle = joints[0] + upper * (joints[1] - joints[0]);
        [middle, middle + lower * (joints[2] - joints[1])]
    }

    #[test]
    fn a_limb_ends_at_its_goal_or_as_near_as_it_can() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut point = || DVec3::from_array([(); 3].map(|()| random.f64() - 0.5));
        for _ in 0..500 {
            let (joints, goal) = ([point(), point(), point()], 2.0 * point());
            let [upper, lower] = [joints[0].distance(joints[1]), joints[1].distance(joints[2])];
            let nearest = joints[0] + (goal - joints[0]).clamp_length((upper - lower).abs(), upper + lower);
            assert!(solved(joints, goal)[1].abs_diff_eq(nearest, 1e-6), "{joints:?} to {goal}");
        }
    }

    #[test]
    fn a_bent_limb_keeps_its_side_and_a_straight_one_takes_the_usual() {
        let leg = |knee| [DVec3::Y, knee, DVec3::NEG_Y];
        assert!(solved(leg(DVec3::X * 0.2), DVec3::ZERO)[0].x > 0.8);
        assert!(solved(leg(DVec3::ZERO), DVec3::ZERO)[0].z > 0.8);
        assert!(solved(leg(DVec3::X * 0.2), DVec3::NEG_Y)[0].abs_diff_eq(DVec3::X * 0.2, 1e-9));
    }

    #[test]
    fn a_limb_with_no_length_or_no_way_to_point_stays() {
        assert_eq!(solve([DVec3::ZERO, DVec3::ZERO, DVec3::X], DVec3::Y, DVec3::Z), [DQuat::IDENTITY; 2]);
        assert_eq!(solve([DVec3::ZERO, DVec3::Y, DVec3::X], DVec3::ZERO, DVec3::Z), [DQuat::IDENTITY; 2]);
        assert_eq!(solve([DVec3::ZERO, DVec3::Y, DVec3::X], DVec3::NAN, DVec3::Z), [DQuat::IDENTITY; 2]);
    }
}
