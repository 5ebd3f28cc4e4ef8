//! A box for each rig that no instance of it leaves, kept up with a bank that grows.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::Vec3;

use crate::error::Result;
use crate::{Bank, Bounds, RigId};

/// A blend can swing a limb outside the boxes of its clips. So each side moves out by this much of the box's longest.
const MARGIN: f32 = 0.25;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    /// Around a rig's clips.
    pub bounds: Bounds,
    /// How much further its blends go, and how much further again its goals do.
    pub margin: f32,
    pub slack: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Reaches {
    bank: Bank,
    /// Of the rigs that have been asked for, without the margin.
    by_rig: BTreeMap<RigId, Bounds>,
}

impl Reaches {
    pub fn new(bank: &Bank) -> Self {
        Self { bank: bank.clone(), by_rig: BTreeMap::new() }
    }

    /// Moves on to a bank, and says whether it is another. Of one that has grown, only the new clips are measured.
    pub fn follow(&mut self, bank: &Bank) -> Result<bool> {
        if Arc::ptr_eq(&self.bank.0, &bank.0) {
            return Ok(false);
        }
        if bank.check_extends(&self.bank).is_err() {
            self.by_rig.clear();
        }
        for clip in bank.clips().skip(self.bank.clips().len()) {
            if let Some(bounds) = self.by_rig.get_mut(&bank.clip(clip)?.rig()) {
                *bounds = bounds.union(bank.clip_bounds(clip)?);
            }
        }
        self.bank = bank.clone();
        Ok(true)
    }

    #[cfg(gpu)]
    pub fn has(&self, rig: RigId) -> bool {
        rig.index() < self.bank.rigs().len()
    }

    pub fn of(&mut self, rig: RigId) -> Result<Reach> {
        let bounds = match self.by_rig.get(&rig) {
            Some(&known) => known,
            None => *self.by_rig.entry(rig).or_insert(self.bank.rig_bounds(rig)?),
        };
        let margin = MARGIN * (Vec3::from(bounds.max) - Vec3::from(bounds.min)).max_element();
        Ok(Reach { bounds, margin, slack: self.bank.0.rigs[rig.index()].effectors.slack })
    }
}
