//! A blend tree whose whole state is one phase.
//!
//! The usual tree of a crowd is a space of gaits, all in one synchronised group that repeats for ever. While nothing
//! fades, eases or lies on top of it, every clip's clock is the same but for its range, and every weight follows from
//! the parameters. So it is stored as just those, which fit in an instance's slot. It behaves exactly as the [`Mix`]
//! that it stands for, and becomes that again for any change but that of a parameter.

use std::sync::Arc;

use glam::DVec3;
use smallvec::SmallVec;

use super::mix::Mix;
use crate::playback::Cue;
use crate::playback::clock::{Clock, PHASE};
use crate::playback::leaf::Leaf;
use crate::playback::leaf::moment::Moment;
use crate::playback::root_motion::Travel;
use crate::playback::tree::compiled::{CompiledTree, LOCKSTEP_PARAMETERS, Values};
use crate::playback::tree::member::{Member, Passage};
use crate::root::Rigid;
use crate::{Bank, Instance};

#[derive(Clone, Debug)]
pub(super) struct Lockstep {
    pub tree: Arc<CompiledTree>,
    /// These four are its clocks'. The epoch is when it was last changed.
    offset: u64,
    pub epoch: u64,
    rate: u64,
    is_armed: bool,
    pub parameters: [f32; LOCKSTEP_PARAMETERS],
    /// As a mix has it.
    given: u16,
    pub speed: f32,
}

/// All that setting a parameter changes, as it was at some instant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Course {
    offset: u64,
    rate: u64,
    parameters: [f32; LOCKSTEP_PARAMETERS],
}

impl Lockstep {
    /// The form that a mix has as a phase, if it has one.
    #[inline]
    pub fn of(mix: &Mix) -> Option<Self> {
        let tree = mix.tree.as_ref().filter(|tree| tree.members.len() == mix.leaves.len() && !mix.has_extras())?;
        let first = mix.leaves[0].clock;
        let journey = |clock: &Clock| (clock.offset, clock.epoch, clock.rate, clock.has(Clock::ARMED));
        let is_in_step = |(leaf, member): (&Leaf, &Member)| {
            let runs_forwards = leaf.clock.flags & !Clock::ARMED == member.clock.flags;
            runs_forwards && journey(&leaf.clock) == journey(&first)
        };
        if !mix.leaves.iter().zip(&tree.members).all(is_in_step) {
            return None;
        }
        let mut clock = first;
        clock.rebase(mix.since);
        Some(Self {
            tree: tree.clone(),
            offset: clock.offset,
            epoch: clock.epoch,
            rate: clock.rate,
            is_armed: clock.has(Clock::ARMED),
            parameters: std::array::from_fn(|index| mix.parameters.get(index).copied().unwrap_or_default()),
            given: mix.given,
            speed: mix.speed,
        })
    }

    /// Makes `mix` what it stands for.
    pub fn expand(&self, mix: &mut Mix) {
        mix.clear();
        mix.leaves.extend(self.tree.members.iter().map(|member| self.leaf(member, 0.0)));
        mix.parameters.clear();
        mix.parameters.extend_from_slice(&self.parameters[..self.tree.names.len()]);
        mix.given = self.given;
        mix.tree = Some(self.tree.clone());
        mix.speed = self.speed;
        mix.since = self.epoch;
        mix.follow_shares();
    }

