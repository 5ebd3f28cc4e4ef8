//! A whole pack file, and getting it on and off a disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::{Pack, sections};
use crate::budget::Budget;
use crate::bytes::{Format, MOST_BYTES};
use crate::error::{Result, ensure, error};

const FORMAT: Format = Format { name: "pack", signature: *b"\x89THRONG\n", version: 2 };

#[cfg(feature = "import")]
pub(crate) fn is_pack(bytes: &[u8]) -> bool {
    FORMAT.recognises(bytes)
}

pub(super) fn write(pack: &Pack) -> Result<Vec<u8>> {
    FORMAT.file(&[&sections::write(pack)])
}

pub(super) fn read(bytes: &[u8], budget: Budget, wants_meshes: bool) -> Result<Pack> {
    match FORMAT.body(bytes)? {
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
