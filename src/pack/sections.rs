//! The body of a pack: a list of *sections*, each with a tag and a length, so that a reader can skip it.
//!
//! A tag that starts with a capital must be understood. Any other may be skipped, and what is left still plays rightly. The
//! body of version 1 is the contents of the three such sections, one after another.

use std::collections::HashSet;
use std::sync::Arc;

use super::keys::{KeyReader, KeyWriter};
use super::meshes::{self, Images, MeshReader};
use super::{MOST_MACHINES, MOST_RIGS, MOST_TREES, Pack, clips, effectors, rigs};
use crate::budget::Budget;
use crate::bytes::{Reader, Writer, item};
use crate::error::{Result, Within, ensure, error, quoted};
use crate::mesh::Mesh;
use crate::model::rig::effector::Declared;
use crate::playback::{Blend, StateChart};
use crate::{Clip, ClipId, InPlace, Mask, MaskId, Place, RigId, Target, Warning, WarningKind};

type Tag = [u8; 4];

const RIGS: Tag = *b"RIGS";
const CLIPS: Tag = *b"CLIP";
const MASKS: Tag = *b"MASK";
const NAMES: Tag = *b"name";
const EFFECTORS: Tag = *b"efct";
const TREES: Tag = *b"tree";
const MACHINES: Tag = *b"mach";
const IMAGES: Tag = *b"imag";
const MESHES: Tag = *b"mesh";
const MESH_LEVELS: Tag = *b"mlod";
/// In the order that they are read, which is that of what they depend on.
const KNOWN: [Tag; 10] = [RIGS, EFFECTORS, CLIPS, MASKS, NAMES, TREES, MACHINES, IMAGES, MESHES, MESH_LEVELS];
const MOST_SECTIONS: usize = 256;

pub(super) fn write(pack: &Pack) -> Vec<u8> {
    let section = |write: &mut dyn FnMut(&mut Writer)| {
        let mut out = Writer::default();
        write(&mut out);
        out.0
    };
    let (mut keys, mut images) = (KeyWriter::default(), Images::default());
    let mut sections = vec![
        (RIGS, section(&mut |out| out.list(&pack.rigs, rigs::write))),
        (CLIPS, section(&mut |out| write_clips(out, pack, &mut keys))),
        (MASKS, section(&mut |out| write_masks(out, pack))),
    ];
    if pack.names.iter().any(|name| !name.is_empty()) {
        sections.push((NAMES, section(&mut |out| out.list(&pack.names, |out, name| out.text(name)))));
    }
    if pack.rigs.iter().any(|rig| *rig.declared_effectors() != Declared::default()) {
        sections.push((EFFECTORS, section(&mut |out| out.list(&pack.rigs, effectors::write))));
    }
    if !pack.trees.is_empty() {
        sections.push((TREES, section(&mut |out| write_trees(out, pack))));
    }
    if !pack.machines.is_empty() {
        sections.push((MACHINES, section(&mut |out| write_machines(out, pack))));
    }
    if pack.meshes.iter().any(|meshes| !meshes.is_empty()) {
        let mut out = Writer::default();
        out.list(&pack.meshes, |out, own| out.list(own.iter(), |out, mesh| meshes::write(out, mesh, &mut images)));
        sections.push((IMAGES, section(&mut |out| out.list(&images.files, |out, file| out.blob(file)))));
        sections.push((MESHES, out.0));
    }
    if pack.meshes.iter().any(|meshes| meshes.iter().any(Mesh::has_levels)) {
        let of_rig = |out: &mut Writer, own: &Arc<[Mesh]>| out.list(own.iter(), meshes::write_levels);
        sections.push((MESH_LEVELS, section(&mut |out| out.list(&pack.meshes, of_rig))));
    }
    section(&mut |out| {
        out.list(&sections, |out, (tag, contents)| {
            out.0.extend(tag);
            out.blob(contents);
        })
    })
}

fn write_clips(out: &mut Writer, pack: &Pack, keys: &mut KeyWriter) {
    out.list(pack.clips(), |out, (rig, clip)| {
        out.number(rig.index());
        clips::write(out, clip, keys);
    });
}

