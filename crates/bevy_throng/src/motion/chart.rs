//! Describing a state machine in code.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use throng::playback::Transition;

use super::{Motion, Name, Overlay};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Chart {
    /// One of the model's documents has it.
    Named(Name),
    Own(StateChart),
}

/// A state machine, for a model whose document has none. Convert it to a [`Motion`] once, and clone that for each member.
///
/// A faulty one is logged, with the state and the cause, when a member first plays it.
///
/// ```
/// # use bevy_throng::prelude::*;
/// let soldier = Motion::from(
///     StateChart::new()
///         .state("idle", "Idle")
///         .state("walk", "Walk")
///         .state("dead", Play::once("Death"))
///         .transition(Transition::new("idle", "walk").when("speed", Comparison::Above, 0.2))
///         .transition(Transition::new("walk", "idle").when("speed", Comparison::Below, 0.1))
///         .transition(Transition::from_any("dead").on("die")),
/// );
/// let mut animator = Animator::play(soldier.clone()).parameter("speed", 1.0);
/// animator.trigger("die");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct StateChart {
    pub(crate) states: Vec<(String, Content)>,
    pub(crate) transitions: Vec<Transition>,
    pub(crate) lifetimes: Vec<(String, Duration)>,
}

/// What a state holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    Motion(Motion),
    /// On a channel.
    Overlay(u8, Option<Overlay>),
}

impl StateChart {
    /// One with no states yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a state of the motion, which plays a clip or a tree. The machine starts in the first.
    pub fn state(mut self, name: impl Into<String>, plays: impl Into<Motion>) -> Self {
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
}
