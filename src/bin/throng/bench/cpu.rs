//! `cpu`, `cpu-floor` and `reference`.

use rayon::prelude::*;
use throng::{Matrix3x4, Output, Poses, cpu};

use super::report::Measurement;
use super::timing::{by_wall_clock, in_turn};
use super::workload::{ALLOWED_ERROR, Workload};
use crate::Result;
use crate::backend::simd_level;

pub fn measure(workload: &Workload, threads: &[u32]) -> Result<Vec<Measurement>> {
    let pools = threads.iter().map(|&threads| rayon::ThreadPoolBuilder::new().num_threads(threads as usize).build());
    let pools = pools.collect::<Result<Vec<_>, _>>()?;
    let bank = &workload.character.bank;
    let (mut sampler, mut poses) = (
        cpu::Sampler::new(bank).with_simd_level(simd_level()?),
        Poses::new(bank.slot_size(), &[Output::Palette], workload.instances.len())?,
    );
    // Even contenders sample, and odd ones are their floors.
    let mut frame = |contender: usize, poses: &mut Poses| {
        let pool = &pools[contender / 2];
        let timed = pool.install(|| {
            let start = std::time::Instant::now();
            if contender.is_multiple_of(2) {
                sampler.sample_parallel(workload.input(), poses)?;
            } else {
                let palettes: &mut [Matrix3x4] = bytemuck::cast_slice_mut(poses.numbers_mut(Output::Palette));
                palettes.par_chunks_mut(palettes.len().div_ceil(pool.current_num_threads())).for_each(cpu::write_floor);
            }
            Ok::<_, throng::Error>(start.elapsed())
        });
        Result::<_>::Ok(timed?)
    };
    let timings = in_turn(2 * pools.len(), |contender| frame(contender, &mut poses))?;

    let (adapter, mut results) = (format!("CPU ({})", simd_level()?.name()), Vec::new());
    for (number, (&threads, &[sampling, floor])) in threads.iter().zip(timings.as_chunks().0).enumerate() {
        // The floor goes first, to wipe out the last answers.
        frame(2 * number + 1, &mut poses).and(frame(2 * number, &mut poses))?;
        let error = workload.check("cpu", ALLOWED_ERROR, |index| Ok(poses.palette(index)))?;
        for (name, timing, error) in [("cpu", sampling, Some(error)), ("cpu-floor", floor, None)] {
            let mut result = Measurement::new(name, adapter.clone(), workload, timing, Some(floor));
            (result.max_error, result.details.threads) = (error, Some(threads));
            results.push(result);
        }
    }
    Ok(results)
}

pub fn measure_reference(workload: &Workload) -> Result<Measurement> {
    let reference = &workload.character.reference;
    let mut poses = Poses::new(reference.slot_size(), &[Output::Palette], workload.instances.len())?;
    let timing = in_turn(1, |_| by_wall_clock(|| Ok(reference.sample(workload.input(), &mut poses)?)))?[0];
    Ok(Measurement::new("reference", "CPU (f64)".into(), workload, timing, None))
}
