//! Who is in each slot of a crowd's copy on the GPU.
//!
//! A job takes a slot to have a new occupant when its record's generation changes. The crowd's own generations do not suffice
//! for that: after a rollback it gives the same ones again, to instances that may be quite other ones. So each occupant has
//! the [mark](crate::playback::Crowd::mark) of the upload that first sent it. A crowd whose own last upload is older than that
//! was cloned before then, or is a copy of a crowd that is never uploaded itself. Whoever it has there counts as new, unless
//! the *serial* number of the latest spawn in that row of slots is the same as before. Each new occupant is sent with a
//! generation that its slot has not had, which is the crowd's own as long as nothing is rolled back.

use prefetch_index::prefetch_index;

use crate::RigId;
use crate::playback::Mirrored;
use crate::sampling::records::NONE;

const NOBODY: RigId = RigId(NONE);

/// It lies within one line of the cache.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
struct Seat {
    rig: RigId,
    /// The crowd's generation, and the one that the GPU has.
    generation: u32,
    sent_generation: u32,
    /// The mark of the upload that first sent the occupant.
    since: u64,
    /// Its row's, when it was last sent.
    serial: u64,
}

#[derive(Debug)]
pub(crate) struct Roster {
    seats: Vec<Seat>,
    /// The crowd's slot count at the last upload.
    slot_count: usize,
    /// The slots that an instance left in that upload, and those that one came into. A slot may be in both.
    pub departures: Vec<u32>,
    pub arrivals: Vec<u32>,
}

impl Roster {
    pub fn new(capacity: usize) -> Self {
        let vacant = Seat { rig: NOBODY, generation: 0, sent_generation: 0, since: 0, serial: 0 };
        Self { seats: vec![vacant; capacity], slot_count: 0, departures: Vec::new(), arrivals: Vec::new() }
    }

    /// The same occupants, for larger buffers.
    pub fn with_capacity(&self, capacity: usize) -> Self {
        let mut larger = Self { slot_count: self.slot_count, ..Self::new(capacity) };
        larger.seats[..self.seats.len()].copy_from_slice(&self.seats);
        larger
    }

    /// Starts an upload. A crowd that has been rolled back may have fewer slots than before, and the rest are then vacant.
    pub fn begin(&mut self, slot_count: usize) {
        self.departures.clear();
        self.arrivals.clear();
        for slot in slot_count..self.slot_count {
            self.vacate(slot);
        }
        self.slot_count = slot_count;
    }

    /// Notes a slot that is being sent, and returns the generation to send it with.
    #[inline]
    pub fn note(&mut self, slot: &Mirrored<'_>) -> u32 {
        let index = slot.index as usize;
        prefetch_index(&self.seats, slot.upcoming as usize);
        let before = self.seats[index];
        let looks_the_same = before.rig == slot.rig && before.generation == slot.generation;
        if looks_the_same && (before.since <= slot.earlier_mark || before.serial == slot.serial) {
            self.seats[index].serial = slot.serial;
            return before.sent_generation;
        }
        if !looks_the_same {
            self.vacate(index);
        }
        if slot.rig != NOBODY {
            let sent_generation = slot.generation.max(before.sent_generation.wrapping_add(1));
            self.seats[index] = Seat {
                rig: slot.rig,
                generation: slot.generation,
                sent_generation,
                since: slot.mark,
                serial: slot.serial,
            };
            if !looks_the_same {
                self.arrivals.push(slot.index);
            }
        }
        self.seats[index].sent_generation
    }

    fn vacate(&mut self, slot: usize) {
        if self.seats[slot].rig != NOBODY {
            self.seats[slot].rig = NOBODY;
            self.departures.push(slot as u32);
        }
    }

    /// A slot's rig, which is `NONE` if it is vacant.
    pub fn rig(&self, slot: usize) -> RigId {
        self.seats[slot].rig
    }

    pub fn is_vacant(&self, slot: usize) -> bool {
        self.rig(slot) == NOBODY
    }
}
