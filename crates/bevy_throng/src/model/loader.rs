//! Loading a model through the asset server.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, AssetPath, LoadContext};
use bevy::gltf::convert_coordinates::GltfConvertCoordinates;
use bevy::gltf::extensions::GltfExtensionHandlers;
use bevy::gltf::{DefaultGltfImageSampler, GltfLoader, GltfPlugin};
use bevy::image::{CompressedImageFormatSupport, CompressedImageFormats};
use bevy::mesh::{MeshCompressionArgs, MeshVertexAttribute};
use bevy::prelude::*;
use serde::{Deserialize, Serialize};
use throng::import::{Asset, Loader};
use throng::{Clip, Warning, WarningKind};

use super::palette::Palette;
use super::{CrowdModel, Model, clips, scene};

/// How a [`CrowdModel`] is loaded. Bevy loads a path once, so the first settings that are given for it count.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_throng::prelude::*;
/// fn load(assets: &AssetServer) -> Handle<CrowdModel> {
///     let with_steps = |settings: &mut CrowdModelSettings| settings.clip_files.push("steps.json".into());
///     assets.load_builder().with_settings(with_steps).load("Fox.glb")
/// }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CrowdModelSettings {
    /// Clip documents, and glTF or BVH files of further clips, which are read in this order. A path starts from the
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
}

impl Default for CrowdModelSettings {
    fn default() -> Self {
        Self { clip_files: Vec::new(), bounds_margin: 0.15, movement_slack: 0.5, cull_on_cpu: false }
    }
}

/// What the app has told `GltfPlugin`, which models follow too.
#[derive(Clone)]
pub(crate) struct GltfDefaults {
    attributes: bevy::platform::collections::HashMap<Box<str>, MeshVertexAttribute>,
    turns_scenes: bool,
    compression: MeshCompressionArgs,
}

impl GltfDefaults {
    pub fn of(plugin: &GltfPlugin) -> Self {
        Self {
            attributes: plugin.custom_vertex_attributes.clone(),
            turns_scenes: plugin.convert_coordinates.rotate_scene_entity,
            compression: plugin.mesh_compression.clone(),
        }
    }
}

/// It claims no extension, so it is chosen only by the type that is asked for, and never in place of Bevy's loader.
#[derive(TypePath)]
pub(crate) struct CrowdModelLoader {
    gltf: GltfLoader,
    defaults: GltfDefaults,
}

impl CrowdModelLoader {
    /// `None` unless `GltfPlugin` has finished.
    pub fn new(world: &World, defaults: GltfDefaults) -> Option<Self> {
        let formats = world.get_resource::<CompressedImageFormatSupport>();
        // The meshes come plain and unturned, since they are yet to be edited.
        let gltf = GltfLoader {
            supported_compressed_formats: formats.map_or(CompressedImageFormats::NONE, |formats| formats.0),
            custom_vertex_attributes: defaults.attributes.clone(),
            default_sampler: world.get_resource::<DefaultGltfImageSampler>()?.get_internal(),
            default_convert_coordinates: GltfConvertCoordinates::default(),
            extensions: world.get_resource::<GltfExtensionHandlers>()?.0.clone(),
            default_skinned_mesh_bounds_policy: bevy::gltf::GltfSkinnedMeshBoundsPolicy::BindPose,
            default_mesh_compression: MeshCompressionArgs::none(),
        };
        Some(Self { gltf, defaults })
    }
}

