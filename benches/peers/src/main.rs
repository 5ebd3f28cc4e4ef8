//! Times throng, ozz-animation-rs and bevy_math on the same clips and instances, a frame of each in turn.

mod archive;
mod bevy;
mod character;
mod ozz;

use std::time::Instant;

use character::Character;
use throng::{ClipId, Input, Instance, Layer, Matrix3x4, Output, Poses, RigId, cpu, to_mat4};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const INSTANCES: usize = 10_000;
const WARM_UP: usize = 5;
const FRAMES: usize = 60;
const CHECKED: usize = 1000;
/// Further than this from the reference, as a share of the pose's size, is a fault and not an approximation.
const ALLOWED: f32 = 0.1;

/// Something that turns records into palettes.
trait Sampler {
    fn sample(&mut self, input: Input, palettes: &mut [Matrix3x4]) -> Result;
}

impl Sampler for cpu::Sampler {
    fn sample(&mut self, input: Input, palettes: &mut [Matrix3x4]) -> Result {
        Ok(cpu::Sampler::sample(self, input, cpu::Outputs::new().with(throng::Output::Palette, palettes))?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scenario {
    OneClip,
    TwoClips,
    RandomSeeks,
}

fn main() -> Result {
    let mut characters = Vec::new();
    for path in std::env::args().skip(1) {
        characters.push((Character::open(&path)?, path));
    }
    characters.push((Character::all_moving()?, "the mannequin's rig with every track moving".into()));
    for (character, name) in &characters {
        println!("\n{name}: {} joints, {} clips", character.rig.joint_count(), character.clips.len());
        println!(
            "{:12} {:26} {:>10} {:>9} {:>18}",
            "scenario", "sampler", "ns a joint", "x throng", "worst joint error"
        );
        for scenario in [Scenario::OneClip, Scenario::TwoClips, Scenario::RandomSeeks] {
            measure(character, scenario)?;
        }
    }
    println!("\nOne thread, {INSTANCES} instances in random order, the median of {FRAMES} frames.");
    println!("Errors are distances in thousandths of the file's unit.");
    Ok(())
}

fn measure(character: &Character, scenario: Scenario) -> Result {
    let mut samplers: [(&str, Box<dyn Sampler>); 4] = [
        ("throng", Box::new(cpu::Sampler::new(&character.bank))),
        ("ozz-animation-rs", Box::new(ozz::Ozz::new(character, INSTANCES, false)?)),
        ("ozz-animation-rs, sorted", Box::new(ozz::Ozz::new(character, INSTANCES, true)?)),
        ("bevy_math curves", Box::new(bevy::Curves::new(character)?)),
    ];
    let (mut random, joints) = (fastrand::Rng::with_seed(1), character.rig.joint_count());
    let duration = |clip: ClipId| character.clips[clip.raw() as usize].duration();
    let mut any = |weight: f32| {
        let clip = ClipId::from_raw(random.u32(..character.clips.len() as u32));
        Layer::blend(clip, random.f32() * duration(clip), weight * (0.1 + 0.8 * random.f32()))
    };
    let mut bases: Vec<_> = (0..INSTANCES).map(|_| any(0.0)).collect();
    let each = usize::from(scenario == Scenario::TwoClips);
    let mut layers: Vec<_> = (0..each * INSTANCES).map(|_| any(1.0)).collect();
    let mut palettes = vec![Matrix3x4::default(); INSTANCES * joints];
    let (mut times, mut errors) = ([const { Vec::new() }; 4], [0.0; 4]);

    for frame in 0..WARM_UP + FRAMES {
        for layer in bases.iter_mut().chain(&mut layers) {
            let length = duration(layer.clip());
            let time =
                if scenario == Scenario::RandomSeeks { random.f32() * length } else { layer.time() + 1.0 / 60.0 };
            *layer =
                Layer::blend(layer.clip(), if time > length { time % length.max(1e-6) } else { time }, layer.weight());
        }
        let instance = |(index, base): (usize, &Layer)| {
            Instance::new(RigId::from_raw(0), base.clip(), base.time()).with_layers(each * index..each * (index + 1))
        };
        let instances: Vec<_> = bases.iter().enumerate().map(instance).collect();
        let input = Input::new(&instances).with_layers(&layers);
        for (number, (name, sampler)) in samplers.iter_mut().enumerate() {
            let is_last = frame + 1 == WARM_UP + FRAMES;
            if is_last {
                cpu::write_floor(&mut palettes);
            }
            let start = Instant::now();
            sampler.sample(input, &mut palettes)?;
            times[number].extend((frame >= WARM_UP).then(|| start.elapsed()));
            if is_last {
                errors[number] =
                    worst_error(character, input, &palettes).map_err(|cause| format!("{name}: {cause}"))?;
            }
        }
    }

    let medians =
        times.map(|mut times| times.select_nth_unstable(FRAMES / 2).1.as_nanos() as f64 / (INSTANCES * joints) as f64);
    for (((name, _), median), error) in samplers.iter().zip(medians).zip(errors) {
        println!(
            "{:12} {name:26} {median:10.2} {:9.2} {:18.4}",
            format!("{scenario:?}"),
            median / medians[0],
            1e3 * error
        );
    }
    Ok(())
}

/// How far any joint is from where the f64 reference puts it.
fn worst_error(character: &Character, input: Input, palettes: &[Matrix3x4]) -> Result<f32> {
    let mut poses = Poses::new(character.bank.slot_size(), &[Output::Palette], CHECKED)?;
    character.reference.sample(Input::new(&input.instances()[..CHECKED]).with_layers(input.layers()), &mut poses)?;
    let (mut worst, mut size) = (0f32, 0f32);
    for (instance, palette) in palettes.chunks(character.rig.joint_count()).take(CHECKED).enumerate() {
        let binds = character.rig.skins().iter().flat_map(|skin| skin.inverse_binds());
        for ((actual, expected), bind) in palette.iter().zip(poses.palette(instance)).zip(binds) {
            let [actual, expected] =
                [actual, expected].map(|joint| (to_mat4(joint) * to_mat4(bind).inverse()).w_axis.truncate());
            worst = worst.max(if actual.is_nan() { f32::INFINITY } else { actual.distance(expected) });
            size = size.max(expected.length());
        }
    }
    if worst <= ALLOWED * size { Ok(worst) } else { Err(format!("a joint is {worst} from the reference").into()) }
}

/// Writes a joint's first three rows past the cache, which is the fastest way out for every peer.
fn write_joint(rows: [[f32; 4]; 4], out: &mut Matrix3x4) {
    for (out, row) in out.iter_mut().zip(rows) {
        #[cfg(target_arch = "x86_64")]
        if out.as_ptr().addr().is_multiple_of(16) {
            // SAFETY: `out` is 16 aligned bytes, and `finish_writing` comes before anything reads them.
            unsafe {
                std::arch::x86_64::_mm_stream_ps(out.as_mut_ptr(), std::arch::x86_64::_mm_loadu_ps(row.as_ptr()))
            };
            continue;
        }
        *out = row;
    }
}

fn finish_writing() {
    // SAFETY: SSE is part of x86-64.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
