//! The ids in a tree's description, for trees that are stored apart from any bank.

use std::collections::BTreeSet;

use super::blend::Description;
use super::compiled::MAX_CLIPS;
use super::{Blend, BlendTree};
use crate::error::{Result, ensure, error};
use crate::{Bank, Clip, ClipId, Mask, MaskId, Rig};

impl Blend {
    /// No tree that can be played passes these.
    pub(crate) const MOST_DEPTH: usize = MAX_CLIPS;
    pub(crate) const MOST_NODES: usize = MAX_CLIPS * Self::MOST_DEPTH;

    /// The same tree for a bank in which its clips and masks have other ids. Each list has the new id at the index of the old.
    ///
    /// # Errors
    /// If a list is too short for one of its ids.
    pub fn with_ids(&self, clips: &[ClipId], masks: &[MaskId]) -> Result<Self> {
        let mut tree = self.clone();
        tree.visit_ids(1, &mut |id| id.among(clips).map(|new| *id = new), &mut |id| {
            id.among(masks).map(|new| *id = new)
        })?;
        Ok(tree)
    }

    /// Those that it has, each once, in the order in which they are written.
    pub(crate) fn ids(&self) -> Result<(Vec<ClipId>, Vec<MaskId>)> {
        ids_of([self.clone()])
    }

    fn visit_ids(
        &mut self,
        depth: usize,
        clip: &mut dyn FnMut(&mut ClipId) -> Result<()>,
        mask: &mut dyn FnMut(&mut MaskId) -> Result<()>,
    ) -> Result<()> {
        ensure!(depth <= Self::MOST_DEPTH, Limit, "it is more than {} deep", Self::MOST_DEPTH);
        let children: Vec<&mut Self> = match &mut self.0 {
            Description::Clip(play) => return clip(&mut play.clip),
            Description::Line(_, children) => children.iter_mut().map(|(_, child)| child).collect(),
            Description::Plane(_, children) => children.iter_mut().map(|(_, child)| child).collect(),
            Description::Layered(children, _, own) => {
                own.as_mut().map_or(Ok(()), &mut *mask)?;
                children.iter_mut().collect()
            }
            Description::Synchronised(child, _) => vec![child],
        };
        children.into_iter().try_for_each(|child| child.visit_ids(depth + 1, clip, mask))
    }

    /// Checks that it can be played, by building it for a bank of just what it uses. Its ids must be indices into these lists.
    pub(crate) fn check_plays(&self, rig: &Rig, clips: &[&Clip], masks: &[&Mask]) -> Result<()> {
        let ids = self.ids()?;
        ensure!(ids.0.len() <= MAX_CLIPS, Limit, "it has more than {MAX_CLIPS} clips");
        let (bank, clip_ids, mask_ids) = bank_of(ids, rig, clips, masks)?;
        BlendTree::new(&bank, self.with_ids(&clip_ids, &mask_ids)?).map(drop)
    }
}

/// The same for several trees together.
pub(crate) fn ids_of(trees: impl IntoIterator<Item = Blend>) -> Result<(Vec<ClipId>, Vec<MaskId>)> {
    let (mut clips, mut masks) = (Vec::new(), Vec::new());
    let (mut seen_clips, mut seen_masks) = (BTreeSet::new(), BTreeSet::new());
    for mut tree in trees {
        tree.visit_ids(1, &mut note_first(&mut clips, &mut seen_clips), &mut note_first(&mut masks, &mut seen_masks))?;
    }
    Ok((clips, masks))
}

fn note_first<T: Copy + Ord>(all: &mut Vec<T>, seen: &mut BTreeSet<T>) -> impl FnMut(&mut T) -> Result<()> {
    move |&mut id| {
        all.extend(seen.insert(id).then_some(id));
        Ok(())
    }
}

/// A bank of just the clips and masks at some indices of these lists, and the id that each of the lists' has there.
pub(crate) fn bank_of(
    (own_clips, own_masks): (Vec<ClipId>, Vec<MaskId>),
    rig: &Rig,
    clips: &[&Clip],
    masks: &[&Mask],
) -> Result<(Bank, Vec<ClipId>, Vec<MaskId>)> {
    let mut bank = Bank::builder();
    let rig = bank.add_rig(rig)?;
    let (mut clip_ids, mut mask_ids) = (vec![ClipId(0); clips.len()], vec![MaskId(0); masks.len()]);
    for clip in own_clips {
        clip_ids[clip.index()] = bank.add_clip(rig, clips[clip.index()])?;
    }
    for mask in own_masks {
        mask_ids[mask.index()] = bank.add_mask(rig, masks[mask.index()])?;
    }
    Ok((bank.build()?, clip_ids, mask_ids))
}

impl ClipId {
    /// The id at its index in a list.
    pub(crate) fn among(self, ids: &[Self]) -> Result<Self> {
        ids.get(self.index()).copied().ok_or_else(|| error!(UnknownClip, "there is no clip {}", self.0))
    }
}

impl MaskId {
    /// The id at its index in a list.
    pub(crate) fn among(self, ids: &[Self]) -> Result<Self> {
        ids.get(self.index()).copied().ok_or_else(|| error!(UnknownMask, "there is no mask {}", self.0))
    }
}
