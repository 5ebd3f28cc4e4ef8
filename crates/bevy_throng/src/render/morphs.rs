//! Handing Bevy the morph weights that the jobs have sampled.
//!
//! Bevy uploads zeros for each morphed part, and the true weights are copied over those. It keeps that buffer as the next frame's
//! past. A part that was not drawn in the last frame has no place in it, and its shader would read out of bounds. So each such
//! *newcomer* gets a place at the end, with its present weights, and shows no motion.

use bevy::pbr::{MorphIndices, MorphUniforms};
use bevy::prelude::*;
use bevy::render::renderer::RenderDevice;
use bevy::render::sync_world::MainEntityHashSet;
use throng::Output;
use throng::wgpu_30::wgpu::Buffer;

use super::copy::Run;
use super::roster::Rosters;
use super::skins::Skins;

/// Bevy's offset for weights that have no past.
const NO_PAST: u32 = u32::MAX;

#[derive(Resource, Default)]
pub(super) struct Newcomers {
    parts: MainEntityHashSet,
    /// The last frame's weights, if their buffer has had to be replaced by a larger one.
    outgrown: Option<Buffer>,
}

pub(super) fn place_newcomers(
    (uniforms, indices): (ResMut<MorphUniforms>, Res<MorphIndices>),
    (rosters, device): (Res<Rosters>, Res<RenderDevice>),
    mut newcomers: ResMut<Newcomers>,
) {
    *newcomers = default();
    let MorphUniforms { prev_buffer: past, descriptors_buffer: Some(descriptors), .. } = uniforms.into_inner() else {
        return;
    };
    let mut end = past.len();
    for &part in rosters.morphed.keys() {
        if let Some(index) = indices.morph_descriptor_index(part)
            && let Some(descriptor) = descriptors.values_mut().get_mut(index.0 as usize)
            && descriptor.prev_weights_offset == NO_PAST
        {
            descriptor.prev_weights_offset = end as u32;
            end += descriptor.weight_count as usize;
            newcomers.parts.insert(part);
        }
    }
    if end > past.capacity() {
        newcomers.outgrown = past.buffer().map(|buffer| Buffer::clone(buffer));
        past.reserve(end, &device);
    }
}

pub(super) struct Copy {
    pub source: Buffer,
    pub destination: Buffer,
    pub runs: Vec<Run>,
}

/// What must be copied in this frame, once the jobs have run.
pub(super) fn copies(
    skins: &Skins,
    rosters: &Rosters,
    newcomers: &Newcomers,
    uniforms: &MorphUniforms,
    indices: &MorphIndices,
) -> Vec<Copy> {
    // For each troupe, the runs to the present and to the past.
    let mut runs = vec![[Vec::new(), Vec::new()]; skins.jobs.len()];
    for (&entity, (place, weights)) in &rosters.morphed {
        let (troupe, slot) = (place.troupe as usize, place.slot as usize);
        if let Some(index) = indices.morph_descriptor_index(entity)
            && let Some(descriptor) = uniforms.descriptors_buffer.as_ref().and_then(|all| all.get(index.0))
            && skins.first_matrix(troupe, slot).is_some()
            && let Some(job) = &skins.jobs[troupe]
        {
            let source = slot * job.model.bank.slot_size().weights + weights.start;
            let length = weights.len().min(descriptor.weight_count as usize);
            let [present, past] = &mut runs[troupe];
            present.push(Run::new(source, descriptor.current_weights_offset as usize, length));
            if newcomers.parts.contains(&entity) {
                past.push(Run::new(source, descriptor.prev_weights_offset as usize, length));
            }
        }
    }

    let destinations = [&uniforms.current_buffer, &uniforms.prev_buffer].map(|weights| weights.buffer());
    let mut copies = Vec::new();
    if let (Some(source), [_, Some(past)]) = (newcomers.outgrown.clone(), destinations) {
        let runs = vec![Run::new(0, 0, uniforms.prev_buffer.len())];
        copies.push(Copy { source, destination: Buffer::clone(past), runs });
    }
    for (job, runs) in skins.jobs.iter().zip(runs) {
        let Some(weights) = job.as_ref().and_then(|job| job.job()?.page(Output::Weights, 0).ok()) else { continue };
        for (destination, runs) in destinations.into_iter().zip(runs) {
            if let Some(destination) = destination {
                copies.push(Copy { source: weights.buffer().clone(), destination: Buffer::clone(destination), runs });
            }
        }
    }
    copies
}
