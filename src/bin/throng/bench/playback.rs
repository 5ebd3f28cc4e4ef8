//! `--playback`: the CPU's share of whole frames, beside sampling the same instances on the CPU.

use std::time::Instant;

use throng::playback::Records;
use throng::wgpu_31::Headless;
use throng::{BankOptions, Output, Poses, cpu, mannequin};

use super::battle::{Battle, Kind};
use super::report::Measurement;
use super::timing::in_turn;
use super::workload::{ALLOWED_ERROR, Character};
use crate::Result;
use crate::backend::{simd_level, wait};
use crate::files::bank_of;

pub const DEFAULT_INSTANCES: u32 = 200_000;
/// Every instance blends a walk and a run.
pub const LAYERS: u32 = 2;

/// Each kind of frame, and then `cpu`.
const ROWS: usize = Kind::ALL.len() + 1;

pub fn measure(
    character: &Character,
    count: usize,
    threads: &[u32],
    gpu: Option<&Headless>,
) -> Result<Vec<Measurement>> {
    let pools = threads.iter().map(|&threads| rayon::ThreadPoolBuilder::new().num_threads(threads as usize).build());
    let pools = pools.collect::<Result<Vec<_>, _>>()?;
    // The character's own bank has the same ids, but no root motion.
    let bank = bank_of(&mannequin::rig(), &mannequin::clips(), BankOptions::default())?;
    let mut battles = Kind::ALL.iter().map(|&kind| Battle::new(kind, &bank, count, gpu)).collect::<Result<Vec<_>>>()?;
    let workload = character.workload_of(battles[0].crowd.records(&mut Records::new()), LAYERS as usize)?;
    let mut sampler = cpu::Sampler::new(&character.bank).with_simd_level(simd_level()?);
    let mut poses = Poses::new(bank.slot_size(), &[Output::Palette], count)?;

    let timings = in_turn(ROWS * pools.len(), |contender| {
        let time = pools[contender / ROWS].install(|| match battles.get_mut(contender % ROWS) {
            Some(battle) => battle.frame().map_err(|error| error.to_string()),
            None => {
                let start = Instant::now();
                let sampled = sampler.sample_parallel(workload.input(), &mut poses);
                sampled.map(|()| start.elapsed()).map_err(|error| error.to_string())
            }
        })?;
        // The device's own share of the uploads must not fall in the next contender's time.
        if let Some(gpu) = gpu {
            gpu.submit(|_| {});
            wait(gpu)?;
        }
        Ok(time)
    })?;

    let mut errors = Vec::new();
    for (battle, kind) in battles.iter().zip(Kind::ALL) {
        match battle.check(gpu)? {
            error if error <= ALLOWED_ERROR => errors.push(error),
            error => return Err(format!("{} is {error:.1e} from the single calls", kind.name()).into()),
        }
    }
    errors.push(workload.check("cpu", ALLOWED_ERROR, |index| Ok(poses.palette(index)))?);

    let uploads = gpu.map_or("with no uploads".into(), |gpu| format!("uploading to {}", gpu.adapter()));
    let mut results = Vec::new();
    for (&threads, timings) in threads.iter().zip(timings.chunks(ROWS)) {
        for (row, (&timing, &error)) in timings.iter().zip(&errors).enumerate() {
            let mut result = match Kind::ALL.get(row) {
                Some(kind) => Measurement::new(kind.name(), format!("CPU, {uploads}"), &workload, timing, None),
                None => Measurement::new("cpu", format!("CPU ({})", simd_level()?.name()), &workload, timing, None),
            };
            (result.max_error, result.details.threads) = (Some(error), Some(threads));
            result.details.share_of_cpu = Some(timing.ms_per_frame / timings[ROWS - 1].ms_per_frame);
            results.push(result);
        }
    }
    Ok(results)
}
