//! What files give: a rig, its clips, and whatever else is known of a character.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Fitting;
use super::convert::Conversion;
use super::names::nearest;
use crate::error::{Result, Within, error, quoted};
use crate::mesh::Mesh;
use crate::playback::{Blend, StateChart};
use crate::root::SharedRoots;
use crate::{
    Bounds, Character, Clip, Mask, Matrix3x4, NodeRef, Place, Preparation, Retargeting, Rig, Warning, WarningKind,
};

pub(super) const MOST_MASKS: usize = 4096;

/// A rig, the clips that go with it, and what was noticed while reading them.
#[derive(Clone, Debug, Default)]
pub struct Asset {
    pub(super) rig: Rig,
    pub(super) clips: Vec<Clip>,
    pub(super) warnings: Vec<Warning>,
    /// The rig with the properties of every clip so far, so that a further file binds only its own.
    pub(super) bound: Option<Rig>,
    pub(super) roots: SharedRoots,
    pub(super) retargetings: Vec<Retargeting>,
    pub(super) fittings: Vec<Fitting>,
    pub(super) meshes: Vec<Mesh>,
    pub(super) conversion: Conversion,
    pub(super) name: String,
    pub(super) masks: Vec<(String, Mask)>,
    pub(super) trees: Vec<(String, Blend)>,
    pub(super) machines: Vec<(String, StateChart)>,
    pub(super) preparation: Option<Preparation>,
    /// Each file that was read, with the clips that it brought.
    pub(super) files: Vec<(PathBuf, Range<usize>)>,
    /// Where the clips start of each file that is still being read. A document may drop earlier ones meanwhile.
    pub(super) starts_of_open_files: Vec<usize>,
}

/// Its clips [share a root](Clip::root_in).
impl From<Character> for Asset {
    fn from(Character { name, rig, clips, meshes, masks, trees, machines }: Character) -> Self {
        Self { name, meshes, masks, trees, machines, ..Self::new(rig, clips) }
    }
}

impl Asset {
    /// An asset made in code, for files to add to. Its clips [share a root](Clip::root_in).
    pub fn new(rig: Rig, clips: impl IntoIterator<Item = Clip>) -> Self {
        let mut asset = Self { rig, clips: clips.into_iter().collect(), ..Self::default() };
        asset.roots.share(&asset.rig, &mut asset.clips);
        asset
    }

    /// The rig, with [boxes](Rig::with_boxes) around the file's meshes. Node and skin indices are the file's own. A clip
    /// document's rig has no nodes.
    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    /// The clips, in the order of their files. One that [could not be read](Clip::fault) keeps its index, with no tracks.
    pub fn clips(&self) -> &[Clip] {
        &self.clips
    }

    /// For each later file that had clips, whether they were bound by name or retargeted, and why.
    pub fn fittings(&self) -> &[Fitting] {
        &self.fittings
    }

    /// How the joints were matched for each file that was retargeted.
    pub fn retargetings(&self) -> &[Retargeting] {
        &self.retargetings
    }

    /// Adds a [mirrored](Clip::mirrored) copy of a clip, with " mirrored" after its name.
    ///
    /// # Errors
    /// If there is no such clip, or the rig has no left and right.
    pub fn add_mirrored(&mut self, clip: usize) -> Result<()> {
        let clip = self.clip_at(clip)?;
        self.clips.push(clip.mirrored(&self.rig)?.with_name(format!("{} mirrored", clip.name())));
        Ok(())
    }

    /// What the files got wrong without it being an error, and what binding their clips to the rig noticed.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The meshes of a character's document or a pack, or of another first file if it was read
    /// [with them](super::Loader::with_meshes).
    pub fn meshes(&self) -> &[Mesh] {
        &self.meshes
    }

    /// The turn and the scale by which its first file was [converted](super::Loader::with_up). If you read that file's meshes
    /// yourself, multiply the rigid ones by it.
    pub fn conversion(&self) -> Matrix3x4 {
        self.conversion.matrix()
    }

    /// The name that a document or a pack gives it, or else its first file's without the extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The masks of its documents and packs, with their names.
    pub fn masks(&self) -> &[(String, Mask)] {
        &self.masks
    }

