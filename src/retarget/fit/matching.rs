//! Posing the target as the source is posed in its reference.
//!
//! A *swing* is the least rotation that makes a bone point another way, so it adds no twist. Swinging each aimed bone of
//! the target to point as the source's does takes a T pose to an A pose, or the other way. The result is the *matched
//! pose*: a rotation in model space for each of the target's nodes.

use glam::DQuat;

use super::skeletons::{Aims, Alignment, Skeletons};
use crate::retarget::body::Body;

/// Feet rest flat unless the legs rest further than this apart from the other skeleton's: 12 degrees.
const MOST_SPLAY: f64 = 0.21;
/// A foot is its ankle and what lies below that, to this many joints in all.
const FOOT_DEPTH: usize = 4;

/// The matched pose, from the top down. A joint that is not aimed goes with its parent.
pub(super) fn swing_bones(skeletons: &Skeletons<'_>, alignment: &Alignment, aims: &Aims) -> Vec<DQuat> {
    let to = skeletons.pair.to;
    let mut swings = vec![DQuat::IDENTITY; to.nodes().len()];
    for &node in to.order() {
        let inherited = to.nodes()[node].parent().map_or(DQuat::IDENTITY, |parent| swings[parent]);
        let aimed = aims.get(&node).and_then(|&child| swing(skeletons, alignment, node, child, inherited));
        swings[node] = aimed.unwrap_or(inherited);
    }
    swings.iter().zip(&skeletons.rest.rotations).map(|(&swing, &at_rest)| swing * at_rest).collect()
}

/// A matched pose with a person's feet put back as they rest.
///
/// Both skeletons rest with their soles on the ground, so a foot must not tilt with its shin's swing. Only where the whole
/// legs are splayed differently does it go with the leg.
pub(super) fn level_feet(
    skeletons: &Skeletons<'_>,
    alignment: &Alignment,
    body: &Body,
    mut matched: Vec<DQuat>,
) -> Vec<DQuat> {
    let to = skeletons.pair.to;
    for leg in &body.legs {
        let [hip, _, ankle] = leg.joints;
        let splay = swing(skeletons, alignment, hip, ankle, DQuat::IDENTITY);
        let tilt = splay.filter(|splay| splay.angle_between(DQuat::IDENTITY) > MOST_SPLAY).unwrap_or(DQuat::IDENTITY);
        for &node in to.order() {
            let is_in_foot = to.lineage(node).take(FOOT_DEPTH).any(|above| above == ankle);
            if is_in_foot {
                matched[node] = tilt * skeletons.rest.rotations[node];
            }
        }
    }
    matched
}

/// `inherited`, and then the swing that makes the target's bone from `node` to `child` point as the reference's does.
fn swing(
    skeletons: &Skeletons<'_>,
    alignment: &Alignment,
    node: usize,
    child: usize,
    inherited: DQuat,
) -> Option<DQuat> {
    let wanted = alignment.of_reference * skeletons.source_bone(&skeletons.reference, node, child)?;
    let pointing = inherited * skeletons.target_bone(node, child)?;
    Some(DQuat::from_rotation_arc(pointing, wanted) * inherited)
}
