//! An agenda in a saved crowd. Its times count from the instance's own present.

use std::sync::Arc;

use super::run::DWELL;
use super::{Agenda, Order, Run, Task};
use crate::bytes::{Reader, Writer};
use crate::error::{Result, ensure, error};
use crate::playback::Fade;
use crate::playback::contents::{Contents, Listing};

impl Agenda {
    pub fn write(&self, out: &mut Writer, listing: &mut Listing, now: u64) {
        out.maybe(self.run.as_ref().map(|run| listing.machine(&run.machine)));
        if let Some(run) = &self.run {
            out.long(run.truths);
            for (track, &state) in run.states().iter().enumerate() {
                out.byte(state);
                out.yes_or_no(run.new >> track & 1 == 1);
                out.yes_or_no(run.stalled >> track & 1 == 1);
                out.long(run.ready[track].saturating_sub(now));
            }
        }
        let orders = || self.orders.iter().filter(|order| order.until > now);
        out.number(orders().count());
        for Order { task, from, until, phase } in orders() {
            match task {
                Task::Trigger(index) => out.maybe(Some(usize::from(*index))),
                Task::Fade(fade) => {
                    out.maybe(None);
                    listing.write_motion(out, &fade.0);
                    fade.1.write(out);
                }
            }
            out.long(from.saturating_sub(now));
            out.long(until - now);
            out.floats(&[*phase]);
        }
    }

    /// Makes it what was written.
    pub fn read(&mut self, reader: &mut Reader, contents: &Contents, now: u64) -> Result<()> {
        self.orders.clear();
        self.run = reader.maybe()?.map(|number| read_run(reader, contents, number, now)).transpose()?;
        let triggers = self.run.as_ref().map_or(0, |run| run.machine.0.triggers.len());
        for _ in 0..reader.number()? {
            let task = match reader.maybe()? {
                Some(index) if index < triggers => Task::Trigger(index as u8),
                Some(index) => return Err(error!(Damaged, "its machine has no trigger {index}")),
                None => Task::Fade(Arc::new((contents.read_motion(reader)?, Fade::read(reader)?))),
            };
            let (from, until, phase) = (reader.long()?, reader.long()?, reader.float()?);
            let is_in_order = self.orders.last().is_none_or(|last| last.task.rank() < task.rank());
            let is_sound = is_in_order && from <= until && (0.0..=1.0).contains(&phase);
            ensure!(is_sound, Damaged, "an order that it has yet to follow is impossible");
            self.orders.push(Order { task, from: now.saturating_add(from), until: now.saturating_add(until), phase });
        }
        Ok(())
    }
}

fn read_run(reader: &mut Reader, contents: &Contents, number: usize, now: u64) -> Result<Run> {
    let machine = contents.machines.get(number).ok_or_else(|| error!(Damaged, "there is no machine {number}"))?;
    let mut run = Run { truths: reader.long()?, ..Run::at_start(machine, now) };
    for (index, track) in machine.0.tracks.iter().enumerate() {
        let (state, is_new, is_stalled, wait) =
            (reader.byte()?, reader.yes_or_no()?, reader.yes_or_no()?, reader.long()?);
        let is_on_its_track =
            usize::from(state) < machine.0.states.len() && machine.0.channel_of(state) == track.channel;
        ensure!(is_on_its_track && wait <= DWELL, Damaged, "its machine cannot be in state {state}");
        (run.states[index], run.ready[index]) = (state, now + wait);
        run.new |= u8::from(is_new) << index;
        run.stalled |= u8::from(is_stalled) << index;
    }
    Ok(run)
}
