//! Changing what an instance plays.

use super::shard::Draft;
use super::{Crowd, InstanceId};
use crate::Rig;
use crate::error::{Place, Result, Within, ensure};
use crate::model::track::check_finite;
use crate::playback::clock::{MAX_SPEED, check_speed};
use crate::playback::{Fade, Motion, Overlay, Snapshot};

impl Crowd {
    /// Switches to a motion at once. Overlays and parameters stay.
    ///
    /// # Errors
    /// As for [`fade_to`](Self::fade_to).
    pub fn play(&mut self, id: InstanceId, motion: impl Into<Motion>) -> Result<()> {
        self.fade_to(id, motion, Fade::NONE)
    }

    /// Cross-fades to a motion from the pose as it is, even in the middle of another fade. What was playing plays on
    /// until its share is gone, and the new motion starts afresh even if it is the same.
    /// If that needs more than 8 layers, the smallest outgoing share is dropped. Queued motions are forgotten, and any machine
    /// stops, with its overlays.
    ///
    /// # Errors
    /// If the motion is of another rig or bank, cannot be played, or could need more than 8 layers with the overlays.
    pub fn fade_to(&mut self, id: InstanceId, motion: impl Into<Motion>, fade: impl Into<Fade>) -> Result<()> {
        self.edit_all(id, |Draft { mix, agenda }, owner, now| {
            agenda.start(mix, owner, &motion.into(), now, fade.into(), false)
        })
    }

    /// Like [`fade_to`](Self::fade_to), but the motion starts at the present [`phase`](Self::phase), as after
    /// [`seek_phase`](Self::seek_phase), and what it fades from takes its pace, so that feet agree. Where both repeat for
    /// ever and share events, it starts as far from one of those to the next as the old motion is, so no footfall is
    /// repeated or missed. A clip that is in both motions keeps its own phase, and the rest go by it. As after any fade,
    /// the speed is the new motion's own.
    ///
    /// # Errors
    /// As for [`fade_to`](Self::fade_to).
    pub fn fade_in_phase(&mut self, id: InstanceId, motion: impl Into<Motion>, fade: impl Into<Fade>) -> Result<()> {
        self.edit_all(id, |Draft { mix, agenda }, owner, now| {
            agenda.start(mix, owner, &motion.into(), now, fade.into(), true)
        })
    }

    /// Has a motion follow the last one queued, or else the present one. It is faded to at the very instant that that
    /// [is finished](Self::is_finished), however long the step, or now if it already is. Any machine stops now.
    ///
    /// # Errors
    /// If the motion before it loops for ever, or it is a machine, or as for [`fade_to`](Self::fade_to).
    pub fn queue(&mut self, id: InstanceId, motion: impl Into<Motion>, fade: impl Into<Fade>) -> Result<()> {
        let (motion, fade) = (motion.into(), fade.into());
        ensure!(
            motion.machine().is_none(),
            Conflict,
            "a machine cannot be queued; give it a first state for what comes before"
        );
        self.edit_all(id, |Draft { mix, agenda }, owner, now| {
            agenda.stop(mix, now, fade);
            mix.queue(owner.bank, owner.rig, motion.first_action(), fade)
        })
    }

