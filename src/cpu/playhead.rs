//! One layer of a batch: each lane's clip and time, with its timelines searched.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, Quad, each};
use super::math::{lerp, multiply_rotations, select, slerp, slerp_shortest};
use super::memory::Values;
use super::seek::Cursor;
use crate::bank::layout::{ClipHeader, Timeline, source};
use crate::bank::{Contents, PackedRig};
use crate::{ClipId, Layer};

/// The rest pose, the constants, and the busiest timelines. Any other is searched where it turns up.
const SOURCES: usize = 6;

#[derive(Clone, Copy)]
struct Cursors<const N: usize> {
    rows: [u32; N],
    next_rows: [u32; N],
    fractions: [f32; N],
    tangents: [u32; N],
}

impl<const N: usize> Cursors<N> {
    const ZERO: Self = Self { rows: [0; N], next_rows: [0; N], fractions: [0.0; N], tangents: [0; N] };

    #[inline(always)]
    fn set(&mut self, lane: usize, cursor: Cursor) {
        (self.rows[lane], self.next_rows[lane]) = (cursor.row, cursor.next_row);
        (self.fractions[lane], self.tangents[lane]) = (cursor.fraction, cursor.tangents);
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> Cursor {
        Cursor {
            row: self.rows[lane],
            next_row: self.next_rows[lane],
            fraction: self.fractions[lane],
            tangents: self.tangents[lane],
        }
    }
}

pub(super) struct Playhead<'a, const N: usize> {
    bank: &'a Contents,
    pub values: Values<'a>,
    pub clips: [ClipHeader; N],
    /// Whether every lane plays one clip, and so reads its tables in step.
    pub is_uniform: bool,
    /// Whether a lane's clip has timelines that were not searched beforehand.
    has_others: bool,
    times: [f32; N],
    weights: [f32; N],
    /// The address of each lane's mask, or 0.
    masks: [u32; N],
    has_masks: bool,
    /// A bit for each additive lane.
    additive: u64,
    cursors: [Cursors<N>; SOURCES],
}

impl<'a, const N: usize> Playhead<'a, N> {
    /// `layer` gives each lane's record, which has been checked.
    #[inline(always)]
    pub fn open(bank: &'a Contents, rig: &PackedRig, layer: impl Fn(usize) -> Layer) -> Self {
        let no_tracks =
            ClipHeader { channels: rig.header.rest_channels, defaults: rig.no_defaults, ..ClipHeader::default() };
        let mut head = Self {
            bank,
            values: Values::new(&bank.storage),
            clips: [no_tracks; N],
            is_uniform: true,
            has_others: false,
            times: [0.0; N],
            weights: [0.0; N],
            masks: [0; N],
            has_masks: false,
            additive: 0,
            cursors: [Cursors::ZERO; SOURCES],
        };
        let first: ClipId = layer(0).clip;
        for lane in 0..N {
            let layer = layer(lane);
            let clip = bank.clips.get(layer.clip.index()).unwrap_or(&no_tracks);
            head.is_uniform &= layer.clip == first;
            head.has_others |= clip.timeline_count + source::FIRST_TIMELINE > SOURCES as u32;
            (head.clips[lane], head.times[lane], head.weights[lane]) = (*clip, layer.time, layer.weight.max(0.0));
            head.masks[lane] = bank.masks.get(layer.mask.index()).map_or(0, |mask| mask.weights);
            head.has_masks |= head.masks[lane] != 0;
            head.additive |= u64::from(layer.is_additive()) << lane;
            let [rest, constants, searched @ ..] = &mut head.cursors;
            rest.set(lane, Cursor::fixed(rig.header.rest));
            constants.set(lane, Cursor::fixed(clip.constants));
            for (cursors, timeline) in
                searched.iter_mut().zip(bank.storage.table(clip.timelines, clip.timeline_count as usize))
            {
                cursors.set(lane, Cursor::seek(&bank.storage, timeline, layer.time));
            }
        }
        head
    }

    /// A channel that every lane shares.
    #[inline(always)]
    pub fn sample_uniform<S: Simd, V: Lanes<S, N>>(&self, simd: S, channel: u32, is_rotation: bool) -> [V; 4] {
        let (source, column) = source::split(channel);
        match self.cursors.get(source as usize) {
            Some(cursors) if source < source::FIRST_TIMELINE => {
                V::splat_quad(simd, self.values.quad(cursors.rows[0] + column))
            }
            Some(cursors) if cursors.tangents[0] == 0 => self.interpolate(simd, cursors, column, is_rotation),
            _ => self.sample_any(simd, &[channel; N], None, is_rotation),
        }
    }

