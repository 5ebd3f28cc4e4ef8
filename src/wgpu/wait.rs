//! Waiting for the GPU, which only the calls for tests, tools and tuning do.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use super::kernels::lock;
use super::region::Region;
use super::wgpu::{self, BufferView, Device};
use crate::error::{Result, error};

/// Waits for all submitted work, and then for a buffer with `MAP_READ` usage to be mapped. A lost device maps nothing,
/// so this is also how a loss is noticed.
pub(super) async fn map(device: &Device, staging: &Region) -> Result<BufferView> {
    let shared = Arc::new(Mutex::new((None, Waker::noop().clone())));
    let callback = shared.clone();
    staging.buffer.map_async(wgpu::MapMode::Read, .., move |result| {
        let mut state = lock(&callback);
        state.0 = Some(result);
        state.1.wake_by_ref();
    });
    let failed = |cause: &dyn std::fmt::Display| error!(Device, "waiting for the GPU failed: {cause}");
    // A browser cannot wait, and calls back by itself.
    if cfg!(not(target_family = "wasm")) {
        // wgpu has no error for a device that is lost during the wait, and panics.
        let polled = catch_unwind(AssertUnwindSafe(|| device.poll(wgpu::PollType::wait_indefinitely())));
        polled.map_err(|_| failed(&"the device was lost"))?.map_err(|cause| failed(&cause))?;
    }
    let mapped = poll_fn(|context| {
        let mut state = lock(&shared);
        state.1.clone_from(context.waker());
        state.0.take().map_or(Poll::Pending, Poll::Ready)
    })
    .await;
    mapped.map_err(|cause| failed(&format_args!("the device is lost or out of memory ({cause})")))?;
    staging.buffer.get_mapped_range(..).map_err(|cause| failed(&cause))
}
