//! How much a pack may hold. Adding to one and reading one count alike, so whatever can be written can be opened.
//!
//! Shared keys let a few bytes stand for much work, so it is the work that is counted.

use crate::error::{Result, error};
use crate::{Kind, Rig, Track};

pub(super) const MOST_RIGS: usize = 4096;
pub(super) const MOST_SKINS: usize = 1024;

/// What is left of each limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub clips: usize,
    pub tracks: usize,
    pub keys: usize,
    pub decoded_bytes: usize,
    /// Each clip counts its rig's nodes, since a bank goes through them all.
    pub nodes_of_clips: usize,
    /// A clip that plays in place counts the key times of its root's lineage, for the root and each ancestor that moves.
    pub root_poses: usize,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            clips: 1 << 16,
            tracks: 1 << 20,
            keys: 1 << 25,
            decoded_bytes: 1 << 30,
            nodes_of_clips: 1 << 25,
            root_poses: 1 << 21,
        }
    }
}

impl Allowance {
    pub(super) fn take_clip(&mut self, rig: &Rig) -> Result<()> {
        take(&mut self.clips, 1, "clips")?;
        take(&mut self.nodes_of_clips, rig.nodes().len(), "clips times their rigs' nodes")
    }

    pub(super) fn take_track(&mut self, track: &Track) -> Result<()> {
        self.take_keys(track.key_count(), track.values().len(), track.is_compressed())
    }

    /// For a track of so many keys, whose values have so many numbers.
    pub(super) fn take_keys(&mut self, keys: usize, numbers: usize, is_compressed: bool) -> Result<()> {
        take(&mut self.tracks, 1, "tracks")?;
        take(&mut self.keys, keys, "keys")?;
        let codes = if is_compressed { keys * Kind::Vec3.width() } else { 0 };
        take(&mut self.decoded_bytes, numbers.saturating_add(codes).saturating_mul(size_of::<f32>()), "decoded bytes")
    }

    pub(super) fn take_root_poses(&mut self, poses: usize) -> Result<()> {
        take(&mut self.root_poses, poses, "keys of root motion")
    }
}

fn take(left: &mut usize, amount: usize, what: &str) -> Result<()> {
    *left = left.checked_sub(amount).ok_or_else(|| error!(Limit, "that is past the limit on a pack's {what}"))?;
    Ok(())
}
