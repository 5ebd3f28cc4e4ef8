//! One instance's cache line, and fetching it before it is needed.

use prefetch_index::prefetch_index;

use crate::RigId;
use crate::playback::ParameterKey;
use crate::playback::instance::Playing;
use crate::sampling::records::NONE;

/// One cache line.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(super) struct Slot {
    pub playing: Playing,
    /// `NONE` while it is vacant.
    pub rig: RigId,
    pub generation: u32,
}

const _: () = assert!(size_of::<Slot>() == align_of::<Slot>());

impl Slot {
    pub const VACANT: Self = Self { playing: Playing::NOTHING, rig: RigId(NONE), generation: 0 };

    #[inline]
    pub fn is_vacant(&self) -> bool {
        self.rig.0 == NONE
    }

    /// The index of a parameter in the tree that it plays, if there is one.
    #[inline]
    pub fn parameter_index(&self, parameter: ParameterKey<'_>) -> Option<usize> {
        self.playing.tree()?.parameter_index(parameter)
    }
}

/// Slots are fetched this many at a time. Most of a miss is finding its page, and only fetches that come close together
/// do that side by side.
const BURST: usize = 8;
/// The rest of an instance is fetched this many slots ahead, one instance at a time: a processor drops fetches when it
/// has too many.
const LEAD: usize = 6;

/// For a loop over a list of slots, which is now at `position`. Starts fetching what later passes need: first the
/// slots, and then what they point to. `slot_at` gives the slot at a position of the list, if there is one.
#[inline(always)]
pub(super) fn fetch_ahead<'a>(position: usize, slot_at: impl Fn(usize) -> Option<&'a Slot>) {
    if position.is_multiple_of(BURST) {
        for later in position + 3 * BURST..position + 4 * BURST {
            if let Some(slot) = slot_at(later) {
                prefetch_index(std::slice::from_ref(slot), 0);
            }
        }
        for later in position + 2 * BURST..position + 3 * BURST {
            if let Some(slot) = slot_at(later) {
                slot.playing.prefetch_first_line();
            }
        }
    }
    if let Some(slot) = slot_at(position + LEAD) {
        slot.playing.prefetch();
    }
}
