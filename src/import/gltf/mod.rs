//! glTF 2.0, as text or binary.

mod accessor;
mod animation;
mod buffers;
mod glb;
mod meshes;
mod pointers;
mod rig;
mod schema;
mod vrm;

use std::collections::BTreeSet;

pub(super) use glb::Glb;

use super::detail::MeshDetail;
use super::files::{self, Source};
use super::{Asset, text};
use crate::budget::Budget;
use crate::error::{Result, ensure, error};
use crate::{Warning, WarningKind};

pub(super) fn read_binary(bytes: &[u8], source: Source, meshes: MeshDetail, budget: &mut Budget) -> Result<Asset> {
    let glb = Glb::split(bytes)?;
    let mut asset = read(&glb.json, glb.binary, source, meshes, budget)?;
    asset.warnings.extend(glb.warning);
    Ok(asset)
}

/// The paths that its buffers name, each once.
pub(super) fn buffer_files(json: &str, budget: &mut Budget) -> Result<Vec<String>> {
    #[derive(serde::Deserialize)]
    struct Listing {
        #[serde(default)]
        buffers: Vec<schema::Buffer>,
    }
    let json = text::trim_end(json);
    budget.parse_json(json)?;
    let listing: Listing = schema::parse(json)?;
    let paths = listing.buffers.iter().filter_map(|buffer| files::path_of(buffer.uri.as_ref()?));
    Ok(BTreeSet::from_iter(paths).into_iter().map(String::from).collect())
}

pub(super) fn read(
    json: &str,
    binary: Option<&[u8]>,
    source: Source,
    meshes: MeshDetail,
    budget: &mut Budget,
) -> Result<Asset> {
    let json = text::trim_end(json);
    budget.parse_json(json)?;
    // Version 1 has other fields throughout, and saying so beats naming the first field that differs.
    let root = schema::parse_root(json).or_else(|cause| {
        #[derive(serde::Deserialize)]
        struct Header {
            asset: schema::AssetInfo,
        }
        serde_json::from_str::<Header>(json).map_or(Ok(()), |header| check_version(&header.asset)).and(Err(cause))
    })?;
    check_version(root.asset.as_ref().ok_or_else(|| error!(Schema, "it has no \"asset\", which every glTF must"))?)?;

    let buffers = buffers::Buffers::new(&root, binary, source);
    let mut asset = Asset::new(rig::read(&buffers, budget)?, []);
    for extension in root.extensions_required.iter().filter(|extension| !is_understood(extension)) {
        let message = format!("it requires {extension}, which is not read; the animation may depend on it");
        asset.warnings.push(Warning::new(WarningKind::Skipped, message));
    }
    animation::read(&buffers, &mut asset, budget)?;
    pointers::declare(json, &mut asset)?;
    if meshes != MeshDetail::None {
        asset.meshes = meshes::read(json, &buffers, &asset.rig, meshes, budget, &mut asset.warnings);
    }
    Ok(asset)
}

fn check_version(asset: &schema::AssetInfo) -> Result<()> {
    let version = asset.version.as_str().map_or_else(|| asset.version.to_string(), str::to_owned);
    ensure!(version.split('.').next() == Some("2"), Unsupported, "it is glTF {version}, and only glTF 2 is read");
    let least = asset.min_version.as_deref().unwrap_or("2.0");
    ensure!(least == "2.0", Unsupported, "it needs glTF {least} or later, and 2.0 is read");
    Ok(())
}

/// Whether an extension is read, or cannot affect animation.
fn is_understood(extension: &str) -> bool {
    let topics = [
        "meshopt",
        "animation_pointer",
        "quantization",
        "draco",
        "texture",
        "materials",
        "lights",
        "visibility",
        "instancing",
        "VRM",
    ];
    topics.iter().any(|topic| extension.contains(topic))
}
