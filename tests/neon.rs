//! Conformance on 64-bit Arm, with so few features that `scripts/platforms` can build it and run it under an emulator.
#![cfg(target_arch = "aarch64")]

use throng::conformance::Suite;
use throng::cpu::SimdLevel;

#[test]
fn neon_is_the_best_level_and_conforms() {
    let mut level = SimdLevel::best();
    assert_eq!(level.name(), "neon");
    let outcome = Suite::generated(1).run(&mut level).unwrap();
    assert!(outcome.passed() && outcome.samples > 10_000_000, "{outcome}");
}
