//! One layer of a batch: each lane's clip and time, with its timelines searched.
//!
//! Wherever a channel is sampled, `rest` is the address of its rest value.

use fearless_simd::prelude::*;

use super::cursors::{Cursors, interpolate, or_decoded};
use super::decode::Interval;
use super::lanes::Lanes;
use super::math::{Between, select};
use super::memory::{Keys, Values};
use super::seek::Cursor;
use super::tables::Tables;
use crate::Layer;
use crate::bank::layout::{ClipHeader, HALF_BITS, HALF_MASK, Timeline, Word, source};
use crate::bank::node_table::FIRST_KEYS;
use crate::bank::{Contents, PackedRig, node_table};

/// The busiest timelines are searched when a batch opens. Any other is searched where it turns up.
const OPEN_TIMELINES: usize = 4;

/// It is large, so one is kept and moved from batch to batch.
pub(super) struct Playhead<'a, const N: usize> {
    bank: &'a Contents,
    pub values: Values<'a>,
    keys: Keys<'a>,
    pub clips: [&'a ClipHeader; N],
    channels: Tables<N>,
    constants: [u32; N],
    /// Whether every lane plays one clip, and so reads its tables in step.
    pub is_uniform: bool,
    /// The most timelines that any lane's clip has.
    timelines: usize,
    has_splines: bool,
    /// Whether any open timeline is compressed.
    has_codes: bool,
    busiest: Busiest,
    times: [f32; N],
    cursors: [Cursors<N>; OPEN_TIMELINES],

    // What only a layer has, for `blend.rs`.
    pub defaults: Tables<N>,
    pub weights: [f32; N],
    /// The address of each lane's mask, or 0.
    pub masks: [u32; N],
    pub has_masks: bool,
    pub later_weights: [f32; N],
    /// A bit for each additive lane, and for each of those that measures from its tracks' first keys.
    pub additive: u64,
    pub from_first_keys: u64,
}

/// What the lanes have in their busiest timelines, which most rotations are in.
#[derive(Clone, Copy, PartialEq)]
enum Busiest {
    Plain,
    Coded,
    /// Compressed, and all in one segment, so that they share its descriptors.
    OneSegment,
    /// Splines, or a mix.
    Other,
}

