//! What a step reports.

use std::time::Duration;

use super::InstanceId;
use crate::playback::{Cue, StateId};
use crate::{Bank, ClipId, EventId};

/// Something that happened to an instance during a step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Notice<'a> {
    /// To whom.
    pub instance: InstanceId,
    /// In which clip. For a state, it is the first of its own, or of its machine's if it plays nothing.
    pub clip: ClipId,
    /// What. Finishing is reported for the motion and its overlays, but not for clips that are fading out.
    pub cue: Cue<'a>,
    /// The clip's share of the pose at that instant, with those of the clips that would have fired the same: in its
    /// synchronised group, or fading out for it. It is 0 for a state.
    pub share: f32,
    /// The overlay's channel, if the clip is one.
    pub overlay: Option<u8>,
    /// When, as [`Crowd::elapsed`](super::Crowd::elapsed) counts.
    pub instant: Duration,
    /// Whether the clip is fading out, having been replaced or removed.
    pub is_leaving: bool,
}

impl Notice<'_> {
    pub(super) fn at_slot(self, slot: usize) -> Self {
        Self { instance: InstanceId { slot: slot as u32, ..self.instance }, ..self }
    }

    /// The same, borrowing nothing: collect these in a step, and change the crowd by them after it.
    #[inline]
    pub fn keep(&self) -> KeptNotice {
        let Self { instance, clip, cue, share, overlay, instant, is_leaving } = *self;
        let cue = match cue {
            Cue::Event { index, event } => KeptCue::Event { index, id: event.id() },
            Cue::Finished => KeptCue::Finished,
            Cue::Entered { state } => KeptCue::Entered { state: StateId::new(state) },
        };
        KeptNotice { instance, clip, cue, share, overlay, instant, is_leaving }
    }
}

/// A [`Notice`] that can outlive its step. Its fields mean the same.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeptNotice {
    /// To whom.
    pub instance: InstanceId,
    /// In which clip.
    pub clip: ClipId,
    /// What.
    pub cue: KeptCue,
    /// The clip's share of the pose, with those of the clips that it fires for.
    pub share: f32,
    /// The overlay's channel, if the clip is one.
    pub overlay: Option<u8>,
    /// When.
    pub instant: Duration,
    /// Whether the clip was fading out.
    pub is_leaving: bool,
}

/// A [`Cue`] that borrows nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeptCue {
    /// An event was crossed.
    #[non_exhaustive]
    Event {
        /// Its index in the clip's [`events`](crate::ClipInfo::events), which have its name and payload.
        index: usize,
        /// The id of its name.
        id: EventId,
    },
    /// A clip that does not loop for ever reached its end.
    Finished,
    /// A machine entered a state.
    #[non_exhaustive]
    Entered {
        /// The id of the state's name.
        state: StateId,
    },
}

/// A notice in little room, as it waits in its shard's buffer to be delivered.
#[derive(Clone, Copy, Debug)]
pub(super) struct BufferedNotice {
    /// Nanoseconds since the start of the window.
    pub into_window: u32,
    /// Of the slot in its shard.
    pub index: u16,
    pub generation: u32,
    pub clip: ClipId,
    /// The event's index in the clip, or [`BufferedNotice::FINISHED`].
    pub event: u32,
    pub share: f32,
    pub overlay: Option<u8>,
    pub is_leaving: bool,
}

impl BufferedNotice {
    pub const FINISHED: u32 = u32::MAX;

    #[inline]
    pub fn notice<'a>(&self, bank: &'a Bank, slot: usize, window_start: u64) -> Notice<'a> {
        let Self { generation, clip, share, overlay, is_leaving, .. } = *self;
        let index = self.event as usize;
        let cue = match self.event {
            Self::FINISHED => Cue::Finished,
            _ => Cue::Event { index, event: &bank.0.infos[clip.index()].events.events[index] },
        };
        let instant = Duration::from_nanos(window_start + u64::from(self.into_window));
        Notice {
            instance: InstanceId { slot: slot as u32, generation },
            clip,
            cue,
            share,
            overlay,
            instant,
            is_leaving,
        }
    }
}
