//! State machines: the cases that other engines get wrong, orders to many, faults, and documents.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use throng::playback::Comparison::*;
use throng::playback::*;
use throng::*;

use crate::command_line::throng;
use crate::gltf::{item, part};
use crate::meddling::*;
use crate::support::*;

const NANOSECOND: Duration = Duration::from_nanos(1);

fn once(clip: ClipId) -> Play {
    Play::new(clip).looping(Looping::Once)
}

fn one(bank: &Bank, chart: StateChart) -> (Crowd, InstanceId) {
    let mut crowd = Crowd::new(bank, 1).unwrap();
    let id = crowd.spawn(RIG, Machine::new(bank, chart).unwrap()).unwrap();
    (crowd, id)
}

/// The names of the events and the states of a step.
fn heard(crowd: &mut Crowd, step: f64) -> Vec<String> {
    let mut names = Vec::new();
    let hear = |notice: Notice| match notice.cue {
        Cue::Event { event, .. } => names.push(event.name().into()),
        Cue::Entered { state, .. } => names.push(state.into()),
        _ => {}
    };
    crowd.advance(seconds(step), hear).unwrap();
    names
}

fn soldier() -> StateChart {
    StateChart::new()
        .state("idle", IDLE)
        .state("move", Blend::between("speed", WALK, RUN).synchronised())
        .state("flinch", once(WAVE).range(0.0..=0.5))
        .transition(Transition::from_any("flinch").on("hit"))
        .transition(Transition::new("flinch", "idle").before_end(seconds(0.2)))
        .transition(Transition::new("idle", "move").when("speed", Above, 0.2))
        .transition(Transition::new("move", "idle").when("speed", Below, 0.1))
}

#[test]
fn going_to_a_state_moves_only_its_own_track_and_is_reported_in_the_next_step() {
    let bank = troupe().bank;
    let chart = soldier().overlay_state(1, "calm", None).overlay_state(1, "greet", Overlay::additive(WAVE));
    let (mut crowd, id) = one(&bank, chart);
    crowd.skip(seconds(1.0)).and(crowd.go_to(id, "greet", seconds(0.1))).unwrap();
    assert_eq!(Vec::from_iter(crowd.states(id).unwrap()), [(None, "idle"), (Some(1), "greet")]);
    let mut loaded = Crowd::from_bytes(&bank, &crowd.to_bytes().unwrap()).unwrap();
    assert_eq!([heard(&mut crowd, 1e-3), heard(&mut loaded, 1e-3)], [["greet"], ["greet"]]);

    // Its speed leads straight back.
    crowd.go_to(id, "move", Fade::NONE).unwrap();
    assert_eq!(heard(&mut crowd, 1e-3), ["move", "idle"]);
    assert_eq!(crowd.go_to(id, "mvoe", Fade::NONE).unwrap_err().kind(), ErrorKind::UnknownState);
    crowd.play(id, IDLE).unwrap();
    assert_eq!(crowd.go_to(id, "move", Fade::NONE).unwrap_err().kind(), ErrorKind::UnknownState);
}

