//! As much of one of Bevy's meshes as throng needs to prepare the character, and a ray to hit it.

use std::sync::Arc;

use bevy::mesh::{PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;
use throng::mesh::{Morph, Skinning, Texture};

/// The vertex of each corner, in the order of drawing.
pub(in crate::model) fn corners(mesh: &Mesh) -> Vec<u32> {
    match mesh.indices() {
        Some(indices) => indices.iter().map(|index| index as u32).collect(),
        None => (0..mesh.count_vertices() as u32).collect(),
    }
}

pub(super) fn maps(outline: &throng::mesh::Mesh) -> [Option<&Texture>; 4] {
    let material = &outline.material;
    [&material.normal_map, &material.metallic_roughness_map, &material.occlusion_map, &material.emissive_map]
        .map(Option::as_ref)
}

/// Bevy has one more set of coordinates, for the maps that have their own.
pub(in crate::model) fn second_uvs(outline: &throng::mesh::Mesh) -> &[[f32; 2]] {
    maps(outline).into_iter().flatten().map(|map| &map.uvs[..]).find(|uvs| !uvs.is_empty()).unwrap_or_default()
}

pub(super) fn of(mesh: &Mesh, node: usize, skin: Option<usize>) -> Result<throng::mesh::Mesh, String> {
    let vectors = |attribute| mesh.attribute(attribute).and_then(VertexAttributeValues::as_float3).unwrap_or_default();
    let pairs = |attribute| match mesh.attribute(attribute) {
        Some(VertexAttributeValues::Float32x2(values)) => values.clone(),
        _ => Vec::new(),
    };
    let fours = |attribute| match mesh.attribute(attribute) {
        Some(VertexAttributeValues::Float32x4(values)) => values.clone(),
        _ => Vec::new(),
    };

    let positions = vectors(Mesh::ATTRIBUTE_POSITION).to_vec();
    check(mesh, positions.len())?;
    let mut outline = throng::mesh::Mesh::new(node, positions, triangles(mesh));
    outline.normals = vectors(Mesh::ATTRIBUTE_NORMAL).to_vec();
    outline.tangents = fours(Mesh::ATTRIBUTE_TANGENT);
    outline.colors = fours(Mesh::ATTRIBUTE_COLOR);
    outline.uvs = pairs(Mesh::ATTRIBUTE_UV_0);
    if mesh.contains_attribute(Mesh::ATTRIBUTE_UV_1) {
        let map = outline.material.occlusion_map.insert(Texture::new(Arc::default()));
        map.uvs = pairs(Mesh::ATTRIBUTE_UV_1);
    }

    let weights = fours(Mesh::ATTRIBUTE_JOINT_WEIGHT);
    if let Some(skin) = skin
        && let Some(VertexAttributeValues::Uint16x4(joints)) = mesh.attribute(Mesh::ATTRIBUTE_JOINT_INDEX)
        && !weights.is_empty()
    {
        let skinning = outline.skinning.insert(Skinning::default());
        (skinning.skin, skinning.joints, skinning.weights) = (skin, joints.clone(), weights);
    }
    for target in mesh.get_morph_targets().unwrap_or_default().chunks(outline.positions.len()) {
        let mut morph = Morph::default();
        morph.positions.extend(target.iter().map(|vertex| vertex.position.to_array()));
        outline.morphs.push(morph);
    }
    Ok(outline)
}

/// Its levels are made by picking vertices from every attribute.
fn check(mesh: &Mesh, count: usize) -> Result<(), String> {
    if count == 0 {
        return Err("it has no positions that Bevy reads".into());
    }
    if let Some((attribute, values)) = mesh.attributes().find(|(_, values)| values.len() != count) {
        return Err(format!("{} has {} elements for {count} vertices", attribute.name, values.len()));
    }
    match corners(mesh).into_iter().find(|&index| index as usize >= count) {
        Some(index) => Err(format!("the vertex index {index} is out of bounds: there are {count} vertices")),
        None => Ok(()),
    }
}

/// Points and lines have none.
fn triangles(mesh: &Mesh) -> Vec<[u32; 3]> {
    let corners = corners(mesh);
    match mesh.primitive_topology() {
        PrimitiveTopology::TriangleList => corners.as_chunks().0.to_vec(),
        PrimitiveTopology::TriangleStrip => {
            let wound = |(index, &[a, b, c]): (usize, &[u32; 3])| if index % 2 == 0 { [a, b, c] } else { [b, a, c] };
            corners.array_windows().enumerate().map(wound).collect()
        }
        _ => Vec::new(),
    }
}
