//! The asset: a character's clips packed for sampling, and its primitives made ready to draw from a palette.

mod clips;
mod failures;
mod files;
mod levels;
mod loader;
mod palette;
mod scene;
mod settings;
pub(crate) mod stand_in;

use std::ops::Range;
use std::sync::Arc;

use bevy::camera::primitives::Aabb;
use bevy::mesh::MeshCompressionArgs;
use bevy::prelude::*;
use throng::{Bank, Bounds, Rig, RigId};

pub(crate) use clips::{Clips, Travel};
pub(crate) use levels::ByLevel;
pub(crate) use loader::CrowdModelLoader;
pub use settings::CrowdModelSettings;

pub(crate) fn init(app: &mut App, loader: CrowdModelLoader) {
    app.init_asset::<CrowdModel>()
        .register_asset_reflect::<CrowdModel>()
        .register_asset_loader(loader)
        .add_systems(PostUpdate, failures::follow_up);
    stand_in::init(app);
}

/// A character with its clips: `assets.load("knight.crowd.json")`.
///
/// The file is a character's document, a pack, a glTF or an FBX. Of a glTF it is the default scene, without lights and cameras,
/// and the same file can be loaded for Bevy's own animation too.
#[derive(Asset, Reflect, Clone, Debug)]
#[reflect(opaque, Clone)]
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

    /// The [node's name](crate::CrowdPart::node_name) and the material's, for each of its primitives.
    pub fn part_names(&self) -> impl Iterator<Item = (&str, &str)> {
        self.contents.parts.iter().map(|part| (part.node_name.as_str(), &*part.material_name))
    }

    /// The names of its effectors, which [`Reach`](crate::Reach) goes by.
    pub fn effector_names(&self) -> impl Iterator<Item = &str> {
        self.contents.rig.effectors().iter().map(|effector| effector.name())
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
    pub settings: CrowdModelSettings,
    /// What the app has told `GltfPlugin`.
    pub compression: MeshCompressionArgs,
    pub bank: Bank,
    pub rig: Rig,
    pub rig_id: RigId,
    pub clips: Clips,
    pub parts: Vec<Arc<Part>>,
    /// The longest side of a box around its rest pose.
    pub size: f32,
    /// A box around all of its clips, for each kind of [`Travel`].
    pub bounds: [Aabb; 2],
    /// How far goals can take a member outside that.
    pub goal_margin: f32,
}

/// One primitive on one node.
#[derive(Debug)]
pub(crate) struct Part {
    /// Its place among the model's.
    pub index: usize,
    /// The first of the model's parts that it can be merged with, which may be itself.
    pub group: usize,
    pub node_name: Name,
    pub material_name: String,
    /// For each level of detail, the mesh whose vertices name only that level's joints.
    pub meshes: ByLevel<Arc<Mesh>>,
    pub material: Handle<StandardMaterial>,
    /// Where its skin starts in a member's palette.
    pub first_joint: usize,
    /// Where its morph weights lie among a member's.
    pub weights: Range<usize>,
    /// Its vertices and triangles, to be posed on the CPU.
    pub outline: throng::mesh::Mesh,
    /// A box for each node that moves it, in that node's space, unless it is morphed.
    pub boxes: Vec<(usize, Bounds)>,
}
