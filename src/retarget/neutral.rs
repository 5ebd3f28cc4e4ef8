//! A person's *neutral pose*, which is the same for every skeleton however its file rests.
//!
//! It is a T: the person stands along +Y and faces +Z, with straight limbs, palms down, fingers straight and feet flat. The
//! elbows bend forwards and the knees back. It is made from the base pose by turning one joint after another, each with all
//! that hangs from it.
//!
//! A bone's direction is plain from its joints, but not its roll. For a limb, that comes from the plane that it bends in, and
//! for a hand from the line of its knuckles. Where there is no such sign, a bone is *swung*, which is the least turn that
//! makes it point rightly. A pose that the person was [modelled in](Body::is_modelled_in) also shows how the trunk, the collar
//! bones and the feet are held, and those are left as they are. Any other does not, and the clip's own poses must help.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::axes::{frame, right_turns};
use super::body::{Body, Digit, Limb};
use super::skeleton::Skeleton;
use super::stance::Stance;
use crate::model::pose::Pose;

/// The sine of the least bend that shows a limb's plane: in the pose that it was modelled in, and in a clip.
const MODELLED_BEND: f64 = 0.35;
const MOVING_BEND: f64 = 0.15;
/// A collar bone that points less than this share to the side is not at ease.
const LEAST_SIDEWAYS: f64 = 0.3;
/// Legs that are further apart than this many radians each have taken their feet with them.
const MOST_SPLAY: f64 = 0.3;
/// Knuckles lie in an arch, so they give a palm's plane only to about this many radians.
const PALM_DOUBT: f64 = 0.5;
/// A finger's last joint curls by about this share of the one before.
const LAST_CURL: f64 = 0.7;
/// In radians: a head that differs from the chest by less was modelled so, and one that differs by more has other axes.
const HEAD_TURNS: std::ops::Range<f64> = 0.45..1.45;
/// From an ankle to its toes, the sine of the slope in a foot that is flat, and a usual direction.
const FLAT_SLOPES: std::ops::Range<f64> = -0.87..0.1;
const USUAL_FOOT: DVec3 = DVec3::new(0.0, -0.4, 0.92);

/// What a neutral pose is made from.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub skeleton: &'a Skeleton,
    pub body: &'a Body,
    pub stance: Stance,
    /// Some poses of a clip, or none for a character.
    pub glances: &'a [Pose],
    /// Whether the other person's knuckles are known too, so that the two arches will cancel.
    pub compares_knuckles: bool,
}

/// The knuckles on the thumb's side of a hand and on the other, if it has two fingers.
pub(super) fn outer_knuckles(arm: &Limb) -> Option<[usize; 2]> {
    let mut knuckles = arm.digits.iter().skip(1).filter_map(|finger| finger.joints.first().copied());
    Some([knuckles.next()?, knuckles.next_back()?])
}

pub(super) fn pose(evidence: Evidence<'_>) -> Pose {
    let Evidence { skeleton, body, .. } = evidence;
    let base = &skeleton.base;
    let is_modelled = body.is_modelled_in(base);
    let mut posing = Posing { evidence, is_modelled, pose: base.clone() };
    if is_modelled {
        posing.pose = turned(base, frame(body.up(base), body.left(base)).inverse());
    } else {
        posing.pose = turned(base, evidence.stance.frame.inverse());
        posing.square_trunk();
        posing.square_head();
    }
    for (arm, outwards) in body.arms.iter().zip([DVec3::X, DVec3::NEG_X]) {
        match body.is_beast {
            true => posing.straighten(arm, DVec3::NEG_Y, None),
            false => posing.hold_out(arm, outwards),
        }
    }
    for leg in &body.legs {
        posing.stand_on(leg);
    }
    posing.pose
}

/// A whole pose, turned about the origin.
pub(super) fn turned(pose: &Pose, turn: DQuat) -> Pose {
    Pose {
        matrices: pose.matrices.iter().map(|&matrix| DAffine3::from_quat(turn) * matrix).collect(),
        rotations: pose.rotations.iter().map(|&rotation| turn * rotation).collect(),
    }
}

/// Turns a joint about itself, with all that hangs from it.
pub(super) fn turn_joint(skeleton: &Skeleton, pose: &mut Pose, joint: usize, turn: DQuat) {
    let (pivot, turn) = (pose.position(joint), turn.normalize());
    let about_pivot = DAffine3::from_rotation_translation(turn, pivot - turn * pivot);
    for node in skeleton.tree.subtree(joint) {
        pose.matrices[node] = about_pivot * pose.matrices[node];
        pose.rotations[node] = (turn * pose.rotations[node]).normalize();
    }
}

