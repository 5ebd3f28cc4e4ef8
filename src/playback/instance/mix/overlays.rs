//! The overlays on an instance's channels.

use super::Mix;
use crate::error::{Place, Result, Within, error};
use crate::model::track::check_finite;
use crate::playback::fade::Ramp;
use crate::playback::leaf::{Leaf, Role, Stay};
use crate::playback::{Fade, Overlay};
use crate::{Bank, RigId};

impl Mix {
    /// Each channel that has a present overlay, in order, with its leaf.
    pub fn overlays(&self) -> impl Iterator<Item = (u8, &Leaf)> {
        self.leaves.iter().filter_map(|leaf| match leaf.role {
            Role::Overlay(channel, Stay::Staying) => Some((channel, leaf)),
            _ => None,
        })
    }

    /// The index of a channel's present overlay.
    pub(super) fn overlay(&self, channel: u8) -> Option<usize> {
        self.leaves.iter().position(|leaf| leaf.role == Role::Overlay(channel, Stay::Staying))
    }

    pub fn set_overlay(
        &mut self,
        bank: &Bank,
        rig: RigId,
        channel: u8,
        overlay: &Overlay,
        now: u64,
        fade: Fade,
    ) -> Result<()> {
        self.remove_overlay(channel, now, fade);
        let ramp = Ramp::new(0.0, checked_weight(overlay.weight)?, now, fade);
        let mut leaf = Leaf::start(bank, rig, &overlay.play, overlay.mask, now)?;
        leaf.role = Role::Overlay(channel, Stay::Staying);
        leaf.ramp = ramp;
        leaf.additive = overlay.additive;
        self.insert(leaf);
        if let Some(fade_out) = overlay.one_shot {
            self.extras.claim().one_shots.push((channel, fade_out));
        }
        Ok(())
    }

    pub fn set_overlay_weight(&mut self, channel: u8, weight: f32, now: u64, fade: Fade) -> Result<()> {
        let missing = || error!(UnknownOverlay, "the instance has no overlay on channel {channel}");
        let index = self.overlay(channel).ok_or_else(missing)?;
        let ramp = &mut self.leaves[index].ramp;
        *ramp = Ramp::new(ramp.at(now), checked_weight(weight)?, now, fade);
        Ok(())
    }

    pub fn remove_overlay(&mut self, channel: u8, now: u64, fade: Fade) {
        if let Some(index) = self.overlay(channel) {
            for earlier in self.leaves[..index].iter_mut().filter(|leaf| leaf.channel() == Some(channel)) {
                earlier.grow_older();
            }
            self.leaves[index].leave(Role::Overlay(channel, Stay::Leaving), now, None, fade);
        }
        if let Some(extras) = self.extras.get_mut() {
            extras.one_shots.retain(|&(other, _)| other != channel);
        }
    }
}

fn checked_weight(weight: f32) -> Result<f32> {
    check_finite(&[weight]).within(|| Place::part("weight"))?;
    Ok(weight.clamp(0.0, 1.0))
}
