//! Which instance of which crowd a member is.

use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
use throng::mesh::MeshLevel;
use throng::playback::InstanceId;

use crate::model::Travel;
use crate::troupe::Troupes;

/// A member's instance in the crowd of the model that it shows. Removing or replacing it despawns that instance.
#[derive(Component, Clone, Copy)]
#[component(clone_behavior = Ignore, on_discard = vacate)]
pub(crate) struct Seat {
    pub troupe: usize,
    pub id: InstanceId,
    pub level: MeshLevel,
    /// The form of the clips that the instance plays.
    pub travel: Travel,
}

fn vacate(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(&Seat { troupe, id, .. }) = world.get(entity)
        && let Some(mut troupes) = world.get_resource_mut::<Troupes>()
        && let Some(troupe) = troupes.get_mut(troupe)
    {
        let left = troupe.crowd.write().despawn(id);
        troupe.check(left);
    }
}
