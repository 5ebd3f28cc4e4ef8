//! One skin for all of a file's meshes.
//!
//! FBX gives each mesh a skin of its own, whose bind matrices start from that mesh's space. Taken as they are, a
//! character of seven meshes would have every bone seven times in its palette. So each mesh's vertices are moved into a
//! space that all share, and its bind matrices take the inverse of that move, which changes no result. Meshes that were
//! bound in one pose then agree on each bone's matrix, and share its joint. Any that disagrees gets a further joint.

use std::collections::HashMap;

use glam::{DAffine3, DMat4};
use ufbx::Scene;

use super::rig::{index_of, nodes};
use crate::error::{Result, ensure};
use crate::{Rig, Skin};

/// How far two bind matrices may differ, for their size, and be one. Exporters round them to f32 on the way.
const SAME_BIND: f64 = 1e-5;
/// A bone's latest joints, which are all that a new one is compared with.
const MOST_COMPARED: usize = 8;

#[derive(Default)]
pub(super) struct SharedSkin {
    /// Each joint's node and inverse bind matrix.
    joints: Vec<(usize, DAffine3)>,
    joints_by_node: HashMap<usize, Vec<u16>>,
    /// By the node that holds the mesh.
    pub bindings: HashMap<usize, Binding>,
}

/// How one mesh uses the skin.
pub(super) struct Binding {
    pub to_shared_space: DAffine3,
    /// The joint of each of its clusters.
    pub joints: Vec<Option<u16>>,
    /// A joint on the mesh's own node, if it has vertices that no bone moves.
    pub own_joint: Option<u16>,
}

/// The deformer that skins a mesh, if any does.
pub(super) fn deformer_of(mesh: &ufbx::Mesh) -> Option<&ufbx::SkinDeformer> {
    mesh.skin_deformers.iter().find(|deformer| !deformer.clusters.is_empty()).map(|deformer| &**deformer)
}

pub(super) fn affine(m: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols_array(&[m.m00, m.m10, m.m20, m.m01, m.m11, m.m21, m.m02, m.m12, m.m22, m.m03, m.m13, m.m23])
}

impl SharedSkin {
    pub fn of(scene: &Scene) -> Result<Self> {
        /// Many nodes can share one mesh of many clusters.
        const MOST_CLUSTERS: usize = 1 << 20;
        let (mut skin, mut clusters) = (Self::default(), 0);
        for (index, node) in nodes(scene) {
            let Some(deformer) = node.mesh.as_deref().and_then(deformer_of) else { continue };
            clusters += deformer.clusters.len();
            ensure!(clusters <= MOST_CLUSTERS, Limit, "its meshes may have {MOST_CLUSTERS} bones between them");
            let binding = skin.bind(index, node, deformer)?;
            skin.bindings.insert(index, binding);
        }
        Ok(skin)
    }

    fn bind(&mut self, index: usize, node: &ufbx::Node, deformer: &ufbx::SkinDeformer) -> Result<Binding> {
        let bone_of = |cluster: &ufbx::SkinCluster| cluster.bone_node.as_deref().and_then(index_of);
        // The move is the one that makes it agree with an earlier mesh on some bone. The first goes to model space.
        let agreeing = deformer.clusters.iter().find_map(|cluster| {
            let joint = self.joints_by_node.get(&bone_of(cluster)?)?[0];
            Some(self.joints[usize::from(joint)].1.inverse() * affine(&cluster.geometry_to_bone))
        });
        let mut candidates = agreeing.into_iter().chain([affine(&node.geometry_to_world)]);
        let to_shared_space = candidates.find(|each| each.inverse().is_finite()).unwrap_or(DAffine3::IDENTITY);
        let back = to_shared_space.inverse();

        let mut joints = Vec::new();
        for cluster in &deformer.clusters {
            let bind = affine(&cluster.geometry_to_bone) * back;
            joints.push(bone_of(cluster).map(|bone| self.joint(bone, bind)).transpose()?);
        }
        let has_loose_vertices = deformer.vertices.iter().any(|vertex| vertex.num_weights == 0);
        let own_joint = has_loose_vertices.then(|| self.joint(index, affine(&node.geometry_to_node) * back));
        Ok(Binding { to_shared_space, joints, own_joint: own_joint.transpose()? })
    }

    /// The joint with this node and matrix, which is added if there is none.
    fn joint(&mut self, node: usize, bind: DAffine3) -> Result<u16> {
        let size = bind.to_cols_array().into_iter().map(f64::abs).fold(0.0, f64::max);
        let known = self.joints_by_node.entry(node).or_default();
        let is_same = |&&joint: &&u16| self.joints[usize::from(joint)].1.abs_diff_eq(bind, SAME_BIND * size);
        if let Some(&joint) = known.iter().rev().take(MOST_COMPARED).find(is_same) {
            return Ok(joint);
        }
        ensure!(self.joints.len() < Rig::MAX_JOINTS, Limit, "a rig's skins may have {} joints", Rig::MAX_JOINTS);
        let joint = self.joints.len() as u16;
        known.push(joint);
        self.joints.push((node, bind));
        Ok(joint)
    }

    pub fn added_to(&self, rig: Rig) -> Result<Rig> {
        if self.joints.is_empty() {
            return Ok(rig);
        }
        let columns = |(_, bind): &(usize, DAffine3)| DMat4::from(*bind).as_mat4().to_cols_array_2d();
        let binds: Vec<_> = self.joints.iter().map(columns).collect();
        rig.with_skin(Skin::new(self.joints.iter().map(|&(node, _)| node)).with_inverse_binds(&binds)?)
    }
}
