//! Where a synchronised group's markers lie in each of its clips.
//!
//! Marker k of every member is the same moment of the gait. A *stretch* runs from one marker to the next, round the
//! loop. Markers lie at offsets of a synchronised clock, which count from the end of the range when it runs backwards.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::Bank;
use crate::error::{Place, Result, ensure, error};
use crate::playback::clock::{Clock, PHASE};
use crate::playback::{Looping, Play};
use crate::sorting::Order;

/// Each member's markers as forward offsets, in the order of the first member's.
#[derive(Debug)]
pub(crate) struct Markers(Vec<Vec<u64>>);

/// A marker as it is found in one clip. They sort by time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    offset: u64,
    /// The index of its name.
    name: usize,
}

impl Markers {
    const MOST: usize = 64;

    /// Finds the events with these names in each member, and matches them up with those of the *model*, which is the
    /// first member that has any. A member with none takes the model's.
    pub fn new(bank: &Bank, members: &[Play], names: &[String]) -> Result<Self> {
        let found: Vec<Vec<Found>> = members.iter().map(|play| find(bank, play, names)).collect::<Result<_>>()?;
        for name in names {
            let is_used = found.iter().flatten().any(|marker| names[marker.name] == *name);
            ensure!(is_used, UnknownMarker, "no synchronised clip has the marker {name:?}");
        }
        let model = found.iter().position(|markers| !markers.is_empty()).unwrap_or_default();
        let spelled = |markers: &[Found]| markers.iter().map(|marker| &names[marker.name]).collect::<Vec<_>>();
        let mut offsets = Vec::new();
        for (play, own) in members.iter().zip(&found) {
            let own = if own.is_empty() { &found[model] } else { own };
            let Some(matched) = match_up(own, &found[model]) else {
                let place = Place::clip(bank.clip(play.clip)?.name());
                let other = bank.clip(members[model].clip)?.name();
                let (has, needs) = (spelled(own), spelled(&found[model]));
                return Err(
                    error!(CannotSynchronise at place, "it has the markers {has:?}, but clip {other:?} has {needs:?}"),
                );
            };
            offsets.push(matched);
        }
        Ok(Self(offsets))
    }

    /// Finds markers among the events that several members have, if any can be.
    ///
    /// Not all of those need go together: their counts or their order may differ between the members. So a set is grown
    /// from one name, by adding each other that leaves it matching. That is tried from each name that the best set so far
    /// lacks, and the largest set wins.
    pub fn shared(bank: &Bank, members: &[Play]) -> Result<Option<Self>> {
        let candidates = shared_names(bank, members)?;
        let mut best = Vec::new();
        for seed in &candidates {
            if best.contains(seed) {
                continue;
            }
            let mut names = Vec::new();
            for name in std::iter::once(seed).chain(candidates.iter().filter(|&name| name != seed)) {
                names.push(name.clone());
                if Self::new(bank, members, &names).is_err() {
                    names.pop();
                }
            }
            if names.len() > best.len() {
                best = names;
            }
        }
        if best.is_empty() { Ok(None) } else { Self::new(bank, members, &best).map(Some) }
    }

    /// Whether each marker lies at one phase in all members, but for the rounding of their times.
    pub fn are_at_like_phases(&self) -> bool {
        /// About a millionth of a cycle, which is several steps of an f32.
        const ROUNDING: u64 = PHASE >> 20;
        let is_like_first = |own: &Vec<u64>| own.iter().zip(&self.0[0]).all(|(&a, &b)| apart(a, b) <= ROUNDING);
        self.0.iter().all(is_like_first)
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
        let before = self.after(marker, !backward);
        ahead(self.offset(member, before, backward), self.offset(member, marker, backward))
    }

    /// The marker that follows another.
    pub fn after(&self, marker: usize, backward: bool) -> usize {
        (if backward { marker + self.count() - 1 } else { marker + 1 }) % self.count()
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

/// The distance between two offsets, the shorter way round the loop.
fn apart(one: u64, other: u64) -> u64 {
    let distance = one.abs_diff(other);
    distance.min(PHASE - distance)
}

/// The names of the events that several members play, with those that most play first.
fn shared_names(bank: &Bank, members: &[Play]) -> Result<Vec<String>> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for play in members {
        let events = Clock::new(bank, play, 0)?.played_events(bank);
        for name in events.iter().map(|event| event.name()).collect::<BTreeSet<_>>() {
            *counts.entry(name).or_default() += 1;
        }
    }
    let mut shared: Vec<_> = counts.into_iter().filter(|&(_, count)| count > 1).collect();
    shared.order_by_key(|&(_, count)| Reverse(count));
    Ok(shared.into_iter().take(Markers::MOST).map(|(name, _)| name.into()).collect())
}

/// One clip's markers, in order of time.
fn find(bank: &Bank, play: &Play, names: &[String]) -> Result<Vec<Found>> {
    let clip = bank.clip(play.clip)?;
    let clock = Clock::new(bank, play, 0)?;
    let place = || Place::clip(clip.name());
    let repeats = play.looping == Looping::Repeat;
    ensure!(repeats, CannotSynchronise at place(), "it has markers, so it must repeat for ever");
    let mut found = Vec::new();
    for event in clock.played_events(bank) {
        if let Some(name) = names.iter().position(|name| name == event.name()) {
            found.push(Found { offset: clock.phase_offset(event.time()) % PHASE, name });
        }
    }
    // A loop may have the same marker at its start and its end.
    found.sort_unstable();
    found.dedup();
    let count = found.len();
    ensure!(count <= Markers::MOST, Limit at place(), "it has {count} markers, and the limit is {}", Markers::MOST);
    let are_apart = found.windows(2).all(|pair| pair[0].offset != pair[1].offset);
    ensure!(are_apart, CannotSynchronise at place(), "it has two markers at the same time");
    Ok(found)
}

/// A clip's offsets, rotated so that their names are those of `model`. Of several ways, it is the nearest in phase.
fn match_up(own: &[Found], model: &[Found]) -> Option<Vec<u64>> {
    let rotated = |first: usize| own[first..].iter().chain(&own[..first]);
    let fits = |&first: &usize| rotated(first).map(|marker| marker.name).eq(model.iter().map(|marker| marker.name));
    let distance = |&first: &usize| apart(own[first].offset, model[0].offset);
    let first = (0..own.len()).filter(fits).min_by_key(distance)?;
    Some(rotated(first).map(|marker| marker.offset).collect())
}
