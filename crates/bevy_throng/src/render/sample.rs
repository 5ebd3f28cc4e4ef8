//! Recording a frame's sampling, before any camera draws.

use bevy::pbr::{MorphIndices, MorphUniforms};
use bevy::prelude::*;
use bevy::render::renderer::{RenderContext, RenderDevice, RenderQueue};
use throng::Output;

use super::copy::{Copier, Run};
use super::job::{Gpu, MATRIX_BYTES};
use super::roster::Rosters;
use super::skins::Skins;

const MATRIX_WORDS: usize = MATRIX_BYTES / size_of::<u32>();

pub(super) fn record(
    mut context: RenderContext,
    (mut skins, mut copier): (ResMut<Skins>, ResMut<Copier>),
    rosters: Res<Rosters>,
    (morphs, morph_indices): (Res<MorphUniforms>, Res<MorphIndices>),
    (device, queue): (Res<RenderDevice>, Res<RenderQueue>),
) {
    skins.current ^= 1;
    let Some(buffers) = skins.buffers.as_ref().filter(|_| skins.jobs.iter().any(Option::is_some)) else { return };
    let (gpu, encoder) = (Gpu { device: &device, queue: &queue }, context.command_encoder());
    skins.jobs.iter().flatten().for_each(|job| job.record(encoder));

    // Whoever has no past gets the present for one, and so no motion vectors.
    let [current, previous] = [skins.current, skins.current ^ 1].map(|side| &*buffers[side]);
    copier.record(gpu, encoder, 0, &palettes_without_past(&skins, &rosters), [current, previous]);

    // Bevy has uploaded zeros for each morphed part. It keeps the buffer, with the true weights, as the next frame's past.
    let Some(destination) = morphs.current_buffer.buffer() else { return };
    for (troupe, runs) in morph_weights(&skins, &rosters, &morphs, &morph_indices).iter().enumerate() {
        if let Some(job) = skins.jobs[troupe].as_ref().and_then(|job| job.job())
            && let Ok(weights) = job.page(Output::Weights, 0)
        {
            copier.record(gpu, encoder, 1 + troupe, runs, [weights.buffer(), destination]);
        }
    }
}

fn palettes_without_past(skins: &Skins, rosters: &Rosters) -> Vec<Run> {
    let mut runs = Vec::new();
    for (troupe, (roster, share)) in rosters.troupes.iter().zip(&skins.plan.shares).enumerate() {
        let firsts = roster.without_past.iter().filter_map(|&slot| skins.first_matrix(troupe, slot));
        runs.extend(
            firsts.map(|first| Run::new(first * MATRIX_WORDS, first * MATRIX_WORDS, share.joints * MATRIX_WORDS)),
        );
    }
    runs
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
