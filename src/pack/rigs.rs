//! A rig in a pack.

use super::keys::{read_kind, write_kind};
use crate::bytes::{Reader, Writer, item};
use crate::error::{Result, ensure};
use crate::{Bounds, Matrix3x4, Node, NodeRef, Place, Rig, Skin, Target, Transform, to_mat4};

pub(super) const MOST_SKINS: usize = 1024;

pub(super) fn write(out: &mut Writer, rig: &Rig) {
    out.list(rig.nodes(), |out, node| {
        out.text(node.name());
        out.maybe(node.parent());
        let Transform { translation, rotation, scale, .. } = node.rest();
        out.floats(&[&translation[..], &rotation, &scale].concat());
        out.number(node.weights().len());
        out.floats(node.weights());
        out.list(node.weight_names(), |out, name| out.text(name));
    });
    out.list(rig.skins(), |out, skin| {
        out.list(skin.joints().iter().zip(skin.inverse_binds()), |out, (&node, matrix)| {
            out.number(node);
            out.floats(matrix.as_flattened());
        });
    });
    out.list(rig.sockets(), |out, &node| out.number(node));
    let nodes = 0..rig.nodes().len();
    let boxes = nodes.clone().filter(|_| rig.has_boxes()).filter_map(|node| Some((node, rig.node_box(node)?)));
    out.list(Vec::from_iter(boxes), |out, (node, Bounds { min, max, .. })| {
        out.number(node);
        out.floats([min, max].as_flattened());
    });
    out.list(1..rig.level_count(), |out, level| {
        out.list(Vec::from_iter(nodes.clone().filter(|&node| rig.is_in_level(node, level))), Writer::number);
    });
    out.list(rig.properties(), |out, property| {
        write_property(out, property.target());
        write_kind(out, property.kind());
        out.floats(property.rest());
    });
    out.list(rig.humanoid_bones(), |out, (bone, node)| {
        out.text(bone);
        out.number(*node);
    });
}

pub(super) fn read(reader: &mut Reader) -> Result<Rig> {
    let mut rig = Rig::as_stored(reader.list(Place::Node, Rig::MAX_NODES, read_node)?)?;
    let count = rig.nodes().len();
    let mut joints_left = Rig::MAX_JOINTS;
    let skins = reader.list(Place::Skin, MOST_SKINS, |reader| {
        let joints = reader.list(Place::Joint, joints_left, |reader| {
            let (node, rows): (_, Matrix3x4) =
                (reader.number()?, [reader.vector()?, reader.vector()?, reader.vector()?]);
            Ok((node, to_mat4(&rows).to_cols_array_2d()))
        })?;
        joints_left -= joints.len();
        let (nodes, matrices): (Vec<_>, Vec<_>) = joints.into_iter().unzip();
        Skin::new(nodes).with_inverse_binds(&matrices)
    })?;
    rig = skins.into_iter().try_fold(rig, Rig::with_skin)?;
    rig = rig.with_sockets(reader.list(item("socket"), count, Reader::number)?)?;
    let read_box = |reader: &mut Reader| Ok((reader.number()?, Bounds::new(reader.vector()?, reader.vector()?)));
    rig = rig.with_boxes(reader.list(item("box"), count, read_box)?)?;
    let read_level = |reader: &mut Reader| reader.list(item("entry"), count, Reader::number);
    rig = rig.with_levels(reader.list(item("level"), Rig::MAX_LEVELS - 1, read_level)?)?;
    let properties = reader.list(item("property"), Rig::MAX_VALUES, |reader| {
        let (target, kind) = (read_property(reader, count)?, read_kind(reader)?);
        Ok((target, kind, Vec::from_iter(reader.floats(kind.width())?)))
    })?;
    for (target, kind, rest) in properties {
        rig = rig.with_stored_property(target, kind, &rest)?;
    }
    let read_bone = |reader: &mut Reader| Ok((reader.text()?.to_owned(), existing(reader.number()?, count)?));
    Ok(rig.with_humanoid_bones(reader.list(item("humanoid bone"), usize::MAX, read_bone)?))
}

fn read_node(reader: &mut Reader) -> Result<Node> {
    let (name, parent) = (reader.text()?, reader.maybe()?);
    let rest = Transform::new(reader.vector()?, reader.vector()?, reader.vector()?);
    let morphs = reader.number()?;
    let weights = Vec::from_iter(reader.floats(morphs)?);
    let names =
        reader.list(item("morph target"), morphs.min(Rig::MAX_VALUES), |reader| reader.text().map(str::to_owned))?;
    Ok(Node::new(name, parent, rest).with_weights(weights).with_weight_names(names))
}

/// The node, if a rig of so many has it.
pub(super) fn existing(node: usize, nodes: usize) -> Result<usize> {
    ensure!(node < nodes, UnknownNode, "there is no node {node}, for the rig has {nodes}");
    Ok(node)
}

/// The node of a target in a pack.
pub(super) fn index_of(node: Option<&NodeRef>) -> Option<usize> {
    match node? {
        NodeRef::Index(index) => Some(*index),
        NodeRef::Name(_) => unreachable!("nodes are found before they are put in a pack"),
    }
}

pub(super) fn write_property(out: &mut Writer, target: &Target) {
    out.maybe(index_of(target.node()));
    out.text(target.component());
    out.text(target.name());
}

pub(super) fn read_property(reader: &mut Reader, nodes: usize) -> Result<Target> {
    let node = reader.maybe()?.map(|node| existing(node, nodes)).transpose()?;
    let target = Target::new(node.map(Into::into), reader.text()?, reader.text()?);
    ensure!(matches!(target, Target::Property { .. }), Damaged, "the {target} is built in, not a property");
    Ok(target)
}
