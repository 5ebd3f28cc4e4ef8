//! Telling a file's format from its content.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{bvh, text};
use crate::error::{Result, ensure, error};

pub(super) const BINARY_FBX: &[u8] = b"Kaydara FBX Binary";

pub(super) enum Format<'a> {
    Pack,
    Glb,
    Gltf(Cow<'a, str>),
    Bvh(Cow<'a, str>),
    Document(Cow<'a, str>),
    #[cfg_attr(not(fbx), expect(dead_code))]
    Fbx(Cow<'a, [u8]>),
}

impl<'a> Format<'a> {
    pub fn of(bytes: &'a [u8]) -> Result<Self> {
        if crate::pack::is_pack(bytes) {
            return Ok(Self::Pack);
        }
        if bytes.starts_with(b"glTF") {
            return Ok(Self::Glb);
        }
        if bytes.starts_with(BINARY_FBX) {
            return Ok(Self::Fbx(bytes.into()));
        }
        let head = || String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
        let is_bvh =
            |text: &str| bvh::after_comments(text).get(..9).is_some_and(|word| word.eq_ignore_ascii_case("HIERARCHY"));
        let unknown = || match bytes {
            _ if bytes.starts_with(b"version https://git-lfs") => {
                error!(Invalid, "it is a Git LFS pointer; fetch the file itself")
            }
            _ => {
                error!(
                    Invalid,
                    "it starts with {:?}, but glTF and clip documents start with {{, BVH with HIERARCHY, and FBX with \
                     Kaydara or FBXHeaderExtension",
                    String::from_utf8_lossy(&bytes[..bytes.len().min(16)])
                )
            }
        };
        let text = match text::decode(bytes) {
            Ok(text) => text,
            // BVH and FBX are older than UTF-8, and names in them are often Latin-1.
            Err(_) if is_bvh(&head()) || is_fbx(&head()) => bytes.iter().map(|&byte| char::from(byte)).collect(),
            Err(cause) if matches!(bytes.trim_ascii_start().first(), Some(b'{' | 0xef | 0xfe | 0xff | 0)) => {
                return Err(cause);
            }
            Err(_) => return Err(unknown()),
        };
        ensure!(!text.trim().is_empty(), Invalid, "the file is empty");
        if is_bvh(&text) {
            return Ok(Self::Bvh(text));
        }
        if is_fbx(&text) {
            return Ok(Self::Fbx(match text {
                Cow::Borrowed(text) => text.as_bytes().into(),
                Cow::Owned(text) => text.into_bytes().into(),
            }));
        }
        if !text.trim_start().starts_with('{') {
            return Err(unknown());
        }
        // Nearly every glTF opens with one of these, which saves going through it twice.
        if ["\"asset\"", "\"accessors\""].iter().any(|key| text.trim_start()[1..].trim_start().starts_with(key)) {
            return Ok(Self::Gltf(text));
        }
        #[derive(Deserialize)]
        struct Signs {
            asset: Option<IgnoredAny>,
            accessors: Option<IgnoredAny>,
        }
        let signs: Signs = serde_json::from_str(text::trim_end(&text)).map_err(|cause| text::json_error(&cause))?;
        Ok(if signs.asset.or(signs.accessors).is_some() { Self::Gltf(text) } else { Self::Document(text) })
    }
}

fn is_fbx(text: &str) -> bool {
    let mut statements = text.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with(';'));
    text.starts_with("; FBX") || statements.next().is_some_and(|line| line.starts_with("FBXHeaderExtension"))
}
