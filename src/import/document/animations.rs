//! Reading a document's clips and events.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::fields::{Fields, parse};
use super::track::{self, BorrowedDefault, reference};
use super::{IN_PLACE, edits};
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error};
use crate::import::names::choose;
use crate::import::{Asset, merge};
use crate::model::clip::BasePose;
use crate::root::bind_and_centre;
use crate::{Clip, Event, NodeRef, Place, Rig, Warning, WarningKind};

const FIELDS: [&str; 9] = ["name", "extends", "duration", "framerate", "tracks", "events", "rootNode", "inPlace", "up"];

/// The clips that a document has extended, as they were before, by index.
type Originals = BTreeMap<usize, Clip>;

/// Adds a document's clips to an asset, and extends those that it names: all of them, or after an error none. `root` is that of
/// a new clip which names none.
pub(super) fn add(
    animations: Vec<&str>,
    is_version_2: bool,
    root: Option<NodeRef>,
    asset: &mut Asset,
    budget: &mut Budget,
) -> Result<()> {
    budget.check_clips(animations.len())?;
    let (known, known_warnings) = (asset.clips.len(), asset.warnings.len());
    let (mut rig, mut roots, mut originals) = (merge::bound_rig(asset)?, asset.roots.clone(), Originals::new());
    let reader = Reader {
        asset,
        known,
        is_version_2,
        root,
        originals: &mut originals,
        budget,
        names: HashMap::with_capacity(known + animations.len()),
        borrowed: Vec::new(),
    };
    let read = reader.read(animations).and_then(|()| {
        roots.share(&asset.rig, &mut asset.clips[known..]);
        for index in originals.keys().copied().chain(known..asset.clips.len()) {
            let noticed = new_warnings(&mut rig, &asset.clips[index], originals.get(&index))?;
            merge::set_aside_if_unbound(&mut asset.clips[index], &noticed);
            asset.warnings.extend(noticed);
        }
        Ok(())
    });
    if read.is_ok() {
        asset.bound = Some(rig);
        merge::adopt_roots(asset, roots, known);
    } else {
        asset.clips.truncate(known);
        asset.warnings.truncate(known_warnings);
        for (index, original) in originals {
            asset.clips[index] = original;
        }
    }
    read
}

/// What binding notices in a clip, but for what it had noticed before the clip was extended.
fn new_warnings(rig: &mut Rig, clip: &Clip, original: Option<&Clip>) -> Result<Vec<Warning>> {
    let mut known = HashSet::new();
    if let Some(original) = original {
        known.extend(bind_and_centre(rig, original)?.warnings);
    }
    let mut warnings = bind_and_centre(rig, clip)?.warnings;
    warnings.retain(|warning| !known.contains(warning));
    Ok(warnings)
}

struct Reader<'a> {
    asset: &'a mut Asset,
    /// How many clips it had to begin with.
    known: usize,
    is_version_2: bool,
    root: Option<NodeRef>,
    originals: &'a mut Originals,
    budget: &'a mut Budget,
    /// The first clip with each name, and how many have it.
    names: HashMap<String, (usize, usize)>,
    /// Clips and tracks whose default value comes from a clip, which may be later in the document.
    borrowed: Vec<(usize, usize, Rc<BorrowedDefault>)>,
}

