//! What files give: a rig and its clips.

use super::Fitting;
use crate::error::{Result, error};
use crate::root::SharedRoots;
use crate::{Clip, Retargeting, Rig, Warning};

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
    pub(super) meshes: Vec<crate::mesh::Mesh>,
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

    /// The first clip with this name.
    ///
    /// # Errors
    /// If it is [faulty](Clip::fault), or there is none. The message then lists those that there are.
    pub fn clip(&self, name: &str) -> Result<&Clip> {
        Ok(&self.clips[self.clip_index(name)?])
    }

    /// The index of the first clip with this name.
    ///
    /// # Errors
    /// If it is [faulty](Clip::fault), or there is none. The message then lists those that there are.
    pub fn clip_index(&self, name: &str) -> Result<usize> {
        let index = self
            .clips
            .iter()
            .position(|clip| clip.name() == name)
            .ok_or_else(|| self.no_clip(format_args!("{name:?}")))?;
        self.clip_at(index).map(|_| index)
    }

    /// The clip at an index.
    ///
    /// # Errors
    /// If it is [faulty](Clip::fault), or there is none. The message then lists those that there are.
    pub fn clip_at(&self, index: usize) -> Result<&Clip> {
        let clip = self.clips.get(index).ok_or_else(|| self.no_clip(index))?;
        match clip.fault() {
            Some(fault) => Err(fault.as_faulty_clip()),
            None => Ok(clip),
        }
    }

    fn no_clip(&self, wanted: impl std::fmt::Display) -> crate::Error {
        const LISTED: usize = 200;
        let names =
            self.clips.iter().take(LISTED).enumerate().map(|(index, clip)| format!("{index} {:?}", clip.name()));
        let names = names.collect::<Vec<_>>().join(", ");
        match self.clips.len() {
            0 => error!(UnknownClip, "there is no clip {wanted}; there are no clips"),
            1..=LISTED => error!(UnknownClip, "there is no clip {wanted}; the clips are {names}"),
            count => error!(UnknownClip, "there is no clip {wanted}; the first of {count} are {names}"),
        }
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

    /// The meshes of the first file, if it was read [with them](super::Loader::with_meshes).
    pub fn meshes(&self) -> &[crate::mesh::Mesh] {
        &self.meshes
    }
}
