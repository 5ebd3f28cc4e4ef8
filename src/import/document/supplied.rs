//! A character's document whose files the host has loaded already, with loaders of its own.

use super::Document;
use super::sources::{NamedFile, Reader};
use crate::budget::{Budget, Limits};
use crate::error::{Result, Within, error};
use crate::import::files::Source;
use crate::import::reading::{self, Contents, File, Settings};
use crate::import::{Asset, joint_map};
use crate::{Character, JointMap, Place};

/// What one of a document's paths stands for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Supplied {
    /// A model or a file of clips. Only its rig, its clips and its meshes count.
    Character(Box<Character>),
    /// The text of another document, or of a joint map.
    Json(String),
}

/// Opens a character's document, and asks `supply` for each path that it names. A program that reads files in no other way is
/// linked without throng's readers of glTF, FBX and BVH.
///
/// # Errors
/// With the place and the cause, if the document is faulty, `supply` fails, or a mesh does not fit its rig.
pub fn open_with(json: &str, supply: &dyn Fn(&str) -> Result<Supplied>) -> Result<Asset> {
    let limits = Limits::default();
    let source = Source { folder: None, root: None, resolver: None, limit: limits.file_bytes };
    let file = File { bytes: json.as_bytes(), path: None, source };
    let budget = &mut Budget::new(limits);
    Document::parse(json, budget)?.open_by(&Supplier(supply), file, &Settings::default(), budget)
}

struct Supplier<'a>(&'a dyn Fn(&str) -> Result<Supplied>);

impl Reader for Supplier<'_> {
    fn file(&self, named: NamedFile<'_>, budget: &mut Budget) -> Result<Contents<'static>> {
        match self.0(named.path)? {
            Supplied::Character(character) => {
                reading::convert(checked(*character, budget)?, named.settings, named.role)
            }
            Supplied::Json(json) => Ok(Contents::Document(json.into())),
        }
    }

    fn joint_map(&self, path: &str, _: Source<'_>) -> Result<JointMap> {
        match self.0(path)? {
            Supplied::Json(json) => joint_map::from_json(&json),
            Supplied::Character(_) => Err(error!(Conflict, "it is a character, and a joint map is JSON")),
        }
    }
}

/// Holds a character to what the readers of files make sure of.
fn checked(Character { name, rig, clips, meshes, .. }: Character, budget: &mut Budget) -> Result<Asset> {
    budget.check_nodes(rig.nodes().len())?;
    budget.check_depth(&rig)?;
    budget.check_clips(clips.len())?;
    for track in clips.iter().flat_map(|clip| clip.tracks()) {
        budget.decode(track.times().len() + track.values().len(), size_of::<f32>())?;
    }
    for (index, mesh) in meshes.iter().enumerate() {
        mesh.check_whole(&rig).within(|| Place::item("mesh", index))?;
    }
    Ok(Asset { name, rig, clips, meshes, ..Asset::default() })
}
