//! One layer of a batch: each lane's clip and time, with its timelines searched.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, Quad, each};
use super::math::{Between, lerp, multiply_rotations, select, slerp_shortest};
use super::memory::Values;
use super::seek::Cursor;
use crate::Layer;
use crate::bank::layout::{ClipHeader, HALF_BITS, HALF_MASK, Timeline, source};
use crate::bank::{Contents, PackedRig, Storage, node_table};

/// The rest pose, the constants, and the busiest timelines. Any other is searched where it turns up.
const SOURCES: usize = 6;
const BUSIEST: usize = source::FIRST_TIMELINE as usize;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Cursors<const N: usize> {
    rows: [u32; N],
    next_rows: [u32; N],
    fractions: [f32; N],
    tangents: [u32; N],
}

impl<const N: usize> Cursors<N> {
    const ZERO: Self = Self { rows: [0; N], next_rows: [0; N], fractions: [0.0; N], tangents: [0; N] };

    #[cfg_attr(optimised, inline(always))]
    fn set(&mut self, lane: usize, cursor: Cursor) {
        (self.rows[lane], self.next_rows[lane]) = (cursor.row, cursor.next_row);
        (self.fractions[lane], self.tangents[lane]) = (cursor.fraction, cursor.tangents);
    }

    #[cfg_attr(optimised, inline(always))]
    fn get(&self, lane: usize) -> Cursor {
        Cursor {
            row: self.rows[lane],
            next_row: self.next_rows[lane],
            fraction: self.fractions[lane],
            tangents: self.tangents[lane],
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn load<S: Simd, V: Lanes<S, N>>(&self, simd: S) -> (V::Bits, V::Bits, V) {
        (
            V::Bits::from_slice(simd, &self.rows),
            V::Bits::from_slice(simd, &self.next_rows),
            V::load_array(simd, self.fractions),
        )
    }
}

#[cold]
fn paged_addresses<const N: usize>(storage: &Storage, tables: &[u32; N], position: usize) -> [u32; N] {
    tables.map(|table| node_table::address(storage, table, position))
}

/// It is large, so one is kept and moved from batch to batch.
pub(super) struct Playhead<'a, const N: usize> {
    bank: &'a Contents,
    pub values: Values<'a>,
    pub clips: [&'a ClipHeader; N],
    channel_tables: [u32; N],
    default_tables: [u32; N],
    has_paged_tables: bool,
    /// Whether every lane plays one clip, and so reads its tables in step.
    pub is_uniform: bool,
    /// The most sources that any lane's clip has.
    sources: usize,
    has_splines: bool,
    times: [f32; N],
    weights: [f32; N],
    /// The address of each lane's mask, or 0.
    masks: [u32; N],
    has_masks: bool,
    later_weights: [f32; N],
    /// A bit for each additive lane.
    additive: u64,
    cursors: [Cursors<N>; SOURCES],
}

impl<'a, const N: usize> Playhead<'a, N> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new(bank: &'a Contents, rig: &'a PackedRig) -> Self {
        Self {
            bank,
            values: Values::new(&bank.storage),
            clips: [&rig.no_tracks; N],
            channel_tables: [0; N],
            default_tables: [0; N],
            has_paged_tables: false,
            is_uniform: true,
            sources: 0,
            has_splines: false,
            times: [0.0; N],
            weights: [0.0; N],
            masks: [0; N],
            has_masks: false,
            later_weights: [0.0; N],
            additive: 0,
            cursors: [Cursors::ZERO; SOURCES],
        }
    }

    /// `layer` gives each lane's record, which has been checked.
    #[cfg_attr(optimised, inline(always))]
    pub fn open(&mut self, rig: &'a PackedRig, layer: impl Fn(usize) -> Layer) {
        let (bank, first) = (self.bank, layer(0).clip);
        let (mut is_uniform, mut timelines, mut tangents, mut masks, mut additive) = (true, 0, 0, 0, 0);
        let [rest, constants, searched @ ..] = &mut self.cursors;
        (rest.rows, rest.next_rows) = ([rig.header.rest; N], [rig.header.rest; N]);
        for lane in 0..N {
            let layer = layer(lane);
            let clip = bank.clips.get(layer.clip.index()).unwrap_or(&rig.no_tracks);
            (self.clips[lane], self.times[lane], self.weights[lane]) = (clip, layer.time, layer.weight);
            (self.channel_tables[lane], self.default_tables[lane]) = (clip.channels, clip.defaults);
            (constants.rows[lane], constants.next_rows[lane]) = (clip.constants, clip.constants);
            self.masks[lane] = bank.masks.get(layer.mask.index()).map_or(0, |mask| mask.weights);
            self.later_weights[lane] = layer.later_weight();
            is_uniform &= layer.clip == first;
            timelines = timelines.max(clip.timeline_count);
            masks |= self.masks[lane];
            additive |= u64::from(layer.is_additive()) << lane;
            for (cursors, timeline) in
                searched.iter_mut().zip(bank.storage.table::<Timeline>(clip.timelines, clip.timeline_count as usize))
            {
                cursors.set(lane, Cursor::seek(&bank.storage, timeline, layer.time));
                tangents |= timeline.tangents;
            }
        }
        (self.is_uniform, self.sources) = (is_uniform, (source::FIRST_TIMELINE + timelines) as usize);
        (self.has_splines, self.has_masks, self.additive) = (tangents != 0, masks != 0, additive);
        let tables = self.channel_tables.iter().chain(&self.default_tables);
        self.has_paged_tables = tables.fold(0, |all, table| all | table) & node_table::PAGED != 0;
    }

    /// The address of a node's word in each lane's table.
    #[cfg_attr(optimised, inline(always))]
    fn addresses<S: Simd, V: Lanes<S, N>>(&self, simd: S, tables: &[u32; N], position: usize) -> V::Bits {
        if self.has_paged_tables {
            return V::Bits::from_slice(simd, &paged_addresses(&self.bank.storage, tables, position));
        }
        V::Bits::from_slice(simd, tables) + position as u32
    }

    /// The three channels of a node, where the lanes play one clip.
    #[cfg_attr(optimised, inline(always))]
    pub fn uniform_channels(&self, position: usize) -> &'a [u32; 4] {
        self.values.word(node_table::address(&self.bank.storage, self.channel_tables[0], position))
    }

