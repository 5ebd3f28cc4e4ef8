//! Cutting a call into batches whose lanes mostly share a clip.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};

use super::memory::Palettes;
use super::staging::{Buffers, Staging};
use super::targets::Targets;
use super::walk::{Group, walk};
use crate::bank::Contents;
use crate::{Input, Instance, Rig, RigId};

/// Instances are sorted this many at a time, so that time an instance does not grow with the crowd.
pub(super) const WINDOW: usize = 16_384;

/// What one thread reuses from call to call. It holds no results.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    pub starts: Vec<u32>,
    pub order: Vec<u32>,
    buffers: Buffers,
    /// For [`Palettes`], when they are streamed.
    pub streamed: Vec<u64>,
}

impl Scratch {
    #[cfg_attr(optimised, inline(always))]
    pub fn run<S: Simd>(
        &mut self,
        simd: S,
        bank: &Contents,
        input: &Input,
        targets: &mut Targets,
        palettes: &mut Palettes,
    ) {
        let mut staging = Staging::new(&mut self.buffers, palettes);
        for (window, first) in input.instances.chunks(WINDOW).zip((0..).step_by(WINDOW)) {
            sort(bank, input, window, &mut self.starts, &mut self.order);
            let kind = |&index: &u32| kind_of(bank, &window[index as usize]);
            for order in self.order.chunk_by(|a, b| kind(a) == kind(b)) {
                let (has_goals, rig, level) = kind(&order[0]);
                let group = Group { bank, input, rig, level, has_goals, first, order };
                // Lanes compute alike at any width, so a few instances can take narrow vectors.
                match S::f32s::LEN {
                    16 if group.is_wide() => walk::<S, f32x16<S>, 16>(simd, &group, targets, &mut staging),
                    8 if group.is_wide() => walk::<S, f32x8<S>, 8>(simd, &group, targets, &mut staging),
                    _ => walk::<S, f32x4<S>, 4>(simd, &group, targets, &mut staging),
                }
            }
        }
        staging.flush(simd);
    }
}

/// What a batch's instances share: whether they have goals, their rig, and their level. Levels past a rig's last are all that one.
#[inline]
fn kind_of(bank: &Contents, instance: &Instance) -> (bool, RigId, usize) {
    let level =
        if instance.level() == 0 { 0 } else { instance.level().min(bank.rigs[instance.rig.index()].levels.len() - 1) };
    (!instance.goals().is_empty(), instance.rig, level)
}

/// Orders the occupied instances by whether they have goals, then by level, and then by the first clip that each plays.
pub(super) fn sort(bank: &Contents, input: &Input, window: &[Instance], starts: &mut Vec<u32>, order: &mut Vec<u32>) {
    let (clips, poses) = (bank.clips.len(), bank.clips.len() + bank.rigs.len());
    let levels = if bank.has_levels { Rig::MAX_LEVELS } else { 1 };
    let buckets = poses * levels * if input.goals.is_empty() { 1 } else { 2 };
    let pose = |instance: &Instance| instance.clip().map_or(clips + instance.rig.index(), |clip| clip.index());
    let bucket = |instance: &Instance| {
        let (has_goals, _, level) = kind_of(bank, instance);
        (usize::from(has_goals) * levels + level) * poses + pose(instance)
    };
    let occupied = || (0..).zip(window).filter(|(_, instance)| instance.rig().is_some());
    order.clear();
    if window.len() < buckets {
        order.extend(occupied().map(|(index, _)| index));
        order.sort_unstable_by_key(|&index| (kind_of(bank, &window[index as usize]), window[index as usize].clip));
        return;
    }
    starts.clear();
    starts.resize(buckets, 0);
    occupied().for_each(|(_, instance)| starts[bucket(instance)] += 1);
    let total = starts.iter_mut().fold(0, |total, start| total + std::mem::replace(start, total));
    order.resize(total as usize, 0);
    for (index, instance) in occupied() {
        let start = &mut starts[bucket(instance)];
        order[*start as usize] = index;
        *start += 1;
    }
}