    /// Their blend trees, with their names. The ids in them are indices into its clips and masks.
    pub fn trees(&self) -> &[(String, Blend)] {
        &self.trees
    }

    /// Their state machines, with their names. The ids in them are likewise.
    pub fn machines(&self) -> &[(String, StateChart)] {
        &self.machines
    }

    /// The indices of the clips that its trees and machines play, in order.
    pub(super) fn played_clips(&self) -> Result<Vec<usize>> {
        let ids =
            self.trees.iter().map(|(_, tree)| tree.ids()).chain(self.machines.iter().map(|(_, chart)| chart.ids()));
        let ids = ids.collect::<Result<Vec<_>>>()?;
        let mut indices = Vec::from_iter(ids.into_iter().flat_map(|(clips, _)| clips).map(|clip| clip.index()));
        indices.sort_unstable();
        Ok(indices)
    }

    /// The path of each file that it was read from, with those that a document named. Buffers and images are not listed.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.files.iter().map(|(path, _)| path.as_path())
    }

    /// How it is to be prepared, if a document has described it.
    pub fn preparation(&self) -> Option<Preparation> {
        self.preparation
    }

    /// A copy of all that a game needs of it, as the files gave that.
    pub fn character(&self) -> Character {
        let Self { name, rig, clips, meshes, masks, trees, machines, .. } = self;
        Character {
            name: name.clone(),
            rig: rig.clone(),
            clips: clips.clone(),
            meshes: meshes.clone(),
            masks: masks.clone(),
            trees: trees.clone(),
            machines: machines.clone(),
        }
    }

    /// Its character, [prepared](Character::prepare) as its document says, or else by the defaults.
    ///
    /// # Errors
    /// As for that call.
    pub fn prepare(&self) -> Result<Character> {
        self.character().prepare(&self.preparation.unwrap_or_default())
    }

    /// Has `read` add a file, and notes that it did. Its errors and warnings get `shown` as their place.
    pub(super) fn reading<T>(
        &mut self,
        shown: &Path,
        path: PathBuf,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let first_warning = self.warnings.len();
        self.starts_of_open_files.push(self.clips.len());
        let result = read(self).within(|| Place::File(shown.into()));
        // A model's asset has taken the place of this one, and starts with its clips.
        let first_clip = self.starts_of_open_files.pop().unwrap_or(0);
        let result = result?;
        self.note_file(shown, path, first_clip, first_warning);
        Ok(result)
    }

    /// Notes that the clips and warnings from these on came from a file.
    pub(super) fn note_file(&mut self, shown: &Path, path: PathBuf, first_clip: usize, first_warning: usize) {
        for warning in self.warnings.iter_mut().skip(first_warning) {
            *warning = warning.clone().within(Place::File(shown.into()));
        }
        self.files.push((path, first_clip..self.clips.len()));
    }

    /// A node that a person has named, with a suggestion if there is none.
    pub(super) fn find_node(&self, node: NodeRef) -> Result<usize> {
        self.rig.find(node.clone()).map_err(|missing| {
            let NodeRef::Name(name) = &node else { return missing };
            let near = nearest(name, self.rig.nodes().iter().map(|node| node.name()));
            near.map_or(missing, |near| {
                error!(UnknownNode, "the rig has no node {node}; did you mean {}?", quoted(near))
            })
        })
    }

    /// Gives the rig the boxes of the meshes.
    pub(super) fn enclose_meshes(&mut self) -> Result<()> {
        self.rig.enclose(&self.meshes, &self.clips);
        let lacks_a_mesh =
            |warning: &Warning| matches!(warning.kind(), WarningKind::FaultyMesh | WarningKind::OutsideAssetRoot);
        if self.warnings.iter().any(lacks_a_mesh) && self.rig.has_boxes() {
            // Any node may move that mesh, so each must count as it does in a bare skeleton.
            for node in 0..self.rig.nodes().len() {
                self.rig.add_box(node, Bounds::default())?;
            }
        }
        Ok(())
    }
}
