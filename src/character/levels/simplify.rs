//! One mesh, made ready for meshoptimizer's simplifier.
//!
//! It is simplified where it is drawn at rest, so that scaled joints count as they look. Vertices that are alike in everything
//! are welded first. Edges may collapse across creases, or a flat-shaded mesh would lose nothing. A texture's seams stay
//! where they are in the nearer levels. In the far ones they would hold on to most of the triangles, so there they may move.
//! They count even where the mesh has no image, since a game may give it one.

use std::collections::HashMap;

use glam::Vec3A;
use meshoptimizer_rs::{
    Attributes, Positions, SimplifyOptions, SimplifySettings, VertexFlags, Workspace, optimize_vertex_cache,
    simplify_with_attributes,
};

use super::borders::place;
use crate::mesh::{Mesh, MeshLevel};

/// How much a vertex's normal, texture coordinates and colour count beside its position.
const LOOKS: [f32; 8] = [0.1, 0.1, 0.1, 0.5, 0.5, 0.5, 0.5, 0.5];
/// Its joints' weights are summed into so many more attributes, by their indices. Neighbours seldom share one.
const JOINT_BINS: usize = 7;
/// The last is how far its morph targets move it, as a share of the furthest.
const WIDTH: usize = LOOKS.len() + JOINT_BINS + 1;

pub(super) struct Simplifier {
    positions: Vec<[f32; 3]>,
    attributes: Vec<[f32; WIDTH]>,
    /// One that is 0 throughout gets no weight, which spares the simplifier its work on it.
    has_attribute: [bool; WIDTH],
    /// Of the triangles' corners, after welding.
    indices: Vec<u32>,
    /// For each vertex, the first that is in the same place.
    places: Vec<usize>,
    /// By that first vertex.
    is_on_seam: Vec<bool>,
    /// The last request, and what it gave. The next is often the same, as when new pins have all fallen on another mesh.
    latest: Option<(Request, Vec<[u32; 3]>)>,
}

/// All that the simplifier is told besides the mesh.
#[derive(PartialEq)]
struct Request {
    error: f32,
    heed: f32,
    flags: Vec<VertexFlags>,
}

impl Simplifier {
    pub fn new(mesh: &Mesh, rest: &[Vec3A]) -> Self {
        let positions = Vec::from_iter(rest.iter().map(Vec3A::to_array));
        let attributes = attributes(mesh);

        let mut firsts = HashMap::new();
        let first_at = |(vertex, &point): (usize, &Vec3A)| *firsts.entry(place(point)).or_insert(vertex);
        let places = Vec::from_iter(rest.iter().enumerate().map(first_at));
        let mut is_on_seam = vec![false; rest.len()];
        for (vertex, &first) in places.iter().enumerate() {
            is_on_seam[first] |= attributes[vertex][3..5] != attributes[first][3..5];
        }

        let mut welded = HashMap::new();
        let weld = |&index: &u32| {
            let vertex = index as usize;
            let key = (places[vertex], attributes[vertex].map(f32::to_bits), other_numbers(mesh, vertex));
            *welded.entry(key).or_insert(index)
        };
        let indices = mesh.triangles.as_flattened().iter().map(weld).collect();
        let has_attribute = std::array::from_fn(|index| attributes.iter().any(|row| row[index] != 0.0));
        Self { positions, attributes, has_attribute, indices, places, is_on_seam, latest: None }
    }

    /// As few triangles as stay within `error` by the simplifier's estimate. `heed` is the weight of joints and morph
    /// targets. `is_pinned` starts with this mesh's vertices.
    pub fn simplify(&mut self, level: MeshLevel, error: f32, heed: f32, is_pinned: &[bool]) -> Vec<[u32; 3]> {
        let request = Request { error, heed, flags: self.flags(level, is_pinned) };
        let triangles = match self.latest.take() {
            Some((latest, triangles)) if latest == request => triangles,
            _ => self.run(&request),
        };
        self.latest = Some((request, triangles.clone()));
        triangles
    }

