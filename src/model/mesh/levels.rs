//! A mesh's levels of detail. Each is a further list of triangles over the mesh's own vertices, so one vertex buffer, with its
//! seams and morph targets, serves them all.

use super::Mesh;
use crate::Rig;
use crate::error::{Place, Result, Within, ensure};

/// Which of a mesh's lists of triangles is drawn. It goes by how many pixels the character's [size](crate::Character::size)
/// takes on the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MeshLevel {
    /// The mesh as it was modelled.
    #[default]
    Whole,
    /// Under 160 pixels. It has every joint.
    Near,
    /// Under 64 pixels, with the rig's level 1.
    Mid,
    /// Under 28 pixels, with the rig's level 2.
    Far,
    /// Under 12 pixels, with the rig's level 3.
    Distant,
}

impl MeshLevel {
    /// From the finest to the coarsest. Each one's index is what `as usize` gives.
    pub const ALL: [Self; 5] = [Self::Whole, Self::Near, Self::Mid, Self::Far, Self::Distant];

    /// The size on the screen under which it is drawn.
    pub fn pixels(self) -> f32 {
        [f32::INFINITY, 160.0, 64.0, 28.0, 12.0][self as usize]
    }

    /// The [level of the rig](Rig::with_levels) that goes with it.
    pub fn rig_level(self) -> usize {
        (self as usize).saturating_sub(1)
    }

    /// The finest that goes with a level of the rig.
    pub fn of_rig_level(level: usize) -> Self {
        Self::ALL.into_iter().find(|each| each.rig_level() == level).unwrap_or(Self::Distant)
    }
}

/// The triangles of each level after the whole mesh, where it has its own.
pub(crate) type Levels = [Option<Vec<[u32; 3]>>; MeshLevel::ALL.len() - 1];

impl Mesh {
    /// The triangles to draw at a level. One that it lacks has those of the level before.
    pub fn triangles_at(&self, level: MeshLevel) -> &[[u32; 3]] {
        self.levels[..level as usize].iter().flatten().next_back().unwrap_or(&self.triangles)
    }

    /// Gives it a level of your own, such as one that an artist made. That mesh's vertices go after its own.
    /// [Preparing](crate::Character::prepare) then makes no levels for it.
    ///
    /// # Errors
    /// If the level is the whole mesh, or the two differ in their skin, their attributes or their number of morph targets.
    pub fn with_level(mut self, level: MeshLevel, coarser: &Mesh) -> Result<Self> {
        ensure!(level != MeshLevel::Whole, OutOfRange, "the whole mesh is no further level");
        let triangles = self.append_vertices(coarser).within(|| Place::part(format_args!("level {level:?}")))?;
        self.levels[level as usize - 1] = Some(triangles);
        Ok(self)
    }

    /// The same mesh with no levels, so that [preparing](crate::Character::prepare) makes them again: after you have changed its
    /// triangles, or for further clips.
    #[must_use]
    pub fn without_levels(self) -> Self {
        Self { levels: Levels::default(), ..self }
    }

    /// One level as a mesh by itself: its triangles, only their vertices, and [stand-ins](Rig::stand_ins) for the joints that
    /// its level of the rig lacks. A shader draws that as it does any other mesh.
    ///
    /// # Errors
    /// If the mesh does not fit the rig, or its arrays do not fit each other.
    pub fn at_level(&self, rig: &Rig, level: MeshLevel) -> Result<Self> {
        self.check(rig)?;
        self.check_attributes()?;
        let mut mesh = self.with_only(self.triangles_at(level));
        if let Some(skinning) = &mut mesh.skinning {
            let (stand_ins, first) = (rig.stand_ins(), rig.joint_range(skinning.skin).start);
            let stand_in = |joint: u16| stand_ins[first + usize::from(joint)][level.rig_level()] - first as u16;
            *skinning = skinning.renumbered(|joint, _| Ok(stand_in(joint)))?;
        }
        Ok(mesh)
    }

    pub(crate) fn has_levels(&self) -> bool {
        self.levels.iter().any(Option::is_some)
    }

    /// Those of the whole mesh, and of each level that has its own.
    pub(crate) fn triangle_lists(&self) -> impl Iterator<Item = &Vec<[u32; 3]>> {
        [&self.triangles].into_iter().chain(self.levels.iter().flatten())
    }
}