#[test]
fn an_instance_goes_on_in_another_version_of_its_machine_by_the_names_of_states_and_triggers() {
    let bank = troupe().bank;
    let with_greeting = |chart: StateChart, weight| {
        let chart = chart.overlay_state(1, "calm", None).overlay_state(
            1,
            "greet",
            Overlay::additive(once(WAVE)).weight(weight),
        );
        chart.transition(Transition::new("calm", "greet").on("hail"))
    };
    let (mut crowd, id) = one(&bank, with_greeting(soldier(), 1.0));
    crowd.trigger(id, "hail").and(crowd.skip(seconds(0.3))).unwrap();
    crowd.trigger_many(&[id], "hit", Spread::new(seconds(1.0))).unwrap();
    let mut twin = crowd.clone();

    // Every state and trigger has another index in it, and the greeting has another weight.
    let reordered = StateChart::new().state("sleep", LIMP).transition(Transition::from_any("sleep").on("yawn"));
    let reordered = with_greeting(reordered, 0.5).state("flinch", once(WAVE).range(0.0..=0.5)).state("idle", IDLE);
    let reordered = reordered
        .transition(Transition::from_any("flinch").on("hit"))
        .transition(Transition::new("flinch", "idle").before_end(seconds(0.2)));
    crowd.replace_machine(id, &Machine::new(&bank, reordered).unwrap(), seconds(0.2)).unwrap();
    let expected = heard(&mut twin, 2.0);
    assert!(expected.contains(&"flinch".into()) && heard(&mut crowd, 2.0) == expected);

    // A state with another clip keeps its phase, and a new transition that holds is taken.
    let mut replace = |chart| {
        crowd.replace_machine(id, &Machine::new(&bank, chart).unwrap(), Fade::NONE).unwrap();
        (
            heard(&mut crowd, 1e-6),
            crowd.clip(id).unwrap(),
            crowd.phase(id).unwrap(),
            crowd.overlays(id).unwrap().count(),
        )
    };
    let (names, clip, phase, overlays) = replace(StateChart::new().state("sleep", LIMP).state("idle", RUN));
    assert!(names.is_empty() && clip == RUN && (phase - twin.phase(id).unwrap()).abs() < 1e-4 && overlays == 0);
    let leaving = StateChart::new().state("idle", RUN).state("off", WALK).transition(Transition::new("idle", "off"));
    assert_eq!(replace(leaving).0, ["off"]);
    assert_eq!(replace(StateChart::new().state("sleep", LIMP)).0, ["sleep"]);
}

#[test]
fn a_machine_does_what_the_same_calls_by_hand_would() {
    let bank = troupe().bank;
    let (mut crowd, id) = one(&bank, soldier());
    let mut by_hand = Crowd::new(&bank, 1).unwrap();
    by_hand.spawn(RIG, IDLE).unwrap();
    let gaits = BlendTree::new(&bank, Blend::between("speed", WALK, RUN).synchronised()).unwrap();
    crowd.skip(seconds(1.0)).and(by_hand.skip(seconds(1.0))).unwrap();

    // The flinch interrupts the fade, and ends within the step.
    crowd.set_parameter(id, "speed", 0.5).and(crowd.skip(seconds(0.1))).and(crowd.trigger(id, "hit")).unwrap();
    assert_eq!(
        heard(&mut crowd, 0.4).iter().filter(|name| !name.starts_with("foot")).collect::<Vec<_>>(),
        ["flinch", "idle", "move"]
    );
    by_hand.set_parameter(id, "speed", 0.5).and(by_hand.skip(NANOSECOND)).unwrap();
    by_hand.fade_to(id, &gaits, seconds(0.2)).and(by_hand.skip(seconds(0.1))).unwrap();
    by_hand.fade_to(id, once(WAVE).range(0.0..=0.5), seconds(0.2)).and(by_hand.skip(seconds(0.3))).unwrap();
    let mut travel = by_hand.root_motion(id).unwrap().translation[2];
    by_hand.fade_to(id, &gaits, seconds(0.2)).and(by_hand.skip(seconds(0.1) - NANOSECOND)).unwrap();
    travel += by_hand.root_motion(id).unwrap().translation[2];

    let (mut own, mut expected) = (Records::new(), Records::new());
    let (own, expected) = (crowd.records(&mut own), by_hand.records(&mut expected));
    assert_eq!((own.instances(), own.layers()), (expected.instances(), expected.layers()));
    assert!(travel > 0.05 && (crowd.root_motion(id).unwrap().translation[2] - travel).abs() < 1e-4);
}

#[test]
fn a_cut_at_the_end_of_a_loop_fires_its_last_event_and_nothing_of_the_next_cycle() {
    let events = [Event::new(0.0, "first"), Event::new(0.5, "last")];
    let looped = clip_of([moves(0, &[0.0, 0.5], &[[0.0; 3]; 2])]).with_events(events).unwrap();
    let bank = Scene::new(&chain(1), &[looped, Clip::new("rest")], &[]).bank;
    let leave = Transition::new("loop", "rest").when("stop", Equal, 1.0).at_end().fade(Fade::NONE);
    let (mut crowd, id) = one(&bank, StateChart::new().state("loop", CLIP).state("rest", clip(1)).transition(leave));
    assert_eq!(heard(&mut crowd, 0.75), ["first", "loop", "last", "first"]);
    crowd.set_parameter(id, "stop", 1.0).unwrap();
    assert_eq!(heard(&mut crowd, 100.0), ["last", "rest"]);
}

