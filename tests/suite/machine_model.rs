//! Random machines against a naive model.
//!
//! The model knows the manual's rules and nothing of appointments. It counts in plain nanoseconds, and tries every transition at
//! every instant near which anything at all happens.

use std::time::Duration;

use fastrand::Rng;
use throng::playback::*;
use throng::*;

use crate::support::*;

/// Every length, lead and edge of a window is a multiple of this: 1/64 s.
const TICK: u64 = 15_625_000;
const DWELL: u64 = 976_562;
/// Each clip's length, and the time of its marker, in ticks.
const CLIPS: [(u64, u64); 3] = [(8, 3), (16, 13), (24, 6)];
const PARAMETERS: [&str; 2] = ["x", "y"];
const TRIGGERS: [&str; 2] = ["a", "b"];
const COMPARISONS: [Comparison; 5] =
    [Comparison::Below, Comparison::AtMost, Comparison::Equal, Comparison::AtLeast, Comparison::Above];

#[derive(Clone, Copy, Debug)]
struct State {
    track: usize,
    clip: Option<usize>,
    loops: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Wait {
    None,
    End(u64),
    /// In eighths.
    Phase(u64, u64),
    Marker,
}

#[derive(Clone, Debug)]
struct Way {
    from: Option<usize>,
    except: Option<usize>,
    /// A state of the motion, and whether that must be there or must not.
    motion: Option<(usize, bool)>,
    to: usize,
    restarts: bool,
    conditions: Vec<(usize, Comparison, f32)>,
    trigger: Option<usize>,
    wait: Wait,
}

#[derive(Clone, Debug, Default)]
struct Model {
    states: Vec<State>,
    ways: Vec<Way>,
    lifetimes: [u64; 2],
    now: u64,
    /// For each track: its state, since when, and whether it has stalled.
    tracks: Vec<(usize, u64, bool)>,
    /// For each parameter: from what, to what, since when and for how long.
    eases: [(f32, f32, u64, u64); 2],
    /// When each trigger was first seen.
    triggers: [Option<u64>; 2],
    truths: Vec<bool>,
    entered: Vec<(u64, usize)>,
}

fn bank() -> Bank {
    let clip = |(length, marker): (u64, u64)| {
        let clip = clip_of([moves(0, &[0.0, length as f32 / 64.0], &[[0.0; 3]; 2])]);
        clip.with_events([Event::new(marker as f32 / 64.0, "marker")]).unwrap()
    };
    Scene::new(&chain(1), &CLIPS.map(clip), &[]).bank
}

fn compares(value: f32, comparison: Comparison, constant: f32) -> bool {
    match comparison {
        Comparison::Below => value < constant,
        Comparison::AtMost => value <= constant,
        Comparison::Equal => value == constant,
        Comparison::AtLeast => value >= constant,
        Comparison::Above => value > constant,
    }
}

/// The nanosecond of a cycle at which the clip's time, as an `f32`, first reads its marker's.
fn marker_of(clip: usize) -> u64 {
    let exact = CLIPS[clip].1 * TICK;
    let reads_it = |time: &u64| (*time as f64 / 1e9) as f32 == CLIPS[clip].1 as f32 / 64.0;
    (0..=exact).rev().take_while(reads_it).last().unwrap()
}

impl Model {
    fn random(random: &mut Rng) -> Self {
        let mut model = Self { lifetimes: [0, random.u64(..20) * TICK], ..Self::default() };
        for track in 0..random.usize(1..=3) {
            let own = model.states.len()..model.states.len() + random.usize(1..=4);
            model.tracks.push((own.start, 0, false));
            for _ in own.clone() {
                let clip = (track == 0 || random.u8(..4) > 0).then(|| random.usize(..CLIPS.len()));
                model.states.push(State { track, clip, loops: random.bool() });
            }
            for _ in 0..random.usize(..3 * own.len()) {
                let from = (random.u8(..4) > 0).then(|| random.usize(own.clone()));
                let condition =
                    |random: &mut Rng| (random.usize(..2), COMPARISONS[random.usize(..5)], random.u8(..4) as f32 / 2.0);
                let waits = [
                    Wait::End(0),
                    Wait::End(random.u64(..10) * TICK),
                    Wait::Phase(random.u64(..=8), random.u64(..=8)),
                    Wait::Marker,
                ];
                model.ways.push(Way {
                    from,
                    except: (from.is_none() && random.bool()).then(|| random.usize(own.clone())),
                    motion: (track > 0 && random.u8(..3) == 0)
                        .then(|| (random.usize(..model.tracks[1].0), random.bool())),
                    to: random.usize(own.clone()),
                    restarts: from.is_some() || random.u8(..3) == 0,
                    conditions: (0..random.usize(..3)).map(|_| condition(random)).collect(),
                    trigger: (random.u8(..3) == 0).then(|| random.usize(..2)),
                    wait: waits.get(random.usize(..8)).copied().unwrap_or(Wait::None),
                });
            }
        }
        model
    }

