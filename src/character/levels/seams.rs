//! Keeping a level's triangles from sweeping across a texture.
//!
//! A *chart* is a piece of the surface that is unbroken in the texture. Where an edge was collapsed across a seam, a triangle can
//! have corners in two charts, and would show all of the image that lies between them. Such a triangle is given to the chart
//! that has most of its corners. Each other corner becomes a copy of its vertex, with the coordinates of a corner in that chart.

use std::collections::HashMap;

use crate::mesh::Mesh;

pub(super) fn mend(mesh: &mut Mesh) {
    if mesh.uvs.is_empty() {
        return;
    }
    let (charts, mut levels, mut copies) = (charts(mesh), std::mem::take(&mut mesh.levels), HashMap::new());
    for triangle in levels.iter_mut().flatten().flatten() {
        let chart = |vertex: u32| charts[vertex as usize];
        let donor = if chart(triangle[1]) == chart(triangle[2]) { triangle[1] } else { triangle[0] };
        for corner in triangle.iter_mut().filter(|corner| chart(**corner) != chart(donor)) {
            *corner = *copies.entry((*corner, chart(donor))).or_insert_with(|| mesh.add_copy(*corner, donor));
        }
    }
    mesh.levels = levels;
}

/// For each vertex, the first of its chart, by union and find.
fn charts(mesh: &Mesh) -> Vec<u32> {
    fn first_of(leads: &mut [u32], mut vertex: u32) -> u32 {
        while leads[vertex as usize] != vertex {
            leads[vertex as usize] = leads[leads[vertex as usize] as usize];
            vertex = leads[vertex as usize];
        }
        vertex
    }
    let mut firsts = HashMap::new();
    let first_alike = |(vertex, (position, uv)): (u32, (&[f32; 3], &[f32; 2]))| {
        *firsts.entry((position.map(f32::to_bits), uv.map(f32::to_bits))).or_insert(vertex)
    };
    let mut leads = Vec::from_iter((0..).zip(mesh.positions.iter().zip(&mesh.uvs)).map(first_alike));
    for triangle in &mesh.triangles {
        let firsts = triangle.map(|vertex| first_of(&mut leads, vertex));
        let least = firsts[0].min(firsts[1]).min(firsts[2]);
        firsts.into_iter().for_each(|first| leads[first as usize] = least);
    }
    (0..leads.len() as u32).map(|vertex| first_of(&mut leads, vertex)).collect()
}
