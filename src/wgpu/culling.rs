//! Turning a visible list, levels and update periods into each page's work, on the GPU. `shaders/library/sort.wgsl`
//! explains the steps.

use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::bytes_of;

use super::buffers::JobBuffers;
use super::draw_lists::{DrawList, SortedList};
use super::kernels::{Helper, Kernels, Program, READ, UNIFORM, WRITE};
use super::limits::binding_bytes;
use super::region::{INDEX_BYTES, Region};
use super::wgpu::{self, BufferUsages, Queue};
use crate::error::{Result, Within};
use crate::gpu::kernel::HELPER_GROUP;
use crate::gpu::plan::Plan;
use crate::gpu::work::{Choice, TALLIES_HEADER, Update, group_counts};
use crate::gpu::{Resource, source};

#[derive(Debug)]
pub(super) enum Culling {
    OnePage(Helper),
    Sorted(Box<Sort>),
}

#[derive(Debug)]
pub(super) struct Sort {
    plan_sort: Helper,
    tally: Helper,
    plan_buckets: Helper,
    place: Helper,
    draw_lists: Vec<DrawList>,
    /// With update periods: an instance whose rig the bank lacked was never sampled, so all are when it gains one.
    make_all_due: Option<Helper>,
    rigs_last_frame: AtomicUsize,
    /// The workgroups that cover a tally for each bucket.
    over_tallies: [u32; 2],
    /// Where `plan_sort` puts those that cover the list.
    over_list: Region,
    /// How many instances to take, if there is no visible list.
    own_count: Option<Region>,
}

/// A job's blocks, which lie `stride` bytes apart with a spare one at the end.
#[derive(Clone, Copy)]
pub(super) struct Blocks<'a> {
    pub region: &'a Region,
    pub stride: u64,
}

impl Culling {
    /// The kernels that fill `blocks`, and the list that the job's passes must then read. Without a visible list, they
    /// take the first `count` instances.
    pub fn new(
        kernels: &Kernels,
        plan: &Plan,
        buffers: &JobBuffers,
        blocks: Blocks,
        count: usize,
    ) -> Result<(Self, Region)> {
        let (device, instances) = (&kernels.device, buffers.region(Resource::Instances, 0, 0));
        let list = buffers.visible_count.as_ref().map(|_| buffers.region(Resource::Visible, 0, 0));
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
        let own_count =
            list.is_none().then(|| Region::filled(device, "throng count", &[count as u32], usage)).transpose()?;
        let count = buffers.visible_count.as_ref().or(own_count.as_ref()).expect("it has one count or the other");
        let (counts, count_at) = count.around_word(&device.limits()).within(|| "the visible count")?;
        // A sort takes as many entries as its scratch can hold, which is several for each instance that a job can have.
        let most = if plan.sorts { binding_bytes(&device.limits()) / size_of::<Choice>() as u64 } else { u64::MAX };
        let length = list.map_or(plan.layout.capacity as u64, |list| list.size / INDEX_BYTES).min(most);
        let request = plan.visible_request(count_at, length as u32, blocks.stride);
        let request = Region::filled(device, "throng visible request", &[request], BufferUsages::UNIFORM)?;

        let program = |label, entry| Program { label, source: source::visible, entry };
        let (request, counts, to_blocks) = ((0, UNIFORM, &request), (3, READ, &counts), (4, WRITE, blocks.region));
        if let Some(list) = list.filter(|_| !plan.sorts) {
            let helper =
                kernels.helper(program("throng plan one page", "plan_one_page"), &[request, counts, to_blocks]);
            return Ok((Self::OnePage(helper), list.clone()));
        }

        let scratch = |label, count: u64, bytes: usize| {
            Region::zeroed(device, label, count.max(1) * bytes as u64, BufferUsages::STORAGE)
                .within(|| "sorting instances")
        };
        let buckets = plan.bucket_count();
        let tallies = scratch("throng tallies", (TALLIES_HEADER + buckets) as u64, size_of::<u32>())?;
        let choices = scratch("throng choices", length, size_of::<Choice>())?;
        let sorted = scratch("throng sorted list", length, size_of::<u32>())?;
        let updated = if plan.lots.has_idle { plan.layout.capacity as u64 } else { 0 };
        let updates = scratch("throng updates", updated, size_of::<Update>())?;
        let source = SortedList { entries: &sorted, tallies: &tallies, instances };
        let draw_lists = buffers.draw_lists.iter().map(|wanted| DrawList::new(kernels, wanted, source));

        let (tallies, choices) = ((1, WRITE, &tallies), (2, WRITE, &choices));
        // The instances stand in for an input that the job lacks, which is never read.
        let levels = buffers.regions(Resource::Levels, 0).map_or(instances, |levels| &levels[0]);
        let inputs =
            [(3, READ, list.unwrap_or(instances)), (4, READ, instances), (5, READ, levels), (6, WRITE, &updates)];
        let tally = Program { label: "throng tally", source: source::tally, entry: "main" };
        let sort = Sort {
            plan_sort: kernels.helper(program("throng plan sort", "plan_sort"), &[request, tallies, counts, to_blocks]),
            tally: kernels.helper(tally, &[&[request, tallies, choices], &inputs[..]].concat()),
            plan_buckets: kernels
                .helper(program("throng plan buckets", "plan_buckets"), &[request, tallies, to_blocks]),
            place: kernels.helper(program("throng place", "place"), &[request, tallies, choices, (5, WRITE, &sorted)]),
            draw_lists: draw_lists.collect::<Result<_>>()?,
            make_all_due: plan
                .lots
                .has_idle
                .then(|| kernels.helper(program("throng make all due", "make_all_due"), &[tallies])),
            rigs_last_frame: AtomicUsize::new(0),
            over_tallies: group_counts(buckets, HELPER_GROUP),
            over_list: blocks.region.part(buckets as u64 * blocks.stride, blocks.stride),
            own_count,
        };
        Ok((Self::Sorted(Box::new(sort)), sorted))
    }

    /// A visible list takes the place of this.
    pub fn set_count(&self, queue: &Queue, count: usize) {
        if let Self::Sorted(sort) = self
            && let Some(own) = &sort.own_count
        {
            queue.write_buffer(&own.buffer, 0, bytes_of(&(count as u32)));
        }
    }

    /// `rigs` is how many the bank has now.
    pub fn record_in(&self, pass: &mut wgpu::ComputePass<'_>, rigs: usize) {
        match self {
            Self::OnePage(helper) => helper.dispatch(pass, [1, 1]),
            Self::Sorted(sort) => {
                if let Some(make_all_due) = &sort.make_all_due
                    && sort.rigs_last_frame.swap(rigs, Ordering::Relaxed) != rigs
                {
                    make_all_due.dispatch(pass, [1, 1]);
                }
                sort.plan_sort.dispatch(pass, sort.over_tallies);
                sort.tally.dispatch_indirect(pass, &sort.over_list);
                sort.plan_buckets.dispatch(pass, sort.over_tallies);
                sort.place.dispatch_indirect(pass, &sort.over_list);
                sort.draw_lists.iter().for_each(|list| list.record_in(pass, &sort.over_list));
            }
        }
    }
}