    fn chart(&self, random: &mut Rng) -> StateChart {
        let mut chart = StateChart::new();
        for (index, state) in self.states.iter().enumerate() {
            let looping = if state.loops { Looping::Repeat } else { Looping::Once };
            let play = state.clip.map(|index| Play::new(clip(index as u32)).looping(looping));
            chart = match state.track {
                0 => chart.state(index.to_string(), play.unwrap()),
                track => chart.overlay_state(track as u8, index.to_string(), play.map(Overlay::additive)),
            };
        }
        for way in &self.ways {
            let mut made = way.from.map_or(Transition::from_any(way.to.to_string()), |from| {
                Transition::new(from.to_string(), way.to.to_string())
            });
            made = way.except.into_iter().fold(made, |made, state| made.except(state.to_string()));
            made = match way.motion {
                Some((state, true)) => made.during(state.to_string()),
                Some((state, false)) => made.except(state.to_string()),
                None => made,
            };
            made = way
                .conditions
                .iter()
                .fold(made, |made, &(index, comparison, value)| made.when(PARAMETERS[index], comparison, value));
            made = way.trigger.into_iter().fold(made, |made, index| made.on(TRIGGERS[index]));
            made = match way.wait {
                Wait::None => made,
                Wait::End(lead) => made.before_end(Duration::from_nanos(lead)),
                Wait::Phase(from, to) => made.at_phase(from as f32 / 8.0..=to as f32 / 8.0),
                Wait::Marker => made.at_marker("marker"),
            };
            made = made.fade(Duration::from_millis(random.u64(..3) * 100));
            chart = chart.transition(if way.restarts { made.restarting() } else { made });
        }
        match self.ways.iter().any(|way| way.trigger == Some(1)) {
            true => chart.trigger_lifetime(TRIGGERS[1], Duration::from_nanos(self.lifetimes[1])),
            false => chart,
        }
    }

    fn value(&self, parameter: usize, time: u64) -> f32 {
        let (from, to, start, length) = self.eases[parameter];
        let gone = (time - start) as f64 / length as f64;
        if time >= start + length { to } else { (f64::from(from) * (1.0 - gone) + f64::from(to) * gone) as f32 }
    }

    /// An equality is two comparisons.
    fn truths_at(&self, time: u64) -> Vec<bool> {
        let halves = |&(parameter, comparison, constant): &(usize, Comparison, f32)| {
            let halves = if comparison == Comparison::Equal {
                [Comparison::AtLeast, Comparison::AtMost]
            } else {
                [comparison; 2]
            };
            halves.map(|half| compares(self.value(parameter, time), half, constant))
        };
        self.ways.iter().flat_map(|way| &way.conditions).flat_map(halves).collect()
    }

