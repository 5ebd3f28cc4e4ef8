//! Rigs, clips and masks laid out in flat arrays that every sampler reads.

pub(crate) mod bit_rows;
mod builder;
pub(crate) mod evenness;
pub(crate) mod fold;
pub(crate) mod layout;
mod lineage;
pub(crate) mod node_table;
pub(crate) mod scan;
mod sharing;
mod storage;
mod store_clip;
pub(crate) mod store_effectors;
mod store_level;
mod store_rig;
mod store_timeline;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};

pub use builder::{BankBuilder, BankOptions};
use layout::{ClipHeader, MaskHeader, RigHeader};
pub(crate) use storage::Storage;
pub(crate) use store_level::StoredLevel;
pub(crate) use store_rig::{StoredRig, TableEntry};

use crate::error::{Result, ensure, error, quoted};
use crate::model::event::Events;
use crate::root::RootPath;
use crate::sampling::validation::Catalogue;
use crate::{ClipId, Event, MaskId, Rig, RigId, SlotSize};

/// Rigs, clips and masks, laid out for sampling. It never changes, and clones share it.
///
/// ```
/// use throng::{Bank, mannequin};
///
/// let mut builder = Bank::builder();
/// let rig = builder.add_rig(&mannequin::rig())?;
/// let walk = builder.add_clip(rig, &mannequin::walk())?;
/// let bank = builder.build()?;
///
/// let mut more = bank.extend();
/// more.add_clip(rig, &mannequin::run())?;
/// assert_eq!(more.build()?.clip(walk)?.name(), "walk");
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone)]
pub struct Bank(pub(crate) Arc<Contents>);

#[derive(Clone, Debug)]
pub(crate) struct Contents {
    pub options: BankOptions,
    pub storage: Storage,
    pub rigs: Vec<StoredRig>,
    pub clips: Vec<ClipHeader>,
    pub infos: Vec<Arc<ClipInfo>>,
    pub masks: Vec<MaskHeader>,
    pub has_splines: bool,
    pub has_levels: bool,
    pub has_compressed: bool,
    known: sharing::Known,
    /// A number unique in the process for each thing added, to tell an extension from an unrelated bank.
    stamps: Vec<u64>,
    /// The parameters of every blend tree and machine that has been made for it, or for a bank that it extends or that extends it.
    pub parameter_names: Arc<Mutex<BTreeSet<String>>>,
    /// Likewise the triggers of every state machine.
    pub trigger_names: Arc<Mutex<BTreeSet<String>>>,
}

/// What a bank keeps of a clip besides its stored keys.
#[derive(Debug)]
pub struct ClipInfo {
    name: String,
    rig: RigId,
    duration: f32,
    pub(crate) events: Events,
    fault: Option<crate::Error>,
    pub(crate) root_path: Option<RootPath>,
    /// The node whose scale it makes the least even, if that is too uneven for the compact palette.
    uneven_node: Option<usize>,
    /// The index and timeline address of each track that kept its keys, by index.
    #[cfg_attr(not(feature = "conformance"), expect(dead_code))]
    pub(crate) searched: Vec<(usize, u32)>,
}

impl ClipInfo {
    /// The clip's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rig that it is bound to.
    pub fn rig(&self) -> RigId {
        self.rig
    }

    /// Its length in seconds.
    pub fn duration(&self) -> f32 {
        self.duration
    }

    /// Its events, in time order.
    pub fn events(&self) -> &[Event] {
        &self.events.events
    }
}

impl Bank {
    /// An empty builder with the default options.
    pub fn builder() -> BankBuilder {
        BankBuilder::new(BankOptions::default())
    }

    /// A builder that starts with all of this bank. The bank that it makes keeps every id and every property's
    /// place, so running samplers and crowds can adopt it. The two share this bank's keys, so adding clips one at a
    /// time costs little more than adding them all at once.
    pub fn extend(&self) -> BankBuilder {
        BankBuilder::resume(Contents::clone(&self.0))
    }

