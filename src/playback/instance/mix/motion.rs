//! Changing the motion, at once or when it finishes.

use super::Mix;
use super::beat::Beat;
use super::pace::{Pace, pace_evenly};
use crate::error::{Result, ensure};
use crate::playback::clock::Clock;
use crate::playback::fade::Ramp;
use crate::playback::leaf::{Leaf, Role};
use crate::playback::{BlendTree, Fade, Motion};
use crate::{Bank, RigId};

impl Mix {
    /// Fades to a motion in place of all that is queued.
    pub fn fade_to(&mut self, bank: &Bank, rig: RigId, motion: &Motion, now: u64, fade: Fade) -> Result<()> {
        motion.check_bank(bank)?;
        if let Some(extras) = self.extras.get_mut() {
            extras.queue.clear();
        }
        self.switch(bank, rig, motion, now, fade)
    }

    /// Fades from the pose as it is, which is what lets a fade be interrupted without a jump.
    pub(super) fn switch(&mut self, bank: &Bank, rig: RigId, motion: &Motion, now: u64, fade: Fade) -> Result<()> {
        self.leave_motion(now, fade);
        let ramp = Ramp::new(0.0, 1.0, now, fade);
        match motion {
            Motion::Clip(play) => {
                let mut leaf = Leaf::start(bank, rig, play, None, now)?;
                leaf.ramp = ramp;
                self.insert(leaf);
                self.speed = play.speed;
                Ok(())
            }
            Motion::Tree(tree) => self.start_tree(bank, rig, tree, now, ramp),
        }
    }

    fn leave_motion(&mut self, now: u64, fade: Fade) {
        let piece = self.piece().copied();
        let current = self.current_range();
        if let (Some(tree), Some(extras)) = (self.tree.take(), self.extras.get_mut()) {
            // Nothing will meet them at their markers any more, so they go on at the pace of the whole cycle.
            for group in tree.groups.iter().filter(|group| group.markers.is_some()) {
                let pace = Pace {
                    tree: &tree,
                    group,
                    eases: &extras.eases,
                    targets: &self.parameters,
                    speed: self.speed,
                    now,
                };
                let members = &mut self.leaves[current.clone()][group.leaves.clone()];
                pace_evenly(members, pace.legs_per_second(), now);
            }
            extras.eases.clear();
            extras.beats.clear();
        }
        for leaf in self.leaves.iter_mut().filter(|leaf| leaf.role <= Role::Current) {
            leaf.leave(Role::Outgoing, now, piece.as_ref(), fade);
        }
    }

    fn start_tree(&mut self, bank: &Bank, rig: RigId, tree: &BlendTree, now: u64, ramp: Ramp) -> Result<()> {
        let compiled = &tree.compiled;
        for source in &compiled.leaves {
            let mut leaf = Leaf::start(bank, rig, &source.play, source.mask, now)?;
            leaf.ramp = ramp;
            leaf.additive = source.additive;
            leaf.tier = source.tier;
            self.insert(leaf);
        }
        self.tree = Some(compiled.clone());
        self.parameters = tree.starting_values();
        self.speed = 1.0;
        for group in &compiled.groups {
            let event_group = if tree.only_leaders_fire { self.free_event_group() } else { 0 };
            for leaf in &mut self.current()[group.leaves.clone()] {
                leaf.clock.set(Clock::SYNCHRONISED, true);
                leaf.event_group = event_group;
            }
        }
        if compiled.groups.iter().any(|group| group.markers.is_some()) {
            self.extras.claim().beats.resize(compiled.groups.len(), Beat::NEVER);
        }
        self.align_markers(None, now);
        self.follow_tree(now);
        Ok(())
    }

    /// The lowest number that no leaf's event group has.
    fn free_event_group(&self) -> u8 {
        let is_free = |&number: &u8| self.leaves.iter().all(|leaf| leaf.event_group != number);
        (1..=u8::MAX).find(is_free).unwrap_or_default()
    }

    /// Adds a motion to follow the last one queued, or else the present one.
    pub fn queue(&mut self, bank: &Bank, rig: RigId, motion: Motion, fade: Fade) -> Result<()> {
        // Checked now, so that starting it cannot fail.
        motion.check_bank(bank)?;
        for (play, mask) in motion.plays() {
            Leaf::start(bank, rig, play, mask, 0)?;
        }
        let present_ends = self.current().iter().any(|leaf| leaf.is_plain() && leaf.clock.legs > 0);
        let queue = &mut self.extras.claim().queue;
        let last_ends = queue.back().map_or(present_ends, |(last, _)| last.can_finish());
        ensure!(last_ends, NeverFinishes, "the motion before it loops for ever, so nothing can be queued to follow");
        queue.push_back((motion, fade));
        Ok(())
    }

    pub fn queued(&self) -> usize {
        self.extras.get().map_or(0, |extras| extras.queue.len())
    }
}
