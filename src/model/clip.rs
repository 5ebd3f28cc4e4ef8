//! A named set of tracks and events.

use std::fmt;
use std::sync::Arc;

use crate::error::{Error, Place, Result, Within, ensure};
use crate::model::event::Events;
use crate::model::track::{check_finite, checked_duration};
use crate::{DefaultValue, Event, NodeRef, Rig, Target, Track, Warning};

/// How much of the root's movement is taken out of the pose and handed over as root motion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InPlace {
    /// The pose keeps everything.
    #[default]
    None,
    /// Travel in the ground plane becomes root motion; the root stays over its rest position.
    CenterOnlyPosition,
    /// Turning about the up axis becomes root motion; the root keeps its rest heading.
    CenterOnlyRotation,
    /// Both become root motion.
    Center,
}

/// Where [`Clip::sample`] writes. A closure cannot lend its own storage, hence the trait.
pub trait Sink {
    /// The storage for the value of the track at `index`, or `None` to skip it.
    fn slot(&mut self, index: usize, track: &Track) -> Option<&mut [f32]>;
}

/// An animation: tracks in the order given, and events in time order.
///
/// A clip from a file remembers that file's nodes, so on another rig it is [bound by name or retargeted](Self::rebind).
///
/// ```
/// use throng::{Clip, Event};
///
/// let clip = Clip::new("walk").with_events([Event::new(0.75, "right"), Event::new(0.25, "left")])?;
/// assert_eq!(clip.duration(), 0.75);
/// assert_eq!(clip.events_in_range(0.0, 0.5, |_, event| assert_eq!(event.name(), "left")), 1);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone)]
pub struct Clip {
    name: String,
    pub(crate) given_duration: Option<f32>,
    longest_track: f32,
    frame_rate: Option<f32>,
    pub(crate) tracks: Vec<Track>,
    pub(crate) events: Events,
    pub(crate) root_node: Option<NodeRef>,
    /// The root that it shares with the other clips of its asset. It counts where the clip names none, if the rig has it.
    pub(crate) shared_root: Option<NodeRef>,
    /// It is `None` until somebody chooses a mode.
    pub(crate) in_place: Option<InPlace>,
    up: [f32; 3],
    /// The nodes that its indices are of, if those are known.
    pub(crate) origin: Option<Arc<Rig>>,
    /// What rebinding it has noticed, for binding to report.
    pub(crate) notes: Vec<Warning>,
    pub(crate) fault: Option<Box<Error>>,
    /// Why it could not be fitted to the rig that it was last given to. Binding gives this as its error.
    pub(crate) misfit: Option<Box<Error>>,
    /// Whether it has been compressed. Its error has then been measured, and a bank must add none by folding.
    pub(crate) is_compressed: bool,
}

/// A clip from a file also equals one that names the same nodes.
impl PartialEq for Clip {
    fn eq(&self, other: &Self) -> bool {
        let has_same_nodes = |a: &Self, b: &Self| a.tracks == b.tracks && a.root_node == b.root_node;
        (&self.name, self.given_duration, self.frame_rate) == (&other.name, other.given_duration, other.frame_rate)
            && (&self.events, self.in_place(), self.up) == (&other.events, other.in_place(), other.up)
            && (has_same_nodes(self, other) || has_same_nodes(&self.by_name(), &other.by_name()))
    }
}

impl fmt::Debug for Clip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clip")
            .field("name", &self.name)
            .field("duration", &self.duration())
            .field("frame_rate", &self.frame_rate)
            .field("tracks", &self.tracks)
            .field("events", &self.events())
            .field("root_node", &self.root_node)
            .field("in_place", &self.in_place())
            .field("up", &self.up)
            .finish_non_exhaustive()
    }
}