    /// Stops or resumes everything that an instance plays, fades and overlays included.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn set_paused(&mut self, id: InstanceId, paused: bool) -> Result<()> {
        if paused == self.is_paused(id)? {
            return Ok(());
        }
        self.set_tempo(id, self.time_scale(id)?, paused)
    }

    /// Makes time pass faster or slower for all of one instance: its clips, fades, eases and overlays, and any that it
    /// is given later. It is 1 at first, and counts as the nearest multiple of 2^-20.
    ///
    /// # Errors
    /// If it is not from 0 to 1,024.
    pub fn set_time_scale(&mut self, id: InstanceId, scale: f32) -> Result<()> {
        ensure!((0.0..=MAX_SPEED).contains(&scale), OutOfRange, "the time scale {scale} is not from 0 to {MAX_SPEED}");
        self.set_tempo(id, scale, self.is_paused(id)?)
    }

    fn set_tempo(&mut self, id: InstanceId, scale: f32, is_paused: bool) -> Result<()> {
        let instant = self.now;
        self.edit(id, |mix, _, _| {
            mix.set_tempo(instant, scale, is_paused);
            Ok(())
        })
    }

    /// Replaces the motion's speed; a tree's multiplies those of its clips. A change of sign reverses it on the spot.
    /// Overlays and clips that are fading out keep theirs.
    ///
    /// # Errors
    /// If it is not finite, or past ±1,024.
    pub fn set_speed(&mut self, id: InstanceId, speed: f32) -> Result<()> {
        check_speed(speed)?;
        self.edit(id, |mix, _, now| mix.set_speed(speed, now))
    }

    /// Jumps the motion to a clip time, clamped to the played range, and fires nothing. Events at or behind it count
    /// as passed. Synchronised clips go that far into their blended cycle.
    ///
    /// # Errors
    /// If the time is not finite.
    pub fn seek(&mut self, id: InstanceId, seconds: f32) -> Result<()> {
        check_finite(&[seconds]).within(|| Place::part("time"))?;
        self.edit(id, |mix, _, now| {
            mix.seek(now, seconds);
            Ok(())
        })
    }

    /// Like [`seek`](Self::seek), to a fraction of each clip's range, clamped to 0 to 1: the way to spread a crowd out.
    /// In a group with markers it is the first clip's, and the others go to the same moment of the gait.
    ///
    /// # Errors
    /// If the phase is not finite.
    pub fn seek_phase(&mut self, id: InstanceId, phase: f32) -> Result<()> {
        check_finite(&[phase]).within(|| Place::part("phase"))?;
        self.edit(id, |mix, _, now| {
            mix.seek_phase(now, phase.into());
            Ok(())
        })
    }

    /// Takes the motion back to the start of its range with every cycle ahead, and arms the events there again.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn restart(&mut self, id: InstanceId) -> Result<()> {
        self.edit(id, |mix, _, now| {
            mix.restart(now);
            Ok(())
        })
    }

    /// Fades an overlay in on a channel, and out any that was there. Channels are numbers of your choosing, and are
    /// applied in their order. An overlay that finishes holds its last pose until it is removed, unless it is a
    /// [one-shot](Overlay::one_shot).
    ///
    /// # Errors
    /// If the overlay is of another rig or cannot be played, its weight is not finite, or the instance could then
    /// need more than 8 layers.
    pub fn set_overlay(&mut self, id: InstanceId, channel: u8, overlay: Overlay, fade: impl Into<Fade>) -> Result<()> {
        self.edit(id, |mix, owner, now| mix.set_overlay(owner.bank, owner.rig, channel, &overlay, now, fade.into()))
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
        self.edit(id, |mix, _, now| mix.set_overlay_weight(channel, weight, now, fade.into()))
    }

    /// Fades a channel's overlay out, if it has one, and then removes it.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn remove_overlay(&mut self, id: InstanceId, channel: u8, fade: impl Into<Fade>) -> Result<()> {
        self.edit(id, |mix, _, now| {
            mix.remove_overlay(channel, now, fade.into());
            Ok(())
        })
    }

    /// A copy of all that an instance is playing.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn snapshot(&self, id: InstanceId) -> Result<Snapshot> {
        self.slot(id)?;
        let (shard, mut draft) = (&self.shards[id.shard()], Draft::default());
        shard.copy_to(id.index(), &mut draft);
        let (Draft { mix, agenda }, unused_parameters) = (draft, shard.parameters.values(id.index()).collect());
        let goals = self.held_goals(id.slot()).clone();
        Ok(Snapshot { bank: self.bank.clone(), mix, agenda, instant: self.now, unused_parameters, goals })
    }

    /// Has an instance go on from a snapshot, in place of all that it plays. No event is repeated or missed, whatever this
    /// crowd's clock reads. For another rig or bank, put the snapshot through a [`Substitution`](crate::playback::Substitution).
    ///
    /// # Errors
    /// If the snapshot is of another rig, or of a bank that this crowd's does not extend.
    pub fn restore(&mut self, id: InstanceId, snapshot: &Snapshot) -> Result<()> {
        let instant = self.now;
        self.edit_all(id, |Draft { mix, agenda }, owner, now| {
            owner.bank.check_extends(&snapshot.bank)?;
            snapshot.mix.check_rig(owner.bank, owner.rig)?;
            snapshot.agenda.check_rig(owner.bank, owner.rig)?;
            agenda.copy_from(&snapshot.agenda);
            agenda.retime(snapshot.mix.own_time(snapshot.instant), now);
            mix.copy_from(&snapshot.mix);
            mix.resume(snapshot.instant, instant);
            owner.table.clear(owner.index);
            for &(parameter, value) in &snapshot.unused_parameters {
                owner.table.set(owner.index, parameter, value);
            }
            Ok(())
        })?;
        self.shards[id.shard()].goals.clear(id.index());
        if !snapshot.goals.is_empty(snapshot.instant) {
            self.change_goals(id, |held, now| *held = snapshot.goals.resumed(snapshot.instant, now));
        }
        Ok(())
    }

    /// Sets the [level of detail](crate::Rig::with_levels) in an instance's records, which starts at 0. Its events and
    /// root motion are the same at every level. Setting the level that it has costs no upload.
    ///
    /// # Errors
    /// If the handle is stale, or the level is past 3.
    pub fn set_level(&mut self, id: InstanceId, level: usize) -> Result<()> {
        ensure!(level < Rig::MAX_LEVELS, OutOfRange, "the level {level} is not from 0 to {}", Rig::MAX_LEVELS - 1);
        if level != self.level(id)? {
            self.shards[id.shard()].set_level(id.index(), level);
        }
        Ok(())
    }

    /// Silences an event whose share is under `share`, if another layer with a larger one has an event of that name. So
    /// it thins the footsteps of clips that play side by side unsynchronised, and loses no event that only one has. It
    /// starts at 0. Fades and synchronised groups need none.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn set_event_threshold(&mut self, share: f32) -> Result<()> {
        check_finite(&[share]).within(|| Place::part("event threshold"))?;
        self.event_threshold = share;
        Ok(())
    }
}
