//! A bank on a device, and the jobs that follow it.

use std::sync::{Arc, Mutex, Weak};

use super::kernels::{Kernels, lock};
use super::limits::check_sampling;
use super::resident::{Destination, Resident};
use super::wgpu::{Device, Queue};
use crate::Bank;
use crate::error::Result;
use crate::gpu::kernel::{Needs, Variant};
use crate::gpu::passes::Pass;

/// A bank on your device. It holds nothing for each instance; [`Job`](super::Job)s do the sampling.
///
/// If the device is lost, make a new sampler from the same bank.
#[derive(Debug)]
pub struct Sampler {
    pub(super) shared: Arc<Shared>,
}

/// What a sampler's jobs share with it, so that they follow when it adopts a larger bank.
///
/// Recording a job takes `state`, so nothing slow may happen while that is held: no compiling, checking or uploading.
#[derive(Debug)]
pub(super) struct Shared {
    pub kernels: Arc<Kernels>,
    pub queue: Queue,
    state: Mutex<State>,
    /// The bank that the user last gave it. A crowd may have taken it further since. This is held for the whole of an
    /// adoption, so that two cannot interleave their uploads.
    given: Mutex<Bank>,
}

#[derive(Debug)]
struct State {
    resident: Arc<Resident>,
    /// What the banks need that have been prepared for, and not yet adopted.
    prepared: Vec<Needs>,
    /// The passes of each job, to compile again when a new bank needs more of them.
    jobs: Vec<Weak<[Pass]>>,
}

impl Sampler {
    /// Uploads a bank. The queue is kept, for the uploads of [`Job::write`](super::Job::write).
    ///
    /// # Errors
    /// If the device is lost or a limit that sampling uses is too small, or the bank is larger than one binding.
    pub fn new(device: &Device, queue: &Queue, bank: &Bank) -> Result<Self> {
        check_sampling(&device.limits())?;
        Self::with_kernels(Arc::new(Kernels::new(device)), queue.clone(), bank)
    }

    pub(super) fn with_kernels(kernels: Arc<Kernels>, queue: Queue, bank: &Bank) -> Result<Self> {
        let (resident, _) = Resident::upload(&kernels, &queue, bank, None)?;
        let state = Mutex::new(State { prepared: Vec::new(), resident: Arc::new(resident), jobs: Vec::new() });
        Ok(Self { shared: Arc::new(Shared { kernels, queue, state, given: Mutex::new(bank.clone()) }) })
    }

    /// Switches to a bank made by [extending](Bank::extend) the current one, and returns the bytes uploaded: what
    /// is new, and a small directory. Existing jobs follow. Call it between frames, with no recorded work waiting
    /// to be submitted; when a buffer must grow, it submits a copy of its own.
    ///
    /// A bank's first spline, a deeper rig and the like need code that the jobs' kernels left out. Compiling that can
    /// take seconds, unless [`prepare`](Self::prepare) has done it.
    ///
    /// If a [crowd](super::CrowdBuffers::upload) has already taken the sampler past this bank, nothing changes.
    ///
    /// # Errors
    /// If the bank is no extension of the current one or is larger than one binding, or the device is lost.
    pub fn adopt(&mut self, bank: &Bank) -> Result<usize> {
        self.shared.adopt(bank)
    }

    /// Compiles whatever [`adopt`](Self::adopt) would for this bank, and changes nothing else. Call it on a loading
    /// thread: jobs go on recording meanwhile, since they do not borrow the sampler. Jobs that are built later are
    /// prepared as well. A driver that puts compiling off until the first dispatch, as Mesa's software ones do, still
    /// takes its time then.
    ///
    /// # Errors
    /// If the bank is no extension of the current one.
    pub fn prepare(&self, bank: &Bank) -> Result<()> {
        if self.shared.has_overtaken(bank) { Ok(()) } else { self.shared.prepare(bank) }
    }

    /// The bank in use.
    pub fn bank(&self) -> Bank {
        self.shared.resident().bank.clone()
    }
}

impl Shared {
    pub fn resident(&self) -> Arc<Resident> {
        lock(&self.state).resident.clone()
    }

