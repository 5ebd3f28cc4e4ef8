//! The cases of the quick suite.
//!
//! A software driver takes a second or more to compile a kernel, and little time to run it. So these are chosen to need
//! few kernels, while each shape still meets each of its switches both on and off. A test holds them to that.

/// Each group needs one more pose kernel in each shape, or two.
pub(super) const CASES: &[&str] = &[
    // Most switches off, as for most characters.
    "plain-17",
    // Every number of layers in a tile.
    "pool",
    // Splines, several timelines and shared nodes; the search; large rigs, in chunks and with tables in pages.
    "tracks",
    "instances-65",
    "few-tracks",
    // Compressed clips, levels of detail, layers, placements and a visible list.
    "compressed-visible",
    // Pages, and the kernels that keep a previous palette.
    "pages",
    "previous",
    "previous-4x4",
    "previous-4x4-swapped",
    "previous-sockets",
    // Local poses that are given.
    "two-stages",
    // The compact palette, and properties without weights.
    "compact-previous",
    "compact-swapped",
    // The sort, and the kernel that applies placements.
    "levels-periods",
    // Goals and given poses.
    "goals-mirrored",
    // The clock.
    "playback-century",
];

#[cfg(test)]
#[test]
fn every_quick_case_is_a_generated_one() {
    assert_eq!(super::Suite::quick(1).names().len(), CASES.len());
}
