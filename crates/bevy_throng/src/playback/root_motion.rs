//! Moving members by their clips' travel.

use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, ParallelSliceMut};

use super::{BATCH, Handovers};
use crate::animator::Animator;
use crate::model::Travel;
use crate::part::Anchor;
use crate::seat::Seat;
use crate::troupe::Troupes;

/// Takes the travel and the turning out of a member's clips, so that a walk stays on the spot.
/// [`Crowds::root_motion`](crate::Crowds::root_motion) then tells how far it would have gone, for a character controller.
///
/// A model's clips share a root, so those that lead into each other meet. A clip that has an `inPlace` in its
/// document plays that way on every member, with this component or without it, and `"None"` keeps its travel in the pose.
///
/// Playback goes on as it was when it is added or removed.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default, Clone)]
pub struct PlayInPlace;

/// Moves a member's `Transform` by the travel and the turning that [`PlayInPlace`] takes out of its clips, as it faces and at its scale.
/// You can go on turning and moving it yourself.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default, Clone)]
#[require(PlayInPlace)]
pub struct ApplyRootMotion;

type Member = (&'static mut Seat, &'static mut Animator, &'static mut Anchor, Has<PlayInPlace>);

/// Switches a member that has gained or lost [`PlayInPlace`] to the other form of all that it plays.
pub(super) fn change_travel(mut troupes: ResMut<Troupes>, mut members: Query<Member>) {
    let mut handovers = Handovers::default();
    for (mut seat, mut animator, mut anchor, is_in_place) in &mut members {
        let travel = Travel::new(is_in_place);
        if seat.travel != travel {
            let new = Seat { travel, ..*seat };
            handovers.carry(&mut troupes, &seat, &new, &mut animator);
            *seat = new;
            // Each form has its own bounds.
            *anchor = Anchor::default();
        }
    }
}

pub(super) fn apply(
    troupes: Res<Troupes>,
    mut members: Query<(&Seat, &mut Transform), With<ApplyRootMotion>>,
    // By troupe and then by slot.
    mut motions: Local<Vec<Vec<throng::Transform>>>,
) {
    motions.resize_with(troupes.all.len(), Vec::new);
    let mut slots = vec![0; troupes.all.len()];
    for (seat, _) in &members {
        slots[seat.troupe] = slots[seat.troupe].max(seat.id.slot() + 1);
    }
    for ((troupe, motions), slots) in troupes.all.iter().zip(motions.iter_mut()).zip(slots) {
        motions.resize(slots, throng::Transform::IDENTITY);
        if let Some(crowd) = troupe.as_ref().map(|troupe| troupe.crowd.read()).filter(|_| slots > 0) {
            motions.par_chunk_map_mut(ComputeTaskPool::get(), BATCH, |batch, motions| {
                crowd.root_motions(batch * BATCH, motions).expect("the slots of members are within the capacity");
            });
        }
    }
    let motions = &*motions;
    members.par_iter_mut().for_each(|(seat, mut transform)| {
        let motion = &motions[seat.troupe][seat.id.slot()];
        // One that stands still is left unchanged, which spares Bevy's propagation and extraction.
        if *motion != throng::Transform::IDENTITY {
            let moved = transform.mul_transform(to_bevy(motion));
            *transform = moved.with_rotation(moved.rotation.normalize());
        }
    });
}

pub(super) fn to_bevy(motion: &throng::Transform) -> Transform {
    Transform::from_translation(motion.translation.into()).with_rotation(Quat::from_array(motion.rotation))
}
