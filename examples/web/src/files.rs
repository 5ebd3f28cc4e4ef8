//! The files that a visitor has dropped, and the character that they make.

use throng::import::{Limits, Loader};
use throng::viewer::Figure;
use throng::{Error, ErrorKind, Place, Warning, WarningKind};
use wasm_bindgen::prelude::*;

/// The page has 4 GiB of addresses in all, so it allows less than the library does.
const MOST_BYTES: usize = 256 << 20;
/// The extensions of files that can have a character. Any other file is read only if one of these refers to it.
const CHARACTERS: [&str; 5] = ["gltf", "glb", "vrm", "throng", "fbx"];
/// And of those that have clips alone.
const CLIPS: [&str; 3] = ["bvh", "vrma", "json"];

#[wasm_bindgen]
#[derive(Default)]
pub struct Files(Vec<(String, Vec<u8>)>);

#[wasm_bindgen]
impl Files {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// The most that they may take together.
    #[wasm_bindgen(js_name = mostBytes)]
    pub fn most_bytes() -> usize {
        MOST_BYTES
    }

    pub fn add(&mut self, name: String, contents: Vec<u8>) {
        self.0.push((name, contents));
    }
}

impl Files {
    /// The character's file is the largest that can have meshes. The clips of the others are retargeted to it.
    pub fn character(&self) -> throng::Result<(&str, Figure)> {
        let mut sources: Vec<_> =
            self.0.iter().filter(|(name, _)| has_extension(name, &CHARACTERS) || has_extension(name, &CLIPS)).collect();
        sources.sort_by_key(|(name, contents)| (has_extension(name, &CLIPS), std::cmp::Reverse(contents.len())));
        let [(name, first), later @ ..] = &sources[..] else {
            return Err(Error::new(ErrorKind::UnknownFormat, "there is no glTF or BVH among these files"));
        };
        let named = |name: &str, cause: Error| cause.within(Place::File(name.into()));

        let mut limits = Limits::default();
        (limits.file_bytes, limits.decoded_bytes) = (MOST_BYTES, 2 * MOST_BYTES);
        let loader = Loader::new().with_limits(limits).with_meshes().with_resolver(|uri| self.resolve(uri));
        let mut asset = loader.read(first).map_err(|cause| named(name, cause))?;
        for (name, contents) in later {
            loader.add_bytes(&mut asset, contents).map_err(|cause| named(name, cause))?;
        }
        if asset.rig().nodes().is_empty() {
            return Err(named(name, Error::new(ErrorKind::Empty, "it has no nodes to show")));
        }

        let clips: Vec<_> = asset.clips().iter().filter(|clip| clip.fault().is_none()).cloned().collect();
        let character = Figure::new(asset.rig(), &clips, asset.meshes().into(), false);
        let mut character = character.map_err(|cause| named(name, cause))?;
        character.warnings.splice(..0, asset.warnings().iter().map(with_advice));
        Ok((name, character))
    }

    /// A drop has no folders, so only the last part of a path counts.
    fn resolve(&self, uri: &str) -> throng::Result<Vec<u8>> {
        let wanted = uri.rsplit(['/', '\\']).next().unwrap_or(uri);
        let found = self.0.iter().find(|(name, _)| name == wanted).map(|(_, contents)| contents.clone());
        found.ok_or_else(|| Error::new(ErrorKind::Io, format!("drop {wanted:?} in together with it")))
    }
}

/// The page has no settings, so the remedy lies with the file.
fn with_advice(warning: &Warning) -> String {
    match warning.kind() {
        WarningKind::RigLooksZUp => format!("{warning}; if so, export it with +Y up"),
        _ => warning.to_string(),
    }
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, own)| extensions.iter().any(|other| own.eq_ignore_ascii_case(other)))
}
