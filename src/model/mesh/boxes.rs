//! Boxes that hold a mesh in any pose.
//!
//! A skinned vertex is an average of where each of its joints alone would put it. So if each joint has a box, in its own
//! space, around all the vertices that it moves, any box around those boxes holds the mesh. A vertex that is morphed counts
//! as the box that it can be moved within.

use std::ops::RangeInclusive;

use glam::Vec3;

use super::Mesh;
use crate::error::{Place, Result, Within};
use crate::model::track::check_finite;
use crate::{Bounds, Clip, Node, Rig, Target, to_mat4};

impl Mesh {
    /// A box for each node that moves this mesh, in that node's space, for [`Rig::with_boxes`]. They hold every
    /// vertex in any pose, while each morph weight stays within `morph_weights`.
    ///
    /// A rig from a file has the boxes of that file's meshes already.
    ///
    /// # Errors
    /// If the mesh does not fit the rig, or its arrays do not fit each other.
    pub fn boxes(&self, rig: &Rig, morph_weights: RangeInclusive<f32>) -> Result<Vec<(usize, Bounds)>> {
        self.check(rig)?;
        check_finite(&[*morph_weights.start(), *morph_weights.end()]).within(|| Place::part("morph weights"))?;
        let mut boxes = NodeBoxes::new(rig);
        boxes.add(self, &morph_weights);
        Ok(boxes.into_list())
    }
}

impl Rig {
    /// Gives it boxes around meshes that are known to fit it, however these clips morph them.
    pub(crate) fn enclose(&mut self, meshes: &[Mesh], clips: &[Clip]) {
        let morph_weights = morph_weight_range(self, clips);
        let mut boxes = NodeBoxes::new(self);
        for mesh in meshes {
            boxes.add(mesh, &morph_weights);
        }
        for (node, bounds) in boxes.into_list() {
            // This fails only for vertices so far apart that their distance is no f32, and nothing can draw those.
            _ = self.add_box(node, bounds);
        }
    }
}

/// From 0 to 1, and as much further as the rest pose or a key goes.
fn morph_weight_range(rig: &Rig, clips: &[Clip]) -> RangeInclusive<f32> {
    let tracks = clips.iter().flat_map(Clip::tracks).filter(|track| matches!(track.target(), Target::Weights(_)));
    let keyed = tracks.flat_map(|track| (0..track.key_count()).flat_map(move |key| track.value(key)));
    let weights = keyed.chain(rig.nodes().iter().flat_map(Node::weights));
    let (least, most) = weights.fold((0.0, 1.0), |(least, most), &weight| (weight.min(least), weight.max(most)));
    least..=most
}

struct NodeBoxes<'a> {
    rig: &'a Rig,
    by_node: Vec<Option<Bounds>>,
}

impl<'a> NodeBoxes<'a> {
    fn new(rig: &'a Rig) -> Self {
        Self { rig, by_node: vec![None; rig.nodes().len()] }
    }

    fn add(&mut self, mesh: &Mesh, morph_weights: &RangeInclusive<f32>) {
        let middle = morph_weights.start().midpoint(*morph_weights.end());
        let spread = (morph_weights.end() - morph_weights.start()).abs() / 2.0;
        let morphs = Vec::from_iter(mesh.morphs.iter().filter(|morph| !morph.positions.is_empty()));
        for (vertex, &position) in mesh.positions.iter().enumerate() {
            let displacements = || morphs.iter().map(|morph| Vec3::from(morph.positions[vertex]));
            let centre = Vec3::from(position) + middle * displacements().sum::<Vec3>();
            let Some(skinning) = &mesh.skinning else {
                self.grow(mesh.node, centre, spread * displacements().map(Vec3::abs).sum::<Vec3>());
                continue;
            };
            let skin = &self.rig.skins()[skinning.skin];
            let weighted = skinning.influences(vertex).filter(|&(_, weight)| weight > 0.0);
            for joint in weighted.map(|(joint, _)| usize::from(joint)) {
                let bind = to_mat4(&skin.inverse_binds()[joint]);
                let half = spread * displacements().map(|each| bind.transform_vector3(each).abs()).sum::<Vec3>();
                self.grow(skin.joints()[joint], bind.transform_point3(centre), half);
            }
        }
    }

    fn grow(&mut self, node: usize, centre: Vec3, half: Vec3) {
        let bounds = Bounds::new((centre - half).into(), (centre + half).into());
        self.by_node[node] = Some(self.by_node[node].map_or(bounds, |earlier| earlier.union(bounds)));
    }

    fn into_list(self) -> Vec<(usize, Bounds)> {
        self.by_node.into_iter().enumerate().filter_map(|(node, bounds)| Some((node, bounds?))).collect()
    }
}
