//! Turning a visible list into each page's work, on the GPU. `shaders/library/visible.wgsl` explains the steps.

use super::kernels::{Helper, Kernels, Program, READ, UNIFORM, WRITE};
use super::region::Region;
use super::wgpu::{self, BufferUsages};
use crate::error::{Result, ensure};
use crate::gpu::kernel::HELPER_GROUP;
use crate::gpu::plan::Plan;
use crate::gpu::source;
use crate::gpu::work::group_counts;

const INDEX_BYTES: u64 = size_of::<u32>() as u64;

#[derive(Debug)]
pub(super) enum Culling {
    OnePage(Helper),
    Sorted(Box<Sort>),
}

#[derive(Debug)]
pub(super) struct Sort {
    plan_sort: Helper,
    tally: Helper,
    plan_pages: Helper,
    place: Helper,
    /// The workgroups that cover a tally for each page, and the one after them.
    over_tallies: [u32; 2],
    /// Where `plan_sort` puts those that cover the list.
    over_list: Region,
}

/// The user's visible list, and the `u32` that says how much of it counts.
#[derive(Clone, Copy)]
pub(super) struct VisibleList<'a> {
    pub list: &'a Region,
    pub count: &'a Region,
}

impl Culling {
    /// The kernels that fill `blocks`, which lie `block_bytes` apart with a spare one at the end, and the list that the
    /// job's passes must then read.
    pub fn new(
        kernels: &Kernels,
        plan: &Plan,
        VisibleList { list, count }: VisibleList<'_>,
        blocks: &Region,
        block_bytes: u64,
    ) -> Result<(Self, Region)> {
        let device = &kernels.device;
        count.check_usage(BufferUsages::STORAGE)?;
        let Region { offset, size, .. } = *count;
        let is_whole = size >= INDEX_BYTES && offset % INDEX_BYTES == 0;
        ensure!(is_whole, Invalid, "it needs 4 bytes at a multiple of 4, but has {size} at {offset}");
        // A binding must be aligned, so it starts before the count.
        let lead = offset % u64::from(device.limits().min_storage_buffer_offset_alignment);
        let counts = Region { buffer: count.buffer.clone(), offset: offset - lead, size: lead + INDEX_BYTES };
        let request = plan.visible_request((lead / INDEX_BYTES) as u32, (list.size / INDEX_BYTES) as u32, block_bytes);
        let request = Region::filled(device, "throng visible request", &[request], BufferUsages::UNIFORM)?;

        let program = |label, entry| Program { label, source: source::visible, entry };
        let (request, counts, to_blocks) = ((0, UNIFORM, &request), (1, READ, &counts), (3, WRITE, blocks));
        let pages = plan.layout.page_count();
        if pages == 1 {
            let helper =
                kernels.helper(program("throng plan one page", "plan_one_page"), &[request, counts, to_blocks]);
            return Ok((Self::OnePage(helper), list.clone()));
        }

        let tallies =
            Region::zeroed(device, "throng tallies", (pages as u64 + 1) * INDEX_BYTES, BufferUsages::STORAGE)?;
        let sorted = Region::zeroed(device, "throng sorted list", list.size, BufferUsages::STORAGE)?;
        let (list, tallies, to_sorted) = ((2, READ, list), (4, WRITE, &tallies), (5, WRITE, &sorted));
        let sort = Sort {
            plan_sort: kernels.helper(program("throng plan sort", "plan_sort"), &[request, counts, to_blocks, tallies]),
            tally: kernels.helper(program("throng tally", "tally"), &[request, counts, list, tallies]),
            plan_pages: kernels.helper(program("throng plan pages", "plan_pages"), &[request, to_blocks, tallies]),
            place: kernels.helper(program("throng place", "place"), &[request, counts, list, tallies, to_sorted]),
            over_tallies: group_counts(pages + 1, HELPER_GROUP),
            over_list: blocks.part(pages as u64 * block_bytes, block_bytes),
        };
        Ok((Self::Sorted(Box::new(sort)), sorted))
    }

    pub fn record_in(&self, pass: &mut wgpu::ComputePass<'_>) {
        match self {
            Self::OnePage(helper) => helper.dispatch(pass, [1, 1]),
            Self::Sorted(sort) => {
                sort.plan_sort.dispatch(pass, sort.over_tallies);
                sort.tally.dispatch_indirect(pass, &sort.over_list);
                sort.plan_pages.dispatch(pass, sort.over_tallies);
                sort.place.dispatch_indirect(pass, &sort.over_list);
            }
        }
    }
}
