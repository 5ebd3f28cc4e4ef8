//! One instance's playback apart from its crowd: saving it, and carrying it over to other clips.

use super::clock::END_OF_TIME;
use super::contents::{AN_INSTANCE, Changes, Contents, Listing, Shelf};
use super::goals::HeldGoals;
use super::instance::agenda::Agenda;
use super::instance::{Mix, Owner, ParameterTable, saved};
use super::{Parameter, Substitution};
use crate::bytes::Writer;
use crate::error::{Result, ensure};
use crate::{Bank, RigId};

/// All that one instance was playing at an instant: its clocks, fades, eases, overlays, queue, parameters, machine and goals.
///
/// [`Crowd::snapshot`](super::Crowd::snapshot) takes one, and [`Crowd::restore`](super::Crowd::restore) has any instance
/// of any crowd go on from it.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The one that its ids are of.
    pub(super) bank: Bank,
    pub(super) mix: Mix,
    pub(super) agenda: Agenda,
    /// When it was taken, on its crowd's clock.
    pub(super) instant: u64,
    /// The values of the parameters that its motion does not use.
    pub(super) unused_parameters: Vec<(Parameter, f32)>,
    pub(super) goals: HeldGoals,
}

impl Snapshot {
    fn rig(&self) -> Result<RigId> {
        Ok(self.bank.clip(self.mix.leaves[0].clock.clip)?.rig())
    }

    /// The snapshot in the format of a [saved crowd](super::Crowd::to_bytes), with the trees and the machine that it plays.
    ///
    /// # Errors
    /// As for that.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (mut out, mut listing) = (Writer::default(), Listing::new(&self.bank));
        out.byte(AN_INSTANCE);
        out.long(self.instant);
        out.number(listing.rig(self.rig()?));
        saved::write(
            &mut out,
            &mut listing,
            &self.mix,
            &self.agenda,
            self.instant,
            self.unused_parameters.iter().copied(),
        );
        if !self.goals.is_empty(self.instant) {
            self.goals.write(&mut out, self.bank.rig(self.rig()?)?, self.instant);
        }
        listing.finish(&out)
    }
}

/// Reads the bytes of [snapshots](Snapshot::to_bytes) for one bank. Those that one reader gives share their trees and machines.
#[derive(Debug)]
pub struct SnapshotReader {
    bank: Bank,
    shelf: Shelf,
    changes: Changes,
}

impl SnapshotReader {
    /// For crowds of this bank, or of any that extends it.
    pub fn new(bank: &Bank) -> Self {
        Self { bank: bank.clone(), shelf: Shelf::default(), changes: Changes::None }
    }

    /// Lets clips have other events than they were saved with, as [a crowd can](super::Crowd::from_bytes_with_new_events).
    #[must_use]
    pub fn with_new_events(self) -> Self {
        Self { changes: Changes::Events, ..self }
    }

    /// The snapshot that was saved, to [restore](super::Crowd::restore).
    ///
    /// # Errors
    /// As for [`Crowd::from_bytes`](super::Crowd::from_bytes).
    pub fn read(&mut self, bytes: &[u8]) -> Result<Snapshot> {
        let (contents, mut reader) = Contents::open(bytes, &self.bank, &mut self.shelf, self.changes)?;
        ensure!(reader.byte()? == AN_INSTANCE, WrongKind, "it is a whole saved crowd, and not one instance");
        let (instant, rig) = (reader.long()?, *reader.entry("rig", &contents.rigs)?);
        ensure!(instant < END_OF_TIME, Damaged, "its clock is past the limit of 292 years");

        let (mut mix, mut agenda, mut table) = (Mix::default(), Agenda::default(), ParameterTable::for_one());
        let mut owner = Owner { bank: &self.bank, rig, index: 0, table: &mut table };
        saved::read(&mut reader, &contents, &mut mix, &mut agenda, &mut owner, instant)?;
        let mut goals = HeldGoals::default();
        if !reader.0.is_empty() {
            goals = HeldGoals::read(&mut reader, self.bank.rig(rig)?, instant)?;
        }
        reader.check_is_at_end()?;
        Ok(Snapshot {
            bank: self.bank.clone(),
            mix,
            agenda,
            instant,
            unused_parameters: table.values(0).collect(),
            goals,
        })
    }
}

impl Substitution {
    /// The same playback, of the substitutes. A goal goes to the effector of the same name, if that suits it.
    ///
    /// # Errors
    /// If a list is too short for one of the snapshot's ids, or a substitute cannot be played as its original was.
    pub fn apply(&mut self, snapshot: &Snapshot) -> Result<Snapshot> {
        let mut changed = Snapshot { bank: self.bank().clone(), ..snapshot.clone() };
        let now = changed.mix.own_time(snapshot.instant);
        changed.mix.substitute(&snapshot.bank, self, now)?;
        changed.agenda.substitute(self)?;
        changed.goals =
            snapshot.goals.carried_over(snapshot.bank.rig(snapshot.rig()?)?, changed.bank.rig(changed.rig()?)?);
        Ok(changed)
    }
}
