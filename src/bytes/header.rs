//! The header that vouches for a file: its signature, its version, and its body's checksum and length.

use super::Reader;
use crate::error::{Result, ensure};

const HEADER_BYTES: usize = 24;
pub(crate) const MOST_BYTES: u64 = 1 << 30;

pub(crate) struct Format {
    /// What messages call such a file.
    pub name: &'static str,
    /// Its first byte is not text, and its last is changed by tools that convert line ends.
    pub signature: [u8; 8],
    /// The one that is written.
    pub version: u32,
}

impl Format {
    /// Whether it is such a file, or was before something changed its line ends or cut it short.
    pub fn recognises(&self, bytes: &[u8]) -> bool {
        let name = &self.signature[..self.signature.len() - 1];
        bytes.starts_with(name) || (!bytes.is_empty() && name.starts_with(bytes))
    }

    /// A whole file, whose body is these parts.
    pub fn file(&self, parts: &[&[u8]]) -> Result<Vec<u8>> {
        let length: u64 = parts.iter().map(|part| part.len() as u64).sum();
        let size = HEADER_BYTES as u64 + length;
        ensure!(size <= MOST_BYTES, Limit, "it would take {size} bytes, and the limit is {MOST_BYTES}");
        let mut checksum = crc32fast::Hasher::new();
        for part in parts {
            checksum.update(part);
        }
        let (version, checksum) = (self.version.to_le_bytes(), checksum.finalize().to_le_bytes());
        Ok([&[&self.signature[..], &version, &checksum, &length.to_le_bytes()], parts].concat().concat())
    }

    /// The version and the body, once the header has vouched for it.
    pub fn body<'a>(&self, bytes: &'a [u8]) -> Result<(u32, &'a [u8])> {
        let Self { name, signature, version: newest } = *self;
        ensure!(self.recognises(bytes), UnknownFormat, "it is not a {name} file");
        ensure!(bytes.len() >= HEADER_BYTES, Damaged, "the file is cut short, within its header");
        let mut reader = Reader(bytes);
        ensure!(reader.array()? == signature, Damaged, "the file is damaged, as if it had been copied as text");
        let version = u32::from_le_bytes(reader.array()?);
        ensure!(version != 0, Damaged, "the file is damaged: there is no version 0");
        ensure!(
            version <= newest,
            Unsupported,
            "it is a {name} of version {version}, and this throng reads up to {newest}; use a newer one"
        );
        let (checksum, length) = (u32::from_le_bytes(reader.array()?), u64::from_le_bytes(reader.array()?));
        let there = reader.0.len() as u64;
        ensure!(
            there >= length,
            Damaged,
            "the file is cut short: {there} bytes follow its header, and {length} should"
        );
        ensure!(
            there == length,
            Damaged,
            "the file is damaged: {there} bytes follow its header, and only {length} should"
        );
        ensure!(there <= MOST_BYTES, Limit, "it has {there} bytes, and the limit is {MOST_BYTES}");
        ensure!(crc32fast::hash(reader.0) == checksum, Damaged, "the file is damaged: its checksum is wrong");
        Ok((version, reader.0))
    }
}
