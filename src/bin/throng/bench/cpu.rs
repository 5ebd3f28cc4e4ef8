//! `cpu`, `cpu-floor` and `reference`.

use rayon::prelude::*;
use throng::{Matrix3x4, Poses, cpu};

use super::report::Measurement;
use super::timing::{by_wall_clock, in_turn};
use super::workload::Workload;
use crate::Result;
use crate::backend::{as_matrices, simd_level};

pub fn measure(workload: &Workload, threads: &[u32]) -> Result<Vec<Measurement>> {
    let pools = threads.iter().map(|&threads| rayon::ThreadPoolBuilder::new().num_threads(threads as usize).build());
    let pools = pools.collect::<Result<Vec<_>, _>>()?;
    let (bank, palette) = (&workload.character.bank, workload.character.palette);
    let output = palette.output();
    let (mut sampler, mut poses) = (
        cpu::Sampler::new(bank).with_simd_level(simd_level()?),
        Poses::new(bank.slot_size(), &[output], workload.instances.len())?,
    );
    // Even contenders sample, and odd ones are their floors.
    let mut frame = |contender: usize, poses: &mut Poses| {
        let pool = &pools[contender / 2];
        let timed = pool.install(|| {
            let start = std::time::Instant::now();
            if contender.is_multiple_of(2) {
                sampler.sample_parallel(workload.input(), poses)?;
            } else {
                let rows = poses.numbers_mut(output).as_chunks_mut().0;
                let palettes: &mut [Matrix3x4] = rows.as_chunks_mut().0;
                palettes
                    .par_chunks_mut(palettes.len().div_ceil(pool.current_num_threads()).max(1))
                    .for_each(cpu::write_floor);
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
        let width = bank.slot_size().bytes(output) / size_of::<f32>();
        let palette_of = |index: usize| Ok(as_matrices(output, &poses.numbers(output)[index * width..][..width]));
        let error = workload.check("cpu", palette.allowed_error(), palette_of)?;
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
    let mut poses =
        Poses::new(reference.slot_size(), &[workload.character.palette.output()], workload.instances.len())?;
    let timing = in_turn(1, |_| by_wall_clock(|| Ok(reference.sample(workload.input(), &mut poses)?)))?[0];
    Ok(Measurement::new("reference", "CPU (f64)".into(), workload, timing, None))
}
