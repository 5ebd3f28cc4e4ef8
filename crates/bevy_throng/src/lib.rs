#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod anchor;
mod animator;
mod detail;
mod follow;
mod member;
mod model;
mod motion;
mod part;
mod playback;
mod problem;
mod render;
mod seat;
mod troupe;

use std::sync::OnceLock;

use bevy::camera::visibility::VisibilitySystems;
use bevy::gltf::GltfPlugin;
use bevy::mesh::mark_3d_meshes_as_changed_if_their_assets_changed;
use bevy::prelude::*;

pub use animator::Animator;
pub use detail::Detail;
pub use member::CrowdMember;
pub use model::{CrowdModel, CrowdModelSettings};
pub use motion::{Mask, Motion, Overlay, Play};
pub use part::{CrowdPart, MarkAsSkinned};
pub use playback::{ApplyRootMotion, ClipEvent, ClipFinished, Crowds, PlayInPlace, Socket};
pub use problem::CrowdError;
pub use throng::playback::{Fade, Looping};

use model::{CrowdModelLoader, GltfDefaults};

/// All of the crate, for `use bevy_throng::prelude::*`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Animator, ApplyRootMotion, ClipEvent, ClipFinished, CrowdError, CrowdMember, CrowdModel, CrowdModelSettings,
        CrowdPart, Crowds, Detail, Fade, Looping, MarkAsSkinned, Mask, Motion, Overlay, Play, PlayInPlace, Socket,
        ThrongPlugin, ThrongSystems,
    };
}

/// Animates and draws [`CrowdMember`]s. Add it after `DefaultPlugins`.
#[derive(Default)]
pub struct ThrongPlugin {
    /// Other plug-ins can be read only while this one is built, and the loader can be made only when they have finished.
    gltf: OnceLock<GltfDefaults>,
}

/// Where members join, play, move and trigger their events: in `PostUpdate`, before transforms are propagated.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThrongSystems;

impl Plugin for ThrongPlugin {
    fn build(&self, app: &mut App) {
        if let Some(gltf) = app.get_added_plugins::<GltfPlugin>().first() {
            self.gltf.get_or_init(|| GltfDefaults::of(gltf));
            app.preregister_asset_loader::<CrowdModelLoader>(&[]);
        } else {
            return error!("ThrongPlugin does nothing unless it is added after DefaultPlugins, with their GltfPlugin");
        }
        app.init_asset::<CrowdModel>().init_resource::<troupe::Troupes>().init_resource::<part::Drawing>();
        member::init(app);
        playback::init(app);

        let members = (member::leave, member::join, playback::systems(), part::follow_members).chain();
        let placed = (detail::choose, follow::move_parts.before(VisibilitySystems::CalculateBounds));
        // Bevy must see a new or changed mesh in the frame that it is drawn.
        let all = (members.in_set(ThrongSystems), placed.after(TransformSystems::Propagate));
        app.configure_sets(PostUpdate, ThrongSystems.before(TransformSystems::Propagate))
            .add_systems(PostUpdate, all.before(mark_3d_meshes_as_changed_if_their_assets_changed));
    }

    fn finish(&self, app: &mut App) {
        if let Some(loader) = self.gltf.get().and_then(|gltf| CrowdModelLoader::new(app.world(), gltf.clone())) {
            app.register_asset_loader(loader);
            render::install(app);
        }
    }
}
