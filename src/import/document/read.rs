//! Reading a document's clips and events.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::fields::{Fields, choose, parse};
use super::track::{self, BorrowedDefault, reference};
use super::{IN_PLACE, VERSION};
use crate::budget::Budget;
use crate::error::{Result, Within, ensure};
use crate::import::Asset;
use crate::model::clip::BasePose;
use crate::{Clip, Event, NodeRef, Place, Warning, WarningKind};

/// The clips that a document has extended, as they were before, by index.
pub(in crate::import) type Originals = BTreeMap<usize, Clip>;

/// Adds the document's clips to `asset`, and extends those that it names. After an error, `originals` can undo that.
pub(in crate::import) fn read(
    json: &str,
    asset: &mut Asset,
    originals: &mut Originals,
    budget: &mut Budget,
) -> Result<()> {
    budget.parse_json(json)?;
    let root: Fields = parse(json)?;
    // A newer document may well have fields that are unknown here, so its version is the thing to report.
    let version: f64 = root.optional("version")?.unwrap_or(1.0);
    ensure!(
        version <= VERSION.into(),
        Unsupported,
        "it is a version {version} clip document, and this release reads up to version {VERSION}"
    );
    ensure!(version == 1.0, Unsupported, "there is no version {version} of the clip document");
    root.allow(&["version", "animations", "$schema"])?;
    root.required::<serde::de::IgnoredAny>("animations")?;
    let animations = root.list("animations")?;
    budget.check_clips(animations.len())?;

    let mut reader =
        Reader { names: HashMap::new(), known: asset.clips.len(), asset, originals, budget, borrowed: Vec::new() };
    for index in 0..reader.known {
        reader.remember(index);
    }
    for (index, json) in animations.into_iter().enumerate() {
        let fields: Fields = parse(json).within(|| Place::Animation(index))?;
        let mut read = reader.animation(&fields);
        if let Some(Ok(name)) = fields.raw("name").or(fields.raw("extends")).map(parse::<String>) {
            read = read.within(|| Place::clip(&name));
        }
        read.within(|| Place::Animation(index))?;
    }
    reader.lend_defaults()
}

struct Reader<'a> {
    asset: &'a mut Asset,
    /// How many clips it had to begin with.
    known: usize,
    originals: &'a mut Originals,
    budget: &'a mut Budget,
    /// The first clip with each name, and how many have it.
    names: HashMap<String, (usize, usize)>,
    /// Clips and tracks whose default value comes from a clip, which may be later in the document.
    borrowed: Vec<(usize, usize, Rc<BorrowedDefault>)>,
}

