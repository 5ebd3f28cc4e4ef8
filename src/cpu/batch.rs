//! Sampling and blending a batch: instances of one rig, one in each lane.

use fearless_simd::prelude::*;

use super::blend::Origins;
use super::lanes::{Lanes, Quad, each};
use super::math::slerp_shortest;
use super::playhead::Playhead;
use crate::bank::layout::{Cell, HALF_BITS, NodeEntry, ROTATION, SCALE, TRANSLATION, source};
use crate::bank::{Contents, StoredRig};
use crate::{Instance, Layer, RigId};

/// Nodes go through each stage in blocks of this many: short loops keep the processor busy, and a block's poses
/// stay in the first cache.
pub(super) const BLOCK: usize = 8;

/// Translation, rotation and scale.
pub(super) type Pose<V> = [[V; 4]; 3];

/// A block's local poses. Most nodes only turn, so translations and scales are there only where some lane has one that is
/// not at rest.
pub(super) struct Locals<V> {
    poses: [Pose<V>; BLOCK],
    is_off_rest: [bool; BLOCK],
    /// A layer's three channels and its rotation, on their way to being blended.
    channels: [[V; 3]; BLOCK],
    rotations: [[V; 4]; BLOCK],
}

impl<V: Copy> Locals<V> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new(zero: V) -> Self {
        Self {
            poses: [[[zero; 4]; 3]; BLOCK],
            is_off_rest: [false; BLOCK],
            channels: [[zero; 3]; BLOCK],
            rotations: [[zero; 4]; BLOCK],
        }
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn rotation_mut(&mut self, number: usize) -> &mut [V; 4] {
        &mut self.poses[number][ROTATION]
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn is_off_rest(&self, number: usize) -> bool {
        self.is_off_rest[number]
    }

    /// Its translation and scale are then at rest.
    #[cfg_attr(optimised, inline(always))]
    pub fn set_rotation(&mut self, number: usize, rotation: [V; 4]) {
        self.poses[number][ROTATION] = rotation;
        self.is_off_rest[number] = false;
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn copy(&mut self, from: usize, to: usize) {
        match self.is_off_rest[from] {
            _ if from == to => {}
            true => self.set(to, self.poses[from]),
            false => self.set_rotation(to, self.poses[from][ROTATION]),
        }
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn set(&mut self, number: usize, pose: Pose<V>) {
        self.poses[number] = pose;
        self.is_off_rest[number] = true;
    }
}

pub(super) struct Batch<'a, const N: usize> {
    pub bank: &'a Contents,
    pub rig: &'a StoredRig,
    /// The rig's rest pose, by position.
    rest: &'a [[Quad; 3]],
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
            rest: bank.storage.table(rig.header.rest, rig.positions.len()),
            base: Playhead::new(bank, rig),
            layers: [const { None }; Instance::MAX_LAYERS],
            layer_count: 0,
        }
    }

    /// Moves on to other instances of its rig. Their records have been checked.
    #[cfg_attr(optimised, inline(always))]
    pub fn open(&mut self, instances: [&Instance; N], records: &[Layer]) {
        let (bank, rig) = (self.bank, self.rig);
        self.base.open(rig, |lane| Layer::blend(instances[lane].clip, instances[lane].time, 1.0));
        self.layer_count = 0;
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

    /// A block of just the node at one position.
    #[cfg_attr(optimised, inline(always))]
    pub fn block_of(&self, position: usize) -> &'a [NodeEntry] {
        self.bank.storage.table(self.rig.header.nodes + position as u32, 1)
    }

