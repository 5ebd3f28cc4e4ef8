//! Which rigs a job can sample rightly.
//!
//! A rig *fits* a job if the job's slots have room for it and, where the job writes the compact palette, that can hold its
//! joints. A kernel cannot report a rig that does not, so each is caught on the CPU: when its records are written or its
//! crowd is uploaded. Records that a shader writes cannot be seen there, so such a job must suit every rig that it has room
//! for.

use std::sync::Arc;

use crate::error::{Place, Result, Within};
use crate::{Bank, RigId, SlotSize};

/// What a job asks of a rig.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    pub room: SlotSize,
    /// Whether its joints must be free of shear and uneven scale.
    pub is_compact: bool,
}

impl Fit {
    pub fn check(&self, bank: &Bank, rig: RigId) -> Result<()> {
        self.room.check_fits(bank.rig(rig)?).within(|| Place::Rig(rig.0))?;
        self.check_joints(bank, rig)
    }

    /// Checks that the palette can hold every rig that the kernels would sample.
    pub fn check_every_rig(&self, bank: &Bank) -> Result<()> {
        self.sampled_rigs(bank).try_for_each(|rig| self.check_joints(bank, rig))
    }

    /// Checks that it can hold at least one of them, if there are any.
    pub fn check_some_rig(&self, bank: &Bank) -> Result<()> {
        let holds_one = self.sampled_rigs(bank).any(|rig| self.check_joints(bank, rig).is_ok());
        if holds_one { Ok(()) } else { self.check_every_rig(bank) }
    }

    fn check_joints(&self, bank: &Bank, rig: RigId) -> Result<()> {
        if self.is_compact { bank.check_compact(rig).within(|| Place::Rig(rig.0)) } else { Ok(()) }
    }

    /// The rigs that `open_subject` in `shaders/library/job.wgsl` accepts, which is whatever their properties.
    fn sampled_rigs(&self, bank: &Bank) -> impl Iterator<Item = RigId> {
        let room = SlotSize { properties: usize::MAX, ..self.room };
        bank.rigs().filter(move |&id| bank.rig(id).is_ok_and(|rig| room.check_fits(rig).is_ok()))
    }
}

/// Whether each rig of one bank fits a job. It is kept from frame to frame, since finding out goes through every clip.
#[derive(Debug)]
pub(crate) struct Verdicts {
    bank: Bank,
    by_rig: Vec<Result<()>>,
}

impl Verdicts {
    pub fn new(fit: Fit, bank: &Bank) -> Self {
        Self { bank: bank.clone(), by_rig: bank.rigs().map(|rig| fit.check(bank, rig)).collect() }
    }

    pub fn are_for(&self, bank: &Bank) -> bool {
        Arc::ptr_eq(&self.bank.0, &bank.0)
    }

    /// Checks the rigs of some instances, each given with its index. One that is vacant passes.
    pub fn check(&self, instances: impl Iterator<Item = (usize, RigId)>) -> Result<()> {
        if self.by_rig.iter().all(Result::is_ok) {
            return Ok(());
        }
        for (index, rig) in instances {
            if let Some(Err(misfit)) = self.by_rig.get(rig.index()) {
                return Err(misfit.clone().within(Place::Instance(index)));
            }
        }
        Ok(())
    }
}
