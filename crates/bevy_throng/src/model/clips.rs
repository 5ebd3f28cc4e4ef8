//! Packing a model's clips, and finding them by name.
//!
//! throng takes a clip's travel out of its pose when the clip is packed, while in Bevy each entity chooses. So a clip is
//! packed twice: as it was authored, and on the spot with root motion. One whose document has chosen is packed once.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::asset::AssetPath;
use bevy::camera::primitives::Aabb;
use bevy::prelude::*;
use throng::playback::{Blend, StateChart};
use throng::{Bank, Bounds, Character, Clip, ClipId, InPlace, Mask, RigId};

use super::CrowdModelSettings;

/// Which form of a clip is played.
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
    /// The documents' masks, and their trees and machines for both kinds of [`Travel`].
    masks: Vec<(String, Mask)>,
    trees: Vec<(String, [Blend; 2])>,
    machines: Vec<(String, [StateChart; 2])>,
}

impl Clips {
    /// The first clip of this name.
    pub fn find(&self, name: &str, travel: Travel) -> Option<ClipId> {
        self.by_name.get(name).map(|&index| self.forms[index][travel as usize])
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.forms.iter().map(|[clip, _]| &*self.names_of(*clip).clip)
    }

    /// In the order of their ids. Of those that are equal, only the first is ever played.
    pub fn masks(&self) -> &[(String, Mask)] {
        &self.masks
    }

    pub fn tree(&self, name: &str, travel: Travel) -> Option<Blend> {
        self.trees.iter().find(|(own, _)| own == name).map(|(_, forms)| forms[travel as usize].clone())
    }

    pub fn tree_names(&self) -> impl Iterator<Item = &str> {
        self.trees.iter().map(|(name, _)| name.as_str())
    }

    pub fn machine(&self, name: &str, travel: Travel) -> Option<StateChart> {
        self.machines.iter().find(|(own, _)| own == name).map(|(_, forms)| forms[travel as usize].clone())
    }

    pub fn machine_names(&self) -> impl Iterator<Item = &str> {
        self.machines.iter().map(|(name, _)| name.as_str())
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

pub(super) fn pack(
    character: &Character,
    settings: &CrowdModelSettings,
    path: &AssetPath<'_>,
) -> throng::Result<Packed> {
    let mut builder = Bank::builder();
    let rig_id = builder.add_rig(&character.rig)?;
    let rest = builder.add_clip(rig_id, &Clip::new(""))?;
    // By the character's indices. A faulty clip has the rest pose for its forms, and no name finds it.
    let mut forms = Vec::new();
    for clip in &character.clips {
        if clip.fault().is_some() {
            forms.push([rest; 2]);
            continue;
        }
        let authored = builder.add_clip(rig_id, clip)?;
        let centred = clip.clone().or_in_place(InPlace::Center);
        let in_place =
            if centred.in_place() == clip.in_place() { Ok(authored) } else { builder.add_clip(rig_id, &centred) };
        let in_place = in_place.inspect_err(|cause| warn!("{path}: {cause}; so it cannot play in place"));
        forms.push([authored, in_place.unwrap_or(authored)]);
    }
    let (masks, mut mask_ids) = (character.masks.clone(), Vec::new());
    for (index, (_, mask)) in masks.iter().enumerate() {
        let id = builder.add_mask(rig_id, mask)?;
        mask_ids.push(masks[..index].iter().position(|(_, other)| other == mask).map_or(id, |first| mask_ids[first]));
    }
    let bank = builder.build()?;

    let [authored, in_place] = [0, 1].map(|travel| Vec::from_iter(forms.iter().map(|forms| forms[travel])));
    let mut trees = Vec::new();
    for (name, tree) in &character.trees {
        trees.push((name.clone(), [tree.with_ids(&authored, &mask_ids)?, tree.with_ids(&in_place, &mask_ids)?]));
    }
    let mut machines = Vec::new();
    for (name, chart) in &character.machines {
        machines.push((name.clone(), [chart.with_ids(&authored, &mask_ids)?, chart.with_ids(&in_place, &mask_ids)?]));
    }

    let boxes = bank.clips().map(|clip| bank.clip_bounds(clip)).collect::<throng::Result<Vec<_>>>()?;
    let at_rest = boxes[rest.raw() as usize];
    let size = (Vec3::from(at_rest.max) - Vec3::from(at_rest.min)).max_element();
    let margin = settings.bounds_margin * size;
    let bounds = [authored, in_place].map(|clips| {
        let all = clips.iter().map(|clip| boxes[clip.raw() as usize]).fold(at_rest, Bounds::union);
        Aabb::from_min_max(Vec3::from(all.min) - margin, Vec3::from(all.max) + margin)
    });

    forms.retain(|&[clip, _]| clip != rest);
    let names = bank.clips().map(|clip| names_of(&bank, clip)).collect::<throng::Result<Vec<_>>>()?;
    // Backwards, so that of two with one name the first is kept.
    let by_name =
        forms.iter().enumerate().rev().map(|(index, [clip, _])| (names[clip.raw() as usize].clip.clone(), index));
    let clips = Clips { rest, by_name: by_name.collect(), forms, names, masks, trees, machines };
    Ok(Packed { bank, rig_id, clips, size, bounds })
}

fn names_of(bank: &Bank, clip: ClipId) -> throng::Result<Names> {
    let clip = bank.clip(clip)?;
    let events = clip.events().iter().map(|event| (event.name().into(), event.payload().map(Arc::from)));
    Ok(Names { clip: clip.name().into(), events: events.collect() })
}
