//! Finding the phase at which one clip is at the same moment of its gait as another.
//!
//! The clips' *shared* events are those whose names both have. The source lies some part of the way from one shared
//! event to the next, and the target is put that part of the way between its own two. So it has just passed what the
//! source has, and a fade between them neither repeats a footfall nor misses one.

use crate::playback::clock::Clock;
use crate::{Bank, EventId};

/// The phase of `target` that matches where `source` is now, if both repeat for ever and they share an event.
pub(super) fn matching_phase(bank: &Bank, source: &Clock, target: &Clock, now: u64) -> Option<f64> {
    let repeats = |clock: &Clock| clock.legs == 0 && !clock.has(Clock::PING_PONG) && clock.seconds() > 0.0;
    if !repeats(source) || !repeats(target) {
        return None;
    }
    let in_target = |id| events(bank, target).filter(move |&(other, _)| other == id).map(|(_, at)| at);
    let shared = || events(bank, source).filter(|&(id, _)| in_target(id).next().is_some());

    // Events are passed by the clip time, which is coarser than the clock's own phase.
    let phase = phase_of(source, source.time_at(now));
    let (last_id, last) = least(shared(), |&(_, at)| since(at, phase))?;
    let (next_id, next) = least(shared(), |&(_, at)| until(phase, at))?;
    let part = since(last, phase) / (since(last, phase) + until(phase, next));

    let from = least(in_target(last_id), |&at| since(at, last).min(since(last, at)))?;
    let to = least(in_target(next_id), |&at| until(from, at))?;
    Some((from + part * until(from, to)).fract())
}

/// The names and the phases of the events that a clock plays.
fn events(bank: &Bank, clock: &Clock) -> impl Iterator<Item = (EventId, f64)> {
    clock.played_events(bank).iter().map(|event| (event.id(), phase_of(clock, event.time())))
}

fn phase_of(clock: &Clock, time: f32) -> f64 {
    (f64::from(time) - f64::from(clock.start)) / clock.seconds()
}

/// How far round the loop it is from one phase to another: nothing if they are the same.
fn since(from: f64, to: f64) -> f64 {
    (to - from).rem_euclid(1.0)
}

/// The same, but a whole loop if they are the same.
fn until(from: f64, to: f64) -> f64 {
    1.0 - since(to, from)
}

fn least<T>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> f64) -> Option<T> {
    items.min_by(|a, b| key(a).total_cmp(&key(b)))
}
