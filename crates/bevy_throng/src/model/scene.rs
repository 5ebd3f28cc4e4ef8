//! Taking a glTF's primitives and materials from Bevy's own loader.
//!
//! That loader runs in a context of its own, which is then dropped, so that it replaces none of the scenes and meshes that
//! the app may have loaded from the same file. Only embedded textures keep Bevy's labels, because materials name them.

use std::collections::HashMap;

use bevy::asset::{LoadContext, RenderAssetUsages};
use bevy::gltf::{GltfAssetLabel, GltfLoader, GltfLoaderSettings, GltfMaterial, gltf};
use bevy::pbr::gltf::standard_material_from_gltf_material;
use bevy::prelude::*;
use throng::Rig;

use super::mend;

/// What a scene draws.
pub(super) struct Scene {
    /// Each primitive once, however many nodes have it, and once more if one of them mirrors it.
    pub meshes: Vec<Mesh>,
    pub primitives: Vec<Primitive>,
}

/// One primitive on one node.
pub(super) struct Primitive {
    pub node: usize,
    pub skin: Option<usize>,
    /// Its place in [`Scene::meshes`].
    pub mesh: usize,
    /// Its place in the node's mesh, for messages.
    pub number: usize,
    pub morph_count: usize,
    pub material: Handle<StandardMaterial>,
    pub material_name: String,
}

pub(super) async fn read(loader: &GltfLoader, bytes: &[u8], rig: &Rig, context: &mut LoadContext<'_>) -> Result<Scene> {
    let settings = GltfLoaderSettings {
        load_meshes: RenderAssetUsages::default(),
        load_cameras: false,
        load_lights: false,
        load_animations: false,
        include_source: true,
        ..default()
    };
    let mut apart = context.begin_labeled_asset();
    let mut file = GltfLoader::load_gltf(loader, bytes, &mut apart, &settings).await?;
    let source = file.source.take().ok_or("Bevy's loader did not keep the file's source")?;
    let loaded = apart.finish(file);

    for texture in source.textures() {
        let label = GltfAssetLabel::Texture(texture.index()).to_string();
        if let Some(image) = loaded.get_labeled(&label).and_then(|asset| asset.get::<Image>()) {
            context.add_labeled_asset(label, image.clone());
        }
    }

    let rest = rig.rest_model();
    let mut scene = Scene { meshes: Vec::new(), primitives: Vec::new() };
    let (mut meshes, mut materials) = (HashMap::new(), HashMap::new());
    for node in shown_nodes(&source) {
        let Some(mesh) = node.mesh() else { continue };
        let is_mirrored = throng::to_mat4(&rest[node.index()]).determinant() < 0.0;
        for primitive in mesh.primitives() {
            let label = GltfAssetLabel::Primitive { mesh: mesh.index(), primitive: primitive.index() }.to_string();
            let found = loaded.get_labeled(&label).and_then(|asset| asset.get::<Mesh>());
            let found = found.ok_or_else(|| format!("Bevy's loader made no {label}"))?;
            let mesh = *meshes.entry((label, is_mirrored)).or_insert_with(|| {
                scene.meshes.push(mend::for_skinning(found.clone(), is_mirrored));
                scene.meshes.len() - 1
            });

            let index = primitive.material().index();
            let material = materials.entry(index).or_insert_with(|| {
                let handle = index.and_then(|index| loaded.get().materials.get(index));
                let described = handle.and_then(|handle| loaded.get_labeled_by_id(handle)?.get::<GltfMaterial>());
                let material = standard_material_from_gltf_material(described.unwrap_or(&GltfMaterial::default()));
                context.add_labeled_asset(format!("Crowd/Material{}", scene.primitives.len()), material)
            });
            scene.primitives.push(Primitive {
                node: node.index(),
                skin: node.skin().map(|skin| skin.index()),
                mesh,
                number: primitive.index(),
                morph_count: primitive.morph_targets().len(),
                material: material.clone(),
                material_name: primitive.material().name().unwrap_or_default().into(),
            });
        }
    }
    Ok(scene)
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
