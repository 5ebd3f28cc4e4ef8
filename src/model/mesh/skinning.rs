//! Which joints move each vertex.
//!
//! The four strongest are in public lists, which a program may change as it likes. Any further ones are private, and each
//! carries a checksum of the four that it was read beside. Where those have since changed, the program has renumbered or
//! reweighted the vertex, and its further joints no longer count.

use bytemuck::cast_slice;

use crate::Rig;
use crate::error::{Result, ensure, error};
use crate::model::track::check_finite;

/// The four strongest joints of each vertex. [`influences`](Self::influences) gives any others too.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Skinning {
    /// The skin. Add the start of its [range](Rig::joint_range) to a joint to index the palette.
    pub skin: usize,
    /// Each vertex's joints, by their index in the skin.
    pub joints: Vec<[u16; 4]>,
    /// Each vertex's weights, which sum to 1.
    pub weights: Vec<[f32; 4]>,
    /// In order of vertex.
    further: Vec<Influence>,
}

/// A joint that is not among a vertex's four strongest.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Influence {
    vertex: u32,
    joint: u16,
    /// Its share of the vertex. The four strongest divide what these leave.
    weight: f32,
    /// The vertex's [checksum](Skinning::checksum).
    beside: u32,
}

impl Skinning {
    /// What each joint past a vertex's fourth takes in memory.
    pub(crate) const BYTES_PER_FURTHER_JOINT: usize = size_of::<Influence>();

    /// One with no vertices yet.
    pub(crate) fn of(skin: usize) -> Self {
        Self { skin, ..Self::default() }
    }

    /// Every joint that moves a vertex, strongest first, with weights that sum to 1. An unknown vertex has none.
    ///
    /// A vertex whose `joints` or `weights` you have changed has only those four. [`Pruning::mesh`](crate::Pruning::mesh)
    /// renumbers them all.
    pub fn influences(&self, vertex: usize) -> impl Iterator<Item = (u16, f32)> + '_ {
        let start = self.further.partition_point(|each| (each.vertex as usize) < vertex);
        let further = self.further[start..].iter().take_while(move |each| each.vertex as usize == vertex);
        let further = further.filter(|each| self.still_counts(each));
        let left = 1.0 - further.clone().map(|each| each.weight).sum::<f32>();
        let joints = self.joints.get(vertex).into_iter().flatten();
        let weights = self.weights.get(vertex).into_iter().flatten();
        let strongest = joints.zip(weights).map(move |(&joint, &weight)| (joint, left * weight));
        strongest.chain(further.map(|each| (each.joint, each.weight))).filter(|&(_, weight)| weight != 0.0)
    }

    /// Adds a vertex with these joints and weights.
    pub(crate) fn push(&mut self, influences: &mut [(u16, f32)]) {
        influences.iter_mut().for_each(|(_, weight)| *weight = weight.max(0.0));
        influences.sort_by(|a, b| b.1.total_cmp(&a.1));
        let sum = |influences: &[(u16, f32)]| influences.iter().map(|(_, weight)| weight).sum::<f32>();
        let (vertex, whole) = (self.joints.len() as u32, sum(influences));

        let strongest = [0, 1, 2, 3].map(|rank| influences.get(rank).copied().unwrap_or_default());
        let total = sum(&strongest);
        let weights = if total > 0.0 { strongest.map(|(_, weight)| weight / total) } else { [1.0, 0.0, 0.0, 0.0] };
        // A joint without weight may be any number.
        self.joints.push([0, 1, 2, 3].map(|rank| if weights[rank] > 0.0 { strongest[rank].0 } else { 0 }));
        self.weights.push(weights);

        for &(joint, weight) in influences.iter().skip(4).filter(|(_, weight)| *weight > 0.0) {
            self.further.push(Influence { vertex, joint, weight: weight / whole, beside: self.checksum(vertex) });
        }
    }

    /// The same with other numbers for its joints. `new_joint` is given each one's number and weight.
    pub(crate) fn renumbered(&self, new_joint: impl Fn(u16, f32) -> Result<u16>) -> Result<Self> {
        let mut new = Self { further: Vec::new(), ..self.clone() };
        for (joint, &weight) in new.joints.as_flattened_mut().iter_mut().zip(self.weights.as_flattened()) {
            *joint = new_joint(*joint, weight)?;
        }
        for old in self.further() {
            let (joint, beside) = (new_joint(old.joint, old.weight)?, new.checksum(old.vertex));
            new.further.push(Influence { joint, beside, ..*old });
        }
        Ok(new)
    }

    /// Checks the public lists.
    pub(super) fn check_strongest(&self, rig: &Rig, vertices: usize) -> Result<()> {
        ensure!(
            self.joints.len() == vertices && self.weights.len() == vertices,
            Invalid,
            "the joints and weights are not one a vertex"
        );
        check_finite(self.weights.as_flattened())?;
        self.check_joints(rig, self.joints.as_flattened().iter().copied())
    }

    pub(super) fn check_further(&self, rig: &Rig) -> Result<()> {
        self.further().try_for_each(|each| check_finite(&[each.weight]))?;
        self.check_joints(rig, self.further().map(|each| each.joint))
    }

    fn check_joints(&self, rig: &Rig, mut joints: impl Iterator<Item = u16>) -> Result<()> {
        let skin = self.skin;
        let size = rig.skins().get(skin).ok_or_else(|| error!(NotFound, "the rig has no skin {skin}"))?.joints().len();
        match joints.find(|&joint| usize::from(joint) >= size) {
            Some(joint) => Err(error!(Invalid, "joint {joint} is out of bounds: skin {skin} has {size}")),
            None => Ok(()),
        }
    }

    fn further(&self) -> impl Iterator<Item = &Influence> {
        self.further.iter().filter(|each| self.still_counts(each))
    }

    fn still_counts(&self, influence: &Influence) -> bool {
        influence.beside == self.checksum(influence.vertex)
    }

    /// Of a vertex's four strongest joints and their weights, as far as it has them.
    fn checksum(&self, vertex: u32) -> u32 {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(self.joints.get(vertex as usize).map_or(&[], |joints| cast_slice(joints)));
        checksum.update(self.weights.get(vertex as usize).map_or(&[], |weights| cast_slice(weights)));
        checksum.finalize()
    }
}
