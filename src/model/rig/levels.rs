//! Levels of detail: which of a rig's nodes each one keeps, and what stands in for the rest.
//!
//! Levels are nested, so all that is stored is the last level that each node is in. A vertex whose joint is left out
//! follows the nearest joint above it in the same skin, as if the joints between were in their bind pose. So that there
//! always is one, the top joints of every skin are in every level.

use glam::DAffine3;

use super::{Rig, Skin};
use crate::error::{Place, Result, Within, ensure};
use crate::{Bounds, NodeRef};

/// The last level of a node that is in them all.
const ALWAYS: u8 = Rig::MAX_LEVELS as u8 - 1;

/// A rig without levels has none of these.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Levels {
    /// How many there are besides level 0.
    coarser: usize,
    /// The last level of each node.
    lasts: Vec<u8>,
}

impl Rig {
    /// The most levels of detail that a rig can have, counting level 0, which is the whole rig.
    pub const MAX_LEVELS: usize = 4;

    /// Gives the nodes of levels 1, 2 and 3, or of as many as you list, in place of any levels that it had.
    ///
    /// A level also has the nodes of every later level, the rig's roots and sockets, the top joints of each skin, and
    /// the ancestors of all those. That holds for skins and sockets that are added afterwards too.
    ///
    /// ```
    /// let limbs = ["head", "hand.l", "hand.r", "foot.l", "foot.r"];
    /// let rig = throng::mannequin::rig().with_levels([limbs])?;
    /// assert!(rig.is_in_level(rig.find("spine")?, 1));
    /// # Ok::<(), throng::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a node does not exist, or there are more than three lists.
    pub fn with_levels<L>(mut self, levels: impl IntoIterator<Item = L>) -> Result<Self>
    where
        L: IntoIterator<Item: Into<NodeRef>>,
    {
        let (mut coarser, mut lasts) = (0, vec![0; self.nodes.len()]);
        for nodes in levels {
            coarser += 1;
            ensure!(coarser < Self::MAX_LEVELS, Limit, "a rig may have {ALWAYS} levels besides level 0");
            for node in nodes {
                lasts[self.find(node).within(|| Place::item("level", coarser))?] = coarser as u8;
            }
        }
        if coarser == 0 {
            return Ok(Self { levels: Levels::default(), ..self });
        }
        // A level past the last is the last.
        lasts.iter_mut().filter(|last| usize::from(**last) == coarser).for_each(|last| *last = ALWAYS);
        self.levels = Levels { coarser, lasts };
        self.complete_levels(0);
        Ok(self)
    }

    /// Adds to the levels what they must have, for the skins from `first_skin` on.
    pub(super) fn complete_levels(&mut self, first_skin: usize) {
        if self.levels.coarser == 0 {
            return;
        }
        let mut lasts = std::mem::take(&mut self.levels.lasts);
        for skin in &self.skins[first_skin..] {
            let nearest = self.nearest_joints(skin, |_| true);
            let is_top = |&&node: &&usize| self.nodes[node].parent().is_none_or(|parent| nearest[parent].is_none());
            skin.joints().iter().filter(is_top).for_each(|&node| lasts[node] = ALWAYS);
        }
        self.sockets.iter().for_each(|&node| lasts[node] = ALWAYS);
        for &node in self.order.iter().rev() {
            match self.nodes[node].parent() {
                Some(parent) => lasts[parent] = lasts[parent].max(lasts[node]),
                None => lasts[node] = ALWAYS,
            }
        }
        self.levels.lasts = lasts;
    }

    /// How many levels it has, counting level 0. An instance at a higher level is sampled at the last.
    pub fn level_count(&self) -> usize {
        1 + self.levels.coarser
    }

    /// Whether it has this node, and an instance at this level samples and writes it.
    pub fn is_in_level(&self, node: usize, level: usize) -> bool {
        node < self.nodes.len() && level.min(ALWAYS.into()) <= self.last_level(node)
    }

    pub(crate) fn last_level(&self, node: usize) -> usize {
        self.levels.lasts.get(node).copied().unwrap_or(ALWAYS).into()
    }

    /// For each joint of the palette, the joint to use in its place at each level: itself, or else the nearest one above
    /// it in its skin that the level has.
    ///
    /// Remap each level's vertices by it, or upload it as an `array<vec2u>` for `throng_stand_in` of
    /// [`wgsl::SKINNING`](crate::wgsl::SKINNING).
    pub fn stand_ins(&self) -> Vec<[u16; Self::MAX_LEVELS]> {
        let mut stand_ins = Vec::with_capacity(self.joint_count);
        for skin in &self.skins {
            let first = stand_ins.len();
            let nearest: [_; Self::MAX_LEVELS] =
                std::array::from_fn(|level| self.nearest_joints(skin, |node| self.is_in_level(node, level)));
            for (joint, &node) in skin.joints().iter().enumerate() {
                let other = |level: usize| nearest[level][node].filter(|_| !self.is_in_level(node, level));
                stand_ins.push(std::array::from_fn(|level| (first + other(level).unwrap_or(joint)) as u16));
            }
        }
        stand_ins
    }

    /// For each node, the nearest of a skin's joints at or above it whose node is kept.
    pub(crate) fn nearest_joints(&self, skin: &Skin, is_kept: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
        let mut nearest = vec![None; self.nodes.len()];
        for (joint, &node) in skin.joints().iter().enumerate().rev().filter(|&(_, &node)| is_kept(node)) {
            nearest[node] = Some(joint);
        }
        for &node in &self.order {
            nearest[node] = nearest[node].or_else(|| nearest[self.nodes[node].parent()?]);
        }
        nearest
    }

    /// Each node's box at a level. A joint that is left out hands its box to its stand-ins, as they would move its
    /// vertices. Any other node hands its box to its nearest ancestor in the level, as it lies at rest.
    pub(crate) fn boxes_at(&self, level: usize) -> Vec<Option<Bounds>> {
        let (nodes, is_kept) = (0..self.nodes.len(), |node| self.is_in_level(node, level));
        let mut boxes: Vec<_> = nodes.clone().map(|node| self.node_box(node).filter(|_| is_kept(node))).collect();
        if nodes.clone().all(is_kept) {
            return boxes;
        }
        let mut grow =
            |node: usize, by: Bounds| boxes[node] = Some(boxes[node].map_or(by, |earlier| earlier.union(by)));

        let mut is_handed_over = vec![false; self.nodes.len()];
        let joints: Vec<_> = self.joints().collect();
        for (&(node, bind), stand_ins) in joints.iter().zip(self.stand_ins()).filter(|((node, _), _)| !is_kept(*node)) {
            let (stand_in, its_bind) = joints[usize::from(stand_ins[level.min(ALWAYS.into())])];
            if let Some(moved) = self.node_box(node).and_then(|own| own.rebound(bind, its_bind)) {
                grow(stand_in, moved);
                is_handed_over[node] = true;
            }
        }

        // Each node's nearest ancestor in the level, and its rest pose in that one's space.
        let mut anchors: Vec<_> = nodes.map(|node| (node, DAffine3::IDENTITY)).collect();
        for &node in self.order.iter().filter(|&&node| !is_kept(node)) {
            let (anchor, above) = anchors[self.nodes[node].parent().expect("roots are in every level")];
            anchors[node] = (anchor, above * self.nodes[node].rest().to_affine());
            let own = self.node_box(node).filter(|_| !is_handed_over[node]);
            if let Some(moved) = own.map(|own| own.moved_by(anchors[node].1)).filter(Bounds::is_finite) {
                grow(anchor, moved);
            }
        }
        boxes
    }
}
