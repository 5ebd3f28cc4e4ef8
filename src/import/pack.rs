//! A pack file as an asset: its first rig, and that rig's clips.

use super::Asset;
use super::limits::Budget;
use crate::error::Result;
use crate::pack::Allowance;
use crate::{Pack, Warning, WarningKind};

pub(super) fn read(bytes: &[u8], budget: &mut Budget) -> Result<Asset> {
    let super::Limits { clips, tracks, keys, decoded_bytes, .. } = budget.limits;
    let pack =
        Pack::from_bytes_within(bytes, Allowance { clips, tracks, keys, decoded_bytes, ..Allowance::default() })?;
    let rig = pack.rigs().first().cloned().unwrap_or_default();
    budget.check_nodes(rig.nodes().len())?;
    budget.check_depth(&rig)?;
    let mut asset = Asset::new(rig, pack.clips().filter(|(rig, _)| rig.raw() == 0).map(|(_, clip)| clip.clone()));
    if pack.rigs().len() > 1 {
        let message = format!("only the first of its {} rigs is used; throng::Pack gives them all", pack.rigs().len());
        asset.warnings.push(Warning::new(WarningKind::File, message));
    }
    Ok(asset)
}