    /// One part of a node whose lanes play different clips. `moves` is whether any has a timeline for it.
    #[inline(always)]
    pub fn sample_mixed<S: Simd, V: Lanes<S, N>>(&self, simd: S, position: usize, part: usize, moves: bool) -> [V; 4] {
        let channel = |lane: usize| self.values.word(self.clips[lane].channels + position as u32)[part];
        if self.has_others || self.bank.has_splines {
            return self.sample_any(simd, &std::array::from_fn(channel), None, part == 1);
        }
        let mut here = Cursors::ZERO;
        for lane in 0..N {
            let (source, column) = source::split(channel(lane));
            let cursor = self.cursors[(source as usize).min(SOURCES - 1)].get(lane);
            here.set(lane, Cursor { row: cursor.row + column, next_row: cursor.next_row + column, ..cursor });
        }
        if moves { self.interpolate(simd, &here, 0, part == 1) } else { self.values.gather(simd, &here.rows, 0) }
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
            #[inline(always)]
            || {
                let mut here = Cursors::ZERO;
                for (lane, &channel) in channels.iter().enumerate() {
                    let (source, column) = source::split(channel);
                    let cursor = match (self.cursors.get(source as usize), rest) {
                        (_, Some(rest)) if source == source::REST => Cursor::fixed(rest),
                        (Some(cursors), _) => cursors.get(lane),
                        (None, _) => {
                            let (storage, clip) = (&self.bank.storage, &self.clips[lane]);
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
                let mut value: [V; 4] = self.interpolate(simd, &here, 0, is_rotation);
                for lane in (0..N).filter(|&lane| here.tangents[lane] != 0) {
                    let spline: Quad = here.get(lane).spline(self.values.all(), 0, is_rotation);
                    (0..4).for_each(|part| value[part][lane] = spline[part]);
                }
                value
            },
        )
    }

    #[inline(always)]
    fn interpolate<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        cursors: &Cursors<N>,
        column: u32,
        is_rotation: bool,
    ) -> [V; 4] {
        let (from, to) =
            (self.values.gather(simd, &cursors.rows, column), self.values.gather(simd, &cursors.next_rows, column));
        let fraction = V::load_array(simd, cursors.fractions);
        if is_rotation { slerp(from, to, fraction) } else { lerp(from, to, fraction) }
    }

    /// Each lane's weight times its mask.
    #[inline(always)]
    pub fn weights_at<S: Simd, V: Lanes<S, N>>(&self, simd: S, position: usize) -> V {
        let mut weights = self.weights;
        if self.has_masks {
            for (weight, &mask) in weights.iter_mut().zip(&self.masks).filter(|&(_, &mask)| mask != 0) {
                *weight *= self.values.all()[mask as usize + position / 4][position % 4];
            }
        }
        V::load_array(simd, weights).min(1.0)
    }

    #[inline(always)]
    pub fn has_additive(&self) -> bool {
        self.additive != 0
    }

    /// Applies this layer's sample to a channel. `default` gives the address of a lane's default value.
    #[inline(always)]
    pub fn blend<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        pose: [V; 4],
        sample: [V; 4],
        weight: V,
        default: impl Fn(usize) -> u32,
        is_rotation: bool,
    ) -> [V; 4] {
        let mut blended = pose;
        if self.additive != (1 << N) - 1 {
            let between = if is_rotation { slerp_shortest(pose, sample, weight) } else { lerp(pose, sample, weight) };
            blended = select(weight.simd_eq(1.0), sample, between);
        }
        if self.has_additive() {
            blended = self.add(simd, [pose, sample, blended], weight, &std::array::from_fn(default), is_rotation);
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
        defaults: &[u32; N],
        is_rotation: bool,
    ) -> [V; 4] {
        simd.vectorize(
            #[inline(always)]
            || {
                let has_default =
                    defaults.iter().enumerate().fold(0, |bits, (lane, &at)| bits | u64::from(at != 0) << lane);
                let mut added = pose;
                if has_default & self.additive != 0 {
                    let origin: [V; 4] = self.values.gather(simd, defaults, 0);
                    let sum = if is_rotation {
                        let difference = multiply_rotations([-origin[0], -origin[1], -origin[2], origin[3]], sample);
                        multiply_rotations(
                            pose,
                            slerp_shortest(V::splat_quad(simd, [0.0, 0.0, 0.0, 1.0]), difference, weight),
                        )
                    } else {
                        each!(4, |i| (sample[i] - origin[i]).mul_add(weight, pose[i]))
                    };
                    added = select(V::Mask::from_bitmask(simd, has_default) & weight.simd_gt(0.0), sum, pose);
                }
                select(V::Mask::from_bitmask(simd, self.additive), added, others)
            },
        )
    }
}
