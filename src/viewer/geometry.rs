//! Meshes merged into one set of buffers, and bones for a rig that has none.

use std::ops::Range;

use crate::Rig;
use crate::mesh::Mesh;
use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};

pub struct Image {
    pub size: [u32; 2],
    /// sRGB with alpha.
    pub pixels: Vec<u8>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    position: [f32; 3],
    /// Zero for flat shading.
    normal: [f32; 3],
    uv: [f32; 2],
    /// An alpha of 1 lets each instance have its own tint.
    color: [f32; 4],
    joints: [u32; 4],
    weights: [f32; 4],
    /// Its first displacement, how many it has, and its node's first morph weight.
    morphs: [u32; 3],
}

#[derive(Default)]
pub struct Geometry {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    /// A position and a normal for each morph target of each vertex.
    pub displacements: Vec<[[f32; 4]; 2]>,
    /// One draw for each image.
    pub draws: Vec<(Range<u32>, Option<Image>)>,
}

impl Geometry {
    /// The rig's last skin holds the nodes of the rigid meshes.
    pub fn new(rig: &Rig, meshes: &[Mesh], decode: &dyn Fn(&[u8]) -> Option<Image>) -> Self {
        let image = |mesh: &Mesh| mesh.image.as_ref().map(|image| image.as_ptr());
        let mut meshes: Vec<_> = meshes.iter().collect();
        meshes.sort_by_key(|mesh| image(mesh));
        let mut geometry = Self::default();
        for group in meshes.chunk_by(|a, b| image(a) == image(b)) {
            let (start, image) = (geometry.indices.len() as u32, group[0].image.as_deref().and_then(decode));
            group.iter().for_each(|mesh| geometry.add(rig, mesh, image.is_none()));
            geometry.draws.push((start..geometry.indices.len() as u32, image));
        }
        geometry
    }

    fn add(&mut self, rig: &Rig, mesh: &Mesh, is_plain: bool) {
        let first = self.vertices.len() as u32;
        self.indices.extend(mesh.triangles.as_flattened().iter().map(|index| first + index));
        let skin = mesh.skinning.as_ref().map_or(rig.skins().len() - 1, |skinning| skinning.skin);
        let (palette, prop) =
            (rig.joint_range(skin).start as u32, rig.skins()[skin].joints().partition_point(|&node| node < mesh.node));
        let color = Vec4::from(mesh.base_color).truncate();
        let is_grey = is_plain && color.max_element() - color.min_element() < 0.05;
        for (index, &position) in mesh.positions.iter().enumerate() {
            let (joints, weights) = match &mesh.skinning {
                Some(skinning) => (skinning.joints[index], skinning.weights[index]),
                None => ([prop as u16; 4], [1.0, 0.0, 0.0, 0.0]),
            };
            self.vertices.push(Vertex {
                position,
                normal: mesh.normals.get(index).copied().unwrap_or_default(),
                uv: mesh.uvs.get(index).copied().unwrap_or_default(),
                color: color.extend(is_grey.into()).into(),
                joints: joints.map(|joint| palette + u32::from(joint)),
                weights,
                morphs: [self.displacements.len(), mesh.morphs.len(), rig.weight_range(mesh.node).start]
                    .map(|number| number as u32),
            });
            let quad = |vectors: &[[f32; 3]]| {
                Vec3::from(vectors.get(index).copied().unwrap_or_default()).extend(0.0).to_array()
            };
            self.displacements.extend(mesh.morphs.iter().map(|morph| [quad(&morph.positions), quad(&morph.normals)]));
        }
    }
}

/// An octahedron from each node to each of its children, and a small one on every node.
pub fn bones(rig: &Rig) -> Vec<Mesh> {
    let offsets = || rig.nodes().iter().filter_map(|node| Some((node.parent()?, Vec3::from(node.rest().translation))));
    let longest =
        offsets().map(|(_, offset)| offset.length()).filter(|&length| length > 0.0).reduce(f32::max).unwrap_or(1.0);
    let shafts = offsets().filter(|(_, offset)| offset.length() > 1e-3 * longest);
    let shafts = shafts.map(|(parent, offset)| {
        octahedron(parent, [Vec3::ZERO, 0.2 * offset, offset], (0.15 * offset.length()).max(0.03 * longest))
    });
    let knob = 0.06 * longest;
    shafts
        .chain((0..rig.nodes().len()).map(|node| octahedron(node, [-knob * Vec3::Y, Vec3::ZERO, knob * Vec3::Y], knob)))
        .collect()
}

fn octahedron(node: usize, [tail, waist, tip]: [Vec3; 3], radius: f32) -> Mesh {
    let (u, v) = (tip - tail).normalize_or(Vec3::Y).any_orthonormal_pair();
    let ring = [u, v, -u, -v].map(|side| waist + radius * side);
    let triangles = (0..4).flat_map(|side| [[4, (side + 1) % 4, side], [5, side, (side + 1) % 4]]);
    let mut mesh = Mesh::new(node, ring.into_iter().chain([tail, tip]).map(Into::into).collect(), triangles.collect());
    mesh.base_color = [0.8; 4];
    mesh
}
