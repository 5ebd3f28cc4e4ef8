//! The asset: a glTF's clips packed for sampling, and its primitives made ready to draw from a palette.

mod clips;
mod loader;
mod mend;
mod palette;
mod scene;

use std::ops::Range;
use std::sync::Arc;

use bevy::camera::primitives::Aabb;
use bevy::prelude::*;
use throng::{Bank, Rig, RigId};

pub(crate) use clips::{Clips, Travel};
pub use loader::CrowdModelSettings;
pub(crate) use loader::{CrowdModelLoader, GltfDefaults};

/// A character and its clips, loaded from a `.gltf` or `.glb` file: `assets.load("Fox.glb")`.
///
/// It is the file's default scene, without its lights and cameras. The same file can be loaded for Bevy's own animation too.
#[derive(Asset, TypePath, Debug)]
pub struct CrowdModel {
    pub(crate) contents: Arc<Model>,
    /// Listed so that the model counts as loaded only when their textures are.
    #[dependency]
    materials: Vec<Handle<StandardMaterial>>,
}

impl CrowdModel {
    /// The names of its clips, in the order of their files. One that has none is called `Animation0`, or whatever its index is.
    pub fn clip_names(&self) -> impl Iterator<Item = &str> {
        self.contents.clips.names()
    }

    /// A clip's length in seconds, if there is one of that name.
    pub fn clip_duration(&self, name: &str) -> Option<f32> {
        let clip = self.contents.clips.find(name, Travel::AsAuthored)?;
        self.contents.bank.clip(clip).ok().map(|clip| clip.duration())
    }

    /// The [node's name](crate::CrowdPart::node_name) and the material's, for each of a member's parts.
    pub fn part_names(&self) -> impl Iterator<Item = (&str, &str)> {
        self.contents.parts.iter().map(|part| (&*part.node_name, &*part.material_name))
    }

    /// The names of its nodes, which sockets and masks go by.
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.contents.rig.nodes().iter().map(|node| node.name()).filter(|name| !name.is_empty())
    }
}

/// What the members of one model share. A reload makes a new one.
#[derive(Debug)]
pub(crate) struct Model {
    /// The asset's path, for messages.
    pub path: String,
    pub bank: Bank,
    pub rig: Rig,
    pub rig_id: RigId,
    pub clips: Clips,
    pub parts: Vec<Arc<Part>>,
    /// The longest side of a box around its rest pose.
    pub size: f32,
    /// A box around all of its clips, for each kind of [`Travel`].
    pub bounds: [Aabb; 2],
    /// How far a member may move before its parts' transforms follow.
    pub slack: f32,
    pub is_culled_on_cpu: bool,
}

/// One primitive on one node.
#[derive(Debug)]
pub(crate) struct Part {
    pub node_name: String,
    pub material_name: String,
    /// For each level of detail, the mesh whose vertices name only that level's joints.
    pub meshes: [Handle<Mesh>; Rig::MAX_LEVELS],
    pub material: Handle<StandardMaterial>,
    /// Where its skin starts in a member's palette.
    pub first_joint: usize,
    /// Where its morph weights lie among a member's.
    pub weights: Range<usize>,
}
