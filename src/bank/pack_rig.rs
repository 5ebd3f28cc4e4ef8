//! Packing a rig's hierarchy, rest pose, skins, boxes and cells.

use glam::Vec3;

use super::layout::{
    Cell, ClipHeader, JointEntry, NO_LINK, NodeEntry, RigHeader, SLOT_BITS, Word, halves, source, word,
};
use super::scan;
use super::storage::Additions;
use crate::bind::Channel;
use crate::error::Result;
use crate::{Kind, Rig};

#[derive(Clone, Debug)]
pub(crate) struct PackedRig {
    pub rig: Rig,
    pub header: RigHeader,
    /// Each node's position in the tables.
    pub positions: Vec<usize>,
    /// The most nodes from a root to a leaf.
    #[cfg_attr(not(gpu), expect(dead_code))]
    pub depth: usize,
    /// A clip with no tracks, which gives the rest pose.
    pub no_tracks: ClipHeader,
    pub cells: Vec<Cell>,
    /// The first cell of each node's weights, and then of each property.
    first_cells: Vec<usize>,
}

impl PackedRig {
    pub fn new(rig: &Rig, storage: &mut Additions) -> Result<Self> {
        let walk = depth_first(rig);
        let mut positions = vec![0; walk.len()];
        walk.iter().enumerate().for_each(|(position, &node)| positions[node] = position);
        let (joints, first_joints) = joint_entries(rig, &positions);
        let rest = walk.iter().flat_map(|&node| Channel::of_node(node).map(|channel| word(channel.rest(rig))));
        let nodes = node_entries(rig, &walk, &positions, &first_joints);
        let joint_positions: Vec<_> = joints.iter().map(|joint| joint.position as usize).collect();
        let leading_joints = scan::leading_joints(&joint_positions, walk.len());
        let header = RigHeader {
            node_count: walk.len() as u32,
            joint_count: joints.len() as u32,
            socket_count: rig.sockets().len() as u32,
            weight_count: rig.weight_count() as u32,
            nodes: storage.push(&nodes)?,
            rest: storage.push(&rest.collect::<Vec<_>>())?,
            joints: storage.push(&joints)?,
            boxes: storage.push(&walk.iter().map(|&node| box_entry(rig, node)).collect::<Vec<_>>())?,
            rest_channels: storage.push(&rest_channels(walk.len()))?,
            scan: storage.push(&scan::schedule(&nodes, &joint_positions[..leading_joints]))?,
            leading_joints: leading_joints as u32,
            ..RigHeader::default()
        };
        let mut depths = vec![0; walk.len()];
        for &node in &walk {
            depths[node] = 1 + rig.nodes()[node].parent().map_or(0, |parent| depths[parent]);
        }
        let mut packed = Self {
            rig: rig.clone(),
            header,
            positions,
            depth: depths.into_iter().max().unwrap_or_default(),
            no_tracks: ClipHeader {
                channels: header.rest_channels,
                defaults: storage.reserve(walk.len())?,
                ..ClipHeader::default()
            },
            cells: Vec::new(),
            first_cells: Vec::new(),
        };
        packed.add_cells(storage)?;
        Ok(packed)
    }

    /// Gives cells to the weights and properties that have none yet.
    pub fn add_cells(&mut self, storage: &mut Additions) -> Result<()> {
        let nodes = self.positions.len();
        for owner in self.first_cells.len()..nodes + self.rig.properties().len() {
            let (channel, offset, mut form) = match owner.checked_sub(nodes) {
                None => (Channel::Weights(owner), self.rig.weight_range(owner).start, 0),
                Some(index) => (Channel::Property(index), self.rig.properties()[index].range().start, Cell::PROPERTY),
            };
            if channel.kind(&self.rig) == Kind::Quaternion {
                form |= Cell::ROTATION;
            }
            let position = channel.node(&self.rig).map_or(nodes, |node| self.positions[node]) as u32;
            let rest = storage.push(channel.rest(&self.rig))?;
            self.first_cells.push(self.cells.len());
            self.cells.extend(channel.rest(&self.rig).chunks(4).zip(0..).map(|(numbers, cell)| Cell {
                offset: offset as u32 + 4 * cell,
                form: form | numbers.len() as u32,
                position,
                rest: rest + cell,
            }));
        }
        self.header.property_count = self.rig.property_width() as u32;
        self.header.cell_count = self.cells.len() as u32;
        Ok(())
    }

