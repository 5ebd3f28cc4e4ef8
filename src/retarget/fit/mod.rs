//! Fitting one skeleton's motion to another's.
//!
//! All is done in model space, so bone axes never matter. The source is seen in a *reference pose*, its rest pose if that
//! will do. The target is turned to stand and face the same way, and its limbs are swung to point as the source's do, which
//! takes a T pose to an A pose. From then on each joint turns from that pose as its source turns from the reference. The
//! bones of limbs are also aimed at every key, in case joints between them bend.

mod carrier;

use std::collections::BTreeMap;

use glam::{DAffine3, DQuat, DVec3, Quat, Vec3};

use super::body::Body;
use super::map::Map;
use super::stance::{best_turn, frame, glances, nearest_axis};
use crate::Rig;
use crate::model::pose::{Pose, Poser};
use carrier::Carrier;

/// Feet rest flat unless the legs rest further than this apart from the other skeleton's: 12 degrees.
const MOST_SPLAY: f64 = 0.21;
/// A skeleton rests on the ground if its ankles' height is within this, in lengths of a leg.
const ANKLE_HEIGHTS: std::ops::Range<f64> = -0.1..0.45;

pub(super) struct Pair<'a> {
    pub from: &'a Rig,
    pub to: &'a Rig,
    pub map: &'a Map,
    pub bodies: Option<&'a [Body; 2]>,
}

pub(super) struct Fit<'a> {
    pair: Pair<'a>,
    reference: Pose,
    rest: Pose,
    /// From the source's model space to the target's, in the clip and in the reference pose.
    turn: DQuat,
    reference_turn: DQuat,
    scale: f64,
    /// The target's up.
    pub up: DVec3,
    /// The target's rotations when it is posed as the reference is.
    posed: Vec<DQuat>,
    /// For each joint that is aimed, the one that it points to.
    aims: BTreeMap<usize, usize>,
    /// The joints that are moved as well as turned, from the top down.
    pub movers: Vec<usize>,
    /// The node above a person's hips that takes the clip's root motion, if both have one. It is the first of the movers.
    pub carrier: Option<Carrier>,
    /// The height of the source's ankles when it stands.
    floor: f64,
}

/// One key of the target.
pub(super) struct Key {
    /// Every node's, in its parent's space.
    pub rotations: Vec<DQuat>,
    pub translations: Vec<DVec3>,
}

impl<'a> Fit<'a> {
    /// `times` are those of the keys to be made, and `root` is the clip's.
    pub fn new(pair: Pair<'a>, poser: &Poser<'_>, times: &[f32], root: Option<usize>) -> Self {
        let (reference, rest) = (Pose::at_rest(pair.from), Pose::at_rest(pair.to));
        let (turn, posed, aims, movers) = (DQuat::IDENTITY, rest.rotations.clone(), BTreeMap::new(), Vec::new());
        let mut fit = Self {
            pair,
            reference,
            rest,
            turn,
            reference_turn: turn,
            scale: 1.0,
            up: DVec3::Y,
            posed,
            aims,
            movers,
            carrier: None,
            floor: 0.0,
        };
        match fit.pair.bodies {
            Some(bodies) => {
                fit.fit_people(bodies, poser, times);
                let Pair { from, to, map, .. } = fit.pair;
                fit.carrier = Carrier::find([from, to], bodies, map, (poser, root), &fit.rest);
                fit.movers.splice(..0, fit.carrier.map(|carrier| carrier.node));
            }
            None => fit.fit_creatures(poser),
        }
        fit
    }

    fn fit_people(&mut self, [from, to]: &[Body; 2], poser: &Poser<'_>, times: &[f32]) {
        let duration = times.last().copied().unwrap_or_default();
        // Some captures rest with every bone along one axis. Their straightest frame must then do, as the first often is.
        let is_beast = to.upright(&self.rest).is_none();
        let mut is_at_rest = true;
        if from.upright(&self.reference).is_none()
            && !is_beast
            && let Some(standing) = glances(poser, duration).find(|pose| from.upright(pose).is_some())
        {
            (self.reference, is_at_rest) = (standing, false);
        }
        let reference_up = from.up(&self.reference);
        let up = from.up_in(glances(poser, duration)).unwrap_or(reference_up);
        self.up = to.up(&self.rest);
        let wanted = frame(self.up, to.left(&self.rest));
        let left = from.left(&self.reference);
        self.reference_turn = wanted * frame(reference_up, left).inverse();
        let heading = if nearest_axis(left).dot(up) == 0.0 { left } else { from.left(&poser.at(0.0)) };
        self.turn = wanted * frame(up, heading).inverse();

        let leg = from.leg(&self.reference);
        self.scale = to.leg(&self.rest) / leg;
        self.floor = from.footing(&self.reference, up);
        if !(is_at_rest && up == reference_up && ANKLE_HEIGHTS.contains(&(self.floor / leg))) {
            self.floor = times.iter().map(|&time| from.footing(&poser.at(time), up)).fold(f64::MAX, f64::min);
        }
        self.movers = vec![to.hips];

        for [upper, lower, end] in to.arms.iter().chain(&to.legs).map(|limb| limb.joints) {
            self.aims.extend([(upper, lower), (lower, end)]);
        }
        self.swing_to_reference();
        for [hip, _, ankle] in to.legs.iter().map(|leg| leg.joints) {
            let splay = self
                .swing(hip, ankle, DQuat::IDENTITY)
                .filter(|splay| splay.angle_between(DQuat::IDENTITY) > MOST_SPLAY);
            for &node in self
                .pair
                .to
                .order()
                .iter()
                .filter(|&&node| self.pair.to.lineage(node).take(4).any(|above| above == ankle))
            {
                self.posed[node] = splay.unwrap_or_default() * self.rest.rotations[node];
            }
        }
    }

