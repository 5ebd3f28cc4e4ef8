//! The entities that draw a member.

mod anchor;
mod copies;
mod culling;
mod follow;
mod inherit;
mod list;
mod materials;
mod merge;
mod spawn;
mod upkeep;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use anchor::Anchor;
use bevy::asset::AssetEventSystems;
use bevy::camera::visibility::VisibilitySystems;
use bevy::mesh::mark_3d_meshes_as_changed_if_their_assets_changed;
use bevy::pbr::wireframe::check_wireframe_entities_needing_specialization;
use bevy::prelude::*;
pub(crate) use list::Parts;

use crate::geometry::Geometry;

/// Where parts are made and given their member's components, in `PostUpdate`.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PartSystems;

pub(crate) fn init(app: &mut App) {
    let upkeep =
        (culling::choose, copies::despawn_saved, upkeep::check, inherit::systems()).chain().in_set(PartSystems);
    let follow = follow::move_parts.after(TransformSystems::Propagate).before(VisibilitySystems::CalculateBounds);
    let mend_visibility = upkeep::mend_visibility
        .after(VisibilitySystems::VisibilityPropagate)
        .before(VisibilitySystems::CheckVisibility);
    app.register_type::<copies::MadeByThrong>()
        .init_resource::<Drawing>()
        .init_resource::<culling::GpuCulling>()
        .configure_sets(PostUpdate, PartSystems.before(check_wireframe_entities_needing_specialization))
        // Bevy must see a new or changed mesh in the frame that it is drawn.
        .configure_sets(PostUpdate, PartSystems.before(AssetEventSystems))
        .add_systems(PostUpdate, (upkeep, follow).before(mark_3d_meshes_as_changed_if_their_assets_changed))
        .add_systems(PostUpdate, mend_visibility);
}

/// One or several primitives of a member, on the entity that has their `Mesh3d` and their material.
///
/// Each is a child of the member, with its node's `Name`. One that is taken from the member is put back. One that you despawn
/// stays away, unless all that it has left go in one frame, as when its children are cleared. To colour or hide primitives, use
/// [`Tint`] and [`HiddenParts`]. Parts are made again when the model is reloaded or changed, and when the member has been
/// `Disabled`, so do anything else in an observer.
///
/// Observers get a part for each primitive. Afterwards, those that had one material in the model and still have one in common
/// are merged into a single part. One that an observer has hidden, or given any other component, stays by itself. So to keep a
/// primitive's entity, or to find it later, give it a marker.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_throng::prelude::*;
/// #[derive(Component)]
/// struct Livery(Handle<StandardMaterial>);
///
/// fn dress(added: On<Add<CrowdPart>>, parts: Query<&CrowdPart>, liveries: Query<&Livery>, mut commands: Commands) {
///     let Ok(part) = parts.get(added.entity) else { return };
///     if let Ok(Livery(material)) = liveries.get(part.member())
///         && part.node_name() == "Knight_Cape"
///     {
///         commands.entity(added.entity).insert(MeshMaterial3d(material.clone()));
///     }
/// }
/// # App::new().add_observer(dress);
/// ```
///
/// To change a livery later, set the parts' materials in a system too. The observer still dresses any primitive that is shown again.
///
/// The part's own material has loaded by then. For a material of another type, also remove `MeshMaterial3d<StandardMaterial>`. Leave the `Mesh3d` as it is.
/// A part has no `Transform`, and its `GlobalTransform` [lags behind](crate::CrowdModelSettings::movement_slack) a moving
/// member's, so attach things to the member and not to it.
///
/// Parts follow these components of their member: `RenderLayers`, `MeshTag`, `VisibilityRange`, `NoFrustumCulling`,
/// `NotShadowCaster`, `NotShadowReceiver`, `TransmittedShadowReceiver`, `Wireframe`, `NoWireframe`, `WireframeColor` and
/// `WireframeXray`.
#[derive(Component, Clone, Debug)]
pub struct CrowdPart {
    member: Entity,
    pub(crate) troupe: usize,
    pub(crate) slot: usize,
    pub(crate) geometry: Arc<Geometry>,
}

impl CrowdPart {
    /// The entity with the [`CrowdMember`](crate::CrowdMember).
    pub fn member(&self) -> Entity {
        self.member
    }

    /// The name of the node that has this primitive, which may be empty. It is empty for those of several nodes, once merged.
    pub fn node_name(&self) -> &str {
        self.geometry.node_name()
    }

    /// That name for each primitive that it draws.
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.geometry.parts.iter().map(|part| part.node_name.as_str())
    }

    /// The name of its material, which may be empty.
    pub fn material_name(&self) -> &str {
        &self.geometry.first().material_name
    }
}

/// Multiplies the base colour of a member, or of one [part](CrowdPart): `Tint(Color::srgb(1.0, 0.2, 0.2))`.
///
/// Every member may have another, and change it in every frame, with no more materials or draw calls. A linear channel may be
/// up to 16, for a flash, and alpha is ignored. It applies to `StandardMaterial`, and to materials that extend it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default, Clone)]
pub struct Tint(pub Color);

/// Leaves some of a member's primitives out, at no cost: `HiddenParts::new(["*_Shield", "2H_Sword"])`.
///
/// A name finds the meshes that have it, and those on or under a node that has it. In a name, `*` stands for any text. Change or
/// remove the component at any time, to swap one prop for another.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default, Clone)]
pub struct HiddenParts(Vec<Cow<'static, str>>);

impl HiddenParts {
    /// Hides the parts that any of these names finds.
    pub fn new<N: Into<Cow<'static, str>>>(names: impl IntoIterator<Item = N>) -> Self {
        Self(names.into_iter().map(Into::into).collect())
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
