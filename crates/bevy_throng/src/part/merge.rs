//! Giving a member its missing primitives, in as few entities as can be.
//!
//! An app may observe `CrowdPart`, to drop or restyle a primitive by its name. So each first gets an entity of its own, and then
//! those that observers have left alike are merged: one entity takes the meshes of all, and the others go. If nothing
//! observes, a new member gets its merged entities at once.

use std::collections::BTreeMap;

use bevy::ecs::lifecycle::{ADD, INSERT};
use bevy::prelude::*;

use super::list::{Merging, Present};
use super::{CrowdPart, Parts, materials, spawn};
use crate::model::Model;

/// It gives up if an observer takes the member away.
pub(super) fn add_missing(world: &mut World, member: Entity, model: &Model, is_hidden: &[bool]) -> Option<()> {
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    for index in world.get::<Parts>(member)?.missing(is_hidden) {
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
        for alike in sets_to_merge(world, world.get(member)?, group) {
            merge(world, member, &alike, is_hidden)?;
        }
    }
    Some(())
}

fn is_observed(world: &World) -> bool {
    let Some(component) = world.component_id::<CrowdPart>() else { return false };
    let mut observers = [ADD, INSERT].into_iter().filter_map(|event| world.observers().try_get_observers(event));
    observers.any(|observers| observers.component_observers().contains_key(&component))
}

/// Each entity of a group that is still to be merged joins the first that is like it. No other is ever despawned, since the app may have
/// changed it.
fn sets_to_merge(world: &World, parts: &Parts, group: usize) -> Vec<Vec<Present>> {
    let mut sets = Vec::<Vec<Present>>::new();
    for present in parts.present.iter().filter(|it| it.merging != Merging::Never && it.geometry.first().group == group)
    {
        let joins = |set: &&mut Vec<Present>| {
            present.merging == Merging::Pending && materials::are_same(world, [set[0].entity, present.entity])
        };
        match sets.iter_mut().find(joins) {
            Some(set) => set.push(present.clone()),
            None => sets.push(vec![present.clone()]),
        }
    }
    sets
}

/// If there is no room for their mesh, they are tried again when the member next gains a primitive.
fn merge(world: &mut World, member: Entity, alike: &[Present], is_hidden: &[bool]) -> Option<()> {
    if let [first, others @ ..] = alike
        && !others.is_empty()
    {
        let indices = alike.iter().flat_map(|present| present.geometry.indices());
        let mut shown = Vec::from_iter(indices.filter(|&index| !is_hidden[index]));
        shown.sort_unstable();
        let Some(merged) = spawn::geometry(world, member, &shown) else { return Some(()) };
        spawn::redraw(world, member, first.entity, merged)?;
        for present in others {
            spawn::despawn(world, member, present.entity)?;
        }
    }
    world.get_mut::<Parts>(member)?.find(alike[0].entity)?.merging = Merging::Done;
    Some(())
}
