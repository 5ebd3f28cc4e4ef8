//! Adding rigs, clips and masks to a bank.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::layout::MaskHeader;
use super::sharing::Known;
use super::storage::{Additions, Storage};
use super::store_clip::StoredClip;
use super::store_rig::StoredRig;
use super::{Bank, ClipInfo, Contents, evenness, store_clip};
use crate::bind::check_some_track_binds;
use crate::error::{Result, Within, ensure};
use crate::root::bind_and_centre;
use crate::sampling::validation::Catalogue;
use crate::{Clip, ClipId, Mask, MaskId, Rig, RigId, Warning};

/// How a bank is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BankOptions {
    /// Whether to store a track that does not move as one value. On by default.
    ///
    /// A transform's track is folded when its keys are within 1e-6 of a constant, as long as all such folds
    /// together move no node by more than 5e-6 of the rig's longest chain. Weights and properties fold only
    /// when they are exactly constant, and so does everything in a [compressed](crate::Compression) clip.
    pub fold_constants: bool,
    /// The most bytes that the bank may grow to: 512 MiB by default, and never more than 4 GiB.
    pub max_bytes: usize,
}

impl Default for BankOptions {
    fn default() -> Self {
        Self { fold_constants: true, max_bytes: 512 << 20 }
    }
}

/// Lays rigs, clips and masks out in a [`Bank`]. A call that fails leaves the builder as it was.
#[derive(Debug)]
pub struct BankBuilder {
    /// Its storage lacks the additions until the bank is built.
    contents: Contents,
    additions: Additions,
    warnings: Vec<Warning>,
}

impl BankBuilder {
    /// An empty builder with these options. [`Bank::builder`] uses the defaults.
    pub fn new(options: BankOptions) -> Self {
        Self::resume(Contents {
            options,
            storage: Storage::new(),
            rigs: Vec::new(),
            clips: Vec::new(),
            infos: Vec::new(),
            masks: Vec::new(),
            has_splines: false,
            has_levels: false,
            has_compressed: false,
            known: Known::default(),
            stamps: Vec::new(),
            parameter_names: Arc::default(),
            trigger_names: Arc::default(),
        })
    }

    pub(super) fn resume(mut contents: Contents) -> Self {
        let known = std::mem::take(&mut contents.known);
        let additions = Additions::new(&contents.storage, known, contents.options.max_bytes);
        Self { contents, additions, warnings: Vec::new() }
    }

    /// Adds a rig.
    ///
    /// # Errors
    /// If the bank would pass its size limit.
    pub fn add_rig(&mut self, rig: &Rig) -> Result<RigId> {
        let stored = self.additions.transaction(|storage| StoredRig::new(rig, storage))?;
        self.contents.rigs.push(stored);
        self.contents.has_levels |= rig.level_count() > 1;
        self.stamp();
        Ok(RigId(self.contents.rigs.len() as u32 - 1))
    }

    /// Gives a rig the name by which a [saved crowd](crate::playback::Crowd::to_bytes) knows it. A pack's have their characters'.
    ///
    /// # Errors
    /// If there is no such rig.
    pub fn name_rig(&mut self, rig: RigId, name: &str) -> Result<()> {
        self.contents.known_rig(rig)?;
        self.contents.rigs[rig.index()].name = name.into();
        Ok(())
    }

    /// Binds a clip to a rig and adds it. What binding noticed goes to [`warnings`](Self::warnings).
    ///
    /// # Errors
    /// If there is no such rig, none of the clip's tracks finds a node, a track's kind clashes with its target's, the clip's root node does not exist,
    /// or the bank would pass its size limit.
    pub fn add_clip(&mut self, rig: RigId, clip: &Clip) -> Result<ClipId> {
        self.contents.known_rig(rig)?;
        let Contents { options, rigs, .. } = &mut self.contents;
        let stored = &mut rigs[rig.index()];
        let properties = stored.rig.properties().len();
        let mut bound = bind_and_centre(&mut stored.rig, clip)?;
        check_some_track_binds(clip, &bound.warnings)?;
        let StoredClip { header, mut searched, has_splines, is_compressed } = self
            .additions
            .transaction(|storage| {
                stored.add_cells(storage)?;
                store_clip::store(rig, stored, &bound.tracks, options.fold_constants, clip.is_compressed, storage)
            })
            .inspect_err(|_| stored.truncate_properties(properties))
            .within(|| clip.place())?;
        self.contents.has_splines |= has_splines;
        self.contents.has_compressed |= is_compressed;
        searched.sort_unstable();
        self.contents.clips.push(header);
        self.contents.infos.push(Arc::new(ClipInfo {
            name: clip.name().into(),
            rig,
            duration: clip.duration(),
            events: clip.events.clone(),
            fault: clip.fault().cloned(),
            root_path: bound.root_path,
            uneven_node: evenness::uneven_node(&self.contents.rigs[rig.index()].rig, &bound.tracks),
            searched,
        }));
        self.warnings.append(&mut bound.warnings);
        self.stamp();
        Ok(ClipId(self.contents.clips.len() as u32 - 1))
    }

    /// Adds a mask for a rig's layers.
    ///
    /// # Errors
    /// If there is no such rig, the mask was made for another number of nodes, or the bank would pass its
    /// size limit.
    pub fn add_mask(&mut self, rig: RigId, mask: &Mask) -> Result<MaskId> {
        mask.check(self.contents.known_rig(rig)?)?;
        let positions = &self.contents.rigs[rig.index()].positions;
        let mut weights = vec![mask.unattached(); positions.len() + 1];
        positions.iter().zip(mask.weights()).for_each(|(&position, &weight)| weights[position] = weight);
        let weights = self.additions.push(&weights)?;
        self.contents.masks.push(MaskHeader { rig: rig.0, weights, unused: [0; 2] });
        self.stamp();
        Ok(MaskId(self.contents.masks.len() as u32 - 1))
    }

    /// What binding has noticed so far: tracks without a node, ambiguous names, duplicate targets and events
    /// outside the duration.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Finishes the bank.
    ///
    /// # Errors
    /// If the bank, with its directory, would pass its size limit.
    pub fn build(self) -> Result<Bank> {
        let (storage, known) = self.additions.finish();
        let contents = Contents { storage, known, ..self.contents };
        let (needed, limit) = (contents.bytes(), contents.options.max_bytes);
        ensure!(needed <= limit, Limit, "the bank would take {needed} bytes, and its limit is {limit}");
        Ok(Bank(Arc::new(contents)))
    }

    fn stamp(&mut self) {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        self.contents.stamps.push(NEXT.fetch_add(1, Ordering::Relaxed));
    }
}