    fn fit_creatures(&mut self, poser: &Poser<'_>) {
        let Pair { from, to, map, .. } = self.pair;
        let travels = |source: usize| {
            let rest = Vec3::from(from.nodes()[source].rest().translation);
            let strays = |value: &[f32]| Vec3::from_slice(value).distance(rest) > 1e-3 * rest.length();
            poser.tracks_of(source)[0].is_some_and(|track| (0..track.key_count()).any(|key| strays(track.value(key))))
        };
        let trunks = from.trunks();
        let is_on_trunk = |source: usize| {
            trunks.owners[source]
                .is_some_and(|owner| trunks.all[owner].nodes[..trunks.all[owner].to_hips].contains(&source))
        };

        let (mut bones, mut children) = (Vec::<(DVec3, DVec3)>::new(), BTreeMap::<usize, Vec<usize>>::new());
        for (node, source) in to.order().iter().filter_map(|&node| Some((node, map.source_of(node)?))) {
            match to.lineage(node).skip(1).find_map(|above| Some((above, map.source_of(above)?))) {
                Some((above, source_above)) if !(is_on_trunk(source) && travels(source)) => {
                    let bone = self.rest.position(node) - self.rest.position(above);
                    bones.push((self.reference.position(source) - self.reference.position(source_above), bone));
                    children.entry(above).or_default().push(node);
                }
                _ => self.movers.push(node),
            }
        }
        let (given, wanted): (f64, f64) =
            bones.iter().fold((0.0, 0.0), |(given, wanted), (from, to)| (given + from.length(), wanted + to.length()));
        self.scale = if given > 0.0 && wanted > 0.0 { wanted / given } else { 1.0 };
        self.turn = best_turn(&bones);
        self.reference_turn = self.turn;
        // The top of a skeleton is not a bone, and points nowhere.
        let only_child = |(&node, children): (&usize, &Vec<usize>)| {
            if let [child] = children[..] { Some((node, child)) } else { None }
        };
        self.aims = children.iter().filter_map(only_child).filter(|(node, _)| !self.movers.contains(node)).collect();
        self.swing_to_reference();
    }

    /// The least turn that, after `so_far`, makes the target's bone at rest point as the reference's does.
    fn swing(&self, node: usize, child: usize, so_far: DQuat) -> Option<DQuat> {
        let wanted = self.reference_turn * self.source_bone(&self.reference, node, child)?;
        let own = (self.rest.position(child) - self.rest.position(node)).try_normalize()?;
        Some(DQuat::from_rotation_arc(so_far * own, wanted) * so_far)
    }

    /// The direction between the joints that two of the target's follow.
    fn source_bone(&self, pose: &Pose, node: usize, child: usize) -> Option<DVec3> {
        (pose.position(self.pair.map.source_of(child)?) - pose.position(self.pair.map.source_of(node)?)).try_normalize()
    }

    /// A joint that is not aimed goes with its parent.
    fn swing_to_reference(&mut self) {
        let to = self.pair.to;
        let mut swings = vec![DQuat::IDENTITY; to.nodes().len()];
        for &node in to.order() {
            let so_far = to.nodes()[node].parent().map_or(DQuat::IDENTITY, |parent| swings[parent]);
            swings[node] = self.aims.get(&node).and_then(|&child| self.swing(node, child, so_far)).unwrap_or(so_far);
            self.posed[node] = swings[node] * self.rest.rotations[node];
        }
    }

    /// A joint's rotation in model space, if it follows one of the source's.
    fn rotation(&self, node: usize, source: &Pose) -> Option<DQuat> {
        let link = self.pair.map.0.get(&node)?;
        let change = |joint: usize| source.rotations[joint] * self.reference.rotations[joint].inverse();
        let change =
            link.blend.map_or(change(link.source), |(other, share)| change(link.source).slerp(change(other), share));
        let rotation = self.turn * change * self.reference_turn.inverse() * self.posed[node];
        let aim = |&child: &usize| {
            let bone = (self.rest.position(child) - self.rest.position(node)).try_normalize()?;
            let pointing = rotation * (self.rest.rotations[node].inverse() * bone);
            Some(DQuat::from_rotation_arc(pointing.normalize(), self.turn * self.source_bone(source, node, child)?))
        };
        Some((self.aims.get(&node).and_then(aim).unwrap_or_default() * rotation).normalize())
    }