impl Reader<'_> {
    fn remember(&mut self, index: usize) {
        self.names.entry(self.asset.clips[index].name().into()).or_insert((index, 0)).1 += 1;
    }

    /// Clips are referred to as nodes are: by index or by name.
    fn find(&mut self, clip: &NodeRef) -> Result<usize> {
        match clip {
            NodeRef::Index(index) => self.asset.clip_at(*index).map(|_| *index),
            NodeRef::Name(name) => {
                let Some(&(index, count)) = self.names.get(name) else { return self.asset.clip_index(name) };
                if count > 1 {
                    let message = format!("{count} clips are named {name:?}; clip {index} is used");
                    self.asset.warnings.push(Warning::new(WarningKind::AmbiguousName, message));
                }
                self.asset.clip_at(index).map(|_| index)
            }
        }
    }

    fn animation(&mut self, fields: &Fields) -> Result<()> {
        fields.allow(&["name", "extends", "duration", "framerate", "tracks", "events", "rootNode", "inPlace", "up"])?;
        let name: Option<String> = fields.optional("name")?;
        let base = fields
            .raw("extends")
            .map(|json| self.find(&reference(json)?))
            .transpose()
            .within(|| Place::part("extends"))?;
        let mut index = self.asset.clips.len();
        let mut clip = Clip::new("");
        if let Some(base) = base {
            let original = &self.asset.clips[base];
            if name.as_ref().is_some_and(|name| name != original.name()) {
                original
                    .tracks()
                    .iter()
                    .try_for_each(|track| self.budget.track(track.key_count(), track.values().len()))?;
                self.budget.decode(text_bytes(original), 1)?;
                self.budget.decode(original.events().len(), 256)?;
                clip = original.clone();
                self.budget.decode(self.borrowed.len(), 8)?;
                let inherited = self.borrowed.iter().filter(|(owner, ..)| *owner == base);
                self.borrowed
                    .extend(inherited.map(|(_, track, default)| (index, *track, default.clone())).collect::<Vec<_>>());
            } else {
                // New events are merged with all that are there.
                self.budget.decode(original.events().len(), 8)?;
                if base < self.known {
                    self.originals.entry(base).or_insert_with(|| original.clone());
                }
                index = base;
                std::mem::swap(&mut clip, &mut self.asset.clips[base]);
            }
            clip.given_duration = Some(clip.duration());
        }
        if let Some(name) = name {
            clip = clip.with_name(name);
        }
        clip = self.contents(clip, index, fields)?;
        if index == self.asset.clips.len() {
            if !clip.name().is_empty() && self.names.contains_key(clip.name()) {
                let cause = "that name finds an earlier clip; to add to it, use \"extends\"";
                self.asset
                    .warnings
                    .push(Warning::new(WarningKind::AmbiguousName, cause).within(Place::clip(clip.name())));
            }
            self.asset.clips.push(clip);
            self.remember(index);
        } else {
            self.asset.clips[index] = clip;
        }
        Ok(())
    }

    fn contents(&mut self, mut clip: Clip, index: usize, fields: &Fields) -> Result<Clip> {
        for (number, json) in fields.list("tracks")?.into_iter().enumerate() {
            let place = || Place::Track { index: number, target: None };
            let fields: Fields = parse(json).within(place)?;
            let mut read = track::read(&fields, clip.tracks().len(), self.budget);
            if let Some(id) = fields.raw("id") {
                read = read.within(|| Place::part(format_args!("id {id}")));
            }
            let (track, borrowed) = read.within(place)?;
            if track.morph_names.is_some() {
                // It may be laid out for a mesh that has more morph targets.
                let most = self.asset.rig.nodes().iter().map(|node| node.weight_names().len()).max().unwrap_or(0);
                self.budget
                    .decode(track.values().len() / track.kind().width(), most * size_of::<f32>())
                    .within(place)?;
            }
            self.borrowed.extend(borrowed.map(|default| (index, clip.tracks().len(), Rc::new(default))));
            clip = clip.with_tracks([track]);
        }
        let events = fields.list("events")?.into_iter().enumerate();
        let events: Result<Vec<_>> = events.map(|(number, json)| event(json).within(|| Place::Event(number))).collect();
        clip = clip.with_events(events?)?;
        if let Some(seconds) = fields.optional("duration")? {
            clip = clip.with_duration(seconds)?;
        }
        if let Some(rate) = fields.optional("framerate")? {
            clip = clip.with_frame_rate(rate)?;
        }
        if let Some(json) = fields.raw("rootNode") {
            clip = clip.with_root_node(reference(json).within(|| Place::part("rootNode"))?);
        }
        if let Some(mode) = fields.optional::<String>("inPlace")? {
            clip = clip.with_in_place(choose("inPlace mode", &mode, &IN_PLACE)?);
        }
        match fields.optional("up")? {
            Some(up) => clip.with_up(up),
            None => Ok(clip),
        }
    }

    fn lend_defaults(mut self) -> Result<()> {
        let borrowed = std::mem::take(&mut self.borrowed);
        // Copies of a clip share its defaults, and each is looked up once.
        let (mut lenders, mut found) = (Vec::new(), HashMap::new());
        for (clip, track, default) in &borrowed {
            let lender = found.entry(Rc::as_ptr(default)).or_insert_with(|| self.find(&default.clip));
            lenders.push(within_default(lender.clone(), &self.asset.clips[*clip], *track)?);
        }
        let (asset, mut poses, mut values) = (&*self.asset, HashMap::new(), Vec::new());
        for ((clip, track, default), lender) in borrowed.iter().zip(lenders) {
            let pose = poses.entry(lender).or_insert_with(|| BasePose::new(&asset.rig, &asset.clips[lender]));
            let clip = &asset.clips[*clip];
            values.push(within_default(pose.of(&clip.tracks[*track], default.time), clip, *track)?);
        }
        for ((clip, track, _), value) in borrowed.iter().zip(values) {
            self.asset.clips[*clip].tracks[*track].default = value;
        }
        Ok(())
    }
}

/// Places an error at a track's default value.
fn within_default<T>(result: Result<T>, clip: &Clip, track: usize) -> Result<T> {
    result
        .within(|| Place::part("defaultValue"))
        .within(|| Place::Track { index: track, target: None })
        .within(|| clip.place())
}

/// The names and payloads that a copy of a clip holds.
fn text_bytes(clip: &Clip) -> usize {
    let events = clip.events().iter().flat_map(|event| [event.name(), event.payload().unwrap_or_default()]);
    let nodes = clip.tracks().iter().filter_map(|track| track.target().node()).chain(clip.root_node());
    let nodes = nodes.filter_map(|node| if let NodeRef::Name(name) = node { Some(name.as_str()) } else { None });
    let tracks = clip
        .tracks()
        .iter()
        .flat_map(|track| [track.id().unwrap_or_default(), track.target().name(), track.target().component()]);
    events.chain(nodes).chain(tracks).map(str::len).sum()
}

fn event(json: &str) -> Result<Event> {
    let fields: Fields = parse(json)?;
    fields.allow(&["time", "name", "payload"])?;
    let event = Event::new(fields.required("time")?, fields.required::<String>("name")?);
    Ok(match fields.raw("payload") {
        Some(payload) => event.with_payload(compact(payload)),
        None => event,
    })
}

/// JSON without the space between tokens, so that reformatting a document changes no payload.
fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let keep = |&c: &char| {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        in_string || !c.is_ascii_whitespace()
    };
    json.chars().filter(keep).collect()
}