impl Reader<'_> {
    fn read(mut self, animations: Vec<&str>) -> Result<()> {
        for index in 0..self.known {
            self.remember(index);
        }
        for (index, json) in animations.into_iter().enumerate() {
            let fields: Fields = parse(json).within(|| Place::Animation(index))?;
            let mut read = self.animation(&fields);
            if let Some(Ok(name)) = fields.raw("name").or(fields.raw("extends")).map(parse::<String>) {
                read = read.within(|| Place::clip(&name));
            }
            read.within(|| Place::Animation(index))?;
        }
        self.lend_defaults()
    }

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

    /// The clips that an animation extends. In version 2 a pattern may find several.
    fn bases(&mut self, json: &str) -> Result<Vec<usize>> {
        match reference(json)? {
            NodeRef::Name(pattern) if self.is_version_2 && !self.names.contains_key(&pattern) => {
                self.budget.search(self.asset.clips.len() + self.asset.files.len(), &pattern)?;
                self.asset.find_clips(&pattern)
            }
            one => Ok(vec![self.find(&one)?]),
        }
    }

    fn animation(&mut self, fields: &Fields) -> Result<()> {
        fields.allow_in_version(self.is_version_2, &FIELDS, &edits::FIELDS)?;
        let name: Option<String> = fields.optional("name")?;
        let Some(json) = fields.raw("extends") else { return self.one_clip(fields, None, name) };
        let bases = self.bases(json).within(|| Place::part("extends"))?;
        if let [base] = bases[..] {
            return self.one_clip(fields, Some(base), name);
        }
        ensure!(name.is_none(), AmbiguousName, "it extends {} clips, which cannot all have one name", bases.len());
        for base in bases {
            for (_, json) in fields.entries()? {
                self.budget.parse_json(json).and(self.budget.decode(json.len(), 1))?;
            }
            let place = self.asset.clips[base].place();
            self.one_clip(fields, Some(base), None).within(|| place)?;
        }
        Ok(())
    }

    fn one_clip(&mut self, fields: &Fields, base: Option<usize>, name: Option<String>) -> Result<()> {
        let is_mirrored = fields.optional("mirror")? == Some(true);
        ensure!(base.is_some() || !is_mirrored, Conflict, "\"mirror\" needs a clip to mirror, which \"extends\" gives");
        if is_mirrored && self.borrowed.iter().any(|&(clip, ..)| Some(clip) == base) {
            self.lend_defaults()?;
        }
        let mut index = self.asset.clips.len();
        let mut clip = Clip::new("");
        clip.root_node = self.root.clone();
        if let Some(base) = base {
            let original = &self.asset.clips[base];
            if name.as_ref().is_some_and(|name| name != original.name()) {
                edits::charge_copy(original, self.budget)?;
                self.budget.decode(text_bytes(original), 1)?;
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
        if is_mirrored {
            clip = edits::mirror(clip, &self.asset.rig, self.budget)?;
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
        if let Some(seconds) = fields.optional("duration")? {
            clip = clip.with_duration(seconds)?;
        }
        if let Some(rate) = fields.optional("framerate")? {
            clip = clip.with_frame_rate(rate)?;
        }
        if let Some(json) = fields.raw("rootNode") {
            clip = clip.with_root_node(reference(json).within(|| Place::part("rootNode"))?);
        }
        let mode =
            fields.optional::<String>("inPlace")?.map(|mode| choose("inPlace mode", &mode, &IN_PLACE)).transpose()?;
        if let Some(mode) = mode {
            clip = clip.with_in_place(mode);
        }
        if let Some(up) = fields.optional("up")? {
            clip = clip.with_up(up)?;
        }
        clip = edits::reshape(clip, fields, mode, &self.asset.rig, self.budget)?;

        let read_event =
            |(number, json)| event(json, self.is_version_2, clip.frame_rate()).within(|| Place::Event(number));
        let events = fields.list("events")?.into_iter().enumerate().map(read_event).collect::<Result<Vec<_>>>()?;
        edits::add_footsteps(clip, fields, &self.asset.rig, self.budget)?.with_events(events)
    }

    fn lend_defaults(&mut self) -> Result<()> {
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

fn event(json: &str, is_version_2: bool, frame_rate: Option<f32>) -> Result<Event> {
    let fields: Fields = parse(json)?;
    fields.allow_in_version(is_version_2, &["time", "name", "payload"], &["frame"])?;
    let time = match fields.optional::<f64>("frame")? {
        Some(frame) => {
            ensure!(fields.raw("time").is_none(), Conflict, "it has both a \"time\" and a \"frame\"");
            let unknown =
                || error!(Conflict, "a \"frame\" needs the clip's \"framerate\", which its file does not give");
            (frame / f64::from(frame_rate.ok_or_else(unknown)?)) as f32
        }
        None => fields.required("time")?,
    };
    let event = Event::new(time, fields.required::<String>("name")?);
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