    /// The three channels of a node in each lane, as the bits of floats.
    #[cfg_attr(optimised, inline(always))]
    pub fn mixed_channels<S: Simd, V: Lanes<S, N>>(&self, simd: S, position: usize) -> [V; 4] {
        self.values.gather(simd, self.addresses::<S, V>(simd, &self.channel_tables, position))
    }

    /// The addresses of a node's three default values in each lane, as the bits of floats.
    #[cfg_attr(optimised, inline(always))]
    pub fn defaults<S: Simd, V: Lanes<S, N>>(&self, simd: S, position: usize) -> [V; 4] {
        self.values.gather(simd, self.addresses::<S, V>(simd, &self.default_tables, position))
    }

    /// Where each lane is in its clip's busiest timeline, which most rotations are in.
    #[cfg_attr(optimised, inline(always))]
    pub fn between<S: Simd, V: Lanes<S, N>>(&self, simd: S) -> Between<V> {
        Between::new(V::load_array(simd, self.cursors[BUSIEST].fractions))
    }

    /// Samples a rotation that every lane shares. It writes where a result would be, since to return one that may come
    /// from another function would take it through the stack.
    #[cfg_attr(optimised, inline(always))]
    pub fn uniform_rotation<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        channel: u32,
        between: &Between<V>,
        out: &mut [V; 4],
    ) {
        let (source, column) = source::split(channel);
        if source < source::FIRST_TIMELINE {
            *out = V::splat_quad(simd, self.values.quad(self.cursors[source as usize].rows[0] + column));
        } else if source == source::FIRST_TIMELINE && !self.has_splines {
            let (rows, next_rows, _) = self.cursors[BUSIEST].load::<S, V>(simd);
            let (from, to) = (self.values.gather(simd, rows + column), self.values.gather(simd, next_rows + column));
            *out = between.slerp(simd, from, to, None);
        } else {
            self.any_rotation(simd, V::Bits::splat(simd, channel), out);
        }
    }

    /// The same for a rotation of each lane's own.
    #[cfg_attr(optimised, inline(always))]
    pub fn mixed_rotation<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        channels: V::Bits,
        between: &Between<V>,
        out: &mut [V; 4],
    ) {
        let (sources, columns) = (channels >> HALF_BITS, channels & HALF_MASK);
        if self.has_splines || (self.sources > BUSIEST + 1 && sources.simd_gt(source::FIRST_TIMELINE).any_true()) {
            return self.any_rotation(simd, channels, out);
        }
        let [rest, constants] = [source::REST, source::CONSTANT].map(|source| &self.cursors[source as usize]);
        let still =
            V::select_bits(sources.simd_eq(source::REST), rest.load::<S, V>(simd).0, constants.load::<S, V>(simd).0);
        let (is_keyed, (rows, next_rows, _)) =
            (sources.simd_eq(source::FIRST_TIMELINE), self.cursors[BUSIEST].load::<S, V>(simd));
        let from = self.values.gather(simd, V::select_bits(is_keyed, rows, still) + columns);
        if is_keyed.any_true() {
            let to = self.values.gather(simd, V::select_bits(is_keyed, next_rows, still) + columns);
            *out = between.slerp(simd, from, to, Some(!is_keyed));
        } else {
            *out = from;
        }
    }

    /// For rotations in splines or the less busy timelines, out of line so that the usual path stays short.
    #[inline(never)]
    fn any_rotation<S: Simd, V: Lanes<S, N>>(&self, simd: S, channels: V::Bits, out: &mut [V; 4]) {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || *out = self.sample_mixed(simd, channels, true),
        );
    }

    /// A channel that every lane shares.
    #[cfg_attr(optimised, inline(always))]
    pub fn sample_uniform<S: Simd, V: Lanes<S, N>>(&self, simd: S, channel: u32, is_rotation: bool) -> [V; 4] {
        let (source, column) = source::split(channel);
        match self.cursors.get(source as usize) {
            Some(cursors) if source < source::FIRST_TIMELINE => {
                V::splat_quad(simd, self.values.quad(cursors.rows[0] + column))
            }
            Some(cursors) if cursors.tangents[0] == 0 => {
                let (rows, next_rows, fractions) = cursors.load::<S, V>(simd);
                self.interpolate(simd, (rows + column, next_rows + column, fractions), is_rotation)
            }
            _ => self.sample_any(simd, &[channel; N], None, is_rotation),
        }
    }

    /// A channel of each lane's own.
    #[cfg_attr(optimised, inline(always))]
    pub fn sample_mixed<S: Simd, V: Lanes<S, N>>(&self, simd: S, channels: V::Bits, is_rotation: bool) -> [V; 4] {
        let (sources, columns) = (channels >> HALF_BITS, channels & HALF_MASK);
        if sources.simd_eq(source::REST).all_true() {
            return self.sample_uniform(simd, channels[0], is_rotation);
        }
        if self.sources > SOURCES || self.has_splines {
            return self.sample_any(simd, &std::array::from_fn(|lane| channels[lane]), None, is_rotation);
        }
        let (mut rows, mut next_rows, mut fractions) = self.cursors[0].load::<S, V>(simd);
        for source in 1..self.sources {
            let (here, (its_rows, its_next_rows, its_fractions)) =
                (sources.simd_eq(source as u32), self.cursors[source].load::<S, V>(simd));
            (rows, next_rows, fractions) = (
                V::select_bits(here, its_rows, rows),
                V::select_bits(here, its_next_rows, next_rows),
                here.select(its_fractions, fractions),
            );
        }
        if rows.simd_eq(next_rows).all_true() {
            return self.values.gather(simd, rows + columns);
        }
        self.interpolate(simd, (rows + columns, next_rows + columns, fractions), is_rotation)
    }

    /// Any channel in each lane. `rest` is the address of its rest value, where that is not in the rest pose.
    #[inline(never)]
    pub fn sample_any<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        channels: &[u32; N],
        rest: Option<u32>,
        is_rotation: bool,
    ) -> [V; 4] {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let mut here = Cursors::ZERO;
                for (lane, &channel) in channels.iter().enumerate() {
                    let (source, column) = source::split(channel);
                    let cursor = match (self.cursors.get(source as usize), rest) {
                        (_, Some(rest)) if source == source::REST => Cursor::fixed(rest),
                        (Some(cursors), _) => cursors.get(lane),
                        (None, _) => {
                            let (storage, clip) = (&self.bank.storage, self.clips[lane]);
                            let timelines: &[Timeline] = storage.table(clip.timelines, clip.timeline_count as usize);
                            Cursor::seek(
                                storage,
                                &timelines[(source - source::FIRST_TIMELINE) as usize],
                                self.times[lane],
                            )
                        }
                    };
                    here.set(lane, Cursor { row: cursor.row + column, next_row: cursor.next_row + column, ..cursor });
                }
                let mut value: [V; 4] = self.interpolate(simd, here.load(simd), is_rotation);
                for lane in (0..N).filter(|&lane| here.tangents[lane] != 0) {
                    let spline: Quad = here.get(lane).spline(self.values.all(), is_rotation);
                    (0..4).for_each(|part| value[part][lane] = spline[part]);
                }
                value
            },
        )
    }

    #[cfg_attr(optimised, inline(always))]
    fn interpolate<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        (from, to, fraction): (V::Bits, V::Bits, V),
        is_rotation: bool,
    ) -> [V; 4] {
        let (from, to) = (self.values.gather(simd, from), self.values.gather(simd, to));
        if is_rotation { Between::new(fraction).slerp(simd, from, to, None) } else { lerp(from, to, fraction) }
    }

    /// Each lane's weight times its mask, raised by what later layers under that mask will take of it.
    #[cfg_attr(optimised, inline(always))]
    pub fn weights_at<S: Simd, V: Lanes<S, N>>(&self, simd: S, position: usize) -> V {
        let mut weights = V::load_array(simd, self.weights);
        if self.has_masks {
            let masks = V::Bits::from_slice(simd, &self.masks);
            let unmasked = masks.simd_eq(0);
            let quad: [V; 4] = self.values.gather(simd, V::select_bits(unmasked, masks, masks + position as u32 / 4));
            let mask = unmasked.select(V::splat(simd, 1.0), quad[position % 4]);
            let left_by_later = V::splat(simd, 1.0) - V::load_array(simd, self.later_weights) * mask;
            weights = weights * mask / left_by_later.max(f32::MIN_POSITIVE);
        }
        weights.max(0.0).min(1.0)
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn has_additive(&self) -> bool {
        self.additive != 0
    }

    /// Applies this layer's sample to a channel. `defaults` is read only by additive lanes.
    #[cfg_attr(optimised, inline(always))]
    pub fn blend<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        pose: [V; 4],
        sample: [V; 4],
        weight: V,
        defaults: V::Bits,
        is_rotation: bool,
    ) -> [V; 4] {
        let mut blended = pose;
        if self.additive != (1 << N) - 1 {
            blended = match is_rotation {
                true => slerp_shortest(simd, pose, sample, weight),
                false => select(weight.simd_eq(1.0), sample, lerp(pose, sample, weight)),
            };
        }
        if self.has_additive() {
            blended = self.add(simd, [pose, sample, blended], weight, defaults, is_rotation);
        }
        blended
    }

    /// The additive lanes' result, and `others` in the rest.
    #[inline(never)]
    fn add<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        [pose, sample, others]: [[V; 4]; 3],
        weight: V,
        defaults: V::Bits,
        is_rotation: bool,
    ) -> [V; 4] {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let is_additive = V::Mask::from_bitmask(simd, self.additive);
                let changes = is_additive & defaults.simd_ne(0) & weight.simd_gt(0.0);
                let mut added = pose;
                if changes.any_true() {
                    let origin: [V; 4] = self.values.gather(simd, defaults);
                    let sum = if is_rotation {
                        let difference = multiply_rotations([-origin[0], -origin[1], -origin[2], origin[3]], sample);
                        multiply_rotations(
                            pose,
                            slerp_shortest(simd, V::splat_quad(simd, [0.0, 0.0, 0.0, 1.0]), difference, weight),
                        )
                    } else {
                        each!(4, |i| (sample[i] - origin[i]).mul_add(weight, pose[i]))
                    };
                    added = select(changes, sum, pose);
                }
                select(is_additive, added, others)
            },
        )
    }
}