#[test]
fn a_death_stays_and_an_unused_trigger_does_not_linger() {
    let chart = StateChart::new()
        .state("idle", IDLE)
        .state("dead", once(WAVE).range(0.0..=0.5))
        .state("stunned", IDLE)
        .state("jump", IDLE)
        .transition(Transition::from_any("dead").when("health", AtMost, -1.0))
        .transition(Transition::from_any("stunned").when("stun", Above, 0.0))
        .transition(Transition::new("stunned", "idle").when("stun", AtMost, 0.0))
        .transition(Transition::new("idle", "jump").on("jump"));
    let (mut crowd, id) = one(&troupe().bank, chart);
    crowd.set_parameter(id, "stun", 1.0).and(crowd.skip(seconds(1.0))).and(crowd.trigger(id, "jump")).unwrap();
    crowd.skip(seconds(0.1)).and(crowd.set_parameter(id, "stun", 0.0)).unwrap();
    assert_eq!(heard(&mut crowd, 1.0), ["idle"]);
    crowd.set_parameter(id, "stun", 1.0).and(crowd.set_parameter(id, "health", -1.0)).unwrap();
    assert_eq!(heard(&mut crowd, 3600.0), ["dead"]);
    assert_error(crowd.trigger(id, "jmup"), ErrorKind::UnknownTrigger, &[]);
}

#[test]
fn a_lead_keeps_the_old_clip_moving_through_the_fade() {
    let step = |lead: f64| {
        let leave = Transition::new("out", "on").before_end(seconds(lead)).fade(Fade::smooth(seconds(0.25)));
        let (mut crowd, id) =
            one(&troupe().bank, StateChart::new().state("out", once(WALK)).state("on", WALK).transition(leave));
        let speed = |_| crowd.skip(seconds(0.01)).and(crowd.root_motion(id)).unwrap().translation[2] / 0.01;
        (0..150).map(speed).fold(f32::MAX, f32::min)
    };
    assert!(step(0.25) > 1.2 && step(0.0) < 0.1, "{} {}", step(0.25), step(0.0));
}

#[test]
fn a_new_instance_goes_straight_to_its_state_at_its_phase_and_a_fade_stops_the_machine() {
    let chart = soldier().overlay_state(4, "waving", Overlay::masked(WAVE, MASK));
    let (mut crowd, id) = one(&troupe().bank, chart);
    crowd.seek_phase(id, 0.4).and(crowd.set_parameter(id, "speed", 1.0)).and(crowd.skip(NANOSECOND)).unwrap();
    assert!(crowd.states(id).unwrap().eq([(None, "move"), (Some(4), "waving")]));
    assert!(crowd.fade_left(id) == Ok(None) && (crowd.phase(id).unwrap() - 0.4).abs() < 1e-6);

    // Its state has two layers and its channel one.
    (10..15).for_each(|channel| crowd.set_overlay(id, channel, Overlay::additive(IDLE), Fade::NONE).unwrap());
    crowd.set_parameter(id, "speed", 0.0).and(crowd.skip(seconds(1.0))).unwrap();
    assert_error(crowd.set_overlay(id, 15, Overlay::additive(IDLE), Fade::NONE), ErrorKind::TooManyLayers, &[]);

    crowd.fade_to(id, RUN, seconds(0.1)).and(crowd.trigger(id, "hit")).and(crowd.skip(seconds(1.0))).unwrap();
    assert_eq!((crowd.state(id), crowd.clip(id), crowd.overlays(id).unwrap().count()), (Ok(None), Ok(RUN), 5));
}

#[test]
fn a_paused_machine_keeps_its_trigger_and_a_slow_one_takes_longer() {
    let (mut crowd, id) = one(&troupe().bank, soldier());
    crowd.skip(seconds(1.0)).and(crowd.set_paused(id, true)).and(crowd.trigger(id, "hit")).unwrap();
    assert!(heard(&mut crowd, 5.0).is_empty());
    crowd.set_paused(id, false).and(crowd.set_time_scale(id, 0.5)).unwrap();
    assert_eq!([0.59, 0.02].map(|step| heard(&mut crowd, step)), [["flinch"], ["idle"]]);
}

