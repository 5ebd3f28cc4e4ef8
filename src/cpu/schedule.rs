//! Cutting a call into batches whose lanes mostly share a clip.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};

use super::lanes::Lanes;
use super::staging::{Buffers, Staging};
use super::targets::Targets;
use super::walk::walk;
use crate::bank::Contents;
use crate::{Input, Instance};

/// Instances are sorted this many at a time, so that time an instance does not grow with the crowd.
const WINDOW: usize = 16_384;

/// What one thread reuses from call to call. It holds no results.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    starts: Vec<u32>,
    order: Vec<u32>,
    buffers: Buffers,
}

impl Scratch {
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, bank: &Contents, input: &Input, targets: &mut Targets, streams: bool) {
        let mut staging = Staging::new(&mut self.buffers, streams);
        for (window, first) in input.instances.chunks(WINDOW).zip((0..).step_by(WINDOW)) {
            sort(bank, window, &mut self.starts, &mut self.order);
            let rig = |&index: &u32| window[index as usize].rig;
            for mut run in self.order.chunk_by(|a, b| rig(a) == rig(b)) {
                while !run.is_empty() {
                    let mut call = Call { bank, input, first, run: &mut run, targets, staging: &mut staging };
                    // Lanes compute alike at any width, so a few instances can take narrow vectors.
                    match S::f32s::LEN {
                        16 if call.run.len() > 4 => call.batch::<S, f32x16<S>, 16>(simd),
                        8 if call.run.len() > 4 => call.batch::<S, f32x8<S>, 8>(simd),
                        _ => call.batch::<S, f32x4<S>, 4>(simd),
                    }
                }
            }
        }
        staging.drain(simd, targets, 1, 1);
    }
}

struct Call<'a, 'order, 'out, 'staged> {
    bank: &'a Contents,
    input: &'a Input<'a>,
    first: usize,
    run: &'a mut &'order [u32],
    targets: &'a mut Targets<'out>,
    staging: &'a mut Staging<'staged>,
}

impl Call<'_, '_, '_, '_> {
    #[inline(always)]
    fn batch<S: Simd, V: Lanes<S, N>, const N: usize>(&mut self, simd: S) {
        let taken;
        (taken, *self.run) = self.run.split_at(N.min(self.run.len()));
        let indices = std::array::from_fn(|lane| self.first + taken[lane.min(taken.len() - 1)] as usize);
        walk::<S, V, N>(simd, self.bank, self.input, &indices, self.targets, self.staging);
    }
}

/// Orders the occupied instances by the first clip that each plays.
fn sort(bank: &Contents, window: &[Instance], starts: &mut Vec<u32>, order: &mut Vec<u32>) {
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
