//! Giving a mix other clips and masks, and checking that it fits another instance.

use super::Mix;
use super::beat::Beat;
use crate::error::{Place, Result, Within};
use crate::playback::Substitution;
use crate::sampling::validation::Catalogue;
use crate::{Bank, RigId};

impl Mix {
    /// Replaces each of its ids, which are of `old_bank`. A tree keeps its form, so its leaves and parameters keep their
    /// indices, but its lengths and markers are those of the new clips. If those have the same lengths and events, it plays on
    /// exactly as it would have.
    pub fn substitute(&mut self, old_bank: &Bank, substitution: &mut Substitution, now: u64) -> Result<()> {
        self.drop_spent(now);
        let (current, mut has_new_timing) = (self.current_range(), false);
        for (index, leaf) in self.leaves.iter_mut().enumerate() {
            let old = old_bank.clip(leaf.clock.clip)?;
            let is_whole = match &self.tree {
                Some(tree) if current.contains(&index) => tree.leaves[index - current.start].play.range.is_none(),
                _ => leaf.clock.plays_all_of(old.duration()),
            };
            let clip = substitution.clip(leaf.clock.clip)?;
            let info = substitution.bank().clip(clip)?;
            has_new_timing |= old.duration() != info.duration() || old.events() != info.events();
            leaf.clock.rebase(now);
            leaf.clock.clip = clip;
            if is_whole {
                leaf.clock.stretch_to(info.duration()).within(|| Place::clip(info.name()))?;
            }
            leaf.mask = leaf.mask.map(|mask| substitution.mask(mask)).transpose()?;
        }

        if let Some(extras) = self.extras.get_mut() {
            if has_new_timing {
                extras.beats.clear();
            }
            for (motion, _) in &mut extras.queue {
                *motion = substitution.motion(&motion.clone().into())?.first_action();
            }
        }

        self.tree = self.tree.as_ref().map(|tree| substitution.tree(tree)).transpose()?;
        if has_new_timing && let Some(tree) = &self.tree {
            if tree.groups.iter().any(|group| group.markers.is_some()) {
                self.extras.claim().beats.resize(tree.groups.len(), Beat::NEVER);
            }
            self.align_markers(None, now);
            self.follow_tree(now);
        }
        self.settle(now);
        Ok(())
    }

    /// Checks that a rig can play all that it plays or has queued.
    pub fn check_rig(&self, bank: &Bank, rig: RigId) -> Result<()> {
        for leaf in &self.leaves {
            bank.0.check_clip(rig, leaf.clock.clip)?;
            if let Some(mask) = leaf.mask {
                bank.0.check_mask(rig, mask)?;
            }
        }
        for (motion, _) in self.extras.get().into_iter().flat_map(|extras| &extras.queue) {
            motion.check(bank, rig)?;
        }
        Ok(())
    }
}
