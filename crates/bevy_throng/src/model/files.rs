//! The files that a model is made of.
//!
//! throng asks for a file as it comes to it, and cannot wait, while Bevy reads only asynchronously. So all that throng
//! says it needs is fetched beforehand. Whatever else it asks for, such as an image, is noted, for a second reading.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use bevy::asset::io::ErasedAssetReader;
use bevy::asset::{AssetPath, AssetServer, AssetServerMode, LoadContext};
use bevy::platform::hash::FixedHasher;
use throng::import::Loader;
use throng::{Error, ErrorKind};

/// What a step of loading gives.
pub(super) type Loading<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A document names glTF files, which name buffers.
const MOST_DEPTH: usize = 2;

/// A hash of a file's contents, if it can be read.
pub(super) type Fingerprint = Option<u64>;

pub(super) fn fingerprint(contents: Option<&[u8]>) -> Fingerprint {
    contents.map(|bytes| FixedHasher.hash_one(bytes))
}

#[derive(Default)]
pub(super) struct Files {
    /// Each file's contents, or why it cannot be read.
    fetched: HashMap<AssetPath<'static>, Result<Vec<u8>, String>>,
    missed: Mutex<Vec<AssetPath<'static>>>,
}

impl Files {
    pub fn insert(&mut self, path: AssetPath<'static>, contents: Vec<u8>) {
        self.fetched.insert(path, Ok(contents));
    }

    /// Fetches a file, and all that it needs.
    pub async fn fetch_whole(&mut self, path: &AssetPath<'static>, context: &mut LoadContext<'_>) {
        let mut waiting = vec![(path.clone(), 0)];
        while let Some((path, depth)) = waiting.pop() {
            self.fetch(&path, context).await;
            if let Ok(contents) = self.get(&path)
                && depth < MOST_DEPTH
            {
                let needed = Loader::new().needed_files(contents);
                waiting.extend(needed.iter().filter_map(|name| beside(&path, name).ok()).map(|path| (path, depth + 1)));
            }
        }
    }

    /// Fetches the files that were asked for in vain, and says whether there were any.
    pub async fn fetch_missed(&mut self, context: &mut LoadContext<'_>) -> bool {
        let missed = std::mem::take(self.missed.get_mut().unwrap_or_else(PoisonError::into_inner));
        for path in &missed {
            self.fetch(path, context).await;
        }
        !missed.is_empty()
    }

    async fn fetch(&mut self, path: &AssetPath<'static>, context: &mut LoadContext<'_>) {
        if !self.fetched.contains_key(path) {
            let contents = context.read_asset_bytes(path).await.map_err(|cause| cause.to_string());
            self.fetched.insert(path.clone(), contents);
        }
    }

    pub fn get(&self, path: &AssetPath<'static>) -> throng::Result<&[u8]> {
        match self.fetched.get(path) {
            Some(Ok(contents)) => Ok(contents),
            Some(Err(cause)) => Err(Error::new(ErrorKind::Io, cause.clone())),
            None => {
                self.missed.lock().unwrap_or_else(PoisonError::into_inner).push(path.clone());
                Err(Error::new(ErrorKind::Io, "it has not been fetched"))
            }
        }
    }

    /// A loader for the contents of one of them, which finds the files that it names.
    pub fn loader<'a>(&'a self, path: &'a AssetPath<'static>) -> Loader<'a> {
        let resolver = move |name: &str| Ok(self.get(&beside(path, name)?)?.to_vec());
        Loader::new().with_meshes().with_file_name(path.path()).with_resolver(resolver)
    }

    pub fn fingerprints(&self) -> impl Iterator<Item = (AssetPath<'static>, Fingerprint)> {
        self.fetched.iter().map(|(path, contents)| (path.clone(), fingerprint(contents.as_deref().ok())))
    }
}

/// The file that another one names. It may not lead out of the assets.
pub(super) fn beside(path: &AssetPath<'_>, name: &str) -> throng::Result<AssetPath<'static>> {
    let name = name.replace('\\', "/");
    let found = path.resolve_embed(&AssetPath::from_path(Path::new(&name)));
    if found.is_unapproved() && !path.is_unapproved() {
        return Err(Error::new(ErrorKind::OutsideAssetRoot, "it lies outside the folder of assets"));
    }
    Ok(found)
}

/// Where the server reads a file from.
pub(super) fn reader_of<'a>(server: &'a AssetServer, path: &AssetPath<'_>) -> Option<&'a dyn ErasedAssetReader> {
    let source = server.get_source(path.source().clone_owned()).ok()?;
    match server.mode() {
        AssetServerMode::Unprocessed => Some(source.reader()),
        AssetServerMode::Processed => source.processed_reader().ok(),
    }
}

/// Where [stand-ins](super::stand_in) are embedded.
pub(super) const STAND_INS: &str = "bevy_throng/stand-ins";

/// The model's path, if the file with these contents is a stand-in.
pub(super) fn original(path: &AssetPath<'_>, contents: &[u8]) -> Option<AssetPath<'static>> {
    let is_stand_in = path.source().as_str() == Some("embedded") && path.path().starts_with(STAND_INS);
    let text = str::from_utf8(contents).ok().filter(|_| is_stand_in)?;
    AssetPath::try_parse(text).ok().map(AssetPath::into_owned)
}
