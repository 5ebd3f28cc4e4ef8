//! State machines that drive an `Animator`.

use std::collections::BTreeSet;

use bevy::prelude::*;
use bevy_throng::prelude::*;

use crate::stage::{SECOND, STEP, Stage, Watch, no_renderer};

/// `dead` is the state that it plays when it has died.
pub fn document(model: &str, dead: &str) -> String {
    format!(
        r#"{{"version": 2, "model": "{model}",
        "animations": [{{"extends": "sway", "events": [{{"time": 0.5, "name": "lean"}}]}}],
        "masks": {{"upper": "middle"}},
        "machines": {{"life": {{
            "states": {{"rest": "sway", "busy": {{"parameter": "x", "space": [[0, "sway"], [1, "nod"]]}}, "dead": {dead}}},
            "overlays": {{"1": {{"calm": null, "agree": {{"clip": "nod", "looping": "once", "mask": "upper"}}}}}},
            "transitions": [
                {{"to": "dead", "on": "die"}},
                {{"from": "rest", "to": "busy", "when": [["x", ">", 0.5]]}},
                {{"from": "calm", "to": "agree", "on": "ask"}},
                {{"from": "agree", "to": "calm", "lead": 0.2}}
            ]
        }}}}}}"#
    )
}

pub const NODS_ONCE: &str = r#"{"clip": "nod", "looping": "once"}"#;

/// The same as the document's.
pub fn chart() -> Motion {
    let chart = StateChart::new()
        .state("rest", "sway")
        .state("busy", Motion::between("x", "sway", "nod"))
        .state("dead", Play::once("nod"))
        .overlay_state(1, "calm", None)
        .overlay_state(1, "agree", Overlay::masked(Play::once("nod"), "middle"))
        .transition(Transition::from_any("dead").on("die"))
        .transition(Transition::new("rest", "busy").when("x", Comparison::Above, 0.5))
        .transition(Transition::new("calm", "agree").on("ask"))
        .transition(Transition::new("agree", "calm").before_end(std::time::Duration::from_millis(200)));
    chart.into()
}

pub fn state(stage: &mut Stage, member: Entity) -> String {
    stage.ask(move |crowds| crowds.state(member).unwrap().unwrap_or_default().to_owned())
}

fn worm(stage: &mut Stage) -> Handle<CrowdModel> {
    stage.write("worm.crowd.json", document("worm.glb", NODS_ONCE));
    stage.load("worm.crowd.json")
}

#[test]
fn a_machine_of_a_document_or_of_code_follows_parameters_and_triggers() {
    let mut stage = Stage::new();
    let (entered, model) = (stage.listen::<StateEntered>(), worm(&mut stage));
    let cast @ [named, coded] =
        [Motion::named_machine("life"), chart()].map(|it| stage.spawn(&model, Animator::play(it)));
    for frame in 0..2 * SECOND {
        for member in cast {
            let mut animator = stage.animator(member);
            match frame {
                2 => animator.ease_parameter("x", 1.0, 8 * STEP),
                10 => animator.trigger("ask"),
                50 => animator.trigger("die"),
                _ => &mut animator,
            };
        }
        stage.frames(1);
        assert_eq!(stage.node(named, "top"), stage.node(coded, "top"));
        let expected = if frame < 6 {
            "rest"
        } else if frame < 50 {
            "busy"
        } else {
            "dead"
        };
        assert_eq!(state(&mut stage, named), expected, "{frame}");
        assert_eq!(
            stage.ask(move |crowds| crowds.overlay_state(named, 1).unwrap() == Some("agree")),
            (10..35).contains(&frame)
        );
    }
    for member in cast {
        let entered = entered.lock().unwrap();
        let own = Vec::from_iter(entered.iter().filter(|it| it.entity == member).map(|it| (&*it.state, it.overlay)));
        let on_channel = |state| (state, Some(1));
        assert_eq!(
            own,
            [
                ("rest", None),
                on_channel("calm"),
                ("busy", None),
                on_channel("agree"),
                on_channel("calm"),
                ("dead", None)
            ]
        );
    }
}

#[test]
fn orders_from_before_a_machine_started_count() {
    let mut stage = Stage::new();
    let model = worm(&mut stage);
    // No tree or machine has had its parameter yet.
    let late = stage.spawn(&model, Animator::play("sway").parameter("x", 1.0));
    stage.frames(2);
    stage.animator(late).trigger("die");
    stage.frames(1);
    stage.animator(late).fade_to(chart(), 4 * STEP);
    let corpse = stage.spawn(&model, Animator::play(chart()));
    stage.animator(corpse).go_to("dead", Fade::NONE).seek_phase(1.0);
    stage.frames(1);
    assert_eq!([state(&mut stage, late), state(&mut stage, corpse)], ["busy", "dead"]);
    assert_eq!(stage.position(corpse), ("nod".into(), 1.0));
}

