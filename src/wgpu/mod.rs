//! The layer that names wgpu's types. It is compiled once for each version, as a child of `wgpu_30` and of `wgpu_31`.
//!
//! So its files take `wgpu` from `super`, and never name `crate::wgpu_31`. What differs between versions comes from the
//! parent too.

pub(crate) mod adapter;
mod batches;
mod buffers;
mod builder;
mod carry;
#[cfg(feature = "conformance")]
mod conform;
#[cfg(all(test, feature = "conformance"))]
mod conform_tests;
mod crowd;
mod crowd_goals;
mod crowd_sampler;
mod culling;
mod dispatches;
mod draw_lists;
mod eraser;
mod followers;
mod headless;
mod job;
mod kernels;
mod limits;
mod placements;
#[cfg(feature = "conformance")]
mod probe;
mod region;
mod resident;
mod sampler;
mod slot_placements;
mod tune;
mod visibility;
mod wait;

pub use batches::Batch;
pub use builder::JobBuilder;
pub use crowd::CrowdBuffers;
pub use crowd_sampler::CrowdSampler;
pub use headless::Headless;
pub use job::Job;
pub use sampler::Sampler;
pub use visibility::Draw;

use super::wgpu;
