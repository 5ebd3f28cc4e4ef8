//! Fitting skeletons that are not both people, of which nothing is known but which joints follow which.
//!
//! Each joint that follows another is either the end of a *bone*, which starts at the nearest such joint above it, or a
//! *mover*, which travels as the source's does. The bones give the alignment, and those that do not fork are *aimed*. A
//! *swing* is the least rotation that makes a bone point another way, so it adds no twist. Swinging each aimed bone of the
//! target to point as the source's does gives the matched pose.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3, Vec3};

use super::Channels;
use super::goals::meet_goals;
use super::skeletons::{Aims, Alignment, Motion, Pair, Skeletons};
use super::transfer::Transfer;
use crate::Rig;
use crate::model::pose::{Pose, Poser};
use crate::retarget::axes::best_turn;

/// Two bones lie alike in their parents' axes if the cosine between them is above this.
const ALIKE: f64 = 0.985;
/// A joint travels if a key is further from its rest position than this share of its bone.
const LEAST_TRAVEL: f32 = 1e-3;

/// How a creature travels.
pub(super) struct Creature {
    /// From the top down.
    movers: Vec<usize>,
}

/// A bone of the target, and the source's that it follows.
struct Bone {
    /// The target's joints at its ends.
    start: usize,
    end: usize,
    /// From its start to its end, in the source's reference pose and in the target's rest pose.
    in_source: DVec3,
    in_target: DVec3,
}

pub(super) fn fit<'a>(pair: Pair<'a>, motion: Motion<'_>) -> (Transfer<'a>, Creature) {
    let reference = borrowed_pose(pair, motion.poser).unwrap_or_else(|| pair.from.base.clone());
    let skeletons = Skeletons { pair, reference, rest: pair.to.base.clone() };
    let (bones, movers) = divide(&skeletons, motion.poser);
    let alignment = align(&bones);
    let aims = aims(pair, &bones, &movers, motion.poser);
    let matched = swing_bones(&skeletons, &alignment, &aims);
    (Transfer { skeletons, alignment, aims, matched }, Creature { movers })
}

/// A file with no skin may rest in any frame of its clip. If its bones lie in their parents' axes as the target's do, the
/// two rigs were built alike, and the target's base pose is the source's too.
fn borrowed_pose(Pair { from, to, map }: Pair<'_>, poser: &Poser<'_>) -> Option<Pose> {
    if from.is_bound || from.tree.len() > from.rig.nodes().len() {
        return None;
    }
    let mut locals = Vec::from_iter(from.rig.nodes().iter().map(|node| node.rest()));
    for (&node, link) in map.0.iter().filter(|(_, link)| poser.is_keyed(link.source)) {
        let (source_parent, parent) = (from.rig.nodes()[link.source].parent(), to.tree.parent(node));
        let (offset, rotation) = to.base.local(node, parent);
        let is_top = from.rig.lineage(link.source).skip(1).all(|above| !poser.is_keyed(above));
        let is_alike = if is_top {
            from.base.rotation_of(source_parent).dot(to.base.rotation_of(parent)).abs() > ALIKE
        } else {
            let own = Vec3::from(locals[link.source].translation).as_dvec3();
            travels(&from.rig, poser, link.source) || own.dot(offset) >= ALIKE * own.length() * offset.length()
        };
        is_alike.then(|| locals[link.source].rotation = rotation.as_quat().into())?;
    }
    Some(Pose::new(&from.rig, |node| locals[node]))
}

/// Divides the joints that follow into the ends of bones and the movers. A mover has no such joint above it, or follows
/// one that carries the source about.
fn divide(skeletons: &Skeletons<'_>, poser: &Poser<'_>) -> (Vec<Bone>, Vec<usize>) {
    let Skeletons { pair: Pair { from, to, map }, reference, rest } = skeletons;
    let (mut bones, mut movers) = (Vec::new(), Vec::new());
    for &end in to.tree.order() {
        let Some(source_end) = map.source_of(end) else { continue };
        let above = to.tree.lineage(end).skip(1).find_map(|start| Some((start, map.source_of(start)?)));
        let carries_source = is_on_trunk(&from.rig, source_end) && travels(&from.rig, poser, source_end);
        match above {
            Some((start, source_start)) if !carries_source => bones.push(Bone {
                start,
                end,
                in_source: reference.position(source_end) - reference.position(source_start),
                in_target: rest.position(end) - rest.position(start),
            }),
            _ => movers.push(end),
        }
    }
    (bones, movers)
}

/// Whether a node lies on the line from the top of its skeleton to the hips.
fn is_on_trunk(rig: &Rig, node: usize) -> bool {
    let trunks = rig.trunks();
    let Some(owner) = trunks.owners[node] else { return false };
    let trunk = &trunks.all[owner];
    trunk.down_to_hips().contains(&node)
}

