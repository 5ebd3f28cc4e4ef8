//! The automatic levels of detail that `--level` chooses from.

use throng::Rig;
use throng::import::Asset;

use crate::Result;
use crate::files::Files;

pub fn parser() -> impl clap::builder::TypedValueParser<Value = usize> {
    clap::builder::RangedU64ValueParser::new().range(0..Rig::MAX_LEVELS as u64)
}

/// The asset's rig with its own levels, or else automatic ones unless its document wants none.
pub fn with_levels(files: &Files, asset: &Asset, rig: Rig) -> Result<Rig> {
    if rig.level_count() > 1 || asset.preparation().is_some_and(|preparation| !preparation.adds_levels) {
        return Ok(rig);
    }
    files.named(rig.with_automatic_levels(asset.clips()))
}
