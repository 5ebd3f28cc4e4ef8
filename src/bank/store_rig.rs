//! Storing a rig: its rest pose and cells, and a hierarchy for each level of detail.

use super::fold::RestBones;
use super::layout::{Cell, ClipHeader, RigHeader, word};
use super::storage::Additions;
use super::store_effectors::StoredEffectors;
use super::store_level::StoredLevel;
use crate::bind::Channel;
use crate::error::Result;
use crate::sorting::Order;
use crate::{Kind, Rig};

#[derive(Clone, Debug)]
pub(crate) struct StoredRig {
    pub rig: Rig,
    /// It may be empty.
    pub name: String,
    pub header: RigHeader,
    /// As many as the rig has.
    pub levels: Vec<StoredLevel>,
    /// Each node's position in the tables.
    pub positions: Vec<usize>,
    pub effectors: StoredEffectors,
    pub(super) rest_bones: RestBones,
    /// The most nodes from a root to a leaf.
    #[cfg_attr(not(gpu), expect(dead_code))]
    pub depth: usize,
    /// A clip with no tracks, which gives the rest pose.
    pub no_tracks: ClipHeader,
    pub cells: Vec<Cell>,
    /// The first cell of each node's weights, and then of each property.
    first_cells: Vec<usize>,
}

impl StoredRig {
    pub fn new(rig: &Rig, storage: &mut Additions) -> Result<Self> {
        let walk = depth_first(rig);
        let mut positions = vec![0; walk.len()];
        walk.iter().enumerate().for_each(|(position, &node)| positions[node] = position);
        let rest = walk.iter().flat_map(|&node| Channel::of_node(node).map(|channel| word(channel.rest(rig))));
        let effectors = StoredEffectors::new(rig, &positions, storage)?;
        let shared = RigHeader {
            effectors: effectors.address,
            socket_count: rig.sockets().len() as u32,
            weight_count: rig.weight_count() as u32,
            rest: storage.push(&rest.collect::<Vec<_>>())?,
            blank: storage.reserve(walk.len())?,
            ..RigHeader::default()
        };
        let levels = (0..rig.level_count()).map(|level| StoredLevel::new(rig, &walk, level, shared, storage));
        let levels = levels.collect::<Result<Vec<_>>>()?;
        let mut header = levels[0].header;
        if let [_, .., last] = &levels[..] {
            let coarser = (1..Rig::MAX_LEVELS).map(|level| levels.get(level).unwrap_or(last).header);
            header.levels = storage.push(&coarser.collect::<Vec<_>>())?;
        }
        let mut depths = vec![0; walk.len()];
        for &node in &walk {
            depths[node] = 1 + rig.nodes()[node].parent().map_or(0, |parent| depths[parent]);
        }
        let mut stored = Self {
            rig: rig.clone(),
            name: String::new(),
            header,
            levels,
            positions,
            effectors,
            rest_bones: RestBones::new(rig),
            depth: depths.into_iter().max().unwrap_or_default(),
            no_tracks: ClipHeader { channels: header.blank, defaults: header.blank, ..ClipHeader::default() },
            cells: Vec::new(),
            first_cells: Vec::new(),
        };
        stored.add_cells(storage)?;
        Ok(stored)
    }

    /// The level that an instance at `level` is sampled at.
    #[inline]
    pub fn level(&self, level: usize) -> &StoredLevel {
        &self.levels[level.min(self.levels.len() - 1)]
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
    pub fn table_entry(&self, channel: Channel) -> TableEntry {
        match channel {
            Channel::Translation(node) => TableEntry::Node(self.positions[node], 0),
            Channel::Rotation(node) => TableEntry::Node(self.positions[node], 1),
            Channel::Scale(node) => TableEntry::Node(self.positions[node], 2),
            Channel::Weights(node) => TableEntry::Cells(self.first_cells[node]),
            Channel::Property(index) => TableEntry::Cells(self.first_cells[self.positions.len() + index]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TableEntry {
    /// A position, and the part of its transform.
    Node(usize, usize),
    /// The first of its cells.
    Cells(usize),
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
        children[node].order_by_key(|&child| std::cmp::Reverse(sizes[child]));
        pending.append(&mut children[node]);
    }
    walk
}
