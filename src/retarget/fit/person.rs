//! Fitting one person to another.
//!
//! A [`Body`] says which joints are the hips, the spine and the limbs, and from those, which way a person stands and
//! faces. The target is aligned by that and scaled by its legs, and the bones of its limbs are aimed. Only the hips
//! travel, along the ground as the source's do, and at the height that puts the feet where they belong.

use glam::{DQuat, DVec3};

use super::carrier::Carrier;
use super::key::{Goal, Key, Posed, meet_goals, parent_matrix};
use super::matching::{level_feet, swing_bones};
use super::skeletons::{Aims, Alignment, Motion, Pair, Skeletons};
use super::transfer::Transfer;
use crate::Rig;
use crate::model::pose::Pose;
use crate::retarget::body::Body;
use crate::retarget::stance::{frame, glances, nearest_axis};

/// A skeleton rests on the ground if its ankles' height is within this, in lengths of a leg.
const ANKLE_HEIGHTS: std::ops::Range<f64> = -0.1..0.45;

/// How a person travels.
pub(super) struct Person<'a> {
    from: &'a Body,
    to: &'a Body,
    /// The height of the source's ankles when it stands.
    floor: f64,
    carrier: Option<Carrier>,
}

/// The source's reference pose, and which way the source stands.
struct Reference {
    pose: Pose,
    is_rest_pose: bool,
    /// The axis that is up in that pose, and the one that is up in the clip.
    up: DVec3,
    up_in_clip: DVec3,
}

/// Runs the stages.
pub(super) fn fit<'a>(pair: Pair<'a>, from: &'a Body, to: &'a Body, motion: Motion<'_>) -> (Transfer<'a>, Person<'a>) {
    let rest = Pose::at_rest(pair.to);
    let target_stands = to.upright(&rest).is_some();
    let reference = reference_pose(pair.from, from, motion, target_stands);
    let alignment = align(from, &reference, to, &rest, motion);
    let floor = floor(from, &reference, motion);

    let skeletons = Skeletons { pair, reference: reference.pose, rest };
    let aims = aims(to);
    let swung = swing_bones(&skeletons, &alignment, &aims);
    let matched = level_feet(&skeletons, &alignment, to, swung);
    let carrier = Carrier::find(&skeletons, from, to, motion);
    (Transfer { skeletons, alignment, aims, matched }, Person { from, to, floor, carrier })
}

/// The source's rest pose, if that will do.
///
/// Some captures rest with every bone along one axis, which is nothing like a target that stands. The first glance at the
/// clip in which the source stands straight must then do.
fn reference_pose(rig: &Rig, body: &Body, motion: Motion<'_>, target_stands: bool) -> Reference {
    let duration = motion.times.last().copied().unwrap_or_default();
    let rest = Pose::at_rest(rig);
    let stands = |pose: &Pose| body.upright(pose).is_some();
    let from_clip = if target_stands && !stands(&rest) { glances(motion.poser, duration).find(stands) } else { None };
    let is_rest_pose = from_clip.is_none();
    let pose = from_clip.unwrap_or(rest);
    let up = body.up(&pose);
    let up_in_clip = body.up_in(glances(motion.poser, duration)).unwrap_or(up);
    Reference { pose, is_rest_pose, up, up_in_clip }
}

/// Turns the source to stand and face as the target does at rest, and scales it by their legs.
///
/// The clip is taken to face as the reference does. If the reference's left is the clip's up, that cannot be, and the
/// clip's first pose says which way it faces.
fn align(from: &Body, reference: &Reference, to: &Body, rest: &Pose, motion: Motion<'_>) -> Alignment {
    let up = to.up(rest);
    let target_frame = frame(up, to.left(rest));
    let left = from.left(&reference.pose);
    let is_level_in_clip = nearest_axis(left).dot(reference.up_in_clip) == 0.0;
    let left_in_clip = if is_level_in_clip { left } else { from.left(&motion.poser.at(0.0)) };
    Alignment {
        of_clip: target_frame * frame(reference.up_in_clip, left_in_clip).inverse(),
        of_reference: target_frame * frame(reference.up, left).inverse(),
        scale: to.leg(rest) / from.leg(&reference.pose),
        up,
    }
}