/// Whether the clip takes a node from its rest position.
fn travels(rig: &Rig, poser: &Poser<'_>, node: usize) -> bool {
    let [Some(translation), ..] = poser.tracks_of(node) else { return false };
    let rest = Vec3::from(rig.nodes()[node].rest().translation);
    let strays = |key| Vec3::from_slice(translation.value(key)).distance(rest) > LEAST_TRAVEL * rest.length();
    (0..translation.key_count()).any(strays)
}

/// The rotation that best lays the source's bones along the target's, and the ratio of their whole lengths.
fn align(bones: &[Bone]) -> Alignment {
    let source_length: f64 = bones.iter().map(|bone| bone.in_source.length()).sum();
    let target_length: f64 = bones.iter().map(|bone| bone.in_target.length()).sum();
    let scale = if source_length > 0.0 && target_length > 0.0 { target_length / source_length } else { 1.0 };
    let directions: Vec<_> = bones.iter().map(|bone| (bone.in_source, bone.in_target)).collect();
    let turn = best_turn(&directions);
    Alignment { turn, scale, up: DVec3::Y }
}

/// A joint is aimed if just one bone starts at it. A mover is the top of a skeleton, and points nowhere. Nor is a
/// bone aimed whose end has a translation of its own.
fn aims(pair: Pair<'_>, bones: &[Bone], movers: &[usize], poser: &Poser<'_>) -> Aims {
    let slides = |end: usize| pair.map.source_of(end).is_some_and(|source| travels(&pair.from.rig, poser, source));
    let mut ends_by_start = BTreeMap::<usize, Vec<usize>>::new();
    for bone in bones {
        ends_by_start.entry(bone.start).or_default().push(bone.end);
    }
    let mut aims = Aims::new();
    for (start, ends) in ends_by_start {
        if ends.len() == 1 && !movers.contains(&start) && !slides(ends[0]) {
            aims.insert(start, ends[0]);
        }
    }
    aims
}

/// The matched pose, from the top down. A joint that is not aimed goes with its parent.
fn swing_bones(skeletons: &Skeletons<'_>, alignment: &Alignment, aims: &Aims) -> Vec<DQuat> {
    let tree = &skeletons.pair.to.tree;
    let mut swings = vec![DQuat::IDENTITY; tree.len()];
    for &node in tree.order() {
        let inherited = tree.parent(node).map_or(DQuat::IDENTITY, |parent| swings[parent]);
        let swing_to = |&child: &usize| {
            let wanted = alignment.turn * skeletons.source_bone(&skeletons.reference, node, child)?;
            let pointing = inherited * skeletons.target_bone(node, child)?;
            Some((DQuat::from_rotation_arc(pointing, wanted) * inherited).normalize())
        };
        swings[node] = aims.get(&node).and_then(swing_to).unwrap_or(inherited);
    }
    swings.iter().zip(&skeletons.rest.rotations).map(|(&swing, &at_rest)| swing * at_rest).collect()
}

impl Creature {
    /// A clip with tracks for most joints turns them all, so that each leaves its own rest pose. Any other stays partial.
    pub fn channels(&self, pair: Pair<'_>, poser: &Poser<'_>) -> Channels {
        let all = || pair.map.0.keys().copied();
        let keyed = std::collections::BTreeSet::from_iter(all().filter(|&node| pair.is_keyed(node, poser)));
        let is_placed = |&mover: &usize| {
            let own = pair.map.source_of(mover);
            let places =
                |source: usize| poser.tracks_of(source)[0].is_some() || (Some(source) != own && poser.moves(source));
            pair.drivers_of(mover).into_iter().any(places)
        };
        let is_below_keyed = |&node: &usize| pair.to.tree.lineage(node).any(|above| keyed.contains(&above));
        let is_whole = 2 * keyed.len() > all().len();
        Channels {
            movers: self.movers.iter().copied().filter(is_placed).collect(),
            turners: if is_whole { all().filter(is_below_keyed).collect() } else { keyed.clone() },
        }
    }

    /// Each mover goes as far from its rest position as the joint that it follows does, to scale.
    pub fn pose(&self, transfer: &Transfer<'_>, source: &Pose) -> Pose {
        let Transfer { skeletons: Skeletons { pair, reference, rest }, alignment, .. } = transfer;
        let mut goals = transfer.goals(source);
        for &mover in &self.movers {
            if let Some(joint) = pair.map.source_of(mover) {
                let travel = alignment.turn * (source.position(joint) - reference.position(joint));
                goals[mover].position = Some(rest.position(mover) + alignment.scale * travel);
            }
        }
        meet_goals(&pair.to.tree, &goals)
    }
}
