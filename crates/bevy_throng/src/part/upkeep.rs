//! Keeping each member's parts as they should be.
//!
//! Parts are children of their member, for Bevy to hide and despawn with it. But an app does what it likes with a member's
//! children, so the member has a list of its own, and its parts are put right whenever its children change.

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;

use super::list::Present;
use super::{CrowdPart, Drawing, HiddenParts, Parts, copies, merge, spawn};
use crate::model::Model;
use crate::problem::Problem;
use crate::seat::Seat;
use crate::troupe::{Troupe, Troupes};

type MayBeAmiss = (With<Parts>, Or<(Changed<Parts>, Changed<HiddenParts>, Changed<Children>)>);

pub(super) fn check(
    (drawing, mut troupes): (Res<Drawing>, ResMut<Troupes>),
    (changed, mut unhidden): (Query<Entity, MayBeAmiss>, RemovedComponents<HiddenParts>),
    mut childless: RemovedComponents<Children>,
    members: Query<(&Seat, &Parts, Option<&HiddenParts>)>,
    parents: Query<&ChildOf, (With<CrowdPart>, Allow<Disabled>)>,
    mut commands: Commands,
    mut has_explained: Local<bool>,
) {
    if let Drawing::Impossible(reason) = *drawing {
        if !members.is_empty() && !std::mem::replace(&mut *has_explained, true) {
            error!("Crowd members will play, but cannot be drawn: {reason}");
        }
        return;
    }
    for member in changed.iter().chain(unhidden.read()).chain(childless.read()) {
        let Ok((seat, parts, patterns)) = members.get(member) else { continue };
        let Some(troupe) = troupes.get_mut(seat.troupe) else { continue };
        let is_hidden = find_hidden(patterns, troupe);
        let is_amiss = |present: &Present| {
            parents.get(present.entity).ok() != Some(&ChildOf(member))
                || present.geometry.indices().any(|index| is_hidden[index])
        };
        if parts.present.iter().any(is_amiss) || !parts.missing(&is_hidden).is_empty() {
            let model = troupe.model.clone();
            commands.queue(move |world: &mut World| _ = put_right(world, member, &model, &is_hidden));
        }
    }
}

/// For each of a model's primitives, whether it is to be hidden.
fn find_hidden(patterns: Option<&HiddenParts>, troupe: &mut Troupe) -> Vec<bool> {
    let mut is_hidden = vec![false; troupe.model.parts.len()];
    for pattern in patterns.into_iter().flat_map(|patterns| &patterns.0) {
        let mut finds_any = false;
        for part in troupe.model.parts.iter().filter(|part| part.outline.is_found_by(pattern, &troupe.model.rig)) {
            (is_hidden[part.index], finds_any) = (true, true);
        }
        if !finds_any {
            troupe.report(Problem::NoPart(pattern.clone()));
        }
    }
    is_hidden
}

/// It gives up if an observer takes the member away.
fn put_right(world: &mut World, member: Entity, model: &Model, is_hidden: &[bool]) -> Option<()> {
    let present = world.get::<Parts>(member)?.present.clone();
    copies::tidy_children(world, member, &present);

    // Despawning one part drops a prop. All of them go at once only when the member's children are cleared.
    let were_cleared = present.iter().all(|present| world.get_entity(present.entity).is_err());
    for Present { entity, geometry, .. } in present {
        let Ok(mut part) = world.get_entity_mut(entity) else {
            let mut parts = world.get_mut::<Parts>(member)?;
            parts.forget(entity);
            if !were_cleared {
                parts.dropped.extend(geometry.indices());
            }
            continue;
        };
        if part.get::<ChildOf>() != Some(&ChildOf(member)) {
            part.insert(ChildOf(member));
        }
    }

    // What comes is merged with what stays, so that a swap needs no mesh for the outfit in between.
    merge::add_missing(world, member, model, is_hidden)?;
    for Present { entity, geometry, .. } in world.get::<Parts>(member)?.present.clone() {
        let shown = Vec::from_iter(geometry.indices().filter(|&index| !is_hidden[index]));
        if shown.len() < geometry.parts.len() {
            match spawn::geometry(world, member, &shown) {
                Some(rest) => spawn::redraw(world, member, entity, rest)?,
                None => spawn::despawn(world, member, entity)?,
            }
        }
    }
    // Those that could have no merged mesh come back apart.
    merge::add_missing(world, member, model, is_hidden)
}

/// Bevy makes an entity visible in the frame that it loses its parent, even if it has been given one again.
pub(super) fn mend_visibility(
    mut orphaned: RemovedComponents<ChildOf>,
    mut parts: Query<(&CrowdPart, &Visibility, &mut InheritedVisibility)>,
    members: Query<&InheritedVisibility, Without<CrowdPart>>,
) {
    for entity in orphaned.read() {
        if let Ok((part, Visibility::Inherited, mut inherited)) = parts.get_mut(entity)
            && let Ok(&of_member) = members.get(part.member)
        {
            inherited.set_if_neq(of_member);
        }
    }
}