impl AssetLoader for CrowdModelLoader {
    type Asset = CrowdModel;
    type Settings = CrowdModelSettings;
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        settings: &CrowdModelSettings,
        context: &mut LoadContext<'_>,
    ) -> Result<CrowdModel> {
        for (name, value) in [("bounds_margin", settings.bounds_margin), ("movement_slack", settings.movement_slack)] {
            if !(value.is_finite() && value >= 0.0) {
                return Err(format!("{name} is {value}, and must be a number from 0 up").into());
            }
        }
        let path = context.path().clone();
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;

        // throng reads first, meshes too, because it checks what Bevy's loader would panic over.
        let buffers = fetch_buffers(&bytes, &path, context).await?;
        let mut asset = with_buffers(&buffers).with_meshes().read(&bytes)?;
        let mut warnings = Vec::new();
        name_clips(&mut asset, None, &mut warnings);
        if let Some(fault) = warnings.iter().find(|warning| warning.kind() == WarningKind::FaultyMesh) {
            return Err(fault.to_string().into());
        }
        warnings.retain(|warning| !is_about_meshes(warning));
        for file in &settings.clip_files {
            add_clip_file(&mut asset, file, context, &mut warnings)
                .await
                .map_err(|cause| format!("{file}: {cause}"))?;
        }
        for warning in warnings {
            warn!("{path}: {warning}{}", advice(&warning));
        }

        let scene = scene::read(&self.gltf, &bytes, asset.rig(), context).await?;
        let palette = Palette::new(&asset, scene, self.defaults.turns_scenes)?;
        let rig = palette.rig().clone();
        let packed = clips::pack(&rig, &asset, settings.bounds_margin)?;
        let parts = palette.into_parts(&self.defaults.compression, context);
        let materials = parts.iter().map(|part| part.material.clone()).collect();
        let clips::Packed { bank, rig_id, clips, size, bounds } = packed;
        let (slack, is_culled_on_cpu) = (settings.movement_slack * size, settings.cull_on_cpu);
        let model =
            Model { path: path.to_string(), bank, rig, rig_id, clips, parts, size, bounds, slack, is_culled_on_cpu };
        Ok(CrowdModel { contents: Arc::new(model), materials })
    }
}

/// Meshes and images are Bevy's to read, so what throng leaves out of them is no loss.
fn is_about_meshes(warning: &Warning) -> bool {
    matches!(warning.kind(), WarningKind::UnsupportedMesh | WarningKind::IncompleteMeshes | WarningKind::MissingImage)
}

/// The plug-in neither maps joints nor turns a file, so the remedy lies with the file.
fn advice(warning: &Warning) -> &'static str {
    match warning.kind() {
        WarningKind::UnboundClip => "; give clip_files that were made for this skeleton",
        WarningKind::RigLooksZUp => "; if so, export it with +Y up",
        _ => "",
    }
}

async fn add_clip_file(
    asset: &mut Asset,
    file: &str,
    context: &mut LoadContext<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<(), String> {
    let path = context.path().resolve_embed_str(file).map_err(|cause| cause.to_string())?;
    let bytes = context.read_asset_bytes(&path).await.map_err(|cause| cause.to_string())?;
    let buffers = fetch_buffers(&bytes, &path, context).await?;
    with_buffers(&buffers).add_bytes(asset, &bytes).map_err(|cause| cause.to_string())?;

    // A BVH file's clip is named after the file, which its bytes alone do not tell.
    let is_bvh = path.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bvh"));
    name_clips(asset, path.path().file_stem().and_then(|stem| stem.to_str()).filter(|_| is_bvh), warnings);
    Ok(())
}

/// Names the clips that have no name, and perhaps the last, so that later files can refer to them. It takes the asset's
/// warnings.
fn name_clips(asset: &mut Asset, last: Option<&str>, warnings: &mut Vec<Warning>) {
    warnings.extend_from_slice(asset.warnings());
    let named = |(index, clip): (usize, &Clip)| match last.filter(|_| index + 1 == asset.clips().len()) {
        Some(name) => clip.clone().with_name(name),
        None if clip.name().is_empty() => clip.clone().with_name(format!("Animation{index}")),
        None => clip.clone(),
    };
    let mut character = asset.character();
    character.clips = asset.clips().iter().enumerate().map(named).collect();
    character.meshes.clear();
    *asset = character.into();
}

/// The contents of a glTF's buffer files, by their percent-decoded URIs.
type Buffers = HashMap<String, Vec<u8>>;

/// Reads the buffer files that a glTF names. Anything else names none, and is left for throng to read or refuse.
async fn fetch_buffers(bytes: &[u8], path: &AssetPath<'_>, context: &mut LoadContext<'_>) -> Result<Buffers, String> {
    let names = Loader::new().buffer_files(bytes);
    let mut buffers = Buffers::new();
    for name in names {
        let file = path.resolve_embed_str(&name).map_err(|cause| format!("buffer {name:?}: {cause}"))?;
        let contents = context.read_asset_bytes(file).await.map_err(|cause| format!("buffer {name:?}: {cause}"))?;
        buffers.insert(name, contents);
    }
    Ok(buffers)
}

fn with_buffers(buffers: &Buffers) -> Loader<'_> {
    let missing = || throng::Error::new(throng::ErrorKind::Io, "Bevy cannot find it from this file's JSON");
    Loader::new().with_resolver(move |uri| buffers.get(uri).cloned().ok_or_else(missing))
}
