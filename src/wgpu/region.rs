//! A part of a buffer that a job keeps hold of, and the checks that make wgpu's panics our errors.

use bytemuck::{Pod, bytes_of, cast_slice};

use super::limits::check_binding_size;
use super::wgpu::{self, Buffer, BufferSlice, BufferUsages, BufferViewMut, Device};
use crate::error::{Result, ensure, error};

#[derive(Clone, Debug)]
pub(super) struct Region {
    pub buffer: Buffer,
    pub offset: u64,
    pub size: u64,
}

pub(super) const INDEX_BYTES: u64 = size_of::<u32>() as u64;

/// What the buffers that a job makes can be used for.
pub(super) const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST).union(BufferUsages::VERTEX);

impl Region {
    pub fn zeroed(device: &Device, label: &str, size: u64, usage: BufferUsages) -> Result<Self> {
        Self::create(device, &wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false })
    }

    pub fn filled<T: Pod>(device: &Device, label: &str, contents: &[T], usage: BufferUsages) -> Result<Self> {
        let bytes: &[u8] = cast_slice(contents);
        Self::written(device, label, bytes.len() as u64, usage, |view| view.copy_from_slice(bytes))
    }

    /// `count` copies of one record.
    pub fn repeated<T: Pod>(
        device: &Device,
        label: &str,
        record: T,
        count: usize,
        usage: BufferUsages,
    ) -> Result<Self> {
        Self::spaced(device, label, std::iter::repeat_n(record, count), size_of::<T>() as u64, usage)
    }

    /// Records that start `stride` bytes apart.
    pub fn spaced<T: Pod>(
        device: &Device,
        label: &str,
        records: impl ExactSizeIterator<Item = T>,
        stride: u64,
        usage: BufferUsages,
    ) -> Result<Self> {
        Self::written(device, label, (records.len() as u64).saturating_mul(stride), usage, |view| {
            for (record, start) in records.zip((0..).step_by(stride as usize)) {
                view.slice(start..start + size_of::<T>()).copy_from_slice(bytes_of(&record));
            }
        })
    }

    /// wgpu's own `create_buffer_init` panics where this gives an error.
    fn written(
        device: &Device,
        label: &str,
        size: u64,
        usage: BufferUsages,
        write: impl FnOnce(&mut BufferViewMut),
    ) -> Result<Self> {
        let region = Self::create(
            device,
            &wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: true },
        )?;
        let mut view = region.buffer.get_mapped_range_mut(..).map_err(|cause| {
            error!(Device, "the device is lost or out of memory: it gave no buffer of {size} bytes ({cause})")
        })?;
        write(&mut view);
        drop(view);
        region.buffer.unmap();
        Ok(region)
    }

    fn create(device: &Device, descriptor: &wgpu::BufferDescriptor<'_>) -> Result<Self> {
        let (size, limits) = (descriptor.size, device.limits());
        if descriptor.usage.contains(BufferUsages::STORAGE) {
            check_binding_size(size, &limits)?;
        }
        let most = limits.max_buffer_size;
        ensure!(size <= most, Limit, "it needs a buffer of {size} bytes, and the device's have at most {most}");
        Ok(Self { buffer: device.create_buffer(descriptor), offset: 0, size })
    }

    /// `size` bytes from `start`.
    pub fn part(&self, start: u64, size: u64) -> Self {
        Self { buffer: self.buffer.clone(), offset: self.offset + start, size }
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
        ensure!(has.contains(usage), MissingUsage, "its buffer needs {usage:?}, but has {has:?}");
        Ok(())
    }

    /// `size` bytes from `start`, checked for use as a storage binding.
    pub fn storage(&self, start: u64, size: u64, limits: &wgpu::Limits) -> Result<Self> {
        self.check_usage(BufferUsages::STORAGE)?;
        ensure!(start + size <= self.size, TooSmall, "it has {} bytes, but needs {}", self.size, start + size);
        let (offset, alignment) = (self.offset + start, limits.min_storage_buffer_offset_alignment.into());
        ensure!(offset.is_multiple_of(alignment), Misaligned, "its offset {offset} is not a multiple of {alignment}");
        Ok(self.part(start, size))
    }

    /// A storage binding that ends with its first word, and that word's index there. A binding must be aligned, so it
    /// may start earlier.
    pub fn around_word(&self, limits: &wgpu::Limits) -> Result<(Self, u32)> {
        self.check_usage(BufferUsages::STORAGE)?;
        let Self { offset, size, .. } = *self;
        ensure!(size >= INDEX_BYTES, TooSmall, "it needs 4 bytes, but has {size}");
        ensure!(offset.is_multiple_of(INDEX_BYTES), Misaligned, "its offset {offset} is not a multiple of 4");
        let lead = offset % u64::from(limits.min_storage_buffer_offset_alignment);
        let binding = Self { buffer: self.buffer.clone(), offset: offset - lead, size: lead + INDEX_BYTES };
        Ok((binding, (lead / INDEX_BYTES) as u32))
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
