//! What a step reports.

use std::time::Duration;

use super::InstanceId;
use crate::playback::Cue;
use crate::{ClipId, EventId};

/// Something that happened to an instance during a step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Notice<'a> {
    /// To whom.
    pub instance: InstanceId,
    /// In which clip.
    pub clip: ClipId,
    /// What. Finishing is reported for the motion and its overlays, but not for clips that are fading out.
    pub cue: Cue<'a>,
    /// The clip's share of the pose at that instant, or its group's if it
    /// [leads one](crate::playback::BlendTree::with_leader_events).
    pub share: f32,
    /// The overlay's channel, if the clip is one.
    pub overlay: Option<u8>,
    /// When, as [`Crowd::elapsed`](super::Crowd::elapsed) counts.
    pub instant: Duration,
    /// Whether the clip is fading out, having been replaced or removed.
    pub is_leaving: bool,
}

impl Notice<'_> {
    /// The same, borrowing nothing: collect these in a step, and change the crowd by them after it.
    #[inline]
    pub fn keep(&self) -> KeptNotice {
        let Self { instance, clip, cue, share, overlay, instant, is_leaving } = *self;
        let cue = match cue {
            Cue::Event { index, event } => KeptCue::Event { index, id: event.id() },
            Cue::Finished => KeptCue::Finished,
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
    /// The clip's share of the pose, or its group's.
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
}
