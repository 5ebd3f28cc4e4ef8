//! How a model is loaded.

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

/// How a [`CrowdModel`](crate::CrowdModel) is loaded.
///
/// Bevy loads a path once, and drops the settings of any later load unread. So name a character's files in its document,
/// where no load can lose them. A saved world keeps the settings of its members' models.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_throng::prelude::*;
/// fn load(assets: &AssetServer) -> Handle<CrowdModel> {
///     let roomy = |settings: &mut CrowdModelSettings| settings.bounds_margin = 0.4;
///     assets.load_builder().with_settings(roomy).load("fox.crowd.json")
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Reflect)]
#[reflect(Default, Clone)]
#[serde(default)]
#[non_exhaustive]
pub struct CrowdModelSettings {
    /// Documents, packs, and glTF, BVH or FBX files of further clips, which are read in this order. A path starts from the
    /// model's folder, or from the root of the assets if it begins with `/`. A change to one reloads the model.
    pub clip_files: Vec<String>,
    /// How far a member's box reaches past all of its clips, as a fraction of the model's size: 0.15 by default.
    /// It is for blends and additive overlays, which can take a limb where no clip does.
    pub bounds_margin: f32,
    /// How far a member may move, as a fraction of the model's size, before its [parts](crate::CrowdPart) are given its
    /// `GlobalTransform` again: 0.5 by default. Their boxes are that much wider, and their vertices are always exact.
    /// It spares Bevy most of its work on a moving crowd. Set it to 0 if a shader reads the mesh's transform, or if
    /// transparent members must be sorted exactly.
    pub movement_slack: f32,
    /// Whether Bevy is to cull the parts on the CPU, as it does other meshes. By default they have `NoCpuCulling`, if the
    /// device can cull, and a member is sampled whenever it is near the view of a camera or of a light that casts shadows.
    /// Set it if another crate needs them in `VisibleEntities`, or if `RenderLayers` or a `VisibilityRange` should save
    /// sampling too.
    pub cull_on_cpu: bool,
    /// Whether far members are drawn with fewer triangles, as they are by default. Without that, their
    /// [levels](crate::Detail) lose only joints.
    pub mesh_levels: bool,
    /// Whether a member's primitives of one material share a [part](crate::CrowdPart), as they do by default.
    pub merge_parts: bool,
}

impl Default for CrowdModelSettings {
    fn default() -> Self {
        Self {
            clip_files: Vec::new(),
            bounds_margin: 0.15,
            movement_slack: 0.5,
            cull_on_cpu: false,
            mesh_levels: true,
            merge_parts: true,
        }
    }
}

impl CrowdModelSettings {
    pub(super) fn check(&self) -> Result<(), String> {
        for (name, value) in [("bounds_margin", self.bounds_margin), ("movement_slack", self.movement_slack)] {
            if !(value.is_finite() && value >= 0.0) {
                return Err(format!("{name} is {value}, and must be a number from 0 up"));
            }
        }
        Ok(())
    }
}
