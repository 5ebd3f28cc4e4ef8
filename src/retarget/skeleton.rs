//! A rig, as retargeting and mirroring understand it.

use glam::DVec3;

use super::bind_pose;
use super::body::{Body, Lack};
use super::tree::Tree;
use super::words::Words;
use crate::model::pose::{Pose, Poser};
use crate::{Rig, Transform};

#[derive(Clone, Debug)]
pub(super) struct Skeleton {
    pub rig: Rig,
    /// How its joints hang as a body's. That is the rig's own hierarchy, unless a limb is loose there.
    pub tree: Tree,
    /// The *base pose*: the one that its skin was bound in, or else its rest pose.
    pub base: Pose,
    /// Whether a skin vouches for that pose.
    pub is_bound: bool,
    /// Each node's name, and whether a skin uses it. In a rig with no skin, all count as joints.
    pub words: Vec<Words>,
    pub is_joint: Vec<bool>,
    /// Joints that only repeat a joint of a limb, and hang from it in the tree.
    pub twins: Vec<usize>,
    pub body: Result<Body, Lack>,
}

impl Skeleton {
    /// `Skeleton::new` goes on to look for the body.
    pub fn without_body(rig: &Rig) -> Self {
        let rest = Pose::at_rest(rig);
        let bound = bind_pose::of(rig, &rest);
        let mut is_joint = vec![rig.joint_count() == 0; rig.nodes().len()];
        for (node, _) in rig.joints() {
            is_joint[node] = true;
        }
        Self {
            rig: rig.clone(),
            tree: Tree::of(rig),
            is_bound: bound.is_some(),
            base: bound.unwrap_or(rest),
            words: rig.nodes().iter().map(|node| Words::new(rig.bare_names().strip(node.name()))).collect(),
            is_joint,
            twins: Vec::new(),
            body: Err(Lack::Hands),
        }
    }

    /// Whether a node is the rig's, and not one that was added to end a limb.
    pub fn is_real(&self, node: usize) -> bool {
        node < self.rig.nodes().len()
    }

    /// Whether a node hangs from another in the tree than in the rig.
    pub fn is_loose(&self, node: usize) -> bool {
        self.is_real(node) && self.tree.parent(node) != self.rig.nodes()[node].parent()
    }

    /// From one node to another in the base pose.
    pub fn between(&self, from: usize, to: usize) -> DVec3 {
        self.base.position(to) - self.base.position(from)
    }

    /// A clip's pose, with the nodes that were added.
    pub fn pose(&self, poser: &Poser<'_>, time: f32) -> Pose {
        let mut pose = poser.at(time);
        for node in self.rig.nodes().len()..self.tree.len() {
            self.append_at_rest(&mut pose, node);
        }
        pose
    }

    fn append_at_rest(&self, pose: &mut Pose, node: usize) {
        let parent = self.tree.parent(node);
        pose.matrices.push(pose.matrix_of(parent) * self.tree.rests[node].to_affine());
        pose.rotations.push(pose.rotation_of(parent));
    }

    /// Hangs a node from another in the tree, where it is in the base pose. One that is above the other stays as it is.
    pub fn hang(&mut self, node: usize, parent: usize) {
        let (translation, rotation) = self.base.local(node, Some(parent));
        let size = |node: Option<usize>| self.base.matrix_of(node).matrix3.x_axis.length();
        let scale =
            glam::Vec3::from(self.tree.rests[node].scale) * (size(self.tree.parent(node)) / size(Some(parent))) as f32;
        if translation.is_finite() && scale.is_finite() && !self.tree.is_within(parent, node) {
            let rest = Transform::new(translation.as_vec3().into(), rotation.as_quat().into(), scale.into());
            self.tree.hang(node, parent, rest);
        }
    }

    /// Adds a node to the tree, and returns its index. `offset` is in its parent's space.
    pub fn add(&mut self, parent: usize, offset: DVec3) -> usize {
        let node = self.tree.add(parent, Transform::from_translation(offset.as_vec3().into()));
        let mut base = self.base.clone();
        self.append_at_rest(&mut base, node);
        self.base = base;
        self.words.push(Words::default());
        self.is_joint.push(false);
        node
    }
}
