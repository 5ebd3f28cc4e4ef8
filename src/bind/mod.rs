//! Binding a clip to a rig: which track drives which channel.

use std::collections::BTreeMap;

use crate::error::{Result, Within, ensure};
use crate::{Clip, DefaultValue, Kind, Rig, Target, Track, Warning, WarningKind};

/// For a clip of which nothing binds.
pub(crate) const RETARGET_ADVICE: &str = "; for another skeleton use --retarget, or throng::Retargeting in a program";

/// Something of a rig that a track can drive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Channel {
    Translation(usize),
    Rotation(usize),
    Scale(usize),
    Weights(usize),
    /// By its index in the rig's properties.
    Property(usize),
}

impl Channel {
    pub fn of_node(node: usize) -> [Self; 3] {
        [Self::Translation(node), Self::Rotation(node), Self::Scale(node)]
    }

    pub fn node(self, rig: &Rig) -> Option<usize> {
        match self {
            Self::Translation(node) | Self::Rotation(node) | Self::Scale(node) | Self::Weights(node) => Some(node),
            Self::Property(index) => rig.properties()[index].node(),
        }
    }

    pub fn kind(self, rig: &Rig) -> Kind {
        match self {
            Self::Translation(_) | Self::Scale(_) => Kind::Vec3,
            Self::Rotation(_) => Kind::Quaternion,
            Self::Weights(node) => Kind::Weights(rig.nodes()[node].weights().len()),
            Self::Property(index) => rig.properties()[index].kind(),
        }
    }

    pub fn rest(self, rig: &Rig) -> &[f32] {
        match self {
            Self::Translation(node) => &rig.nodes()[node].rest.translation,
            Self::Rotation(node) => &rig.nodes()[node].rest.rotation,
            Self::Scale(node) => &rig.nodes()[node].rest.scale,
            Self::Weights(node) => rig.nodes()[node].weights(),
            Self::Property(index) => rig.properties()[index].rest(),
        }
    }
}

/// The track that won a channel.
#[derive(Clone, Debug)]
pub(crate) struct BoundTrack {
    /// Its index in the clip, unless centring made or rewrote it.
    pub index: Option<usize>,
    pub track: Track,
}

impl BoundTrack {
    /// The base for additive layers, as stored.
    pub fn default_value<'a>(&'a self, rig: &'a Rig, channel: Channel) -> &'a [f32] {
        match self.track.default_value() {
            DefaultValue::FirstKey => self.track.value(0),
            DefaultValue::Rest => channel.rest(rig),
            DefaultValue::Given(value) => value,
        }
    }
}

pub(crate) type BoundTracks = BTreeMap<Channel, BoundTrack>;

pub(crate) struct BoundClip {
    pub tracks: BoundTracks,
    pub warnings: Vec<Warning>,
}

/// Binds a clip whose targets are [this rig's](Clip::for_rig), and adds to `rig` the properties that it is the first to
/// animate. An error leaves `rig` as it was.
pub(crate) fn bind(rig: &mut Rig, clip: &Clip) -> Result<BoundClip> {
    let properties = rig.properties().len();
    bind_tracks(rig, clip).inspect_err(|_| rig.truncate_properties(properties)).within(|| clip.place())
}

fn bind_tracks(rig: &mut Rig, clip: &Clip) -> Result<BoundClip> {
    let mut bound = BoundClip { tracks: BTreeMap::new(), warnings: Vec::new() };
    let mut warn = |kind, message| bound.warnings.push(Warning::new(kind, format!("{}: {message}", clip.place())));
    clip.notes.iter().for_each(|note| warn(note.kind(), note.to_string()));
    if let Some(fault) = clip.fault() {
        warn(WarningKind::FaultyClip, format!("it is left empty: {fault}"));
    }
    // Tracks that find nothing share one warning, which names the first.
    let mut unbound = 0;
    for (index, track) in clip.tracks().iter().enumerate() {
        let place = || format!("track {index} ({})", track.target());
        let mut warn_here = |kind, message: String| {
            unbound += usize::from(kind == WarningKind::UnboundTrack);
            if kind != WarningKind::UnboundTrack || unbound == 1 {
                warn(kind, format!("{}: {message}", place()));
            }
        };
        let Some(channel) = find_channel(rig, track, &mut warn_here).within(place)? else { continue };
        let loser = bound.tracks.insert(channel, BoundTrack { index: Some(index), track: track.clone() });
        if let Some(loser) = loser.and_then(|loser| loser.index) {
            warn_here(WarningKind::DuplicateTarget, format!("track {loser} has the same target, and is overridden"));
        }
    }
    let duration = clip.duration();
    for (index, event) in clip.events().iter().enumerate() {
        let (name, time) = (event.name(), event.time());
        if !(0.0..=duration).contains(&time) {
            let message = format!("event {index} {name:?} at {time} s is outside the duration of {duration} s");
            warn(WarningKind::EventOutOfRange, message);
        }
    }
    if let Some(first) =
        bound.warnings.iter_mut().rfind(|warning| warning.kind() == WarningKind::UnboundTrack).filter(|_| unbound > 1)
    {
        let count = clip.tracks().len();
        let advice = if unbound == count && !rig.nodes().is_empty() { RETARGET_ADVICE } else { "" };
        *first = Warning::new(first.kind(), format!("{first}; {unbound} of its {count} tracks are left out{advice}"));
    }
    // A clip document on its own has no nodes yet.
    if let Some(node) = clip.root_node().filter(|node| !rig.nodes().is_empty() && rig.bound_node(node).is_empty()) {
        rig.find(node.clone()).within(|| "root node")?;
    }
    Ok(bound)
}

fn find_channel(rig: &mut Rig, track: &Track, warn: &mut impl FnMut(WarningKind, String)) -> Result<Option<Channel>> {
    let mut node = 0;
    if let Some(wanted) = track.target().node() {
        let matches = rig.bound_node(wanted);
        let Some(&first) = matches.first() else {
            warn(WarningKind::UnboundTrack, "the rig has no such node".into());
            return Ok(None);
        };
        if matches.len() > 1 {
            warn(WarningKind::AmbiguousName, format!("{} nodes have that name; node {first} is used", matches.len()));
        }
        node = first;
    }
    Ok(Some(match track.target() {
        Target::Translation(_) => Channel::Translation(node),
        Target::Rotation(_) => Channel::Rotation(node),
        Target::Scale(_) => Channel::Scale(node),
        Target::Weights(_) => {
            let (given, morphs) = (track.kind().width(), rig.nodes()[node].weights().len());
            if morphs == 0 {
                warn(WarningKind::UnboundTrack, "the node has no morph targets".into());
                return Ok(None);
            }
            ensure!(given == morphs, Invalid, "{given} weights a key, but the node has {morphs} morph targets");
            Channel::Weights(node)
        }
        target @ Target::Property { .. } => {
            let target = rig.canonical(target);
            let index = match rig.property_index(&target) {
                Some(index) => index,
                None => rig.add_property(target, track.kind(), track.value(0))?,
            };
            let fixed = rig.properties()[index].kind();
            ensure!(fixed == track.kind(), Invalid, "it is a {}, but the property is a {fixed}", track.kind());
            Channel::Property(index)
        }
    }))
}
