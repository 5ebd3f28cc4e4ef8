//! Preparing a character. Each step needs what the ones before it have made:
//!
//! 1. *Props*, the meshes that are rigid on a node, get sockets or joints, so that the outputs have their transforms.
//! 2. The rig gets boxes around the meshes, as far as any clip morphs them.
//! 3. It gets levels, which go by the boxes and keep the sockets, and then the meshes get theirs.
//! 4. It is pruned, which keeps the sockets too, and sorts the joints by their levels. Clips, meshes and masks go with it.
//! 5. The clips are compressed, on the nodes that are left.

use std::collections::BTreeSet;

use super::Character;
use crate::error::{Place, Result, Within};
use crate::mesh::Skinning;
use crate::{Clip, Compressed, Compression, Mask, Pruning, Rig, Skin};

/// What [`Character::prepare`] is to do. By default props get sockets, a rig and meshes without levels get automatic ones, and
/// nothing is pruned or compressed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Preparation {
    /// Whether a rig that has no levels of detail gets [automatic ones](Rig::with_automatic_levels). They also keep
    /// whatever joints the meshes would be seen to miss.
    pub adds_levels: bool,
    /// Whether meshes that have no [levels](crate::mesh::MeshLevel) get them.
    pub adds_mesh_levels: bool,
    /// Whether each rigid mesh becomes one that is skinned to a joint of its own, in one more skin, so that one shader draws
    /// every mesh. Otherwise its node becomes a socket, after those that the rig has.
    pub skins_props: bool,
    /// What to drop that the meshes and sockets do not need.
    pub prune: Prune,
    /// How to compress the clips. Any that is compressed already stays as it is.
    pub compression: Option<Compression>,
}

/// How much of a rig is [pruned](Pruning).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prune {
    /// Nothing, so every index stays.
    #[default]
    Nothing,
    /// The joints that move no vertex leave their skins. Nodes keep their indices.
    Joints,
    /// Those joints, and the nodes that carry no mesh, socket or root motion.
    Nodes,
}

impl Default for Preparation {
    fn default() -> Self {
        Self { adds_levels: true, adds_mesh_levels: true, skins_props: false, prune: Prune::Nothing, compression: None }
    }
}

impl Preparation {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Character {
    /// The character as a game ships it: with sockets for its props, boxes and levels of detail, and pruned and compressed if
    /// that is asked for. Its clips, meshes, masks, trees and machines keep their order.
    ///
    /// # Errors
    /// If a mesh, a mask or a clip does not fit the rig, or it is to be pruned and has no meshes.
    pub fn prepare(&self, preparation: &Preparation) -> Result<Self> {
        self.prepare_with_progress(preparation, |_, _| {})
    }

    /// The same, with a call for each clip as it has been compressed, given its index. With the `rayon` feature, those come
    /// from several threads.
    ///
    /// # Errors
    /// As for [`prepare`](Self::prepare).
    pub fn prepare_with_progress(
        &self,
        preparation: &Preparation,
        progress: impl Fn(usize, &Compressed) + Sync,
    ) -> Result<Self> {
        let mut character = self.checked()?;
        character =
            if preparation.skins_props { character.with_skinned_props() } else { character.with_prop_sockets() }?;
        character.rig.enclose(&character.meshes, &character.clips);
        let rig_needs_levels = preparation.adds_levels && character.rig.level_count() == 1;
        character.add_levels(rig_needs_levels, preparation.adds_mesh_levels)?;
        if preparation.prune != Prune::Nothing {
            let is_needed = character.needed_nodes(preparation.prune);
            character = character.pruned(&Pruning::for_meshes_and(&character.rig, &character.meshes, is_needed)?)?;
        }
        if let Some(compression) = preparation.compression {
            character.clips = compressed(compression, &character.rig, &character.clips, &progress)?;
        }
        Ok(character)
    }