/// The least turn from one direction to another, or none if the first is no direction.
fn swing(from: DVec3, to: DVec3) -> DQuat {
    match from.try_normalize() {
        // A leg that points straight up comes down by way of the front.
        Some(from) if from.dot(to) < -0.999 && to.x == 0.0 => swing(DVec3::Z, to) * swing(from, DVec3::Z),
        Some(from) => DQuat::from_rotation_arc(from, to.normalize()),
        None => DQuat::IDENTITY,
    }
}

/// The turn about `axis` that takes `from` round to `to`, which is at right angles to that axis.
fn roll(axis: DVec3, from: DVec3, to: DVec3) -> DQuat {
    DQuat::from_axis_angle(axis, from.cross(to).dot(axis).atan2(from.dot(to)))
}

struct Posing<'a> {
    evidence: Evidence<'a>,
    is_modelled: bool,
    pose: Pose,
}

impl Posing<'_> {
    fn between(&self, from: usize, to: usize) -> DVec3 {
        self.pose.position(to) - self.pose.position(from)
    }

    fn turn(&mut self, joint: usize, turn: DQuat) {
        turn_joint(self.evidence.skeleton, &mut self.pose, joint, turn);
    }

    fn set_rotation(&mut self, joint: usize, rotation: DQuat) {
        self.turn(joint, rotation * self.pose.rotations[joint].inverse());
    }

    /// Swings the bone from `joint` to `next` to point this way, and returns the swing.
    fn point(&mut self, joint: usize, next: usize, direction: DVec3) -> DQuat {
        let swing = swing(self.between(joint, next), direction);
        self.turn(joint, swing);
        swing
    }

    /// Stands the trunk upright, with the lines of the hips and of the shoulders both along X.
    fn square_trunk(&mut self) {
        let body = self.evidence.body;
        let [left, right] = &body.legs;
        let across = self.between(right.joints[0], left.joints[0]).normalize_or_zero();
        if let Some(up) = body.trunk(&self.pose).reject_from_normalized(across).try_normalize()
            && across != DVec3::ZERO
        {
            self.turn(body.hips, DQuat::from_mat3(&DMat3::from_cols(across, up, across.cross(up))).inverse());
        }
        let [left, right] = &body.arms;
        let collars = left.base.zip(right.base).map(|(left, right)| self.between(right, left));
        let shoulders = self.between(right.joints[0], left.joints[0]);
        let across = collars.filter(|collars| collars.length() > 0.05 * shoulders.length()).unwrap_or(shoulders);
        if body.chest() != body.hips {
            self.turn(body.chest(), swing(across, DVec3::X));
        }
    }

    /// No joint shows which way a head faces. But if each bone of the spine and the neck lies alike in its own axes, the rig has
    /// one convention for them all, and a head at ease has about the chest's axes.
    fn square_head(&mut self) {
        let body = self.evidence.body;
        let [neck, .., head] = body.neck[..] else { return };
        let line = Vec::from_iter(body.spine.iter().chain(&body.neck).copied());
        let in_own_axes = |bone: &[usize]| self.pose.rotations[bone[0]].inverse() * self.between(bone[0], bone[1]);
        let lies_as_the_neck =
            |bone: &[usize]| in_own_axes(bone).angle_between(in_own_axes(&body.neck)) < HEAD_TURNS.start;
        let has_one_convention = line.windows(2).all(lies_as_the_neck);
        let off_chest = |turn: &DQuat| turn.angle_between(self.pose.rotations[body.chest()]);
        let at_ease = right_turns().min_by(|a, b| off_chest(a).total_cmp(&off_chest(b))).unwrap_or_default();
        if has_one_convention && HEAD_TURNS.contains(&at_ease.angle_between(self.pose.rotations[head])) {
            self.set_rotation(neck, self.pose.rotations[neck].slerp(at_ease, 0.5));
            self.set_rotation(head, at_ease);
        }
    }

    /// The axis that a limb bends about, in the axes of the joint above the bend, if it is ever bent enough to tell.
    fn hinge(&self, limb: &Limb) -> Option<DVec3> {
        let in_pose = |pose: &Pose| {
            let normal = limb.bone(pose, 0).normalize_or_zero().cross(limb.bone(pose, 1).normalize_or_zero());
            pose.rotations[limb.above_middle()].inverse() * normal
        };
        let Evidence { skeleton, glances, .. } = self.evidence;
        let (glances, least_bend) = if self.is_modelled { (&[][..], MODELLED_BEND) } else { (glances, MOVING_BEND) };
        let normals = glances.iter().chain([&skeleton.base]).map(in_pose);
        normals.filter(|normal| normal.length() > least_bend).sum::<DVec3>().try_normalize()
    }

    /// Points both of a limb's bones one way, and rolls it to bend towards `flexion`.
    fn straighten(&mut self, limb: &Limb, direction: DVec3, flexion: Option<DVec3>) {
        let [upper, lower, end] = limb.joints;
        self.point(upper, lower, direction);
        if let Some((hinge, flexion)) = self.hinge(limb).zip(flexion) {
            let hinge = self.pose.rotations[limb.above_middle()] * hinge;
            self.turn(upper, roll(direction, hinge, direction.cross(flexion)));
        }
        self.point(lower, end, direction);
    }

    fn hold_out(&mut self, arm: &Limb, outwards: DVec3) {
        if let Some(collar) = arm.base
            && self.between(collar, arm.joints[0]).normalize_or(outwards).dot(outwards) < LEAST_SIDEWAYS
        {
            self.point(collar, arm.joints[0], outwards);
        }
        self.straighten(arm, outwards, Some(DVec3::Z));
        if let Some(hand) = arm.hand.filter(|_| !self.evidence.skeleton.is_bound) {
            self.set_rotation(hand, self.pose.rotations[arm.joints[2]]);
        }
        self.level_hand(arm, outwards);
        for (number, digit) in arm.digits.iter().enumerate() {
            self.straighten_digit(digit, if number == 0 { outwards + DVec3::Z } else { outwards });
        }
    }

    fn level_hand(&mut self, arm: &Limb, outwards: DVec3) {
        let Some([first, last]) = outer_knuckles(arm) else { return };
        let wrist = arm.joints[2];
        let swing = swing(self.between(wrist, first) + self.between(wrist, last), outwards);
        let roll = roll(outwards, swing * self.between(last, first), DVec3::Z);
        if self.evidence.compares_knuckles || (roll * swing).angle_between(DQuat::IDENTITY) > PALM_DOUBT {
            self.turn(wrist, swing);
            // In a frame of a clip, it is the forearm that has turned the palm.
            self.turn(if self.is_modelled { wrist } else { arm.joints[1] }, roll);
        }
    }

    fn straighten_digit(&mut self, digit: &Digit, direction: DVec3) {
        let tree = &self.evidence.skeleton.tree;
        let mut curl = DQuat::IDENTITY;
        for (index, &joint) in digit.joints.iter().enumerate() {
            match digit.joints.get(index + 1).or(tree.children(joint).first()) {
                // A knuckle spreads as well as curls, so it says little of the joints after it.
                Some(&next) if index == 0 => _ = self.point(joint, next, direction),
                Some(&next) => curl = self.point(joint, next, direction),
                None => self.turn(joint, DQuat::IDENTITY.slerp(curl, LAST_CURL)),
            }
        }
    }

    fn stand_on(&mut self, leg: &Limb) {
        let [hip, _, ankle] = leg.joints;
        let splay = swing(self.between(hip, ankle), DVec3::NEG_Y);
        let as_modelled = self.pose.rotations[ankle];
        // Some creatures' knees are modelled bending backwards.
        self.straighten(leg, DVec3::NEG_Y, (!self.is_modelled).then_some(DVec3::NEG_Z));

        if self.is_modelled {
            let is_splayed = splay.angle_between(DQuat::IDENTITY) > MOST_SPLAY;
            self.set_rotation(ankle, if is_splayed { splay * as_modelled } else { as_modelled });
        } else if let Some((flat, facing_ahead)) = self.flattest(leg) {
            for joint in [ankle].into_iter().chain(leg.toes()) {
                self.set_rotation(joint, facing_ahead * flat.rotations[joint]);
            }
        } else if let Some(toes) = leg.toes() {
            self.point(ankle, toes, USUAL_FOOT);
        }
    }

    /// The pose in which a foot is flat, which is where its ankle and its toes are lowest together. With it comes the turn
    /// from there to the neutral pose's space, and to facing ahead.
    fn flattest(&self, leg: &Limb) -> Option<(Pose, DQuat)> {
        let Evidence { skeleton, body, stance, glances, .. } = self.evidence;
        let [hip, _, ankle] = leg.joints;
        let up = stance.up();
        let toes = leg.toes().unwrap_or(ankle);
        let foot = |pose: &Pose| pose.position(toes) - pose.position(ankle);
        let could_be_flat = |pose: &&Pose| {
            let is_under_hip = (pose.position(hip) - pose.position(ankle)).normalize_or_zero().dot(up) > 0.5;
            is_under_hip && FLAT_SLOPES.contains(&foot(pose).normalize_or_zero().dot(up))
        };
        let height = |pose: &Pose| (pose.position(ankle) + pose.position(toes)).dot(up);
        let poses = if glances.is_empty() { std::slice::from_ref(&skeleton.base) } else { glances };
        let flat = poses.iter().filter(could_be_flat).min_by(|a, b| height(a).total_cmp(&height(b)))?;
        let ahead = foot(flat).try_normalize().unwrap_or(body.left(flat).cross(up));
        let to_neutral = stance.frame.inverse();
        Some((flat.clone(), roll(DVec3::Y, to_neutral * ahead, DVec3::Z) * to_neutral))
    }
}
