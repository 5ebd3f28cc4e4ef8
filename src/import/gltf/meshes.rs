//! Meshes and their base colours. This is parsed apart from the rest, so nothing wrong here stops an animation.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;

use super::accessor::Numbers;
use super::buffers::Buffers;
use super::schema::{self, Whole, item};
use crate::error::{Result, Within, ensure, error};
use crate::import::Asset;
use crate::import::limits::Budget;
use crate::mesh::{Mesh, Morph, Skinning};
use crate::{Rig, Warning, WarningKind};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Root {
    nodes: Vec<Node>,
    meshes: Vec<MeshJson>,
    materials: Vec<Material>,
    textures: Vec<Texture>,
    images: Vec<Image>,
}

#[derive(Deserialize)]
struct Node {
    mesh: Option<Whole>,
    skin: Option<Whole>,
}

#[derive(Deserialize)]
struct MeshJson {
    primitives: Vec<Primitive>,
}

type Attributes = HashMap<String, Whole>;

#[derive(Deserialize)]
struct Primitive {
    attributes: Attributes,
    indices: Option<Whole>,
    material: Option<Whole>,
    mode: Option<Whole>,
    #[serde(default)]
    targets: Vec<Attributes>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Material {
    pbr_metallic_roughness: BaseColor,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BaseColor {
    base_color_factor: Option<[f32; 4]>,
    base_color_texture: Option<TextureUse>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TextureUse {
    index: Whole,
    tex_coord: Whole,
    extensions: TextureExtensions,
}

#[derive(Default, Deserialize)]
struct TextureExtensions {
    #[serde(rename = "KHR_texture_transform")]
    transform: Option<TextureTransform>,
}

#[derive(Deserialize)]
struct TextureTransform {
    offset: Option<[f32; 2]>,
    rotation: Option<f32>,
    scale: Option<[f32; 2]>,
}

#[derive(Deserialize)]
struct Texture {
    source: Option<Whole>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Image {
    uri: Option<String>,
    buffer_view: Option<Whole>,
}

pub(super) fn read(json: &str, buffers: &Buffers, asset: &mut Asset, budget: &mut Budget) {
    let mut warn = |cause| asset.warnings.push(Warning::new(WarningKind::File, format!("a mesh is skipped: {cause}")));
    let root: Root = match schema::parse(json) {
        Ok(root) => root,
        Err(cause) => return warn(cause),
    };
    let mut reader = Reader { root: &root, buffers, rig: &asset.rig, budget, images: BTreeMap::new() };
    for (index, node) in root.nodes.iter().enumerate() {
        let primitives = node.mesh.and_then(|mesh| root.meshes.get(mesh.0)).map_or(&[][..], |mesh| &mesh.primitives);
        for (number, primitive) in primitives.iter().enumerate() {
            // Many nodes can share a mesh of many primitives, and each pair leaves a mesh or a warning.
            if let Err(cause) = reader.budget.decode(1, 1024) {
                return warn(cause);
            }
            match reader.mesh(index, node, primitive).within(|| format!("node {index}: primitive {number}")) {
                Ok(mesh) => asset.meshes.push(mesh),
                Err(cause) => warn(cause),
            }
        }
    }
    for (index, cause) in reader.images.into_iter().filter_map(|(index, image)| Some((index, image.err()?))) {
        asset.warnings.push(Warning::new(WarningKind::File, format!("image {index} is left out: {cause}")));
    }
}

struct Reader<'a, 'file> {
    root: &'a Root,
    buffers: &'a Buffers<'file>,
    rig: &'a Rig,
    budget: &'a mut Budget,
    images: BTreeMap<usize, Result<Arc<[u8]>>>,
}

impl Reader<'_, '_> {
    fn mesh(&mut self, index: usize, node: &Node, primitive: &Primitive) -> Result<Mesh> {
        let attributes = &primitive.attributes;
        let position = *attributes.get("POSITION").ok_or_else(|| error!(Invalid, "it has no positions"))?;
        let accessor = item(&self.buffers.root.accessors, "accessor", position)?;
        ensure!(
            accessor.buffer_view.is_some() || accessor.sparse.is_some(),
            Invalid,
            "its vertices are in Draco or another form that is not read"
        );
        let count = accessor.count.0;
        let positions = self.attribute(attributes, "POSITION", count)?;
        let mut mesh = Mesh::new(index, positions, self.triangles(primitive, count)?);
        mesh.normals = self.attribute(attributes, "NORMAL", count)?;
        for target in primitive.targets.iter().take(self.rig.nodes()[index].weights().len()) {
            let (positions, normals) =
                (self.attribute(target, "POSITION", count)?, self.attribute(target, "NORMAL", count)?);
            self.budget.decode(1, size_of::<Morph>())?;
            mesh.morphs.push(Morph { positions, normals });
        }
        if let Some(skin) = node.skin.filter(|_| attributes.contains_key("JOINTS_0")) {
            mesh.skinning = Some(self.skinning(skin, attributes, count)?);
        }
        let material =
            primitive.material.map(|material| item(&self.root.materials, "material", material)).transpose()?;
        if let Some(BaseColor { base_color_factor, base_color_texture }) =
            material.map(|material| &material.pbr_metallic_roughness)
        {
            mesh.base_color = base_color_factor.unwrap_or(mesh.base_color);
            if let Some(texture) = base_color_texture {
                mesh.uvs = self.attribute(attributes, &format!("TEXCOORD_{}", texture.tex_coord.0), count)?;
                texture.extensions.transform.iter().for_each(|transform| transform.apply(&mut mesh.uvs));
                mesh.image = self.image(texture.index);
            }
        }
        mesh.check(self.rig)?;
        Ok(mesh)
    }

    /// An attribute of `count` vertices, or nothing if it is absent.
    fn attribute<const N: usize>(
        &mut self,
        attributes: &Attributes,
        name: &str,
        count: usize,
    ) -> Result<Vec<[f32; N]>> {
        let Some(&accessor) = attributes.get(name) else { return Ok(Vec::new()) };
        let typed = self.buffers.typed(accessor, &[&format!("VEC{N}")], Numbers::Any).within(|| name)?;
        ensure!(typed.count == count, Invalid, "{name} has {} elements for {count} vertices", typed.count);
        Ok(self.buffers.read(typed, self.budget, |number| number as f32).within(|| name)?.as_chunks().0.into())
    }

    fn triangles(&mut self, primitive: &Primitive, vertices: usize) -> Result<Vec<[u32; 3]>> {
        let order = match primitive.indices {
            Some(accessor) => {
                let typed = self.buffers.typed(accessor, &["SCALAR"], Numbers::Unsigned)?;
                self.buffers.read(typed, self.budget, |index| index as u32)?
            }
            None => (0..vertices as u32).collect(),
        };
        self.budget.decode(order.len(), size_of::<[u32; 3]>())?;
        let overlapping = 0..order.len().saturating_sub(2);
        match primitive.mode.map_or(4, |mode| mode.0) {
            4 => Ok(order.as_chunks().0.into()),
            5 => Ok(overlapping.map(|i| [order[i], order[i + 1 + i % 2], order[i + 2 - i % 2]]).collect()),
            6 => Ok(overlapping.map(|i| [order[i + 1], order[i + 2], order[0]]).collect()),
            mode => Err(error!(Invalid, "its mode {mode} is not one of triangles")),
        }
    }

    /// Keeps each vertex's four strongest joints.
    fn skinning(&mut self, skin: Whole, attributes: &Attributes, count: usize) -> Result<Skinning> {
        item(self.rig.skins(), "skin", skin)?;
        let mut sets = Vec::new();
        for set in (0..).take_while(|set| attributes.contains_key(&format!("JOINTS_{set}"))) {
            let weights = self.attribute::<4>(attributes, &format!("WEIGHTS_{set}"), count)?;
            ensure!(weights.len() == count, Invalid, "it has JOINTS_{set} but no WEIGHTS_{set}");
            sets.push((self.attribute::<4>(attributes, &format!("JOINTS_{set}"), count)?, weights));
        }
        let (mut skinning, mut influences) =
            (Skinning { skin: skin.0, joints: Vec::new(), weights: Vec::new() }, Vec::new());
        for vertex in 0..count {
            influences.clear();
            influences.extend(sets.iter().flat_map(|(joints, weights)| {
                joints[vertex].map(|joint| joint as u16).into_iter().zip(weights[vertex])
            }));
            skinning.push_strongest(&mut influences);
        }
        Ok(skinning)
    }

    /// An image that cannot be had is noted once, and costs the mesh nothing else.
    fn image(&mut self, texture: Whole) -> Option<Arc<[u8]>> {
        let index = self.root.textures.get(texture.0)?.source?.0;
        let mut load = || {
            let image = item(&self.root.images, "image", Whole(index))?;
            let bytes: Arc<[u8]> = match (&image.uri, image.buffer_view) {
                (Some(uri), _) => self.buffers.source.fetch(uri)?.into(),
                (None, Some(view)) => self.buffers.view(view, self.budget)?.0.into(),
                (None, None) => return Err(error!(Invalid, "it has neither a URI nor a buffer view")),
            };
            self.budget.decode(bytes.len(), 1).map(|()| bytes)
        };
        self.images.entry(index).or_insert_with(&mut load).clone().ok()
    }
}

impl TextureTransform {
    fn apply(&self, uvs: &mut [[f32; 2]]) {
        let (scale, offset) = (self.scale.unwrap_or([1.0; 2]), self.offset.unwrap_or_default());
        let transform = glam::Affine2::from_scale_angle_translation(
            scale.into(),
            -self.rotation.unwrap_or_default(),
            offset.into(),
        );
        uvs.iter_mut().for_each(|uv| *uv = transform.transform_point2((*uv).into()).into());
    }
}
