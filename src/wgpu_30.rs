//! The GPU sampler on wgpu 30. It is `wgpu_31` built from the same source, and a program may use both.
//!
//! A [`CrowdSampler`] is all that a crowd usually needs. Its parts serve for the rest.
//!
//! A [`Sampler`] holds a bank on your device, and a [`Job`] holds the buffers and pipelines for one set of
//! instances and outputs.

/// This module's path, for the examples in the shared source.
macro_rules! this_module {
    () => {
        "throng::wgpu_30"
    };
}

#[path = "wgpu/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "it is one source for every version")]
mod shared;

pub use shared::{Batch, CrowdBuffers, CrowdSampler, Draw, Headless, Job, JobBuilder, Sampler};
/// The version of wgpu that this module is built on.
pub use wgpu30 as wgpu;

pub use crate::gpu::views::Views;
pub use crate::gpu::{Layout, Shape};
