//! Making a character's levels of detail, each held to an error in pixels.
//!
//! A level *strays* where a point of it is further than a limit from the whole character's surface in the same pose, or the
//! other way round. That is measured in the [poses](poses) that bend each joint most, one *part* at a time. A part is the meshes
//! of one node, which a game may hide without the others, so no part counts on another to cover for it.
//!
//! The rig's levels come first. They start as the [automatic ones](Rig::with_automatic_levels), and get back each joint whose
//! loss makes a vertex stray. Then each part is simplified, with as much error as leaves most of its silhouette. For as long as it strays, it is simplified again with the vertices
//! there pinned, then with regard to its joints, and with less error allowed. The nearer levels keep its [borders](borders) with other meshes. Last, its [seams](seams) are mended.

mod borders;
mod part;
mod poses;
mod probes;
mod seams;
mod simplify;
mod surface;

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3A;

use self::part::Part;
use self::poses::Pose;
use super::Character;
use crate::Rig;
use crate::error::{Place, Result, Within};
use crate::mesh::{Mesh, MeshLevel};

/// A character with more would take minutes to simplify.
const MOST_TRIANGLES: usize = 1 << 20;

impl Character {
    /// The longest side of the box around its meshes at rest. [Mesh levels](MeshLevel) go by how many pixels this takes.
    ///
    /// # Errors
    /// If a mesh does not fit the rig.
    pub fn size(&self) -> Result<f32> {
        let (rest, mut min, mut max) = (Pose::at_rest(&self.rig), Vec3A::MAX, Vec3A::MIN);
        for (index, mesh) in self.meshes.iter().enumerate() {
            mesh.check(&self.rig).within(|| Place::item("mesh", index))?;
            for point in rest.vertices(&self.rig, mesh) {
                (min, max) = (min.min(point), max.max(point));
            }
        }
        Ok((max - min).max_element().clamp(0.0, f32::MAX))
    }

    /// Gives the rig its levels if `for_rig`, and the meshes theirs if `for_meshes`. Its clips must have the rig's indices.
    pub(super) fn add_levels(&mut self, for_rig: bool, for_meshes: bool) -> Result<()> {
        if for_rig {
            self.rig = self.rig.clone().with_automatic_levels(&self.clips)?;
        }
        let triangles: usize = self.meshes.iter().map(|mesh| mesh.triangles.len()).sum();
        let for_meshes = for_meshes && triangles <= MOST_TRIANGLES && !self.meshes.iter().all(Mesh::has_levels);
        let size = if for_rig || for_meshes { self.size()? } else { 0.0 };
        if size == 0.0 {
            return Ok(());
        }
        let (poses, groups) = (poses::extremes(self), self.meshes_by_node());
        let part =
            |indices: &Vec<usize>| Part::new(&self.rig, indices.iter().map(|&index| &self.meshes[index]), &poses, size);
        let parts = Vec::from_iter(groups.iter().map(part));
        if for_rig {
            self.rig = with_missed_nodes(self.rig.clone(), &parts)?;
        }
        if !for_meshes {
            return Ok(());
        }

        let borders =
            borders::shared(self.meshes.iter().map(|mesh| (mesh, poses[0].vertices(&self.rig, mesh).collect())));
        // In the far levels they would take most of the triangles.
        let borders = MeshLevel::ALL.map(|level| match level {
            MeshLevel::Near | MeshLevel::Mid => borders::thinned(&borders, size / level.pixels()),
            _ => Default::default(),
        });
        let mut made = Vec::new();
        for (indices, part) in groups.iter().zip(&parts) {
            if !indices.iter().any(|&index| self.meshes[index].has_levels()) {
                let levels = part.simplified(&self.rig, &borders, for_rig);
                made.extend(indices.iter().copied().zip(levels));
            }
        }
        for (index, levels) in made {
            self.meshes[index].levels = levels;
            seams::mend(&mut self.meshes[index]);
        }
        Ok(())
    }

    /// The indices of each part's meshes.
    fn meshes_by_node(&self) -> Vec<Vec<usize>> {
        let mut by_node = BTreeMap::<usize, Vec<usize>>::new();
        for (index, mesh) in self.meshes.iter().enumerate().filter(|(_, mesh)| !mesh.triangles.is_empty()) {
            by_node.entry(mesh.node).or_default().push(index);
        }
        by_node.into_values().collect()
    }
}

/// The rig with as many more nodes in each level as keep the parts from straying.
fn with_missed_nodes(mut rig: Rig, parts: &[Part]) -> Result<Rig> {
    /// Each round gives a limb one more joint. After this many, all that is below a missed node is kept.
    const CAREFUL_ROUNDS: usize = 6;
    // A level has all that a coarser one has, so what the last gets back need not be found again.
    for level in [MeshLevel::Distant, MeshLevel::Far, MeshLevel::Mid] {
        for round in 0.. {
            let mut missed = BTreeSet::from_iter(parts.iter().flat_map(|part| part.missed_nodes(&rig, level)));
            if missed.is_empty() {
                break;
            }
            for &node in rig.order().iter().filter(|_| round >= CAREFUL_ROUNDS) {
                if rig.nodes()[node].parent().is_some_and(|parent| missed.contains(&parent)) {
                    missed.insert(node);
                }
            }
            let nodes_of = |each: usize| {
                let is_kept = |&node: &usize| {
                    rig.is_in_level(node, each) || (each == level.rig_level() && missed.contains(&node))
                };
                Vec::from_iter((0..rig.nodes().len()).filter(is_kept))
            };
            let levels = Vec::from_iter((1..Rig::MAX_LEVELS).map(nodes_of));
            rig = rig.with_levels(levels)?;
        }
    }
    Ok(rig)
}
