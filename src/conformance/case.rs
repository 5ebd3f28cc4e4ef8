//! One set of rigs, clips and records to sample.

use crate::error::Result;
use crate::playback::Crowd;
use crate::{
    Bank, BankBuilder, BankOptions, Clip, ClipId, Goal, Input, Instance, Layer, Mask, Matrix3x4, Output, Poses, Rig,
    RigId, Transform, reference,
};

/// A NaN that no arithmetic makes.
pub(super) const POISON: u32 = 0x7fc0_dead;

/// A time to look up in a track's keys. The right answer is [`first_after`](crate::first_after)'s.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeyQuery {
    /// The clip.
    pub clip: ClipId,
    /// The track's index in it.
    pub track: usize,
    /// The time in seconds.
    pub time: f32,
}

/// The way that a GPU takes to the outputs. Every way must give the same.
#[derive(Clone, Debug)]
#[cfg_attr(not(gpu), expect(dead_code))]
pub(crate) enum Route {
    Direct,
    /// In pages of this many instances.
    Paged(usize),
    /// Through a visible list and an indirect count, in pages of this many instances.
    Visible(usize),
    /// In pages of this many instances, with their levels in a buffer and other ones in their records.
    LevelBuffer(usize),
    /// With long update periods, in the frame after one that had other placements.
    Periods,
    /// An output is read from this previous form of it, a frame later.
    Previous(Output),
    /// The same, with the two swapped and not copied.
    Swapped(Output),
    /// One job writes local poses, and another takes them on.
    TwoStages,
    /// The records are this crowd's, and the GPU's own are checked against them.
    Playback(Box<Crowd>),
}

/// What a [`Backend`](super::Backend) is asked to sample, both in a bank and as it was authored.
#[derive(Debug)]
pub struct Case {
    pub(crate) name: String,
    pub(crate) bank: Bank,
    pub(super) reference: reference::Sampler,
    pub(super) clips: Vec<Clip>,
    pub(super) masks: Vec<(RigId, Mask)>,
    pub(super) instances: Vec<Instance>,
    pub(crate) layers: Vec<Layer>,
    pub(super) goals: Vec<Goal>,
    pub(super) poses: Vec<Transform>,
    pub(super) placements: Option<Vec<Matrix3x4>>,
    pub(super) outputs: Vec<Output>,
    pub(crate) route: Route,
    /// Whether the tiled kernel takes the tiles of a large crowd, and not those that suit this one's size.
    #[cfg_attr(not(gpu), expect(dead_code))]
    pub(crate) largest_tiles: bool,
    /// Whether a kernel binds no more buffers than WebGPU's default limits allow, whatever the device does. The outputs
    /// then take several kernels.
    #[cfg_attr(not(gpu), expect(dead_code))]
    pub(crate) fewest_bindings: bool,
    pub(super) queries: Vec<KeyQuery>,
}

impl Case {
    /// Its name, for [`Suite::only`](super::Suite::only).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its rigs, clips and masks, in a bank.
    pub fn bank(&self) -> &Bank {
        &self.bank
    }

    /// Its clips as authored, by [id](ClipId::raw).
    pub fn clips(&self) -> &[Clip] {
        &self.clips
    }

    /// Its masks, with the rig of each, by [id](crate::MaskId::raw).
    pub fn masks(&self) -> &[(RigId, Mask)] {
        &self.masks
    }

    /// The records to sample. Some instances may be [vacant](Instance::VACANT).
    pub fn input(&self) -> Input<'_> {
        let Self { instances, layers, goals, poses, placements, .. } = self;
        Input { instances, layers, goals, poses, placements: placements.as_deref() }
    }

    /// The key searches to answer.
    pub fn key_queries(&self) -> &[KeyQuery] {
        &self.queries
    }

    /// Whether any instance is past level 0.
    pub(super) fn has_levels(&self) -> bool {
        self.instances.iter().any(|instance| instance.level() > 0)
    }

    /// Each query's timeline in the bank, and its time.
    pub(crate) fn timeline_queries(&self) -> impl Iterator<Item = (u32, f32)> {
        self.queries.iter().map(|query| {
            let searched = &self.bank.0.infos[query.clip.index()].searched;
            (searched[searched.partition_point(|&(track, _)| track < query.track)].1, query.time)
        })
    }

    pub(crate) fn poisoned(&self, supports: impl Fn(Output) -> bool) -> Result<Poses> {
        let outputs: Vec<_> = self.outputs.iter().copied().filter(|&output| supports(output)).collect();
        let mut poses = Poses::new(self.bank.slot_size(), &outputs, self.instances.len())?;
        outputs.iter().for_each(|&output| poses.numbers_mut(output).fill(f32::from_bits(POISON)));
        Ok(poses)
    }
}

/// Adds the same things to a bank and to the reference.
pub(super) struct CaseBuilder {
    bank: BankBuilder,
    reference: reference::Sampler,
    clips: Vec<Clip>,
    masks: Vec<(RigId, Mask)>,
}

impl CaseBuilder {
    pub fn new(fold_constants: bool) -> Self {
        let bank = BankBuilder::new(BankOptions { fold_constants, ..BankOptions::default() });
        Self { bank, reference: reference::Sampler::new(), clips: Vec::new(), masks: Vec::new() }
    }

    pub fn add(
        &mut self,
        rig: &Rig,
        clips: impl IntoIterator<Item = Clip>,
        masks: impl IntoIterator<Item = Mask>,
    ) -> Result<()> {
        let id = self.bank.add_rig(rig)?;
        self.reference.add_rig(rig);
        for clip in clips {
            self.bank.add_clip(id, &clip)?;
            self.reference.add_clip(id, &clip)?;
            self.clips.push(clip);
        }
        for mask in masks {
            self.bank.add_mask(id, &mask)?;
            self.reference.add_mask(id, &mask)?;
            self.masks.push((id, mask));
        }
        Ok(())
    }

    /// A case with no name or records yet, that asks for the usual outputs.
    pub fn build(self) -> Result<Case> {
        Ok(Case {
            name: String::new(),
            bank: self.bank.build()?,
            reference: self.reference,
            clips: self.clips,
            masks: self.masks,
            instances: Vec::new(),
            layers: Vec::new(),
            goals: Vec::new(),
            poses: Vec::new(),
            placements: None,
            // The compact palette takes a kernel of its own, so only the cases that are made for it ask for it.
            outputs: Output::stateless().filter(|&output| output != Output::CompactPalette).collect(),
            route: Route::Direct,
            largest_tiles: true,
            fewest_bindings: false,
            queries: Vec::new(),
        })
    }
}
