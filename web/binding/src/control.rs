//! Saying what instances play, and asking them.

use throng::playback::{Fade, InstanceId, Looping, Motion, Overlay, Play, Spread};
use throng::{ClipId, ErrorKind};
use wasm_bindgen::prelude::*;

use crate::crowd::{Crowd, duration, fade};
use crate::{Result, fail};

/// three.js's constants.
const LOOP_ONCE: f64 = 2200.0;
const LOOP_REPEAT: f64 = 2201.0;
const LOOP_PING_PONG: f64 = 2202.0;

#[wasm_bindgen]
extern "C" {
    /// The package's `PlayOptions`, `SpawnOptions` and `OverlayOptions`. Each field may be missing.
    #[wasm_bindgen(typescript_type = "object")]
    pub type Options;
    #[wasm_bindgen(method, getter, js_name = "loop")]
    fn looping(this: &Options) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn repetitions(this: &Options) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn speed(this: &Options) -> Option<f32>;
    #[wasm_bindgen(method, getter)]
    fn phase(this: &Options) -> Option<f32>;
    #[wasm_bindgen(method, getter)]
    fn fade(this: &Options) -> Option<f64>;
    #[wasm_bindgen(method, getter, js_name = inPhase)]
    fn in_phase(this: &Options) -> Option<bool>;
    #[wasm_bindgen(method, getter)]
    fn spread(this: &Options) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn queue(this: &Options) -> Option<bool>;
    #[wasm_bindgen(method, getter)]
    fn mask(this: &Options) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn additive(this: &Options) -> Option<bool>;
    #[wasm_bindgen(method, getter)]
    fn weight(this: &Options) -> Option<f32>;
}

impl Options {
    fn play(&self, clip: ClipId) -> Result<Play> {
        let times = match self.repetitions() {
            None | Some(f64::INFINITY) => None,
            Some(count) if count >= 1.0 && f64::from(count as u32) == count => Some(count as u32),
            Some(count) => return fail(ErrorKind::OutOfRange, format_args!("a clip cannot have {count} repetitions")),
        };
        let looping = match self.looping().unwrap_or(LOOP_REPEAT) {
            LOOP_ONCE => Looping::Once,
            LOOP_REPEAT => times.map_or(Looping::Repeat, Looping::RepeatTimes),
            LOOP_PING_PONG => times.map_or(Looping::PingPong, Looping::PingPongTimes),
            _ => return fail(ErrorKind::OutOfRange, "`loop` is three.js's LoopOnce, LoopRepeat or LoopPingPong"),
        };
        Ok(Play::new(clip).looping(looping).speed(self.speed().unwrap_or(1.0)))
    }

    fn checked_fade(&self) -> Result<Fade> {
        fade(self.fade().unwrap_or(0.0))
    }

    fn checked_phase(&self) -> Result<Option<f32>> {
        match self.phase() {
            Some(phase) if !(0.0..=1.0).contains(&phase) => {
                fail(ErrorKind::OutOfRange, format_args!("the phase is {phase}, and must be from 0 to 1"))
            }
            phase => Ok(phase),
        }
    }
}

#[wasm_bindgen]
impl Crowd {
    pub fn spawn(&mut self, motion: &str, options: &Options) -> Result<usize> {
        let (motion, phase) = (self.motion(motion, options)?, options.checked_phase()?);
        let handle = self.admit(motion)?;
        if let Some(phase) = phase {
            self.playback.seek_phase(handle, phase)?;
        }
        Ok(handle.slot())
    }

    pub fn play(&mut self, ids: &[f64], motion: &str, options: &Options) -> Result {
        let (handles, motion, fade) = (self.handles(ids)?, self.motion(motion, options)?, options.checked_fade()?);
        let (phase, spread) = (options.checked_phase()?, options.spread());
        let (is_queued, is_in_phase) = (options.queue() == Some(true), options.in_phase() == Some(true));
        if [phase.is_some(), spread.is_some(), is_queued, is_in_phase].into_iter().filter(|&is_given| is_given).count()
            > 1
        {
            return fail(
                ErrorKind::Conflict,
                "`phase`, `inPhase`, `spread` and `queue` each say how it starts, so give only one",
            );
        }
        if let Some(seconds) = spread {
            return Ok(self.playback.fade_many(
                &handles,
                motion,
                fade,
                Spread::new(duration("the spread", seconds)?),
            )?);
        }
        for handle in handles {
            if is_queued {
                self.playback.queue(handle, motion.clone(), fade)?;
            } else if is_in_phase {
                self.playback.fade_in_phase(handle, motion.clone(), fade)?;
            } else {
                self.playback.fade_to(handle, motion.clone(), fade)?;
            }
            if let Some(phase) = phase {
                self.playback.seek_phase(handle, phase)?;
            }
        }
        Ok(())
    }

