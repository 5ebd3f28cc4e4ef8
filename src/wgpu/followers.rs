//! Keeping the jobs that read a crowd's records able to sample them.
//!
//! A *follower* is a job that reads the crowd's records, and the *extent* is how much of the crowd's bank has been sent.
//!
//! A kernel draws the rest pose for a clip that its bank lacks. So when a crowd first plays something that it got by
//! [adopting](crate::playback::Crowd::adopt) a larger bank, each sampler that is behind adopts that bank too. Each upload
//! then checks that the sampler's bank and the crowd's are of one line, and that every rig in the job's slots
//! [fits](crate::gpu::fit) it. It looks at all of those slots when either bank is new, and otherwise at the few that have
//! changed hands. It also [erases](super::eraser) whoever has left them.
//!
//! The list of followers has a lock of its own, since a job may be built on another thread. A build holds it only to add
//! itself.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::buffers::PoseRoom;
use super::eraser::Eraser;
use super::kernels::lock;
use super::resident::Destination;
use super::sampler::Shared;
use crate::error::{Place, Result, Within, ensure};
use crate::gpu::fit::{Fit, Verdicts};
use crate::gpu::readers::{Reader, Source};
use crate::gpu::roster::Roster;
use crate::playback::{Crowd, Mirrored};
use crate::sampling::records::NONE;
use crate::{Bank, Transform};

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
    reader: Arc<Reader>,
    /// The job's part of the crowd.
    slots: Range<usize>,
    fit: Fit,
    /// Present if the last upload passed its checks.
    checked: Mutex<Option<Checked>>,
    eraser: Mutex<Eraser>,
    poses: PoseRoom,
    /// How many of its slots have outputs that were sampled from other records, and may be vacant in these.
    inherited: AtomicUsize,
}

#[derive(Debug)]
struct Checked {
    crowd_bank: Bank,
    /// For the sampler's bank.
    verdicts: Verdicts,
}

/// What a crowd's buffers share with the jobs that read them.
#[derive(Debug)]
pub(super) struct Followers {
    pub source: Arc<Source>,
    known: Mutex<Known>,
}

#[derive(Debug)]
struct Known {
    followers: Vec<Weak<Follower>>,
    /// The crowd's bank when it was last seen, and how much of it has ever been sent.
    bank: Bank,
    extent: Extent,
    /// The given poses that were last sent.
    poses: Vec<Transform>,
}

impl Followers {
    pub fn new(crowd: &Crowd) -> Arc<Self> {
        let known =
            Known { followers: Vec::new(), bank: crowd.bank().clone(), extent: Extent::default(), poses: Vec::new() };
        Arc::new(Self { source: Source::new(crowd), known: Mutex::new(known) })
    }

    /// Adds a job of this sampler, and brings the sampler up to what has been sent.
    pub fn add(
        self: &Arc<Self>,
        sampler: &Arc<Shared>,
        slots: Range<usize>,
        fit: Fit,
        eraser: Eraser,
        poses: PoseRoom,
    ) -> Result<Arc<Follower>> {
        // A job that is refused must fail no upload meanwhile, so this comes before it is listed.
        let bank = lock(&self.known).bank.clone();
        check_same_line(&sampler.resident().bank, &bank)?;
        let follower = Arc::new(Follower {
            sampler: sampler.clone(),
            crowd: self.clone(),
            reader: Reader::of(&self.source),
            slots,
            fit,
            checked: Mutex::new(None),
            eraser: Mutex::new(eraser),
            poses,
            inherited: AtomicUsize::new(0),
        });
        let (bank, extent) = {
            let mut known = lock(&self.known);
            known.followers.retain(|follower| follower.strong_count() > 0);
            known.followers.push(Arc::downgrade(&follower));
            follower.poses.write(&sampler.queue, &known.poses);
            (known.bank.clone(), known.extent)
        };
        follower.adopt(&bank, extent)?;
        Ok(follower)
    }

