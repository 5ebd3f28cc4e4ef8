//! Dividing a page's instances among kernels of different sizes.
//!
//! A kernel with a lane for each node gains nothing from an instance that has fewer, because the spare lanes idle. So
//! where rigs have levels of detail, each frame's instances are sorted into *lots*, and each lot has a kernel with just
//! enough lanes. Neighbouring levels that would get the same kernel share a lot. A job with update periods has one more
//! lot, for the instances that are idle in that frame.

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

/// A set of a page's lots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LotSet(u8);

impl LotSet {
    pub fn only(lot: usize) -> Self {
        Self(1 << lot)
    }

    fn first(count: usize) -> Self {
        Self((1 << count) - 1)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..u8::BITS as usize).filter(move |lot| self.0 >> lot & 1 == 1)
    }
}

impl FromIterator<usize> for LotSet {
    fn from_iter<I: IntoIterator<Item = usize>>(lots: I) -> Self {
        Self(lots.into_iter().fold(0, |set, lot| set | 1 << lot))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lots {
    pub of_level: ByLevel<usize>,
    pub has_idle: bool,
}

impl Lots {
    /// `kernels` has something for each level that is equal where two can share a kernel.
    pub fn new<T: PartialEq>(kernels: &ByLevel<T>, has_idle: bool) -> Self {
        let changes_up_to = |level: usize| kernels[..=level].windows(2).filter(|pair| pair[0] != pair[1]).count();
        Self { of_level: std::array::from_fn(changes_up_to), has_idle }
    }

    /// The finest level of each lot that is sampled.
    pub fn first_levels(&self) -> impl Iterator<Item = usize> {
        (0..Rig::MAX_LEVELS).filter(|&level| level == 0 || self.of_level[level] != self.of_level[level - 1])
    }

    pub fn sampled(&self) -> LotSet {
        LotSet::first(self.first_levels().count())
    }

    pub fn all(&self) -> LotSet {
        LotSet::first(self.count())
    }

    pub fn count(&self) -> usize {
        self.first_levels().count() + usize::from(self.has_idle)
    }

    pub fn idle(&self) -> Option<usize> {
        self.has_idle.then(|| self.count() - 1)
    }
}
