//! Writes throng's rigs, clips and meshes as glTF, so that the examples and tests need no downloaded file.

use std::collections::BTreeMap;

use bytemuck::{Pod, cast_slice};
use serde_json::{Value, json};
use throng::mesh::Mesh;
use throng::{Clip, Rig, Target};

const FLOAT: u32 = 5126;
const UNSIGNED_INT: u32 = 5125;
const UNSIGNED_SHORT: u32 = 5123;

/// A glTF's JSON, whose one buffer has no URI yet, and that buffer.
pub struct Gltf {
    pub json: Value,
    pub buffer: Vec<u8>,
}

impl Gltf {
    /// Every track must be linear, and be of a node's transform or morph weights.
    pub fn new(rig: &Rig, clips: &[Clip], meshes: &[Mesh]) -> Self {
        let roots = Vec::from_iter((0..rig.nodes().len()).filter(|&node| rig.nodes()[node].parent().is_none()));
        let json = json!({"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": roots}]});
        let mut file = Self { json, buffer: Vec::new() };
        for (index, node) in rig.nodes().iter().enumerate() {
            let children =
                Vec::from_iter((0..rig.nodes().len()).filter(|&child| rig.nodes()[child].parent() == Some(index)));
            let throng::Transform { translation, rotation, scale, .. } = node.rest();
            let mut entry =
                json!({"name": node.name(), "translation": translation, "rotation": rotation, "scale": scale});
            if !children.is_empty() {
                entry["children"] = json!(children);
            }
            file.push("nodes", entry);
        }
        for skin in rig.skins() {
            let binds = Vec::from_iter(skin.inverse_binds().iter().map(|bind| throng::to_mat4(bind).to_cols_array()));
            let binds = file.accessor(&binds, "MAT4", FLOAT);
            file.push("skins", json!({"joints": skin.joints(), "inverseBindMatrices": binds}));
        }
        let mut primitives: BTreeMap<usize, Vec<Value>> = BTreeMap::new();
        for mesh in meshes {
            primitives.entry(mesh.node).or_default().push(file.primitive(mesh));
            if let Some(skinning) = &mesh.skinning {
                file.json["nodes"][mesh.node]["skin"] = json!(skinning.skin);
            }
        }
        for (node, primitives) in primitives {
            file.json["nodes"][node]["mesh"] = json!(file.push("meshes", json!({"primitives": primitives})));
        }
        clips.iter().for_each(|clip| file.animation(rig, clip));
        file.push("buffers", json!({"byteLength": file.buffer.len()}));
        file
    }

    /// The whole as a `.glb` file.
    pub fn to_glb(&self) -> Vec<u8> {
        let mut json = self.json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let word = |number: usize| (number as u32).to_le_bytes();
        let chunks = [&word(json.len())[..], b"JSON", &json, &word(self.buffer.len()), b"BIN\0", &self.buffer].concat();
        [b"glTF", &word(2)[..], &word(12 + chunks.len()), &chunks].concat()
    }

    /// Appends to one of the file's lists, and returns the index.
    fn push(&mut self, list: &str, entry: Value) -> usize {
        let mut entries = self.json[list].as_array_mut().map(std::mem::take).unwrap_or_default();
        let index = entries.len();
        entries.push(entry);
        self.json[list] = Value::Array(entries);
        index
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len()});
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn accessor<T: Pod>(&mut self, elements: &[T], kind: &str, component: u32) -> usize {
        let view = self.view(cast_slice(elements));
        self.push(
            "accessors",
            json!({"bufferView": view, "count": elements.len(), "type": kind, "componentType": component}),
        )
    }

    /// Positions and key times must state their extremes.
    fn bounded<const N: usize>(&mut self, elements: &[[f32; N]], kind: &str) -> usize
    where
        [f32; N]: Pod,
    {
        let index = self.accessor(elements, kind, FLOAT);
        for (name, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
            let extremes = (0..N).map(|axis| elements.iter().map(|element| element[axis]).reduce(pick));
            self.json["accessors"][index][name] = json!(Vec::from_iter(extremes));
        }
        index
    }

    fn primitive(&mut self, mesh: &Mesh) -> Value {
        let mut attributes = json!({"POSITION": self.bounded(&mesh.positions, "VEC3"), "NORMAL": self.accessor(&mesh.normals, "VEC3", FLOAT)});
        if let Some(skinning) = &mesh.skinning {
            attributes["JOINTS_0"] = json!(self.accessor(&skinning.joints, "VEC4", UNSIGNED_SHORT));
            attributes["WEIGHTS_0"] = json!(self.accessor(&skinning.weights, "VEC4", FLOAT));
        }
        let mut surface = json!({"baseColorFactor": mesh.base_color, "metallicFactor": 0, "roughnessFactor": 0.7});
        if let Some(png) = &mesh.image {
            attributes["TEXCOORD_0"] = json!(self.accessor(&mesh.uvs, "VEC2", FLOAT));
            let view = self.view(png);
            let image = self.push("images", json!({"bufferView": view, "mimeType": "image/png"}));
            surface["baseColorTexture"] = json!({"index": self.push("textures", json!({"source": image}))});
        }
        let material = self.push("materials", json!({"pbrMetallicRoughness": surface}));
        self.json["materials"][material]["name"] = json!(format!("material {material}"));
        let indices = self.accessor(mesh.triangles.as_flattened(), "SCALAR", UNSIGNED_INT);
        let mut primitive = json!({"attributes": attributes, "indices": indices, "material": material});
        if !mesh.morphs.is_empty() {
            let targets = mesh.morphs.iter().map(|morph| json!({"POSITION": self.bounded(&morph.positions, "VEC3")}));
            primitive["targets"] = targets.collect();
        }
        primitive
    }

    fn animation(&mut self, rig: &Rig, clip: &Clip) {
        let (mut samplers, mut channels) = (Vec::new(), Vec::new());
        for track in clip.tracks() {
            let target = track.target();
            let node = target.node().and_then(|node| rig.find(node.clone()).ok()).expect("a track has a node");
            let input = self.bounded::<1>(cast_slice(track.times()), "SCALAR");
            let output = match target {
                Target::Rotation(_) => self.accessor::<[f32; 4]>(cast_slice(track.values()), "VEC4", FLOAT),
                Target::Weights(_) => self.accessor(track.values(), "SCALAR", FLOAT),
                _ => self.accessor::<[f32; 3]>(cast_slice(track.values()), "VEC3", FLOAT),
            };
            channels.push(json!({"sampler": samplers.len(), "target": {"node": node, "path": target.name()}}));
            samplers.push(json!({"input": input, "output": output}));
        }
        self.push("animations", json!({"name": clip.name(), "samplers": samplers, "channels": channels}));
    }
}
