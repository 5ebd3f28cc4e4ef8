//! The GPU back end without a graphics API: which kernels run, on which buffers, over how many workgroups.
//! Each `wgpu_*` module is a thin layer over this.

mod directory;
mod layout;
mod plan;
mod resource;
pub(crate) mod source;

pub(crate) use directory::Directory;
pub use layout::Layout;
#[cfg(test)]
pub(crate) use plan::Page;
pub use plan::Shape;
pub(crate) use plan::{DeviceLimits, DispatchRequest, Pass, Plan, PlanRequest, group_counts};
pub(crate) use resource::{Resource, Resources};