    fn is_the_moment(&self, wait: Wait, track: usize) -> bool {
        let (state, since, is_stalled) = self.tracks[track];
        let (State { clip, loops, .. }, played) = (self.states[state], self.now - since);
        if wait == Wait::None {
            return !is_stalled;
        }
        let Some(clip) = clip.filter(|_| played >= DWELL) else {
            return played >= DWELL && matches!(wait, Wait::End(_));
        };
        let length = CLIPS[clip].0 * TICK;
        // Where it was a nanosecond ago in its cycle, and where it is now, counted from the same start.
        let before = if loops { (played - 1) % length } else { (played - 1).min(length) };
        let after = if loops { before + 1 } else { played.min(length) };
        let touches = |from: u64, to: u64| {
            let (from, to) = (from * length / 8, to * length / 8);
            (before <= to && after >= from) || (loops && after >= length + from)
        };
        match wait {
            Wait::End(lead) => after + lead >= length,
            Wait::Phase(from, to) if from > to => touches(from, 8) || touches(0, to),
            Wait::Phase(from, to) => touches(from, to),
            _ => after == marker_of(clip) && before < after,
        }
    }

    fn first_way(&self, track: usize, triggers: [bool; 2]) -> Option<&Way> {
        let state = self.tracks[track].0;
        let from_any = self
            .ways
            .iter()
            .filter(|way| way.from.is_none() && self.states[way.to].track == track && way.except != Some(state));
        let mut is_held = false;
        for way in from_any.chain(self.ways.iter().filter(|way| way.from == Some(state))) {
            let holds = |&(parameter, comparison, constant): &(usize, _, _)| {
                compares(self.value(parameter, self.now), comparison, constant)
            };
            let is_barred = way.motion.is_some_and(|(state, must)| (self.tracks[0].0 == state) != must);
            if is_barred || !way.conditions.iter().all(holds) || way.trigger.is_some_and(|trigger| !triggers[trigger]) {
                continue;
            }
            if way.to == state && !way.restarts {
                is_held |= way.trigger.is_none() && way.wait == Wait::None;
            } else if (way.from.is_some() || !is_held) && self.is_the_moment(way.wait, track) {
                return Some(way);
            }
        }
        None
    }

    fn try_everything(&mut self) {
        let truths = self.truths_at(self.now);
        if truths != self.truths || self.triggers.contains(&Some(self.now)) {
            self.tracks.iter_mut().for_each(|track| track.2 = false);
        }
        self.truths = truths;
        let live =
            [0, 1].map(|index| self.triggers[index].is_some_and(|from| self.now <= from + self.lifetimes[index]));
        for track in 0..self.tracks.len() {
            if self.now == 1 {
                self.entered.push((1, self.tracks[track].0));
            }
            let (mut unused, mut entered) = (live, Vec::new());
            while let Some(&Way { to, trigger, .. }) = self.first_way(track, unused) {
                if entered.contains(&to) {
                    self.tracks[track].2 = true;
                    break;
                }
                if let Some(trigger) = trigger {
                    (unused[trigger], self.triggers[trigger]) = (false, None);
                }
                entered.push(to);
                self.entered.push((self.now, to));
                self.tracks[track] = (to, self.now, false);
                if track == 0 {
                    self.tracks.iter_mut().for_each(|track| track.2 = false);
                }
            }
        }
    }

