//! The clips and masks that stand for others when playback is carried over.

use std::sync::Arc;

use super::BlendTree;
use super::tree::compiled::CompiledTree;
use crate::error::{Result, error};
use crate::{Bank, ClipId, MaskId};

/// Which clips and masks are to stand for those of a [`Snapshot`](super::Snapshot), so that another rig or bank can play it.
///
/// A clip of another length goes on from the same phase, unless it is played in a range. Blend trees are built again, and
/// all the snapshots that go through one substitution share them.
#[derive(Debug)]
pub struct Substitution {
    bank: Bank,
    clips: Vec<ClipId>,
    masks: Vec<MaskId>,
    /// Each tree so far, and the one that stands for it.
    trees: Vec<[Arc<CompiledTree>; 2]>,
}

impl Substitution {
    /// Each list has an id of `bank` at the index of the id that it stands for.
    pub fn new(bank: &Bank, clips: Vec<ClipId>, masks: Vec<MaskId>) -> Self {
        Self { bank: bank.clone(), clips, masks, trees: Vec::new() }
    }

    pub(super) fn bank(&self) -> &Bank {
        &self.bank
    }

    pub(super) fn clip(&self, clip: ClipId) -> Result<ClipId> {
        self.clips.get(clip.index()).copied().ok_or_else(|| error!(UnknownClip, "nothing stands for clip {}", clip.0))
    }

    pub(super) fn mask(&self, mask: MaskId) -> Result<MaskId> {
        self.masks.get(mask.index()).copied().ok_or_else(|| error!(UnknownMask, "nothing stands for mask {}", mask.0))
    }

    pub(super) fn tree(&mut self, tree: &Arc<CompiledTree>) -> Result<Arc<CompiledTree>> {
        if let Some([_, made]) = self.trees.iter().find(|[known, _]| Arc::ptr_eq(known, tree)) {
            return Ok(made.clone());
        }
        let made = BlendTree::new(&self.bank, tree.description.with_ids(&self.clips, &self.masks)?)?.compiled;
        self.trees.push([tree.clone(), made.clone()]);
        Ok(made)
    }
}
