//! What compression costs and saves: `cargo bench --bench compression -- FILE...`.
//!
//! Each file is compressed to 0.1 mm with a 3 cm shell, which assumes that it is in metres. Contenders take turns, so that a
//! machine's slow moments fall on all alike.

use std::time::Instant;

use throng::import::{self, Asset};
use throng::{Bank, Compression, Input, Instance, Layer, Output, Pack, Poses, cpu};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const INSTANCES: usize = 10_000;
const ROUNDS: usize = 101;

fn main() -> Result {
    let compression = Compression::new(0.0001)?.with_shell(0.03)?;
    for path in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let (asset, start) = (import::open(&path)?, Instant::now());
        let small = pack(&asset, Some(compression))?;
        println!("{path}\n  compressing on one thread: {:.2} s", start.elapsed().as_secs_f64());

        let (exact, folder) = (pack(&asset, None)?, std::path::Path::new(env!("CARGO_TARGET_TMPDIR")));
        let files = [folder.join("exact.throng"), folder.join("compressed.throng")];
        exact.save(&files[0]).and_then(|()| small.save(&files[1]))?;
        let [source, from_exact, from_small] = in_turn(|contender| {
            match contender {
                0 => bank_of(&import::open(&path)?)?,
                _ => Pack::open(&files[contender - 1])?.bank()?,
            };
            Ok(())
        })?;
        println!("  to a bank: {source:.2} ms from the source");
        for (name, ms) in [("an exact", from_exact), ("a compressed", from_small)] {
            println!("             {ms:.2} ms from {name} pack, {:.1}x as fast", source / ms);
        }

        let banks = [exact.bank()?, small.bank()?];
        for clips in [1, 2] {
            let [exact, small] = time_sampling(&banks, clips)?;
            println!(
                "  {clips} clips an instance: {exact:.2} ms exact, {small:.2} ms compressed: {:.2}x",
                small / exact
            );
        }
    }
    Ok(())
}

fn pack(asset: &Asset, compression: Option<Compression>) -> Result<Pack> {
    let mut pack = Pack::new();
    let rig = pack.add_rig(asset.rig())?;
    for clip in asset.clips() {
        match compression {
            Some(compression) => pack.add_clip(rig, compression.compress(asset.rig(), clip)?.clip())?,
            None => pack.add_clip(rig, clip)?,
        };
    }
    Ok(pack)
}

fn bank_of(asset: &Asset) -> Result<Bank> {
    let mut bank = Bank::builder();
    let rig = bank.add_rig(asset.rig())?;
    asset.clips().iter().try_for_each(|clip| bank.add_clip(rig, clip).map(drop))?;
    Ok(bank.build()?)
}

/// Palettes on one thread, for instances that each blend so many random clips at random times.
fn time_sampling(banks: &[Bank; 2], clips: usize) -> Result<[f64; 2]> {
    let (bank, mut random) = (&banks[0], fastrand::Rng::with_seed(1));
    let (mut instances, mut layers) = (Vec::new(), Vec::new());
    for _ in 0..INSTANCES {
        let mut any_layer = || -> Result<Layer> {
            let clip = random.choice(bank.clips()).ok_or("it has no clips")?;
            Ok(Layer::blend(clip, random.f32() * bank.clip(clip)?.duration(), 0.1 + 0.8 * random.f32()))
        };
        let (base, first) = (any_layer()?, layers.len());
        for _ in 1..clips {
            layers.push(any_layer()?);
        }
        let rig = bank.clip(base.clip())?.rig();
        instances.push(Instance::new(rig, base.clip(), base.time()).with_layers(first..layers.len()));
    }
    let mut samplers = banks.each_ref().map(cpu::Sampler::new);
    let mut poses = Poses::new(bank.slot_size(), &[Output::Palette], INSTANCES)?;
    in_turn(|contender| Ok(samplers[contender].sample(Input::new(&instances).with_layers(&layers), &mut poses)?))
}

/// The median milliseconds of each contender.
fn in_turn<const N: usize>(mut run: impl FnMut(usize) -> Result) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for contender in (0..ROUNDS).flat_map(|_| 0..N) {
        let start = Instant::now();
        run(contender)?;
        times[contender].push(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}
