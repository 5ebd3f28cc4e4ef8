//! What three.js has loaded, handed over a piece at a time.

use std::collections::BTreeMap;

use throng::import::document::Supplied;
use throng::mesh::{Mesh, Morph, Skinning};
use throng::{Character, Clip, Error, ErrorKind, Interpolation, Kind, Node, Rig, Skin, Target, Track, Transform};
use wasm_bindgen::prelude::*;

use crate::{Result, fail};

/// One file. Its nodes come first, since all else gives them by index.
#[wasm_bindgen]
#[derive(Default)]
pub struct Source {
    nodes: Vec<Node>,
    skins: Vec<Skin>,
    meshes: Vec<Mesh>,
    /// Of all the meshes so far.
    vertex_count: u32,
    /// Of the clip that is being handed over.
    tracks: Vec<Track>,
    clips: Vec<Clip>,
}

#[wasm_bindgen]
impl Source {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// `rest` is a translation, a rotation and a scale. The rest are of its morph targets.
    pub fn add_node(
        &mut self,
        name: &str,
        parent: Option<usize>,
        rest: &[f32],
        weights: Vec<f32>,
        targets: Vec<String>,
    ) -> Result {
        let &[x, y, z, i, j, k, w, width, height, depth] = rest else {
            return fail(ErrorKind::CountMismatch, "a transform has ten numbers");
        };
        let rest = Transform::new([x, y, z], [i, j, k, w], [width, height, depth]);
        self.nodes.push(Node::new(name, parent, rest).with_weights(weights).with_weight_names(targets));
        Ok(())
    }

    /// Returns its index, which is that of an earlier skin if the two are equal.
    pub fn add_skin(&mut self, joints: Vec<usize>, inverse_binds: &[f32]) -> Result<usize> {
        let skin = Skin::new(joints).with_inverse_binds(grouped::<4, _>(inverse_binds).as_chunks().0)?;
        if let Some(earlier) = self.skins.iter().position(|earlier| *earlier == skin) {
            return Ok(earlier);
        }
        self.skins.push(skin);
        Ok(self.skins.len() - 1)
    }

    /// Its normals and its texture coordinates guide its simplification, and may be empty.
    pub fn add_mesh(
        &mut self,
        name: String,
        node: usize,
        triangles: &[u32],
        positions: &[f32],
        normals: &[f32],
        uvs: &[f32],
    ) {
        let mut mesh = Mesh::new(node, grouped(positions), grouped(triangles));
        (mesh.name, mesh.normals, mesh.uvs) = (name, grouped(normals), grouped(uvs));
        // Each vertex carries its number through simplifying, by which three.js finds its other attributes again.
        mesh.parts = Vec::from_iter((self.vertex_count..).take(mesh.positions.len()));
        self.vertex_count += mesh.positions.len() as u32;
        self.meshes.push(mesh);
    }

    pub fn skin_last_mesh(&mut self, skin: usize, joints: &[u16], weights: &[f32]) {
        let mut skinning = Skinning::default();
        (skinning.skin, skinning.joints, skinning.weights) = (skin, grouped(joints), grouped(weights));
        if let Some(mesh) = self.meshes.last_mut() {
            mesh.skinning = Some(skinning);
        }
    }

    pub fn morph_last_mesh(&mut self, displacements: &[f32]) {
        let mut morph = Morph::default();
        morph.positions = grouped(displacements);
        if let Some(mesh) = self.meshes.last_mut() {
            mesh.morphs.push(morph);
        }
    }

    /// `property` is as three.js names it, and `interpolation` as glTF does.
    pub fn add_track(
        &mut self,
        node: usize,
        property: &str,
        interpolation: &str,
        times: Vec<f32>,
        values: Vec<f32>,
    ) -> Result {
        let weight_count = self.nodes.get(node).map_or(0, |node| node.weights().len());
        let (target, kind) = match property {
            "position" => (Target::Translation(node.into()), Kind::Vec3),
            "quaternion" => (Target::Rotation(node.into()), Kind::Quaternion),
            "scale" => (Target::Scale(node.into()), Kind::Vec3),
            _ => (Target::Weights(node.into()), Kind::Weights(weight_count)),
        };
        let interpolation = match interpolation {
            "STEP" => Interpolation::Step,
            "CUBICSPLINE" => Interpolation::Cubic,
            _ => Interpolation::Linear,
        };
        self.tracks.push(Track::new(target, kind, interpolation, times, values)?);
        Ok(())
    }

    /// Makes a clip of the tracks since the last one. An additive one is measured from the rest pose.
    pub fn add_clip(&mut self, name: &str, duration: f32, is_additive: bool) -> Result {
        let clip = Clip::new(name).with_tracks(self.tracks.drain(..)).with_duration(duration)?;
        self.clips.push(if is_additive { clip.with_defaults_from_rest() } else { clip });
        Ok(())
    }
}

/// All that a document may name, by path.
#[wasm_bindgen]
#[derive(Default)]
pub struct Files(BTreeMap<String, Supplied>);

#[wasm_bindgen]
impl Files {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// It leaves the source empty.
    pub fn add_source(&mut self, path: String, source: &mut Source) -> Result {
        let Source { nodes, skins, meshes, clips, .. } = std::mem::take(source);
        let rig = Rig::new(nodes).and_then(|rig| skins.into_iter().try_fold(rig, Rig::with_skin));
        let mut character = Character::new("", rig?);
        (character.meshes, character.clips) = (meshes, clips);
        self.0.insert(path, Supplied::Character(character.into()));
        Ok(())
    }

    pub fn add_json(&mut self, path: String, json: String) {
        self.0.insert(path, Supplied::Json(json));
    }
}

impl Files {
    pub(crate) fn supply(&self, path: &str) -> throng::Result<Supplied> {
        let missing =
            || Error::new(ErrorKind::Io, "the document names it, and it is not among the `files` that were given");
        self.0.get(path).cloned().ok_or_else(missing)
    }
}

fn grouped<const N: usize, T: Copy>(numbers: &[T]) -> Vec<[T; N]> {
    numbers.as_chunks().0.to_vec()
}
