//! Loading and packing: `cargo bench --bench loading -- [FILE...]`.
//!
//! Files are timed beside three.js's GLTFLoader, which needs `npm ci` in `web`. Generated files show how time
//! and memory grow.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;
use throng::Bank;
use throng::import::{self, Asset, Loader};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const RUNS: usize = 15;

fn main() -> Result {
    for path in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let ours = median(|| pack(&import::open(&path)?))?.as_secs_f64() * 1e3;
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/web/tools/load-three.mjs");
        let output = Command::new("node").args([script, &path, &RUNS.to_string()]).output()?;
        let theirs: f64 =
            String::from_utf8(output.stdout)?.trim().parse().map_err(|_| String::from_utf8_lossy(&output.stderr))?;
        println!(
            "{path}\n  throng, loading and packing {ours:.1} ms; three.js, loading {theirs:.1} ms: {:.2}x",
            ours / theirs
        );
    }

    println!(
        "{:>6} {:>6} {:>6} {:>9} {:>9} {:>7} {:>8}",
        "clips", "tracks", "keys", "ms", "peak KB", "x time", "x memory"
    );
    let mut first = None;
    for [clips, tracks, keys] in [[20, 50, 100], [20, 50, 1000], [20, 500, 100], [200, 50, 100]] {
        let (json, binary) = generated(clips, tracks, keys);
        let loader = Loader::new().with_resolver(|_| Ok(binary.clone()));
        let load = || pack(&loader.read(json.as_bytes())?);
        let (time, memory) =
            (median(load)?.as_secs_f64() * 1e3, allocation_counter::measure(|| drop(load())).bytes_max as f64 / 1e3);
        let (first_time, first_memory) = *first.get_or_insert((time, memory));
        println!(
            "{clips:6} {tracks:6} {keys:6} {time:9.1} {memory:9.0} {:7.1} {:8.1}",
            time / first_time,
            memory / first_memory
        );
    }
    Ok(())
}

fn pack(asset: &Asset) -> Result<Bank> {
    let mut bank = Bank::builder();
    let rig = bank.add_rig(asset.rig())?;
    asset.clips().iter().try_for_each(|clip| bank.add_clip(rig, clip).map(drop))?;
    Ok(bank.build()?)
}

fn median(load: impl Fn() -> Result<Bank>) -> Result<Duration> {
    let time = |_| {
        let start = Instant::now();
        load().map(|_| start.elapsed())
    };
    Ok(*(0..RUNS).map(time).collect::<Result<Vec<_>>>()?.select_nth_unstable(RUNS / 2).1)
}

/// A glTF in which every clip moves every node, each with keys of its own.
fn generated(clips: usize, tracks: usize, keys: usize) -> (String, Vec<u8>) {
    let mut random = fastrand::Rng::with_seed(1);
    let numbers: Vec<f32> =
        (0..keys).map(|key| key as f32 / 30.0).chain((0..clips * tracks * keys * 3).map(|_| random.f32())).collect();
    let accessor = |shape, offset: usize| json!({"bufferView": 0, "byteOffset": 4 * offset, "componentType": 5126, "count": keys, "type": shape});
    let outputs = (0..clips * tracks).map(|output| accessor("VEC3", keys + 3 * keys * output));
    let animation = |clip| {
        let channels =
            (0..tracks).map(|node| json!({"sampler": node, "target": {"node": node, "path": "translation"}}));
        let samplers = (0..tracks).map(|node| json!({"input": 0, "output": 1 + clip * tracks + node}));
        json!({"channels": channels.collect::<Vec<_>>(), "samplers": samplers.collect::<Vec<_>>()})
    };
    let json = json!({
        "asset": {"version": "2.0"},
        "nodes": vec![json!({}); tracks],
        "buffers": [{"uri": "keys", "byteLength": 4 * numbers.len()}],
        "bufferViews": [{"buffer": 0, "byteLength": 4 * numbers.len()}],
        "accessors": std::iter::once(accessor("SCALAR", 0)).chain(outputs).collect::<Vec<_>>(),
        "animations": (0..clips).map(animation).collect::<Vec<_>>(),
    });
    (json.to_string(), bytemuck::cast_slice(&numbers).into())
}
