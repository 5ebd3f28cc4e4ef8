//! `throng demo`

use std::time::{Duration, Instant};

use throng::playback::{Crowd, Cue, Fade, Play, Records};
use throng::wgpu_31::{CrowdBuffers, Headless};
use throng::{BankOptions, Output, cpu, mannequin};

use crate::backend::{Expected, read_palette, wait};
use crate::bench::Timing;
use crate::files::{RIG, bank_of, pack_of};
use crate::{Result, console};

const FRAMES: usize = 60;
const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// How many instances are compared with the reference, and how close they must be.
const CHECKED: usize = 500;
const ALLOWED: f32 = 2e-5;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many mannequins
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    instances: u32,
}

pub fn run(arguments: &Arguments) -> Result {
    let (gpu, count) = (Headless::new()?, arguments.instances as usize);
    let (rig, clips) = (mannequin::rig(), mannequin::clips());
    let bank = bank_of(&rig, &clips, BankOptions::default())?;
    let (ids, mut random): (Vec<_>, _) = (bank.clips().collect(), fastrand::Rng::with_seed(1));
    let any_clip =
        |random: &mut fastrand::Rng| Play::new(ids[random.usize(..ids.len())]).speed(0.8 + 0.4 * random.f32());
    let mut crowd = Crowd::new(&bank, count)?;
    for _ in 0..count {
        let id = crowd.spawn(RIG, any_clip(&mut random))?;
        crowd.seek_phase(id, random.f32())?;
    }
    let people: Vec<_> = crowd.instances().collect();

    let mut buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd)?;
    let job = gpu.sampler(&bank)?.job(count).crowd(&buffers).output(Output::Palette).build()?;
    let (mut sampler, mut records, joints) = (cpu::Sampler::new(&bank), Records::new(), rig.joint_count());
    let mut palettes = vec![Default::default(); count * joints];
    let (mut events, mut gpu_times, mut cpu_times) = (0, Vec::new(), Vec::new());
    for _ in 0..FRAMES {
        for _ in 0..count.div_ceil(500) {
            crowd.fade_to(
                people[random.usize(..count)],
                any_clip(&mut random),
                Fade::smooth(Duration::from_millis(300)),
            )?;
        }
        crowd.advance(STEP, |notice| events += usize::from(matches!(notice.cue, Cue::Event { .. })))?;

        let start = Instant::now();
        buffers.upload(&mut crowd)?;
        gpu.submit(|encoder| {
            buffers.record(encoder);
            job.record(encoder);
        });
        wait(&gpu)?;
        gpu_times.push(start.elapsed());

        let start = Instant::now();
        sampler.sample_parallel(
            crowd.records(&mut records),
            cpu::Outputs::new().with(throng::Output::Palette, &mut palettes),
        )?;
        cpu_times.push(start.elapsed());
    }

    let expected = Expected::new(&pack_of(&rig, &clips)?.reference()?, records.input(), CHECKED)?;
    let gpu_error = expected.worst_error(|index| read_palette(&gpu, &job, Output::Palette, index))?;
    let cpu_error = expected.worst_error(|index| Ok(&palettes[index * joints..][..joints]))?;
    console::print(|out| {
        writeln!(
            out,
            "{count} mannequins of {joints} joints, {FRAMES} frames of idling, walking, running, waving and fading"
        )?;
        writeln!(out, "adapter: {}", gpu.adapter())?;
        if gpu.is_software() {
            writeln!(
                out,
                "         (a software driver: the shader ran on the CPU, and its time says nothing of a GPU's)"
            )?;
        }
        writeln!(out, "events crossed: {events}")?;
        let threads = format!("cpu ({}, {} threads)", cpu::SimdLevel::best().name(), rayon::current_num_threads());
        for (name, times, error) in
            [(format!("gpu ({} kernel)", job.shape().name()), gpu_times, gpu_error), (threads, cpu_times, cpu_error)]
        {
            let median = Timing::of(times).ms_per_frame;
            writeln!(out, "{name:26}{median:8.2} ms a frame, worst difference from the reference {error:.1e}")?;
        }
        Ok(())
    })?;
    if gpu_error.max(cpu_error) <= ALLOWED {
        Ok(())
    } else {
        Err(format!("a palette is more than {ALLOWED:e} from the reference").into())
    }
}