    pub fn set_overlay(&mut self, ids: &[f64], channel: f64, clip: &str, options: &Options) -> Result {
        let (play, fade) = (options.play(self.repertoire.clip(clip)?)?, options.checked_fade()?);
        let mask = options.mask().map(|name| self.repertoire.mask(&name)).transpose()?;
        let mut overlay = match (options.additive() == Some(true), mask) {
            (true, None) => Overlay::additive(play),
            (true, Some(mask)) => Overlay::additive(play).mask(mask),
            (false, Some(mask)) => Overlay::masked(play, mask),
            (false, None) => return fail(ErrorKind::Conflict, "an overlay needs a `mask`, or to be `additive`"),
        };
        overlay = overlay.weight(options.weight().unwrap_or(1.0));
        if options.looping() == Some(LOOP_ONCE) || options.repetitions().is_some_and(f64::is_finite) {
            overlay = overlay.one_shot(fade);
        }
        let channel = checked_channel(channel)?;
        self.change(ids, |playback, handle| playback.set_overlay(handle, channel, overlay, fade))
    }

    /// An instance that has none on that channel is left as it is.
    pub fn remove_overlay(&mut self, ids: &[f64], channel: f64, seconds: f64) -> Result {
        let (channel, fade) = (checked_channel(channel)?, fade(seconds)?);
        self.change(ids, |playback, handle| {
            let has_one = playback.overlays(handle)?.any(|overlay| overlay.channel == channel);
            if has_one { playback.remove_overlay(handle, channel, fade) } else { Ok(()) }
        })
    }

    pub fn set_parameters(&mut self, ids: &[f64], name: &str, values: &[f32], seconds: f64) -> Result {
        let handles = self.handles(ids)?;
        Ok(self.playback.set_parameters(name, &handles, values, fade(seconds)?)?)
    }

    pub fn trigger(&mut self, ids: &[f64], name: &str, spread: Option<f64>) -> Result {
        let spread =
            spread.map(|seconds| duration("the spread", seconds)).transpose()?.map_or(Spread::NONE, Spread::new);
        let handles = self.handles(ids)?;
        Ok(self.playback.trigger_many(&handles, name, spread)?)
    }

    pub fn go_to(&mut self, ids: &[f64], state: &str, seconds: f64) -> Result {
        let fade = fade(seconds)?;
        for handle in self.handles(ids)? {
            if !self.playback.machine(handle)?.is_some_and(|machine| machine.state_names().any(|name| name == state)) {
                let id = handle.slot();
                return fail(
                    ErrorKind::UnknownState,
                    format_args!("instance {id} runs no machine with a state {state:?}"),
                );
            }
        }
        self.change(ids, |playback, handle| playback.go_to(handle, state, fade))
    }

    pub fn set_time_scale(&mut self, ids: &[f64], scale: f32) -> Result {
        self.change(ids, |playback, handle| playback.set_time_scale(handle, scale))
    }

    pub fn set_paused(&mut self, ids: &[f64], is_paused: bool) -> Result {
        self.change(ids, |playback, handle| playback.set_paused(handle, is_paused))
    }

    pub fn seek(&mut self, ids: &[f64], seconds: f32) -> Result {
        self.change(ids, |playback, handle| playback.seek(handle, seconds))
    }

    pub fn parameter(&self, id: f64, name: &str) -> Result<f32> {
        Ok(self.playback.parameter(self.handle(id)?, name)?)
    }

    pub fn state(&self, id: f64) -> Result<Option<String>> {
        Ok(self.playback.state(self.handle(id)?)?.map(String::from))
    }

    pub fn clip(&self, id: f64) -> Result<String> {
        Ok(self.repertoire.bank.clip(self.playback.clip(self.handle(id)?)?)?.name().into())
    }

    pub fn time(&self, id: f64) -> Result<f32> {
        Ok(self.playback.clip_time(self.handle(id)?)?)
    }
}

impl Crowd {
    fn motion(&self, name: &str, options: &Options) -> Result<Motion> {
        let has_settings = options.looping().is_some() || options.repetitions().is_some() || options.speed().is_some();
        match self.repertoire.motion(name)? {
            Motion::Clip(_) if has_settings => Ok(options.play(self.repertoire.clip(name)?)?.into()),
            _ if has_settings => fail(
                ErrorKind::Conflict,
                format_args!(
                    "{name:?} is no clip, so its document sets its speed and its looping; `setTimeScale` changes its pace"
                ),
            ),
            motion => Ok(motion.clone()),
        }
    }

    /// Makes one change to each, if all of the ids are good.
    pub(crate) fn change(
        &mut self,
        ids: &[f64],
        change: impl Fn(&mut throng::playback::Crowd, InstanceId) -> throng::Result<()>,
    ) -> Result {
        for handle in self.handles(ids)? {
            change(&mut self.playback, handle)?;
        }
        Ok(())
    }
}

fn checked_channel(channel: f64) -> Result<u8> {
    if f64::from(channel as u8) != channel {
        return fail(ErrorKind::OutOfRange, format_args!("the channel is {channel}, and must be from 0 to 255"));
    }
    Ok(channel as u8)
}
