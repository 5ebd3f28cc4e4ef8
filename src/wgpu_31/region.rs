//! A part of a buffer that a job keeps hold of, and the checks that make wgpu's panics our errors.

use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferSlice, BufferUsages, Device};

use crate::error::{Result, ensure};

#[derive(Clone, Debug)]
pub(super) struct Region {
    pub buffer: Buffer,
    pub offset: u64,
    pub size: u64,
}

/// What the buffers that a job makes can be used for.
pub(super) const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST).union(BufferUsages::VERTEX);

impl Region {
    pub fn zeroed(device: &Device, label: &str, size: u64, usage: BufferUsages) -> Self {
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false };
        Self { buffer: device.create_buffer(&descriptor), offset: 0, size }
    }

    pub fn filled<T: bytemuck::Pod>(device: &Device, label: &str, contents: &[T], usage: BufferUsages) -> Self {
        let contents = bytemuck::cast_slice(contents);
        let buffer =
            device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: Some(label), contents, usage });
        Self { buffer, offset: 0, size: contents.len() as u64 }
    }

    pub fn slice(&self) -> BufferSlice<'_> {
        self.buffer.slice(self.offset..self.offset + self.size)
    }

    pub fn binding(&self, binding: u32) -> wgpu::BindGroupEntry<'_> {
        let range = wgpu::BufferBinding { buffer: &self.buffer, offset: self.offset, size: self.size.try_into().ok() };
        wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
    }

    pub fn check_usage(&self, usage: BufferUsages) -> Result<()> {
        let has = self.buffer.usage();
        ensure!(has.contains(usage), Invalid, "its buffer needs {usage:?}, but has {has:?}");
        Ok(())
    }

    /// `size` bytes from `start`, checked for use as a storage binding.
    pub fn storage(&self, start: u64, size: u64, limits: &wgpu::Limits) -> Result<Self> {
        self.check_usage(BufferUsages::STORAGE)?;
        ensure!(start + size <= self.size, Invalid, "it has {} bytes, but needs {}", self.size, start + size);
        let (offset, alignment) = (self.offset + start, limits.min_storage_buffer_offset_alignment.into());
        ensure!(offset.is_multiple_of(alignment), Invalid, "its offset {offset} is not a multiple of {alignment}");
        Ok(Self { buffer: self.buffer.clone(), offset, size })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.buffer == other.buffer && self.offset < other.offset + other.size && other.offset < self.offset + self.size
    }
}

impl From<BufferSlice<'_>> for Region {
    fn from(slice: BufferSlice<'_>) -> Self {
        Self { buffer: slice.buffer().clone(), offset: slice.offset(), size: slice.size() }
    }
}

/// The most bytes that are both one buffer and one storage binding, and that 32-bit indices can address.
pub(super) fn binding_bytes(limits: &wgpu::Limits) -> u64 {
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31) / 16 * 16
}

pub(super) fn check_binding_size(bytes: u64, limits: &wgpu::Limits) -> Result<u64> {
    let most = binding_bytes(limits);
    ensure!(bytes <= most, Limit, "it needs {bytes} bytes, and the device binds at most {most}");
    Ok(bytes)
}
