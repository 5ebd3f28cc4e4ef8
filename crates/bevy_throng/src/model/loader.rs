//! Loading a model through the asset server.

use std::fmt;
use std::sync::Arc;

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, AssetPath, LoadContext};
use bevy::gltf::GltfPlugin;
use bevy::mesh::MeshCompressionArgs;
use bevy::prelude::*;
use throng::import::Asset;
use throng::{Preparation, Warning, WarningKind};

use super::files::{Files, Fingerprint, Loading, beside, original};
use super::palette::Palette;
use super::{CrowdModel, CrowdModelSettings, Model, clips, scene};

/// It claims only throng's own extensions. For a glTF it is chosen by the type that is asked for, and so never in place
/// of Bevy's loader.
#[derive(TypePath)]
pub(crate) struct CrowdModelLoader {
    /// What the app has told `GltfPlugin`, which models follow too.
    turns_scenes: bool,
    compression: MeshCompressionArgs,
}

/// Why a model could not be loaded, and the other files that were read for it.
#[derive(Debug)]
pub(super) struct Failure {
    cause: String,
    pub files: Vec<(AssetPath<'static>, Fingerprint)>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Failure {}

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
        settings.check()?;
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        let own_path = context.path().clone();
        let path = original(&own_path, &bytes).unwrap_or_else(|| own_path.clone());
        let mut files = Files::default();
        files.insert(own_path.clone(), bytes);

        self.make(&path, settings, &mut files, context).await.map_err(|cause| {
            let others = files.fingerprints().filter(|(path, _)| *path != own_path).collect();
            Failure { cause: cause.to_string(), files: others }.into()
        })
    }

    fn extensions(&self) -> &[&str] {
        &["crowd.json", "throng"]
    }
}

impl CrowdModelLoader {
    pub fn new(gltf: &GltfPlugin) -> Self {
        Self { turns_scenes: gltf.convert_coordinates.rotate_scene_entity, compression: gltf.mesh_compression.clone() }
    }

    async fn make(
        &self,
        path: &AssetPath<'static>,
        settings: &CrowdModelSettings,
        files: &mut Files,
        context: &mut LoadContext<'_>,
    ) -> Loading<CrowdModel> {
        // throng reads first, meshes too, because it checks what Bevy's loader would panic over.
        files.fetch_whole(path, context).await;
        let mut asset = read(files, path)?;
        // A document is listed after the files that it names, of which the first is its model.
        let model_name = asset.files().next().filter(|_| asset.files().len() > 1).map(|name| name.to_string_lossy());
        let model_path = model_name.map_or(Ok(path.clone()), |name| beside(path, &name))?;
        let is_read_by_bevy = scene::gltf::is_read_by_bevy(files.get(&model_path)?);
        if !is_read_by_bevy && files.fetch_missed(context).await {
            asset = read(files, path)?;
        }

        let primitives = if is_read_by_bevy {
            scene::gltf::read(&model_path, files.get(&model_path)?, &asset, model_path != *path, context).await?
        } else {
            scene::converted::read(&asset, &model_path, context)
        };
        let mut notes = Notes::default();
        notes.take_from(&mut asset);
        for name in &settings.clip_files {
            let file = path.resolve_embed_str(name).map_err(|cause| format!("{name}: {cause}"))?;
            files.fetch_whole(&file, context).await;
            let contents = files.get(&file).map_err(|cause| format!("{name}: {cause}"))?;
            files.loader(&file).add_bytes(&mut asset, contents)?;
            notes.take_from(&mut asset);
        }
        for warning in notes.warnings.iter().filter(|warning| !(is_read_by_bevy && is_about_meshes(warning))) {
            warn!("{warning}{}", advice(warning));
        }

        notes.preparation.adds_mesh_levels &= settings.mesh_levels;
        let palette = Palette::new(asset.character(), notes.preparation, primitives, self.turns_scenes)?;
        let clips::Packed { bank, rig_id, clips, size, bounds } = clips::pack(palette.character(), settings, path)?;
        let (rig, parts) = palette.into_parts(settings)?;
        let materials = parts.iter().map(|part| part.material.clone()).collect();
        let (path, settings, compression) = (path.to_string(), settings.clone(), self.compression.clone());
        let goal_margin = rig.goal_margin();
        let model = Model { path, settings, compression, bank, rig, rig_id, clips, parts, size, bounds, goal_margin };
        Ok(CrowdModel { contents: Arc::new(model), materials })
    }
}

fn read(files: &Files, path: &AssetPath<'static>) -> Loading<Asset> {
    let asset = files.loader(path).read(files.get(path)?)?;
    if asset.rig().nodes().is_empty() {
        return Err("it has no character. A document names one as its \"model\"".into());
    }
    match asset.warnings().iter().find(|warning| warning.kind() == WarningKind::FaultyMesh) {
        Some(fault) => Err(fault.to_string().into()),
        None => Ok(asset),
    }
}

/// What an asset has said so far, which it forgets if its clips are renamed.
#[derive(Default)]
struct Notes {
    warnings: Vec<Warning>,
    /// How many of those the asset still has.
    still_there: usize,
    preparation: Preparation,
}

impl Notes {
    /// Also names the clips that have no name as Bevy does, so that later files can refer to them.
    fn take_from(&mut self, asset: &mut Asset) {
        self.warnings.extend_from_slice(&asset.warnings()[self.still_there..]);
        self.preparation = asset.preparation().unwrap_or(self.preparation);
        if asset.clips().iter().any(|clip| clip.name().is_empty()) {
            let mut character = asset.character();
            for (index, clip) in character.clips.iter_mut().enumerate().filter(|(_, clip)| clip.name().is_empty()) {
                *clip = clip.clone().with_name(format!("Animation{index}"));
            }
            *asset = character.into();
        }
        self.still_there = asset.warnings().len();
    }
}

/// Where meshes and images are Bevy's to read, what throng leaves out of them is no loss.
fn is_about_meshes(warning: &Warning) -> bool {
    matches!(warning.kind(), WarningKind::UnsupportedMesh | WarningKind::IncompleteMeshes | WarningKind::MissingImage)
}

fn advice(warning: &Warning) -> &'static str {
    match warning.kind() {
        WarningKind::UnboundClip => "; a document can give the file a \"map\"",
        WarningKind::RigLooksZUp | WarningKind::ClipsLookZUp => "; if so, a document can give the file \"up\": \"z\"",
        _ => "",
    }
}
