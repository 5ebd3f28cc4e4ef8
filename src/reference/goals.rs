//! What goals do to one instance, by angles and matrices. [`solving`] explains the method.

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};

use super::formulas::{dot, slerp, unit as unit_rotation, widen};
use crate::bind::Channel;
use crate::model::rig::effector::Mechanism;
use crate::sampling::goal::kind;
use crate::sampling::solving::{self, Layout};
use crate::{Effector, Goal, Input, Rig, Transform, to_mat4};

/// One node's local pose.
#[derive(Clone, Copy)]
pub(crate) struct Local {
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
}

impl Local {
    pub fn new([translation, rotation, scale]: &[Vec<f64>; 3]) -> Self {
        let rotation = DQuat::from_slice(rotation).normalize();
        Self { translation: DVec3::from_slice(translation), rotation, scale: DVec3::from_slice(scale) }
    }
}

/// An effector's goal in model space. One that counts for nothing has a weight of 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wish {
    pub point: DVec3,
    pub normal: DVec3,
    pub weight: f64,
    pub is_ground: bool,
}

impl Wish {
    fn new(goal: &Goal, placement: DAffine3) -> Self {
        let placement = if goal.is_in_model_space() { DAffine3::IDENTITY } else { placement };
        let point = placement.inverse().transform_point3(Vec3::from(goal.point).into());
        let normal = unit(placement.matrix3.transpose() * DVec3::from(Vec3::from(goal.normal)));
        let is_in_range = point.abs().cmple(DVec3::splat(solving::LARGEST.into())).all();
        if !(goal.is_sound() && is_in_range && placement.matrix3.determinant().abs() >= f32::MIN_POSITIVE.into()) {
            return Self::default();
        }
        Self { point, normal, weight: f64::from(goal.weight).clamp(0.0, 1.0), is_ground: goal.kind() == kind::GROUND }
    }

    /// Its weight, with the ramp of a steep plane.
    fn ground_weight(&self) -> f64 {
        let [steep, steepest] = [solving::STEEP, solving::STEEPEST].map(f64::from);
        if self.is_ground { self.weight * ramp(self.normal.y - steepest, steep - steepest) } else { 0.0 }
    }

    /// How far it raises an ankle that is at a point.
    fn lift(&self, ankle: DVec3) -> f64 {
        let height = self.normal.dot(self.point - ankle.with_y(0.0)) / self.normal.y.max(solving::STEEPEST.into());
        self.ground_weight() * height
    }
}

/// All the goals of one instance.
#[derive(Clone)]
pub(crate) struct Goals<'a> {
    rig: &'a Rig,
    layout: Layout,
    /// One for each effector.
    pub wishes: Vec<Wish>,
    /// A given pose, and its weight.
    pub pose: Option<(&'a [Transform], f64)>,
    /// Added to the rise of the hips, to find what its rounding can do. It is otherwise 0.
    pub rise_error: f64,
}

/// What solving makes, for each node: a turn to put before its rotation, and a shift to add to its translation.
#[derive(Clone)]
pub(crate) struct Edits(Vec<(DQuat, DVec3)>);

/// A node in model space, as solving sees it.
#[derive(Clone, Copy)]
struct Frame {
    position: DVec3,
    /// They are of unit length, and may be mirrored.
    axes: DMat3,
    size: f64,
}

impl<'a> Goals<'a> {
    /// Those of the instance with this index, if it has any.
    pub fn of(rig: &'a Rig, input: &Input<'a>, index: usize) -> Option<Self> {
        let own = Some(&input.goals[input.instances[index].goals()]).filter(|own| !own.is_empty())?;
        let placement = input.placements.map(|placements| DAffine3::from_mat4(to_mat4(&placements[index]).as_dmat4()));
        let mut wishes = vec![Wish::default(); rig.effectors().len()];
        let mut pose = None;
        for goal in own {
            if let Some(effector) = goal.effector() {
                wishes[effector] = Wish::new(goal, placement.unwrap_or_default());
            } else if let Some(first) = goal.first_transform() {
                let weight = if goal.is_sound() { f64::from(goal.weight).min(1.0) } else { 0.0 };
                pose = (weight > 0.0).then(|| (&input.poses[first..], weight));
            }
        }
        Some(Self { rig, layout: Layout::of(rig), wishes, pose, rise_error: 0.0 })
    }

