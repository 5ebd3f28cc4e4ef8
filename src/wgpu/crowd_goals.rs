//! A crowd's goals on the GPU.
//!
//! Each slot has a record for each effector and one for a pose, at fixed places, so that a user's pass can find them. The CPU works out
//! the fades, and sends the records of the slots that have changed or are fading. Given poses lie end to end, and each job that reads the
//! crowd has a copy of them.

use super::kernels::Kernels;
use super::limits::check_binding_size;
use super::placements::Placer;
use super::region::{Region, STORAGE};
use super::wgpu::{Device, Queue};
use crate::error::{Place, Result, Within};
use crate::playback::Crowd;
use crate::sampling::goal::MOST_GOALS;
use crate::{Goal, Transform};

/// Buffers for goals have room for at least this many poses of the largest rig.
const LEAST_POSES: usize = 16;

#[derive(Debug)]
pub(super) struct CrowdGoals {
    pub records: Region,
    /// In transforms.
    pub pose_room: usize,
    /// Those last sent, and whether that was in the last upload.
    pub poses: Vec<Transform>,
    pub has_new_poses: bool,
    placer: Placer<Goal>,
    /// These hold nothing between calls, and are kept for their memory.
    indices: Vec<usize>,
    updates: Vec<Goal>,
}

impl CrowdGoals {
    /// A crowd that has never had or expected a goal needs none.
    pub fn new(kernels: &Kernels, crowd: &Crowd, capacity: usize) -> Result<Option<Self>> {
        let Some([present, expected]) = crowd.pose_transforms() else { return Ok(None) };
        let (device, count) = (&kernels.device, capacity * MOST_GOALS);
        let bytes = check_binding_size(count as u64 * size_of::<Goal>() as u64, &device.limits())
            .within(|| Place::part(format_args!("the goals of a crowd of {capacity}")))?;
        let records = Region::zeroed(device, "throng goals", bytes, STORAGE)?;
        Ok(Some(Self {
            placer: Placer::new(kernels, &records, count)?,
            records,
            pose_room: (2 * present).max(expected).max(LEAST_POSES * crowd.bank().slot_size().nodes),
            poses: Vec::new(),
            has_new_poses: false,
            indices: Vec::new(),
            updates: Vec::new(),
        }))
    }

    /// Sends what a copy with this mark lacks, and returns its size. The poses fit.
    pub fn send(&mut self, device: &Device, queue: &Queue, crowd: &mut Crowd, mark: Option<u64>) -> usize {
        let (now, mut has_new_poses) = (crowd.elapsed().as_nanos() as u64, false);
        crowd.mirror_goals(mark, |slot, held| {
            let (first, count) = (self.updates.len(), held.record_count(now));
            self.indices.extend((slot * MOST_GOALS..).take(count));
            self.updates.resize(first + count, Goal::NONE);
            for goal in held.goals(now) {
                self.updates[first + goal.index()] = goal;
            }
            if let Some((locals, weight)) = held.pose(now) {
                if !std::mem::replace(&mut has_new_poses, true) {
                    self.poses.clear();
                }
                self.updates[first + count - 1] = Goal::pose(self.poses.len()).with_weight(weight);
                self.poses.extend_from_slice(locals);
            }
        });
        self.placer.send(device, queue, &self.indices, &self.updates);
        let mut bytes = self.updates.len() * (size_of::<Goal>() + size_of::<u32>());
        self.indices.clear();
        self.updates.clear();
        self.has_new_poses = has_new_poses;
        if has_new_poses {
            bytes += size_of_val(&self.poses[..]);
        }
        bytes
    }
}
