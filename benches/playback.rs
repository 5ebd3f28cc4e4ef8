//! What a frame costs beside the sampling of a whole crowd: playback, single queries and culled dispatches.

use std::hint::black_box;
use std::time::{Duration, Instant};

use throng::playback::{Blend, BlendTree, Crowd, Play, Player};
use throng::wgpu_31::{CrowdBuffers, Headless, wgpu};
use throng::{Bank, ClipId, Instance, Matrix3x4, Output, Result, RigId, cpu, mannequin};
use wgpu::util::DeviceExt;

const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);
const RIG: RigId = RigId::from_raw(0);
const IDLE: ClipId = ClipId::from_raw(0);
const WALK: ClipId = ClipId::from_raw(1);

fn main() -> Result<()> {
    let mut bank = Bank::builder();
    bank.add_rig(&mannequin::rig())?;
    mannequin::clips().iter().try_for_each(|clip| bank.add_clip(RIG, clip).map(drop))?;
    let (bank, gpu) = (bank.build()?, Headless::new()?);
    println!("adapter: {}", gpu.adapter());
    quiet_frames(&bank, &gpu)?;
    footsteps(&bank)?;
    single_instance(&bank)?;
    saving(&bank)?;
    culling(&bank, &gpu)
}

/// The mean seconds of each of two kinds of frame, run in turn.
fn in_turn(frames: u32, mut frame: impl FnMut(usize) -> Result<()>) -> Result<[f64; 2]> {
    let mut totals = [Duration::ZERO; 2];
    for turn in 0..2 * (frames as usize + 3) {
        let start = Instant::now();
        frame(turn % 2)?;
        totals[turn % 2] += if turn < 6 { Duration::ZERO } else { start.elapsed() };
    }
    Ok(totals.map(|total| total.as_secs_f64() / f64::from(frames)))
}

/// Walkers on a tree of two gaits.
fn saving(bank: &Bank) -> Result<()> {
    const COUNT: usize = 200_000;
    let gaits = BlendTree::new(bank, Blend::between("pace", WALK, bank.find_clip(RIG, "run")?).synchronised())?;
    let (mut crowd, mut random) = (Crowd::new(bank, COUNT)?, fastrand::Rng::with_seed(1));
    for _ in 0..COUNT {
        let id = crowd.spawn(RIG, gaits.with_parameter("pace", random.f32())?)?;
        crowd.seek_phase(id, random.f32())?;
    }
    crowd.skip(Duration::from_secs(60))?;
    let bytes = crowd.to_bytes()?;
    println!("{COUNT} walkers save in {:.1} bytes each", bytes.len() as f64 / COUNT as f64);
    let save = || crowd.to_bytes().map(|bytes| _ = black_box(bytes));
    let load = || Crowd::from_bytes(bank, &bytes).map(|crowd| _ = black_box(crowd));
    for (name, work) in [("saving", &save as &dyn Fn() -> Result<()>), ("loading", &load)] {
        let [own, clone] = in_turn(10, |turn| if turn == 0 { work() } else { Ok(_ = black_box(crowd.clone())) })?;
        println!("{name} them: {:.1} ms, {:.1} times a clone's {:.1} ms", own * 1e3, own / clone, clone * 1e3);
    }
    Ok(())
}

fn plays(clip: ClipId, count: usize) -> impl Iterator<Item = Play> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| Play::new(clip).start_at(random.f32()))
}

fn crowd_of(bank: &Bank, clip: ClipId, count: usize) -> Result<Crowd> {
    let mut crowd = Crowd::new(bank, count)?;
    plays(clip, count).try_for_each(|play| crowd.spawn(RIG, play).map(drop))?;
    Ok(crowd)
}