#[test]
fn a_spread_keeps_members_out_of_step() {
    let mut stage = Stage::new();
    let model = worm(&mut stage);
    let cast = [(); 20].map(|()| stage.spawn(&model, Animator::play(Motion::named_machine("life"))));
    cast.iter().for_each(|&member| _ = stage.animator(member).trigger_spread("die", Spread::new(16 * STEP)));
    stage.frames(17);
    assert!(cast.iter().all(|&member| state(&mut stage, member) == "dead"));
    assert_eq!(BTreeSet::from(cast.map(|member| stage.position(member).1.to_bits())).len(), 20);
}

#[test]
fn a_member_keeps_its_state_through_a_change_of_model_or_of_its_machine() {
    let mut stage = Stage::with(Watch::Files, |plugins| plugins.set(no_renderer()).add(ThrongPlugin::default()));
    let (entered, model) = (stage.listen::<StateEntered>(), worm(&mut stage));
    stage.write("squire.crowd.json", document("squire.glb", NODS_ONCE));
    let squire = stage.load("squire.crowd.json");
    let member = stage.spawn(&model, Animator::play(Motion::named_machine("life")));
    stage.animator(member).trigger("die");
    stage.frames(8);

    // The same machine is not even interrupted.
    entered.lock().unwrap().clear();
    stage.world().entity_mut(member).insert((CrowdMember(squire), PlayInPlace));
    stage.frames(8);
    assert!(entered.lock().unwrap().is_empty() && (stage.position(member).1 - 0.5).abs() < 1e-4);

    stage.animator(member).set_paused(true);
    stage.write("squire.crowd.json", document("squire.glb", r#""sway""#));
    stage.until("it plays the new clip", |stage| stage.position(member).0 == "sway");
    assert!(state(&mut stage, member) == "dead" && (stage.position(member).1 - 0.5).abs() < 1e-4);
}

#[test]
fn each_mistake_with_a_machine_is_logged_with_its_cause() {
    let mut stage = Stage::new();
    let model = worm(&mut stage);
    let member = stage.spawn(&model, Animator::play(chart()));
    stage.frames(1);
    let mut expect = |order: fn(&mut Animator) -> &mut Animator, words: &[&str]| {
        order(&mut stage.animator(member));
        stage.frames(2);
        stage.expect_message(words);
        assert_eq!(state(&mut stage, member), "rest");
    };
    expect(|it| it.fade_to("life", STEP), &["worm.crowd.json", "named_machine"]);
    expect(|it| it.fade_to(Motion::named_machine("lief"), STEP).trigger("die"), &["no machine \"lief\"", "life"]);
    expect(|it| it.fade_to(StateChart::new().state("a", "swya"), STEP), &["state \"a\"", "no clip \"swya\""]);
    expect(|it| it.fade_to(Motion::between("x", "sway", chart()), STEP), &["cannot be part of a tree"]);
    expect(
        |it| it.fade_to(StateChart::new().state("a", "sway").transition(Transition::new("a", "b")), STEP),
        &["\"b\""],
    );
    expect(|it| it.trigger("dye"), &["no trigger \"dye\"", "die"]);
    expect(|it| it.go_to("ded", STEP), &["no state \"ded\"", "dead"]);
    expect(|it| it.set_parameter("y", 1.0), &["parameter \"y\""]);
}

#[test]
fn a_machine_or_a_state_that_only_the_next_model_has_plays_once_that_has_come() {
    let mut stage = Stage::new();
    let (plain, described) = (stage.load("worm.glb"), worm(&mut stage));
    let [lacking, ordered] =
        [&plain, &described].map(|model| stage.spawn(model, Animator::play(Motion::named_machine("life"))));
    stage.frames(1);
    stage.expect_message(&["worm.glb", "no machine"]);

    stage.write("squire.crowd.json", document("squire.glb", NODS_ONCE).replace("dead", "gone"));
    let squire = stage.start_loading("squire.crowd.json", &[]);
    for member in [lacking, ordered] {
        stage.world().entity_mut(member).insert(CrowdMember(squire.clone()));
    }
    stage.animator(ordered).go_to("gone", Fade::NONE);
    stage.until("both are squires", |stage| [lacking, ordered].iter().all(|&it| stage.parts_of(it).len() > 1));
    assert_eq!([state(&mut stage, lacking), state(&mut stage, ordered)], ["rest", "gone"]);
}
