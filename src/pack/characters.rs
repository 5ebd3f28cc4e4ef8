//! Whole characters in a pack: their names, meshes and blend trees.

use std::collections::HashSet;

use super::machines::machine_place;
use super::{MOST_TREES, Pack};
use crate::bytes::{Reader, Writer};
use crate::error::{Result, Within, ensure, error, quoted};
use crate::mesh::Mesh;
use crate::playback::Blend;
use crate::{Character, ClipId, MaskId, Place, RigId};

impl Pack {
    /// Adds all of a character, as it is. [Prepare](Character::prepare) it first for levels, pruning or compression. Images that
    /// the pack has already are stored once.
    ///
    /// # Errors
    /// If a part of it does not fit its rig, a tree cannot be played, or the pack would pass its limits. It is then unchanged.
    pub fn add_character(&mut self, character: &Character) -> Result<RigId> {
        // Clips share their keys with their copies, and meshes are shared whole, so this copy is cheap.
        let mut pack = self.clone();
        let rig = pack.add_rig(&character.rig)?;
        pack.names[rig.index()] = character.name.clone();
        pack.set_meshes(rig, &character.meshes)?;
        let clips = character.clips.iter().map(|clip| pack.add_clip(rig, clip)).collect::<Result<Vec<_>>>()?;
        let masks =
            character.masks.iter().map(|(name, mask)| pack.add_mask(rig, name, mask)).collect::<Result<Vec<_>>>()?;
        for (name, tree) in &character.trees {
            pack.add_tree(rig, name, &tree.with_ids(&clips, &masks).within(|| tree_place(name))?)?;
        }
        for (name, chart) in &character.machines {
            pack.add_machine(rig, name, &chart.with_ids(&clips, &masks).within(|| machine_place(name))?)?;
        }
        *self = pack;
        Ok(rig)
    }

    pub(super) fn set_meshes(&mut self, id: RigId, meshes: &[Mesh]) -> Result<()> {
        let (rig, mut meshes, mut images) = (&self.rigs[id.index()], meshes.to_vec(), HashSet::new());
        for (index, mesh) in meshes.iter_mut().enumerate() {
            mesh.visibility = mesh.visibility.iter().map(|target| rig.canonical(target)).collect();
            mesh.check_whole(rig).within(|| Place::item("mesh", index))?;
            self.budget.decode(1, mesh.size_in_bytes())?;
            for image in mesh.images().filter(|image| images.insert(image.as_ptr())) {
                self.budget.image(image.len())?;
            }
        }
        self.meshes[id.index()] = meshes.into();
        Ok(())
    }

    /// All that it has for one rig.
    ///
    /// # Errors
    /// If there is no such rig.
    pub fn character(&self, rig: RigId) -> Result<Character> {
        let mut character = Character::new(self.rig_name(rig)?, self.rig(rig)?.clone());
        character.meshes = self.meshes(rig)?.into();
        // For each of the pack's, how many of this rig's come before it.
        let (mut clips, mut masks) = (Vec::new(), Vec::new());
        for (owner, clip) in self.clips() {
            clips.push(ClipId(character.clips.len() as u32));
            character.clips.extend((owner == rig).then(|| clip.clone()));
        }
        for (owner, name, mask) in self.masks() {
            masks.push(MaskId(character.masks.len() as u32));
            character.masks.extend((owner == rig).then(|| (name.into(), mask.clone())));
        }
        for (_, name, tree) in self.trees().filter(|&(owner, ..)| owner == rig) {
            character.trees.push((name.into(), tree.with_ids(&clips, &masks)?));
        }
        for (_, name, chart) in self.machines().filter(|&(owner, ..)| owner == rig) {
            character.machines.push((name.into(), chart.with_ids(&clips, &masks)?));
        }
        Ok(character)
    }

