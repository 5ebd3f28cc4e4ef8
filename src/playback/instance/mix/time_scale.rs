//! Pausing a mix and scaling its time, and bringing it back to the crowd's.

use super::Mix;
use crate::playback::clock::tempo::Tempo;
use crate::playback::fade::Ramp;

impl Mix {
    /// Changes the scale and the pause at an instant.
    pub fn set_tempo(&mut self, instant: u64, scale: f32, is_paused: bool) {
        let tempo = self.tempo().changed(instant, scale, is_paused);
        self.extras.claim().tempo = tempo;
        if scale == 1.0 && !is_paused {
            self.rejoin_crowd(tempo.own, instant);
        }
    }

    /// Has it go on at one crowd's `instant` from where it was at the instant `taken` of another's.
    pub fn resume(&mut self, taken: u64, instant: u64) {
        let tempo = self.tempo().moved(taken, instant);
        self.extras.claim().tempo = tempo;
        if tempo.scale == 1.0 && !tempo.is_paused {
            self.rejoin_crowd(tempo.own_time(instant), instant);
        }
    }

    /// Moves all that it has from its own time `now` to the crowd's, where it is cheaper to play. Times cannot move
    /// back past 0, so a mix that is ahead of the crowd stays as it is if it is in the middle of a fade or an ease.
    fn rejoin_crowd(&mut self, now: u64, instant: u64) {
        if let Some(behind) = instant.checked_sub(now) {
            self.extras.claim().eases.delay(behind);
            for leaf in &mut self.leaves {
                leaf.clock.epoch += behind;
                leaf.ramp.start += behind;
            }
        } else if self.has_stopped_fading_and_easing(now) {
            for leaf in &mut self.leaves {
                leaf.clock.rebase(now);
                leaf.clock.epoch = instant;
                leaf.ramp = Ramp::constant(leaf.ramp.to);
            }
        } else {
            return;
        }
        let extras = self.extras.claim();
        for beat in &mut extras.beats {
            beat.retime(now, instant);
        }
        extras.tempo = Tempo::IN_STEP;
    }

    fn has_stopped_fading_and_easing(&self, now: u64) -> bool {
        let is_easing = self.extras.get().is_some_and(|extras| !extras.eases.is_empty());
        !is_easing && self.leaves.iter().all(|leaf| leaf.ramp.end() <= now)
    }
}
