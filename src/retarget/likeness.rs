//! Telling whether a clip's keys, taken as they are, would give the right pose on another skeleton with the same names.
//!
//! A file of clips often rests in some frame of them, so this goes only by what no pose changes: the hierarchy, each bone's
//! offset and axes in its parent's space, and the space that the top bones stand in. A *top* bone is one that the clip poses,
//! with no posed ancestor. Each test gives its objection, in words that can follow "retargeted, because".

use glam::{DMat3, DQuat, DVec3, Quat, Vec3};

use super::Retargeting;
use super::people::{DOUBT_OF_AXES, People};
use super::skeleton::Skeleton;
use crate::model::pose::Poser;
use crate::{NodeRef, Rig, Track};

/// Two skeletons differ if their bones do by this share in all, or the spaces that they stand in do.
const MOST_DIFFERENCE: f64 = 0.04;
/// Or if their legs do by this share.
const MOST_LEG_DIFFERENCE: f64 = 0.03;
/// In radians: how far apart a limb's bones may point, and how far they may be rolled where both rigs have skins.
const MOST_SWING: f64 = 0.09;
const MOST_ROLL: f64 = 0.35;
/// Two people stand or face the same way if it is within 60 degrees, of which this is the cosine.
const SAME_WAY: f64 = 0.5;
/// A top bone rests alike in two spaces if it is within this share of its offset, and this many radians.
const ALIKE_OFFSET: f64 = 0.5;
const ALIKE_ROTATION: f32 = 0.8;
/// In lengths of a leg: how much lower a clip's ground may be.
const MOST_DEPTH: f64 = 0.25;

const OTHER_SPACE: &str = "its units or axes differ";
const OTHER_HIERARCHY: &str = "its joints hang together differently";
const OTHER_AXES: &str = "its bones' axes differ";
const OTHER_BONES: &str = "its bones differ in length or direction";

/// For each node of one rig, the node of another that stands for it by name.
pub(super) struct Namesakes {
    nodes: Vec<Option<usize>>,
    /// Whether all that have one rest and hang alike.
    are_alike: bool,
    /// Whether each node, or one below it, has one.
    leads_to_one: Vec<bool>,
}

impl Namesakes {
    pub fn new(from: &Rig, to: &Rig) -> Self {
        let keeps_indices = to.is_renamed_copy_of(from);
        let namesake = |node: usize| match if keeps_indices { node.into() } else { to.counterpart(from, node) } {
            NodeRef::Index(other) => Some(other),
            NodeRef::Name(_) => None,
        };
        let nodes = Vec::from_iter((0..from.nodes().len()).map(namesake));
        let is_alike = |(node, other): (usize, &Option<usize>)| {
            let (own, Some(other)) = (&from.nodes()[node], other.map(|other| &to.nodes()[other])) else { return true };
            own.rest() == other.rest() && own.parent().map(|parent| nodes[parent]) == other.parent().map(Some)
        };
        let mut leads_to_one = Vec::from_iter(nodes.iter().map(Option::is_some));
        for &node in from.order().iter().rev() {
            if let Some(parent) = from.nodes()[node].parent() {
                leads_to_one[parent] |= leads_to_one[node];
            }
        }
        Self { are_alike: nodes.iter().enumerate().all(is_alike), nodes, leads_to_one }
    }

    pub fn of(&self, node: usize) -> Option<usize> {
        *self.nodes.get(node)?
    }

    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.nodes.iter().enumerate().filter_map(|(node, other)| Some((node, (*other)?)))
    }

    /// Whether a clip of these nodes is plainly of the same skeleton, so that nothing more need be looked at.
    pub fn are_the_same_skeleton(&self, keyed: &[usize]) -> bool {
        self.are_alike && keyed.iter().all(|&node| self.of(node).is_some())
    }
}

/// A clip, and the two skeletons that it is between.
#[derive(Clone, Copy)]
struct Case<'a> {
    from: &'a Skeleton,
    to: &'a Skeleton,
    namesakes: &'a Namesakes,
    poser: &'a Poser<'a>,
}

pub(super) fn of_creatures(
    [from, to]: [&Skeleton; 2],
    namesakes: &Namesakes,
    poser: &Poser<'_>,
) -> Option<&'static str> {
    let case = Case { from, to, namesakes, poser };
    let posed = || namesakes.pairs().filter(|&(source, _)| poser.is_keyed(source));
    // A joint at the end of a line that has a position of its own is a prop, which may be held anywhere.
    let is_prop = |source: usize| from.tree.children(source).is_empty() && poser.tracks_of(source)[0].is_some();
    let has_more_than_props = posed().any(|(source, _)| !case.is_top(source) && !is_prop(source));
    let bones = posed().filter(|&(source, _)| !(has_more_than_props && is_prop(source)));
    let objections = [
        (case.placement().is_none(), OTHER_SPACE),
        (case.hangs_otherwise(posed()), OTHER_HIERARCHY),
        (case.have_other_offsets(bones), OTHER_BONES),
        (from.is_bound && to.is_bound && posed().any(|(source, node)| case.is_rolled(source, node)), OTHER_AXES),
    ];
    objections.into_iter().find_map(|(holds, objection)| holds.then_some(objection))
}

