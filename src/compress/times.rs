//! The times at which a clip's error must be looked at.

use std::collections::BTreeSet;

use glam::DVec4;

use super::source::Source;
use crate::bind::Channel;
use crate::error::{Result, ensure};
use crate::model::search::{ordered, unordered};
use crate::model::track::quantised::SEGMENT_INTERVALS;
use crate::model::track::{dot, normalised};
use crate::{Interpolation, Kind, Track};

/// The encoder keeps some 100 bytes for each node at each key time.
const MOST_POSES: usize = 1 << 23;

/// Samples in an interval: at least and at most so many, and enough that no node is changed by more than this between two.
const STEPS: [f64; 2] = [3.0, 128.0];
const CHANGE_A_STEP: f64 = 0.15;
/// A rotation's change is in radians. A bone or a scale that grows from nothing counts as this many, which gives it ten steps.
/// An error that it multiplies then peaks at most 1% above them.
const CHANGE_OF_GROWING: f64 = 1.5;

/// Every time at which a transform has a key, and the time just before wherever one may jump. There is at least one.
pub(super) fn key_times(source: &Source) -> Result<Vec<f32>> {
    let (mut times, mut seen) = (BTreeSet::from([ordered(0.0)]), BTreeSet::new());
    for (_, bound) in source.tracks.range(..Channel::Weights(0)) {
        let (own, steps) = (bound.track.times(), bound.track.interpolation() == Interpolation::Step);
        if !seen.insert((own.as_ptr(), steps)) {
            continue;
        }
        for (key, &time) in own.iter().enumerate() {
            times.insert(ordered(time));
            let ends_a_piece = key > 0 && (steps || key.is_multiple_of(SEGMENT_INTERVALS));
            if ends_a_piece || own.get(key + 1) == Some(&time) {
                times.insert(ordered(time.next_down()));
            }
        }
        let (count, nodes) = (times.len(), source.rig.nodes().len());
        ensure!(
            count.saturating_mul(nodes) <= MOST_POSES,
            Limit,
            "{count} key times of {nodes} nodes are more than the {MOST_POSES} poses that can be compressed"
        );
    }
    Ok(times.into_iter().map(unordered).collect())
}

/// Even steps from one of those times up to the next, which are closer where the rig changes faster.
pub(super) fn between(source: &Source, start: f32, end: f32) -> impl Iterator<Item = f32> + use<> {
    let (rig, length) = (source.rig, f64::from(end) - f64::from(start));
    let mut changes = vec![0.0; rig.nodes().len()];
    for &node in rig.order() {
        let tracks = Channel::of_node(node).into_iter().filter_map(|channel| source.track(channel));
        let own: f64 = tracks.map(|track| change(track, start, length)).sum();
        changes[node] = rig.nodes()[node].parent().map_or(0.0, |parent| changes[parent]) + own;
    }
    let needed = (changes.into_iter().fold(0.0, f64::max) / CHANGE_A_STEP).ceil().clamp(STEPS[0], STEPS[1]);
    let steps = if end > start.next_up() { needed } else { 1.0 };
    (0..steps as u32).map(move |step| (f64::from(start) + length * f64::from(step) / steps) as f32)
}

/// At most how much a track changes in so many seconds from a time, if no key lies between.
fn change(track: &Track, start: f32, seconds: f64) -> f64 {
    let (key, _) = track.locate(start);
    if track.interval(key) == 0.0 || track.interpolation() == Interpolation::Step {
        return 0.0;
    }
    let (from, to, is_rotation) = (track.value(key), track.value(key + 1), track.kind() == Kind::Quaternion);
    let length = |numbers: &[f32]| dot(numbers, numbers).sqrt();
    let chord = (dot(from, from) - 2.0 * dot(from, to) + dot(to, to)).max(0.0).sqrt();
    let whole = if track.interpolation() == Interpolation::Cubic {
        // A spline's own slope is at most 1.5, and that of each tangent's part at most 1.
        let speed =
            1.5 * chord + track.interval(key) * (length(track.out_tangent(key)) + length(track.in_tangent(key + 1)));
        match is_rotation {
            true => 2.0 * speed / shortest_in(track, key),
            false => CHANGE_OF_GROWING * (speed / length(from).max(length(to))).min(3.0),
        }
    } else if is_rotation {
        let (from, to) = (normalised(from), normalised(to));
        // The turn is a little more than twice the chord.
        2.25 * from.distance(to).min(from.distance(-to))
    } else {
        CHANGE_OF_GROWING * chord / length(from).max(length(to))
    };
    // What stays at nothing has 0 over 0.
    whole.max(0.0) * (seconds / track.interval(key)).min(1.0)
}

/// About the least length of a spline's quaternion in the interval after a key.
fn shortest_in(track: &Track, key: usize) -> f64 {
    const SAMPLES: u32 = 16;
    let at =
        |step| DVec4::from([0, 1, 2, 3].map(|index| track.number(key, f64::from(step) / f64::from(SAMPLES), index)));
    (0..=SAMPLES).map(|step| at(step).length()).fold(f64::MAX, f64::min)
}

/// Whether it is a spline whose quaternion passes so near to nothing that it whips round faster than steps can follow.
pub(super) fn whips(track: &Track) -> bool {
    let is_spline = track.kind() == Kind::Quaternion && track.interpolation() == Interpolation::Cubic;
    let is_too_fast = |key: usize| change(track, track.times()[key], track.interval(key)) > CHANGE_A_STEP * STEPS[1];
    is_spline && (0..track.key_count() - 1).any(is_too_fast)
}
