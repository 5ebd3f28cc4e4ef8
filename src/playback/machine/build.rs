//! Checking a chart, and compiling it.

use std::time::Duration;

use super::chart::Content;
use super::compiled::{
    CompiledMachine, Exit, MAX_STATES, MAX_TESTS, MAX_TRACKS, MAX_TRANSITIONS, MAX_TRIGGERS, Plays, State, Test, Track,
    Wait,
};
use super::transition::{Condition, Timing};
use super::{Comparison, StateChart, Transition};
use crate::error::{Place, Result, Within, ensure, error, quoted};
use crate::model::track::check_finite;
use crate::playback::action::Action;
use crate::playback::clock::{Clock, END_OF_TIME};
use crate::playback::leaf::Leaf;
use crate::playback::{BlendTree, Description, Parameter, Play};
use crate::sorting::Order;
use crate::{Bank, EventId, Instance, MaskId};

pub(super) fn build(bank: &Bank, chart: StateChart) -> Result<CompiledMachine> {
    ensure!(chart.states.len() <= MAX_STATES, Limit, "a machine may have {MAX_STATES} states");
    ensure!(chart.transitions.len() <= MAX_TRANSITIONS, Limit, "a machine may have {MAX_TRANSITIONS} transitions");
    ensure!(chart.lifetimes.len() <= MAX_TRIGGERS, Limit, "a machine may have {MAX_TRIGGERS} triggers");
    let mut machine = CompiledMachine {
        bank: bank.clone(),
        tracks: tracks(&chart)?,
        chart: chart.clone(),
        states: Vec::new(),
        exits: Vec::new(),
        tests: Vec::new(),
        triggers: Vec::new(),
        parameters: Vec::new(),
        most_layers: 1,
    };
    machine.add_states()?;
    for (index, transition) in chart.transitions.iter().enumerate() {
        let from = transition.from.as_deref().map_or("any state".into(), quoted);
        let place = || Place::part(format_args!("transition {index}, from {from} to {}", quoted(&transition.to)));
        machine.add_exit(transition).within(place)?;
    }
    for (name, lifetime) in &chart.lifetimes {
        let unknown =
            || error!(UnknownTrigger, "the trigger {} has a lifetime, and no transition needs it", quoted(name));
        let index = machine.trigger_index(name).ok_or_else(unknown)?;
        machine.triggers[usize::from(index)].1 = nanoseconds(*lifetime);
    }
    for state in &mut machine.states {
        state.exits.order_by_key(|&exit| !machine.exits[usize::from(exit)].is_from_any);
    }
    machine.check_for_circles()?;
    Ok(machine)
}

fn state_place(name: &str) -> Place {
    Place::part(format_args!("state {}", quoted(name)))
}

fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().min((END_OF_TIME - 1).into()) as u64
}

/// The motion's, and then the channels' in their order.
fn tracks(chart: &StateChart) -> Result<Vec<Track>> {
    let mut tracks = Vec::<Track>::new();
    for ((_, content), index) in chart.states.iter().zip(0..) {
        if tracks.iter().all(|track| track.channel != content.channel()) {
            tracks.push(Track { channel: content.channel(), first_state: index });
        }
    }
    tracks.order_by_key(|track| track.channel);
    ensure!(
        tracks.first().is_some_and(|track| track.channel.is_none()),
        Empty,
        "a machine needs a state for its motion"
    );
    ensure!(tracks.len() <= MAX_TRACKS, Limit, "a machine may have {} overlay channels", MAX_TRACKS - 1);
    Ok(tracks)
}

fn compiled(bank: &Bank, content: &Content) -> Result<Plays> {
    Ok(match content {
        Content::Motion(blend) => Plays::Motion(match blend.0 {
            Description::Clip(play) => Action::Clip(play),
            _ => Action::Tree(BlendTree::new(bank, blend.clone())?),
        }),
        &Content::Overlay(channel, overlay) => {
            check_finite(overlay.map(|overlay| overlay.weight).as_slice()).within(|| Place::part("weight"))?;
            Plays::Overlay(channel, overlay)
        }
    })
}

/// Each clip that a state plays, with its mask.
fn clips_of(plays: &Plays) -> Vec<(Play, Option<MaskId>)> {
    match plays {
        Plays::Motion(action) => action.plays().map(|(play, mask)| (*play, mask)).collect(),
        Plays::Overlay(_, overlay) => overlay.iter().map(|overlay| (overlay.play, overlay.mask)).collect(),
    }
}

