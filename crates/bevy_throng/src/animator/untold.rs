//! The orders that an animator has been given, and has yet to pass on to its crowd.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use throng::playback::{Fade, Spread};

use crate::motion::{Motion, Name, Overlay};

/// What the crowd has yet to be told, besides parameters and overlays, which carry their own marks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Untold {
    pub entry: Option<Entry>,
    /// What the crowd still plays, to go back to if the new motion cannot be played.
    #[serde(skip)]
    pub replaced: Option<Box<Replaced>>,
    /// How many motions at the end of the queue.
    pub queued: usize,
    pub seek: Option<Seek>,
    pub speed: bool,
    /// The time scale, and whether it is paused.
    pub clock: bool,
    /// The fade by which the overlays that it has been told of are to go.
    pub no_overlays: Option<Fade>,
    pub for_machine: Vec<MachineOrder>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum MachineOrder {
    Trigger(Name, Spread),
    GoTo(Name, Fade),
    /// To where it was in another machine, if this one has that state.
    Resume(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Replaced {
    pub motion: Motion,
    pub queue: Vec<(Motion, Fade)>,
    pub speed: Option<f32>,
}

/// How the motion takes over from the one before.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub fade: Fade,
    pub is_in_phase: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Seek {
    Time(f32),
    Phase(f32),
}

/// A parameter's value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub name: Name,
    pub value: f32,
    /// The value that the crowd was last told, from which an ease starts in a new tree.
    pub told: f32,
    /// Whether it was set to `told` and sent on from there, all before the crowd was told.
    pub is_jump_untold: bool,
    /// Whether the crowd could not be told, since none of its trees or machines had the name.
    pub is_unheard: bool,
    /// How to get to `value`, if that is untold.
    pub untold: Option<Approach>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Approach {
    Fade(Fade),
    /// It stays untold until it has arrived.
    Damped(Duration),
}

impl Approach {
    pub const AT_ONCE: Self = Self::Fade(Fade::NONE);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OverlayOrder {
    pub channel: u8,
    pub change: OverlayChange,
    /// The fade, if it is untold.
    pub untold: Option<Fade>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum OverlayChange {
    Set(Overlay),
    Weigh(f32),
    Remove,
}
