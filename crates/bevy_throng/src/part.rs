//! The entities that draw a member.

use std::any::TypeId;
use std::sync::Arc;

use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::{
    NoAutoAabb, NoCpuCulling, NoFrustumCulling, RenderLayers, VisibilityClass, VisibilityRange,
};
use bevy::ecs::schedule::ScheduleConfigs;
use bevy::ecs::system::ScheduleSystem;
use bevy::light::{NotShadowCaster, NotShadowReceiver, TransmittedShadowReceiver};
use bevy::mesh::MeshTag;
use bevy::mesh::morph::MeshMorphWeights;
use bevy::mesh::skinning::SkinnedMesh;
use bevy::prelude::*;
use throng::playback::InstanceId;

use crate::member::Seat;
use crate::model::{Model, Part, Travel};

/// One primitive of a member, on the entity that has its `Mesh3d` and its material.
///
/// If the model is a single primitive, that is the member's own entity. Otherwise each is a child of the member, with no
/// transform of its own. Parts are made again when the model is reloaded or changed, so restyle them in an observer:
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
/// For a material of another type, also remove `MeshMaterial3d<StandardMaterial>`. Leave the `Mesh3d` as it is.
///
/// Parts follow these components of their member: `RenderLayers`, `MeshTag`, `VisibilityRange`, `NoCpuCulling`,
/// `NoFrustumCulling`, `NotShadowCaster`, `NotShadowReceiver` and `TransmittedShadowReceiver`.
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

/// A command that gives a member its parts, in place of any that it has from being cloned.
pub(crate) fn add_all(
    member: Entity,
    troupe: usize,
    id: InstanceId,
    model: &Arc<Model>,
    travel: Travel,
    has_own_mesh: bool,
) -> impl FnOnce(&mut World) + use<> {
    let model = model.clone();
    move |world| {
        remove_all(world, member);
        // One entity costs Bevy half as much a frame as two.
        let is_own_part = model.parts.len() == 1 && !has_own_mesh;
        for part in &model.parts {
            // An observer may have despawned it.
            let Ok(own) = world.get_entity_mut(member) else { return };
            let mut entity = if is_own_part { own } else { world.spawn(ChildOf(member)) };
            if !part.weights.is_empty() {
                entity.insert(MeshMorphWeights::Value { weights: vec![0.0; part.weights.len()] });
            }
            entity.insert((
                Mesh3d(part.meshes[0].clone()),
                MeshMaterial3d(part.material.clone()),
                (model.bounds[travel as usize], NoAutoAabb),
                CrowdPart { member, troupe, slot: id.slot(), part: part.clone() },
            ));
        }
    }
}

pub(crate) fn remove_all(world: &mut World, member: Entity) {
    let children = world.get::<Children>(member).map_or(&[][..], |children| children);
    let is_mere_part = |&child: &Entity| world.get::<CrowdPart>(child).is_some_and(|part| part.member != child);
    for part in children.iter().copied().filter(is_mere_part).collect::<Vec<_>>() {
        world.despawn(part);
    }
    if let Ok(mut own) = world.get_entity_mut(member)
        && own.contains::<CrowdPart>()
    {
        // Bevy lists this class when a mesh is added, and never takes it off.
        if let Some(mut classes) = own.get_mut::<VisibilityClass>() {
            classes.retain(|class| *class != TypeId::of::<Mesh3d>());
        }
        type Material = MeshMaterial3d<StandardMaterial>;
        own.remove::<(CrowdPart, Mesh3d, Material, Aabb, NoAutoAabb, MeshMorphWeights, SkinnedMesh)>();
    }
}

/// The entities that may be a member's parts: itself and its children. [`CrowdPart::member`] tells which are.
pub(crate) fn candidates(member: Entity, children: Option<&Children>) -> impl Iterator<Item = Entity> {
    std::iter::once(member).chain(children.into_iter().flatten().copied())
}

/// The systems that make parts follow their members' components.
pub(crate) fn follow_members() -> ScheduleConfigs<ScheduleSystem> {
    (
        follow(RenderLayers::clone),
        follow(MeshTag::clone),
        follow(VisibilityRange::clone),
        follow(|_: &NoCpuCulling| NoCpuCulling),
        follow(NoFrustumCulling::clone),
        follow(NotShadowCaster::clone),
        follow(NotShadowReceiver::clone),
        follow(TransmittedShadowReceiver::clone),
        follow(|_: &MarkAsSkinned| SkinnedMesh::default()),
    )
        .into_configs()
}

type Followed<'w, 's, C> = Query<'w, 's, (Entity, &'static C), (With<Seat>, Or<(Changed<C>, Added<Seat>)>)>;

/// A system that gives parts what `copy` makes of their member's component, for as long as it has one.
fn follow<Given: Component, Made: Component>(copy: fn(&Given) -> Made) -> ScheduleConfigs<ScheduleSystem> {
    let is_plain_copy = TypeId::of::<Given>() == TypeId::of::<Made>();
    let system = move |mut commands: Commands,
                       changed: Followed<Given>,
                       mut removed: RemovedComponents<Given>,
                       children: Query<&Children>,
                       parts: Query<&CrowdPart>| {
        let parts_of = |member: Entity| {
            let parts = &parts;
            candidates(member, children.get(member).ok())
                .filter(move |&entity| parts.get(entity).is_ok_and(|part| part.member == member))
                .filter(move |&entity| entity != member || !is_plain_copy)
        };
        for part in removed.read().flat_map(parts_of) {
            commands.entity(part).try_remove::<Made>();
        }
        for (member, given) in &changed {
            for part in parts_of(member) {
                commands.entity(part).try_insert(copy(given));
            }
        }
    };
    system.into_configs()
}
