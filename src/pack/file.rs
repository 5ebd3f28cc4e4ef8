//! A whole pack file: its header, the order of its parts, its limits, and getting it on and off a disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::bytes::{Reader, Writer, item};
use super::keys::{KeyReader, KeyWriter};
use super::{Pack, clips, rigs};
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error, quoted};
use crate::{Clip, InPlace, Mask, Place, RigId, Target};

/// Its first byte is not text, and its last is changed by tools that convert line ends.
const SIGNATURE: &[u8; 8] = b"\x89THRONG\n";
const VERSION: u32 = 1;
/// The signature, the version, the body's checksum and the body's length.
const HEADER_BYTES: usize = 24;
const MOST_BYTES: u64 = 1 << 30;
pub(super) const MOST_RIGS: usize = 4096;

/// Whether it is a pack, or was before something changed its line ends or cut it short.
pub(crate) fn is_pack(bytes: &[u8]) -> bool {
    let name = &SIGNATURE[..SIGNATURE.len() - 1];
    bytes.starts_with(name) || (!bytes.is_empty() && name.starts_with(bytes))
}

pub(super) fn write(pack: &Pack) -> Result<Vec<u8>> {
    let (mut body, mut keys) = (Writer::default(), KeyWriter::default());
    body.list(&pack.rigs, rigs::write);
    body.list(pack.clips(), |out, (rig, clip)| {
        out.number(rig.index());
        clips::write(out, clip, &mut keys);
    });
    body.list(pack.masks(), |out, (rig, name, mask)| {
        out.number(rig.index());
        out.text(name);
        out.floats(mask.weights());
        out.floats(&[mask.unattached()]);
    });
    let (checksum, length) = (crc32fast::hash(&body.0), body.0.len() as u64);
    let size = HEADER_BYTES as u64 + length;
    ensure!(size <= MOST_BYTES, Limit, "it would take {size} bytes, and the limit is {MOST_BYTES}");
    Ok([&SIGNATURE[..], &VERSION.to_le_bytes(), &checksum.to_le_bytes(), &length.to_le_bytes(), &body.0].concat())
}

/// The body, once the header has vouched for it.
fn checked_body(bytes: &[u8]) -> Result<&[u8]> {
    ensure!(is_pack(bytes), UnknownFormat, "it is not a pack file");
    ensure!(bytes.len() >= HEADER_BYTES, Damaged, "the file is cut short, within its header");
    let mut reader = Reader(bytes);
    ensure!(reader.array()? == *SIGNATURE, Damaged, "the file is damaged, as if it had been copied as text");
    let version = u32::from_le_bytes(reader.array()?);
    ensure!(version != 0, Damaged, "the file is damaged: there is no version 0");
    ensure!(
        version <= VERSION,
        Unsupported,
        "it is a pack of version {version}, and this throng reads up to {VERSION}; use a newer one"
    );
    let (checksum, length) = (u32::from_le_bytes(reader.array()?), u64::from_le_bytes(reader.array()?));
    let there = reader.0.len() as u64;
    ensure!(there >= length, Damaged, "the file is cut short: {there} bytes follow its header, and {length} should");
    ensure!(there == length, Damaged, "the file is damaged: {there} bytes follow its header, and only {length} should");
    ensure!(there <= MOST_BYTES, Limit, "it has {there} bytes, and the limit is {MOST_BYTES}");
    ensure!(crc32fast::hash(reader.0) == checksum, Damaged, "the file is damaged: its checksum is wrong");
    Ok(reader.0)
}

pub(super) fn read(bytes: &[u8], mut budget: Budget) -> Result<Pack> {
    let (mut reader, mut pack, mut keys) = (Reader(checked_body(bytes)?), Pack::new(), KeyReader::default());
    pack.rigs = reader.list(|index| Place::Rig(index as u32), MOST_RIGS, rigs::read)?;
    pack.bound = vec![None; pack.rigs.len()];
    let clips = reader.list(item("clip"), budget.limits.clips, |reader| {
        let id = rig_id(reader, &pack)?;
        budget.clip(pack.rig(id)?)?;
        let clip = clips::read(reader, pack.rig(id)?, &mut keys, &mut budget)?;
        if can_fail_to_bind(&clip) {
            pack.bind(id, &clip, &mut budget)?;
        }
        Ok((id, clip))
    })?;
    let masks = reader.list(item("mask"), usize::MAX, |reader| {
        let id = rig_id(reader, &pack)?;
        let name = reader.text()?;
        let weights = reader.floats(pack.rig(id)?.nodes().len())?.collect();
        Ok((id, name.into(), Mask::from_weights(weights, reader.float()?).within(|| Place::part(quoted(name)))?))
    })?;
    ensure!(reader.0.is_empty(), Damaged, "{} bytes follow its last part", reader.0.len());
    Ok(Pack { clips, masks, budget, ..pack })
}

fn rig_id(reader: &mut Reader, pack: &Pack) -> Result<RigId> {
    let id = reader.number()? as u32;
    ensure!((id as usize) < pack.rigs.len(), Damaged, "there is no rig {id}");
    Ok(RigId(id))
}

/// Transforms of nodes that exist always bind, unless they must be centred.
fn can_fail_to_bind(clip: &Clip) -> bool {
    let is_cell = |target: &Target| matches!(target, Target::Weights(_) | Target::Property { .. });
    clip.in_place() != InPlace::None || clip.tracks().iter().any(|track| is_cell(track.target()))
}

pub(super) fn load(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |cause: io::Error| error!(Io, "it cannot be read: {cause}");
    // Opening a pipe could wait for ever.
    let metadata = fs::metadata(path).map_err(unreadable)?;
    ensure!(metadata.is_file(), Io, "it is not a regular file");
    ensure!(metadata.len() <= MOST_BYTES, Limit, "it has {} bytes, and the limit is {MOST_BYTES}", metadata.len());
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)).map_err(unreadable)?;
    Ok(bytes)
}

/// Puts a whole file at a path, or else leaves what was there. A file that is replaced keeps its mode.
#[cfg(not(target_os = "unknown"))]
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::io::Write;
    // The new file would otherwise replace a link itself, or a device.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    if fs::metadata(&path).is_ok_and(|there| !there.is_file()) {
        return Err(io::Error::other("something is there that is not a regular file"));
    }
    let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
    file.write_all(bytes)?;
    file.commit()
}

/// The web has no files.
#[cfg(target_os = "unknown")]
pub(super) fn replace(_: &Path, _: &[u8]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
