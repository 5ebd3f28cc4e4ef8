//! Finding nodes by name and path.

use std::borrow::Cow;

use super::Rig;
use crate::error::{Result, error};
use crate::{NodeRef, Target};

/// This many ancestors tell namesakes apart, and keep the cost bounded on long chains of them.
const ANCESTORS: usize = 16;
/// A path of more names than this finds nothing, for on a chain of namesakes it would take their number squared.
const LONGEST_PATH: usize = 64;
/// A longer name is not copied into every track that uses it.
const LONGEST_NAME: usize = 256;

impl Rig {
    /// The index of a node. Of several with one name, this is the first.
    ///
    /// # Errors
    /// If there is no such node.
    pub fn find(&self, node: impl Into<NodeRef>) -> Result<usize> {
        let node = node.into();
        self.matches(&node).first().copied().ok_or_else(|| error!(UnknownNode, "the rig has no node {node}"))
    }

    /// Every node that `node` could mean, in index order.
    pub(crate) fn matches(&self, node: &NodeRef) -> Cow<'_, [usize]> {
        match node {
            NodeRef::Index(index) => self.indices.get(*index).map_or(&[][..], std::slice::from_ref).into(),
            NodeRef::Name(name) if self.by_name.contains_key(name) => self.named(name).into(),
            NodeRef::Name(path) => {
                let names = || path.trim_start_matches('/').rsplit('/');
                let length = names().count();
                if length > LONGEST_PATH {
                    return Cow::default();
                }
                let anchored = |node| !path.starts_with('/') || self.lineage(node).nth(length).is_none();
                let candidates = self.named(names().next().unwrap_or_default()).iter().copied();
                candidates.filter(|&node| self.shared_names(node, names()) == length && anchored(node)).collect()
            }
        }
    }

    /// The same for a track, which where no name matches takes the one node that does without namespaces and prefixes.
    pub(crate) fn bound_node(&self, node: &NodeRef) -> Cow<'_, [usize]> {
        match (self.matches(node), node) {
            (exact, NodeRef::Name(name)) if exact.is_empty() && !name.contains('/') => {
                match self.bare_names().nodes(self.bare_names().strip(name)) {
                    only @ [_] => only.into(),
                    _ => exact,
                }
            }
            (exact, _) => exact,
        }
    }

    /// The node that a track with this target binds to, if it has one.
    pub(crate) fn node_of(&self, target: &Target) -> Option<usize> {
        self.bound_node(target.node()?).first().copied()
    }

    /// The shortest name or path that finds just this node, or else its index.
    pub(crate) fn reference_to(&self, node: usize) -> NodeRef {
        let mut path = String::new();
        for above in self.lineage(node).take(if node < self.nodes.len() { ANCESTORS } else { 0 }) {
            let name = self.nodes[above].name();
            if name.is_empty() || name.len() > LONGEST_NAME {
                break;
            }
            path = if path.is_empty() { name.into() } else { format!("{name}/{path}") };
            if self.matches(&path.as_str().into())[..] == [node] {
                return path.into();
            }
        }
        node.into()
    }

    fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// How many of `names` match those of `node` and its ancestors, going up.
    fn shared_names<'a>(&self, node: usize, names: impl Iterator<Item = &'a str>) -> usize {
        self.lineage(node).zip(names).take_while(|&(node, name)| self.nodes[node].name() == name).count()
    }

    /// The node here that stands for `node` of `other`. Without one clear match the name is kept, so that
    /// binding reports it.
    pub(crate) fn counterpart(&self, other: &Rig, node: usize) -> NodeRef {
        let name = other.nodes[node].name();
        if name.is_empty() {
            // An unnamed node can only be matched between two copies of one hierarchy.
            return if self.is_twin(other, node) { node.into() } else { format!("(unnamed node {node})").into() };
        }
        // Among namesakes with one ancestry, the order is all that there is to go by.
        if self.named(name).len() > 1 && self.is_twin(other, node) {
            return node.into();
        }
        let shown = || String::from_iter(name.chars().take(LONGEST_NAME));
        let unbound = || format!("{} (node {node} of its own rig)", shown()).into();
        match self.closest(other, node)[..] {
            [only] if other.closest(self, only).contains(&node) => only.into(),
            // It is a namesake's counterpart, as the only hand is for the other arm's.
            [_] => unbound(),
            [] => {
                let bare = other.bare_names().strip(name);
                match (self.bare_names().nodes(bare), other.bare_names().nodes(bare)) {
                    (&[only], [_]) if other.named(self.nodes[only].name()).is_empty() => only.into(),
                    _ if self.bound_node(&name.into()).is_empty() => shown().into(),
                    _ => unbound(),
                }
            }
            _ => shown().into(),
        }
    }

    /// Whether an index means here just what it does in `other`.
    pub(crate) fn has_same_node(&self, other: &Rig, node: usize) -> bool {
        if self.nodes.get(node) != other.nodes.get(node) {
            return false;
        }
        // Of namesakes, it may be another that has this index now.
        let has_namesake = self.nodes.get(node).is_some_and(|own| self.named(own.name()).len() > 1);
        !has_namesake || !matches!(self.counterpart(other, node), NodeRef::Index(found) if found != node)
    }

    /// Whether this has the nodes of `other` in the same order, of which some may have names that match nothing there.
    /// Those must rest as they did, or else it is just another skeleton with the same hierarchy.
    pub(crate) fn is_renamed_copy_of(&self, other: &Rig) -> bool {
        let is_same_or_renamed = |node: usize| {
            let (own, original) = (&self.nodes[node], &other.nodes[node]);
            let is_found_elsewhere = || matches!(self.counterpart(other, node), NodeRef::Index(found) if found != node);
            let is_renamed = || own.rest() == original.rest() && !is_found_elsewhere();
            own.parent() == original.parent() && (own.name() == original.name() || is_renamed())
        };
        self.nodes.len() == other.nodes.len() && (0..self.nodes.len()).all(is_same_or_renamed)
    }

    /// Whether a node has the same index, name and ancestors in both rigs, and they have as many nodes.
    fn is_twin(&self, other: &Rig, node: usize) -> bool {
        let alike = |at: usize| {
            (self.nodes[at].name(), self.nodes[at].parent()) == (other.nodes[at].name(), other.nodes[at].parent())
        };
        self.nodes.len() == other.nodes.len() && other.lineage(node).take(ANCESTORS).all(alike)
    }

    /// Of the nodes here with the name of `node` of `other`, those whose ancestors' names match best.
    fn closest(&self, other: &Rig, node: usize) -> Vec<usize> {
        let namesakes = self.named(other.nodes[node].name()).iter().copied();
        let score = |candidate| {
            self.shared_names(candidate, other.lineage(node).take(ANCESTORS).map(|node| other.nodes[node].name()))
        };
        let best = namesakes.clone().map(score).max();
        namesakes.filter(|&candidate| Some(score(candidate)) == best).collect()
    }

    /// The target with its node given by index, so that two spellings of one target compare equal.
    pub(crate) fn canonical(&self, target: &Target) -> Target {
        match self.node_of(target) {
            Some(index) => target.on(index.into()),
            None => target.clone(),
        }
    }
}
