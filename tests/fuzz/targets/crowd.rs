#![no_main]

#[allow(dead_code)]
#[path = "../../replay/scene.rs"]
mod scene;

use std::sync::LazyLock;
use std::time::Duration;

use throng::playback::{Crowd, Records, SnapshotReader};
use throng::{Aim, Bank, Clip, Interpolation, Kind, Limb, Node, Rig, Target, Track, Transform};

/// Those that the kept crowds were saved from. The second has effectors.
static BANKS: LazyLock<[Bank; 2]> = LazyLock::new(|| [scene::bank(), stick().unwrap()]);

fn stick() -> throng::Result<Bank> {
    let above = Transform::from_translation([0.0, 1.0, 0.0]);
    let rig = Rig::new((0..5usize).map(|index| Node::new(format!("n{index}"), index.checked_sub(1), above)))?;
    let rig = rig
        .with_aim("eye", &Aim::new([(4, 1.0)]))?
        .with_limb("leg", &Limb::leg([1, 2, 3]).with_pole([0.0, 0.0, 1.0]))?;
    let values = [0.0, 0.0, 0.0, 1.0, 1.0, 1.0];
    let slide = Track::new(Target::Translation(0.into()), Kind::Vec3, Interpolation::Linear, [0.0, 1.0], values)?;
    let mut bank = Bank::builder();
    let rig = bank.add_rig(&rig)?;
    bank.add_clip(rig, &Clip::new("test").with_tracks([slide]))?;
    bank.build()
}

/// A crowd may fire a million events per second by right, so the steps are short.
fn exercise(mut crowd: Crowd) {
    let bank = &crowd.bank().clone();
    let written = crowd.to_bytes().unwrap();
    assert!(Crowd::from_bytes(bank, &written).unwrap().to_bytes().unwrap() == written);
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
    _ = crowd.spawn(bank.rigs().next().unwrap(), bank.clips().next().unwrap());
    _ = crowd.to_bytes();
}

// The input is the body of a saved crowd or instance. It gets a true header, or the checksum would keep the fuzzer out of the reader.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let body = bytes.strip_prefix(b"\x89THRSAV\n").and_then(|file| file.get(16..)).unwrap_or(bytes);
    let (checksum, length) = (crc32fast::hash(body).to_le_bytes(), (body.len() as u64).to_le_bytes());
    let file = [&b"\x89THRSAV\n"[..], &1u32.to_le_bytes(), &checksum, &length, body].concat();
    for bank in &*BANKS {
        if let Ok(crowd) = Crowd::from_bytes(bank, &file) {
            exercise(crowd);
        } else if let Ok(snapshot) = SnapshotReader::new(bank).read(&file) {
            let mut crowd = Crowd::new(bank, 1).unwrap();
            let id = crowd.spawn(bank.rigs().next().unwrap(), bank.clips().next().unwrap()).unwrap();
            if crowd.restore(id, &snapshot).is_ok() {
                exercise(crowd);
            }
        }
    }
});
