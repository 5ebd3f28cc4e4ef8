//! Sampling and blending a batch: instances of one rig, one in each lane.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, each};
use super::playhead::Playhead;
use crate::bank::layout::{Cell, HALF_BITS, NodeEntry, source};
use crate::bank::{Contents, PackedRig};
use crate::{Instance, Layer, RigId};

/// Nodes go through each stage in blocks of this many: short loops keep the processor busy, and a block's poses
/// stay in the first cache.
pub(super) const BLOCK: usize = 8;

/// Translation, rotation and scale.
pub(super) type Pose<V> = [[V; 4]; 3];

pub(super) struct Batch<'a, const N: usize> {
    pub bank: &'a Contents,
    pub rig: &'a PackedRig,
    base: Playhead<'a, N>,
    /// Made as they are first needed. Only the first `layer_count` belong to this batch.
    layers: [Option<Playhead<'a, N>>; Instance::MAX_LAYERS],
    layer_count: usize,
}

impl<'a, const N: usize> Batch<'a, N> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new(bank: &'a Contents, rig: RigId) -> Self {
        let rig = &bank.rigs[rig.index()];
        Self {
            bank,
            rig,
            base: Playhead::new(bank, rig),
            layers: [const { None }; Instance::MAX_LAYERS],
            layer_count: 0,
        }
    }

    /// Moves on to other instances. Their records have been checked.
    #[cfg_attr(optimised, inline(always))]
    pub fn open(&mut self, instances: [&Instance; N], records: &[Layer]) {
        let (bank, rig) = (self.bank, &self.bank.rigs[instances[0].rig.index()]);
        self.base.open(rig, |lane| Layer::blend(instances[lane].clip, instances[lane].time, 1.0));
        (self.rig, self.layer_count) = (rig, 0);
        for (index, slot) in (0..).zip(&mut self.layers) {
            let record = |instance: &Instance| {
                (index < instance.layer_count).then(|| records[(instance.first_layer + index) as usize])
            };
            // A lane with fewer layers borrows a neighbour's at no weight, which keeps the lanes in step.
            let Some(any) = instances.iter().copied().find_map(record) else { break };
            let head = slot.get_or_insert_with(|| Playhead::new(bank, rig));
            head.open(rig, |lane| record(instances[lane]).unwrap_or(Layer { weight: 0.0, ..any }));
            self.layer_count += 1;
        }
    }

    fn layers(&self) -> impl Iterator<Item = &Playhead<'a, N>> {
        self.layers[..self.layer_count].iter().flatten()
    }

    /// The node at a position, as a block of one.
    pub fn node_at(&self, position: usize) -> &'a [NodeEntry] {
        self.bank.storage.table(self.rig.header.nodes + position as u32, 1)
    }

    /// The local poses of up to [`BLOCK`] nodes.
    #[inline(never)]
    pub fn sample<S: Simd, V: Lanes<S, N>>(&self, simd: S, nodes: &[NodeEntry], poses: &mut [Pose<V>]) {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                // Which parts of each pose are still at rest in every lane.
                let mut at_rest = [[false; 3]; BLOCK];
                let base = &self.base;
                for ((position, pose), at_rest) in positions(nodes).zip(&mut *poses).zip(&mut at_rest) {
                    if base.is_uniform {
                        let channels = base.uniform_channels(position);
                        *at_rest = each!(3, |part| source::split(channels[part]).0 == source::REST);
                        each!(3, |part| store(pose, part, base.sample_uniform(simd, channels[part], part == 1)));
                    } else {
                        let channels: [V; 4] = base.mixed_channels(simd, position);
                        *at_rest = each!(3, |part| is_rest(channels[part]));
                        each!(3, |part| store(
                            pose,
                            part,
                            base.sample_mixed(simd, channels[part].to_bits(), part == 1)
                        ));
                    }
                }
                for layer in self.layers() {
                    self.blend_layer(simd, layer, nodes, poses, &mut at_rest);
                }
            },
        );
    }

    #[inline(never)]
    fn blend_layer<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        layer: &Playhead<N>,
        nodes: &[NodeEntry],
        poses: &mut [Pose<V>],
        at_rest: &mut [[bool; 3]; BLOCK],
    ) {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                // Three short loops, since each is a long chain of dependent steps that should overlap the next node's.
                let zero = V::splat(simd, 0.0);
                let (mut channels, mut rotations) = ([[zero; 3]; BLOCK], [[zero; 4]; BLOCK]);
                for (position, channels) in positions(nodes).zip(&mut channels) {
                    let [translation, rotation, scale, _] = layer.mixed_channels(simd, position);
                    *channels = [translation, rotation, scale];
                }
                for (channels, rotation) in channels[..nodes.len()].iter().zip(&mut rotations) {
                    *rotation = layer.sample_mixed(simd, channels[1].to_bits(), true);
                }
                for ((position, pose), ((at_rest, channels), rotation)) in
                    positions(nodes).zip(poses).zip(at_rest.iter_mut().zip(&channels).zip(&rotations))
                {
                    let weight: V = layer.weights_at(simd, position);
                    if weight.simd_eq(0.0).all_true() {
                        continue;
                    }
                    let defaults = if layer.has_additive() { layer.defaults(simd, position) } else { [zero; 4] };
                    each!(3, |part| {
                        // Blending the rest value with itself changes nothing. Adding can, from another default.
                        at_rest[part] &= is_rest(channels[part]) && !layer.has_additive();
                        if !at_rest[part] {
                            let sample = if part == 1 {
                                *rotation
                            } else {
                                layer.sample_mixed(simd, channels[part].to_bits(), false)
                            };
                            store(
                                pose,
                                part,
                                layer.blend(simd, pose[part], sample, weight, defaults[part].to_bits(), part == 1),
                            );
                        }
                    });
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
        let entries = |head: &Playhead<N>, word: usize| {
            head.clips.map(|clip| {
                if index < clip.cell_count as usize { head.values.word(clip.cells + index as u32)[word] } else { 0 }
            })
        };
        let sample = |head: &Playhead<N>| head.sample_any(simd, &entries(head, 0), Some(rest), is_rotation);
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let mut value = sample(&self.base);
                for layer in self.layers() {
                    let (weight, defaults) =
                        (layer.weights_at(simd, position as usize), V::Bits::from_slice(simd, &entries(layer, 1)));
                    value = layer.blend(simd, value, sample(layer), weight, defaults, is_rotation);
                }
                value
            },
        )
    }
}

#[cfg_attr(optimised, inline(always))]
fn positions(nodes: &[NodeEntry]) -> impl Iterator<Item = usize> {
    nodes.iter().map(|node| node.position as usize)
}

#[cfg_attr(optimised, inline(always))]
fn is_rest<S: Simd, V: Lanes<S, N>, const N: usize>(channels: V) -> bool {
    (channels.to_bits() >> HALF_BITS).simd_eq(source::REST).all_true()
}

/// Leaves out the fourth number of a translation or scale, so that it is never computed.
#[cfg_attr(optimised, inline(always))]
fn store<V: Copy>(pose: &mut Pose<V>, part: usize, value: [V; 4]) {
    each!(3, |i| pose[part][i] = value[i]);
    if part == 1 {
        pose[part][3] = value[3];
    }
}
