//! The GPU back end without a graphics API: which kernels run, on which buffers, over how many workgroups.
//! `src/wgpu` is a thin layer over this.

pub(crate) mod buckets;
mod directory;
pub(crate) mod kernel;
mod layout;
pub(crate) mod passes;
pub(crate) mod plan;
pub(crate) mod pool;
mod resource;
mod shape;
pub(crate) mod source;
pub(crate) mod states;
pub(crate) mod tiling;
pub(crate) mod work;

pub(crate) use directory::Directory;
pub use layout::Layout;
pub(crate) use resource::{Occupant, Resource, Resources};
pub use shape::Shape;
