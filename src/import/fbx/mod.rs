//! FBX, binary or ASCII. ufbx parses it, converts its axes and units, and evaluates its curves.

mod ascii;
#[cfg(feature = "mesh")]
mod images;
#[cfg(feature = "mesh")]
mod meshes;
mod rig;
mod scene;
mod skin;
mod takes;

use super::Asset;
use super::files::Source;
use super::format::BINARY_FBX;
use super::limits::Budget;
use crate::error::Result;
use crate::{Warning, WarningKind};

/// `stem` is the file's name without its extension, if it has one.
#[cfg_attr(not(feature = "mesh"), expect(unused_variables))]
pub(super) fn read(
    bytes: &[u8],
    stem: Option<&str>,
    source: Source,
    meshes: bool,
    budget: &mut Budget,
) -> Result<Asset> {
    let bytes: &[u8] = &if bytes.starts_with(BINARY_FBX) { bytes.into() } else { ascii::whole(bytes)? };
    let mut memory = scene::Allowance::new(bytes, budget);
    let scene = scene::load(bytes, meshes, &mut memory, budget)?;
    let mut warnings = scene::warnings(&scene);

    let skin = skin::SharedSkin::of(&scene)?;
    let mut asset = Asset::new(skin.added_to(rig::read(&scene, budget)?)?, []);
    asset.clips = takes::read(&scene, stem, &asset.rig, &mut memory, budget, &mut warnings)?;
    warnings.extend(rig::scale_warning(&scene, &asset.rig, &asset.clips));
    if meshes {
        #[cfg(feature = "mesh")]
        {
            asset.meshes = meshes::read(&scene, &skin, &asset.rig, source, budget, &mut warnings);
        }
    }
    asset.warnings.extend(warnings.into_iter().map(|message| Warning::new(WarningKind::File, message)));
    Ok(asset)
}
