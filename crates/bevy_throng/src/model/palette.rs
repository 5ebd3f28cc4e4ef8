//! Deciding which matrices a member has, and making every primitive a skinned mesh over them.
//!
//! The library prepares the character: its skins are cut down to the joints that move a vertex, and each node with a rigid mesh
//! becomes a joint. So a prop costs the CPU no more than a limb does. Unless a document prunes it, every node stays in the rig,
//! for sockets and masks to name.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::asset::LoadContext;
use bevy::mesh::{MeshCompressionArgs, PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;
use throng::mesh::{Morph, Skinning};
use throng::{Character, Mask, Node, Preparation, Prune, Rig, Skin};

use super::Part;
use super::files::Loading;
use super::scene::{Primitive, Scene, corners};

pub(super) struct Palette {
    /// Its meshes are the outlines of the scene's primitives, and all are skinned.
    character: Character,
    scene: Scene,
}

impl Palette {
    /// If `is_turned`, the model faces -Z.
    pub fn new(mut character: Character, mut preparation: Preparation, scene: Scene, is_turned: bool) -> Loading<Self> {
        character.meshes.clear();
        for primitive in &scene.primitives {
            let outline = outline(&character.rig, primitive, &scene.meshes[primitive.mesh]);
            let place = |cause| format!("node {}: mesh {:?}: {cause}", primitive.node, primitive.mesh_name);
            character.meshes.push(outline.map_err(place)?);
        }
        character.rig = rebuilt(&character.rig, is_turned)?;
        for (_, mask) in &mut character.masks {
            *mask = widened(mask, &character.rig)?;
        }

        (preparation.skins_props, preparation.adds_mesh_levels) = (true, false);
        if preparation.prune == Prune::Nothing && !character.meshes.is_empty() {
            preparation.prune = Prune::Joints;
        }
        Ok(Self { character: character.prepare(&preparation)?, scene })
    }

    pub fn character(&self) -> &Character {
        &self.character
    }

    /// Adds the meshes as labelled assets. Parts and levels whose vertices come out the same share one.
    pub fn into_parts(
        self,
        compression: &MeshCompressionArgs,
        context: &mut LoadContext<'_>,
    ) -> Loading<(Rig, Vec<Arc<Part>>)> {
        let Character { rig, meshes: outlines, .. } = self.character;
        let stand_ins = rig.stand_ins();
        let mut made: HashMap<(usize, Vec<[u16; 4]>), Handle<Mesh>> = HashMap::new();
        let mut parts = Vec::new();
        for (primitive, outline) in self.scene.primitives.into_iter().zip(outlines) {
            let skinning = outline.skinning.as_ref().ok_or("a prop was given no joint")?;
            let first_joint = rig.joint_range(skinning.skin).start;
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
            let weights = rig.weight_range(outline.node);
            parts.push(Arc::new(Part {
                node_name: Name::new(rig.nodes()[outline.node].name().to_owned()),
                material_name: primitive.material_name,
                meshes,
                material: primitive.material,
                first_joint,
                weights: weights.start..weights.end.min(weights.start + outline.morphs.len()),
                boxes: outline.boxes(&rig, 0.0..=0.0)?,
                outline,
            }));
        }
        Ok((rig, parts))
    }
}

/// The rig without its boxes, which may be around meshes that are not drawn. If it is turned, one more node above the others
/// turns it.
fn rebuilt(rig: &Rig, is_turned: bool) -> throng::Result<Rig> {
    const HALF_TURN: throng::Transform = throng::Transform::new([0.0; 3], [0.0, 1.0, 0.0, 0.0], [1.0; 3]);
    let count = rig.nodes().len();
    let top = is_turned.then_some(count);
    let below_top = |node: &Node| {
        Node::new(node.name(), node.parent().or(top), node.rest())
            .with_weights(node.weights())
            .with_weight_names(node.weight_names())
    };
    let nodes = rig.nodes().iter().map(below_top).chain(top.map(|_| Node::new("", None, HALF_TURN)));
    let levels = (1..rig.level_count()).map(|level| (0..count).filter(move |&node| rig.is_in_level(node, level)));
    let skinned = rig.skins().iter().cloned().try_fold(Rig::new(nodes)?, Rig::with_skin)?;
    skinned.with_sockets(rig.sockets().iter().copied())?.with_levels(levels)
}

/// A mask for a rig that may have one more node than its own.
fn widened(mask: &Mask, rig: &Rig) -> throng::Result<Mask> {
    let empty = Mask::empty(rig).with_unattached(mask.unattached())?;
    mask.weights().iter().enumerate().try_fold(empty, |wide, (node, &weight)| wide.with_node(rig, node, weight))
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

/// As much of a primitive as throng needs to prepare the character, and a ray to hit it.
fn outline(rig: &Rig, primitive: &Primitive, mesh: &Mesh) -> Result<throng::mesh::Mesh, String> {
    let positions = mesh.attribute(Mesh::ATTRIBUTE_POSITION).and_then(VertexAttributeValues::as_float3);
    let positions = positions.filter(|positions| !positions.is_empty()).ok_or("it has no positions that Bevy reads")?;
    let corners = corners(mesh);
    let triangles = match mesh.primitive_topology() {
        PrimitiveTopology::TriangleList => corners.as_chunks().0.to_vec(),
        PrimitiveTopology::TriangleStrip => corners.array_windows().copied().collect(),
        _ => Vec::new(),
    };
    let mut outline = throng::mesh::Mesh::new(primitive.node, positions.to_vec(), triangles);
    outline.name.clone_from(&primitive.mesh_name);
    outline.skinning = skinning(rig, primitive, mesh)?;
    for target in mesh.get_morph_targets().unwrap_or_default().chunks(outline.positions.len()) {
        let mut morph = Morph::default();
        morph.positions.extend(target.iter().map(|vertex| vertex.position.to_array()));
        outline.morphs.push(morph);
    }
    Ok(outline)
}
