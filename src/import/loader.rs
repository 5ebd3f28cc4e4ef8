//! Telling the format, reading it, and merging what it holds into an asset.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::files::{self, Resolver, Source};
use super::limits::Budget;
use super::{Asset, Limits, bvh, document, gltf, text};
use crate::bind::bind;
use crate::error::{Result, Within, ensure, error};
use crate::{Clip, Rig, Warning};

/// Reads files with your own limits and URI resolver.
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
    meshes: bool,
}

impl<'a> Loader<'a> {
    /// A loader with the default limits, which reads data URIs and files under the asset's folder, and no meshes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the limits.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Hands every URI but data URIs to `resolver`, percent-decoded, instead of looking in the asset's folder.
    #[must_use]
    pub fn with_resolver(mut self, resolver: impl Fn(&str) -> Result<Vec<u8>> + 'a) -> Self {
        self.resolver = Some(Box::new(resolver));
        self
    }

    /// Also reads a glTF's [meshes](Asset::meshes). One that cannot be read is a warning, not an error.
    #[cfg(feature = "mesh")]
    #[must_use]
    pub fn with_meshes(mut self) -> Self {
        self.meshes = true;
        self
    }

    /// Reads a file.
    ///
    /// # Errors
    /// With the file, the place and the cause, if it cannot be read, breaks its format's rules or passes a limit.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Asset> {
        let mut asset = Asset::default();
        self.load_file(&mut asset, Role::First, path.as_ref()).map(|()| asset)
    }

    /// Reads a file's contents.
    ///
    /// # Errors
    /// With the place and the cause, if it breaks its format's rules or passes a limit.
    pub fn read(&self, bytes: &[u8]) -> Result<Asset> {
        let mut asset = Asset::default();
        self.load(&mut asset, Role::First, bytes, None).map(|()| asset)
    }

    /// Adds a file's clips to an asset, [matching nodes by name](Clip::rebind). A clip document may also extend
    /// the clips that are there.
    ///
    /// # Errors
    /// As for [`open`](Self::open). The asset is then unchanged.
    pub fn add_file(&self, asset: &mut Asset, path: impl AsRef<Path>) -> Result<()> {
        self.load_file(asset, Role::Later, path.as_ref())
    }

    /// Like [`add_file`](Self::add_file), from a file's contents.
    ///
    /// # Errors
    /// As for [`read`](Self::read). The asset is then unchanged.
    pub fn add_bytes(&self, asset: &mut Asset, bytes: &[u8]) -> Result<()> {
        self.load(asset, Role::Later, bytes, None)
    }

    fn load_file(&self, asset: &mut Asset, role: Role, path: &Path) -> Result<()> {
        let known = asset.warnings.len();
        files::read(path, self.limits.file_bytes)
            .and_then(|bytes| self.load(asset, role, &bytes, Some(path)))
            .within(|| path.display())?;
        for warning in &mut asset.warnings[known..] {
            *warning = Warning::new(warning.kind(), format!("{}: {warning}", path.display()));
        }
        Ok(())
    }

    fn load(&self, asset: &mut Asset, role: Role, bytes: &[u8], path: Option<&Path>) -> Result<()> {
        files::check_size(bytes.len() as u64, self.limits.file_bytes)?;
        let mut budget = Budget::new(self.limits);
        let source = Source {
            folder: path.and_then(Path::parent),
            resolver: self.resolver.as_deref(),
            limit: self.limits.file_bytes,
        };
        let meshes = self.meshes && role == Role::First;
        let mut file = match Format::of(bytes)? {
            Format::Glb => gltf::read_binary(bytes, source, meshes, &mut budget)?,
            Format::Gltf(json) => gltf::read(&json, None, source, meshes, &mut budget)?,
            Format::Bvh(text) => {
                let name = path.and_then(Path::file_stem).map_or("motion".into(), |stem| stem.to_string_lossy());
                bvh::read(&text, &name, &mut budget)?
            }
            Format::Document(json) => {
                // It may change any clip, so it works on a copy, and all of them are bound again.
                let mut extended = asset.clone();
                document::read(text::trim_end(&json), &mut extended, &mut budget)?;
                let known: HashSet<_> =
                    check_binding(asset.rig.clone(), &asset.clips)?.1.iter().map(Warning::to_string).collect();
                let (bound, warnings) = check_binding(extended.rig.clone(), &extended.clips)?;
                extended.warnings.extend(warnings.into_iter().filter(|warning| !known.contains(&warning.to_string())));
                *asset = Asset { bound: Some(bound), ..extended };
                return Ok(());
            }
        };
        let mut clips = std::mem::take(&mut file.clips);
        let warnings = std::mem::take(&mut file.warnings);
        match role {
            Role::First => *asset = file,
            Role::Later => clips = clips.iter().map(|clip| clip.rebind(&file.rig, &asset.rig)).collect(),
        }
        let rig = asset
            .bound
            .clone()
            .map_or_else(|| check_binding(asset.rig.clone(), &asset.clips).map(|(rig, _)| rig), Ok)?;
        let (bound, noticed) = check_binding(rig, &clips)?;
        asset.bound = Some(bound);
        asset.clips.append(&mut clips);
        asset.warnings.extend(warnings.into_iter().chain(noticed));
        Ok(())
    }
}

