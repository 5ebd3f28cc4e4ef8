//! One character at a time of your choosing, with its clips just as they were given.

use std::sync::Arc;
use std::time::Duration;

use throng::{Bank, Bounds, Clip, ClipId, ClipInfo, Event, Goal, Input, Instance, Result, RigId};

use super::figure::{Figure, extents};

/// A range of events that opens here has those at 0 in it.
const BEFORE_START: f32 = (0.0f32).next_down();

#[derive(Clone)]
pub struct Solo {
    pub bank: Bank,
    rig: RigId,
    clips: Arc<[Clip]>,
    /// Its index among the character's.
    pub clip: usize,
    pub time: f32,
    pub goals: Vec<Goal>,
}

impl Solo {
    pub fn new(character: &Figure, clip: usize, time: f32) -> Result<Self> {
        let mut bank = Bank::builder();
        let rig = bank.add_rig(character.bank.rig(character.rig)?)?;
        character.clips.iter().try_for_each(|clip| bank.add_clip(rig, clip).map(drop))?;
        Ok(Self {
            bank: bank.build()?,
            rig,
            clips: character.clips.clone(),
            clip,
            time,
            goals: character.goals.clone(),
        })
    }

    pub fn info(&self) -> Result<&ClipInfo> {
        self.bank.clip(self.clip_id())
    }

    pub fn instance(&self) -> Instance {
        self.instance_at(self.time)
    }

    fn instance_at(&self, time: f32) -> Instance {
        Instance::new(self.rig, self.clip_id(), time).with_goals(0..self.goals.len())
    }

    fn clip_id(&self) -> ClipId {
        ClipId::from_raw(self.clip as u32)
    }

    /// So many times, spread from the clip's start to its end. A single one is in the middle.
    pub fn spread(&self, count: usize) -> Result<Vec<f32>> {
        let duration = self.info()?.duration();
        let share = |index: usize| if count > 1 { index as f32 / (count - 1) as f32 } else { 0.5 };
        Ok((0..count).map(|index| duration * share(index)).collect())
    }

    /// A box around the character at each of some times in the clip.
    pub fn extents(&self, character: &Figure, times: &[f32]) -> Result<Vec<Bounds>> {
        let instances: Vec<_> = times.iter().map(|&time| self.instance_at(time)).collect();
        extents(&character.geometry, &self.bank, Input::new(&instances).with_goals(&self.goals))
    }

    /// Goes to the start of the clip so many further on, round and round.
    pub fn change_clip(&mut self, by: isize) {
        self.clip = (self.clip as isize + by).rem_euclid(self.bank.clips().len() as isize) as usize;
        self.time = 0.0;
    }

    /// Moves through the clip as far as its ends, and returns the events passed, whichever way that is.
    pub fn scrub(&mut self, seconds: f32) -> Result<Vec<Event>> {
        let from = self.time;
        self.time = (from + seconds).min(self.info()?.duration()).max(0.0);
        let (early, late) = (from.min(self.time), from.max(self.time));
        let leaves_start = from == 0.0 && late > 0.0;
        Ok(self.events(if leaves_start { BEFORE_START } else { early }, late))
    }

    /// Plays on, starting again after the end, and returns the events that fire.
    pub fn advance(&mut self, step: Duration) -> Result<Vec<Event>> {
        let past_end = self.time + step.as_secs_f32() - self.info()?.duration();
        let mut events = self.scrub(step.as_secs_f32())?;
        if past_end > 0.0 && self.time > 0.0 {
            self.time = past_end % self.time;
            if self.time > 0.0 {
                events.extend(self.events(BEFORE_START, self.time));
            }
        }
        Ok(events)
    }

    fn events(&self, after: f32, until: f32) -> Vec<Event> {
        let mut events = Vec::new();
        self.clips[self.clip].events_in_range(after, until, |_, event| events.push(event.clone()));
        events
    }
}
