//! Reading files into an asset.

use std::fmt;
use std::path::{Path, PathBuf};

use super::convert::Up;
use super::document::Document;
use super::files::{self, Resolver, Source};
use super::fitting::Policy;
use super::format::Format;
use super::reading::{self, Contents, File, Rigs, Role, Settings};
use super::{Asset, Limits, gltf, merge};
use crate::budget::Budget;
use crate::error::{Result, Within};
use crate::{JointMap, Place};

/// Reads files with your own limits, URI resolver, conversions and retargeting.
///
/// ```
/// use throng::import::{Limits, Loader};
///
/// let mut limits = Limits::default();
/// limits.keys = 1000;
/// let asset = Loader::new().with_limits(limits).read(br#"{"animations": [{"name": "empty"}]}"#)?;
/// assert_eq!(asset.clips()[0].name(), "empty");
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Default)]
pub struct Loader<'a> {
    limits: Limits,
    resolver: Option<Box<Resolver<'a>>>,
    asset_root: Option<PathBuf>,
    file_name: Option<PathBuf>,
    settings: Settings,
}

impl<'a> Loader<'a> {
    /// A loader with the default limits, which reads data URIs and files under the asset's folder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the limits.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Hands every URI but data URIs to `resolver`, percent-decoded, and likewise the paths in a document, instead of looking in the asset's folder.
    #[must_use]
    pub fn with_resolver(mut self, resolver: impl Fn(&str) -> Result<Vec<u8>> + 'a) -> Self {
        self.resolver = Some(Box::new(resolver));
        self
    }

