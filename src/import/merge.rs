//! Adding what a file holds to an asset, whole or not at all.
//!
//! Each new clip is bound here as a bank will bind it, so that what is wrong with it is reported with its file.

use std::collections::{HashMap, HashSet};

use super::Asset;
use super::asset::MOST_MASKS;
use super::fitting::{self, Policy};
use crate::bind::check_some_track_binds;
use crate::budget::Budget;
use crate::error::{Result, ensure, quoted};
use crate::retarget::with_constraints;
use crate::root::{SharedRoots, bind_and_centre};
use crate::{Clip, ClipId, Mask, MaskId, Rig, Target, Warning, WarningKind};

/// An asset of a file's own rig and clips.
pub(super) fn first(mut file: Asset, budget: &mut Budget) -> Result<Asset> {
    let mut charge = |tracks, keys| budget.baked_tracks(tracks, keys);
    let own = |clip: Clip| with_constraints(clip.made_for(&file.rig), &file.rig, &mut charge);
    let clips = std::mem::take(&mut file.clips).into_iter().map(own).collect::<Result<_>>()?;
    append(&mut file, clips, Vec::new()).map(|()| file)
}

/// Adds the clips of another rig.
pub(super) fn later(asset: &mut Asset, file: Asset, policy: &Policy, budget: &mut Budget) -> Result<()> {
    let Asset { rig, clips, masks, trees, machines, mut warnings, .. } = file;
    // Morph weights may be laid out for a mesh that has more of them.
    let most_weights = asset.rig.nodes().iter().map(|node| node.weight_names().len()).max().unwrap_or(0);
    for track in clips.iter().flat_map(Clip::tracks).filter(|track| matches!(track.target(), Target::Weights(_))) {
        budget.decode(track.values().len() / track.kind().width(), most_weights * size_of::<f32>())?;
    }
    budget.decode(masks.len(), (asset.rig.nodes().len() + rig.nodes().len()) * size_of::<f32>())?;
    ensure!(masks.len() <= MOST_MASKS, Limit, "it has {} masks, and a later file may have {MOST_MASKS}", masks.len());
    let first = asset.clips.len();
    let clip_ids = Vec::from_iter((first..).take(clips.len()).map(|index| ClipId(index as u32)));
    let (masks, mask_ids) = new_masks(asset, &rig, &masks, &mut warnings)?;
    let trees = new_named("tree", &asset.trees, &trees, &mut warnings, |tree| tree.with_ids(&clip_ids, &mask_ids))?;
    let machines =
        new_named("machine", &asset.machines, &machines, &mut warnings, |chart| chart.with_ids(&clip_ids, &mask_ids))?;
    if clips.is_empty() {
        append(asset, clips, warnings)?;
    } else {
        let fitted = fitting::fit(clips, [&rig, &asset.rig], first, policy, budget)?;
        warnings.extend(fitted.warnings);
        append(asset, fitted.clips, warnings)?;
        asset.fittings.push(fitted.fitting);
        asset.retargetings.extend(fitted.retargeting);
    }
    asset.masks.extend(masks);
    asset.trees.extend(trees);
    asset.machines.extend(machines);
    Ok(())
}

type Named<T> = Vec<(String, T)>;

/// A name that the asset has keeps its meaning.
fn left_out(what: &str, name: &str) -> Warning {
    Warning::new(
        WarningKind::AmbiguousName,
        format!("there is another {what} named {} already, which stays", quoted(name)),
    )
}

/// The masks of a later file that the asset lacks, and the id that each of the file's is to have.
fn new_masks(
    asset: &Asset,
    rig: &Rig,
    masks: &[(String, Mask)],
    warnings: &mut Vec<Warning>,
) -> Result<(Named<Mask>, Vec<MaskId>)> {
    let known = HashMap::<_, _>::from_iter(asset.masks.iter().enumerate().map(|(index, (name, _))| (name, index)));
    let (mut new_masks, mut mask_ids) = (Vec::new(), Vec::new());
    for (name, mask) in masks {
        let (mask, index) = (carried(mask, rig, &asset.rig)?, known.get(name).copied());
        mask_ids.push(MaskId(index.unwrap_or(asset.masks.len() + new_masks.len()) as u32));
        match index {
            None => new_masks.push((name.clone(), mask)),
            Some(index) if asset.masks[index].1 != mask => warnings.push(left_out("mask", name)),
            Some(_) => {}
        }
    }
    Ok((new_masks, mask_ids))
}

/// The trees or the machines of a later file whose names are not `known`, with the asset's ids.
fn new_named<T>(
    what: &str,
    known: &[(String, T)],
    of_file: &[(String, T)],
    warnings: &mut Vec<Warning>,
    with_ids: impl Fn(&T) -> Result<T>,
) -> Result<Named<T>> {
    let mut new = Vec::new();
    for (name, thing) in of_file {
        match known.iter().any(|(known, _)| known == name) {
            true => warnings.push(left_out(what, name)),
            false => new.push((name.clone(), with_ids(thing)?)),
        }
    }
    Ok(new)
}

