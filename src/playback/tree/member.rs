//! One clip of a tree in [lockstep](crate::playback::instance::lockstep), with its events and root motion at hand by
//! phase.

use std::sync::Arc;

use glam::DVec3;

use crate::ClipInfo;
use crate::playback::clock::{Clock, PHASE};
use crate::root::Positions;

#[derive(Debug)]
pub(crate) struct Member {
    /// Synchronised and running forwards. Only its clip, range and flags count.
    pub clock: Clock,
    pub info: Arc<ClipInfo>,
    /// The offsets at which its events fire, in order, and then the first again a cycle later.
    cues: Vec<u64>,
    pub has_events: bool,
    /// Whether its root never rotates and is simple to follow. If not, `travel` stands still.
    pub is_straight: bool,
    travel: Positions,
    cycle: DVec3,
    /// The clip time at an offset is `start`, and this many seconds for each unit.
    seconds_per_unit: f64,
    start: f64,
}

/// The offsets that a phase goes between, and how often it wraps on the way.
#[derive(Clone, Copy, Default)]
pub(crate) struct Passage {
    pub from: f64,
    pub to: f64,
    pub wraps: f64,
}

impl Member {
    pub fn new(mut clock: Clock, info: Arc<ClipInfo>) -> Self {
        clock.set(Clock::SYNCHRONISED, true);
        clock.set(Clock::ARMED, false);
        let played = info.events.times.iter().filter(|&time| (clock.start..=clock.end).contains(time));
        // An event at the start fires as the cycle before ends.
        let offset = |&time: &f32| if time == clock.start { PHASE } else { clock.offset_reaching(false, time) };
        let mut cues: Vec<_> = played.map(offset).collect();
        let has_events = !cues.is_empty();
        cues.sort_unstable();
        cues.push(cues.first().map_or(u64::MAX, |first| first + PHASE));

        let straight = info.root_path.as_ref().map(|path| path.straight());
        let is_straight = straight.is_none_or(|travel| travel.is_some());
        let travel = straight.flatten().cloned().unwrap_or_else(Positions::still);
        let start = f64::from(clock.start);
        let cycle = travel.at(clock.end.into()) - travel.at(start);
        Self {
            seconds_per_unit: clock.seconds() / PHASE as f64,
            start,
            cycle,
            travel,
            is_straight,
            clock,
            info,
            cues,
            has_events,
        }
    }

    /// The first offset past this one at which an event fires. It is `u64::MAX` if none ever does.
    #[inline(always)]
    pub fn cue_after(&self, offset: u64) -> u64 {
        self.cues[self.cues.partition_point(|&cue| cue <= offset)]
    }

    /// How far a straight root moves.
    #[inline(always)]
    pub fn translation(&self, passage: &Passage) -> DVec3 {
        let [from, to] = [passage.from, passage.to].map(|offset| self.start + offset * self.seconds_per_unit);
        self.travel.at(to) - self.travel.at(from) + self.cycle * passage.wraps
    }
}
