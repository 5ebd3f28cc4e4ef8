//! Drawing members with Bevy's own pipelines.
//!
//! Bevy's shaders read joint matrices from two storage buffers, this frame's and the last, starting at an index that each
//! mesh instance carries. The plug-in lends Bevy larger buffers, in which Bevy keeps the head and throng's jobs write the
//! rest, and points each part's index at its member's matrices. So every material works.
//!
//! | When | What | Where |
//! | --- | --- | --- |
//! | Extraction | Note who has moved and who is in view | `roster`, `views` |
//! | | Share out the buffers, and upload | `plan`, `skins`, `job` |
//! | After Bevy writes its mesh instances | Point them at the matrices, and tint them | `patch`, `tint` |
//! | | Mend the views' lists of them | `lists` |
//! | Before Bevy uploads its joints | Lend it the buffers | `skins` |
//! | Before any camera's passes | Sample, and hand Bevy the morph weights | `sample`, `morphs`, `copy` |
//! | Drawing | Bind the group that has the matrices | `draw` |

mod copy;
mod draw;
mod job;
mod lists;
mod morphs;
mod patch;
mod plan;
mod roster;
mod sample;
mod skins;
mod tint;
mod views;

use bevy::asset::AssetEventSystems;
use bevy::pbr::{
    RenderMeshInstances, collect_gpu_culled_meshes, collect_meshes_for_gpu_building, extract_skins, prepare_skins,
    skins_use_uniform_buffers,
};
use bevy::prelude::*;
use bevy::render::batching::gpu_preprocessing::GpuPreprocessingSupport;
use bevy::render::render_resource::DownlevelFlags;
use bevy::render::renderer::{RenderAdapter, RenderDevice, RenderGraph, RenderGraphSystems};
use bevy::render::{GpuResourceAppExt, Render, RenderApp, RenderStartup, RenderSystems};

use crate::part::Drawing;

/// Call it when Bevy's render plug-ins have finished. An app that does not render needs none of it.
pub(crate) fn install(app: &mut App) {
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else { return };
    if let Err(reason) = check_support(render_app.world()) {
        app.insert_resource(Drawing::Impossible(reason));
        return;
    }
    let support = render_app.world().get_resource::<GpuPreprocessingSupport>();
    let can_cull = support.is_some_and(GpuPreprocessingSupport::is_culling_supported);
    let mesh_instances = (
        patch::note_rewritten.before(collect_meshes_for_gpu_building),
        (patch::describe_new_morphs, patch::point_at_matrices, morphs::place_newcomers)
            .chain()
            .after(collect_meshes_for_gpu_building),
        lists::bring_up_to_date.after(collect_gpu_culled_meshes),
    );
    render_app
        .init_resource::<roster::Rosters>()
        .init_resource::<patch::Rewritten>()
        .init_gpu_resource::<skins::Skins>()
        .init_gpu_resource::<copy::Copier>()
        .init_gpu_resource::<morphs::Newcomers>()
        // By then every plug-in has its draw functions, in whatever order they were added.
        .add_systems(RenderStartup, draw::replace_draw_functions)
        .add_systems(
            ExtractSchedule,
            (roster::extract, roster::extract_tints, skins::upload.after(extract_skins)).chain(),
        )
        .add_systems(Render, mesh_instances.in_set(RenderSystems::PrepareMeshes))
        .add_systems(Render, skins::lend.before(prepare_skins).in_set(RenderSystems::PrepareResources))
        .add_systems(RenderGraph, sample::record.in_set(RenderGraphSystems::Begin));
    app.insert_resource(if can_cull { Drawing::WithGpuCulling } else { Drawing::Plain })
        .add_systems(PostUpdate, tint::extend_shader.before(AssetEventSystems));
}

fn check_support(world: &World) -> Result<(), &'static str> {
    let (Some(device), Some(instances)) = (world.get_resource::<RenderDevice>(), world.get_resource()) else {
        return Err("Bevy's PbrPlugin is missing, or was added after ThrongPlugin");
    };
    if skins_use_uniform_buffers(&device.limits()) || !matches!(instances, &RenderMeshInstances::GpuBuilding(_)) {
        return Err(
            "they need compute shaders and Bevy's GPU preprocessing, which this device lacks (as WebGL2 does) or \
                    PbrPlugin::use_gpu_instance_buffer_builder has turned off",
        );
    }
    check_abilities(world.resource::<RenderAdapter>().get_downlevel_capabilities().flags)
}

fn check_abilities(abilities: DownlevelFlags) -> Result<(), &'static str> {
    if !abilities.contains(DownlevelFlags::COMPUTE_SHADERS | DownlevelFlags::INDIRECT_EXECUTION) {
        return Err("they need indirect compute dispatches, which this device lacks (as the iOS simulator does)");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{DownlevelFlags, check_abilities};

    #[test]
    fn a_device_without_indirect_dispatch_is_refused_before_a_buffer_is_made() {
        assert!(check_abilities(DownlevelFlags::compliant()).is_ok());
        let refusal = check_abilities(DownlevelFlags::compliant() - DownlevelFlags::INDIRECT_EXECUTION);
        assert!(refusal.unwrap_err().contains("indirect"));
    }
}
