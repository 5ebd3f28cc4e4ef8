//! What the instances that run a machine share.
//!
//! A machine has *tracks*: one for the motion, and then one for each of its overlay channels. Each track is in one state. All of its
//! conditions come down to a few *tests*, each of whether a parameter is past a threshold. An instance keeps their *truths* as bits,
//! so a transition's conditions take one comparison, and a change of a parameter that flips no bit needs no more thought.

use super::StateChart;
use crate::error::{Result, ensure};
use crate::playback::action::Action;
use crate::playback::{Fade, Overlay, Parameter};
use crate::{Bank, ClipId, EventId};

pub(crate) const MAX_TRACKS: usize = 4;
/// Each of these three has a bit in an integer.
pub(crate) const MAX_STATES: usize = u128::BITS as usize;
pub(crate) const MAX_TESTS: usize = u64::BITS as usize - 1;
pub(crate) const MAX_TRIGGERS: usize = u64::BITS as usize;
pub(crate) const MAX_TRANSITIONS: usize = 1024;
/// No tests give these truths, since the last bit is of none.
pub(crate) const UNKNOWN_TRUTHS: u64 = u64::MAX;

#[derive(Debug)]
pub(crate) struct CompiledMachine {
    /// The one that its ids are of.
    pub bank: Bank,
    /// What it was compiled from. Its states and transitions have the same indices there.
    pub chart: StateChart,
    pub tracks: Vec<Track>,
    pub states: Vec<State>,
    pub exits: Vec<Exit>,
    pub tests: Vec<Test>,
    /// Each with its lifetime in nanoseconds.
    pub triggers: Vec<(String, u64)>,
    /// Those of its conditions and of its trees.
    pub parameters: Vec<String>,
    /// The most that any state of the motion can need.
    pub most_layers: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Track {
    pub channel: Option<u8>,
    pub first_state: u8,
}

#[derive(Debug)]
pub(crate) struct State {
    pub plays: Plays,
    /// The one that notices name: its first, or the machine's first if it has none.
    pub clip: ClipId,
    /// The indices of the exits that may leave it, in the order in which they are tried.
    pub exits: Vec<u16>,
}

#[derive(Debug)]
pub(crate) enum Plays {
    Motion(Action),
    Overlay(u8, Option<Overlay>),
}

/// A transition.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exit {
    pub to: u8,
    /// A bit for each test that it goes by, and what those must be.
    pub tested: u64,
    pub expected: u64,
    /// A bit for each state of the motion in which it is not taken.
    pub barred: u128,
    pub trigger: Option<u8>,
    pub wait: Wait,
    pub fade: Fade,
    pub is_in_phase: bool,
    pub is_from_any: bool,
    /// Whether it may be taken from the state that it leads to.
    pub restarts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wait {
    None,
    /// So many nanoseconds before the end.
    End(u64),
    Phase(f32, f32),
    Marker(EventId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Test {
    pub parameter: Parameter,
    pub threshold: f32,
    /// Whether the threshold itself passes.
    pub is_inclusive: bool,
}

impl Test {
    #[inline]
    pub fn passes(&self, value: f32) -> bool {
        value > self.threshold || (self.is_inclusive && value == self.threshold)
    }
}

impl Exit {
    /// Whether its conditions hold in a state of the motion, and it has any trigger that it needs. `triggers` has a bit for each
    /// that is there.
    #[inline]
    pub fn is_open(&self, truths: u64, motion_state: u8, triggers: u64) -> bool {
        let has_trigger = self.trigger.is_none_or(|trigger| triggers >> trigger & 1 == 1);
        truths & self.tested == self.expected && has_trigger && self.barred >> motion_state & 1 == 0
    }

    /// Whether it waits for nothing but its conditions.
    pub fn needs_only_conditions(&self) -> bool {
        self.trigger.is_none() && self.wait == Wait::None
    }
}

impl CompiledMachine {
    pub fn first_action(&self) -> &Action {
        match &self.states[usize::from(self.tracks[0].first_state)].plays {
            Plays::Motion(action) => action,
            Plays::Overlay(..) => unreachable!("the first track is the motion's"),
        }
    }

    pub fn state_name(&self, state: u8) -> &str {
        &self.chart.states[usize::from(state)].0
    }

    /// The channel of a state's track.
    pub fn channel_of(&self, state: u8) -> Option<u8> {
        self.chart.states[usize::from(state)].1.channel()
    }

    /// The index of a state's track.
    pub fn track_of(&self, state: u8) -> usize {
        let channel = self.channel_of(state);
        self.tracks.iter().position(|track| track.channel == channel).expect("each channel has a track")
    }

    pub fn channels(&self) -> impl Iterator<Item = u8> + Clone {
        self.tracks.iter().filter_map(|track| track.channel)
    }

    #[inline]
    pub fn exits_of(&self, state: u8) -> impl Iterator<Item = &Exit> {
        self.states[usize::from(state)].exits.iter().map(|&exit| &self.exits[usize::from(exit)])
    }

    pub fn state_index(&self, name: &str) -> Option<u8> {
        self.chart.states.iter().position(|(known, _)| known == name).map(|index| index as u8)
    }

    pub fn trigger_index(&self, name: &str) -> Option<u8> {
        self.triggers.iter().position(|(known, _)| known == name).map(|index| index as u8)
    }

    /// Checks that its ids mean the same in a bank, and that the bank has all of them.
    pub fn check_bank(&self, bank: &Bank) -> Result<()> {
        let serves = bank.check_extends(&self.bank).is_ok();
        ensure!(serves, WrongBank, "the machine was made for a bank that the crowd's neither is nor extends");
        Ok(())
    }
}
