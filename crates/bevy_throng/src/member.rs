//! Joining and leaving a crowd.

use bevy::asset::AsAssetId;
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
use throng::playback::InstanceId;

use crate::anchor::Anchor;
use crate::animator::{Animator, Seek};
use crate::detail::Detail;
use crate::model::CrowdModel;
use crate::part;
use crate::troupe::Troupes;

/// Makes an entity one of a crowd: an animated character with no joint entities.
///
/// It appears once its model has loaded. Spawn and despawn members at any time, give one another model by changing the
/// handle, and remove the component to take the character away. Its meshes are [`CrowdPart`](crate::CrowdPart)s.
#[derive(Component, FromTemplate, Clone, Debug, Default, Deref, DerefMut, PartialEq, Eq, Reflect)]
#[reflect(Component, Default, Clone)]
#[require(Transform, Visibility, Animator, Detail)]
#[component(on_remove = give_up_seat)]
pub struct CrowdMember(pub Handle<CrowdModel>);

impl AsAssetId for CrowdMember {
    type Asset = CrowdModel;

    fn as_asset_id(&self) -> AssetId<CrowdModel> {
        self.0.id()
    }
}

/// A member's place in its model's crowd. It has one for as long as that model is loaded.
#[derive(Component)]
#[component(on_remove = vacate, clone_behavior = Ignore)]
pub(crate) struct Seat {
    pub troupe: usize,
    pub id: InstanceId,
    pub level: usize,
}

/// What the renderer can do for members.
#[derive(Resource, Clone, Copy, Default, PartialEq)]
pub(crate) enum Drawing {
    #[default]
    Plain,
    WithGpuCulling,
    /// For this reason. Members still play, but get no parts.
    Impossible(&'static str),
}

fn give_up_seat(mut world: DeferredWorld, context: HookContext) {
    world.commands().entity(context.entity).try_remove::<Seat>();
}

fn vacate(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(&Seat { troupe, id, .. }) = world.get(entity) else { return };
    if let Some(mut troupes) = world.get_resource_mut::<Troupes>()
        && let Some(troupe) = troupes.get_mut(troupe)
    {
        let left = troupe.crowd.despawn(id);
        troupe.check(left);
    }
    world.commands().queue(move |world: &mut World| part::remove_all(world, entity));
}

/// Unseats the members that have been given another model, or whose model has been reloaded or unloaded. Each keeps its
/// phase for when it is seated again.
pub(crate) fn leave(
    mut commands: Commands,
    models: Res<Assets<CrowdModel>>,
    troupes: Res<Troupes>,
    changed: Query<(Entity, &CrowdMember, &Seat), Changed<CrowdMember>>,
    seats: Query<(Entity, &Seat)>,
    mut animators: Query<&mut Animator>,
) {
    let mut unseat = |entity: Entity, seat: &Seat| {
        let phase = troupes.get(seat.troupe).and_then(|troupe| troupe.crowd.phase(seat.id).ok());
        if let Ok(mut animator) = animators.get_mut(entity)
            && !animator.untold.everything
            && animator.untold.entry.is_none()
        {
            animator.untold.seek = animator.untold.seek.or(phase.map(Seek::Phase));
        }
        commands.entity(entity).try_remove::<Seat>();
    };
    for (entity, member, seat) in &changed {
        if troupes.get(seat.troupe).is_none_or(|troupe| troupe.asset != member.id()) {
            unseat(entity, seat);
        }
    }
    for (index, troupe) in troupes.0.iter().enumerate() {
        if troupe.as_ref().is_some_and(|troupe| troupe.is_stale(&models)) {
            seats.iter().filter(|(_, seat)| seat.troupe == index).for_each(|(entity, seat)| unseat(entity, seat));
        }
    }
}

/// Seats the members whose model is there, and gives them their parts.
pub(crate) fn join(
    mut commands: Commands,
    models: Res<Assets<CrowdModel>>,
    mut troupes: ResMut<Troupes>,
    drawing: Res<Drawing>,
    mut waiting: Query<(Entity, &CrowdMember, &mut Animator), Without<Seat>>,
    mut has_explained: Local<bool>,
) {
    for place in &mut troupes.0 {
        place.take_if(|troupe| troupe.crowd.is_empty() && troupe.is_stale(&models));
    }
    for (entity, member, mut animator) in &mut waiting {
        let Some(model) = models.get(&member.0) else { continue };
        let (index, troupe) = match troupes.of(member.id(), &model.contents) {
            Ok(found) => found,
            Err(cause) => return error_once!("{}: {cause}", model.contents.path),
        };
        let admitted = troupe.admit(entity);
        let Some(id) = troupe.check(admitted) else { continue };
        animator.untold.everything = true;
        commands.entity(entity).try_insert((Seat { troupe: index, id, level: 0 }, Anchor::default()));

        if let Drawing::Impossible(reason) = *drawing {
            if !std::mem::replace(&mut *has_explained, true) {
                error!("Crowd members will play, but cannot be drawn: {reason}");
            }
        } else {
            commands.queue(part::add_all(entity, index, id.slot(), troupe.model.clone()));
        }
    }
    troupes.iter_mut().for_each(|troupe| troupe.shrink_if_empty());
}
