//! What a material gives a mesh: its base colour, texture and alpha.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::super::buffers::Buffers;
use super::super::schema::{Whole, item};
use super::schema::{Material, Root, TextureTransform, TextureUse};
use super::vertices::Vertices;
use crate::budget::Budget;
use crate::error::{Result, error};
use crate::mesh::{Alpha, Mesh, Wrap};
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
        if let Some(texture) = &color.texture {
            omissions.extend(self.apply_texture(texture, vertices, mesh, budget)?);
        }
        let has_maps = color.shine.or(material.normal_texture).or(material.occlusion_texture).is_some();
        omissions.extend(has_maps.then_some("their textures other than the base colour's"));
        omissions.extend(material.emissive_factor.iter().any(|&part| part > 0.0).then_some("the light that they emit"));
        omissions.extend(material.extensions.transmission.map(|_| "the light that they let through"));
        Ok(())
    }

    /// Returns what is wrong with the texture, if that leaves the mesh plain.
    fn apply_texture(
        &mut self,
        used: &TextureUse,
        vertices: &Vertices,
        mesh: &mut Mesh,
        budget: &mut Budget,
    ) -> Result<Option<&'static str>> {
        let transform = used.extensions.transform.as_ref();
        let Whole(set) = transform.and_then(|transform| transform.tex_coord).unwrap_or(used.tex_coord);
        mesh.uvs = vertices.attribute(&format!("TEXCOORD_{set}"), budget)?;
        if let Some(transform) = transform {
            transform.apply(&mut mesh.uvs);
        }

        let Some(texture) = self.root.textures.get(used.index.0) else {
            return Ok(Some("a texture that does not exist"));
        };
        if let Some(sampler) = texture.sampler.and_then(|sampler| self.root.samplers.get(sampler.0)) {
            mesh.is_pixelated = sampler.mag_filter == Some(NEAREST);
            mesh.wrap = [sampler.wrap_s, sampler.wrap_t].map(|mode| match mode {
                Some(CLAMP_TO_EDGE) => Wrap::Clamp,
                Some(MIRRORED_REPEAT) => Wrap::Mirror,
                _ => Wrap::Repeat,
            });
        }
        let Some(source) = texture.source.or(texture.extensions.webp.as_ref().and_then(|webp| webp.source)) else {
            return Ok(Some("a texture that is not PNG, JPEG or WebP, such as KTX2"));
        };
        mesh.image = self.image(source, budget);
        Ok((mesh.image.is_some() && mesh.uvs.is_empty()).then_some("the coordinates that a texture asks for"))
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
