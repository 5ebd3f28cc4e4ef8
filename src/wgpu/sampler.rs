//! A bank on a device, and the jobs that follow it.
//!
//! The *resident* bank is the one on the device. To *adopt* a larger one is to compile what it needs for every job, upload
//! what is new in it, and then make it the resident. [`Shared::adopt`] does that, whether the user asks or a crowd does.
//!
//! Adopting is slow, and a frame must not wait for it, nor for a job that is being built. So there are two locks:
//!
//! | Lock | It guards | It is held |
//! | --- | --- | --- |
//! | `state` | Which bank is resident, and the lists of what to compile | For a moment, and never while compiling or uploading. Every frame takes it |
//! | `adopting` | The bank's buffers, so that two adoptions cannot interleave their uploads | For the whole of an adoption. Only an adoption takes it, and it does so first |

use std::sync::{Arc, Mutex, Weak};

use super::kernels::{Kernels, lock};
use super::limits::check_sampling;
use super::resident::{Destination, Resident};
use super::wgpu::{Device, Queue};
use crate::Bank;
use crate::error::{Place, Result, Within};
use crate::gpu::fit::Fit;
use crate::gpu::kernel::{Needs, Variant};
use crate::gpu::passes::Pass;

/// A bank on your device. It holds nothing for each instance; [`Job`](super::Job)s do the sampling.
///
/// If the device is lost, make a new sampler from the same bank.
#[derive(Debug)]
pub struct Sampler {
    pub(super) shared: Arc<Shared>,
    /// The bank that the user last gave it. A crowd may have taken it further since.
    given: Bank,
}

/// What a sampler's jobs share with it, so that they follow when it adopts a larger bank.
#[derive(Debug)]
pub(super) struct Shared {
    pub kernels: Arc<Kernels>,
    pub queue: Queue,
    state: Mutex<State>,
    adopting: Mutex<()>,
}

#[derive(Debug)]
struct State {
    resident: Arc<Resident>,
    /// What the banks need that have been prepared for, and not yet adopted.
    prepared: Vec<Needs>,
    /// The passes of each job, to compile again when a new bank needs more of them.
    jobs: Vec<Weak<[Pass]>>,
    /// What each job whose records are not checked asks of every rig.
    unchecked: Vec<Weak<Fit>>,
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
        let resident = Arc::new(resident);
        let state = Mutex::new(State { resident, prepared: Vec::new(), jobs: Vec::new(), unchecked: Vec::new() });
        let shared = Arc::new(Shared { kernels, queue, state, adopting: Mutex::new(()) });
        Ok(Self { shared, given: bank.clone() })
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
    /// If the bank is no extension of the current one or is larger than one binding, or the device is lost. Also if it
    /// brings shear or uneven scale to a job that writes the compact palette from
    /// [unchecked records](super::JobBuilder::instance_buffer). Nothing is then changed.
    pub fn adopt(&mut self, bank: &Bank) -> Result<usize> {
        bank.check_extends(&self.given)?;
        let uploaded = self.shared.adopt(bank, Destination::InPlace, |resident| has_overtaken(resident, bank))?;
        self.given = bank.clone();
        Ok(uploaded)
    }

    /// Compiles whatever [`adopt`](Self::adopt) would for this bank, and changes nothing else. Call it on a loading
    /// thread: jobs go on recording meanwhile, since they do not borrow the sampler. Jobs that are built later are
    /// prepared as well. A driver that puts compiling off until the first dispatch, as Mesa's software ones do, still
    /// takes its time then.
    ///
    /// # Errors
    /// If the bank is no extension of the current one.
    pub fn prepare(&self, bank: &Bank) -> Result<()> {
        if has_overtaken(&self.bank(), bank) { Ok(()) } else { self.shared.prepare(bank) }
    }

    /// The bank in use.
    pub fn bank(&self) -> Bank {
        self.shared.resident().bank.clone()
    }
}

/// Whether the resident bank is a further extension of this one.
fn has_overtaken(resident: &Bank, bank: &Bank) -> bool {
    bank.check_extends(resident).is_err() && resident.check_extends(bank).is_ok()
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

    /// Checks every rig for a job whose records are not checked, now and in each new bank as long as `fit` lives.
    pub fn enrol_unchecked(&self, fit: &Arc<Fit>) -> Result<()> {
        {
            let mut state = lock(&self.state);
            state.unchecked.retain(|fit| fit.strong_count() > 0);
            state.unchecked.push(Arc::downgrade(fit));
        }
        fit.check_every_rig(&self.resident().bank)
    }

    fn check_for_unchecked_jobs(&self, bank: &Bank) -> Result<()> {
        let fits: Vec<_> = lock(&self.state).unchecked.iter().filter_map(Weak::upgrade).collect();
        for fit in fits {
            fit.check_every_rig(bank).within(|| Place::part("a job with unchecked records"))?;
        }
        Ok(())
    }

    /// Compiles what a bank needs for every job that there is, and notes it for those to come.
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

    /// Makes a bank the resident, unless the one that is resident `will_do`. It returns the bytes uploaded.
    pub fn adopt(&self, bank: &Bank, destination: Destination, will_do: impl Fn(&Bank) -> bool) -> Result<usize> {
        // A crowd asks in every frame, so the usual answer must not wait for the lock.
        if will_do(&self.resident().bank) {
            return Ok(0);
        }
        let _adopting = lock(&self.adopting);
        // Another thread may have adopted meanwhile.
        let earlier = self.resident();
        if will_do(&earlier.bank) {
            return Ok(0);
        }
        self.prepare(bank)?;
        self.check_for_unchecked_jobs(bank)?;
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