    /// The edits to a local pose.
    pub fn solve(&self, locals: &[Local]) -> Edits {
        let mut edits = Edits(vec![(DQuat::IDENTITY, DVec3::ZERO); locals.len()]);
        let effectors = self.rig.effectors();
        let frame = |edits: &Edits, node: Option<usize>| self.frame(locals, edits, node);
        let parent = |node: usize| self.rig.nodes()[node].parent();

        let legs = effectors.iter().zip(&self.wishes).filter(|(effector, _)| effector.is_leg());
        let lowest = legs.map(|(leg, wish)| wish.lift(frame(&edits, Some(leg.end())).position)).reduce(f64::min);
        let travel = f64::from(self.layout.hips_travel);
        let rise = (lowest.unwrap_or_default() + self.rise_error).clamp(-travel, travel);
        if let Some(hips) = self.layout.hips {
            let above = frame(&edits, parent(hips));
            edits.0[hips].1 = above.axes.transpose() * DVec3::Y * rise * above.size / length_floor(above.size).powi(2);
        }

        for &index in &self.layout.order {
            let (effector, wish) = (&effectors[index], self.wishes[index]);
            let frames = Vec::from_iter(effector.nodes().iter().map(|&node| frame(&edits, Some(node))));
            let parents = Vec::from_iter(effector.nodes().iter().map(|&node| frame(&edits, parent(node))));
            let turns = match effector.mechanism {
                Mechanism::Aim { shares, forward, cone } => {
                    let gaze = Gaze { cone, near: self.layout.sizes[index].into(), wish };
                    gaze.turns(&frames, shares, Vec3::from(forward).into())
                }
                Mechanism::Limb { hinge, home, .. } => {
                    let hinge = frames[1].axes * DVec3::from(Vec3::from(hinge)) * frames[1].axes.determinant();
                    let joints = [0, 1, 2].map(|joint| frames[joint].position);
                    let limb = Limb { joints, hinge, home: parents[0].axes * DVec3::from(Vec3::from(home)) };
                    limb.turns(effector, wish, rise).into()
                }
            };
            for ((&node, above), turn) in effector.nodes().iter().zip(parents).zip(turns) {
                // The same turn as the parent's axes see it. A mirror reverses its sense.
                let axis = above.axes.transpose() * turn.xyz() * above.axes.determinant();
                edits.0[node].0 = DQuat::from_vec4(axis.extend(turn.w));
            }
        }
        edits
    }

    /// A node with the edits so far, or model space itself.
    fn frame(&self, locals: &[Local], edits: &Edits, node: Option<usize>) -> Frame {
        let Some(node) = node else { return Frame { position: DVec3::ZERO, axes: DMat3::IDENTITY, size: 1.0 } };
        let above = self.frame(locals, edits, self.rig.nodes()[node].parent());
        let (Local { translation, rotation, scale }, (turn, shift)) = (locals[node], edits.0[node]);
        let signs = DVec3::select(scale.cmplt(DVec3::ZERO), DVec3::NEG_ONE, DVec3::ONE);
        Frame {
            position: above.position + above.axes * (translation + shift) * above.size,
            axes: above.axes * DMat3::from_quat(turn * rotation) * DMat3::from_diagonal(signs),
            size: above.size * scale.abs().element_sum() / 3.0,
        }
    }

