//! Recording a frame's sampling, before any camera draws.

use bevy::pbr::{MorphIndices, MorphUniforms};
use bevy::prelude::*;
use bevy::render::renderer::{RenderContext, RenderDevice, RenderQueue};
use throng::Output;

use super::copy::{Copier, Run};
use super::job::Gpu;
use super::roster::Rosters;
use super::skins::Skins;

pub(super) fn record(
    mut context: RenderContext,
    (mut skins, mut copier): (ResMut<Skins>, ResMut<Copier>),
    rosters: Res<Rosters>,
    (morphs, morph_indices): (Res<MorphUniforms>, Res<MorphIndices>),
    (device, queue): (Res<RenderDevice>, Res<RenderQueue>),
) {
    skins.current ^= 1;
    if skins.buffers.is_none() || skins.jobs.iter().all(Option::is_none) {
        return;
    }
    let (gpu, encoder) = (Gpu { device: &device, queue: &queue }, context.command_encoder());
    skins.jobs.iter().flatten().for_each(|job| job.record(encoder));

    // Bevy has uploaded zeros for each morphed part. It keeps the buffer, with the true weights, as the next frame's past.
    let Some(destination) = morphs.current_buffer.buffer() else { return };
    for (troupe, runs) in morph_weights(&skins, &rosters, &morphs, &morph_indices).iter().enumerate() {
        if let Some(job) = skins.jobs[troupe].as_ref().and_then(|job| job.job())
            && let Ok(weights) = job.page(Output::Weights, 0)
        {
            copier.record(gpu, encoder, troupe, runs, [weights.buffer(), destination]);
        }
    }
}

/// For each troupe, the runs from its job's weights to where Bevy reads those of the parts in view.
fn morph_weights(skins: &Skins, rosters: &Rosters, morphs: &MorphUniforms, indices: &MorphIndices) -> Vec<Vec<Run>> {
    let mut runs = vec![Vec::new(); skins.jobs.len()];
    for (&entity, (place, weights)) in &rosters.morphed {
        let (troupe, slot) = (place.troupe as usize, place.slot as usize);
        if let Some(index) = indices.morph_descriptor_index(entity)
            && let Some(descriptor) = morphs.descriptors_buffer.as_ref().and_then(|all| all.get(index.0))
            && skins.first_matrix(troupe, slot).is_some()
            && let Some(job) = &skins.jobs[troupe]
        {
            let source = slot * job.model.bank.slot_size().weights + weights.start;
            let length = weights.len().min(descriptor.weight_count as usize);
            runs[troupe].push(Run::new(source, descriptor.current_weights_offset as usize, length));
        }
    }
    runs
}
