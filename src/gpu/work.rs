//! How much each bucket has to do in a frame.
//!
//! That is known only when the frame is submitted: a later write may change the count, and a visible list is written on
//! the GPU. So each bucket of each page has its [`Arguments`] in a buffer: the [`Work`] that its kernels read, and then the
//! size of each pass's indirect dispatch.
//!
//! wgpu puts a checking dispatch and a barrier before each indirect one, which can take longer than a small crowd does.
//! So most dispatches are *direct*: they are as large as any count could need, and the workgroups past the count leave at
//! once. Only a large one whose count comes from the GPU is indirect.
//!
//! A job with no visible list and no sort knows its count, and [`Plan::arguments`] fills them on the CPU. For any other,
//! that function's twin in `shaders/library/visible.wgsl` fills them, from what a [`VisibleRequest`] tells it of the plan.

use bytemuck::{Pod, Zeroable};

use super::Resource;
use super::kernel::{GROUPS_PER_ROW, HELPER_GROUP};
use super::passes::Pass;
use super::plan::Plan;
use crate::Rig;
use crate::bank::layout::halves;
use crate::sampling::records::NONE;

/// More than a job can have: one to solve, seven for poses in each bucket, one for cells, five that follow and four for history.
pub(crate) const MOST_PASSES: usize = 39;

/// A dispatch whose count comes from the GPU is direct up to this many workgroups. A GPU starts about a thousand idle ones
/// per microsecond, and an indirect dispatch costs some tens of microseconds.
const MOST_DIRECT_GROUPS: usize = 16_384;

/// An instance's level lies above this in an entry of the sorted list, and in the tiled kernel above its rig.
pub(crate) const LEVEL_SHIFT: u32 = u32::BITS - Rig::MAX_LEVELS.ilog2();

/// The words of `Tallies` in `shaders/library/sort.wgsl` before its buckets.
pub(crate) const TALLIES_HEADER: usize = 3;
/// These have the sizes of their namesakes there and in `shaders/library/tally.wgsl`.
pub(crate) type Choice = [u32; 2];
pub(crate) type Update = [u32; 4];

/// The twin of `Work` in `shaders/library/job.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Work {
    pub count: u32,
    pub first_entry: u32,
    /// The iterations that a workgroup takes, if its kernel has room for so many.
    pub turns: u32,
    pub unused: u32,
}

/// One bucket's work and dispatches.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Arguments {
    pub work: Work,
    /// Workgroups in x, y and z, and a spare number.
    pub dispatches: [[u32; 4]; MOST_PASSES],
}

impl Arguments {
    /// The byte offset of a pass's dispatch.
    pub fn dispatch_offset(pass: usize) -> u64 {
        (std::mem::offset_of!(Self, dispatches) + pass * size_of::<[u32; 4]>()) as u64
    }
}

/// The twin of `Request` in `shaders/library/sort.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct VisibleRequest {
    pub count_at: u32,
    pub list_capacity: u32,
    pub instance_capacity: u32,
    pub instances_per_page: u32,
    pub bucket_count: u32,
    pub argument_words: u32,
    pub pass_count: u32,
    pub buckets_per_page: u32,
    pub has_list: u32,
    pub has_levels: u32,
    pub known_rigs: u32,
    pub idle_bucket: u32,
    pub bucket_of_level: [u32; 4],
    pub periods: [u32; 4],
    pub instances_per_iteration: [u32; 4],
    /// In whole words of four.
    pub passes: [u32; MOST_PASSES.next_multiple_of(4)],
}

/// What one dispatch carries from job to job. The twin of `Span` in `shaders/library/carry.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Span {
    pub source_start: u32,
    pub source_slot: u32,
    pub destination_start: u32,
    pub destination_slot: u32,
    pub copied: u32,
    pub total: u32,
    pub unused: [u32; 2],
}

