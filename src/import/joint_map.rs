//! Joint maps in JSON.

use std::collections::BTreeMap;
use std::path::Path;

use super::text::{self, Text};
use super::{Limits, files};
use crate::error::{Result, Within};
use crate::{JointMap, Place};

/// Reads a [`JointMap`] from a JSON object. Each key is a joint of the clips, and its value is the character's joint that
/// follows it, or `null` for none. The text may be in the same encodings as any other file's.
///
/// # Errors
/// With the file, the place and the cause, if it cannot be read or is not such an object.
pub fn open_joint_map(path: impl AsRef<Path>) -> Result<JointMap> {
    let path = path.as_ref();
    files::read(path, Limits::default().file_bytes)
        .and_then(|bytes| from_bytes(&bytes))
        .within(|| Place::File(path.into()))
}

pub(super) fn from_bytes(bytes: &[u8]) -> Result<JointMap> {
    from_json(&Text::decode(bytes)?.exact()?)
}

pub(super) fn from_json(json: &str) -> Result<JointMap> {
    let pairs: BTreeMap<String, Option<String>> =
        serde_json::from_str(text::trim_end(json)).map_err(|cause| text::json_error(&cause))?;
    let mut map = JointMap::new();
    for (from, to) in pairs {
        map = match to {
            Some(to) => map.with(from, to),
            None => map.without(from),
        };
    }
    Ok(map)
}
