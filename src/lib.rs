//! Crowd animation.
#![deny(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc)]

// Each group of modules imports only from the groups above it.
mod error;
mod event;
mod rig;
mod search;
mod track;
mod transform;

mod clip;
mod formula;
mod mask;
#[cfg(feature = "mesh")]
pub mod mesh;

mod bind;

#[cfg(feature = "import")]
pub mod import;
pub mod mannequin;

mod bank;
mod input;
mod instance;
mod output;
mod poses;
mod records;
pub mod wgsl;

pub mod cpu;
#[cfg(feature = "wgpu-31")]
mod gpu;
pub mod reference;

pub mod playback;

#[cfg(feature = "wgpu-31")]
pub mod wgpu_31;

#[cfg(feature = "conformance")]
pub mod conformance;

#[cfg(all(test, feature = "wgpu-31"))]
mod shader_tests;

pub use bank::{Bank, BankBuilder, BankOptions, ClipInfo};
pub use clip::{Clip, InPlace, Sink};
pub use error::{Error, ErrorKind, Result, Warning, WarningKind};
pub use event::Event;
pub use formula::Formula;
/// The version of glam that [`to_mat4`] and [`from_mat4`] convert with.
pub use glam;
pub use input::Input;
pub use instance::{ClipId, Instance, Layer, MaskId, RigId};
pub use mask::Mask;
pub use output::{Output, SlotSize};
pub use poses::Poses;
pub use rig::{Node, Property, Rig, Skin};
pub use search::first_after;
pub use track::{DefaultValue, Interpolation, Kind, NodeRef, Target, Track};
pub use transform::{Bounds, Matrix3x4, Matrix4x4, Transform, from_mat4, to_mat4};
