//! One troupe on the GPU.

use std::sync::Arc;

use bevy::render::render_resource::{Buffer, BufferDescriptor, BufferUsages, CommandEncoder};
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bytemuck::cast_slice;
use throng::playback::Crowd;
use throng::wgpu_30::{CrowdBuffers, Job, Sampler};
use throng::{Matrix4x4, Output};

use super::plan::Share;
use super::roster::Roster;
use crate::model::Model;

pub(super) const MATRIX_BYTES: usize = size_of::<Matrix4x4>();
/// If one in so many of the slots between the first and last that moved have moved, they are all uploaded as one run.
const DENSE: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Gpu<'a> {
    pub device: &'a RenderDevice,
    pub queue: &'a RenderQueue,
}

pub(super) struct TroupeJob {
    /// The troupe's.
    pub serial: u64,
    pub model: Arc<Model>,
    /// Whether it has been said that there are more members than room.
    pub has_overflowed: bool,
    /// The crowd's capacity when the job was last built, or failed to be.
    capacity: usize,
    sampler: Option<Sampler>,
    live: Option<Live>,
}

struct Live {
    crowd: CrowdBuffers,
    job: Job,
    slots: usize,
    list: Buffer,
    count: Buffer,
    /// What `list` holds.
    listed: Vec<u32>,
}

impl TroupeJob {
    pub fn new(serial: u64, model: Arc<Model>) -> Self {
        Self { serial, model, has_overflowed: false, capacity: 0, sampler: None, live: None }
    }

    /// There is none if the troupe has no room, or the device has refused it.
    pub fn job(&self) -> Option<&Job> {
        self.live.as_ref().map(|live| &live.job)
    }

    pub fn is_outgrown(&self, crowd: &Crowd) -> bool {
        self.capacity != crowd.capacity() || self.live.as_ref().is_some_and(|live| !live.crowd.has_room_for(crowd))
    }

    /// Makes a job that writes into `share` of the buffers, of which `current` has the last frame. It takes over the
    /// earlier job's poses if it has room for them.
    pub fn rebuild(
        &mut self,
        gpu: Gpu<'_>,
        crowd: &Crowd,
        share: Share,
        buffers: &[Buffer; 2],
        current: usize,
    ) -> throng::Result<()> {
        let is_outgrown = self.is_outgrown(crowd);
        let (device, earlier) = (gpu.device.wgpu_device(), self.live.take());
        self.capacity = crowd.capacity();
        if share.slots == 0 {
            return Ok(());
        }
        let sampler = match &self.sampler {
            Some(sampler) => sampler,
            None => self.sampler.insert(Sampler::new(device, gpu.queue, crowd.bank())?),
        };
        let (earlier_crowd, earlier_job) = earlier.map(|live| (live.crowd, live.job)).unzip();
        let earlier_job = earlier_job.filter(|job| job.layout().capacity() <= share.slots);
        let crowd = match earlier_crowd {
            Some(buffers) if !is_outgrown => buffers,
            _ => CrowdBuffers::new(device, gpu.queue, crowd)?,
        };

        let storage = |label, words: usize| {
            let (size, usage) = ((words * size_of::<u32>()) as u64, BufferUsages::STORAGE | BufferUsages::COPY_DST);
            gpu.device.create_buffer(&BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false })
        };
        let (list, count) = (storage("throng visible", share.slots), storage("throng visible count", 1));
        // A job's palette is in the first buffer that it is given whenever its side is 0, and it takes over that side too.
        let first = current ^ earlier_job.as_ref().map_or(0, Job::palette_side);
        let bytes = |matrices: usize| (matrices * MATRIX_BYTES) as u64;
        let run = bytes(share.start)..bytes(share.start + share.slots * share.joints);
        let mut builder = sampler
            .job(share.slots)
            .crowd_slots(&crowd, 0..share.slots)
            .placements()
            .visible(*list.slice(..), *count.slice(..))
            .output_buffers(Output::Palette4x4, &[*buffers[first].slice(run.clone())])
            .output_buffers(Output::PreviousPalette4x4, &[*buffers[first ^ 1].slice(run)])
            .swap_palettes();
        if self.model.parts.iter().any(|part| !part.weights.is_empty()) {
            builder = builder.output(Output::Weights);
        }
        let mut job = builder.build()?;
        if let Some(earlier) = &earlier_job {
            job.continue_from(earlier)?;
        }
        self.live = Some(Live { crowd, job, slots: share.slots, list, count, listed: Vec::new() });
        Ok(())
    }

    /// Takes the past from these slots, so that they show no motion in this frame.
    pub fn forget_previous(&mut self, slots: impl Iterator<Item = usize>) -> throng::Result<()> {
        let Some(live) = &mut self.live else { return Ok(()) };
        slots.filter(|&slot| slot < live.slots).try_for_each(|slot| live.job.forget_previous(slot))
    }

    /// Sends the frame's changes, or every placement if the job `is_new`. Slots that have no room leave the roster's lists.
    pub fn upload(&mut self, gpu: Gpu<'_>, crowd: &mut Crowd, roster: &mut Roster, is_new: bool) -> throng::Result<()> {
        let Some(live) = &mut self.live else { return Ok(()) };
        if roster.placements.len() > live.slots {
            roster.moved.retain(|&slot| slot < live.slots);
            roster.visible.retain(|&slot| (slot as usize) < live.slots);
        }

        if roster.visible != live.listed {
            live.listed.clone_from(&roster.visible);
            gpu.queue.write_buffer(&live.count, 0, cast_slice(&[live.listed.len() as u32]));
            gpu.queue.write_buffer(&live.list, 0, cast_slice(&live.listed));
        }

        if is_new {
            live.job.write_placements(0, &roster.placements[..roster.placements.len().min(live.slots)])?;
        } else if let Some((&first, &last)) = roster.moved.iter().min().zip(roster.moved.iter().max()) {
            if last - first < DENSE * roster.moved.len() {
                live.job.write_placements(first, &roster.placements[first..=last])?;
            } else {
                let placements: Vec<_> = roster.moved.iter().map(|&slot| roster.placements[slot]).collect();
                live.job.write_placements_at(&roster.moved, &placements)?;
            }
        }
        live.crowd.upload(crowd).map(drop)
    }

    /// It must be recorded in every frame, to keep in step with the buffers' trading places.
    pub fn record(&self, encoder: &mut CommandEncoder) {
        if let Some(live) = &self.live {
            live.crowd.record(encoder);
            live.job.record(encoder);
        }
    }
}
