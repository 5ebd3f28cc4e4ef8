//! What version 2 can do to a clip once it has its tracks, in the order that it is done.

use super::fields::{Fields, parse};
use crate::budget::Budget;
use crate::error::{Result, Within, ensure};
use crate::{Clip, InPlace, Place, Rig};

pub(super) const FIELDS: [&str; 5] = ["mirror", "range", "loop", "travel", "footsteps"];

/// What working out one node's pose at one time is charged.
const BYTES_PER_POSE: usize = 32;
/// What closing a seam may add to each track.
const KEYS_OF_A_SEAM: usize = 256;

pub(super) fn charge_copy(clip: &Clip, budget: &mut Budget) -> Result<()> {
    clip.tracks().iter().try_for_each(|track| budget.track(track.key_count(), track.values().len()))?;
    budget.decode(clip.events().len(), 256)
}

pub(super) fn mirror(clip: Clip, rig: &Rig, budget: &mut Budget) -> Result<Clip> {
    /// Studying a rig takes about as long as this many poses.
    const POSES: usize = 32;
    charge_copy(&clip, budget)?;
    budget.decode(POSES * rig.nodes().len(), BYTES_PER_POSE)?;
    clip.mirrored(rig).within(|| Place::part("mirror"))
}

/// Trims it, loops it and gives it travel. `mode` is the document's own, which holds whatever those would choose.
pub(super) fn reshape(
    mut clip: Clip,
    fields: &Fields,
    mode: Option<InPlace>,
    rig: &Rig,
    budget: &mut Budget,
) -> Result<Clip> {
    if let Some([from, to]) = fields.optional::<[f32; 2]>("range")? {
        charge_copy(&clip, budget)?;
        clip = clip.trimmed(from..=to).map_err(without_clip).within(|| Place::part("range"))?;
    }
    let is_a_switch = matches!(fields.raw("loop"), Some("true" | "false"));
    ensure!(!is_a_switch, Schema at Place::part("loop"), "it must be the seconds over which to close the seam, such as 0.3");
    if let Some(seconds) = fields.optional("loop")? {
        charge_copy(&clip, budget)?;
        budget.decode(
            KEYS_OF_A_SEAM
                * (rig.nodes().len() + clip.tracks().iter().map(|track| track.kind().width()).sum::<usize>()),
            size_of::<f32>(),
        )?;
        clip = clip.looped(rig, seconds).map_err(without_clip).within(|| Place::part("loop"))?;
    }
    if is_set(fields, "travel", "feet")? {
        budget.decode(clip.cost_of_gait(rig), BYTES_PER_POSE)?;
        clip = clip.with_travel_from_feet(rig).map_err(without_clip).within(|| Place::part("travel"))?;
    }
    Ok(match mode {
        Some(mode) => clip.with_in_place(mode),
        None => clip,
    })
}

pub(super) fn add_footsteps(clip: Clip, fields: &Fields, rig: &Rig, budget: &mut Budget) -> Result<Clip> {
    if !is_set(fields, "footsteps", "auto")? {
        return Ok(clip);
    }
    budget.decode(clip.cost_of_gait(rig), BYTES_PER_POSE)?;
    clip.with_footsteps(rig).map_err(without_clip).within(|| Place::part("footsteps"))
}

/// Whether a field is there, with the one word that it may have.
fn is_set(fields: &Fields, name: &str, word: &str) -> Result<bool> {
    let Some(json) = fields.raw(name) else { return Ok(false) };
    let is_the_word = parse::<String>(json).is_ok_and(|given| given.trim().eq_ignore_ascii_case(word));
    ensure!(is_the_word, Schema at Place::part(name), "it must be {word:?}, or be left out");
    Ok(true)
}

/// The document's reader names the clip itself.
fn without_clip(error: crate::Error) -> crate::Error {
    error.without(|place| matches!(place, Place::Clip(_)))
}