    /// Which vertices must stay, and which must keep their seams.
    fn flags(&self, level: MeshLevel, is_pinned: &[bool]) -> Vec<VertexFlags> {
        let mut is_place_pinned = vec![false; self.positions.len()];
        self.places.iter().zip(is_pinned).for_each(|(&place, &is_pinned)| is_place_pinned[place] |= is_pinned);
        let flag = |&place: &usize| match (is_place_pinned[place], self.is_on_seam[place]) {
            (true, _) => VertexFlags::LOCK,
            (_, true) if level <= MeshLevel::Mid => VertexFlags::PROTECT,
            _ => VertexFlags::EMPTY,
        };
        self.places.iter().map(flag).collect()
    }

    fn run(&self, Request { error, heed, flags }: &Request) -> Vec<[u32; 3]> {
        let count = self.positions.len();
        let weight = |index: usize| if self.has_attribute[index] { *LOOKS.get(index).unwrap_or(heed) } else { 0.0 };
        let weights: [f32; WIDTH] = std::array::from_fn(weight);
        let options = SimplifyOptions::PERMISSIVE | SimplifyOptions::REGULARIZE | SimplifyOptions::ERROR_ABSOLUTE;
        let settings = SimplifySettings { target_index_count: 0, target_error: *error, options };

        let simplify = || {
            let (positions, workspace) = (Positions::from_packed(&self.positions), &mut Workspace::default());
            let attributes = Attributes::from_interleaved(self.attributes.as_flattened(), count, WIDTH, WIDTH, 0)?;
            let fewer = simplify_with_attributes(
                &self.indices,
                positions,
                attributes,
                &weights,
                Some(flags),
                settings,
                workspace,
            )?;
            optimize_vertex_cache(&fewer.indices, count, workspace)
        };
        // A mesh that it refuses, for its size or for numbers that overflow, can still be drawn whole.
        simplify().unwrap_or_else(|_| self.indices.clone()).as_chunks().0.to_vec()
    }
}

fn attributes(mesh: &Mesh) -> Vec<[f32; WIDTH]> {
    let morphed = |vertex: usize| {
        mesh.morphs
            .iter()
            .filter_map(|morph| morph.positions.get(vertex))
            .map(|&by| Vec3A::from(by).length())
            .sum::<f32>()
    };
    let furthest = (0..mesh.positions.len()).map(morphed).fold(f32::MIN_POSITIVE, f32::max);
    let of_vertex = |vertex: usize| {
        let [x, y, z] = mesh.normals.get(vertex).copied().unwrap_or_default();
        let [u, v] = mesh.uvs.get(vertex).copied().unwrap_or_default();
        let [red, green, blue, _] = mesh.colors.get(vertex).copied().unwrap_or_default();
        let mut row = [0.0; WIDTH];
        row[..LOOKS.len()].copy_from_slice(&[x, y, z, u, v, red, green, blue]);
        for (joint, weight) in mesh.skinning.iter().flat_map(|skinning| skinning.influences(vertex)) {
            row[LOOKS.len() + usize::from(joint) % JOINT_BINS] += weight;
        }
        row[WIDTH - 1] = morphed(vertex) / furthest;
        row.map(|number| if number.is_finite() { number } else { 0.0 })
    };
    (0..mesh.positions.len()).map(of_vertex).collect()
}

/// The bits of all else that two vertices must share to be welded.
fn other_numbers(mesh: &Mesh, vertex: usize) -> Vec<u32> {
    let influences = mesh.skinning.iter().flat_map(|skinning| skinning.influences(vertex));
    let morphs = mesh.morphs.iter().filter_map(|morph| morph.positions.get(vertex)).flatten();
    let maps = mesh.material.maps().into_iter().flatten().filter_map(|map| map.uvs.get(vertex)).flatten();
    let numbers = morphs.chain(maps).chain(mesh.tangents.get(vertex).into_iter().flatten());
    let influences = influences.flat_map(|(joint, weight)| [joint.into(), weight.to_bits()]);
    influences.chain(numbers.map(|number| number.to_bits())).collect()
}
