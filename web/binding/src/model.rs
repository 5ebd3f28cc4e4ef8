//! A character that has been put together by its document, and prepared for a crowd.

use std::collections::BTreeMap;

use throng::glam::Vec3;
use throng::import::document;
use throng::mesh::MeshLevel;
use throng::playback::{BlendTree, Machine, Motion};
use throng::{
    Bank, Character, Clip, ClipId, ErrorKind, InPlace, MaskId, Matrix3x4, Preparation, Prune, RigId, to_mat4,
};
use wasm_bindgen::prelude::*;

use crate::source::Files;
use crate::{Result, fail};

/// What a crowd can play, by name.
#[derive(Clone)]
pub struct Repertoire {
    pub bank: Bank,
    pub rig: RigId,
    /// In the order of the files, and then of the document. A tree or a machine hides a clip of its name.
    motions: Vec<(String, Motion)>,
    masks: BTreeMap<String, MaskId>,
}

impl Repertoire {
    fn new(character: &Character, warnings: &mut Vec<String>) -> Result<Self> {
        let mut builder = Bank::builder();
        let rig = builder.add_rig(&character.rig)?;
        let (mut clip_ids, mut mask_ids, mut masks) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut motions = Vec::<(String, Motion)>::new();
        for clip in &character.clips {
            let id = builder.add_clip(rig, clip)?;
            clip_ids.push(id);
            if clip.fault().is_none() && motions.iter().all(|(name, _)| name != clip.name()) {
                motions.push((clip.name().into(), id.into()));
            }
        }
        for (name, mask) in &character.masks {
            let id = builder.add_mask(rig, mask)?;
            mask_ids.push(id);
            masks.insert(name.clone(), id);
        }
        let bank = builder.build()?;

        let mut add = |name: &String, motion: Motion| {
            if let Some(earlier) = motions.iter().position(|(earlier, _)| earlier == name) {
                warnings.push(format!("two motions are named {name:?}; that finds a machine first, and then a tree"));
                motions.remove(earlier);
            }
            motions.push((name.clone(), motion));
        };
        for (name, tree) in &character.trees {
            add(name, BlendTree::new(&bank, tree.with_ids(&clip_ids, &mask_ids)?)?.into());
        }
        for (name, chart) in &character.machines {
            add(name, Machine::new(&bank, chart.with_ids(&clip_ids, &mask_ids)?)?.into());
        }
        Ok(Self { bank, rig, motions, masks })
    }

    pub fn motion(&self, name: &str) -> Result<&Motion> {
        match self.motions.iter().find(|(known, _)| known == name) {
            Some((_, motion)) => Ok(motion),
            None if self.motions.is_empty() => fail(
                ErrorKind::UnknownClip,
                "the model has no clips; give all that the loader returned, and not just its `scene`",
            ),
            None => {
                let known = Vec::from_iter(self.motions.iter().map(|(name, _)| name));
                fail(
                    ErrorKind::UnknownClip,
                    format_args!("no clip, tree or machine is named {name:?}; there are {known:?}"),
                )
            }
        }
    }

    pub fn clip(&self, name: &str) -> Result<ClipId> {
        Ok(self.bank.find_clip(self.rig, name)?)
    }

    pub fn mask(&self, name: &str) -> Result<MaskId> {
        match self.masks.get(name) {
            Some(&mask) => Ok(mask),
            None => fail(
                ErrorKind::UnknownMask,
                format_args!("no mask is named {name:?}; there are {:?}", self.masks.keys()),
            ),
        }
    }
}

/// It is needed only until the crowd and its geometry have been made.
#[wasm_bindgen]
pub struct Model {
    pub(crate) character: Character,
    pub(crate) repertoire: Repertoire,
    conversion: Matrix3x4,
    warnings: Vec<String>,
}

/// One level of one mesh.
#[wasm_bindgen(getter_with_clone)]
pub struct Level {
    /// The number that each vertex had when it was handed over.
    pub vertices: Vec<u32>,
    pub triangles: Vec<u32>,
    /// They count from the start of the palette.
    pub joints: Vec<u32>,
    pub weights: Vec<f32>,
    /// Beside a seam, they may be another vertex's.
    pub uvs: Vec<f32>,
    /// Where its morph weights start among an instance's.
    pub first_weight: usize,
}

#[wasm_bindgen]
impl Model {
    #[wasm_bindgen(constructor)]
    pub fn new(json: &str, files: &Files, plays_in_place: bool, has_levels: bool) -> Result<Model> {
        let asset = document::open_with(json, &|path| files.supply(path))?;
        let mut character = asset.character();
        if character.meshes.is_empty() {
            return fail(ErrorKind::Empty, "the model has no visible mesh; a file of clips alone goes in `files`");
        }
        if plays_in_place {
            character.clips = character.clips.into_iter().map(|clip| clip.or_in_place(InPlace::Center)).collect();
        }
        // Nodes keep their indices, by which three.js's objects are known. Compressing is for what is shipped.
        let mut preparation = Preparation::new();
        preparation.skins_props = true;
        preparation.prune = Prune::Joints;
        preparation.adds_mesh_levels = has_levels;
        preparation.adds_levels = has_levels && asset.preparation().is_none_or(|asked| asked.adds_levels);
        let character = character.prepare(&preparation)?;

        let mut warnings = Vec::from_iter(asset.warnings().iter().map(ToString::to_string));
        let repertoire = Repertoire::new(&character, &mut warnings)?;
        Ok(Self { character, repertoire, conversion: asset.conversion(), warnings })
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }

    pub fn motions(&self) -> Vec<String> {
        self.repertoire.motions.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn clip_names(&self) -> Vec<String> {
        self.character.clips.iter().map(|clip| clip.name().into()).collect()
    }

    /// Two numbers for each clip: its duration, and how far it travels along the ground in that time.
    pub fn clip_measures(&self) -> Vec<f32> {
        let measures = |clip: &Clip| [clip.duration(), Vec3::from(clip.travel_in(&self.character.rig)).length()];
        self.character.clips.iter().flat_map(measures).collect()
    }

    pub fn effectors(&self) -> Vec<String> {
        self.character.rig.effectors().iter().map(|effector| effector.name().into()).collect()
    }

    /// The columns of the turn and the scale that the document gives rigid meshes.
    pub fn conversion(&self) -> Vec<f32> {
        to_mat4(&self.conversion).to_cols_array().into()
    }

    /// Every mesh that the document has not hidden, at one level.
    pub fn meshes_at(&self, level: usize) -> Result<Vec<Level>> {
        let Some(&level) = MeshLevel::ALL.get(level) else {
            return fail(ErrorKind::OutOfRange, "there is no such level");
        };
        let (rig, mut levels) = (&self.character.rig, Vec::new());
        for mesh in &self.character.meshes {
            let mesh = mesh.at_level(rig, level)?;
            // Preparing has skinned the props.
            let skinning = mesh.skinning.unwrap_or_default();
            let first_joint = rig.joint_range(skinning.skin).start as u32;
            levels.push(Level {
                vertices: mesh.parts,
                triangles: mesh.triangles.into_flattened(),
                joints: skinning.joints.as_flattened().iter().map(|&joint| first_joint + u32::from(joint)).collect(),
                weights: skinning.weights.into_flattened(),
                uvs: mesh.uvs.into_flattened(),
                first_weight: rig.weight_range(mesh.node).start,
            });
        }
        Ok(levels)
    }
}
