//! A device with no window, for tests and tools: sample, wait and read back.

use std::sync::{Arc, Mutex, Once};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::adapter::choose_adapter;
use super::kernels::{Kernels, lock};
use super::region::Region;
use super::wgpu::{self, BufferSlice, BufferUsages, Device, Queue};
use super::{Job, JobBuilder, Sampler, limits, wait};
use crate::error::{Place, Result, Within, ensure, error};
use crate::gpu::Shape;
use crate::{Bank, Input, Poses};

/// A device for tests and tools, with calls that submit, wait and read back. A renderer uses [`Sampler`] instead.
///
/// Each call that waits has an `_async` form, which is the only one on the web.
///
/// ```
#[doc = concat!("use ", this_module!(), "::Headless;")]
/// use throng::{Bank, Instance, Output, Poses, mannequin};
///
/// let mut bank = Bank::builder();
/// let rig = bank.add_rig(&mannequin::rig())?;
/// let bank = bank.build()?;
/// let mut poses = Poses::new(bank.slot_size(), &[Output::Palette], 1)?;
/// # if std::env::var_os("THRONG_SKIP_GPU_TESTS").is_some() { return Ok(()); }
/// Headless::new()?.sample(&bank, &[Instance::rest(rig)], &mut poses)?;
/// assert!((poses.palette(0)[0][0][0] - 1.0).abs() < 1e-6);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Headless {
    pub(super) kernels: Arc<Kernels>,
    queue: Queue,
    pub(super) shape: Option<Shape>,
    failure: Arc<Mutex<Option<String>>>,
}

impl Headless {
    /// Opens the best adapter, with timestamp queries where it has them. wgpu's `WGPU_BACKEND` and
    /// `WGPU_ADAPTER_NAME` variables narrow the choice.
    ///
    /// The device has WebGPU's default limits as far as the adapter reaches them. Only those that sampling uses are
    /// insisted on, so an adapter that falls short in drawing still opens.
    ///
    /// # Errors
    /// If there is no adapter, or it gives no device.
    pub async fn new_async() -> Result<Self> {
        Self::open(default_limits_within).await
    }

    /// Like [`new_async`](Self::new_async), but with all that the adapter allows, for fewer pages and dispatches.
    ///
    /// # Errors
    /// If there is no adapter, or it gives no device.
    pub async fn with_adapter_limits_async() -> Result<Self> {
        Self::open(wgpu::Limits::clone).await
    }

