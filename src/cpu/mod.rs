//! The CPU back end: the GPU's bank, records and outputs, with SIMD across instances.
//!
//! ```
//! use throng::{Bank, Instance, Matrix3x4, Output, cpu, mannequin};
//!
//! let mut bank = Bank::builder();
//! let rig = bank.add_rig(&mannequin::rig())?;
//! let walk = bank.add_clip(rig, &mannequin::walk())?;
//! let bank = bank.build()?;
//!
//! let instances: Vec<_> = (0..100).map(|i| Instance::new(rig, walk, i as f32 / 100.0)).collect();
//! let mut palettes = vec![Matrix3x4::default(); instances.len() * bank.slot_size().joints];
//! cpu::Sampler::new(&bank).sample(&instances, cpu::Outputs::new().with(Output::Palette, &mut palettes))?;
//! # Ok::<(), throng::Error>(())
//! ```

// Code gets an instruction set only by being inlined into a function that has it, so the kernel is nearly all
// `inline(always)`. But an unoptimised build gives every inlined call stack slots of its own, more than a megabyte in
// all. So the attribute depends on `cfg(optimised)`, from `build.rs`.
mod batch;
mod blend;
mod compact;
mod cursors;
mod decode;
mod extent;
mod frames;
mod lanes;
mod level;
mod math;
mod memory;
mod nodes;
mod playhead;
mod query;
mod reach;
mod schedule;
pub(crate) mod seek;
mod solve;
mod staging;
mod tables;
mod targets;
mod transpose;
mod turns;
mod walk;
mod wishes;

pub(crate) use self::reach::{Reach, Reaches};
use fearless_simd::dispatch;
pub use level::SimdLevel;
use memory::Palettes;
use schedule::Scratch;
pub use targets::Outputs;
use targets::Targets;

use crate::error::Within;
use crate::{Bank, Input, Instance, Output, Place, Result, RigId, SlotSize};

/// Palettes of more bytes than this bypass the cache, which they would not stay in.
const STREAMING_BYTES: usize = 2 << 20;

/// Samples instances on the CPU. It keeps no state between calls, and allocates nothing once it has seen a call as
/// large. An instance's result depends on its own records and the [`SimdLevel`], never on the other instances.
///
/// For your own job system, give each thread a sampler, and a sub-range of the instances and of each output.
#[derive(Clone, Debug)]
pub struct Sampler {
    bank: Bank,
    slot: SlotSize,
    level: SimdLevel,
    /// One for each thread.
    scratch: Vec<Scratch>,
    /// The rigs that the compact palette cannot hold, once that has been asked for.
    uneven_rigs: Option<Vec<RigId>>,
}

impl Sampler {
    /// A sampler with the best instruction set that the machine has. It shares the bank, and is cheap to make.
    pub fn new(bank: &Bank) -> Self {
        Self {
            bank: bank.clone(),
            slot: bank.slot_size(),
            level: SimdLevel::best(),
            scratch: Vec::new(),
            uneven_rigs: None,
        }
    }

    /// Uses another instruction set.
    #[must_use]
    pub fn with_simd_level(mut self, level: SimdLevel) -> Self {
        self.level = level;
        self
    }

    /// Lets the compact palette take any rig, to show that the kernel comes as near to it as the reference does.
    #[cfg(feature = "conformance")]
    pub(crate) fn allow_shear(self) -> Self {
        Self { uneven_rigs: Some(Vec::new()), ..self }
    }

    /// Samples on this thread.
    ///
    /// # Errors
    /// If a record is not valid, its rig does not fit the slot or the [compact palette](Bank::check_compact), or an
    /// output is too short. Nothing is then written.
    pub fn sample<'a, 'b>(&mut self, input: impl Into<Input<'a>>, outputs: impl Into<Outputs<'b>>) -> Result<()> {
        self.sample_on(1, input.into(), outputs.into())
    }

    /// Samples on the threads of the current rayon pool.
    ///
    /// # Errors
    /// As for [`sample`](Self::sample).
    #[cfg(feature = "rayon")]
    pub fn sample_parallel<'a, 'b>(
        &mut self,
        input: impl Into<Input<'a>>,
        outputs: impl Into<Outputs<'b>>,
    ) -> Result<()> {
        let input = input.into();
        // Waking a thread costs about as much as this many instances.
        let worthwhile = (input.instances.len() / 128).max(1);
        self.sample_on(rayon::current_num_threads().min(worthwhile), input, outputs.into())
    }

    fn sample_on(&mut self, threads: usize, input: Input, outputs: Outputs) -> Result<()> {
        let (targets, room) = outputs.checked(self.slot, input.instances.len())?;
        input.check(&*self.bank.0, room)?;
        if targets.has(Output::CompactPalette) {
            self.check_compact(input.instances)?;
        }
        if self.scratch.len() < threads {
            self.scratch.resize_with(threads, Scratch::default);
        }
        let work = Work { bank: &self.bank, level: self.level, streams: targets.staged_bytes() > STREAMING_BYTES };
        work.run(&mut self.scratch[..threads], input, targets);
        Ok(())
    }

    fn check_compact(&mut self, instances: &[Instance]) -> Result<()> {
        let bank = &self.bank;
        let find = || bank.rigs().filter(|&rig| bank.check_compact(rig).is_err()).collect();
        let uneven = self.uneven_rigs.get_or_insert_with(find);
        let Some(index) = instances.iter().position(|instance| uneven.contains(&instance.rig)) else { return Ok(()) };
        let rig = instances[index].rig;
        bank.check_compact(rig).within(|| Place::Rig(rig.0)).within(|| Place::Instance(index))
    }
}

/// Overwrites palettes as [`Sampler`] would, but computes nothing. It is the benchmarks' floor, and no part of the API.
#[cfg(feature = "_benchmarks")]
#[doc(hidden)]
pub fn write_floor(palettes: &mut [crate::Matrix3x4]) {
    let quads = palettes.as_flattened_mut();
    let count = quads.len();
    Palettes::lend(quads, count, Some(&mut [0]), |palettes| {
        dispatch!(SimdLevel::best().level, simd => palettes.write(simd, 0, &[[1.0; 4]], 0, std::iter::once(0..count)));
    });
}

struct Work<'a> {
    bank: &'a Bank,
    level: SimdLevel,
    streams: bool,
}

impl Work<'_> {
    fn run(&self, scratch: &mut [Scratch], input: Input, mut targets: Targets) {
        #[cfg(feature = "rayon")]
        if scratch.len() > 1 {
            let (threads, half) = (scratch.len(), scratch.len() / 2);
            let count = input.instances.len() / threads * half;
            let ((left, right), first) = (scratch.split_at_mut(half), targets.split_off(count));
            let part = |range: std::ops::Range<usize>| Input {
                instances: &input.instances[range.clone()],
                placements: input.placements.map(|placements| &placements[range]),
                ..input
            };
            rayon::join(
                || self.run(left, part(0..count), first),
                || self.run(right, part(count..input.instances.len()), targets),
            );
            return;
        }
        let (scratch, (numbers, stride)) = (&mut scratch[0], targets.take_staged());
        let mut streamed = std::mem::take(&mut scratch.streamed);
        streamed.resize(Palettes::words_for(input.instances.len()), 0);
        Palettes::lend(numbers.as_chunks_mut().0, stride / 4, self.streams.then_some(&mut streamed), |palettes| {
            dispatch!(self.level.level, simd => scratch.run(simd, &self.bank.0, &input, &mut targets, palettes));
        });
        scratch.streamed = streamed;
    }
}
