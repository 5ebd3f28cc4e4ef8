//! A character as a binary glTF, which is how three.js gets the mannequin and the characters of packs.
//!
//! It has what the page shows: nodes, skins, clips, and meshes with their morph targets and base colours.

use bytemuck::Pod;
use serde_json::{Value, json};
use throng::mesh::{Alpha, Mesh};
use throng::{Character, Clip, ErrorKind, Interpolation, Pack, RigId, Target, Transform, mannequin, to_mat4};
use wasm_bindgen::prelude::*;

use crate::{Result, fail};

/// glTF's types of component.
const U16: u32 = 5123;
const U32: u32 = 5125;
const F32: u32 = 5126;

#[wasm_bindgen]
pub fn mannequin_as_glb() -> Result<Vec<u8>> {
    let mut character = Character::new("mannequin", mannequin::rig());
    (character.clips, character.meshes) = (mannequin::clips(), mannequin::meshes());
    write(&character)
}

/// Its first character.
#[wasm_bindgen]
pub fn pack_as_glb(bytes: &[u8]) -> Result<Vec<u8>> {
    write(&Pack::from_bytes(bytes)?.character(RigId::from_raw(0))?)
}

fn write(character: &Character) -> Result<Vec<u8>> {
    let (rig, mut file) = (&character.rig, File::default());
    let mut nodes = Vec::from_iter(rig.nodes().iter().map(|node| {
        let Transform { translation, rotation, scale, .. } = node.rest();
        json!({"name": node.name(), "translation": translation, "rotation": rotation, "scale": scale})
    }));
    let mut roots = Vec::new();
    for (index, node) in rig.nodes().iter().enumerate() {
        match node.parent() {
            Some(parent) => push(&mut nodes[parent]["children"], index.into()),
            None => roots.push(index),
        }
    }

    let mut meshes = Vec::<Value>::new();
    for mesh in &character.meshes {
        let node = &mut nodes[mesh.node];
        let index = node["mesh"].as_u64().map_or(meshes.len(), |index| index as usize);
        if index == meshes.len() {
            meshes.push(json!({"name": mesh.name}));
        }
        node["mesh"] = index.into();
        if let Some(skinning) = &mesh.skinning {
            node["skin"] = skinning.skin.into();
        }
        if !mesh.morphs.is_empty() {
            meshes[index]["weights"] = rig.nodes()[mesh.node].weights().into();
        }
        push(&mut meshes[index]["primitives"], file.primitive(mesh));
    }

    let skins = Vec::from_iter(rig.skins().iter().map(|skin| {
        let binds = Vec::from_iter(skin.inverse_binds().iter().map(|bind| to_mat4(bind).to_cols_array()));
        json!({"joints": skin.joints(), "inverseBindMatrices": file.accessor(&binds, "MAT4", F32)})
    }));
    let mut animations = Vec::new();
    for clip in character.clips.iter().filter(|clip| !clip.tracks().is_empty()) {
        animations.push(file.animation(clip, character));
    }
    let json = json!({
        "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": roots}], "nodes": nodes, "meshes": meshes, "skins": skins,
        "animations": animations, "materials": file.materials, "images": file.images,
        "textures": Vec::from_iter((0..file.images.len()).map(|source| json!({"source": source}))),
        "accessors": file.accessors, "bufferViews": file.views, "buffers": [{"byteLength": file.buffer.len()}],
    });
    container(json.to_string().into_bytes(), &file.buffer)
}

fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}

fn container(mut json: Vec<u8>, buffer: &[u8]) -> Result<Vec<u8>> {
    const HEADERS: usize = 28;
    json.resize(json.len().next_multiple_of(4), b' ');
    let Ok(length) = i32::try_from(HEADERS + json.len() + buffer.len()) else {
        return fail(ErrorKind::Limit, "it is too large for a glTF");
    };
    let [version, json_length, buffer_length] = [2, json.len() as u32, buffer.len() as u32].map(u32::to_le_bytes);
    let header = [*b"glTF", version, length.to_le_bytes(), json_length, *b"JSON"];
    Ok([header.as_flattened(), &json, &buffer_length, b"BIN\0", buffer].concat())
}

#[derive(Default)]
struct File<'a> {
    buffer: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
    materials: Vec<Value>,
    images: Vec<Value>,
    image_files: Vec<&'a [u8]>,
}

