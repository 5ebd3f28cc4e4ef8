//! Keeping planted feet still, and out of the ground.
//!
//! Legs that only point as the source's do put their feet elsewhere if their proportions differ, and the error changes as the
//! hips turn. So a foot that is near the ground gets a *goal*: the source's ankle, to scale. Two things are added to that. Wider
//! hips need feet that are further apart, and that offset goes with the foot's own heading, so it is still while the foot is. A
//! longer foot lifts its ankle further as it rolls over its toes. The hips then rise or sink until both goals are in reach, and
//! the legs are solved.
//!
//! All of it follows from one pose, so nothing is carried from key to key, and a loop stays a loop.

use glam::{DMat3, DQuat, DVec3, FloatExt};

use super::goals::{Goal, turn_goals};
use super::skeletons::Alignment;
use crate::model::pose::Pose;
use crate::model::two_bone;
use crate::retarget::body::Limb;
use crate::retarget::people::{People, Person};

/// In lengths of a leg: a foot is planted below the first height, and free above the second.
const LIFTS: [f64; 2] = [0.1, 0.4];
/// The most that the hips sink for a foot's sake, likewise.
const MOST_DROP: f64 = 0.15;
/// Likewise, a person is down on the ground with the pelvis below the first height, and clear of it above the second.
const PELVIS_HEIGHTS: [f64; 2] = [0.3, 0.5];
/// For that, a leg counts as at least this many times the width of the hips, since a stout body lies high.
const LEG_PER_WIDTH: f64 = 2.5;
/// The feet are under the hips within the first distance along the ground, and bear no weight past the second.
const LEGS_OUT: [f64; 2] = [0.3, 0.6];
/// For their legs' length, one person is taken to be at most this many times as thick as another.
const MOST_THICKNESS: f64 = 4.0;

/// Where one ankle should be.
struct Step {
    goal: DVec3,
    /// How far its foot counts as planted, from 0 to 1.
    weight: f64,
}

/// A point of the source's model space, in the target's.
pub(super) fn in_target(people: &People<'_>, alignment: Alignment, point: DVec3) -> DVec3 {
    people.to.stance.origin + alignment.scale * (alignment.turn * (point - people.from.stance.origin))
}

/// Changes the goals of the hips and the legs. `target` is the pose that they give so far.
pub(super) fn plant(people: &People<'_>, alignment: Alignment, source: &Pose, target: &Pose, goals: &mut [Goal]) {
    let body = people.to.body;
    let steps = [0, 1].map(|side| step(people, alignment, side, source, target));
    let rises = [0, 1].map(|side| most_rise(&body.legs[side], &steps[side], alignment.up, target));
    let rise = alignment.up * rises[0].min(rises[1]);
    let (up, settling) = (alignment.up, settling(people, alignment, source));
    let settled = rise + up * settling * body.pelvis(target).dot(up).max(0.0);
    goals[body.hips].position = Some(target.position(body.hips) + settled);

    for (leg, step) in body.legs.iter().zip(steps) {
        let [hip, knee, _] = leg.joints;
        let joints = leg.joints.map(|joint| target.position(joint) + settled);
        let ahead = target.rotations[hip] * people.to.neutral.rotations[hip].inverse() * DVec3::Z;
        let lift = (step.goal - people.to.stance.origin).dot(up).max(0.0);
        let goal = step.goal + rise * (1.0 - step.weight) + up * settling * lift;
        let [upper, lower] = two_bone::solve(joints, goal, ahead);
        turn_goals(goals, leg.segments[0].iter().chain([&hip]), upper);
        turn_goals(goals, leg.segments[1].iter().chain([&knee]), lower);
    }
}

/// For one who sits or lies on the ground, heights go by how thick the body is, and not by the legs' length. The width of the
/// hips stands for that thickness. This is the share by which heights grow for it.
fn settling(People { from, to }: &People<'_>, alignment: Alignment, source: &Pose) -> f64 {
    let (up, leg) = (from.stance.up(), from.body.leg(&from.neutral));
    let stands_on_zero = |person: &Person<'_>| {
        (0.0..PELVIS_HEIGHTS[1])
            .contains(&(person.stance.origin.dot(person.stance.up()) / person.body.leg(&person.neutral)))
    };
    let width = |person: &Person<'_>| {
        let [left, right] = person.body.legs.each_ref().map(|leg| person.neutral.position(leg.joints[0]));
        left.distance(right)
    };
    let thickness = width(to) / width(from) / alignment.scale;
    if !stands_on_zero(from) || !stands_on_zero(to) || !thickness.is_finite() {
        return 0.0;
    }
    let height = from.body.pelvis(source).dot(up).max(0.0);
    // One who squats is as low, but is held up by feet that are under the hips.
    let reach =
        |limb: &Limb| (source.position(limb.joints[2]) - source.position(limb.joints[0])).reject_from_normalized(up);
    let legs_are_out = ease(reach(&from.body.legs[0]).midpoint(reach(&from.body.legs[1])).length() / leg, LEGS_OUT);
    let is_down = legs_are_out * (1.0 - ease(height / leg.max(LEG_PER_WIDTH * width(from)), PELVIS_HEIGHTS));
    is_down * (thickness.clamp(1.0 / MOST_THICKNESS, MOST_THICKNESS) - 1.0)
}

