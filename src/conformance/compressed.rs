//! The cases with compressed clips.
//!
//! Most have random segments and codes, which reach every width and place in a row as no encoder would. The reference
//! works from the keys that those decode to, so the bounds are those of exact clips.

use super::case::{Case, CaseBuilder, Route};
use super::random::{Random, Style};
use crate::error::Result;
use crate::model::track::quantised::{Axis, Centre, Segment, segment_keys};
use crate::{Clip, Compression, DefaultValue, Instance, Interpolation, Output, Target, Track};

/// Several segments' worth.
const MOST_KEYS: usize = 150;
/// The reach of 1. Each eight below it halve that.
const REACH_OF_ONE: u16 = (-Axis::LEAST_EXPONENT as u16) << Axis::MANTISSA_BITS;
/// Points within this reach, 0.22, are never half a turn apart.
const SAFE_REACH: u16 = REACH_OF_ONE - 18;

/// Exact and compressed clips of every kind, at their keys and seams.
pub(super) fn keys(random: &mut Random) -> Result<Case> {
    let mut case = scene(random, &[1, 9], Style { most_keys: MOST_KEYS, ..Style::MIXED }, false)?;
    case.add_key_times(random, 6000);
    case.query_every_key();
    Ok(case)
}

/// The same in layers, at any level of detail.
pub(super) fn layers(random: &mut Random) -> Result<Case> {
    let mut case = scene(random, &[4, 16], Style { has_levels: true, most_keys: MOST_KEYS, ..Style::MIXED }, true)?;
    case.add_every_layer_count(random, 150);
    case.add_levels(random);
    Ok(case)
}

/// The same with placements, through a visible list. The rigs are small enough for every level to share a kernel.
pub(super) fn visible(random: &mut Random) -> Result<Case> {
    let mut case = scene(random, &[4, 8], Style { has_levels: true, most_keys: MOST_KEYS, ..Style::MIXED }, false)?;
    case.add_random(random, 400, 0..=3);
    case.add_levels(random);
    case.add_placements(random);
    // The list leaves these out, so a kernel that ignored it would stop short.
    case.instances[..20].fill(Instance::VACANT);
    let outputs = vec![Output::Local, Output::Palette, Output::Bounds, Output::Weights];
    Ok(Case { route: Route::Visible(100), outputs, ..case })
}

/// As most characters are: every clip has one timeline. There are instances enough to fill batches with one clip.
pub(super) fn plain(random: &mut Random, layers: usize) -> Result<Case> {
    let (rig, mut builder) = (random.rig(55, Style::PLAIN)?, CaseBuilder::new(false));
    let mut clips = Vec::new();
    for (name, most_keys) in [2, 49, 50, 97, MOST_KEYS].into_iter().enumerate() {
        let (clip, times) = (random.clip(name, &rig, Style::PLAIN)?, random.times(most_keys, 0));
        let movers = clip.tracks().iter().filter(|track| may_be_compressed(track));
        let tracks = movers.map(|track| random_keys(random, track, &times)).collect::<Result<Vec<_>>>()?;
        clips.push(from_first_keys(Clip::new(clip.name()).with_tracks(tracks)));
    }
    builder.add(&rig, clips, random.masks(&rig)?)?;
    let mut case = Case { outputs: vec![Output::Local, Output::Palette], ..builder.build()? };
    case.add_random(random, 400, 0..=layers);
    Ok(case)
}

/// Too many tracks for narrow tables, or for one row.
pub(super) fn largest(random: &mut Random) -> Result<Case> {
    let mut case = scene(random, &[1400], Style { animated: 1.0, chain: 0.3, most_keys: 3, ..Style::PLAIN }, false)?;
    case.add_random(random, 12, 0..=1);
    Ok(case)
}

/// What the encoder makes.
pub(super) fn encoded(random: &mut Random) -> Result<Case> {
    let (style, mut builder) = (Style { most_keys: 60, ..Style::MIXED }, CaseBuilder::new(true));
    let (rig, mut clips) = (random.rig(9, style)?, Vec::new());
    for (name, tolerance) in [0.1, 1e-3, 1e-4].into_iter().enumerate() {
        clips.push(Compression::new(tolerance)?.compress(&rig, &random.clip(name, &rig, style)?)?.into_clip());
    }
    builder.add(&rig, clips, random.masks(&rig)?)?;
    let mut case = Case { outputs: vec![Output::Local, Output::Palette], ..builder.build()? };
    case.add_key_times(random, 2000);
    Ok(case)
}

/// Each rig has an exact clip, one whose default values are its first keys, and two with any.
fn scene(random: &mut Random, sizes: &[usize], style: Style, fold: bool) -> Result<Case> {
    let mut builder = CaseBuilder::new(fold);
    for &size in sizes {
        let rig = random.rig(size, style)?;
        let mut clips = (0..4).map(|name| random.clip(name, &rig, style)).collect::<Result<Vec<_>>>()?;
        for clip in &mut clips[1..] {
            for track in clip.tracks.iter_mut().filter(|track| may_be_compressed(track)) {
                if random.chance(0.9) {
                    *track = random_keys(random, track, track.times())?;
                }
            }
        }
        clips[1] = from_first_keys(clips[1].clone());
        builder.add(&rig, clips, random.masks(&rig)?)?;
    }
    Ok(Case { outputs: vec![Output::Local, Output::Palette], ..builder.build()? })
}

fn may_be_compressed(track: &Track) -> bool {
    matches!(track.target(), Target::Translation(_) | Target::Rotation(_))
        && track.interpolation() != Interpolation::Cubic
}

fn from_first_keys(mut clip: Clip) -> Clip {
    clip.tracks.iter_mut().for_each(|track| track.default = DefaultValue::FirstKey);
    clip
}

/// A track like this one, with random segments and codes at these times.
fn random_keys(random: &mut Random, track: &Track, times: &[f32]) -> Result<Track> {
    let (is_rotation, mut segments, mut codes) =
        (matches!(track.target(), Target::Rotation(_)), Vec::new(), Vec::new());
    let takes_arcs = is_rotation && track.interpolation() == Interpolation::Linear;
    for keys in segment_keys(times.len()) {
        let centre = match is_rotation {
            true => Centre::of_rotation(glam::DQuat::from_vec4(random.rotation().as_dvec4().normalize())),
            false => Centre::of_vector(random.vector(1.0).as_dvec3()),
        };
        // Far from the centre, a rotation's keys must stay near each other.
        let (reach, spread) = match takes_arcs {
            true => random.pick(&[(SAFE_REACH, 1.0), (SAFE_REACH, 1.0), (REACH_OF_ONE + 8, 0.04)]),
            false => (REACH_OF_ONE, 1.0),
        };
        let axes = [(); 3].map(|()| {
            let (any, least) = (random.0.u8(..=Axis::MOST_BITS), if spread < 1.0 { 8 } else { 0 });
            let bits = random.pick(&[any, any, any, 0, Axis::MOST_BITS]).max(least);
            Axis { bits, reach: reach - random.pick(&[0, 1, 7, 30, 100]) }
        });
        let middle = [(); 3].map(|()| random.between(0.0, 1.0 - spread));
        for _ in keys {
            codes.push([0, 1, 2].map(|axis| {
                let ([low, high], any) = (axes[axis].codes(), random.0.f32());
                low + ((high - low) as f32 * (middle[axis] + spread * random.pick(&[any, any, any, 0.0, 1.0]))) as i32
            }));
        }
        segments.push(Segment { centre, axes });
    }
    let made = Track::compressed(track.target().clone(), track.interpolation(), times.into(), segments, codes)?;
    Ok(track.with_keys_of(made))
}
