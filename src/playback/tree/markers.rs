//! Where a synchronised group's markers lie in each of its clips.
//!
//! Marker k of every member is the same moment of the gait. A *stretch* runs from one marker to the next, round the
//! loop. Markers lie at offsets of a synchronised clock, which count from the end of the range when it runs backwards.

use crate::Bank;
use crate::error::{Result, ensure, error};
use crate::playback::clock::{Clock, PHASE};
use crate::playback::{Looping, Play};

/// Each member's markers as forward offsets, in the order of the first member's.
#[derive(Debug)]
pub(crate) struct Markers(Vec<Vec<u64>>);

/// One clip's markers in order of time, each with the index of its name.
type Found = Vec<(u64, usize)>;

impl Markers {
    pub const MOST: usize = 64;

    pub fn new(bank: &Bank, members: &[Play], names: &[String]) -> Result<Self> {
        let found: Vec<Found> = members.iter().map(|play| find(bank, play, names)).collect::<Result<_>>()?;
        let is_used = |name: usize| found.iter().flatten().any(|marker| marker.1 == name);
        if let Some(name) = (0..names.len()).find(|&name| !is_used(name) && !names[..name].contains(&names[name])) {
            return Err(error!(NotFound, "no synchronised clip has the marker {:?}", names[name]));
        }
        let model = found.iter().position(|markers| !markers.is_empty()).unwrap_or_default();
        let spelled = |markers: &Found| markers.iter().map(|marker| &names[marker.1]).collect::<Vec<_>>();
        let mut offsets = Vec::new();
        for (play, own) in members.iter().zip(&found) {
            let Some(matched) = match_up(if own.is_empty() { &found[model] } else { own }, &found[model]) else {
                let (name, other) = (bank.clip(play.clip)?.name(), bank.clip(members[model].clip)?.name());
                let (has, needs) = (spelled(own), spelled(&found[model]));
                return Err(error!(Invalid, "clip {name:?} has the markers {has:?}, but clip {other:?} has {needs:?}"));
            };
            offsets.push(matched);
        }
        Ok(Self(offsets))
    }

    pub fn count(&self) -> usize {
        self.0[0].len()
    }

    /// Where a member's marker lies.
    pub fn offset(&self, member: usize, marker: usize, backward: bool) -> u64 {
        let forward = self.0[member][marker];
        if backward { (PHASE - forward) % PHASE } else { forward }
    }

    /// The length of a member's stretch that ends at a marker.
    pub fn stretch(&self, member: usize, marker: usize, backward: bool) -> u64 {
        let before = if backward { marker + 1 } else { marker + self.count() - 1 } % self.count();
        ahead(self.offset(member, before, backward), self.offset(member, marker, backward))
    }

    /// The marker that a member comes to next from an offset, and how far off it is.
    pub fn next(&self, member: usize, offset: u64, backward: bool) -> (usize, u64) {
        let distances = (0..self.count()).map(|marker| (marker, ahead(offset, self.offset(member, marker, backward))));
        distances.min_by_key(|&(_, distance)| distance).unwrap_or((0, PHASE))
    }
}

/// How far on round the loop `to` is from `from`: a whole loop if they are the same.
pub(crate) fn ahead(from: u64, to: u64) -> u64 {
    PHASE - (from + PHASE - to) % PHASE
}

fn find(bank: &Bank, play: &Play, names: &[String]) -> Result<Found> {
    let (clip, clock) = (bank.clip(play.clip)?, Clock::new(bank, play, 0)?);
    let name = clip.name();
    ensure!(play.looping == Looping::Repeat, Invalid, "clip {name:?} has markers to keep, so it must repeat for ever");
    let played = clip.events().iter().filter(|event| (clock.start..=clock.end).contains(&event.time()));
    let marker = |event: &crate::Event| {
        let index = names.iter().position(|name| name == event.name())?;
        Some((clock.phase_offset(event.time()) % PHASE, index))
    };
    let mut found: Found = played.filter_map(marker).collect();
    // A loop may have the same marker at its start and its end.
    found.sort_unstable();
    found.dedup();
    let (count, most) = (found.len(), Markers::MOST);
    ensure!(count <= most, Limit, "clip {name:?} has {count} markers, and the limit is {most}");
    let are_apart = found.windows(2).all(|pair| pair[0].0 != pair[1].0);
    ensure!(are_apart, Invalid, "clip {name:?} has two markers at the same time");
    Ok(found)
}

/// A clip's offsets, rotated so that their names are those of `model`. Of several ways, it is the nearest in phase.
fn match_up(own: &Found, model: &Found) -> Option<Vec<u64>> {
    let rotated = |first: usize| own[first..].iter().chain(&own[..first]);
    let fits = |&first: &usize| rotated(first).map(|marker| marker.1).eq(model.iter().map(|marker| marker.1));
    let distance = |&first: &usize| {
        let apart = own[first].0.abs_diff(model[0].0);
        apart.min(PHASE - apart)
    };
    let first = (0..own.len()).filter(fits).min_by_key(distance)?;
    Some(rotated(first).map(|marker| marker.0).collect())
}
