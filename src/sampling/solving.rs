//! How goals are solved, and the numbers that every back end shares for it. `src/reference/goals.rs` is the definition.
//!
//! Solving comes after the layers and before the hierarchy. It samples only the effectors' ancestors, whatever the level of detail,
//! and makes *edits* to the local pose: a shift of the hips, and a *turn* of each effector's nodes. The hips go first, and then each
//! effector in order of depth, so that an arm starts from where a look has left the chest. A given pose is blended in last.
//!
//! **An aim** finds the shortest turn from where it faces to the point, and cuts that off at its cone. Its earlier nodes take their
//! shares. That moves the last node, so the turn is found once more from there, and the last node makes up the rest.
//!
//! **A limb** first *bends* until it is as long as the way to its target, and then *swings* to point there.
//!
//! - It bends in its own plane, or about its hinge where it is too straight to have one. The bend comes from the change in its
//!   length, so a goal that is met changes nothing. A joint that is a little past straight stays so until it must bend further.
//! - It swings by way of its *home* direction, as a shoulder does. Every way of swinging has a direction in which it must jump.
//!   The shortest way has that opposite the limb, so a hanging arm could not reach overhead. This way has it opposite the home.
//!
//! **The ground** raises each ankle by the height of its plane there. The hips move as the lowest foot does, so that leg keeps its
//! shape and the others bend. An ankle that would rise too near its hip stops under a parabola, which clears all that its leg cannot reach.
//!
//! No result may jump. So wherever a direction is about to lose its meaning, the turn that it gives fades out by a *ramp*. A part of a turn
//! is the normalised blend of it with none. Each scale counts as even: as the mean of its three sizes, with their signs.

use glam::Vec3;

use crate::sorting::Order;
use crate::{Bounds, Effector, Rig};

/// A goal with a larger number is ignored, so that no square overflows.
pub(crate) const LARGEST: f32 = 1e12;
/// A length counts as at least this wherever it divides.
pub(crate) const SHORTEST: f32 = 1e-12;

/// A limb whose bend has a sine well under this goes by its hinge.
pub(crate) const STRAIGHT: f32 = 0.1;
/// A joint that is bent the wrong way by 20 degrees or more is meant to be. This is the sine of half of that.
pub(crate) const MEANT: f32 = 0.17;
/// One that is less so has gone over to the right way when it must bend by this share more.
pub(crate) const GOING_OVER: f32 = 0.25;

/// A limb's bend fades out as a bone gets shorter than this share of its length.
pub(crate) const SHORT_BONE: f32 = 0.01;
/// A limb lets go of a target that is this share of its length from its start, and begins to at three times that. Any nearer, the square of
/// that distance would be lost in the rounding of the bones' squares.
pub(crate) const NEAR_THE_PIVOT: f32 = 0.05;
/// It also lets go within 15 degrees of the opposite of its home. This is 1 plus the cosine of 165 degrees.
pub(crate) const AWAY_FROM_HOME: f32 = 0.034;

/// The ground keeps an ankle this share of its leg's length from the hip, which is clear of that ramp, and this much short of folded.
pub(crate) const NEAREST_FOOT: f32 = 0.16;
pub(crate) const SHORT_OF_FOLDED: f32 = 0.01;
/// The ground's ramp runs between normals with these heights, which are slopes of 60 and 80 degrees.
pub(crate) const STEEP: f32 = 0.5;
pub(crate) const STEEPEST: f32 = 0.17;

/// The furthest that the hips move, in lengths of the shortest leg.
const HIPS_TRAVEL: f64 = 0.75;
/// An aim's ramp starts this near its last node, in lengths of all the bones down to that.
const NEAR_AN_AIM: f64 = 0.05;

/// What follows from a rig's effectors and its size at rest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    /// The node that moves for the feet, and how far it may.
    pub hips: Option<usize>,
    pub hips_travel: f32,
    /// The effectors' indices, in the order of solving.
    pub order: Vec<usize>,
    /// For each effector: a limb's length, or how near an aim's ramp starts.
    pub sizes: Vec<f32>,
}

impl Layout {
    pub fn of(rig: &Rig) -> Self {
        let effectors = rig.effectors();
        if effectors.is_empty() {
            return Self::default();
        }
        let rest = rig.rest_affines();
        let length = |nodes: &[usize]| -> f64 {
            nodes.windows(2).map(|pair| rest[pair[0]].translation.distance(rest[pair[1]].translation)).sum()
        };
        let size = |effector: &Effector| match effector.is_aim() {
            true => NEAR_AN_AIM * length(&Vec::from_iter(rig.lineage(effector.end()))),
            false => length(effector.nodes()),
        };
        let hips = rig.hips_of(effectors);
        let shortest_leg = effectors.iter().filter(|effector| effector.is_leg()).map(size).reduce(f64::min);
        let mut order = Vec::from_iter(0..effectors.len());
        order.order_by_key(|&index| rig.lineage(effectors[index].nodes()[0]).count());
        Self {
            hips,
            hips_travel: hips.and(shortest_leg).map_or(0.0, |leg| HIPS_TRAVEL * leg) as f32,
            order,
            sizes: effectors.iter().map(|effector| size(effector) as f32).collect(),
        }
    }
}

impl Rig {
    /// How much further than its clips [goals](crate::Goal) can take any of its boxes. Add it to the box by which you cull an instance
    /// that has any. It is the longest way from an effector's first node down to a box's corner, and the most that the hips move.
    pub fn goal_margin(&self) -> f32 {
        let rest = self.rest_affines();
        let to_furthest_corner = |node: usize, bounds: Bounds| {
            let corner = Vec3::from(bounds.min).abs().max(Vec3::from(bounds.max).abs()).as_dvec3();
            let axes = rest[node].matrix3;
            corner.length() * axes.x_axis.length().max(axes.y_axis.length()).max(axes.z_axis.length())
        };
        let mut radii = Vec::from_iter(
            (0..rest.len()).map(|node| self.node_box(node).map_or(0.0, |bounds| to_furthest_corner(node, bounds))),
        );
        for &node in self.order().iter().rev() {
            if let Some(parent) = self.nodes()[node].parent() {
                radii[parent] =
                    radii[parent].max(radii[node] + rest[node].translation.distance(rest[parent].translation));
            }
        }
        let longest = self.effectors().iter().map(|effector| radii[effector.nodes()[0]]).fold(0.0, f64::max);
        longest as f32 + Layout::of(self).hips_travel
    }
}

/// An aim lets go of a point from midway between its cone and straight behind. This is 1 plus the cosine of that angle.
pub(crate) fn behind(cone: f32) -> f32 {
    (1.0 + f64::from(cone).midpoint(std::f64::consts::PI).cos()) as f32
}
