//! Fitting one person to another.
//!
//! Both are measured from their [neutral poses](crate::retarget::neutral). The target is scaled by its legs, and the bones
//! of its limbs are aimed. Its hips travel along the ground as the source's do, at the height that puts the lower foot where
//! it belongs. `feet` then bends the legs to keep planted feet still, and `twist` spreads the limbs' roll.

use std::collections::BTreeSet;

use glam::{DQuat, DVec3};

use super::Channels;
use super::carrier::Carrier;
use super::feet;
use super::goals::{meet_goals, turn_goals};
use super::skeletons::{Aims, Alignment, Motion, Pair, Skeletons};
use super::transfer::Transfer;
use super::twist::{self, Twist};
use crate::model::pose::{Pose, Poser};
use crate::retarget::body::{Body, Limb};
use crate::retarget::neutral::turned;
use crate::retarget::people::People;

/// What a fit of two people has besides its [`Transfer`].
pub(super) struct Carriage<'a> {
    people: People<'a>,
    carrier: Option<Carrier>,
    twists: Vec<Twist>,
    /// Whether the clip poses both legs, and whether it poses all four limbs. One that does not is *partial*.
    has_legs: bool,
    is_whole: bool,
}

pub(super) fn fit<'a>(pair: Pair<'a>, bodies: &'a [Body; 2], motion: Motion<'_>) -> (Transfer<'a>, Carriage<'a>) {
    let mut people = People::new([pair.from, pair.to], bodies, motion.poser, motion.duration, motion.times);
    people.borrow_neutral_pose([pair.from, pair.to], pair.map);
    let People { from, to } = &people;
    let alignment = Alignment {
        turn: to.stance.frame * from.stance.frame.inverse(),
        scale: to.body.leg(&to.neutral) / from.body.leg(&from.neutral),
        up: to.stance.up(),
    };
    let reference = turned(&from.neutral, from.stance.frame);
    let rest = turned(&to.neutral, to.stance.frame);
    let transfer = Transfer {
        matched: rest.rotations.clone(),
        skeletons: Skeletons { pair, reference, rest },
        alignment,
        aims: aims(to.body),
    };

    let is_posed = |limb: &Limb| limb.is_posed(motion.poser);
    let carriage = Carriage {
        carrier: Carrier::find(pair, &people, motion),
        twists: twist::find(pair, to.body, motion.poser),
        has_legs: from.body.legs.iter().all(is_posed),
        is_whole: from.body.limbs().all(is_posed),
        people,
    };
    (transfer, carriage)
}

/// Both bones of each limb are aimed.
fn aims(body: &Body) -> Aims {
    body.limbs().flat_map(|limb| [(limb.joints[0], limb.joints[1]), (limb.joints[1], limb.joints[2])]).collect()
}

impl Carriage<'_> {
    /// The target's node that takes the root motion, if there is one.
    pub fn carrier(&self) -> Option<usize> {
        self.carrier.map(|carrier| carrier.node)
    }

    /// A whole clip turns every joint of the body, so that each leaves its own rest pose. A partial one turns only those
    /// that it has tracks for, and so stays partial.
    pub fn channels(&self, pair: Pair<'_>, poser: &Poser<'_>) -> Channels {
        let body = self.people.to.body;
        let mut turners = BTreeSet::from_iter(pair.map.0.keys().copied().filter(|&node| pair.is_keyed(node, poser)));
        if self.is_whole {
            turners.extend(body.joints().filter(|joint| pair.map.0.contains_key(joint)));
        } else if self.has_legs {
            turners.extend(body.legs.iter().flat_map(|leg| leg.joints));
        }
        let twists = self.twists.iter().filter(|twist| turners.contains(&twist.rolling)).map(|twist| twist.node);
        turners.extend(Vec::from_iter(twists));

        let is_placed = |source: usize| {
            let is_above_hips = source != self.people.from.body.hips;
            poser.tracks_of(source)[0].is_some() || (is_above_hips && poser.moves(source))
        };
        let travels = self.has_legs || pair.from.tree.lineage(self.people.from.body.hips).any(is_placed);
        let movers = Vec::from_iter(self.carrier().into_iter().chain([body.hips]).filter(|_| travels));
        if self.carrier.is_some() {
            turners.extend(&movers);
        }
        Channels { movers, turners }
    }

    pub fn body(&self) -> &Body {
        self.people.to.body
    }

    /// Poses the target, corrects the lean of its trunk, moves its hips, plants its feet and turns its twist joints.
    pub fn pose(&self, transfer: &Transfer<'_>, source: &Pose) -> Pose {
        let to = transfer.skeletons.pair.to;
        let mut goals = transfer.goals(source);
        if let Some(carrier) = self.carrier {
            goals[carrier.node] = carrier.goal(transfer.alignment, source);
        }
        if self.is_whole {
            let lean = self.lean(transfer, source, &meet_goals(&to.tree, &goals));
            turn_goals(&mut goals, &self.body().spine, lean);
        }

        let hips = self.body().hips;
        let unmoved = meet_goals(&to.tree, &goals);
        goals[hips].position = Some(unmoved.position(hips) + self.shift(transfer.alignment, source, &unmoved));
        let mut pose = meet_goals(&to.tree, &goals);
        if self.has_legs {
            feet::plant(&self.people, transfer.alignment, source, &pose, &mut goals);
            pose = meet_goals(&to.tree, &goals);
        }
        if self.twists.is_empty() {
            return pose;
        }
        for twist in &self.twists {
            goals[twist.node].rotation = Some(twist.rotation(to, &pose));
        }
        meet_goals(&to.tree, &goals)
    }

    /// Two spines that bend alike lean differently if their joints lie at different heights. This is the turn that would
    /// make the target's trunk lean as the source's does, but for how they differ in their neutral poses.
    fn lean(&self, transfer: &Transfer<'_>, source: &Pose, target: &Pose) -> DQuat {
        let Transfer { skeletons: Skeletons { reference, rest, .. }, alignment, .. } = transfer;
        let (from, to) = (self.people.from.body, self.people.to.body);
        let difference_at_rest = to.trunk(rest) - alignment.turn * from.trunk(reference);
        let turn_of_hips = target.rotations[to.hips] * rest.rotations[to.hips].inverse();
        let wanted = alignment.turn * from.trunk(source) + turn_of_hips * difference_at_rest;
        match (to.trunk(target).try_normalize(), wanted.try_normalize()) {
            (Some(pointing), Some(wanted)) => DQuat::from_rotation_arc(pointing, wanted),
            _ => DQuat::IDENTITY,
        }
    }

    /// How far to move a target that has been posed. Along the ground the pelvis goes as the source's does, to scale. Its
    /// height is whatever puts the lower ankle as high as the source's, so that feet meet the ground whatever the lengths
    /// of thigh and shin.
    fn shift(&self, alignment: Alignment, source: &Pose, target: &Pose) -> DVec3 {
        let People { from, to } = &self.people;
        let place = |point| feet::in_target(&self.people, alignment, point);
        let along_ground =
            (place(from.body.pelvis(source)) - to.body.pelvis(target)).reject_from_normalized(alignment.up);
        let ankles = from.body.legs.iter().map(|leg| place(source.position(leg.joints[2])).dot(alignment.up));
        along_ground + alignment.up * (ankles.fold(f64::MAX, f64::min) - to.body.footing(target, alignment.up))
    }
}
