//! Keeping each member's parts as they should be.
//!
//! Parts are children of their member, for Bevy to hide and despawn with it. But an app does what it likes with a member's
//! children, so the member has a list of its own, and its parts are put right whenever its children change.

use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::{NoAutoAabb, NoCpuCulling};
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::mesh::morph::MeshMorphWeights;
use bevy::pbr::PreviousGlobalTransform;
use bevy::prelude::*;
use bevy::render::view::NoIndirectDrawing;

use super::{Anchor, CrowdPart, Drawing, HiddenParts};
use crate::model::Model;
use crate::problem::Problem;
use crate::seat::Seat;
use crate::troupe::{Troupe, Troupes};

/// What has become of each of the parts of a member's model. Removing or replacing it despawns them.
#[derive(Component)]
#[component(clone_behavior = Ignore, on_discard = despawn_all)]
pub(crate) struct Parts(Vec<State>);

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It is hidden, or has yet to be made.
    Absent,
    Present(Entity),
    /// The app has despawned it.
    Dropped,
}

impl Parts {
    pub fn new(model: &Model) -> Self {
        Self(vec![State::Absent; model.parts.len()])
    }

    /// Those that are there, each with its index among the model's.
    pub fn indexed(&self) -> impl Iterator<Item = (usize, Entity)> {
        self.0.iter().enumerate().filter_map(|(index, state)| match *state {
            State::Present(entity) => Some((index, entity)),
            State::Absent | State::Dropped => None,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Entity> {
        self.indexed().map(|(_, entity)| entity)
    }
}

fn despawn_all(mut world: DeferredWorld, context: HookContext) {
    let parts = Vec::from_iter(world.get::<Parts>(context.entity).into_iter().flat_map(Parts::iter));
    if !parts.is_empty() {
        world.commands().queue(|world: &mut World| parts.into_iter().for_each(|part| _ = world.try_despawn(part)));
    }
}

/// Whether parts are now left to Bevy's GPU culling, unless their model says otherwise.
#[derive(Resource, Default, PartialEq)]
pub(super) struct GpuCulling(bool);

/// A camera that draws directly has no GPU culling, and so would apply neither its frustum nor a `VisibilityRange`.
pub(super) fn choose_culling(
    (drawing, mut culling): (Res<Drawing>, ResMut<GpuCulling>),
    direct_cameras: Query<&Camera, (With<Camera3d>, With<NoIndirectDrawing>)>,
    (troupes, parts): (Res<Troupes>, Query<(Entity, &CrowdPart)>),
    mut commands: Commands,
) {
    let is_on_gpu = *drawing == Drawing::WithGpuCulling && !direct_cameras.iter().any(|camera| camera.is_active);
    if !culling.set_if_neq(GpuCulling(is_on_gpu)) {
        return;
    }
    for (entity, part) in &parts {
        if is_on_gpu && troupes.get(part.troupe).is_some_and(|troupe| !troupe.model.settings.cull_on_cpu) {
            commands.entity(entity).try_insert(NoCpuCulling);
        } else {
            commands.entity(entity).try_remove::<NoCpuCulling>();
        }
    }
}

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
        let hidden = patterns.map(|patterns| find_hidden(patterns, troupe)).unwrap_or_default();
        let is_amiss = |(index, state): (usize, &State)| match *state {
            State::Absent => !hidden.contains(&index),
            State::Present(part) => hidden.contains(&index) || parents.get(part).ok() != Some(&ChildOf(member)),
            State::Dropped => false,
        };
        if parts.0.iter().enumerate().any(is_amiss) {
            commands.queue(move |world: &mut World| _ = put_right(world, member, &hidden));
        }
    }
}

/// The indices of the parts that are to be hidden.
fn find_hidden(patterns: &HiddenParts, troupe: &mut Troupe) -> Vec<usize> {
    let mut hidden = Vec::new();
    for pattern in &patterns.0 {
        let (model, before) = (&troupe.model, hidden.len());
        hidden
            .extend((0..model.parts.len()).filter(|&part| model.parts[part].outline.is_found_by(pattern, &model.rig)));
        if hidden.len() == before {
            troupe.report(Problem::NoPart(pattern.clone()));
        }
    }
    hidden
}

/// It gives up if an observer takes the member away.
fn put_right(world: &mut World, member: Entity, hidden: &[usize]) -> Option<()> {
    let present = Vec::from_iter(world.get::<Parts>(member)?.iter());
    // A clone of a member comes with copies of its parts.
    let children = world.get::<Children>(member).map_or(&[][..], |children| children);
    let is_copy = |child: &&Entity| world.get::<CrowdPart>(**child).is_some() && !present.contains(child);
    for copy in Vec::from_iter(children.iter().filter(is_copy).copied()) {
        world.despawn(copy);
    }

    // Despawning one part drops a prop. All of them go at once only when the member's children are cleared.
    let were_cleared = present.iter().all(|&part| world.get_entity(part).is_err());
    for index in 0..world.get::<Parts>(member)?.0.len() {
        let mut state = world.get::<Parts>(member)?.0[index];
        if let State::Present(part) = state {
            if world.get_entity(part).is_err() {
                state = if were_cleared { State::Absent } else { State::Dropped };
            } else if hidden.contains(&index) {
                world.despawn(part);
                state = State::Absent;
            } else if world.get::<ChildOf>(part) != Some(&ChildOf(member)) {
                world.entity_mut(part).insert(ChildOf(member));
            }
            world.get_mut::<Parts>(member)?.0[index] = state;
        }
        if state == State::Absent && !hidden.contains(&index) {
            spawn(world, member, index)?;
        }
    }
    Some(())
}

fn spawn(world: &mut World, member: Entity, index: usize) -> Option<()> {
    let seat = *world.get::<Seat>(member)?;
    let model = &world.resource::<Troupes>().get(seat.troupe)?.model;
    let is_left_to_gpu = world.resource::<GpuCulling>().0 && !model.settings.cull_on_cpu;
    let part = model.parts[index].clone();

    let mut entity = world.spawn((
        (ChildOf(member), part.node_name.clone()),
        (Mesh3d(part.meshes[seat.level].clone()), MeshMaterial3d(part.material.clone())),
        (Aabb::default(), NoAutoAabb, PreviousGlobalTransform::default()),
        #[cfg(feature = "picking")]
        unpickable_mesh(),
    ));
    entity.remove::<Transform>();
    if is_left_to_gpu {
        entity.insert(NoCpuCulling);
    }
    if !part.weights.is_empty() {
        entity.insert(MeshMorphWeights::Value { weights: vec![0.0; part.weights.len()] });
    }
    let id = entity.id();
    world.get_mut::<Parts>(member)?.0[index] = State::Present(id);
    *world.get_mut::<Anchor>(member)? = Anchor::default();

    // Last, so that observers find the rest.
    world.get_entity_mut(id).ok()?.insert(CrowdPart { member, troupe: seat.troupe, slot: seat.id.slot(), part });
    world.flush();
    if world.get_entity(id).is_err() {
        world.get_mut::<Parts>(member)?.0[index] = State::Dropped;
    }
    Some(())
}

/// Has `MeshRayCast` test a mesh that does not exist.
#[cfg(feature = "picking")]
fn unpickable_mesh() -> impl Component {
    bevy::picking::mesh_picking::ray_cast::SimplifiedMesh(bevy::asset::uuid_handle!(
        "6f1d3a52-8c0b-4c7e-9a35-2b7e5d41c9f8"
    ))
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
