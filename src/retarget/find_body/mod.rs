//! Finding a person in a rig.
//!
//! Only five joints need be known: the hands, the feet and the head. They come from a VRM table, or from names, which agree
//! on those five in all the usual conventions, or else from how the skeleton branches. The hierarchy gives the rest: the hips are
//! where the legs meet, the chest is where the arms do, and a limb is the joints on the way down to its end. Whatever else a
//! VRM table names is taken as it says.

mod branches;
mod limbs;
mod loose;

use branches::Ends;

use super::body::{Body, Lack};
use super::skeleton::Skeleton;
use super::words::{Role, Side};
use crate::Rig;

impl Skeleton {
    pub(super) fn new(rig: &Rig) -> Self {
        let mut skeleton = Self::without_body(rig);
        find(&mut skeleton);
        skeleton
    }
}

/// Gives a skeleton its body, and the tree that goes with that.
fn find(skeleton: &mut Skeleton) {
    let is_flat = loose::hang_limbs(skeleton);
    let ends = ends_in_table(skeleton).map_or_else(|| ends_by_name(skeleton), Ok);
    let named = ends.and_then(|ends| body_from(skeleton, ends, true).ok_or(Lack::Limbs));
    let by_shape = || body_from(skeleton, branches::ends(&skeleton.tree, &skeleton.base)?, false);
    skeleton.body = named.or_else(|lack| by_shape().ok_or(lack));
    if let Ok(body) = skeleton.body.clone() {
        loose::hang_twins(skeleton, &body);
        if is_flat {
            loose::hang_strays(skeleton, &body);
        }
    }
}

fn in_table(skeleton: &Skeleton, side: Side, bone: &str) -> Option<usize> {
    skeleton.rig.humanoid_bone(&format!("{}{bone}", if side == Side::Left { "left" } else { "right" }))
}

fn ends_in_table(skeleton: &Skeleton) -> Option<Ends> {
    let pair = |bone| Some([in_table(skeleton, Side::Left, bone)?, in_table(skeleton, Side::Right, bone)?]);
    Some(Ends { hands: pair("Hand")?, feet: pair("Foot")?, head: skeleton.rig.humanoid_bone("head") })
}

fn ends_by_name(skeleton: &mut Skeleton) -> Result<Ends, Lack> {
    let mut pair = |end, above| {
        let [left, right] = Side::BOTH.map(|side| end_by_name(skeleton, side, end, above));
        Some([left?, right?])
    };
    let hands = pair(Role::Hand, Role::Forearm).ok_or(Lack::Hands)?;
    let feet = pair(Role::Foot, Role::Shin).ok_or(Lack::Feet)?;
    Ok(Ends { hands, feet, head: None })
}

/// A hand or a foot. A limb that stops at the bone `above` ends at that bone's tip, or gets one as far on again.
fn end_by_name(skeleton: &mut Skeleton, side: Side, end: Role, above: Role) -> Option<usize> {
    let Skeleton { tree, words, .. } = &*skeleton;
    // An end hangs from a limb and a trunk, while a control of the same name is near the top.
    let highest = |role, least_depth| {
        let is_it = |&node: &usize| words[node].side == Some(side) && words[node].role() == Some(role);
        tree.order().iter().copied().filter(is_it).find(|&node| tree.lineage(node).nth(least_depth).is_some())
    };
    if let Some(end) = highest(end, 3) {
        return Some(end);
    }
    let bone =
        highest(above, 2).filter(|&bone| tree.parent(bone).is_some_and(|parent| words[parent].side == Some(side)))?;
    match *tree.children(bone) {
        [tip] if tree.children(tip).is_empty() => Some(tip),
        [] => Some(skeleton.add(bone, glam::Vec3::from(tree.rests[bone].translation).as_dvec3())),
        _ => None,
    }
}

/// The joint so named below the chest, or else the end of a short line of joints that is on neither side.
fn head_below(skeleton: &Skeleton, chest: usize) -> Option<usize> {
    const LONGEST_NECK: usize = 3;
    let Skeleton { tree, words, is_joint, .. } = skeleton;
    let is_central = |node: usize| words[node].side.is_none() && !words[node].is_control();
    let is_head = |&node: &usize| is_central(node) && is_joint[node] && words[node].has_any(&["head"]);
    // Rigify goes on numbering the spine.
    let goes_on = |&node: &usize| is_central(node) && words[node].has_any(&["spine", "neck"]);
    let next = |&node: &usize| tree.children(node).iter().copied().find(goes_on);
    let named = tree.subtree(chest).into_iter().skip(1).find(is_head);
    named.or_else(|| std::iter::successors(next(&chest), next).take(LONGEST_NECK).last())
}

fn body_from(skeleton: &Skeleton, Ends { hands, feet, head }: Ends, is_named: bool) -> Option<Body> {
    let Skeleton { rig, tree, words, .. } = skeleton;
    let collar = tree.meeting_of(hands[0], hands[1])?;
    let crotch = tree.meeting_of(feet[0], feet[1])?;
    // A Biped's arms hang from its neck, and its legs from the first joint of its spine.
    let parent_if = |node: usize, word| tree.parent(node).filter(|_| words[node].has_any(&[word]));
    let chest = parent_if(collar, "neck").unwrap_or(collar);
    let waist = tree.meeting_of(collar, crotch)?;
    let by_name = parent_if(waist, "spine").filter(|&node| words[node].has_any(&["pelvis", "hips", "hip"]));
    let hips = rig.humanoid_bone("hips").filter(|&hips| tree.is_within(waist, hips)).or(by_name).unwrap_or(waist);

    // Where a table names some joints of a line, the others only space them.
    let as_listed = |line: Vec<usize>| {
        let is_listed = |&node: &usize| rig.humanoid_bones().iter().any(|&(_, listed)| listed == node);
        let listed = Vec::from_iter(line.iter().copied().filter(is_listed));
        if listed.is_empty() { line } else { listed }
    };
    let neck = head.or_else(|| head_below(skeleton, chest)).and_then(|head| tree.chain(chest, head));
    let arm = |index: usize| limbs::arm(skeleton, &tree.chain(collar, hands[index])?, Side::BOTH[index]);
    let leg = |index: usize| limbs::leg(skeleton, &tree.chain(crotch, feet[index])?, Side::BOTH[index]);
    let mut body = Body {
        hips,
        pelvis: Some(crotch).filter(|&crotch| crotch != hips && !tree.is_within(collar, crotch)),
        spine: as_listed(tree.chain(hips, chest)?),
        neck: as_listed(neck.unwrap_or_default()),
        arms: [arm(0)?, arm(1)?],
        legs: [leg(0)?, leg(1)?],
        is_named,
        is_beast: false,
    };
    // A file with no skin may rest in a frame where a person stoops or sits, so a beast must show itself in some other way.
    let has_beastly_names = words.iter().any(|words| words.has_any(&["tail", "paw", "hoof", "hind"]));
    body.is_beast = body.is_on_all_fours(&skeleton.base) && (skeleton.is_bound || !body.is_named || has_beastly_names);
    Some(body).filter(|body| body.leg(&skeleton.base).is_normal())
}
