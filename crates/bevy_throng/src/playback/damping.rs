//! Parameters that follow a moving target.
//!
//! In each step a damped parameter loses the same share of its distance from the target per second, so it takes the same
//! course at any frame rate. Its animator is told again in every step until it has arrived.

use std::time::Duration;

use bevy::prelude::*;

use crate::animator::Animator;

/// The share of the distance that is left after the damping's time.
const LEFT_IN_TIME: f32 = 0.05;
/// It has arrived when it is this near, or this share of a large target.
const NEAR: f32 = 1e-4;

/// The members that have a parameter on its way.
#[derive(Resource, Default)]
pub(super) struct Damping(pub Vec<Entity>);

pub(super) fn go_on(mut damping: ResMut<Damping>, mut animators: Query<&mut Animator>) {
    for member in damping.0.drain(..) {
        if let Ok(mut animator) = animators.get_mut(member) {
            animator.set_changed();
        }
    }
}

/// A damped value so many seconds later.
pub(super) fn approach(value: f32, target: f32, time: Duration, seconds: f32) -> f32 {
    let left = if time.is_zero() { 0.0 } else { LEFT_IN_TIME.powf(seconds / time.as_secs_f32()) };
    let distance = (value - target) * left;
    if distance.abs() > NEAR * target.abs().max(1.0) { target + distance } else { target }
}
