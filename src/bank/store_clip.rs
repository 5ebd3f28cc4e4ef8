//! Storing a bound clip.
//!
//! Each track takes a *column* in some row of words. Tracks that do not move share one row of constants, unless they
//! equal the rest pose, which is a row already. The others are grouped by their key times into *timelines*, each with a
//! row for every key, so that one search serves them all. Last come the tables that say, for each channel of each node,
//! which source and column hold its value, and where the default value lies that an additive layer measures from.

use std::collections::HashMap;

use super::fold::{self, Fold};
use super::layout::{ClipHeader, Timeline, Word, source, words};
use super::storage::Additions;
use super::store_rig::{StoredRig, TableEntry};
use super::{bit_rows, node_table, store_timeline};
use crate::bind::{BoundTrack, BoundTracks, Channel};
use crate::error::Result;
use crate::model::track::normalised;
use crate::sorting::Order;
use crate::{DefaultValue, Kind, RigId, Track};

type Member<'a> = (Channel, &'a BoundTrack);

pub(super) struct StoredClip {
    pub header: ClipHeader,
    /// The index and timeline address of each track that kept its keys.
    pub searched: Vec<(usize, u32)>,
    pub has_splines: bool,
    /// Whether it needs the kernels' code for compressed clips.
    pub is_compressed: bool,
}

/// `is_measured` says that the clip has been through compression, and so may be folded only where that costs nothing.
pub(super) fn store(
    id: RigId,
    rig: &StoredRig,
    tracks: &BoundTracks,
    fold: bool,
    is_measured: bool,
    storage: &mut Additions,
) -> Result<StoredClip> {
    let folds = if fold && !is_measured && !tracks.is_empty() {
        fold::folds(&rig.rig, &rig.rest_bones, tracks)
    } else {
        HashMap::new()
    };
    // Columns go in the kernels' order, so that a cache line of a row is used up before the next is needed.
    let mut members: Vec<Member> = tracks.iter().map(|(&channel, bound)| (channel, bound)).collect();
    members.order_by_key(|&(channel, _)| rig.table_entry(channel));
    let mut tables = Tables::new(rig, tracks);
    let (mut moving, mut off_rest) = (Vec::new(), Vec::new());
    for member @ (channel, bound) in members {
        let folded = match fold && is_measured {
            true => fold::exactly(&bound.track, channel.rest(&rig.rig)),
            false => folds.get(&channel).copied(),
        };
        match folded {
            None => moving.push(member),
            Some(Fold::FirstKey) => off_rest.push(member),
            Some(Fold::Rest) => {}
        }
        // A constant measured from its own first key adds nothing, and needs no default.
        if folded.is_some() && bound.track.default_value() != &DefaultValue::FirstKey {
            tables.push_default(member, storage)?;
        }
    }

    let constants = store_constants(off_rest, &mut tables, storage)?;
    let mut groups = group_by_times(moving.into_iter());
    let mut timelines = Vec::with_capacity(groups.len());
    for (group, source) in groups.iter_mut().zip(source::FIRST_TIMELINE..) {
        storage.known.order_as_before(group, |(_, bound)| &bound.track);
        let timeline = store_timeline::store(&Vec::from_iter(group.iter().map(|(_, bound)| &bound.track)), storage)?;
        point_at_timeline(group, &timeline, source, &mut tables, storage)?;
        timelines.push(timeline);
    }

    let header = ClipHeader { rig: id.0, constants, ..tables.store(&timelines, storage)? };
    let mut searched = Vec::new();
    for (group, address) in groups.iter().zip((header.timelines..).step_by(words::<Timeline>())) {
        searched.extend(group.iter().filter_map(|(_, bound)| Some((bound.index?, address))));
    }
    let has_splines = timelines.iter().any(|timeline| timeline.tangents != 0);
    Ok(StoredClip { header, searched, has_splines, is_compressed: tables.is_compressed })
}

/// Stores the first key of each member in one row, and returns its address.
fn store_constants(mut members: Vec<Member>, tables: &mut Tables, storage: &mut Additions) -> Result<u32> {
    storage.known.order_as_before(&mut members, |(_, bound)| &bound.track);
    let (row, mut column) = (storage.next_address(), 0);
    for member @ (channel, bound) in members {
        push_value(&bound.track, bound.track.value(0), storage)?;
        tables.set_channel(channel, source::CONSTANT, column, width(member));
        column += width(member);
    }
    Ok(storage.share_from(row))
}

/// Enters each member of a stored timeline in the tables, with its default value.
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
        // A first key can double as the default, unless it is compressed, or a spline's rotation and so not normalised.
        let spline_rotation = timeline.tangents != 0 && bound.track.kind() == Kind::Quaternion;
        if bound.track.default_value() == &DefaultValue::FirstKey && !spline_rotation && timeline.segments == 0 {
            tables.set_default(channel, timeline.rows + column as u32, width(member));
        } else if !tables.measures_from_first_keys || channel >= Channel::Weights(0) {
            tables.push_default(member, storage)?;
        }
        column += width(member);
    }
    Ok(())
}

