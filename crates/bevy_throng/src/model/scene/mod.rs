//! A model's meshes and materials, in Bevy's forms.
//!
//! A glTF goes through Bevy's own loader, so that it looks as it does anywhere else in the app. Any other model, and a glTF
//! that Bevy would refuse, has throng's meshes converted.

pub(super) mod converted;
pub(super) mod gltf;
mod mend;

use bevy::prelude::*;
pub(super) use mend::corners;

/// What a model draws.
#[derive(Default)]
pub(super) struct Scene {
    /// Nodes that draw a mesh alike share it.
    pub meshes: Vec<Mesh>,
    pub primitives: Vec<Primitive>,
}

/// One primitive on one node.
pub(super) struct Primitive {
    pub node: usize,
    pub skin: Option<usize>,
    /// Its place in [`Scene::meshes`].
    pub mesh: usize,
    pub mesh_name: String,
    pub material: Handle<StandardMaterial>,
    pub material_name: String,
}

/// For each node of a rig, whether it mirrors its mesh at rest.
fn mirroring(rig: &throng::Rig) -> Vec<bool> {
    rig.rest_model().iter().map(|model| throng::to_mat4(model).determinant() < 0.0).collect()
}
