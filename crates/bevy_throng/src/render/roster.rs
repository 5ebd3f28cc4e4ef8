//! What the render world knows of members: where each is, whether it is in view, and which entities draw it.

use std::ops::Range;

use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::{NoCpuCulling, NoFrustumCulling};
use bevy::mesh::morph::MeshMorphWeights;
use bevy::prelude::*;
use bevy::render::Extract;
use bevy::render::sync_world::{MainEntity, MainEntityHashMap};
use throng::Matrix3x4;

use super::views::Viewers;
use crate::part::{CrowdPart, Parts, Tint};
use crate::pose::to_rows;
use crate::seat::Seat;
use crate::troupe::Troupes;

#[derive(Resource, Default)]
pub(super) struct Rosters {
    /// By the troupe's index.
    pub troupes: Vec<Roster>,
    pub parts: MainEntityHashMap<Place>,
    /// The parts that have morph targets, and where their weights lie among their member's.
    pub morphed: MainEntityHashMap<(Place, Range<usize>)>,
    /// Whether one of those has another mesh than in the last frame.
    pub has_swapped_morphs: bool,
    /// The linear tints of members and of parts.
    tints: MainEntityHashMap<Vec3>,
    /// The parts that have come into view, left it or changed their tint in this frame.
    pub turned: Vec<MainEntity>,
    /// Counts up from 1.
    frame: u64,
}

impl Rosters {
    /// A part's tint times its member's, if either has one.
    pub fn tint(&self, part: MainEntity, place: Place) -> Option<Vec3> {
        [part, place.member].iter().filter_map(|entity| self.tints.get(entity).copied()).reduce(|a, b| a * b)
    }

    pub fn is_in_view(&self, place: Place) -> bool {
        let sighting =
            self.troupes.get(place.troupe as usize).and_then(|roster| roster.sightings.get(place.slot as usize));
        sighting.is_some_and(|sighting| sighting.frame == self.frame && sighting.is_in_view)
    }
}

/// Whose a part is, and where its matrices are.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub member: MainEntity,
    pub troupe: u32,
    pub slot: u32,
}

#[derive(Default)]
pub(super) struct Roster {
    /// By slot.
    pub placements: Vec<Matrix3x4>,
    /// The slots whose placements are new in this frame.
    pub moved: Vec<usize>,
    /// The slots that some camera or light may see.
    pub visible: Vec<u32>,
    /// By slot.
    sightings: Vec<Sighting>,
}

/// What was found in the last frame in which a member had a part that was not hidden.
#[derive(Clone, Copy, Default)]
struct Sighting {
    frame: u64,
    is_in_view: bool,
    /// In the frame before that.
    was_in_view: bool,
}

type Part = (Entity, &'static CrowdPart, &'static ViewVisibility, (&'static GlobalTransform, &'static Aabb), Culling);
type Culling = (Has<NoCpuCulling>, Has<NoFrustumCulling>);
type Moved = Or<(Changed<GlobalTransform>, Changed<Seat>)>;
type SwappedMorphs = (With<CrowdPart>, With<MeshMorphWeights>, Changed<Mesh3d>);

pub(super) fn extract(
    rosters: ResMut<Rosters>,
    troupes: Extract<Res<Troupes>>,
    moved: Extract<Query<(&Seat, &GlobalTransform), Moved>>,
    (parts, viewers): (Extract<Query<Part>>, Extract<Viewers>),
    added: Extract<Query<(Entity, &CrowdPart), Changed<CrowdPart>>>,
    (swapped, mut removed): (Extract<Query<(), SwappedMorphs>>, Extract<RemovedComponents<CrowdPart>>),
) {
    let Rosters { troupes: rosters, parts: places, morphed, has_swapped_morphs, turned, frame, .. } =
        rosters.into_inner();
    *frame += 1;
    rosters.resize_with(troupes.all.len(), default);
    for (roster, troupe) in rosters.iter_mut().zip(&troupes.all) {
        let slots = troupe.as_ref().map_or(0, |troupe| troupe.crowd.read().slot_count());
        if slots == 0 {
            *roster = default();
        }
        roster.placements.resize(slots, default());
        roster.sightings.resize(slots, default());
        roster.moved.clear();
        roster.visible.clear();
    }

    for (seat, transform) in &moved {
        let (roster, slot) = (&mut rosters[seat.troupe], seat.id.slot());
        roster.placements[slot] = to_rows(&transform.affine());
        roster.moved.push(slot);
    }

    let views = viewers.views();
    turned.clear();
    for (entity, part, visibility, (transform, bounds), (is_left_to_gpu, is_never_culled)) in &parts {
        // A part that has been taken from its member can outlive the slot.
        let Some(roster) = rosters.get_mut(part.troupe).filter(|_| visibility.get()) else { continue };
        let Some(sighting) = roster.sightings.get_mut(part.slot) else { continue };
        // A member's parts have one box, so the first speaks for all.
        if sighting.frame != *frame {
            let was_in_view = sighting.is_in_view && sighting.frame + 1 == *frame;
            let is_in_view = !is_left_to_gpu || is_never_culled || views.may_see(transform, bounds);
            *sighting = Sighting { frame: *frame, is_in_view, was_in_view };
            if is_in_view {
                roster.visible.push(part.slot as u32);
            }
        }
        if sighting.is_in_view != sighting.was_in_view {
            turned.push(entity.into());
        }
    }

    for entity in removed.read() {
        places.remove(&MainEntity::from(entity));
        morphed.remove(&MainEntity::from(entity));
    }
    *has_swapped_morphs = !swapped.is_empty();
    for (entity, crowd_part @ CrowdPart { troupe, slot, geometry, .. }) in &added {
        let place = Place { member: crowd_part.member().into(), troupe: *troupe as u32, slot: *slot as u32 };
        places.insert(entity.into(), place);
        if !geometry.first().weights.is_empty() {
            morphed.insert(entity.into(), (place, geometry.first().weights.clone()));
        }
    }
}

type Retinted = Or<(Changed<Tint>, Changed<Parts>)>;

pub(super) fn extract_tints(
    mut rosters: ResMut<Rosters>,
    changed: Extract<Query<(Entity, &Tint), Retinted>>,
    (members, mut removed): (Extract<Query<&Parts>>, Extract<RemovedComponents<Tint>>),
) {
    let removals = removed.read().map(|entity| (entity, None));
    for (entity, tint) in removals.chain(changed.iter().map(|(entity, tint)| (entity, Some(tint)))) {
        match tint {
            Some(Tint(colour)) => rosters.tints.insert(entity.into(), colour.to_linear().to_vec3()),
            None => rosters.tints.remove(&MainEntity::from(entity)),
        };
        match members.get(entity) {
            Ok(parts) => rosters.turned.extend(parts.iter().map(MainEntity::from)),
            Err(_) => rosters.turned.push(entity.into()),
        }
    }
}
