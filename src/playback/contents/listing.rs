//! Making the table while instances are written.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::marks::{self, ClipMarks};
use super::{
    CLIP, FORMAT, MACHINE, MOST_CLIPS, MOST_MACHINES, MOST_MASKS, MOST_PARAMETERS, MOST_RIGS, MOST_TREES, TREE,
};
use crate::bytes::Writer;
use crate::error::{Result, ensure};
use crate::playback::tree::bytes::write_play;
use crate::playback::tree::compiled::CompiledTree;
use crate::playback::{Machine, Motion, Parameter, Play};
use crate::{Bank, ClipId, MaskId, RigId};

/// Things in the order of their first use.
struct Numbered<T> {
    all: Vec<T>,
    numbers: HashMap<T, usize, FixedState>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { all: Vec::new(), numbers: HashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    #[inline]
    fn number(&mut self, thing: T) -> usize {
        *self.numbers.entry(thing).or_insert_with_key(|thing| {
            self.all.push(thing.clone());
            self.all.len() - 1
        })
    }
}

pub(crate) struct Listing<'a> {
    pub bank: &'a Bank,
    rigs: Numbered<RigId>,
    clips: Numbered<ClipId>,
    masks: Numbered<MaskId>,
    parameters: Numbered<Parameter>,
    /// As they are written, so that two which are alike are one.
    trees: Numbered<Vec<u8>>,
    machines: Numbered<Vec<u8>>,
    /// The number of each tree and machine so far, by its address.
    by_address: HashMap<usize, usize, FixedState>,
}

impl<'a> Listing<'a> {
    pub fn new(bank: &'a Bank) -> Self {
        Self {
            bank,
            rigs: Numbered::default(),
            clips: Numbered::default(),
            masks: Numbered::default(),
            parameters: Numbered::default(),
            trees: Numbered::default(),
            machines: Numbered::default(),
            by_address: HashMap::default(),
        }
    }

    pub fn rig(&mut self, rig: RigId) -> usize {
        self.rigs.number(rig)
    }

    pub fn clip(&mut self, clip: ClipId) -> usize {
        self.clips.number(clip)
    }

    pub fn mask(&mut self, mask: MaskId) -> usize {
        self.masks.number(mask)
    }

    pub fn parameter(&mut self, parameter: Parameter) -> usize {
        self.parameters.number(parameter)
    }

    /// Lists with the number of each of these at the index of its id.
    fn numbers_of(&mut self, (clips, masks): (Vec<ClipId>, Vec<MaskId>)) -> (Vec<ClipId>, Vec<MaskId>) {
        let mut clip_numbers = vec![ClipId(0); clips.iter().max().map_or(0, |last| last.index() + 1)];
        for clip in clips {
            clip_numbers[clip.index()] = ClipId(self.clip(clip) as u32);
        }
        let mut mask_numbers = vec![MaskId(0); masks.iter().max().map_or(0, |last| last.index() + 1)];
        for mask in masks {
            mask_numbers[mask.index()] = MaskId(self.mask(mask) as u32);
        }
        (clip_numbers, mask_numbers)
    }

    pub fn tree(&mut self, tree: &Arc<CompiledTree>) -> usize {
        let address = Arc::as_ptr(tree).addr();
        if let Some(&number) = self.by_address.get(&address) {
            return number;
        }
        let (clips, masks) = self.numbers_of(tree.description.ids().expect("it has been built"));
        let mut out = Writer::default();
        tree.description.with_ids(&clips, &masks).expect("all of its ids are listed").write(&mut out);
        *self.by_address.entry(address).or_insert(self.trees.number(out.0))
    }

    pub fn machine(&mut self, Machine(machine): &Machine) -> usize {
        let address = Arc::as_ptr(machine).addr();
        if let Some(&number) = self.by_address.get(&address) {
            return number;
        }
        let (clips, masks) = self.numbers_of(machine.chart.ids().expect("it has been built"));
        let mut out = Writer::default();
        machine.chart.with_ids(&clips, &masks).expect("all of its ids are listed").write(&mut out);
        *self.by_address.entry(address).or_insert(self.machines.number(out.0))
    }

