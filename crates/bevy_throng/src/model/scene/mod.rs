//! A model's meshes and materials, in Bevy's forms.
//!
//! A glTF goes through Bevy's own loader, so that it looks as it does anywhere else in the app. Any other model, and a glTF
//! that Bevy would refuse, has throng's meshes converted.

pub(super) mod converted;
pub(super) mod gltf;
pub(super) mod mend;
pub(super) mod outline;

use bevy::prelude::*;

/// One primitive on one node.
pub(super) struct Primitive {
    pub mesh: Mesh,
    /// The same vertices as throng has a mesh, for it to simplify and pose. It says which node and skin they are on.
    pub outline: throng::mesh::Mesh,
    pub material: Handle<StandardMaterial>,
    pub material_name: String,
}