#[test]
fn one_order_leaves_a_crowd_out_of_step_in_whatever_order_it_is_listed() {
    let bank = troupe().bank;
    let chart =
        StateChart::new().state("idle", IDLE).state("run", RUN).transition(Transition::new("idle", "run").on("go"));
    let (machine, mut crowd) = (Machine::new(&bank, chart).unwrap(), Crowd::new(&bank, 5000).unwrap());
    let ids = Vec::from_iter((0..5000).map(|_| crowd.spawn(RIG, &machine).unwrap()));
    crowd.skip(seconds(1.0)).unwrap();
    type Order = fn(&mut Crowd, &[InstanceId], Spread) -> Result<()>;
    let orders: [Order; 2] = [
        |crowd, ids, spread| crowd.trigger_many(ids, "go", spread),
        |crowd, ids, spread| crowd.fade_many(ids, RUN, seconds(0.1), spread),
    ];
    for order in orders {
        let (mut forwards, mut backwards, spread) = (crowd.clone(), crowd.clone(), Spread::new(seconds(0.1)));
        order(&mut forwards, &ids, spread)
            .and(order(&mut backwards, &Vec::from_iter(ids.iter().rev().copied()), spread))
            .unwrap();
        forwards.advance_parallel(seconds(0.05), |_| {}).and(backwards.skip(seconds(0.05))).unwrap();
        assert!(forwards.to_bytes() == backwards.to_bytes());
        let running = ids.iter().filter(|&&id| forwards.clip(id) == Ok(RUN)).count();
        assert!((2300..2700).contains(&running), "{running}");
        forwards.skip(seconds(0.05) + NANOSECOND).unwrap();
        let tenths = BTreeSet::from_iter(ids.iter().map(|&id| (10.0 * forwards.phase(id).unwrap()) as u8));
        assert!(tenths.len() == 10 && ids.iter().all(|&id| forwards.clip(id) == Ok(RUN)));

        let (mut refused, stale) = (crowd.clone(), InstanceId::from_bits(u64::MAX));
        assert_error(
            order(&mut refused, &[ids[0], stale], Spread::NONE),
            ErrorKind::StaleInstance,
            &[item("change", 1)],
        );
        assert!(refused.to_bytes() == crowd.to_bytes());
    }
}

#[test]
fn a_faulty_machine_is_refused_with_the_state_and_the_cause() {
    use ErrorKind::*;
    let with = |transition| soldier().transition(transition);
    let wide = (0..6).fold(Blend::clip(IDLE), |base, _| base.additive("more", WAVE));
    let faults = [
        (StateChart::new().overlay_state(0, "none", None), Empty, vec!["needs a state"]),
        (soldier().state("idle", WALK), Duplicate, vec!["state \"idle\""]),
        (soldier().state("fast", Play::new(RUN).speed(2000.0)), OutOfRange, vec!["state \"fast\"", "2000"]),
        (soldier().state("lost", clip(99)), UnknownClip, vec!["state \"lost\""]),
        (
            soldier().state("wide", wide).overlay_state(0, "a", None).overlay_state(1, "b", None),
            TooManyLayers,
            vec!["\"wide\"", "9"],
        ),
        (with(Transition::new("idle", "mvoe")), UnknownState, vec!["transition 4", "\"mvoe\"", "\"move\""]),
        (with(Transition::new("idle", "none")).overlay_state(0, "none", None), Conflict, vec!["\"idle\"", "channel"]),
        (with(Transition::new("idle", "move").at_marker("footstep.l")), UnknownMarker, vec!["\"idle\"", "footstep.l"]),
        (with(Transition::new("idle", "move").at_phase(0.5..=1.5)), OutOfRange, vec!["\"idle\"", "1.5"]),
        (
            with(Transition::new("idle", "move").when("x", Above, 1.0).when("x", AtMost, 1.0)),
            Conflict,
            vec!["\"x\"", "no value"],
        ),
        (with(Transition::new("idle", "move").when("x", Above, f32::NAN)), NotFinite, vec!["\"x\""]),
        (
            with(Transition::new("idle", "move")).transition(Transition::new("move", "idle")),
            Cycle,
            vec!["\"move\" to \"idle\""],
        ),
        (soldier().trigger_lifetime("hti", seconds(1.0)), UnknownTrigger, vec!["\"hti\""]),
    ];
    let bank = troupe().bank;
    for (chart, kind, words) in faults {
        assert_says(assert_error(Machine::new(&bank, chart), kind, &[]), &words);
    }
    let machine = Machine::new(&bank, soldier()).unwrap();
    assert_error(Crowd::new(&troupe().bank, 1).unwrap().spawn(RIG, &machine), WrongBank, &[]);
    let (mut crowd, id) = one(&bank, StateChart::new().state("once", once(WAVE)));
    assert_error(crowd.queue(id, machine, Fade::NONE), Conflict, &[]);
}

