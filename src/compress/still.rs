//! Tracks that hardly move. Each becomes one key, or none if it is at rest.
//!
//! Every chain of nodes has a budget for that, which is spent from its root down. A track's cost is the most that holding it
//! still could move any shell below it.

use glam::DVec4;

use super::Replaced;
use super::source::{Source, vector};
use crate::bind::Channel;
use crate::model::track::normalised;
use crate::{Interpolation, Track};

/// The parts of a chain's budget that one track may spend to be held at rest, and anywhere else.
const SHARES: [f64; 2] = [0.06, 0.15];

pub(super) fn find(source: &Source, whole_budget: f64) -> Replaced {
    let (rig, mut stills) = (source.rig, Replaced::new());
    let free: std::collections::BTreeMap<_, _> = source.free_tracks().filter(|(_, track)| !bends(track)).collect();
    let mut budgets = vec![whole_budget; rig.nodes().len()];
    for &node in rig.order() {
        let mut budget = budgets[rig.nodes()[node].parent().unwrap_or(node)];
        for channel in Channel::of_node(node) {
            let Some(&track) = free.get(&channel) else { continue };
            let affordable = |(value, share)| {
                let cost = cost(source, channel, node, track, value);
                (cost <= budget.min(share * whole_budget)).then_some((value, cost))
            };
            let (rest, middle) = (channel.rest(rig), middle(channel, track));
            let Some((value, cost)) = [rest, &middle].into_iter().zip(SHARES).find_map(affordable) else { continue };
            let one_key =
                Track::new(track.target().clone(), track.kind(), Interpolation::Linear, [track.start_time()], value);
            let Ok(one_key) = one_key else { continue };
            let is_dropped = value == rest && source.may_drop(channel, node);
            stills.insert(channel, (!is_dropped).then(|| track.with_keys_of(one_key)));
            budget -= cost;
        }
        budgets[node] = budget;
    }
    stills
}

/// Whether a channel is exactly at rest, so that to bring its track back would gain nothing.
pub(super) fn is_lossless(source: &Source, channel: Channel) -> bool {
    let rest = channel.rest(source.rig);
    source.track(channel).is_some_and(|track| (0..track.key_count()).all(|key| track.value(key) == rest))
}

/// Whether it is a spline that can leave the line between its keys, or swing from a rotation round to its negative.
fn bends(track: &Track) -> bool {
    let is_flat = |key: usize| {
        let tangents = track.out_tangent(key - 1).iter().chain(track.in_tangent(key));
        tangents.into_iter().all(|&slope| slope == 0.0) && track.value(key) == track.value(0)
    };
    track.interpolation() == Interpolation::Cubic && !(1..track.key_count()).all(is_flat)
}

/// The middle of the box around its keys. A scale takes its first key, which keeps an even one even.
fn middle(channel: Channel, track: &Track) -> Vec<f32> {
    let keys = (0..track.key_count()).map(|key| match channel {
        Channel::Rotation(_) => beside(normalised(track.value(key)), normalised(track.value(0))),
        Channel::Translation(_) => vector(track.value(key)).extend(0.0),
        _ => vector(track.value(0)).extend(0.0),
    });
    let [low, high] = keys.fold([DVec4::MAX, DVec4::MIN], |[low, high], key| [low.min(key), high.max(key)]);
    (0.5 * (low + high)).as_vec4().to_array()[..track.kind().width()].into()
}

fn beside(rotation: DVec4, other: DVec4) -> DVec4 {
    if rotation.dot(other) < 0.0 { -rotation } else { rotation }
}

/// The most that `value` in place of a track could move a shell. It is NaN for a rotation of no length.
fn cost(source: &Source, channel: Channel, node: usize, track: &Track, value: &[f32]) -> f64 {
    let of_key = |key: &[f32]| match channel {
        _ if key == value => 0.0,
        Channel::Translation(_) => vector(key).distance(vector(value)) * source.stretches_above[node],
        // A rotation moves a point twice as far as its quaternion goes.
        Channel::Rotation(_) => {
            2.0 * beside(normalised(key), normalised(value)).distance(normalised(value)) * source.reaches[node]
        }
        _ => (vector(key) - vector(value)).abs().max_element() / vector(key).abs().max_element() * source.reaches[node],
    };
    (0..track.key_count()).map(|key| of_key(track.value(key))).max_by(f64::total_cmp).unwrap_or_default()
}
