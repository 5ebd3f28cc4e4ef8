//! What few instances need, kept apart so that the rest stay small.

use std::collections::VecDeque;

use super::beat::Beat;
use super::ease::Eases;
use crate::playback::Fade;
use crate::playback::action::Action;
use crate::playback::clock::tempo::Tempo;

#[derive(Clone, Debug, Default)]
pub(super) struct Extras {
    pub tempo: Tempo,
    pub eases: Eases,
    /// For each of the tree's groups, if any has markers.
    pub beats: Vec<Beat>,
    /// The motions to follow, and the fade to each.
    pub queue: VecDeque<(Action, Fade)>,
    /// The channels whose overlays remove themselves, and how they fade out.
    pub one_shots: Vec<(u8, Fade)>,
}

impl Extras {
    /// Whether it holds anything but its tempo.
    pub fn has_plans(&self) -> bool {
        let Self { tempo: _, eases, beats, queue, one_shots } = self;
        !eases.is_empty() || !beats.is_empty() || !queue.is_empty() || !one_shots.is_empty()
    }
}

/// [`Extras`] that are allocated when first needed, and kept for the next time.
#[derive(Clone, Debug, Default)]
pub(super) struct OnDemand {
    /// As new unless it is in use.
    memory: Option<Box<Extras>>,
    is_in_use: bool,
}

impl OnDemand {
    #[inline]
    pub fn get(&self) -> Option<&Extras> {
        self.memory.as_deref().filter(|_| self.is_in_use)
    }

    #[inline]
    pub fn get_mut(&mut self) -> Option<&mut Extras> {
        self.memory.as_deref_mut().filter(|_| self.is_in_use)
    }

    pub fn claim(&mut self) -> &mut Extras {
        self.is_in_use = true;
        self.memory.get_or_insert_default()
    }

    pub fn release(&mut self) {
        if let Some(Extras { tempo, eases, beats, queue, one_shots }) = self.get_mut() {
            *tempo = Tempo::IN_STEP;
            eases.clear();
            beats.clear();
            queue.clear();
            one_shots.clear();
        }
        self.is_in_use = false;
    }

    pub fn release_if_idle(&mut self) {
        if self.get().is_some_and(|extras| !extras.has_plans() && extras.tempo == Tempo::IN_STEP) {
            self.release();
        }
    }

    pub fn copy_from(&mut self, other: &Self) {
        let Some(Extras { tempo, eases, beats, queue, one_shots }) = other.get() else { return self.release() };
        let own = self.claim();
        own.tempo = *tempo;
        own.eases.copy_from(eases);
        own.beats.clone_from(beats);
        own.queue.clone_from(queue);
        own.one_shots.clone_from(one_shots);
    }
}
