//! Binding a clip to a rig: which track drives which channel.

use std::collections::BTreeMap;

use crate::error::{Place, Result, Within, ensure};
use crate::{Clip, DefaultValue, Kind, Rig, Target, Track, Warning, WarningKind};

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
    clip.check_was_fitted()?;
    let properties = rig.properties().len();
    bind_tracks(rig, clip).inspect_err(|_| rig.truncate_properties(properties)).within(|| clip.place())
}

fn bind_tracks(rig: &mut Rig, clip: &Clip) -> Result<BoundClip> {
    clip.check_indices_are_clear(rig)?;
    let mut tracks = BoundTracks::new();
    let mut warnings = clip.notes.clone();
    if let Some(fault) = clip.fault() {
        warnings.push(Warning::new(WarningKind::FaultyClip, format_args!("it is left empty: {fault}")));
    }

    let mut of_tracks = Vec::new();
    for (index, track) in clip.tracks().iter().enumerate() {
        let place = || Place::track(index, track.target());
        let mut warn = |kind, cause: String| of_tracks.push(Warning::new(kind, cause).within(place()));
        let Some(channel) = find_channel(rig, track, &mut warn).within(place)? else { continue };
        let overridden = tracks.insert(channel, BoundTrack { index: Some(index), track: track.clone() });
        if let Some(earlier) = overridden.and_then(|earlier| earlier.index) {
            warn(WarningKind::DuplicateTarget, format!("track {earlier} has the same target, and is overridden"));
        }
    }
    // A clip document on its own has no nodes yet.
    let has_nodes = !rig.nodes().is_empty();
    merge_unbound_tracks(&mut of_tracks, clip.tracks().len(), has_nodes);
    warnings.append(&mut of_tracks);
    warnings.extend(events_out_of_range(clip));

    if let Some(root) = clip.root_node()
        && has_nodes
        && rig.bound_node(root).is_empty()
    {
        rig.find(root.clone()).within(|| Place::part("root node"))?;
    }
    let warnings = warnings.into_iter().map(|warning| warning.within(clip.place())).collect();
    Ok(BoundClip { tracks, warnings })
}

/// Refuses a clip of which no track found a node, given what binding it noticed. It would play as the rest pose.
pub(crate) fn check_some_track_binds(clip: &Clip, noticed: &[Warning]) -> Result<()> {
    let binds = noticed.iter().all(|warning| warning.kind() != WarningKind::UnboundClip);
    ensure!(binds, UnboundClip at clip.place(), "none of its tracks finds a node of the rig");
    Ok(())
}

/// Leaves one warning for all the tracks that found nothing, which names the first and counts them.
fn merge_unbound_tracks(warnings: &mut Vec<Warning>, track_count: usize, rig_has_nodes: bool) {
    let is_unbound = |warning: &Warning| warning.kind() == WarningKind::UnboundTrack;
    let Some(first) = warnings.iter().position(is_unbound) else { return };
    let unbound = 1 + warnings.extract_if(first + 1.., |warning| is_unbound(warning)).count();
    if unbound > 1 {
        warnings[first].append(format_args!("; {unbound} of its {track_count} tracks are left out"));
    }
    if unbound == track_count && rig_has_nodes {
        warnings[first].set_kind(WarningKind::UnboundClip);
    }
}

fn events_out_of_range(clip: &Clip) -> Vec<Warning> {
    let duration = clip.duration();
    let mut warnings = Vec::new();
    for (index, event) in clip.events().iter().enumerate() {
        if !(0.0..=duration).contains(&event.time()) {
            let cause = format!("{:?} at {} s is outside the duration of {duration} s", event.name(), event.time());
            warnings.push(Warning::new(WarningKind::EventOutOfRange, cause).within(Place::Event(index)));
        }
    }
    warnings
}

/// The channel that a track drives, or `None` with a warning if the rig has none for it.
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
            ensure!(given == morphs, CountMismatch, "{given} weights a key, but the node has {morphs} morph targets");
            Channel::Weights(node)
        }
        target @ Target::Property { .. } => {
            let target = rig.canonical(target);
            let index = match rig.property_index(&target) {
                Some(index) => index,
                None => rig.add_property(target, track.kind(), track.value(0))?,
            };
            let fixed = rig.properties()[index].kind();
            ensure!(fixed == track.kind(), WrongKind, "it is a {}, but the property is a {fixed}", track.kind());
            Channel::Property(index)
        }
    }))
}