fn write_masks(out: &mut Writer, pack: &Pack) {
    out.list(pack.masks(), |out, (rig, name, mask)| {
        out.number(rig.index());
        out.text(name);
        out.floats(mask.weights());
        out.floats(&[mask.unattached()]);
    });
}

fn write_trees(out: &mut Writer, pack: &Pack) {
    out.list(pack.trees(), |out, (rig, name, tree)| {
        out.number(rig.index());
        out.text(name);
        tree.write(out);
    });
}

fn write_machines(out: &mut Writer, pack: &Pack) {
    out.list(pack.machines(), |out, (rig, name, chart)| {
        out.number(rig.index());
        out.text(name);
        chart.write(out);
    });
}

pub(super) fn read_version_1(body: &[u8], budget: Budget) -> Result<Pack> {
    let (mut reader, mut loading) = (Reader(body), Loading::new(budget));
    [RIGS, CLIPS, MASKS].into_iter().try_for_each(|tag| loading.read(tag, &mut reader))?;
    reader.check_is_at_end().map(|()| loading.pack)
}

pub(super) fn read(body: &[u8], budget: Budget, wants_meshes: bool) -> Result<Pack> {
    let (mut reader, mut loading) = (Reader(body), Loading::new(budget));
    let sections: Vec<(Tag, _)> =
        reader.list(item("section"), MOST_SECTIONS, |reader| Ok((reader.array()?, reader.blob()?)))?;
    reader.check_is_at_end()?;
    let place = |tag: &Tag| Place::part(format_args!("section \"{}\"", tag.escape_ascii()));
    let mut seen = HashSet::new();
    for (tag, _) in &sections {
        ensure!(seen.insert(tag), Damaged at place(tag), "the file has it twice");
        if !KNOWN.contains(tag) {
            ensure!(!tag[0].is_ascii_uppercase(), Unsupported at place(tag), "this throng cannot read it; use a newer one");
            let skipped = Warning::new(WarningKind::Skipped, "this throng does not know it, and leaves it out");
            loading.pack.warnings.push(skipped.within(place(tag)));
        }
    }
    for tag in KNOWN.into_iter().filter(|tag| wants_meshes || ![IMAGES, MESHES, MESH_LEVELS].contains(tag)) {
        match sections.iter().find(|(own, _)| *own == tag) {
            Some(&(_, contents)) => {
                let mut reader = Reader(contents);
                loading.read(tag, &mut reader)?;
                reader.check_is_at_end().within(|| place(&tag))?;
            }
            None if tag[0].is_ascii_uppercase() => return Err(error!(Damaged at place(&tag), "the file lacks it")),
            None => {}
        }
    }
    Ok(loading.pack)
}

/// A pack as far as it has been read.
struct Loading {
    pack: Pack,
    images: Vec<Arc<[u8]>>,
}

impl Loading {
    fn new(budget: Budget) -> Self {
        Self { pack: Pack { budget, ..Pack::new() }, images: Vec::new() }
    }

    fn read(&mut self, tag: Tag, reader: &mut Reader) -> Result<()> {
        let mut budget = self.pack.budget;
        match tag {
            RIGS => {
                for rig in reader.list(|index| Place::Rig(index as u32), MOST_RIGS, rigs::read)? {
                    self.pack.push_rig(rig);
                }
            }
            EFFECTORS => {
                self.pack.rigs =
                    self.for_each_rig(reader, |reader, rig| effectors::read(reader, self.pack.rigs[rig].clone()))?;
            }
            CLIPS => self.clips(reader, &mut budget)?,
            MASKS => self.masks(reader)?,
            NAMES => self.pack.names = self.for_each_rig(reader, |reader, _| reader.text().map(str::to_owned))?,
            TREES => {
                self.pack.trees = self.named(reader, &mut budget, ("tree", MOST_TREES), Blend::read, Blend::ids)?
            }
            MACHINES => {
                let limit = ("machine", MOST_MACHINES);
                self.pack.machines = self.named(reader, &mut budget, limit, StateChart::read, StateChart::ids)?;
            }
            IMAGES => {
                self.images = reader.list(item("image"), usize::MAX, |reader| {
                    let file = reader.blob()?;
                    budget.image(file.len()).map(|()| file.into())
                })?;
            }
            MESH_LEVELS => {
                self.pack.meshes = self.for_each_rig(reader, |reader, rig| {
                    let mut meshes = self.pack.meshes[rig].to_vec();
                    MeshReader { reader, images: &[], budget: &mut budget }.levels(&mut meshes)?;
                    Ok(meshes.into())
                })?;
            }
            _ => {
                self.pack.meshes = self.for_each_rig(reader, |reader, rig| {
                    let read = |reader: &mut Reader| {
                        MeshReader { reader, images: &self.images, budget: &mut budget }.mesh(&self.pack.rigs[rig])
                    };
                    reader.list(item("mesh"), usize::MAX, read).map(Arc::from)
                })?;
            }
        }
        self.pack.budget = budget;
        Ok(())
    }

