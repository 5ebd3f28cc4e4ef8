//! Reading the table, and finding what it lists in a bank.
//!
//! A saved rig is the one with its name. Rigs need have none, so among those that could be it, it is the one with the same marks. If
//! there are several or none, it is the one that is most like it: by its clips, then by either mark, and then by its place.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::marks::{self, ClipMarks};
use super::{
    CLIP, FORMAT, MACHINE, MOST_CLIPS, MOST_MACHINES, MOST_MASKS, MOST_PARAMETERS, MOST_RIGS, MOST_TREES, TREE,
};
use crate::bytes::{Reader, Writer, item};
use crate::error::{Place, Result, Within, ensure, error, quoted};
use crate::playback::tree::bytes::read_play;
use crate::playback::{Blend, BlendTree, Machine, Motion, Parameter, StateChart};
use crate::{Bank, ClipId, MaskId, RigId};

/// What each number stands for.
pub(crate) struct Contents {
    pub rigs: Vec<RigId>,
    pub clips: Vec<ClipId>,
    pub masks: Vec<MaskId>,
    pub parameters: Vec<Parameter>,
    pub trees: Vec<BlendTree>,
    pub machines: Vec<Machine>,
}

/// The trees and machines that have been built for one bank, by their bytes with its ids.
#[derive(Debug, Default)]
pub(crate) struct Shelf {
    trees: HashMap<Vec<u8>, BlendTree>,
    machines: HashMap<Vec<u8>, Machine>,
}

struct SavedRig<'a> {
    name: &'a str,
    marks: [u32; 2],
    /// How many that are alike came before it.
    place: usize,
}

struct SavedClip<'a> {
    rig: usize,
    name: &'a str,
    marks: ClipMarks,
    place: usize,
}

/// What may have changed in a clip since it was saved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Changes {
    None,
    Events,
}

/// A bank's clips by their rig and name, in order.
type Namesakes<'a> = HashMap<(RigId, &'a str), Vec<ClipId>>;

impl Contents {
    /// Checks a file, reads its table, and returns the rest.
    pub fn open<'b>(bytes: &'b [u8], bank: &Bank, shelf: &mut Shelf, changes: Changes) -> Result<(Self, Reader<'b>)> {
        let mut reader = Reader(FORMAT.body(bytes)?.1);
        let mark = |reader: &mut Reader| reader.array().map(u32::from_le_bytes);
        let saved_rigs = reader.list(item("rig"), MOST_RIGS, |reader| {
            Ok(SavedRig { name: reader.text()?, marks: [mark(reader)?, mark(reader)?], place: reader.number()? })
        })?;
        let rig_numbers = Vec::from_iter(0..saved_rigs.len());
        let saved_clips = reader.list(item("clip"), MOST_CLIPS, |reader| {
            let (rig, name) = (*reader.entry("rig", &rig_numbers)?, reader.text()?);
            let marks =
                ClipMarks { duration: reader.finite()?, events: mark(reader)?, has_root_motion: reader.yes_or_no()? };
            Ok(SavedClip { rig, name, marks, place: reader.number()? })
        })?;

        let mut namesakes = Namesakes::new();
        for (info, clip) in bank.0.infos.iter().zip(bank.clips()) {
            namesakes.entry((info.rig(), info.name())).or_default().push(clip);
        }
        let rigs = find_rigs(bank, &saved_rigs, &saved_clips, &namesakes)?;
        let find_clip = |saved: &SavedClip| {
            find_clip(bank, rigs[saved.rig], saved, &namesakes, changes).within(|| Place::clip(saved.name))
        };
        let clips = saved_clips.iter().map(find_clip).collect::<Result<Vec<_>>>()?;

        let mut masks_by_mark = None;
        let masks = reader.list(item("mask"), MOST_MASKS, |reader| {
            let (key, place) = ((*reader.entry("rig", &rigs)?, mark(reader)?), reader.number()?);
            let alike = masks_by_mark.get_or_insert_with(|| masks_of(bank)).get(&key);
            let found = alike.and_then(|alike| alike.get(place).or(alike.last())).copied();
            found.ok_or_else(|| {
                error!(UnknownMask, "a mask that was in use is gone from rig {}, or has other weights", key.0.0)
            })
        })?;
        let parameter = |reader: &mut Reader| Ok(Parameter(u64::from_le_bytes(reader.array()?)));
        let parameters = reader.list(item("parameter"), MOST_PARAMETERS, parameter)?;
        let trees = reader.list(item("tree"), MOST_TREES, |reader| {
            let blend = Blend::read(reader)?.with_ids(&clips, &masks)?;
            shelved(&mut shelf.trees, |out| blend.write(out), || BlendTree::new(bank, blend.clone()))
        })?;
        let machines = reader.list(item("machine"), MOST_MACHINES, |reader| {
            let chart = StateChart::read(reader)?.with_ids(&clips, &masks)?;
            shelved(&mut shelf.machines, |out| chart.write(out), || Machine::new(bank, chart.clone()))
        })?;
        Ok((Self { rigs, clips, masks, parameters, trees, machines }, reader))
    }

    /// Reads a motion that has yet to start.
    pub fn read_motion(&self, reader: &mut Reader) -> Result<Motion> {
        Ok(match reader.byte()? {
            CLIP => {
                let mut play = read_play(reader)?;
                play.clip = play.clip.among(&self.clips)?;
                Motion::Clip(play)
            }
            TREE => {
                let mut tree = reader.entry("tree", &self.trees)?.clone();
                for value in &mut tree.starting_values[..tree.compiled.names.len()] {
                    *value = reader.yes_or_no()?.then(|| reader.finite()).transpose()?;
                }
                Motion::Tree(tree)
            }
            MACHINE => Motion::Machine(reader.entry("machine", &self.machines)?.clone()),
            other => return Err(error!(Damaged, "the kind of motion {other} is unknown")),
        })
    }
}

