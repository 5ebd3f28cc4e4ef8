//! Clip documents: JSON for clips written by hand or by a tool, and for what glTF cannot say.
//!
//! They are read like any other file. This module writes them.
//!
//! ```
//! use throng::import::{self, document};
//!
//! let json = document::write(&[throng::mannequin::wave()])?;
//! assert_eq!(import::from_bytes(json.as_bytes())?.clips()[0], throng::mannequin::wave());
//! # Ok::<(), throng::Error>(())
//! ```

mod fields;
mod read;
mod track;
mod write;

pub(super) use read::{Originals, read};
pub use write::write;

use crate::{InPlace, Interpolation, Result};

/// The version that is written, and the newest that is read.
const VERSION: u32 = 1;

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

const INTERPOLATIONS: [(&str, Interpolation); 3] =
    [("LINEAR", Interpolation::Linear), ("STEP", Interpolation::Step), ("CUBICSPLINE", Interpolation::Cubic)];

const IN_PLACE: [(&str, InPlace); 4] = [
    ("None", InPlace::None),
    ("CenterOnlyPosition", InPlace::CenterOnlyPosition),
    ("CenterOnlyRotation", InPlace::CenterOnlyRotation),
    ("Center", InPlace::Center),
];

/// An interpolation by its glTF name.
pub(super) fn interpolation(name: &str) -> Result<Interpolation> {
    fields::choose("interpolation", name, &INTERPOLATIONS)
}
