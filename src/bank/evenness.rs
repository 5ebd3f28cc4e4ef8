//! Whether a rig's joints keep to a rotation and one scale, which is all that the compact palette holds.
//!
//! A product of such transforms is another, so it is enough to look at each inverse bind matrix, and at the scale of
//! each node at or above a joint. Interpolating and blending even scales gives even ones. A scale that mirrors some axes
//! is even too, as long as it mirrors the same ones as at rest, or just the others.

use glam::{DMat3, DMat4, Vec3};

use super::Bank;
use crate::bind::{BoundTracks, Channel};
use crate::error::{Place, Result, error, quoted};
use crate::{Interpolation, Rig, RigId, to_mat4};

/// How much the axes' lengths may differ, relative to the longest. Exporters leave a little noise.
const TOLERANCE: f64 = 1e-4;

impl Bank {
    /// Checks that [`Output::CompactPalette`](crate::Output::CompactPalette) can hold every pose of a rig's clips, and
    /// every blend of them. The samplers refuse a rig that fails this, so it tells beforehand which palette to ask for.
    ///
    /// # Errors
    /// If there is no such rig, or a joint could be sheared or unevenly scaled by more than 1 part in 10,000: by its
    /// inverse bind matrix, or by a scale at or above it, at rest or in a clip. The error names the place.
    pub fn check_compact(&self, id: RigId) -> Result<()> {
        let rig = self.rig(id)?;
        let uneven = |node: usize, cause: &str| {
            let name = quoted(rig.nodes()[node].name());
            error!(UnevenScale at Place::Node(node), "{name} {cause}, which the compact palette cannot hold")
        };
        for (joint, (node, inverse_bind)) in rig.joints().enumerate() {
            let is_even = distortion(to_mat4(inverse_bind).as_dmat4()) <= TOLERANCE;
            if !is_even {
                let error = uneven(node, "has an inverse bind matrix with shear or uneven scale");
                return Err(error.within(Place::Joint(joint)));
            }
        }
        let at_rest = |node: usize| unevenness(rig, node, &rig.nodes()[node].rest().scale, 0.0);
        if let Some(node) = least_even(rig, at_rest) {
            return Err(uneven(node, "has an uneven scale at rest"));
        }
        for info in self.0.infos.iter().filter(|info| info.rig == id) {
            if let Some(node) = info.uneven_node {
                return Err(uneven(node, "is scaled unevenly").within(Place::clip(&info.name)));
            }
        }
        Ok(())
    }
}

/// How far a matrix is from a rotation and one scale: about the most that it stretches one axis more than the mean.
pub(crate) fn distortion(matrix: DMat4) -> f64 {
    let linear = DMat3::from_mat4(matrix);
    let products = linear.transpose() * linear;
    let mean = products.diagonal().element_sum() / 3.0;
    let apart = (products - DMat3::IDENTITY * mean).abs().to_cols_array().into_iter().fold(0.0, f64::max);
    0.5 * apart / mean.max(f64::MIN_POSITIVE)
}

/// The node whose scale a clip makes the least even, if that is past the tolerance.
pub(super) fn uneven_node(rig: &Rig, tracks: &BoundTracks) -> Option<usize> {
    tracks.range(Channel::Scale(0)..Channel::Weights(0)).next()?;
    least_even(rig, |node| {
        let Some(bound) = tracks.get(&Channel::Scale(node)) else { return 0.0 };
        let track = &bound.track;
        let of_key = |key: usize| unevenness(rig, node, track.value(key), 0.0);
        // A tangent counts by what it adds to a value over its interval.
        let of_tangents = |key: usize| {
            let size = f64::from(Vec3::from_slice(track.value(key)).abs().max_element()) / track.interval(key);
            unevenness(rig, node, track.out_tangent(key), size).max(unevenness(
                rig,
                node,
                track.in_tangent(key + 1),
                size,
            ))
        };
        let splines = if track.interpolation() == Interpolation::Cubic { track.key_count() - 1 } else { 0 };
        let default = unevenness(rig, node, bound.default_value(rig, Channel::Scale(node)), 0.0);
        (0..track.key_count()).map(of_key).chain((0..splines).map(of_tangents)).fold(default, f64::max)
    })
}

/// The spread of a node's scale, relative to the larger of its own size and `least_size`.
fn unevenness(rig: &Rig, node: usize, scale: &[f32], least_size: f64) -> f64 {
    let scale = (Vec3::from_slice(scale) * Vec3::from(rig.nodes()[node].rest().scale).signum()).as_dvec3();
    (scale.max_element() - scale.min_element()) / scale.abs().max_element().max(least_size).max(f64::MIN_POSITIVE)
}

fn least_even(rig: &Rig, unevenness: impl Fn(usize) -> f64) -> Option<usize> {
    let mut moves_a_joint = vec![false; rig.nodes().len()];
    rig.joints().for_each(|(node, _)| moves_a_joint[node] = true);
    for &node in rig.order().iter().rev() {
        if let Some(parent) = rig.nodes()[node].parent() {
            moves_a_joint[parent] |= moves_a_joint[node];
        }
    }
    let measured = (0..moves_a_joint.len()).filter(|&node| moves_a_joint[node]).map(|node| (node, unevenness(node)));
    measured.filter(|&(_, by)| by > TOLERANCE).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(node, _)| node)
}
