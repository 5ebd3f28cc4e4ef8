//! The nodes that could carry each of a rig's skeletons about.
//!
//! A *skeleton* is a skin's joints or, in a rig without skins, one tree of nodes. Its *trunk* is the line of nodes that have
//! more than half of it at or below them, or just half if they come first. With fingers, that line runs on up the spine, so
//! where the hips are is noted too.

use super::Rig;
use crate::sorting::Order;

/// A branch of this many nodes may be a leg.
const LEAST_LIMB: usize = 3;

#[derive(Debug)]
pub(crate) struct Trunk {
    /// From the top down.
    pub nodes: Vec<usize>,
    /// Which of them is the hips, if it has any.
    pub hips: Option<usize>,
    /// The skeleton's longest side at rest.
    pub size: f64,
}

impl Trunk {
    /// The nodes at or above the hips, or all if it has none.
    pub fn down_to_hips(&self) -> &[usize] {
        self.hips.map_or(&self.nodes, |hips| &self.nodes[..=hips])
    }
}

#[derive(Debug)]
pub(crate) struct Trunks {
    /// Largest skeleton first. One that has no node of its own is left out.
    pub all: Vec<Trunk>,
    /// For each node, the first skeleton that has it as a joint or on its trunk.
    pub owners: Vec<Option<usize>>,
    /// Each node's transform in model space at rest.
    pub rest: Vec<glam::DAffine3>,
}

impl Trunks {
    pub(super) fn new(rig: &Rig) -> Self {
        let rest = rig.model_of(|node| rig.nodes[node].rest());
        let mut trunks = Self { all: Vec::new(), owners: vec![None; rig.nodes.len()], rest };
        let mut skeletons = skeletons(rig);
        skeletons.order_by_key(|joints| std::cmp::Reverse(joints.len()));
        for joints in skeletons {
            if joints.iter().any(|&joint| trunks.owners[joint].is_none()) {
                let trunk = trunks.trunk_of(rig, &joints);
                for &node in joints.iter().chain(&trunk.nodes) {
                    trunks.owners[node].get_or_insert(trunks.all.len());
                }
                trunks.all.push(trunk);
            }
        }
        trunks
    }

    fn trunk_of(&self, rig: &Rig, joints: &[usize]) -> Trunk {
        let mut below = vec![0; rig.nodes.len()];
        joints.iter().for_each(|&joint| below[joint] = 1);
        let total: usize = below.iter().sum();
        let mut limbs = vec![0; rig.nodes.len()];
        for &node in rig.order.iter().rev() {
            if let Some(parent) = rig.nodes[node].parent() {
                below[parent] += below[node];
                limbs[parent] += usize::from(below[node] >= LEAST_LIMB && 2 * below[node] <= total);
            }
        }
        let top = rig.order.iter().rev().copied().max_by_key(|&node| below[node]);
        let mut nodes = Vec::from_iter(top);
        for &node in &rig.order {
            if 2 * below[node] >= total && rig.nodes[node].parent() == nodes.last().copied() {
                nodes.push(node);
            }
        }

        let is_named_hips = |&node: &usize| {
            let name = rig.nodes[node].name().to_ascii_lowercase();
            name.contains("hip") || name.contains("pelvis")
        };
        let hips = nodes.iter().position(is_named_hips).or_else(|| nodes.iter().position(|&node| limbs[node] >= 2));
        let positions = || joints.iter().map(|&joint| self.rest[joint].translation);
        let sides = positions().reduce(glam::DVec3::max).zip(positions().reduce(glam::DVec3::min));
        let size = sides.map_or(0.0, |(most, least)| (most - least).max_element());
        Trunk { hips, nodes, size }
    }
}

fn skeletons(rig: &Rig) -> Vec<Vec<usize>> {
    if rig.joint_count > 0 {
        return rig.skins.iter().map(|skin| skin.joints().to_vec()).collect();
    }
    let (mut trees, mut tree_of) = (Vec::<Vec<usize>>::new(), vec![0; rig.nodes.len()]);
    for &node in &rig.order {
        tree_of[node] = rig.nodes[node].parent().map_or(trees.len(), |parent| tree_of[parent]);
        if tree_of[node] == trees.len() {
            trees.push(Vec::new());
        }
        trees[tree_of[node]].push(node);
    }
    trees
}
