//! Describing one transition.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::playback::Fade;

/// A way from one state to another. It is taken at the first instant at which all that you ask of it holds.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "import", derive(serde::Serialize, serde::Deserialize))]
#[must_use]
pub struct Transition {
    /// There is none if it is from any state.
    pub(super) from: Option<String>,
    pub(super) except: Vec<String>,
    pub(super) during: Vec<String>,
    pub(super) to: String,
    pub(super) conditions: Vec<Condition>,
    pub(super) trigger: Option<String>,
    pub(super) timing: Timing,
    pub(super) fade: Fade,
    pub(super) is_in_phase: bool,
    pub(super) restarts: bool,
}

/// How a parameter must compare with a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "import", derive(serde::Serialize, serde::Deserialize))]
pub enum Comparison {
    /// `<`
    Below,
    /// `<=`
    AtMost,
    /// `==`, for a parameter that is a number of something, or 0 or 1 for a switch.
    Equal,
    /// `>=`
    AtLeast,
    /// `>`
    Above,
}

impl Comparison {
    /// Each with its sign.
    pub(crate) const ALL: [(&str, Self); 5] =
        [("<", Self::Below), ("<=", Self::AtMost), ("==", Self::Equal), (">=", Self::AtLeast), (">", Self::Above)];
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "import", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Condition {
    pub parameter: String,
    pub comparison: Comparison,
    pub value: f32,
}

/// The moment of its state's clip that a transition waits for.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "import", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Timing {
    Any,
    /// This long before the end.
    End(Duration),
    Phase(f32, f32),
    Marker(String),
}

impl Transition {
    pub(crate) const USUAL_FADE: Duration = Duration::from_millis(200);

    /// One between two states, with a linear fade of 0.2 seconds. They may be the same state, which then starts again.
    pub fn new(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { from: Some(from.into()), ..Self::from_any(to) }
    }

    /// One from any other state of the motion, or of that state's overlay channel. It goes before a state's own transitions.
    ///
    /// If it waits for nothing but [conditions](Self::when), then for as long as they hold, no later one from any state leaves its
    /// state.
    pub fn from_any(to: impl Into<String>) -> Self {
        Self {
            from: None,
            except: Vec::new(),
            during: Vec::new(),
            to: to.into(),
            conditions: Vec::new(),
            trigger: None,
            timing: Timing::Any,
            fade: Fade::linear(Self::USUAL_FADE),
            is_in_phase: false,
            restarts: false,
        }
    }

    /// Keeps one that is [from any state](Self::from_any) from leaving this one. Any transition of an overlay channel may also name a
    /// state of the motion, and is then not taken while the motion is there.
    pub fn except(mut self, state: impl Into<String>) -> Self {
        self.except.push(state.into());
        self
    }

    /// Has a transition of an overlay channel be taken only while the motion is in this state, or in another that is named so.
    pub fn during(mut self, state: impl Into<String>) -> Self {
        self.during.push(state.into());
        self
    }

    /// Lets one that is [from any state](Self::from_any) start its own state again.
    pub fn restarting(self) -> Self {
        Self { restarts: true, ..self }
    }

    /// Adds a condition on one of the instance's parameters.
    pub fn when(mut self, parameter: impl Into<String>, comparison: Comparison, value: f32) -> Self {
        self.conditions.push(Condition { parameter: parameter.into(), comparison, value });
        self
    }

    /// Has it need a [trigger](crate::playback::Crowd::trigger), which it uses up.
    pub fn on(self, trigger: impl Into<String>) -> Self {
        Self { trigger: Some(trigger.into()), ..self }
    }

    /// Has it wait until the state's clip has finished, or if that loops for ever, until the end of a cycle. This and the next three
    /// replace each other.
    pub fn at_end(self) -> Self {
        self.before_end(Duration::ZERO)
    }

    /// Has it wait until that end is at most this far off. With a fade of the same length, the clip never stands still.
    pub fn before_end(self, lead: Duration) -> Self {
        Self { timing: Timing::End(lead), ..self }
    }

    /// Has it wait until the state's phase is in a window, from 0 to 1. A window such as `0.9..=0.1` goes round the end.
    pub fn at_phase(self, window: RangeInclusive<f32>) -> Self {
        Self { timing: Timing::Phase(*window.start(), *window.end()), ..self }
    }

    /// Has it wait until one of the state's clips fires an event with this name, such as a footstep.
    pub fn at_marker(self, event: impl Into<String>) -> Self {
        Self { timing: Timing::Marker(event.into()), ..self }
    }

    /// Sets the fade. Any transition of the new state can interrupt it.
    pub fn fade(self, fade: impl Into<Fade>) -> Self {
        Self { fade: fade.into(), ..self }
    }

    /// Has the new motion start at the old one's phase, as [`fade_in_phase`](crate::playback::Crowd::fade_in_phase) does.
    pub fn in_phase(self) -> Self {
        Self { is_in_phase: true, ..self }
    }
}
