//! One playing clip of an instance.

pub(super) mod firing;
pub(crate) mod moment;
pub(crate) mod piece;

use piece::Piece;

use super::clock::Clock;
use super::fade::Ramp;
use super::{Fade, Play};
use crate::error::Result;
use crate::model::event::Events;
use crate::sampling::validation::Catalogue;
use crate::{Bank, MaskId, RigId};

/// In the order that a mix stores its leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Outgoing,
    Current,
    /// By channel. One that is being removed or replaced comes before the channel's present one.
    Overlay(u8, Stay),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stay {
    Leaving,
    Staying,
}

/// A leaf of an instance's blend tree, a clip that is fading out, or an overlay. Its share of the pose is its weight
/// times its ramp.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub clock: Clock,
    pub ramp: Ramp,
    /// At the start and the end of the instance's [`Piece`]. They are the same if it has none.
    pub weights: [f32; 2],
    pub mask: Option<MaskId>,
    pub role: Role,
    pub additive: bool,
    /// Its tier in its tree.
    pub tier: u8,
    /// The number of its synchronised group in its tree.
    pub group: Option<u8>,
    /// How many fades have started since it came in, in the motion or on its channel.
    pub age: u8,
    /// The offset of its next event, if that is known. It spares a search when only the rate changes.
    cue: u64,
}

const UNKNOWN: u64 = u64::MAX;
/// It loops for ever and has no event.
const SILENT: u64 = u64::MAX - 1;

static NO_EVENTS: Events = Events { times: Vec::new(), events: Vec::new() };

impl Leaf {
    #[inline]
    pub fn alone(clock: Clock) -> Self {
        Self {
            clock,
            ramp: Ramp::constant(1.0),
            weights: [1.0; 2],
            mask: None,
            role: Role::Current,
            additive: false,
            tier: 0,
            group: None,
            age: 0,
            cue: UNKNOWN,
        }
    }

    /// Checks a clip and its mask, and starts it.
    pub fn start(bank: &Bank, rig: RigId, play: &Play, mask: Option<MaskId>, now: u64) -> Result<Self> {
        bank.0.check_clip(rig, play.clip)?;
        if let Some(mask) = mask {
            bank.0.check_mask(rig, mask)?;
        }
        Ok(Self { mask, ..Self::alone(Clock::new(bank, play, now)?) })
    }

    #[inline]
    pub fn weight(&self, now: u64, piece: Option<&Piece>) -> f32 {
        let [first, last] = self.weights;
        match piece {
            Some(piece) if first != last => {
                let parts = piece.parts(now);
                (f64::from(first) * parts[0] + f64::from(last) * parts[1]) as f32
            }
            _ => first,
        }
    }

    #[inline]
    pub fn share(&self, now: u64, piece: Option<&Piece>) -> f32 {
        self.weight(now, piece) * self.ramp.at(now)
    }

    /// Its weights at both ends of the piece, added. Leaves are ranked by this for as long as the piece lasts.
    #[inline]
    pub fn summed_weights(&self) -> f32 {
        self.weights[0] + self.weights[1]
    }

    pub fn is_finished(&self, now: u64) -> bool {
        self.clock.progress(now).finished
    }

    /// Whether it has a share now, or will without any change.
    #[inline]
    pub fn is_active(&self, now: u64) -> bool {
        self.summed_weights() > 0.0 && !self.ramp.is_spent(now)
    }

    #[inline]
    pub fn is_plain(&self) -> bool {
        !self.additive && self.mask.is_none()
    }

    #[inline]
    pub fn is_leaving(&self) -> bool {
        matches!(self.role, Role::Outgoing | Role::Overlay(_, Stay::Leaving))
    }

    #[inline]
    pub fn channel(&self) -> Option<u8> {
        if let Role::Overlay(channel, _) = self.role { Some(channel) } else { None }
    }

