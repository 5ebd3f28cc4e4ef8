//! The schedule by which the tiled kernel resolves a hierarchy.
//!
//! A node's model matrix is the product of the local matrices from its root down to it: a prefix product along each
//! path. Sklansky's scan ("Conditional-sum addition logic", 1960) finds them all in log2(depth) rounds. Number the
//! depths from 0, and before round k cut every path into blocks of 2^k depths. Each node then holds the product from
//! the top of its block down to itself. The round joins the blocks in pairs: a node in the lower block of a pair,
//! which is one whose depth has bit k set, multiplies by the node at the bottom of the upper block, its *source*.
//!
//! A source does not change in the round in which it is read, so a round needs one barrier. Its depth ends in a 0 and
//! k ones, so it is a source in that round alone, and is stored only once.

use bytemuck::{Pod, Zeroable};

use super::layout::{NO_LINK, NodeEntry};

/// The most nodes that a schedule covers, since a source is named in a byte.
pub(crate) const MOST_NODES: usize = 1 << u8::BITS;
/// Enough rounds for a chain of that many nodes.
pub(crate) const MOST_ROUNDS: usize = MOST_NODES.ilog2() as usize;

/// One node's part in the scan.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ScanEntry {
    /// For each round, the step of its source, or its own step if it has none.
    pub sources: [u8; MOST_ROUNDS],
    /// The round in which it is a source, or [`NO_LINK`].
    pub read_in: u32,
    /// Its joint among the rig's [leading joints](leading_joints), or [`NO_LINK`].
    pub joint: u32,
}

/// The rounds that a rig takes whose longest path has `depth` nodes.
#[cfg_attr(not(gpu), expect(dead_code))]
pub(crate) fn rounds(depth: usize) -> u32 {
    depth.min(MOST_NODES).next_power_of_two().ilog2()
}

/// How many joints come before the first whose node already has one. For most rigs that is all of them, and for one
/// with several skins it is at least the first skin. `joint_steps` gives each joint's node.
pub(super) fn leading_joints(joint_steps: &[usize], node_count: usize) -> usize {
    let mut has_joint = vec![false; node_count];
    joint_steps.iter().take_while(|&&step| !std::mem::replace(&mut has_joint[step], true)).count()
}

/// An entry for each step, or none for a rig of more than [`MOST_NODES`].
pub(super) fn schedule(nodes: &[NodeEntry], leading_joint_steps: &[usize]) -> Vec<ScanEntry> {
    if nodes.len() > MOST_NODES {
        return Vec::new();
    }
    let mut entries: Vec<ScanEntry> = Vec::with_capacity(nodes.len());
    // The steps from a root down to the node in hand, so that `path[depth]` is its ancestor at that depth.
    let mut path: Vec<usize> = Vec::new();
    for (step, node) in nodes.iter().enumerate() {
        while path.last().copied() != node.parent() {
            path.pop();
        }
        let depth = path.len();
        path.push(step);

        let mut sources = [step as u8; MOST_ROUNDS];
        for round in (0..MOST_ROUNDS).filter(|round| depth >> round & 1 == 1) {
            let top_of_own_block = depth >> round << round;
            let source = path[top_of_own_block - 1];
            sources[round] = source as u8;
            entries[source].read_in = round as u32;
        }
        entries.push(ScanEntry { sources, read_in: NO_LINK, joint: NO_LINK });
    }
    for (joint, &step) in leading_joint_steps.iter().enumerate() {
        entries[step].joint = joint as u32;
    }
    entries
}
