//! Seating members in their models' crowds, and moving them from one to another.
//!
//! A member *waits* from when it is given a model until it has a seat in that model's troupe. So do all the members of a troupe
//! that has been retired. One that waits keeps any seat that it has, and plays on there.

use bevy::ecs::entity::EntityIndexSet;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::schedule::ScheduleConfigs;
use bevy::ecs::system::{ScheduleSystem, SystemParam};
use bevy::prelude::*;

use crate::animator::Animator;
use crate::member::CrowdMember;
use crate::model::stand_in::{self, LoadedWith, StandIns};
use crate::model::{CrowdModel, Travel};
use crate::part::{Anchor, Parts};
use crate::playback::{Handovers, PlayInPlace};
use crate::seat::Seat;
use crate::troupe::Troupes;

/// In the order that they came, so that the same orders give the same seats.
#[derive(Resource, Default)]
struct Waiting(EntityIndexSet);

pub(crate) fn init(app: &mut App) {
    app.init_resource::<Waiting>().add_observer(leave).add_observer(suspend).add_observer(resume);
}

pub(crate) fn systems() -> ScheduleConfigs<ScheduleSystem> {
    (note_new_models, stand_in::update, retire_troupes, seat::<true>, tidy_troupes).chain()
}

/// A reload replaces a model's materials at once, so with a fixed time step its members cannot wait for the next one.
pub(crate) fn systems_between_steps() -> ScheduleConfigs<ScheduleSystem> {
    (stand_in::update, retire_troupes, seat::<false>, tidy_troupes).chain()
}

fn leave(removed: On<Remove<CrowdMember>>, mut commands: Commands) {
    commands.entity(removed.entity).try_remove::<(Seat, Parts)>();
}

/// No system sees a disabled entity, so its instance is paused, and it has no parts.
fn suspend(
    disabled: On<Add<Disabled>>,
    seats: Query<&Seat, Allow<Disabled>>,
    mut troupes: ResMut<Troupes>,
    mut commands: Commands,
) {
    if let Ok(seat) = seats.get(disabled.entity)
        && let Some(troupe) = troupes.get_mut(seat.troupe)
    {
        let paused = troupe.crowd.write().set_paused(seat.id, true);
        troupe.check(paused);
        commands.entity(disabled.entity).try_insert(Parts::default());
    }
}

type Sleeper = (&'static mut CrowdMember, &'static mut Animator, Option<(&'static mut Seat, &'static mut Parts)>);

/// Whatever was done to it meanwhile has gone unseen.
fn resume(enabled: On<Remove<Disabled>>, mut members: Query<Sleeper, Allow<Disabled>>) {
    let Ok((mut member, mut animator, seated)) = members.get_mut(enabled.entity) else { return };
    member.set_changed();
    animator.untold.clock = true;
    if let Some((mut seat, mut parts)) = seated {
        seat.set_changed();
        parts.set_changed();
    }
}

fn note_new_models(
    members: Query<(Entity, &CrowdMember, Option<&LoadedWith>), Changed<CrowdMember>>,
    server: Res<AssetServer>,
    (mut waiting, mut stand_ins): (ResMut<Waiting>, ResMut<StandIns>),
) {
    for (entity, member, saved) in &members {
        stand_ins.note(&member.0, saved, &server);
        waiting.0.insert(entity);
    }
}

fn retire_troupes(models: Res<Assets<CrowdModel>>, (mut troupes, mut waiting): (ResMut<Troupes>, ResMut<Waiting>)) {
    for troupe in troupes.iter_mut().filter(|troupe| !troupe.is_retired) {
        if troupe.is_stale(&models) || troupe.should_close_ranks() {
            troupe.is_retired = true;
            waiting.0.extend(troupe.crowd.read().instances().map(|id| troupe.members[id.slot()]));
        }
    }
}

#[derive(SystemParam)]
struct Library<'w> {
    models: Res<'w, Assets<CrowdModel>>,
    server: Res<'w, AssetServer>,
    stand_ins: Res<'w, StandIns>,
}

impl Library<'_> {
    /// A model that is ready for a member. To take the place of another, it must have its textures too.
    fn ready(&self, id: AssetId<CrowdModel>, is_replacement: bool) -> Option<&CrowdModel> {
        let lacks_textures = is_replacement && self.server.recursive_dependency_load_state(id).is_loading();
        let is_coming = (lacks_textures && self.server.is_loaded(id)) || self.stand_ins.is_awaited(id, &self.server);
        self.models.get(id).filter(|_| !is_coming)
    }
}

type Member = (&'static CrowdMember, &'static mut Animator, Option<&'static Seat>, Has<PlayInPlace>, Has<Disabled>);

/// Except in a step, it moves only the members of retired troupes.
fn seat<const IS_STEP: bool>(
    mut commands: Commands,
    library: Library,
    (mut troupes, mut waiting): (ResMut<Troupes>, ResMut<Waiting>),
    mut members: Query<Member, Allow<Disabled>>,
) {
    let mut handovers = Handovers::default();
    waiting.0.retain(|&entity| {
        let Ok((member, mut animator, old, is_in_place, is_disabled)) = members.get_mut(entity) else { return false };
        let old_troupe = old.and_then(|old| troupes.get(old.troupe));
        let is_same_asset = old_troupe.is_some_and(|troupe| troupe.asset == member.id());
        let is_seated_well = is_same_asset && old_troupe.is_some_and(|troupe| !troupe.is_retired);
        if is_seated_well || (is_disabled && old.is_none()) {
            return false;
        }
        if !IS_STEP && !is_same_asset {
            return true;
        }
        if member.0 == Handle::default() {
            commands.entity(entity).try_remove::<(Seat, Parts)>();
            return false;
        }
        let Some(model) = library.ready(member.id(), old.is_some() && !is_same_asset) else { return true };

        let (index, id) = match troupes.admit(member.id(), &model.contents, entity) {
            Ok(admitted) => admitted,
            Err(cause) => {
                error_once!("{}: {cause}", model.contents.path);
                return false;
            }
        };
        let new = Seat { troupe: index, id, level: default(), travel: Travel::new(is_in_place) };
        if let Some(old) = old {
            handovers.carry(&mut troupes, old, &new, &mut animator);
        }
        animator.set_changed();
        if is_disabled && let Some(troupe) = troupes.get_mut(index) {
            let paused = troupe.crowd.write().set_paused(id, true);
            troupe.check(paused);
        }

        let mut commands = commands.entity(entity);
        commands.try_insert((new, Parts::default(), Anchor::default()));
        match LoadedWith::of(&model.contents) {
            Some(settings) => commands.try_insert(settings),
            None => commands.try_remove::<LoadedWith>(),
        };
        false
    });
}

fn tidy_troupes(mut troupes: ResMut<Troupes>) {
    troupes.drop_retired();
    troupes.iter_mut().for_each(|troupe| troupe.shrink_if_empty());
}
