//! Where a skeleton stands, and which way it faces.

use glam::{DQuat, DVec3};

use super::axes::{frame, nearest_axis};
use super::body::{Body, Limb};
use super::skeleton::Skeleton;
use crate::model::pose::{Pose, Poser};

/// A clip is judged by its pose at this many times.
const GLANCES: usize = 16;
/// A person stands if the legs and the trunk are within 45 degrees of one line.
const STRAIGHT: f64 = 0.7;
/// Two bones point alike if they are within 12 degrees.
const ALIKE: f64 = 0.978;

/// These are in lengths of a leg. A skeleton rests on the ground if its ankles' height is in the range.
const ANKLE_HEIGHTS: std::ops::Range<f64> = -0.1..ON_THE_GROUND;
const ON_THE_GROUND: f64 = 0.45;
const USUAL_ANKLE_HEIGHT: f64 = 0.09;
const AT_THE_ORIGIN: f64 = 0.3;
const WITHIN_A_FALL: f64 = 2.5;
const SAME_HEIGHT: f64 = 0.05;
/// One who lies on the floor has the pelvis at least this high, and no joint of a limb lower than the second.
const LYING_PELVIS: f64 = 0.05;
const DEEPEST_LYING: f64 = -0.1;

/// A clip's pose at its start, and at even steps from there.
pub(super) fn glances(skeleton: &Skeleton, poser: &Poser<'_>, duration: f32) -> Vec<Pose> {
    (0..GLANCES).map(|glance| skeleton.pose(poser, duration * glance as f32 / GLANCES as f32)).collect()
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

    /// Whether its limbs point alike on both sides.
    pub fn is_symmetric(&self, pose: &Pose) -> bool {
        let left = self.left(pose).normalize_or_zero();
        let is_mirrored = |[one, other]: &[Limb; 2], bone: usize| {
            let [one, other] = [one, other].map(|limb| limb.bone(pose, bone).normalize_or_zero());
            one.reflect(left).dot(other) > ALIKE
        };
        left != DVec3::ZERO && (0..2).all(|bone| is_mirrored(&self.arms, bone) && is_mirrored(&self.legs, bone))
    }

    pub fn is_on_all_fours(&self, pose: &Pose) -> bool {
        let arms = Self::middle(pose, &self.arms, 0) - Self::middle(pose, &self.arms, 2);
        let [legs, trunk] = self.legs_and_trunk(pose).map(DVec3::normalize_or_zero);
        legs.dot(trunk).abs() < STRAIGHT && legs.dot(arms.normalize_or_zero()) > STRAIGHT
    }

    /// Whether a pose is one that a character is modelled in, and so shows how its trunk and feet are held at ease. A frame
    /// of a walk is not, and nor is a pose with every bone in one line.
    pub fn is_modelled_in(&self, pose: &Pose) -> bool {
        let is_straight =
            |leg: &Limb| leg.bone(pose, 0).normalize_or_zero().dot(leg.bone(pose, 1).normalize_or_zero()) > STRAIGHT;
        let stands = self.upright(pose).is_some() && self.legs.iter().all(is_straight);
        self.is_beast || (stands && self.is_symmetric(pose))
    }

    /// Whether it stands on the ground with this axis up. A swimmer is straight too, but has no feet at a height of 0 with
    /// the hips above them.
    fn stands_along(&self, pose: &Pose, up: DVec3) -> bool {
        self.upright(pose).map(nearest_axis) == Some(up)
            && self.footing(pose, up).abs() < ON_THE_GROUND * self.leg(pose)
    }

    /// Whether it lies on the floor with this axis up.
    fn lies_along(&self, pose: &Pose, up: DVec3) -> bool {
        let height = |point: DVec3| point.dot(up) / self.leg(pose);
        let mut joints = self.limbs().flat_map(|limb| limb.joints);
        (0.0..1.0).contains(&height(self.pelvis(pose)))
            && joints.all(|joint| height(pose.position(joint)) > DEEPEST_LYING)
    }

    /// The axis that is up in these poses of a clip, of a skeleton whose base pose is `base`. Some captures rest along one
    /// axis and move along another. But a person who lies on the floor looks much the same, and a file with no skin may
    /// rest in such a frame.
    pub fn up_in(&self, poses: &[Pose], base: &Pose, is_bound: bool) -> DVec3 {
        let rests_lying =
            !is_bound && self.lies_along(base, DVec3::Y) && self.pelvis(base).y > LYING_PELVIS * self.leg(base);
        let shows_up = match is_bound {
            true => self.upright(base).is_some(),
            false => self.stands_along(base, self.up(base)) && !rests_lying,
        };
        let at_rest = if shows_up || self.is_beast { self.up(base) } else { DVec3::Y };
        let knows_the_floor = rests_lying || self.stands_along(base, at_rest);
        let stands_as_at_rest = poses.iter().any(|pose| self.stands_along(pose, at_rest));
        if stands_as_at_rest || (knows_the_floor && poses.iter().all(|pose| self.lies_along(pose, at_rest))) {
            return at_rest;
        }
        let is_up_in_most =
            |&up: &DVec3| 2 * poses.iter().filter(|pose| self.stands_along(pose, up)).count() > poses.len();
        [DVec3::Y, DVec3::Z, DVec3::NEG_Z, DVec3::X].into_iter().find(is_up_in_most).unwrap_or(at_rest)
    }
}

