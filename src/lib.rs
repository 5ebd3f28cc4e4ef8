//! Crowd animation: samples, blends and skins thousands of instances in one compute dispatch, or with SIMD on the CPU.
//!
//! 1. Get a [`Rig`] and its [`Clip`]s from a file (`import`) or a [`Pack`], from the [`mannequin`], or from plain slices.
//! 2. Put them in a [`Bank`].
//! 3. Say what each character shows: with [`Instance`] and [`Layer`] records, or by letting a
//!    [`Crowd`](playback::Crowd) play, which also gives events and root motion.
//! 4. Sample the [`Output`]s that you want, on the GPU (`wgpu_31` or `wgpu_30`) or the [`cpu`].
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

// In order: a module imports only from those before it. `tests/suite/layout.rs` holds them to that.
mod error;
mod sorting;

mod model;

mod budget;

mod bytes;

mod bind;

mod root;

mod levels;
mod retarget;

mod edit;
mod gait;

pub mod mannequin;

mod sampling;

mod bank;

pub mod cpu;
pub mod reference;

pub mod playback;

mod compress;

mod character;

mod pack;

#[cfg(feature = "import")]
pub mod import;

#[cfg(gpu)]
mod gpu;

#[cfg(feature = "conformance")]
pub mod conformance;

#[cfg(feature = "wgpu-30-bare")]
pub mod wgpu_30;
#[cfg(feature = "wgpu-31-bare")]
pub mod wgpu_31;

#[cfg(all(test, feature = "wgpu-31"))]
mod shader_tests;

/// Compiles the manual's Rust, and runs what needs no file or device. `tests/suite/manual.rs` runs the rest.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../docs/blend-trees.md")]
#[doc = include_str!("../docs/characters.md")]
#[doc = include_str!("../docs/conformance.md")]
#[doc = include_str!("../docs/culling.md")]
#[doc = include_str!("../docs/data.md")]
#[doc = include_str!("../docs/distance.md")]
#[doc = include_str!("../docs/errors.md")]
#[doc = include_str!("../docs/events.md")]
#[doc = include_str!("../docs/goals.md")]
#[doc = include_str!("../docs/jobs.md")]
#[doc = include_str!("../docs/packs.md")]
#[doc = include_str!("../docs/machines.md")]
#[doc = include_str!("../docs/saving.md")]
#[doc = include_str!("../docs/playback.md")]
#[doc = include_str!("../docs/rendering.md")]
#[doc = include_str!("../docs/retargeting.md")]
#[doc = include_str!("../docs/sampling.md")]
#[doc = include_str!("../docs/how-to/levels.md")]
#[doc = include_str!("../docs/how-to/move-many.md")]
#[doc = include_str!("../docs/how-to/pack.md")]
#[doc = include_str!("../docs/how-to/server.md")]
struct Manual;

pub use bank::{Bank, BankBuilder, BankOptions, ClipInfo};
pub use character::{Character, Drawable, Preparation, Prune};
pub use compress::{Compressed, Compression};
pub use error::{Error, ErrorKind, Place, Result, Warning, WarningKind};
pub use gait::{Foot, Gait};
/// The version of glam that [`to_mat4`] and [`from_mat4`] convert with.
pub use glam;
pub use levels::Pruning;
pub use model::clip::{Clip, InPlace, Sink};
pub use model::event::{Event, EventId};
pub use model::formula::Formula;
pub use model::mask::Mask;
pub use model::mesh;
pub use model::rig::{Aim, Effector, Limb, Node, Property, Rig, Skin};
pub use model::search::first_after;
pub use model::track::{DefaultValue, Interpolation, Kind, NodeRef, Target, Track};
pub use model::transform::{Bounds, Matrix3x4, Matrix4x4, Transform, from_mat4, to_mat4};
pub use pack::Pack;
pub use retarget::{JointMap, Retargeting};
pub use sampling::compact::CompactJoint;
pub use sampling::goal::Goal;
pub use sampling::input::Input;
pub use sampling::output::{Output, SlotSize};
pub use sampling::poses::Poses;
pub use sampling::records::{ClipId, Instance, Layer, MaskId, RigId};
pub use sampling::wgsl;
