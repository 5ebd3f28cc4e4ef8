//! Meshes merged into one set of buffers, with one draw for each material.

use std::collections::HashMap;
use std::io::Cursor;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use image::RgbaImage;
use throng::mesh::{Alpha, Mesh, MeshLevel, Wrap};
use throng::{Bounds, Error, ErrorKind, Matrix3x4, Poses, Result, Rig, to_mat4};

/// Images are shrunk to this many pixels a side, which every adapter allows.
const LARGEST_SIDE: u32 = 2048;
/// An image with a longer side is refused by its header.
const LARGEST_DECODED_SIDE: u32 = 8192;
/// The most that a character's images may take together, as they are decoded.
const MOST_IMAGE_BYTES: u64 = 1 << 30;
const MOST_MESHES: u64 = 1 << 14;
/// These keep each buffer under 512 MiB.
const MOST_VERTICES: u64 = 1 << 22;
const MOST_DISPLACEMENTS: u64 = 1 << 24;
/// Each has a sampler, and some adapters have only a few thousand.
const MOST_MATERIALS: usize = 1024;
/// About as many vertices as are looked at to find a pose's extent.
const VERTICES_MEASURED: usize = 8192;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    position: [f32; 3],
    /// Zero for flat shading.
    normal: [f32; 3],
    uv: [f32; 2],
    color: [f32; 4],
    /// Its first four, in the palette.
    joints: [u32; 4],
    weights: [f32; 4],
    /// Its first extra of each kind, and how many it has. Morphs also have their node's first weight.
    morphs: [u32; 3],
    further: [u32; 2],
    switches: [u32; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub struct Material {
    /// Among the geometry's.
    pub image: Option<usize>,
    pub wrap: [Wrap; 2],
    pub is_pixelated: bool,
    pub alpha: Alpha,
    pub is_double_sided: bool,
    /// Whether each instance gets a colour of its own, as those that are plain grey do.
    pub is_tinted: bool,
    /// Whether it shows through everything else.
    pub is_on_top: bool,
}

type Extra = [[f32; 4]; 2];

#[derive(Default)]
pub struct Geometry {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    /// What vertices have varying numbers of. Each is a morph target's position and normal, or four further joints and
    /// their weights, or the offset of a property that hides a mesh.
    pub extras: Vec<Extra>,
    pub images: Vec<RgbaImage>,
    /// Each material, with its indices at each level.
    pub draws: Vec<([Range<u32>; MeshLevel::ALL.len()], Material)>,
}

impl Geometry {
    /// Every mesh must be skinned. An image that cannot be decoded leaves its
    /// meshes plain, and a warning.
    pub fn new(rig: &Rig, meshes: &[Mesh], on_top: Option<&Mesh>, warnings: &mut Vec<String>) -> Result<Self> {
        let (mut geometry, mut groups) = (Self::default(), Vec::<(Material, Vec<&Mesh>)>::new());
        let (mut images, mut image_bytes) = (HashMap::new(), MOST_IMAGE_BYTES);
        for (mesh, is_on_top) in meshes.iter().map(|mesh| (mesh, false)).chain(on_top.map(|mesh| (mesh, true))) {
            let image = mesh.image.as_ref().and_then(|file| {
                *images.entry(file.as_ptr()).or_insert_with(|| {
                    let warn = |cause| warnings.push(format!("the image of mesh {:?} is left out: {cause}", mesh.name));
                    geometry.images.push(decode(file, &mut image_bytes).map_err(warn).ok()?);
                    Some(geometry.images.len() - 1)
                })
            });
            let material = Material::of(mesh, image, is_on_top);
            match groups.iter().position(|(other, _)| *other == material) {
                Some(index) => groups[index].1.push(mesh),
                None if groups.len() < MOST_MATERIALS => groups.push((material, vec![mesh])),
                None => return Err(too_large(format!("more than {MOST_MATERIALS} materials"))),
            }
        }
        for (material, meshes) in groups {
            let indices = geometry.add(rig, &meshes);
            geometry.draws.push((indices, material));
        }
        Ok(geometry)
    }

    /// Returns the range of their indices at each level. One that is the same as the one before shares its range.
    fn add(&mut self, rig: &Rig, meshes: &[&Mesh]) -> [Range<u32>; MeshLevel::ALL.len()] {
        let mut firsts = Vec::new();
        for mesh in meshes {
            firsts.push(self.vertices.len() as u32);
            self.add_vertices(rig, mesh);
        }
        let mut last = 0..0;
        MeshLevel::ALL.map(|level| {
            let of_mesh = |(mesh, &first): (&&Mesh, &u32)| {
                Vec::from_iter(mesh.triangles_at(level).as_flattened().iter().map(|index| first + index))
            };
            let indices = Vec::from_iter(meshes.iter().zip(&firsts).flat_map(of_mesh));
            if indices != self.indices[last.clone()] {
                last = self.indices.len()..self.indices.len() + indices.len();
                self.indices.extend(indices);
            }
            last.start as u32..last.end as u32
        })
    }

    fn add_vertices(&mut self, rig: &Rig, mesh: &Mesh) {
        let Some(skinning) = &mesh.skinning else { return };
        let first_joint = rig.joint_range(skinning.skin).start as u32;
        let offsets = mesh.visibility.iter().filter_map(|target| Some(rig.property(target)?.range().start));
        let switches = self.add_extras(offsets.map(|offset| [[offset as f32; 4]; 2]));
        let first_weight = rig.weight_range(mesh.node).start as u32;

        let mut influences = Vec::new();
        for (index, &position) in mesh.positions.iter().enumerate() {
            influences.clear();
            influences.extend(skinning.influences(index));
            let mut sets = influences.chunks(4).map(|set| {
                let padded = [0, 1, 2, 3].map(|rank| set.get(rank).copied().unwrap_or((set[0].0, 0.0)));
                (padded.map(|(joint, _)| first_joint + u32::from(joint)), padded.map(|(_, weight)| weight))
            });
            let (joints, weights) = sets.next().unwrap_or_default();
            let further = self.add_extras(sets.map(|(joints, weights)| [joints.map(|joint| joint as f32), weights]));

            let quad =
                |vectors: &[[f32; 3]]| Vec3::from(vectors.get(index).copied().unwrap_or_default()).extend(0.0).into();
            let [first_morph, morphs] =
                self.add_extras(mesh.morphs.iter().map(|morph| [quad(&morph.positions), quad(&morph.normals)]));
            let own_color = mesh.colors.get(index).copied().map_or(Vec4::ONE, Vec4::from);
            self.vertices.push(Vertex {
                position,
                normal: mesh.normals.get(index).copied().unwrap_or_default(),
                uv: mesh.uvs.get(index).copied().unwrap_or_default(),
                color: (own_color * Vec4::from(mesh.base_color)).into(),
                joints,
                weights,
                morphs: [first_morph, morphs, first_weight],
                further,
                switches,
            });
        }
    }

    /// Returns the first one's index, and their count.
    fn add_extras(&mut self, extras: impl Iterator<Item = Extra>) -> [u32; 2] {
        let first = self.extras.len();
        self.extras.extend(extras);
        [first as u32, (self.extras.len() - first) as u32]
    }

    /// A box around what shows of an instance, or else around what is hidden. Of many vertices it takes an even spread, so a
    /// tip may stick out a little.
    pub fn extent(&self, poses: &Poses, instance: usize) -> Bounds {
        let whole = self.draws.iter().map(|([whole, ..], _)| &self.indices[whole.start as usize..whole.end as usize]);
        let step = whole.clone().map(<[u32]>::len).sum::<usize>().div_ceil(VERTICES_MEASURED).max(1);
        let is_shown = |vertex: &Vertex| {
            let mut offsets = self.extras_at(vertex.switches).map(|switch| switch[0][0] as usize);
            offsets.all(|offset| poses.properties(instance)[offset] != 0.0)
        };
        let around = |wanted: bool| {
            let corners = whole.clone().flatten().step_by(step).map(|&index| &self.vertices[index as usize]);
            let place = |vertex| self.place(vertex, poses.palette(instance), poses.weights(instance));
            let points =
                corners.filter(|vertex| is_shown(vertex) == wanted).map(place).filter(|point| point.is_finite());
            points.map(|point| Bounds::new(point.into(), point.into())).reduce(Bounds::union)
        };
        around(true).or_else(|| around(false)).unwrap_or(Bounds::new([0.0; 3], [0.0; 3]))
    }

    fn extras_at(&self, [first, count]: [u32; 2]) -> std::slice::Iter<'_, Extra> {
        self.extras[first as usize..][..count as usize].iter()
    }

    /// Where the vertex shader puts a vertex.
    fn place(&self, vertex: &Vertex, palette: &[Matrix3x4], morph_weights: &[f32]) -> Vec3 {
        let [first_morph, morphs, first_weight] = vertex.morphs;
        let morphs = self.extras_at([first_morph, morphs]).zip(morph_weights.iter().skip(first_weight as usize));
        let rest = Vec3::from(vertex.position)
            + morphs.map(|([position, _], &weight)| Vec4::from(*position).truncate() * weight).sum::<Vec3>();
        let further = self.extras_at(vertex.further);
        let further = further.map(|&[joints, weights]| (joints.map(|joint| joint as u32), weights));
        let sets = [(vertex.joints, vertex.weights)].into_iter().chain(further);
        let influences = sets.flat_map(|(joints, weights)| joints.into_iter().zip(weights));
        influences.map(|(joint, weight)| to_mat4(&palette[joint as usize]).transform_point3(rest) * weight).sum()
    }
}

