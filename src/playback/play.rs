//! Descriptions of what to play, and what playing reports.

use std::ops::RangeInclusive;

use super::Fade;
use crate::{ClipId, Event, MaskId};

/// What happens at the end of the played range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "import", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Looping {
    /// Stop there.
    Once,
    /// Start again, for ever.
    #[default]
    Repeat,
    /// Play this many times, and stop at the end.
    RepeatTimes(u32),
    /// Play out and back, for ever.
    PingPong,
    /// Play out and back this many times, and stop at the start.
    PingPongTimes(u32),
}

/// A clip and how to play it: by default all of it, at speed 1, for ever. A [`ClipId`] converts to it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Play {
    pub(crate) clip: ClipId,
    pub(crate) speed: f32,
    pub(crate) looping: Looping,
    pub(crate) range: Option<(f32, f32)>,
    pub(crate) start: Option<f32>,
    pub(crate) reverse_events: bool,
}

impl Play {
    /// The latest clip time that can be played, in seconds.
    pub const MAX_TIME: f32 = 8192.0;
    /// The shortest range that can loop, in seconds. A range of no length at all is allowed, and never wraps.
    pub const SHORTEST_CYCLE: f32 = 1.0 / 1024.0;

    /// All of a clip, at speed 1, for ever.
    pub fn new(clip: ClipId) -> Self {
        Self { clip, speed: 1.0, looping: Looping::Repeat, range: None, start: None, reverse_events: false }
    }

    /// Sets the speed, which is rounded to a multiple of 2^-20 and may be up to 1,024. A negative one starts at the
    /// end.
    pub fn speed(mut self, speed: f32) -> Self {
        self.speed = speed;
        self
    }

    /// Sets what happens at the end.
    pub fn looping(mut self, looping: Looping) -> Self {
        self.looping = looping;
        self
    }

    /// Plays only these seconds of the clip, both ends included. They are rounded outwards to multiples of 2^-29,
    /// which every `f32` from 1/64 up already is.
    pub fn range(mut self, seconds: RangeInclusive<f32>) -> Self {
        self.range = Some(seconds.into_inner());
        self
    }

    /// Starts at this clip time, clamped to the range. The events at that time fire on the first step that moves.
    pub fn start_at(mut self, seconds: f32) -> Self {
        self.start = Some(seconds);
        self
    }

    pub(super) fn is_endless(&self) -> bool {
        matches!(self.looping, Looping::Repeat | Looping::PingPong)
    }

    /// Sets whether events fire while playing backwards, latest first. By default they do not.
    pub fn reverse_events(mut self, fire: bool) -> Self {
        self.reverse_events = fire;
        self
    }
}

impl From<ClipId> for Play {
    fn from(clip: ClipId) -> Self {
        Self::new(clip)
    }
}

/// A masked or additive clip on top of an instance's motion. It stays through fades of that motion.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Overlay {
    pub(super) play: Play,
    pub(super) additive: bool,
    pub(super) mask: Option<MaskId>,
    pub(super) weight: f32,
    /// How it fades out, if it removes itself.
    pub(super) one_shot: Option<Fade>,
}

impl Overlay {
    /// A clip that overrides the pose where the mask says, at weight 1.
    pub fn masked(play: impl Into<Play>, mask: MaskId) -> Self {
        Self { play: play.into(), additive: false, mask: Some(mask), weight: 1.0, one_shot: None }
    }

    /// A clip that adds to the pose, at weight 1.
    pub fn additive(play: impl Into<Play>) -> Self {
        Self { play: play.into(), additive: true, mask: None, weight: 1.0, one_shot: None }
    }

    /// Sets the mask.
    pub fn mask(mut self, mask: MaskId) -> Self {
        self.mask = Some(mask);
        self
    }

    /// Sets the weight, which is clamped to 0 to 1.
    pub fn weight(mut self, weight: f32) -> Self {
        self.weight = weight;
        self
    }

    /// Makes it remove itself, by this fade from the instant that it finishes. A clip that would loop for ever plays
    /// one cycle.
    pub fn one_shot(mut self, fade_out: impl Into<Fade>) -> Self {
        self.play.looping = match self.play.looping {
            Looping::Repeat => Looping::Once,
            Looping::PingPong => Looping::PingPongTimes(1),
            counted => counted,
        };
        self.one_shot = Some(fade_out.into());
        self
    }
}

/// Something that playing came to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cue<'a> {
    /// An event was crossed.
    #[non_exhaustive]
    Event {
        /// Its index in the clip.
        index: usize,
        /// The event.
        event: &'a Event,
    },
    /// A clip that does not loop for ever reached its end.
    Finished,
    /// A [machine](super::Machine) entered a state.
    #[non_exhaustive]
    Entered {
        /// The state's name.
        state: &'a str,
    },
}
