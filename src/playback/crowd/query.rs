//! Asking what an instance is playing.

use std::time::Duration;

use super::{Crowd, InstanceId};
use crate::error::Result;
use crate::playback::leaf::Leaf;
use crate::{ClipId, RigId, Transform};

/// An overlay as it is now, from [`Crowd::overlays`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct OverlayState {
    /// Its channel.
    pub channel: u8,
    /// Its clip.
    pub clip: ClipId,
    /// The clip's time in seconds.
    pub time: f32,
    /// Its weight, as far as any fade has brought it.
    pub weight: f32,
    /// Whether it has played its last cycle.
    pub is_finished: bool,
}

impl Crowd {
    /// Asks something of the motion's clip or, in a tree, of the one with the largest share.
    fn leading<T>(&self, id: InstanceId, ask: impl FnOnce(&Leaf, u64) -> T) -> Result<T> {
        self.slot(id)?.playing.read(self.now, |moment| {
            let leader = moment.leader().expect("every motion has a plain leaf");
            Ok(ask(leader, moment.now))
        })
    }

    /// An instance's [level of detail](Self::set_level).
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn level(&self, id: InstanceId) -> Result<usize> {
        self.slot(id).map(|_| self.level_at(id.slot()))
    }

    pub(in crate::playback) fn rig_of(&self, id: InstanceId) -> Result<RigId> {
        Ok(self.slot(id)?.rig)
    }

    /// The clip that an instance is playing or fading to; in a tree, the one with the largest share.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn clip(&self, id: InstanceId) -> Result<ClipId> {
        self.leading(id, |leaf, _| leaf.clock.clip)
    }

    /// The time of that [`clip`](Self::clip), in seconds.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn clip_time(&self, id: InstanceId) -> Result<f32> {
        self.leading(id, |leaf, now| leaf.clock.time_at(now))
    }

    /// How far through its range that [`clip`](Self::clip) is, from 0 to 1: what [`seek_phase`](Self::seek_phase) sets.
    /// In a synchronised group it is the first clip's. It reads 1 only at the very end.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn phase(&self, id: InstanceId) -> Result<f32> {
        let phase = self.slot(id)?.playing.phase(self.now);
        Ok(if phase < 1.0 { (phase as f32).min(1f32.next_down()) } else { 1.0 })
    }

    /// Whether that [`clip`](Self::clip) has played its last cycle.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn is_finished(&self, id: InstanceId) -> Result<bool> {
        self.leading(id, |leaf, now| leaf.is_finished(now))
    }

    /// Whether an instance is [paused](Self::set_paused).
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn is_paused(&self, id: InstanceId) -> Result<bool> {
        Ok(self.slot(id)?.playing.tempo().is_paused)
    }

    /// The motion's speed, as it was started with or [set](Self::set_speed). A tree starts at 1.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn speed(&self, id: InstanceId) -> Result<f32> {
        Ok(self.slot(id)?.playing.speed())
    }

    /// An instance's [time scale](Self::set_time_scale).
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn time_scale(&self, id: InstanceId) -> Result<f32> {
        Ok(self.slot(id)?.playing.tempo().scale)
    }

    /// How long the fade to the motion has left, in the instance's own time. It is `None` if there is no fade.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn fade_left(&self, id: InstanceId) -> Result<Option<Duration>> {
        self.leading(id, |leaf, now| (leaf.ramp.end() > now).then(|| Duration::from_nanos(leaf.ramp.end() - now)))
    }

    /// How many motions are [queued](Self::queue) and have yet to start.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn queued(&self, id: InstanceId) -> Result<usize> {
        Ok(self.slot(id)?.playing.queued())
    }

    /// An instance's overlays, by channel. Those that are fading out, having been replaced or removed, are left out.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn overlays(&self, id: InstanceId) -> Result<impl Iterator<Item = OverlayState> + '_> {
        let playing = &self.slot(id)?.playing;
        let now = playing.tempo().own_time(self.now);
        Ok(playing.overlays().map(move |(channel, leaf)| OverlayState {
            channel,
            clip: leaf.clock.clip,
            time: leaf.clock.time_at(now),
            weight: leaf.ramp.at(now),
            is_finished: leaf.is_finished(now),
        }))
    }

    /// How an instance's root moved in the last step, from where it was and as it faced. Multiply its placement by
    /// this on the right. Layers count by their share at each instant and additive ones not at all, and changes made since
    /// the step, seeks included, make no difference. For many instances, use
    /// [`apply_root_motion`](Self::apply_root_motion).
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn root_motion(&self, id: InstanceId) -> Result<Transform> {
        self.slot(id)?;
        Ok(self.shards[id.shard()].travel(id.index(), self.last_step()).into())
    }
}