    #[inline(always)]
    fn values(&self) -> impl Values + '_ {
        |index: usize| f64::from(self.parameters[index % LOCKSTEP_PARAMETERS])
    }

    /// The phase, as the clock of no clip. Its flags are constants, which spares the code for other clocks.
    #[inline(always)]
    pub fn phase(&self) -> Clock {
        let mut clock = Clock::IDLE;
        (clock.offset, clock.epoch, clock.rate) = (self.offset, self.epoch, self.rate);
        clock.flags = Clock::SYNCHRONISED | if self.is_armed { Clock::ARMED } else { 0 };
        clock
    }

    #[inline(always)]
    fn clock(&self, member: &Member) -> Clock {
        let mut clock = self.phase();
        (clock.clip, clock.start, clock.end) = (member.clock.clip, member.clock.start, member.clock.end);
        clock.set(Clock::REVERSE_EVENTS, member.clock.has(Clock::REVERSE_EVENTS));
        clock
    }

    #[inline(always)]
    fn leaf(&self, member: &Member, share: f32) -> Leaf {
        let mut leaf = Leaf::alone(self.clock(member));
        leaf.weights = [share; 2];
        leaf.group = Some(0);
        leaf
    }

    /// Gives `visit` each member that has a share, in the tree's order, and that share.
    #[inline(always)]
    fn shares<'a>(&'a self, mut visit: impl FnMut(&'a Member, f64)) {
        self.tree.shares(
            self.values(),
            #[inline(always)]
            |leaf, share| visit(&self.tree.members[leaf], share),
        );
    }

    /// The heaviest of the members that have events, and the share of them all, unless that is none. Where their events
    /// have the same names, it [stands in](crate::playback::leaf::firing) for the others in everything.
    #[inline(always)]
    fn leader(&self) -> Option<(&Member, f32)> {
        let (mut leader, mut most, mut total) = (&self.tree.members[0], 0.0, 0.0f32);
        self.shares(|member, share| {
            let share = if member.has_events { share as f32 } else { 0.0 };
            leader = std::hint::select_unpredictable(share > most, member, leader);
            most = share.max(most);
            total += share;
        });
        (total > 0.0).then_some((leader, total.min(1.0)))
    }

    /// Calls `read` with the leaves that have a share.
    #[inline(always)]
    pub fn with_leaves<T>(&self, read: impl FnOnce(&[Leaf]) -> T) -> T {
        let mut leaves = SmallVec::<[Leaf; Instance::MAX_LAYERS]>::new();
        self.shares(|member, share| leaves.push(self.leaf(member, share as f32)));
        read(&leaves)
    }

    #[inline(always)]
    pub fn set_parameter(&mut self, index: usize, value: f32, now: u64) {
        self.parameters[index] = value;
        self.given |= 1 << index;
        let mut clock = self.phase();
        let cycle = self.tree.cycle(&self.tree.groups[0], self.values());
        clock.set_speed(now, f64::from(self.speed).abs() / cycle);
        self.offset = clock.offset;
        self.epoch = now;
        self.rate = clock.rate;
        self.is_armed = clock.has(Clock::ARMED);
    }

    #[inline(always)]
    pub fn course_at(&self, instant: u64) -> Course {
        Course { offset: self.phase().progress(instant).offset, rate: self.rate, parameters: self.parameters }
    }

    /// The same tree on the course that it had at an instant.
    pub fn on_course(&self, Course { offset, rate, parameters }: Course, instant: u64) -> Self {
        Self { offset, epoch: instant, rate, parameters, ..self.clone() }
    }

    /// An instant after `now` before which it crosses nothing.
    #[inline(always)]
    pub fn next_due(&self, now: u64) -> Option<u64> {
        let clock = self.phase();
        let offset = clock.progress(now).offset;
        // From a standing start or the very end, the first movement may cross events.
        let may_be_at_once = (self.is_armed && now == self.epoch) || offset == PHASE;
        let mut next = u64::MAX;
        if self.tree.has_like_events {
            next = self.leader()?.0.cue_after(offset);
        } else {
            self.shares(|member, _| next = next.min(member.cue_after(offset)));
        }
        if next == u64::MAX {
            return None;
        }
        let distance = if may_be_at_once { 0 } else { next - offset };
        clock.instant_after(now, distance.into())
    }

    /// Gives `visit` all that fires after `from`, up to and including `to`, with its leaf and its share. No threshold
    /// applies, since one group has no two leaves that fire the same name.
    #[inline]
    pub fn cross<'a>(&'a self, bank: &'a Bank, from: u64, to: u64, mut visit: impl FnMut(&Leaf, f32, Cue<'a>)) {
        if !self.tree.has_like_events {
            return self.cross_by_leaves(bank, from, to, visit);
        }
        if let Some((leader, share)) = self.leader() {
            self.clock(leader).cross(&leader.info.events, from, to, |cue| visit(&self.leaf(leader, share), share, cue));
        }
    }

    #[inline(never)]
    fn cross_by_leaves<'a>(&self, bank: &'a Bank, from: u64, to: u64, mut visit: impl FnMut(&Leaf, f32, Cue<'a>)) {
        self.with_leaves(|leaves| {
            let moment = Moment { leaves, now: to, piece: None };
            for index in 0..leaves.len() {
                moment.fire(bank, index, from, 0.0, &mut visit);
            }
        });
    }

    /// The root's motion between two instants.
    #[inline(always)]
    pub fn travel(&self, bank: &Bank, from: u64, to: u64) -> Travel {
        let Some(passage) = self.straight_passage(from, to) else {
            return self.travel_by_leaves(bank, from, to);
        };
        let mut sum = DVec3::ZERO;
        self.shares(
            #[inline(always)]
            |member, share| sum += share * member.translation(&passage),
        );
        Rigid::straight(sum).into()
    }

    #[inline(never)]
    fn travel_by_leaves(&self, bank: &Bank, from: u64, to: u64) -> Travel {
        self.with_leaves(|leaves| Travel::of(&Moment { leaves, now: to, piece: None }, bank, from, from))
    }

    /// Where the phase goes between two instants, if every root is straight and that is less than a cycle. The root's
    /// translation is then the sum of the members', each times its share.
    #[inline(always)]
    fn straight_passage(&self, from: u64, to: u64) -> Option<Passage> {
        let offset = self.phase().progress(from).offset;
        let moved = (to - from).checked_mul(self.rate).filter(|&moved| moved < PHASE && self.tree.goes_straight)?;
        let wraps = u64::from(offset + moved >= PHASE);
        let [from, to, wraps] = [offset, offset + moved - wraps * PHASE, wraps].map(|number| number as i64 as f64);
        Some(Passage { from, to, wraps })
    }
}
