//! The root motion that changed instances had before their changes.
//!
//! Root motion is worked out from the clocks when it is asked for. A change rewrites the clocks, so the motion from the
//! start of the step up to the change is first *logged*. An instance's motion in the last step is then what was logged,
//! followed by what its clocks give since the change. Each step starts with an empty log.

use prefetch_index::prefetch_index;

use super::lockstep::Course;
use crate::playback::root_motion::Travel;
use crate::playback::slot_set::SlotSet;

#[derive(Clone, Copy, Debug)]
pub(super) enum Logged {
    /// The parts of a [`Travel`], without its padding.
    Travel { rotation: [f32; 4], translation: [f32; 3] },
    /// An instance in lockstep has only been steered, and went through the whole step on this course. Its motion is
    /// worked out if anyone asks.
    Course(Course),
}

impl From<Travel> for Logged {
    #[inline]
    fn from(Travel { rotation, translation }: Travel) -> Self {
        Self::Travel { rotation, translation }
    }
}

/// The log of one shard, by the index of a slot in it.
#[derive(Clone, Debug)]
pub(crate) struct TravelLog {
    entries: Vec<Logged>,
    /// The entries that belong to this step.
    is_logged: SlotSet,
}

impl TravelLog {
    pub fn new() -> Self {
        Self { entries: Vec::new(), is_logged: SlotSet::EMPTY }
    }

    pub fn grow(&mut self, capacity: usize) {
        self.entries.reserve_exact(capacity - self.entries.len());
        self.entries.resize(capacity, Travel::NONE.into());
    }

    #[inline]
    pub fn clear(&mut self) {
        self.is_logged.clear();
    }

    pub fn remove(&mut self, index: usize) {
        self.is_logged.remove(index);
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        prefetch_index(&self.entries, index);
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> Option<&Logged> {
        if self.is_logged.contains(index) { Some(&self.entries[index]) } else { None }
    }

    #[inline]
    pub(super) fn set(&mut self, index: usize, logged: Logged) {
        self.entries[index] = logged;
        self.is_logged.insert(index);
    }
}
