//! Telling a file's format from its content.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::bvh;
use super::text::{self, Text};
use crate::Error;
use crate::error::{Result, ensure, error};

pub(super) enum Format<'a> {
    Pack,
    Glb,
    Gltf(Cow<'a, str>),
    Bvh(Text<'a>),
    Document(Cow<'a, str>),
    BinaryFbx,
    AsciiFbx(Text<'a>),
}

impl<'a> Format<'a> {
    pub fn of(bytes: &'a [u8]) -> Result<Self> {
        if crate::pack::is_pack(bytes) {
            return Ok(Self::Pack);
        }
        if bytes.starts_with(b"glTF") {
            return Ok(Self::Glb);
        }
        if bytes.starts_with(b"Kaydara FBX Binary") {
            return Ok(Self::BinaryFbx);
        }
        // Decoding can triple a file that is not text.
        if !may_be_text(bytes) {
            return Err(unknown(bytes));
        }
        let text = Text::decode(bytes)?;
        ensure!(!text.contents.trim().is_empty(), Empty, "the file is empty");
        if is_bvh(&text.contents) {
            return Ok(Self::Bvh(text));
        }
        if is_fbx(&text.contents) {
            return Ok(Self::AsciiFbx(text));
        }
        if !text.contents.trim_start().starts_with('{') {
            return Err(unknown(bytes));
        }
        let json = text.exact()?;
        Ok(if is_gltf(&json)? { Self::Gltf(json) } else { Self::Document(json) })
    }
}

/// Whether a file opens as JSON, a BVH or an FBX does, or with a comment of theirs.
fn may_be_text(bytes: &[u8]) -> bool {
    let (start, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(64)]);
    start
        .chars()
        .find(|letter| !letter.is_whitespace() && *letter != '\0')
        .is_none_or(|first| "{Hh#/F;".contains(first))
}

fn unknown(bytes: &[u8]) -> Error {
    if bytes.starts_with(b"version https://git-lfs") {
        return error!(UnknownFormat, "it is a Git LFS pointer; fetch the file itself");
    }
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(16)]);
    error!(
        UnknownFormat,
        "it starts with {start:?}, but glTF and clip documents start with {{, BVH with HIERARCHY, and FBX with Kaydara \
         or FBXHeaderExtension"
    )
}

/// Whether a JSON object has a field that only a glTF can.
fn is_gltf(object: &str) -> Result<bool> {
    #[derive(Deserialize)]
    struct Signs {
        asset: Option<IgnoredAny>,
        accessors: Option<IgnoredAny>,
    }
    // Nearly every glTF opens with one of them, which saves going through it twice.
    let fields = object.trim_start()[1..].trim_start();
    if fields.starts_with("\"asset\"") || fields.starts_with("\"accessors\"") {
        return Ok(true);
    }
    let signs: Signs = serde_json::from_str(text::trim_end(object)).map_err(|cause| text::json_error(&cause))?;
    Ok(signs.asset.is_some() || signs.accessors.is_some())
}

fn is_bvh(text: &str) -> bool {
    bvh::after_comments(text).get(..9).is_some_and(|word| word.eq_ignore_ascii_case("HIERARCHY"))
}

fn is_fbx(text: &str) -> bool {
    let mut statements = text.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with(';'));
    text.starts_with("; FBX") || statements.next().is_some_and(|line| line.starts_with("FBXHeaderExtension"))
}
