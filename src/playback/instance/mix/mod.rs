//! All that one instance is playing: what it fades from, its motion, and its overlays.
//!
//! A mix is a list of [leaves](Leaf), in that order. The motion's are the *current* ones. A mix can hold anything that
//! an instance plays, so every change is written for it. A change ends with [`Mix::settle`].
//!
//! Every time here is in the instance's [own time](crate::playback::clock::tempo), except those called `instant`.

mod beat;
mod changes;
mod cues;
mod ease;
mod extras;
mod follow;
mod leap;
mod matching;
mod motion;
mod overlays;
mod pace;
mod parameters;
mod phase;
mod saved;
mod substitute;
mod time_scale;

use std::ops::Range;
use std::sync::Arc;

use beat::Beat;
use extras::OnDemand;
use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use super::step::Step;
use crate::Instance;
use crate::error::{Result, ensure};
use crate::playback::clock::Clock;
use crate::playback::clock::tempo::Tempo;
use crate::playback::fade::Ramp;
use crate::playback::leaf::moment::Moment;
use crate::playback::leaf::piece::Piece;
use crate::playback::leaf::{Leaf, Role};
use crate::playback::root_motion::Travel;
use crate::playback::tree::compiled::{CompiledTree, Parameters};

/// A blend of two clips is one piece of memory, and its fields stay in order so that prefetching can count from the
/// first.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct Mix {
    /// When it was last changed. What it played before then can no longer be told from it.
    pub since: u64,
    /// The current motion's tree. Its leaves are the current ones, in order.
    pub tree: Option<Arc<CompiledTree>>,
    /// The values that the tree's parameters have, or are being eased to.
    pub parameters: Parameters,
    /// A bit for each of those that has been given a value. The others are 0 for want of one.
    pub given: u16,
    /// Of the motion as a whole.
    pub speed: f32,
    extras: OnDemand,
    pub leaves: SmallVec<[Leaf; 2]>,
}

