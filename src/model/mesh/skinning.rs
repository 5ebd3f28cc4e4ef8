//! Which joints move each vertex.

use crate::Rig;
use crate::error::{Result, ensure, error};
use crate::model::track::check_finite;

/// The four strongest joints of each vertex, which is what most renderers draw with, and a list of any others.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Skinning {
    /// The skin. Add the start of its [range](Rig::joint_range) to a joint to index the palette.
    pub skin: usize,
    /// Each vertex's joints, by their index in the skin.
    pub joints: Vec<[u16; 4]>,
    /// Each vertex's weights, which sum to 1.
    pub weights: Vec<[f32; 4]>,
    /// The joints past each vertex's fourth, in order of vertex.
    pub further: Vec<Influence>,
}

/// A joint that is not among a vertex's four strongest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Influence {
    /// The vertex.
    pub vertex: u32,
    /// The joint, by its index in the skin.
    pub joint: u16,
    /// Its share of the vertex. The four strongest divide what these leave.
    pub weight: f32,
}

impl Skinning {
    /// What each joint past a vertex's fourth takes in memory.
    #[cfg(feature = "import")]
    pub(crate) const BYTES_PER_FURTHER_JOINT: usize = size_of::<Influence>();

    /// One with no vertices yet.
    #[cfg(feature = "import")]
    pub(crate) fn of(skin: usize) -> Self {
        Self { skin, ..Self::default() }
    }

    /// Every joint that moves a vertex, strongest first, with weights that sum to 1. An unknown vertex has none.
    pub fn influences(&self, vertex: usize) -> impl Iterator<Item = (u16, f32)> + '_ {
        let start = self.further.partition_point(|each| (each.vertex as usize) < vertex);
        let further = self.further[start..].iter().take_while(move |each| each.vertex as usize == vertex);
        let left = 1.0 - further.clone().map(|each| each.weight).sum::<f32>();
        let joints = self.joints.get(vertex).into_iter().flatten();
        let weights = self.weights.get(vertex).into_iter().flatten();
        let strongest = joints.zip(weights).map(move |(&joint, &weight)| (joint, left * weight));
        strongest.chain(further.map(|each| (each.joint, each.weight))).filter(|&(_, weight)| weight != 0.0)
    }

    /// Adds a vertex with these joints and weights.
    #[cfg(feature = "import")]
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
            self.further.push(Influence { vertex, joint, weight: weight / whole });
        }
    }

    /// The same with other numbers for its joints. `new_joint` is given each one's number and weight.
    pub(crate) fn renumbered(&self, new_joint: impl Fn(u16, f32) -> Result<u16>) -> Result<Self> {
        let mut new = self.clone();
        for (joint, &weight) in new.joints.as_flattened_mut().iter_mut().zip(self.weights.as_flattened()) {
            *joint = new_joint(*joint, weight)?;
        }
        for influence in &mut new.further {
            influence.joint = new_joint(influence.joint, influence.weight)?;
        }
        Ok(new)
    }

    pub(super) fn check(&self, rig: &Rig, vertices: usize) -> Result<()> {
        let is_per_vertex = self.joints.len() == vertices && self.weights.len() == vertices;
        ensure!(is_per_vertex, CountMismatch, "the joints and weights are not one per vertex");
        check_finite(self.weights.as_flattened())?;

        let mut earliest = 0;
        for &Influence { vertex, weight, .. } in &self.further {
            let is_in_order = (earliest..vertices).contains(&(vertex as usize));
            ensure!(is_in_order, OutOfRange, "a further joint's vertex {vertex} is out of order or out of bounds");
            check_finite(&[weight])?;
            earliest = vertex as usize;
        }

        let skin = self.skin;
        let size =
            rig.skins().get(skin).ok_or_else(|| error!(UnknownNode, "the rig has no skin {skin}"))?.joints().len();
        let further = self.further.iter().map(|influence| &influence.joint);
        for &joint in self.joints.as_flattened().iter().chain(further) {
            ensure!(usize::from(joint) < size, OutOfRange, "joint {joint} is out of bounds: skin {skin} has {size}");
        }
        Ok(())
    }
}
