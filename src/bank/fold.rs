//! Deciding which tracks are constant, within a bound on what that may cost the final pose.

use std::collections::HashMap;

use crate::bind::{BoundTracks, Channel};
use crate::model::track::{dot, normalised};
use crate::{Interpolation, Kind, Rig, Track, Transform};

/// How far a folded track's keys may be from the constant, relative to the larger of 1 and their size.
pub(crate) const LOCAL_TOLERANCE: f64 = 1e-6;

/// How far all folding together may move a node, relative to the rig's longest chain of bones at rest.
pub(crate) const MODEL_TOLERANCE: f64 = 5e-6;

/// What stands in for a folded track.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fold {
    Rest,
    FirstKey,
}

pub(super) fn folds(rig: &Rig, rest: &RestBones, tracks: &BoundTracks) -> HashMap<Channel, Fold> {
    let mut folds = HashMap::new();
    let bones = rest.grown_by(tracks);
    let extents = Extents::new(rig, &bones);
    // Each chain of nodes shares one budget, spent from the root down.
    let mut budgets = vec![MODEL_TOLERANCE * rest.size; rig.nodes().len()];
    for &node in rig.order() {
        let mut budget = rig.nodes()[node].parent().map_or(budgets[node], |parent| budgets[parent]);
        for channel in Channel::of_node(node).into_iter().filter(|_| bones[node].has_tracks) {
            let Some(bound) = tracks.get(&channel) else { continue };
            let size = largest(bound.track.value(0));
            // The distance that the furthest node below moves for each unit of deviation.
            let (allowed, lever) = match channel {
                Channel::Translation(_) => (size.max(1.0), 3f64.sqrt() * extents.scales_above[node]),
                Channel::Rotation(_) => (1.0, 4.0 * extents.reaches[node]),
                _ => (size, extents.reaches[node] / size.max(f64::MIN_POSITIVE)),
            };
            let cost = |deviation: f64| if deviation == 0.0 { 0.0 } else { deviation * lever };
            let affordable = |deviation| deviation <= LOCAL_TOLERANCE * allowed && cost(deviation) <= budget;
            if let Some((fold, deviation)) = choose(&bound.track, channel.rest(rig), affordable) {
                folds.insert(channel, fold);
                budget -= cost(deviation);
            }
        }
        budgets[node] = budget;
    }
    // Nothing says what a weight or a property is multiplied by, so they fold only when exactly constant.
    for (&channel, bound) in tracks.range(Channel::Weights(0)..) {
        folds.extend(exactly(&bound.track, channel.rest(rig)).map(|fold| (channel, fold)));
    }
    folds
}

/// What can stand in for a track at no cost.
pub(super) fn exactly(track: &Track, rest: &[f32]) -> Option<Fold> {
    if track.key_count() == 1 {
        return Some(if track.value(0) == rest { Fold::Rest } else { Fold::FirstKey });
    }
    choose(track, rest, |deviation| deviation == 0.0).map(|(fold, _)| fold)
}

fn choose(track: &Track, rest: &[f32], affordable: impl Fn(f64) -> bool) -> Option<(Fold, f64)> {
    let cubic = track.interpolation() == Interpolation::Cubic;
    let bends = |key| largest(track.out_tangent(key - 1)) + largest(track.in_tangent(key)) != 0.0;
    let rotates = track.kind() == Kind::Quaternion;
    // A spline from q to -q passes through every other rotation, so its keys must be equal as stored.
    let swings = |key| rotates && track.value(key) != track.value(0);
    if track.is_compressed() || cubic && (1..track.key_count()).any(|key| bends(key) || swings(key)) {
        return None;
    }
    let deviation = |constant: &[f32]| {
        (0..track.key_count()).try_fold(0.0, |worst: f64, key| {
            let worst = worst.max(distance(rotates, track.value(key), constant));
            affordable(worst).then_some(worst)
        })
    };
    [(Fold::Rest, rest), (Fold::FirstKey, track.value(0))]
        .into_iter()
        .find_map(|(fold, at)| Some((fold, deviation(at)?)))
}

fn distance(rotates: bool, a: &[f32], b: &[f32]) -> f64 {
    if rotates {
        let (a, b) = (normalised(a), normalised(b));
        return (a - b).abs().max_element().min((a + b).abs().max_element());
    }
    a.iter().zip(b).map(|(&a, &b)| (f64::from(a) - f64::from(b)).abs()).fold(0.0, f64::max)
}

fn largest(numbers: &[f32]) -> f64 {
    numbers.iter().fold(0.0, |largest: f32, number| largest.max(number.abs())).into()
}

fn length(offset: &[f32]) -> f64 {
    dot(offset, offset).sqrt()
}

/// The most that a node scales by, and the furthest that it is from its parent.
#[derive(Clone, Copy, Debug)]
struct Bone {
    scale: f64,
    length: f64,
    has_tracks: bool,
}

/// What folding needs of a rig's rest pose. It is measured once, since a large rig may have many clips of few tracks.
#[derive(Clone, Debug)]
pub(super) struct RestBones {
    bones: Vec<Bone>,
    /// The longest chain from the origin.
    size: f64,
}

impl RestBones {
    pub fn new(rig: &Rig) -> Self {
        let bone = |rest: Transform| Bone {
            scale: largest(&rest.scale),
            length: length(&rest.translation),
            has_tracks: false,
        };
        let bones = Vec::from_iter(rig.nodes().iter().map(|node| bone(node.rest())));
        Self { size: Extents::new(rig, &bones).size, bones }
    }

    /// The bones over the rest pose and every key of a clip.
    fn grown_by(&self, tracks: &BoundTracks) -> Vec<Bone> {
        let mut bones = self.bones.clone();
        for (&channel, bound) in tracks {
            let (Channel::Translation(node) | Channel::Rotation(node) | Channel::Scale(node)) = channel else {
                continue;
            };
            let bone = &mut bones[node];
            bone.has_tracks = true;
            let keys = (0..bound.track.key_count()).map(|key| bound.track.value(key));
            match channel {
                Channel::Translation(_) => bone.length = keys.map(length).fold(bone.length, f64::max),
                Channel::Scale(_) => bone.scale = keys.map(largest).fold(bone.scale, f64::max),
                _ => {}
            }
        }
        bones
    }
}

/// Upper bounds on distances in model space.
struct Extents {
    scales_above: Vec<f64>,
    /// From each node to the furthest below it.
    reaches: Vec<f64>,
    /// The longest chain from the origin.
    size: f64,
}

impl Extents {
    fn new(rig: &Rig, bones: &[Bone]) -> Self {
        let mut scales_above = vec![1.0; bones.len()];
        for &node in rig.order() {
            if let Some(parent) = rig.nodes()[node].parent() {
                scales_above[node] = scales_above[parent] * bones[parent].scale;
            }
        }
        let (mut reaches, mut size) = (vec![0.0; bones.len()], 0.0f64);
        for &node in rig.order().iter().rev() {
            let reach = reaches[node] + scales_above[node] * bones[node].length;
            let above = rig.nodes()[node].parent().map_or(&mut size, |parent| &mut reaches[parent]);
            *above = above.max(reach);
        }
        Self { scales_above, reaches, size }
    }
}
