//! Nodes and skins.

use std::collections::HashMap;
use std::sync::Arc;

use super::accessor::Numbers;
use super::buffers::Buffers;
use super::schema::{self, Root, item};
use super::vrm;
use crate::budget::Budget;
use crate::error::{Result, Within, ensure};
use crate::{Node, Place, Rig, Skin, Transform};

pub(super) fn read(buffers: &Buffers, budget: &mut Budget) -> Result<Rig> {
    let root = buffers.root;
    budget.check_nodes(root.nodes.count)?;
    let mut parents = vec![None; root.nodes.len()];
    for (index, node) in root.nodes.iter().enumerate() {
        for &child in &node.children {
            item(&root.nodes, "child node", child).within(|| Place::Node(index))?;
            let first = *parents[child.0].get_or_insert(index);
            ensure!(first == index, Damaged at Place::Node(child.0), "it has two parents, nodes {first} and {index}");
        }
    }
    let (mut nodes, mut names, mut weight_count) = (Vec::new(), HashMap::new(), 0);
    for (index, node) in root.nodes.iter().enumerate() {
        let weights = weights(root, node, budget).within(|| Place::Node(index))?;
        weight_count += weights.len();
        ensure!(weight_count <= Rig::MAX_VALUES, Limit, "a rig may have {} morph weights", Rig::MAX_VALUES);
        let names =
            node.mesh.map(|mesh| names.entry(mesh.0).or_insert_with(|| target_names(&root.meshes[mesh.0])).clone());
        let names = names.filter(|names| names.len() == weights.len()).unwrap_or_default();
        let made = Node::new(node.name.clone().unwrap_or_default(), parents[index], rest(node));
        nodes.push(made.with_weights(weights).with_weight_names(names));
    }
    let mut rig = vrm::added_to(Rig::new(nodes)?, root);
    budget.check_depth(&rig)?;
    for (index, skin) in root.skins.iter().enumerate() {
        rig = rig.with_skin(read_skin(buffers, skin, budget).within(|| Place::Skin(index))?)?;
    }
    Ok(rig)
}

fn target_names(mesh: &schema::Mesh) -> Arc<[String]> {
    // VRM 0 has them on each primitive.
    let mut extras = [&mesh.extras].into_iter().chain(mesh.primitives.iter().map(|primitive| &primitive.extras));
    let names = extras.find_map(|extras| extras["targetNames"].as_array()).into_iter().flatten();
    names.map(|name| name.as_str().map(String::from)).collect::<Option<_>>().unwrap_or_default()
}

fn rest(node: &schema::Node) -> Transform {
    let identity = Transform::IDENTITY;
    let parts = Transform::new(
        node.translation.unwrap_or(identity.translation),
        node.rotation.unwrap_or(identity.rotation),
        node.scale.unwrap_or(identity.scale),
    );
    // Some exporters write an identity matrix beside the real parts.
    let matrix = node.matrix.filter(|matrix| *matrix != glam::Mat4::IDENTITY.to_cols_array());
    matrix.map_or(parts, |matrix| Transform::from_columns(&bytemuck::cast(matrix)))
}

fn weights(root: &Root, node: &schema::Node, budget: &mut Budget) -> Result<Vec<f32>> {
    let mesh = node.mesh.map(|mesh| item(&root.meshes, "mesh", mesh)).transpose()?;
    let targets =
        mesh.and_then(|mesh| mesh.primitives.iter().map(|primitive| primitive.targets.len()).max()).unwrap_or(0);
    let given = node.weights.as_ref().or(mesh.and_then(|mesh| mesh.weights.as_ref())).filter(|given| !given.is_empty());
    let count = given.map_or(targets, Vec::len);
    ensure!(targets == 0 || count == targets, CountMismatch, "{count} weights for {targets} morph targets");
    budget.decode(count, size_of::<f32>())?;
    Ok(given.cloned().unwrap_or_else(|| vec![0.0; count]))
}

fn read_skin(buffers: &Buffers, skin: &schema::Skin, budget: &mut Budget) -> Result<Skin> {
    let count = skin.joints.len();
    ensure!(count <= Rig::MAX_JOINTS, Limit, "{count} joints, and a rig's skins may have {}", Rig::MAX_JOINTS);
    let joints = Skin::new(skin.joints.iter().map(|joint| joint.0));
    let Some(accessor) = skin.inverse_bind_matrices else { return Ok(joints) };
    let typed = buffers.typed(accessor, &["MAT4"], Numbers::Float)?;
    let numbers = buffers.read(typed, budget, |number| number as f32)?;
    // The accessor may be longer than the list of joints.
    joints.with_inverse_binds(&bytemuck::cast_slice(&numbers)[..count.min(typed.count)])
}
