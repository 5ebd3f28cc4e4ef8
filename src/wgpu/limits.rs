//! What throng needs of a device, and the checks that turn a limit that is too small into our error.

use super::wgpu::{self, Device, Limits};
use crate::error::{Result, ensure};
use crate::gpu::passes::BANK_BUFFERS;
use crate::gpu::plan::DeviceLimits;
use crate::gpu::work::VisibleRequest;

/// The bank's directory, and a job's page and work.
const UNIFORM_BUFFERS: u32 = 3;
/// Those of them that share a bind group with a job's storage buffers.
const JOB_UNIFORMS: u32 = 2;
/// WebGPU's default. The pass with the most inputs then still has room for an output.
pub(super) const STORAGE_BUFFERS: u32 = 8;
/// The clock of a crowd binds a uniform and seven storage buffers.
const CROWD_BINDINGS: u32 = 8;

macro_rules! require {
    ($limits:expr, $($limit:ident >= $needed:expr),+ $(,)?) => {$(
        let (name, has, needs) = (stringify!($limit), $limits.$limit, $needed);
        ensure!(has >= needs, DeviceLimit, "the device's {name} is {has}, and throng needs {needs}");
    )+};
}

/// Checks what every kernel needs, which is all that a crowd's do.
pub(super) fn check_compute(limits: &Limits) -> Result<()> {
    let default = Limits::default();
    require!(
        limits,
        max_storage_buffers_per_shader_stage >= STORAGE_BUFFERS,
        max_compute_invocations_per_workgroup >= default.max_compute_invocations_per_workgroup,
        max_compute_workgroup_size_x >= default.max_compute_workgroup_size_x,
        max_compute_workgroup_size_y >= 1,
        max_compute_workgroup_size_z >= 1,
        max_compute_workgroup_storage_size >= default.max_compute_workgroup_storage_size,
        max_compute_workgroups_per_dimension >= default.max_compute_workgroups_per_dimension,
        max_bind_groups >= 1,
        max_uniform_buffers_per_shader_stage >= 1,
        max_uniform_buffer_binding_size >= size_of::<VisibleRequest>() as u64,
        max_bindings_per_bind_group >= CROWD_BINDINGS,
        max_buffers_and_acceleration_structures_per_shader_stage >= CROWD_BINDINGS,
    );
    Ok(())
}

/// Checks what a sampler and its jobs need.
pub(super) fn check_sampling(limits: &Limits) -> Result<()> {
    check_compute(limits)?;
    require!(
        limits,
        max_bind_groups >= 2,
        max_uniform_buffers_per_shader_stage >= UNIFORM_BUFFERS,
        max_bindings_per_bind_group >= JOB_UNIFORMS + STORAGE_BUFFERS - BANK_BUFFERS as u32,
        max_buffers_and_acceleration_structures_per_shader_stage >= UNIFORM_BUFFERS + STORAGE_BUFFERS,
    );
    Ok(())
}

/// What planning needs to know of a device that has passed [`check_sampling`].
pub(super) fn for_planning(device: &Device) -> DeviceLimits {
    let limits = device.limits();
    let storage_buffers = limits
        .max_storage_buffers_per_shader_stage
        .min(limits.max_bindings_per_bind_group - JOB_UNIFORMS + BANK_BUFFERS as u32)
        .min(limits.max_buffers_and_acceleration_structures_per_shader_stage - UNIFORM_BUFFERS);
    DeviceLimits {
        binding_bytes: binding_bytes(&limits),
        storage_buffers: storage_buffers as usize,
        is_software: is_software(device),
    }
}

pub(super) fn is_software(device: &Device) -> bool {
    device.adapter_info().device_type == wgpu::DeviceType::Cpu
}

/// The most bytes that are both one buffer and one storage binding, and that 32-bit indices can address.
pub(super) fn binding_bytes(limits: &Limits) -> u64 {
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31) / 16 * 16
}

pub(super) fn check_binding_size(bytes: u64, limits: &Limits) -> Result<u64> {
    let most = binding_bytes(limits);
    ensure!(bytes <= most, Limit, "it needs {bytes} bytes, and the device binds at most {most}");
    Ok(bytes)
}

/// The bytes from one `T` to the next where each is bound as a uniform.
pub(super) fn uniform_stride<T>(limits: &Limits) -> u64 {
    (size_of::<T>() as u64).next_multiple_of(limits.min_uniform_buffer_offset_alignment.into())
}