    /// The local pose of a block's node with this number.
    #[cfg_attr(optimised, inline(always))]
    pub fn pose<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        locals: &Locals<V>,
        number: usize,
        node: &NodeEntry,
    ) -> Pose<V> {
        let own = &locals.poses[number];
        if locals.is_off_rest[number] {
            return *own;
        }
        let rest = &self.rest[node.position as usize];
        [V::splat_quad(simd, rest[TRANSLATION]), own[ROTATION], V::splat_quad(simd, rest[SCALE])]
    }

    /// Samples up to [`BLOCK`] nodes, through every layer.
    #[cfg_attr(optimised, inline(always))]
    pub fn sample<S: Simd, V: Lanes<S, N>>(&self, simd: S, nodes: &[NodeEntry], locals: &mut Locals<V>) {
        let (base, rest) = (&self.base, self.rig.header.rest);
        if base.is_uniform && base.is_coded() {
            sample_uniform::<S, V, N, true>(simd, base, rest, nodes, locals);
        } else if base.is_uniform {
            sample_uniform::<S, V, N, false>(simd, base, rest, nodes, locals);
        } else {
            self.sample_mixed(simd, base, nodes, locals);
            for (number, node) in nodes.iter().enumerate() {
                locals.poses[number][ROTATION] = locals.rotations[number];
                locals.is_off_rest[number] = moves_off_rest(&locals.channels[number]);
                if locals.is_off_rest[number] {
                    let rest = source::at_rest(rest, node.position as usize, 0);
                    sample_vectors(simd, base, rest, &locals.channels[number], &mut locals.poses[number]);
                }
            }
        }
        for layer in self.layers() {
            self.sample_mixed(simd, layer, nodes, locals);
            self.blend_layer(simd, layer, nodes, locals);
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn sample_mixed<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        head: &Playhead<N>,
        nodes: &[NodeEntry],
        locals: &mut Locals<V>,
    ) {
        match head.is_coded() {
            true => sample_mixed::<S, V, N, true>(simd, head, self.rig.header.rest, nodes, locals),
            false => sample_mixed::<S, V, N, false>(simd, head, self.rig.header.rest, nodes, locals),
        }
    }

    /// Applies a layer whose channels and rotations are in `locals`.
    #[inline(never)]
    fn blend_layer<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        layer: &Playhead<N>,
        nodes: &[NodeEntry],
        locals: &mut Locals<V>,
    ) {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                for (number, node) in (0..BLOCK).zip(nodes) {
                    let weight: V = layer.weights_at(simd, node.position as usize);
                    if weight.simd_eq(0.0).all_true() {
                        continue;
                    }
                    // Blending the rest value with itself changes nothing. Adding can, from another default.
                    if layer.has_additive() || locals.is_off_rest[number] || moves_off_rest(&locals.channels[number]) {
                        self.blend_whole(simd, layer, node, number, locals);
                    } else {
                        let rotation = &mut locals.poses[number][ROTATION];
                        *rotation = slerp_shortest(simd, *rotation, locals.rotations[number], weight);
                    }
                }
            },
        );
    }

    /// The same for all three parts of one node, out of line so that the usual path stays short.
    #[inline(never)]
    fn blend_whole<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        layer: &Playhead<N>,
        node: &NodeEntry,
        number: usize,
        locals: &mut Locals<V>,
    ) {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let (position, channels) = (node.position as usize, locals.channels[number]);
                let (pose, weight) = (self.pose(simd, locals, number, node), layer.weights_at(simd, position));
                let defaults = if layer.has_additive() { layer.default_addresses(simd, position) } else { channels };
                locals.is_off_rest[number] = true;
                each!(3, |part| {
                    let rest = source::at_rest(self.rig.header.rest, position, part);
                    let origins = Origins { defaults: defaults[part].to_bits(), channels: channels[part].to_bits() };
                    let sample = match part {
                        ROTATION => locals.rotations[number],
                        _ => layer.mixed_value(simd, origins.channels, rest, false),
                    };
                    let blended = layer.blend(simd, pose[part], sample, weight, origins, part == ROTATION);
                    store(&mut locals.poses[number], part, blended);
                });
            },
        );
    }

    /// Up to four morph weights, or numbers of a property.
    #[inline(never)]
    pub fn sample_cell<S: Simd, V: Lanes<S, N>>(&self, simd: S, index: usize) -> [V; 4] {
        let Cell { form, position, rest, .. } = self.rig.cells[index];
        let is_rotation = form & Cell::ROTATION != 0;
        // A clip stored before the cell existed has no entry for it.
        let entries = |head: &Playhead<N>, word: usize| {
            head.clips.map(|clip| {
                if index < clip.cell_count as usize { head.values.word(clip.cells + index as u32)[word] } else { 0 }
            })
        };
        let sample = |head: &Playhead<N>| head.sample_any(simd, &entries(head, 0), rest, is_rotation);
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let mut value = sample(&self.base);
                for layer in self.layers() {
                    let (weight, defaults) =
                        (layer.weights_at(simd, position as usize), V::Bits::from_slice(simd, &entries(layer, 1)));
                    let origins = Origins { defaults, channels: V::Bits::splat(simd, 0) };
                    value = layer.blend(simd, value, sample(layer), weight, origins, is_rotation);
                }
                value
            },
        )
    }
}

