//! A pack file as an asset: its first rig, and that rig's clips.

use super::Asset;
use crate::budget::Budget;
use crate::error::Result;

use crate::{Pack, Warning, WarningKind};

pub(super) fn read(bytes: &[u8], budget: &Budget) -> Result<Asset> {
    // The pack is charged to a copy, which leaves the whole budget for fitting its clips to another rig.
    let pack = Pack::from_bytes_within(bytes, *budget)?;
    let rig = pack.rigs().first().cloned().unwrap_or_default();
    budget.check_nodes(rig.nodes().len())?;
    budget.check_depth(&rig)?;
    let mut asset = Asset::new(rig, pack.clips().filter(|(rig, _)| rig.raw() == 0).map(|(_, clip)| clip.clone()));
    if pack.rigs().len() > 1 {
        let message = format!("only the first of its {} rigs is used", pack.rigs().len());
        asset.warnings.push(Warning::new(WarningKind::Skipped, message));
    }
    Ok(asset)
}
