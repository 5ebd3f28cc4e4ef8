//! The state machines of a pack's characters.

use super::{MOST_MACHINES, Pack};
use crate::bytes::{Reader, Writer};
use crate::error::{Result, Within, ensure, error, quoted};
use crate::playback::StateChart;
use crate::{Place, RigId};

impl Pack {
    /// Adds a state machine of a rig's clips and masks, with a name to [find](Self::find_machine) it by.
    ///
    /// # Errors
    /// If the rig has a machine of that name, an id is not one of that rig's, or the machine [is faulty](crate::playback::Machine::new).
    pub fn add_machine(&mut self, rig: RigId, name: impl Into<String>, chart: &StateChart) -> Result<()> {
        let name = name.into();
        ensure!(self.machines.len() < MOST_MACHINES, Limit, "a pack may have {MOST_MACHINES} machines");
        let is_new = self.find_machine(rig, &name).is_err();
        ensure!(is_new, Duplicate at Place::Rig(rig.0), "it has a machine named {} already", quoted(&name));
        chart.ids().and_then(|ids| self.check_ids(rig, ids)).within(|| machine_place(&name))?;
        let clips = Vec::from_iter(self.clips().map(|(_, clip)| clip));
        let masks = Vec::from_iter(self.masks().map(|(.., mask)| mask));
        chart.check_plays(self.rig(rig)?, &clips, &masks).within(|| machine_place(&name))?;

        let mut written = Writer::default();
        chart.write(&mut written);
        // Whatever is written must open.
        StateChart::read(&mut Reader(&written.0)).map(drop).within(|| machine_place(&name))?;
        self.budget.tree(written.0.len())?;
        self.machines.push((rig, name, chart.clone()));
        Ok(())
    }

    /// Its state machines, with the rig and the name of each.
    pub fn machines(&self) -> impl ExactSizeIterator<Item = (RigId, &str, &StateChart)> {
        self.machines.iter().map(|(rig, name, chart)| (*rig, name.as_str(), chart))
    }

    /// A rig's state machine with this name, to give to [`Machine::new`](crate::playback::Machine::new) with the pack's
    /// [bank](Self::bank).
    ///
    /// # Errors
    /// If there is none.
    pub fn find_machine(&self, rig: RigId, name: &str) -> Result<StateChart> {
        let found = self.machines().find(|&(owner, own, _)| owner == rig && own == name);
        let missing = || error!(UnknownMachine at Place::Rig(rig.0), "it has no machine named {}", quoted(name));
        found.map(|(.., chart)| chart.clone()).ok_or_else(missing)
    }
}

pub(super) fn machine_place(name: &str) -> Place {
    Place::part(format_args!("machine {}", quoted(name)))
}
