//! Joining and leaving a crowd.

use bevy::asset::AsAssetId;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::system::SystemParam;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;

use crate::anchor::Anchor;
use crate::animator::Animator;
use crate::detail::Detail;
use crate::model::CrowdModel;
use crate::part::{self, Drawing};
use crate::seat::Seat;
use crate::troupe::{Troupe, Troupes};

/// Makes an entity one of a crowd: an animated character with no joint entities.
///
/// It appears once its model has loaded. Spawn and despawn members at any time, give one another model by changing the
/// handle, and remove the component to take the character away. Its meshes are [`CrowdPart`](crate::CrowdPart)s.
///
/// Through a change of model, a reload, or a spell of being `Disabled`, it keeps its motion, phase, queue and parameters.
/// Fades, eases and one-shot overlays end, while other overlays and a count of cycles start again.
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

pub(crate) fn init(app: &mut App) {
    app.world_mut().register_component_hooks::<Seat>().on_remove(vacate);
    app.add_observer(leave_when_disabled);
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

#[derive(SystemParam)]
pub(crate) struct Usher<'w, 's> {
    commands: Commands<'w, 's>,
    troupes: Res<'w, Troupes>,
    members: Query<'w, 's, (&'static Seat, &'static mut Animator), Allow<Disabled>>,
}

impl Usher<'_, '_> {
    /// The member keeps its phase in its motion, for when it is seated again.
    fn unseat(&mut self, entity: Entity) {
        if let Ok((seat, mut animator)) = self.members.get_mut(entity)
            && let Some(troupe) = self.troupes.get(seat.troupe)
        {
            animator.keep_place(&troupe.crowd, seat.id);
        }
        self.commands.entity(entity).try_remove::<Seat>();
    }
}

/// No system sees a disabled entity, so it leaves its crowd until it is enabled.
fn leave_when_disabled(disabled: On<Add<Disabled>>, mut usher: Usher) {
    if usher.members.contains(disabled.entity) {
        usher.unseat(disabled.entity);
    }
}

/// Unseats the members that have been given another model, and those of a troupe that must start again.
pub(crate) fn leave(
    mut usher: Usher,
    (models, troupes): (Res<Assets<CrowdModel>>, Res<Troupes>),
    changed: Query<(Entity, &CrowdMember, &Seat), Changed<CrowdMember>>,
    seats: Query<(Entity, &Seat)>,
) {
    for (entity, member, seat) in &changed {
        if troupes.get(seat.troupe).is_none_or(|troupe| troupe.asset != member.id()) {
            usher.unseat(entity);
        }
    }
    for (index, troupe) in troupes.0.iter().enumerate() {
        if troupe.as_ref().is_some_and(|troupe| troupe.is_stale(&models) || troupe.should_close_ranks()) {
            for (entity, _) in seats.iter().filter(|(_, seat)| seat.troupe == index) {
                usher.unseat(entity);
            }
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
    for entry in &mut troupes.0 {
        entry.take_if(|troupe| troupe.crowd.is_empty() && troupe.is_stale(&models));
    }
    troupes.iter_mut().filter(|troupe| troupe.should_close_ranks()).for_each(Troupe::shrink_if_empty);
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
    troupes.iter_mut().for_each(Troupe::shrink_if_empty);
}