    /// Lets a file's buffers and images, and the files that a document names, be anywhere under this folder, as well as under the file's own.
    #[must_use]
    pub fn with_asset_root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.asset_root = Some(folder.into());
        self
    }

    /// Names the file whose contents [`read`](Self::read) or [`add_bytes`](Self::add_bytes) is given. As with a path, the name
    /// is in its messages, names a BVH's clip, and lets a document find clips by their file.
    #[must_use]
    pub fn with_file_name(mut self, name: impl Into<PathBuf>) -> Self {
        self.file_name = Some(name.into());
        self
    }

    /// Turns each file from having this axis up to having +Y up. Packs and a document's own keys are left as they are.
    ///
    /// Nodes, keys, skins and rigid [meshes](Asset::meshes) are all converted. If you read meshes yourself, convert the
    /// rigid ones alike, and leave the skinned ones as they are.
    #[must_use]
    pub fn with_up(mut self, up: Up) -> Self {
        self.settings.conversion.up = up;
        self
    }

    /// Multiplies every length by this, as 0.01 takes centimetres to metres. It goes as [`with_up`](Self::with_up) does.
    #[must_use]
    pub fn with_scale(mut self, scale: f32) -> Self {
        self.settings.conversion.scale = scale;
        self
    }

    /// [Retargets](crate::Retargeting) the clips of every file that is added to an asset, and not just those that need it. The
    /// map corrects which joints follow which, and may be [empty](JointMap::new).
    #[must_use]
    pub fn with_retargeting(mut self, map: JointMap) -> Self {
        self.settings.policy = Policy::Always(map);
        self
    }

    /// Binds the clips of every file that is added to an asset by name, and takes their keys as they are.
    #[must_use]
    pub fn without_retargeting(mut self) -> Self {
        self.settings.policy = Policy::Never;
        self
    }

    /// Also gives the first file's [meshes](Asset::meshes), to draw. One that cannot be read is a warning, not an error.
    #[must_use]
    pub fn with_meshes(mut self) -> Self {
        self.settings.wants_meshes = true;
        self
    }

    /// Reads a file.
    ///
    /// # Errors
    /// With the file, the place and the cause, if it cannot be read, breaks its format's rules or passes a limit.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Asset> {
        self.open_file(path.as_ref(), Rigs::First).map(|(first, _)| first)
    }

    /// Reads every character of a file. There is at least one, and only a pack has more.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn open_all(&self, path: impl AsRef<Path>) -> Result<Vec<Asset>> {
        let (first, further) = self.open_file(path.as_ref(), Rigs::All)?;
        Ok([first].into_iter().chain(further).collect())
    }

    /// Reads a file's contents.
    ///
    /// # Errors
    /// With the place and the cause, if it breaks its format's rules or passes a limit.
    pub fn read(&self, bytes: &[u8]) -> Result<Asset> {
        let read = self.first(self.contents(bytes), Rigs::First).map(|(first, _)| first);
        let Some(name) = &self.file_name else { return read };
        let mut asset = read.within(|| Place::File(name.as_path().into()))?;
        asset.note_file(name, name.clone(), 0, 0);
        Ok(asset)
    }

    /// Adds a file's clips to an asset, [bound by name or retargeted](crate::Clip::rebind) as they need. A clip document may
    /// also extend the clips that are there.
    ///
    /// # Errors
    /// As for [`open`](Self::open), or if none of its clips can be fitted to the rig. The asset is then unchanged.
    pub fn add_file(&self, asset: &mut Asset, path: impl AsRef<Path>) -> Result<()> {
        self.add_path(asset, path.as_ref(), Rigs::First).map(drop)
    }

    /// Like [`add_file`](Self::add_file), but returns the characters that a file has besides: a pack's further rigs, or the one
    /// of a character's document, which then adds nothing to the asset.
    ///
    /// # Errors
    /// As for [`add_file`](Self::add_file).
    pub fn add_or_open(&self, asset: &mut Asset, path: impl AsRef<Path>) -> Result<Vec<Asset>> {
        self.add_path(asset, path.as_ref(), Rigs::All)
    }

    /// Like [`add_file`](Self::add_file), from a file's contents.
    ///
    /// # Errors
    /// As for [`read`](Self::read). The asset is then unchanged.
    pub fn add_bytes(&self, asset: &mut Asset, bytes: &[u8]) -> Result<()> {
        let add = |asset: &mut Asset| self.later(asset, self.contents(bytes), Rigs::First).map(drop);
        match &self.file_name {
            Some(name) => asset.reading(name, name.clone(), add),
            None => add(asset),
        }
    }

    /// The files that a glTF or a document cannot be read without, each once, as a [resolver](Self::with_resolver) would be asked
    /// for them. It is for a host that must fetch them beforehand, because it cannot block. A document's files may need more in
    /// their turn, which are relative to those.
    ///
    /// Other formats have none. Nor has a file that is too faulty to tell, and [reading](Self::read) it gives the cause.
    pub fn needed_files(&self, bytes: &[u8]) -> Vec<String> {
        let list = || {
            files::check_size(bytes.len() as u64, self.limits.file_bytes)?;
            let mut budget = Budget::new(self.limits);
            match Format::of(bytes)? {
                Format::Glb => gltf::buffer_files(&gltf::Glb::split(bytes)?.json, &mut budget),
                Format::Gltf(json) => gltf::buffer_files(&json, &mut budget),
                Format::Document(json) => Document::parse(&json, &mut budget)?.named_files(),
                _ => Ok(Vec::new()),
            }
        };
        list().unwrap_or_default()
    }

    /// A file that lies on no disk.
    fn contents<'b>(&'b self, bytes: &'b [u8]) -> File<'b> {
        let source = Source {
            folder: None,
            root: self.asset_root.as_deref(),
            resolver: self.resolver.as_deref(),
            limit: self.limits.file_bytes,
        };
        File { bytes, path: self.file_name.as_deref(), source }
    }

    fn file<'b>(&'b self, bytes: &'b [u8], path: &'b Path) -> File<'b> {
        let source = Source { folder: path.parent(), ..self.contents(bytes).source };
        File { bytes, path: Some(path), source }
    }

    fn open_file(&self, path: &Path, rigs: Rigs) -> Result<(Asset, Vec<Asset>)> {
        let opened =
            files::read(path, self.limits.file_bytes).and_then(|bytes| self.first(self.file(&bytes, path), rigs));
        let (mut first, mut further) = opened.within(|| Place::File(path.into()))?;
        for asset in [&mut first].into_iter().chain(&mut further) {
            asset.note_file(path, path.into(), 0, 0);
        }
        Ok((first, further))
    }

    fn add_path(&self, asset: &mut Asset, path: &Path, rigs: Rigs) -> Result<Vec<Asset>> {
        let add =
            |asset: &mut Asset| self.later(asset, self.file(&files::read(path, self.limits.file_bytes)?, path), rigs);
        let mut others = asset.reading(path, path.into(), add)?;
        others.iter_mut().for_each(|other| other.note_file(path, path.into(), 0, 0));
        Ok(others)
    }

    fn first(&self, file: File<'_>, rigs: Rigs) -> Result<(Asset, Vec<Asset>)> {
        let budget = &mut Budget::new(self.limits);
        match reading::read(file, &self.settings, Role::First, rigs, budget)? {
            Contents::Rig(first, further) => Ok((merge::first(*first, budget)?, further)),
            Contents::Document(json) => {
                Ok((Document::parse(&json, budget)?.open(file, &self.settings, budget)?, Vec::new()))
            }
        }
    }

    /// Returns the characters that it has not added.
    fn later(&self, asset: &mut Asset, file: File<'_>, rigs: Rigs) -> Result<Vec<Asset>> {
        let (settings, budget) = (&self.settings, &mut Budget::new(self.limits));
        let json = match reading::read(file, settings, Role::Later, rigs, budget)? {
            Contents::Rig(first, further) => {
                return merge::later(asset, *first, &settings.policy, budget).map(|()| further);
            }
            Contents::Document(json) => json,
        };
        let document = Document::parse(&json, budget)?;
        if !document.is_character() {
            return document.add_to(asset, file, settings, budget).map(|()| Vec::new());
        }
        let character = document.open(file, settings, budget)?;
        match rigs {
            Rigs::All => Ok(vec![character]),
            Rigs::First => merge::later(asset, character, &settings.policy, budget).map(|()| Vec::new()),
        }
    }
}

impl fmt::Debug for Loader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader")
            .field("limits", &self.limits)
            .field("meshes", &self.settings.wants_meshes)
            .finish_non_exhaustive()
    }
}

impl Asset {
    /// Adds another file's clips with the default [`Loader`]; see its [`add_file`](Loader::add_file).
    ///
    /// # Errors
    /// As for [`open`](super::open). The asset is then unchanged.
    pub fn add_file(&mut self, path: impl AsRef<std::path::Path>) -> Result<()> {
        Loader::new().add_file(self, path)
    }
}
