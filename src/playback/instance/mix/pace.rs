//! How fast a synchronised group goes.

use super::ease::Eases;
use crate::playback::clock::{PHASE, phase_rate};
use crate::playback::leaf::Leaf;
use crate::playback::tree::compiled::{CompiledTree, Group, Values};
use crate::playback::tree::markers::Markers;

/// All that decides a group's rates at one time.
pub(super) struct Pace<'a> {
    pub tree: &'a CompiledTree,
    pub group: &'a Group,
    pub eases: &'a Eases,
    /// The values that the parameters have, or are being eased to.
    pub targets: &'a [f32],
    /// Of the motion as a whole.
    pub speed: f32,
    pub now: u64,
}

impl Pace<'_> {
    /// The pace of the group's whole cycle. It is negative if the motion plays backwards.
    pub fn legs_per_second(&self) -> f64 {
        f64::from(self.speed) / self.tree.cycle(self.group, self.values())
    }

    /// The first member's rate over the stretch that ends at a marker. The stretch lasts as long as the members' own,
    /// blended.
    pub fn rate_towards(&self, markers: &Markers, marker: usize, backward: bool) -> u64 {
        let fraction_of = |member| markers.stretch(member, marker, backward) as f64 / PHASE as f64;
        let seconds = self.tree.blended_seconds(self.group, self.values(), fraction_of);
        let stretches_per_second = f64::from(self.speed.abs()) / seconds;
        phase_rate(fraction_of(0) * stretches_per_second)
    }

    /// How long that stretch takes, unless the group stands still.
    pub fn stretch_nanoseconds(&self, markers: &Markers, marker: usize, backward: bool) -> Option<u64> {
        let rate = self.rate_towards(markers, marker, backward);
        (rate > 0).then(|| markers.stretch(0, marker, backward).div_ceil(rate))
    }

    /// The parameters that rates are set by. Through a piece of an ease, they are those at its middle.
    fn values(&self) -> impl Values {
        let Self { eases, targets, now, .. } = *self;
        let middle = eases.piece.map_or(now, |piece| piece.start.midpoint(piece.end()));
        move |index| eases.value(targets, index, middle)
    }
}

/// Gives all of a group's members one pace.
#[inline]
pub(super) fn pace_evenly(members: &mut [Leaf], legs_per_second: f64, now: u64) {
    for leaf in members {
        leaf.clock.set_speed(now, legs_per_second);
    }
}