impl Clip {
    /// A clip with no tracks or events.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            given_duration: None,
            longest_track: 0.0,
            frame_rate: None,
            tracks: Vec::new(),
            events: Events::default(),
            root_node: None,
            shared_root: None,
            in_place: None,
            up: [0.0, 1.0, 0.0],
            origin: None,
            notes: Vec::new(),
            fault: None,
            misfit: None,
            is_compressed: false,
        }
    }

    /// A stand-in that keeps a faulty clip's index in its file. Passing a limit is the whole file's fault.
    #[cfg(feature = "import")]
    pub(crate) fn faulty(name: &str, cause: Error) -> Result<Self> {
        if cause.kind() == crate::ErrorKind::Limit {
            return Err(cause);
        }
        Ok(Self { fault: Some(Box::new(cause)), ..Self::new(name) })
    }

    /// Renames the clip.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Appends tracks. When two share a target, the later wins.
    #[must_use]
    pub fn with_tracks(mut self, tracks: impl IntoIterator<Item = Track>) -> Self {
        for track in tracks {
            self.longest_track = self.longest_track.max(track.duration());
            self.tracks.push(track);
        }
        self
    }

    pub(crate) fn without_tracks(self) -> Self {
        Self { tracks: Vec::new(), longest_track: 0.0, ..self }
    }

    /// Adds events. They are kept sorted by time, and ties keep the order given.
    ///
    /// # Errors
    /// If a time is not finite.
    pub fn with_events(mut self, events: impl IntoIterator<Item = Event>) -> Result<Self> {
        self.events.extend(events)?;
        Ok(self)
    }

    /// Sets the duration, which is otherwise the largest of 0, the tracks' durations and the events' times.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn with_duration(mut self, seconds: f32) -> Result<Self> {
        self.given_duration = Some(checked_duration(seconds)?);
        Ok(self)
    }

    /// Records the rate that the clip was authored at. It changes no result.
    ///
    /// # Errors
    /// If it is not positive and finite.
    pub fn with_frame_rate(mut self, rate: f32) -> Result<Self> {
        ensure!(rate.is_finite() && rate > 0.0, OutOfRange, "the frame rate {rate} is not a positive, finite number");
        self.frame_rate = Some(rate);
        Ok(self)
    }

    /// Names the node that carries root motion, which is otherwise chosen by [`root_in`](Self::root_in).
    #[must_use]
    pub fn with_root_node(mut self, node: impl Into<NodeRef>) -> Self {
        self.root_node = Some(node.into());
        self
    }

    /// Sets how much of the root's movement becomes root motion.
    #[must_use]
    pub fn with_in_place(mut self, mode: InPlace) -> Self {
        self.in_place = Some(mode);
        self
    }

    /// Like [`with_in_place`](Self::with_in_place), unless the clip has been given a mode already, as by its document. That
    /// holds even if it is [`InPlace::None`].
    #[must_use]
    pub fn or_in_place(mut self, mode: InPlace) -> Self {
        self.in_place.get_or_insert(mode);
        self
    }

    /// Sets the up direction in model space for root motion, which is otherwise +Y.
    ///
    /// # Errors
    /// If it has no direction.
    pub fn with_up(mut self, up: [f32; 3]) -> Result<Self> {
        check_finite(&up).within(|| Place::part("up"))?;
        ensure!(up != [0.0; 3], ZeroLength, "up has length 0");
        self.up = up;
        Ok(self)
    }

    /// Makes additive layers measure every track from the rig's rest pose.
    #[must_use]
    pub fn with_defaults_from_rest(mut self) -> Self {
        self.tracks.iter_mut().for_each(|track| track.default = DefaultValue::Rest);
        self
    }

    /// Makes additive layers measure every track from the pose that `base` gives `rig` at `time`.
    ///
    /// # Errors
    /// If `time` is not finite, a clip cannot be fitted to the rig, or the two give one target different kinds.
    pub fn with_defaults_from(mut self, rig: &Rig, base: &Clip, time: f32) -> Result<Self> {
        self = self.try_for_rig(rig)?.into_owned();
        let base = base.try_for_rig(rig)?;
        let defaults = BasePose::new(rig, &base);
        for (index, track) in self.tracks.iter_mut().enumerate() {
            track.default = defaults.of(track, time).within(|| Place::Track { index, target: None })?;
        }
        Ok(self)
    }

    /// Why it has no tracks, if it only keeps the place of a faulty clip in its file, or could not be [rebound](Self::rebind).
    pub fn fault(&self) -> Option<&Error> {
        self.fault.as_deref().or(self.misfit.as_deref())
    }

    pub(crate) fn check_was_fitted(&self) -> Result<()> {
        self.misfit.as_deref().cloned().map_or(Ok(()), Err)
    }

    /// Whether it came from [compression](crate::Compression), even if that left it no compressed track.
    pub fn is_compressed(&self) -> bool {
        self.is_compressed || self.tracks.iter().any(Track::is_compressed)
    }

    /// Its name, which need not be unique.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its length in seconds. This limits nothing: each track clamps to its own keys.
    pub fn duration(&self) -> f32 {
        let last_event = self.events.times.last().copied().unwrap_or_default();
        self.given_duration.unwrap_or(self.longest_track.max(last_event)) + 0.0
    }

    /// The rate that it was authored at, where known.
    pub fn frame_rate(&self) -> Option<f32> {
        self.frame_rate
    }

    /// Its tracks, in the order given.
    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    /// The last track with this id.
    pub fn track(&self, id: &str) -> Option<&Track> {
        self.tracks.iter().rfind(|track| track.id() == Some(id))
    }

    /// Its events, in time order.
    pub fn events(&self) -> &[Event] {
        &self.events.events
    }

    /// The node given by [`with_root_node`](Self::with_root_node).
    pub fn root_node(&self) -> Option<&NodeRef> {
        self.root_node.as_ref()
    }

    /// How much of the root's movement becomes root motion.
    pub fn in_place(&self) -> InPlace {
        self.in_place.unwrap_or_default()
    }

    /// The up direction for root motion.
    pub fn up(&self) -> [f32; 3] {
        self.up
    }

    /// Samples every track in order into the storage that `sink` supplies, without allocating.
    ///
    /// # Errors
    /// If `time` is not finite.
    pub fn sample(&self, time: f32, sink: &mut impl Sink) -> Result<()> {
        check_finite(&[time]).within(|| Place::part("time"))?;
        for (index, track) in self.tracks.iter().enumerate() {
            if let Some(out) = sink.slot(index, track) {
                track.sample(time, out);
            }
        }
        Ok(())
    }

    /// Visits each event with `from < time <= to` in order, with its index, and returns how many.
    ///
    /// Consecutive ranges fire each event once. An empty or reversed range, or one with a NaN, visits
    /// nothing. Nothing is allocated.
    pub fn events_in_range(&self, from: f32, to: f32, mut visitor: impl FnMut(usize, &Event)) -> usize {
        if from.is_nan() || to.is_nan() {
            return 0;
        }
        let range = self.first_event_after(from)..self.first_event_after(to);
        range.clone().for_each(|index| visitor(index, &self.events.events[index]));
        range.len()
    }

    /// The index of the first event later than `time`, or the number of events if there is none.
    pub fn first_event_after(&self, time: f32) -> usize {
        self.events.first_after(time)
    }

    /// How messages name the clip.
    pub(crate) fn place(&self) -> Place {
        Place::clip(&self.name)
    }
}

/// The node and the rest of a glTF pointer such as `/nodes/3/weights/0`.
pub(crate) fn node_pointer(pointer: &str) -> Option<(usize, &str)> {
    let (node, member) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
    Some((node.parse().ok()?, member))
}

/// A clip's pose, as default values for the tracks of another.
pub(crate) struct BasePose<'a> {
    rig: &'a Rig,
    tracks: std::collections::HashMap<Target, &'a Track>,
}

impl<'a> BasePose<'a> {
    pub fn new(rig: &'a Rig, base: &'a Clip) -> Self {
        let tracks = base.tracks.iter().map(|track| (rig.canonical(&track.target), track)).collect();
        Self { rig, tracks }
    }

    pub fn of(&self, track: &Track, time: f32) -> Result<DefaultValue> {
        check_finite(&[time]).within(|| Place::part("time"))?;
        let Some(base) = self.tracks.get(&self.rig.canonical(&track.target)) else {
            return Ok(DefaultValue::Rest);
        };
        let mut value = vec![0.0; base.kind().width()];
        base.sample(time, &mut value);
        track.kind().check(&value).within(|| Place::part("default value"))?;
        Ok(DefaultValue::Given(value))
    }
}
