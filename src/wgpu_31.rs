//! The GPU sampler on wgpu 31. For wgpu 30, `wgpu_30` has the same API.
//!
//! A [`CrowdSampler`] is all that a crowd usually needs. Its parts serve for the rest.
//!
//! A [`Sampler`] holds a bank on your device, and a [`Job`] holds the buffers and pipelines for one set of
//! instances and outputs. Both stay within WebGPU's default limits and need no features.
//!
//! ```
//! use throng::wgpu_31::{Headless, Sampler};
//! use throng::{Bank, Instance, Output, mannequin};
//!
//! let mut bank = Bank::builder();
//! let rig = bank.add_rig(&mannequin::rig())?;
//! let walk = bank.add_clip(rig, &mannequin::walk())?;
//! let bank = bank.build()?;
//! # if std::env::var_os("THRONG_SKIP_GPU_TESTS").is_some() { return Ok(()); }
//! # let gpu = Headless::new()?;
//! # let (device, queue) = (gpu.device(), gpu.queue());
//!
//! let sampler = Sampler::new(device, queue, &bank)?;
//! let mut job = sampler.job(1000).output(Output::Palette).build()?;
//!
//! // Each frame:
//! job.write(&[Instance::new(rig, walk, 0.25); 1000])?;
//! let mut encoder = device.create_command_encoder(&Default::default());
//! job.record(&mut encoder);
//! queue.submit([encoder.finish()]);
//! let palettes = job.page(Output::Palette, 0)?;
//! # Ok::<(), throng::Error>(())
//! ```

/// This module's path, for the examples in the shared source.
macro_rules! this_module {
    () => {
        "throng::wgpu_31"
    };
}

#[path = "wgpu/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "it is one source for every version")]
pub(crate) mod shared;

/// For the window of `throng view`.
#[cfg(window)]
#[doc(hidden)]
pub use shared::adapter::choose_adapter;
pub use shared::{Batch, CrowdBuffers, CrowdSampler, Draw, Headless, Job, JobBuilder, Sampler};
/// The version of wgpu that this module is built on.
pub use wgpu31 as wgpu;

pub use crate::gpu::views::Views;
pub use crate::gpu::{Layout, Shape};