/// A mask of `from` for `to`, by its nodes' names.
fn carried(mask: &Mask, from: &Rig, to: &Rig) -> Result<Mask> {
    if from.nodes() == to.nodes() {
        return Ok(mask.clone());
    }
    let mut carried = Mask::empty(to).with_unattached(mask.unattached())?;
    for (node, &weight) in from.nodes().iter().zip(mask.weights()) {
        if let Ok(counterpart) = to.find(node.name()) {
            carried = carried.with_node(to, counterpart, weight)?;
        }
    }
    Ok(carried)
}

/// The rig with the properties of every clip so far.
pub(super) fn bound_rig(asset: &Asset) -> Result<Rig> {
    if let Some(bound) = &asset.bound {
        return Ok(bound.clone());
    }
    let mut rig = asset.rig.clone();
    asset.clips.iter().try_for_each(|clip| bind_and_centre(&mut rig, clip).map(drop))?;
    Ok(rig)
}

fn append(asset: &mut Asset, mut clips: Vec<Clip>, mut warnings: Vec<Warning>) -> Result<()> {
    let (mut rig, mut noticed) = (bound_rig(asset)?, Vec::new());
    let mut roots = asset.roots.clone();
    roots.share(&asset.rig, &mut clips);
    for clip in &mut clips {
        let bound = bind_and_centre(&mut rig, clip).or_else(|cause| {
            *clip = Clip::faulty(clip.name(), cause)?;
            bind_and_centre(&mut rig, clip)
        });
        noticed.push(bound?.warnings);
    }
    if let Some(first) = clips.first().and_then(Clip::fault).filter(|_| clips.iter().all(|clip| clip.fault().is_some()))
    {
        return Err(first.clone());
    }
    for (clip, noticed) in clips.iter_mut().zip(&noticed) {
        set_aside_if_unbound(clip, noticed);
    }
    warnings.extend(once_per_file(noticed));
    warnings.extend(shared_names(&asset.clips, &clips));
    asset.bound = Some(rig);
    adopt_roots(asset, roots, asset.clips.len());
    asset.clips.append(&mut clips);
    asset.warnings.append(&mut warnings);
    Ok(())
}

/// A new file's clips can change the root of the `earlier` ones before them.
pub(super) fn adopt_roots(asset: &mut Asset, roots: SharedRoots, earlier: usize) {
    roots.revise(&asset.roots, &asset.rig, &mut asset.clips[..earlier]);
    asset.roots = roots;
}

/// Makes a clip faulty if none of its tracks found a node, so that it is an error to ask for and the others can be used.
pub(super) fn set_aside_if_unbound(clip: &mut Clip, noticed: &[Warning]) {
    if let Err(cause) = check_some_track_binds(clip, noticed) {
        *clip = Clip::new(clip.name());
        clip.fault = Some(Box::new(cause));
    }
}

/// The clips of one file mostly lack the same nodes. So of those warnings, each clip's given
/// here, only the first clip's are kept, with a count of the others.
fn once_per_file(mut by_clip: Vec<Vec<Warning>>) -> impl Iterator<Item = Warning> {
    use WarningKind::{UnboundClip, UnboundTrack, UnmatchedMorphs};
    for kind in [UnboundTrack, UnboundClip, UnmatchedMorphs] {
        let is_of_kind = |warning: &Warning| warning.kind() == kind;
        let mut clips_with_kind = by_clip.iter_mut().filter(|warnings| warnings.iter().any(is_of_kind));
        let Some(first) = clips_with_kind.next() else { continue };
        let mut others = 0;
        for warnings in clips_with_kind {
            warnings.retain(|warning| !is_of_kind(warning));
            others += 1;
        }
        if others > 0
            && let Some(last) = first.iter_mut().rfind(|warning| is_of_kind(warning))
        {
            last.append(format_args!(" (and likewise in {others} more of the file's clips)"));
        }
    }
    by_clip.into_iter().flatten()
}

/// A warning for each name that new clips share with earlier ones or with each other.
fn shared_names(earlier: &[Clip], new: &[Clip]) -> Vec<Warning> {
    let (mut firsts, mut warned, mut warnings) = (HashMap::new(), HashSet::new(), Vec::new());
    for (index, name) in earlier.iter().chain(new).map(Clip::name).enumerate().filter(|(_, name)| !name.is_empty()) {
        let first = *firsts.entry(name).or_insert(index);
        if index >= earlier.len() && first != index && warned.insert(name) {
            let message =
                format!("clips {first} and {index} are both named {}; the name finds the first", quoted(name));
            warnings.push(Warning::new(WarningKind::AmbiguousName, message));
        }
    }
    warnings
}
