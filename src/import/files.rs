//! Reading files, and the URIs and paths that they name, without leaving their folder.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use crate::Place;
use crate::error::{Result, Within, ensure, error};

pub(super) type Resolver<'a> = dyn Fn(&str) -> Result<Vec<u8>> + 'a;

pub(super) fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let failed = |cause: std::io::Error| error!(Io, "cannot be read: {cause}");
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    check_size(size, limit)?;
    let mut bytes = Vec::with_capacity(size as usize + 1);
    // A pipe has no size to check beforehand.
    file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
    check_size(bytes.len() as u64, limit).map(|()| bytes)
}

pub(super) fn check_size(size: u64, limit: usize) -> Result<()> {
    ensure!(size <= limit as u64, Limit, "it has {size} bytes, and the limit is {limit}");
    Ok(())
}

/// Where a file's URIs and paths lead.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub folder: Option<&'a Path>,
    /// Where they may lead besides.
    pub root: Option<&'a Path>,
    pub resolver: Option<&'a Resolver<'a>>,
    pub limit: usize,
}

impl Source<'_> {
    pub fn fetch(&self, uri: &str) -> Result<Vec<u8>> {
        match path_of(uri) {
            Some(path) => self.fetch_path(&path).within(|| Place::part(format_args!("{uri:?}"))),
            None => data(uri).within(|| Place::part("data URI")),
        }
    }

    pub fn fetch_path(&self, path: &str) -> Result<Vec<u8>> {
        self.fetch_file(path).map(|(bytes, _)| bytes)
    }

    /// The same, with the folder that the file lies in, unless a resolver gave it.
    pub fn fetch_file(&self, path: &str) -> Result<(Vec<u8>, Option<PathBuf>)> {
        match (self.resolver, self.folder) {
            (Some(resolver), _) => {
                let bytes = resolver(path)?;
                check_size(bytes.len() as u64, self.limit).map(|()| (bytes, None))
            }
            (None, Some(folder)) => {
                let path = find_under(folder, self.root, path)?;
                Ok((read(&path, self.limit)?, path.parent().map(PathBuf::from)))
            }
            (None, None) => Err(error!(Io, "there is neither a folder to find it in nor a resolver")),
        }
    }
}

/// The path that a URI names, unless it is a data URI.
pub(super) fn path_of(uri: &str) -> Option<Cow<'_, str>> {
    let is_data = uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"));
    (!is_data).then(|| percent_decode_str(uri).decode_utf8_lossy())
}

fn data(uri: &str) -> Result<Vec<u8>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let (header, payload) = uri.split_once(',').ok_or_else(|| error!(Syntax, "it has no comma"))?;
    let mut payload: Vec<u8> = percent_decode_str(payload).collect();
    if !header.to_ascii_lowercase().ends_with(";base64") {
        return Ok(payload);
    }
    payload.retain(|byte| !byte.is_ascii_whitespace());
    BASE64.decode(payload).map_err(|cause| error!(Syntax, "it is not base64: {cause}"))
}

fn find_under(folder: &Path, root: Option<&Path>, relative: &str) -> Result<PathBuf> {
    // Some Windows exporters write their own separator.
    let relative = relative.replace('\\', "/");
    let outside = || error!(OutsideAssetRoot, "only data URIs and files under the asset's folder are read");
    let real =
        |path: &Path| Path::new(".").join(path).canonicalize().map_err(|cause| error!(Io, "cannot be read: {cause}"));
    let (folder, root) =
        (real(folder)?, root.map(|root| real(root).within(|| Place::part("the asset root"))).transpose()?);
    let is_allowed =
        |path: &Path| path.starts_with(&folder) || root.as_ref().is_some_and(|root| path.starts_with(root));

    // This is judged before the disk is asked, so that a file cannot learn what lies outside.
    let has_scheme = relative.split('/').next().is_some_and(|first| first.contains(':'));
    let mut path = folder.clone();
    for part in Path::new(&relative).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() && is_allowed(&path) => {}
            _ => return Err(outside()),
        }
    }
    if has_scheme {
        return Err(outside());
    }
    // Links can lead out too.
    let path = real(&path)?;
    if !is_allowed(&path) {
        return Err(outside());
    }
    ensure!(path.is_file(), Io, "it is not an ordinary file");
    Ok(path)
}
