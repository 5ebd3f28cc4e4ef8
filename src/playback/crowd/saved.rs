//! A whole crowd as bytes. `docs/saved-crowd-format.md` has the format.

use super::Crowd;
use super::shard::{Draft, Shard};
use super::vacancies::Vacancies;
use crate::bytes::{Reader, Writer, flag};
use crate::error::{Place, Result, Within, ensure, error};
use crate::playback::clock::END_OF_TIME;
use crate::playback::contents::{A_CROWD, Changes, Contents, Listing, Shelf};
use crate::playback::goals::HeldGoals;
use crate::playback::instance::{Owner, ParameterTable, Step, saved};
use crate::playback::slot_set::SHARD;
use crate::{Bank, Rig};

/// In the byte of a slot's level.
const HAS_GOALS: u8 = 0x80;
/// About what a walking instance takes.
const USUAL_BYTES: usize = 48;
/// One instance's few bytes can ask for a column of its whole shard's table.
const MOST_PARAMETER_BYTES: usize = 1 << 30;

impl Crowd {
    /// All of the crowd, in the middle of any fade, ease, queue or machine, and with its goals. Crowds that have had the same calls at
    /// the same instants give the same bytes, however their time was cut into steps. The bank and the placements are not in it.
    ///
    /// # Errors
    /// If it or its tables of parameters would take more than 1 GiB, or it uses more than 1,024 parameters, 4,096 machines, or 65,536 trees, clips or masks.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.check_parameter_room()?;
        let (mut out, mut listing) =
            (Writer(Vec::with_capacity(USUAL_BYTES * self.slot_count)), Listing::new(&self.bank));
        out.byte(A_CROWD);
        out.long(self.now);
        out.floats(&[self.event_threshold]);
        out.number(self.capacity);
        out.number(self.slot_count);
        self.vacancies.write(&mut out, &mut listing);

        let mut draft = Draft::default();
        for shard in &self.shards {
            for (index, slot) in shard.slots.iter().enumerate() {
                out.long(slot.generation.into());
                out.maybe((!slot.is_vacant()).then(|| listing.rig(slot.rig)));
                if !slot.is_vacant() {
                    let goals = Some(shard.goals.get(index)).filter(|goals| !goals.is_empty(self.now));
                    out.byte(shard.level(index) as u8 | flag(HAS_GOALS, goals.is_some()));
                    shard.copy_to(index, &mut draft);
                    saved::write(
                        &mut out,
                        &mut listing,
                        &draft.mix,
                        &draft.agenda,
                        self.now,
                        shard.parameters.values(index),
                    );
                    if let Some(goals) = goals {
                        goals.write(&mut out, self.bank.rig(slot.rig)?, self.now);
                    }
                }
            }
        }
        listing.finish(&out)
    }

    /// The crowd that [`to_bytes`](Self::to_bytes) saved. Its handles stay good, and it plays on as that would have, except that it
    /// has no root motion until its first step. Clips go by their names, so the bank may have another order, or more in it.
    ///
    /// # Errors
    /// If the bytes are damaged or of a later version, or the bank lacks a clip, a mask or an effector, or a clip's length or events have changed.
    pub fn from_bytes(bank: &Bank, bytes: &[u8]) -> Result<Self> {
        Self::read(bank, bytes, Changes::None)
    }

    /// Like [`from_bytes`](Self::from_bytes), but a clip may have other events by now, as after a patch. It fires those that lie ahead.
    ///
    /// # Errors
    /// As for that, or if the change decides whether a synchronised group goes by its markers.
    pub fn from_bytes_with_new_events(bank: &Bank, bytes: &[u8]) -> Result<Self> {
        Self::read(bank, bytes, Changes::Events)
    }

    fn read(bank: &Bank, bytes: &[u8], changes: Changes) -> Result<Self> {
        let (contents, mut reader) = Contents::open(bytes, bank, &mut Shelf::default(), changes)?;
        ensure!(reader.byte()? == A_CROWD, WrongKind, "it is one saved instance, and not a crowd");
        let mut crowd = Self::without_room(bank);
        (crowd.now, crowd.event_threshold, crowd.capacity) = (reader.long()?, reader.finite()?, reader.number()?);
        ensure!(crowd.now < END_OF_TIME, Damaged, "its clock is past the limit of 292 years");
        ensure!(crowd.capacity <= Self::MAX_CAPACITY, Limit, "it has room for {} instances", crowd.capacity);
        crowd.step_start = crowd.now;
        crowd.shards.resize_with(crowd.capacity.div_ceil(SHARD), Shard::new);

        let slot_count = reader.number()?;
        ensure!(slot_count <= crowd.capacity.min(reader.0.len()), Damaged, "it cannot have {slot_count} slots");
        let is_free;
        (crowd.vacancies, is_free) = Vacancies::read(&mut reader, &contents, slot_count)?;
        let mut values = ParameterTable::for_one();
        for (slot, is_free) in is_free.into_iter().enumerate() {
            if slot % SHARD == 0 {
                crowd.check_parameter_room()?;
            }
            crowd.read_slot(&mut reader, &contents, is_free, &mut values).within(|| Place::Instance(slot))?;
        }
        reader.check_is_at_end().map(|()| crowd)
    }

    fn check_parameter_room(&self) -> Result<()> {
        let bytes = self.shards.iter().map(|shard| shard.parameters.size_in_bytes()).fold(0, usize::saturating_add);
        ensure!(bytes <= MOST_PARAMETER_BYTES, Limit, "its instances' parameters take more than 1 GiB");
        Ok(())
    }

    /// Adds the next slot. `values` is only lent, for its memory.
    fn read_slot(
        &mut self,
        reader: &mut Reader,
        contents: &Contents,
        is_free: bool,
        values: &mut ParameterTable,
    ) -> Result<()> {
        let slot = self.add_slot() as usize;
        let (shard, index) = (&mut self.shards[slot / SHARD], slot % SHARD);
        let generation = u32::try_from(reader.long()?).map_err(|_| error!(Damaged, "its generation is too large"))?;
        if let Some(number) = reader.maybe()? {
            let rig = *contents.rigs.get(number).ok_or_else(|| error!(Damaged, "there is no rig {number}"))?;
            ensure!(!is_free && self.vacancies.may_hold(slot, rig), Damaged, "its slot is free, or is another rig's");
            let level_and_flag = reader.byte()?;
            let level = usize::from(level_and_flag & !HAS_GOALS);
            ensure!(level < Rig::MAX_LEVELS, Damaged, "there is no level {level}");

            values.clear(0);
            let (Draft { mix, agenda }, mut owner) =
                (&mut self.draft, Owner { bank: &self.bank, rig, index: 0, table: values });
            saved::read(reader, contents, mix, agenda, &mut owner, self.now)?;
            let used = mix.tree.as_ref().map_or(&[][..], |tree| &tree.handles);
            for (parameter, value) in values.values(0).filter(|(parameter, _)| !used.contains(parameter)) {
                shard.parameters.set(index, parameter, value);
            }
            if level_and_flag & HAS_GOALS != 0 {
                let goals = HeldGoals::read(reader, self.bank.rig(rig)?, self.now)?;
                shard.goals.change(index, |held| *held = goals);
                self.reserved_poses = Some(0);
            }
            shard.set_level(index, level);
            shard.occupy(index, rig, &self.draft, Step { bank: &self.bank, start: self.now, end: self.now });
            self.instance_count += 1;
        }
        shard.slots[index].generation = generation;
        Ok(())
    }
}
