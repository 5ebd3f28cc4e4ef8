//! The clips and masks that stand for others when playback is carried over.

use std::sync::Arc;

use super::tree::compiled::CompiledTree;
use super::{BlendTree, Machine, Motion, Play};
use crate::error::{Result, error};
use crate::{Bank, ClipId, MaskId};

/// Which clips and masks are to stand for those of a [`Snapshot`](super::Snapshot), so that another rig or bank can play it.
///
/// A clip of another length goes on from the same phase, unless it is played in a range. Blend trees and machines are built again, and
/// all the snapshots that go through one substitution share them.
#[derive(Debug)]
pub struct Substitution {
    bank: Bank,
    clips: Vec<ClipId>,
    masks: Vec<MaskId>,
    /// Each tree so far, and the one that stands for it.
    trees: Vec<[Arc<CompiledTree>; 2]>,
    machines: Vec<[Machine; 2]>,
}

impl Substitution {
    /// Each list has an id of `bank` at the index of the id that it stands for.
    pub fn new(bank: &Bank, clips: Vec<ClipId>, masks: Vec<MaskId>) -> Self {
        Self { bank: bank.clone(), clips, masks, trees: Vec::new(), machines: Vec::new() }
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

    pub(super) fn motion(&mut self, motion: &Motion) -> Result<Motion> {
        Ok(match motion {
            Motion::Clip(play) => Motion::Clip(Play { clip: self.clip(play.clip)?, ..*play }),
            Motion::Tree(tree) => Motion::Tree(BlendTree { compiled: self.tree(&tree.compiled)?, ..*tree }),
            Motion::Machine(machine) => Motion::Machine(self.machine(machine)?),
        })
    }

    pub(super) fn machine(&mut self, machine: &Machine) -> Result<Machine> {
        if let Some([_, made]) = self.machines.iter().find(|[known, _]| Arc::ptr_eq(&known.0, &machine.0)) {
            return Ok(made.clone());
        }
        let made = Machine::new(&self.bank, machine.0.chart.with_ids(&self.clips, &self.masks)?)?;
        self.machines.push([machine.clone(), made.clone()]);
        Ok(made)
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
