//! Reading one file by itself, in whatever format it has.

use std::borrow::Cow;
use std::path::Path;

use super::convert::{Conversion, Up};
use super::detail::MeshDetail;
use super::files::{self, Source};
use super::fitting::Policy;
use super::format::Format;
use super::{Asset, bvh, gltf, pack, tangents};
use crate::budget::Budget;
use crate::error::Result;
use crate::{Place, Warning, WarningKind, retarget};

/// What a loader or a character's document says of how to read a file.
#[derive(Clone, Default)]
pub(super) struct Settings {
    pub conversion: Conversion,
    pub policy: Policy,
    pub wants_meshes: bool,
    /// Whether the file is one of a document's, which all share a budget.
    pub is_of_a_document: bool,
}

#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub bytes: &'a [u8],
    pub path: Option<&'a Path>,
    pub source: Source<'a>,
}

impl File<'_> {
    /// Its name without its folder and its extension.
    pub fn stem(&self) -> Option<Cow<'_, str>> {
        self.path.and_then(Path::file_stem).map(|stem| stem.to_string_lossy())
    }
}

/// The first file gives the rig, and later ones only clips.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    First,
    Later,
}

/// Which of a pack's rigs are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rigs {
    First,
    All,
}

pub(super) enum Contents<'a> {
    /// A rig with its clips, not yet bound, and any further characters of a pack.
    Rig(Box<Asset>, Vec<Asset>),
    /// A clip document's text, which means something only beside other files.
    Document(Cow<'a, str>),
}

pub(super) fn read<'a>(
    file: File<'a>,
    settings: &Settings,
    role: Role,
    rigs: Rigs,
    budget: &mut Budget,
) -> Result<Contents<'a>> {
    let (File { bytes, source, .. }, stem) = (file, file.stem());
    files::check_size(bytes.len() as u64, source.limit)?;
    let meshes = mesh_detail(settings, role);
    let format = Format::of(bytes)?;
    let text_warning = match &format {
        Format::Bvh(text) | Format::AsciiFbx(text) => text.warning(),
        _ => None,
    };
    let mut asset = match format {
        Format::Document(json) => return Ok(Contents::Document(json)),
        Format::Pack => {
            let wants_meshes = role == Role::First || rigs == Rigs::All;
            // A pack by itself is charged to a copy, which leaves the whole budget for fitting its clips to another rig.
            let budget = if settings.is_of_a_document { budget } else { &mut budget.clone() };
            let (mut first, further) = pack::read(bytes, rigs == Rigs::All, wants_meshes, budget)?;
            if settings.conversion != Conversion::default() {
                let cause = "a pack is not turned or scaled; convert its sources when you make it";
                first.warnings.push(Warning::new(WarningKind::PackNotConverted, cause));
            }
            return Ok(Contents::Rig(first.into(), further));
        }
        Format::Glb => gltf::read_binary(bytes, source, meshes, budget)?,
        Format::Gltf(json) => gltf::read(&json, None, source, meshes, budget)?,
        Format::Bvh(text) => bvh::read(&text.contents, stem.as_deref().unwrap_or("motion"), budget)?,
        #[cfg(fbx)]
        Format::BinaryFbx => super::fbx::read(bytes, stem.as_deref(), source, meshes, budget)?,
        #[cfg(fbx)]
        Format::AsciiFbx(text) => {
            let whole = super::fbx::whole_text(text.contents.as_bytes())?;
            super::fbx::read(&whole, stem.as_deref(), source, meshes, budget)?
        }
        #[cfg(not(fbx))]
        Format::BinaryFbx | Format::AsciiFbx(_) => {
            let message = "it is FBX, which needs throng's `fbx` feature and is not read on the web; export glTF";
            return Err(crate::error::error!(Unsupported, "{message}"));
        }
    };
    asset.name = stem.unwrap_or_default().into();
    asset.warnings.extend(text_warning);
    add_tangents(&mut asset, budget);
    convert(asset, settings, role)
}

fn mesh_detail(settings: &Settings, role: Role) -> MeshDetail {
    match role {
        Role::First if settings.wants_meshes => MeshDetail::Whole,
        Role::First => MeshDetail::Shapes,
        Role::Later => MeshDetail::None,
    }
}

/// Turns and scales what a file has given, and gives its rig the boxes of its meshes.
pub(super) fn convert(mut asset: Asset, settings: &Settings, role: Role) -> Result<Contents<'static>> {
    settings.conversion.apply(&mut asset.rig, &mut asset.clips, &mut asset.meshes)?;
    asset.conversion = settings.conversion;
    asset.warnings.extend(z_up_warning(&asset, settings, role));
    asset.enclose_meshes()?;
    if mesh_detail(settings, role) != MeshDetail::Whole {
        // They were read only for their boxes.
        asset.meshes = Vec::new();
        asset
            .warnings
            .retain(|warning| !matches!(warning.kind(), WarningKind::IncompleteMeshes | WarningKind::UnsupportedMesh));
    }
    Ok(Contents::Rig(asset.into(), Vec::new()))
}

fn add_tangents(asset: &mut Asset, budget: &mut Budget) {
    for (index, mesh) in asset.meshes.iter_mut().enumerate() {
        if let Err(cause) = tangents::add_if_needed(mesh, budget) {
            let warning = Warning::left_out(WarningKind::IncompleteMeshes, "normal map", &cause);
            asset.warnings.push(warning.within(Place::item("mesh", index)));
            mesh.material.normal_map = None;
        }
    }
}

/// A warning if the file has a person who stands along +Z, and nothing is set to turn them upright.
fn z_up_warning(file: &Asset, settings: &Settings, role: Role) -> Option<Warning> {
    let is_retargeted = role == Role::Later && !matches!(settings.policy, Policy::Never);
    let is_turned = settings.conversion.up != Up::Y;
    if is_retargeted || is_turned || !retarget::looks_z_up(&file.rig, file.clips.first()) {
        return None;
    }
    let kind = match role {
        Role::First => WarningKind::RigLooksZUp,
        Role::Later => WarningKind::ClipsLookZUp,
    };
    Some(Warning::new(kind, "it looks Z-up"))
}
