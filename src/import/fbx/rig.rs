//! Nodes and their morph weights.

use ufbx::{BlendChannel, Scene};

use crate::budget::Budget;
use crate::error::{Result, ensure};
use crate::{Node, Rig, Transform};

/// A node's index in the rig. ufbx's first node is a root that it adds, and that the rig goes without.
pub(super) fn index_of(node: &ufbx::Node) -> Option<usize> {
    (node.element.typed_id as usize).checked_sub(1)
}

/// The scene's nodes that the rig has, with their indices there.
pub(super) fn nodes(scene: &Scene) -> impl Iterator<Item = (usize, &ufbx::Node)> {
    scene.nodes.iter().filter_map(|node| Some((index_of(node)?, &**node)))
}

pub(super) fn read(scene: &Scene, budget: &mut Budget) -> Result<Rig> {
    budget.check_nodes(nodes(scene).count())?;
    let (mut made, mut weight_count) = (Vec::new(), 0);
    for (_, node) in nodes(scene) {
        let (mut weights, mut names) = (Vec::new(), Vec::new());
        for (name, channel) in morph_channels(node) {
            weight_count += 1;
            ensure!(weight_count <= Rig::MAX_VALUES, Limit, "a rig may have {} morph weights", Rig::MAX_VALUES);
            budget.decode(name.len(), 1)?;
            weights.push((channel.weight / full_weight(channel)) as f32);
            names.push(name.to_owned());
        }
        let ufbx::Transform { translation, rotation, scale } = node.local_transform;
        let rest = Transform::new(vector(translation), quaternion(rotation), vector(scale));
        let parent = node.parent.as_deref().and_then(index_of);
        made.push(Node::new(name_of(node), parent, rest).with_weights(weights).with_weight_names(names));
    }
    let rig = Rig::new(made)?;
    budget.check_depth(&rig).map(|()| rig)
}

/// Where a joint's children do not inherit its scale, and no constant can make up for that, ufbx moves the scale to a new
/// child. That is named after the joint, so that clips find it in other files too.
fn name_of(node: &ufbx::Node) -> String {
    match node.parent.as_deref().filter(|_| node.is_scale_helper) {
        Some(joint) => format!("{} (scale)", joint.element.name),
        None => node.element.name.to_string(),
    }
}

/// A node's morph targets in the order of its weights, with their names.
pub(super) fn morph_channels(node: &ufbx::Node) -> impl Iterator<Item = (&str, &BlendChannel)> {
    let deformers = node.mesh.iter().flat_map(|mesh| mesh.blend_deformers.iter());
    deformers.flat_map(|deformer| {
        deformer.channels.iter().map(|channel| {
            // Maya puts the deformer's name in front.
            let name: &str = &channel.element.name;
            let own = name.strip_prefix(&*deformer.element.name).and_then(|rest| rest.strip_prefix('.'));
            (own.unwrap_or(name), &**channel)
        })
    })
}

/// The channel's weight at which its last shape applies in full. It is nearly always 1.
pub(super) fn full_weight(channel: &BlendChannel) -> f64 {
    channel.keyframes.last().map(|last| last.target_weight).filter(|weight| weight.is_normal()).unwrap_or(1.0)
}

pub(super) fn vector(vector: ufbx::Vec3) -> [f32; 3] {
    [vector.x, vector.y, vector.z].map(|number| number as f32)
}

pub(super) fn quaternion(rotation: ufbx::Quat) -> [f32; 4] {
    [rotation.x, rotation.y, rotation.z, rotation.w].map(|number| number as f32)
}
