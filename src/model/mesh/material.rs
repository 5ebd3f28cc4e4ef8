//! What a mesh's surface has besides its base colour, in glTF's metallic-roughness model.

use std::sync::Arc;

use super::Wrap;

/// How a surface takes the light. Each factor multiplies its map, where there is one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// Its name in the file.
    pub name: String,
    /// From 0 to 1, for a metal.
    pub metallic: f32,
    /// From 0, for a mirror, to 1.
    pub roughness: f32,
    /// The linear red, green and blue that it emits.
    pub emissive: [f32; 3],
    /// What multiplies the X and Y of the normal map.
    pub normal_scale: f32,
    /// How much the occlusion map counts, from 0 to 1.
    pub occlusion_strength: f32,
    /// Whether it shows its base colour whatever the light.
    pub is_unlit: bool,
    /// Normals in the space of the mesh's [tangents](super::Mesh::tangents), with +Y towards the top of the image.
    pub normal_map: Option<Texture>,
    /// Roughness in green, and metalness in blue.
    pub metallic_roughness_map: Option<Texture>,
    /// In red.
    pub occlusion_map: Option<Texture>,
    /// In sRGB.
    pub emissive_map: Option<Texture>,
}

/// One of a material's maps.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Texture {
    /// A PNG, JPEG or WebP file. Textures with one image share it.
    pub image: Arc<[u8]>,
    /// Each vertex's place in the image, or none if that is the mesh's own [`uvs`](super::Mesh::uvs).
    pub uvs: Vec<[f32; 2]>,
    /// What lies past the image's edges, across and down.
    pub wrap: [Wrap; 2],
    /// Whether the image is enlarged as squares, without filtering.
    pub is_pixelated: bool,
}

impl Texture {
    /// An image that repeats, at the mesh's own coordinates.
    pub fn new(image: Arc<[u8]>) -> Self {
        Self { image, uvs: Vec::new(), wrap: [Wrap::Repeat; 2], is_pixelated: false }
    }
}

/// Plain and rough, and no metal.
impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            metallic: 0.0,
            roughness: 1.0,
            emissive: [0.0; 3],
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            is_unlit: false,
            normal_map: None,
            metallic_roughness_map: None,
            occlusion_map: None,
            emissive_map: None,
        }
    }
}

impl Material {
    /// In the order of its fields.
    pub(crate) fn maps(&self) -> [&Option<Texture>; 4] {
        [&self.normal_map, &self.metallic_roughness_map, &self.occlusion_map, &self.emissive_map]
    }

    pub(crate) fn maps_mut(&mut self) -> [&mut Option<Texture>; 4] {
        [&mut self.normal_map, &mut self.metallic_roughness_map, &mut self.occlusion_map, &mut self.emissive_map]
    }
}
