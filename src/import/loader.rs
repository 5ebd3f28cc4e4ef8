//! Reading files into an asset.

use std::fmt;
use std::path::{Path, PathBuf};

use super::convert::{Conversion, Up};
use super::detail::MeshDetail;
use super::files::{self, Resolver, Source};
use super::fitting::Policy;
use super::format::Format;
use super::{Asset, Limits, bvh, gltf, merge, pack};
use crate::budget::Budget;
use crate::error::{Result, Within};
use crate::{Bounds, JointMap, Place, Warning, WarningKind, retarget};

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
    meshes: bool,
    asset_root: Option<PathBuf>,
    conversion: Conversion,
    policy: Policy,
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

    /// Hands every URI but data URIs to `resolver`, percent-decoded, instead of looking in the asset's folder.
    #[must_use]
    pub fn with_resolver(mut self, resolver: impl Fn(&str) -> Result<Vec<u8>> + 'a) -> Self {
        self.resolver = Some(Box::new(resolver));
        self
    }

    /// Lets a file's buffers and images be anywhere under this folder, as well as under the file's own.
    #[must_use]
    pub fn with_asset_root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.asset_root = Some(folder.into());
        self
    }

    /// Turns each file from having this axis up to having +Y up. Packs and clip documents are left as they are.
    ///
    /// Nodes, keys, skins and rigid [meshes](Asset::meshes) are all converted. If you read meshes yourself, convert the
    /// rigid ones alike, and leave the skinned ones as they are.
    #[must_use]
    pub fn with_up(mut self, up: Up) -> Self {
        self.conversion.up = up;
        self
    }

    /// Multiplies every length by this, as 0.01 takes centimetres to metres. It goes as [`with_up`](Self::with_up) does.
    #[must_use]
    pub fn with_scale(mut self, scale: f32) -> Self {
        self.conversion.scale = scale;
        self
    }

    /// [Retargets](crate::Retargeting) the clips of every file that is added to an asset, and not just those that need it. The
    /// map corrects which joints follow which, and may be [empty](JointMap::new).
    #[must_use]
    pub fn with_retargeting(mut self, map: JointMap) -> Self {
        self.policy = Policy::Always(map);
        self
    }

    /// Binds the clips of every file that is added to an asset by name, and takes their keys as they are.
    #[must_use]
    pub fn without_retargeting(mut self) -> Self {
        self.policy = Policy::Never;
        self
    }

    /// Also gives the first file's [meshes](Asset::meshes), to draw. One that cannot be read is a warning, not an error.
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

    /// Adds a file's clips to an asset, [bound by name or retargeted](crate::Clip::rebind) as they need. A clip document may
    /// also extend the clips that are there.
    ///
    /// # Errors
    /// As for [`open`](Self::open), or if none of its clips can be fitted to the rig. The asset is then unchanged.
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

    /// The files that hold a glTF's buffers, each once, as a [resolver](Self::with_resolver) would be asked for them. It is
    /// for a host that must fetch them beforehand, because it cannot block.
    ///
    /// Other formats have none. Nor has a file that is too faulty to tell, and [reading](Self::read) it gives the cause.
    pub fn buffer_files(&self, bytes: &[u8]) -> Vec<String> {
        let list = || {
            files::check_size(bytes.len() as u64, self.limits.file_bytes)?;
            let mut budget = Budget::new(self.limits);
            match Format::of(bytes)? {
                Format::Glb => gltf::buffer_files(&gltf::Glb::split(bytes)?.json, &mut budget),
                Format::Gltf(json) => gltf::buffer_files(&json, &mut budget),
                _ => Ok(Vec::new()),
            }
        };
        list().unwrap_or_default()
    }

    fn load_file(&self, asset: &mut Asset, role: Role, path: &Path) -> Result<()> {
        let known = asset.warnings.len();
        files::read(path, self.limits.file_bytes)
            .and_then(|bytes| self.load(asset, role, &bytes, Some(path)))
            .within(|| Place::File(path.into()))?;
        for warning in &mut asset.warnings[known..] {
            *warning = warning.clone().within(Place::File(path.into()));
        }
        Ok(())
    }

    fn load(&self, asset: &mut Asset, role: Role, bytes: &[u8], path: Option<&Path>) -> Result<()> {
        files::check_size(bytes.len() as u64, self.limits.file_bytes)?;
        let mut budget = Budget::new(self.limits);
        let source = Source {
            folder: path.and_then(Path::parent),
            root: self.asset_root.as_deref(),
            resolver: self.resolver.as_deref(),
            limit: self.limits.file_bytes,
        };
        let meshes = match role {
            Role::First if self.meshes => MeshDetail::Whole,
            Role::First => MeshDetail::Shapes,
            Role::Later => MeshDetail::None,
        };
        let stem = path.and_then(Path::file_stem).map(|stem| stem.to_string_lossy());
        let format = Format::of(bytes)?;
        let is_pack = matches!(format, Format::Pack);
        let text_warning = match &format {
            Format::Bvh(text) | Format::AsciiFbx(text) => text.warning(),
            _ => None,
        };
        let mut file = match format {
            Format::Pack => pack::read(bytes, &budget)?,
            Format::Glb => gltf::read_binary(bytes, source, meshes, &mut budget)?,
            Format::Gltf(json) => gltf::read(&json, None, source, meshes, &mut budget)?,
            Format::Bvh(text) => bvh::read(&text.contents, stem.as_deref().unwrap_or("motion"), &mut budget)?,
            #[cfg(fbx)]
            Format::BinaryFbx => super::fbx::read(bytes, stem.as_deref(), source, meshes, &mut budget)?,
            #[cfg(fbx)]
            Format::AsciiFbx(text) => {
                let whole = super::fbx::whole_text(text.contents.as_bytes())?;
                super::fbx::read(&whole, stem.as_deref(), source, meshes, &mut budget)?
            }
            #[cfg(not(fbx))]
            Format::BinaryFbx | Format::AsciiFbx(_) => {
                let message = "it is FBX, which needs throng's `fbx` feature and is not read on the web; export glTF";
                return Err(crate::error::error!(Unsupported, "{message}"));
            }
            Format::Document(json) => return merge::document(asset, &json, &mut budget),
        };
        file.warnings.extend(text_warning);
        if !is_pack {
            self.conversion.apply(&mut file)?;
            file.warnings.extend(self.z_up_warning(&file, role));
        } else if self.conversion != Conversion::default() {
            let cause = "a pack is not turned or scaled; convert its sources when you make it";
            file.warnings.push(Warning::new(WarningKind::PackNotConverted, cause));
        }
        enclose_meshes(&mut file, meshes)?;
        match role {
            Role::First => merge::first(file, &mut budget).map(|first| *asset = first),
            Role::Later => merge::later(asset, file, &self.policy, &mut budget),
        }
    }

    /// A warning if the file has a person who stands along +Z, and nothing is set to turn them upright.
    fn z_up_warning(&self, file: &Asset, role: Role) -> Option<Warning> {
        let is_retargeted = role == Role::Later && !matches!(self.policy, Policy::Never);
        let is_turned = self.conversion.up != Up::Y;
        if is_retargeted || is_turned || !retarget::looks_z_up(&file.rig, file.clips.first()) {
            return None;
        }
        let kind = match role {
            Role::First => WarningKind::RigLooksZUp,
            Role::Later => WarningKind::ClipsLookZUp,
        };
        Some(Warning::new(kind, "it looks Z-up"))
    }
}

