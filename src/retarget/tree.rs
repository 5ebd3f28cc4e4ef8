//! A hierarchy that can be changed, for a skeleton whose joints do not hang as a body's do.

use crate::{Rig, Transform};

/// It has a rig's nodes under their own indices, and may have more after them.
#[derive(Clone, Debug)]
pub(super) struct Tree {
    parents: Vec<Option<usize>>,
    children: Vec<Vec<usize>>,
    /// Every node, after its parent.
    order: Vec<usize>,
    /// Each node's transform in its parent's space, while no track drives it.
    pub rests: Vec<Transform>,
}

impl Tree {
    pub fn of(rig: &Rig) -> Self {
        let parents = Vec::from_iter(rig.nodes().iter().map(|node| node.parent()));
        let mut children = vec![Vec::new(); parents.len()];
        for (node, parent) in parents.iter().enumerate() {
            if let Some(parent) = *parent {
                children[parent].push(node);
            }
        }
        let rests = rig.nodes().iter().map(|node| node.rest()).collect();
        Self { parents, children, order: rig.order().into(), rests }
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn parent(&self, node: usize) -> Option<usize> {
        self.parents[node]
    }

    pub fn children(&self, node: usize) -> &[usize] {
        &self.children[node]
    }

    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The node, its parent, and so on up to its root.
    pub fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.parents[node])
    }

    /// Whether `node` is `top` or lies below it.
    pub fn is_within(&self, node: usize, top: usize) -> bool {
        self.lineage(node).any(|above| above == top)
    }

    /// The node and all below it, parents first.
    pub fn subtree(&self, top: usize) -> Vec<usize> {
        let mut all = vec![top];
        let mut visited = 0;
        while let Some(&node) = all.get(visited) {
            all.extend(&self.children[node]);
            visited += 1;
        }
        all
    }

    /// The lowest node that has both at or below it.
    pub fn meeting_of(&self, one: usize, other: usize) -> Option<usize> {
        let above: std::collections::HashSet<_> = self.lineage(one).collect();
        self.lineage(other).find(|node| above.contains(node))
    }

    /// The nodes from below `top` down to `end`, if that is below it.
    pub fn chain(&self, top: usize, end: usize) -> Option<Vec<usize>> {
        let mut chain: Vec<_> = self.lineage(end).collect();
        chain.truncate(chain.iter().position(|&node| node == top)?);
        chain.reverse();
        Some(chain)
    }

    /// Hangs a node from another, which must not be within it.
    pub fn hang(&mut self, node: usize, parent: usize, rest: Transform) {
        if let Some(former) = self.parents[node].replace(parent) {
            self.children[former].retain(|&child| child != node);
        }
        self.children[parent].push(node);
        self.rests[node] = rest;
        let roots = (0..self.len()).filter(|&node| self.parents[node].is_none());
        self.order = roots.flat_map(|root| self.subtree(root)).collect();
    }

    /// Adds a node, and returns its index.
    pub fn add(&mut self, parent: usize, rest: Transform) -> usize {
        let node = self.len();
        self.parents.push(Some(parent));
        self.children.push(Vec::new());
        self.children[parent].push(node);
        self.order.push(node);
        self.rests.push(rest);
        node
    }
}
