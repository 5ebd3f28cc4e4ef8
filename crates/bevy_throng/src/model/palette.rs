//! Deciding which matrices a member has, and making every primitive a skinned mesh over them.
//!
//! The library prepares the character: its skins are cut down to the joints that move a vertex, and each node with a rigid mesh
//! becomes a joint. So a prop costs the CPU no more than a limb does. Every node stays in the rig at the file's own index, for
//! clips, sockets and masks to name.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::asset::LoadContext;
use bevy::mesh::{MeshCompressionArgs, VertexAttributeValues};
use bevy::prelude::*;
use throng::import::Asset;
use throng::mesh::{Morph, Skinning};
use throng::{Character, Node, Preparation, Prune, Rig, Skin};

use super::Part;
use super::scene::{Primitive, Scene};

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
        let mut rig = Rig::new(nodes(file_rig, is_turned))?;
        rig = file_rig.skins().iter().cloned().try_fold(rig, Rig::with_skin)?;
        let mut character = Character::new("", rig);
        character.clips = asset.clips().into();
        for primitive in &scene.primitives {
            let outline = outline(file_rig, primitive, &scene.meshes[primitive.mesh]);
            character.meshes.push(
                outline.map_err(|cause| format!("node {}: primitive {}: {cause}", primitive.node, primitive.number))?,
            );
        }

        let mut preparation = Preparation::new();
        preparation.skins_props = true;
        preparation.prune = if character.meshes.is_empty() { Prune::Nothing } else { Prune::Joints };
        let Character { rig, meshes, .. } = character.prepare(&preparation)?;
        Ok(Self { rig, scene, skinnings: meshes.into_iter().filter_map(|mesh| mesh.skinning).collect() })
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

/// A skinned primitive's joints, in the first of the file's skins that equals its own. Weights sum to 1, and a joint without
/// weight is replaced by one with some.
fn skinning(rig: &Rig, primitive: &Primitive, mesh: &Mesh) -> Result<Option<Skinning>, String> {
    const ALL_ON_FIRST: [f32; 4] = [1.0, 0.0, 0.0, 0.0];
    let mut skinning = Skinning::default();
    let attributes = (mesh.attribute(Mesh::ATTRIBUTE_JOINT_INDEX), mesh.attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT));
    let (Some(skin), (Some(VertexAttributeValues::Uint16x4(joints)), Some(VertexAttributeValues::Float32x4(weights)))) =
        (primitive.skin, attributes)
    else {
        return Ok(None);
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
    skinning.skin = rig.skins().iter().position(is_same).unwrap_or(skin);
    Ok(Some(skinning))
}

/// As much of a primitive as throng needs to prepare the character.
fn outline(rig: &Rig, primitive: &Primitive, mesh: &Mesh) -> Result<throng::mesh::Mesh, String> {
    let positions = mesh.attribute(Mesh::ATTRIBUTE_POSITION).and_then(VertexAttributeValues::as_float3);
    let positions = positions.filter(|positions| !positions.is_empty()).ok_or("it has no positions that Bevy reads")?;
    let mut outline = throng::mesh::Mesh::new(primitive.node, positions.to_vec(), Vec::new());
    outline.skinning = skinning(rig, primitive, mesh)?;
    for target in mesh.get_morph_targets().unwrap_or_default().chunks(outline.positions.len()) {
        let mut morph = Morph::default();
        morph.positions.extend(target.iter().map(|vertex| vertex.position.to_array()));
        outline.morphs.push(morph);
    }
    Ok(outline)
}
