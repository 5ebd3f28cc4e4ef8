//! Joints that are *loose*: they do not hang from the joint that carries them.
//!
//! A rig that was made for IK has its feet on its root. A *flat* one, such as the deforming bones of a Rigify rig, has whole
//! limbs there. An MMD model has its skin on *twins* of its legs. Each such joint is hung where it belongs in the skeleton's
//! tree, so that all the rest can take a body for granted. Baking then gives it keys of its position too.

use crate::retarget::body::Body;
use crate::retarget::skeleton::Skeleton;
use crate::retarget::words::{Role, Side};

const ARM: [Role; 4] = [Role::Collar, Role::UpperArm, Role::Forearm, Role::Hand];
const LEG: [Role; 4] = [Role::Thigh, Role::Shin, Role::Foot, Role::Toes];
const HIPS: [&str; 3] = ["hips", "hip", "pelvis"];
const SPINE: [&str; 6] = ["spine", "chest", "torso", "abdomen", "neck", "head"];

/// Joins up each limb by its joints' names, and hangs it from the trunk. It returns whether the rig is flat.
pub(super) fn hang_limbs(skeleton: &mut Skeleton) -> bool {
    let arms = Side::BOTH.map(|side| join(skeleton, side, ARM));
    let legs = Side::BOTH.map(|side| join(skeleton, side, LEG));
    let spine = spine_of(skeleton);
    let Some(&lowest) = spine.first() else { return false };
    let hangs_from_the_top = |skeleton: &Skeleton, joint: usize| {
        skeleton.tree.parent(joint).is_none_or(|parent| parent != lowest && skeleton.tree.is_within(lowest, parent))
    };
    let is_flat = arms.iter().all(|arm| arm.is_some_and(|arm| hangs_from_the_top(skeleton, arm)));
    if !is_flat {
        return false;
    }
    let bones = Vec::from_iter(spine.windows(2).map(|pair| (pair[0], pair[1])));
    for arm in arms.into_iter().flatten() {
        skeleton.hang(arm, nearest_bone(skeleton, &bones, arm).unwrap_or(lowest));
    }
    let hips = skeleton.tree.lineage(lowest).find(|&node| skeleton.words[node].has_any(&HIPS)).unwrap_or(lowest);
    for leg in legs.into_iter().flatten() {
        if !skeleton.tree.is_within(leg, hips) {
            skeleton.hang(leg, hips);
        }
    }
    Side::BOTH.into_iter().for_each(|side| hang_fingers(skeleton, side));
    true
}

/// The highest of these nodes that has the role.
fn highest(skeleton: &Skeleton, nodes: &[usize], side: Side, role: Role) -> Option<usize> {
    nodes
        .iter()
        .copied()
        .find(|&node| skeleton.words[node].side == Some(side) && skeleton.words[node].role() == Some(role))
}

/// Whether nothing above a joint is a part of the body on its side.
fn is_loose(skeleton: &Skeleton, joint: usize) -> bool {
    let words = &skeleton.words;
    skeleton
        .tree
        .lineage(joint)
        .skip(1)
        .all(|above| words[above].side != words[joint].side || words[above].is_control())
}

/// Hangs each loose joint of a limb from the one before, and returns the limb's first.
fn join(skeleton: &mut Skeleton, side: Side, roles: [Role; 4]) -> Option<usize> {
    // A mesh's node may be named after the limb that it shows.
    let is_bare =
        |node: usize| skeleton.tree.children(node).is_empty() && skeleton.tree.rests[node].translation == [0.0; 3];
    let could_be_joint = |&node: &usize| skeleton.is_joint[node] && !is_bare(node);
    let joints = Vec::from_iter(skeleton.tree.order().iter().copied().filter(could_be_joint));
    let mut first = None;
    let mut before: Option<usize> = None;
    for role in roles {
        let below = before.and_then(|before| highest(skeleton, &skeleton.tree.subtree(before), side, role));
        let Some(joint) = below.or_else(|| highest(skeleton, &joints, side, role)) else { continue };
        if let Some(before) = before.filter(|_| is_loose(skeleton, joint)) {
            let is_segment = |&node: &usize| skeleton.words[node].role() == skeleton.words[before].role();
            let last_segment = skeleton.tree.subtree(before).into_iter().rfind(is_segment);
            skeleton.hang(joint, last_segment.unwrap_or(before));
        }
        first = first.or(Some(joint));
        before = Some(joint);
    }
    first
}

