//! A whole document, and the order in which its parts take effect.
//!
//! The model comes first, and the other files add their clips to it. The document's own animations then build on those. What
//! it says of the character as a whole comes last, so that it can name any clip.

use std::collections::BTreeSet;

use super::fields::{Fields, parse};
use super::sources::{self, Fetching, Reader, Whereabouts};
use super::track::reference;
use super::{NEWEST_VERSION, animations, effectors, machines, trees};
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, quoted};
use crate::import::asset::MOST_MASKS;
use crate::import::names::choose;
use crate::import::reading::{File, Settings};
use crate::import::{Asset, text};
use crate::{Compression, Mask, NodeRef, Place, Prune, Rig, to_mat4};

const OF_VERSION_1: [&str; 3] = ["version", "animations", "$schema"];
const OF_VERSION_2: [&str; 12] = [
    "name",
    "files",
    "root",
    "sockets",
    "effectors",
    "masks",
    "trees",
    "machines",
    "keep",
    "levels",
    "tolerance",
    "shell",
];
/// These are of version 2 as well, and need a model.
const OF_A_MODEL: [&str; 5] = ["model", "forward", "hide", "skinProps", "prune"];

pub(in crate::import) struct Document<'a> {
    fields: Fields<'a>,
    is_version_2: bool,
}

impl<'a> Document<'a> {
    pub fn parse(json: &'a str, budget: &mut Budget) -> Result<Self> {
        let json = text::trim_end(json);
        budget.parse_json(json)?;
        let fields: Fields = parse(json)?;
        // A newer document may well have fields that are unknown here, so its version is the thing to report.
        let version: f64 = fields.optional("version")?.unwrap_or(1.0);
        ensure!(
            version <= NEWEST_VERSION.into(),
            Unsupported,
            "it is a version {version} clip document, and this release reads up to version {NEWEST_VERSION}"
        );
        ensure!(version == 1.0 || version == 2.0, Unsupported, "there is no version {version} of the clip document");
        let is_version_2 = version == 2.0;
        fields.allow_in_version(is_version_2, &OF_VERSION_1, &[&OF_VERSION_2[..], &OF_A_MODEL].concat())?;
        if !is_version_2 {
            fields.required::<serde::de::IgnoredAny>("animations")?;
        }
        for field in OF_A_MODEL.into_iter().filter(|_| fields.raw("model").is_none()) {
            ensure!(fields.raw(field).is_none(), Conflict, "{field:?} needs a \"model\" in the same document");
        }
        Ok(Self { fields, is_version_2 })
    }

    /// Whether it has a model, and so is a character by itself.
    pub fn is_character(&self) -> bool {
        self.fields.raw("model").is_some()
    }

    /// The paths of its model, its files and their maps, in order and each once.
    pub fn named_files(&self) -> Result<Vec<String>> {
        let mut paths = BTreeSet::new();
        for entry in self.fields.raw("model").into_iter().chain(self.fields.list("files")?) {
            paths.extend(sources::paths_in(entry));
        }
        Ok(paths.into_iter().collect())
    }

    /// The asset that it gives as a first file.
    pub fn open(&self, file: File<'_>, settings: &Settings, budget: &mut Budget) -> Result<Asset> {
        self.open_by(&Fetching, file, settings, budget)
    }

    /// The same, with another way to read the files that it names.
    pub(super) fn open_by(
        &self,
        reader: &dyn Reader,
        file: File<'_>,
        settings: &Settings,
        budget: &mut Budget,
    ) -> Result<Asset> {
        let mut settings = Settings { wants_meshes: true, ..settings.clone() };
        let mut asset = Asset::default();
        if let Some(model) = self.fields.raw("model") {
            settings.conversion.forward = sources::forward(&self.fields)?.unwrap_or(settings.conversion.forward);
            asset = sources::open(model, Whereabouts { file, settings: &settings, reader }, budget)
                .within(|| Place::part("model"))?;
            let hidden: Vec<String> = self.fields.optional("hide")?.unwrap_or_default();
            hidden
                .iter()
                .try_for_each(|pattern| budget.search(asset.rig.nodes().len() + asset.meshes.len(), pattern))?;
            asset.hide_meshes(&hidden).within(|| Place::part("hide"))?;
        }
        if let Some(stem) = file.stem() {
            // A name such as knight.crowd.json has two extensions.
            asset.name = stem.split('.').next().filter(|name| !name.is_empty()).unwrap_or(&stem).into();
        }
        self.apply(&mut asset, Some(Whereabouts { file, settings: &settings, reader }), budget).map(|()| asset)
    }

