//! Cutting a call into batches whose lanes mostly share a clip.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};

use super::memory::Palettes;
use super::staging::{Buffers, Staging};
use super::targets::Targets;
use super::walk::{Run, walk};
use crate::bank::Contents;
use crate::{Input, Instance};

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
            sort(bank, window, &mut self.starts, &mut self.order);
            let rig = |&index: &u32| window[index as usize].rig;
            for run in self.order.chunk_by(|a, b| rig(a) == rig(b)) {
                let run = Run { bank, input, rig: rig(&run[0]), first, order: run };
                // Lanes compute alike at any width, so a few instances can take narrow vectors.
                match S::f32s::LEN {
                    16 if run.order.len() > 4 => walk::<S, f32x16<S>, 16>(simd, &run, targets, &mut staging),
                    8 if run.order.len() > 4 => walk::<S, f32x8<S>, 8>(simd, &run, targets, &mut staging),
                    _ => walk::<S, f32x4<S>, 4>(simd, &run, targets, &mut staging),
                }
            }
        }
        staging.drain(simd, 1, 1);
    }
}

/// Orders the occupied instances by the first clip that each plays.
pub(super) fn sort(bank: &Contents, window: &[Instance], starts: &mut Vec<u32>, order: &mut Vec<u32>) {
    let (clips, buckets) = (bank.clips.len(), bank.clips.len() + bank.rigs.len());
    let bucket = |instance: &Instance| instance.clip().map_or(clips + instance.rig.index(), |clip| clip.index());
    let occupied = || (0..).zip(window).filter(|(_, instance)| instance.rig().is_some());
    order.clear();
    if window.len() < buckets {
        order.extend(occupied().map(|(index, _)| index));
        order.sort_unstable_by_key(|&index| (window[index as usize].rig, window[index as usize].clip));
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
