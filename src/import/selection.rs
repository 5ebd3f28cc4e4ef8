//! Finding an asset's clips and meshes by their names, and leaving some out.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Asset;
use super::names::{matches, nearest};
use crate::error::{Result, error, quoted};
use crate::mesh::Mesh;
use crate::{Clip, ClipId, Error, MaskId, Rig};

impl Asset {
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
        let index = self.clips.iter().position(|clip| clip.name() == name).ok_or_else(|| self.no_clip_named(name))?;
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

    /// The indices of the clips that a pattern finds, in order. A clip's whole name finds the first that has it. Otherwise `*`
    /// stands for any text, and `FILE:` in front looks only in the [file](Self::files) with that name or path. Those ways find
    /// no faulty clip.
    ///
    /// # Errors
    /// If it finds none, or names one that is faulty.
    pub fn find_clips(&self, pattern: &str) -> Result<Vec<usize>> {
        if self.clips.iter().any(|clip| clip.name() == pattern) {
            return self.clip_index(pattern).map(|index| vec![index]);
        }
        let matching = |range: Range<usize>, pattern: &str| {
            Vec::from_iter(
                range
                    .filter(|&index| self.clips[index].fault().is_none() && matches(pattern, self.clips[index].name())),
            )
        };
        let mut found = BTreeSet::from_iter(matching(0..self.clips.len(), pattern));
        for (path, range) in &self.files {
            let names_the_file = |&(colon, _): &(usize, &str)| path.ends_with(&pattern[..colon]) && colon > 0;
            if let Some((colon, _)) = pattern.match_indices(':').take(MOST_COLONS).find(names_the_file) {
                found.extend(matching(range.clone(), &pattern[colon + 1..]));
            }
        }
        if found.is_empty() { Err(self.no_clip_named(pattern)) } else { Ok(found.into_iter().collect()) }
    }

    fn no_clip_named(&self, name: &str) -> Error {
        match nearest(name, self.clips.iter().map(Clip::name)) {
            Some(near) => self.no_clip(format_args!("{} (did you mean {}?)", quoted(name), quoted(near))),
            None => self.no_clip(quoted(name)),
        }
    }

    fn no_clip(&self, wanted: impl std::fmt::Display) -> Error {
        const LISTED: usize = 200;
        let names =
            self.clips.iter().take(LISTED).enumerate().map(|(index, clip)| format!("{index} {}", quoted(clip.name())));
        let names = names.collect::<Vec<_>>().join(", ");
        match self.clips.len() {
            0 => error!(UnknownClip, "there is no clip {wanted}; there are no clips"),
            1..=LISTED => error!(UnknownClip, "there is no clip {wanted}; the clips are {names}"),
            count => error!(UnknownClip, "there is no clip {wanted}; the first of {count} are {names}"),
        }
    }

    /// Keeps the clips at these indices, each once and in this order, and after them any others that a tree or a machine plays.
    ///
    /// # Errors
    /// If there is no clip at one of them. The asset is then unchanged.
    pub fn keep_clips(&mut self, indices: &[usize]) -> Result<()> {
        let mut wanted = indices.to_vec();
        wanted.extend(self.played_clips()?);
        let (mut new_indices, mut clips) = (vec![None; self.clips.len()], Vec::new());
        for index in wanted {
            if new_indices.get(index).ok_or_else(|| self.no_clip(index))?.is_none() {
                new_indices[index] = Some(clips.len());
                clips.push(self.clips[index].clone());
            }
        }
        let ids = Vec::from_iter(new_indices.iter().map(|index| ClipId(index.unwrap_or_default() as u32)));
        let masks = Vec::from_iter((0..self.masks.len() as u32).map(MaskId));
        let trees = self.trees.iter().map(|(name, tree)| Ok((name.clone(), tree.with_ids(&ids, &masks)?)));
        let machines = self.machines.iter().map(|(name, chart)| Ok((name.clone(), chart.with_ids(&ids, &masks)?)));
        (self.trees, self.machines) = (trees.collect::<Result<_>>()?, machines.collect::<Result<_>>()?);
        self.clips = clips;

        for start in &mut self.starts_of_open_files {
            *start = new_indices[..*start].iter().flatten().count();
        }
        // A file whose clips no longer lie together is forgotten as their source.
        let renumbered = |range: &Range<usize>| {
            let kept = BTreeSet::from_iter(new_indices[range.clone()].iter().flatten().copied());
            let span = kept.first().zip(kept.last()).map_or(0..0, |(&first, &last)| first..last + 1);
            if span.len() == kept.len() { span } else { 0..0 }
        };
        for range in self
            .files
            .iter_mut()
            .map(|(_, range)| range)
            .chain(self.fittings.iter_mut().map(|fitting| &mut fitting.clips))
        {
            *range = renumbered(range);
        }
        Ok(())
    }

    /// Leaves out each mesh that one of these patterns finds, by its own name or that of a node at or above it. `*` stands for
    /// any text. The rig's boxes shrink to what is left.
    ///
    /// # Errors
    /// If a pattern finds no mesh. The message then lists them, and the asset is unchanged.
    pub fn hide_meshes(&mut self, patterns: &[impl AsRef<str>]) -> Result<()> {
        let mut is_hidden = vec![false; self.meshes.len()];
        for pattern in patterns.iter().map(AsRef::as_ref) {
            let mut hides_node = vec![false; self.rig.nodes().len()];
            for &index in self.rig.order() {
                let node = &self.rig.nodes()[index];
                hides_node[index] =
                    matches(pattern, node.name()) || node.parent().is_some_and(|parent| hides_node[parent]);
            }
            let finds = |mesh: &Mesh| hides_node.get(mesh.node) == Some(&true) || matches(pattern, &mesh.name);
            if !self.meshes.iter().any(finds) {
                return Err(self.no_mesh(pattern));
            }
            for (is_hidden, mesh) in is_hidden.iter_mut().zip(&self.meshes) {
                *is_hidden |= finds(mesh);
            }
        }
        if patterns.is_empty() {
            return Ok(());
        }
        let mut is_hidden = is_hidden.into_iter();
        self.meshes.retain(|_| is_hidden.next() == Some(false));
        self.rig.clear_boxes();
        self.enclose_meshes()
    }

    fn no_mesh(&self, pattern: &str) -> Error {
        const LISTED: usize = 100;
        let describe = |mesh: &Mesh| match self.rig.nodes().get(mesh.node).map_or("", |node| node.name()) {
            node if node.is_empty() || node == mesh.name => quoted(&mesh.name),
            node => format!("{} on {}", quoted(&mesh.name), quoted(node)),
        };
        let all = BTreeSet::from_iter(self.meshes.iter().map(describe));
        let (count, names) = (all.len(), Vec::from_iter(all.into_iter().take(LISTED)).join(", "));
        let listing = match count {
            0 => "there are no meshes".into(),
            1..=LISTED => format!("the meshes are {names}"),
            _ => format!("the first of {count} are {names}"),
        };
        error!(UnknownMesh, "there is no mesh {} to hide; {listing}", quoted(pattern))
    }
}

/// A file's path has no more than this many colons before the one that ends it.
const MOST_COLONS: usize = 4;

impl Mesh {
    /// Whether a pattern finds it, as [`Asset::hide_meshes`] would: by its own name, or by that of a node that it is on or under.
    pub fn is_found_by(&self, pattern: &str, rig: &Rig) -> bool {
        let has_its_node = self.node < rig.nodes().len();
        let finds_node = |node: usize| matches(pattern, rig.nodes()[node].name());
        matches(pattern, &self.name) || (has_its_node && rig.lineage(self.node).any(finds_node))
    }
}
