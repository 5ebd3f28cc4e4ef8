//! Writing documents, one track or event per line.

use serde::Serialize;
use serde_json::value::RawValue;

use super::{IN_PLACE, METHODS, Method, WRITTEN_VERSION};
use crate::error::{Result, Within, error};
use crate::import::names::INTERPOLATIONS;
use crate::{Clip, DefaultValue, Event, Interpolation, Kind, NodeRef, Place, Target, Track};

/// A document that reads back as exactly these clips. The tracks of a clip from a file name their nodes and morph targets, so that it binds
/// to other rigs too; a node with no name of its own keeps its index.
///
/// # Errors
/// If an event's payload is not JSON, or a clip is one that could not be [rebound](Clip::rebind).
pub fn write(clips: &[Clip]) -> Result<String> {
    clips.iter().try_for_each(Clip::check_was_fitted)?;
    let clips: Result<Vec<_>> = clips.iter().map(|each| clip(each).within(|| each.place())).collect();
    Ok(format!("{{\n  \"version\": {WRITTEN_VERSION},\n  \"animations\": {}\n}}\n", lines(&clips?, 4)))
}

#[derive(Default)]
struct Object(Vec<String>);

impl Object {
    /// Adds a field if there is a value.
    fn field(self, name: &str, value: Option<impl Serialize>) -> Self {
        self.raw(name, value.and_then(|value| serde_json::to_string(&value).ok()))
    }

    fn raw(mut self, name: &str, json: Option<String>) -> Self {
        self.0.extend(json.map(|json| format!("\"{name}\": {json}")));
        self
    }

    fn node(self, name: &str, node: Option<&NodeRef>) -> Self {
        match node {
            Some(NodeRef::Index(index)) => self.field(name, Some(index)),
            Some(NodeRef::Name(text)) => self.field(name, Some(text)),
            None => self,
        }
    }

    fn finish(self) -> String {
        format!("{{{}}}", self.0.join(", "))
    }
}

fn lines(items: &[String], indent: usize) -> String {
    let items: Vec<_> = items.iter().map(|item| format!("\n{:indent$}{item}", "")).collect();
    format!("[{}]", items.join(","))
}

fn name_of<T: PartialEq>(options: &[(&'static str, T)], wanted: T) -> Option<&'static str> {
    options.iter().find(|(_, option)| *option == wanted).map(|&(name, _)| name)
}

fn clip(clip: &Clip) -> Result<String> {
    let clip = &*clip.by_name();
    let tracks: Vec<_> = clip.tracks().iter().map(track).collect();
    let events = clip.events().iter().enumerate().map(|(index, each)| event(each).within(|| Place::Event(index)));
    let events = events.collect::<Result<Vec<_>>>()?;
    Ok(Object::default()
        .field("name", Some(clip.name()))
        .field("duration", clip.given_duration)
        .field("framerate", clip.frame_rate())
        .node("rootNode", clip.root_node())
        .field("inPlace", clip.in_place.and_then(|mode| name_of(&IN_PLACE, mode)))
        .field("up", Some(clip.up()).filter(|&up| up != [0.0, 1.0, 0.0]))
        .raw("tracks", (!tracks.is_empty()).then(|| lines(&tracks, 6)))
        .raw("events", (!events.is_empty()).then(|| lines(&events, 6)))
        .finish())
}

fn track(track: &Track) -> String {
    let (target, interpolation) = (track.target(), track.interpolation());
    let formula = track.formula.as_deref().filter(|_| track.duration() == track.end_time());
    let method = match track.kind() {
        _ if formula.is_some() => Method::Formula,
        Kind::Weights(_) => Method::Weights,
        kind => Method::Keyed(kind),
    };
    let is_property = matches!(target, Target::Property { .. });
    let object = Object::default()
        .field("method", name_of(&METHODS, method))
        .field("id", track.id())
        .node("node", target.node())
        .field("component", Some(target.component()).filter(|component| is_property && !component.is_empty()))
        .field("property", Some(target.name()))
        .field("targetNames", track.morph_names.as_deref())
        .field(
            "interpolation",
            name_of(&INTERPOLATIONS, interpolation).filter(|_| interpolation != Interpolation::Linear),
        )
        .field(
            "duration",
            Some(track.duration()).filter(|&duration| formula.is_some() || duration != track.end_time()),
        );
    let object = match track.default_value() {
        DefaultValue::FirstKey => object,
        DefaultValue::Rest => object.field("defaultValue", Some("rest")),
        DefaultValue::Given(value) => object.field("defaultValue", Some(value)),
    };
    match formula {
        Some((source, rate)) => object.field("formula", Some(source)).field("framerate", Some(rate)),
        None => {
            let rows: Vec<_> = track.values().chunks(track.kind().width()).collect();
            object.field("times", Some(track.times())).field("values", Some(rows))
        }
    }
    .finish()
}

fn event(event: &Event) -> Result<String> {
    let payload = event.payload().map(serde_json::from_str::<&RawValue>).transpose();
    let payload = payload.map_err(|cause| error!(Syntax, "its payload is not JSON: {cause}"))?;
    Ok(Object::default()
        .field("time", Some(event.time()))
        .field("name", Some(event.name()))
        .field("payload", payload)
        .finish())
}