pub(super) fn of_people(
    retargeting: &Retargeting,
    namesakes: &Namesakes,
    poser: &Poser<'_>,
    duration: f32,
) -> Option<&'static str> {
    let Retargeting { from, to, map, bodies: Some(bodies), .. } = retargeting else { return None };
    let case = Case { from, to, namesakes, poser };
    let joints = || {
        let pairs = bodies[1].joints().filter_map(|joint| Some((map.source_of(joint)?, joint)));
        pairs.filter(|&(source, joint)| from.is_real(source) && to.is_real(joint))
    };
    let followed = retargeting.followed();
    let would_be_lost = |source: usize| followed[source] && poser.is_keyed(source) && namesakes.of(source).is_none();
    let would_go_astray =
        |(source, joint): (usize, usize)| poser.is_keyed(source) && namesakes.of(source) != Some(joint);
    if joints().any(would_go_astray) || bodies[0].arms.iter().filter_map(|arm| arm.hand).any(would_be_lost) {
        return Some("its joints have other names");
    }
    if case.hangs_otherwise(joints()) {
        return Some(OTHER_HIERARCHY);
    }
    let Some(placement) = case.placement() else { return Some(OTHER_SPACE) };

    let people = People::new([from, to], bodies, poser, duration, &[0.0]);
    let is_modelled = bodies[0].is_modelled_in(&from.base);
    let is_sure = is_modelled && from.is_bound;
    let [source, target] = [&people.from, &people.to];
    let leg = target.body.leg(&to.base);
    let places_hips = from.rig.lineage(source.body.hips).any(|node| poser.tracks_of(node)[0].is_some());
    let legs = placement.x_axis.length() * source.body.leg(&from.base) / leg;
    let depth = target.stance.origin.dot(target.stance.up()) - source.body.footing(&from.base, source.stance.up());
    let is_placed = placement != DMat3::IDENTITY || case.origin_above(source.body.hips) != DVec3::ZERO;

    let differs_in = |axis: DVec3| {
        let as_placed = (placement * (source.stance.frame * axis)).normalize_or_zero();
        as_placed.dot(target.stance.frame * axis) < SAME_WAY
    };
    let stands_otherwise = differs_in(DVec3::Y) || (is_sure && differs_in(DVec3::X));

    let limbs_differ = people.angle_of_bones() > MOST_SWING
        || people.angle_of_axes() > if is_sure { MOST_ROLL } else { DOUBT_OF_AXES };
    // A head, a collar bone or a finger shows its axes only in the pose that it was modelled in, and then roughly.
    let differs = |(source, joint): (usize, usize)| {
        let angle = people.between_axes(source, joint).angle_between(DQuat::IDENTITY);
        poser.is_keyed(source) && angle > if is_sure { DOUBT_OF_AXES } else { 2.0 * DOUBT_OF_AXES }
    };
    let axes_differ = limbs_differ || (is_modelled && joints().any(differs));

    let with_positions =
        joints().filter(|&(source, _)| poser.tracks_of(source)[0].is_some() && source != bodies[0].hips);
    let whole_length: f64 = joints().map(|(_, joint)| offset(&to.rig, joint).length()).sum();
    let objections = [
        (stands_otherwise, "it stands or faces another way"),
        (axes_differ, OTHER_AXES),
        (places_hips && (legs - 1.0).abs() > MOST_LEG_DIFFERENCE, "its legs are of another length"),
        (case.differences(with_positions).0 > MOST_DIFFERENCE * whole_length, OTHER_BONES),
        (places_hips && is_modelled && !is_placed && depth > MOST_DEPTH * leg, "its ground is at another height"),
    ];
    objections.into_iter().find_map(|(holds, objection)| holds.then_some(objection))
}