    /// A list with one item for each rig. `read` is given the rig's index.
    fn for_each_rig<T>(
        &self,
        reader: &mut Reader,
        mut read: impl FnMut(&mut Reader, usize) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (count, rigs) = (reader.number()?, self.pack.rigs.len());
        ensure!(count == rigs, Damaged, "a list has {count} items for {rigs} rigs");
        (0..rigs).map(|rig| read(reader, rig).within(|| Place::Rig(rig as u32))).collect()
    }

    fn rig_id(&self, reader: &mut Reader) -> Result<RigId> {
        let id = reader.number()?;
        (id < self.pack.rigs.len()).then_some(RigId(id as u32)).ok_or_else(|| error!(Damaged, "there is no rig {id}"))
    }

    fn clips(&mut self, reader: &mut Reader, budget: &mut Budget) -> Result<()> {
        let mut keys = KeyReader::default();
        self.pack.clips = reader.list(item("clip"), budget.limits.clips, |reader| {
            let id = self.rig_id(reader)?;
            budget.clip(self.pack.rig(id)?)?;
            let clip = clips::read(reader, self.pack.rig(id)?, &mut keys, budget)?;
            if can_fail_to_bind(&clip) {
                self.pack.bind(id, &clip, budget)?;
            }
            Ok((id, clip))
        })?;
        Ok(())
    }

    fn masks(&mut self, reader: &mut Reader) -> Result<()> {
        self.pack.masks = reader.list(item("mask"), usize::MAX, |reader| {
            let (id, name) = (self.rig_id(reader)?, reader.text()?);
            let weights = reader.floats(self.pack.rig(id)?.nodes().len())?.collect();
            Ok((id, name.into(), Mask::from_weights(weights, reader.float()?).within(|| Place::part(quoted(name)))?))
        })?;
        Ok(())
    }

    /// A list of trees or of machines, each with its rig and its name.
    fn named<T>(
        &self,
        reader: &mut Reader,
        budget: &mut Budget,
        (what, most): (&'static str, usize),
        read: fn(&mut Reader) -> Result<T>,
        ids: impl Fn(&T) -> Result<(Vec<ClipId>, Vec<MaskId>)>,
    ) -> Result<Vec<(RigId, String, T)>> {
        let mut names = HashSet::new();
        reader.list(item(what), most, |reader| {
            let (id, name, left) = (self.rig_id(reader)?, reader.text()?, reader.0.len());
            ensure!(names.insert((id, name)), Duplicate, "its rig has another named {}", quoted(name));
            let thing = read(reader).and_then(|thing| self.pack.check_ids(id, ids(&thing)?).map(|()| thing));
            budget.tree(left - reader.0.len())?;
            Ok((id, name.into(), thing.within(|| Place::part(quoted(name)))?))
        })
    }
}

/// Transforms of nodes that exist always bind, unless they must be centred.
fn can_fail_to_bind(clip: &Clip) -> bool {
    let is_cell = |target: &Target| matches!(target, Target::Weights(_) | Target::Property { .. });
    clip.in_place() != InPlace::None || clip.tracks().iter().any(|track| is_cell(track.target()))
}
