//! Compressing a clip until a further bit would move some point by more than a tolerance.
//!
//! 1. [`still`] finds the tracks that hardly move, which become one key or none.
//! 2. Each other translation and rotation is cut into segments, as a [`Draft`], with more bits than it needs.
//! 3. [`descent`] takes bits away one at a time, the cheapest first, judged by a linear model of the error at each key.
//! 4. [`measure`] samples the real clip in a real bank, at keys and between them. Where that is past the tolerance, the
//!    track most to blame gets a bit back, or at last stays exact, and the clip is measured again.

mod descent;
mod draft;
mod measure;
mod source;
mod still;
mod times;

use std::collections::BTreeMap;

use self::draft::Draft;
use self::measure::{Survey, Worst};
use self::source::Source;
use crate::bind::Channel;
use crate::error::{Result, Within, ensure};
use crate::{Clip, Rig, Track};

/// The default shell is 3 cm on a rig of 1.8 m.
const SHELL_PER_SIZE: f64 = 0.03 / 1.8;
/// The part of the tolerance that holding tracks still may take.
const STILL_SHARE: f64 = 0.5;
/// After this many measurements, a track that is to blame stays exact. After twice as many, so does every other above
/// the node.
const PATIENT_ROUNDS: usize = 24;

/// Compresses clips to a *tolerance*: the most that any point near any node may move in model space, at any time.
///
/// A compressed clip is an ordinary [`Clip`]. A bank keeps it small and decodes it in place, and the two kinds mix freely.
///
/// ```
/// use throng::{Compression, mannequin};
///
/// let compressed = Compression::new(0.0001)?.compress(&mannequin::rig(), &mannequin::walk())?;
/// assert!(compressed.error() <= 0.0001);
/// let walk = compressed.into_clip();
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compression {
    tolerance: f32,
    shell: Option<f32>,
}

impl Compression {
    /// The tolerance is in the rig's units: 0.0001 is a tenth of a millimetre for a rig in metres.
    ///
    /// # Errors
    /// If it is not positive and finite.
    pub fn new(tolerance: f32) -> Result<Self> {
        ensure!(
            tolerance.is_finite() && tolerance > 0.0,
            OutOfRange,
            "the tolerance {tolerance} is not a positive, finite length"
        );
        Ok(Self { tolerance, shell: None })
    }

    /// The tolerance that it was made with.
    pub fn tolerance(&self) -> f32 {
        self.tolerance
    }

    /// Sets how far from each node the points are that the tolerance holds for: about as far as its skin is.
    ///
    /// # Errors
    /// If it is not positive and finite.
    pub fn with_shell(self, distance: f32) -> Result<Self> {
        ensure!(
            distance.is_finite() && distance > 0.0,
            OutOfRange,
            "the shell {distance} is not a positive, finite length"
        );
        Ok(Self { shell: Some(distance), ..self })
    }

    /// The shell distance for a rig. Unless it was given, it is a sixtieth of the longest side of the box around the rig's
    /// joints at rest, or else around its largest tree of nodes. A rig that is one point counts as 1.8 long.
    pub fn shell_for(&self, rig: &Rig) -> f32 {
        self.shell.unwrap_or_else(|| (SHELL_PER_SIZE * source::size_of_rig(rig).unwrap_or(1.8)) as f32)
    }

    /// Compresses a clip for a rig. The same input always gives the same result. The error is measured from the clip that is
    /// given, so to compress one twice adds to it.
    ///
    /// # Errors
    /// If the clip is faulty, cannot be bound to the rig or moves nothing of it, or its key times times the rig's nodes pass
    /// 8,388,608.
    pub fn compress(&self, rig: &Rig, clip: &Clip) -> Result<Compressed> {
        clip.fault().cloned().map_or(Ok(()), Err)?;
        let mut source = Source::new(rig, clip, self.tolerance.into(), self.shell_for(rig).into())?;
        // What an error above such a node does below it cannot be measured, so none is made.
        for node in 0..rig.nodes().len() {
            if source.track(Channel::Rotation(node)).is_some_and(times::whips) {
                source.keep_lineage(node);
            }
        }
        encode(&source).within(|| clip.place())
    }
}

/// A compressed clip, and the worst error that was measured in it.
#[derive(Clone, Debug)]
pub struct Compressed {
    clip: Clip,
    worst: Worst,
}

impl Compressed {
    /// The clip.
    pub fn clip(&self) -> &Clip {
        &self.clip
    }

    /// The clip alone.
    pub fn into_clip(self) -> Clip {
        self.clip
    }

    /// The furthest that the CPU sampler put a point of a node's shell from where the original has it in f64.
    ///
    /// It is within the tolerance, unless that is so fine that f32 arithmetic alone breaks it. The tracks concerned are then
    /// exact.
    pub fn error(&self) -> f32 {
        self.worst.error as f32
    }

    /// The index of that node, or 0 if nothing moved at all.
    pub fn worst_node(&self) -> usize {
        self.worst.node
    }

    /// The time of that error, in seconds.
    pub fn worst_time(&self) -> f32 {
        self.worst.time
    }
}

/// What has become of each channel that no longer has its own track: another track, or the rest pose.
type Replaced = BTreeMap<Channel, Option<Track>>;

/// Finds the tracks to hold still, and leaves their errors in the survey.
///
/// Their worst cases seldom add up, so a generous budget is tried first. The last is within what they may take however they do.
fn hold_still(source: &Source, survey: &mut Survey) -> Result<Replaced> {
    let mut stills = Replaced::new();
    for generosity in [3.0, 1.0] {
        stills = still::find(source, generosity * STILL_SHARE * source.tolerance);
        survey.forget();
        survey.measure(&source.clip_with(&stills)?, &stills)?;
        if survey.worst_of_keys() <= STILL_SHARE * source.tolerance {
            break;
        }
    }
    survey.forget();
    Ok(stills)
}

fn encode(source: &Source) -> Result<Compressed> {
    let times = times::key_times(source)?;
    let mut survey = Survey::new(source, &times);
    let mut stills = hold_still(source, &mut survey)?;
    let movers = source.free_tracks().filter(|(channel, _)| !stills.contains_key(channel));
    let mut drafts: Vec<Draft> = movers.filter_map(|(channel, track)| Draft::new(source, channel, track)).collect();
    descent::descend(source, &times, &stills, &survey.allowances(), &mut drafts);

    let mut round = 0;
    loop {
        let mut replaced = stills.clone();
        // A draft that makes no sound track leaves the original in place.
        drafts.retain(|draft| draft.track().map(|track| replaced.insert(draft.channel, Some(track))).is_ok());
        let clip = source.clip_with(&replaced)?;
        let breaches = survey.measure(&clip, &replaced)?;
        round += 1;

        let before = (drafts.len(), stills.len());
        let mut has_widened = false;
        for breach in breaches {
            match draft::most_to_blame(&drafts, source, &breach).filter(|_| round <= 2 * PATIENT_ROUNDS) {
                Some((index, segment, axis))
                    if round <= PATIENT_ROUNDS && drafts[index].widen(segment, axis, round) =>
                {
                    has_widened = true;
                }
                Some((index, ..)) => _ = drafts.remove(index),
                None => {
                    let is_elsewhere = |channel: Channel| !source.moves(channel, breach.node);
                    drafts.retain(|draft| is_elsewhere(draft.channel));
                    stills.retain(|&channel, _| is_elsewhere(channel) || still::is_lossless(source, channel));
                }
            }
        }
        if !has_widened && before == (drafts.len(), stills.len()) {
            return Ok(Compressed { clip, worst: survey.worst() });
        }
    }
}
