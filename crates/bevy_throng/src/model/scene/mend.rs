//! What Bevy does for a rigid mesh by its entity, done to the mesh itself, since a part is skinned and has no transform.

use bevy::mesh::{Indices, PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;

use super::outline::corners;

/// Turns and scales a rigid mesh as a document has its rig.
pub(super) fn convert(mesh: &mut Mesh, conversion: Mat3) {
    let transform = Transform::from_matrix(Mat4::from_mat3(conversion));
    mesh.transform_by(transform);
    if let Some(mut targets) = mesh.get_morph_targets().map(<[_]>::to_vec) {
        for vertex in &mut targets {
            vertex.position = conversion * vertex.position;
            vertex.normal = transform.rotation * vertex.normal;
            vertex.tangent = transform.rotation * vertex.tangent;
        }
        mesh.set_morph_targets(targets);
    }
}

/// Bevy allows a rigid mesh a normal of no length, as at a cone's tip, but skinning one turns its triangles black. Such a
/// vertex gets the mean normal of its neighbours.
pub(in crate::model) fn fill_in_normals(mesh: &mut Mesh) {
    let given = mesh.attribute(Mesh::ATTRIBUTE_NORMAL).and_then(VertexAttributeValues::as_float3).unwrap_or_default();
    if !given.contains(&[0.0; 3]) {
        return;
    }
    let mut around = vec![Vec3::ZERO; given.len()];
    for triangle in corners(mesh).chunks(3) {
        let vertices = || triangle.iter().map(|&vertex| vertex as usize).filter(|&vertex| vertex < given.len());
        let sum: Vec3 = vertices().map(|vertex| Vec3::from(given[vertex])).sum();
        vertices().for_each(|vertex| around[vertex] += sum);
    }
    let fill =
        |(&own, around): (&[f32; 3], Vec3)| if own == [0.0; 3] { around.normalize_or(Vec3::Y).into() } else { own };
    let normals: Vec<[f32; 3]> = given.iter().zip(around).map(fill).collect();
    mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, normals);
}

/// A mirroring node reverses its triangles' winding and its tangents' handedness, so both are reversed beforehand.
pub(in crate::model) fn turn_inside_out(mesh: &mut Mesh) {
    if mesh.primitive_topology() != PrimitiveTopology::TriangleList {
        return;
    }
    let mut corners = corners(mesh);
    for triangle in corners.chunks_exact_mut(3) {
        triangle.swap(1, 2);
    }
    mesh.insert_indices(Indices::U32(corners));
    if let Some(VertexAttributeValues::Float32x4(tangents)) = mesh.attribute_mut(Mesh::ATTRIBUTE_TANGENT) {
        tangents.iter_mut().for_each(|tangent| tangent[3] = -tangent[3]);
    }
}
