//! Turning a fit into ordinary tracks.

use std::collections::HashSet;
use std::sync::Arc;

use glam::DQuat;

use super::fit::{Channels, Fit};
use crate::error::Result;
use crate::model::pose::{Pose, Poser};
use crate::{Clip, DefaultValue, Interpolation, Kind, Rig, Target, Track};

/// Keys further apart than this get others between them, since two joints' turns do not add up to one even turn.
const LONGEST_INTERVAL: f32 = 1.0 / 20.0;
/// However long the clip, at most this many keys are added for that.
const MOST_ADDED: usize = 2048;
/// A track that changes by no more than this becomes one key.
const STILL: f32 = 1e-7;

/// When to make keys, for a clip with these tracks: at their own times, unless they have so many different ones that even
/// steps will do. So there are at most a few times as many as the longest track has, and `MOST_ADDED`.
pub(super) fn key_times(tracks: &[&Track]) -> Vec<f32> {
    let longest = tracks.iter().map(|track| track.key_count()).max().unwrap_or(0);
    let (mut times, mut seen) = (Vec::new(), HashSet::new());
    for track in tracks {
        let is_step = track.interpolation() == Interpolation::Step;
        if seen.insert((track.times().as_ptr(), is_step)) {
            times.extend(track.times());
        }
        // A jump needs a key just before it.
        let jumps = (1..track.key_count()).filter(|&key| {
            (is_step || track.times()[key] == track.times()[key - 1]) && track.value(key) != track.value(key - 1)
        });
        times.extend(jumps.map(|key| track.times()[key].next_down()));
    }
    times.sort_by(f32::total_cmp);
    times.dedup();
    let (Some(&start), Some(&end)) = (times.first(), times.last()) else { return vec![0.0] };
    let between = |from: f32, to: f32, steps: usize| {
        (0..steps).map(move |step| from + (to - from) * (step as f32 / steps as f32))
    };
    if times.len() > 4 * longest + MOST_ADDED {
        return between(start, end, 4 * longest + MOST_ADDED).chain([end]).collect();
    }
    let interval = LONGEST_INTERVAL.max((end - start) / MOST_ADDED as f32);
    let steps = |pair: &[f32]| between(pair[0], pair[1], (((pair[1] - pair[0]) / interval).ceil() as usize).max(1));
    let mut filled: Vec<_> = times.windows(2).flat_map(steps).chain([end]).collect();
    filled.sort_by(f32::total_cmp);
    filled
}

/// Fits the source's pose at each time, and makes a translation track for each mover and a rotation track for each joint
/// that turns. `base` is the source's pose that additive layers measure from, unless that is the clip's first keys.
pub(super) fn tracks(
    fit: &Fit<'_>,
    channels: &Channels,
    poser: &Poser<'_>,
    times: Vec<f32>,
    base: Option<&Pose>,
) -> Result<Vec<Track>> {
    let (from, to) = (fit.pair().from, fit.pair().to);
    // A loose joint needs keys to stay with the joint that carries it.
    let is_carried = |node: usize| {
        to.tree.lineage(node).any(|above| channels.turners.contains(&above) || channels.movers.contains(&above))
    };
    let loose = Vec::from_iter((0..to.tree.len()).filter(|&node| to.is_loose(node) && is_carried(node)));
    let movers = Vec::from_iter(channels.movers.iter().chain(&loose).copied());
    let turners = Vec::from_iter(
        (0..to.rig.nodes().len()).filter(|node| channels.turners.contains(node) || loose.contains(node)),
    );

    let local = |pose: &Pose, node: usize| pose.local(node, to.rig.nodes()[node].parent());
    let rotation_of = |pose: &Pose, node: usize| pose.local_rotation(node, to.rig.nodes()[node].parent());
    let mut translations = vec![Vec::with_capacity(3 * times.len()); movers.len()];
    let mut rotations = vec![Vec::<DQuat>::with_capacity(times.len()); turners.len()];
    for &time in &times {
        let pose = fit.pose(&from.pose(poser, time));
        for (&node, keys) in movers.iter().zip(&mut translations) {
            keys.extend(local(&pose, node).0.as_vec3().to_array());
        }
        for (&node, keys) in turners.iter().zip(&mut rotations) {
            // Of a rotation's two quaternions, take the one nearer to the key before.
            let rotation = rotation_of(&pose, node);
            let is_opposed = keys.last().is_some_and(|last| last.dot(rotation) < 0.0);
            keys.push(if is_opposed { -rotation } else { rotation });
        }
    }

    let times: Arc<[f32]> = times.into();
    let base = base.map(|base| fit.pose(base));
    let default = |value: &dyn Fn(&Pose) -> Vec<f32>| {
        base.as_ref().map_or(DefaultValue::FirstKey, |base| DefaultValue::Given(value(base)))
    };
    let mut tracks = Vec::new();
    for (&node, values) in movers.iter().zip(translations) {
        let track = track(Target::Translation(node.into()), Kind::Vec3, &times, values)?;
        tracks.push(track.with_default_value(default(&|base| local(base, node).0.as_vec3().to_array().into()))?);
    }
    for (&node, keys) in turners.iter().zip(rotations) {
        let values = keys.iter().flat_map(|key| key.as_quat().to_array()).collect();
        let track = track(Target::Rotation(node.into()), Kind::Quaternion, &times, values)?;
        tracks.push(track.with_default_value(default(&|base| rotation_of(base, node).as_quat().to_array().into()))?);
    }
    tracks.extend(fit.extra_tracks(poser, &movers));
    Ok(tracks)
}

/// A clip that holds the pose which additive layers measure this one from, unless that is its first keys.
pub(super) fn additive_base(rig: &Rig, poser: &Poser<'_>) -> Result<Option<Clip>> {
    let tracks = Vec::from_iter((0..rig.nodes().len()).flat_map(|node| poser.tracks_of(node)).flatten());
    if tracks.iter().all(|track| track.default_value() == &DefaultValue::FirstKey) {
        return Ok(None);
    }
    let mut held = Vec::new();
    for track in tracks {
        let value = match track.default_value() {
            DefaultValue::FirstKey => track.value(0),
            DefaultValue::Given(value) => value,
            DefaultValue::Rest => continue,
        };
        held.push(Track::new(track.target().clone(), track.kind(), Interpolation::Linear, [0.0], value)?);
    }
    Ok(Some(Clip::new("").with_tracks(held)))
}

/// A linear track of these keys, or of the first alone if all are alike.
pub(super) fn track(target: Target, kind: Kind, times: &Arc<[f32]>, values: Vec<f32>) -> Result<Track> {
    let first = &values[..kind.width()];
    let is_like_first = |key: &[f32]| key.iter().zip(first).all(|(a, b)| (a - b).abs() <= STILL * b.abs().max(1.0));
    if values.chunks(first.len()).all(is_like_first) {
        return Track::new(target, kind, Interpolation::Linear, [0.0], first);
    }
    Track::new(target, kind, Interpolation::Linear, times.clone(), values)
}
