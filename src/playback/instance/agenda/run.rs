//! One instance's run of a machine: when to look at it next, and which transitions it then takes.
//!
//! At an appointment each track takes the first of its state's transitions that holds. It goes on from the new state in the same
//! instant, by transitions that wait for no moment of a clip. Two rules keep that from going round for ever.
//!
//! - A track enters a state at most once in an instant. If it would do so again it *stalls*, and takes only transitions that wait for
//!   a moment, until a test flips, a trigger comes, or the motion enters a state.
//! - A transition that waits for a moment is not taken until the track is *ready*, which is [`DWELL`] after it entered its state.

use smallvec::SmallVec;

use super::{Agenda, Order};
use crate::EventId;
use crate::playback::clock::Clock;
use crate::playback::fade::Ramp;
use crate::playback::instance::{Mix, Owner, ParameterTable, Playing};
use crate::playback::machine::compiled::{Exit, MAX_TRACKS, Plays, Test, Wait};
use crate::playback::{Fade, Machine};

/// The nanoseconds of the [shortest cycle](crate::playback::Play::SHORTEST_CYCLE), rounded down.
pub(super) const DWELL: u64 = 976_562;

#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub machine: Machine,
    /// A bit for each test, as it was at the last appointment.
    pub(super) truths: u64,
    /// These two are by track.
    pub(super) states: [u8; MAX_TRACKS],
    pub(super) ready: [u64; MAX_TRACKS],
    /// These two have a bit for each track. A new one has been put in its state from outside, since the last appointment.
    pub(super) stalled: u8,
    pub(super) new: u8,
}

/// An instance at one of the crowd's instants.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub playing: &'a Playing,
    pub table: &'a ParameterTable,
    /// The instance's own in the table.
    pub index: usize,
    pub instant: u64,
}

/// What an appointment knows of the nanosecond that has just been played.
pub(crate) struct Look<'a> {
    /// The instance at its end.
    pub scene: Scene<'a>,
    /// The instance's own time at its start and at its end.
    pub before: u64,
    pub now: u64,
    /// Each track's clock as it was at the start.
    pub clocks: [Option<Clock>; MAX_TRACKS],
    /// Whether the motion, or a channel, has fired an event.
    pub has_fired: &'a dyn Fn(Option<u8>, EventId) -> bool,
}

/// A state that has been entered.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub state: u8,
    /// There is none for the state that a track starts in, which is playing already.
    pub exit: Option<Exit>,
    /// Whether it goes on as if the machine had started there.
    pub is_at_start: bool,
    /// Where it is to start, if it loops for ever.
    pub phase: f64,
}

pub(crate) type Entries = SmallVec<[Entry; 8]>;

impl Run {
    /// The mix plays the motion's first state already, and gets the channels' here.
    pub(super) fn start(machine: &Machine, mix: &mut Mix, owner: &mut Owner<'_>, now: u64, fade: Fade) -> Self {
        let mut run = Self::at_start(machine, now);
        (run.states[0], run.new) = (machine.0.tracks[0].first_state, 1);
        for track in &machine.0.tracks[1..] {
            run.go_to(track.first_state, mix, owner, now, fade);
        }
        run
    }

    /// Its tracks have yet to be given their states.
    pub(super) fn at_start(machine: &Machine, now: u64) -> Self {
        Self { machine: machine.clone(), truths: 0, states: [0; _], ready: [now + DWELL; _], stalled: 0, new: 0 }
    }

    /// Has a state's track start there, by no transition.
    pub fn go_to(&mut self, state: u8, mix: &mut Mix, owner: &mut Owner<'_>, now: u64, fade: Fade) {
        let track = self.machine.0.track_of(state);
        self.enter(track, state, now);
        self.new |= 1 << track;
        self.play(mix, owner, state, now, fade, false);
    }

    fn enter(&mut self, track: usize, state: u8, now: u64) {
        (self.states[track], self.ready[track]) = (state, now + DWELL);
        self.stalled &= if track == 0 { 0 } else { !(1 << track) };
    }

    /// By track.
    #[inline]
    pub fn states(&self) -> &[u8] {
        &self.states[..self.machine.0.tracks.len()]
    }