    /// Compiles a job's passes, and keeps them compiled for each new bank as long as they live.
    ///
    /// An adoption on another thread misses no job: it either sees this one in the list, or has already said what it
    /// needs.
    pub fn enrol(&self, passes: &Arc<[Pass]>) {
        let needs = {
            let mut state = lock(&self.state);
            state.jobs.retain(|job| job.strong_count() > 0);
            state.jobs.push(Arc::downgrade(passes));
            [&[state.resident.needs], &state.prepared[..]].concat()
        };
        for needs in needs {
            self.compile(passes, needs);
        }
    }

    fn prepare(&self, bank: &Bank) -> Result<()> {
        bank.check_extends(&self.resident().bank)?;
        let needs = Needs::of(bank);
        let jobs: Vec<_> = {
            let mut state = lock(&self.state);
            if !state.prepared.contains(&needs) {
                state.prepared.push(needs);
            }
            state.jobs.iter().filter_map(Weak::upgrade).collect()
        };
        for passes in jobs {
            self.compile(&passes, needs);
        }
        Ok(())
    }

    /// Whether the bank in use is a further extension of this one.
    fn has_overtaken(&self, bank: &Bank) -> bool {
        let resident = &self.resident().bank;
        bank.check_extends(resident).is_err() && resident.check_extends(bank).is_ok()
    }

    fn adopt(&self, bank: &Bank) -> Result<usize> {
        let mut given = lock(&self.given);
        bank.check_extends(&given)?;
        let uploaded = if self.has_overtaken(bank) { 0 } else { self.switch_to(bank, Destination::InPlace)? };
        *given = bank.clone();
        Ok(uploaded)
    }

    /// Adopts a crowd's bank, unless its own is `enough`. Unlike [`adopt`](Self::adopt), it may run at any moment.
    pub fn catch_up(&self, bank: &Bank, enough: impl Fn(&Bank) -> bool) -> Result<()> {
        if !enough(&self.resident().bank) {
            let _adopting = lock(&self.given);
            // Another thread may have been adopting meanwhile.
            if !enough(&self.resident().bank) {
                self.switch_to(bank, Destination::Apart)?;
            }
        }
        Ok(())
    }

    fn switch_to(&self, bank: &Bank, destination: Destination) -> Result<usize> {
        self.prepare(bank)?;
        let earlier = self.resident();
        let (resident, uploaded) = Resident::upload(&self.kernels, &self.queue, bank, Some((&earlier, destination)))?;
        let mut state = lock(&self.state);
        state.prepared.retain(|&needs| !resident.needs.covers(needs));
        state.resident = Arc::new(resident);
        Ok(uploaded)
    }

    fn compile(&self, passes: &[Pass], needs: Needs) {
        for pass in passes {
            self.kernels.pipeline(Variant::new(pass.kernel, pass.resources, needs));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Headless;
    use crate::{Bank, Clip, Interpolation, Kind, Output, Target, Track, mannequin};

    #[test]
    fn after_preparing_neither_adopting_nor_recording_compiles_even_for_a_later_job() {
        let Some(gpu) = Headless::for_test() else { return };
        let mut builder = Bank::builder();
        let rig = builder.add_rig(&mannequin::rig()).unwrap();
        let bank = builder.build().unwrap();
        let spline = Track::new(Target::Scale(0.into()), Kind::Vec3, Interpolation::Cubic, [0.0, 1.0], [0.5; 18]);
        let mut builder = bank.extend();
        builder.add_clip(rig, &Clip::new("spline").with_tracks([spline.unwrap()])).unwrap();
        let larger = builder.build().unwrap();

        let mut sampler = gpu.sampler(&bank).unwrap();
        let early = sampler.job(1).output(Output::Local).build().unwrap();
        drop(sampler.job(1).output(Output::Model).build().unwrap());
        assert_eq!(gpu.kernels.variant_count(), 2);
        sampler.prepare(&larger).unwrap();
        assert_eq!(gpu.kernels.variant_count(), 3, "only the job that is still alive is prepared");
        let late = sampler.job(1).output(Output::Bounds).build().unwrap();
        assert_eq!(gpu.kernels.variant_count(), 5);

        sampler.adopt(&larger).unwrap();
        gpu.submit(|encoder| [early, late].iter().for_each(|job| job.record(encoder)));
        assert_eq!(gpu.kernels.variant_count(), 5);
    }
}
