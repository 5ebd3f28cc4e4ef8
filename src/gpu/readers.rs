//! Finding a job that its crowd has left behind.
//!
//! A job reads the one set of buffers that it was built with. If the crowd moves to new buffers, the job is *stranded*: it
//! would sample the same records for ever. Recording cannot fail, so it is the first upload to the new buffers that says so.
//!
//! Those know nothing of the old ones, so every job that reads a crowd is listed here for as long as it lives. What ties it
//! to a crowd is the [mark](Crowd::mark) that the crowd and its buffers got at their last upload.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::Bank;
use crate::error::{Result, ensure};
use crate::playback::Crowd;

static READERS: Mutex<Vec<Weak<Reader>>> = Mutex::new(Vec::new());

/// What is known of one set of a crowd's buffers, even after they are dropped.
#[derive(Debug)]
pub(crate) struct Source {
    bank: Bank,
    capacity: usize,
    mark: AtomicU64,
    is_dropped: AtomicBool,
}

impl Source {
    pub fn new(crowd: &Crowd) -> Arc<Self> {
        let (bank, capacity) = (crowd.bank().clone(), crowd.capacity());
        Arc::new(Self { bank, capacity, mark: crowd.mark().into(), is_dropped: false.into() })
    }

    pub fn note_upload(&self, crowd: &Crowd) {
        self.mark.store(crowd.mark(), Relaxed);
    }

    pub fn note_drop(&self) {
        self.is_dropped.store(true, Relaxed);
    }

    /// Whether they were this crowd's, and can serve it no longer. A crowd may have several sets that do.
    fn is_abandoned_by(&self, crowd: &Crowd) -> bool {
        if self.mark.load(Relaxed) != crowd.mark() || crowd.bank().check_extends(&self.bank).is_err() {
            return false;
        }
        // Crowds that have never been uploaded all have one mark, so smaller buffers may then be another crowd's.
        let is_outgrown = crowd.mark() != 0 && self.capacity < crowd.capacity();
        is_outgrown || self.is_dropped.load(Relaxed)
    }

    /// Checks that a crowd leaves no job stranded by moving to these buffers.
    pub fn check_strands_no_job(self: &Arc<Self>, crowd: &Crowd) -> Result<()> {
        let readers = READERS.lock().unwrap_or_else(PoisonError::into_inner);
        for reader in readers.iter().filter_map(Weak::upgrade) {
            let is_elsewhere = !Arc::ptr_eq(&reader.source, self) && !reader.is_replaced.load(Relaxed);
            let is_stranded = is_elsewhere && reader.source.is_abandoned_by(crowd);
            ensure!(
                !is_stranded,
                Conflict,
                "a job still reads the crowd's earlier buffers: drop it, or let a job on these buffers continue from it"
            );
        }
        Ok(())
    }
}

/// A job's place in the list.
#[derive(Debug)]
pub(crate) struct Reader {
    source: Arc<Source>,
    is_replaced: AtomicBool,
}

impl Reader {
    pub fn of(source: &Arc<Source>) -> Arc<Self> {
        let reader = Arc::new(Self { source: source.clone(), is_replaced: false.into() });
        let mut readers = READERS.lock().unwrap_or_else(PoisonError::into_inner);
        readers.retain(|reader| reader.strong_count() > 0);
        readers.push(Arc::downgrade(&reader));
        reader
    }

    /// Notes that another job has continued from this one.
    pub fn note_replaced(&self) {
        self.is_replaced.store(true, Relaxed);
    }
}