impl<'a, const N: usize> Playhead<'a, N> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new(bank: &'a Contents, rig: &'a PackedRig) -> Self {
        Self {
            bank,
            values: Values::new(&bank.storage),
            keys: Keys::new(&bank.storage),
            clips: [&rig.no_tracks; N],
            channels: Tables::new([0; N]),
            constants: [0; N],
            is_uniform: true,
            timelines: 0,
            has_splines: false,
            has_codes: false,
            busiest: Busiest::Plain,
            times: [0.0; N],
            cursors: [Cursors::ZERO; OPEN_TIMELINES],
            defaults: Tables::new([0; N]),
            weights: [0.0; N],
            masks: [0; N],
            has_masks: false,
            later_weights: [0.0; N],
            additive: 0,
            from_first_keys: 0,
        }
    }

    /// `layer` gives each lane's record, which has been checked.
    #[cfg_attr(optimised, inline(always))]
    pub fn open(&mut self, rig: &'a PackedRig, layer: impl Fn(usize) -> Layer) {
        let (bank, first) = (self.bank, layer(0).clip);
        let (mut is_uniform, mut timelines, mut tangents, mut segments) = (true, 0, 0, 0);
        let (mut channels, mut masks, mut additive) = ([0; N], 0, 0);
        for (lane, table) in channels.iter_mut().enumerate() {
            let layer = layer(lane);
            let clip = bank.clips.get(layer.clip.index()).unwrap_or(&rig.no_tracks);
            (self.clips[lane], self.times[lane], self.weights[lane]) = (clip, layer.time, layer.weight);
            (*table, self.constants[lane]) = (clip.channels, clip.constants);
            self.masks[lane] = bank.masks.get(layer.mask.index()).map_or(0, |mask| mask.weights);
            self.later_weights[lane] = layer.later_weight();
            is_uniform &= layer.clip == first;
            timelines = timelines.max(clip.timeline_count);
            masks |= self.masks[lane];
            additive |= u64::from(layer.is_additive()) << lane;
            let own: &[Timeline] = bank.storage.table(clip.timelines, clip.timeline_count as usize);
            for (cursors, timeline) in self.cursors.iter_mut().zip(own) {
                cursors.set(lane, Cursor::seek(&bank.storage, timeline, layer.time));
                tangents |= timeline.tangents;
                segments |= timeline.segments;
            }
        }
        (self.is_uniform, self.timelines, self.channels) = (is_uniform, timelines as usize, Tables::new(channels));
        (self.has_splines, self.has_codes) = (tangents != 0, segments != 0);
        (self.has_masks, self.additive) = (masks != 0, additive);
        self.busiest = self.find_busiest();
        if additive != 0 {
            self.open_defaults(rig);
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn find_busiest(&self) -> Busiest {
        if !self.has_codes {
            return if self.has_splines { Busiest::Other } else { Busiest::Plain };
        }
        let Cursors { rows, codes: [codes, _], .. } = &self.cursors[0];
        // A lane with no timeline still has an earlier batch's cursor.
        let is_coded = (0..N).all(|lane| codes[lane] != 0 || self.clips[lane].timeline_count == 0);
        match is_coded {
            true if self.is_uniform && *rows == [rows[0]; N] => Busiest::OneSegment,
            true => Busiest::Coded,
            false => Busiest::Other,
        }
    }

    fn open_defaults(&mut self, rig: &PackedRig) {
        let has_table = |clip: &ClipHeader| clip.defaults & FIRST_KEYS == 0;
        self.defaults =
            Tables::new(self.clips.map(|clip| if has_table(clip) { clip.defaults } else { rig.header.blank }));
        let lanes = self.clips.iter().enumerate().map(|(lane, clip)| u64::from(!has_table(clip)) << lane);
        self.from_first_keys = self.additive & lanes.sum::<u64>();
    }

    /// The three channels of a node, where the lanes play one clip.
    #[cfg_attr(optimised, inline(always))]
    pub fn uniform_channels(&self, position: usize) -> Word {
        node_table::word(&self.bank.storage, self.channels.addresses[0], position)
    }

    /// The three channels of a node in each lane, as the bits of floats.
    #[cfg_attr(optimised, inline(always))]
    pub fn mixed_channels<S: Simd, V: Lanes<S, N>>(&self, simd: S, position: usize) -> [V; 3] {
        self.channels.words(simd, (&self.bank.storage, self.values, self.keys), position)
    }

    /// The addresses of a node's three default values in each lane, likewise. Some lane must be additive.
    #[cfg_attr(optimised, inline(always))]
    pub fn default_addresses<S: Simd, V: Lanes<S, N>>(&self, simd: S, position: usize) -> [V; 3] {
        self.defaults.words(simd, (&self.bank.storage, self.values, self.keys), position)
    }

    /// Where each lane is in its clip's busiest timeline.
    #[cfg_attr(optimised, inline(always))]
    pub fn between<S: Simd, V: Lanes<S, N>>(&self, simd: S) -> Between<V> {
        Between::new(V::load_array(simd, self.cursors[0].fractions))
    }

    /// Whether to ask for rotations as `CODED`. Each kind of batch has loops of its own, so that neither has the other's code.
    #[cfg_attr(optimised, inline(always))]
    pub fn is_coded(&self) -> bool {
        matches!(self.busiest, Busiest::Coded | Busiest::OneSegment)
    }

    /// Samples a rotation that every lane shares. It writes where a result would be, since to return one that may come
    /// from another function would take it through the stack.
    #[cfg_attr(optimised, inline(always))]
    pub fn uniform_rotation<S: Simd, V: Lanes<S, N>, const CODED: bool>(
        &self,
        simd: S,
        channel: u32,
        rest: u32,
        between: &Between<V>,
        out: &mut [V; 4],
    ) {
        let ((source, column), cursors) = (source::split(channel), &self.cursors[0]);
        let (rows, next_rows, _) = cursors.load::<S, V>(simd);
        if source < source::FIRST_TIMELINE {
            *out = self.uniform_still(simd, channel, rest);
        } else if source > source::FIRST_TIMELINE || self.busiest == Busiest::Other {
            self.any_rotation(simd, V::Bits::splat(simd, channel), rest, out);
        } else if CODED {
            let descriptor = match self.busiest {
                Busiest::OneSegment => V::splat_quad(simd, self.values.quad(cursors.rows[0] + column)),
                _ => self.values.gather(simd, rows + column),
            };
            *out = Interval::new(simd, self.keys, descriptor, cursors.load_codes::<S, V>(simd)).rotation(simd, between);
        } else {
            let (from, to) = (self.values.gather(simd, rows + column), self.values.gather(simd, next_rows + column));
            *out = between.slerp(simd, from, to, None);
        }
    }

    /// The same for a rotation of each lane's own.
    #[cfg_attr(optimised, inline(always))]
    pub fn mixed_rotation<S: Simd, V: Lanes<S, N>, const CODED: bool>(
        &self,
        simd: S,
        channels: V::Bits,
        rest: u32,
        between: &Between<V>,
        out: &mut [V; 4],
    ) {
        let (sources, columns) = (channels >> HALF_BITS, channels & HALF_MASK);
        if self.busiest == Busiest::Other || (self.timelines > 1 && sources.simd_gt(source::FIRST_TIMELINE).any_true())
        {
            return self.any_rotation(simd, channels, rest, out);
        }
        let (still, is_keyed) = (self.still_rows::<S, V>(simd, sources, rest), sources.simd_eq(source::FIRST_TIMELINE));
        let (rows, next_rows, _) = self.cursors[0].load::<S, V>(simd);
        let from = self.values.gather(simd, V::select_bits(is_keyed, rows, still) + columns);
        if !is_keyed.any_true() {
            *out = from;
        } else if CODED {
            let interval =
                Interval::in_lanes(simd, self.keys, from, self.cursors[0].load_codes::<S, V>(simd), is_keyed);
            *out = select(is_keyed, interval.rotation(simd, between), from);
        } else {
            let to = self.values.gather(simd, V::select_bits(is_keyed, next_rows, still) + columns);
            *out = between.slerp(simd, from, to, Some(!is_keyed));
        }
    }

    /// For rotations in splines or the less busy timelines, out of line so that the usual path stays short.
    #[inline(never)]
    fn any_rotation<S: Simd, V: Lanes<S, N>>(&self, simd: S, channels: V::Bits, rest: u32, out: &mut [V; 4]) {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || *out = self.sample_mixed(simd, channels, rest, true),
        );
    }

    /// A channel that every lane shares, and that has no timeline.
    #[cfg_attr(optimised, inline(always))]
    fn uniform_still<S: Simd, V: Lanes<S, N>>(&self, simd: S, channel: u32, rest: u32) -> [V; 4] {
        let (source, column) = source::split(channel);
        V::splat_quad(simd, self.values.quad(if source == source::REST { rest } else { self.constants[0] + column }))
    }

    /// The row that each lane reads if its source is no timeline.
    #[cfg_attr(optimised, inline(always))]
    fn still_rows<S: Simd, V: Lanes<S, N>>(&self, simd: S, sources: V::Bits, rest: u32) -> V::Bits {
        let constants = V::Bits::from_slice(simd, &self.constants);
        V::select_bits(sources.simd_eq(source::REST), V::Bits::splat(simd, rest), constants)
    }

    /// A translation or scale that every lane shares.
    #[cfg_attr(optimised, inline(always))]
    pub fn uniform_vector<S: Simd, V: Lanes<S, N>>(&self, simd: S, channel: u32, rest: u32) -> [V; 4] {
        let (source, column) = source::split(channel);
        let Some(timeline) = source.checked_sub(source::FIRST_TIMELINE) else {
            return self.uniform_still(simd, channel, rest);
        };
        match self.cursors.get(timeline as usize) {
            Some(cursors) if cursors.tangents[0] == 0 => {
                let (rows, next_rows, fractions) = cursors.load::<S, V>(simd);
                if cursors.codes[0][0] != 0 {
                    return self.decode_vectors(
                        simd,
                        rows + column,
                        rows + column,
                        cursors.load_codes::<S, V>(simd),
                        fractions,
                    );
                }
                interpolate(simd, self.values, (rows + column, next_rows + column, fractions), false)
            }
            _ => self.sample_any(simd, &[channel; N], rest, false),
        }
    }

    /// A channel of each lane's own.
    #[cfg_attr(optimised, inline(always))]
    pub fn sample_mixed<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        channels: V::Bits,
        rest: u32,
        is_rotation: bool,
    ) -> [V; 4] {
        let (sources, columns) = (channels >> HALF_BITS, channels & HALF_MASK);
        if sources.simd_eq(source::REST).all_true() {
            return V::splat_quad(simd, self.values.quad(rest));
        }
        if self.timelines > OPEN_TIMELINES || self.has_splines || (self.has_codes && is_rotation) {
            return self.sample_any(simd, &std::array::from_fn(|lane| channels[lane]), rest, is_rotation);
        }
        let still = self.still_rows::<S, V>(simd, sources, rest);
        let (mut rows, mut next_rows, mut fractions) = (still, still, V::splat(simd, 0.0));
        let mut codes = [V::Bits::splat(simd, 0); 2];
        for (cursors, source) in self.cursors[..self.timelines].iter().zip(source::FIRST_TIMELINE..) {
            let (here, (its_rows, its_next_rows, its_fractions)) =
                (sources.simd_eq(source), cursors.load::<S, V>(simd));
            (rows, next_rows) = (V::select_bits(here, its_rows, rows), V::select_bits(here, its_next_rows, next_rows));
            fractions = here.select(its_fractions, fractions);
            if self.has_codes {
                let [from, to] = cursors.load_codes::<S, V>(simd);
                codes = [V::select_bits(here, from, codes[0]), V::select_bits(here, to, codes[1])];
            }
        }
        if self.has_codes && codes[0].simd_ne(0).any_true() {
            return self.decode_vectors(simd, rows + columns, next_rows + columns, codes, fractions);
        }
        if rows.simd_eq(next_rows).all_true() {
            return self.values.gather(simd, rows + columns);
        }
        interpolate(simd, self.values, (rows + columns, next_rows + columns, fractions), is_rotation)
    }

    /// Vectors of which some are compressed, out of line so that an exact bank's path stays short.
    #[inline(never)]
    fn decode_vectors<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        from: V::Bits,
        to: V::Bits,
        codes: [V::Bits; 2],
        fractions: V,
    ) -> [V; 4] {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let words = self.values.gather(simd, from);
                let others = match from.simd_eq(to).all_true() {
                    true => words,
                    false => interpolate(simd, self.values, (from, to, fractions), false),
                };
                or_decoded(simd, self.keys, words, codes, fractions, false, others)
            },
        )
    }

    /// Any channel in each lane.
    #[inline(never)]
    pub fn sample_any<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        channels: &[u32; N],
        rest: u32,
        is_rotation: bool,
    ) -> [V; 4] {
        let cursors = self.cursors_of(channels, rest, |lane, timeline| match self.cursors.get(timeline) {
            Some(cursors) => cursors.get(lane),
            None => Cursor::seek(&self.bank.storage, self.timeline(lane, timeline), self.times[lane]),
        });
        self.value_of(simd, &cursors, is_rotation)
    }

    /// The first key of each lane's channel, for the lanes where that has a timeline.
    #[inline(never)]
    pub fn first_keys<S: Simd, V: Lanes<S, N>>(&self, simd: S, channels: &[u32; N], is_rotation: bool) -> [V; 4] {
        let first = |lane, timeline| Cursor::at(&self.bank.storage, self.timeline(lane, timeline), 0, false);
        self.value_of(simd, &self.cursors_of(channels, 0, first), is_rotation)
    }

    fn timeline(&self, lane: usize, index: usize) -> &Timeline {
        let clip = self.clips[lane];
        &self.bank.storage.table(clip.timelines, clip.timeline_count as usize)[index]
    }

    /// A cursor on each lane's channel, given that of a lane in one of its timelines.
    #[cfg_attr(optimised, inline(always))]
    fn cursors_of(&self, channels: &[u32; N], rest: u32, in_timeline: impl Fn(usize, usize) -> Cursor) -> Cursors<N> {
        let mut cursors = Cursors::ZERO;
        for (lane, &channel) in channels.iter().enumerate() {
            let (source, column) = source::split(channel);
            let cursor = match source {
                source::REST => Cursor::fixed(rest),
                source::CONSTANT => Cursor::fixed(self.constants[lane]),
                _ => in_timeline(lane, (source - source::FIRST_TIMELINE) as usize),
            };
            cursors.set(lane, Cursor { row: cursor.row + column, next_row: cursor.next_row + column, ..cursor });
        }
        cursors
    }

    #[inline(never)]
    fn value_of<S: Simd, V: Lanes<S, N>>(&self, simd: S, cursors: &Cursors<N>, is_rotation: bool) -> [V; 4] {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || cursors.value(simd, self.values, self.keys, is_rotation),
        )
    }
}