/// Samples a base clip that every lane plays.
#[inline(never)]
fn sample_uniform<S: Simd, V: Lanes<S, N>, const N: usize, const CODED: bool>(
    simd: S,
    head: &Playhead<N>,
    rest_pose: u32,
    nodes: &[NodeEntry],
    locals: &mut Locals<V>,
) {
    simd.vectorize(
        #[cfg_attr(optimised, inline(always))]
        || {
            let between = head.between(simd);
            for ((node, pose), is_off_rest) in nodes.iter().zip(&mut locals.poses).zip(&mut locals.is_off_rest) {
                let channels = head.uniform_channels(node.position as usize);
                let rest = each!(3, |part| source::at_rest(rest_pose, node.position as usize, part));
                head.uniform_rotation::<S, V, CODED>(
                    simd,
                    channels[ROTATION],
                    rest[ROTATION],
                    &between,
                    &mut pose[ROTATION],
                );
                *is_off_rest = source::split(channels[TRANSLATION] | channels[SCALE]).0 != source::REST;
                if *is_off_rest {
                    store(pose, TRANSLATION, head.uniform_vector(simd, channels[TRANSLATION], rest[TRANSLATION]));
                    store(pose, SCALE, head.uniform_vector(simd, channels[SCALE], rest[SCALE]));
                }
            }
        },
    );
}

/// Finds the channels and samples the rotations of a clip that may differ from lane to lane.
#[inline(never)]
fn sample_mixed<S: Simd, V: Lanes<S, N>, const N: usize, const CODED: bool>(
    simd: S,
    head: &Playhead<N>,
    rest_pose: u32,
    nodes: &[NodeEntry],
    locals: &mut Locals<V>,
) {
    simd.vectorize(
        #[cfg_attr(optimised, inline(always))]
        || {
            // Two short loops, since each is a long chain of dependent steps that should overlap the next node's.
            for (node, channels) in nodes.iter().zip(&mut locals.channels) {
                *channels = head.mixed_channels(simd, node.position as usize);
            }
            let between = head.between(simd);
            for ((node, channels), rotation) in nodes.iter().zip(&locals.channels).zip(&mut locals.rotations) {
                let rest = source::at_rest(rest_pose, node.position as usize, ROTATION);
                head.mixed_rotation::<S, V, CODED>(simd, channels[ROTATION].to_bits(), rest, &between, rotation);
            }
        },
    );
}

/// Samples a node's translation and scale. `rest` is the address of its rest pose.
#[inline(never)]
fn sample_vectors<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    head: &Playhead<N>,
    rest: u32,
    channels: &[V; 3],
    pose: &mut Pose<V>,
) {
    simd.vectorize(
        #[cfg_attr(optimised, inline(always))]
        || {
            store(
                pose,
                TRANSLATION,
                head.mixed_value(simd, channels[TRANSLATION].to_bits(), rest + TRANSLATION as u32, false),
            );
            store(pose, SCALE, head.mixed_value(simd, channels[SCALE].to_bits(), rest + SCALE as u32, false));
        },
    );
}

/// Whether any lane's translation or scale is not at rest. The rest pose is source 0, so the two can be joined.
#[cfg_attr(optimised, inline(always))]
fn moves_off_rest<S: Simd, V: Lanes<S, N>, const N: usize>(channels: &[V; 3]) -> bool {
    !((channels[TRANSLATION].to_bits() | channels[SCALE].to_bits()) >> HALF_BITS).simd_eq(source::REST).all_true()
}

/// Leaves out the fourth number of a translation or scale, so that it is never computed.
#[cfg_attr(optimised, inline(always))]
fn store<V: Copy>(pose: &mut Pose<V>, part: usize, value: [V; 4]) {
    each!(3, |i| pose[part][i] = value[i]);
    if part == ROTATION {
        pose[part][3] = value[3];
    }
}
