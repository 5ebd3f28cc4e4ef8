//! How much a file may ask for, and the running count of what it has.

use crate::error::{Result, ensure};
use crate::{Rig, Track};

/// The most that one file may hold. Anything past a limit is refused before it is allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of the file, and of each buffer or image that it refers to: 1 GiB.
    pub file_bytes: usize,
    /// Bytes of everything parsed, decompressed and decoded from it: 1 GiB. Keys count again for each track that
    /// uses them, and a formula counts its length for each key.
    pub decoded_bytes: usize,
    /// Nodes: 4,096, which is [all that a rig can have](Rig::MAX_NODES).
    pub nodes: usize,
    /// Nodes from a root to a leaf: 1,024.
    pub depth: usize,
    /// Clips: 65,536.
    pub clips: usize,
    /// Tracks over all clips: 1,048,576.
    pub tracks: usize,
    /// Keys over all tracks: 33,554,432. One track can have [half of that](Track::MAX_KEYS).
    pub keys: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 1 << 30,
            decoded_bytes: 1 << 30,
            nodes: Rig::MAX_NODES,
            depth: 1024,
            clips: 1 << 16,
            tracks: 1 << 20,
            keys: 2 * Track::MAX_KEYS,
        }
    }
}

#[derive(Debug)]
pub(super) struct Budget {
    pub limits: Limits,
    decoded: usize,
    tracks: usize,
    keys: usize,
}

fn spend(total: &mut usize, amount: usize, limit: usize, what: &str) -> Result<()> {
    let needed = total.saturating_add(amount);
    ensure!(needed <= limit, Limit, "that makes {needed} {what}, and the limit is {limit}");
    *total = needed;
    Ok(())
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits: Limits { nodes: limits.nodes.min(Rig::MAX_NODES), ..limits }, decoded: 0, tracks: 0, keys: 0 }
    }

    pub fn decode(&mut self, count: usize, size: usize) -> Result<()> {
        spend(&mut self.decoded, count.saturating_mul(size), self.limits.decoded_bytes, "decoded bytes")
    }

    /// Charges for the structs that parsing JSON could make: three bytes of text can become an object.
    pub fn parse_json(&mut self, text: &str) -> Result<()> {
        // Counting in bytes, a chunk at a time, compiles to vector code.
        let in_chunk =
            |chunk: &[u8], wanted: u8| chunk.iter().fold(0u8, |count, &byte| count + u8::from(byte == wanted));
        let count =
            |wanted: u8| text.as_bytes().chunks(128).map(|chunk| usize::from(in_chunk(chunk, wanted))).sum::<usize>();
        self.decode(count(b'{') + count(b'['), 256)?;
        self.decode(count(b','), 16)
    }

    /// Charges for a track of `keys` keys that holds `numbers` numbers in all.
    pub fn track(&mut self, keys: usize, numbers: usize) -> Result<()> {
        spend(&mut self.tracks, 1, self.limits.tracks, "tracks")?;
        spend(&mut self.keys, keys, self.limits.keys, "keys")?;
        ensure!(keys <= Track::MAX_KEYS, Limit, "{keys} keys, and a track may have {}", Track::MAX_KEYS);
        self.decode(numbers, size_of::<f32>())
    }

    pub fn check_nodes(&self, count: usize) -> Result<()> {
        spend(&mut 0, count, self.limits.nodes, "nodes")
    }

    pub fn check_clips(&self, count: usize) -> Result<()> {
        spend(&mut 0, count, self.limits.clips, "clips")
    }

    pub fn check_depth(&self, rig: &Rig) -> Result<()> {
        let (mut depths, limit) = (vec![0; rig.nodes().len()], self.limits.depth);
        for &node in rig.order() {
            depths[node] = 1 + rig.nodes()[node].parent().map_or(0, |parent| depths[parent]);
            ensure!(depths[node] <= limit, Limit, "node {node} is {} deep, and the limit is {limit}", depths[node]);
        }
        Ok(())
    }
}