impl Case<'_> {
    fn is_top(&self, source: usize) -> bool {
        let is_posed = |node: usize| self.poser.is_keyed(node) && self.namesakes.of(node).is_some();
        is_posed(source) && !self.from.rig.lineage(source).skip(1).any(is_posed)
    }

    /// How far the space above a node of the source's is from that above its namesake.
    fn origin_above(&self, source: usize) -> DVec3 {
        let origin = |rig: &Rig, node: usize| {
            rig.nodes()[node].parent().map_or(DVec3::ZERO, |parent| rig.trunks().rest[parent].translation)
        };
        self.namesakes
            .of(source)
            .map_or(DVec3::ZERO, |node| origin(&self.to.rig, node) - origin(&self.from.rig, source))
    }

    /// How the target has been turned and scaled as a whole, against the source. There is no such thing if a top bone's keys
    /// would mean something else there: its space differs, and it does not rest in that space as it does in its own.
    fn placement(&self) -> Option<DMat3> {
        let (from, to) = (&self.from.rig, &self.to.rig);
        let mut placement = DMat3::IDENTITY;
        for (source, node) in self.namesakes.pairs().filter(|&(source, _)| self.is_top(source)) {
            let (given, wanted) = (space_above(from, source), space_above(to, node));
            if size(given - wanted) <= MOST_DIFFERENCE * size(wanted) {
                continue;
            }
            let rotation = |rig: &Rig, node: usize| Quat::from_array(rig.nodes()[node].rest().rotation);
            let is_as_far = offset(from, source).distance(offset(to, node)) <= ALIKE_OFFSET * offset(to, node).length();
            if !is_as_far || rotation(from, source).angle_between(rotation(to, node)) > ALIKE_ROTATION {
                return None;
            }
            placement = wanted * given.inverse();
        }
        placement.is_finite().then_some(placement)
    }

    /// Whether one of these joints hangs from another namesake in the one rig than in the other, or the clip moves a joint
    /// that would be left out with others below it.
    fn hangs_otherwise(&self, mut pairs: impl Iterator<Item = (usize, usize)>) -> bool {
        let mut is_posed = vec![false; self.to.rig.nodes().len()];
        for (source, node) in self.namesakes.pairs() {
            is_posed[node] = self.poser.is_keyed(source);
        }
        let has_other_parent = |(source, node): (usize, usize)| {
            let in_source = self
                .from
                .rig
                .lineage(source)
                .skip(1)
                .filter_map(|above| self.namesakes.of(above))
                .find(|&above| is_posed[above]);
            in_source != self.to.rig.lineage(node).skip(1).find(|&above| is_posed[above])
        };
        let is_missed = |node: usize| {
            self.namesakes.of(node).is_none() && self.namesakes.leads_to_one[node] && self.poser.moves(node)
        };
        pairs.any(has_other_parent) || (0..self.from.rig.nodes().len()).any(is_missed)
    }

    /// How far these bones' offsets differ in all, and their whole length. A top bone's offset says nothing of the skeleton, and
    /// nor does one that the clip changes.
    fn differences(&self, bones: impl Iterator<Item = (usize, usize)>) -> (f64, f64) {
        let is_bone = |&(source, _): &(usize, usize)| {
            !self.is_top(source) && !self.poser.tracks_of(source)[0].is_some_and(slides)
        };
        bones.filter(is_bone).fold((0.0, 0.0), |(difference, length), (source, node)| {
            let (given, wanted) = (offset(&self.from.rig, source), offset(&self.to.rig, node));
            (difference + given.distance(wanted), length + given.length().max(wanted.length()))
        })
    }

    fn have_other_offsets(&self, bones: impl Iterator<Item = (usize, usize)>) -> bool {
        let (difference, length) = self.differences(bones);
        difference > MOST_DIFFERENCE * length
    }

    /// Whether a joint was bound with its bone pointing alike on its parent in both rigs, but rolled otherwise about it.
    fn is_rolled(&self, source: usize, node: usize) -> bool {
        let &[child] = self.to.tree.children(node) else { return false };
        let Some(bone) = Vec3::from(self.to.tree.rests[child].translation).as_dvec3().try_normalize() else {
            return false;
        };
        let local = |skeleton: &Skeleton, node: usize| skeleton.base.local(node, skeleton.rig.nodes()[node].parent()).1;
        let turn = local(self.from, source).inverse() * local(self.to, node);
        !self.is_top(source)
            && (turn * bone).angle_between(bone) < MOST_SWING
            && turn.angle_between(DQuat::IDENTITY) > MOST_ROLL
    }
}

/// Whether a bone's offset changes during a clip.
fn slides(translation: &Track) -> bool {
    let first = Vec3::from_slice(translation.value(0));
    let slack = first.length() * MOST_DIFFERENCE as f32;
    (1..translation.key_count()).any(|key| Vec3::from_slice(translation.value(key)).distance(first) > slack)
}

/// The Frobenius norm.
fn size(axes: DMat3) -> f64 {
    axes.to_cols_array().iter().map(|number| number * number).sum::<f64>().sqrt()
}

fn offset(rig: &Rig, node: usize) -> DVec3 {
    Vec3::from(rig.nodes()[node].rest().translation).as_dvec3()
}

fn space_above(rig: &Rig, node: usize) -> DMat3 {
    rig.nodes()[node].parent().map_or(DMat3::IDENTITY, |parent| rig.trunks().rest[parent].matrix3)
}
