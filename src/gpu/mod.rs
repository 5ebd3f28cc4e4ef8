//! The GPU back end without a graphics API: which kernels run, on which buffers, over how many workgroups.
//! `src/wgpu` is a thin layer over this.

mod directory;
pub(crate) mod kernel;
mod layout;
pub(crate) mod lots;
pub(crate) mod passes;
pub(crate) mod plan;
mod resource;
pub(crate) mod runs;
mod shape;
pub(crate) mod source;
pub(crate) mod states;
pub(crate) mod tiling;
pub(crate) mod work;

pub(crate) use directory::Directory;
pub use layout::Layout;
pub(crate) use resource::{Occupant, Resource, Resources};
pub use shape::Shape;
