//! The GPU back end without a graphics API: which kernels run, on which buffers, over how many workgroups.
//! `src/wgpu` is a thin layer over this.
//!
//! A job's work is divided in three ways:
//!
//! - A *page* is a range of its instances whose outputs fit in one storage binding. Most jobs have one. See `layout`.
//! - A *bucket* is those of a page's instances that get the same kernel in this frame. Most pages have one. See `buckets`.
//! - A *pass* is one kernel with the buffers that it binds. See `passes`.
//!
//! A frame dispatches each pass once for each of its buckets in each page. `plan` decides all three when the job is built.
//! `work` gives each dispatch its size, which changes from frame to frame.
//!
//! Within a dispatch, a *lane* is one of the invocations that share an instance, and a workgroup may have several instances
//! in hand *side by side*. `tiling` chooses those numbers for the tiled kernel.

pub(crate) mod buckets;
mod directory;
pub(crate) mod fit;
pub(crate) mod kernel;
mod layout;
pub(crate) mod passes;
pub(crate) mod plan;
pub(crate) mod pool;
pub(crate) mod readers;
mod resource;
pub(crate) mod roster;
mod shape;
pub(crate) mod source;
pub(crate) mod states;
pub(crate) mod tiling;
pub(crate) mod views;
pub(crate) mod work;

pub(crate) use directory::Directory;
pub use layout::Layout;
pub(crate) use resource::{Occupant, Resource, Resources};
pub use shape::Shape;
