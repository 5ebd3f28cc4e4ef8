//! Keeping the instances that get one order out of step.

use std::time::Duration;

use super::clock::END_OF_TIME;

/// How far apart the instances that get one order are to be in following it.
///
/// Each has a delay and a phase of its own, which come from its handle and the crowd's clock. So they are the same in a replay, and
/// in whatever order the instances are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "import", derive(serde::Serialize, serde::Deserialize))]
#[must_use]
pub struct Spread {
    longest_delay: Duration,
    phases: f32,
}

impl Spread {
    /// All follow it at once, and from the start of their clips.
    pub const NONE: Self = Self { longest_delay: Duration::ZERO, phases: 0.0 };

    /// Each waits for up to this long. If it then starts a motion that loops for ever, it starts anywhere in the cycle.
    pub fn new(longest_delay: Duration) -> Self {
        Self { longest_delay, phases: 1.0 }
    }

    /// Has loops start within this much of their cycle, from 0 to 1.
    pub fn phases(self, fraction: f32) -> Self {
        Self { phases: fraction, ..self }
    }

    /// One instance's nanoseconds of delay, and its phase.
    pub(super) fn draw(&self, handle: u64, instant: u64) -> (u64, f32) {
        const PHASE_BITS: u32 = f32::MANTISSA_DIGITS;
        let for_delay = scrambled(scrambled(handle) ^ instant);
        let longest = self.longest_delay.as_nanos().min((END_OF_TIME - 1).into());
        let delay = (u128::from(for_delay) * longest) >> u64::BITS;
        let fraction = (scrambled(for_delay) >> (u64::BITS - PHASE_BITS)) as f32 / (1 << PHASE_BITS) as f32;
        (delay as u64, if self.phases > 0.0 { fraction * self.phases.min(1.0) } else { 0.0 })
    }
}

/// One step of SplitMix64, in which each bit of the number changes about half of the result's.
fn scrambled(number: u64) -> u64 {
    let mut bits = number.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
