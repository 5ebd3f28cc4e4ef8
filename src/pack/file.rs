//! A whole pack file: its header, its limits, and getting it on and off a disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::bytes::Reader;
use super::{Pack, sections};
use crate::budget::Budget;
use crate::error::{Result, ensure, error};

/// Its first byte is not text, and its last is changed by tools that convert line ends.
const SIGNATURE: &[u8; 8] = b"\x89THRONG\n";
const VERSION: u32 = 2;
/// The signature, the version, the body's checksum and the body's length.
const HEADER_BYTES: usize = 24;
const MOST_BYTES: u64 = 1 << 30;

/// Whether it is a pack, or was before something changed its line ends or cut it short.
pub(crate) fn is_pack(bytes: &[u8]) -> bool {
    let name = &SIGNATURE[..SIGNATURE.len() - 1];
    bytes.starts_with(name) || (!bytes.is_empty() && name.starts_with(bytes))
}

pub(super) fn write(pack: &Pack) -> Result<Vec<u8>> {
    let body = sections::write(pack);
    let (checksum, length) = (crc32fast::hash(&body), body.len() as u64);
    let size = HEADER_BYTES as u64 + length;
    ensure!(size <= MOST_BYTES, Limit, "it would take {size} bytes, and the limit is {MOST_BYTES}");
    Ok([&SIGNATURE[..], &VERSION.to_le_bytes(), &checksum.to_le_bytes(), &length.to_le_bytes(), &body].concat())
}

/// The version and the body, once the header has vouched for it.
fn checked_body(bytes: &[u8]) -> Result<(u32, &[u8])> {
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
    Ok((version, reader.0))
}

pub(super) fn read(bytes: &[u8], budget: Budget, wants_meshes: bool) -> Result<Pack> {
    match checked_body(bytes)? {
        (1, body) => sections::read_version_1(body, budget),
        (_, body) => sections::read(body, budget, wants_meshes),
    }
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
