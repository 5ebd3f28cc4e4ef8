//! Keeping the samplers that read a crowd's records able to sample them.
//!
//! A kernel draws the rest pose for a clip that its bank lacks. So when a crowd first plays something that it got by
//! [adopting](crate::playback::Crowd::adopt) a larger bank, each sampler that is behind adopts that bank too.
//!
//! A *follower* is a job that reads the crowd's records, and the *extent* is how much of the crowd's bank has been sent.
//! A follower's sampler is checked against the extent at each upload, and once when the job is built. The list of followers
//! has a lock of its own, since a job may be built on another thread. A build holds it only to add itself.

use std::sync::{Arc, Mutex, Weak};

use super::kernels::lock;
use super::resident::Destination;
use super::sampler::Shared;
use crate::Bank;
use crate::error::{Place, Result, Within};
use crate::playback::Mirrored;
use crate::sampling::records::NONE;

/// How many rigs, clips and masks a bank must have for some states to make sense.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    rigs: u32,
    clips: u32,
    masks: u32,
}

impl Extent {
    #[inline]
    pub fn include(&mut self, slot: &Mirrored<'_>) {
        if slot.rig.0 != NONE {
            self.rigs = self.rigs.max(slot.rig.0 + 1);
            for leaf in slot.moment.leaves.iter().filter(|leaf| leaf.is_active(slot.moment.now)) {
                self.clips = self.clips.max(leaf.clock.clip.0 + 1);
                self.masks = self.masks.max(leaf.mask.map_or(0, |mask| mask.0 + 1));
            }
        }
    }

    fn is_within(self, bank: &Bank) -> bool {
        let has = |count: usize, needed: u32| count >= needed as usize;
        has(bank.0.rigs.len(), self.rigs) && has(bank.0.clips.len(), self.clips) && has(bank.0.masks.len(), self.masks)
    }
}

/// Held by a job for as long as it reads a crowd's records.
#[derive(Debug)]
pub(super) struct Follower {
    sampler: Arc<Shared>,
    crowd: Arc<Followers>,
}

/// What a crowd's buffers share with the jobs that read them.
#[derive(Debug, Default)]
pub(super) struct Followers(Mutex<Known>);

#[derive(Debug, Default)]
struct Known {
    followers: Vec<Weak<Follower>>,
    /// The crowd's bank at the last upload, and how much of it has ever been sent.
    sent: Option<(Bank, Extent)>,
}

impl Followers {
    /// Adds a job of this sampler, and brings the sampler up to what has been sent.
    pub fn add(self: &Arc<Self>, sampler: &Arc<Shared>) -> Result<Arc<Follower>> {
        let follower = Arc::new(Follower { sampler: sampler.clone(), crowd: self.clone() });
        let sent = {
            let mut known = lock(&self.0);
            known.followers.retain(|follower| follower.strong_count() > 0);
            known.followers.push(Arc::downgrade(&follower));
            known.sent.clone()
        };
        if let Some((bank, extent)) = sent {
            follower.catch_up(&bank, extent)?;
        }
        Ok(follower)
    }

    /// Notes what an upload has sent, and brings every follower's sampler up to it.
    pub fn catch_up(&self, bank: &Bank, extent: Extent) -> Result<()> {
        let mut known = lock(&self.0);
        known.sent = Some((bank.clone(), extent));
        for follower in known.followers.iter().filter_map(Weak::upgrade) {
            follower.catch_up(bank, extent)?;
        }
        Ok(())
    }
}

impl Follower {
    /// Whether the crowd's buffers have ever been sent an instance.
    pub fn has_seen_instances(&self) -> bool {
        lock(&self.crowd.0).sent.as_ref().is_some_and(|(_, extent)| extent.rigs > 0)
    }

    fn catch_up(&self, bank: &Bank, extent: Extent) -> Result<()> {
        // This may happen at any moment, so it must leave the earlier buffers whole for a frame that is under way.
        self.sampler
            .adopt(bank, Destination::Apart, |resident| extent.is_within(resident))
            .within(|| Place::part("a job whose sampler lacks what the crowd plays"))?;
        Ok(())
    }
}
