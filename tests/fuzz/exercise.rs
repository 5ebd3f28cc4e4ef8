//! What every fuzz target does with its input: read it, and use whatever was accepted.

use std::time::Duration;

use throng::import::{Asset, Limits, Loader};
use throng::playback::{Play, Player};
use throng::{Bank, Instance, Output, Poses, cpu};

/// Low limits, so that memory past the fuzzer's own limit means one of them was dodged.
pub fn loader() -> Loader<'static> {
    let mut limits = Limits::default();
    (limits.decoded_bytes, limits.keys, limits.nodes) = (8 << 20, 50_000, 256);
    Loader::new()
        .with_limits(limits)
        .with_meshes()
        .with_resolver(|_| Ok((0..4096).map(|byte: u32| (byte / 4) as u8 & 0x3f).collect()))
}

pub fn exercise(asset: &Asset) {
    asset.meshes().iter().for_each(|mesh| drop(mesh.boxes(asset.rig(), 0.0..=1.0).unwrap()));
    let mut bank = Bank::builder();
    let rig = bank.add_rig(asset.rig()).unwrap();
    let clips: Vec<_> = asset.clips().iter().filter_map(|clip| bank.add_clip(rig, clip).ok()).collect();
    let bank = bank.build().unwrap();
    for clip in clips.into_iter().take(4) {
        let instances = [-1.0, 0.0, 0.3, 1e9].map(|time| Instance::new(rig, clip, time));
        let mut poses =
            Poses::new(bank.slot_size(), &[Output::Palette, Output::Weights, Output::Properties], 4).unwrap();
        cpu::Sampler::new(&bank).sample(&instances, &mut poses).unwrap();
        if let Ok(mut player) = Player::new(&bank, Play::new(clip)) {
            player.advance(Duration::from_millis(700), |_| {}).unwrap();
            player.root_motion();
        }
    }
}
