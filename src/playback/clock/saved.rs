//! A clock in a saved crowd: its *course*, which is what it plays, and its *position* on that.

use super::{Clock, MAX_SPEED, SPEED_GRID, phase_rate, range_on_grid};
use crate::bytes::{Reader, Writer, flag};
use crate::error::{Result, ensure, error};
use crate::playback::Play;
use crate::{Bank, ClipId};

/// A course's flags, and each of a clock's own that one stands for.
const HAS_RANGE: u8 = 1;
const OF_COURSE: [(u8, u32); 3] = [(2, Clock::PING_PONG), (4, Clock::SYNCHRONISED), (8, Clock::REVERSE_EVENTS)];
/// A position's.
const OF_POSITION: [(u8, u32); 4] =
    [(1, Clock::BACKWARD), (2, Clock::NEGATIVE_SPEED), (4, Clock::ARMED), (8, Clock::FINISHED)];
const IS_AS_BEFORE: u8 = 16;

impl Clock {
    fn saved_flags(&self, table: &[(u8, u32)]) -> u8 {
        table.iter().map(|&(saved, own)| flag(saved, self.has(own))).sum()
    }

    fn set_saved_flags(&mut self, table: &[(u8, u32)], flags: u8) {
        for &(saved, own) in table {
            self.set(own, flags & saved != 0);
        }
    }

    /// All of its course but the clip.
    pub fn write_course(&self, out: &mut Writer, bank: &Bank) {
        let has_range = !self.plays_all_of(bank.0.infos[self.clip.index()].duration());
        out.byte(flag(HAS_RANGE, has_range) | self.saved_flags(&OF_COURSE));
        if has_range {
            out.floats(&[self.start, self.end]);
        }
        out.long(self.total_legs.into());
    }

    pub fn read_course(reader: &mut Reader, bank: &Bank, clip: ClipId) -> Result<Self> {
        let flags = reader.flags(OF_COURSE.iter().fold(HAS_RANGE, |all, (saved, _)| all | saved))?;
        let [start, end] = if flags & HAS_RANGE != 0 { reader.vector()? } else { [0.0, bank.clip(clip)?.duration()] };
        let total_legs = u32::try_from(reader.long()?).map_err(|_| error!(Damaged, "a clip plays too many times"))?;
        let (start, end) = range_on_grid(start, end, total_legs)?;
        let mut clock = Self { clip, start, end, total_legs, ..Self::IDLE };
        clock.set_saved_flags(&OF_COURSE, flags);
        ensure!(start < end || !clock.has(Self::SYNCHRONISED), Damaged, "a synchronised clip has no length");
        Ok(clock)
    }

    /// Where it is at `now`. The clips of a group mostly share that, so it takes one byte if it is as it is for the clock `before`.
    #[inline]
    pub fn write_position(mut self, out: &mut Writer, now: u64, before: &mut Option<Self>) {
        self.rebase(now);
        let position = |clock: &Self| (clock.saved_flags(&OF_POSITION), clock.legs, clock.offset, clock.rate);
        if before.replace(self).is_some_and(|before| position(&before) == position(&self)) {
            return out.byte(IS_AS_BEFORE);
        }
        out.byte(self.saved_flags(&OF_POSITION));
        for number in [self.legs.into(), self.offset, self.rate] {
            out.long(number);
        }
    }

    #[inline]
    pub fn read_position(&mut self, reader: &mut Reader, now: u64, before: &mut Option<Self>) -> Result<()> {
        let flags = reader.flags(OF_POSITION.iter().fold(IS_AS_BEFORE, |all, (saved, _)| all | saved))?;
        let (flags, legs, offset, rate) = match *before {
            _ if flags & IS_AS_BEFORE == 0 => (flags, reader.long()?, reader.long()?, reader.long()?),
            Some(before) => (before.saved_flags(&OF_POSITION), before.legs.into(), before.offset, before.rate),
            None => return Err(error!(Damaged, "the first clip is said to be as the one before it")),
        };
        self.set_saved_flags(&OF_POSITION, flags);
        let has_its_legs = legs <= self.total_legs.into() && (legs > 0) == (self.total_legs > 0);
        let has_arrived = legs > 0 && offset == self.leg_length();
        let is_on_course = has_its_legs && offset <= self.leg_length() && (has_arrived || !self.has(Self::FINISHED));
        ensure!(is_on_course, Damaged, "a clip's position lies outside of what it plays");
        (self.legs, self.offset, self.rate, self.epoch) = (legs as u32, offset, rate, now);
        *before = Some(*self);
        Ok(())
    }

    /// Whether some speed gives it its rate, or a greater one.
    pub fn has_possible_rate(&self) -> bool {
        self.rate
            <= match self.has(Self::SYNCHRONISED) {
                // The shares in a blended cycle sum to 1 only to within their rounding.
                true => 2 * phase_rate((MAX_SPEED / Play::SHORTEST_CYCLE).into()),
                false => (f64::from(MAX_SPEED) * SPEED_GRID) as u64,
            }
    }
}