    async fn open(choose_limits: fn(&wgpu::Limits) -> wgpu::Limits) -> Result<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        // The Vulkan validation layer is a debugging aid that a tool should not look for unasked.
        descriptor.flags = (wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL).with_env();
        let backends = descriptor.backends;
        let instance = wgpu::Instance::new(descriptor);
        keep_first(&instance);
        let adapter = choose_adapter(&instance, backends, None).await?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: choose_limits(&adapter.limits()),
            ..Default::default()
        };
        let name = adapter.get_info().name;
        let (device, queue) = adapter
            .request_device(&descriptor)
            .await
            .map_err(|cause| error!(Device, "{name} gave no device: {cause}"))?;
        let headless = Self::from_device(&device, &queue).within(|| Place::part(&name))?;
        let failure = headless.failure.clone();
        device.set_device_lost_callback(move |reason, cause| {
            *lock(&failure) = Some(format!("the device was lost ({reason:?}) {cause}").trim_end().into());
        });
        let failure = headless.failure.clone();
        device.on_uncaptured_error(Arc::new(move |cause| _ = lock(&failure).get_or_insert(cause.to_string())));
        Ok(headless)
    }

    /// Uses your device, for instance to run conformance on it. Its error handler is left alone.
    ///
    /// # Errors
    /// If a limit that sampling uses is too small.
    pub fn from_device(device: &Device, queue: &Queue) -> Result<Self> {
        limits::check_sampling(&device.limits())?;
        let kernels = Arc::new(Kernels::new(device));
        Ok(Self { kernels, queue: queue.clone(), shape: None, failure: Arc::default() })
    }

    /// The same device, sampling with this shape wherever it [supports](Shape::supports) the rigs.
    #[must_use]
    pub fn with_shape(&self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self.clone() }
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.kernels.device
    }

    /// Its queue.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The adapter's name, API and driver, for reports.
    pub fn adapter(&self) -> String {
        let info = self.device().adapter_info();
        let driver = format!("{} {}", info.driver, info.driver_info);
        let name = if info.name.is_empty() { "unnamed adapter" } else { &info.name };
        format!(
            "{name} ({:?}, {})",
            info.backend,
            if driver.trim().is_empty() { "unnamed driver" } else { driver.trim() }
        )
    }

    /// Whether the adapter is a software driver, whose timings say nothing of a GPU's.
    pub fn is_software(&self) -> bool {
        limits::is_software(self.device())
    }

    /// Uploads a bank. Samplers made here share their compiled kernels.
    ///
    /// # Errors
    /// If the bank is larger than one binding.
    pub fn sampler(&self, bank: &Bank) -> Result<Sampler> {
        Sampler::with_kernels(self.kernels.clone(), self.queue.clone(), bank)
    }

    /// Submits whatever `record` puts in a new encoder.
    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device().create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    /// Uploads the bank and the records, samples, and reads every output of `poses` back. What the sampler does
    /// not write keeps its value.
    ///
    /// # Errors
    /// If a record is not valid, `poses` is too small, or the device fails.
    pub async fn sample_async<'a>(&self, bank: &Bank, input: impl Into<Input<'a>>, poses: &mut Poses) -> Result<()> {
        let input = input.into();
        let mut job = self.job_for(&self.sampler(bank)?, input, poses).build()?;
        job.write(input)?;
        self.sample_into(&job, poses).await
    }

    pub(super) fn job_for(&self, sampler: &Sampler, input: Input<'_>, poses: &Poses) -> JobBuilder {
        let slot = poses.slot_size();
        let mut job = poses.outputs().fold(sampler.job(poses.count()), JobBuilder::output);
        job = job.slot_size(slot).layers(input.layers.len()).goals(input.goals.len()).poses(input.poses.len());
        if input.placements.is_some() {
            job = job.placements();
        }
        match self.shape.filter(|shape| shape.supports(slot, !input.layers.is_empty())) {
            Some(shape) => job.shape(shape),
            None => job,
        }
    }

    /// Submits a job with `poses` as its outputs' contents, before and after.
    pub(super) async fn sample_into(&self, job: &Job, poses: &mut Poses) -> Result<()> {
        let (layout, outputs) = (job.layout(), poses.outputs().collect::<Vec<_>>());
        let page_length = |output| (layout.instances_per_page() * layout.slot_size().words(output)).max(1);
        for &output in &outputs {
            for (page, numbers) in poses.numbers(output).chunks(page_length(output)).enumerate() {
                self.queue.write_buffer(job.page(output, page)?.buffer(), 0, cast_slice(numbers));
            }
        }
        self.submit(|encoder| job.record(encoder));
        for &output in &outputs {
            for (page, numbers) in poses.numbers_mut(output).chunks_mut(page_length(output)).enumerate() {
                self.read_into(job.page(output, page)?, cast_slice_mut(numbers)).await?;
            }
        }
        self.check()
    }

    /// Waits for all submitted work, and copies a slice of a buffer with `COPY_SRC` usage into memory.
    ///
    /// # Errors
    /// If the buffer lacks that usage, the slice is not aligned to 4 bytes, or the device fails.
    pub async fn read_async<T: Pod>(&self, slice: BufferSlice<'_>) -> Result<Vec<T>> {
        let count = (slice.size() as usize).checked_div(size_of::<T>()).unwrap_or_default();
        let mut elements = bytemuck::try_zeroed_vec(count)
            .map_err(|()| error!(Limit, "there is no memory to read {} bytes back into", slice.size()))?;
        self.read_into(slice, cast_slice_mut(&mut elements)).await?;
        Ok(elements)
    }

    async fn read_into(&self, slice: BufferSlice<'_>, out: &mut [u8]) -> Result<()> {
        let place = || Place::part("reading back");
        let (source, size) = (Region::from(slice), out.len() as u64);
        source.check_usage(BufferUsages::COPY_SRC).within(place)?;
        ensure!(
            (source.offset | size) % 4 == 0,
            Misaligned at place(),
            "{size} bytes at {} are not whole words",
            source.offset
        );
        if out.is_empty() {
            return self.check();
        }
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let staging = Region::zeroed(self.device(), "throng readback", size, usage).within(place)?;
        self.submit(|encoder| encoder.copy_buffer_to_buffer(&source.buffer, source.offset, &staging.buffer, 0, size));
        self.check()?;
        let mapped = wait::map(self.device(), &staging).await;
        // What the device reported says more than a failed mapping does.
        self.check()?;
        out.copy_from_slice(&mapped?);
        Ok(())
    }

    fn check(&self) -> Result<()> {
        lock(&self.failure).take().map_or(Ok(()), |cause| Err(error!(Device, "the GPU failed: {cause}")))
    }
}