    pub fn send_poses(&self, poses: &[Transform]) {
        let mut known = lock(&self.known);
        poses.clone_into(&mut known.poses);
        for follower in known.followers.iter().filter_map(Weak::upgrade) {
            follower.poses.write(&follower.sampler.queue, poses);
        }
    }

    /// Notes what an upload has sent, and brings every follower up to it. One that fails holds up no other.
    pub fn catch_up(&self, crowd: &Crowd, extent: Extent, roster: &Roster) -> Result<()> {
        self.source.note_upload(crowd);
        let bank = crowd.bank();
        let mut known = lock(&self.known);
        known.bank = bank.clone();
        known.extent = extent;
        let mut outcome = Ok(());
        for follower in known.followers.iter().filter_map(Weak::upgrade) {
            let followed = follower.catch_up(bank, extent, roster);
            outcome = outcome.and(followed);
        }
        outcome
    }
}

impl Follower {
    /// Whether the crowd's buffers have ever been sent an instance.
    pub fn has_seen_instances(&self) -> bool {
        lock(&self.crowd.known).extent.rigs > 0
    }

    /// Notes that another job has continued from this one.
    pub fn note_replaced(&self) {
        self.reader.note_replaced();
    }

    /// Notes that its first `count` slots have been taken over from another job.
    pub fn note_inherited(&self, count: usize) {
        self.inherited.store(count, Ordering::Relaxed);
    }

    fn erase_departed(&self, roster: &Roster) {
        let inherited = self.slots.clone().take(self.inherited.swap(0, Ordering::Relaxed));
        let departed = self.own(&roster.departures).chain(inherited.filter(|&slot| roster.is_vacant(slot)));
        let instances = departed.map(|slot| slot - self.slots.start);
        lock(&self.eraser).erase(&self.sampler.kernels.device, &self.sampler.queue, instances);
    }

    /// Those of some slots that are the job's.
    fn own(&self, slots: &[u32]) -> impl Iterator<Item = usize> {
        slots.iter().map(|&slot| slot as usize).filter(|slot| self.slots.contains(slot))
    }

    fn catch_up(&self, bank: &Bank, extent: Extent, roster: &Roster) -> Result<()> {
        self.erase_departed(roster);
        let mut checked = lock(&self.checked);
        let earlier = checked.take();
        self.adopt(bank, extent)?;
        *checked = Some(self.check(earlier, bank, roster).within(|| Place::part("a job that reads the crowd"))?);
        Ok(())
    }

    fn adopt(&self, bank: &Bank, extent: Extent) -> Result<()> {
        // This may happen at any moment, so it must leave the earlier buffers whole for a frame that is under way.
        self.sampler
            .adopt(bank, Destination::Apart, |resident| extent.is_within(resident))
            .within(|| Place::part("a job whose sampler lacks what the crowd plays"))?;
        Ok(())
    }

    fn check(&self, earlier: Option<Checked>, crowd_bank: &Bank, roster: &Roster) -> Result<Checked> {
        let resident = self.sampler.resident();
        let with_rig = |slot: usize| (slot, roster.rig(slot));
        if let Some(checked) = earlier
            && checked.verdicts.are_for(&resident.bank)
            && Arc::ptr_eq(&checked.crowd_bank.0, &crowd_bank.0)
        {
            checked.verdicts.check(self.own(&roster.arrivals).map(with_rig))?;
            return Ok(checked);
        }
        check_same_line(&resident.bank, crowd_bank)?;
        let verdicts = Verdicts::new(self.fit, &resident.bank);
        verdicts.check(self.slots.clone().map(with_rig))?;
        Ok(Checked { crowd_bank: crowd_bank.clone(), verdicts })
    }
}

/// Ids mean the same in two banks only if one extends the other.
fn check_same_line(sampler: &Bank, crowd: &Bank) -> Result<()> {
    let is_same_line = crowd.check_extends(sampler).is_ok() || sampler.check_extends(crowd).is_ok();
    ensure!(
        is_same_line,
        WrongBank,
        "neither the sampler's bank nor the crowd's extends the other, so their ids differ"
    );
    Ok(())
}
