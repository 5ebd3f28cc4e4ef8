//! Changing the motion, at once or when it finishes.

use std::time::Duration;

use super::Mix;
use super::beat::Beat;
use super::pace::{Pace, pace_evenly};
use crate::error::{Result, ensure};
use crate::playback::action::Action;
use crate::playback::clock::Clock;
use crate::playback::fade::Ramp;
use crate::playback::instance::Owner;
use crate::playback::leaf::{Leaf, Role};
use crate::playback::{BlendTree, Fade};
use crate::{Bank, RigId};

impl Mix {
    /// Fades to a motion in place of all that is queued.
    pub fn fade_to(&mut self, owner: &mut Owner<'_>, motion: &Action, now: u64, fade: Fade) -> Result<()> {
        motion.check_bank(owner.bank)?;
        if let Some(extras) = self.extras.get_mut() {
            extras.queue.clear();
        }
        self.switch(owner, motion, now, fade)
    }

    /// Fades from the pose as it is, which is what lets a fade be interrupted without a jump.
    pub(super) fn switch(&mut self, owner: &mut Owner<'_>, motion: &Action, now: u64, fade: Fade) -> Result<()> {
        self.leave_motion(owner, now, fade);
        let ramp = Ramp::new(0.0, 1.0, now, fade);
        match motion {
            Action::Clip(play) => {
                let mut leaf = Leaf::start(owner.bank, owner.rig, play, None, now)?;
                leaf.ramp = ramp;
                self.insert(leaf);
                self.speed = play.speed;
                Ok(())
            }
            Action::Tree(tree) => self.start_tree(owner, tree, now, ramp),
        }
    }

    fn leave_motion(&mut self, owner: &mut Owner<'_>, now: u64, fade: Fade) {
        let piece = self.piece().copied();
        self.leave_markers(now);
        if let Some(tree) = self.tree.take() {
            self.store_parameters(&tree.handles, owner);
        }
        for leaf in self.leaves.iter_mut().filter(|leaf| leaf.role <= Role::Current) {
            leaf.leave(Role::Outgoing, now, piece.as_ref(), fade);
        }
    }

    /// Nothing will meet a group at its markers once its tree is left, so it goes on at the pace of its whole cycle.
    fn leave_markers(&mut self, now: u64) {
        let current = self.current_range();
        let (Some(tree), Some(extras)) = (&self.tree, self.extras.get_mut()) else { return };
        for group in tree.groups.iter().filter(|group| group.markers.is_some()) {
            let pace = Pace { tree, group, eases: &extras.eases, targets: &self.parameters, speed: self.speed, now };
            let members = &mut self.leaves[current.clone()][group.leaves.clone()];
            pace_evenly(members, pace.legs_per_second(), now);
        }
        extras.beats.clear();
    }

    pub(super) fn start_tree(&mut self, owner: &Owner<'_>, tree: &BlendTree, now: u64, ramp: Ramp) -> Result<()> {
        let compiled = &tree.compiled;
        for source in &compiled.leaves {
            let mut leaf = Leaf::start(owner.bank, owner.rig, &source.play, source.mask, now)?;
            leaf.ramp = ramp;
            leaf.additive = source.additive;
            leaf.tier = source.tier;
            self.insert(leaf);
        }
        self.tree = Some(compiled.clone());
        self.load_parameters(tree, owner);
        self.speed = 1.0;
        for (group, number) in compiled.groups.iter().zip(0..) {
            for leaf in &mut self.current()[group.leaves.clone()] {
                leaf.clock.set(Clock::SYNCHRONISED, true);
                leaf.group = Some(number);
            }
        }
        if compiled.groups.iter().any(|group| group.markers.is_some()) {
            self.extras.claim().beats.resize(compiled.groups.len(), Beat::NEVER);
        }
        self.align_markers(None, now);
        self.follow_tree(now);
        Ok(())
    }

    /// Adds a motion to follow the last one queued, or else the present one.
    pub fn queue(&mut self, bank: &Bank, rig: RigId, motion: Action, fade: Fade) -> Result<()> {
        // Checked now, so that starting it cannot fail.
        motion.check(bank, rig)?;
        let present_ends = self.current().iter().any(|leaf| leaf.is_plain() && leaf.clock.legs > 0);
        let queue = &mut self.extras.claim().queue;
        let last_ends = queue.back().map_or(present_ends, |(last, _)| last.can_finish());
        ensure!(last_ends, NeverFinishes, "the motion before it loops for ever, so nothing can be queued to follow");
        queue.push_back((motion, fade));
        Ok(())
    }

    /// A fade that ends when the one to the motion does.
    pub fn rest_of_fade(&self, now: u64) -> Fade {
        let end = self.leaves[self.current_range().start].ramp.end();
        Fade::linear(Duration::from_nanos(end.saturating_sub(now)))
    }

    pub fn queued(&self) -> usize {
        self.extras.get().map_or(0, |extras| extras.queue.len())
    }
}
