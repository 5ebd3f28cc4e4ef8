//! Finding where meshes meet.
//!
//! One surface is often cut into several meshes, for its materials or to swap a head. Each is simplified by itself, so a crack
//! would open along the cut unless both sides keep the same vertices there. One in each pixel is enough.

use std::collections::{HashMap, HashSet};

use glam::Vec3A;

use crate::mesh::Mesh;

/// A point's coordinates, to the bit.
pub(super) type Place = [u32; 3];

pub(super) fn place(point: Vec3A) -> Place {
    (point + 0.0).to_array().map(f32::to_bits)
}

/// The places that are on the open edges of more than one mesh. Each mesh comes with where its vertices are at rest.
pub(super) fn shared<'a>(meshes: impl Iterator<Item = (&'a Mesh, Vec<Vec3A>)>) -> HashSet<Place> {
    let (mut seen, mut shared) = (HashSet::new(), HashSet::new());
    for (mesh, rest) in meshes {
        for place in on_open_edges(mesh, &rest) {
            if !seen.insert(place) {
                shared.insert(place);
            }
        }
    }
    shared
}

/// One of the places in each cube of a grid, which has this side.
pub(super) fn thinned(places: &HashSet<Place>, side: f32) -> HashSet<Place> {
    let mut by_cube = HashMap::new();
    for &place in places {
        let cube = (Vec3A::from(place.map(f32::from_bits)) / side).floor().to_array().map(|number| number as i32);
        let least = by_cube.entry(cube).or_insert(place);
        *least = place.min(*least);
    }
    by_cube.into_values().collect()
}

/// An edge is open if only one triangle has it.
fn on_open_edges(mesh: &Mesh, rest: &[Vec3A]) -> HashSet<Place> {
    let mut uses = HashMap::<[Place; 2], usize>::new();
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| place(rest[vertex as usize]));
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *uses.entry([from.min(to), from.max(to)]).or_default() += 1;
        }
    }
    uses.into_iter().filter(|&(_, count)| count == 1).flat_map(|(ends, _)| ends).collect()
}
