//! A crowd's instances, grouped so that each group can be drawn with one call.
//!
//! A draw has one mesh and binds one page of each output. So a *batch* is the instances of one rig in one page. Its list of
//! them is kept here and on the GPU. An instance that arrives goes at the end, and the last fills the gap that one leaves.
//! Only the part from the first change on is sent.

use bytemuck::cast_slice;

use super::Job;
use super::region::{INDEX_BYTES, Region, STORAGE};
use super::wgpu::{BufferSlice, Device, Queue};
use crate::error::Result;
use crate::gpu::Layout;
use crate::gpu::roster::Roster;
use crate::{Output, RigId};

/// The fields of `ThrongBatch` in `shaders/library/skinning.wgsl` that come before its instances.
type Header = [u32; 6];

/// A list's buffer starts with room for this many instances, and doubles.
const LEAST_ROOM: usize = 64;

/// The instances of one rig whose outputs lie in one page: what one draw takes. It comes from
/// [`CrowdSampler::batches`](super::CrowdSampler::batches).
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    job: &'a Job,
    list: &'a List,
}

impl<'a> Batch<'a> {
    /// The rig of all of its instances.
    pub fn rig(self) -> RigId {
        self.list.rig
    }

    /// How many instances to draw. It may be 0.
    pub fn count(self) -> u32 {
        self.list.instances.len() as u32
    }

    /// The [slot](crate::playback::InstanceId::slot) of each instance, in the order in which they are drawn.
    pub fn slots(self) -> impl ExactSizeIterator<Item = usize> + 'a {
        let first = self.job.layout().page_instances(self.list.page).start;
        self.list.instances.iter().map(move |&instance| first + instance as usize)
    }

    /// Where each instance lies in the outputs, to bind as a `ThrongBatch` of [`wgsl::SKINNING`](crate::wgsl::SKINNING).
    /// It is the whole of its buffer.
    pub fn list(self) -> BufferSlice<'a> {
        self.list.region.slice()
    }

    /// The page of an output that has its instances. It is the whole of its buffer.
    ///
    /// # Errors
    /// If that output was not asked for.
    pub fn output(self, output: Output) -> Result<BufferSlice<'a>> {
        self.job.page(output, self.list.page)
    }
}

#[derive(Debug)]
struct List {
    rig: RigId,
    page: usize,
    /// By their indices in the page.
    instances: Vec<u32>,
    /// How many at the start the GPU has.
    sent: usize,
    region: Region,
}

/// Every batch of a job that reads a whole crowd.
#[derive(Debug)]
pub(super) struct Batches {
    device: Device,
    queue: Queue,
    layout: Layout,
    /// By rig and then page. One that becomes empty stays.
    lists: Vec<List>,
    /// For each occupied slot, its rig and its position in its list.
    listed: Vec<(RigId, u32)>,
    /// Whether a list has got a buffer since this was last cleared.
    pub has_new_buffers: bool,
}

impl Batches {
    pub fn new(job: &Job, roster: &Roster) -> Result<Self> {
        let (shared, layout) = (&job.dispatches.shared, job.layout());
        let mut batches = Self {
            device: shared.kernels.device.clone(),
            queue: shared.queue.clone(),
            layout,
            lists: Vec::new(),
            listed: vec![(RigId(0), 0); layout.capacity],
            has_new_buffers: true,
        };
        for slot in (0..layout.capacity).filter(|&slot| !roster.is_vacant(slot)) {
            batches.insert(slot, roster.rig(slot))?;
        }
        batches.send()?;
        Ok(batches)
    }

    /// Follows the one upload that there has been since they were made or last updated.
    pub fn update(&mut self, roster: &Roster) -> Result<()> {
        for &slot in &roster.departures {
            self.remove(slot as usize);
        }
        for &slot in &roster.arrivals {
            self.insert(slot as usize, roster.rig(slot as usize))?;
        }
        self.send()
    }

    pub fn iter<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = Batch<'a>> + Clone {
        self.lists.iter().map(move |list| Batch { job, list })
    }

    /// The index of a list, or else where it belongs.
    fn find(&self, rig: RigId, page: usize) -> Result<usize, usize> {
        self.lists.binary_search_by_key(&(rig, page), |list| (list.rig, list.page))
    }

    fn insert(&mut self, slot: usize, rig: RigId) -> Result<()> {
        let (page, instance) = (slot / self.layout.instances_per_page, slot % self.layout.instances_per_page);
        let index = match self.find(rig, page) {
            Ok(index) => index,
            Err(index) => {
                let region = self.new_buffer(page, LEAST_ROOM)?;
                self.lists.insert(index, List { rig, page, instances: Vec::new(), sent: 0, region });
                index
            }
        };
        let instances = &mut self.lists[index].instances;
        self.listed[slot] = (rig, instances.len() as u32);
        instances.push(instance as u32);
        Ok(())
    }

    fn remove(&mut self, slot: usize) {
        let ((rig, position), page) = (self.listed[slot], slot / self.layout.instances_per_page);
        let index = self.find(rig, page).expect("whoever leaves has been listed");
        let list = &mut self.lists[index];
        list.instances.swap_remove(position as usize);
        list.sent = list.sent.min(position as usize);
        if let Some(&moved) = list.instances.get(position as usize) {
            self.listed[page * self.layout.instances_per_page + moved as usize] = (rig, position);
        }
    }

    fn send(&mut self) -> Result<()> {
        for index in 0..self.lists.len() {
            let (page, count) = (self.lists[index].page, self.lists[index].instances.len());
            if offset_of(count) > self.lists[index].region.size {
                self.lists[index].region = self.new_buffer(page, count.next_power_of_two())?;
                self.lists[index].sent = 0;
            }
            let list = &mut self.lists[index];
            if list.sent < count {
                let unsent = cast_slice(&list.instances[list.sent..]);
                self.queue.write_buffer(&list.region.buffer, offset_of(list.sent), unsent);
                list.sent = count;
            }
        }
        Ok(())
    }

    /// A buffer with a page's header, and room for some instances after it.
    fn new_buffer(&mut self, page: usize, room: usize) -> Result<Region> {
        let (first, slot) = (self.layout.page_instances(page).start, self.layout.slot);
        let header: Header =
            [first, slot.nodes, slot.joints, slot.sockets, slot.weights, slot.properties].map(|number| number as u32);
        let region = Region::zeroed(&self.device, "throng batch", offset_of(room), STORAGE)?;
        self.queue.write_buffer(&region.buffer, 0, cast_slice(&header));
        self.has_new_buffers = true;
        Ok(region)
    }
}

/// The byte at which a position lies in a list's buffer.
fn offset_of(position: usize) -> u64 {
    size_of::<Header>() as u64 + position as u64 * INDEX_BYTES
}
