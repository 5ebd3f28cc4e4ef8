//! Choosing a rig's levels of detail by how far leaving a node out can move the character.
//!
//! Leaving a node out freezes it and all below it. Its *reach* is the distance from it to the furthest point that it
//! carries, and its *travel* is how far any clip moves it from rest. However it is turned, freezing it moves no point by
//! more than its travel and twice its reach. Both are worked out from the leaves up, with the largest scales that the
//! clips have. A level keeps the nodes whose sum is more than its allowance.

use glam::{DVec3, Vec3};

use crate::bind::Channel;
use crate::error::Result;
use crate::root::bind_and_centre;
use crate::{Bounds, Clip, InPlace, Interpolation, Rig, Track};

/// How far levels 1, 2 and 3 may move a point, as parts of the character's size.
const ALLOWANCES: [f64; Rig::MAX_LEVELS - 1] = [0.17, 0.36, 0.65];

/// In a rig without boxes, how far a leaf is taken to reach, in lengths of its own bone. A head is about two necks.
const BARE_END: f64 = 1.75;

/// The most that any clip does to a node.
#[derive(Clone, Copy)]
struct Freedom {
    travel: f64,
    scale: f64,
}

impl Rig {
    /// Gives it levels 1 to 3, each without the nodes that cannot move the character far: by at most 17%, 36% and 65%
    /// of its size at rest, even if they were turned right round. On a person of usual build, level 1 drops fingers and toes, level 2
    /// hands, feet and head, and level 3 forearms.
    ///
    /// `clips` tell how far nodes are moved and scaled. Where the rig has [boxes](Self::with_boxes), a node that
    /// carries none costs nothing to drop. Without them, each end of the hierarchy is guessed from the length of its
    /// own bone.
    ///
    /// # Errors
    /// If a clip cannot be bound to it.
    pub fn with_automatic_levels(self, clips: &[Clip]) -> Result<Self> {
        let (errors, size) = (errors(&self, &freedoms(&self, clips)?), size(&self));
        let nodes = 0..self.nodes().len();
        let level = |allowance: f64| Vec::from_iter(nodes.clone().filter(|&node| errors[node] > allowance * size));
        self.with_levels(ALLOWANCES.map(level))
    }
}

fn freedoms(rig: &Rig, clips: &[Clip]) -> Result<Vec<Freedom>> {
    let at_rest = |node: &crate::Node| Freedom { travel: 0.0, scale: vector(&node.rest().scale).abs().max_element() };
    let mut freedoms: Vec<_> = rig.nodes().iter().map(at_rest).collect();
    // Binding may add properties.
    let mut bound_to = rig.clone();
    for clip in clips {
        for (channel, bound) in bind_and_centre(&mut bound_to, &clip.clone().with_in_place(InPlace::None))?.tracks {
            let track = &bound.track;
            let values = (0..track.key_count()).map(|key| vector(track.value(key)));
            match channel {
                Channel::Translation(node) => {
                    let furthest = values.map(|value| value.distance(vector(channel.rest(rig)))).fold(0.0, f64::max);
                    freedoms[node].travel = freedoms[node].travel.max(furthest + overshoot(track));
                }
                Channel::Scale(node) => {
                    let largest = values.map(|value| value.abs().max_element()).fold(0.0, f64::max);
                    freedoms[node].scale = freedoms[node].scale.max(largest + overshoot(track));
                }
                _ => {}
            }
        }
    }
    Ok(freedoms)
}

fn vector(numbers: &[f32]) -> DVec3 {
    Vec3::from_slice(numbers).as_dvec3()
}

/// The most that a track of vectors can stray from the lines between its keys.
fn overshoot(track: &Track) -> f64 {
    /// The largest part that a spline takes of a tangent times its interval.
    const MOST_OF_A_TANGENT: f64 = 4.0 / 27.0;
    let splines = if track.interpolation() == Interpolation::Cubic { track.key_count() - 1 } else { 0 };
    let tangents = |key: usize| vector(track.out_tangent(key)).length() + vector(track.in_tangent(key + 1)).length();
    MOST_OF_A_TANGENT * (0..splines).map(|key| tangents(key) * track.interval(key)).fold(0.0, f64::max)
}

/// How far leaving each node out can move a point, in model space.
fn errors(rig: &Rig, freedoms: &[Freedom]) -> Vec<f64> {
    let mut scales_above = vec![1.0; freedoms.len()];
    for &node in rig.order() {
        if let Some(parent) = rig.nodes()[node].parent() {
            scales_above[node] = scales_above[parent] * freedoms[parent].scale;
        }
    }
    // A node that carries nothing has no reach at all.
    let mut reaches: Vec<Option<f64>> = vec![None; freedoms.len()];
    let mut errors = vec![0.0; freedoms.len()];
    for &node in rig.order().iter().rev() {
        let (Freedom { travel, scale }, above) = (freedoms[node], scales_above[node]);
        let bone = above * Vec3::from(rig.nodes()[node].rest().translation).as_dvec3().length();
        let own = match rig.has_boxes() {
            true => rig.node_box(node).map(|own| above * scale * own.furthest()),
            false => reaches[node].is_none().then_some(BARE_END * bone),
        };
        let Some(reach) = own.into_iter().chain(reaches[node]).reduce(f64::max) else { continue };
        errors[node] = above * travel + 2.0 * reach;
        if let Some(parent) = rig.nodes()[node].parent() {
            reaches[parent] = Some(reaches[parent].unwrap_or_default().max(bone + above * travel + reach));
        }
    }
    errors
}

/// The longest side of the box around it at rest.
fn size(rig: &Rig) -> f64 {
    let placed = |(node, model): (usize, &_)| Some(rig.node_box(node)?.transformed(model));
    let whole = rig.rest_model().iter().enumerate().filter_map(placed).reduce(Bounds::union).unwrap_or_default();
    (DVec3::from(Vec3::from(whole.max)) - DVec3::from(Vec3::from(whole.min))).max_element()
}
