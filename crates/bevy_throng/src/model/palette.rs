//! Deciding which matrices a member has, and making every primitive a skinned mesh over them.
//!
//! A member's palette has one skin for each distinct skin of the file, cut down to the joints that move a vertex, and one
//! of a single joint for each node with a rigid mesh. So a prop costs the CPU no more than a limb does. Every node stays in
//! the rig at the file's own index, for clips, sockets and masks to name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use bevy::asset::LoadContext;
use bevy::mesh::{MeshCompressionArgs, VertexAttributeValues};
use bevy::prelude::*;
use throng::import::Asset;
use throng::mesh::{Morph, Skinning};
use throng::{Clip, Node, Rig, Skin, Target};

use super::Part;
use super::scene::{Primitive, Scene};

/// What moves a primitive's vertices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mover {
    /// The first of the file's skins that equal its own.
    Skin(usize),
    Node(usize),
}

pub(super) struct Palette {
    rig: Rig,
    scene: Scene,
    /// For each primitive, over the skins of `rig`.
    skinnings: Vec<Skinning>,
}

impl Palette {
    /// If `is_turned`, the model faces -Z.
    pub fn new(asset: &Asset, scene: Scene, is_turned: bool) -> Result<Self> {
        let file_rig = asset.rig();
        let place = |primitive: &Primitive| format!("node {}: primitive {}", primitive.node, primitive.number);

        let (mut movers, mut skinnings) = (Vec::new(), Vec::new());
        let mut used: BTreeMap<Mover, BTreeSet<u16>> = BTreeMap::new();
        for primitive in &scene.primitives {
            let (mover, skinning) = influences(file_rig, primitive, &scene.meshes[primitive.mesh])
                .map_err(|cause| format!("{}: {cause}", place(primitive)))?;
            used.entry(mover).or_default().extend(skinning.joints.as_flattened());
            movers.push(mover);
            skinnings.push(skinning);
        }

        let mut rig = Rig::new(nodes(file_rig, is_turned))?;
        let mut skins = BTreeMap::new();
        for (mover, joints) in used {
            let joints = Vec::from_iter(joints);
            rig = rig.with_skin(skin_of(file_rig, mover, &joints)?)?;
            skins.insert(mover, (skins.len(), joints));
        }

        let morph_weights = morph_weight_range(file_rig, asset.clips());
        for ((primitive, mover), skinning) in scene.primitives.iter().zip(movers).zip(&mut skinnings) {
            let (skin, kept) = &skins[&mover];
            skinning.skin = *skin;
            for joint in skinning.joints.as_flattened_mut() {
                *joint = kept.partition_point(|kept| kept < joint) as u16;
            }
            let boxes = outline(primitive, &scene.meshes[primitive.mesh], skinning).boxes(&rig, morph_weights.clone());
            rig = rig.with_boxes(boxes.map_err(|cause| format!("{}: {cause}", place(primitive)))?)?;
        }
        Ok(Self { rig: rig.with_automatic_levels(asset.clips())?, scene, skinnings })
    }

    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    /// Adds the meshes as labelled assets. Parts and levels whose vertices come out the same share one.
    pub fn into_parts(self, compression: &MeshCompressionArgs, context: &mut LoadContext<'_>) -> Vec<Arc<Part>> {
        let stand_ins = self.rig.stand_ins();
        let mut made: HashMap<(usize, Vec<[u16; 4]>), Handle<Mesh>> = HashMap::new();
        let mut parts = Vec::new();
        for (primitive, skinning) in self.scene.primitives.into_iter().zip(self.skinnings) {
            let first_joint = self.rig.joint_range(skinning.skin).start;
            let meshes = std::array::from_fn(|level| {
                let stand_in = |joint: u16| stand_ins[first_joint + usize::from(joint)][level] - first_joint as u16;
                let joints = skinning.joints.iter().map(|joints| joints.map(stand_in)).collect();
                let label = format!("Crowd/Mesh{}", made.len());
                let handle = made.entry((primitive.mesh, joints)).or_insert_with_key(|(mesh, joints)| {
                    let mesh = self.scene.meshes[*mesh]
                        .clone()
                        .with_inserted_attribute(
                            Mesh::ATTRIBUTE_JOINT_INDEX,
                            VertexAttributeValues::Uint16x4(joints.clone()),
                        )
                        .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, skinning.weights.clone());
                    context
                        .add_labeled_asset(label, mesh.compressed_mesh(compression).unwrap_or_else(|(plain, _)| plain))
                });
                handle.clone()
            });
            let weights = self.rig.weight_range(primitive.node);
            parts.push(Arc::new(Part {
                node_name: self.rig.nodes()[primitive.node].name().into(),
                material_name: primitive.material_name,
                meshes,
                material: primitive.material,
                first_joint,
                weights: weights.start..weights.end.min(weights.start + primitive.morph_count),
            }));
        }
        parts
    }
}