    /// A rig, with the properties that its clips have added.
    ///
    /// # Errors
    /// If there is no such rig.
    pub fn rig(&self, rig: RigId) -> Result<&Rig> {
        self.0.known_rig(rig)
    }

    /// A clip's name, rig, duration and events.
    ///
    /// # Errors
    /// If there is no such clip.
    pub fn clip(&self, clip: ClipId) -> Result<&ClipInfo> {
        self.0
            .infos
            .get(clip.index())
            .map(Arc::as_ref)
            .ok_or_else(|| error!(UnknownClip, "there is no clip {}", clip.0))
    }

    /// The first clip with this name that was added to a rig. It looks through every clip, so keep the id.
    ///
    /// # Errors
    /// If there is no such rig, or it has no such clip.
    pub fn find_clip(&self, rig: RigId, name: &str) -> Result<ClipId> {
        self.rig(rig)?;
        let found = self.0.infos.iter().position(|info| info.rig == rig && info.name == name);
        let missing = || error!(UnknownClip at crate::Place::Rig(rig.0), "it has no clip named {}", quoted(name));
        let index = found.ok_or_else(missing)?;
        match &self.0.infos[index].fault {
            Some(fault) => Err(fault.as_faulty_clip()),
            None => Ok(ClipId(index as u32)),
        }
    }

    /// Every rig's id.
    pub fn rigs(&self) -> impl ExactSizeIterator<Item = RigId> + use<> {
        (0..self.0.rigs.len() as u32).map(RigId)
    }

    /// Every clip's id.
    pub fn clips(&self) -> impl ExactSizeIterator<Item = ClipId> + use<> {
        (0..self.0.clips.len() as u32).map(ClipId)
    }

    /// The smallest slot that fits every rig.
    pub fn slot_size(&self) -> SlotSize {
        self.0.rigs.iter().map(|stored| SlotSize::of(&stored.rig)).fold(SlotSize::default(), SlotSize::union)
    }

    /// The bytes of stored keys, values and tables: what a GPU sampler uploads.
    pub fn size_in_bytes(&self) -> usize {
        self.0.bytes()
    }

    pub(crate) fn check_extends(&self, earlier: &Self) -> Result<()> {
        let stamps = &earlier.0.stamps;
        let extends = stamps.is_empty() || self.0.stamps.get(stamps.len() - 1) == stamps.last();
        ensure!(extends, WrongBank, "the new bank was not made by extending the one in use, so its ids differ");
        Ok(())
    }
}

impl Contents {
    pub fn mask_weight(&self, mask: MaskId, node: usize) -> f32 {
        let MaskHeader { rig, weights, .. } = self.masks[mask.index()];
        let position = self.rigs[rig as usize].positions[node];
        f32::from_bits(self.storage.values[weights as usize + position / 4][position % 4])
    }

    fn bytes(&self) -> usize {
        let rigs: usize = self.rigs.iter().map(|rig| size_of::<RigHeader>() + size_of_val(&rig.cells[..])).sum();
        self.storage.bytes() + rigs + size_of_val(&self.clips[..]) + size_of_val(&self.masks[..])
    }
}

impl Catalogue for Contents {
    #[inline]
    fn find_rig(&self, rig: RigId) -> Option<&Rig> {
        self.rigs.get(rig.index()).map(|stored| &stored.rig)
    }

    #[inline]
    fn clip_owner(&self, clip: ClipId) -> Option<RigId> {
        self.clips.get(clip.index()).map(|header| RigId(header.rig))
    }

    #[inline]
    fn mask_owner(&self, mask: MaskId) -> Option<RigId> {
        self.masks.get(mask.index()).map(|header| RigId(header.rig))
    }
}

impl fmt::Debug for Bank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Contents { rigs, clips, masks, .. } = &*self.0;
        f.debug_struct("Bank")
            .field("rigs", &rigs.len())
            .field("clips", &clips.len())
            .field("masks", &masks.len())
            .field("bytes", &self.size_in_bytes())
            .finish()
    }
}
