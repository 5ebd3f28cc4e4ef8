//! A rig's effectors: those of the person that is found in it, and those that were added.

use glam::DVec3;

use super::body::{Body, Limb};
use super::skeleton::Skeleton;
use super::stance::Stance;
use crate::error::{Result, error, quoted};
use crate::model::rig::effector::bend_of;
use crate::sorting::Order;
use crate::{Effector, Rig};

/// The shares of the chest, the neck and the head in a look.
const SHARES: [f32; 3] = [0.2, 0.3, 0.5];
const CONE: f32 = 80f32.to_radians();
/// A limb shows its own pole if its middle joint is this share of its length from its line, which is a bend of 10 degrees.
const CLEAR_BEND: f64 = 0.044;

impl Rig {
    /// What [goals](crate::Goal) can move. A goal names one by its index here.
    ///
    /// A person has `head`, `left hand`, `right hand`, `left foot` and `right foot` by itself, as far as its hierarchy allows. Those that
    /// were [added](Self::with_limb) follow. Where one of those has the name or a node of one of the five, or the limits leave no room
    /// for both, the added one counts.
    pub fn effectors(&self) -> &[Effector] {
        self.effectors_or_find(|| {
            let declared = self.declared_effectors();
            let found = if declared.lacks_automatic { Vec::new() } else { of_person(self) };
            let mut all = declared.effectors.clone();
            for effector in &found {
                let is_replaced = all.iter().any(|other| other.name == effector.name);
                if !is_replaced && self.check_can_add(&all, effector).is_ok() {
                    all.push(effector.clone());
                }
            }
            all.order_by_key(|effector| found.iter().position(|own| own.name == effector.name).unwrap_or(found.len()));
            all
        })
    }

    /// The index of the [effector](Self::effectors) with a name.
    ///
    /// # Errors
    /// If there is none. The message lists those that there are.
    pub fn find_effector(&self, name: &str) -> Result<usize> {
        self.effectors().iter().position(|effector| effector.name == name).ok_or_else(|| {
            let names = Vec::from_iter(self.effectors().iter().map(|effector| quoted(&effector.name)));
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            error!(UnknownEffector, "the rig has no effector {}; it has {known}", quoted(name))
        })
    }
}

/// Some may not be fit to add, as where a foot does not hang from its shin.
fn of_person(rig: &Rig) -> Vec<Effector> {
    let skeleton = Skeleton::new(rig);
    let Some(body) = skeleton.body.as_ref().ok().filter(|body| !body.is_beast) else { return Vec::new() };
    let pose = &skeleton.base.matrices;
    let frame = Stance::of_character(body, &skeleton.base).frame;
    let [left, up, forward] = DVec3::AXES.map(|axis| frame * axis);

    let limb = |name: &str, limb: &Limb, is_leg: bool, usual_pole: DVec3, home: DVec3| {
        let [start, middle, end] = limb.joints;
        let joints = [start, middle, limb.hand.unwrap_or(end)];
        let bend = bend_of(joints, pose);
        let shows_pole = bend.length() > CLEAR_BEND && bend.normalize().dot(usual_pole) > -0.5;
        let pole = if shows_pole { bend } else { usual_pole };
        let is_real = joints.iter().all(|&joint| skeleton.is_real(joint));
        is_real.then(|| Effector::limb(name, rig, joints, is_leg, pose, [pole, home]))
    };
    // A limb cannot point straight away from its home. For an arm, that is through its own back.
    let found = [
        Some(neck_of(body))
            .filter(|chain| !chain.is_empty())
            .map(|chain| Effector::aim("head", &chain, pose, forward, CONE)),
        limb("left hand", &body.arms[0], false, -forward, forward + left),
        limb("right hand", &body.arms[1], false, -forward, forward - left),
        limb("left foot", &body.legs[0], true, forward, -up),
        limb("right foot", &body.legs[1], true, forward, -up),
    ];
    found.into_iter().flatten().collect()
}

/// The nodes that a person looks with, and their shares.
fn neck_of(body: &Body) -> Vec<(usize, f32)> {
    let Some((&head, below_head)) = body.neck.split_last() else { return Vec::new() };
    let nodes = [body.spine.last().copied(), below_head.first().copied(), Some(head)];
    nodes.into_iter().zip(SHARES).filter_map(|(node, share)| Some((node?, share))).collect()
}
