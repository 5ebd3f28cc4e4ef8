//! The goals of one shard, by the index of a slot in it. A shard whose instances have never had one keeps no table.

use super::HeldGoals;
use crate::playback::slot_set::SlotSet;

#[derive(Clone, Debug, Default)]
pub(crate) struct GoalTable(Option<Box<Table>>);

#[derive(Clone, Debug)]
struct Table {
    all: Vec<HeldGoals>,
    /// The slots that have changed since a GPU's copy got them, or were fading then.
    unsent: SlotSet,
    /// Every slot with a pose, and maybe some that had one.
    posed: SlotSet,
    /// The count of records that a GPU's copy has for each slot.
    #[cfg(gpu)]
    sent_counts: Vec<u8>,
}

impl GoalTable {
    #[inline]
    pub fn get(&self, index: usize) -> &HeldGoals {
        self.0.as_ref().and_then(|table| table.all.get(index)).unwrap_or(HeldGoals::NONE)
    }

    pub fn change(&mut self, index: usize, change: impl FnOnce(&mut HeldGoals)) {
        let table = self.0.get_or_insert_with(|| {
            Box::new(Table {
                all: Vec::new(),
                unsent: SlotSet::EMPTY,
                posed: SlotSet::EMPTY,
                #[cfg(gpu)]
                sent_counts: Vec::new(),
            })
        });
        if index >= table.all.len() {
            table.all.resize_with(index + 1, HeldGoals::default);
        }
        change(&mut table.all[index]);
        table.unsent.insert(index);
        if table.all[index].pose.is_some() {
            table.posed.insert(index);
        }
    }

    pub fn clear(&mut self, index: usize) {
        let held = self.get(index);
        if !held.goals.is_empty() || held.pose.is_some() {
            self.change(index, HeldGoals::clear);
        }
    }
}

#[cfg(gpu)]
impl GoalTable {
    /// Each slot with a pose, and the number of its transforms.
    pub fn poses(&self, now: u64) -> impl Iterator<Item = (usize, usize)> {
        let posed = self.0.iter().flat_map(|table| table.posed.iter());
        posed.filter_map(move |index| Some((index, self.get(index).pose(now)?.0.len())))
    }

    pub fn is_unsent(&self, index: usize) -> bool {
        self.0.as_ref().is_some_and(|table| table.unsent.contains(index))
    }

    /// Has every slot sent again, or every one with a pose.
    pub fn resend(&mut self, only_posed: bool) {
        let Some(Table { all, unsent, posed, .. }) = self.0.as_deref_mut() else { return };
        if only_posed {
            posed.iter().for_each(|index| unsent.insert(index));
        } else {
            (0..all.len()).for_each(|index| unsent.insert(index));
        }
    }

    /// Gives `send` each slot that a copy lacks. Those whose count of records is another now go into `recounted`.
    pub fn send(&mut self, now: u64, recounted: &mut SlotSet, mut send: impl FnMut(usize, &HeldGoals)) {
        let Some(table) = self.0.as_deref_mut() else { return };
        table.sent_counts.resize(table.all.len(), 0);
        for index in std::mem::replace(&mut table.unsent, SlotSet::EMPTY).iter() {
            let held = &table.all[index];
            send(index, held);
            let count = held.record_count(now) as u8;
            if std::mem::replace(&mut table.sent_counts[index], count) != count {
                recounted.insert(index);
            }
            if held.is_fading(now) {
                table.unsent.insert(index);
            }
            if held.pose(now).is_none() {
                table.posed.remove(index);
            }
        }
    }
}
