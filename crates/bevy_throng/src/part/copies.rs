//! Clearing away what is left of another member's parts. A member makes its own, also if it is a clone or comes from a saved world.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::relationship::RelationshipTarget;
use bevy::prelude::*;

use super::CrowdPart;
use super::list::Present;

/// On every part. A saved world keeps this, and loses its `CrowdPart`.
#[derive(Component, Clone, Copy, Reflect)]
#[reflect(Component, Clone)]
pub(super) struct MadeByThrong;

type IsSaved = (With<MadeByThrong>, Without<CrowdPart>, Allow<Disabled>);

pub(super) fn despawn_saved(saved: Query<Entity, IsSaved>, mut commands: Commands) {
    for part in &saved {
        commands.entity(part).try_despawn();
    }
}

/// A clone's children include copies of its parts. Those of a member that was saved without its parts include entities that do not exist.
pub(super) fn tidy_children(world: &mut World, member: Entity, present: &[Present]) {
    for child in world.get::<Children>(member).map_or(Vec::new(), |children| children.to_vec()) {
        if world.get_entity(child).is_err() {
            if let Some(mut children) = world.get_mut::<Children>(member) {
                children.collection_mut_risky().retain(|&other| other != child);
            }
        } else if world.get::<CrowdPart>(child).is_some() && present.iter().all(|present| present.entity != child) {
            world.despawn(child);
        }
    }
}
