//! The pose that a skin was bound in.
//!
//! A file's nodes often rest in some frame of a clip, but its inverse bind matrices keep the pose that the mesh was modelled
//! in. Their inverses are the joints' transforms in a *bind space*, which exporters choose as they like: the model's, the
//! armature's, one with another axis up, or one that is scaled to suit a quantised mesh. So that space is first placed in the
//! model's, by what lays the bound joints nearest to the resting ones.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::axes::best_turn;
use crate::model::pose::Pose;
use crate::{Rig, to_mat4};

/// Lengths and scales that differ by less than this share are the same.
const SAME_SIZE: f64 = 0.05;
/// Joints that turn by less than this many radians from the bind pose rest in it.
const UNTURNED: f64 = 2e-3;

/// The bind pose of the largest skin, with other nodes at rest on their parents. There is none if the rig has no skin, or
/// if its matrices are of no pose that the skeleton can take.
pub(super) fn of(rig: &Rig, rest: &Pose) -> Option<Pose> {
    let skin = rig.skins().iter().rev().max_by_key(|skin| skin.joints().len())?;
    let mut bound = vec![None; rig.nodes().len()];
    for (&joint, inverse_bind) in skin.joints().iter().zip(skin.inverse_binds()) {
        let matrix = DAffine3::from_mat4(to_mat4(inverse_bind).as_dmat4());
        if is_invertible(matrix) && is_invertible(rest.matrices[joint]) {
            bound[joint].get_or_insert(matrix.inverse());
        }
    }
    let (top, top_bound) = rig.order().iter().find_map(|&node| Some((node, bound[node]?)))?;
    let as_top_rests = rest.matrices[top] * top_bound.inverse();
    if !has_same_bones(rig, rest, &bound, as_top_rests) {
        return None;
    }
    let rests_as_bound = |node: usize| {
        let Some(bound) = bound[node] else { return true };
        let turn = rigid_part((as_top_rests * bound).matrix3 * rest.matrices[node].matrix3.inverse());
        turn.is_none_or(|turn| turn.angle_between(DQuat::IDENTITY) < UNTURNED)
    };
    if (0..bound.len()).all(rests_as_bound) {
        return Some(rest.clone());
    }

    let spaces = [DAffine3::IDENTITY, rest.matrix_of(rig.nodes()[top].parent())];
    // A file that was scaled as it was read keeps its skinned vertices, and so its bind space, in its own units.
    let size = |space: DAffine3| space.matrix3.determinant().abs().cbrt();
    let resized = |space: DAffine3| match size(as_top_rests) / size(space) {
        ratio if (ratio - 1.0).abs() > SAME_SIZE => space * DAffine3::from_scale(DVec3::splat(ratio)),
        _ => space,
    };
    let of_right_size = spaces.into_iter().map(resized).filter(|&space| has_same_bones(rig, rest, &bound, space));
    let placed = of_right_size.map(|space| squared_to_rest(rest, &bound, space));
    let space = placed.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(as_top_rests, |(space, _)| space);
    Some(posed(rig, rest, &bound, space))
}

/// A space with whatever right turn lays the bound joints best along the resting ones, and how far apart they then are.
fn squared_to_rest(rest: &Pose, bound: &[Option<DAffine3>], space: DAffine3) -> (DAffine3, f64) {
    let both = |node: usize| Some((space.transform_point3(bound[node]?.translation), rest.position(node)));
    let pairs = Vec::from_iter((0..bound.len()).filter_map(both));
    let middle = |of: fn(&(DVec3, DVec3)) -> DVec3| pairs.iter().map(of).sum::<DVec3>() / pairs.len() as f64;
    let (in_bind, at_rest) = (middle(|pair| pair.0), middle(|pair| pair.1));
    let turn = best_turn(&Vec::from_iter(pairs.iter().map(|&(bound, resting)| (bound - in_bind, resting - at_rest))));
    (DAffine3::from_quat(turn) * space, (turn * in_bind).distance(at_rest))
}

fn is_invertible(matrix: DAffine3) -> bool {
    matrix.is_finite() && matrix.matrix3.determinant().is_normal()
}

/// The rotation that a matrix is, if it is near enough to one.
fn rigid_part(matrix: DMat3) -> Option<DQuat> {
    let is_rigid =
        (matrix.transpose() * matrix).abs_diff_eq(DMat3::IDENTITY, 2.0 * SAME_SIZE) && matrix.determinant() > 0.0;
    let axes = is_rigid.then(|| [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|axis| axis.normalize()))?;
    Some(DQuat::from_mat3(&DMat3::from_cols(axes[0], axes[1], axes[2])).normalize())
}

/// Whether most bones are as long in the bind pose as at rest. A skin that was given no matrices has bones of no length.
fn has_same_bones(rig: &Rig, rest: &Pose, bound: &[Option<DAffine3>], space: DAffine3) -> bool {
    let is_as_long = |node: usize| {
        let parent = rig.nodes()[node].parent()?;
        let in_bind = space.transform_vector3(bound[node]?.translation - bound[parent]?.translation).length();
        let at_rest = rest.position(node).distance(rest.position(parent));
        (at_rest > 0.0).then_some((in_bind - at_rest).abs() <= SAME_SIZE * at_rest)
    };
    let bones = Vec::from_iter((0..bound.len()).filter_map(is_as_long));
    2 * bones.iter().filter(|&&is_as_long| is_as_long).count() >= bones.len()
}

fn posed(rig: &Rig, rest: &Pose, bound: &[Option<DAffine3>], space: DAffine3) -> Pose {
    let mut pose = rest.clone();
    for &node in rig.order() {
        let parent = rig.nodes()[node].parent();
        let in_bind = bound[node].map(|bound| space * bound);
        let turn = in_bind.and_then(|matrix| rigid_part(matrix.matrix3 * rest.matrices[node].matrix3.inverse()));
        pose.matrices[node] = match in_bind.filter(|_| turn.is_some()) {
            Some(matrix) => matrix,
            None => pose.matrix_of(parent) * rig.nodes()[node].rest().to_affine(),
        };
        let turn = turn.unwrap_or_else(|| pose.rotation_of(parent) * rest.rotation_of(parent).inverse());
        pose.rotations[node] = (turn * rest.rotations[node]).normalize();
    }
    pose
}
