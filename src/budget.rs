//! What a file may cost.
//!
//! A few bytes can stand for much memory and work: arrays are compressed, keys are shared, and formulas are baked. So it
//! is that cost which is counted. *Limits* say how much of each thing one file may have. A *budget* is the count of what
//! it has had so far, and a reader *charges* it before it allocates. Adding to a pack is charged just as reading one is,
//! so whatever can be written can be opened.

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

/// Each clip of a pack counts its rig's nodes, since a bank goes through them all.
const MOST_NODES_OF_CLIPS: usize = 1 << 25;
/// A pack's clip that plays in place counts the key times of its root's lineage, for the root and each ancestor that moves.
const MOST_ROOT_POSES: usize = 1 << 21;

/// One file's limits, and what has been charged against them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budget {
    pub limits: Limits,
    decoded_bytes: usize,
    clips: usize,
    tracks: usize,
    keys: usize,
    nodes_of_clips: usize,
    root_poses: usize,
    #[cfg(fbx)]
    ufbx_bytes: usize,
    #[cfg(fbx)]
    most_ufbx_bytes: usize,
    #[cfg(fbx)]
    ufbx_bytes_before: usize,
}

fn check(needed: usize, limit: usize, what: &str) -> Result<()> {
    ensure!(needed <= limit, Limit, "that makes {needed} {what}, and the limit is {limit}");
    Ok(())
}

/// Adds to a total, unless that would pass the limit.
fn charge(total: &mut usize, amount: usize, limit: usize, what: &str) -> Result<()> {
    let needed = total.saturating_add(amount);
    check(needed, limit, what)?;
    *total = needed;
    Ok(())
}

impl Budget {
    /// Charges for `count` things of `size` bytes each.
    pub fn decode(&mut self, count: usize, size: usize) -> Result<()> {
        charge(&mut self.decoded_bytes, count.saturating_mul(size), self.limits.decoded_bytes, "decoded bytes")
    }

    /// Charges for a track of `keys` keys that holds `numbers` numbers in all.
    pub fn track(&mut self, keys: usize, numbers: usize) -> Result<()> {
        charge(&mut self.tracks, 1, self.limits.tracks, "tracks")?;
        charge(&mut self.keys, keys, self.limits.keys, "keys")?;
        ensure!(keys <= Track::MAX_KEYS, Limit, "{keys} keys, and a track may have {}", Track::MAX_KEYS);
        self.decode(numbers, size_of::<f32>())
    }

    /// Charges for some tracks that are about to be baked, of up to four numbers per key.
    #[cfg(feature = "import")]
    pub fn baked_tracks(&mut self, tracks: usize, keys: usize) -> Result<()> {
        (0..tracks).try_for_each(|_| self.track(keys, 4 * keys))
    }

    /// Charges for one of a pack's clips, without its tracks.
    pub fn clip(&mut self, rig: &Rig) -> Result<()> {
        charge(&mut self.clips, 1, self.limits.clips, "clips")?;
        charge(&mut self.nodes_of_clips, rig.nodes().len(), MOST_NODES_OF_CLIPS, "clips times their rigs' nodes")
    }

    /// Charges for one of a pack's images.
    pub fn image(&mut self, bytes: usize) -> Result<()> {
        const BYTES_PER_IMAGE: usize = 64;
        self.decode(1, bytes + BYTES_PER_IMAGE)
    }

    /// Charges for one of a pack's trees, which takes so many bytes in the file.
    pub fn tree(&mut self, bytes: usize) -> Result<()> {
        const BYTES_PER_BYTE: usize = 32;
        self.decode(bytes, BYTES_PER_BYTE)
    }

    /// Charges for putting one of a pack's clips in place.
    pub fn root_poses(&mut self, poses: usize) -> Result<()> {
        charge(&mut self.root_poses, poses, MOST_ROOT_POSES, "keys of root motion")
    }
}

#[cfg(feature = "import")]
impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits: Limits { nodes: limits.nodes.min(Rig::MAX_NODES), ..limits }, ..Self::default() }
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

    /// Charges for trying a pattern on so many names.
    pub fn search(&mut self, names: usize, pattern: &str) -> Result<()> {
        self.decode(names, 16 + pattern.len())
    }

    pub fn check_nodes(&self, count: usize) -> Result<()> {
        check(count, self.limits.nodes, "nodes")
    }

    pub fn check_clips(&self, count: usize) -> Result<()> {
        check(count, self.limits.clips, "clips")
    }

    pub fn check_depth(&self, rig: &Rig) -> Result<()> {
        let limit = self.limits.depth;
        let mut depths = vec![0; rig.nodes().len()];
        for &node in rig.order() {
            let depth = 1 + rig.nodes()[node].parent().map_or(0, |parent| depths[parent]);
            ensure!(depth <= limit, Limit at crate::Place::Node(node), "it is {depth} deep, and the limit is {limit}");
            depths[node] = depth;
        }
        Ok(())
    }
}

/// ufbx allocates for itself, and checks before each allocation against what it is told is left. An FBX file's arrays are
/// deflated and its curves are resampled, so a small one could ask for all that the limits allow. What ufbx makes is
/// therefore also held in proportion to the file.
#[cfg(fbx)]
impl Budget {
    pub fn allow_ufbx_for(&mut self, file_bytes: usize) {
        const BYTES_FOR_ANY_FILE: usize = 32 << 20;
        const BYTES_PER_FILE_BYTE: usize = 256;
        let in_proportion = file_bytes.saturating_mul(BYTES_PER_FILE_BYTE).saturating_add(BYTES_FOR_ANY_FILE);
        // A document's files share one budget, in which each counts against the next.
        self.ufbx_bytes_before += std::mem::take(&mut self.ufbx_bytes);
        self.most_ufbx_bytes = in_proportion.min(self.limits.decoded_bytes.saturating_sub(self.ufbx_bytes_before));
    }

    pub fn left_for_ufbx(&self) -> usize {
        self.most_ufbx_bytes - self.ufbx_bytes
    }

    /// Charges for bytes that ufbx has made, or that are made from its curves.
    pub fn ufbx(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.left_for_ufbx() {
            return Err(self.ufbx_exceeded());
        }
        self.ufbx_bytes += bytes;
        Ok(())
    }

    pub fn ufbx_exceeded(&self) -> crate::Error {
        let most = self.most_ufbx_bytes;
        crate::error::error!(
            Limit,
            "it decodes to more than {most} bytes, which is the limit for an FBX file of its size"
        )
    }
}