/// From an ankle to its toes in the neutral pose, if it has any.
fn foot_of(person: &Person<'_>, side: usize) -> Option<DVec3> {
    let leg = &person.body.legs[side];
    Some(person.neutral.position(leg.toes()?) - person.neutral.position(leg.joints[2]))
}

/// How far to the left of the pelvis an ankle is in the neutral pose.
fn width_of(person: &Person<'_>, side: usize) -> f64 {
    (person.neutral.position(person.body.legs[side].joints[2]) - person.body.pelvis(&person.neutral)).x
}

/// How far a foot's heel or its toes, whichever is lower, is above where it is when flat on the ground.
fn lift(person: &Person<'_>, side: usize, ankle: DVec3, turn: DQuat) -> f64 {
    let up = person.stance.up();
    let of_toes = foot_of(person, side).map_or(0.0, |foot| (turn * foot).dot(up) - foot.y);
    (ankle - person.stance.origin).dot(up) + of_toes.min(0.0)
}

/// A foot's turn from the neutral pose.
fn turn_of(person: &Person<'_>, side: usize, pose: &Pose) -> DQuat {
    let ankle = person.body.legs[side].joints[2];
    pose.rotations[ankle] * person.neutral.rotations[ankle].inverse()
}

/// From 0 to 1, as `value` goes from the first to the second.
fn ease(value: f64, [from, to]: [f64; 2]) -> f64 {
    let share = f64::inverse_lerp(from, to, value).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

fn step(people: &People<'_>, alignment: Alignment, side: usize, source: &Pose, target: &Pose) -> Step {
    let (People { from, to }, Alignment { scale, up, .. }) = (people, alignment);
    let source_ankle = source.position(from.body.legs[side].joints[2]);
    let source_lift = lift(from, side, source_ankle, turn_of(from, side, source));
    let turn = turn_of(to, side, target);

    // A foot on its side or with its sole up has no heading to speak of, and bears no weight.
    let level_left = (turn * DVec3::X).reject_from_normalized(up);
    let is_level = ease(level_left.length(), [0.5, 0.8]) * ease((turn * DVec3::Y).dot(up), [-0.5, 0.0]);
    let weight = is_level * (1.0 - ease(source_lift / from.body.leg(&from.neutral), LIFTS));

    let left = level_left.normalize_or_zero();
    let heading = DMat3::from_cols(left, up, left.cross(up));
    let ahead = turn * DVec3::Z;
    let heel_raised = (-ahead.dot(up)).atan2(ahead.dot(heading.z_axis)).max(0.0);
    let longer = foot_of(to, side).zip(foot_of(from, side)).map_or(DVec3::ZERO, |(to, from)| to - scale * from);
    let wider = DVec3::X * (width_of(to, side) - scale * width_of(from, side));
    let offset = wider + longer - DQuat::from_rotation_x(heel_raised) * longer;
    let planted = in_target(people, alignment, source_ankle) + heading * offset;

    // It goes no further into the ground than the source's does.
    let goal = target.position(to.body.legs[side].joints[2]).lerp(planted, weight);
    let depth = (scale * source_lift).min(0.0) - lift(to, side, goal, turn);
    Step { goal: goal + up * depth.max(0.0), weight }
}

/// The most that the hips may rise for one leg's sake, which is negative if they must sink. They rise with a goal that is
/// higher than the ankle. They sink if the leg would lose more than half of its bend, since a knee that straightens snaps.
fn most_rise(leg: &Limb, step: &Step, up: DVec3, target: &Pose) -> f64 {
    let [hip, knee, ankle] = leg.joints.map(|joint| target.position(joint));
    let length = hip.distance(knee) + knee.distance(ankle);
    let reach = length.midpoint(hip.distance(ankle));
    let from_goal = hip - step.goal;
    let highest = (reach * reach - from_goal.reject_from_normalized(up).length_squared()).max(0.0).sqrt();
    let in_reach = (highest - from_goal.dot(up)).max(-MOST_DROP * length);
    let with_goal = (step.goal - ankle).dot(up).max(0.0);
    if in_reach < 0.0 { step.weight * in_reach } else { in_reach.min(with_goal) }
}
