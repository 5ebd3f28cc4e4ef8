//! A member's own list of the entities that draw it.

use std::sync::Arc;

use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;

use crate::geometry::Geometry;

/// What has become of the primitives of a member's model. Removing or replacing it despawns their entities.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore, on_discard = despawn_all)]
pub(crate) struct Parts {
    pub present: Vec<Present>,
    /// The indices of those that the app has despawned.
    pub(super) dropped: Vec<usize>,
}

#[derive(Clone)]
pub(crate) struct Present {
    pub entity: Entity,
    pub geometry: Arc<Geometry>,
    pub(super) merging: Merging,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Merging {
    /// Observers changed more of it than its material.
    Never,
    /// It may join another.
    Pending,
    /// Others may join it.
    Done,
}

impl Parts {
    pub fn iter(&self) -> impl Iterator<Item = Entity> {
        self.present.iter().map(|present| present.entity)
    }

    pub(super) fn find(&mut self, entity: Entity) -> Option<&mut Present> {
        self.present.iter_mut().rfind(|present| present.entity == entity)
    }

    pub(super) fn forget(&mut self, entity: Entity) {
        self.present.retain(|present| present.entity != entity);
    }

    /// The indices of the primitives that should be drawn and are not. `is_hidden` has an element for each of the model's.
    pub(super) fn missing(&self, is_hidden: &[bool]) -> Vec<usize> {
        let mut is_settled = is_hidden.to_vec();
        let drawn = self.present.iter().flat_map(|present| present.geometry.indices());
        for index in drawn.chain(self.dropped.iter().copied()) {
            is_settled[index] = true;
        }
        (0..is_settled.len()).filter(|&index| !is_settled[index]).collect()
    }
}

fn despawn_all(mut world: DeferredWorld, context: HookContext) {
    let parts = Vec::from_iter(world.get::<Parts>(context.entity).into_iter().flat_map(Parts::iter));
    if !parts.is_empty() {
        world.commands().queue(|world: &mut World| parts.into_iter().for_each(|part| _ = world.try_despawn(part)));
    }
}
