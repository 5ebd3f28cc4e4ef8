//! Crowd animation: samples, blends and skins thousands of instances in one compute dispatch, or with SIMD on the CPU.
//!
//! 1. Get a [`Rig`] and its [`Clip`]s from a file (`import`), from the [`mannequin`], or from plain slices.
//! 2. Pack them into a [`Bank`].
//! 3. Say what each character shows: with [`Instance`] and [`Layer`] records, or by letting a
//!    [`Crowd`](playback::Crowd) play, which also gives events and root motion.
//! 4. Sample the [`Output`]s that you want, on the GPU (`wgpu_31`) or the [`cpu`].
//!
//! ```
//! use throng::{Bank, Instance, Output, Poses, cpu, mannequin};
//!
//! let mut bank = Bank::builder();
//! let rig = bank.add_rig(&mannequin::rig())?;
//! let wave = bank.add_clip(rig, &mannequin::wave())?;
//! let bank = bank.build()?;
//!
//! let mut poses = Poses::new(bank.slot_size(), &[Output::Model], 1)?;
//! cpu::Sampler::new(&bank).sample(&[Instance::new(rig, wave, 1.0)], &mut poses)?;
//! let hand = throng::to_mat4(&poses.model(0)[bank.rig(rig)?.find("hand.r")?]);
//! assert!(hand.w_axis.y > 1.7);
//! # Ok::<(), throng::Error>(())
//! ```
//!
//! The manual is in the package's `docs` folder.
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

/// Compiles and runs the manual's Rust.
#[cfg(all(doctest, feature = "wgpu-31", feature = "import"))]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/rendering.md"))]
struct Manual;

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
