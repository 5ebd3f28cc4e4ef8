//! The files that a document names: its model, and those that have further clips.
//!
//! All of them are charged to the document's own budget, since a few bytes of it can name a large file many times.

use std::collections::BTreeSet;
use std::path::Path;

use super::fields::{Fields, parse};
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error};
use crate::import::convert::{Forward, Up};
use crate::import::files::{Resolver, Source};
use crate::import::fitting::Policy;
use crate::import::names::choose;
use crate::import::reading::{self, Contents, File, Rigs, Role, Settings};
use crate::import::{Asset, joint_map, merge};
use crate::{ClipId, JointMap, Place, WarningKind};

/// What each file is charged besides its bytes, so that a document can name at most a few thousand.
const BYTES_PER_FILE: usize = 1 << 18;
const FIELDS: [&str; 7] = ["path", "up", "scale", "forward", "clips", "name", "prefix"];
const OF_A_LATER_FILE: [&str; 2] = ["retarget", "map"];

const FORWARDS: [(&str, Forward); 6] = [
    ("+z", Forward::Z),
    ("-z", Forward::NegativeZ),
    ("+x", Forward::X),
    ("-x", Forward::NegativeX),
    ("z", Forward::Z),
    ("x", Forward::X),
];

/// The document's own file, and the settings that the files which it names start from.
#[derive(Clone, Copy)]
pub(super) struct Whereabouts<'a> {
    pub file: File<'a>,
    pub settings: &'a Settings,
    pub reader: &'a dyn Reader,
}

/// How the files that a document names are read. A program that has only [supplied](super::open_with) ones is linked without the
/// readers of formats and encodings.
pub(super) trait Reader {
    fn file(&self, named: NamedFile<'_>, budget: &mut Budget) -> Result<Contents<'static>>;
    fn joint_map(&self, path: &str, source: Source<'_>) -> Result<JointMap>;
}

/// One of a document's files.
pub(super) struct NamedFile<'a> {
    /// From the document, with forward slashes.
    pub path: &'a str,
    /// The document's own.
    pub source: Source<'a>,
    pub settings: &'a Settings,
    pub role: Role,
}

/// Fetches each file, and reads it in whatever format it has.
pub(super) struct Fetching;

impl Reader for Fetching {
    fn file(&self, named: NamedFile<'_>, budget: &mut Budget) -> Result<Contents<'static>> {
        let (bytes, folder) = named.source.fetch_file(named.path)?;
        budget.decode(1, bytes.len())?;
        // What the file names in its turn is relative to itself.
        let prefix = named.path.rfind('/').map_or("", |slash| &named.path[..=slash]);
        let resolver = named.source.resolver.map(|resolver| move |uri: &str| resolver(&format!("{prefix}{uri}")));
        let resolver = resolver.as_ref().map(|resolver| resolver as &Resolver<'_>);
        let source = Source { folder: folder.as_deref(), resolver, ..named.source };
        let file = File { bytes: &bytes, path: Some(Path::new(named.path)), source };
        Ok(match reading::read(file, named.settings, named.role, Rigs::First, budget)? {
            Contents::Rig(first, further) => Contents::Rig(first, further),
            Contents::Document(json) => Contents::Document(json.into_owned().into()),
        })
    }

    fn joint_map(&self, path: &str, source: Source<'_>) -> Result<JointMap> {
        joint_map::from_bytes(&source.fetch_path(path)?)
    }
}

pub(super) type AddDocument<'a> = &'a dyn Fn(&str, &mut Asset, &mut Budget) -> Result<()>;

pub(super) fn forward(fields: &Fields) -> Result<Option<Forward>> {
    let name = fields.optional::<String>("forward")?;
    name.map(|name| choose("forward axis", &name, &FORWARDS)).transpose()
}

/// Opens a document's model.
pub(super) fn open(json: &str, whereabouts: Whereabouts<'_>, budget: &mut Budget) -> Result<Asset> {
    let (entry, mut asset) = (Entry::parse(json, Role::First, whereabouts)?, Asset::default());
    entry.read(&mut asset, whereabouts, budget, |asset, contents, budget| match contents {
        Contents::Rig(model, _) => merge::first(entry.chosen_of(*model, budget)?, budget).map(|first| *asset = first),
        Contents::Document(_) => {
            Err(error!(Conflict, "it is a document, and a model is a glTF, an FBX, a BVH or a pack"))
        }
    })?;
    // The other files would be turned without it.
    let is_left_as_it_is = asset.warnings.iter().any(|warning| warning.kind() == WarningKind::PackNotConverted);
    ensure!(
        !is_left_as_it_is || entry.settings.conversion.forward == Forward::Z,
        Conflict,
        "a pack cannot be turned to face another way"
    );
    Ok(asset)
}

/// Adds one of a document's files to an asset.
pub(super) fn add(
    json: &str,
    asset: &mut Asset,
    whereabouts: Whereabouts<'_>,
    add_document: AddDocument<'_>,
    budget: &mut Budget,
) -> Result<()> {
    let entry = Entry::parse(json, Role::Later, whereabouts)?;
    entry.read(asset, whereabouts, budget, |asset, contents, budget| match contents {
        Contents::Rig(file, _) => merge::later(asset, entry.chosen_of(*file, budget)?, &entry.settings.policy, budget),
        Contents::Document(json) => {
            let setting = FIELDS[1..].iter().chain(&OF_A_LATER_FILE).find(|field| entry.fields.raw(field).is_some());
            if let Some(field) = setting {
                return Err(error!(Conflict, "it is a document, to which {field:?} does not apply"));
            }
            add_document(&json, asset, budget)
        }
    })?;
    budget.check_clips(asset.clips.len())
}

/// The paths that an entry has a resolver asked for: its own, and perhaps its map's.
pub(super) fn paths_in(entry: &str) -> Vec<String> {
    let fields: Fields = parse(entry).unwrap_or_default();
    let path = parse::<String>(fields.raw("path").unwrap_or(entry)).map(|path| path.replace('\\', "/"));
    let map = fields.optional::<String>("map").ok().flatten();
    path.into_iter().chain(map).collect()
}

/// The clips that any of some patterns finds.
pub(super) fn found_by(patterns: &[String], asset: &Asset, budget: &mut Budget) -> Result<BTreeSet<usize>> {
    let mut found = BTreeSet::new();
    for pattern in patterns {
        budget.search(asset.clips.len() + asset.files.len(), pattern)?;
        found.extend(asset.find_clips(pattern)?);
    }
    Ok(found)
}

/// A path, or an object with one and the settings for it.
struct Entry<'a> {
    path: String,
    role: Role,
    fields: Fields<'a>,
    settings: Settings,
}

impl<'a> Entry<'a> {
    fn parse(json: &'a str, role: Role, whereabouts: Whereabouts<'_>) -> Result<Self> {
        let mut settings = Settings { is_of_a_document: true, ..whereabouts.settings.clone() };
        if !json.starts_with('{') {
            return Ok(Self { path: parse(json)?, role, fields: Fields::default(), settings });
        }
        let fields: Fields = parse(json)?;
        fields.allow(&[&FIELDS[..], if role == Role::Later { &OF_A_LATER_FILE } else { &[] }].concat())?;
        if let Some(up) = fields.optional::<String>("up")? {
            settings.conversion.up =
                choose("up axis", &up, &[("y", Up::Y), ("z", Up::Z), ("+y", Up::Y), ("+z", Up::Z)])?;
        }
        settings.conversion.scale = fields.optional("scale")?.unwrap_or(settings.conversion.scale);
        settings.conversion.forward = forward(&fields)?.unwrap_or(settings.conversion.forward);
        let map = fields.raw("map").map(|json| read_map(json, whereabouts)).transpose();
        settings.policy = match (fields.optional("retarget")?, map.within(|| Place::part("map"))?) {
            (Some(false), Some(_)) => {
                return Err(error!(Conflict, "a \"map\" is for retargeting, which is turned off"));
            }
            (_, Some(map)) => Policy::Always(map),
            (Some(true), None) => Policy::Always(JointMap::new()),
            (Some(false), None) => Policy::Never,
            (None, None) => settings.policy,
        };
        Ok(Self { path: fields.required("path")?, role, fields, settings })
    }