    /// A copy whose clips have the rig's indices and know their roots, which a further skin could otherwise change.
    fn checked(&self) -> Result<Self> {
        for (index, mesh) in self.meshes.iter().enumerate() {
            mesh.check(&self.rig).and_then(|()| mesh.check_attributes()).within(|| Place::item("mesh", index))?;
        }
        for (index, (_, mask)) in self.masks.iter().enumerate() {
            mask.check(&self.rig).within(|| Place::item("mask", index))?;
        }
        let mut character = self.clone();
        for clip in &mut character.clips {
            *clip = clip.try_for_rig(&self.rig)?.into_owned();
            if clip.root_node.is_none() && clip.shared_root.is_none() {
                clip.shared_root = clip.root_in(&self.rig).map(|root| self.rig.reference_to(root));
            }
        }
        Ok(character)
    }

    pub(super) fn prop_nodes(&self) -> BTreeSet<usize> {
        self.meshes.iter().filter(|mesh| mesh.skinning.is_none()).map(|mesh| mesh.node).collect()
    }

    fn with_prop_sockets(mut self) -> Result<Self> {
        let mut sockets = self.rig.sockets().to_vec();
        sockets.extend(self.prop_nodes().into_iter().filter(|node| !self.rig.sockets().contains(node)));
        self.rig = self.rig.with_sockets(sockets)?;
        Ok(self)
    }

    fn with_skinned_props(mut self) -> Result<Self> {
        let (nodes, skin) = (Vec::from_iter(self.prop_nodes()), self.rig.skins().len());
        for mesh in self.meshes.iter_mut().filter(|mesh| mesh.skinning.is_none()) {
            let (joint, count) = (nodes.partition_point(|&node| node < mesh.node) as u16, mesh.positions.len());
            let (joints, weights) = (vec![[joint; 4]; count], vec![[1.0, 0.0, 0.0, 0.0]; count]);
            mesh.skinning = Some(Skinning { skin, joints, weights, further: Vec::new() });
        }
        if !nodes.is_empty() {
            self.rig = self.rig.with_skin(Skin::new(nodes))?;
        }
        Ok(self)
    }

    /// The nodes that pruning keeps though they may move no vertex. A mesh's own has the name that the artist gave it.
    fn needed_nodes(&self, prune: Prune) -> Vec<bool> {
        let mut is_needed = vec![prune == Prune::Joints; self.rig.nodes().len()];
        let roots = self.clips.iter().filter_map(|clip| clip.root_in(&self.rig));
        for node in self.meshes.iter().map(|mesh| mesh.node).chain(roots) {
            is_needed[node] = true;
        }
        is_needed
    }

    fn pruned(&self, pruning: &Pruning) -> Result<Self> {
        let mask = |(name, mask): &(String, Mask)| {
            let kept = mask.weights().iter().enumerate().filter(|&(node, _)| pruning.node(node).is_some());
            Ok((name.clone(), Mask::from_weights(kept.map(|(_, &weight)| weight).collect(), mask.unattached())?))
        };
        Ok(Self {
            name: self.name.clone(),
            rig: pruning.rig().clone(),
            clips: self.clips.iter().map(|clip| pruning.clip(clip)).collect::<Result<_>>()?,
            meshes: self.meshes.iter().map(|mesh| pruning.mesh(mesh)).collect::<Result<_>>()?,
            masks: self.masks.iter().map(mask).collect::<Result<_>>()?,
            trees: self.trees.clone(),
            machines: self.machines.clone(),
        })
    }
}

/// A clip with no tracks has nothing to compress, and a second compression would add to the error of the first.
fn compressed(
    compression: Compression,
    rig: &Rig,
    clips: &[Clip],
    progress: &(impl Fn(usize, &Compressed) + Sync),
) -> Result<Vec<Clip>> {
    let compress = |(index, clip): (usize, &Clip)| {
        if clip.tracks().is_empty() || clip.is_compressed() {
            return Ok(clip.clone());
        }
        let compressed = compression.compress(rig, clip)?;
        progress(index, &compressed);
        Ok(compressed.into_clip())
    };
    #[cfg(feature = "rayon")]
    let results: Vec<_> = {
        use rayon::prelude::*;
        clips.par_iter().enumerate().map(compress).collect()
    };
    #[cfg(not(feature = "rayon"))]
    let results = clips.iter().enumerate().map(compress);
    results.into_iter().collect()
}