    /// Writes a motion that has yet to start.
    pub fn write_motion(&mut self, out: &mut Writer, motion: &Motion) {
        match motion {
            Motion::Clip(play) => {
                out.byte(CLIP);
                write_play(out, &Play { clip: ClipId(self.clip(play.clip) as u32), ..*play });
            }
            Motion::Tree(tree) => {
                out.byte(TREE);
                out.number(self.tree(&tree.compiled));
                for value in &tree.starting_values[..tree.compiled.names.len()] {
                    out.yes_or_no(value.is_some());
                    out.floats(value.as_slice());
                }
            }
            Motion::Machine(machine) => {
                out.byte(MACHINE);
                out.number(self.machine(machine));
            }
        }
    }

    /// The whole file: the table, and then what was written with it.
    pub fn finish(mut self, written: &Writer) -> Result<Vec<u8>> {
        let (bank, mut out) = (self.bank, Writer::default());
        let mut clips = Writer::default();
        clips.list(&self.clips.all, |out, &clip| {
            out.number(self.rigs.number(bank.0.infos[clip.index()].rig()));
            write_clip(out, bank, clip);
        });
        let mut masks = Writer::default();
        masks.list(&self.masks.all, |out, &mask| {
            let identity = |mask: MaskId| (RigId(bank.0.masks[mask.index()].rig), marks::of_mask(bank, mask));
            let (rig, mark) = identity(mask);
            out.number(self.rigs.number(rig));
            out.0.extend(mark.to_le_bytes());
            out.number((0..mask.0).filter(|&earlier| identity(MaskId(earlier)) == (rig, mark)).count());
        });
        self.check_limits()?;

        let rig_marks = marks::of_rigs(bank);
        out.list(&self.rigs.all, |out, rig| {
            let (marks, place) = rig_marks[rig.index()];
            out.text(&bank.0.rigs[rig.index()].name);
            out.0.extend(marks.into_iter().flat_map(u32::to_le_bytes));
            out.number(place);
        });
        out.0.extend(clips.0.into_iter().chain(masks.0));
        out.list(&self.parameters.all, |out, parameter| out.0.extend(parameter.0.to_le_bytes()));
        for written in [&self.trees, &self.machines] {
            out.list(&written.all, |out, bytes| out.0.extend(bytes));
        }
        FORMAT.file(&[&out.0, &written.0])
    }

    /// Whatever is written must open.
    fn check_limits(&self) -> Result<()> {
        let counts = [
            ("rigs", self.rigs.all.len(), MOST_RIGS),
            ("clips", self.clips.all.len(), MOST_CLIPS),
            ("masks", self.masks.all.len(), MOST_MASKS),
            ("parameters", self.parameters.all.len(), MOST_PARAMETERS),
            ("different trees", self.trees.all.len(), MOST_TREES),
            ("different machines", self.machines.all.len(), MOST_MACHINES),
        ];
        for (what, count, most) in counts {
            ensure!(count <= most, Limit, "it uses {count} {what}, and a saved crowd may have {most}");
        }
        Ok(())
    }
}

fn write_clip(out: &mut Writer, bank: &Bank, clip: ClipId) {
    let (earlier, own) = (&bank.0.infos[..clip.index()], &bank.0.infos[clip.index()]);
    let marks = ClipMarks::of(own);
    out.text(own.name());
    out.floats(&[marks.duration]);
    out.0.extend(marks.events.to_le_bytes());
    out.yes_or_no(marks.has_root_motion);
    let namesakes = earlier.iter().filter(|other| other.rig() == own.rig() && other.name() == own.name());
    out.number(namesakes.filter(|other| ClipMarks::of(other) == marks).count());
}
