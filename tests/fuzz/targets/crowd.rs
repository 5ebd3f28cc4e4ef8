#![no_main]

#[allow(dead_code)]
#[path = "../../replay/scene.rs"]
mod scene;

use std::sync::LazyLock;
use std::time::Duration;

use throng::playback::{Crowd, Records, SnapshotReader};
use throng::{Bank, Transform};

static BANK: LazyLock<Bank> = LazyLock::new(scene::bank);

/// A crowd may fire a million events per second by right, so the steps are short.
fn exercise(mut crowd: Crowd) {
    let written = crowd.to_bytes().unwrap();
    assert!(Crowd::from_bytes(&BANK, &written).unwrap().to_bytes().unwrap() == written);
    let (ids, mut records) = (Vec::from_iter(crowd.instances()), Records::new());
    for step in [1, 2_000, 90_000, 3_000_000].map(Duration::from_nanos) {
        if crowd.advance(step, |_| {}).is_err() {
            return;
        }
        crowd.records(&mut records);
        for &id in &ids {
            crowd.root_motion(id).and(crowd.phase(id)).unwrap();
            _ = crowd.trigger(id, "jab");
        }
    }
    _ = crowd.skip(Duration::from_millis(600));
    for &id in &ids {
        _ = crowd.ease_parameter(id, "pace", 0.7, Duration::from_millis(5));
        crowd.set_time_scale(id, 1.0).and(crowd.set_paused(id, false)).unwrap();
        crowd.placed_node_transform(id, 1, &Transform::IDENTITY.to_matrix()).and(crowd.snapshot(id)).unwrap();
    }
    _ = crowd.skip(Duration::from_millis(10));
    _ = crowd.spawn(BANK.rigs().next().unwrap(), BANK.clips().next().unwrap());
    _ = crowd.to_bytes();
}

// The input is the body of a saved crowd or instance. It gets a true header, or the checksum would keep the fuzzer out of the reader.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let body = bytes.strip_prefix(b"\x89THRSAV\n").and_then(|file| file.get(16..)).unwrap_or(bytes);
    let (checksum, length) = (crc32fast::hash(body).to_le_bytes(), (body.len() as u64).to_le_bytes());
    let file = [&b"\x89THRSAV\n"[..], &1u32.to_le_bytes(), &checksum, &length, body].concat();
    if let Ok(crowd) = Crowd::from_bytes(&BANK, &file) {
        exercise(crowd);
    } else if let Ok(snapshot) = SnapshotReader::new(&BANK).read(&file) {
        let mut crowd = Crowd::new(&BANK, 1).unwrap();
        let id = crowd.spawn(BANK.rigs().next().unwrap(), BANK.clips().next().unwrap()).unwrap();
        if crowd.restore(id, &snapshot).is_ok() {
            exercise(crowd);
        }
    }
});
