//! Playback and saved crowds are the same to the bit on every platform, and in every release.
//!
//! It has no harness and needs no files, so that `scripts/platforms` can run it on Arm and as WebAssembly.

mod scene;

use throng::playback::Crowd;
use throng::{ClipId, MaskId, RigId};

/// Written on x86-64 by version 1 of the format, from `scene::with_every_field`. It must never be changed.
const KEPT: &[u8] = include_bytes!("../compatibility/every-field.crowd");
/// The CRC-32 of how it played on there, and of its bytes after that.
const DIGESTS: [u32; 2] = [2779306690, 599924364];

fn main() {
    let bank = scene::bank();
    let made = scene::with_every_field(&bank, [0, 1, 2].map(ClipId::from_raw), MaskId::from_raw(0), RigId::from_raw(1));
    assert!(made.as_ref().unwrap().to_bytes().unwrap() == KEPT, "it is saved in other bytes");
    for mut crowd in [made, Crowd::from_bytes(&bank, KEPT)].map(Result::unwrap) {
        let story = scene::story(&mut crowd, 60);
        assert_eq!([story.as_bytes(), &crowd.to_bytes().unwrap()].map(crc32fast::hash), DIGESTS);
    }
}
