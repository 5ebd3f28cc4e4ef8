//! How far rounding may take an instance with goals from the reference.
//!
//! Solving is not equally well conditioned everywhere. A knee that is almost straight moves by the square root of a change in the leg's
//! length, while its ankle moves by that change alone. So no one tolerance is both tight and right, and each instance gets its own.
//!
//! A solver's roundings have the effect of small changes to its inputs, whose sizes `bounds.rs` derives. Here the reference solves again
//! with each of those changes in turn, made both ways, and applies the edits to the unchanged pose. The furthest that a node moves under
//! one change is that change's share, and the *slack* is the sum of the shares: every error at its limit, and all in one direction.

use glam::{DAffine3, DMat4, DQuat, DVec3, Quat};

use super::bounds::{Arithmetic, DEGENERATE_LENGTH, GOAL_TOLERANCE, MODEL_TOLERANCE, POSE_STEPS, TURN_STEPS};
use super::case::Case;
use crate::bind::Channel;
use crate::reference::goals::{Goals, Local, Posed};
use crate::reference::{AMBIGUOUS_DOT, Blended};
use crate::{Rig, Transform, to_mat4};

/// What a node is allowed beyond the bounds of an instance without goals.
#[derive(Clone, Copy, Default)]
pub(super) struct Slack {
    /// Of a number of its local translation, and of its rotation.
    pub translation: f64,
    pub rotation: f64,
    /// Of a number of its model matrix's axes, and of its origin.
    pub axes: f64,
    pub origin: f64,
}

impl Slack {
    fn join(self, other: Self, join: fn(f64, f64) -> f64) -> Self {
        Self {
            translation: join(self.translation, other.translation),
            rotation: join(self.rotation, other.rotation),
            axes: join(self.axes, other.axes),
            origin: join(self.origin, other.origin),
        }
    }
}

/// The right answer for an instance with goals, and the room around it.
pub(super) struct Solved {
    posed: Posed,
    pub slack: Vec<Slack>,
    /// How many layers' worth of error each node's edit and any given pose add to it.
    steps: Vec<u32>,
    /// Not if a rotation that goes into it could take either arc, or has no direction.
    pub is_decided: bool,
}

impl Solved {
    /// That of the instance with this index, if it has goals.
    pub fn of(case: &Case, rig: &Rig, index: usize, arithmetic: Arithmetic) -> Option<Self> {
        let (input, instance) = (case.input(), &case.instances[index]);
        let goals = Goals::of(rig, &input, index)?;
        let (mut locals, mut errors, mut is_decided) = (Vec::new(), Vec::new(), true);
        for node in 0..rig.nodes().len() {
            let parts = Channel::of_node(node).map(|channel| case.reference.blend(instance, &case.layers, channel, 0));
            is_decided &= parts.iter().all(|part| part.ambiguous == 0 && part.length >= DEGENERATE_LENGTH);
            errors.push(parts.iter().map(|part| arithmetic.steps(part) / part.length).fold(1.0, f64::max));
            locals.push(Local::new(&parts.map(|part| part.value)));
        }

        let mut steps = vec![u32::from(goals.pose.is_some()) * POSE_STEPS; locals.len()];
        if goals.wishes.iter().any(|wish| wish.weight > 0.0) {
            let turned = rig.effectors().iter().flat_map(|effector| effector.nodes().iter().copied());
            turned.chain(rig.hips_of(rig.effectors())).for_each(|node| steps[node] += TURN_STEPS);
        }
        if let Some((given, weight)) = goals.pose {
            let mut without_pose = goals.clone();
            without_pose.pose = None;
            let alone = without_pose.posed(&locals);
            let is_a_tie = |(own, given): (&Local, &Transform)| {
                own.rotation.dot(Quat::from_array(given.rotation).as_dquat()).abs() < AMBIGUOUS_DOT
            };
            is_decided &= weight == 1.0 || !alone.0.iter().zip(given).any(is_a_tie);
        }
        let placement = input.placements.map_or(DMat4::IDENTITY, |placements| to_mat4(&placements[index]).as_dmat4());
        let longest = |matrix: DMat4| (0..3).map(|axis| matrix.col(axis).truncate().length()).fold(0.0, f64::max);
        let (condition, distance) =
            (longest(placement) * longest(placement.inverse()), placement.inverse().w_axis.truncate().length());
        let slack = Inputs { rig, goals: &goals, locals: &locals, errors: &errors, condition, distance }.slack();
        Some(Self { posed: goals.posed(&locals), slack, steps, is_decided })
    }

    /// Makes a channel's value the one after the goals, and returns its slack.
    pub fn amend(&self, channel: Channel, blended: &mut Blended) -> f64 {
        let (node, slack) = match channel {
            Channel::Translation(node) => (node, self.slack[node].translation),
            Channel::Rotation(node) => (node, self.slack[node].rotation),
            Channel::Scale(node) => (node, 0.0),
            Channel::Weights(_) | Channel::Property(_) => return 0.0,
        };
        if let Some(value) = self.posed.value(channel).filter(|_| self.steps[node] > 0) {
            blended.magnitude = value.iter().fold(blended.magnitude, |largest, number| largest.max(number.abs()));
            blended.value = value;
            blended.layers += self.steps[node];
            blended.is_key = false;
        }
        slack
    }
}