    /// Masked leaves with the same mask and the same number here stand in for one another, and so blend among
    /// themselves first: those of one channel, or of one tier in the motion and what it fades from.
    pub fn blend_set(&self) -> u32 {
        self.channel().map_or(self.tier.into(), |channel| 1 << u8::BITS | u32::from(channel))
    }

    pub fn blends_with(&self, other: &Self) -> bool {
        let overrides = self.mask.is_some() && !self.additive && !other.additive;
        overrides && self.mask == other.mask && self.blend_set() == other.blend_set()
    }

    /// Freezes its share, and fades that out.
    pub fn leave(&mut self, role: Role, now: u64, piece: Option<&Piece>, fade: Fade) {
        self.weights = [self.share(now, piece); 2];
        self.ramp = Ramp::new(1.0, 0.0, now, fade);
        self.role = role;
        self.grow_older();
    }

    pub fn grow_older(&mut self) {
        self.age = self.age.saturating_add(1);
    }

    /// To be called whenever its clock has jumped, reversed or passed a cue.
    #[inline]
    pub fn forget_cue(&mut self) {
        self.cue = UNKNOWN;
    }

    /// Whether it has anything to report after `now`. An overlay at no weight still has its finishing.
    #[inline]
    fn is_watched(&self, now: u64) -> bool {
        self.is_active(now) || matches!(self.role, Role::Overlay(_, Stay::Staying))
    }

    /// Whether it may cross anything after `from`, up to and including `to`.
    #[inline]
    pub fn may_cross(&self, from: u64, to: u64) -> bool {
        self.is_watched(from)
            && match self.cue {
                UNKNOWN => true,
                SILENT => false,
                _ => self.distance_to_known_cue(from) <= u128::from(to - from) * u128::from(self.clock.rate),
            }
    }

    #[inline]
    fn distance_to_known_cue(&self, now: u64) -> u128 {
        let offset = self.clock.progress(now).offset;
        let is_in_this_leg = self.cue > offset;
        let distance = if is_in_this_leg { self.cue - offset } else { self.cue + self.clock.leg_length() - offset };
        distance.into()
    }

    /// The first instant after `now` at which it crosses an event or finishes.
    #[inline]
    pub fn next_due(&mut self, bank: &Bank, now: u64) -> Option<u64> {
        if !self.is_watched(now) {
            self.cue = UNKNOWN;
            return None;
        }
        let distance = match self.cue {
            UNKNOWN => self.find_cue(bank, now)?,
            SILENT => return None,
            _ => self.distance_to_known_cue(now),
        };
        self.clock.instant_after(now, distance)
    }

    fn find_cue(&mut self, bank: &Bank, now: u64) -> Option<u128> {
        let clock = &self.clock;
        let events = if self.is_active(now) { &bank.0.infos[clock.clip.index()].events } else { &NO_EVENTS };
        let progress = clock.progress(now);
        let length = clock.leg_length();
        let distance = clock.distance_to_cue(events, progress, now);
        // Only where every leg is alike does an offset say where a cue is.
        if clock.legs == 0 && !clock.has(Clock::PING_PONG) && progress.offset < length {
            self.cue = match distance.map(u64::try_from) {
                None => SILENT,
                Some(Ok(distance)) if (1..=length).contains(&distance) => (progress.offset + distance) % length,
                Some(_) => UNKNOWN,
            };
        }
        distance
    }
}

/// Leaves in the order of their layers: the plain ones first.
#[inline]
pub(super) fn in_layer_order(leaves: &[Leaf]) -> impl Iterator<Item = &Leaf> {
    leaves.iter().filter(|leaf| leaf.is_plain()).chain(leaves.iter().filter(|leaf| !leaf.is_plain()))
}

/// The motion's clip or, in a tree, the first of those with the largest weight.
pub(super) fn leader(leaves: &[Leaf], weight: impl Fn(&Leaf) -> f32) -> Option<&Leaf> {
    let current = leaves.iter().rev().filter(|leaf| leaf.role == Role::Current && leaf.is_plain());
    current.max_by(|a, b| weight(a).total_cmp(&weight(b)))
}
