//! The two buffers of joint matrices that Bevy and the crowds share.

use bevy::pbr::SkinUniforms;
use bevy::prelude::*;
use bevy::render::MainWorld;
use bevy::render::render_resource::{Buffer, BufferDescriptor, BufferUsages};
use bevy::render::renderer::{RenderDevice, RenderQueue};

use super::job::{Gpu, MATRIX_BYTES, TroupeJob};
use super::plan::{Demand, Plan, Room};
use super::roster::{Place, Rosters};
use crate::problem::Problem;
use crate::troupe::{Troupe, Troupes};

/// It is made anew if the device is lost, and the next upload then fills it.
#[derive(Resource, Default)]
pub(super) struct Skins {
    pub plan: Plan,
    /// They trade places in each frame. There are none before the first upload.
    pub buffers: Option<[Buffer; 2]>,
    /// Which of them has the matrices of the last frame that was recorded.
    pub current: usize,
    /// By the troupe's index.
    pub jobs: Vec<Option<TroupeJob>>,
    /// Whether matrices have moved since Bevy's mesh instances were last pointed at them.
    pub has_moved: bool,
}

impl Skins {
    /// The index of a slot's first matrix, if it is sampled.
    pub fn first_matrix(&self, troupe: usize, slot: usize) -> Option<usize> {
        let share = self.plan.shares.get(troupe).filter(|share| slot < share.slots)?;
        self.jobs[troupe].as_ref()?.job().map(|_| share.start + slot * share.joints)
    }

    /// What a part's joints count from. One that is not sampled gets the zeros, so that no view can draw an old pose.
    pub fn skin_index(&self, place: Place, rosters: &Rosters) -> u32 {
        let first = self.first_matrix(place.troupe as usize, place.slot as usize).filter(|_| rosters.is_in_view(place));
        first.unwrap_or(self.plan.head) as u32
    }

    /// Makes the buffers of a new plan, with the last frame's matrices of Bevy's own.
    fn change_plan(&mut self, plan: Plan, gpu: Gpu<'_>) {
        let size = (plan.matrices * MATRIX_BYTES) as u64;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST | BufferUsages::COPY_SRC;
        let descriptor = BufferDescriptor { label: Some("throng skins"), size, usage, mapped_at_creation: false };
        let buffers = [(); 2].map(|()| gpu.device.create_buffer(&descriptor));
        if let Some(earlier) = &self.buffers {
            let kept = (self.plan.head.min(plan.head) * MATRIX_BYTES) as u64;
            let mut encoder = gpu.device.create_command_encoder(&default());
            encoder.copy_buffer_to_buffer(&earlier[self.current], 0, &buffers[self.current], 0, kept);
            gpu.queue.submit([encoder.finish()]);
        }
        (self.plan, self.buffers, self.has_moved) = (plan, Some(buffers), true);
    }
}

fn room_on(device: &RenderDevice) -> Room {
    let limits = device.limits();
    let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
    let alignment = (limits.min_storage_buffer_offset_alignment as usize).div_ceil(MATRIX_BYTES);
    Room { matrices: bytes.min(u32::MAX.into()) as usize / MATRIX_BYTES, alignment }
}

fn demand_of(troupe: &Troupe, room: Room) -> Demand {
    if troupe.model.parts.is_empty() {
        return Demand::default();
    }
    let slot = troupe.model.bank.slot_size();
    // Its morph weights have a binding of their own.
    let most = room.matrices * MATRIX_BYTES / (slot.weights * size_of::<f32>()).max(1);
    let crowd = troupe.crowd.read();
    Demand { joints: slot.joints, needed: crowd.slot_count(), wanted: crowd.capacity().min(most) }
}

/// Both worlds stand still during extraction, so this is where a crowd can be changed and uploaded.
pub(super) fn upload(
    mut main_world: ResMut<MainWorld>,
    skins: ResMut<Skins>,
    mut rosters: ResMut<Rosters>,
    uniforms: Res<SkinUniforms>,
    (device, queue): (Res<RenderDevice>, Res<RenderQueue>),
) {
    let (skins, gpu) = (skins.into_inner(), Gpu { device: &device, queue: &queue });
    let troupes = &mut main_world.resource_mut::<Troupes>().into_inner().all;
    let room = room_on(&device);
    let demands: Vec<_> =
        troupes.iter().map(|troupe| troupe.as_ref().map_or_else(default, |it| demand_of(it, room))).collect();
    let successor = skins.plan.successor(room, uniforms.current_staging_buffer.len(), &demands);
    let is_new_plan = successor.map(|plan| skins.change_plan(plan, gpu)).is_some();
    let Some(buffers) = &skins.buffers else { return };

    skins.jobs.resize_with(troupes.len(), default);
    for (index, troupe) in troupes.iter_mut().enumerate() {
        let (job, share, roster) = (&mut skins.jobs[index], skins.plan.shares[index], &mut rosters.troupes[index]);
        job.take_if(|job| troupe.as_ref().is_none_or(|troupe| troupe.serial != job.serial));
        let Some(troupe) = troupe.as_mut().filter(|troupe| !troupe.model.parts.is_empty()) else { continue };

        let needs_job = is_new_plan || job.as_ref().is_none_or(|job| job.is_outgrown(&troupe.crowd.read()));
        let job = job.get_or_insert_with(|| TroupeJob::new(troupe.serial, troupe.model.clone()));
        if needs_job {
            let built = job.rebuild(gpu, &troupe.crowd.read(), share, buffers, skins.current);
            troupe.check(built.map_err(|cause| Problem::Undrawn(format!("its members cannot be drawn: {cause}"))));
            skins.has_moved = true;
        }
        troupe.drawn_slots = (troupe.crowd.read().slot_count() > share.slots).then_some(share.slots);
        if troupe.drawn_slots.is_some() && !std::mem::replace(&mut job.has_overflowed, true) {
            troupe.report(Problem::Undrawn(format!(
                "only {} of its members can be drawn. Each takes {} bytes of a storage binding that all models and Bevy's \
                 own skins share, and this device's holds {} MiB",
                share.slots,
                share.joints * MATRIX_BYTES,
                (room.matrices * MATRIX_BYTES) >> 20,
            )));
        }
        let forgotten = job.forget_previous(troupe.teleported.drain(..));
        let uploaded = forgotten.and(job.upload(gpu, &mut troupe.crowd.write(), roster, needs_job));
        troupe.check(uploaded);
    }
}

/// `prepare_skins` swaps its buffers if Bevy has joints of its own, so they are then lent the other way round.
pub(super) fn lend(skins: Res<Skins>, mut uniforms: ResMut<SkinUniforms>) {
    let Some(buffers) = &skins.buffers else { return };
    let will_swap = !uniforms.current_staging_buffer.is_empty();
    let first = if will_swap { skins.current } else { skins.current ^ 1 };
    (uniforms.current_buffer, uniforms.prev_buffer) = (buffers[first].clone(), buffers[first ^ 1].clone());
}
