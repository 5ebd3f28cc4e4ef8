//! Which events a clock crosses, and when it next will.

use std::ops::Range;

use super::{Clock, Progress};
use crate::model::event::Events;
use crate::playback::Cue;
use crate::{Bank, Event, EventId};

impl Events {
    /// The index of the first event at or after `time`.
    #[inline]
    fn first_from(&self, time: f32) -> usize {
        self.first_after(time.next_down())
    }

    #[inline]
    fn at(&self, time: f32) -> Range<usize> {
        self.first_from(time)..self.first_after(time)
    }
}

impl Clock {
    /// The events of its clip that lie in the played range.
    pub fn played_events<'a>(&self, bank: &'a Bank) -> &'a [Event] {
        let events = &bank.0.infos[self.clip.index()].events;
        &events.events[events.first_from(self.start)..events.first_after(self.end)]
    }

    /// The most cues that it can cross at once: each event on both sides of a wrap or a turn, and its finishing.
    #[inline]
    pub fn most_cues(&self, bank: &Bank) -> usize {
        2 * bank.0.infos[self.clip.index()].events.times.len() + 1
    }

    /// Whether it plays an event with this name, in a direction in which that fires.
    pub fn can_fire(&self, bank: &Bank, id: EventId) -> bool {
        let fires = self.has(Self::PING_PONG) || self.fires(self.has(Self::BACKWARD));
        fires && self.played_events(bank).iter().any(|event| event.id() == id)
    }

    #[inline]
    fn fires(&self, backward: bool) -> bool {
        !backward || self.has(Self::REVERSE_EVENTS)
    }

    /// The events that fire within one leg, as the clip time goes from `from` to `to`.
    #[inline]
    fn passed(&self, events: &Events, backward: bool, from: f32, to: f32) -> Range<usize> {
        if !backward {
            events.first_after(from)..events.first_after(to)
        } else if self.fires(backward) {
            events.first_from(to)..events.first_from(from)
        } else if self.has(Self::PING_PONG) && to == self.start && from != to {
            events.at(to)
        } else {
            0..0
        }
    }

    /// The events that fire as a leg follows another. Ping-pong has fired those at its end already.
    #[inline]
    fn entered(&self, events: &Events, backward: bool) -> Range<usize> {
        if !self.has(Self::PING_PONG) && self.fires(backward) { events.at(self.ends(backward).0) } else { 0..0 }
    }

    /// Visits all that happens after the instant `from`, up to and including `to`.
    #[inline]
    pub fn cross<'a>(&self, events: &'a Events, from: u64, to: u64, mut visit: impl FnMut(Cue<'a>)) {
        let (first, last) = (self.progress(from), self.progress(to));
        if first.finished || self.rate == 0 || from == to {
            return;
        }
        // Visits some events in the order of play, and says whether there were any.
        let mut fire = |backward: bool, indices: Range<usize>| {
            for step in 0..indices.len() {
                let index = if backward { indices.end - 1 - step } else { indices.start + step };
                visit(Cue::Event { index, event: &events.events[index] });
            }
            !indices.is_empty()
        };
        let mut leg = first.leg;
        let mut time = self.time(first);
        let mut backward = self.is_backward(leg);
        if self.has(Self::ARMED) && from == self.epoch && self.fires(backward) {
            fire(backward, events.at(time));
        }
        let mut silent_legs = 0;
        while leg < last.leg {
            let mut fired = fire(backward, self.passed(events, backward, time, self.ends(backward).1));
            // After a whole leg each way without an event, none will come.
            leg = if silent_legs >= 3 { last.leg } else { leg + 1 };
            backward = self.is_backward(leg);
            time = self.ends(backward).0;
            fired |= fire(backward, self.entered(events, backward));
            silent_legs = if fired { 0 } else { silent_legs + 1 };
        }
        fire(backward, self.passed(events, backward, time, self.time(last)));
        if last.finished {
            visit(Cue::Finished);
        }
    }

    /// The first instant after `now` at which [`cross`](Self::cross) will visit anything.
    #[inline]
    pub fn next_due(&self, events: &Events, now: u64) -> Option<u64> {
        self.instant_after(now, self.distance_to_cue(events, self.progress(now), now)?)
    }

    /// How far it has to go for that from `progress`, which is where it is at `now`. Its rate makes no difference.
    #[inline]
    pub fn distance_to_cue(&self, events: &Events, progress: Progress, now: u64) -> Option<u128> {
        if progress.finished {
            return None;
        }
        let length = u128::from(self.leg_length());
        let mut time = self.time(progress);
        // The distance to a point that lies this far from the start of the present leg.
        let until = |travelled: u128| Some(travelled.saturating_sub(progress.offset.into()));
        if self.is_armed_at(now) && !events.at(time).is_empty() {
            return Some(0);
        }
        let legs_left = (self.legs > 0).then(|| u64::from(self.legs) - progress.leg);
        // The rest of this leg and a whole one each way hold every event that can fire.
        let legs_to_search = if length == 0 { 0 } else { legs_left.unwrap_or(3).min(3) };
        for ahead in 0..legs_to_search {
            let backward = self.is_backward(progress.leg + ahead);
            let (near, far) = self.ends(backward);
            if ahead > 0 {
                time = near;
                if !self.entered(events, backward).is_empty() {
                    return until(u128::from(ahead) * length);
                }
            }
            let mut passed = self.passed(events, backward, time, far);
            let first_passed = if backward { passed.next_back() } else { passed.next() };
            if let Some(index) = first_passed {
                let offset = self.offset_reaching(backward, events.times[index]);
                return until(u128::from(ahead) * length + u128::from(offset));
            }
        }
        until(u128::from(legs_left?) * length)
    }
}
