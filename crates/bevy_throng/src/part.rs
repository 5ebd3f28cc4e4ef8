//! The entities that draw a member.

use std::sync::Arc;

use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::{NoAutoAabb, NoCpuCulling, NoFrustumCulling, RenderLayers, VisibilityRange};
use bevy::ecs::system::SystemParam;
use bevy::light::{NotShadowCaster, NotShadowReceiver, TransmittedShadowReceiver};
use bevy::mesh::MeshTag;
use bevy::mesh::morph::MeshMorphWeights;
use bevy::mesh::skinning::SkinnedMesh;
use bevy::pbr::PreviousGlobalTransform;
use bevy::prelude::*;

use crate::model::{Model, Part};
use crate::seat::Seat;

/// One primitive of a member, on the entity that has its `Mesh3d` and its material.
///
/// Each is a child of the member. Parts are made again when the model is reloaded or changed, so restyle them in an
/// observer:
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_throng::prelude::*;
/// #[derive(Component)]
/// struct Livery(Handle<StandardMaterial>);
///
/// fn dress(added: On<Add<CrowdPart>>, parts: Query<&CrowdPart>, liveries: Query<&Livery>, mut commands: Commands) {
///     let Ok(part) = parts.get(added.entity) else { return };
///     if part.node_name() == "Shield" {
///         commands.entity(added.entity).despawn();
///     } else if let Ok(Livery(material)) = liveries.get(part.member()) {
///         commands.entity(added.entity).insert(MeshMaterial3d(material.clone()));
///     }
/// }
/// # App::new().add_observer(dress);
/// ```
///
/// The part's own material has loaded by then, so to tint it and keep its textures, clone it once for each colour. For a
/// material of another type, also remove `MeshMaterial3d<StandardMaterial>`. Leave the `Mesh3d` as it is.
/// A part has no `Transform`, and its `GlobalTransform` [lags behind](crate::CrowdModelSettings::movement_slack) a moving
/// member's, so attach things to the member and not to it.
///
/// Parts follow these components of their member: `RenderLayers`, `MeshTag`, `VisibilityRange`, `NoFrustumCulling`,
/// `NotShadowCaster`, `NotShadowReceiver` and `TransmittedShadowReceiver`.
#[derive(Component, Clone, Debug)]
pub struct CrowdPart {
    member: Entity,
    pub(crate) troupe: usize,
    pub(crate) slot: usize,
    pub(crate) part: Arc<Part>,
}

impl CrowdPart {
    /// The entity with the [`CrowdMember`](crate::CrowdMember).
    pub fn member(&self) -> Entity {
        self.member
    }

    /// The name of the glTF node that has this primitive, which may be empty.
    pub fn node_name(&self) -> &str {
        &self.part.node_name
    }

    /// The name of its glTF material, which may be empty.
    pub fn material_name(&self) -> &str {
        &self.part.material_name
    }
}

/// Gives a member's parts an empty `SkinnedMesh`, for draw commands other than Bevy's, such as an outline crate's.
///
/// Bevy binds joint matrices only for entities that have that component. The plug-in mends this in Bevy's own draw
/// commands, but another would bind the wrong group, which is a validation error. It slows Bevy's extraction, so
/// give it only to the members that need it.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default, Clone)]
pub struct MarkAsSkinned;

/// What the renderer can do for members.
#[derive(Resource, Clone, Copy, Default, PartialEq)]
pub(crate) enum Drawing {
    #[default]
    Plain,
    WithGpuCulling,
    /// For this reason. Members still play, but get no parts.
    Impossible(&'static str),
}

/// A command that gives a member its parts, in place of any that it has from being cloned.
pub(crate) fn add_all(member: Entity, troupe: usize, slot: usize, model: Arc<Model>) -> impl FnOnce(&mut World) {
    move |world| {
        remove_all(world, member);
        let is_left_to_gpu = *world.resource::<Drawing>() == Drawing::WithGpuCulling && !model.is_culled_on_cpu;
        for part in &model.parts {
            // An observer may have despawned it.
            if world.get::<Seat>(member).is_none() {
                return;
            }
            let mut entity = world.spawn((
                ChildOf(member),
                Mesh3d(part.meshes[0].clone()),
                MeshMaterial3d(part.material.clone()),
                (Aabb::default(), NoAutoAabb, PreviousGlobalTransform::default()),
            ));
            entity.remove::<Transform>();
            if is_left_to_gpu {
                entity.insert(NoCpuCulling);
            }
            if !part.weights.is_empty() {
                entity.insert(MeshMorphWeights::Value { weights: vec![0.0; part.weights.len()] });
            }
            // Last, so that observers find the rest.
            entity.insert(CrowdPart { member, troupe, slot, part: part.clone() });
        }
    }
}

pub(crate) fn remove_all(world: &mut World, member: Entity) {
    let children = world.get::<Children>(member).map_or(&[][..], |children| children);
    let parts: Vec<_> = children.iter().copied().filter(|&child| world.get::<CrowdPart>(child).is_some()).collect();
    for part in parts {
        world.despawn(part);
    }
}

/// The members whose `C` is new to their parts, and those that have lost it.
#[derive(SystemParam)]
pub(crate) struct Changes<'w, 's, C: Component> {
    given: Query<'w, 's, (&'static C, &'static Children), NewToParts<C>>,
    removed: RemovedComponents<'w, 's, C>,
}

type NewToParts<C> = (With<Seat>, Or<(Changed<C>, Added<Seat>)>);

#[derive(SystemParam)]
pub(crate) struct Parts<'w, 's> {
    commands: Commands<'w, 's>,
    members: Query<'w, 's, &'static Children, With<Seat>>,
    parts: Query<'w, 's, (), With<CrowdPart>>,
}

impl Parts<'_, '_> {
    /// Gives parts what `copy` makes of their member's component, for as long as it has one.
    fn follow<Given: Component, Made: Component>(&mut self, mut changes: Changes<Given>, copy: fn(&Given) -> Made) {
        let is_part = |&child: &Entity| self.parts.contains(child);
        for children in self.members.iter_many(changes.removed.read()).matched() {
            for part in children.iter().filter(is_part) {
                self.commands.entity(part).try_remove::<Made>();
            }
        }
        for (given, children) in &changes.given {
            for part in children.iter().filter(is_part) {
                self.commands.entity(part).try_insert(copy(given));
            }
        }
    }
}

pub(crate) fn follow_members(
    mut parts: Parts,
    (layers, tag, range): (Changes<RenderLayers>, Changes<MeshTag>, Changes<VisibilityRange>),
    culling: Changes<NoFrustumCulling>,
    (casting, receiving): (Changes<NotShadowCaster>, Changes<NotShadowReceiver>),
    (transmitting, skinned): (Changes<TransmittedShadowReceiver>, Changes<MarkAsSkinned>),
) {
    parts.follow(layers, Clone::clone);
    parts.follow(tag, Clone::clone);
    parts.follow(range, Clone::clone);
    parts.follow(culling, Clone::clone);
    parts.follow(casting, Clone::clone);
    parts.follow(receiving, Clone::clone);
    parts.follow(transmitting, Clone::clone);
    parts.follow(skinned, |_| SkinnedMesh::default());
}
