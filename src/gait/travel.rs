//! The root motion at which planted feet do not slide.
//!
//! In each frame the root must undo the velocity of the points that are planted, of which the lowest count most. Clips that
//! were keyed by hand move their feet unevenly, so the speed is not constant. The direction is, since a root that followed
//! the feet sideways would weave. While no foot is firmly down, the root goes at the *cruising* velocity, which is that
//! of the middle of a stride. Feet are slower as they land and leave, so a mean would be too little.

use glam::{DVec3, Vec3};

use super::contacts::{Contacts, median};
use super::paths::Paths;
use crate::error::{Result, error};
use crate::model::pose::Poser;
use crate::retarget::Legs;
use crate::sorting::Order;
use crate::{Clip, Interpolation, Kind, Rig, Target, Track};

/// In legs per second. A ground that goes slower than this has no direction to keep to.
const LEAST_SPEED: f64 = 0.25;
/// Planted points decide alone once their weights sum to this. One that is flat on the ground weighs 1.
const FIRM: f64 = 0.25;
/// Each velocity is the median over this many frames to either side, so that one key cannot jolt the root.
const SMOOTHED: usize = 5;

/// How far the root must be moved at each sample, in model space.
pub(super) fn offsets(paths: &Paths, contacts: &Contacts) -> Vec<DVec3> {
    let frames = paths.frames();
    // For each frame, the weighted sum of its planted points' velocities, and of their weights.
    let mut planted = vec![(DVec3::ZERO, 0.0); frames];
    for (foot, spans) in contacts.spans.iter().enumerate() {
        for frame in spans.iter().cloned().flatten() {
            for point in paths.foot(foot, frame) {
                let weight = (1.0 - point.height / contacts.low[foot]).max(0.0).powi(2);
                planted[frame % frames].0 += weight * point.velocity;
                planted[frame % frames].1 += weight;
            }
        }
    }
    let known = Vec::from_iter(planted.iter().filter(|(_, weight)| *weight > 0.0).map(|&(sum, weight)| -sum / weight));
    let mean = known.iter().sum::<DVec3>() / known.len().max(1) as f64;
    let has_direction = contacts.ground.length().min(mean.length()) > LEAST_SPEED * paths.leg;
    let straightened = |velocity: DVec3| match has_direction {
        true => mean * (velocity.dot(mean) / mean.length_squared()).max(0.0),
        false => velocity,
    };
    let cruising = if has_direction { cruising(known.into_iter().map(straightened).collect()) } else { DVec3::ZERO };

    let velocity = |(sum, weight): (DVec3, f64)| {
        let of_cruising = (FIRM - weight).max(0.0);
        straightened((of_cruising * cruising - sum) / (of_cruising + weight))
    };
    let velocities = Vec::from_iter(planted.into_iter().map(velocity));
    let mut offsets = vec![DVec3::ZERO];
    for frame in 0..frames {
        let near = (0..=2 * SMOOTHED).map(|step| match paths.is_cycle {
            true => (frame + step + frames * SMOOTHED - SMOOTHED) % frames,
            false => (frame + step).saturating_sub(SMOOTHED).min(frames - 1),
        });
        let smooth = median(&Vec::from_iter(near.map(|frame| velocities[frame])));
        offsets.push(offsets[frame] + smooth * paths.step());
    }
    offsets
}

/// Of some velocities in one direction, the one that half of the distance is covered faster than.
fn cruising(mut velocities: Vec<DVec3>) -> DVec3 {
    velocities.order_by(|a, b| a.length().total_cmp(&b.length()));
    let mut left = velocities.iter().map(|velocity| velocity.length()).sum::<f64>() / 2.0;
    let passes_half = |velocity: &DVec3| {
        left -= velocity.length();
        left <= 0.0
    };
    velocities.into_iter().find(passes_half).unwrap_or_default()
}

/// The clip with the offsets in its root's translation. If its root does not carry the whole body, the nearest node above
/// that does takes its place.
pub(super) fn added_to(clip: &Clip, rig: &Rig, legs: &Legs, paths: &Paths, offsets: &[DVec3]) -> Result<Clip> {
    let body = || legs.feet.iter().map(|foot| foot.node).chain([legs.hips]);
    let carries_the_body = |&top: &usize| body().all(|joint| rig.lineage(joint).any(|above| above == top));
    let own_root = clip.root_in(rig);
    let candidates = own_root.into_iter().flat_map(|root| rig.lineage(root)).chain(rig.lineage(legs.hips));
    let root = candidates.into_iter().find(carries_the_body);
    let root = root.ok_or_else(|| error!(NoFeet, "no one node carries both the hips and the feet"))?;

    let poser = Poser::new(rig, clip);
    let own = poser.tracks_of(root)[0];
    let mut times = Vec::from_iter((0..offsets.len()).map(|sample| paths.time(sample)));
    times.extend(own.into_iter().flat_map(Track::times).filter(|time| (0.0..clip.duration()).contains(time)));
    times.sort_by(f32::total_cmp);
    times.dedup_by(|later, earlier| f64::from(*later - *earlier) < paths.step() / 16.0);

    let local = |node: usize, time: f32| rig.nodes()[node].rest().posed(poser.tracks_of(node), time);
    let key = |&time: &f32| {
        let sample = f64::from(time) / paths.step();
        let before = (sample as usize).min(offsets.len() - 2);
        let offset = offsets[before].lerp(offsets[before + 1], sample - before as f64);
        let above = rig
            .lineage(root)
            .skip(1)
            .fold(glam::DMat3::IDENTITY, |below, node| local(node, time).to_affine().matrix3 * below);
        (Vec3::from(local(root, time).translation).as_dvec3() + above.inverse() * offset).as_vec3().to_array()
    };
    let values = Vec::from_iter(times.iter().flat_map(key));
    let track = Track::new(Target::Translation(root.into()), Kind::Vec3, Interpolation::Linear, times, values)?;

    let mut moved = clip.clone().with_duration(clip.duration())?;
    match own.and_then(|own| clip.tracks().iter().position(|track| std::ptr::eq(track, own))) {
        Some(index) => moved.tracks[index] = clip.tracks()[index].with_keys_of(track),
        None => moved = moved.with_tracks([track]),
    }
    moved.is_compressed = false;
    if own_root != Some(root) {
        moved = moved.with_root_node(rig.reference_to(root));
    }
    Ok(moved)
}
