//! Changing what an instance plays.

use super::{Crowd, InstanceId};
use crate::error::{Result, Within, error};
use crate::model::track::check_finite;
use crate::playback::clock::check_speed;
use crate::playback::fade::Ramp;
use crate::playback::mix::checked_weight;
use crate::playback::{Fade, Motion, Overlay};

impl Crowd {
    /// Switches to a motion at once. Overlays stay.
    ///
    /// # Errors
    /// As for [`fade_to`](Self::fade_to).
    pub fn play(&mut self, id: InstanceId, motion: impl Into<Motion>) -> Result<()> {
        self.fade_to(id, motion, Fade::NONE)
    }

    /// Cross-fades to a motion from the pose as it is, even in the middle of another fade. What was playing plays on
    /// until its share is gone, and the new motion starts afresh even if it is the same.
    /// If that needs more than 8 layers, the smallest outgoing share is dropped.
    ///
    /// # Errors
    /// If the motion is of another rig or cannot be played, or could need more than 8 layers with the overlays.
    pub fn fade_to(&mut self, id: InstanceId, motion: impl Into<Motion>, fade: impl Into<Fade>) -> Result<()> {
        self.edit(id, |mix, bank, rig, now| mix.fade_to(bank, rig, motion.into(), now, fade.into()))
    }

    /// Stops or resumes everything that an instance plays, fades and overlays included.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn set_paused(&mut self, id: InstanceId, paused: bool) -> Result<()> {
        let slot = *self.slot(id)?;
        if paused == (slot.paused_at != u64::MAX) {
            return Ok(());
        }
        self.keep_motion(id.slot);
        let pause = self.now - self.draft_from(&slot);
        self.draft.settle(self.now - pause)?;
        for leaf in &mut self.draft.leaves {
            leaf.clock.epoch += pause;
            leaf.ramp.start += pause;
        }
        self.slots[id.slot()].paused_at = if paused { self.now } else { u64::MAX };
        self.commit(id.slot);
        Ok(())
    }

    /// Replaces the motion's speed; a tree's multiplies those of its clips. A change of sign turns round on the spot.
    /// Overlays and clips that are fading out keep theirs.
    ///
    /// # Errors
    /// If it is not finite, or past [`Play::MAX_SPEED`](crate::playback::Play::MAX_SPEED).
    pub fn set_speed(&mut self, id: InstanceId, speed: f32) -> Result<()> {
        check_speed(speed)?;
        self.edit(id, |mix, _, _, now| {
            mix.speed = speed;
            if mix.tree.is_none() {
                mix.current().iter_mut().for_each(|leaf| leaf.clock.set_speed(now, speed.into()));
            }
            mix.follow_tree(now)
        })
    }

    /// Sets one of the instance's blend tree parameters.
    ///
    /// # Errors
    /// If its motion is not a tree with that parameter, or the value is not finite.
    pub fn set_parameter(&mut self, id: InstanceId, name: &str, value: f32) -> Result<()> {
        self.edit(id, |mix, _, _, now| {
            let tree = mix
                .tree
                .as_mut()
                .ok_or_else(|| error!(NotFound, "no parameter {name:?}: the instance is not playing a blend tree"))?;
            tree.set(name, value)?;
            mix.follow_tree(now)
        })
    }

    /// Jumps the motion to a clip time, clamped to the played range, and fires nothing. Events at or behind it count
    /// as passed. Synchronised clips go that far into their blended cycle.
    ///
    /// # Errors
    /// If the time is not finite.
    pub fn seek(&mut self, id: InstanceId, seconds: f32) -> Result<()> {
        check_finite(&[seconds]).within(|| "time")?;
        self.edit(id, |mix, _, _, now| {
            mix.seek(now, seconds);
            Ok(())
        })
    }

    /// Like [`seek`](Self::seek), to a fraction of each clip's range from 0 to 1: the way to spread a crowd out.
    ///
    /// # Errors
    /// If the phase is not finite.
    pub fn seek_phase(&mut self, id: InstanceId, phase: f32) -> Result<()> {
        check_finite(&[phase]).within(|| "phase")?;
        self.edit(id, |mix, _, _, now| {
            mix.current().iter_mut().for_each(|leaf| leaf.clock.seek_phase(now, phase.into()));
            Ok(())
        })
    }

    /// Takes the motion back to the start of its range with every cycle ahead, and arms the events there again.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn restart(&mut self, id: InstanceId) -> Result<()> {
        self.edit(id, |mix, _, _, now| {
            mix.current().iter_mut().for_each(|leaf| leaf.clock.restart(now));
            Ok(())
        })
    }

    /// Fades an overlay in on a channel, and out any that was there. Channels are numbers of your choosing, and are
    /// applied in their order. An overlay that finishes holds its last pose until it is removed.
    ///
    /// # Errors
    /// If the overlay is of another rig or cannot be played, its weight is not finite, or the instance could then
    /// need more than 8 layers.
    pub fn set_overlay(&mut self, id: InstanceId, channel: u8, overlay: Overlay, fade: impl Into<Fade>) -> Result<()> {
        self.edit(id, |mix, bank, rig, now| mix.set_overlay(bank, rig, channel, &overlay, now, fade.into()))
    }

    /// Fades an overlay to another weight, clamped to 0 to 1.
    ///
    /// # Errors
    /// If the channel has no overlay, or the weight is not finite.
    pub fn set_overlay_weight(
        &mut self,
        id: InstanceId,
        channel: u8,
        weight: f32,
        fade: impl Into<Fade>,
    ) -> Result<()> {
        self.edit(id, |mix, _, _, now| {
            let ramp = &mut mix.overlay(channel)?.ramp;
            *ramp = Ramp::new(ramp.at(now), checked_weight(weight)?, now, fade.into());
            Ok(())
        })
    }

    /// Fades a channel's overlay out, if it has one, and then removes it.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn remove_overlay(&mut self, id: InstanceId, channel: u8, fade: impl Into<Fade>) -> Result<()> {
        self.edit(id, |mix, _, _, now| {
            mix.remove_overlay(channel, now, fade.into());
            Ok(())
        })
    }

    /// Silences the events of layers whose share is under `share`, so that a fade does not double its footsteps.
    /// It starts at 0, where every layer with any share fires.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn set_event_threshold(&mut self, share: f32) -> Result<()> {
        check_finite(&[share]).within(|| "event threshold").map(|()| self.event_threshold = share)
    }
}
