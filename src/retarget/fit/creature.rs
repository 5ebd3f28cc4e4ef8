//! Fitting skeletons that are not both people, of which nothing is known but which joints follow which.
//!
//! Each joint that follows another is either the end of a *bone*, which starts at the nearest such joint above it, or a
//! *mover*, which travels as the source's does. The bones give the alignment, and those that do not fork are aimed.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};

use super::key::{Key, meet_goals};
use super::matching::swing_bones;
use super::skeletons::{Aims, Alignment, Motion, Pair, Skeletons};
use super::transfer::Transfer;
use crate::Rig;
use crate::model::pose::{Pose, Poser};
use crate::retarget::stance::best_turn;

/// A joint travels if a key is further from its rest position than this share of its bone.
const LEAST_TRAVEL: f32 = 1e-3;

/// How a creature travels.
pub(super) struct Creature {
    /// From the top down.
    pub movers: Vec<usize>,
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

/// Runs the stages.
pub(super) fn fit<'a>(pair: Pair<'a>, motion: Motion<'_>) -> (Transfer<'a>, Creature) {
    let skeletons = Skeletons { pair, reference: Pose::at_rest(pair.from), rest: Pose::at_rest(pair.to) };
    let (bones, movers) = divide(&skeletons, motion.poser);
    let alignment = align(&bones);
    let aims = aims(&bones, &movers);
    let matched = swing_bones(&skeletons, &alignment, &aims);
    (Transfer { skeletons, alignment, aims, matched }, Creature { movers })
}

/// Divides the joints that follow into the ends of bones and the movers. A mover has no such joint above it, or follows
/// one that carries the source about.
fn divide(skeletons: &Skeletons<'_>, poser: &Poser<'_>) -> (Vec<Bone>, Vec<usize>) {
    let Skeletons { pair: Pair { from, to, map }, reference, rest } = skeletons;
    let (mut bones, mut movers) = (Vec::new(), Vec::new());
    for &end in to.order() {
        let Some(source_end) = map.source_of(end) else { continue };
        let above = to.lineage(end).skip(1).find_map(|start| Some((start, map.source_of(start)?)));
        let carries_source = is_on_trunk(from, source_end) && travels(from, poser, source_end);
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
    Alignment { of_clip: turn, of_reference: turn, scale, up: DVec3::Y }
}

/// A joint is aimed if just one bone starts at it. A mover is the top of a skeleton, and points nowhere.
fn aims(bones: &[Bone], movers: &[usize]) -> Aims {
    let mut ends_by_start = BTreeMap::<usize, Vec<usize>>::new();
    for bone in bones {
        ends_by_start.entry(bone.start).or_default().push(bone.end);
    }
    let mut aims = Aims::new();
    for (start, ends) in ends_by_start {
        if ends.len() == 1 && !movers.contains(&start) {
            aims.insert(start, ends[0]);
        }
    }
    aims
}

impl Creature {
    /// Each mover goes as far from its rest position as the joint that it follows does, to scale.
    pub fn key(&self, transfer: &Transfer<'_>, source: &Pose) -> Key {
        let Transfer { skeletons: Skeletons { pair, reference, rest }, alignment, .. } = transfer;
        let mut goals = transfer.goals(source);
        for &mover in &self.movers {
            if let Some(joint) = pair.map.source_of(mover) {
                let travel = alignment.of_clip * (source.position(joint) - reference.position(joint));
                goals[mover].position = Some(rest.position(mover) + alignment.scale * travel);
            }
        }
        meet_goals(pair.to, &goals).key
    }
}