impl<'a> File<'a> {
    fn view(&mut self, bytes: &[u8]) -> usize {
        self.views.push(json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len()}));
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.views.len() - 1
    }

    fn accessor<T: Pod>(&mut self, elements: &[T], shape: &str, component: u32) -> usize {
        let view = self.view(bytemuck::cast_slice(elements));
        self.accessors
            .push(json!({"bufferView": view, "count": elements.len(), "type": shape, "componentType": component}));
        self.accessors.len() - 1
    }

    /// An accessor with the range that glTF asks of positions.
    fn positions(&mut self, positions: &[[f32; 3]]) -> usize {
        let index = self.accessor(positions, "VEC3", F32);
        let extreme =
            |pick: fn(f32, f32) -> f32| [0, 1, 2].map(|axis| positions.iter().map(|each| each[axis]).reduce(pick));
        self.accessors[index]["min"] = json!(extreme(f32::min));
        self.accessors[index]["max"] = json!(extreme(f32::max));
        index
    }

    fn primitive(&mut self, mesh: &'a Mesh) -> Value {
        let mut attributes = json!({"POSITION": self.positions(&mesh.positions)});
        if !mesh.normals.is_empty() {
            attributes["NORMAL"] = self.accessor(&mesh.normals, "VEC3", F32).into();
        }
        if !mesh.uvs.is_empty() {
            attributes["TEXCOORD_0"] = self.accessor(&mesh.uvs, "VEC2", F32).into();
        }
        if !mesh.colors.is_empty() {
            attributes["COLOR_0"] = self.accessor(&mesh.colors, "VEC4", F32).into();
        }
        if let Some(skinning) = &mesh.skinning {
            attributes["JOINTS_0"] = self.accessor(&skinning.joints, "VEC4", U16).into();
            attributes["WEIGHTS_0"] = self.accessor(&skinning.weights, "VEC4", F32).into();
        }
        let indices = self.accessor(mesh.triangles.as_flattened(), "SCALAR", U32);
        let mut primitive = json!({"attributes": attributes, "indices": indices, "material": self.material(mesh)});
        for morph in &mesh.morphs {
            let mut displacements = morph.positions.clone();
            displacements.resize(mesh.positions.len(), [0.0; 3]);
            push(&mut primitive["targets"], json!({"POSITION": self.positions(&displacements)}));
        }
        primitive
    }

    fn material(&mut self, mesh: &'a Mesh) -> usize {
        let surface = json!({"baseColorFactor": mesh.base_color, "metallicFactor": 0, "roughnessFactor": mesh.material.roughness});
        let mut material = json!({"pbrMetallicRoughness": surface, "doubleSided": mesh.is_double_sided});
        if let Some(image) = &mesh.image {
            material["pbrMetallicRoughness"]["baseColorTexture"] = json!({"index": self.image(image)});
        }
        match mesh.alpha {
            Alpha::Mask(cutoff) => (material["alphaMode"], material["alphaCutoff"]) = ("MASK".into(), cutoff.into()),
            Alpha::Blend => material["alphaMode"] = "BLEND".into(),
            _ => {}
        }
        self.materials.iter().position(|earlier| *earlier == material).unwrap_or_else(|| {
            self.materials.push(material);
            self.materials.len() - 1
        })
    }

    fn image(&mut self, bytes: &'a [u8]) -> usize {
        if let Some(earlier) = self.image_files.iter().position(|&earlier| std::ptr::eq(earlier, bytes)) {
            return earlier;
        }
        // Browsers go by an image's contents, whatever its type is said to be.
        let view = self.view(bytes);
        self.images.push(json!({"bufferView": view, "mimeType": "image/png"}));
        self.image_files.push(bytes);
        self.images.len() - 1
    }

    fn animation(&mut self, clip: &Clip, character: &Character) -> Value {
        let (mut channels, mut samplers) = (Vec::new(), Vec::new());
        for track in clip.tracks() {
            let Some(Ok(node)) = track.target().node().map(|node| character.rig.find(node.clone())) else { continue };
            let values = track.values();
            let (path, output) = match track.target() {
                Target::Translation(_) => ("translation", self.accessor(values.as_chunks::<3>().0, "VEC3", F32)),
                Target::Rotation(_) => ("rotation", self.accessor(values.as_chunks::<4>().0, "VEC4", F32)),
                Target::Scale(_) => ("scale", self.accessor(values.as_chunks::<3>().0, "VEC3", F32)),
                Target::Weights(_) => ("weights", self.accessor(values, "SCALAR", F32)),
                _ => continue,
            };
            let interpolation = match track.interpolation() {
                Interpolation::Step => "STEP",
                Interpolation::Cubic => "CUBICSPLINE",
                _ => "LINEAR",
            };
            let input = self.accessor(track.times(), "SCALAR", F32);
            self.accessors[input]["min"] = json!([track.times().first()]);
            self.accessors[input]["max"] = json!([track.times().last()]);
            channels.push(json!({"sampler": samplers.len(), "target": {"node": node, "path": path}}));
            samplers.push(json!({"input": input, "output": output, "interpolation": interpolation}));
        }
        json!({"name": clip.name(), "channels": channels, "samplers": samplers})
    }
}