/// The words of one value.
fn width((_, bound): Member) -> usize {
    store_timeline::width(&bound.track)
}

/// Stores a constant or default value as the kernels want it.
fn push_value(track: &Track, value: &[f32], storage: &mut Additions) -> Result<u32> {
    match track.kind() {
        Kind::Quaternion => storage.push(&normalised(value).as_vec4().to_array()),
        _ => storage.push(value),
    }
}

struct Tables<'a> {
    rig: &'a StoredRig,
    channels: Vec<Word>,
    defaults: Vec<Word>,
    cells: Vec<Word>,
    is_compressed: bool,
    /// Whether it is compressed, and needs no table of its nodes' default values.
    measures_from_first_keys: bool,
}

impl<'a> Tables<'a> {
    fn new(rig: &'a StoredRig, tracks: &BoundTracks) -> Self {
        let of_nodes = || tracks.range(..Channel::Weights(0)).map(|(_, bound)| &bound.track);
        let nodes = if of_nodes().next().is_some() { rig.positions.len() } else { 0 };
        let is_compressed = of_nodes().any(Track::is_compressed);
        let last = tracks.last_key_value().map(|(&channel, bound)| (rig.table_entry(channel), width((channel, bound))));
        let cells = if let Some((TableEntry::Cells(first), width)) = last { first + width } else { 0 };
        Self {
            rig,
            channels: vec![[0; 4]; nodes],
            defaults: vec![[0; 4]; nodes],
            cells: vec![[0; 4]; cells],
            is_compressed,
            measures_from_first_keys: is_compressed
                && of_nodes().all(|track| track.default_value() == &DefaultValue::FirstKey),
        }
    }

    /// Stores the tables and the timelines' headers, and returns their addresses.
    fn store(&self, timelines: &[Timeline], storage: &mut Additions) -> Result<ClipHeader> {
        let (blank, timeline_count) = (self.rig.header.blank, timelines.len() as u32);
        let timelines = if timelines.is_empty() { 0 } else { storage.share(timelines)? };
        Ok(ClipHeader {
            channels: node_table::store_narrow(&self.channels, blank, storage)?,
            defaults: match self.measures_from_first_keys {
                true => timelines | node_table::FIRST_KEYS,
                false => node_table::store(&self.defaults, blank, storage)?,
            },
            timelines,
            timeline_count,
            cells: storage.push(&self.cells)?,
            cell_count: self.cells.len() as u32,
            ..ClipHeader::default()
        })
    }

    fn set_channel(&mut self, channel: Channel, source: u32, column: usize, width: usize) {
        match self.rig.table_entry(channel) {
            TableEntry::Node(position, part) => self.channels[position][part] = source::channel(source, column),
            TableEntry::Cells(first) => {
                (0..width).for_each(|i| self.cells[first + i][0] = source::channel(source, column + i))
            }
        }
    }

    fn set_default(&mut self, channel: Channel, address: u32, width: usize) {
        match self.rig.table_entry(channel) {
            TableEntry::Node(position, part) => self.defaults[position][part] = address,
            TableEntry::Cells(first) => (0..width).for_each(|i| self.cells[first + i][1] = address + i as u32),
        }
    }

    fn push_default(&mut self, member @ (channel, bound): Member, storage: &mut Additions) -> Result<()> {
        let address = push_value(&bound.track, bound.default_value(&self.rig.rig, channel), storage)?;
        self.set_default(channel, address, width(member));
        Ok(())
    }
}

fn group_by_times<'a>(members: impl Iterator<Item = Member<'a>>) -> Vec<Vec<Member<'a>>> {
    let mut groups: Vec<Vec<Member>> = Vec::new();
    // Tracks of one file mostly share their array of times, which saves hashing it again.
    let (mut by_address, mut by_content) = (HashMap::new(), HashMap::new());
    for member in members {
        let track = &member.1.track;
        let (times, form) = (track.times(), (track.interpolation(), track.is_compressed()));
        let group = *by_address.entry((times.as_ptr(), form)).or_insert_with(|| {
            *by_content.entry((bytemuck::cast_slice::<f32, u32>(times), form)).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            })
        });
        groups[group].push(member);
    }
    for index in 0..groups.len() {
        while groups[index][0].1.track.is_compressed() && groups[index].len() > bit_rows::MOST_TRACKS {
            let kept = groups[index].len() - bit_rows::MOST_TRACKS;
            let excess = groups[index].split_off(kept);
            groups.push(excess);
        }
    }
    groups.order_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}
