//! Choosing whether Bevy culls parts on the CPU or on the GPU.

use bevy::camera::visibility::NoCpuCulling;
use bevy::prelude::*;
use bevy::render::view::NoIndirectDrawing;

use super::{CrowdPart, Drawing};
use crate::troupe::Troupes;

/// Whether parts are now left to Bevy's GPU culling, unless their model says otherwise.
#[derive(Resource, Default, PartialEq)]
pub(super) struct GpuCulling(pub bool);

/// A camera that draws directly has no GPU culling, and so would apply neither its frustum nor a `VisibilityRange`.
pub(super) fn choose(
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
