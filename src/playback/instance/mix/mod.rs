//! All that one instance is playing: what it fades from, its motion, and its overlays.
//!
//! Every time here is in the instance's [own time](crate::playback::clock::tempo), except those called `instant`.

mod beat;
mod changes;
mod ease;
mod extras;
mod follow;
mod motion;
mod overlays;
mod phase;

use std::ops::Range;
use std::sync::Arc;

use extras::OnDemand;
use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use crate::Instance;
use crate::error::{Result, ensure};
use crate::playback::clock::Clock;
use crate::playback::clock::tempo::Tempo;
use crate::playback::fade::Ramp;
use crate::playback::leaf::moment::Moment;
use crate::playback::leaf::piece::Piece;
use crate::playback::leaf::{Leaf, Role, Stay};
use crate::playback::tree::compiled::{CompiledTree, Parameters};

/// A blend of two clips is one piece of memory, and its fields stay in order so that prefetching can count from the first.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct Mix {
    /// When it was last changed. What it played before then can no longer be told from it.
    pub since: u64,
    /// The current motion's tree. Its leaves are the current ones, in order.
    pub tree: Option<Arc<CompiledTree>>,
    /// The values that the tree's parameters have, or are being eased to.
    pub parameters: Parameters,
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
            Some(extras) if extras.tempo.is_paused && extras.tempo.scale == 1.0 && extras.queue.is_empty() => true,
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
        let (words, count) = (std::slice::from_ref(&self.since), size_of::<Self>() / size_of::<u64>());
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
        (self.tree, self.speed, self.since) = (other.tree.clone(), other.speed, other.since);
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

    /// Changes the scale and the pause at an instant.
    pub fn set_tempo(&mut self, instant: u64, scale: f32, is_paused: bool) {
        let extras = self.extras.claim();
        extras.tempo = extras.tempo.changed(instant, scale, is_paused);
        if scale != 1.0 || is_paused {
            return;
        }
        // Back in step with the crowd it is cheaper to play, so all that it has is moved to the crowd's time. Times
        // cannot move back past 0, so one that has run ahead only can if it is not in the middle of anything.
        let now = extras.tempo.own;
        if let Some(behind) = instant.checked_sub(now) {
            extras.eases.delay(behind);
            extras.beats.iter_mut().for_each(|beat| beat.retime(now, instant));
            for leaf in &mut self.leaves {
                leaf.clock.epoch += behind;
                leaf.ramp.start += behind;
            }
        } else if extras.eases.piece.is_none() && self.leaves.iter().all(|leaf| leaf.ramp.end() <= now) {
            extras.beats.iter_mut().for_each(|beat| beat.retime(now, instant));
            for leaf in &mut self.leaves {
                leaf.clock.rebase(now);
                (leaf.clock.epoch, leaf.ramp) = (instant, Ramp::constant(leaf.ramp.to));
            }
        } else {
            return;
        }
        extras.tempo = Tempo::IN_STEP;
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
        let overlays = self.leaves.iter().filter(|leaf| matches!(leaf.role, Role::Overlay(_, Stay::Staying))).count();
        let queued = self.extras.get().into_iter().flat_map(|extras| &extras.queue);
        let present = self.tree.as_ref().map_or(1, |tree| tree.most_layers);
        let needed = queued.map(|(motion, _)| motion.most_layers()).fold(present, usize::max) + overlays;
        let most = Instance::MAX_LAYERS;
        ensure!(
            needed <= most,
            Limit,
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
        let is_old_base = |leaf: &Leaf| leaf.role == Role::Outgoing && leaf.is_plain();
        let old_total =
            |leaves: &[Leaf]| leaves.iter().filter(|leaf| is_old_base(leaf)).map(|leaf| leaf.weights[0]).sum::<f32>();
        while self.leaves.iter().filter(|leaf| leaf.is_active(now)).count() > Instance::MAX_LAYERS {
            let leaving = self.leaves.iter().enumerate().filter(|(_, leaf)| leaf.is_leaving());
            // Of equal shares a muted one goes first, so that its event group keeps its leader.
            let smallest = leaving.min_by_key(|(_, leaf)| (leaf.share(now, None).to_bits(), !leaf.is_muted));
            let Some((smallest, _)) = smallest else { break };
            let before = old_total(&self.leaves);
            self.leaves.remove(smallest);
            // The others take up its share, so that the plain shares still sum to 1.
            let after = old_total(&self.leaves);
            for leaf in self.leaves.iter_mut().filter(|leaf| is_old_base(leaf)) {
                leaf.weights = [leaf.weights[0] / after * before; 2];
            }
        }
        if !self.leaves.iter().any(is_old_base) {
            self.current().iter_mut().for_each(|leaf| leaf.ramp = Ramp::constant(1.0));
        }
        self.leaves.iter_mut().for_each(Leaf::forget_cue);
        self.extras.release_if_idle();
        self.since = now;
    }
}
