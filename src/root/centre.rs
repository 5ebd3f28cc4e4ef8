//! Rewriting the root's keys so that it plays in place.

use glam::{DQuat, DVec3, DVec4, Vec4};

use super::RootPath;
use crate::bind::{BoundTrack, BoundTracks, Channel};
use crate::error::Result;
use crate::sorting::Order;
use crate::{DefaultValue, Interpolation, Kind, Target, Track};

pub(super) fn centre(path: &RootPath, tracks: &mut BoundTracks) -> Result<()> {
    let (node, rest) = (path.node, &path.root.rest);
    let at_rest = |target, kind, value: &[f32]| Track::new(target, kind, Interpolation::Linear, [path.times[0]], value);
    // A channel that the clip lacks needs no centring, unless an ancestor carries it off.
    let source =
        |slot: usize, at_rest: Track| path.root.tracks[slot].clone().or(path.ancestors_have_tracks.then_some(at_rest));
    if path.centres_position
        && let Some(track) = source(0, at_rest(Target::Translation(node.into()), Kind::Vec3, &rest.translation)?)
    {
        let track = rewrite(&track, path, |value, time| path.centred_translation(value.truncate(), time).extend(0.0))?;
        tracks.insert(Channel::Translation(node), BoundTrack { index: None, track });
    }
    if path.centres_rotation
        && let Some(track) = source(1, at_rest(Target::Rotation(node.into()), Kind::Quaternion, &rest.rotation)?)
    {
        let track = rewrite(&track, path, |value, time| {
            let rotation = DQuat::from_vec4(value.normalize_or(DVec4::W));
            DVec4::from(path.counter_turn(rotation, time) * rotation) * value.length()
        })?;
        tracks.insert(Channel::Rotation(node), BoundTrack { index: None, track });
    }
    Ok(())
}

struct Key {
    time: f32,
    value: DVec4,
    /// Zero unless the track is cubic.
    tangents: [DVec4; 2],
}

/// The track with `centred` applied at every key time of the root's lineage, so that the motion and the centred
/// pose multiply back to the original at each of them.
fn rewrite(track: &Track, path: &RootPath, centred: impl Fn(DVec4, f32) -> DVec4) -> Result<Track> {
    let (mut times, mut values, mut before) = (Vec::new(), Vec::new(), DVec4::ZERO);
    let mut push = |value: DVec4| values.extend_from_slice(&value.as_vec4().to_array()[..track.kind().width()]);
    for Key { time, value, tangents } in keys_at(track, &path.times) {
        // Taking a heading out can negate a rotation, which a spline would swing through.
        let beside = |value: DVec4, near: DVec4| {
            if track.kind() == Kind::Quaternion && value.dot(near) < 0.0 { -value } else { value }
        };
        let here = beside(centred(value, time), before);
        // A smoothed heading changes with time as well as with the root's rotation.
        let is_spline = track.kind() == Kind::Quaternion && track.interpolation() == Interpolation::Cubic;
        let spins = if is_spline { path.counter_spins(time) } else { [DVec3::ZERO; 2] };
        let [spin_in, spin_out] =
            spins.map(|spin| DVec4::from(DQuat::from_vec4(spin.extend(0.0) / 2.0) * DQuat::from_vec4(here)));
        let slope = |tangent: DVec4| {
            let nudge = 1e-6 * value.length().max(1.0) / tangent.length().max(1e-30);
            (beside(centred(value + tangent * nudge, time), here) - here) / nudge
        };
        if track.interpolation() == Interpolation::Cubic {
            [slope(tangents[0]) + spin_in, here, slope(tangents[1]) + spin_out].into_iter().for_each(&mut push);
        } else {
            push(here);
        }
        times.push(time);
        before = here;
    }
    // A root that steps under an ancestor that glides must glide back against it.
    let glides = path.has_moving_ancestor && track.interpolation() == Interpolation::Step;
    let interpolation = if glides { Interpolation::Linear } else { track.interpolation() };
    let rewritten = Track::new(track.target().clone(), track.kind(), interpolation, times, values)?;
    let DefaultValue::Given(base) = track.default_value() else {
        return rewritten.with_default_value(track.default_value().clone());
    };
    let centred_base = centred(widen(base), path.times[0]).as_vec4().to_array();
    rewritten.with_default_value(DefaultValue::Given(centred_base[..base.len()].into()))
}

/// The track's own keys and one at each other time given, describing the same curve.
fn keys_at(track: &Track, times: &[f32]) -> Vec<Key> {
    let cubic = track.interpolation() == Interpolation::Cubic;
    let last = track.key_count() - 1;
    let own = (0..=last).map(|key| {
        // The outer tangents were unused, and must not bend the holds that new keys now cover.
        let tangent = |used: bool, read: fn(&Track, usize) -> &[f32]| {
            if cubic && used { widen(read(track, key)) } else { DVec4::ZERO }
        };
        let tangents = [tangent(key > 0, Track::in_tangent), tangent(key < last, Track::out_tangent)];
        Key { time: track.times()[key], value: widen(track.value(key)), tangents }
    });
    let is_new = |&&time: &&f32| track.times()[track.locate(time).0] != time;
    let added = times.iter().filter(is_new).map(|&time| {
        let (key, s) = track.locate(time);
        let each = |number: &dyn Fn(usize) -> f64| {
            DVec4::from([0, 1, 2, 3].map(|index| if index < track.kind().width() { number(index) } else { 0.0 }))
        };
        let value = match track.kind() {
            Kind::Quaternion if !cubic => track.rotation(key, s),
            _ => each(&|index| track.number(key, s, index)),
        };
        let slope = |index| if cubic { track.slope(key, s, index) } else { 0.0 };
        Key { time, value, tangents: [each(&slope); 2] }
    });
    let mut keys: Vec<_> = own.chain(added).collect();
    keys.order_by_key(|key| crate::model::search::ordered(key.time));
    keys
}

fn widen(numbers: &[f32]) -> DVec4 {
    Vec4::from([0, 1, 2, 3].map(|index| numbers.get(index).copied().unwrap_or_default())).as_dvec4()
}
