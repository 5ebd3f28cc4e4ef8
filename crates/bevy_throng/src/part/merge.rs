//! Giving a member its missing primitives, in as few entities as can be.
//!
//! An app may observe `CrowdPart`, to drop or restyle a primitive by its name. So each first gets an entity of its own, and then
//! those that observers have left alike are merged: one entity takes the meshes of all, and the others go. If nothing
//! observes, a new member gets its merged entities at once.

use std::collections::BTreeMap;

use bevy::ecs::lifecycle::{ADD, INSERT};
use bevy::prelude::*;

use super::list::Present;
use super::{CrowdPart, Parts, materials, spawn};
use crate::model::Model;

/// It gives up if an observer takes the member away.
pub(super) fn add(world: &mut World, member: Entity, model: &Model, missing: &[usize]) -> Option<()> {
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    for &index in missing {
        groups.entry(model.parts[index].group).or_default().push(index);
    }
    let is_direct = world.get::<Parts>(member)?.present.is_empty() && !is_observed(world);
    for (group, indices) in groups {
        if is_direct && let Some(merged) = spawn::geometry(world, member, &indices) {
            spawn::spawn(world, member, merged)?;
            continue;
        }
        for &index in &indices {
            let single = spawn::geometry(world, member, &[index])?;
            spawn::spawn(world, member, single)?;
        }
        for alike in sets_to_merge(world, world.get(member)?, group, &indices) {
            merge(world, member, &alike)?;
        }
    }
    Some(())
}

fn is_observed(world: &World) -> bool {
    let Some(component) = world.component_id::<CrowdPart>() else { return false };
    let mut observers = [ADD, INSERT].into_iter().filter_map(|event| world.observers().try_get_observers(event));
    observers.any(|observers| observers.component_observers().contains_key(&component))
}

/// The entity of each `new` primitive joins the first of its group that is like it. An older one is never despawned, since the
/// app may have changed it.
fn sets_to_merge(world: &World, parts: &Parts, group: usize, new: &[usize]) -> Vec<Vec<Present>> {
    let mut sets = Vec::<Vec<Present>>::new();
    for present in parts.present.iter().filter(|present| present.is_plain && present.geometry.first().group == group) {
        let is_new = new.binary_search(&present.geometry.first().index).is_ok();
        match sets.iter_mut().find(|set| is_new && materials::are_same(world, [set[0].entity, present.entity])) {
            Some(set) => set.push(present.clone()),
            None => sets.push(vec![present.clone()]),
        }
    }
    sets.retain(|set| set.len() > 1);
    sets
}

fn merge(world: &mut World, member: Entity, alike: &[Present]) -> Option<()> {
    let mut indices = Vec::from_iter(alike.iter().flat_map(|present| present.geometry.indices()));
    indices.sort_unstable();
    if let Some(merged) = spawn::geometry(world, member, &indices) {
        spawn::redraw(world, member, alike[0].entity, merged)?;
        for present in &alike[1..] {
            spawn::despawn(world, member, present.entity)?;
        }
    }
    Some(())
}
