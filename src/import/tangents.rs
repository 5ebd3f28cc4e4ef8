//! Tangents for a mesh that has a normal map and none of its own. glTF says that they are MikkTSpace's.

use std::collections::HashMap;

use meshoptimizer_rs::{Positions, TANGENT_COMPATIBLE, Workspace, generate_tangents};

use crate::budget::Budget;
use crate::error::{Result, error};
use crate::mesh::{Influence, Mesh};

/// What the generator needs for each corner of a triangle.
const BYTES_PER_CORNER: usize = 128;

pub(super) fn add_if_needed(mesh: &mut Mesh, budget: &mut Budget) -> Result<()> {
    let Some(map) = mesh.material.normal_map.as_ref().filter(|_| mesh.tangents.is_empty()) else { return Ok(()) };
    let uvs = if map.uvs.is_empty() { &mesh.uvs } else { &map.uvs };
    if mesh.normals.is_empty() || uvs.is_empty() {
        return Ok(());
    }
    let corners = mesh.triangles.as_flattened();
    budget.decode(corners.len(), BYTES_PER_CORNER)?;
    let (positions, workspace) = (Positions::from_packed(&mesh.positions), &mut Workspace::default());
    let by_corner =
        generate_tangents(Some(corners), corners.len(), positions, &mesh.normals, uvs, TANGENT_COMPATIBLE, workspace)
            .map_err(|cause| error!(Unsupported, "its tangents cannot be made: {cause}"))?;

    // A vertex whose corners disagree, as along the seam of a mirrored texture, gets a copy for each further tangent.
    let count = mesh.positions.len();
    let (mut tangents, mut copied, mut copies) = (vec![None; count], Vec::new(), HashMap::new());
    let mut triangles = mesh.triangles.clone();
    for (vertex, [x, y, z, sign]) in triangles.as_flattened_mut().iter_mut().zip(by_corner) {
        // MikkTSpace counts an image's rows from its bottom.
        let tangent = [x, y, z, -sign];
        if *tangents[*vertex as usize].get_or_insert(tangent) != tangent {
            *vertex = *copies.entry((*vertex, tangent.map(f32::to_bits))).or_insert_with(|| {
                copied.push(*vertex as usize);
                tangents.push(Some(tangent));
                tangents.len() as u32 - 1
            });
        }
    }
    budget.decode(copied.len(), mesh.size_in_bytes() / count.max(1))?;
    append_copies(mesh, &copied);
    mesh.triangles = triangles;
    mesh.tangents = tangents.into_iter().map(|tangent| tangent.unwrap_or([1.0, 0.0, 0.0, 1.0])).collect();
    Ok(())
}

fn append_copies(mesh: &mut Mesh, vertices: &[usize]) {
    fn append<T: Copy>(attribute: &mut Vec<T>, vertices: &[usize]) {
        if !attribute.is_empty() {
            vertices.iter().for_each(|&vertex| attribute.push(attribute[vertex]));
        }
    }
    if let Some(skinning) = &mut mesh.skinning {
        let own = skinning.further.len();
        for (copy, &vertex) in (mesh.positions.len() as u32..).zip(vertices) {
            let start = |vertex: usize| skinning.further[..own].partition_point(|each| (each.vertex as usize) < vertex);
            for index in start(vertex)..start(vertex + 1) {
                skinning.further.push(Influence { vertex: copy, ..skinning.further[index] });
            }
        }
        append(&mut skinning.joints, vertices);
        append(&mut skinning.weights, vertices);
    }
    let morphs =
        mesh.morphs.iter_mut().flat_map(|morph| [&mut morph.positions, &mut morph.normals, &mut morph.tangents]);
    for vectors in morphs.chain([&mut mesh.positions, &mut mesh.normals]) {
        append(vectors, vertices);
    }
    for uvs in mesh.material.maps_mut().into_iter().flatten().map(|map| &mut map.uvs).chain([&mut mesh.uvs]) {
        append(uvs, vertices);
    }
    append(&mut mesh.colors, vertices);
}
