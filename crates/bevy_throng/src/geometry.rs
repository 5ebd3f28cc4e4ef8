//! The meshes that draw one or several of a model's primitives.
//!
//! Members that show the same primitives share one merged mesh, which is made when the first of them needs it. So a hidden
//! primitive costs nothing, and a crowd in a few outfits takes a few meshes.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::prelude::*;

use crate::model::{ByLevel, Model, Part};

/// Each takes as much memory as the model, and every member could show other primitives. Past this many, they stay apart.
const MOST_MERGED: usize = 128;
/// Those that nobody shows are kept until there are this many, so that swapping a prop to and fro makes no mesh.
const MOST_UNUSED: usize = 8;

#[derive(Debug)]
pub(crate) struct Geometry {
    /// In the model's order. There is at least one, and all are of one group.
    pub parts: Vec<Arc<Part>>,
    pub meshes: ByLevel<Handle<Mesh>>,
}

impl Geometry {
    /// If there is one part, it has its morph weights. Parts that have any are never merged.
    pub fn first(&self) -> &Part {
        &self.parts[0]
    }

    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().map(|part| part.index)
    }

    /// The name of its parts' node, or an empty one if they are on several.
    pub fn node_name(&self) -> &str {
        let name = &self.first().node_name;
        if self.parts.iter().all(|part| part.node_name == *name) { name } else { "" }
    }

    /// There is none if Bevy cannot merge the format of some attribute.
    fn new(parts: Vec<Arc<Part>>, model: &Model, assets: &mut Assets<Mesh>) -> Option<Self> {
        let mut meshes = ByLevel::<Handle<Mesh>>::default();
        for level in 0..meshes.len() {
            if level > 0 && parts.iter().all(|part| Arc::ptr_eq(&part.meshes[level], &part.meshes[level - 1])) {
                meshes[level] = meshes[level - 1].clone();
                continue;
            }
            let mut merged = Mesh::clone(&parts[0].meshes[level]);
            for part in &parts[1..] {
                merged.merge(&part.meshes[level]).ok()?;
            }
            meshes[level] = assets.add(merged.compressed_mesh(&model.compression).unwrap_or_else(|(plain, _)| plain));
        }
        Some(Self { parts, meshes })
    }
}

/// Those of one model, by their parts' indices.
#[derive(Default)]
pub(crate) struct Geometries {
    single: HashMap<Vec<usize>, Arc<Geometry>>,
    merged: HashMap<Vec<usize>, Arc<Geometry>>,
}

impl Geometries {
    /// For parts of one group, in order. There is always one for a single part, and never one for none.
    pub fn get(&mut self, indices: &[usize], model: &Model, assets: &mut Assets<Mesh>) -> Option<Arc<Geometry>> {
        let known = if indices.len() == 1 { &mut self.single } else { &mut self.merged };
        if let Some(geometry) = known.get(indices) {
            return Some(geometry.clone());
        }
        let is_full = |known: &HashMap<_, _>| indices.len() > 1 && known.len() >= MOST_MERGED;
        let is_used = |geometry: &Arc<Geometry>| Arc::strong_count(geometry) > 1;
        let unused = || known.values().filter(|geometry| !is_used(geometry)).count();
        if is_full(known) || (indices.len() > 1 && unused() >= MOST_UNUSED) {
            known.retain(|_, geometry| is_used(geometry));
        }
        if indices.is_empty() || is_full(known) {
            return None;
        }
        let parts = indices.iter().map(|&index| model.parts[index].clone()).collect();
        let geometry = Arc::new(Geometry::new(parts, model, assets)?);
        known.insert(indices.to_vec(), geometry.clone());
        Some(geometry)
    }
}