/// Gives a file's rig the boxes of its meshes. If those were read only for that, it drops them, and the warnings that bear
/// only on drawing them.
fn enclose_meshes(file: &mut Asset, detail: MeshDetail) -> Result<()> {
    use WarningKind::{FaultyMesh, IncompleteMeshes, OutsideAssetRoot, UnsupportedMesh};
    file.rig.enclose(&file.meshes, &file.clips);
    let lacks_a_mesh = file.warnings.iter().any(|warning| matches!(warning.kind(), FaultyMesh | OutsideAssetRoot));
    if lacks_a_mesh && file.rig.has_boxes() {
        // Any node may move that mesh, so each must count as it does in a bare skeleton.
        for node in 0..file.rig.nodes().len() {
            file.rig.add_box(node, Bounds::default())?;
        }
    }
    if detail != MeshDetail::Whole {
        file.meshes = Vec::new();
        file.warnings.retain(|warning| !matches!(warning.kind(), IncompleteMeshes | UnsupportedMesh));
    }
    Ok(())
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

impl Asset {
    /// Adds another file's clips with the default [`Loader`]; see its [`add_file`](Loader::add_file).
    ///
    /// # Errors
    /// As for [`open`](super::open). The asset is then unchanged.
    pub fn add_file(&mut self, path: impl AsRef<std::path::Path>) -> Result<()> {
        Loader::new().add_file(self, path)
    }
}
