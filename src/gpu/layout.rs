//! Where each instance's outputs lie.

use std::ops::Range;

use crate::{Output, SlotSize};

/// How a job's outputs are cut into pages, each within one storage binding. No instance straddles two pages, and
/// all outputs of a job are cut at the same instances.
///
/// In WGSL, `throng_address` of [`wgsl::RECORDS`](crate::wgsl::RECORDS) does the same sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) slot: SlotSize,
    pub(crate) capacity: usize,
    pub(crate) instances_per_page: usize,
}

impl Layout {
    /// The room that each instance has.
    pub fn slot_size(&self) -> SlotSize {
        self.slot
    }

    /// The most instances that the job can sample.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// How many instances each page but the last holds.
    pub fn instances_per_page(&self) -> usize {
        self.instances_per_page
    }

    /// The number of pages, at least one.
    pub fn page_count(&self) -> usize {
        self.capacity.div_ceil(self.instances_per_page).max(1)
    }

    /// The instances of a page.
    pub fn page_instances(&self, page: usize) -> Range<usize> {
        let start = |page: usize| page.saturating_mul(self.instances_per_page).min(self.capacity);
        start(page)..start(page.saturating_add(1))
    }

    /// The bytes that a page of an output needs. A binding cannot be empty, so this is never 0.
    pub fn page_bytes(&self, output: Output, page: usize) -> u64 {
        (self.page_instances(page).len() * self.slot.bytes(output)).max(output.element_size()) as u64
    }

    /// An instance's page, and the byte offset of its slot there.
    pub fn locate(&self, output: Output, instance: usize) -> (usize, u64) {
        (instance / self.instances_per_page, (instance % self.instances_per_page * self.slot.bytes(output)) as u64)
    }
}
