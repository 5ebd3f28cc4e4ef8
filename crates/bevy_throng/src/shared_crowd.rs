//! A troupe's crowd, where its members' animators can find it.
//!
//! Bevy saves a component by asking only that component. So each animator has a [`Link`] to its instance, and reads it when it is
//! saved. Nothing is copied until then.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use throng::playback::{Crowd, InstanceId};

use crate::motion::Mask;

struct Contents {
    crowd: RwLock<Crowd>,
    /// By id. A document's are known by their names.
    masks: RwLock<Vec<Mask>>,
}

fn read<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}

/// Changes take it by `&mut`, so that no system can wait for a lock that it holds itself.
pub(crate) struct SharedCrowd(Arc<Contents>);

impl SharedCrowd {
    pub fn new(crowd: Crowd, masks: Vec<Mask>) -> Self {
        Self(Arc::new(Contents { crowd: crowd.into(), masks: masks.into() }))
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Crowd> {
        read(&self.0.crowd)
    }

    pub fn write(&mut self) -> RwLockWriteGuard<'_, Crowd> {
        write(&self.0.crowd)
    }

    /// The descriptions of its bank's masks.
    pub fn masks(&self) -> RwLockReadGuard<'_, Vec<Mask>> {
        read(&self.0.masks)
    }

    pub fn add_mask(&mut self, mask: Mask) {
        write(&self.0.masks).push(mask);
    }

    pub fn link(&self, id: InstanceId) -> Link {
        Link { contents: Arc::downgrade(&self.0), id }
    }
}

/// One instance of a crowd, which it does not keep alive.
#[derive(Debug)]
pub(crate) struct Link {
    contents: Weak<Contents>,
    id: InstanceId,
}

impl Link {
    pub fn leads_to(&self, crowd: &SharedCrowd, id: InstanceId) -> bool {
        self.id == id && self.contents.as_ptr() == Arc::as_ptr(&crowd.0)
    }

    /// Asks about the instance and its bank's masks, unless the crowd has gone.
    pub fn ask<T>(&self, question: impl FnOnce(&Crowd, InstanceId, &[Mask]) -> T) -> Option<T> {
        let contents = self.contents.upgrade()?;
        Some(question(&read(&contents.crowd), self.id, &read(&contents.masks)))
    }
}
