//! What the render world knows of members: where each is, whether it is in view, and which entities draw it.

use std::ops::Range;

use bevy::prelude::*;
use bevy::render::Extract;
use bevy::render::sync_world::{MainEntity, MainEntityHashMap};
use throng::Matrix3x4;

use crate::member::Seat;
use crate::part::CrowdPart;
use crate::troupe::Troupes;

#[derive(Resource, Default)]
pub(super) struct Rosters {
    /// By the troupe's index.
    pub troupes: Vec<Roster>,
    pub parts: MainEntityHashMap<Place>,
    /// The parts that have morph targets, and where their weights lie among their member's.
    pub morphed: MainEntityHashMap<(Place, Range<usize>)>,
    /// Counts up from 1.
    frame: u64,
}

/// Where a part's matrices are.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub troupe: u32,
    pub slot: u32,
    pub first_joint: u32,
}

#[derive(Default)]
pub(super) struct Roster {
    /// By slot.
    pub placements: Vec<Matrix3x4>,
    /// The slots whose placements are new in this frame.
    pub moved: Vec<usize>,
    /// The slots that some camera or light sees a part of.
    pub visible: Vec<u32>,
    /// The slots whose last pose is not that of the frame before, because they were out of view or have teleported.
    pub without_past: Vec<usize>,
    /// By slot: the last frame in which it was visible.
    last_seen: Vec<u64>,
}

type Moved = Or<(Changed<GlobalTransform>, Added<Seat>)>;

pub(super) fn extract(
    rosters: ResMut<Rosters>,
    troupes: Extract<Res<Troupes>>,
    moved: Extract<Query<(&Seat, &GlobalTransform), Moved>>,
    parts: Extract<Query<(&CrowdPart, &ViewVisibility)>>,
    added: Extract<Query<(Entity, &CrowdPart), Changed<CrowdPart>>>,
    mut removed: Extract<RemovedComponents<CrowdPart>>,
) {
    let Rosters { troupes: rosters, parts: places, morphed, frame } = rosters.into_inner();
    *frame += 1;
    rosters.resize_with(troupes.0.len(), default);
    for (roster, troupe) in rosters.iter_mut().zip(&troupes.0) {
        let slots = troupe.as_ref().map_or(0, |troupe| troupe.crowd.slot_count());
        if slots == 0 {
            *roster = default();
        }
        roster.placements.resize(slots, default());
        roster.last_seen.resize(slots, 0);
        roster.moved.clear();
        roster.visible.clear();
        roster.without_past.clear();
    }

    for (seat, transform) in &moved {
        let (roster, slot) = (&mut rosters[seat.troupe], seat.id.slot());
        let columns = transform.affine().to_cols_array_2d();
        roster.placements[slot] = std::array::from_fn(|row| columns.map(|column| column[row]));
        roster.moved.push(slot);
    }

    for (part, _) in parts.iter().filter(|(_, visibility)| visibility.get()) {
        // A part that has been taken from its member can outlive the slot.
        let Some(roster) = rosters.get_mut(part.troupe) else { continue };
        let Some(last_seen) = roster.last_seen.get_mut(part.slot) else { continue };
        let before = std::mem::replace(last_seen, *frame);
        if before != *frame {
            roster.visible.push(part.slot as u32);
        }
        if before + 1 < *frame {
            roster.without_past.push(part.slot);
        }
    }

    for entity in removed.read() {
        places.remove(&MainEntity::from(entity));
        morphed.remove(&MainEntity::from(entity));
    }
    for (entity, CrowdPart { troupe, slot, part, .. }) in &added {
        let place = Place { troupe: *troupe as u32, slot: *slot as u32, first_joint: part.first_joint as u32 };
        places.insert(entity.into(), place);
        if !part.weights.is_empty() {
            morphed.insert(entity.into(), (place, part.weights.clone()));
        }
    }
}
