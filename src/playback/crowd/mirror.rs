//! Bringing a GPU's copy of the crowd up to date.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::shard::Shard;
use super::slot::fetch_ahead;
use super::{Crowd, InstanceId};
use crate::RigId;
use crate::error::Result;
use crate::playback::clock::tempo::Tempo;
use crate::playback::goals::HeldGoals;
use crate::playback::leaf::moment::Moment;
use crate::playback::slot_set::{ROW, SHARD};

/// How many sends ahead a slot is announced.
const SENDS_AHEAD: usize = 8;

/// One slot, as a copy of the crowd needs it.
pub(crate) struct Mirrored<'a> {
    pub index: u32,
    /// `NONE` if the slot is vacant, and the rest then means nothing.
    pub rig: RigId,
    pub generation: u32,
    pub level: u8,
    pub goal_count: u8,
    pub moment: Moment<'a>,
    pub tempo: Tempo,
    /// The crowd's [mark](Crowd::mark) before it was mirrored this time, and after.
    pub earlier_mark: u64,
    pub mark: u64,
    /// The number of the latest spawn in its row of slots.
    pub serial: u64,
    /// A slot that will be sent soon. Changed slots lie too far apart for the processor to fetch what a copy keeps for them.
    pub upcoming: u32,
}

impl Crowd {
    pub(crate) fn reservations(&self) -> Vec<(RigId, std::ops::Range<usize>)> {
        self.vacancies.reservations()
    }

    /// Each row of its slots, with the number of the latest spawn there.
    pub(crate) fn latest_spawns(&self) -> impl Iterator<Item = (Range<usize>, u64)> {
        let row =
            |first: usize| (first..self.slot_count.min(first + ROW), self.shards[first / SHARD].serial(first % SHARD));
        (0..self.slot_count).step_by(ROW).map(row)
    }

    /// Refuses a stale handle.
    pub(crate) fn check_handle(&self, id: InstanceId) -> Result<()> {
        self.slot(id).map(drop)
    }

    /// The generation of a slot's latest occupant.
    pub(crate) fn generation_at(&self, slot: usize) -> u32 {
        self.shards[slot / SHARD].slots[slot % SHARD].generation
    }

    /// A number that it got when it was last mirrored, or 0. Each is greater than all that any crowd got before.
    pub(crate) fn mark(&self) -> u64 {
        self.mirrored
    }

    /// If it has had or expects goals: the transforms of the poses that it has now, and of those that it expects.
    pub(crate) fn pose_transforms(&self) -> Option<[usize; 2]> {
        let expected = self.reserved_poses?.saturating_mul(self.bank.slot_size().nodes);
        Some([self.shards.iter().flat_map(|shard| shard.goals.poses(self.now)).map(|(_, count)| count).sum(), expected])
    }

    /// Gives `send` the goals of each slot that a copy with this mark lacks. If one of those has a pose, so are all that have. It comes
    /// before [`mirror`](Self::mirror).
    pub(crate) fn mirror_goals(&mut self, mark: Option<u64>, mut send: impl FnMut(usize, &HeldGoals)) {
        let is_current = mark == Some(self.mirrored);
        let lacks_a_pose = |shard: &Shard| shard.goals.poses(self.now).any(|(index, _)| shard.goals.is_unsent(index));
        let needs_more = !is_current || self.shards.iter().any(lacks_a_pose);
        for (shard, first) in self.shards.iter_mut().zip((0..).step_by(SHARD)) {
            if needs_more {
                shard.goals.resend(is_current);
            }
            shard.goals.send(self.now, &mut shard.changed, |index, held| send(first + index, held));
        }
    }

    /// Gives `send` the slots that a copy lacks, and returns the copy's new mark. A copy that is new, or was not
    /// the last to be updated, gets everything.
    #[inline]
    pub(crate) fn mirror(&mut self, mark: Option<u64>, mut send: impl FnMut(&Mirrored<'_>)) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let earlier_mark = std::mem::replace(&mut self.mirrored, NEXT.fetch_add(1, Ordering::Relaxed));
        let mut indices = SmallVec::<[u16; SHARD]>::new();
        for (shard, first) in self.shards.iter_mut().zip((0..).step_by(SHARD)) {
            indices.clear();
            if mark == Some(earlier_mark) {
                for index in shard.changed.iter() {
                    indices.push(index as u16);
                }
            } else {
                indices.extend(0..shard.slots.len() as u16);
            }
            send_slots(shard, first, &indices, self.now, [earlier_mark, self.mirrored], &mut send);
            shard.changed.clear();
        }
        self.mirrored
    }
}

#[inline]
fn send_slots(
    shard: &Shard,
    first: usize,
    indices: &[u16],
    now: u64,
    [earlier_mark, mark]: [u64; 2],
    send: &mut impl FnMut(&Mirrored<'_>),
) {
    for (position, &index) in indices.iter().enumerate() {
        fetch_ahead(position, |later| shard.slots.get(usize::from(*indices.get(later)?)));
        let index = usize::from(index);
        // The next shard's slots are not known yet, so one of its first is a guess.
        let ahead = position + SENDS_AHEAD;
        let upcoming = indices.get(ahead).map_or_else(|| SHARD + 2 * (ahead - indices.len()), |&later| later.into());
        let slot = &shard.slots[index];
        let level = shard.level(index) as u8;
        let tempo = slot.playing.tempo();
        slot.playing.read(now, |moment| {
            send(&Mirrored {
                index: (first + index) as u32,
                rig: slot.rig,
                generation: slot.generation,
                level,
                goal_count: shard.goals.get(index).record_count(now) as u8,
                moment,
                tempo,
                earlier_mark,
                mark,
                serial: shard.serial(index),
                upcoming: (first + upcoming) as u32,
            });
        });
    }
}
