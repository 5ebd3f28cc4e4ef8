//! Reading glTF, BVH, packs, clip documents and, with the `fbx` feature, FBX.
//!
//! The format is told from the content, never the name.
//!
//! ```no_run
//! let mut asset = throng::import::open("Knight.glb")?;
//! asset.add_file("footsteps.json")?;
//! let walk = asset.clip("Walking_A")?;
//! # Ok::<(), throng::Error>(())
//! ```

mod asset;
mod bvh;
mod convert;
mod detail;
pub mod document;
#[cfg(fbx)]
mod fbx;
mod files;
mod fitting;
mod format;
mod gltf;
mod joint_map;
mod loader;
mod merge;
mod names;
mod pack;
mod reading;
mod selection;
mod tangents;
mod text;

use std::path::Path;

pub use asset::Asset;
pub use convert::Up;
pub use fitting::Fitting;
pub use joint_map::open_joint_map;
pub use loader::Loader;

use crate::Result;
pub use crate::budget::Limits;

/// Reads a file with the default [`Loader`].
///
/// # Errors
/// With the file, the place and the cause, if it cannot be read, breaks its format's rules or passes a limit.
pub fn open(path: impl AsRef<Path>) -> Result<Asset> {
    Loader::new().open(path)
}

/// Reads a file's contents with the default [`Loader`]. A glTF must have its buffers inside it.
///
/// # Errors
/// With the place and the cause, if it breaks its format's rules or passes a limit.
pub fn from_bytes(bytes: &[u8]) -> Result<Asset> {
    Loader::new().read(bytes)
}
