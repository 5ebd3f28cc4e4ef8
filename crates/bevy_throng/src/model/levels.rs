//! A primitive's mesh at each level of detail.
//!
//! throng simplifies the primitive's outline, whose `parts` say which of Bevy's vertices each of its own is. A level's mesh has
//! just the vertices that it uses, with every attribute that Bevy read. Its joints count from the start of the palette, so that
//! meshes of different skins can be merged.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::asset::RenderAssetUsages;
use bevy::mesh::{Indices, PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;
use throng::Rig;
use throng::mesh::{MeshLevel, Skinning};

use super::scene::{Primitive, mend, outline};

/// One for each [`MeshLevel`].
pub(crate) type ByLevel<T> = [T; MeshLevel::ALL.len()];

pub(super) struct LevelMaker {
    stand_ins: Vec<[u16; Rig::MAX_LEVELS]>,
    /// For each node, whether it mirrors its mesh at rest.
    is_mirrored: Vec<bool>,
    /// Otherwise every level has the whole mesh's triangles.
    simplifies: bool,
}

impl LevelMaker {
    pub fn new(rig: &Rig, simplifies: bool) -> Self {
        let is_mirrored = rig.rest_model().iter().map(|model| throng::to_mat4(model).determinant() < 0.0).collect();
        Self { stand_ins: rig.stand_ins(), is_mirrored, simplifies }
    }

    /// A level that comes out the same as the one before shares its mesh. `first_joint` is where its skin starts in the palette.
    pub fn meshes(&self, primitive: &Primitive, skinning: &Skinning, first_joint: usize) -> ByLevel<Arc<Mesh>> {
        let mut before: Option<(_, Arc<Mesh>)> = None;
        MeshLevel::ALL.map(|level| {
            let stand_in = |joint: u16| self.stand_ins[first_joint + usize::from(joint)][level.rig_level()];
            let joints = Vec::from_iter(skinning.joints.iter().map(|joints| joints.map(stand_in)));
            let contents = (corners(primitive, if self.simplifies { level } else { MeshLevel::Whole }), joints);
            if let Some((earlier, mesh)) = &before
                && *earlier == contents
            {
                return mesh.clone();
            }
            let mut mesh = gathered(primitive, &contents.0, &contents.1, &skinning.weights);
            mend::fill_in_normals(&mut mesh);
            if self.is_mirrored[primitive.outline.node] {
                mend::turn_inside_out(&mut mesh);
            }
            before.insert((contents, Arc::new(mesh))).1.clone()
        })
    }
}

/// A strip of triangles becomes a list.
fn topology(mesh: &Mesh) -> PrimitiveTopology {
    match mesh.primitive_topology() {
        PrimitiveTopology::TriangleStrip => PrimitiveTopology::TriangleList,
        other => other,
    }
}

/// The outline's vertex at each corner of a level.
fn corners(primitive: &Primitive, level: MeshLevel) -> Vec<u32> {
    let corners = match topology(&primitive.mesh) {
        PrimitiveTopology::TriangleList => primitive.outline.triangles_at(level).as_flattened().to_vec(),
        _ => outline::corners(&primitive.mesh),
    };
    // A small prop may have no triangles left, and Bevy cannot draw an empty mesh. This one has no area.
    if corners.is_empty() { vec![0; 3] } else { corners }
}

/// The vertices that some corners use, in the order of first use, and each corner's index among those.
fn compacted(corners: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let (mut vertices, mut places) = (Vec::new(), HashMap::new());
    let place_of = |&vertex: &u32| {
        *places.entry(vertex).or_insert_with(|| {
            vertices.push(vertex);
            vertices.len() as u32 - 1
        })
    };
    let indices = corners.iter().map(place_of).collect();
    (vertices, indices)
}

fn pick<T: Copy>(values: &[T], vertices: &[u32]) -> Vec<T> {
    vertices.iter().map(|&vertex| values[vertex as usize]).collect()
}

/// The mesh of some corners. They, the joints and the weights go by the outline's vertices.
fn gathered(primitive: &Primitive, corners: &[u32], joints: &[[u16; 4]], weights: &[[f32; 4]]) -> Mesh {
    let Primitive { mesh: source, outline, .. } = primitive;
    // Without normals it is shaded flat, which takes a vertex for each corner.
    let is_flat = topology(source) == PrimitiveTopology::TriangleList && outline.normals.is_empty();
    let (vertices, indices) =
        if is_flat { (corners.to_vec(), (0..corners.len() as u32).collect()) } else { compacted(corners) };
    let originals = pick(&outline.parts, &vertices);

    let mut mesh = Mesh::new(topology(source), RenderAssetUsages::default());
    for (attribute, values) in source.attributes() {
        mesh.insert_attribute(*attribute, values.clone());
    }
    // That picks from attributes of any format.
    mesh.insert_indices(Indices::U32(originals.clone()));
    mesh.duplicate_vertices();
    if is_flat {
        mesh.compute_flat_normals();
    }
    mesh.insert_indices(Indices::U32(indices));

    // A vertex that mends a seam has other coordinates than its original.
    for (attribute, uvs) in
        [(Mesh::ATTRIBUTE_UV_0, &*outline.uvs), (Mesh::ATTRIBUTE_UV_1, outline::second_uvs(outline))]
    {
        if !uvs.is_empty() {
            mesh.insert_attribute(attribute, pick(uvs, &vertices));
        }
    }
    mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, VertexAttributeValues::Uint16x4(pick(joints, &vertices)));
    mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, pick(weights, &vertices));
    if let Some(targets) = source.get_morph_targets() {
        let targets = targets.chunks(source.count_vertices());
        mesh.set_morph_targets(targets.flat_map(|target| pick(target, &originals)).collect());
    }
    mesh
}
