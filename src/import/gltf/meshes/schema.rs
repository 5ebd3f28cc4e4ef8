//! The parts of glTF's JSON that only meshes need.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::super::schema::Whole;

/// For what a mesh can do without. Exporters write -1 or null for "none", and that must not cost the file all its meshes.
fn or_default<'de, D: serde::Deserializer<'de>, T: DeserializeOwned + Default>(json: D) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(json)?).unwrap_or_default())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Root {
    #[serde(deserialize_with = "or_default")]
    pub scene: Option<Whole>,
    #[serde(deserialize_with = "or_default")]
    pub scenes: Vec<Scene>,
    pub nodes: Vec<Node>,
    pub meshes: Vec<Mesh>,
    pub materials: Vec<Material>,
    pub textures: Vec<Texture>,
    #[serde(deserialize_with = "or_default")]
    pub samplers: Vec<Sampler>,
    pub images: Vec<Image>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scene {
    pub nodes: Vec<Whole>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    pub mesh: Option<Whole>,
    pub skin: Option<Whole>,
    #[serde(deserialize_with = "or_default")]
    pub extensions: NodeExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct NodeExtensions {
    #[serde(rename = "KHR_node_visibility")]
    pub visibility: Option<Visibility>,
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Visibility {
    pub visible: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct Mesh {
    /// Some exporters write a number or null.
    #[serde(default)]
    pub name: Value,
    pub primitives: Vec<Primitive>,
}

/// Accessors by the names of their attributes.
pub(super) type Attributes = HashMap<String, Whole>;

#[derive(Deserialize)]
pub(super) struct Primitive {
    pub attributes: Attributes,
    pub indices: Option<Whole>,
    pub material: Option<Whole>,
    pub mode: Option<Whole>,
    #[serde(default)]
    pub targets: Vec<Attributes>,
    #[serde(default, deserialize_with = "or_default")]
    pub extensions: PrimitiveExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct PrimitiveExtensions {
    #[serde(rename = "KHR_draco_mesh_compression")]
    pub draco: Option<Draco>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Draco {
    pub buffer_view: Whole,
    /// Each attribute's id within the stream.
    pub attributes: HashMap<String, Whole>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Material {
    pub pbr_metallic_roughness: BaseColor,
    #[serde(deserialize_with = "or_default")]
    pub alpha_mode: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub alpha_cutoff: Option<f32>,
    /// Some exporters write 0 or 1.
    pub double_sided: Value,
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub normal_texture: Option<TextureUse>,
    #[serde(deserialize_with = "or_default")]
    pub occlusion_texture: Option<TextureUse>,
    #[serde(deserialize_with = "or_default")]
    pub emissive_texture: Option<TextureUse>,
    #[serde(deserialize_with = "or_default")]
    pub emissive_factor: [f32; 3],
    #[serde(deserialize_with = "or_default")]
    pub extensions: MaterialExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct MaterialExtensions {
    #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
    pub specular_glossiness: Option<BaseColor>,
    #[serde(rename = "KHR_materials_transmission")]
    pub transmission: Option<IgnoredAny>,
    #[serde(rename = "KHR_materials_unlit")]
    pub unlit: Option<IgnoredAny>,
    #[serde(rename = "KHR_materials_emissive_strength")]
    pub emission: Option<Emission>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Emission {
    pub emissive_strength: Option<f32>,
}

/// Under either model of a material.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct BaseColor {
    #[serde(rename = "baseColorFactor", alias = "diffuseFactor")]
    pub factor: Option<[f32; 4]>,
    #[serde(rename = "baseColorTexture", alias = "diffuseTexture")]
    pub texture: Option<TextureUse>,
    #[serde(rename = "metallicFactor", deserialize_with = "or_default")]
    pub metallic: Option<f32>,
    #[serde(rename = "roughnessFactor", deserialize_with = "or_default")]
    pub roughness: Option<f32>,
    #[serde(rename = "metallicRoughnessTexture", deserialize_with = "or_default")]
    pub metallic_roughness_texture: Option<TextureUse>,
    #[serde(rename = "glossinessFactor", deserialize_with = "or_default")]
    pub glossiness: Option<f32>,
    #[serde(rename = "specularGlossinessTexture")]
    pub specular_glossiness_texture: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TextureUse {
    pub index: Whole,
    pub tex_coord: Whole,
    pub extensions: TextureUseExtensions,
    /// Of a normal map, and of an occlusion map.
    pub scale: Option<f32>,
    pub strength: Option<f32>,
}

#[derive(Default, Deserialize)]
pub(super) struct TextureUseExtensions {
    #[serde(rename = "KHR_texture_transform")]
    pub transform: Option<TextureTransform>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TextureTransform {
    pub offset: Option<[f32; 2]>,
    pub rotation: Option<f32>,
    pub scale: Option<[f32; 2]>,
    #[serde(default, deserialize_with = "or_default")]
    pub tex_coord: Option<Whole>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Texture {
    pub source: Option<Whole>,
    #[serde(deserialize_with = "or_default")]
    pub sampler: Option<Whole>,
    #[serde(deserialize_with = "or_default")]
    pub extensions: TextureExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct TextureExtensions {
    #[serde(rename = "EXT_texture_webp")]
    pub webp: Option<OtherSource>,
}

#[derive(Deserialize)]
pub(super) struct OtherSource {
    pub source: Option<Whole>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sampler {
    pub mag_filter: Option<f64>,
    pub wrap_s: Option<f64>,
    pub wrap_t: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Image {
    pub uri: Option<String>,
    pub buffer_view: Option<Whole>,
}
