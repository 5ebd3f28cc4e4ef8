//! Describing a machine.

use std::time::Duration;

use super::Transition;
use crate::error::Result;
use crate::playback::tree::ids::ids_of;
use crate::playback::{Blend, Overlay};
use crate::{ClipId, MaskId};

/// The states and transitions of a [`Machine`](super::Machine). States go by their names, of which no two may be the same.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct StateChart {
    pub(super) states: Vec<(String, Content)>,
    pub(super) transitions: Vec<Transition>,
    pub(super) lifetimes: Vec<(String, Duration)>,
}

/// What a state holds.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Motion(Blend),
    /// On a channel.
    Overlay(u8, Option<Overlay>),
}

impl Content {
    pub fn channel(&self) -> Option<u8> {
        if let Self::Overlay(channel, _) = *self { Some(channel) } else { None }
    }

    /// Its clips and masks, as a tree.
    pub fn as_tree(&self) -> Option<Blend> {
        match self {
            Self::Motion(blend) => Some(blend.clone()),
            Self::Overlay(_, overlay) => overlay.map(|overlay| {
                let clip = Blend::clip(overlay.play);
                overlay.mask.map_or(clip.clone(), |mask| clip.clone().masked("", clip, mask))
            }),
        }
    }
}

impl StateChart {
    /// One with no states yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a state of the motion, which plays a clip or a tree. The machine starts in the first.
    pub fn state(mut self, name: impl Into<String>, plays: impl Into<Blend>) -> Self {
        self.states.push((name.into(), Content::Motion(plays.into())));
        self
    }

    /// Adds a state of an overlay channel, which plays an overlay or `None`. A channel is in one of its own states, whatever the
    /// motion is in, and starts in the first.
    pub fn overlay_state(mut self, channel: u8, name: impl Into<String>, plays: impl Into<Option<Overlay>>) -> Self {
        self.states.push((name.into(), Content::Overlay(channel, plays.into())));
        self
    }

    /// Adds a transition. Of two that could be taken, the one that was added first is.
    pub fn transition(mut self, transition: Transition) -> Self {
        self.transitions.push(transition);
        self
    }

    /// Lets a trigger wait this long for a transition that can use it. Without that, it is lost unless one can at once.
    pub fn trigger_lifetime(mut self, trigger: impl Into<String>, lifetime: Duration) -> Self {
        self.lifetimes.push((trigger.into(), lifetime));
        self
    }

    /// The same chart for a bank in which its clips and masks have other ids. Each list has the new id at the index of the old.
    ///
    /// # Errors
    /// If a list is too short for one of its ids.
    pub fn with_ids(&self, clips: &[ClipId], masks: &[MaskId]) -> Result<Self> {
        let mut chart = self.clone();
        for (_, content) in &mut chart.states {
            match content {
                Content::Motion(blend) => *blend = blend.with_ids(clips, masks)?,
                Content::Overlay(_, Some(overlay)) => {
                    overlay.play.clip = overlay.play.clip.among(clips)?;
                    overlay.mask = overlay.mask.map(|mask| mask.among(masks)).transpose()?;
                }
                Content::Overlay(_, None) => {}
            }
        }
        Ok(chart)
    }

    /// Whether one of its states holds the same as one of another chart's.
    pub(crate) fn plays_alike(&self, own: u8, other: &Self, its: u8) -> bool {
        self.states[usize::from(own)].1 == other.states[usize::from(its)].1
    }

    /// Those that it has, each once, in the order in which they are written.
    pub(crate) fn ids(&self) -> Result<(Vec<ClipId>, Vec<MaskId>)> {
        ids_of(self.states.iter().filter_map(|(_, content)| content.as_tree()))
    }
}
