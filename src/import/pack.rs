//! A pack file's characters as assets.

use super::Asset;
use crate::budget::Budget;
use crate::error::{Result, Within};
use crate::{Pack, Place, RigId, Warning, WarningKind};

/// Its first character, and the others if they are wanted.
pub(super) fn read(
    bytes: &[u8],
    wants_all: bool,
    wants_meshes: bool,
    budget: &mut Budget,
) -> Result<(Asset, Vec<Asset>)> {
    let pack = Pack::from_bytes_within(bytes, budget, wants_meshes)?;
    let asset_of = |rig: usize| {
        let character = pack.character(RigId::from_raw(rig as u32))?;
        budget.check_nodes(character.rig.nodes().len())?;
        budget.check_depth(&character.rig)?;
        Ok(Asset::from(character))
    };
    let count = pack.rigs().len();
    let mut first = if count == 0 { Asset::default() } else { asset_of(0)? };
    first.warnings.extend_from_slice(pack.warnings());
    if count > 1 && !wants_all {
        first.warnings.push(Warning::new(WarningKind::Skipped, format!("only the first of its {count} rigs is used")));
    }
    let further = (1..count).filter(|_| wants_all).map(|rig| asset_of(rig).within(|| Place::Rig(rig as u32)));
    Ok((first, further.collect::<Result<_>>()?))
}