/// The file's nodes, and if it is turned, one more above them that turns it.
fn nodes(rig: &Rig, is_turned: bool) -> Vec<Node> {
    const HALF_TURN: throng::Transform = throng::Transform::new([0.0; 3], [0.0, 1.0, 0.0, 0.0], [1.0; 3]);
    let top = is_turned.then_some(rig.nodes().len());
    let below_top = |node: &Node| {
        Node::new(node.name(), node.parent().or(top), node.rest())
            .with_weights(node.weights())
            .with_weight_names(node.weight_names())
    };
    rig.nodes().iter().map(below_top).chain(top.map(|_| Node::new("", None, HALF_TURN))).collect()
}

/// What moves a primitive, and its vertices' joints in the file's numbering. Weights sum to 1, and a joint without
/// weight is replaced by one with some.
fn influences(rig: &Rig, primitive: &Primitive, mesh: &Mesh) -> Result<(Mover, Skinning), String> {
    const ALL_ON_FIRST: [f32; 4] = [1.0, 0.0, 0.0, 0.0];
    let count = positions(mesh).len();
    if count == 0 {
        return Err("it has no positions that Bevy reads".into());
    }
    let mut skinning = Skinning::default();
    let attributes = (mesh.attribute(Mesh::ATTRIBUTE_JOINT_INDEX), mesh.attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT));
    let (Some(skin), (Some(VertexAttributeValues::Uint16x4(joints)), Some(VertexAttributeValues::Float32x4(weights)))) =
        (primitive.skin, attributes)
    else {
        (skinning.joints, skinning.weights) = (vec![[0; 4]; count], vec![ALL_ON_FIRST; count]);
        return Ok((Mover::Node(primitive.node), skinning));
    };

    let own = &rig.skins()[skin];
    for (vertex, (joints, &weights)) in joints.iter().zip(weights).enumerate() {
        let weights = Vec4::from(weights).max(Vec4::ZERO);
        let total = weights.element_sum();
        let weights = if total > 0.0 { weights / total } else { Vec4::from(ALL_ON_FIRST) };
        let strongest = joints[weights.max_position()];
        let joints: [u16; 4] = std::array::from_fn(|at| if weights[at] > 0.0 { joints[at] } else { strongest });
        let size = own.joints().len();
        if let Some(joint) = joints.iter().find(|&&joint| usize::from(joint) >= size) {
            return Err(format!("vertex {vertex}: joint {joint} is out of bounds: skin {skin} has {size}"));
        }
        skinning.joints.push(joints);
        skinning.weights.push(weights.into());
    }
    let is_same = |other: &Skin| other.joints() == own.joints() && other.inverse_binds() == own.inverse_binds();
    Ok((Mover::Skin(rig.skins().iter().position(is_same).unwrap_or(skin)), skinning))
}

fn skin_of(rig: &Rig, mover: Mover, joints: &[u16]) -> throng::Result<Skin> {
    let whole = match mover {
        Mover::Node(node) => return Ok(Skin::new([node])),
        Mover::Skin(skin) => &rig.skins()[skin],
    };
    let joints = || joints.iter().map(|&joint| usize::from(joint));
    let binds: Vec<_> =
        joints().map(|joint| throng::to_mat4(&whole.inverse_binds()[joint]).to_cols_array_2d()).collect();
    Skin::new(joints().map(|joint| whole.joints()[joint])).with_inverse_binds(&binds)
}

fn positions(mesh: &Mesh) -> &[[f32; 3]] {
    mesh.attribute(Mesh::ATTRIBUTE_POSITION).and_then(VertexAttributeValues::as_float3).unwrap_or_default()
}

/// As much of a primitive as throng needs to put boxes around it.
fn outline(primitive: &Primitive, mesh: &Mesh, skinning: &Skinning) -> throng::mesh::Mesh {
    let mut outline = throng::mesh::Mesh::new(primitive.node, positions(mesh).to_vec(), Vec::new());
    outline.skinning = Some(skinning.clone());
    for target in mesh.get_morph_targets().unwrap_or_default().chunks(outline.positions.len()) {
        let mut morph = Morph::default();
        morph.positions.extend(target.iter().map(|vertex| vertex.position.to_array()));
        outline.morphs.push(morph);
    }
    outline
}

/// From 0 to 1, and as much further as any morph weight rests or is keyed.
fn morph_weight_range(rig: &Rig, clips: &[Clip]) -> RangeInclusive<f32> {
    let tracks = clips.iter().flat_map(Clip::tracks).filter(|track| matches!(track.target(), Target::Weights(_)));
    let weights = tracks.flat_map(|track| track.values()).chain(rig.nodes().iter().flat_map(Node::weights));
    let (least, most) = weights.fold((0.0, 1.0), |(least, most), &weight| (weight.min(least), weight.max(most)));
    least..=most
}