/// Where a person's ground is, and which way they face on it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stance {
    /// The rotation from a character that stands along +Y with its left along +X.
    pub frame: DQuat,
    /// The point midway between the ankles of one who stands where the clips start from.
    pub origin: DVec3,
}

impl Stance {
    pub fn up(&self) -> DVec3 {
        nearest_axis(self.frame * DVec3::Y)
    }

    /// That of a character, which goes by its base pose alone.
    pub fn of_character(body: &Body, base: &Pose) -> Self {
        let stands = body.upright(base).is_some() || body.is_beast;
        if !stands {
            return Self { frame: DQuat::IDENTITY, origin: DVec3::Y * USUAL_ANKLE_HEIGHT * body.leg(base) };
        }
        let up = body.up(base);
        let left = if body.is_modelled_in(base) { body.left(base) } else { nearest_axis(body.left(base)) };
        let origin = body.pelvis(base).reject_from_normalized(up) + up * body.footing(base, up);
        Self { frame: frame(up, left), origin }
    }

    /// That of a clip, of which `poses` are the glances. `lowest_footing` goes through all of it, for an axis that is up.
    pub fn of_clip(body: &Body, skeleton: &Skeleton, poses: &[Pose], lowest_footing: impl Fn(DVec3) -> f64) -> Self {
        let base = &skeleton.base;
        let up = body.up_in(poses, base, skeleton.is_bound);
        let is_as_modelled = body.is_modelled_in(base) && body.up(base) == up;
        let left = if is_as_modelled { body.left(base) } else { usual_left(body, poses, up) };
        let floor = floor(body, Some(base).filter(|_| is_as_modelled), poses, up, lowest_footing);

        // A file may rest at the end of its clip, far from where that starts.
        let [at_rest, at_start] = [base, &poses[0]].map(|pose| body.pelvis(pose).reject_from_normalized(up));
        // One who has sat down or fallen is away from the origin for that reason.
        let stands_tall = body.pelvis(base).dot(up) - body.footing(base, up) > STRAIGHT * body.leg(base);
        let starts_from_rest = match at_rest.length() < AT_THE_ORIGIN * body.leg(base) {
            true => is_as_modelled,
            false => {
                at_start.distance(at_rest) < at_start.length()
                    && (stands_tall || at_rest.length() > WITHIN_A_FALL * body.leg(base))
            }
        };
        Self { frame: frame(up, left), origin: if starts_from_rest { at_rest } else { DVec3::ZERO } + up * floor }
    }
}

/// The left of a clip whose file does not say. It is that of most files, unless the clip starts facing clearly another way.
/// One who runs sideways or aims is turned most of the way round, but not all the time.
fn usual_left(body: &Body, poses: &[Pose], up: DVec3) -> DVec3 {
    /// The cosines of 60 and 110 degrees.
    const ROUGHLY_AHEAD: f64 = 0.5;
    const NOT_BEHIND: f64 = -0.35;
    let left = |pose: &Pose| body.left(pose).reject_from_normalized(up).normalize_or(DVec3::X);
    let is_usual = left(&poses[0]).x > NOT_BEHIND && poses.iter().any(|pose| left(pose).x > ROUGHLY_AHEAD);
    if is_usual { DVec3::X } else { nearest_axis(left(&poses[0])) }
}

/// The height of the ankles of one who stands. That is their height in the pose that the person is `modelled` in, if that
/// stands on the clip's ground. Otherwise the clip is taken to touch the ground at its lowest.
fn floor(
    body: &Body,
    modelled: Option<&Pose>,
    poses: &[Pose],
    up: DVec3,
    lowest_footing: impl Fn(DVec3) -> f64,
) -> f64 {
    let on_the_ground = |base: &&Pose| ANKLE_HEIGHTS.contains(&(body.footing(base, up) / body.leg(base)));
    let Some(base) = modelled.filter(on_the_ground) else { return lowest_footing(up) };
    let at_rest = body.footing(base, up);
    // Some captures count the hips' position from where they rest, and so have their ground that much lower.
    let lowered = at_rest - base.position(body.hips).dot(up);
    let in_clip = poses.iter().map(|pose| body.footing(pose, up)).fold(f64::MAX, f64::min);
    if (in_clip - lowered).abs() < SAME_HEIGHT * body.leg(base) { lowered } else { at_rest }
}
