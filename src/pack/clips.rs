//! A clip in a pack, with its events and all of its tracks but their keys.

use super::keys::{KeyReader, KeyWriter};
use super::rigs::{existing, index_of, read_property, write_property};
use crate::budget::Budget;
use crate::bytes::{Reader, Writer, flag, item};
use crate::error::{Result, Within, ensure, error};
use crate::{Clip, DefaultValue, Event, InPlace, Place, Rig, Target, Track};

/// A clip's flags.
const HAS_DURATION: u8 = 1;
const HAS_FRAME_RATE: u8 = 2;
const IS_COMPRESSED: u8 = 4;
const IS_FAULTY: u8 = 8;

/// A track's flags, of which the first is as a clip's. Above them is what it animates.
const HAS_ID: u8 = 2;
const ADDS_TO_REST: u8 = 4;
const ADDS_TO_GIVEN: u8 = 8;
const TARGET_SHIFT: u32 = 4;

const MODES: [Option<InPlace>; 5] = [
    None,
    Some(InPlace::CenterOnlyPosition),
    Some(InPlace::CenterOnlyRotation),
    Some(InPlace::Center),
    Some(InPlace::None),
];

pub(super) fn write(out: &mut Writer, clip: &Clip, keys: &mut KeyWriter) {
    out.text(clip.name());
    out.byte(
        flag(HAS_DURATION, clip.given_duration.is_some())
            | flag(HAS_FRAME_RATE, clip.frame_rate().is_some())
            | flag(IS_COMPRESSED, clip.is_compressed)
            | flag(IS_FAULTY, clip.fault().is_some()),
    );
    out.floats(clip.given_duration.as_slice());
    out.floats(clip.frame_rate().as_slice());
    if let Some(fault) = clip.fault() {
        out.text(&fault.to_string());
    }
    out.maybe(index_of(clip.root_node()));
    out.byte(MODES.iter().position(|&mode| mode == clip.in_place).expect("every mode is listed") as u8);
    out.floats(&clip.up());
    out.list(clip.events(), |out, event| {
        out.floats(&[event.time()]);
        out.text(event.name());
        out.list(event.payload(), Writer::text);
    });
    out.list(clip.tracks(), |out, track| write_track(out, track, keys));
}

pub(super) fn read(reader: &mut Reader, rig: &Rig, keys: &mut KeyReader, budget: &mut Budget) -> Result<Clip> {
    let name = reader.text()?;
    read_named(reader, Clip::new(name), rig, keys, budget).within(|| Place::clip(name))
}

fn read_named(
    reader: &mut Reader,
    mut clip: Clip,
    rig: &Rig,
    keys: &mut KeyReader,
    budget: &mut Budget,
) -> Result<Clip> {
    let flags = reader.flags(HAS_DURATION | HAS_FRAME_RATE | IS_COMPRESSED | IS_FAULTY)?;
    clip.is_compressed = flags & IS_COMPRESSED != 0;
    if flags & HAS_DURATION != 0 {
        clip = clip.with_duration(reader.float()?)?;
    }
    if flags & HAS_FRAME_RATE != 0 {
        clip = clip.with_frame_rate(reader.float()?)?;
    }
    if flags & IS_FAULTY != 0 {
        clip.fault = Some(Box::new(error!(FaultyClip, "{}", reader.text()?)));
    }
    if let Some(root) = reader.maybe()? {
        clip = clip.with_root_node(existing(root, rig.nodes().len()).within(|| Place::part("root node"))?);
    }
    clip.in_place = reader.choice("the in-place mode", &MODES)?;
    clip = clip.with_up(reader.vector()?)?;
    let events = reader.list(Place::Event, usize::MAX, |reader| {
        let event = Event::new(reader.float()?, reader.text()?);
        Ok(reader.list(item("payload"), 1, Reader::text)?.into_iter().fold(event, Event::with_payload))
    })?;
    let tracks = reader.list(
        |index| Place::Track { index, target: None },
        usize::MAX,
        |reader| read_track(reader, rig.nodes().len(), keys, budget),
    )?;
    ensure!(clip.fault.is_none() || tracks.is_empty(), Damaged, "it is faulty, and yet has tracks");
    Ok(clip.with_events(events)?.with_tracks(tracks).made_for(rig))
}

fn write_track(out: &mut Writer, track: &Track, keys: &mut KeyWriter) {
    let target = match track.target() {
        Target::Translation(_) => 0,
        Target::Rotation(_) => 1,
        Target::Scale(_) => 2,
        Target::Weights(_) => 3,
        Target::Property { .. } => 4,
    };
    let duration = Some(track.duration()).filter(|&duration| duration != track.end_time());
    let given = if let DefaultValue::Given(value) = track.default_value() { Some(&value[..]) } else { None };
    out.byte(
        target << TARGET_SHIFT
            | flag(HAS_DURATION, duration.is_some())
            | flag(HAS_ID, track.id().is_some())
            | flag(ADDS_TO_REST, *track.default_value() == DefaultValue::Rest)
            | flag(ADDS_TO_GIVEN, given.is_some()),
    );
    match track.target() {
        property @ Target::Property { .. } => write_property(out, property),
        other => out.number(index_of(other.node()).unwrap_or_default()),
    }
    keys.write(out, track);
    out.floats(duration.as_slice());
    if let Some(id) = track.id() {
        out.text(id);
    }
    out.floats(given.unwrap_or_default());
}

fn read_track(reader: &mut Reader, nodes: usize, keys: &mut KeyReader, budget: &mut Budget) -> Result<Track> {
    let flags = reader.byte()?;
    let target = match flags >> TARGET_SHIFT {
        part @ 0..4 => {
            let of_node = [Target::Translation, Target::Rotation, Target::Scale, Target::Weights][usize::from(part)];
            of_node(existing(reader.number()?, nodes)?.into())
        }
        4 => read_property(reader, nodes)?,
        other => return Err(error!(Damaged, "the target {other} is unknown")),
    };
    let mut track = keys.read(reader, target, budget)?;
    if flags & HAS_DURATION != 0 {
        track = track.with_any_duration(reader.float()?)?;
    }
    if flags & HAS_ID != 0 {
        track = track.with_id(reader.text()?);
    }
    let default = match flags & (ADDS_TO_REST | ADDS_TO_GIVEN) {
        0 => return Ok(track),
        ADDS_TO_REST => DefaultValue::Rest,
        ADDS_TO_GIVEN => DefaultValue::Given(reader.floats(track.kind().width())?.collect()),
        _ => return Err(error!(Damaged, "it has two default values")),
    };
    track.with_default_value(default)
}