    fn play_until(&mut self, end: u64) {
        let mut next = self.now + 1;
        while next <= end {
            let count = self.entered.len();
            self.now = next;
            self.try_everything();
            let mut instants = vec![if self.entered.len() > count { self.now + 1 } else { u64::MAX }];
            for &(state, since, _) in &self.tracks {
                let played = self.now - since;
                instants.extend([since + DWELL, since + (played / TICK + 1) * TICK, since + played / TICK * TICK + 1]);
                if let Some(clip) = self.states[state].clip {
                    instants.push(self.now - played % (CLIPS[clip].0 * TICK) + marker_of(clip));
                }
            }
            next = instants.into_iter().filter(|&instant| instant > self.now).min().unwrap();
            // An ease goes one way, so if no truth has changed by then, none has before.
            if self.truths_at(next) != self.truths {
                let mut same = self.now;
                while next - same > 1 {
                    let middle = same.midpoint(next);
                    *if self.truths_at(middle) == self.truths { &mut same } else { &mut next } = middle;
                }
            }
        }
        self.now = end;
    }
}

/// One crowd hears its states in large steps. One is cut finely, and saved and loaded. One skips.
fn agree(bank: &Bank, mut model: Model, machine: &Machine, random: &mut Rng) -> usize {
    let mut crowds = [(); 3].map(|()| Crowd::new(bank, 1).unwrap());
    let [id, ..] = crowds.each_mut().map(|crowd| crowd.spawn(RIG, machine).unwrap());
    let mut heard = [Vec::new(), Vec::new()];
    for _ in 0..24 {
        for _ in 0..random.usize(..3) {
            let (index, value) = (random.usize(..2), random.u8(..7) as f32 / 4.0);
            let length = [0, random.u64(..20 * TICK)][random.usize(..2)];
            if random.bool() && machine.parameter(PARAMETERS[index]).is_ok() {
                model.eases[index] = (model.value(index, model.now), value, model.now, length);
                let ease = |crowd: &mut Crowd| {
                    crowd.ease_parameter(id, PARAMETERS[index], value, Duration::from_nanos(length))
                };
                crowds.iter_mut().try_for_each(ease).unwrap();
            } else if machine.trigger_names().any(|name| name == TRIGGERS[index]) {
                model.triggers[index] = Some(model.now + 1);
                crowds.iter_mut().try_for_each(|crowd| crowd.trigger(id, TRIGGERS[index])).unwrap();
            }
        }
        let (start, known) = (model.now, model.entered.len());
        let end = start + [1, random.u64(1..12 * TICK), random.u64(1..12) * TICK][random.usize(..3)];
        model.play_until(end);

        // The cuts fall at random, and on and around some of the instants at which a state is entered.
        let near = model.entered[known..].iter().take(3).flat_map(|&(instant, _)| [instant - 1, instant, instant + 1]);
        let mut cuts = Vec::from_iter(near.chain([random.u64(start..=end), end]).map(|cut| cut.min(end)));
        cuts.sort_unstable();
        for ((crowd, heard), cuts) in crowds.iter_mut().zip(&mut heard).zip([&[end][..], &cuts]) {
            for &cut in cuts {
                if cuts.len() > 1 && random.u8(..8) == 0 {
                    *crowd = Crowd::from_bytes(bank, &crowd.to_bytes().unwrap()).unwrap();
                }
                let hear = |notice: Notice| {
                    if let Cue::Entered { state, .. } = notice.cue {
                        heard.push((notice.instant.as_nanos() as u64, state.parse::<usize>().unwrap()));
                    }
                };
                crowd.advance(Duration::from_nanos(cut) - crowd.elapsed(), hear).unwrap();
            }
            assert_eq!(heard[known..], model.entered[known..], "{:?} {:#?}", model.states, model.ways);
        }
        crowds[2].skip(Duration::from_nanos(end - start)).unwrap();
        let [whole, cut, skipped] = crowds.each_ref().map(|crowd| crowd.to_bytes().unwrap());
        assert!(whole == cut && whole == skipped, "{crowds:#?}");
    }
    model.entered.len()
}

#[test]
fn a_thousand_random_machines_agree_with_a_naive_model_however_time_is_cut() {
    let (bank, mut random) = (bank(), Rng::with_seed(32));
    let (mut machines, mut entered) = (0, 0);
    while machines < 1000 {
        let model = Model::random(&mut random);
        match Machine::new(&bank, model.chart(&mut random)) {
            Ok(machine) => {
                entered += agree(&bank, model, &machine, &mut random);
                machines += 1;
            }
            Err(error) => {
                assert!(
                    [ErrorKind::Cycle, ErrorKind::Conflict, ErrorKind::UnknownMarker].contains(&error.kind()),
                    "{error}"
                );
            }
        }
    }
    assert!(entered > 20_000, "{entered}");
}