    /// Reads the file, and has `merge` put it in the asset. Errors and warnings get its path as their place.
    fn read(
        &self,
        asset: &mut Asset,
        whereabouts: Whereabouts<'_>,
        budget: &mut Budget,
        merge: impl FnOnce(&mut Asset, Contents<'_>, &mut Budget) -> Result<()>,
    ) -> Result<()> {
        let (own, relative) = (whereabouts.file.source, self.path.replace('\\', "/"));
        let path = Path::new(&relative);
        asset.reading(path, own.folder.map_or(path.into(), |folder| folder.join(path)), |asset| {
            budget.decode(1, BYTES_PER_FILE)?;
            let named = NamedFile { path: &relative, source: own, settings: &self.settings, role: self.role };
            merge(asset, whereabouts.reader.file(named, budget)?, budget)
        })
    }

    /// The file with just the clips that are wanted of it, under the names that they are to have.
    fn chosen_of(&self, mut file: Asset, budget: &mut Budget) -> Result<Asset> {
        if let Some(patterns) = self.fields.optional::<Vec<String>>("clips")? {
            let chosen = found_by(&patterns, &file, budget).within(|| Place::part("clips"))?;
            // A pack's trees and machines would bring their own clips along.
            let is_chosen = |clip: &ClipId| chosen.contains(&clip.index());
            file.trees.retain(|(_, tree)| tree.ids().is_ok_and(|(clips, _)| clips.iter().all(is_chosen)));
            file.machines.retain(|(_, chart)| chart.ids().is_ok_and(|(clips, _)| clips.iter().all(is_chosen)));
            file.keep_clips(&Vec::from_iter(chosen))?;
        }
        let name: Option<String> = self.fields.optional("name")?;
        let prefix: String = self.fields.optional("prefix")?.unwrap_or_default();
        let count = file.clips.len();
        ensure!(
            name.is_none() || count == 1,
            CountMismatch,
            "a \"name\" is for one clip, and there are {count}; choose it with \"clips\""
        );
        budget.decode(count, prefix.len())?;
        for clip in &mut file.clips {
            *clip = clip.clone().with_name(format!("{prefix}{}", name.as_deref().unwrap_or(clip.name())));
        }
        Ok(file)
    }
}

/// The map itself, or the path of a file that has it.
fn read_map(json: &str, whereabouts: Whereabouts<'_>) -> Result<JointMap> {
    if json.starts_with('{') {
        return joint_map::from_json(json);
    }
    let path: String = parse(json)?;
    whereabouts.reader.joint_map(&path, whereabouts.file.source).within(|| Place::File(path.into()))
}
