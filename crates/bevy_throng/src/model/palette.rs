//! Deciding which matrices a member has, and making every primitive a skinned mesh over them.
//!
//! The library prepares the character: its skins are cut down to the joints that move a vertex, and each node with a rigid mesh
//! becomes a joint. So a prop costs the CPU no more than a limb does. Unless a document prunes it, every node stays in the rig,
//! for sockets and masks to name.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::mesh::PrimitiveTopology;
use bevy::prelude::*;
use throng::mesh::Skinning;
use throng::{Character, Mask, Node, Preparation, Prune, Rig, Skin};

use super::files::Loading;
use super::levels::LevelMaker;
use super::scene::Primitive;
use super::{CrowdModelSettings, Part};

pub(super) struct Palette {
    /// Its meshes are the primitives' outlines, and all are skinned.
    character: Character,
    primitives: Vec<Primitive>,
}

impl Palette {
    /// If `is_turned`, the model faces -Z.
    pub fn new(
        mut character: Character,
        mut preparation: Preparation,
        primitives: Vec<Primitive>,
        is_turned: bool,
    ) -> Loading<Self> {
        character.meshes.clear();
        for primitive in &primitives {
            let mut outline = primitive.outline.clone();
            if let Some(skinning) = &mut outline.skinning {
                let place = |cause| format!("node {}: mesh {:?}: {cause}", outline.node, outline.name);
                tidy(skinning, &character.rig).map_err(place)?;
            }
            outline.parts = (0..outline.positions.len() as u32).collect();
            outline.visibility.clear();
            character.meshes.push(outline);
        }
        character.rig = rebuilt(&character.rig, is_turned)?;
        for (_, mask) in &mut character.masks {
            *mask = widened(mask, &character.rig)?;
        }

        preparation.skins_props = true;
        if preparation.prune == Prune::Nothing && !character.meshes.is_empty() {
            preparation.prune = Prune::Joints;
        }
        Ok(Self { character: character.prepare(&preparation)?, primitives })
    }

    pub fn character(&self) -> &Character {
        &self.character
    }

    pub fn into_parts(self, settings: &CrowdModelSettings) -> Loading<(Rig, Vec<Arc<Part>>)> {
        let Character { rig, meshes: outlines, .. } = self.character;
        let maker = LevelMaker::new(&rig, settings.mesh_levels);
        let (mut parts, mut groups) = (Vec::new(), HashMap::new());
        for (index, (primitive, outline)) in self.primitives.into_iter().zip(outlines).enumerate() {
            let primitive = Primitive { outline, ..primitive };
            let skinning = primitive.outline.skinning.as_ref().ok_or("a prop was given no joint")?;
            let first_joint = rig.joint_range(skinning.skin).start;
            let meshes = maker.meshes(&primitive, skinning, first_joint);

            let Primitive { outline, material, material_name, .. } = primitive;
            let is_list = meshes[0].primitive_topology() == PrimitiveTopology::TriangleList;
            let layout = Vec::from_iter(meshes[0].attributes().map(|(attribute, _)| (attribute.id, attribute.format)));
            let may_merge = settings.merge_parts && is_list && outline.morphs.is_empty();
            let weights = rig.weight_range(outline.node);
            parts.push(Arc::new(Part {
                index,
                group: if may_merge { *groups.entry((material.id(), layout)).or_insert(index) } else { index },
                node_name: Name::new(rig.nodes()[outline.node].name().to_owned()),
                material_name,
                meshes,
                material,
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
    skinned.with_sockets(rig.sockets().iter().copied())?.with_levels(levels)?.with_effectors_of(rig, Some)
}

/// A mask for a rig that may have one more node than its own.
fn widened(mask: &Mask, rig: &Rig) -> throng::Result<Mask> {
    let empty = Mask::empty(rig).with_unattached(mask.unattached())?;
    mask.weights().iter().enumerate().try_fold(empty, |wide, (node, &weight)| wide.with_node(rig, node, weight))
}

/// Makes a skinning what Bevy draws, in the first of the file's skins that equals its own. Four weights sum to 1, and a joint
/// without weight is replaced by one with some.
fn tidy(skinning: &mut Skinning, rig: &Rig) -> Result<(), String> {
    const ALL_ON_FIRST: Vec4 = Vec4::X;
    let (skin, own) = (skinning.skin, &rig.skins()[skinning.skin]);
    for (vertex, (joints, given)) in skinning.joints.iter_mut().zip(&mut skinning.weights).enumerate() {
        let weights = Vec4::from(*given).max(Vec4::ZERO);
        let total = weights.element_sum();
        let weights = if total > 0.0 { weights / total } else { ALL_ON_FIRST };
        let strongest = joints[weights.max_position()];
        *joints = std::array::from_fn(|at| if weights[at] > 0.0 { joints[at] } else { strongest });
        *given = weights.into();
        let size = own.joints().len();
        if let Some(joint) = joints.iter().find(|&&joint| usize::from(joint) >= size) {
            return Err(format!("vertex {vertex}: joint {joint} is out of bounds: skin {skin} has {size}"));
        }
    }
    skinning.further.clear();
    let is_same = |other: &Skin| other.joints() == own.joints() && other.inverse_binds() == own.inverse_binds();
    skinning.skin = rig.skins().iter().position(is_same).unwrap_or(skin);
    Ok(())
}