impl CompiledMachine {
    /// All is checked here, so that entering a state cannot fail.
    fn add_states(&mut self) -> Result<()> {
        let (bank, states) = (self.bank.clone(), self.chart.states.clone());
        let all = states.iter().map(|(name, content)| compiled(&bank, content).within(|| state_place(name)));
        let all = all.collect::<Result<Vec<_>>>()?;
        let first = usize::from(self.tracks[0].first_state);
        let first_clip = clips_of(&all[first])[0].0.clip;
        let rig = bank.clip(first_clip).within(|| state_place(&states[first].0))?.rig();

        for (index, ((name, _), plays)) in states.iter().zip(all).enumerate() {
            let place = || state_place(name);
            ensure!(states[..index].iter().all(|(other, _)| other != name), Duplicate at place(), "another has its name");
            let clips = clips_of(&plays);
            for (play, mask) in &clips {
                Leaf::start(&bank, rig, play, *mask, 0).within(place)?;
            }
            if let Plays::Motion(action) = &plays {
                let (needed, most) = (action.most_layers() + self.tracks.len() - 1, Instance::MAX_LAYERS);
                ensure!(
                    needed <= most,
                    TooManyLayers at place(),
                    "with the machine's overlays it could need {needed} layers, and the limit is {most}"
                );
                self.most_layers = self.most_layers.max(action.most_layers());
            }
            if let Plays::Motion(Action::Tree(tree)) = &plays {
                tree.parameter_names().for_each(|name| self.note_parameter(name));
            }
            let clip = clips.first().map_or(first_clip, |(play, _)| play.clip);
            self.states.push(State { plays, clip, exits: Vec::new() });
        }
        Ok(())
    }

    fn note_parameter(&mut self, name: &str) {
        if self.parameters.iter().all(|known| known != name) {
            self.parameters.push(name.into());
        }
    }

    pub(crate) fn find_state(&self, name: &str) -> Result<u8> {
        let listed = || Vec::from_iter(self.chart.states.iter().map(|(name, _)| quoted(name))).join(", ");
        self.state_index(name)
            .ok_or_else(|| error!(UnknownState, "there is no state {}, only {}", quoted(name), listed()))
    }

    /// The states that a transition may leave, and a bit for each state of the motion that bars it.
    fn sources(&self, transition: &Transition, to: u8) -> Result<(Vec<u8>, u128)> {
        let Transition { from, except, during, .. } = transition;
        ensure!(except.len().max(during.len()) <= MAX_STATES, Limit, "it may name {MAX_STATES} states");
        let is_on_its_track = |state: u8| self.channel_of(state) == self.channel_of(to);
        let can_bar = |state: u8| self.channel_of(state).is_none() && !is_on_its_track(state);
        let apart = |name: &str| error!(Conflict at state_place(name), "the two states are not both of the motion, or of one channel");

        let mut sources = Vec::from_iter((0..self.states.len() as u8).filter(|&state| is_on_its_track(state)));
        if let Some(name) = from {
            let is_a_guess = ["any", "*"].contains(&name.as_str()) && self.state_index(name).is_none();
            ensure!(!is_a_guess, UnknownState, "there is no state {}; one from any state names none", quoted(name));
            let state = self.find_state(name)?;
            sources = vec![Some(state).filter(|&state| is_on_its_track(state)).ok_or_else(|| apart(name))?];
        }
        let mut barred = if during.is_empty() { 0 } else { u128::MAX };
        for name in during {
            let state = self.find_state(name)?;
            ensure!(can_bar(state), Conflict at state_place(name), "only an overlay's transition can wait for a state, and of the motion");
            barred &= !(1 << state);
        }
        for name in except {
            match self.find_state(name)? {
                state if can_bar(state) => barred |= 1 << state,
                state if !is_on_its_track(state) => return Err(apart(name)),
                state if from.is_none() => sources.retain(|&other| other != state),
                _ => return Err(error!(Conflict, "only one from any state can have exceptions")),
            }
        }
        Ok((sources, barred))
    }

    fn add_exit(&mut self, transition: &Transition) -> Result<()> {
        let to = self.find_state(&transition.to)?;
        let (sources, barred) = self.sources(transition, to)?;
        let can_be_in_phase = !transition.is_in_phase || self.channel_of(to).is_none();
        ensure!(can_be_in_phase, Conflict, "only the motion can fade in phase, and not an overlay");
        check_can_hold(&transition.conditions)?;
        let mut exit = Exit {
            to,
            tested: 0,
            expected: 0,
            barred,
            trigger: transition.trigger.as_deref().map(|name| self.add_trigger(name)).transpose()?,
            wait: self.wait(&transition.timing, &sources)?,
            fade: transition.fade,
            is_in_phase: transition.is_in_phase,
            is_from_any: transition.from.is_none(),
            restarts: transition.restarts || transition.from.is_some(),
        };
        for condition in &transition.conditions {
            // Whether each test is inclusive, and whether it must pass.
            let tests: &[(bool, bool)] = match condition.comparison {
                Comparison::Below => &[(true, false)],
                Comparison::AtMost => &[(false, false)],
                Comparison::Equal => &[(true, true), (false, false)],
                Comparison::AtLeast => &[(true, true)],
                Comparison::Above => &[(false, true)],
            };
            for &(is_inclusive, must_pass) in tests {
                let bit = self.add_test(condition, is_inclusive)?;
                exit.tested |= 1 << bit;
                exit.expected |= u64::from(must_pass) << bit;
            }
        }
        for state in sources {
            self.states[usize::from(state)].exits.push(self.exits.len() as u16);
        }
        self.exits.push(exit);
        Ok(())
    }

