//! One instance's playback apart from its crowd, and carrying it over to other clips.

use super::instance::Mix;
use super::{Parameter, Substitution};
use crate::Bank;
use crate::error::Result;

/// All that one instance was playing at an instant: its clocks, fades, eases, overlays, queue and parameters.
///
/// [`Crowd::snapshot`](super::Crowd::snapshot) takes one, and [`Crowd::restore`](super::Crowd::restore) has any instance
/// of any crowd go on from it.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The one that its ids are of.
    pub(super) bank: Bank,
    pub(super) mix: Mix,
    /// When it was taken, on its crowd's clock.
    pub(super) instant: u64,
    /// The values of the parameters that its motion does not use.
    pub(super) unused_parameters: Vec<(Parameter, f32)>,
}

impl Substitution {
    /// The same playback, of the substitutes.
    ///
    /// # Errors
    /// If a list is too short for one of the snapshot's ids, or a substitute cannot be played as its original was.
    pub fn apply(&mut self, snapshot: &Snapshot) -> Result<Snapshot> {
        let mut changed = Snapshot { bank: self.bank().clone(), ..snapshot.clone() };
        let now = changed.mix.own_time(snapshot.instant);
        changed.mix.substitute(&snapshot.bank, self, now)?;
        Ok(changed)
    }
}
