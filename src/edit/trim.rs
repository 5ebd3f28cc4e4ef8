//! Keeping only some seconds of a clip.

use std::ops::RangeInclusive;

use super::keys::Key;
use crate::error::{Result, Within, ensure};
use crate::{Clip, Track};

/// In seconds. A key this near to an end of the range was meant to be at it, since people write 0.3333 for ten frames.
const AT_THE_END: f32 = 1e-3;

impl Clip {
    /// The part of the clip within a range of seconds, as a clip that starts at 0. Its curves are the same, and it has the
    /// events within the range.
    ///
    /// # Errors
    /// If the range is empty, or does not lie within the clip.
    pub fn trimmed(&self, seconds: RangeInclusive<f32>) -> Result<Self> {
        let ((from, to), duration) = (seconds.into_inner(), self.duration());
        ensure!(
            0.0 <= from && from < to.min(duration) && to <= duration + AT_THE_END,
            OutOfRange at self.place(),
            "{from} to {to} s is not a part of the clip, which runs from 0 to {duration}"
        );
        let to = to.min(duration);
        let tracks: Result<Vec<_>> = self.tracks().iter().map(|track| trimmed(track, from, to)).collect();
        let events = self.events().iter().filter(|event| (from..=to).contains(&event.time()));
        let events = Vec::from_iter(events.map(|event| event.with_time(event.time() - from)));

        let mut clip = self.clone().without_tracks().with_tracks(tracks.within(|| self.place())?);
        clip.events = Default::default();
        clip.is_compressed = false;
        clip.with_events(events)?.with_duration(to - from)
    }
}

fn trimmed(track: &Track, from: f32, to: f32) -> Result<Track> {
    let slack = AT_THE_END.min((to - from) / 4.0);
    let times = track.times();
    let inner = times.partition_point(|&time| time <= from + slack)..times.partition_point(|&time| time < to - slack);
    let (before, after) = (inner.start.checked_sub(1), Some(inner.end).filter(|&key| key < times.len()));

    // Where the track has no key on the far side of an end, its nearest key holds there as it did.
    let at_end = |key: usize, end: f32| {
        let is_at_the_end = (times[key] - end).abs() <= slack;
        if is_at_the_end { Key { time: end, ..track.key(key) } } else { track.key_at(end) }
    };
    let first = before.map(|key| at_end(key, from));
    let last = after.map(|key| at_end(key, to));
    let mut keys = Vec::from_iter(first.into_iter().chain(inner.map(|key| track.key(key))).chain(last));
    for key in &mut keys {
        key.time -= from;
    }
    track.with_keys(&keys)
}