    /// The index of a test, which is added if it is new.
    fn add_test(&mut self, condition: &Condition, is_inclusive: bool) -> Result<usize> {
        let test = Test { parameter: Parameter::named(&condition.parameter), threshold: condition.value, is_inclusive };
        if let Some(index) = self.tests.iter().position(|&known| known == test) {
            return Ok(index);
        }
        ensure!(self.tests.len() < MAX_TESTS, Limit, "a machine may make {MAX_TESTS} different comparisons");
        self.note_parameter(&condition.parameter);
        self.tests.push(test);
        Ok(self.tests.len() - 1)
    }

    fn add_trigger(&mut self, name: &str) -> Result<u8> {
        if let Some(index) = self.trigger_index(name) {
            return Ok(index);
        }
        ensure!(self.triggers.len() < MAX_TRIGGERS, Limit, "a machine may have {MAX_TRIGGERS} triggers");
        self.triggers.push((name.into(), 0));
        Ok(self.triggers.len() as u8 - 1)
    }

    fn wait(&self, timing: &Timing, sources: &[u8]) -> Result<Wait> {
        let clips = || sources.iter().flat_map(|&state| clips_of(&self.states[usize::from(state)].plays));
        Ok(match timing {
            Timing::Any => Wait::None,
            Timing::End(lead) => Wait::End(nanoseconds(*lead)),
            &Timing::Phase(from, to) => {
                let are_phases = [from, to].iter().all(|phase| (0.0..=1.0).contains(phase));
                ensure!(are_phases, OutOfRange, "the phases {from} and {to} are not both from 0 to 1");
                ensure!(clips().next().is_some(), Conflict, "it waits for a phase, and its state plays nothing");
                Wait::Phase(from, to)
            }
            Timing::Marker(name) => {
                let id = EventId::new(name);
                let fires =
                    |play: &Play| Clock::new(&self.bank, play, 0).is_ok_and(|clock| clock.can_fire(&self.bank, id));
                ensure!(
                    clips().any(|(play, _)| fires(&play)),
                    UnknownMarker,
                    "no clip that it leaves fires {}",
                    quoted(name)
                );
                Wait::Marker(id)
            }
        })
    }

    /// Refuses states that lead round to themselves by transitions that wait for nothing at all.
    fn check_for_circles(&self) -> Result<()> {
        let next = |&state: &u8| {
            let is_taken = |exit: &&Exit| {
                exit.tested == 0
                    && exit.barred == 0
                    && exit.needs_only_conditions()
                    && (exit.to != state || exit.restarts)
            };
            self.exits_of(state).find(is_taken).map(|exit| exit.to)
        };
        for start in 0..self.states.len() as u8 {
            let path = Vec::from_iter(std::iter::successors(next(&start), next).take(self.states.len()));
            if let Some(end) = path.iter().position(|&state| state == start) {
                let way = Vec::from_iter(path[..=end].iter().map(|&state| quoted(self.state_name(state)))).join(" to ");
                let place = state_place(self.state_name(start));
                return Err(
                    error!(Cycle at place, "it would go to {way} for ever, by transitions that wait for nothing"),
                );
            }
        }
        Ok(())
    }
}

/// Refuses conditions that leave a parameter no value.
fn check_can_hold(conditions: &[Condition]) -> Result<()> {
    ensure!(conditions.len() <= MAX_TESTS, Limit, "a transition may have {MAX_TESTS} conditions");
    for Condition { parameter, value, .. } in conditions {
        let place = || Place::Parameter(parameter.clone());
        check_finite(&[*value]).within(place)?;
        let (mut least, mut most) = (f32::MIN, f32::MAX);
        for &Condition { comparison, value, .. } in conditions.iter().filter(|other| other.parameter == *parameter) {
            match comparison {
                Comparison::Below => most = most.min(value.next_down()),
                Comparison::AtMost => most = most.min(value),
                Comparison::Equal => (least, most) = (least.max(value), most.min(value)),
                Comparison::AtLeast => least = least.max(value),
                Comparison::Above => least = least.max(value.next_up()),
            }
        }
        ensure!(least <= most, Conflict at place(), "no value meets all of its conditions");
    }
    Ok(())
}
