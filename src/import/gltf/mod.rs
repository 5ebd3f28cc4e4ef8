//! glTF 2.0, as text or binary.

mod accessor;
mod animation;
mod buffers;
#[cfg(feature = "mesh")]
mod meshes;
mod pointers;
mod rig;
mod schema;

use super::files::Source;
use super::limits::Budget;
use super::{Asset, text};
use crate::error::{Result, Within, ensure, error};
use crate::{Warning, WarningKind};

pub(super) fn read_binary(bytes: &[u8], source: Source, meshes: bool, budget: &mut Budget) -> Result<Asset> {
    let word = |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let cut = |needed: usize| error!(Invalid, "the file is cut short: it has {} bytes of {needed}", bytes.len());
    let (version, length) = word(bytes, 4).zip(word(bytes, 8)).ok_or_else(|| cut(12))?;
    ensure!(version == 2, Invalid, "it is binary glTF version {version}, and only version 2 is read");
    let declared = length;
    let length = if length != bytes.len() && is_all_chunks(bytes, length < bytes.len()) { bytes.len() } else { length };
    ensure!(length >= 20, Invalid, "its header gives a length of {length} bytes, too few for a chunk");
    let mut rest = bytes.get(12..length).ok_or_else(|| cut(length))?;
    let (mut json, mut binary) = (None, None);
    while let Some(size) = word(rest, 0).filter(|_| rest.len() >= 8) {
        let (header, body) = rest.split_at(8);
        let at = length - rest.len();
        ensure!(
            size <= body.len(),
            Invalid,
            "the chunk at byte {at} is cut short: it has {} bytes of {size}",
            body.len()
        );
        match &header[4..] {
            b"JSON" => _ = json.get_or_insert(&body[..size]),
            b"BIN\0" => _ = binary.get_or_insert(&body[..size]),
            _ => {}
        }
        rest = &body[size..];
    }
    let json = text::decode(json.ok_or_else(|| error!(Invalid, "it has no JSON chunk"))?).within(|| "JSON chunk")?;
    let mut asset = read(&json, binary, source, meshes, budget)?;
    if declared != length {
        let message =
            format!("its header gives a length of {declared} bytes, but its chunks take {length}, which are read");
        asset.warnings.push(Warning::new(WarningKind::File, message));
    }
    Ok(asset)
}

/// Whether a GLB's chunks end just where the file does, so that its header's length is what is wrong. A file that is
/// shorter than that length may have been cut after its JSON, so it must have its binary chunk.
fn is_all_chunks(bytes: &[u8], may_lack_binary: bool) -> bool {
    let (mut rest, mut last) = (&bytes[12..], &[][..]);
    while let Some((header, body)) = rest.split_first_chunk::<8>() {
        let size = u32::from_le_bytes([header[0], header[1], header[2], header[3]]) as usize;
        let Some(after) = body.get(size..) else { return false };
        (rest, last) = (after, &header[4..]);
    }
    rest.is_empty() && (last == b"BIN\0" || (last == b"JSON" && may_lack_binary))
}

pub(super) fn read(
    json: &str,
    binary: Option<&[u8]>,
    source: Source,
    meshes: bool,
    budget: &mut Budget,
) -> Result<Asset> {
    let json = text::trim_end(json);
    budget.parse_json(json)?;
    // Version 1 has another shape throughout, and saying so beats naming the first field that differs.
    let root = schema::parse_root(json).or_else(|cause| {
        #[derive(serde::Deserialize)]
        struct Header {
            asset: schema::AssetInfo,
        }
        serde_json::from_str::<Header>(json).map_or(Ok(()), |header| check_version(&header.asset)).and(Err(cause))
    })?;
    check_version(root.asset.as_ref().ok_or_else(|| error!(Invalid, "it has no \"asset\", which every glTF must"))?)?;

    let buffers = buffers::Buffers::new(&root, binary, source);
    let mut asset = Asset::new(rig::read(&buffers, budget)?, []);
    for extension in root.extensions_required.iter().filter(|extension| !is_understood(extension)) {
        let message = format!("it requires {extension}, which is not read; the animation may depend on it");
        asset.warnings.push(Warning::new(WarningKind::File, message));
    }
    animation::read(&buffers, &mut asset, budget)?;
    pointers::declare(json, &mut asset)?;
    if meshes {
        #[cfg(feature = "mesh")]
        meshes::read(json, &buffers, &mut asset, budget);
    }
    Ok(asset)
}

fn check_version(asset: &schema::AssetInfo) -> Result<()> {
    let version = asset.version.as_str().map_or_else(|| asset.version.to_string(), str::to_owned);
    ensure!(version.split('.').next() == Some("2"), Invalid, "it is glTF {version}, and only glTF 2 is read");
    let least = asset.min_version.as_deref().unwrap_or("2.0");
    ensure!(least == "2.0", Invalid, "it needs glTF {least} or later, and 2.0 is read");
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
