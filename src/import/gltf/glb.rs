//! Binary glTF: a header that gives the file's length, and then *chunks*, each with a size and a type. One holds the JSON,
//! and one may hold the first buffer.

use std::borrow::Cow;

use crate::error::{Result, Within, ensure, error};
use crate::import::text::Text;
use crate::{Place, Warning, WarningKind};

const HEADER_BYTES: usize = 12;
const CHUNK_HEADER_BYTES: usize = 8;

pub(in crate::import) struct Glb<'a> {
    pub json: Cow<'a, str>,
    pub binary: Option<&'a [u8]>,
    /// If the header's length is wrong.
    pub warning: Option<Warning>,
}

impl<'a> Glb<'a> {
    pub fn split(bytes: &'a [u8]) -> Result<Self> {
        let cut = |needed: usize| error!(Damaged, "the file is cut short: it has {} bytes of {needed}", bytes.len());
        let header: &[u8; HEADER_BYTES] = bytes.first_chunk().ok_or_else(|| cut(HEADER_BYTES))?;
        let version = word_at(header, 4);
        ensure!(version == 2, Unsupported, "it is binary glTF version {version}, and only version 2 is read");

        let declared = word_at(header, 8);
        let is_misdeclared = declared != bytes.len() && is_all_chunks(bytes, declared < bytes.len());
        let length = if is_misdeclared { bytes.len() } else { declared };
        let least = HEADER_BYTES + CHUNK_HEADER_BYTES;
        ensure!(length >= least, Damaged, "its header gives a length of {length} bytes, too few for a chunk");

        let mut rest = bytes.get(HEADER_BYTES..length).ok_or_else(|| cut(length))?;
        let (mut json, mut binary) = (None, None);
        while let Some((header, body)) = rest.split_first_chunk::<CHUNK_HEADER_BYTES>() {
            let size = word_at(header, 0);
            let Some((contents, after)) = body.split_at_checked(size) else {
                let at = length - rest.len();
                return Err(error!(
                    Damaged,
                    "the chunk at byte {at} is cut short: it has {} bytes of {size}",
                    body.len()
                ));
            };
            match &header[4..] {
                b"JSON" => json = json.or(Some(contents)),
                b"BIN\0" => binary = binary.or(Some(contents)),
                _ => {}
            }
            rest = past_padding(after, size);
        }

        let json = json.ok_or_else(|| error!(Damaged, "it has no JSON chunk"))?;
        let json = Text::decode(json).and_then(Text::exact).within(|| Place::part("JSON chunk"))?;
        let warning = is_misdeclared.then(|| {
            let cause =
                format!("its header gives a length of {declared} bytes, but its chunks take {length}, which are read");
            Warning::new(WarningKind::Inconsistent, cause)
        });
        Ok(Self { json, binary, warning })
    }
}

fn word_at(header: &[u8], at: usize) -> usize {
    u32::from_le_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]) as usize
}

/// What comes after a chunk of `size` bytes. That should count the padding up to a multiple of four. Some writers pad the chunk
/// and leave that out, and others do not pad it.
fn past_padding(after: &[u8], size: usize) -> &[u8] {
    let padding = size.wrapping_neg() % 4;
    let is_chunk = |bytes: &[u8]| matches!(bytes.get(4..CHUNK_HEADER_BYTES), Some(b"JSON" | b"BIN\0"));
    match after.split_at_checked(padding) {
        Some((padding, rest)) if !is_chunk(after) && padding.iter().all(|byte| b" \0".contains(byte)) => rest,
        _ => after,
    }
}

/// Whether the chunks end just where the file does, so that its header's length is what is wrong. A file that is
/// shorter than that length may have been cut after its JSON, so it must have its binary chunk.
fn is_all_chunks(bytes: &[u8], may_lack_binary: bool) -> bool {
    let mut rest = &bytes[HEADER_BYTES..];
    let mut last_type: &[u8] = &[];
    while let Some((header, body)) = rest.split_first_chunk::<CHUNK_HEADER_BYTES>() {
        let Some(after) = body.get(word_at(header, 0)..) else { return false };
        rest = past_padding(after, word_at(header, 0));
        last_type = &header[4..];
    }
    rest.is_empty() && (last_type == b"BIN\0" || (last_type == b"JSON" && may_lack_binary))
}