fn quiet_frames(bank: &Bank, gpu: &Headless) -> Result<()> {
    let (mut crowds, mut bytes) = (Vec::new(), [0; 2]);
    for count in [1000, 1_000_000] {
        let crowd = crowd_of(bank, IDLE, count)?;
        crowds.push((CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd)?, crowd));
    }
    let [few, many] = in_turn(300, |which| {
        let (buffers, crowd) = &mut crowds[which];
        crowd.advance(STEP, |notice| _ = black_box(notice))?;
        buffers.upload(crowd).map(|sent| bytes[which] = sent)
    })?;
    println!("a frame with no events or changes, advance and upload:");
    println!("  1,000 instances      {:9.2} us, {} bytes", few * 1e6, bytes[0]);
    println!("  1,000,000 instances  {:9.2} us, {} bytes: {:.2}x", many * 1e6, bytes[1], many / few);
    Ok(())
}

fn footsteps(bank: &Bank) -> Result<()> {
    let mut crowd = crowd_of(bank, WALK, 100_000)?;
    let mut players = plays(WALK, 100_000).map(|play| Player::new(bank, play)).collect::<Result<Vec<_>>>()?;
    let mut events = [0u64; 2];
    let [scheduled, stepped] = in_turn(300, |which| match which {
        0 => crowd.advance(STEP, |_| events[0] += 1),
        _ => players.iter_mut().try_for_each(|player| player.advance(STEP, |_| events[1] += 1)),
    })?;
    assert_eq!(events[0], events[1], "both must cross the same events");
    println!("100,000 walkers with two footsteps a second, a step of 1/60 s:");
    println!("  a crowd              {:9.2} us", scheduled * 1e6);
    println!("  each player in turn  {:9.2} us: {:.1}x", stepped * 1e6, stepped / scheduled);
    Ok(())
}

fn single_instance(bank: &Bank) -> Result<()> {
    let (mut sampler, hand) = (cpu::Sampler::new(bank), bank.rig(RIG)?.find("hand.r")?);
    let (instances, mut palette) =
        ([Instance::new(RIG, WALK, 0.3)], vec![Matrix3x4::default(); bank.slot_size().joints]);
    let [whole, node] = in_turn(20_000, |which| match which {
        0 => sampler.sample(black_box(&instances), cpu::Outputs::new().with(throng::Output::Palette, &mut palette)),
        _ => sampler.node_transform(black_box(&instances[0]), &[], hand).map(|matrix| _ = black_box(matrix)),
    })?;
    println!(
        "one instance on the CPU:\n  its palette          {:9.2} us\n  its hand             {:9.2} us",
        whole * 1e6,
        node * 1e6
    );
    Ok(())
}

fn culling(bank: &Bank, gpu: &Headless) -> Result<()> {
    const COUNT: u32 = 40_000;
    let buffer = |words: &[u32]| {
        let (contents, usage) = (bytemuck::cast_slice(words), wgpu::BufferUsages::STORAGE);
        gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    };
    let (list, count) = (buffer(&(0..COUNT).step_by(10).collect::<Vec<_>>()), buffer(&[COUNT / 10]));
    let all = gpu.sampler(bank)?.job(COUNT as usize).output(Output::Palette);
    let mut jobs = [all.clone().build()?, all.visible(list.slice(..), count.slice(..)).build()?];
    let instances: Vec<_> = (0..COUNT)
        .map(|index| Instance::new(RIG, ClipId::from_raw(index / 10 % 4), index as f32 / COUNT as f32))
        .collect();
    jobs.iter_mut().try_for_each(|job| job.write(&instances))?;
    let [all, tenth] = in_turn(20, |which| {
        gpu.submit(|encoder| jobs[which].record(encoder));
        gpu.read::<u32>(jobs[which].instances().slice(..4)).map(drop)
    })?;
    println!("40,000 instances on the adapter, from submitting to done:");
    println!(
        "  all                  {:9.2} us\n  a tenth visible      {:9.2} us: {:.2}x",
        all * 1e6,
        tenth * 1e6,
        tenth / all
    );
    Ok(())
}
