//! Storing the nodes, joints and boxes of one level of detail.

use std::ops::Range;

use glam::Vec3;

use super::layout::{JointEntry, NO_LINK, NodeEntry, RigHeader, SLOT_BITS, Word, halves, word};
use super::scan;
use super::storage::Additions;
use crate::error::Result;
use crate::{Bounds, Rig};

#[derive(Clone, Debug)]
pub(crate) struct StoredLevel {
    pub header: RigHeader,
    /// The parts of the palette that it writes.
    pub runs: Vec<Range<usize>>,
}

impl StoredLevel {
    /// `walk` has every node by position, and `shared` what the headers of all levels have in common.
    pub fn new(rig: &Rig, walk: &[usize], level: usize, shared: RigHeader, storage: &mut Additions) -> Result<Self> {
        let walk = Walk::new(rig, walk, level);
        let (joints, first_joints) = walk.joint_entries();
        let nodes = walk.node_entries(&first_joints);
        let joint_steps: Vec<_> = joints.iter().map(|joint| joint.step as usize).collect();
        let leading_joints = scan::leading_joints(&joint_steps, nodes.len());
        let boxes = rig.boxes_at(level);
        let boxes: Vec<_> = nodes.iter().map(|node| box_entry(boxes[node.index()])).collect();
        let header = RigHeader {
            node_count: nodes.len() as u32,
            joint_count: joints.len() as u32,
            nodes: storage.push(&nodes)?,
            joints: storage.push(&joints)?,
            boxes: storage.push(&boxes)?,
            scan: storage.push(&scan::schedule(&nodes, &joint_steps[..leading_joints]))?,
            leading_joints: leading_joints as u32,
            ..shared
        };
        let neighbours = joints.chunk_by(|a, b| a.index + 1 == b.index);
        let runs = neighbours.map(|run| run[0].index as usize..run[0].index as usize + run.len()).collect();
        Ok(Self { header, runs })
    }
}

/// A level's nodes, depth first.
struct Walk<'a> {
    rig: &'a Rig,
    /// The position and the node of each step.
    nodes: Vec<(usize, usize)>,
    /// The step of each node that has one.
    steps: Vec<Option<usize>>,
}

impl<'a> Walk<'a> {
    fn new(rig: &'a Rig, whole: &[usize], level: usize) -> Self {
        let nodes: Vec<_> =
            whole.iter().copied().enumerate().filter(|&(_, node)| rig.is_in_level(node, level)).collect();
        let mut steps = vec![None; whole.len()];
        nodes.iter().enumerate().for_each(|(step, &(_, node))| steps[node] = Some(step));
        Self { rig, nodes, steps }
    }

    fn node_entries(&self, first_joints: &[u32]) -> Vec<NodeEntry> {
        let count = self.nodes.len();
        let parent_of = |step: usize| self.steps[self.rig.nodes()[self.nodes[step].1].parent()?];
        let mut last_children = vec![0; count];
        for step in 0..count {
            if let Some(parent) = parent_of(step) {
                last_children[parent] = step;
            }
        }
        let mut sockets = vec![NO_LINK; self.steps.len()];
        self.rig.sockets().iter().zip(0..).for_each(|(&node, socket)| sockets[node] = socket);
        let mut slots = vec![0; count];
        let entry = |(step, &(position, node)): (usize, &(usize, usize))| {
            let parent = parent_of(step);
            let parent_slot = parent.map_or(0, |parent| slots[parent]);
            // The last child is the last to need its parent, so it takes over the slot.
            slots[step] = parent_slot + u32::from(parent.is_some_and(|parent| last_children[parent] != step));
            NodeEntry {
                index_and_parent: halves(node as u32, parent.map_or(NO_LINK, |parent| parent as u32)),
                joint_and_socket: halves(first_joints[step], sockets[node]),
                slots_and_last_child: halves(parent_slot | slots[step] << SLOT_BITS, last_children[step] as u32),
                position: position as u32,
            }
        };
        self.nodes.iter().enumerate().map(entry).collect()
    }

    /// The joints, and the head of each step's list of them.
    fn joint_entries(&self) -> (Vec<JointEntry>, Vec<u32>) {
        let (mut joints, mut first_joints) = (Vec::new(), vec![NO_LINK; self.nodes.len()]);
        for ((node, &inverse_bind), index) in self.rig.joints().zip(0..) {
            let Some(step) = self.steps[node] else { continue };
            let next = std::mem::replace(&mut first_joints[step], joints.len() as u32);
            let last_level = self.rig.last_level(node) as u32;
            joints.push(JointEntry { step: step as u32, next, index, last_level, inverse_bind });
        }
        (joints, first_joints)
    }
}

fn box_entry(bounds: Option<Bounds>) -> [Word; 2] {
    let Some(bounds) = bounds else { return [[0; 4], word(&[-1.0; 3])] };
    let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
    let half = 0.5 * (max - min);
    [word(&(min + half).to_array()), word(&half.to_array())]
}
