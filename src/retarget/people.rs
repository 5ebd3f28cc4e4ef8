//! Two people, each with their stance and their neutral pose.

use glam::{DQuat, DVec3};

use super::body::Body;
use super::map::Map;
use super::neutral::{self, Evidence};
use super::skeleton::Skeleton;
use super::stance::{Stance, glances};
use crate::model::pose::{Pose, Poser};

/// Bone axes may seem this many radians apart and be the same, where a neutral pose was made with no skin to go by.
pub(super) const DOUBT_OF_AXES: f64 = 0.6;

pub(super) struct Person<'a> {
    pub body: &'a Body,
    pub stance: Stance,
    /// It stands along +Y and faces +Z, whatever the stance.
    pub neutral: Pose,
}

/// The one who plays a clip, and the character.
pub(super) struct People<'a> {
    pub from: Person<'a>,
    pub to: Person<'a>,
}

impl<'a> People<'a> {
    /// `times` are those at which the clip has keys.
    pub fn new(
        skeletons: [&Skeleton; 2],
        bodies: &'a [Body; 2],
        poser: &Poser<'_>,
        duration: f32,
        times: &[f32],
    ) -> Self {
        let ([from, to], [from_body, to_body]) = (skeletons, bodies);
        let glances = glances(from, poser, duration);
        let lowest_footing =
            |up| times.iter().map(|&time| from_body.footing(&from.pose(poser, time), up)).fold(f64::MAX, f64::min);
        let compares_knuckles = bodies.iter().all(|body| neutral::outer_knuckles(&body.arms[0]).is_some());
        let person = |skeleton, body, stance, glances| {
            let neutral = neutral::pose(Evidence { skeleton, body, stance, glances, compares_knuckles });
            Person { body, stance, neutral }
        };
        Self {
            from: person(from, from_body, Stance::of_clip(from_body, from, &glances, lowest_footing), &glances),
            to: person(to, to_body, Stance::of_character(to_body, &to.base), &[]),
        }
    }

    /// The turn from a joint's axes in the source to its follower's in the target, as both neutral poses have them.
    pub fn between_axes(&self, source: usize, target: usize) -> DQuat {
        self.to.neutral.rotations[target] * self.from.neutral.rotations[source].inverse()
    }

    /// The largest angle between the two people's bone axes, over the hips and the limbs.
    pub fn angle_of_axes(&self) -> f64 {
        let limbs = self.from.body.limbs().zip(self.to.body.limbs());
        let joints = limbs.flat_map(|(from, to)| from.joints.into_iter().zip(to.joints));
        let angle = |(source, target)| self.between_axes(source, target).angle_between(DQuat::IDENTITY);
        joints.chain([(self.from.body.hips, self.to.body.hips)]).map(angle).fold(0.0, f64::max)
    }

    /// The same for just the directions of the limbs' bones, which leaves out their roll.
    pub fn angle_of_bones(&self) -> f64 {
        let angle = |(from, to): (&super::body::Limb, &super::body::Limb), bone: usize| {
            let direction = to.bone(&self.to.neutral, bone).normalize_or(DVec3::X);
            direction.angle_between(self.between_axes(from.joints[bone], to.joints[bone]) * direction)
        };
        self.from
            .body
            .limbs()
            .zip(self.to.body.limbs())
            .flat_map(|limbs| [0, 1].map(|bone| angle(limbs, bone)))
            .fold(0.0, f64::max)
    }

    /// A clip's file that rests in mid-stride shows its neutral pose only roughly. But many such files are of a rig with the
    /// character's names and bone axes, and the character's neutral pose is then theirs too.
    pub fn borrow_neutral_pose(&mut self, [from, to]: [&Skeleton; 2], map: &Map) {
        let is_namesake = |joint: usize| {
            let source = map.source_of(joint).map(|source| &from.words[source]);
            source.is_some_and(|source| (source.side, source.text()) == (to.words[joint].side, to.words[joint].text()))
        };
        let has_same_names = self.to.body.limbs().flat_map(|limb| limb.joints).all(is_namesake);
        if self.from.body.is_modelled_in(&from.base) || !has_same_names || self.angle_of_axes() > DOUBT_OF_AXES {
            return;
        }
        let mut wanted = vec![None; from.tree.len()];
        for joint in self.to.body.joints().filter(|&joint| is_namesake(joint)) {
            wanted[map.0[&joint].source] = Some(self.to.neutral.rotations[joint]);
        }
        for &joint in from.tree.order() {
            if let Some(rotation) = wanted[joint] {
                let turn = rotation * self.from.neutral.rotations[joint].inverse();
                neutral::turn_joint(from, &mut self.from.neutral, joint, turn);
            }
        }
    }
}
