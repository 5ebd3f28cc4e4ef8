//! One instance's playback apart from its crowd, and carrying it over to other clips.

use std::sync::Arc;

use super::instance::Mix;
use super::tree::compiled::CompiledTree;
use super::{BlendTree, Parameter};
use crate::error::{Result, error};
use crate::{Bank, ClipId, MaskId};

/// All that one instance was playing at an instant: its clocks, fades, eases, overlays, queue and parameters.
///
/// [`Crowd::snapshot`](super::Crowd::snapshot) takes one, and [`Crowd::restore`](super::Crowd::restore) has any instance
/// of any crowd go on from it.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The one that its ids are of.
    pub(super) bank: Bank,
    pub(super) mix: Mix,
    /// When it was taken, on its crowd's clock.
    pub(super) instant: u64,
    /// The values of the parameters that its motion does not use.
    pub(super) unused_parameters: Vec<(Parameter, f32)>,
}

/// Which clips and masks are to stand for those of a [`Snapshot`], so that another rig or bank can play it.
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

    /// The same playback, of the substitutes.
    ///
    /// # Errors
    /// If a list is too short for one of the snapshot's ids, or a substitute cannot be played as its original was.
    pub fn apply(&mut self, snapshot: &Snapshot) -> Result<Snapshot> {
        let mut changed = Snapshot { bank: self.bank.clone(), ..snapshot.clone() };
        let now = changed.mix.own_time(snapshot.instant);
        changed.mix.substitute(&snapshot.bank, self, now)?;
        Ok(changed)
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
