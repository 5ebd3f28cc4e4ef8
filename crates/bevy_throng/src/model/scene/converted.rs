//! Converting throng's meshes and materials to Bevy's.

use std::sync::Arc;

use bevy::asset::{AssetPath, LoadContext, RenderAssetUsages};
use bevy::image::{
    CompressedImageFormats, ImageAddressMode, ImageFilterMode, ImageSampler, ImageSamplerDescriptor, ImageType,
};
use bevy::mesh::morph::MorphAttributes;
use bevy::mesh::{PrimitiveTopology, UvChannel, VertexAttributeValues};
use bevy::prelude::*;
use bevy::render::render_resource::Face;
use throng::import::Asset;
use throng::mesh::{Alpha, Texture, Wrap};

use super::Primitive;
use super::outline::maps;

pub(in crate::model) fn read(asset: &Asset, path: &AssetPath<'_>, context: &mut LoadContext<'_>) -> Vec<Primitive> {
    let mut materials = Materials { path, context, made: Vec::new(), images: Vec::new() };
    let primitive = |mesh: &throng::mesh::Mesh| Primitive {
        mesh: vertices(mesh),
        outline: mesh.clone(),
        material: materials.of(mesh),
        material_name: mesh.material.name.clone(),
    };
    asset.meshes().iter().filter(|mesh| !mesh.triangles.is_empty()).map(primitive).collect()
}

/// Each level takes its triangles, joints and texture coordinates from the outline, so this needs none of those.
fn vertices(source: &throng::mesh::Mesh) -> Mesh {
    let attributes: [(_, VertexAttributeValues); 4] = [
        (Mesh::ATTRIBUTE_POSITION, source.positions.clone().into()),
        (Mesh::ATTRIBUTE_NORMAL, source.normals.clone().into()),
        (Mesh::ATTRIBUTE_TANGENT, source.tangents.clone().into()),
        (Mesh::ATTRIBUTE_COLOR, source.colors.clone().into()),
    ];
    let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default());
    for (attribute, values) in attributes.into_iter().filter(|(_, values)| !values.is_empty()) {
        mesh.insert_attribute(attribute, values);
    }

    let mut targets = Vec::new();
    for morph in &source.morphs {
        for vertex in 0..source.positions.len() {
            let change = |changes: &[[f32; 3]]| changes.get(vertex).copied().map_or(Vec3::ZERO, Vec3::from);
            targets.push(MorphAttributes::new(
                change(&morph.positions),
                change(&morph.normals),
                change(&morph.tangents),
            ));
        }
    }
    if !targets.is_empty() {
        mesh.set_morph_targets(targets);
    }
    mesh
}

/// An image's bytes, by their address, and how it is read.
type ImageKey = (usize, [Wrap; 2], bool, Encoding);

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Srgb,
    Linear,
}

/// The model's materials and images so far. Meshes that look alike share them.
struct Materials<'a, 'b> {
    path: &'a AssetPath<'a>,
    context: &'a mut LoadContext<'b>,
    made: Vec<(StandardMaterial, Handle<StandardMaterial>)>,
    images: Vec<(ImageKey, Option<Handle<Image>>)>,
}

impl Materials<'_, '_> {
    fn of(&mut self, mesh: &throng::mesh::Mesh) -> Handle<StandardMaterial> {
        let material = self.describe(mesh);
        let is_same = |known: &StandardMaterial| known.reflect_partial_eq(&material) == Some(true);
        if let Some((_, handle)) = self.made.iter().find(|(known, _)| is_same(known)) {
            return handle.clone();
        }
        let handle = self.context.add_labeled_asset(format!("Crowd/Material{}", self.made.len()), material.clone());
        self.made.push((material, handle.clone()));
        handle
    }

    fn describe(&mut self, mesh: &throng::mesh::Mesh) -> StandardMaterial {
        let [normals, metal, occlusion, emission] = maps(mesh);
        let channel = |map: Option<&Texture>| {
            if map.is_some_and(|map| !map.uvs.is_empty()) { UvChannel::Uv1 } else { UvChannel::Uv0 }
        };
        let mut image = |map: Option<&Texture>, encoding| {
            map.and_then(|map| self.image(&map.image, map.wrap, map.is_pixelated, encoding))
        };
        StandardMaterial {
            normal_map_channel: channel(normals),
            normal_map_texture: image(normals, Encoding::Linear),
            metallic_roughness_channel: channel(metal),
            metallic_roughness_texture: image(metal, Encoding::Linear),
            occlusion_channel: channel(occlusion),
            occlusion_texture: image(occlusion, Encoding::Linear),
            emissive_channel: channel(emission),
            emissive_texture: image(emission, Encoding::Srgb),
            base_color_texture: (mesh.image.as_ref())
                .and_then(|file| self.image(file, mesh.wrap, mesh.is_pixelated, Encoding::Srgb)),
            base_color: LinearRgba::from_f32_array(mesh.base_color).into(),
            emissive: LinearRgba::from_f32_array_no_alpha(mesh.material.emissive),
            metallic: mesh.material.metallic,
            perceptual_roughness: mesh.material.roughness,
            unlit: mesh.material.is_unlit,
            double_sided: mesh.is_double_sided,
            cull_mode: (!mesh.is_double_sided).then_some(Face::Back),
            alpha_mode: match mesh.alpha {
                Alpha::Mask(cutoff) => AlphaMode::Mask(cutoff),
                Alpha::Blend => AlphaMode::Blend,
                _ => AlphaMode::Opaque,
            },
            ..default()
        }
    }

    /// One that Bevy cannot decode is left out, with a warning.
    fn image(
        &mut self,
        file: &Arc<[u8]>,
        wrap: [Wrap; 2],
        is_pixelated: bool,
        encoding: Encoding,
    ) -> Option<Handle<Image>> {
        let key = (file.as_ptr().addr(), wrap, is_pixelated, encoding);
        if let Some((_, known)) = self.images.iter().find(|(known, _)| *known == key) {
            return known.clone();
        }
        let [address_mode_u, address_mode_v] = wrap.map(|wrap| match wrap {
            Wrap::Clamp => ImageAddressMode::ClampToEdge,
            Wrap::Mirror => ImageAddressMode::MirrorRepeat,
            _ => ImageAddressMode::Repeat,
        });
        let mag_filter = if is_pixelated { ImageFilterMode::Nearest } else { ImageFilterMode::Linear };
        let sampler =
            ImageSamplerDescriptor { address_mode_u, address_mode_v, mag_filter, ..ImageSamplerDescriptor::linear() };
        // Bevy's features have these names too.
        let format = match file[..] {
            [0xff, 0xd8, ..] => "jpeg",
            [b'R', b'I', b'F', b'F', ..] => "webp",
            _ => "png",
        };
        let decoded = Image::from_buffer(
            file,
            ImageType::Extension(format),
            CompressedImageFormats::NONE,
            encoding == Encoding::Srgb,
            ImageSampler::Descriptor(sampler),
            RenderAssetUsages::default(),
        );
        let decoded = decoded.inspect_err(|cause| {
            warn!("{}: an image is left out: {cause}. It needs Bevy's `{format}` feature", self.path);
        });
        let label = format!("Crowd/Texture{}", self.images.len());
        let handle = decoded.ok().map(|image| self.context.add_labeled_asset(label, image));
        self.images.push((key, handle.clone()));
        handle
    }
}