    /// Each track's channel and the name of its state.
    pub fn state_names(&self) -> impl Iterator<Item = (Option<u8>, &str)> {
        self.states().iter().map(|&state| (self.machine.0.channel_of(state), self.machine.0.state_name(state)))
    }

    pub fn clocks(&self, playing: &Playing) -> [Option<Clock>; MAX_TRACKS] {
        std::array::from_fn(|track| playing.track_clock(self.machine.0.tracks.get(track)?.channel))
    }

    #[inline]
    fn truths_in(&self, Scene { playing, table, index, instant }: Scene<'_>) -> u64 {
        let passes = |test: &Test| test.passes(playing.value_of(test.parameter, instant, table, index));
        self.machine.0.tests.iter().enumerate().map(|(bit, test)| u64::from(passes(test)) << bit).sum()
    }

    /// The first time after `now` at which a transition may newly hold, and whether any is waiting only for its moment.
    #[inline]
    pub(super) fn next_look(&self, scene: Scene<'_>, now: u64, triggers: u64) -> (Option<u64>, bool) {
        if self.new != 0 || self.truths_in(scene) != self.truths {
            return (Some(now + 1), false);
        }
        let (machine, mut is_waiting) = (&self.machine.0, false);
        let flip = |test: &Test| flip(test, scene.playing.ease_of(test.parameter)?);
        let mut next = machine.tests.iter().filter_map(flip).filter(|&time| time > now).min();
        for (track, &state) in self.states().iter().enumerate() {
            for exit in self.open_exits(state, triggers).filter(|exit| exit.wait != Wait::None) {
                let clock = scene.playing.track_clock(machine.tracks[track].channel);
                let moment = next_moment(exit.wait, clock.as_ref(), now.max(self.ready[track].saturating_sub(1)));
                next = next.into_iter().chain(moment).min();
                is_waiting = true;
            }
        }
        (next, is_waiting)
    }

    /// The transitions that can leave a state but for their moment, in order. One from any state that would only lead back to it is
    /// not among them. If that needs only its conditions, it *holds* the state against later ones from any state.
    #[inline]
    fn open_exits(&self, state: u8, triggers: u64) -> impl Iterator<Item = &Exit> {
        let mut is_held = false;
        self.machine.0.exits_of(state).filter(move |exit| exit.is_open(self.truths, self.states[0], triggers)).filter(
            move |exit| {
                let leads_back = exit.to == state && !exit.restarts;
                is_held |= leads_back && exit.needs_only_conditions();
                !(leads_back || (is_held && exit.is_from_any))
            },
        )
    }

    /// The first of a track's transitions that holds.
    fn first_exit(&self, track: usize, look: &Look<'_>, triggers: u64) -> Option<Exit> {
        let (machine, state) = (&self.machine.0, self.states[track]);
        let is_its_moment = |exit: &Exit| match exit.wait {
            Wait::None => self.stalled >> track & 1 == 0,
            _ if look.now < self.ready[track] => false,
            Wait::Marker(id) => (look.has_fired)(machine.tracks[track].channel, id),
            wait => next_moment(wait, look.clocks[track].as_ref(), look.before).is_some_and(|time| time <= look.now),
        };
        self.open_exits(state, triggers).copied().find(is_its_moment)
    }

    /// Has a mix play a state. All of a machine's were checked as it was built, and its layers as it was started.
    pub(super) fn play(&self, mix: &mut Mix, owner: &mut Owner<'_>, state: u8, now: u64, fade: Fade, in_phase: bool) {
        let played = match &self.machine.0.states[usize::from(state)].plays {
            Plays::Motion(action) if in_phase => mix.fade_in_phase(owner, action, now, fade),
            Plays::Motion(action) => mix.fade_to(owner, action, now, fade),
            Plays::Overlay(channel, Some(overlay)) => {
                mix.set_overlay(owner.bank, owner.rig, *channel, overlay, now, fade)
            }
            Plays::Overlay(channel, None) => {
                mix.remove_overlay(*channel, now, fade);
                Ok(())
            }
        };
        played.expect("a machine's states can be played");
    }

