#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod animator;
mod detail;
mod geometry;
mod goals;
mod member;
mod model;
mod motion;
mod part;
#[cfg(feature = "picking")]
mod picking;
mod playback;
mod pose;
mod problem;
mod render;
mod seat;
mod seating;
mod shared_crowd;
mod troupe;

use bevy::ecs::schedule::ScheduleLabel;
use bevy::gltf::GltfPlugin;
use bevy::mesh::mark_3d_meshes_as_changed_if_their_assets_changed;
use bevy::prelude::*;

pub use animator::Animator;
pub use detail::Detail;
pub use goals::{GoalTarget, LookAt, PlantFeet, Ragdoll, Reach, Terrain};
pub use member::CrowdMember;
pub use model::{CrowdModel, CrowdModelSettings};
pub use motion::{Mask, Motion, Overlay, Play, StateChart};
pub use part::{CrowdPart, HiddenParts, MarkAsSkinned, Tint};
#[cfg(feature = "picking")]
pub use picking::{CrowdHit, CrowdRayCast};
pub use playback::{ApplyRootMotion, ClipEvent, ClipFinished, Crowds, PlayInPlace, Socket, StateEntered};
pub use problem::CrowdError;
pub use throng::playback::{Comparison, Fade, Looping, Spread, Transition};

/// All of the crate, for `use bevy_throng::prelude::*`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Animator, ApplyRootMotion, ClipEvent, ClipFinished, Comparison, CrowdError, CrowdMember, CrowdModel,
        CrowdModelSettings, CrowdPart, Crowds, Detail, Fade, GoalTarget, HiddenParts, LookAt, Looping, MarkAsSkinned,
        Mask, Motion, Overlay, PlantFeet, Play, PlayInPlace, Ragdoll, Reach, Socket, Spread, StateChart, StateEntered,
        Terrain, ThrongPlugin, ThrongSystems, Tint, Transition,
    };
    #[cfg(feature = "picking")]
    #[doc(no_inline)]
    pub use crate::{CrowdHit, CrowdRayCast};
}

/// Animates and draws [`CrowdMember`]s. Add it after `DefaultPlugins`.
#[derive(Default)]
pub struct ThrongPlugin {
    has_fixed_timestep: bool,
}

impl ThrongPlugin {
    /// Plays in `FixedPostUpdate`, by `Time<Fixed>`, for a lockstep game. Events, root motion and sockets then depend only on
    /// the orders of each step, and not on the frame rate. A frame shows the poses of the last step.
    ///
    /// A member starts in the first step after its model has loaded, so have every peer load first.
    #[must_use]
    pub fn with_fixed_timestep(self) -> Self {
        Self { has_fixed_timestep: true }
    }
}

/// Where members join, play, move and trigger their events: in `PostUpdate` before transforms are propagated, or with a
/// [fixed time step](ThrongPlugin::with_fixed_timestep) in `FixedPostUpdate`.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThrongSystems;

/// The part of those that comes before parts are made.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Playing;

impl Plugin for ThrongPlugin {
    fn build(&self, app: &mut App) {
        let Some(loader) = app.get_added_plugins::<GltfPlugin>().first().map(|gltf| model::CrowdModelLoader::new(gltf))
        else {
            return error!("ThrongPlugin does nothing unless it is added after DefaultPlugins, with their GltfPlugin");
        };
        app.init_resource::<troupe::Troupes>();
        model::init(app, loader);
        seating::init(app);
        playback::init(app);
        goals::init(app);
        part::init(app);
        #[cfg(feature = "picking")]
        picking::init(app);

        let schedule = if self.has_fixed_timestep { FixedPostUpdate.intern() } else { PostUpdate.intern() };
        let choose_levels =
            detail::choose.after(TransformSystems::Propagate).before(mark_3d_meshes_as_changed_if_their_assets_changed);
        app.add_systems(
            schedule,
            (seating::systems(), playback::systems()).chain().in_set(Playing).in_set(ThrongSystems),
        )
        .configure_sets(PostUpdate, ThrongSystems.before(TransformSystems::Propagate))
        .configure_sets(PostUpdate, part::PartSystems.in_set(ThrongSystems).after(Playing))
        .add_systems(PostUpdate, choose_levels);
        if self.has_fixed_timestep {
            app.add_systems(PostUpdate, seating::systems_between_steps().in_set(Playing).in_set(ThrongSystems));
        }
    }

    fn finish(&self, app: &mut App) {
        if app.world().contains_resource::<troupe::Troupes>() {
            render::install(app);
        }
    }
}