    pub fn key(&self, source: &Pose) -> Key {
        let (key, posed) = self.pose(source, DQuat::IDENTITY);
        let Some(bodies @ [_, body]) = self.pair.bodies else { return key };
        let (mut key, posed) = self.pose(source, self.lean(bodies, source, &posed));
        let shift = self.shift(bodies, source, &posed);
        key.translations[body.hips] += above(self.pair.to, &posed, body.hips).0.inverse().transform_vector3(shift);
        if let Some(carrier) = self.carrier {
            let motion = self.ground_motion(carrier.source, source);
            carrier.carry(self.pair.to, &self.rest, motion, &mut key.rotations, &mut key.translations);
        }
        key
    }

    /// How far one of the source's nodes has turned about the vertical and gone along the ground, in the target's space.
    fn ground_motion(&self, node: usize, source: &Pose) -> (DQuat, DVec3) {
        let turn =
            self.turn * source.rotations[node] * (self.reference_turn * self.reference.rotations[node]).inverse();
        let heading = turn.xyz().project_onto_normalized(self.up).extend(turn.w).normalize_or(glam::DVec4::W);
        let travel = self.turn * source.position(node) - self.reference_turn * self.reference.position(node);
        (DQuat::from_vec4(heading), self.scale * travel.reject_from_normalized(self.up))
    }

    /// Two spines that bend alike lean differently if their joints lie at different heights. This is the turn that would
    /// make the target's trunk lean as the source's does, but for how they differ at rest.
    fn lean(&self, [from, to]: &[Body; 2], source: &Pose, posed: &Pose) -> DQuat {
        let at_rest = to.trunk(&self.rest) - self.reference_turn * from.trunk(&self.reference);
        let hips = posed.rotations[to.hips] * self.rest.rotations[to.hips].inverse();
        let wanted = (self.turn * from.trunk(source) + hips * at_rest).try_normalize();
        wanted
            .zip(to.trunk(posed).try_normalize())
            .map(|(wanted, own)| DQuat::from_rotation_arc(own, wanted))
            .unwrap_or_default()
    }

    /// The target's pose, with `lean` added to a person's spine. A person is left standing where they rest.
    fn pose(&self, source: &Pose, lean: DQuat) -> (Key, Pose) {
        let spine = self.pair.bodies.map_or(&[][..], |[_, body]| &body.spine);
        let to = self.pair.to;
        let rests = || to.nodes().iter().map(|node| node.rest());
        let mut key = Key {
            rotations: rests().map(|rest| Quat::from_array(rest.rotation).as_dquat()).collect(),
            translations: rests().map(|rest| Vec3::from(rest.translation).as_dvec3()).collect(),
        };
        let mut posed = Pose { matrices: self.rest.matrices.clone(), rotations: self.rest.rotations.clone() };
        for &node in to.order() {
            let (above, above_rotation) = above(to, &posed, node);
            if let Some(rotation) = self.rotation(node, source) {
                let rotation = if spine.contains(&node) { lean * rotation } else { rotation };
                key.rotations[node] = above_rotation.inverse() * rotation;
            }
            if let Some(joint) =
                self.pair.map.source_of(node).filter(|_| self.pair.bodies.is_none() && self.movers.contains(&node))
            {
                let travel = self.turn * (source.position(joint) - self.reference.position(joint));
                key.translations[node] =
                    above.inverse().transform_point3(self.rest.position(node) + self.scale * travel);
            }
            let scale = Vec3::from(to.nodes()[node].rest().scale).as_dvec3();
            posed.matrices[node] =
                above * DAffine3::from_scale_rotation_translation(scale, key.rotations[node], key.translations[node]);
            posed.rotations[node] = above_rotation * key.rotations[node];
        }
        (key, posed)
    }

    /// How far to move a person who has been posed where they rest. Along the ground the pelvis goes as the source's does,
    /// to scale. Its height is whatever puts the lower ankle as high as the source's, so that feet meet the ground whatever
    /// the lengths of thigh and shin.
    fn shift(&self, [from, to]: &[Body; 2], source: &Pose, posed: &Pose) -> DVec3 {
        let travel = self.turn * from.pelvis(source) - self.reference_turn * from.pelvis(&self.reference);
        let along = (to.pelvis(&self.rest) + self.scale * travel - to.pelvis(posed)).reject_from_normalized(self.up);
        let lift = self.scale * (from.footing(source, self.turn.inverse() * self.up) - self.floor);
        along + self.up * (to.footing(&self.rest, self.up) + lift - to.footing(posed, self.up))
    }
}

/// The matrix and the rotation of a node's parent.
fn above(rig: &Rig, pose: &Pose, node: usize) -> (DAffine3, DQuat) {
    rig.nodes()[node].parent().map(|parent| (pose.matrices[parent], pose.rotations[parent])).unwrap_or_default()
}
