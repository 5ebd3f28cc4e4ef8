//! The automatic levels of detail that `--level` chooses from.

use throng::import::Asset;
use throng::mesh::Mesh;
use throng::{Prune, Rig};

use crate::Result;
use crate::files::Files;

pub fn parser() -> impl clap::builder::TypedValueParser<Value = usize> {
    clap::builder::RangedU64ValueParser::new().range(0..Rig::MAX_LEVELS as u64)
}

/// The asset's rig with its own levels, or else automatic ones unless its document wants none.
pub fn rig(files: &Files, asset: &Asset) -> Result<Rig> {
    Ok(prepared(files, asset, false)?.0)
}

/// That rig, and the asset's meshes with their levels.
pub fn rig_and_meshes(files: &Files, asset: &Asset) -> Result<(Rig, Vec<Mesh>)> {
    prepared(files, asset, true)
}

fn prepared(files: &Files, asset: &Asset, adds_mesh_levels: bool) -> Result<(Rig, Vec<Mesh>)> {
    let mut preparation = asset.preparation().unwrap_or_default();
    (preparation.prune, preparation.compression, preparation.adds_mesh_levels) =
        (Prune::Nothing, None, adds_mesh_levels);
    let mut character = asset.character();
    character.clips.retain(|clip| clip.fault().is_none());
    let character = files.named(character.prepare(&preparation))?;

    // Only its levels are taken, since preparing also adds sockets.
    let rig = &character.rig;
    let nodes_of = |level| (0..rig.nodes().len()).filter(move |&node| rig.is_in_level(node, level));
    Ok((asset.rig().clone().with_levels((1..rig.level_count()).map(nodes_of))?, character.meshes))
}
