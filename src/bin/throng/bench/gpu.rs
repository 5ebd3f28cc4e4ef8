//! Timing and checking the GPU's contenders on one workload.

use std::time::Duration;

use throng::Output;
use throng::wgpu_31::{Headless, Job};

use super::clock::Clock;
use super::contenders::{Arena, Contender, Entry, Field, VISIBLE_STEP, pages};
use super::guard::{Paces, if_it_fits};
use super::report::{Measurement, Rows};
use super::timing::{Timing, by_wall_clock, in_turn};
use super::workload::Workload;
use crate::backend::{read_palette, wait};
use crate::{Result, console};

/// The baseline's `acos` and `sin` are as rough as the driver makes them.
const ALLOWED_BASELINE_ERROR: f32 = 2e-2;
/// Reading back goes in pieces, so that it needs little memory of its own.
const READBACK_BYTES: u64 = 64 << 20;

/// Measures a workload. In a sweep it warms the device first, and skips what would be too large, or too slow by its `paces`.
pub fn measure(gpu: &Headless, workload: &Workload, field: Field, paces: &mut Paces) -> Result<Rows> {
    let name = if let Field::Variation(name) = field { name } else { "gpu" };
    let (count, layers, mut rows) = (workload.instances.len(), workload.layer_count, Rows::default());
    let mut arena = match if_it_fits(gpu, || Arena::new(gpu, workload))? {
        Ok(arena) => arena,
        Err(reason) if field == Field::Usual => return Err(reason.into()),
        Err(reason) => {
            rows.skip(name, count, layers, reason);
            return Ok(rows);
        }
    };
    let mut contenders = Vec::new();
    for entry in Entry::all(workload, field, arena.default.shape()) {
        // A software driver has no watchdog.
        let too_slow = paces.objection(entry, layers, count).filter(|_| !gpu.is_software());
        match too_slow.map_or_else(|| if_it_fits(gpu, || arena.contender(entry)), |reason| Ok(Err(reason)))? {
            Ok(contender) => contenders.push((entry, contender)),
            Err(reason) => rows.skip(entry, count, layers, reason),
        }
    }
    // Nothing can be checked without the floor, and whatever stops it has stopped the rest.
    let Some(floor) = contenders.iter().position(|&(entry, _)| entry == Entry::Floor) else { return Ok(rows) };

    let clock = Clock::new(gpu);
    if field != Field::Usual {
        clock.warm_up(|pass| contenders[floor].1.record_in(pass))?;
    }
    let timings = in_turn(contenders.len(), |index| clock.time(|pass| contenders[index].1.record_in(pass)))?;
    let judge = Judge { gpu, workload, clock, default: &arena.default, floor: (&contenders[floor].1, timings[floor]) };
    let mut shapes = Vec::new();
    for ((entry, contender), timing) in contenders.iter().zip(timings) {
        paces.note(*entry, layers, count, timing.ms_high);
        match (entry, judge.row(*entry, contender, timing)) {
            (Entry::Shape(_), row) => shapes.push(row?),
            // On a large rig, the baseline's one long invocation can outrun a software driver's limit on loops.
            (Entry::Baseline, Err(cause)) => console::note(format_args!("warning: {cause}, so it is left out")),
            (_, row) => rows.results.push(row?),
        }
    }

    if let Some(default) = shapes.iter().find(|row| row.details.default == Some(true)).or(shapes.first()) {
        let mut row = default.clone();
        if let Field::Variation(_) = field {
            row.name = name;
            rows.results.clear();
        } else {
            let output = workload.character.palette.output();
            row.details.upload_ms = Some(time_upload(gpu, &mut arena.default, workload)?.ms_per_frame);
            row.details.readback_ms = Some(time_readback(gpu, &arena.default, output)?.as_secs_f64() * 1e3);
        }
        row.details.shapes = shapes;
        rows.results.insert(0, row);
    }
    Ok(rows)
}

struct Judge<'a> {
    gpu: &'a Headless,
    workload: &'a Workload<'a>,
    clock: Clock<'a>,
    default: &'a Job,
    floor: (&'a Contender, Timing),
}

impl Judge<'_> {
    /// A contender's row, once what it writes has been checked against the reference.
    fn row(&self, entry: Entry, contender: &Contender, timing: Timing) -> Result<Measurement> {
        let Self { gpu, workload, default, floor: (floor, floor_timing), .. } = *self;
        // The floor goes first, to wipe out the last answers. A job that swaps writes those pages every other frame.
        loop {
            self.clock.time(|pass| floor.record_in(pass))?;
            self.clock.time(|pass| contender.record_in(pass))?;
            if contender.job().is_none_or(|job| job.palette_side() == 0) {
                break;
            }
        }
        let palette = workload.character.palette;
        let check = |workload: &Workload, step: usize, allowed| {
            workload.check(entry.name(), allowed, |index| read_palette(gpu, default, palette.output(), index * step))
        };
        let mut row = Measurement::new(entry.name(), gpu.adapter(), workload, timing, Some(floor_timing));
        row.max_error = match entry {
            Entry::Floor => None,
            Entry::Baseline => Some(check(workload, 1, ALLOWED_BASELINE_ERROR)?),
            Entry::Goals => workload.with_goals()?.map(|own| check(&own, 1, own.allowed_error())).transpose()?,
            Entry::Visible => {
                let visible = workload.one_in(VISIBLE_STEP)?;
                row.count_only(visible.instances.len());
                Some(check(&visible, VISIBLE_STEP, palette.allowed_error())?)
            }
            _ => Some(check(workload, 1, palette.allowed_error())?),
        };
        row.clock = self.clock.name();
        row.details.shape = contender.job().map(|job| job.shape().name());
        row.details.default = if let Entry::Shape(shape) = entry { Some(shape == default.shape()) } else { None };
        Ok(row)
    }
}

fn time_upload(gpu: &Headless, job: &mut Job, workload: &Workload) -> Result<Timing> {
    let mut upload = || {
        job.write(workload.input())?;
        gpu.submit(|_| {});
        wait(gpu)
    };
    Ok(in_turn(1, |_| by_wall_clock(&mut upload))?[0])
}

fn time_readback(gpu: &Headless, job: &Job, output: Output) -> Result<Duration> {
    by_wall_clock(|| {
        for page in pages(job, output)? {
            for start in (0..page.size()).step_by(READBACK_BYTES as usize) {
                gpu.read::<u32>(page.slice(start..page.size().min(start + READBACK_BYTES)))?;
            }
        }
        Ok(())
    })
}
