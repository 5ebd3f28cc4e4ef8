//! A skeleton as a mesh: a shaft from each node to each of its children, and a knob on every node.
//!
//! Both are octahedra, made around the rest pose and skinned. A shaft's tip follows the child, so it stretches when that moves.

use std::collections::BTreeSet;

use glam::{Mat4, Vec3};
use throng::mesh::{Mesh, Skinning};
use throng::{Result, Rig, Skin, to_mat4};

/// A shaft's radius as a share of its length, and the least and the most that may be as shares of the skeleton's size.
const SLIMNESS: f32 = 0.12;
const THINNEST: f32 = 0.003;
const THICKEST: f32 = 0.016;
/// How far along a shaft it is widest.
const WAIST: f32 = 0.2;

/// The nodes that have a parent or a child, which leaves out a file's cameras and lights. Failing those it is every node.
pub fn connected_nodes(rig: &Rig) -> Vec<usize> {
    let bones = rig.nodes().iter().enumerate().filter_map(|(index, node)| Some([index, node.parent()?]));
    let nodes = BTreeSet::from_iter(bones.flatten());
    if nodes.is_empty() { (0..rig.nodes().len()).collect() } else { nodes.into_iter().collect() }
}

/// The nodes that move some vertex, which leaves out an animator's handles. Failing those it is the joints, and then the connected nodes.
pub fn working_joints(rig: &Rig, meshes: &[Mesh]) -> Vec<usize> {
    let mut nodes = BTreeSet::<&usize>::new();
    for skinning in meshes.iter().filter_map(|mesh| mesh.skinning.as_ref()) {
        let influences = (0..skinning.joints.len()).flat_map(|vertex| skinning.influences(vertex));
        nodes.extend(
            influences.filter_map(|(joint, _)| rig.skins().get(skinning.skin)?.joints().get(usize::from(joint))),
        );
    }
    if nodes.is_empty() {
        nodes.extend(rig.skins().iter().flat_map(|skin| skin.joints()));
    }
    if nodes.is_empty() { connected_nodes(rig) } else { nodes.into_iter().copied().collect() }
}

/// The bones between `nodes`, which are in order, and the rig with the skin that they need.
pub fn skeleton(rig: Rig, nodes: &[usize], base_color: [f32; 4]) -> Result<(Rig, Mesh)> {
    let models: Vec<_> = rig.rest_model().iter().map(to_mat4).collect();
    // A node that rests at a scale of 0 has no inverse, and gets its bones at the origin of its own space.
    let rest = |&node: &usize| Some(models[node]).filter(|model| model.inverse().is_finite()).unwrap_or(Mat4::IDENTITY);
    let rests: Vec<_> = nodes.iter().map(rest).collect();
    let places: Vec<_> = rests.iter().map(|rest| rest.w_axis.truncate()).collect();
    let (low, high) = places.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &at| (low.min(at), high.max(at)));
    let (size, thickest) = match low.distance(high) {
        size if size.is_normal() => (size, THICKEST),
        _ => (1.0, 4.0 * THICKEST),
    };

    let mut skinning = Skinning::default();
    skinning.skin = rig.skins().len();
    let mut mesh = Mesh::new(0, Vec::new(), Vec::new());
    (mesh.name, mesh.base_color) = ("bones".into(), base_color);
    let mut add = |[tail, waist, tip]: [Vec3; 3], radius: f32, [joint, tip_joint]: [usize; 2]| {
        let (u, v) = (tip - tail).normalize_or(Vec3::Y).any_orthonormal_pair();
        let (first, ring) = (mesh.positions.len() as u32, [u, v, -u, -v].map(|side| waist + radius * side));
        mesh.positions.extend(ring.into_iter().chain([tail, tip]).map(<[f32; 3]>::from));
        let triangles = (0..4).flat_map(|side| [[4, (side + 1) % 4, side], [5, side, (side + 1) % 4]]);
        mesh.triangles.extend(triangles.map(|triangle| triangle.map(|corner| first + corner)));
        skinning.joints.extend([joint, joint, joint, joint, joint, tip_joint].map(|joint| [joint as u16; 4]));
        skinning.weights.extend([[1.0, 0.0, 0.0, 0.0]; 6]);
    };
    for (joint, (&node, &place)) in nodes.iter().zip(&places).enumerate() {
        let mut ancestors = std::iter::successors(rig.nodes()[node].parent(), |&node| rig.nodes()[node].parent());
        let mut radius = thickest * size;
        if let Some(parent) = ancestors.find_map(|node| nodes.binary_search(&node).ok()) {
            let start = places[parent];
            radius = (SLIMNESS * start.distance(place)).max(THINNEST * size).min(radius);
            add([start, start.lerp(place, WAIST), place], radius, [parent, joint]);
        }
        add([place - radius * Vec3::Y, place, place + radius * Vec3::Y], radius, [joint; 2]);
    }
    let binds: Vec<_> = rests.iter().map(|rest| affine_inverse(*rest).to_cols_array_2d()).collect();
    let rig = rig.with_skin(Skin::new(nodes.iter().copied()).with_inverse_binds(&binds)?)?;
    mesh.skinning = Some(skinning);
    Ok((rig, mesh))
}

/// Its last row stays exact.
fn affine_inverse(matrix: Mat4) -> Mat4 {
    glam::Affine3A::from_mat4(matrix).inverse().into()
}
