//! Pointing Bevy's mesh instances at their members' matrices.
//!
//! Bevy writes an entity's instance afresh whenever anything about it changes, with no skin for an entity that it does not
//! skin itself. So the entities that it is about to write are noted, and mended when it has.

use bevy::pbr::{
    MeshInputUniform, MeshUniform, MorphIndices, RenderMeshInstanceFlags, RenderMeshInstanceGpuQueue,
    RenderMeshInstanceGpuQueues, RenderMeshInstances,
};
use bevy::prelude::*;
use bevy::render::batching::gpu_preprocessing::BatchedInstanceBuffers;
use bevy::render::sync_world::MainEntity;

use super::roster::{Place, Rosters};
use super::skins::Skins;

#[derive(Resource, Default)]
pub(super) struct Rewritten(Vec<(MainEntity, Place)>);

pub(super) fn note_rewritten(
    mut queues: ResMut<RenderMeshInstanceGpuQueues>,
    mut skins: ResMut<Skins>,
    rosters: Res<Rosters>,
    mut rewritten: ResMut<Rewritten>,
) {
    rewritten.0.clear();
    if std::mem::take(&mut skins.has_moved) || rosters.parts.is_empty() {
        rewritten.0.extend(rosters.parts.iter().map(|(&entity, &place)| (entity, place)));
        return;
    }
    let with_place = |entity: MainEntity| Some((entity, *rosters.parts.get(&entity)?));
    rewritten.0.extend(rosters.turned.iter().copied().filter_map(with_place));
    for queue in queues.iter_mut() {
        match queue {
            RenderMeshInstanceGpuQueue::None => {}
            RenderMeshInstanceGpuQueue::CpuCulling { changed, .. } => {
                rewritten.0.extend(changed.iter().filter_map(|(entity, _)| with_place(*entity)));
            }
            RenderMeshInstanceGpuQueue::GpuCulling { changed_cpu_culling, changed_gpu_culling, .. } => {
                let changed = changed_cpu_culling.iter().chain(changed_gpu_culling.iter());
                rewritten.0.extend(changed.filter_map(|(entity, ..)| with_place(*entity)));
            }
        }
    }
}

/// The instances and their buffers change through shared references. They are asked for as mutable so that the systems
/// that read them wait for this one.
pub(super) fn point_at_matrices(
    instances: ResMut<RenderMeshInstances>,
    buffers: ResMut<BatchedInstanceBuffers<MeshUniform, MeshInputUniform>>,
    (skins, rosters, rewritten): (Res<Skins>, Res<Rosters>, Res<Rewritten>),
    morphs: Res<MorphIndices>,
) {
    let inputs = &buffers.current_input_buffer;
    for &(entity, place) in &rewritten.0 {
        let Some(instance) = instances.render_mesh_queue_data(entity) else { continue };
        instance.shared.set_flags(instance.shared.flags() | RenderMeshInstanceFlags::HAS_PREVIOUS_SKIN);
        let index = instance.current_uniform_index.0;
        inputs.set(
            index,
            MeshInputUniform { current_skin_index: skins.skin_index(place, &rosters), ..inputs.get_unchecked(index) },
        );
    }

    // Bevy gives a mesh its morph descriptor a frame after it comes into view, and tells the instance only if that changes
    // again. Its own animated meshes mostly do, but a member that stands still does not.
    for &entity in rosters.morphed.keys() {
        if let Some(descriptor) = morphs.morph_descriptor_index(entity)
            && let Some(instance) = instances.render_mesh_queue_data(entity)
        {
            let index = instance.current_uniform_index.0;
            let input = inputs.get_unchecked(index);
            if input.morph_descriptor_index != descriptor.0 {
                inputs.set(index, MeshInputUniform { morph_descriptor_index: descriptor.0, ..input });
            }
        }
    }
}