    /// Adds what it says to an asset. It is written by hand, so any fault in it refuses all of it.
    pub fn add_to(&self, asset: &mut Asset, file: File<'_>, settings: &Settings, budget: &mut Budget) -> Result<()> {
        if !self.is_version_2 {
            return self.apply(asset, None, budget);
        }
        // It changes no mesh, so those need no copy.
        let meshes = std::mem::take(&mut asset.meshes);
        let mut draft = asset.clone();
        let whereabouts = Whereabouts { file, settings, reader: &Fetching };
        let applied = self.apply(&mut draft, Some(whereabouts), budget);
        if applied.is_ok() {
            *asset = draft;
        }
        asset.meshes = meshes;
        applied
    }

    /// `whereabouts` is where its files are found, if it may have any.
    fn apply(&self, asset: &mut Asset, whereabouts: Option<Whereabouts<'_>>, budget: &mut Budget) -> Result<()> {
        if self.is_version_2 {
            asset.preparation.get_or_insert_default();
        }
        self.add_files(asset, whereabouts, budget)?;
        let root = self.fields.raw("root").map(|json| asset.find_node(reference(json)?)).transpose();
        let root = root.within(|| Place::part("root"))?.map(|root| asset.rig.reference_to(root));
        if let Some(node) = &root {
            budget.decode(asset.clips.len() + self.fields.list("animations")?.len(), node.to_string().len())?;
            asset.clips.iter_mut().for_each(|clip| clip.root_node = root.clone());
        }
        animations::add(self.fields.list("animations")?, self.is_version_2, root, asset, budget)?;

        self.add_sockets(asset).within(|| Place::part("sockets"))?;
        effectors::add(self.fields.optional("effectors")?.unwrap_or_default(), asset)
            .within(|| Place::part("effectors"))?;
        self.add_masks(asset, budget).within(|| Place::part("masks"))?;
        trees::add(self.fields.optional("trees")?.unwrap_or_default(), asset, budget)
            .within(|| Place::part("trees"))?;
        machines::add(self.fields.optional("machines")?.unwrap_or_default(), asset, budget)
            .within(|| Place::part("machines"))?;
        self.keep_clips(asset, budget).within(|| Place::part("keep"))?;
        self.set_levels(asset).within(|| Place::part("levels"))?;
        self.set_preparation(asset)?;
        if let Some(name) = self.fields.optional("name")? {
            asset.name = name;
        }
        Ok(())
    }

    fn add_files(&self, asset: &mut Asset, whereabouts: Option<Whereabouts<'_>>, budget: &mut Budget) -> Result<()> {
        let add_document = |json: &str, asset: &mut Asset, budget: &mut Budget| {
            let document = Document::parse(json, budget)?;
            ensure!(
                !document.is_character(),
                Conflict,
                "it is a character, and one document cannot be a part of another's"
            );
            document.apply(asset, None, budget)
        };
        for (index, json) in self.fields.list("files")?.into_iter().enumerate() {
            let Some(whereabouts) = whereabouts else {
                return Err(crate::error::error!(
                    Conflict,
                    "it is itself one of a document's files, so it cannot have \"files\""
                ));
            };
            sources::add(json, asset, whereabouts, &add_document, budget).within(|| Place::item("file", index))?;
        }
        Ok(())
    }

    fn add_sockets(&self, asset: &mut Asset) -> Result<()> {
        let mut sockets = asset.rig.sockets().to_vec();
        let named = self.fields.raw("sockets").map(parse::<Vec<&serde_json::value::RawValue>>).transpose()?;
        for json in named.iter().flatten() {
            let node = asset.find_node(reference(json.get())?)?;
            if !sockets.contains(&node) {
                sockets.push(node);
            }
        }
        if named.is_some() {
            asset.rig = asset.rig.clone().with_sockets(sockets)?;
        }
        Ok(())
    }