impl Plan {
    /// The arguments of a page's one bucket, when the job samples its first `count` instances and does not sort them.
    pub fn arguments(&self, page: usize, count: usize) -> Arguments {
        let instances = self.layout.page_instances(page);
        let count = count.min(instances.end).saturating_sub(instances.start);
        let iterations = iterations_for(count, self.instances_per_iteration[0]);
        let work = Work { count: count as u32, first_entry: 0, turns: iterations as u32, unused: 0 };
        let mut dispatches = [[0; 4]; MOST_PASSES];
        for (pass, dispatch) in self.passes.iter().zip(&mut dispatches) {
            let instances_per_group = pass.side_by_side * iterations.min(pass.most_iterations());
            let [x, y] = group_counts(count, instances_per_group);
            *dispatch = [x, y, 1, 0];
        }
        Arguments { work, dispatches }
    }

    /// Whether only the GPU knows how many instances each bucket has.
    pub fn is_counted_on_gpu(&self) -> bool {
        self.sorts || self.resources.contains(Resource::Visible)
    }

    /// The workgroups of a pass that cover any count up to `most_entries`, unless it is better dispatched indirectly.
    pub fn direct_dispatch(&self, pass: &Pass, most_entries: usize) -> Option<[u32; 2]> {
        // A pass with iterations runs on one bucket.
        let per_iteration = pass.buckets.iter().find_map(|bucket| self.instances_per_iteration.get(bucket));
        let per_iteration = per_iteration.copied().unwrap_or_default();
        let groups_for = |count: usize| {
            count.div_ceil(pass.side_by_side * iterations_for(count, per_iteration).min(pass.most_iterations()))
        };
        // A smaller count can take more workgroups. The most are just before the tiles first grow.
        let before_growth = (2 * per_iteration).saturating_sub(1).min(most_entries);
        let groups = groups_for(most_entries).max(groups_for(before_growth));
        // Every page is dispatched for the whole of a list.
        let is_small = groups * self.layout.page_count() <= MOST_DIRECT_GROUPS;
        (is_small || !self.is_counted_on_gpu()).then(|| group_counts(groups, 1))
    }

    /// What `shaders/library/visible.wgsl` needs to do the same. The count is the `u32` at index `count_at` of its
    /// binding, and the buckets' arguments lie `stride` bytes apart.
    pub fn visible_request(&self, count_at: u32, list_capacity: u32, stride: u64) -> VisibleRequest {
        let mut passes = [0; _];
        for (pass, entry) in self.passes.iter().zip(&mut passes) {
            *entry = halves(pass.side_by_side as u32, pass.most_iterations() as u32);
        }
        VisibleRequest {
            count_at,
            list_capacity,
            instance_capacity: self.layout.capacity as u32,
            instances_per_page: self.layout.instances_per_page as u32,
            bucket_count: self.bucket_count() as u32,
            argument_words: (stride / size_of::<[u32; 4]>() as u64) as u32,
            pass_count: self.passes.len() as u32,
            buckets_per_page: self.buckets.per_page() as u32,
            has_list: self.resources.contains(Resource::Visible).into(),
            has_levels: self.resources.contains(Resource::Levels).into(),
            known_rigs: self.known_rigs as u32,
            idle_bucket: self.buckets.idle().map_or(NONE, |bucket| bucket as u32),
            bucket_of_level: self.buckets.of_level.map(|bucket| bucket as u32),
            periods: self.periods,
            instances_per_iteration: self.instances_per_iteration.map(|count| count as u32),
            passes,
        }
    }
}

/// The same for a step of the sort, over a list of up to so many entries.
pub(crate) fn direct_dispatch_over_list(most_entries: usize) -> Option<[u32; 2]> {
    (most_entries <= MOST_DIRECT_GROUPS * HELPER_GROUP).then(|| group_counts(most_entries, HELPER_GROUP))
}

/// Tiles grow with the crowd, so that a small one still has enough workgroups to fill the GPU.
fn iterations_for(count: usize, instances_per_iteration: usize) -> usize {
    match instances_per_iteration {
        0 => u32::MAX as usize,
        each => (count / each).max(1),
    }
}

/// The x and y of a dispatch over `items`. It is two-dimensional, to pass 65,535 workgroups.
pub(crate) fn group_counts(items: usize, items_per_group: usize) -> [u32; 2] {
    let groups = items.div_ceil(items_per_group) as u32;
    [groups.min(GROUPS_PER_ROW), groups.div_ceil(GROUPS_PER_ROW)]
}
