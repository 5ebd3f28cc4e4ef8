//! Taking a glTF's primitives and materials from Bevy's own loader.
//!
//! What that loader makes is dropped afterwards, so that it replaces none of the scenes and meshes that the app may have
//! loaded from the same file. The model gets copies, under labels of its own.

use std::collections::{HashMap, HashSet};

use bevy::asset::io::SliceReader;
use bevy::asset::{AssetPath, LoadContext, LoadedAsset};
use bevy::gltf::{GltfAssetLabel, GltfLoaderSettings, GltfMaterial, gltf};
use bevy::mesh::MeshCompressionArgs;
use bevy::pbr::gltf::standard_material_from_gltf_material;
use bevy::prelude::*;
use throng::import::Asset;

use super::{Primitive, mend, outline};
use crate::model::files::Loading;

/// Whether a file is a glTF, and one that needs no extension that Bevy lacks. To shade a primitive flat, Bevy gives it a vertex for
/// each corner, and leaves its morph targets as they were. So it cannot read that either.
pub(in crate::model) fn is_read_by_bevy(bytes: &[u8]) -> bool {
    let is_flat_and_morphed = |primitive: gltf::Primitive| {
        let is_flat = primitive.get(&gltf::Semantic::Normals).is_none() && primitive.indices().is_some();
        is_flat && primitive.morph_targets().next().is_some()
    };
    gltf::Gltf::from_slice(bytes)
        .is_ok_and(|file| !file.meshes().flat_map(|mesh| mesh.primitives()).any(is_flat_and_morphed))
}

/// `asset` is what throng has read of the file. If that was through a document, the nodes that it hides are left out.
pub(in crate::model) async fn read(
    path: &AssetPath<'static>,
    bytes: &[u8],
    asset: &Asset,
    is_of_a_document: bool,
    context: &mut LoadContext<'_>,
) -> Loading<Vec<Primitive>> {
    let loaded = load(path, bytes, context).await?;
    let source = loaded.get().source.as_ref().ok_or("Bevy's loader did not keep the file's source")?;
    let mut nodes = shown_nodes(source);
    if is_of_a_document {
        let with_meshes = HashSet::<usize>::from_iter(asset.meshes().iter().map(|mesh| mesh.node));
        nodes.retain(|node| with_meshes.contains(&node.index()));
    }

    let conversion = Mat3::from_cols_array_2d(&asset.conversion().map(|[x, y, z, _]| [x, y, z])).transpose();
    let mut primitives = Vec::new();
    let mut materials = Materials { loaded: &loaded, made: HashMap::new(), images: HashMap::new() };
    for node in nodes {
        let Some(mesh) = node.mesh() else { continue };
        for primitive in mesh.primitives() {
            let label = GltfAssetLabel::Primitive { mesh: mesh.index(), primitive: primitive.index() }.to_string();
            let found = loaded.get_labeled(&label).and_then(|asset| asset.get::<Mesh>());
            let mut own = found.ok_or_else(|| format!("Bevy's loader made no {label}"))?.clone();
            let is_rigid = node.skin().is_none() || !own.contains_attribute(Mesh::ATTRIBUTE_JOINT_INDEX);
            if is_rigid && conversion != Mat3::IDENTITY {
                mend::convert(&mut own, conversion);
            }
            let name = mesh.name().unwrap_or_default();
            let outline = outline::of(&own, node.index(), node.skin().map(|skin| skin.index()));
            let mut outline = outline.map_err(|cause| format!("node {}: mesh {name:?}: {cause}", node.index()))?;
            outline.name = name.into();
            primitives.push(Primitive {
                mesh: own,
                outline,
                material: materials.get(primitive.material().index(), context),
                material_name: primitive.material().name().unwrap_or_default().into(),
            });
        }
    }
    Ok(primitives)
}

async fn load(path: &AssetPath<'static>, bytes: &[u8], context: &LoadContext<'_>) -> Loading<LoadedAsset<Gltf>> {
    // The meshes come plain and unturned, since they are yet to be edited.
    let just_meshes = |settings: &mut GltfLoaderSettings| {
        *settings = GltfLoaderSettings {
            load_cameras: false,
            load_lights: false,
            load_animations: false,
            include_source: true,
            convert_coordinates: Some(default()),
            skinned_mesh_bounds_policy: Some(bevy::gltf::GltfSkinnedMeshBoundsPolicy::BindPose),
            mesh_compression: Some(MeshCompressionArgs::none()),
            ..default()
        };
    };
    // In the model's own context, a plain glTF would come to depend on itself.
    let mut apart = context.begin_labeled_asset();
    let mut reader = SliceReader::new(bytes);
    Ok(apart.load_builder().with_settings(just_meshes).load_value_from_reader(path, &mut reader).await?)
}

/// The model's copies of the file's materials, by their indices, and of the images that are inside the file.
struct Materials<'a> {
    loaded: &'a LoadedAsset<Gltf>,
    made: HashMap<Option<usize>, Handle<StandardMaterial>>,
    images: HashMap<AssetId<Image>, Handle<Image>>,
}

impl Materials<'_> {
    fn get(&mut self, index: Option<usize>, context: &mut LoadContext<'_>) -> Handle<StandardMaterial> {
        if let Some(made) = self.made.get(&index) {
            return made.clone();
        }
        let handle = index.and_then(|index| self.loaded.get().materials.get(index));
        let described = handle.and_then(|handle| self.loaded.get_labeled_by_id(handle)?.get::<GltfMaterial>());
        let mut material = standard_material_from_gltf_material(described.unwrap_or(&GltfMaterial::default()));
        // Which textures a material has depends on Bevy's features.
        for field in 0..material.field_len() {
            if let Some(Some(texture)) = material.field_at_mut(field).and_then(|it| it.try_downcast_mut()) {
                self.adopt(texture, context);
            }
        }
        let made = context.add_labeled_asset(format!("Crowd/Material{}", self.made.len()), material);
        self.made.insert(index, made.clone());
        made
    }

    fn adopt(&mut self, texture: &mut Handle<Image>, context: &mut LoadContext<'_>) {
        if let Some(image) = self.loaded.get_labeled_by_id(&*texture).and_then(|asset| asset.get::<Image>()) {
            let label = format!("Crowd/Texture{}", self.images.len());
            let copy =
                self.images.entry(texture.id()).or_insert_with(|| context.add_labeled_asset(label, image.clone()));
            *texture = copy.clone();
        }
    }
}

/// The nodes of the default scene, or else of the first, or else of the whole file.
fn shown_nodes(source: &gltf::Gltf) -> Vec<gltf::Node<'_>> {
    let Some(scene) = source.default_scene().or_else(|| source.scenes().next()) else {
        return source.nodes().collect();
    };
    let mut is_shown = vec![false; source.nodes().len()];
    let mut waiting: Vec<_> = scene.nodes().collect();
    while let Some(node) = waiting.pop() {
        if !std::mem::replace(&mut is_shown[node.index()], true) {
            waiting.extend(node.children());
        }
    }
    source.nodes().filter(|node| is_shown[node.index()]).collect()
}
