//! One clip, stepped by hand.

use std::sync::Arc;
use std::time::Duration;

use super::clock::{Clock, after, check_speed};
use super::{Cue, Play};
use crate::error::{Place, Result, Within};
use crate::model::track::check_finite;
use crate::root::Rigid;
use crate::{Bank, ClipInfo, Instance, Transform};

/// Plays one clip, with the same rules and results as an instance of a [`Crowd`](super::Crowd).
///
/// ```
/// use std::time::Duration;
/// use throng::playback::{Cue, Looping, Play, Player};
/// # let mut bank = throng::Bank::builder();
/// # let rig = bank.add_rig(&throng::mannequin::rig())?;
/// # let wave = bank.add_clip(rig, &throng::mannequin::wave())?;
/// # let bank = bank.build()?;
///
/// let mut player = Player::new(&bank, Play::new(wave).looping(Looping::Once))?;
/// player.advance(Duration::from_secs(5), |cue| {
///     if let Cue::Event { event, .. } = cue {
///         assert_eq!(event.name(), "greet");
///     }
/// })?;
/// assert!(player.is_finished());
/// assert_eq!(player.time(), 2.0);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Player {
    clip: Arc<ClipInfo>,
    clock: Clock,
    now: u64,
    paused: bool,
    /// The clock as it was during the last step, and when that began.
    step_clock: Clock,
    step_start: u64,
}

impl Player {
    /// A player at the start of a clip.
    ///
    /// # Errors
    /// If there is no such clip, or its speed, range or number of cycles is not valid.
    pub fn new(bank: &Bank, play: impl Into<Play>) -> Result<Self> {
        let clock = Clock::new(bank, &play.into(), 0)?;
        Ok(Self {
            clip: bank.0.infos[clock.clip.index()].clone(),
            clock,
            now: 0,
            paused: false,
            step_clock: clock,
            step_start: 0,
        })
    }

    /// Plays on by `step`, and hands `visitor` each event crossed and any finishing, in order.
    ///
    /// # Errors
    /// If that makes more than 292 years in all.
    pub fn advance(&mut self, step: Duration, visitor: impl FnMut(Cue<'_>)) -> Result<()> {
        let later = after(self.now, if self.paused { Duration::ZERO } else { step })?;
        self.clock.cross(&self.clip.events, self.now, later, visitor);
        self.step_clock = self.clock;
        self.step_start = self.now;
        self.now = later;
        Ok(())
    }

    /// Stops or resumes playing.
    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    /// Changes the speed. A change of sign reverses it on the spot.
    ///
    /// # Errors
    /// If it is not finite, or past ±1,024.
    pub fn set_speed(&mut self, speed: f32) -> Result<()> {
        check_speed(speed)?;
        self.clock.set_speed(self.now, speed.into());
        Ok(())
    }

    /// Jumps to a clip time, clamped to the played range, and fires nothing. Events at or behind it count as passed.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn seek(&mut self, seconds: f32) -> Result<()> {
        check_finite(&[seconds]).within(|| Place::part("time"))?;
        self.clock.seek(self.now, seconds);
        Ok(())
    }

    /// Goes back to the start of the range with every cycle ahead, and arms the events there again.
    pub fn restart(&mut self) {
        self.clock.restart(self.now);
    }

    /// The clip time in seconds.
    pub fn time(&self) -> f32 {
        self.clock.time_at(self.now)
    }

    /// Whether it has played its last cycle.
    pub fn is_finished(&self) -> bool {
        self.clock.progress(self.now).finished
    }

    /// The record that samples its pose.
    pub fn instance(&self) -> Instance {
        Instance::new(self.clip.rig(), self.clock.clip, self.time())
    }

    /// How the root moved in the last step, from where it was and as it faced. Multiply a placement by it on the right.
    pub fn root_motion(&self) -> Transform {
        let motion = match &self.clip.root_path {
            Some(path) => self.step_clock.motion(path, self.step_start, self.now),
            None => Rigid::IDENTITY,
        };
        motion.into()
    }
}
