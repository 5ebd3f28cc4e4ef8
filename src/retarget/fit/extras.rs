//! The translations and scales of joints that are no part of a body: props, IK targets, a tongue.
//!
//! A body's bones keep their lengths, so its joints only turn. Any other joint moves from its rest position as the one that it
//! follows does, to scale and in its own parent's axes. That is linear in the key, so the track keeps its times, its
//! interpolation and its tangents.

use glam::{DMat3, Vec3};

use super::transfer::Transfer;
use crate::model::pose::Poser;
use crate::{DefaultValue, Target, Track};

/// The tracks of one of the target's nodes, where those of the source's take it from its rest.
pub(super) fn tracks(transfer: &Transfer<'_>, poser: &Poser<'_>, node: usize) -> [Option<Track>; 2] {
    let Some(source) = transfer.skeletons.pair.map.source_of(node) else { return [None, None] };
    let [translation, _, scale] = poser.tracks_of(source);
    [
        translation.and_then(|track| translated(transfer, track, source, node)),
        scale.and_then(|track| scaled(transfer, track, source, node)),
    ]
}

fn translated(transfer: &Transfer<'_>, track: &Track, source: usize, node: usize) -> Option<Track> {
    let Transfer { skeletons, alignment, matched, .. } = transfer;
    let (from, to) = (skeletons.pair.from, skeletons.pair.to);
    let (source_parent, parent) = (from.rig.nodes()[source].parent(), to.tree.parent(node));
    let swing =
        parent.map_or(glam::DQuat::IDENTITY, |parent| matched[parent] * skeletons.rest.rotations[parent].inverse());
    let parent_axes = DMat3::from_quat(swing) * skeletons.rest.matrix_of(parent).matrix3;
    let source_axes = DMat3::from_quat(alignment.turn) * skeletons.reference.matrix_of(source_parent).matrix3;
    let linear = parent_axes.inverse() * source_axes * alignment.scale;
    let (start, _) = from.base.local(source, source_parent);
    let rests = [from.tree.rests[source].translation, to.tree.rests[node].translation];
    carried(track, Target::Translation(node.into()), linear, start.as_vec3(), rests)
}

/// Each of the target's axes is scaled as the source's nearest one is.
fn scaled(transfer: &Transfer<'_>, track: &Track, source: usize, node: usize) -> Option<Track> {
    let Transfer { skeletons, alignment, matched, .. } = transfer;
    let rests = [skeletons.pair.from.tree.rests[source].scale, skeletons.pair.to.tree.rests[node].scale];
    let axes = DMat3::from_quat((alignment.turn * skeletons.reference.rotations[source]).inverse() * matched[node]);
    let row = |axis: usize| {
        let nearest = axes.col(axis).abs().max_position();
        let ratio = Some(f64::from(rests[1][axis] / rests[0][nearest])).filter(|ratio| ratio.is_normal());
        glam::DVec3::AXES[nearest] * ratio.unwrap_or(1.0)
    };
    let linear = DMat3::from_cols(row(0), row(1), row(2)).transpose();
    carried(track, Target::Scale(node.into()), linear, rests[0].into(), rests)
}

/// A track whose keys are as far from the target's rest value as they were from `start`, by way of `linear`. There is none if
/// it never leaves `start`. `rests` has the source's rest value and the target's.
fn carried(track: &Track, target: Target, linear: DMat3, start: Vec3, rests: [[f32; 3]; 2]) -> Option<Track> {
    let slack = 1e-4 * start.length();
    let leaves = (0..track.key_count()).any(|key| Vec3::from_slice(track.value(key)).distance(start) > slack);
    let tangent = |numbers: Vec3| (linear * numbers.as_dvec3()).as_vec3();
    let value = |numbers: &[f32]| Vec3::from(rests[1]) + tangent(Vec3::from_slice(numbers) - start);
    let per_key = track.interpolation().values_per_key();
    let row =
        |(row, numbers)| if row % per_key == per_key / 2 { value(numbers) } else { tangent(Vec3::from_slice(numbers)) };
    let values: Vec<f32> = track.values().chunks(3).enumerate().flat_map(|each| row(each).to_array()).collect();
    if !leaves || !values.iter().all(|number| number.is_finite()) {
        return None;
    }
    let mut made = track.with_values(track.kind(), values);
    made.target = target;
    made.default = match track.default_value() {
        DefaultValue::FirstKey => DefaultValue::FirstKey,
        DefaultValue::Rest => DefaultValue::Given(value(&rests[0]).to_array().into()),
        DefaultValue::Given(base) => DefaultValue::Given(value(base).to_array().into()),
    };
    Some(made)
}
