//! Carrying a clip from a rig to a [pruned](crate::Pruning) copy of it.
//!
//! The copy knows the new index of each of the original's nodes, so no name is needed, and the tracks of dropped nodes go
//! without a warning.

use super::super::clip::node_pointer;
use crate::error::{Result, ensure};
use crate::model::rig::PrunedFrom;
use crate::{Clip, InPlace, NodeRef, Rig, Target, Track};

impl PrunedFrom {
    /// The clip, whose indices are the original's, with those of the pruned rig. It keeps its duration.
    pub fn clip(&self, clip: &Clip) -> Clip {
        let carried = |track: &Track| {
            let mut track = track.clone();
            track.target = self.target(&track.target)?;
            Some(track)
        };
        let mut pruned = clip.clone().without_tracks().with_tracks(clip.tracks().iter().filter_map(carried));
        pruned.given_duration = Some(clip.duration());
        pruned.root_node = clip.root_node.as_ref().and_then(|node| self.node(node));
        pruned.shared_root = clip.shared_root.as_ref().and_then(|node| self.node(node));
        let root = clip.root_node.as_ref().or(clip.shared_root.as_ref());
        let has_lost_root = root.is_some_and(|node| self.node(node).is_none());
        if has_lost_root { pruned.with_in_place(InPlace::None) } else { pruned }
    }

    /// A target in the pruned rig, unless its node was dropped.
    pub fn target(&self, target: &Target) -> Option<Target> {
        match (target.node(), node_pointer(target.name())) {
            (Some(node), _) => Some(target.on(self.node(node)?)),
            (None, Some((node, member))) if node < self.nodes.len() => {
                Some(Target::property(&format!("/nodes/{}/{member}", self.nodes[node]?)))
            }
            _ => Some(target.clone()),
        }
    }

    /// A node in the pruned rig, unless it was dropped. One that the original lacks is left for binding to report.
    fn node(&self, node: &NodeRef) -> Option<NodeRef> {
        match self.original.bound_node(node).first() {
            Some(&index) => self.nodes[index].map(NodeRef::Index),
            None => Some(node.clone()),
        }
    }
}

impl Clip {
    /// Refuses a clip that remembers no rig, if one of its indices means another node in a pruned rig than in its original.
    /// Nothing tells which is meant.
    pub(crate) fn check_indices_are_clear(&self, rig: &Rig) -> Result<()> {
        let Some(pruned) = rig.pruned_from().filter(|_| self.origin.is_none()) else { return Ok(()) };
        for index in self.indices() {
            ensure!(
                pruned.nodes.get(index).is_none_or(|&new| new == Some(index)),
                WrongRig,
                "it gives node {index} by index, which pruning has changed; pass it through `Pruning::clip`, or name its nodes"
            );
        }
        Ok(())
    }
}