/// The first file gives the rig, and later ones only clips.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    First,
    Later,
}

impl fmt::Debug for Loader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader").field("limits", &self.limits).field("meshes", &self.meshes).finish_non_exhaustive()
    }
}

/// Binds clips as a bank will, so that what is wrong with them is reported with their file.
fn check_binding(mut rig: Rig, clips: &[Clip]) -> Result<(Rig, Vec<Warning>)> {
    let mut warnings = Vec::new();
    for clip in clips {
        warnings.extend(bind(&mut rig, clip)?.warnings);
    }
    Ok((rig, warnings))
}

enum Format<'a> {
    Glb,
    Gltf(Cow<'a, str>),
    Bvh(Cow<'a, str>),
    Document(Cow<'a, str>),
}

impl<'a> Format<'a> {
    fn of(bytes: &'a [u8]) -> Result<Self> {
        if bytes.starts_with(b"glTF") {
            return Ok(Self::Glb);
        }
        let is_bvh = |text: &str| text.trim_start().get(..9).is_some_and(|word| word.eq_ignore_ascii_case("HIERARCHY"));
        let unknown = || match bytes {
            _ if bytes.starts_with(b"Kaydara FBX") || bytes.starts_with(b"; FBX") => {
                error!(Invalid, "FBX is not read; export it as glTF")
            }
            _ if bytes.starts_with(b"version https://git-lfs") => {
                error!(Invalid, "it is a Git LFS pointer; fetch the file itself")
            }
            _ => {
                error!(
                    Invalid,
                    "it starts with {:?}, but glTF and clip documents start with {{ and BVH with HIERARCHY",
                    String::from_utf8_lossy(&bytes[..bytes.len().min(16)])
                )
            }
        };
        let text = match text::decode(bytes) {
            Ok(text) => text,
            // BVH is older than UTF-8, and names in it are often Latin-1.
            Err(_) if is_bvh(&String::from_utf8_lossy(&bytes[..bytes.len().min(256)])) => {
                bytes.iter().map(|&byte| char::from(byte)).collect()
            }
            Err(cause) if matches!(bytes.trim_ascii_start().first(), Some(b'{' | 0xef | 0xfe | 0xff | 0)) => {
                return Err(cause);
            }
            Err(_) => return Err(unknown()),
        };
        ensure!(!text.trim().is_empty(), Invalid, "the file is empty");
        if is_bvh(&text) {
            return Ok(Self::Bvh(text));
        }
        if !text.trim_start().starts_with('{') {
            return Err(unknown());
        }
        // Nearly every glTF opens with one of these, which saves going through it twice.
        if ["\"asset\"", "\"accessors\""].iter().any(|key| text.trim_start()[1..].trim_start().starts_with(key)) {
            return Ok(Self::Gltf(text));
        }
        #[derive(Deserialize)]
        struct Signs {
            asset: Option<IgnoredAny>,
            accessors: Option<IgnoredAny>,
        }
        let signs: Signs = serde_json::from_str(text::trim_end(&text)).map_err(|cause| text::json_error(&cause))?;
        Ok(if signs.asset.or(signs.accessors).is_some() { Self::Gltf(text) } else { Self::Document(text) })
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
