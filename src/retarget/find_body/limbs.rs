//! Telling the joints of an arm or a leg apart, given the line of them from the trunk to its end.

use super::in_table;
use crate::retarget::body::{Digit, Limb};
use crate::retarget::skeleton::Skeleton;
use crate::retarget::words::{Role, Side};

const FINGER_JOINTS: usize = 3;

pub(super) fn arm(skeleton: &Skeleton, line: &[usize], side: Side) -> Option<Limb> {
    let limb = limb(skeleton, line, side, "Arm")?;
    let [shoulder, _, wrist] = limb.joints;
    let above = &line[..line.iter().position(|&joint| joint == shoulder)?];
    let listed = in_table(skeleton, side, "Shoulder").filter(|joint| above.contains(joint));
    // A joint at the shoulder itself has no bone.
    let least_length = 0.01 * limb.bone(&skeleton.base, 0).length();
    let has_bone = |&joint: &usize| skeleton.between(joint, shoulder).length() > least_length;
    let base = listed.or_else(|| above.iter().copied().rfind(has_bone));
    let digits = Vec::from_iter((0..5).map(|number| finger(skeleton, wrist, side, number)));
    let is_hand = |&joint: &usize| {
        let mut fingers = digits.iter().skip(1).flat_map(|finger| &finger.joints);
        skeleton.words[joint].role() == Some(Role::Hand)
            && fingers.all(|&finger| skeleton.tree.is_within(finger, joint))
    };
    let hand = skeleton.tree.children(wrist).iter().copied().find(is_hand);
    Some(Limb { base, hand, digits, ..limb })
}

pub(super) fn leg(skeleton: &Skeleton, line: &[usize], side: Side) -> Option<Limb> {
    let limb = limb(skeleton, line, side, "Leg")?;
    let foot = limb.joints[2];
    let named = || {
        skeleton.tree.subtree(foot).into_iter().skip(1).find(|&node| skeleton.words[node].role() == Some(Role::Toes))
    };
    let only_child = || if let [child] = *skeleton.tree.children(foot) { Some(child) } else { None };
    let toes = in_table(skeleton, side, "Toes").or_else(named).or_else(only_child);
    Some(Limb { digits: vec![Digit { in_palm: None, joints: Vec::from_iter(toes) }], ..limb })
}

/// A limb with no collar bone and no digits. `kind` is its word in a VRM table.
fn limb(skeleton: &Skeleton, line: &[usize], side: Side, kind: &str) -> Option<Limb> {
    let (&end, above) = line.split_last()?;
    let listed =
        in_table(skeleton, side, &format!("Upper{kind}")).zip(in_table(skeleton, side, &format!("Lower{kind}")));
    let listed = listed.filter(|&(upper, lower)| above.contains(&upper) && above.contains(&lower));
    let (upper, lower) = match (listed, &main_joints(skeleton, line)[..]) {
        (Some(pair), _) => pair,
        (None, &[upper, lower] | &[_, upper, lower]) => (upper, lower),
        (None, joints) => most_even_pair(skeleton, joints, end)?,
    };
    let segments_of = |start, end| skeleton.tree.chain(start, end)?.split_last().map(|(_, segments)| segments.to_vec());
    let segments = [segments_of(upper, lower)?, segments_of(lower, end)?];
    let twists = [twists_beside(skeleton, upper, line), twists_beside(skeleton, lower, line)];
    Some(Limb { base: None, joints: [upper, lower, end], segments, twists, hand: None, digits: Vec::new() })
}

