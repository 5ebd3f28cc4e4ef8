//! Moving members by their clips' travel.

use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, ParallelSliceMut};

use super::BATCH;
use crate::anchor::Anchor;
use crate::animator::{Animator, Entry};
use crate::seat::Seat;
use crate::troupe::Troupes;

/// Takes the travel out of a member's clips, so that a walk stays on the spot. [`Crowds::root_motion`](crate::Crowds::root_motion)
/// then tells how far it would have gone, for a character controller.
///
/// A clip travels if its root ends a tenth of the model's size from where it began, and only its movement along the ground
/// is taken. To choose the root, or to take turning too, give the clip a `rootNode` and an `inPlace` in a
/// [clip document](crate::CrowdModelSettings::clip_files); it then plays in place on every member.
///
/// Adding or removing it keeps the phase, but ends any fade.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default, Clone)]
pub struct PlayInPlace;

/// Moves a member's `Transform` by the travel that [`PlayInPlace`] takes out of its clips, as it faces and at its scale.
/// You can go on turning and moving it yourself.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default, Clone)]
#[require(PlayInPlace)]
pub struct ApplyRootMotion;

/// Switches a member that has gained or lost [`PlayInPlace`] to the other form of what it plays, at the same phase.
pub(super) fn change_travel(
    troupes: Res<Troupes>,
    gained: Query<Entity, Added<PlayInPlace>>,
    mut lost: RemovedComponents<PlayInPlace>,
    mut members: Query<(&Seat, &mut Animator, &mut Anchor)>,
) {
    for member in gained.iter().chain(lost.read()) {
        let Ok((seat, mut animator, mut anchor)) = members.get_mut(member) else { continue };
        let Some(troupe) = troupes.get(seat.troupe) else { continue };
        animator.keep_place(&troupe.crowd, seat.id);
        if animator.untold.entry.is_none() {
            let queued = animator.queue.len();
            let untold = &mut animator.untold;
            (untold.entry, untold.queued, untold.speed) = (Some(Entry::default()), queued, true);
        }
        // Each form has its own bounds.
        *anchor = Anchor::default();
    }
}

pub(super) fn apply(
    troupes: Res<Troupes>,
    mut members: Query<(&Seat, &mut Transform), With<ApplyRootMotion>>,
    // By troupe and then by slot.
    mut motions: Local<Vec<Vec<throng::Transform>>>,
) {
    motions.resize_with(troupes.0.len(), Vec::new);
    let mut slots = vec![0; troupes.0.len()];
    for (seat, _) in &members {
        slots[seat.troupe] = slots[seat.troupe].max(seat.id.slot() + 1);
    }
    for ((troupe, motions), slots) in troupes.0.iter().zip(motions.iter_mut()).zip(slots) {
        motions.resize(slots, throng::Transform::IDENTITY);
        if let Some(crowd) = troupe.as_ref().map(|troupe| &troupe.crowd).filter(|_| slots > 0) {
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