#[cfg(not(target_family = "wasm"))]
impl Headless {
    /// The blocking form of [`new_async`](Self::new_async).
    ///
    /// # Errors
    /// As for that.
    pub fn new() -> Result<Self> {
        pollster::block_on(Self::new_async())
    }

    /// The blocking form of [`with_adapter_limits_async`](Self::with_adapter_limits_async).
    ///
    /// # Errors
    /// As for that.
    pub fn with_adapter_limits() -> Result<Self> {
        pollster::block_on(Self::with_adapter_limits_async())
    }

    /// The blocking form of [`sample_async`](Self::sample_async).
    ///
    /// # Errors
    /// As for that.
    pub fn sample<'a>(&self, bank: &Bank, input: impl Into<Input<'a>>, poses: &mut Poses) -> Result<()> {
        pollster::block_on(self.sample_async(bank, input, poses))
    }

    /// The blocking form of [`read_async`](Self::read_async).
    ///
    /// # Errors
    /// As for that.
    pub fn read<T: Pod>(&self, slice: BufferSlice<'_>) -> Result<Vec<T>> {
        pollster::block_on(self.read_async(slice))
    }
}

/// Keeps the first instance until the process ends.
///
/// A process has one EGL display, but each version of wgpu counts only its own users of it, and closes it when the last
/// of those is dropped. Another version in the same program, ours or the host's, would then panic.
fn keep_first(instance: &wgpu::Instance) {
    static KEPT: Once = Once::new();
    KEPT.call_once(|| std::mem::forget(instance.clone()));
}

/// WebGPU's default limits, less whatever the adapter cannot give, and with all of its texture sizes.
fn default_limits_within(adapter: &wgpu::Limits) -> wgpu::Limits {
    wgpu::Limits {
        max_color_attachments: adapter.max_color_attachments,
        ..wgpu::Limits::default().or_worse_values_from(adapter).using_resolution(adapter.clone())
    }
}

#[cfg(test)]
impl Headless {
    /// A device of its own, or nothing if the user opted out by name. Without either, the test fails.
    pub(super) fn for_test() -> Option<Self> {
        let open = || Self::new().unwrap_or_else(|cause| panic!("{cause}; or set THRONG_SKIP_GPU_TESTS=1"));
        std::env::var_os("THRONG_SKIP_GPU_TESTS").is_none().then(open)
    }

    /// The same device, changing every shader before it is compiled.
    #[cfg(feature = "conformance")]
    pub(super) fn rewriting(&self, rewrite: impl Fn(String) -> String + Send + Sync + 'static) -> Self {
        let mut kernels = Kernels::new(self.device());
        kernels.rewrite = Some(super::kernels::Rewrite(Box::new(rewrite)));
        Self { kernels: Arc::new(kernels), ..self.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adapter_that_falls_short_only_in_drawing_is_asked_for_no_more_than_it_has() {
        let adapter = wgpu::Limits {
            max_inter_stage_shader_variables: 15,
            max_color_attachments: 4,
            max_vertex_buffers: 4,
            max_storage_buffers_per_shader_stage: 31,
            ..Default::default()
        };
        let asked = default_limits_within(&adapter);
        assert!(asked.check_limits(&adapter));
        assert_eq!(asked.max_storage_buffers_per_shader_stage, 8);
        assert_eq!(limits::check_sampling(&asked), Ok(()));
    }
}
