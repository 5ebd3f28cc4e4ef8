//! Keeping a sweep from asking more of a GPU than it can give.
//!
//! An operating system resets a GPU that is busy with one submission for too long: two seconds on Windows. A frame's
//! time grows no faster than its instances, so what a contender took on a smaller crowd bounds what it will take on a
//! larger. The bound is loose while the smaller crowd leaves the GPU idle, so crowds grow tenfold at most.

use std::collections::HashMap;

use throng::wgpu_31::{Headless, wgpu};
use throng::{Error, ErrorKind};

use super::contenders::Entry;
use crate::Result;

/// Half of what Windows allows.
const LONGEST_FRAME_MS: f64 = 1000.0;
/// Up to this many instances, no GPU comes near that.
const SAFE_COUNT: usize = 1000;
const GROWTH: usize = 10;

/// A GPU without memory of its own takes the system's, and runs out by swapping and not with an error.
const SHARED_MEMORY_BYTES: u64 = 3 << 30;
/// The palettes, the previous palettes and the baseline's model matrices.
const LARGE_BUFFERS: u64 = 3;

/// The last count that each contender ran at each number of layers, and its slow frames' time.
#[derive(Default)]
pub struct Paces(HashMap<(Entry, usize), (usize, f64)>);

impl Paces {
    pub fn note(&mut self, entry: Entry, layers: usize, count: usize, ms_per_frame: f64) {
        self.0.insert((entry, layers), (count, ms_per_frame));
    }

    /// The smaller counts to run, in order, before it can be told whether `count` is safe.
    pub fn trials_before(&self, layers: usize, count: usize) -> Vec<usize> {
        let known = self.0.get(&(Entry::Floor, layers)).map_or(0, |&(count, _)| count);
        let (mut trials, mut next) = (Vec::new(), count);
        while next > SAFE_COUNT.max(known * GROWTH) {
            next = next.div_ceil(GROWTH);
            trials.insert(0, next);
        }
        trials
    }

    /// Why a contender must not run this count, if it must not.
    pub fn objection(&self, entry: Entry, layers: usize, count: usize) -> Option<String> {
        let &(known, ms_per_frame) = self.0.get(&(entry, layers))?;
        let expected = ms_per_frame * count as f64 / known as f64;
        (expected > LONGEST_FRAME_MS)
            .then(|| format!("a frame could take {:.1} s, and trip the driver's watchdog", expected / 1e3))
    }
}

/// Why palettes of this size must not be tried, if they must not.
pub fn memory_objection(device: wgpu::DeviceType, palette_bytes: u64) -> Option<String> {
    let needed = LARGE_BUFFERS * palette_bytes;
    (device != wgpu::DeviceType::DiscreteGpu && needed > SHARED_MEMORY_BYTES).then(|| {
        format!("it needs {} MiB of memory that the system shares; name it in --instances to try", needed >> 20)
    })
}

/// What `make` gives, or else why it did not fit the device. Any other failure is an error.
pub fn if_it_fits<T>(gpu: &Headless, make: impl FnOnce() -> Result<T>) -> Result<Result<T, String>> {
    // Whatever uses a buffer that could not be made is invalid in its turn.
    let validation = gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
    let memory = gpu.device().push_error_scope(wgpu::ErrorFilter::OutOfMemory);
    let made = make();
    let (memory, validation) = (pollster::block_on(memory.pop()), pollster::block_on(validation.pop()));
    if memory.is_some() {
        return Ok(Err("it does not fit the device's memory".into()));
    }
    match (made, validation) {
        (Err(cause), _) if is_past_a_limit(&*cause) => Ok(Err(cause.to_string())),
        (Ok(_), Some(cause)) => Err(cause.to_string().into()),
        (made, _) => made.map(Ok),
    }
}

pub fn is_past_a_limit(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.downcast_ref::<Error>().is_some_and(|cause| cause.kind() == ErrorKind::Limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contender_is_stopped_before_a_frame_could_pass_a_second_and_the_others_go_on() {
        let mut paces = Paces::default();
        paces.note(Entry::Baseline, 8, 100_000, 150.0);
        paces.note(Entry::Floor, 8, 100_000, 5.0);
        assert!(paces.objection(Entry::Baseline, 8, 1_000_000).unwrap().contains("1.5 s"));
        assert_eq!(paces.objection(Entry::Baseline, 8, 500_000), None);
        assert_eq!(paces.objection(Entry::Floor, 8, 1_000_000), None);
    }

    #[test]
    fn a_large_crowd_is_approached_in_tenfold_steps() {
        let mut paces = Paces::default();
        assert_eq!(paces.trials_before(1, 1000), [0; 0]);
        assert_eq!(paces.trials_before(1, 1_000_000), [1000, 10_000, 100_000]);
        paces.note(Entry::Floor, 1, 10_000, 1.0);
        assert_eq!((paces.trials_before(1, 100_000), paces.trials_before(1, 400_000)), (vec![], vec![40_000]));
    }

    #[test]
    fn only_a_gpu_that_shares_its_memory_is_held_to_a_budget() {
        assert!(memory_objection(wgpu::DeviceType::IntegratedGpu, 2 << 30).unwrap().contains("6144 MiB"));
        assert_eq!(memory_objection(wgpu::DeviceType::IntegratedGpu, 1 << 30), None);
        assert_eq!(memory_objection(wgpu::DeviceType::DiscreteGpu, 2 << 30), None);
    }
}
