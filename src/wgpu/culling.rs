//! Turning a visible list, levels and update periods into each bucket's work, on the GPU. `shaders/library/sort.wgsl`
//! explains the steps.

use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::bytes_of;

use super::buffers::JobBuffers;
use super::draw_lists::{DrawList, SortedList};
use super::kernels::{Groups, Helper, Kernels, Program, READ, UNIFORM, WRITE};
use super::limits::binding_bytes;
use super::region::{INDEX_BYTES, Region};
use super::wgpu::{self, BufferUsages, Device, Queue};
use crate::error::{Place, Result, Within};
use crate::gpu::kernel::HELPER_GROUP;
use crate::gpu::plan::Plan;
use crate::gpu::work::{Choice, TALLIES_HEADER, Update, direct_dispatch_over_list, group_counts};
use crate::gpu::{Resource, source};

#[derive(Debug)]
pub(super) enum Culling {
    /// The passes read the user's list as it is, and only need its length.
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
    /// Those that cover the list.
    over_list: Groups,
    /// How many instances to take, if there is no visible list.
    own_count: Option<Region>,
}

/// The buffer of each bucket's [`Arguments`](crate::gpu::work::Arguments), with a spare set at the end for the sort.
#[derive(Debug)]
pub(super) struct ArgumentBuffer {
    pub region: Region,
    /// The bytes from one bucket's to the next.
    pub stride: u64,
}

/// What both kinds of culling read and write.
struct Inputs<'a> {
    /// The user's visible list, if there is one, and the most entries that are taken.
    list: Option<&'a Region>,
    length: u64,
    request: Region,
    counts: Region,
    arguments: &'a ArgumentBuffer,
    own_count: Option<Region>,
}

impl<'a> Inputs<'a> {
    fn new(
        device: &Device,
        plan: &Plan,
        buffers: &'a JobBuffers,
        arguments: &'a ArgumentBuffer,
        count: usize,
    ) -> Result<Self> {
        let (list, count_region) = match &buffers.visible_count {
            Some(theirs) => (Some(buffers.region(Resource::Visible, 0, 0)), theirs.clone()),
            None => {
                let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
                (None, Region::filled(device, "throng count", &[count as u32], usage)?)
            }
        };
        let (counts, count_at) =
            count_region.around_word(&device.limits()).within(|| Place::part("the visible count"))?;
        let own_count = list.is_none().then_some(count_region);
        // A sort takes as many entries as its scratch can hold, which is several for each instance that a job can have.
        let most = if plan.sorts { binding_bytes(&device.limits()) / size_of::<Choice>() as u64 } else { u64::MAX };
        let length = list.map_or(plan.layout.capacity as u64, |list| list.size / INDEX_BYTES).min(most);
        let request = plan.visible_request(count_at, length as u32, arguments.stride);
        let request = Region::filled(device, "throng visible request", &[request], BufferUsages::UNIFORM)?;
        Ok(Self { list, length, request, counts, arguments, own_count })
    }
}

/// An entry point of `shaders/library/visible.wgsl`.
fn program(label: &'static str, entry: &'static str) -> Program {
    Program { label, source: source::visible, entry }
}

impl Sort {
    /// The steps of the sort, and the sorted list.
    fn new(kernels: &Kernels, plan: &Plan, buffers: &JobBuffers, inputs: Inputs<'_>) -> Result<(Self, Region)> {
        let Inputs { list, length, request, counts, arguments, own_count } = inputs;
        let scratch = |label, count: u64, bytes: usize| {
            Region::zeroed(&kernels.device, label, count.max(1) * bytes as u64, BufferUsages::STORAGE)
                .within(|| Place::part("sorting instances"))
        };
        let (buckets, has_periods) = (plan.bucket_count(), plan.buckets.has_idle);
        let tallies = scratch("throng tallies", (TALLIES_HEADER + buckets) as u64, size_of::<u32>())?;
        let choices = scratch("throng choices", length, size_of::<Choice>())?;
        let sorted = scratch("throng sorted list", length, size_of::<u32>())?;
        let updated = if has_periods { plan.layout.capacity as u64 } else { 0 };
        let updates = scratch("throng updates", updated, size_of::<Update>())?;

        let instances = buffers.region(Resource::Instances, 0, 0);
        let source = SortedList { entries: &sorted, tallies: &tallies, instances };
        let mut draw_lists = Vec::new();
        for (number, wanted) in buffers.draw_lists.iter().enumerate() {
            draw_lists.push(DrawList::new(kernels, wanted, source).within(|| Place::item("draw list", number))?);
        }

        let (request, tallies, choices) = ((0, UNIFORM, &request), (1, WRITE, &tallies), (2, WRITE, &choices));
        let (counts, to_arguments) = ((3, READ, &counts), (4, WRITE, &arguments.region));
        // The instances stand in for an input that the job lacks, which is never read.
        let list = list.unwrap_or(instances);
        let levels = buffers.regions(Resource::Levels, 0).map_or(instances, |levels| &levels[0]);
        let for_tally =
            [request, tallies, choices, (3, READ, list), (4, READ, instances), (5, READ, levels), (6, WRITE, &updates)];
        let sort = Self {
            plan_sort: kernels
                .helper(program("throng plan sort", "plan_sort"), &[request, tallies, counts, to_arguments]),
            tally: kernels.helper(Program { label: "throng tally", source: source::tally, entry: "main" }, &for_tally),
            plan_buckets: kernels
                .helper(program("throng plan buckets", "plan_buckets"), &[request, tallies, to_arguments]),
            place: kernels.helper(program("throng place", "place"), &[request, tallies, choices, (5, WRITE, &sorted)]),
            draw_lists,
            make_all_due: has_periods
                .then(|| kernels.helper(program("throng make all due", "make_all_due"), &[tallies])),
            rigs_last_frame: AtomicUsize::new(0),
            over_tallies: group_counts(buckets, HELPER_GROUP),
            over_list: match direct_dispatch_over_list(length as usize) {
                Some(groups) => Groups::Direct(groups),
                None => Groups::Indirect(arguments.region.part(buckets as u64 * arguments.stride, arguments.stride)),
            },
            own_count,
        };
        Ok((sort, sorted))
    }
}

impl Culling {
    /// The kernels that fill `arguments`, and the list that the job's passes must then read. Without a visible list, they
    /// take the first `count` instances.
    pub fn new(
        kernels: &Kernels,
        plan: &Plan,
        buffers: &JobBuffers,
        arguments: &ArgumentBuffer,
        count: usize,
    ) -> Result<(Self, Region)> {
        let inputs = Inputs::new(&kernels.device, plan, buffers, arguments, count)?;
        if let Some(list) = inputs.list
            && !plan.sorts
        {
            let bindings = [(0, UNIFORM, &inputs.request), (3, READ, &inputs.counts), (4, WRITE, &arguments.region)];
            let helper = kernels.helper(program("throng plan one page", "plan_one_page"), &bindings);
            return Ok((Self::OnePage(helper), list.clone()));
        }
        let (sort, sorted) = Sort::new(kernels, plan, buffers, inputs)?;
        Ok((Self::Sorted(Box::new(sort)), sorted))
    }

    /// A visible list overrides this.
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
                sort.tally.dispatch_over(pass, &sort.over_list);
                sort.plan_buckets.dispatch(pass, sort.over_tallies);
                sort.place.dispatch_over(pass, &sort.over_list);
                for list in &sort.draw_lists {
                    list.record_in(pass, &sort.over_list);
                }
            }
        }
    }
}
