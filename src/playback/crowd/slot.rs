//! One instance: a single clip or a tree in lockstep is kept in place, and anything else in a mix.

use prefetch_index::prefetch_index;

use crate::error::{Result, error};
use crate::playback::Parameter;
use crate::playback::clock::Clock;
use crate::playback::clock::tempo::Tempo;
use crate::playback::instance::lockstep::Lockstep;
use crate::playback::instance::mix::Mix;
use crate::playback::leaf::Leaf;
use crate::playback::leaf::moment::Moment;
use crate::playback::tree::compiled::CompiledTree;
use crate::sampling::records::NONE;
use crate::{Bank, RigId};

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

#[derive(Clone, Debug)]
pub(super) enum Playing {
    /// Its clock's epoch is when it was last changed, and its time stands there while it is paused.
    Clip {
        clock: Clock,
        speed: f32,
        is_paused: bool,
    },
    Lockstep(Lockstep),
    Mix(Box<Mix>),
}

impl Slot {
    pub const VACANT: Self = Self { playing: Playing::NOTHING, rig: RigId(NONE), generation: 0 };

    #[inline]
    pub fn is_vacant(&self) -> bool {
        self.rig.0 == NONE
    }

    #[inline]
    pub fn mix(&self) -> Option<&Mix> {
        match &self.playing {
            Playing::Mix(mix) => Some(mix),
            _ => None,
        }
    }

    #[inline]
    fn tree(&self) -> Option<&CompiledTree> {
        match &self.playing {
            Playing::Lockstep(lockstep) => Some(&lockstep.tree),
            Playing::Mix(mix) => mix.tree.as_deref(),
            Playing::Clip { .. } => None,
        }
    }

    /// The index of a parameter of its tree, from its handle.
    #[inline]
    pub fn index_of(&self, parameter: Parameter) -> Option<usize> {
        self.tree()?.hashes.iter().position(|&hash| hash == parameter.0)
    }

    /// The same from its name.
    #[inline]
    pub fn find_parameter(&self, name: &str) -> Result<usize> {
        let missing = || error!(NotFound, "no parameter {name:?}: the instance is not playing a blend tree");
        self.tree().ok_or_else(missing)?.index(name)
    }

    #[inline]
    pub fn prefetch_mix(&self) {
        self.mix().into_iter().for_each(Mix::prefetch);
    }

    pub fn tempo(&self) -> Tempo {
        match &self.playing {
            Playing::Mix(mix) => *mix.tempo(),
            Playing::Clip { clock, is_paused: true, .. } => Tempo::paused_at(clock.epoch),
            Playing::Clip { .. } | Playing::Lockstep(_) => Tempo::IN_STEP,
        }
    }

    /// Calls `read` with what it is playing at one of the crowd's instants.
    #[inline]
    pub fn read<T>(&self, instant: u64, read: impl FnOnce(Moment<'_>) -> T) -> T {
        match &self.playing {
            Playing::Mix(mix) => read(mix.moment(mix.own_time(instant))),
            Playing::Lockstep(lockstep) => {
                lockstep.with_leaves(|leaves| read(Moment { leaves, now: instant, piece: None }))
            }
            &Playing::Clip { clock, is_paused, .. } => {
                let now = if is_paused { clock.epoch } else { instant };
                read(Moment { leaves: &[Leaf::alone(clock)], now, piece: None })
            }
        }
    }

    /// Makes `draft` a copy of it.
    pub fn copy_to(&self, draft: &mut Mix) {
        match &self.playing {
            Playing::Mix(mix) => draft.copy_from(mix),
            Playing::Lockstep(lockstep) => lockstep.expand(draft),
            &Playing::Clip { clock, speed, is_paused } => draft.set_alone(clock, speed, is_paused),
        }
    }

    /// The first instant after `instant` at which it needs attention.
    #[inline]
    pub fn next_due(&mut self, bank: &Bank, instant: u64) -> Option<u64> {
        match &mut self.playing {
            Playing::Mix(mix) => mix.next_due(bank, mix.own_time(instant)),
            Playing::Lockstep(lockstep) => lockstep.next_due(instant),
            Playing::Clip { is_paused: true, .. } => None,
            Playing::Clip { clock, .. } => clock.next_due(&bank.0.infos[clock.clip.index()].events, instant),
        }
    }
}

impl Playing {
    pub const NOTHING: Self = Self::Clip { clock: Clock::IDLE, speed: 0.0, is_paused: true };

    /// The form that a mix has without a box, if it has one.
    #[inline]
    pub fn in_place(mix: &Mix, bank: &Bank) -> Option<Self> {
        let clip = mix.as_alone().map(|(clock, is_paused)| Self::Clip { clock, speed: mix.speed, is_paused });
        clip.or_else(|| Lockstep::of(mix, bank).map(Self::Lockstep))
    }
}

/// Mixes that are not in use, so that a crowd allocates nothing once it has blended as much before.
#[derive(Debug, Default)]
pub(super) struct Spares {
    #[expect(clippy::vec_box, reason = "the boxes themselves are what is kept")]
    mixes: Vec<Box<Mix>>,
    made: usize,
}

impl Spares {
    pub fn take(&mut self) -> Box<Mix> {
        self.mixes.pop().unwrap_or_else(|| {
            self.made += 1;
            self.mixes.reserve(self.made);
            Box::default()
        })
    }

    /// Sets what a slot plays, and keeps any mix that it had.
    pub fn replace(&mut self, slot: &mut Slot, playing: Playing) {
        if let Playing::Mix(mut mix) = std::mem::replace(&mut slot.playing, playing) {
            mix.clear();
            self.mixes.push(mix);
        }
    }
}

/// A copy of a crowd has no use for another's spares.
impl Clone for Spares {
    fn clone(&self) -> Self {
        Self { mixes: Vec::new(), made: self.made - self.mixes.len() }
    }
}

/// Slots are fetched this many at a time. Most of a miss is finding its page, and only fetches that come close together
/// do that side by side.
const BURST: usize = 8;
/// The rest of a mix is fetched this many turns ahead, one mix a turn: a processor drops fetches when it has too many.
const LEAD: usize = 6;

/// Starts fetching what is needed some turns after this one: slots, and then the mixes that they point to. `slot_at`
/// gives the slot of a turn, if there is one.
#[inline(always)]
pub(super) fn fetch_ahead<'a>(turn: usize, slot_at: impl Fn(usize) -> Option<&'a Slot>) {
    if turn.is_multiple_of(BURST) {
        let burst = |number: usize| (turn + number * BURST..turn + (number + 1) * BURST).filter_map(&slot_at);
        burst(3).for_each(|slot| prefetch_index(std::slice::from_ref(slot), 0));
        burst(2).filter_map(Slot::mix).for_each(|mix| prefetch_index(std::slice::from_ref(mix), 0));
    }
    slot_at(turn + LEAD).into_iter().for_each(Slot::prefetch_mix);
}