/// The joints above a line's end that start a bone of their own.
fn main_joints(skeleton: &Skeleton, line: &[usize]) -> Vec<usize> {
    /// The cosine of 25 degrees.
    const IN_LINE: f64 = 0.9;
    let words = &skeleton.words;
    // A segment has the name of the bone that it lies along. A joint that only spaces a limb from the trunk may have the
    // limb's name too, but its bone points elsewhere.
    let is_segment = |index: usize| {
        let [before, joint, after] = [line[index - 1], line[index], line[index + 1]];
        let [into, out_of] =
            [(before, joint), (joint, after)].map(|(from, to)| skeleton.between(from, to).normalize_or_zero());
        words[joint].side.is_some() && words[joint].letters() == words[before].letters() && into.dot(out_of) > IN_LINE
    };
    let above = 0..line.len() - 1;
    let is_main = |&index: &usize| !(words[line[index]].is_accessory() || (index > 0 && is_segment(index)));
    let main = Vec::from_iter(above.clone().filter(is_main).map(|index| line[index]));
    if main.len() < 2 { line[above].into() } else { main }
}

/// A limb's two bones are of about one length, and are most of it. Of two joints in one place, it takes the later.
fn most_even_pair(skeleton: &Skeleton, joints: &[usize], end: usize) -> Option<(usize, usize)> {
    const LEAST_SHARE: f64 = 0.55;
    /// No limb has more joints than this above its end.
    const MOST_JOINTS: usize = 16;
    let joints = &joints[joints.len().saturating_sub(MOST_JOINTS)..];
    let length = |from: usize, to: usize| skeleton.between(from, to).length();
    let whole = length(*joints.first()?, end);
    let pairs_from = |index: usize| joints[index + 1..].iter().map(move |&lower| (joints[index], lower));
    let unevenness = |&(upper, lower): &(usize, usize)| (length(upper, lower) / length(lower, end)).ln().abs();
    (0..joints.len())
        .rev()
        .flat_map(pairs_from)
        .filter(|&(upper, lower)| length(upper, lower) + length(lower, end) >= LEAST_SHARE * whole)
        .filter(|pair| unevenness(pair).is_finite())
        .min_by(|a, b| unevenness(a).total_cmp(&unevenness(b)))
}

/// The twist joints that hang from a bone's start, or from each other, and are not on the limb's line.
fn twists_beside(skeleton: &Skeleton, start: usize, line: &[usize]) -> Vec<usize> {
    let is_twist = |&node: &usize| skeleton.words[node].is_twist() && !skeleton.words[node].is_control();
    let tops = skeleton.tree.children(start).iter().copied().filter(|child| is_twist(child) && !line.contains(child));
    tops.flat_map(|top| skeleton.tree.subtree(top)).filter(is_twist).collect()
}

/// The thumb is finger 0.
fn finger(skeleton: &Skeleton, hand: usize, side: Side, number: usize) -> Digit {
    const VRM_FINGERS: [&str; 5] = ["Thumb", "Index", "Middle", "Ring", "Little"];
    const VRM_JOINTS: [&str; 4] = ["Metacarpal", "Proximal", "Intermediate", "Distal"];
    let in_table = |joint| in_table(skeleton, side, &format!("{}{joint}", VRM_FINGERS[number]));
    let listed = Vec::from_iter(VRM_JOINTS.into_iter().filter_map(in_table));
    if !listed.is_empty() {
        return Digit { in_palm: None, joints: listed };
    }
    let is_own = |&node: &usize| {
        let words = &skeleton.words[node];
        words.finger() == Some(number) && !words.is_control() && !words.is_twist()
    };
    let next = |&joint: &usize| skeleton.tree.subtree(joint).into_iter().skip(1).find(is_own);
    let mut joints = Vec::from_iter(std::iter::successors(next(&hand), next).take(FINGER_JOINTS + 2));
    // A knuckle is much further from the wrist than from the next joint. A bone in the palm starts near the wrist.
    let is_in_palm = match joints[..] {
        [first, second, ..] if number > 0 => {
            let is_near_wrist = skeleton.between(hand, first).length() < 1.2 * skeleton.between(first, second).length();
            skeleton.words[first].is_accessory() || (joints.len() > FINGER_JOINTS && is_near_wrist)
        }
        _ => false,
    };
    let in_palm = is_in_palm.then(|| joints.remove(0));
    joints.truncate(FINGER_JOINTS);
    Digit { in_palm, joints }
}
