//! Sampling and blending a batch: instances of one rig, one in each lane.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{Lanes, each};
use super::playhead::Playhead;
use crate::bank::layout::{Cell, Word, source};
use crate::bank::{Contents, PackedRig};
use crate::{Instance, Layer};

/// Nodes go through each stage in blocks of this many: short loops keep the processor busy, and a block's poses
/// stay in the first cache.
pub(super) const BLOCK: usize = 8;

/// Translation, rotation and scale.
pub(super) type Pose<V> = [[V; 4]; 3];

pub(super) struct Batch<'a, const N: usize> {
    pub rig: &'a PackedRig,
    base: Playhead<'a, N>,
    layers: [Option<Playhead<'a, N>>; Instance::MAX_LAYERS],
}

impl<'a, const N: usize> Batch<'a, N> {
    /// The records have been checked.
    #[inline(always)]
    pub fn open(bank: &'a Contents, instances: [&Instance; N], records: &[Layer]) -> Self {
        let rig = &bank.rigs[instances[0].rig.index()];
        let base = Playhead::open(bank, rig, |lane| Layer::blend(instances[lane].clip, instances[lane].time, 1.0));
        let mut batch = Self { rig, base, layers: [const { None }; Instance::MAX_LAYERS] };
        for (index, slot) in (0..).zip(&mut batch.layers) {
            let record = |instance: &Instance| {
                (index < instance.layer_count).then(|| records[(instance.first_layer + index) as usize])
            };
            // A lane with fewer layers borrows a neighbour's at no weight, which keeps the lanes in step.
            let Some(any) = instances.iter().copied().find_map(record) else { break };
            *slot =
                Some(Playhead::open(bank, rig, |lane| record(instances[lane]).unwrap_or(Layer { weight: 0.0, ..any })));
        }
        batch
    }

    fn layers(&self) -> impl Iterator<Item = &Playhead<'a, N>> {
        self.layers.iter().map_while(Option::as_ref)
    }

    /// The local poses of up to [`BLOCK`] positions.
    #[inline(never)]
    pub fn sample<S: Simd, V: Lanes<S, N>>(&self, simd: S, positions: Range<usize>, poses: &mut [Pose<V>]) {
        simd.vectorize(
            #[inline(always)]
            || {
                let mut sources = union_of_channels(&self.base, positions.clone());
                for ((position, pose), channels) in positions.clone().zip(&mut *poses).zip(&sources) {
                    *pose = each!(3, |part| sample_part(simd, &self.base, position, part, channels[part]));
                }
                for layer in self.layers() {
                    let channels = union_of_channels(layer, positions.clone());
                    for (((position, pose), channels), sources) in
                        positions.clone().zip(&mut *poses).zip(&channels).zip(&mut sources)
                    {
                        let weight: V = layer.weights_at(simd, position);
                        if weight.simd_eq(0.0).all_true() {
                            continue;
                        }
                        each!(3, |part| {
                            // Blending the rest value with itself changes nothing. Adding can, from another default.
                            sources[part] |= channels[part] | source::channel(layer.has_additive().into(), 0);
                            if source::split(sources[part]).0 != source::REST {
                                let sample = sample_part(simd, layer, position, part, channels[part]);
                                let default =
                                    |lane: usize| layer.values.word(layer.clips[lane].defaults + position as u32)[part];
                                pose[part] = layer.blend(simd, pose[part], sample, weight, default, part == 1);
                            }
                        });
                    }
                }
            },
        );
    }

    /// Up to four morph weights, or numbers of a property.
    #[inline(never)]
    pub fn sample_cell<S: Simd, V: Lanes<S, N>>(&self, simd: S, index: usize) -> [V; 4] {
        let Cell { form, position, rest, .. } = self.rig.cells[index];
        let is_rotation = form & Cell::ROTATION != 0;
        // A clip packed before the cell existed has no entry for it.
        let entry = |head: &Playhead<N>, lane: usize| {
            let clip = &head.clips[lane];
            if index < clip.cell_count as usize { *head.values.word(clip.cells + index as u32) } else { [0; 4] }
        };
        let sample = |head: &Playhead<N>| {
            head.sample_any(simd, &std::array::from_fn(|lane| entry(head, lane)[0]), Some(rest), is_rotation)
        };
        simd.vectorize(
            #[inline(always)]
            || {
                let mut value = sample(&self.base);
                for layer in self.layers() {
                    let weight = layer.weights_at(simd, position as usize);
                    value = layer.blend(simd, value, sample(layer), weight, |lane| entry(layer, lane)[1], is_rotation);
                }
                value
            },
        )
    }
}

/// The channels of all lanes, or-ed together. That is the channel itself where they agree, and its source still
/// tells whether all are at rest and whether any moves.
#[inline(always)]
fn union_of_channels<const N: usize>(head: &Playhead<N>, positions: Range<usize>) -> [Word; BLOCK] {
    let mut union = [[0; 4]; BLOCK];
    for clip in &head.clips[..if head.is_uniform { 1 } else { N }] {
        let table: &[u32] = bytemuck::cast_slice(&head.values.all()[clip.channels as usize..][positions.clone()]);
        let union = union.as_flattened_mut();
        // A whole block has a known length, and becomes a few vector instructions.
        match table.first_chunk::<{ 4 * BLOCK }>() {
            Some(table) => union.iter_mut().zip(table).for_each(|(union, channel)| *union |= channel),
            None => union.iter_mut().zip(table).for_each(|(union, channel)| *union |= channel),
        }
    }
    union
}

#[inline(always)]
fn sample_part<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    head: &Playhead<N>,
    position: usize,
    part: usize,
    union: u32,
) -> [V; 4] {
    let (source, _) = source::split(union);
    if head.is_uniform || source == source::REST {
        head.sample_uniform(simd, union, part == 1)
    } else {
        head.sample_mixed(simd, position, part, source >= source::FIRST_TIMELINE)
    }
}
