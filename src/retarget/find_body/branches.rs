//! Finding a person's hands, feet and head by how the skeleton branches, where names say nothing.
//!
//! A pair of limbs is two branches of one node that are about as long as each other. The arms are such a pair, and the legs
//! are the longest pair of a node above them. A limb ends after its two longest bones. Toes show which way is forward, and
//! so which side is left.

use glam::DVec3;

use crate::model::pose::Pose;
use crate::retarget::tree::Tree;
use crate::sorting::Order;

/// The shorter of a pair is at least this fraction of the longer.
const LEAST_LIKENESS: f64 = 0.9;
const LIMB_JOINTS: usize = 3;

/// The joints from which the rest of a body is found. Pairs are left and then right.
pub(super) struct Ends {
    pub hands: [usize; 2],
    pub feet: [usize; 2],
    pub head: Option<usize>,
}

struct Branches<'a> {
    rest: &'a Pose,
    /// Each node's children, longest branch first.
    children: Vec<Vec<usize>>,
    /// The length of the longest line of bones from each node's parent down through it.
    reach: Vec<f64>,
}

impl Branches<'_> {
    /// The longest line from a node down.
    fn line(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.children[node].first().copied())
    }

    /// The longest pair of limbs that hang from a node, but for the branch `other`.
    fn pair(&self, node: usize, other: Option<usize>) -> Option<[usize; 2]> {
        let is_limb = |&&child: &&usize| Some(child) != other && self.line(child).nth(LIMB_JOINTS - 1).is_some();
        let limbs: Vec<_> = self.children[node].iter().filter(is_limb).copied().collect();
        limbs.windows(2).map(|pair| [pair[0], pair[1]]).find(|&[a, b]| self.reach[b] > LEAST_LIKENESS * self.reach[a])
    }

    fn end_of(&self, limb: usize) -> Option<usize> {
        let line: Vec<_> = self.line(limb).collect();
        let length = |from: usize, to: usize| self.rest.position(from).distance(self.rest.position(to));
        let shorter = |joints: &[usize]| length(joints[0], joints[1]).min(length(joints[1], joints[2]));
        line.windows(LIMB_JOINTS).max_by(|a, b| shorter(a).total_cmp(&shorter(b))).map(|joints| joints[2])
    }
}

pub(super) fn ends(tree: &Tree, rest: &Pose) -> Option<Ends> {
    let children = Vec::from_iter((0..tree.len()).map(|node| tree.children(node).to_vec()));
    let mut branches = Branches { rest, children: children.clone(), reach: vec![0.0; children.len()] };
    for &node in tree.order().iter().rev() {
        let reach = &mut branches.reach;
        branches.children[node].order_by(|&a, &b| reach[b].total_cmp(&reach[a]));
        let own = tree.parent(node).map_or(0.0, |parent| rest.position(parent).distance(rest.position(node)));
        reach[node] = own + branches.children[node].first().map_or(0.0, |&child| reach[child]);
    }

    /// The hips are at most this many joints from the chest.
    const MOST_SPINE: usize = 16;
    let with_legs = |chest: usize| {
        let arms = branches.pair(chest, None)?;
        let above = tree.lineage(chest).zip(tree.lineage(chest).skip(1)).take(MOST_SPINE);
        let (hips, legs) = above.filter_map(|(spine, hips)| Some((hips, branches.pair(hips, Some(spine))?))).next()?;
        Some((chest, arms, hips, legs))
    };
    let span = |arms: &[usize; 2], legs: &[usize; 2]| branches.reach[arms[0]] + branches.reach[legs[0]];
    let (chest, arms, hips, legs) =
        (0..children.len()).filter_map(with_legs).max_by(|a, b| span(&a.1, &a.3).total_cmp(&span(&b.1, &b.3)))?;

    let ends_of = |[a, b]: [usize; 2]| Some([branches.end_of(a)?, branches.end_of(b)?]);
    let (mut hands, mut feet) = (ends_of(arms)?, ends_of(legs)?);
    let up = (rest.position(chest) - rest.position(hips)).try_normalize()?;
    let toes: DVec3 =
        feet.iter().filter_map(|&foot| Some(rest.position(branches.line(foot).last()?) - rest.position(foot))).sum();
    // Without toes, it is taken to face as glTF's and Blender's characters do.
    let usual = if up.z.abs() > up.y.abs() { DVec3::NEG_Y } else { DVec3::Z };
    let left = up.cross(toes).try_normalize().unwrap_or(up.cross(usual));
    for pair in [&mut hands, &mut feet] {
        pair.order_by(|&a, &b| rest.position(b).dot(left).total_cmp(&rest.position(a).dot(left)));
    }

    // Past the neck and the head, a line of joints goes on to the crown, the jaw or an eye.
    let neck = branches.children[chest].iter().find(|&&child| !arms.contains(&child));
    let head = neck.and_then(|&neck| branches.line(neck).take(2).last());
    Some(Ends { hands, feet, head })
}
