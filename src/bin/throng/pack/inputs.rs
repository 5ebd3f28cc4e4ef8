//! What the packs among the inputs hold beyond the asset, which has only each one's first rig and that rig's clips.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use throng::import::Asset;
use throng::{Clip, Mask, Pack, Place, Rig, RigId, Warning, WarningKind};

use crate::Result;
use crate::files::RIG;

/// What every pack file starts with.
pub const PACK_START: &[u8] = b"\x89THRONG";

/// As many of a file's first bytes as tell a pack. Anything but a plain file has none.
pub fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(PACK_START.len() as u64).read_to_end(&mut start)?;
    }
    Ok(start)
}

/// The inputs that are packs.
pub struct InputPacks(Vec<(PathBuf, Pack)>);

impl InputPacks {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut packs = Vec::new();
        for path in paths {
            if start_of(path)? == PACK_START {
                packs.push((path.clone(), Pack::open(path)?));
            }
        }
        Ok(Self(packs))
    }

    /// The asset's warnings, but for those that a pack's further rigs are left out.
    pub fn warnings_that_hold(&self, asset: &Asset) -> Vec<Warning> {
        let is_of_a_pack =
            |warning: &Warning| self.0.iter().any(|(path, _)| warning.places() == [Place::File(path.clone())]);
        let holds = |warning: &&Warning| warning.kind() != WarningKind::Skipped || !is_of_a_pack(warning);
        asset.warnings().iter().filter(holds).cloned().collect()
    }

    /// A pack with `rig` and then each further rig, and with every mask; and the clips of those further rigs.
    pub fn rigs_and_masks(&self, rig: &Rig) -> Result<(Pack, Vec<(RigId, Clip)>)> {
        let mut joined = Pack::new();
        let mut further_clips = Vec::new();
        joined.add_rig(rig)?;
        for (path, pack) in &self.0 {
            add_rigs_and_masks(&mut joined, &mut further_clips, pack)
                .map_err(|error| error.within(Place::File(path.clone())))?;
        }
        Ok((joined, further_clips))
    }

    /// The rig of each clip of the first input, if that is a pack.
    pub fn owners_in_first(&self, paths: &[PathBuf]) -> Vec<RigId> {
        let first = self.0.first().filter(|(path, _)| Some(path) == paths.first());
        first.into_iter().flat_map(|(_, pack)| pack.clips().map(|(rig, _)| rig)).collect()
    }
}

fn add_rigs_and_masks(joined: &mut Pack, further_clips: &mut Vec<(RigId, Clip)>, pack: &Pack) -> throng::Result<()> {
    let mut ids = vec![RIG];
    for rig in pack.rigs().iter().skip(1) {
        ids.push(joined.add_rig(rig)?);
    }
    let new_id = |rig: RigId| ids[rig.raw() as usize];
    further_clips.extend(pack.clips().filter(|&(rig, _)| rig != RIG).map(|(rig, clip)| (new_id(rig), clip.clone())));
    for (rig, name, mask) in pack.masks() {
        let mask = if rig == RIG { carried(mask, &pack.rigs()[0], &joined.rigs()[0])? } else { mask.clone() };
        // Two packs of one character may well have the same mask.
        if !joined.masks().any(|known| known == (new_id(rig), name, &mask)) {
            joined.add_mask(new_id(rig), name, &mask)?;
        }
    }
    Ok(())
}

/// A mask of `from` for `to`, by its nodes' names.
fn carried(mask: &Mask, from: &Rig, to: &Rig) -> throng::Result<Mask> {
    if from.nodes() == to.nodes() {
        return Ok(mask.clone());
    }
    let mut carried = Mask::empty(to).with_unattached(mask.unattached())?;
    for (node, &weight) in from.nodes().iter().zip(mask.weights()) {
        if let Ok(counterpart) = to.find(node.name()) {
            carried = carried.with_node(to, counterpart, weight)?;
        }
    }
    Ok(carried)
}

/// Puts clips in the order that `owners` gives for their rigs, so that their ids stay. Those that are left over follow.
pub fn in_order_of(owners: &[RigId], mut clips: Vec<(RigId, Clip)>) -> Vec<(RigId, Clip)> {
    let mut ordered = Vec::new();
    for &owner in owners {
        if let Some(next) = clips.iter().position(|&(rig, _)| rig == owner) {
            ordered.push(clips.remove(next));
        }
    }
    ordered.append(&mut clips);
    ordered
}
