//! The automatic levels of detail that `--level` chooses from.

use throng::import::Asset;
use throng::{Rig, mannequin};

use crate::Result;
use crate::files::Files;

pub fn parser() -> impl clap::builder::TypedValueParser<Value = usize> {
    clap::builder::RangedU64ValueParser::new().range(0..Rig::MAX_LEVELS as u64)
}

/// The asset's rig with its own levels, or else automatic ones.
pub fn with_levels(files: &Files, asset: &Asset, rig: Rig) -> Result<Rig> {
    if rig.level_count() > 1 {
        return Ok(rig);
    }
    files.named(with_boxes(files, rig)?.with_automatic_levels(asset.clips()))
}

/// The first file's rig with its meshes' boxes, if it has meshes that can be read.
pub fn with_boxes(files: &Files, rig: Rig) -> Result<Rig> {
    let meshes = match files.paths.first() {
        Some(path) => files.loader()?.with_meshes().open(path).map(|asset| asset.meshes().to_vec()).unwrap_or_default(),
        None => mannequin::meshes(),
    };
    let boxes: Vec<_> = meshes.iter().filter_map(|mesh| mesh.boxes(&rig, 0.0..=1.0).ok()).flatten().collect();
    Ok(rig.clone().with_boxes(boxes).unwrap_or(rig))
}
