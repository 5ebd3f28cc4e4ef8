//! Picking and joining vertices, across all of a mesh's arrays.

use super::{Influence, Mesh};
use crate::error::{Result, ensure};
use crate::sorting::Order;

/// An array with an element for each vertex, or with none.
trait Attribute {
    fn len(&self) -> usize;
    fn pick(&mut self, vertices: &[u32]);
    fn add_copy(&mut self, vertex: u32);
}

impl<T: Copy> Attribute for Vec<T> {
    fn len(&self) -> usize {
        self.len()
    }

    fn pick(&mut self, vertices: &[u32]) {
        if !self.is_empty() {
            *self = vertices.iter().map(|&vertex| self[vertex as usize]).collect();
        }
    }

    fn add_copy(&mut self, vertex: u32) {
        self.extend(self.get(vertex as usize).copied());
    }
}

impl Mesh {
    fn attributes(&mut self) -> Vec<&mut dyn Attribute> {
        let mut all: Vec<&mut dyn Attribute> = vec![
            &mut self.positions,
            &mut self.normals,
            &mut self.tangents,
            &mut self.uvs,
            &mut self.colors,
            &mut self.parts,
        ];
        if let Some(skinning) = &mut self.skinning {
            all.extend([&mut skinning.joints as &mut dyn Attribute, &mut skinning.weights]);
        }
        for morph in &mut self.morphs {
            all.extend([&mut morph.positions as &mut dyn Attribute, &mut morph.normals, &mut morph.tangents]);
        }
        all.extend(self.material.maps_mut().into_iter().flatten().map(|map| &mut map.uvs as &mut dyn Attribute));
        all
    }

    /// What two meshes must have in common to be drawn as one: all but their vertices, and which attributes those have.
    pub(crate) fn drawing_state(&self) -> (Self, Vec<bool>) {
        let has_attributes = self.clone().attributes().iter().map(|attribute| attribute.len() > 0).collect();
        let mut state = self.with_only(&[]);
        (state.name, state.material.name) = Default::default();
        if let Some(skinning) = &mut state.skinning {
            skinning.skin = 0;
            state.node = if state.morphs.is_empty() { 0 } else { state.node };
        }
        (state, has_attributes)
    }

    /// A mesh of these triangles and no levels, with the vertices in the order in which they are first used.
    pub(super) fn with_only(&self, triangles: &[[u32; 3]]) -> Self {
        let (mut kept, mut new_indices) = (Vec::new(), vec![None; self.positions.len()]);
        let mut renumber = |vertex: u32| {
            *new_indices[vertex as usize].get_or_insert_with(|| {
                kept.push(vertex);
                kept.len() as u32 - 1
            })
        };
        let triangles = triangles.iter().map(|triangle| triangle.map(&mut renumber)).collect();
        let mut mesh = Self { triangles, levels: Default::default(), ..self.clone() };
        mesh.attributes().into_iter().for_each(|attribute| attribute.pick(&kept));
        if let Some(skinning) = &mut mesh.skinning {
            let renumbered = |old: &Influence| Some(Influence { vertex: new_indices[old.vertex as usize]?, ..*old });
            skinning.further = skinning.further.iter().filter_map(renumbered).collect();
            skinning.further.order_by_key(|influence| influence.vertex);
        }
        mesh
    }

    /// Adds a copy of a vertex that has another's texture coordinates, and returns its index.
    pub(crate) fn add_copy(&mut self, vertex: u32, donor: u32) -> u32 {
        let copy = self.positions.len() as u32;
        self.attributes().into_iter().for_each(|attribute| attribute.add_copy(vertex));
        if let Some(skinning) = &mut self.skinning {
            let own = skinning.further.iter().filter(|influence| influence.vertex == vertex);
            let own = Vec::from_iter(own.map(|influence| Influence { vertex: copy, ..*influence }));
            skinning.further.extend(own);
        }
        let of_maps = self.material.maps_mut().into_iter().flatten().map(|map| &mut map.uvs);
        for uvs in of_maps.chain([&mut self.uvs]).filter(|uvs| !uvs.is_empty()) {
            uvs[copy as usize] = uvs[donor as usize];
        }
        copy
    }

    /// Adds another's vertices and triangles.
    pub(crate) fn append(&mut self, other: &Self) -> Result<()> {
        let triangles = self.append_vertices(other)?;
        self.triangles.extend(triangles);
        Ok(())
    }

    /// Adds another's vertices, and returns its triangles with their new indices.
    pub(super) fn append_vertices(&mut self, other: &Self) -> Result<Vec<[u32; 3]>> {
        other.check_indices()?;
        let skin = |mesh: &Self| mesh.skinning.as_ref().map(|skinning| skinning.skin);
        ensure!(skin(self) == skin(other), Conflict, "the two meshes must have the same skin, or none");
        let (own, theirs) = (self.morphs.len(), other.morphs.len());
        ensure!(own == theirs, CountMismatch, "one mesh has {own} morph targets, and the other {theirs}");
        let first = self.positions.len() as u32;

        self.positions.extend(&other.positions);
        self.normals.extend(&other.normals);
        self.tangents.extend(&other.tangents);
        self.uvs.extend(&other.uvs);
        self.colors.extend(&other.colors);
        self.parts.extend(&other.parts);
        if let (Some(own), Some(theirs)) = (&mut self.skinning, &other.skinning) {
            own.joints.extend(&theirs.joints);
            own.weights.extend(&theirs.weights);
            own.further.extend(theirs.further.iter().map(|old| Influence { vertex: first + old.vertex, ..*old }));
        }
        for (own, theirs) in self.morphs.iter_mut().zip(&other.morphs) {
            own.positions.extend(&theirs.positions);
            own.normals.extend(&theirs.normals);
            own.tangents.extend(&theirs.tangents);
        }
        for (own, theirs) in self.material.maps_mut().into_iter().zip(other.material.maps()) {
            if let (Some(own), Some(theirs)) = (own, theirs) {
                own.uvs.extend(&theirs.uvs);
            }
        }

        let count = self.positions.len();
        let are_whole = self.attributes().iter().all(|attribute| [0, count].contains(&attribute.len()));
        ensure!(
            are_whole,
            CountMismatch,
            "one mesh has an attribute, such as normals or colours, that the other lacks"
        );
        Ok(other.triangles.iter().map(|triangle| triangle.map(|vertex| first + vertex)).collect())
    }
}
