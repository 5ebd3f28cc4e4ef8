//! Clip documents: JSON for clips written by hand or by a tool, for what glTF cannot say, and for whole characters.
//!
//! They are read like any other file. This module writes them, and opens one whose files an engine has loaded itself.
//!
//! ```
//! use throng::import::{self, document};
//!
//! let json = document::write(&[throng::mannequin::wave()])?;
//! assert_eq!(import::from_bytes(json.as_bytes())?.clips()[0], throng::mannequin::wave());
//! # Ok::<(), throng::Error>(())
//! ```

mod animations;
mod description;
mod edits;
mod effectors;
mod fields;
mod machines;
mod sources;
mod supplied;
mod track;
mod trees;
mod write;

pub(super) use description::Document;
pub use supplied::{Supplied, open_with};
pub use write::write;

use crate::InPlace;

const NEWEST_VERSION: u32 = 2;
/// Clips alone need nothing of version 2, and older programs read this one.
const WRITTEN_VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Keyed(crate::Kind),
    Weights,
    Formula,
}

const METHODS: [(&str, Method); 7] = [
    ("numberTrack", Method::Keyed(crate::Kind::Number)),
    ("vector2Track", Method::Keyed(crate::Kind::Vec2)),
    ("vectorTrack", Method::Keyed(crate::Kind::Vec3)),
    ("vector4Track", Method::Keyed(crate::Kind::Vec4)),
    ("quaternionTrack", Method::Keyed(crate::Kind::Quaternion)),
    ("weightsTrack", Method::Weights),
    ("formulaTrack", Method::Formula),
];

const IN_PLACE: [(&str, InPlace); 4] = [
    ("None", InPlace::None),
    ("CenterOnlyPosition", InPlace::CenterOnlyPosition),
    ("CenterOnlyRotation", InPlace::CenterOnlyRotation),
    ("Center", InPlace::Center),
];
