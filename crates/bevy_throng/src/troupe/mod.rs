//! The members of one model, and their crowd.
//!
//! Each model has a bank and a crowd of its own. So no palette is padded to a larger rig's, and a reload or an unload
//! frees all that the model took and disturbs no other. A troupe is then *retired*: it admits nobody, and goes when its
//! members have moved to another.

mod names;

use std::sync::Arc;
use std::time::Duration;

use bevy::prelude::*;
use throng::Bank;
use throng::playback::{Crowd, InstanceId};

use crate::geometry::Geometries;
use crate::model::{CrowdModel, Model};
use crate::motion::Mask;
use crate::problem::{Logged, Problem};
use crate::shared_crowd::SharedCrowd;

/// A crowd starts with room for this many, and doubles.
const FIRST_CAPACITY: usize = 256;

/// Every model that has had a member and is still loaded.
#[derive(Resource, Default)]
pub(crate) struct Troupes {
    /// A troupe keeps its index while it lives.
    pub all: Vec<Option<Troupe>>,
    /// What every crowd's clock reads. An instance that came from a crowd ahead of its own would cost more to play.
    pub elapsed: Duration,
    founded: u64,
}

impl Troupes {
    pub fn get(&self, index: usize) -> Option<&Troupe> {
        self.all.get(index)?.as_ref()
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut Troupe> {
        self.all.get_mut(index)?.as_mut()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Troupe> {
        self.all.iter_mut().flatten()
    }

    /// Adds a member in its rest pose to the troupe of a model, which is founded if there is none. It returns the troupe's index.
    pub fn admit(
        &mut self,
        asset: AssetId<CrowdModel>,
        model: &Arc<Model>,
        entity: Entity,
    ) -> throng::Result<(usize, InstanceId)> {
        let is_open =
            |entry: &Option<Troupe>| entry.as_ref().is_some_and(|troupe| troupe.asset == asset && !troupe.is_retired);
        let index = self.all.iter().position(is_open).or_else(|| self.all.iter().position(Option::is_none));
        let index = index.unwrap_or_else(|| {
            self.all.push(None);
            self.all.len() - 1
        });
        let troupe = match &mut self.all[index] {
            Some(troupe) => troupe,
            none => {
                self.founded += 1;
                none.insert(Troupe::new(self.founded, asset, model.clone(), self.elapsed)?)
            }
        };
        Ok((index, troupe.admit(entity)?))
    }

    pub fn drop_retired(&mut self) {
        for entry in &mut self.all {
            entry.take_if(|troupe| troupe.is_retired && troupe.crowd.read().is_empty());
        }
    }
}

fn empty_crowd(bank: &Bank, masks: Vec<Mask>, elapsed: Duration) -> throng::Result<SharedCrowd> {
    let mut crowd = Crowd::new(bank, FIRST_CAPACITY)?;
    crowd.skip(elapsed)?;
    Ok(SharedCrowd::new(crowd, masks))
}

pub(crate) struct Troupe {
    /// No other has had it.
    pub serial: u64,
    pub is_retired: bool,
    pub asset: AssetId<CrowdModel>,
    pub model: Arc<Model>,
    pub crowd: SharedCrowd,
    pub geometries: Geometries,
    /// By slot: the entity that has it, or last had it.
    pub members: Vec<Entity>,
    /// The slots that have been teleported since the last extraction.
    pub teleported: Vec<usize>,
    /// How many slots can be drawn, if it has used more.
    pub drawn_slots: Option<usize>,
    pub known: names::Known,
    logged: Logged,
}

impl Troupe {
    fn new(serial: u64, asset: AssetId<CrowdModel>, model: Arc<Model>, elapsed: Duration) -> throng::Result<Self> {
        let masks = model.clips.masks().iter().map(|(name, _)| Mask::below(name.clone())).collect();
        Ok(Self {
            serial,
            is_retired: false,
            asset,
            crowd: empty_crowd(&model.bank, masks, elapsed)?,
            geometries: default(),
            members: Vec::new(),
            teleported: Vec::new(),
            drawn_slots: None,
            known: default(),
            logged: default(),
            model,
        })
    }

    /// Whether its model has been reloaded or unloaded.
    pub fn is_stale(&self, models: &Assets<CrowdModel>) -> bool {
        models.get(self.asset).is_none_or(|asset| !Arc::ptr_eq(&asset.contents, &self.model))
    }

    /// Whether a member has its seat here only until another model has loaded.
    pub fn is_stop_gap_for(&self, model: &Handle<CrowdModel>, server: &AssetServer) -> bool {
        self.asset != model.id() && !server.load_state(model).is_failed()
    }

    /// Slots never move, so after an overflow the members that are left may be in ones that are not drawn. This is whether
    /// they would now all be drawn, with some to spare, if they were seated again.
    pub fn should_close_ranks(&self) -> bool {
        self.drawn_slots.is_some_and(|drawn| self.crowd.read().len() < drawn - drawn / 10)
    }

    fn admit(&mut self, entity: Entity) -> throng::Result<InstanceId> {
        let mut crowd = self.crowd.write();
        let capacity = crowd.capacity();
        if crowd.len() == capacity {
            crowd.grow(2 * capacity)?;
        }
        let id = crowd.spawn(self.model.rig_id, self.model.clips.rest)?;
        self.members.resize(crowd.slot_count(), entity);
        self.members[id.slot()] = entity;
        Ok(id)
    }

    /// Gives back the room that it has grown to, if nobody is left.
    pub fn shrink_if_empty(&mut self) {
        let crowd = self.crowd.read();
        let is_too_large = crowd.is_empty() && (self.drawn_slots.take().is_some() || crowd.capacity() > FIRST_CAPACITY);
        let small = is_too_large.then(|| empty_crowd(crowd.bank(), self.crowd.masks().clone(), crowd.elapsed()));
        drop(crowd);
        if let Some(Ok(small)) = small {
            (self.crowd, self.members, self.teleported) = (small, Vec::new(), Vec::new());
        }
    }

    /// Logs what went wrong, unless that has been logged before.
    pub fn check<T>(&mut self, result: Result<T, impl Into<Problem>>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }

    pub fn report(&mut self, problem: impl Into<Problem>) {
        self.logged.report(&self.model, problem);
    }
}
