//! Dividing a page's instances among kernels of different sizes.
//!
//! A kernel with a lane for each node gains nothing from an instance that has fewer, because the spare lanes idle. So
//! where rigs have levels of detail, each frame's instances are sorted into *buckets*, and each bucket has a kernel with
//! just enough lanes. Neighbouring levels that would get the same kernel share a bucket. A job with update periods has one
//! more, the *idle* bucket, for the instances that are not sampled in that frame.
//!
//! Every page has the same buckets, numbered from the finest level on, with the idle one last.

use crate::{Bank, Rig, SlotSize};

pub(crate) type ByLevel<T> = [T; Rig::MAX_LEVELS];

/// The most nodes and joints that an instance has at each level.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LevelSizes {
    /// This holds for the rigs up to here, and a later one is taken to fill the slot.
    pub known_rigs: usize,
    pub sizes: ByLevel<SlotSize>,
}

impl LevelSizes {
    /// For rigs that have no levels.
    pub fn whole(slot: SlotSize) -> Self {
        Self { known_rigs: 0, sizes: [slot; Rig::MAX_LEVELS] }
    }

    /// For those of a bank's rigs whose nodes fit a slot.
    pub fn of(bank: &Bank, slot: SlotSize) -> Self {
        let rigs = || bank.0.rigs.iter().filter(|rig| rig.positions.len() <= slot.nodes);
        if rigs().all(|rig| rig.levels.len() == 1) {
            return Self::whole(slot);
        }
        let size_at = |level: usize| {
            let headers = || rigs().map(move |rig| rig.level(level).header);
            let nodes = headers().map(|header| header.node_count as usize).max().unwrap_or_default();
            let joints = headers().map(|header| header.joint_count as usize).max().unwrap_or_default();
            if level == 0 { slot } else { SlotSize { nodes, joints: joints.min(slot.joints), ..slot } }
        };
        Self { known_rigs: bank.0.rigs.len(), sizes: std::array::from_fn(size_at) }
    }
}

/// Which buckets each page has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Buckets {
    pub of_level: ByLevel<usize>,
    pub has_idle: bool,
}

impl Buckets {
    /// `kernels` has something for each level that is equal where two can share a kernel.
    pub fn new<T: PartialEq>(kernels: &ByLevel<T>, has_idle: bool) -> Self {
        let mut of_level = [0; Rig::MAX_LEVELS];
        for level in 1..Rig::MAX_LEVELS {
            let needs_another = kernels[level] != kernels[level - 1];
            of_level[level] = of_level[level - 1] + usize::from(needs_another);
        }
        Self { of_level, has_idle }
    }

    /// The finest level of each bucket that is sampled.
    pub fn finest_levels(&self) -> impl Iterator<Item = usize> {
        (0..Rig::MAX_LEVELS).filter(|&level| level == 0 || self.of_level[level] != self.of_level[level - 1])
    }

    fn sampled_count(&self) -> usize {
        self.of_level[Rig::MAX_LEVELS - 1] + 1
    }

    pub fn per_page(&self) -> usize {
        self.sampled_count() + usize::from(self.has_idle)
    }

    pub fn sampled(&self) -> BucketSet {
        (0..self.sampled_count()).collect()
    }

    pub fn all(&self) -> BucketSet {
        (0..self.per_page()).collect()
    }

    pub fn idle(&self) -> Option<usize> {
        self.has_idle.then(|| self.sampled_count())
    }
}

/// Some of a page's buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BucketSet(u8);

impl BucketSet {
    pub fn only(bucket: usize) -> Self {
        Self(1 << bucket)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..u8::BITS as usize).filter(move |bucket| self.0 >> bucket & 1 == 1)
    }
}

impl FromIterator<usize> for BucketSet {
    fn from_iter<I: IntoIterator<Item = usize>>(buckets: I) -> Self {
        Self(buckets.into_iter().fold(0, |set, bucket| set | 1 << bucket))
    }
}