    /// A node's local pose after the edits and any given pose.
    pub fn apply(&self, edits: &Edits, node: usize, local: Local) -> Local {
        let (turn, shift) = edits.0[node];
        let edited = Local { translation: local.translation + shift, rotation: turn * local.rotation, ..local };
        let Some((given, weight)) = self.pose else { return edited };
        let (from, to) = (edited.rotation.to_array(), unit_rotation(&widen(&given[node].rotation)));
        let towards = |from: DVec3, to: [f32; 3]| (1.0 - weight) * from + weight * DVec3::from(Vec3::from(to));
        Local {
            translation: towards(edited.translation, given[node].translation),
            rotation: DQuat::from_slice(&slerp(&from, &to, weight, dot(&from, &to) < 0.0)),
            scale: towards(edited.scale, given[node].scale),
        }
    }

    /// Every node's local pose after its goals, by channel.
    pub fn posed(&self, locals: &[Local]) -> Posed {
        let edits = self.solve(locals);
        Posed(locals.iter().enumerate().map(|(node, &local)| self.apply(&edits, node, local)).collect())
    }
}

pub(crate) struct Posed(pub Vec<Local>);

impl Posed {
    /// Morph weights and properties have none here.
    pub fn value(&self, channel: Channel) -> Option<Vec<f64>> {
        match channel {
            Channel::Translation(node) => Some(self.0[node].translation.to_array().into()),
            Channel::Rotation(node) => Some(self.0[node].rotation.to_array().into()),
            Channel::Scale(node) => Some(self.0[node].scale.to_array().into()),
            Channel::Weights(_) | Channel::Property(_) => None,
        }
    }
}

struct Gaze {
    cone: f32,
    near: f64,
    wish: Wish,
}

impl Gaze {
    /// Each node's turn in model space, as it is before those above it are made.
    fn turns(&self, frames: &[Frame], shares: [f32; 2], forward: DVec3) -> Vec<DQuat> {
        let (last, earlier) = frames.split_last().expect("an aim has a node");
        let whole = self.turn_at(last.position, last.axes * forward);
        let mut turns = Vec::from_iter(shares[..earlier.len()].iter().map(|&share| part(whole, share.into())));
        let mut pivot = last.position;
        for (frame, turn) in earlier.iter().zip(&turns).rev() {
            pivot = frame.position + *turn * (pivot - frame.position);
        }
        let made: DQuat = turns.iter().product();
        turns.push(made.inverse() * self.turn_at(pivot, last.axes * forward));
        turns
    }

    fn turn_at(&self, pivot: DVec3, forward: DVec3) -> DQuat {
        let way = self.wish.point - pivot;
        let (axis, angle) = arc(forward, way);
        let ramps = ramp(way.length(), self.near) * ramp(1.0 + angle.cos(), solving::behind(self.cone).into());
        part(about(axis, angle.min(self.cone.into())), self.wish.weight * ramps)
    }
}

/// It is in model space.
struct Limb {
    joints: [DVec3; 3],
    hinge: DVec3,
    home: DVec3,
}

impl Limb {
    /// As for an aim. An arm goes a part of the way round, and a leg a part of the way in a line. `rise` is that of the hips.
    fn turns(&self, effector: &Effector, wish: Wish, rise: f64) -> [DQuat; 3] {
        let end = self.joints[2];
        if !effector.is_leg() {
            let [swing, bend] = self.reach(wish.point, wish.weight);
            return [swing, bend, DQuat::IDENTITY];
        }
        let standing = end + (wish.lift(end) - rise).min(self.headroom()) * DVec3::Y;
        let target = if wish.is_ground { standing } else { standing.lerp(wish.point, wish.weight) };
        let [swing, bend] = self.reach(target, 1.0);
        let (axis, slope) = arc(DVec3::Y, wish.normal);
        [swing, bend, (swing * bend).inverse() * part(about(axis, slope), wish.ground_weight())]
    }

    /// How far the ground may raise its end towards its start.
    fn headroom(&self) -> f64 {
        let [start, middle, end] = self.joints;
        let (upper, lower, line) = (start.distance(middle), middle.distance(end), end - start);
        let folded = (upper - lower).abs() + f64::from(solving::SHORT_OF_FOLDED) * (upper + lower);
        let nearest = folded.max(f64::from(solving::NEAREST_FOOT) * (upper + lower));
        let ceiling = line.with_y(0.0).length_squared() / (2.0 * length_floor(nearest)) - nearest;
        (ceiling - line.y).max(0.0)
    }

