//! A character's meshes, merged and laid out for drawing at any level of detail.

use std::ops::Range;

use super::Character;
use crate::error::{Place, Result, Within};
use crate::mesh::{Mesh, MeshLevel, Skinning};

/// What culling must know of a character: how large it is, and where each level of each mesh lies in your buffers.
///
/// ```
/// use throng::{Character, Preparation, mannequin};
///
/// let mut character = Character::new("mannequin", mannequin::rig());
/// (character.clips, character.meshes) = (mannequin::clips(), mannequin::meshes());
/// let (drawable, meshes) = character.prepare(&Preparation::new())?.drawable()?;
/// assert_eq!(drawable.mesh_count(), meshes.len());
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Drawable {
    pub(crate) size: f32,
    /// Each one's indices at each level, and the number that is added to them.
    pub(crate) meshes: Vec<([Range<u32>; MeshLevel::ALL.len()], i32)>,
}

impl Drawable {
    /// One with no meshes yet, for buffers that you lay out yourself. `size` is its [character's](Character::size).
    pub fn new(size: f32) -> Self {
        Self { size, meshes: Vec::new() }
    }

    /// Adds a mesh, with its range of your index buffer at each level, and the base vertex of its draws.
    #[must_use]
    pub fn with_mesh(mut self, indices: [Range<u32>; MeshLevel::ALL.len()], base_vertex: i32) -> Self {
        self.meshes.push((indices, base_vertex));
        self
    }

    /// How many meshes it has.
    pub fn mesh_count(&self) -> usize {
        self.meshes.len()
    }
}

impl Character {
    /// Its meshes as they are best drawn, and where their levels lie. Upload each one's vertices and triangles as they are, to
    /// buffers of its own.
    ///
    /// Meshes of one material are merged, and [`Mesh::parts`] tells them apart. Props join in if they are
    /// [skinned](super::Preparation::skins_props). Those that differ in their morph targets or in what hides them stay apart.
    /// Each merged mesh has all its [levels](Mesh::at_level) one after another, so one shader draws them all. Its joints count
    /// from the start of the palette, whichever skin they are in, so it is for drawing and not for a pack.
    ///
    /// # Errors
    /// If a mesh does not fit the rig, or its arrays do not fit each other.
    pub fn drawable(&self) -> Result<(Drawable, Vec<Mesh>)> {
        let (mut drawable, mut meshes) = (Drawable::new(self.size()?), Vec::new());
        for group in self.meshes_by_state()? {
            let mut last = self.merged(&group, MeshLevel::Whole)?;
            let mut stacked = last.clone();
            let index_count = |mesh: &Mesh| 3 * mesh.triangles.len() as u32;
            let mut ranges = MeshLevel::ALL.map(|_| 0..index_count(&stacked));
            for level in MeshLevel::ALL.into_iter().skip(1) {
                let (next, start) = (self.merged(&group, level)?, index_count(&stacked));
                // A level that is the same as the one before shares its range.
                if next != last {
                    stacked.append(&next)?;
                    ranges[level as usize..].fill(start..index_count(&stacked));
                    last = next;
                }
            }
            drawable = drawable.with_mesh(ranges, 0);
            meshes.push(stacked);
        }
        Ok((drawable, meshes))
    }

    /// The indices of the meshes that can be drawn together, in order of each group's first.
    fn meshes_by_state(&self) -> Result<Vec<Vec<usize>>> {
        let mut groups = Vec::<(_, Vec<usize>)>::new();
        for (index, mesh) in self.meshes.iter().enumerate().filter(|(_, mesh)| !mesh.triangles.is_empty()) {
            mesh.check_attributes().within(|| Place::item("mesh", index))?;
            let state = mesh.drawing_state();
            match groups.iter_mut().find(|(other, _)| *other == state) {
                Some((_, group)) => group.push(index),
                None => groups.push((state, vec![index])),
            }
        }
        Ok(groups.into_iter().map(|(_, group)| group).collect())
    }

    /// One level of some meshes as one mesh.
    fn merged(&self, group: &[usize], level: MeshLevel) -> Result<Mesh> {
        let part = |index: usize| {
            let mut part = self.meshes[index].at_level(&self.rig, level)?;
            part.parts = vec![index as u32; part.positions.len()];
            if let Some(skinning) = &mut part.skinning {
                let first = self.rig.joint_range(skinning.skin).start as u16;
                *skinning = Skinning { skin: 0, ..skinning.renumbered(|joint, _| Ok(first + joint))? };
            }
            Ok(part)
        };
        let mut merged: Mesh = part(group[0])?;
        group[1..].iter().try_for_each(|&index| merged.append(&part(index)?))?;
        Ok(merged)
    }
}
