//! How much a layer affects each node.

use crate::error::{Result, ensure};
use crate::{NodeRef, Rig};

/// A weight from 0 to 1 for each node of a rig, which scales a layer's weight there.
///
/// A node's weight covers its transform, its morph weights and its properties. Properties that belong to no
/// node share one more weight.
///
/// ```
/// let rig = throng::mannequin::rig();
/// let upper_body = throng::Mask::subtree(&rig, "chest")?.with_node(&rig, "spine", 0.5)?;
/// assert_eq!(upper_body.weights()[rig.find("hand.l")?], 1.0);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    weights: Vec<f32>,
    unattached: f32,
}

impl Mask {
    /// A mask that affects nothing.
    pub fn empty(rig: &Rig) -> Self {
        Self { weights: vec![0.0; rig.nodes().len()], unattached: 0.0 }
    }

    pub(crate) fn from_weights(weights: Vec<f32>, unattached: f32) -> Result<Self> {
        weights.iter().try_for_each(|&weight| checked(weight).map(drop))?;
        Ok(Self { weights, unattached: checked(unattached)? })
    }

    /// Weight 1 on a node and all below it.
    ///
    /// # Errors
    /// If there is no such node.
    pub fn subtree(rig: &Rig, root: impl Into<NodeRef>) -> Result<Self> {
        Self::empty(rig).with_subtree(rig, root, 1.0)
    }

    /// Sets one node's weight.
    ///
    /// # Errors
    /// If there is no such node, or the weight is not from 0 to 1.
    pub fn with_node(mut self, rig: &Rig, node: impl Into<NodeRef>, weight: f32) -> Result<Self> {
        self.check(rig)?;
        self.weights[rig.find(node)?] = checked(weight)?;
        Ok(self)
    }

    /// Sets the weight of a node and all below it.
    ///
    /// # Errors
    /// If there is no such node, or the weight is not from 0 to 1.
    pub fn with_subtree(mut self, rig: &Rig, root: impl Into<NodeRef>, weight: f32) -> Result<Self> {
        self.check(rig)?;
        let (root, weight) = (rig.find(root)?, checked(weight)?);
        let mut inside = vec![false; self.weights.len()];
        for &node in rig.order() {
            inside[node] = node == root || rig.nodes()[node].parent().is_some_and(|parent| inside[parent]);
            if inside[node] {
                self.weights[node] = weight;
            }
        }
        Ok(self)
    }

    /// Sets the weight of the properties that belong to no node.
    ///
    /// # Errors
    /// If the weight is not from 0 to 1.
    pub fn with_unattached(mut self, weight: f32) -> Result<Self> {
        self.unattached = checked(weight)?;
        Ok(self)
    }

    /// Each node's weight.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// The weight of the properties that belong to no node.
    pub fn unattached(&self) -> f32 {
        self.unattached
    }

    pub(crate) fn check(&self, rig: &Rig) -> Result<()> {
        let (weights, nodes) = (self.weights.len(), rig.nodes().len());
        ensure!(weights == nodes, WrongRig, "the mask is for {weights} nodes, but the rig has {nodes}");
        Ok(())
    }
}

fn checked(weight: f32) -> Result<f32> {
    ensure!((0.0..=1.0).contains(&weight), OutOfRange, "the mask weight {weight} is not from 0 to 1");
    Ok(weight)
}
