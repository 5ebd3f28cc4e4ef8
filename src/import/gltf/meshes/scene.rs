//! Which nodes can be seen.
//!
//! A node is in the default scene if that lists it or an ancestor. Under KHR_node_visibility it shows only while it and all
//! its ancestors are visible. One that a clip can switch counts as shown, and its meshes carry the switch.

use super::schema::Root;
use crate::mesh::VISIBILITY;
use crate::{Rig, Target};

pub(super) enum Presence {
    /// With the animated visibilities of the node and its ancestors.
    Shown(Vec<Target>),
    /// In the default scene, and never visible.
    Hidden,
    /// Not in the default scene.
    Elsewhere,
}

/// Has a list of each kind with an element for each node.
pub(super) struct Scene<'a> {
    rig: &'a Rig,
    is_inside: Vec<bool>,
    is_hidden: Vec<bool>,
    switches: Vec<Option<Target>>,
}

impl<'a> Scene<'a> {
    /// In a file with no scenes, every node is in the default one.
    pub fn new(root: &Root, rig: &'a Rig) -> Self {
        let count = rig.nodes().len();
        let pointer = |node| Target::property(&format!("/nodes/{node}{VISIBILITY}"));
        let switches: Vec<_> =
            (0..count).map(|node| Some(pointer(node)).filter(|target| rig.property(target).is_some())).collect();
        let scene = root.scene.and_then(|scene| root.scenes.get(scene.0)).or(root.scenes.first());
        let (mut is_inside, mut is_hidden) = (vec![scene.is_none(); count], vec![false; count]);
        for node in scene.into_iter().flat_map(|scene| &scene.nodes).filter(|node| node.0 < count) {
            is_inside[node.0] = true;
        }
        for &node in rig.order() {
            let visible = root.nodes.get(node).and_then(|json| json.extensions.visibility.as_ref()?.visible);
            is_hidden[node] = visible == Some(false) && switches[node].is_none();
            if let Some(parent) = rig.nodes()[node].parent() {
                is_inside[node] |= is_inside[parent];
                is_hidden[node] |= is_hidden[parent];
            }
        }
        Self { rig, is_inside, is_hidden, switches }
    }

    pub fn presence(&self, node: usize) -> Presence {
        let lineage = std::iter::successors(Some(node), |&node| self.rig.nodes()[node].parent());
        match (self.is_inside[node], self.is_hidden[node]) {
            (false, _) => Presence::Elsewhere,
            (true, true) => Presence::Hidden,
            (true, false) => Presence::Shown(lineage.filter_map(|node| self.switches[node].clone()).collect()),
        }
    }
}
