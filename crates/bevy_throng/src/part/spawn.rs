//! Making the entities that draw a member, and changing what they draw.
//!
//! Observers may do anything meanwhile, so each function gives up if it finds the member gone.

use std::sync::Arc;

use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::{NoAutoAabb, NoCpuCulling};
use bevy::ecs::archetype::ArchetypeId;
use bevy::ecs::component::ComponentId;
use bevy::mesh::morph::MeshMorphWeights;
use bevy::pbr::PreviousGlobalTransform;
use bevy::prelude::*;

use super::copies::MadeByThrong;
use super::culling::GpuCulling;
use super::list::{Merging, Present};
use super::{Anchor, CrowdPart, Parts, materials};
use crate::geometry::Geometry;
use crate::seat::Seat;
use crate::troupe::Troupes;

/// The meshes for some primitives of a member's model, if they can be had.
pub(super) fn geometry(world: &mut World, member: Entity, indices: &[usize]) -> Option<Arc<Geometry>> {
    let seat = *world.get::<Seat>(member)?;
    world.resource_scope(|world, mut troupes: Mut<Troupes>| {
        let troupe = troupes.get_mut(seat.troupe)?;
        troupe.geometries.get(indices, &troupe.model, &mut *world.get_resource_mut()?)
    })
}

fn name_of(geometry: &Geometry) -> Name {
    if geometry.node_name().is_empty() { Name::default() } else { geometry.first().node_name.clone() }
}

/// Gives a member one more entity, and lets observers see it.
pub(super) fn spawn(world: &mut World, member: Entity, geometry: Arc<Geometry>) -> Option<()> {
    let seat = *world.get::<Seat>(member)?;
    let model = &world.resource::<Troupes>().get(seat.troupe)?.model;
    let is_left_to_gpu = world.resource::<GpuCulling>().0 && !model.settings.cull_on_cpu;

    let mut entity = world.spawn((
        (ChildOf(member), name_of(&geometry), MadeByThrong),
        (Mesh3d(geometry.meshes[seat.level as usize].clone()), MeshMaterial3d(geometry.first().material.clone())),
        (Aabb::default(), NoAutoAabb, PreviousGlobalTransform::default()),
        #[cfg(feature = "picking")]
        unpickable_mesh(),
    ));
    let id = entity.id();
    if !entity.is_despawned() {
        entity.remove::<Transform>();
        if is_left_to_gpu {
            entity.insert(NoCpuCulling);
        }
        if !geometry.first().weights.is_empty() {
            entity.insert(MeshMorphWeights::Value { weights: vec![0.0; geometry.first().weights.len()] });
        }
    }
    world.get_mut::<Parts>(member)?.present.push(Present {
        entity: id,
        geometry: geometry.clone(),
        merging: Merging::Never,
    });
    *world.get_mut::<Anchor>(member)? = Anchor::default();

    // Last, so that observers find the rest.
    let as_made = world.get_entity_mut(id).ok().map(|mut entity| {
        let as_made = entity.archetype().id();
        entity.insert(CrowdPart { member, troupe: seat.troupe, slot: seat.id.slot(), geometry: geometry.clone() });
        as_made
    });
    world.flush();

    let is_plain = as_made.and_then(|as_made| is_plain(world, id, as_made));
    let mut parts = world.get_mut::<Parts>(member)?;
    match is_plain {
        Some(true) => parts.find(id)?.merging = Merging::Pending,
        Some(false) => {}
        None => {
            parts.forget(id);
            parts.dropped.extend(geometry.indices());
        }
    }
    Some(())
}

/// Whether a part that still exists is shown, and has the components that it was made with, materials aside.
fn is_plain(world: &World, part: Entity, as_made: ArchetypeId) -> Option<bool> {
    let part = world.get_entity(part).ok()?;
    let (before, now) = (&world.archetypes()[as_made], part.archetype());
    let gained = now.components().iter().filter(|&&component| !before.contains(component));
    let lost = before.components().iter().filter(|&&component| !now.contains(component));
    let is_harmless = |&component: &ComponentId| {
        Some(component) == world.component_id::<CrowdPart>() || materials::reflected(world, component).is_some()
    };
    Some(gained.chain(lost).all(is_harmless) && part.get() == Some(&Visibility::Inherited))
}

/// Has one of a member's entities draw other primitives. It keeps all else that it has.
pub(super) fn redraw(world: &mut World, member: Entity, entity: Entity, geometry: Arc<Geometry>) -> Option<()> {
    let level = world.get::<Seat>(member)?.level;
    world.get_mut::<Parts>(member)?.find(entity)?.geometry = geometry.clone();
    world.get_mut::<Mesh3d>(entity)?.0 = geometry.meshes[level as usize].clone();
    if let Some(mut name) = world.get_mut::<Name>(entity) {
        *name = name_of(&geometry);
    }
    world.get_mut::<CrowdPart>(entity)?.geometry = geometry;
    Some(())
}

/// Despawns one of a member's entities, which does not count as the app's dropping it.
pub(super) fn despawn(world: &mut World, member: Entity, entity: Entity) -> Option<()> {
    world.get_mut::<Parts>(member)?.forget(entity);
    _ = world.try_despawn(entity);
    Some(())
}

/// Has `MeshRayCast` test a mesh that does not exist.
#[cfg(feature = "picking")]
fn unpickable_mesh() -> impl Component {
    bevy::picking::mesh_picking::ray_cast::SimplifiedMesh(bevy::asset::uuid_handle!(
        "6f1d3a52-8c0b-4c7e-9a35-2b7e5d41c9f8"
    ))
}