    /// Forgets the properties added since there were `count`, and their cells.
    pub fn truncate_properties(&mut self, count: usize) {
        self.rig.truncate_properties(count);
        let owners = self.positions.len() + count;
        self.cells.truncate(self.first_cells.get(owners).copied().unwrap_or(self.cells.len()));
        self.first_cells.truncate(owners);
        self.header.property_count = self.rig.property_width() as u32;
        self.header.cell_count = self.cells.len() as u32;
    }

    /// Where a channel's entry lies in a clip's tables.
    pub fn place(&self, channel: Channel) -> Place {
        match channel {
            Channel::Translation(node) => Place::Node(self.positions[node], 0),
            Channel::Rotation(node) => Place::Node(self.positions[node], 1),
            Channel::Scale(node) => Place::Node(self.positions[node], 2),
            Channel::Weights(node) => Place::Cells(self.first_cells[node]),
            Channel::Property(index) => Place::Cells(self.first_cells[self.positions.len() + index]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    /// A position, and the part of its transform.
    Node(usize, usize),
    /// The first of its cells.
    Cells(usize),
}

/// The channel table of a clip with no tracks.
pub(super) fn rest_channels(nodes: usize) -> Vec<Word> {
    let channel = |position: usize, part: usize| source::channel(source::REST, 3 * position + part);
    (0..nodes)
        .map(|position| [channel(position, 0), channel(position, 1), channel(position, 2), channel(position, 0)])
        .collect()
}

fn depth_first(rig: &Rig) -> Vec<usize> {
    let sizes = rig.subtree_sizes();
    let (mut children, mut pending) = (vec![Vec::new(); sizes.len()], Vec::new());
    for (index, node) in rig.nodes().iter().enumerate().rev() {
        node.parent().map_or(&mut pending, |parent| &mut children[parent]).push(index);
    }
    let mut walk = Vec::with_capacity(sizes.len());
    while let Some(node) = pending.pop() {
        walk.push(node);
        children[node].sort_by_key(|&child| std::cmp::Reverse(sizes[child]));
        pending.append(&mut children[node]);
    }
    walk
}

fn node_entries(rig: &Rig, walk: &[usize], positions: &[usize], first_joints: &[u32]) -> Vec<NodeEntry> {
    let parent_of = |position: usize| rig.nodes()[walk[position]].parent().map(|parent| positions[parent]);
    let mut last_children = vec![0; walk.len()];
    (0..walk.len()).for_each(|position| parent_of(position).into_iter().for_each(|at| last_children[at] = position));
    let mut sockets = vec![NO_LINK; walk.len()];
    rig.sockets().iter().zip(0..).for_each(|(&node, socket)| sockets[node] = socket);
    let mut slots = vec![0; walk.len()];
    let entry = |(position, &node): (usize, &usize)| {
        let parent = parent_of(position);
        let parent_slot = parent.map_or(0, |parent| slots[parent]);
        // The last child is the last to need its parent, so it takes over the slot.
        slots[position] = parent_slot + u32::from(parent.is_some_and(|parent| last_children[parent] != position));
        NodeEntry {
            index_and_parent: halves(node as u32, parent.map_or(NO_LINK, |parent| parent as u32)),
            joint_and_socket: halves(first_joints[node], sockets[node]),
            slots_and_last_child: halves(parent_slot | slots[position] << SLOT_BITS, last_children[position] as u32),
            unused: 0,
        }
    };
    walk.iter().enumerate().map(entry).collect()
}

/// The joints, and the head of each node's list of them.
fn joint_entries(rig: &Rig, positions: &[usize]) -> (Vec<JointEntry>, Vec<u32>) {
    let mut first_joints = vec![NO_LINK; positions.len()];
    let entry = |((node, &inverse_bind), joint): ((usize, &_), u32)| JointEntry {
        position: positions[node] as u32,
        next: std::mem::replace(&mut first_joints[node], joint),
        unused: [0; 2],
        inverse_bind,
    };
    (rig.joints().zip(0..).map(entry).collect(), first_joints)
}

fn box_entry(rig: &Rig, node: usize) -> [Word; 2] {
    let Some(bounds) = rig.node_box(node) else { return [[0; 4], word(&[-1.0; 3])] };
    let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
    let half = 0.5 * (max - min);
    [word(&(min + half).to_array()), word(&half.to_array())]
}
