//! Lists of the instances to draw with one mesh, picked from a job's sorted list.

use super::buffers::WantedList;
use super::kernels::{Groups, Helper, Kernels, Program, READ, UNIFORM, WRITE};
use super::limits::binding_bytes;
use super::region::{INDEX_BYTES, Region};
use super::wgpu::{self, BufferUsages};
use crate::error::{Place, Result, Within, ensure};
use crate::gpu::source;
use crate::{Bank, Rig};

/// A level past a rig's last counts as the last. So each list that reaches its rig's last level is given the levels after
/// its own, up to one at which another list of that rig starts: a mesh may have more levels than its rig.
pub(super) fn take_levels_past_the_last(lists: &mut [WantedList], bank: &Bank) -> Result<()> {
    let starts: Vec<_> = lists.iter().map(|list| (list.rig, list.levels.trailing_zeros() as usize)).collect();
    for list in lists {
        let end = (u32::BITS - list.levels.leading_zeros()) as usize;
        if end < bank.rig(list.rig)?.level_count() {
            continue;
        }
        for level in end..Rig::MAX_LEVELS {
            if starts.contains(&(list.rig, level)) {
                break;
            }
            list.levels |= 1 << level;
        }
    }
    Ok(())
}

/// What the sort leaves, with the records that it refers to.
#[derive(Clone, Copy)]
pub(super) struct SortedList<'a> {
    pub entries: &'a Region,
    pub tallies: &'a Region,
    pub instances: &'a Region,
}

#[derive(Debug)]
pub(super) struct DrawList {
    clear: Helper,
    fill: Helper,
}

impl DrawList {
    pub fn new(kernels: &Kernels, wanted: &WantedList, source: SortedList<'_>) -> Result<Self> {
        let WantedList { rig, levels, list, count } = wanted;
        let limits = kernels.device.limits();
        let [first, second, third] = [list, count, source.instances].map(|region| &region.buffer);
        let are_apart = first != second && first != third && second != third;
        ensure!(are_apart, Overlap, "the list, its count and the instance records must lie in three buffers");
        let entries = (list.size.min(binding_bytes(&limits)) / INDEX_BYTES).max(1);
        let list = list.storage(0, entries * INDEX_BYTES, &limits)?;
        let (counts, count_at) = count.around_word(&limits).within(|| Place::part("its count"))?;
        let uniform = [rig.0, *levels, count_at, 0];
        let uniform = Region::filled(&kernels.device, "throng draw list", &uniform, BufferUsages::UNIFORM)?;

        let program = |entry| Program { label: "throng draw list", source: source::draw_list, entry };
        let bindings = [
            (0, UNIFORM, &uniform),
            (1, WRITE, &counts),
            (2, WRITE, &list),
            (3, READ, source.tallies),
            (4, READ, source.entries),
            (5, READ, source.instances),
        ];
        Ok(Self {
            clear: kernels.helper(program("clear"), &bindings[..2]),
            fill: kernels.helper(program("fill"), &bindings),
        })
    }

    /// `over_list` has the workgroups that cover the sorted list.
    pub fn record_in(&self, pass: &mut wgpu::ComputePass<'_>, over_list: &Groups) {
        self.clear.dispatch(pass, [1, 1]);
        self.fill.dispatch_over(pass, over_list);
    }
}