fn document(machine: Value) -> String {
    json!({"version": 2, "model": "person.throng", "masks": {"upper": "chest"}, "keep": ["idle"], "machines": {"brain": machine}}).to_string()
}

#[test]
fn a_documents_machine_is_packed_drawn_as_a_diagram_and_viewed() {
    let (folder, mut person, mut pack) = (folder("machines"), Character::new("person", mannequin::rig()), Pack::new());
    (person.clips, person.meshes) = (mannequin::clips(), mannequin::meshes());
    pack.add_character(&person).and(pack.save(folder.join("person.throng"))).unwrap();
    let mut machine = json!({
        "states": {"at ease": "idle", "go<;\n": {"clip": "run", "speed": 2}},
        "overlays": {"1": {"down": null, "up": {"clip": "wave", "mask": "upper"}}},
        "transitions": [{"from": "at ease", "to": "go<;\n", "when": [["speed", ">=", 1]], "fade": 0.5, "smooth": true}, {"to": "up", "on": "hail"}],
    });
    std::fs::write(folder.join("guard.json"), document(machine.clone())).unwrap();
    let run = |line: &str| throng(line).current_dir(&folder).output().unwrap();
    assert!(run("pack guard.json -o guard.throng").status.success());

    // `keep` has dropped the walk.
    let expected = StateChart::new()
        .state("at ease", clip(0))
        .state("go<;\n", Play::new(clip(1)).speed(2.0))
        .overlay_state(1, "down", None)
        .overlay_state(1, "up", Overlay::masked(clip(2), MASK))
        .transition(Transition::new("at ease", "go<;\n").when("speed", AtLeast, 1.0).fade(Fade::smooth(seconds(0.5))))
        .transition(Transition::from_any("up").on("hail"));
    let packed = Pack::open(folder.join("guard.throng")).unwrap();
    assert_eq!(packed.find_machine(RIG, "brain"), Ok(expected));
    assert_error(packed.find_machine(RIG, "heart"), ErrorKind::UnknownMachine, &[]);

    let diagram = String::from_utf8(run("inspect --mermaid guard.throng").stdout).unwrap();
    assert_says(
        &diagram,
        &["stateDiagram-v2\n", "s1: go#60;#59;#10;\n", "s0 --> s1: speed #62;= 1\n", "any2 --> s3: on hail\n"],
    );
    assert_eq!(run("inspect guard.throng --mermaid=heart").status.code(), Some(1));
    if gpu().is_some() {
        let shown = run("view guard.json --png guard.png --instances 1 --time 1 --trigger hail@0.5 --set speed=1@2");
        assert_says(String::from_utf8_lossy(&shown.stderr), &["states: at ease, up\n"]);
        assert_says(String::from_utf8_lossy(&run("view guard.json --png guard.png --set sped=1@2").stderr), &["sped"]);
    }

    machine["transitions"][1]["marker"] = "greet".into();
    machine["transitions"][1]["end"] = true.into();
    std::fs::write(folder.join("guard.json"), document(machine)).unwrap();
    let places = [part("machines"), part("\"brain\""), item("transition", 1)];
    assert_error(import::open(folder.join("guard.json")), ErrorKind::Conflict, &places);
}
