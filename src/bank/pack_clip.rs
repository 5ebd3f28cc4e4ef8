//! Packing a bound clip.
//!
//! Each track takes a *column* in some row of words. Tracks that do not move share one row of constants, unless they
//! equal the rest pose, which is a row already. The others are grouped by their key times into *timelines*, each with a
//! row for every key, so that one search serves them all. Last come the tables that say, for each channel of each node,
//! which source and column hold its value, and where the default value lies that an additive layer measures from.

use std::collections::HashMap;

use super::fold::{Fold, folds};
use super::layout::{ClipHeader, Timeline, Word, source, word, words};
use super::node_table;
use super::pack_rig::{PackedRig, Place, rest_channels};
use super::storage::Additions;
use crate::bind::{BoundTrack, BoundTracks, Channel};
use crate::error::{Result, ensure};
use crate::model::search::ordered;
use crate::model::track::{SHORTEST_INTERVAL, dot, normalised};
use crate::{DefaultValue, Interpolation, Kind, RigId, Track};

type Member<'a> = (Channel, &'a BoundTrack);

pub(super) struct PackedClip {
    pub header: ClipHeader,
    /// The index and timeline address of each track that kept its keys.
    pub searched: Vec<(usize, u32)>,
    pub has_splines: bool,
}

pub(super) fn pack(
    id: RigId,
    rig: &PackedRig,
    tracks: &BoundTracks,
    fold: bool,
    storage: &mut Additions,
) -> Result<PackedClip> {
    let folds = if fold && !tracks.is_empty() { folds(&rig.rig, tracks) } else { HashMap::new() };
    // Columns go in the kernels' order, so that a cache line of a row is used up before the next is needed.
    let mut members: Vec<Member> = tracks.iter().map(|(&channel, bound)| (channel, bound)).collect();
    members.sort_by_key(|&(channel, _)| rig.place(channel));
    let (folded, moving): (Vec<Member>, Vec<Member>) =
        members.iter().partition(|(channel, _)| folds.contains_key(channel));
    let mut tables = Tables::new(rig, tracks);

    let off_rest = folded.iter().copied().filter(|(channel, _)| folds[channel] == Fold::FirstKey);
    let constants = pack_constants(off_rest, &mut tables, storage)?;
    let groups = group_by_times(moving.into_iter());
    let mut timelines = Vec::with_capacity(groups.len());
    for (group, source) in groups.iter().zip(source::FIRST_TIMELINE..) {
        let timeline = pack_timeline(group, storage)?;
        point_at_timeline(group, &timeline, source, &mut tables, storage)?;
        timelines.push(timeline);
    }
    // A constant measured from its own first key adds nothing, and needs no default.
    for &member in folded.iter().filter(|(_, bound)| bound.track.default_value() != &DefaultValue::FirstKey) {
        tables.push_default(member, storage)?;
    }

    let header = ClipHeader { rig: id.0, constants, ..tables.store(has_nodes(tracks), &timelines, storage)? };
    let mut searched = Vec::new();
    for (group, address) in groups.iter().zip((header.timelines..).step_by(words::<Timeline>())) {
        searched.extend(group.iter().filter_map(|(_, bound)| Some((bound.index?, address))));
    }
    Ok(PackedClip { header, searched, has_splines: timelines.iter().any(|timeline| timeline.tangents != 0) })
}

fn has_nodes(tracks: &BoundTracks) -> bool {
    tracks.range(..Channel::Weights(0)).next().is_some()
}

/// Stores the first key of each member in one row, and returns its address.
fn pack_constants<'a>(
    members: impl Iterator<Item = Member<'a>>,
    tables: &mut Tables,
    storage: &mut Additions,
) -> Result<u32> {
    let (row, mut column) = (storage.next_address(), 0);
    for member @ (channel, bound) in members {
        storage.push(&stored(&bound.track, bound.track.value(0)))?;
        tables.set_channel(channel, source::CONSTANT, column, width(member));
        column += width(member);
    }
    Ok(row)
}

/// Enters each member of a packed timeline in the tables, with its default value.
fn point_at_timeline(
    group: &[Member],
    timeline: &Timeline,
    source: u32,
    tables: &mut Tables,
    storage: &mut Additions,
) -> Result<()> {
    let mut column = 0;
    for &member @ (channel, bound) in group {
        tables.set_channel(channel, source, column, width(member));
        // A spline's first rotation is stored unnormalised, so it cannot double as the default.
        let spline_rotation = timeline.tangents != 0 && bound.track.kind() == Kind::Quaternion;
        if bound.track.default_value() == &DefaultValue::FirstKey && !spline_rotation {
            tables.set_default(channel, timeline.rows + column as u32, width(member));
        } else {
            tables.push_default(member, storage)?;
        }
        column += width(member);
    }
    Ok(())
}

/// The words of one value.
fn width((_, bound): Member) -> usize {
    bound.track.kind().width().div_ceil(4)
}

/// A constant or default value as the kernels want it.
fn stored(track: &Track, value: &[f32]) -> Vec<f32> {
    if track.kind() == Kind::Quaternion { normalised(value).as_vec4().to_array().into() } else { value.into() }
}

struct Tables<'a> {
    rig: &'a PackedRig,
    channels: Vec<Word>,
    defaults: Vec<Word>,
    cells: Vec<Word>,
}

impl<'a> Tables<'a> {
    fn new(rig: &'a PackedRig, tracks: &BoundTracks) -> Self {
        let nodes = if has_nodes(tracks) { rig.positions.len() } else { 0 };
        let last = tracks.last_key_value().map(|(&channel, bound)| (rig.place(channel), width((channel, bound))));
        let cells = if let Some((Place::Cells(first), width)) = last { first + width } else { 0 };
        let channels = rest_channels(nodes);
        Self { rig, channels, defaults: vec![[0; 4]; nodes], cells: vec![[0; 4]; cells] }
    }

