//! Giving parts the components of their member that say how a mesh is drawn.

use bevy::camera::visibility::{NoFrustumCulling, RenderLayers, VisibilityRange};
use bevy::ecs::schedule::ScheduleConfigs;
use bevy::ecs::system::{ScheduleSystem, SystemParam};
use bevy::light::{NotShadowCaster, NotShadowReceiver, TransmittedShadowReceiver};
use bevy::mesh::MeshTag;
use bevy::mesh::skinning::SkinnedMesh;
use bevy::pbr::wireframe::{NoWireframe, Wireframe, WireframeColor, WireframeXray};
use bevy::prelude::*;

use super::{MarkAsSkinned, Parts};

pub(super) fn systems() -> ScheduleConfigs<ScheduleSystem> {
    (inherit_visibility, inherit_shadows, inherit_wireframe).into_configs()
}

/// The members whose `C` is new to their parts, and those that have lost it.
#[derive(SystemParam)]
struct Changes<'w, 's, C: Component> {
    given: Query<'w, 's, (Ref<'static, C>, &'static Parts), NewToParts<C>>,
    removed: RemovedComponents<'w, 's, C>,
    members: Query<'w, 's, &'static Parts, Without<C>>,
}

type NewToParts<C> = Or<(Changed<C>, Changed<Parts>)>;

impl<C: Component> Changes<'_, '_, C> {
    /// Gives parts what `make` makes of their member's component, for as long as it has one.
    fn pass_on_as<Made: Component>(mut self, commands: &mut Commands, make: fn(&C) -> Made) {
        for part in self.members.iter_many(self.removed.read()).matched().flat_map(Parts::iter) {
            commands.entity(part).try_remove::<Made>();
        }
        for (given, parts) in &self.given {
            for part in parts.iter() {
                // A part that was there already may have been given another since.
                if given.is_changed() {
                    commands.entity(part).try_insert(make(&given));
                } else {
                    commands.entity(part).try_insert_if_new(make(&given));
                }
            }
        }
    }

    fn pass_on(self, commands: &mut Commands)
    where
        C: Clone,
    {
        self.pass_on_as(commands, C::clone);
    }
}

fn inherit_visibility(
    mut commands: Commands,
    (layers, tag, range): (Changes<RenderLayers>, Changes<MeshTag>, Changes<VisibilityRange>),
    (culling, skinned): (Changes<NoFrustumCulling>, Changes<MarkAsSkinned>),
) {
    layers.pass_on(&mut commands);
    tag.pass_on(&mut commands);
    range.pass_on(&mut commands);
    culling.pass_on(&mut commands);
    skinned.pass_on_as(&mut commands, |_| SkinnedMesh::default());
}

fn inherit_shadows(
    mut commands: Commands,
    (casting, receiving): (Changes<NotShadowCaster>, Changes<NotShadowReceiver>),
    transmitting: Changes<TransmittedShadowReceiver>,
) {
    casting.pass_on(&mut commands);
    receiving.pass_on(&mut commands);
    transmitting.pass_on(&mut commands);
}

fn inherit_wireframe(
    mut commands: Commands,
    (wireframe, none): (Changes<Wireframe>, Changes<NoWireframe>),
    (colour, xray): (Changes<WireframeColor>, Changes<WireframeXray>),
) {
    wireframe.pass_on(&mut commands);
    none.pass_on(&mut commands);
    colour.pass_on(&mut commands);
    xray.pass_on(&mut commands);
}
