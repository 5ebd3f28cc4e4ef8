//! FBX, binary or ASCII. ufbx parses it, converts its axes and units, and evaluates its curves.

mod ascii;
mod images;
mod meshes;
mod rig;
mod scene;
mod skin;
mod takes;

pub(super) use ascii::whole_text;

use super::Asset;
use super::detail::MeshDetail;
use super::files::Source;

use crate::budget::Budget;
use crate::error::Result;

/// `bytes` is a binary file, or [whole text](whole_text). `stem` is the file's name without its extension, if it has one.
pub(super) fn read(
    bytes: &[u8],
    stem: Option<&str>,
    source: Source,
    meshes: MeshDetail,
    budget: &mut Budget,
) -> Result<Asset> {
    budget.allow_ufbx_for(bytes.len());
    let scene = scene::load(bytes, meshes == MeshDetail::Whole, budget)?;
    let mut warnings = scene::warnings(&scene);

    let skin = skin::SharedSkin::of(&scene)?;
    let mut asset = Asset::new(skin.added_to(rig::read(&scene, budget)?)?, []);
    asset.clips = takes::read(&scene, stem, &asset.rig, budget, &mut warnings)?;
    asset.meshes = match meshes {
        MeshDetail::None => Vec::new(),
        MeshDetail::Shapes => meshes::read(&scene, &skin, &asset.rig, None, budget, &mut warnings),
        MeshDetail::Whole => meshes::read(&scene, &skin, &asset.rig, Some(source), budget, &mut warnings),
    };
    asset.warnings = warnings;
    Ok(asset)
}
