//! One layer of a batch: each lane's clip and time, with its timelines searched, and the paths that sample it.
//!
//! A *channel* says where a node's translation, rotation or scale comes from in one clip. Its *source* is the rest pose,
//! the clip's constants or one of its timelines, and its *column* is the word to take from a row of that source. A channel
//! with no timeline is *still*. A clip's timelines come busiest first. The first four are *open*: they are searched once,
//! when the batch opens, which leaves a *cursor* for each lane. A timeline is *coded* if it is compressed. A playhead is
//! *uniform* if every lane plays one clip, and else *mixed*.
//!
//! # The paths
//!
//! One path, `sample_any`, is right for everything, but it builds a cursor lane by lane. The others are short cuts for the
//! usual cases, and each hands on what it cannot do. `batch.rs` chooses where to start: the `uniform_` paths for a uniform
//! base clip, and the `mixed_` ones for any other base and for every layer.
//!
//! | Path | In | It serves | It hands on |
//! | --- | --- | --- | --- |
//! | `uniform_rotation` | `rotations.rs` | A shared rotation in the busiest timeline | Still ones to `uniform_still`, and the rest to `any_rotation` |
//! | `mixed_rotation` | `rotations.rs` | Rotations that are each still or in the busiest timeline | The rest to `any_rotation` |
//! | `any_rotation` | `rotations.rs` | The other rotations, out of line | All to `mixed_value` |
//! | `uniform_vector` | `values.rs` | A shared translation or scale in an open timeline | Still ones to `uniform_still`, coded ones to `decode_vectors`, and splines and unopened timelines to `sample_any` |
//! | `mixed_value` | `values.rs` | Any channels of clips with no spline and no unopened timeline | Coded vectors to `decode_vectors`, and coded rotations and other clips to `sample_any` |
//! | `decode_vectors` | `values.rs` | Translations or scales of which some are coded | Nothing |
//! | `uniform_still` | Here | A shared channel that is still | Nothing |
//! | `sample_any` | `general.rs` | Whatever is left, and all morph weights and properties | Nothing |
//! | `first_keys` | `general.rs` | The first keys, from which an additive layer may measure | Nothing |
//!
//! The first two are compiled twice, for a busiest timeline that is `CODED` and for one that is not, and `is_coded` says
//! which to call. If [`Busiest`] is `Other`, they take no short cut for a timeline.
//!
//! In every path, `rest` is the address of the channel's rest value.

mod general;
mod rotations;
mod values;

use fearless_simd::prelude::*;

use super::cursors::Cursors;
use super::lanes::Lanes;
use super::memory::{Keys, Values};
use super::seek::Cursor;
use super::tables::Tables;
use crate::Layer;
use crate::bank::layout::{ClipHeader, Timeline, Word, source};
use crate::bank::node_table::FIRST_KEYS;
use crate::bank::{Contents, StoredRig, node_table};

/// The busiest timelines are searched when a batch opens. Any other is searched where it is needed.
const OPEN_TIMELINES: usize = 4;

/// It is large, so one is kept and moved from batch to batch.
pub(super) struct Playhead<'a, const N: usize> {
    bank: &'a Contents,
    pub values: Values<'a>,
    keys: Keys<'a>,
    pub clips: [&'a ClipHeader; N],
    /// Each lane's table of channels.
    channels: Tables<N>,
    /// The address of each lane's row of constants.
    constants: [u32; N],
    /// Whether every lane plays one clip, and so reads its tables in step.
    pub is_uniform: bool,
    /// The most timelines that any lane's clip has.
    timelines: usize,
    /// Whether any open timeline is a spline.
    has_splines: bool,
    /// Whether any open timeline is coded.
    has_codes: bool,
    busiest: Busiest,
    times: [f32; N],
    /// Where each lane is in each open timeline.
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
    /// No open timeline is coded or a spline.
    Plain,
    /// All are coded.
    Coded,
    /// Coded, and all in one segment, so that they share its descriptors.
    OneSegment,
    /// Splines, or a mix.
    Other,
}

impl<'a, const N: usize> Playhead<'a, N> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new(bank: &'a Contents, rig: &'a StoredRig) -> Self {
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

    /// Moves on to another batch, and searches its open timelines. `layer` gives each lane's record, which has been checked.
    #[cfg_attr(optimised, inline(always))]
    pub fn open(&mut self, rig: &'a StoredRig, layer: impl Fn(usize) -> Layer) {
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

    /// Finds what the additive lanes measure from: a table of default values, or else their tracks' first keys.
    fn open_defaults(&mut self, rig: &StoredRig) {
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
}