    /// The rig of the character with this name.
    ///
    /// # Errors
    /// If there is none, or there are several. The message lists the names.
    pub fn find_rig(&self, name: &str) -> Result<RigId> {
        const LISTED: usize = 100;
        let mut found = (0..self.names.len()).filter(|&rig| self.names[rig] == name);
        let names = || Vec::from_iter(self.names.iter().take(LISTED).map(|name| quoted(name))).join(", ");
        let rig = found
            .next()
            .ok_or_else(|| error!(UnknownRig, "no rig is named {}; the names are [{}]", quoted(name), names()))?;
        ensure!(found.next().is_none(), AmbiguousName, "several rigs are named {}", quoted(name));
        Ok(RigId(rig as u32))
    }

    /// The name of a rig's character. It is empty if the rig was added by itself, or the file is of version 1.
    ///
    /// # Errors
    /// If there is no such rig.
    pub fn rig_name(&self, rig: RigId) -> Result<&str> {
        self.rig(rig).map(|_| self.names[rig.index()].as_str())
    }

    /// A rig's meshes, if they were packed.
    ///
    /// # Errors
    /// If there is no such rig.
    pub fn meshes(&self, rig: RigId) -> Result<&[Mesh]> {
        self.rig(rig).map(|_| &*self.meshes[rig.index()])
    }

    /// Adds a blend tree of a rig's clips and masks, with a name to [find](Self::find_tree) it by.
    ///
    /// # Errors
    /// If the rig has a tree of that name, an id is not one of that rig's, or the tree [cannot be
    /// played](crate::playback::BlendTree::new).
    pub fn add_tree(&mut self, rig: RigId, name: impl Into<String>, tree: &Blend) -> Result<()> {
        let name = name.into();
        ensure!(self.trees.len() < MOST_TREES, Limit, "a pack may have {MOST_TREES} trees");
        ensure!(self.find_tree(rig, &name).is_err(), Duplicate at Place::Rig(rig.0), "it has a tree named {} already", quoted(&name));
        tree.ids().and_then(|ids| self.check_ids(rig, ids)).within(|| tree_place(&name))?;
        let clips = Vec::from_iter(self.clips().map(|(_, clip)| clip));
        let masks = Vec::from_iter(self.masks().map(|(.., mask)| mask));
        tree.check_plays(self.rig(rig)?, &clips, &masks).within(|| tree_place(&name))?;

        let mut written = Writer::default();
        tree.write(&mut written);
        // Whatever is written must open.
        Blend::read(&mut Reader(&written.0)).map(drop).within(|| tree_place(&name))?;
        self.budget.tree(written.0.len())?;
        self.trees.push((rig, name, tree.clone()));
        Ok(())
    }

    pub(super) fn check_ids(&self, rig: RigId, (clips, masks): (Vec<ClipId>, Vec<MaskId>)) -> Result<()> {
        for clip in clips {
            let owner = self.clips.get(clip.index()).map(|(owner, _)| *owner);
            ensure!(owner == Some(rig), UnknownClip, "rig {} has no clip {}", rig.0, clip.0);
        }
        for mask in masks {
            let owner = self.masks.get(mask.index()).map(|(owner, ..)| *owner);
            ensure!(owner == Some(rig), UnknownMask, "rig {} has no mask {}", rig.0, mask.0);
        }
        Ok(())
    }

    /// Its blend trees, with the rig and the name of each.
    pub fn trees(&self) -> impl ExactSizeIterator<Item = (RigId, &str, &Blend)> {
        self.trees.iter().map(|(rig, name, tree)| (*rig, name.as_str(), tree))
    }

    /// A rig's blend tree with this name, to give to [`BlendTree::new`](crate::playback::BlendTree::new) with the pack's
    /// [bank](Self::bank).
    ///
    /// # Errors
    /// If there is none.
    pub fn find_tree(&self, rig: RigId, name: &str) -> Result<Blend> {
        let found = self.trees().find(|&(owner, own, _)| owner == rig && own == name);
        let missing = || error!(UnknownTree at Place::Rig(rig.0), "it has no tree named {}", quoted(name));
        found.map(|(.., tree)| tree.clone()).ok_or_else(missing)
    }
}

fn tree_place(name: &str) -> Place {
    Place::part(format_args!("tree {}", quoted(name)))
}