    /// The swing and the bend.
    fn reach(&self, target: DVec3, weight: f64) -> [DQuat; 2] {
        let [start, middle, end] = self.joints;
        let (upper, lower, way) = (middle - start, end - middle, target - start);
        let length = upper.length() + lower.length();
        let bend = self.bend(upper, lower, way.length());
        let line = upper + bend * lower;

        let ([(to_home, first), (from_home, second)], nearest) =
            ([arc(line, self.home), arc(self.home, way)], way.length().min(line.length()));
        let swing = about(from_home, second) * about(to_home, first);
        let near = f64::from(solving::NEAR_THE_PIVOT) * length;
        let ramps =
            ramp(nearest - near, 2.0 * near) * ramp(1.0 + first.max(second).cos(), solving::AWAY_FROM_HOME.into());
        [part(swing, weight * ramps), part(bend, weight * ramps)]
    }

    /// The turn of the lower bone that makes the limb as near to a length as it can be.
    fn bend(&self, upper: DVec3, lower: DVec3, wanted: f64) -> DQuat {
        let across = unit(upper).cross(unit(lower));
        let axis = unit(across * across.dot(self.hinge) + self.hinge * f64::from(solving::STRAIGHT).powi(2));
        let [from, to] = [upper, lower].map(|bone| bone.reject_from_normalized(axis));
        let angle = from.cross(to).dot(axis).atan2(from.dot(to));

        // By the law of cosines.
        let longer = wanted * wanted - (upper + lower).length_squared();
        let cosine = angle.cos() + longer / (2.0 * length_floor(from.length()) * length_floor(to.length()));
        let mut half = 0.5 * cosine.clamp(-1.0, 1.0).acos();
        if angle < 0.0 {
            // It goes over to the right side through whichever it is near: straight, or folded.
            let (now_sine, now_cosine) = (0.5 * angle.abs()).sin_cos();
            half = (side(now_sine, half.sin()) * half.sin()).atan2(-side(now_cosine, half.cos()) * half.cos());
        }
        let shortest = f64::from(solving::SHORT_BONE) * (upper.length() + lower.length());
        part(about(axis, 2.0 * half - angle), ramp(from.length().min(to.length()), shortest))
    }
}

/// From -1 for a joint that stays on the wrong side to 1 for one that has gone over, by how far over it is and would be.
fn side(now: f64, wanted: f64) -> f64 {
    2.0 * ramp(wanted.min(solving::MEANT.into()) - now, f64::from(solving::GOING_OVER) * now) - 1.0
}

/// The axis and the angle of the shortest turn from one direction to another.
fn arc(from: DVec3, to: DVec3) -> (DVec3, f64) {
    let across = unit(from).cross(unit(to));
    (across.normalize_or_zero(), across.length().atan2(unit(from).dot(unit(to))))
}

/// An axis of no length gives no turn.
fn about(axis: DVec3, angle: f64) -> DQuat {
    axis.try_normalize().map_or(DQuat::IDENTITY, |axis| DQuat::from_axis_angle(axis, angle))
}

/// A part of a turn, which may be of more than half a circle.
fn part(turn: DQuat, weight: f64) -> DQuat {
    let half = (weight * turn.xyz().length()).atan2(1.0 - weight + weight * turn.w);
    about(turn.xyz(), 2.0 * half)
}

/// From 0 where a value is 0, to 1 where it is `full`.
fn ramp(value: f64, full: f64) -> f64 {
    (value / length_floor(full)).clamp(0.0, 1.0)
}

fn unit(vector: DVec3) -> DVec3 {
    vector / length_floor(vector.length())
}

fn length_floor(length: f64) -> f64 {
    length.max(solving::SHORTEST.into())
}
