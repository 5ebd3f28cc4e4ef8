//! Which nodes can be seen.
//!
//! A node is in the default scene if that lists it or an ancestor. Under KHR_node_visibility it shows only while it and all
//! its ancestors are visible. One that a clip can switch counts as shown, and its meshes carry the switch.

use super::schema::Root;
use crate::{Rig, Target};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    Shown,
    /// In the default scene, and never visible.
    Hidden,
    /// Not in the default scene.
    Elsewhere,
}

/// Each node's presence. In a file with no scenes, every node is in the default one.
pub(super) fn presences(root: &Root, rig: &Rig) -> Vec<Presence> {
    let count = rig.nodes().len();
    let scene = root.scene.and_then(|scene| root.scenes.get(scene.0)).or(root.scenes.first());
    let (mut is_in_scene, mut is_hidden) = (vec![scene.is_none(); count], vec![false; count]);
    for node in scene.into_iter().flat_map(|scene| &scene.nodes).filter(|node| node.0 < count) {
        is_in_scene[node.0] = true;
    }
    for &node in rig.order() {
        let visible = root.nodes.get(node).and_then(|json| json.extensions.visibility.as_ref()?.visible);
        is_hidden[node] = visible == Some(false) && switch(rig, node).is_none();
        if let Some(parent) = rig.nodes()[node].parent() {
            is_in_scene[node] |= is_in_scene[parent];
            is_hidden[node] |= is_hidden[parent];
        }
    }
    let presence = |node: usize| match (is_in_scene[node], is_hidden[node]) {
        (false, _) => Presence::Elsewhere,
        (true, true) => Presence::Hidden,
        (true, false) => Presence::Shown,
    };
    (0..count).map(presence).collect()
}

/// The animated visibilities of a node and its ancestors.
pub(super) fn switches(rig: &Rig, node: usize) -> Vec<Target> {
    let lineage = std::iter::successors(Some(node), |&node| rig.nodes()[node].parent());
    lineage.filter_map(|node| switch(rig, node)).collect()
}

fn switch(rig: &Rig, node: usize) -> Option<Target> {
    if rig.properties().is_empty() {
        return None;
    }
    let target = Target::property(&format!("/nodes/{node}/extensions/KHR_node_visibility/visible"));
    rig.property(&target).is_some().then_some(target)
}
