//! Pointing Bevy's mesh instances at their members' matrices.
//!
//! Bevy writes an entity's instance afresh whenever anything about it changes, with no skin for an entity that it does not
//! skin itself. So the entities that it is about to write are noted, and mended when it has.

use bevy::pbr::{
    MeshInputUniform, MeshUniform, MorphIndices, MorphUniforms, RenderMeshInstanceFlags, RenderMeshInstanceGpuQueue,
    RenderMeshInstanceGpuQueues, RenderMeshInstances, prepare_morph_descriptors,
};
use bevy::prelude::*;
use bevy::render::batching::gpu_preprocessing::BatchedInstanceBuffers;
use bevy::render::mesh::RenderMesh;
use bevy::render::mesh::allocator::MeshAllocator;
use bevy::render::render_asset::RenderAssets;
use bevy::render::sync_world::MainEntity;

use super::roster::{Place, Rosters};
use super::skins::Skins;
use super::tint;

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

/// Bevy describes morph targets before it makes new instances, so in its first frame a mesh would have another's. This
/// has it do so again, if a part is new or has changed its level.
pub(super) fn describe_new_morphs(
    (indices, uniforms): (ResMut<MorphIndices>, ResMut<MorphUniforms>),
    instances: Res<RenderMeshInstances>,
    (meshes, allocator): (Res<RenderAssets<RenderMesh>>, Res<MeshAllocator>),
    rosters: Res<Rosters>,
) {
    let is_new =
        |&part: &MainEntity| indices.morph_descriptor_index(part).is_none() && instances.mesh_asset_id(part).is_some();
    if rosters.has_swapped_morphs || rosters.morphed.keys().any(is_new) {
        prepare_morph_descriptors(indices, uniforms, instances, meshes, allocator);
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
        let current_skin_index = skins.skin_index(place, &rosters);
        let lightmap_uv_rect = rosters.tint(entity, place).map_or(UVec2::ZERO, tint::encode);
        inputs.set(index, MeshInputUniform { current_skin_index, lightmap_uv_rect, ..inputs.get_unchecked(index) });
    }

    // Bevy would tell an instance of its descriptor only when it next changes. It also picks a pipeline just once, when the
    // mesh has no previous weights yet.
    for &entity in rosters.morphed.keys() {
        if let Some(descriptor) = morphs.morph_descriptor_index(entity)
            && let Some(instance) = instances.render_mesh_queue_data(entity)
        {
            instance.shared.set_flags(instance.shared.flags() | RenderMeshInstanceFlags::HAS_PREVIOUS_MORPH);
            let index = instance.current_uniform_index.0;
            let input = inputs.get_unchecked(index);
            if input.morph_descriptor_index != descriptor.0 {
                inputs.set(index, MeshInputUniform { morph_descriptor_index: descriptor.0, ..input });
            }
        }
    }
}