/// An instance before its goals, and what is known of its errors.
struct Inputs<'a> {
    rig: &'a Rig,
    goals: &'a Goals<'a>,
    locals: &'a [Local],
    /// For each node, how many times [`MODEL_TOLERANCE`] it may be off.
    errors: &'a [f64],
    /// How much the placement's inverse can magnify an error, and how far the placement moves the origin, in model units.
    condition: f64,
    distance: f64,
}

/// One change to the inputs, given which way it goes.
type Change<'a> = Box<dyn Fn(f64, &mut [Local], &mut Goals<'_>) + 'a>;

impl Inputs<'_> {
    /// Each node's slack.
    fn slack(&self) -> Vec<Slack> {
        let exact = self.result(self.locals, self.goals);
        let size = exact.iter().map(|(_, model)| model.translation.length()).fold(0.0, f64::max);
        let mut slack = vec![Slack::default(); exact.len()];
        for change in self.changes(size) {
            let [one_way, other_way] = [1.0, -1.0].map(|sign| {
                let (mut locals, mut goals) = (self.locals.to_vec(), self.goals.clone());
                change(sign, &mut locals, &mut goals);
                self.result(&locals, &goals)
            });
            for (node, slack) in slack.iter_mut().enumerate() {
                let share = apart(&exact[node], &one_way[node]).join(apart(&exact[node], &other_way[node]), f64::max);
                *slack = slack.join(share, |sum, share| sum + share);
            }
        }
        slack
    }

    /// `size` is the furthest that a node is from the origin.
    fn changes(&self, size: f64) -> Vec<Change<'_>> {
        let (mut changes, rest) = (Vec::<Change>::new(), self.rig.rest_affines());
        let mut sampled =
            Vec::from_iter(self.rig.effectors().iter().flat_map(|effector| self.rig.lineage(effector.end())));
        sampled.sort_unstable();
        sampled.dedup();
        for axis in DVec3::AXES {
            for &node in &sampled {
                let angle = MODEL_TOLERANCE * self.errors[node];
                changes.push(Box::new(move |sign, locals, _| {
                    locals[node].rotation *= DQuat::from_axis_angle(axis, sign * angle)
                }));
                // A position is rounded to the rig's size, unless nothing is added to it.
                if self.locals[node].translation != DVec3::ZERO {
                    let scale =
                        self.rig.nodes()[node].parent().map_or(1.0, |parent| rest[parent].matrix3.x_axis.length());
                    let step = GOAL_TOLERANCE * size / scale;
                    changes.push(Box::new(move |sign, locals, _| locals[node].translation += axis * sign * step));
                }
            }
            for (index, wish) in self.goals.wishes.iter().enumerate().filter(|(_, wish)| wish.weight > 0.0) {
                let tilt = GOAL_TOLERANCE * self.condition;
                let step = tilt * (wish.point.length() + size) + f64::from(f32::EPSILON) * self.distance;
                changes.push(Box::new(move |sign, _, goals| goals.wishes[index].point += axis * sign * step));
                changes.push(Box::new(move |sign, _, goals| goals.wishes[index].normal += axis * sign * tilt));
            }
        }
        // The lowest foot's lift is found once for the hips and once for its leg, and a compiler may round the two differently.
        if self.goals.wishes.iter().any(|wish| wish.weight > 0.0 && wish.is_ground) {
            changes.push(Box::new(move |sign, _, goals| goals.rise_error = sign * GOAL_TOLERANCE * size));
        }
        changes
    }

    /// Each node's local pose and model matrix, with the edits that other inputs give.
    fn result(&self, locals: &[Local], goals: &Goals<'_>) -> Vec<(Local, DAffine3)> {
        let edits = goals.solve(locals);
        let edited = |(node, &local)| (self.goals.apply(&edits, node, local), DAffine3::IDENTITY);
        let mut result = Vec::from_iter(self.locals.iter().enumerate().map(edited));
        for &node in self.rig.order() {
            let Local { translation, rotation, scale } = result[node].0;
            let above = self.rig.nodes()[node].parent().map_or(DAffine3::IDENTITY, |parent| result[parent].1);
            result[node].1 = above * DAffine3::from_scale_rotation_translation(scale, rotation, translation);
        }
        result
    }
}

fn apart((local, model): &(Local, DAffine3), (other_local, other_model): &(Local, DAffine3)) -> Slack {
    let with_sign = |sign: f64| glam::DVec4::from(local.rotation - other_local.rotation * sign).abs().max_element();
    Slack {
        translation: (local.translation - other_local.translation).abs().max_element(),
        rotation: with_sign(1.0).min(with_sign(-1.0)),
        axes: (model.matrix3 - other_model.matrix3).abs().to_cols_array().into_iter().fold(0.0, f64::max),
        origin: (model.translation - other_model.translation).abs().max_element(),
    }
}