impl Material {
    fn of(mesh: &Mesh, image: Option<usize>, is_on_top: bool) -> Self {
        let color = Vec4::from(mesh.base_color).truncate();
        let is_grey = color.max_element() - color.min_element() < 0.05;
        Self {
            image,
            wrap: mesh.wrap,
            is_pixelated: mesh.is_pixelated,
            alpha: mesh.alpha,
            is_double_sided: mesh.is_double_sided,
            is_tinted: is_grey && image.is_none() && mesh.colors.is_empty(),
            is_on_top,
        }
    }
}

/// Refuses meshes that are too much to draw, before any work is done on them.
pub fn check_size(meshes: &[Mesh]) -> Result<()> {
    let total =
        |each: fn(&Mesh) -> usize| meshes.iter().map(|mesh| mesh.positions.len() as u64 * each(mesh) as u64).sum();
    let counts = [
        (meshes.len() as u64, MOST_MESHES, "meshes"),
        (total(|_| 1), MOST_VERTICES, "vertices"),
        (total(|mesh| mesh.morphs.len()), MOST_DISPLACEMENTS, "displacements in its morph targets"),
    ];
    let excess = counts.into_iter().find(|(count, most, _)| count > most);
    excess.map_or(Ok(()), |(_, most, what)| Err(too_large(format!("more than {most} {what}"))))
}

fn too_large(what: String) -> Error {
    Error::new(ErrorKind::Limit, format!("it has {what}, which is too much to draw"))
}

/// Decodes an image, and takes its size from the bytes that are `left`.
fn decode(file: &[u8], left: &mut u64) -> image::ImageResult<RgbaImage> {
    let mut limits = image::Limits::default();
    limits.max_image_width = Some(LARGEST_DECODED_SIDE);
    limits.max_image_height = Some(LARGEST_DECODED_SIDE);
    limits.max_alloc = limits.max_alloc.min(Some(*left));
    let mut reader = image::ImageReader::new(Cursor::new(file)).with_guessed_format()?;
    reader.limits(limits);
    let mut image = reader.decode()?;
    *left = left.saturating_sub(4 * u64::from(image.width()) * u64::from(image.height()));
    if image.width().max(image.height()) > LARGEST_SIDE {
        image = image.thumbnail(LARGEST_SIDE, LARGEST_SIDE);
    }
    Ok(image.into_rgba8())
}
