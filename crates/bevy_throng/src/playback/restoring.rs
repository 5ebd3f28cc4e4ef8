//! Having the members of a saved world go on from where they were.

use std::collections::HashMap;

use bevy::prelude::*;
use throng::playback::SnapshotReader;

use super::Handovers;
use crate::animator::{Animator, Playback, Saved};
use crate::goals::Steered;
use crate::member::CrowdMember;
use crate::problem::Problem;
use crate::seat::Seat;
use crate::troupe::{Troupe, Troupes};

/// By the troupe's index and its number of masks, since a reader serves only for the bank as it was.
type Readers = HashMap<(usize, usize), SnapshotReader>;

pub(super) fn restore(
    (mut troupes, server): (ResMut<Troupes>, Res<AssetServer>),
    mut members: Query<(Entity, &CrowdMember, &Seat, &mut Animator), Changed<Animator>>,
    steered: Query<(), With<Steered>>,
    mut commands: Commands,
) {
    let (mut readers, mut handovers) = (Readers::new(), Handovers::default());
    for (entity, model, seat, mut animator) in &mut members {
        let Playback::Saved(saved) = &animator.playback else { continue };
        let Some(troupe) = troupes.get_mut(seat.troupe).filter(|troupe| !troupe.is_stop_gap_for(model, &server)) else {
            continue;
        };
        let saved = saved.clone();
        match go_on_from(&saved, troupe, seat, animator.is_paused, &mut readers) {
            Ok(()) => {
                animator.playback = Playback::Live(troupe.crowd.link(seat.id));
                let crowd = troupe.crowd.read();
                let has_goals = crowd.goals(seat.id).is_ok_and(|mut goals| goals.next().is_some());
                if steered.contains(entity) || has_goals || crowd.given_pose(seat.id).is_ok_and(|pose| pose.is_some()) {
                    // Its components are told afresh, and any goal that has none fades out.
                    commands.entity(entity).try_insert(Steered::default());
                }
                drop(crowd);
                // Building its trees teaches the troupe their parameters.
                for motion in animator.motion.iter().chain(animator.queue.iter().map(|(motion, _)| motion)) {
                    _ = troupe.motion(motion, seat.travel);
                }
                // The model's machines may have changed since, and so may the member's form of clips.
                handovers.carry(&mut troupes, seat, seat, &mut animator);
            }
            Err(cause) => {
                troupe.report(Problem::Other(format!("a saved member has to start its motion again: {cause}")));
                animator.playback = Playback::NotStarted;
                animator.resume_at(saved.place.clone());
            }
        }
    }
}

fn go_on_from(
    saved: &Saved,
    troupe: &mut Troupe,
    seat: &Seat,
    is_paused: bool,
    readers: &mut Readers,
) -> Result<(), String> {
    for mask in &saved.masks {
        // If the snapshot needs one that cannot be made, reading it says so.
        _ = troupe.mask(mask);
    }
    let bytes = saved.snapshot().map_err(|cause| format!("its snapshot is damaged: {cause}"))?;
    let key = (seat.troupe, troupe.crowd.masks().len());
    let mut crowd = troupe.crowd.write();
    let reader = readers.entry(key).or_insert_with(|| SnapshotReader::new(crowd.bank()).with_new_events());
    let restored = reader.read(&bytes).and_then(|snapshot| crowd.restore(seat.id, &snapshot));
    // One that was saved while it was disabled was paused for that.
    restored.and_then(|()| crowd.set_paused(seat.id, is_paused)).map_err(|cause| cause.to_string())
}