/// What is on the shelf with the bytes that `write` gives, which is built if it is not there.
fn shelved<T: Clone>(
    shelf: &mut HashMap<Vec<u8>, T>,
    write: impl FnOnce(&mut Writer),
    build: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut key = Writer::default();
    write(&mut key);
    if let Some(known) = shelf.get(&key.0) {
        return Ok(known.clone());
    }
    Ok(shelf.entry(key.0).or_insert(build()?).clone())
}

fn find_rigs(bank: &Bank, saved: &[SavedRig], clips: &[SavedClip], namesakes: &Namesakes) -> Result<Vec<RigId>> {
    let (all_marks, places): (Vec<_>, Vec<_>) = marks::of_rigs(bank).into_iter().unzip();
    let saved_marks = HashSet::<_>::from_iter(saved.iter().map(|rig| rig.marks));
    let name_of = |rig: RigId| bank.0.rigs[rig.index()].name.as_str();
    let mut found = Vec::new();
    for (number, own) in saved.iter().enumerate() {
        let own_clips = Vec::from_iter(clips.iter().filter(|clip| clip.rig == number));
        let likeness = |&rig: &RigId| {
            let marks = all_marks[rig.index()];
            let is_spoken_for = marks != own.marks && saved_marks.contains(&marks);
            let named = own_clips.iter().filter(|clip| namesakes.contains_key(&(rig, clip.name))).count();
            let unchanged =
                own_clips.iter().filter(|clip| find_clip(bank, rig, clip, namesakes, Changes::None).is_ok()).count();
            let by_marks = (marks[0] == own.marks[0], marks[1] == own.marks[1], places[rig.index()] == own.place);
            (name_of(rig) == own.name, marks == own.marks, !is_spoken_for, named, unchanged, by_marks, Reverse(rig))
        };
        let could_be_it = |rig: &RigId| [own.name, ""].contains(&name_of(*rig)) || own.name.is_empty();
        let best = bank.rigs().filter(|rig| could_be_it(rig) && !found.contains(rig)).max_by_key(likeness);
        found.push(best.ok_or_else(|| match own.name {
            "" => error!(UnknownRig, "it has more rigs than the bank's {}", all_marks.len()),
            name => error!(
                UnknownRig,
                "the bank has no rig {}, only {:?}",
                quoted(name),
                Vec::from_iter(bank.rigs().map(name_of))
            ),
        })?);
    }
    Ok(found)
}

fn find_clip(bank: &Bank, rig: RigId, saved: &SavedClip, namesakes: &Namesakes, changes: Changes) -> Result<ClipId> {
    let namesakes = namesakes.get(&(rig, saved.name));
    let namesakes = namesakes.ok_or_else(|| error!(UnknownClip, "rig {} has no clip of that name", rig.0))?;
    let marks_of = |clip: &ClipId| ClipMarks::of(&bank.0.infos[clip.index()]);
    // Playback is the same with root motion or without, so that only chooses between namesakes.
    for has_root_motion in [saved.marks.has_root_motion, !saved.marks.has_root_motion] {
        let wanted = ClipMarks { has_root_motion, ..saved.marks };
        if let Some(&clip) = namesakes.iter().filter(|clip| marks_of(clip) == wanted).take(saved.place + 1).last() {
            return Ok(clip);
        }
    }
    let (then, now) = (saved.marks.duration, marks_of(&namesakes[0]).duration);
    ensure!(then == now, ChangedClip, "it lasted {then} s when the crowd was saved, and now lasts {now} s");
    ensure!(changes == Changes::Events, ChangedClip, "its events are not what they were when the crowd was saved");
    Ok(namesakes[0])
}

/// Each rig's masks by their mark, in order.
fn masks_of(bank: &Bank) -> HashMap<(RigId, u32), Vec<MaskId>> {
    let mut masks = HashMap::<_, Vec<_>>::new();
    for mask in (0..bank.0.masks.len() as u32).map(MaskId) {
        masks.entry((RigId(bank.0.masks[mask.index()].rig), marks::of_mask(bank, mask))).or_default().push(mask);
    }
    masks
}