impl Mix {
    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.leaves.clear();
        self.tree = None;
        self.extras.release();
    }

    /// Makes it one clip, which if it is paused has been since its epoch.
    pub fn set_alone(&mut self, clock: Clock, speed: f32, is_paused: bool) {
        self.clear();
        self.leaves.push(Leaf::alone(clock));
        self.speed = speed;
        self.since = clock.epoch;
        if is_paused {
            self.extras.claim().tempo = Tempo::paused_at(clock.epoch);
        }
    }

    /// Its clock and whether it is paused, if [`set_alone`](Self::set_alone) could make it from those.
    #[inline]
    pub fn as_alone(&self) -> Option<(Clock, bool)> {
        let ([only], None) = (&self.leaves[..], &self.tree) else { return None };
        let is_paused = match self.extras.get() {
            None => false,
            Some(extras) if extras.tempo.is_paused && extras.tempo.scale == 1.0 && !extras.has_plans() => true,
            Some(_) => return None,
        };
        let mut clock = only.clock;
        clock.rebase(self.since);
        Some((clock, is_paused))
    }

    /// Starts fetching it, as far as its second leaf.
    #[inline(always)]
    pub fn prefetch(&self) {
        const CACHE_LINE: usize = 64;
        // An index past the end is only a hint, which is never read.
        let words = std::slice::from_ref(&self.since);
        let count = size_of::<Self>() / size_of::<u64>();
        for word in (0..count).step_by(CACHE_LINE / size_of::<u64>()) {
            prefetch_index(words, word);
        }
        prefetch_index(words, count - 1);
    }

    /// Like `clone_from`, which a derived `Clone` would do by allocating.
    pub fn copy_from(&mut self, other: &Self) {
        self.leaves.clear();
        self.leaves.extend_from_slice(&other.leaves);
        self.parameters.clear();
        self.parameters.extend_from_slice(&other.parameters);
        self.given = other.given;
        self.tree = other.tree.clone();
        self.speed = other.speed;
        self.since = other.since;
        self.extras.copy_from(&other.extras);
    }

    #[inline]
    pub fn has_extras(&self) -> bool {
        self.extras.get().is_some()
    }

    #[inline]
    pub fn tempo(&self) -> &Tempo {
        self.extras.get().map_or(&Tempo::IN_STEP, |extras| &extras.tempo)
    }

    /// Its own time at one of the crowd's instants.
    #[inline]
    pub fn own_time(&self, instant: u64) -> u64 {
        self.extras.get().map_or(instant, |extras| extras.tempo.own_time(instant))
    }

    #[inline]
    fn piece(&self) -> Option<&Piece> {
        self.extras.get()?.eases.piece.as_ref()
    }

    #[inline]
    pub fn moment(&self, now: u64) -> Moment<'_> {
        Moment { leaves: &self.leaves, now, piece: self.piece() }
    }

    #[inline]
    fn beats(&self) -> &[Beat] {
        self.extras.get().map_or(&[], |extras| &extras.beats)
    }

    /// Its root motion from [`travel_start`](Self::travel_start) until a time within the step, if that is later.
    #[inline(always)]
    pub fn travel(&self, step: Step<'_>, until: u64) -> Option<Travel> {
        let from = self.travel_start(step);
        if from >= until {
            return None;
        }
        if self.has_extras()
            && let Some(travel) = self.leap_travel(step.bank, until)
        {
            return Some(travel.into());
        }
        Some(Travel::of(&self.moment(until), step.bank, self.since, from))
    }

    /// The start of the step, or its last change if that came later.
    #[inline(always)]
    pub fn travel_start(&self, step: Step<'_>) -> u64 {
        self.own_time(step.start).max(self.since)
    }

    #[inline]
    fn current_range(&self) -> Range<usize> {
        let start = self.leaves.iter().take_while(|leaf| leaf.role < Role::Current).count();
        start..start + self.tree.as_ref().map_or(1, |tree| tree.leaves.len())
    }

    fn current(&mut self) -> &mut [Leaf] {
        let range = self.current_range();
        &mut self.leaves[range]
    }

    fn insert(&mut self, leaf: Leaf) {
        self.leaves.insert(self.leaves.partition_point(|other| other.role <= leaf.role), leaf);
    }

    /// Checks that nothing it plays or has queued could need too many layers.
    pub fn check_layers(&self) -> Result<()> {
        let queued = self.extras.get().into_iter().flat_map(|extras| &extras.queue);
        let present = self.tree.as_ref().map_or(1, |tree| tree.most_layers);
        self.check_room_for(queued.map(|(motion, _)| motion.most_layers()).fold(present, usize::max), [].into_iter())
    }

    /// Checks that there is room for a motion of so many layers, and for its overlays but for those on some channels.
    pub fn check_room_for(&self, layers: usize, but_for: impl Iterator<Item = u8> + Clone) -> Result<()> {
        let counted = self.overlays().filter(|&(channel, _)| but_for.clone().all(|other| other != channel));
        let needed = layers + counted.count();
        let most = Instance::MAX_LAYERS;
        ensure!(
            needed <= most,
            TooManyLayers,
            "the motion and its overlays could need {needed} layers, and the limit is {most}"
        );
        Ok(())
    }

    /// Drops the leaves that had faded out by `now`.
    #[inline]
    pub fn drop_spent(&mut self, now: u64) {
        if self.leaves.iter().any(|leaf| leaf.is_leaving() && !leaf.is_active(now)) {
            self.leaves.retain(|leaf| !leaf.is_leaving() || leaf.is_active(now));
        }
    }

    /// Ends any change: drops what has faded out, and as much more as the limit on layers asks.
    pub fn settle(&mut self, now: u64) {
        self.drop_spent(now);
        while self.leaves.iter().filter(|leaf| leaf.is_active(now)).count() > Instance::MAX_LAYERS {
            let Some(faintest) = self.faintest_leaving(now) else { break };
            self.drop_early(faintest);
        }
        // With nothing to fade from, the motion has the whole pose.
        if !self.leaves.iter().any(is_outgoing_base) {
            for leaf in self.current() {
                leaf.ramp = Ramp::constant(1.0);
            }
        }
        self.forget_cues();
        if let Some(extras) = self.extras.get_mut() {
            extras.eases.drop_finished(now);
        }
        self.extras.release_if_idle();
        self.since = now;
    }

    /// The index of the leaf with the smallest share, of those that are fading out.
    fn faintest_leaving(&self, now: u64) -> Option<usize> {
        let leaving = self.leaves.iter().enumerate().filter(|(_, leaf)| leaf.is_leaving());
        let (index, _) = leaving.min_by_key(|(_, leaf)| leaf.share(now, None).to_bits())?;
        Some(index)
    }

    /// Drops a leaf that is still fading out. The others take up its share, so that the plain shares still sum to 1.
    fn drop_early(&mut self, index: usize) {
        let before = self.outgoing_base_weight();
        self.leaves.remove(index);
        let after = self.outgoing_base_weight();
        for leaf in self.leaves.iter_mut().filter(|leaf| is_outgoing_base(leaf)) {
            leaf.weights = [leaf.weights[0] / after * before; 2];
        }
    }

    fn outgoing_base_weight(&self) -> f32 {
        self.leaves.iter().filter(|leaf| is_outgoing_base(leaf)).map(|leaf| leaf.weights[0]).sum()
    }
}

/// Whether a leaf is a plain one of a motion that is fading out.
fn is_outgoing_base(leaf: &Leaf) -> bool {
    leaf.role == Role::Outgoing && leaf.is_plain()
}

/// The earlier of two times, either of which may never come.
#[inline]
fn earlier(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.min(other)),
        _ => one.or(other),
    }
}