fn hang_fingers(skeleton: &mut Skeleton, side: Side) {
    let Some(hand) = highest(skeleton, skeleton.tree.order(), side, Role::Hand) else { return };
    for node in skeleton.tree.order().to_vec() {
        let words = &skeleton.words[node];
        let is_of_hand = words.finger().is_some() || words.has_any(&["palm"]);
        if words.side == Some(side) && is_of_hand && !words.is_control() && is_loose(skeleton, node) {
            skeleton.hang(node, hand);
        }
    }
}

/// The line of joints that are named as a spine's are, from the lowest up.
fn spine_of(skeleton: &Skeleton) -> Vec<usize> {
    let is_of_spine = |&node: &usize| {
        let words = &skeleton.words[node];
        words.side.is_none() && !words.is_control() && skeleton.is_joint[node] && words.has_any(&SPINE)
    };
    let next = |&node: &usize| skeleton.tree.children(node).iter().copied().find(is_of_spine);
    std::iter::successors(skeleton.tree.order().iter().copied().find(is_of_spine), next).collect()
}

/// The start of the bone that passes nearest to a joint.
fn nearest_bone(skeleton: &Skeleton, bones: &[(usize, usize)], joint: usize) -> Option<usize> {
    let distance = |&(start, end): &(usize, usize)| {
        let (bone, offset) = (skeleton.between(start, end), skeleton.between(start, joint));
        let along = offset.dot(bone) / bone.length_squared().max(f64::MIN_POSITIVE);
        offset.distance(bone * along.clamp(0.0, 1.0))
    };
    bones.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).map(|&(start, _)| start)
}

/// Hangs each joint that has the role and the place of a limb's joint from that joint.
pub(super) fn hang_twins(skeleton: &mut Skeleton, body: &Body) {
    let same_place = 0.02 * body.leg(&skeleton.base);
    for joint in body.limbs().flat_map(|limb| limb.joints).chain(body.legs.iter().filter_map(|leg| leg.toes())) {
        let Skeleton { tree, words, is_joint, .. } = &*skeleton;
        let is_twin = |&node: &usize| {
            is_joint[node]
                && skeleton.between(joint, node).length() < same_place
                && words[node].role().is_some()
                && (words[node].side, words[node].role()) == (words[joint].side, words[joint].role())
                && tree.is_within(node, body.hips)
                && !tree.is_within(node, joint)
                && !tree.is_within(joint, node)
        };
        for twin in Vec::from_iter((0..tree.len()).filter(is_twin)) {
            skeleton.hang(twin, joint);
            skeleton.twins.push(twin);
        }
    }
}

/// Hangs the other joints at the top of a flat rig, such as a breast's or a jaw's, from the bones nearest to them.
pub(super) fn hang_strays(skeleton: &mut Skeleton, body: &Body) {
    let trunk = Vec::from_iter([body.hips].into_iter().chain(body.spine.iter().chain(&body.neck).copied()));
    let mut bones = Vec::from_iter(trunk.windows(2).map(|pair| (pair[0], pair[1])));
    // The head and the limbs' ends have no joint after them.
    let head = trunk[trunk.len() - 1];
    bones.insert(0, (head, head));
    for limb in body.limbs() {
        let [upper, lower, end] = limb.joints;
        bones.extend(
            [(end, end), (upper, lower), (lower, end)].into_iter().filter(|&(start, _)| skeleton.is_real(start)),
        );
    }
    let Skeleton { tree, words, is_joint, .. } = &*skeleton;
    let above_hips = Vec::from_iter(tree.lineage(body.hips));
    let is_at_top = |node: usize| tree.parent(node).is_none_or(|parent| above_hips[1..].contains(&parent));
    let is_stray = |&node: &usize| {
        let is_at_origin = skeleton.base.position(node) == skeleton.base.matrix_of(tree.parent(node)).translation;
        is_joint[node] && is_at_top(node) && !above_hips.contains(&node) && !words[node].is_control() && !is_at_origin
    };
    for stray in Vec::from_iter((0..tree.len()).filter(is_stray)) {
        if let Some(bone) = nearest_bone(skeleton, &bones, stray) {
            skeleton.hang(stray, bone);
        }
    }
}
