//! What a material gives a mesh: its colours, maps and alpha.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::super::buffers::Buffers;
use super::super::schema::{Whole, item};
use super::schema::{Material, Root, TextureTransform, TextureUse};
use super::vertices::Vertices;
use crate::budget::Budget;
use crate::error::{Result, error};
use crate::mesh::{Alpha, Mesh, Texture, Wrap};
use crate::{Place, Warning, WarningKind};

const DEFAULT_CUTOFF: f32 = 0.5;
/// OpenGL's numbers for a sampler's settings.
const NEAREST: f64 = 9728.0;
const CLAMP_TO_EDGE: f64 = 33071.0;
const MIRRORED_REPEAT: f64 = 33648.0;

pub(super) struct Materials<'a, 'file> {
    root: &'a Root,
    buffers: &'a Buffers<'file>,
    images: BTreeMap<usize, Result<Arc<[u8]>>>,
}

impl<'a, 'file> Materials<'a, 'file> {
    pub fn new(root: &'a Root, buffers: &'a Buffers<'file>) -> Self {
        Self { root, buffers, images: BTreeMap::new() }
    }

    /// Gives a mesh its material, and adds what that has besides to `omissions`.
    pub fn apply(
        &mut self,
        material: &Material,
        vertices: &Vertices,
        mesh: &mut Mesh,
        budget: &mut Budget,
        omissions: &mut BTreeSet<&'static str>,
    ) -> Result<()> {
        let color = material.extensions.specular_glossiness.as_ref().unwrap_or(&material.pbr_metallic_roughness);
        mesh.base_color = color.factor.unwrap_or(mesh.base_color);
        mesh.is_double_sided = material.double_sided == true || material.double_sided == 1;
        mesh.alpha = match material.alpha_mode.as_deref() {
            Some("MASK") => Alpha::Mask(material.alpha_cutoff.unwrap_or(DEFAULT_CUTOFF)),
            Some("BLEND") => Alpha::Blend,
            _ => Alpha::Opaque,
        };
        if let Some(used) = &color.texture {
            mesh.uvs = coordinates(used, vertices, budget)?;
            if let Some(texture) = self.texture(used, &mesh.uvs, budget, omissions) {
                (mesh.image, mesh.wrap, mesh.is_pixelated) = (Some(texture.image), texture.wrap, texture.is_pixelated);
            }
        }

        let own = &mut mesh.material;
        own.name = material.name.clone();
        (own.metallic, own.roughness) = match material.extensions.specular_glossiness {
            Some(_) => (0.0, 1.0 - color.glossiness.unwrap_or(1.0)),
            None => (color.metallic.unwrap_or(1.0), color.roughness.unwrap_or(1.0)),
        };
        let strength = material.extensions.emission.as_ref().and_then(|emission| emission.emissive_strength);
        own.emissive = material.emissive_factor.map(|part| part * strength.unwrap_or(1.0));
        own.normal_scale = material.normal_texture.as_ref().and_then(|used| used.scale).unwrap_or(1.0);
        own.occlusion_strength = material.occlusion_texture.as_ref().and_then(|used| used.strength).unwrap_or(1.0);
        own.is_unlit = material.extensions.unlit.is_some();
        budget.decode(own.name.len(), 1)?;

        let maps = [
            &material.normal_texture,
            &color.metallic_roughness_texture,
            &material.occlusion_texture,
            &material.emissive_texture,
        ];
        for (used, map) in maps.into_iter().zip(own.maps_mut()) {
            let Some(used) = used else { continue };
            // A map is not worth the mesh.
            let uvs = coordinates(used, vertices, budget).unwrap_or_default();
            *map = self.texture(used, &uvs, budget, omissions).filter(|_| !uvs.is_empty());
            match map {
                Some(_) if mesh.uvs.is_empty() && mesh.image.is_none() => mesh.uvs = uvs,
                Some(map) if mesh.uvs != uvs => map.uvs = uvs,
                _ => {}
            }
        }
        omissions.extend(color.specular_glossiness_texture.map(|_| "a map of specular colour and glossiness"));
        omissions.extend(material.extensions.transmission.map(|_| "the light that they let through"));
        Ok(())
    }

    /// A texture without its coordinates, unless it cannot be had.
    fn texture(
        &mut self,
        used: &TextureUse,
        uvs: &[[f32; 2]],
        budget: &mut Budget,
        omissions: &mut BTreeSet<&'static str>,
    ) -> Option<Texture> {
        let Some(json) = self.root.textures.get(used.index.0) else {
            omissions.insert("a texture that does not exist");
            return None;
        };
        let Some(source) = json.source.or(json.extensions.webp.as_ref().and_then(|webp| webp.source)) else {
            omissions.insert("a texture that is not PNG, JPEG or WebP, such as KTX2");
            return None;
        };
        let mut texture = Texture::new(self.image(source, budget)?);
        if let Some(sampler) = json.sampler.and_then(|sampler| self.root.samplers.get(sampler.0)) {
            texture.is_pixelated = sampler.mag_filter == Some(NEAREST);
            texture.wrap = [sampler.wrap_s, sampler.wrap_t].map(|mode| match mode {
                Some(CLAMP_TO_EDGE) => Wrap::Clamp,
                Some(MIRRORED_REPEAT) => Wrap::Mirror,
                _ => Wrap::Repeat,
            });
        }
        omissions.extend(uvs.is_empty().then_some("the coordinates that a texture asks for"));
        Some(texture)
    }

    /// An image that cannot be had is noted once, and costs the mesh nothing else.
    fn image(&mut self, index: Whole, budget: &mut Budget) -> Option<Arc<[u8]>> {
        let load = || {
            let image = item(&self.root.images, "image", index)?;
            let bytes: Arc<[u8]> = match (&image.uri, image.buffer_view) {
                (Some(uri), _) => self.buffers.source.fetch(uri)?.into(),
                (None, Some(view)) => self.buffers.view(view, budget)?.0.into(),
                (None, None) => return Err(error!(Schema, "it has neither a URI nor a buffer view")),
            };
            budget.decode(bytes.len(), 1).map(|()| bytes)
        };
        self.images.entry(index.0).or_insert_with(load).clone().ok()
    }

    /// A warning for each.
    pub fn missing_images(&self) -> impl Iterator<Item = Warning> {
        self.images.iter().filter_map(|(&index, image)| {
            let warning = Warning::left_out(WarningKind::MissingImage, "image", image.as_ref().err()?);
            Some(warning.within(Place::item("image", index)))
        })
    }
}

/// The set that a texture asks for, with its transform applied.
fn coordinates(used: &TextureUse, vertices: &Vertices, budget: &mut Budget) -> Result<Vec<[f32; 2]>> {
    let transform = used.extensions.transform.as_ref();
    let Whole(set) = transform.and_then(|transform| transform.tex_coord).unwrap_or(used.tex_coord);
    let mut uvs = vertices.attribute(&format!("TEXCOORD_{set}"), budget)?;
    if let Some(transform) = transform {
        transform.apply(&mut uvs);
    }
    Ok(uvs)
}

impl TextureTransform {
    fn apply(&self, uvs: &mut [[f32; 2]]) {
        let (scale, offset) = (self.scale.unwrap_or([1.0; 2]), self.offset.unwrap_or_default());
        let angle = -self.rotation.unwrap_or_default();
        let transform = glam::Affine2::from_scale_angle_translation(scale.into(), angle, offset.into());
        for uv in uvs {
            *uv = transform.transform_point2((*uv).into()).into();
        }
    }
}
