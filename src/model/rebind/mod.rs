//! Carrying a clip from the rig that it was made for to another, by name.
//!
//! A file's tracks name their nodes by index, and the clip remembers that file's nodes as its *origin*. Whatever is given
//! a clip and a rig first asks whether those indices mean the same there. If they do not, each node is exchanged for its
//! *counterpart*: the node of the other rig that stands for it, which is found by name. Where that would not give the right
//! pose, the clip is retargeted instead.

mod morphs;
mod pruned;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::clip::node_pointer;
use crate::{Clip, NodeRef, Rig, Target, Track, Warning};

impl Clip {
    /// Lays out the weights tracks that name their own morph targets.
    pub(crate) fn match_named_weights(&mut self, rig: &Rig) {
        for track in &mut self.tracks {
            let node = rig.node_of(&track.target);
            if let Some(node) = node
                && let Some(names) = track.morph_names.take()
            {
                self.notes.extend(morphs::match_weights(track, &names, &rig.nodes()[node]));
            }
        }
    }

    /// Has it remember the rig that its indices are of.
    pub(crate) fn made_for(mut self, rig: &Rig) -> Self {
        self.origin = Some(rig.skeleton().clone());
        self
    }

    /// The clip, whose indices are `from`'s, with each node exchanged for its counterpart in `to`.
    pub(crate) fn bound_by_name(&self, from: &Rig, to: &Rig) -> Self {
        let mut clip = self.clone();
        let mut counterparts = Counterparts::new(from, to);
        let mut notes = Vec::new();
        for track in &mut clip.tracks {
            notes.extend(counterparts.carry(track));
        }
        clip.root_node = clip.root_node.as_ref().map(|node| counterparts.of(node));
        clip.shared_root = clip.shared_root.as_ref().map(|node| counterparts.of(node));
        clip.notes.append(&mut notes);
        clip.made_for(to)
    }

    /// Every node that it gives by index.
    pub(crate) fn indices(&self) -> impl Iterator<Item = usize> {
        let index = |node: &NodeRef| if let NodeRef::Index(index) = node { Some(*index) } else { None };
        let of_track = move |track: &Track| match track.target.node() {
            Some(node) => index(node),
            None => node_pointer(track.target.name()).map(|(node, _)| node),
        };
        self.tracks.iter().filter_map(of_track).chain(self.root_node.iter().chain(&self.shared_root).filter_map(index))
    }

    /// The clip with a name or a path in place of each index, where its rig has one that finds just that node. Its
    /// weights tracks name their morph targets.
    pub(crate) fn by_name(&self) -> Cow<'_, Self> {
        let Some(origin) = &self.origin else { return Cow::Borrowed(self) };
        let mut names = HashMap::new();
        let mut named = |node: &NodeRef| match node {
            NodeRef::Index(index) => names.entry(*index).or_insert_with(|| origin.reference_to(*index)).clone(),
            name => name.clone(),
        };
        let mut clip = self.clone();
        for track in &mut clip.tracks {
            if let (Target::Weights(NodeRef::Index(node)), None) = (&track.target, &track.morph_names) {
                let given = origin.nodes().get(*node).map_or(&[][..], |node| node.weight_names());
                track.morph_names = (given.len() == track.kind().width()).then(|| given.into());
            }
            if let Some(node) = track.target.node() {
                track.target = track.target.on(named(node));
            }
        }
        clip.root_node = self.root_node.as_ref().map(named);
        Cow::Owned(clip)
    }
}

/// Finds the counterparts of one rig's nodes in another, once each.
struct Counterparts<'a> {
    from: &'a Rig,
    to: &'a Rig,
    keeps_indices: bool,
    /// By the index in `from`. A node that has no counterpart gets a name that binding will report.
    found: BTreeMap<usize, NodeRef>,
}

impl<'a> Counterparts<'a> {
    fn new(from: &'a Rig, to: &'a Rig) -> Self {
        Self { from, to, keeps_indices: to.is_renamed_copy_of(from), found: BTreeMap::new() }
    }

    /// A node that `from` lacks is left as it is.
    fn of(&mut self, node: &NodeRef) -> NodeRef {
        let Some(&own) = self.from.matches(node).first() else { return node.clone() };
        let find = || if self.keeps_indices { own.into() } else { self.to.counterpart(self.from, own) };
        self.found.entry(own).or_insert_with(find).clone()
    }

    /// Points a track at the counterpart of its node. Morph weights may give a warning.
    fn carry(&mut self, track: &mut Track) -> Option<Warning> {
        if let Some(node) = track.target.node() {
            let own = self.from.matches(node).first().copied();
            let counterpart = self.of(node);
            track.target = track.target.on(counterpart.clone());
            if let (Target::Weights(_), Some(own), NodeRef::Index(other)) = (&track.target, own, counterpart)
                && track.morph_names.is_none()
            {
                return morphs::match_weights(track, self.from.nodes()[own].weight_names(), &self.to.nodes()[other]);
            }
        } else if let Some((node, member)) = node_pointer(track.target.name()) {
            track.target = match self.of(&node.into()) {
                NodeRef::Index(other) => Target::property(&format!("/nodes/{other}/{member}")),
                missing => track.target.on(missing),
            };
        }
        None
    }
}
