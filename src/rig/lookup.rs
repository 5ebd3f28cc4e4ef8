//! Finding nodes by name and path.

use std::borrow::Cow;

use super::Rig;
use crate::error::{Result, error};
use crate::{NodeRef, Target};

impl Rig {
    /// The index of a node. Of several with one name, this is the first.
    ///
    /// # Errors
    /// If there is no such node.
    pub fn find(&self, node: impl Into<NodeRef>) -> Result<usize> {
        let node = node.into();
        self.matches(&node).first().copied().ok_or_else(|| error!(NotFound, "the rig has no node {node}"))
    }

    /// Every node that `node` could mean, in index order.
    pub(crate) fn matches(&self, node: &NodeRef) -> Cow<'_, [usize]> {
        match node {
            NodeRef::Index(index) => self.indices.get(*index).map_or(&[][..], std::slice::from_ref).into(),
            NodeRef::Name(name) if self.by_name.contains_key(name) => self.named(name).into(),
            NodeRef::Name(path) => {
                let names = || path.trim_start_matches('/').rsplit('/');
                let length = names().count();
                let anchored = |node| !path.starts_with('/') || self.lineage(node).nth(length).is_none();
                let candidates = self.named(names().next().unwrap_or_default()).iter().copied();
                candidates.filter(|&node| self.shared_names(node, names()) == length && anchored(node)).collect()
            }
        }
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
        let names = || other.lineage(node).map(|node| other.nodes[node].name());
        let same_place = |twin: &crate::Node| twin.name() == name && twin.parent() == other.nodes[node].parent();
        if name.is_empty() {
            // An unnamed node can only be matched between two copies of one hierarchy.
            let twins = self.nodes.len() == other.nodes.len() && same_place(&self.nodes[node]);
            return if twins { node.into() } else { format!("(unnamed node {node})").into() };
        }
        // A few ancestors tell namesakes apart, and keep the cost bounded on long chains of them.
        let score = |candidate| self.shared_names(candidate, names().take(16));
        let best = self.named(name).iter().map(|&candidate| score(candidate)).max();
        let closest: Vec<_> = self.named(name).iter().filter(|&&candidate| Some(score(candidate)) == best).collect();
        match closest[..] {
            [&only] => only.into(),
            _ => name.into(),
        }
    }

    /// The target with its node given by index, so that two spellings of one target compare equal.
    pub(crate) fn canonical(&self, target: &Target) -> Target {
        match target.node().and_then(|node| self.matches(node).first().copied()) {
            Some(index) => target.on(index.into()),
            None => target.clone(),
        }
    }
}