    /// Stores the tables and the timelines' headers, and returns their addresses. A clip without tracks on nodes shares
    /// its rig's tables for them.
    fn store(&self, has_nodes: bool, timelines: &[Timeline], storage: &mut Additions) -> Result<ClipHeader> {
        let shared = &self.rig.no_tracks;
        Ok(ClipHeader {
            channels: if has_nodes {
                node_table::store(&self.channels, shared.channels, storage)?
            } else {
                shared.channels
            },
            defaults: if has_nodes {
                node_table::store(&self.defaults, shared.defaults, storage)?
            } else {
                shared.defaults
            },
            timelines: if timelines.is_empty() { 0 } else { storage.push(timelines)? },
            timeline_count: timelines.len() as u32,
            cells: storage.push(&self.cells)?,
            cell_count: self.cells.len() as u32,
            ..ClipHeader::default()
        })
    }

    fn set_channel(&mut self, channel: Channel, source: u32, column: usize, width: usize) {
        match self.rig.place(channel) {
            Place::Node(position, part) => self.channels[position][part] = source::channel(source, column),
            Place::Cells(first) => {
                (0..width).for_each(|i| self.cells[first + i][0] = source::channel(source, column + i))
            }
        }
    }

    fn set_default(&mut self, channel: Channel, address: u32, width: usize) {
        match self.rig.place(channel) {
            Place::Node(position, part) => self.defaults[position][part] = address,
            Place::Cells(first) => (0..width).for_each(|i| self.cells[first + i][1] = address + i as u32),
        }
    }

    fn push_default(&mut self, member @ (channel, bound): Member, storage: &mut Additions) -> Result<()> {
        let address = storage.push(&stored(&bound.track, bound.default_value(&self.rig.rig, channel)))?;
        self.set_default(channel, address, width(member));
        Ok(())
    }
}

fn group_by_times<'a>(members: impl Iterator<Item = Member<'a>>) -> Vec<Vec<Member<'a>>> {
    let mut groups: Vec<Vec<Member>> = Vec::new();
    // Tracks of one file mostly share their array of times, which saves hashing it again.
    let (mut by_address, mut by_content) = (HashMap::new(), HashMap::new());
    for member in members {
        let (times, interpolation) = (member.1.track.times(), member.1.track.interpolation());
        let group = *by_address.entry((times.as_ptr(), interpolation)).or_insert_with(|| {
            *by_content.entry((bytemuck::cast_slice::<f32, u32>(times), interpolation)).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            })
        });
        groups[group].push(member);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}

fn pack_timeline(group: &[Member], storage: &mut Additions) -> Result<Timeline> {
    let first = &group[0].1.track;
    let (count, interpolation) = (first.key_count(), first.interpolation());
    let row: usize = group.iter().copied().map(width).sum();
    let stride = row * interpolation.values_per_key();
    let rows = storage.reserve(count.saturating_mul(stride))?;
    let mut column = 0;
    for &member in group {
        write_column(&member.1.track, &mut storage.words_from(rows)[column..], row, stride)?;
        column += width(member);
    }

    let times = first.times().iter().map(|&time| ordered(time));
    let reciprocals = (0..count).map(|key| {
        let moves = interpolation != Interpolation::Step && first.interval(key) >= SHORTEST_INTERVAL;
        if moves { (first.interval(key).recip() as f32).to_bits() } else { 0 }
    });
    let keys = storage.push_keys(2 * count + 1, times.chain([u32::MAX]).chain(reciprocals))?;
    let span = f64::from(first.end_time()) - f64::from(first.start_time());
    Ok(Timeline {
        keys,
        key_count: count as u32,
        rows,
        stride: stride as u32,
        tangents: if interpolation == Interpolation::Cubic { row as u32 } else { 0 },
        start: first.start_time(),
        rate: ((count - 1) as f64 / span.max(SHORTEST_INTERVAL)) as f32,
        unused: 0,
    })
}

/// Writes a track's keys down the rows, starting at `out[0]`.
fn write_column(track: &Track, out: &mut [Word], row: usize, stride: usize) -> Result<()> {
    let mut sign = 1.0;
    for key in 0..track.key_count() {
        let out = &mut out[key * stride..];
        if track.kind() == Kind::Quaternion && track.interpolation() != Interpolation::Cubic {
            // Each arc is chosen here, once: neighbours are stored on one side, and the kernels never ask.
            if key > 0
                && track.interpolation() == Interpolation::Linear
                && dot(track.value(key - 1), track.value(key)) < 0.0
            {
                sign = -sign;
            }
            out[0] = word(&(normalised(track.value(key)) * sign).as_vec4().to_array());
            continue;
        }
        out.iter_mut().zip(track.value(key).chunks(4)).for_each(|(out, numbers)| *out = word(numbers));
        if track.interpolation() == Interpolation::Cubic && key + 1 < track.key_count() {
            for (tangent, start) in [(track.out_tangent(key), row), (track.in_tangent(key + 1), 2 * row)] {
                for (out, &slope) in bytemuck::cast_slice_mut::<Word, f32>(&mut out[start..]).iter_mut().zip(tangent) {
                    *out = (f64::from(slope) * track.interval(key)) as f32;
                    ensure!(
                        out.is_finite(),
                        Limit,
                        "{}: key {key}: a tangent times its interval overflows",
                        track.target()
                    );
                }
            }
        }
    }
    Ok(())
}