/// The height of the source's ankles when it stands. That is their height at rest, if it rests on the clip's ground.
/// Otherwise it is taken to touch the ground at its lowest key.
fn floor(body: &Body, reference: &Reference, motion: Motion<'_>) -> f64 {
    let up = reference.up_in_clip;
    let in_reference = body.footing(&reference.pose, up);
    let is_near_ground = ANKLE_HEIGHTS.contains(&(in_reference / body.leg(&reference.pose)));
    if reference.is_rest_pose && reference.up == up && is_near_ground {
        return in_reference;
    }
    motion.times.iter().map(|&time| body.footing(&motion.poser.at(time), up)).fold(f64::MAX, f64::min)
}

/// Both bones of each limb are aimed.
fn aims(body: &Body) -> Aims {
    let mut aims = Aims::new();
    for limb in body.arms.iter().chain(&body.legs) {
        let [upper, lower, end] = limb.joints;
        aims.insert(upper, lower);
        aims.insert(lower, end);
    }
    aims
}

impl Person<'_> {
    /// The target's hips.
    pub fn hips(&self) -> usize {
        self.to.hips
    }

    /// The target's node that takes the root motion, if there is one.
    pub fn carrier(&self) -> Option<usize> {
        self.carrier.map(|carrier| carrier.node)
    }

    /// Poses the target where it rests, corrects the lean of its trunk, moves its hips, and hands the root motion to the
    /// carrier.
    pub fn key(&self, transfer: &Transfer<'_>, source: &Pose) -> Key {
        let rig = transfer.skeletons.pair.to;
        let goals = transfer.goals(source);
        let uncorrected = self.pose_leaning(rig, goals.clone(), DQuat::IDENTITY);
        let lean = self.lean(transfer, source, &uncorrected.model);
        let Posed { mut key, model } = self.pose_leaning(rig, goals, lean);

        let shift = self.shift(transfer, source, &model);
        key.translations[self.hips()] += parent_matrix(rig, &model, self.hips()).inverse().transform_vector3(shift);
        if let Some(carrier) = self.carrier {
            carrier.take_root_motion(transfer, source, &mut key);
        }
        key
    }

    /// The pose that meets the goals, with `lean` added to each joint of the spine.
    fn pose_leaning(&self, rig: &Rig, mut goals: Vec<Goal>, lean: DQuat) -> Posed {
        for &joint in &self.to.spine {
            if let Some(rotation) = &mut goals[joint].rotation {
                *rotation = lean * *rotation;
            }
        }
        meet_goals(rig, &goals)
    }

    /// Two spines that bend alike lean differently if their joints lie at different heights. This is the turn that would
    /// make the target's trunk lean as the source's does, but for how they differ at rest.
    fn lean(&self, transfer: &Transfer<'_>, source: &Pose, target: &Pose) -> DQuat {
        let Transfer { skeletons: Skeletons { reference, rest, .. }, alignment, .. } = transfer;
        let difference_at_rest = self.to.trunk(rest) - alignment.of_reference * self.from.trunk(reference);
        let turn_of_hips = target.rotations[self.hips()] * rest.rotations[self.hips()].inverse();
        let wanted = alignment.of_clip * self.from.trunk(source) + turn_of_hips * difference_at_rest;
        match (self.to.trunk(target).try_normalize(), wanted.try_normalize()) {
            (Some(pointing), Some(wanted)) => DQuat::from_rotation_arc(pointing, wanted),
            _ => DQuat::IDENTITY,
        }
    }

    /// How far to move a target that has been posed where it rests. Along the ground the pelvis goes as the source's does,
    /// to scale. Its height is whatever puts the lower ankle as high as the source's, so that feet meet the ground whatever
    /// the lengths of thigh and shin.
    fn shift(&self, transfer: &Transfer<'_>, source: &Pose, target: &Pose) -> DVec3 {
        let Skeletons { reference, rest, .. } = &transfer.skeletons;
        let Alignment { of_clip, of_reference, scale, up } = transfer.alignment;
        let travel = of_clip * self.from.pelvis(source) - of_reference * self.from.pelvis(reference);
        let wanted_pelvis = self.to.pelvis(rest) + scale * travel;
        let along_ground = (wanted_pelvis - self.to.pelvis(target)).reject_from_normalized(up);

        let source_lift = self.from.footing(source, of_clip.inverse() * up) - self.floor;
        let wanted_footing = self.to.footing(rest, up) + scale * source_lift;
        along_ground + up * (wanted_footing - self.to.footing(target, up))
    }
}