    /// A mask with the name of one that is there takes its place.
    fn add_masks(&self, asset: &mut Asset, budget: &mut Budget) -> Result<()> {
        let masks: Fields = self.fields.raw("masks").map(parse).transpose()?.unwrap_or_default();
        for (name, json) in masks.entries()? {
            ensure!(asset.masks.len() < MOST_MASKS, Limit, "a character may have {MOST_MASKS} masks");
            let mask = mask(json, asset, budget).within(|| Place::part(quoted(name)))?;
            match asset.masks.iter_mut().find(|(known, _)| known == name) {
                Some((_, known)) => *known = mask,
                None => asset.masks.push((name.into(), mask)),
            }
        }
        Ok(())
    }

    fn keep_clips(&self, asset: &mut Asset, budget: &mut Budget) -> Result<()> {
        let Some(patterns) = self.fields.raw("keep").map(parse::<Vec<String>>).transpose()? else { return Ok(()) };
        let mut kept = sources::found_by(&patterns, asset, budget)?;
        // These would stay anyway, but this way they keep their places among the others.
        kept.extend(asset.played_clips()?);
        asset.keep_clips(&Vec::from_iter(kept))
    }

    fn set_levels(&self, asset: &mut Asset) -> Result<()> {
        let Some(json) = self.fields.raw("levels") else { return Ok(()) };
        let (mut levels, mut is_automatic) = (Vec::new(), false);
        if json.starts_with('"') {
            is_automatic = choose("word", &parse::<String>(json)?, &[("auto", true), ("none", false)])?;
        } else {
            for names in parse::<Vec<Vec<String>>>(json)? {
                levels.push(names.into_iter().map(|name| asset.find_node(name.into())).collect::<Result<Vec<_>>>()?);
            }
        }
        asset.rig = asset.rig.clone().with_levels(levels)?;
        asset.preparation.get_or_insert_default().adds_levels = is_automatic;
        Ok(())
    }

    fn set_preparation(&self, asset: &mut Asset) -> Result<()> {
        if self.fields.optional("skinProps")? == Some(true) {
            asset.preparation.get_or_insert_default().skins_props = true;
        }
        if self.fields.optional("prune")? == Some(true) {
            ensure!(!asset.meshes.is_empty(), Empty at Place::part("prune"), "there are no meshes to prune the rig to");
            asset.preparation.get_or_insert_default().prune = Prune::Nodes;
        }
        let shell: Option<f32> = self.fields.optional("shell")?;
        let Some(tolerance) = self.fields.optional("tolerance")? else {
            ensure!(shell.is_none(), Conflict, "\"shell\" needs a \"tolerance\"");
            return Ok(());
        };
        let compression = Compression::new(tolerance)?;
        let shell = shell.or(reach_of_skin(&asset.rig));
        let compression = shell.map_or(Ok(compression), |shell| compression.with_shell(shell))?;
        asset.preparation.get_or_insert_default().compression = Some(compression);
        Ok(())
    }
}

/// The furthest that a vertex is from a node that moves it, in model space at rest, if the rig has any.
fn reach_of_skin(rig: &Rig) -> Option<f32> {
    let reach = |(node, model): (usize, &_)| {
        let (scale, ..) = to_mat4(model).to_scale_rotation_translation();
        Some(scale.abs().max_element() * rig.node_box(node)?.furthest() as f32)
    };
    rig.rest_model().iter().enumerate().filter_map(reach).filter(|reach| reach.is_normal()).reduce(f32::max)
}

/// One node, a list of them, or an object of their weights. Each counts for all below it, and a later one overrides.
fn mask(json: &str, asset: &Asset, budget: &mut Budget) -> Result<Mask> {
    let subtrees: Vec<(NodeRef, f32)> = match json.as_bytes().first() {
        Some(b'{') => {
            let weights: Fields = parse(json)?;
            let entry =
                |(node, weight): (&str, &str)| Ok((node.into(), parse(weight).within(|| Place::named_node(node))?));
            weights.entries()?.map(entry).collect::<Result<_>>()?
        }
        Some(b'[') => parse::<Vec<String>>(json)?.into_iter().map(|node| (node.into(), 1.0)).collect(),
        _ => vec![(reference(json)?, 1.0)],
    };
    budget.decode(1 + subtrees.len(), asset.rig.nodes().len() * size_of::<f32>())?;
    let add = |mask: Mask, (node, weight)| mask.with_subtree(&asset.rig, asset.find_node(node)?, weight);
    subtrees.into_iter().try_fold(Mask::empty(&asset.rig), add)
}