    /// Has a mix follow the transitions that were taken.
    pub fn follow(&self, entries: &[Entry], mix: &mut Mix, owner: &mut Owner<'_>, now: u64) {
        for &Entry { state, exit, is_at_start, phase } in entries {
            let Some(exit) = exit else { continue };
            let fade = if is_at_start { mix.rest_of_fade(now) } else { exit.fade };
            self.play(mix, owner, state, now, fade, exit.is_in_phase && !is_at_start);
            if let Plays::Motion(action) = &self.machine.0.states[usize::from(state)].plays
                && phase > 0.0
                && !action.can_finish()
            {
                mix.seek_phase(now, phase);
            }
            mix.settle(now);
        }
    }
}

impl Run {
    /// Takes one track's transitions, and returns the triggers that it has used. It can use each once.
    fn move_track(
        &mut self,
        track: usize,
        look: &Look<'_>,
        triggers: u64,
        orders: &[Order],
        entries: &mut Entries,
    ) -> u64 {
        // What a state hands on to the next, if it is left in the same instant.
        let (mut is_at_start, mut start_phase) = (self.new >> track & 1 == 1, 0.0);
        if is_at_start {
            entries.push(Entry { state: self.states[track], exit: None, is_at_start, phase: 0.0 });
            start_phase = look.clocks[track].map_or(0.0, |clock| clock.phase(clock.progress(look.before)));
        }
        let (mut entered, mut unused) = (0u128, triggers);
        while let Some(exit) = self.first_exit(track, look, unused) {
            if entered >> exit.to & 1 == 1 {
                self.stalled |= 1 << track;
                break;
            }
            entered |= 1 << exit.to;
            if let Some(trigger) = exit.trigger {
                unused &= !(1 << trigger);
                let order = orders.iter().find(|order| order.task.rank() == trigger);
                (is_at_start, start_phase) = (false, order.map_or(0.0, |order| order.phase.into()));
            }
            self.enter(track, exit.to, look.now);
            let phase = if exit.is_in_phase && !is_at_start { 0.0 } else { start_phase };
            entries.push(Entry { state: exit.to, exit: Some(exit), is_at_start, phase });
        }
        triggers & !unused
    }
}

impl Agenda {
    /// Keeps an appointment: takes the transitions that hold, uses up their triggers, and returns the states that were entered.
    pub fn take_transitions(&mut self, look: &Look<'_>) -> Entries {
        let triggers = self.triggers_between(look.before, look.now);
        let has_new_trigger = triggers & self.triggers_that(|order| order.from > look.before) != 0;
        let Some(run) = &mut self.run else { return Entries::new() };
        let truths = run.truths_in(look.scene);
        if std::mem::replace(&mut run.truths, truths) != truths || has_new_trigger {
            run.stalled = 0;
        }

        let (mut entries, mut used) = (Entries::new(), 0u64);
        for track in 0..run.states().len() {
            used |= run.move_track(track, look, triggers, &self.orders, &mut entries);
        }
        run.new = 0;
        self.orders.retain(|order| used.unbounded_shr(order.task.rank().into()) & 1 == 0);
        entries
    }
}

/// The first time after `now` at which a clock is at the moment that a transition waits for. Markers are heard, and not foreseen.
fn next_moment(wait: Wait, clock: Option<&Clock>, now: u64) -> Option<u64> {
    match wait {
        // A channel that plays nothing has nothing to finish.
        Wait::End(lead) => clock.map_or(Some(now + 1), |clock| clock.nearing_end(now, lead)),
        Wait::Phase(from, to) => clock?.touching(now, from, to),
        Wait::None | Wait::Marker(_) => None,
    }
}

/// The nanosecond at which an ease flips a test, if it does. It is found by bisection.
fn flip(test: &Test, ease: &Ramp) -> Option<u64> {
    let at_first = test.passes(ease.from);
    if test.passes(ease.to) == at_first {
        return None;
    }
    let (mut before, mut after) = (ease.start, ease.end());
    while after - before > 1 {
        let middle = before.midpoint(after);
        if test.passes(ease.at(middle)) == at_first {
            before = middle;
        } else {
            after = middle;
        }
    }
    Some(after)
}
