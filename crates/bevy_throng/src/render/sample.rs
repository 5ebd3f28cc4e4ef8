//! Recording a frame's sampling, before any camera draws.

use bevy::pbr::{MorphIndices, MorphUniforms};
use bevy::prelude::*;
use bevy::render::renderer::{RenderContext, RenderDevice, RenderQueue};

use super::copy::Copier;
use super::job::Gpu;
use super::morphs::{self, Newcomers};
use super::roster::Rosters;
use super::skins::Skins;

pub(super) fn record(
    mut context: RenderContext,
    (mut skins, mut copier): (ResMut<Skins>, ResMut<Copier>),
    (rosters, newcomers): (Res<Rosters>, Res<Newcomers>),
    (uniforms, indices): (Res<MorphUniforms>, Res<MorphIndices>),
    (device, queue): (Res<RenderDevice>, Res<RenderQueue>),
) {
    skins.current ^= 1;
    if skins.buffers.is_none() || skins.jobs.iter().all(Option::is_none) {
        return;
    }
    let (gpu, encoder) = (Gpu { device: &device, queue: &queue }, context.command_encoder());
    skins.jobs.iter().flatten().for_each(|job| job.record(encoder));
    for (number, copy) in morphs::copies(&skins, &rosters, &newcomers, &uniforms, &indices).iter().enumerate() {
        copier.record(gpu, encoder, number, &copy.runs, [&copy.source, &copy.destination]);
    }
}
