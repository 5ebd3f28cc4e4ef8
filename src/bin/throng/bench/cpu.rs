//! `cpu`, `cpu-floor`, `cpu-goals` and `reference`.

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
    let (bank, output) = (&workload.character.bank, workload.character.palette.output());
    let (mut sampler, mut poses) = (
        cpu::Sampler::new(bank).with_simd_level(simd_level()?),
        Poses::new(bank.slot_size(), &[output], workload.instances.len())?,
    );
    let with_goals = workload.with_goals()?;
    // Each count of threads has these rows. The floor has no workload.
    let mut rows = vec![("cpu", Some(workload)), ("cpu-floor", None)];
    rows.extend(with_goals.as_ref().map(|workload| ("cpu-goals", Some(workload))));
    let mut frame = |contender: usize, poses: &mut Poses| {
        let pool = &pools[contender / rows.len()];
        let timed = pool.install(|| {
            let start = std::time::Instant::now();
            if let (_, Some(workload)) = rows[contender % rows.len()] {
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
    let timings = in_turn(rows.len() * pools.len(), |contender| frame(contender, &mut poses))?;

    let (adapter, mut results) = (format!("CPU ({})", simd_level()?.name()), Vec::new());
    let width = bank.slot_size().bytes(output) / size_of::<f32>();
    for (contender, &timing) in timings.iter().enumerate() {
        let (pool, (name, sampled)) = (contender / rows.len(), rows[contender % rows.len()]);
        let floor = pool * rows.len() + 1;
        let mut result = Measurement::new(name, adapter.clone(), workload, timing, Some(timings[floor]));
        result.details.threads = Some(threads[pool]);
        if let Some(sampled) = sampled {
            // The floor goes first, to wipe out the last answers.
            frame(floor, &mut poses).and(frame(contender, &mut poses))?;
            let palette_of = |index: usize| Ok(as_matrices(output, &poses.numbers(output)[index * width..][..width]));
            result.max_error = Some(sampled.check(name, sampled.allowed_error(), palette_of)?);
        }
        results.push(result);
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
