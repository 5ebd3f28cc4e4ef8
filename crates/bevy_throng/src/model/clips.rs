//! Packing a model's clips, and finding them by name.
//!
//! throng takes a clip's travel out of its pose when the clip is packed, while in Bevy each entity chooses. So a clip that
//! travels is packed twice: as it was authored, and on the spot with root motion.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::camera::primitives::Aabb;
use bevy::prelude::*;
use throng::import::Asset;
use throng::playback::Blend;
use throng::{Bank, Bounds, Clip, ClipId, InPlace, Instance, Mask, MaskId, Rig, RigId, cpu};

/// A clip travels if its root ends this fraction of the model's size from where it began, along the ground.
const LEAST_TRAVEL: f32 = 0.1;

/// Which form of a travelling clip is played.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Travel {
    AsAuthored,
    InPlace,
}

impl Travel {
    pub fn new(is_in_place: bool) -> Self {
        if is_in_place { Self::InPlace } else { Self::AsAuthored }
    }
}

/// The names of a packed clip, ready to hand to observers.
#[derive(Clone, Debug)]
pub(crate) struct Names {
    pub clip: Arc<str>,
    /// Each event's name and payload.
    pub events: Vec<(Arc<str>, Option<Arc<str>>)>,
}

#[derive(Debug)]
pub(crate) struct Clips {
    /// A clip with no tracks, for members that have nothing to play.
    pub rest: ClipId,
    /// The files' clips, each for both kinds of [`Travel`].
    forms: Vec<[ClipId; 2]>,
    by_name: HashMap<Arc<str>, usize>,
    /// By clip id.
    names: Vec<Names>,
    /// The documents' masks, and their trees for both kinds of [`Travel`].
    masks: Vec<(String, MaskId)>,
    trees: Vec<(String, [Blend; 2])>,
}

impl Clips {
    /// The first clip of this name.
    pub fn find(&self, name: &str, travel: Travel) -> Option<ClipId> {
        self.by_name.get(name).map(|&index| self.forms[index][travel as usize])
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.forms.iter().map(|[clip, _]| &*self.names_of(*clip).clip)
    }

    pub fn mask(&self, name: &str) -> Option<MaskId> {
        self.masks.iter().find(|(own, _)| own == name).map(|&(_, id)| id)
    }

    pub fn tree(&self, name: &str, travel: Travel) -> Option<Blend> {
        self.trees.iter().find(|(own, _)| own == name).map(|(_, forms)| forms[travel as usize].clone())
    }

    pub fn tree_names(&self) -> impl Iterator<Item = &str> {
        self.trees.iter().map(|(name, _)| name.as_str())
    }

    pub fn names_of(&self, clip: ClipId) -> &Names {
        &self.names[clip.raw() as usize]
    }
}

pub(super) struct Packed {
    pub bank: Bank,
    pub rig_id: RigId,
    pub clips: Clips,
    pub size: f32,
    pub bounds: [Aabb; 2],
}

/// `rig` has the nodes of the asset's own, at the same indices.
pub(super) fn pack(rig: &Rig, asset: &Asset, margin: f32) -> throng::Result<Packed> {
    let mut builder = Bank::builder();
    let rig_id = builder.add_rig(rig)?;
    let rest = builder.add_clip(rig_id, &Clip::new(""))?;
    let mut authored = Vec::new();
    for mut clip in asset.clips().iter().filter(|clip| clip.fault().is_none()).cloned() {
        // The automatic choice of a root goes by the skins, so it is made on the file's own.
        if let Some(root) = clip.root_in(asset.rig()) {
            clip = clip.with_root_node(root);
        }
        authored.push((builder.add_clip(rig_id, &clip)?, clip));
    }
    let bank = builder.build()?;
    let at_rest = bank.clip_bounds(rest)?;
    let size = (Vec3::from(at_rest.max) - Vec3::from(at_rest.min)).max_element();

    let (mut builder, sampler) = (bank.extend(), cpu::Sampler::new(&bank));
    let mut forms = Vec::new();
    for (id, clip) in authored {
        let mut in_place = id;
        if let Some(root) = clip.root_in(rig).filter(|_| clip.in_place() == InPlace::None) {
            let position = |time| {
                let matrix = sampler.node_transform(&Instance::new(rig_id, id, time), &[], root)?;
                throng::Result::Ok(Vec3::from(matrix.map(|row| row[3])))
            };
            let travel = (position(clip.duration())? - position(0.0)?).reject_from(Vec3::from(clip.up()));
            if travel.length() > LEAST_TRAVEL * size {
                in_place = builder.add_clip(rig_id, &clip.with_in_place(InPlace::CenterOnlyPosition))?;
            }
        }
        forms.push([id, in_place]);
    }
    let mut masks = Vec::new();
    for (name, mask) in asset.masks() {
        masks.push((name.clone(), builder.add_mask(rig_id, &widened(mask, rig)?)?));
    }
    let trees = trees(asset, &forms, &masks, rest)?;
    let bank = builder.build()?;

    let boxes = bank.clips().map(|clip| bank.clip_bounds(clip)).collect::<throng::Result<Vec<_>>>()?;
    let bounds = [Travel::AsAuthored, Travel::InPlace].map(|travel| {
        let all = forms.iter().map(|forms| boxes[forms[travel as usize].raw() as usize]).fold(at_rest, Bounds::union);
        Aabb::from_min_max(Vec3::from(all.min) - margin * size, Vec3::from(all.max) + margin * size)
    });
    let names = bank.clips().map(|clip| names_of(&bank, clip)).collect::<throng::Result<Vec<_>>>()?;
    // Backwards, so that of two with one name the first is kept.
    let by_name =
        forms.iter().enumerate().rev().map(|(index, [clip, _])| (names[clip.raw() as usize].clip.clone(), index));
    let clips = Clips { rest, by_name: by_name.collect(), forms, names, masks, trees };
    Ok(Packed { bank, rig_id, clips, size, bounds })
}

/// A mask of the asset's rig for `rig`, which may have one more node.
fn widened(mask: &Mask, rig: &Rig) -> throng::Result<Mask> {
    let empty = Mask::empty(rig).with_unattached(mask.unattached())?;
    mask.weights().iter().enumerate().try_fold(empty, |wide, (node, &weight)| wide.with_node(rig, node, weight))
}

/// The asset's trees with the bank's ids. `forms` lacks the faulty clips, which no tree plays.
fn trees(
    asset: &Asset,
    forms: &[[ClipId; 2]],
    masks: &[(String, MaskId)],
    rest: ClipId,
) -> throng::Result<Vec<(String, [Blend; 2])>> {
    let mut forms = forms.iter();
    let of_clip = |clip: &Clip| if clip.fault().is_none() { forms.next().copied() } else { None }.unwrap_or([rest; 2]);
    let forms = Vec::from_iter(asset.clips().iter().map(of_clip));
    let [authored, in_place] = [0, 1].map(|travel| Vec::from_iter(forms.iter().map(|forms| forms[travel])));
    let masks = Vec::from_iter(masks.iter().map(|&(_, id)| id));
    let both = |(name, tree): &(String, Blend)| {
        Ok((name.clone(), [tree.with_ids(&authored, &masks)?, tree.with_ids(&in_place, &masks)?]))
    };
    asset.trees().iter().map(both).collect()
}

fn names_of(bank: &Bank, clip: ClipId) -> throng::Result<Names> {
    let clip = bank.clip(clip)?;
    let events = clip.events().iter().map(|event| (event.name().into(), event.payload().map(Arc::from)));
    Ok(Names { clip: clip.name().into(), events: events.collect() })
}
