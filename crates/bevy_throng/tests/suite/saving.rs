//! A world that Bevy saves comes back in mid-motion.

use std::sync::{Arc, Mutex};

use bevy::camera::visibility::VisibilityClass;
use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_throng::prelude::*;

use crate::machines::{NODS_ONCE, chart, document, state};
use crate::stage::{SECOND, STEP, Stage};

const NAMES: [&str; 4] = ["named", "coded", "by hand", "ordered"];

fn stage_with(document: String) -> (Stage, Handle<CrowdModel>) {
    let mut stage = Stage::new();
    stage.write("worm.crowd.json", document);
    let model = stage.load("worm.crowd.json");
    (stage, model)
}

fn stage() -> (Stage, Handle<CrowdModel>) {
    stage_with(document("worm.glb", NODS_ONCE))
}

/// Members in the middle of all that they can do. The last has orders that it has yet to follow.
fn busy_cast(stage: &mut Stage, model: &Handle<CrowdModel>) -> [Entity; 4] {
    let gaits = Motion::space_2d(["x", "y"], [([0.0, 0.0], "sway"), ([1.0, 0.0], "nod"), ([0.0, 1.0], "sway")]);
    let layered =
        Motion::between("x", "sway", "nod").synchronised().masked("y", "nod", Mask::below("middle").with("top", 0.5));
    let motions = [Motion::named_machine("life"), chart(), layered, chart()];
    let cast @ [named, coded, by_hand, ordered] = std::array::from_fn(|index| {
        stage.spawn(model, (Name::new(NAMES[index]), Animator::play(motions[index].clone())))
    });
    stage.frames(3);
    stage.animator(named).ease_parameter("x", 1.0, 20 * STEP).trigger("ask");
    stage.animator(coded).trigger("die").damp_parameter("x", 1.0, 30 * STEP).set_time_scale(0.75);
    let mut animator = stage.animator(by_hand);
    animator.fade_to(Play::once("nod").range(0.1..=0.9), 24 * STEP).queue(gaits, 4 * STEP).ease_parameter(
        "y",
        1.0,
        48 * STEP,
    );
    animator.set_overlay(2, Overlay::masked("sway", "top").weight(0.5).one_shot(4 * STEP), 16 * STEP);
    stage.frames(4);
    let mut animator = stage.animator(ordered);
    animator.go_to("busy", 8 * STEP).trigger("ask").seek(0.25).set_speed(2.0).set_parameter("x", 0.3);
    animator.set_overlay(3, Overlay::additive("nod"), 4 * STEP).set_overlay_weight(3, 0.5, 8 * STEP);
    cast
}

fn extract(stage: &mut Stage, entities: &[Entity]) -> DynamicWorld {
    let world = stage.app.world();
    let registry = world.resource::<AppTypeRegistry>().read();
    // Bevy cannot write this one out, for any mesh.
    let builder = DynamicWorldBuilder::from_world(world, &registry).deny_component::<VisibilityClass>();
    builder.extract_entities(entities.iter().copied()).build()
}

fn text_of(stage: &Stage, saved: &DynamicWorld) -> String {
    saved.serialize(&stage.app.world().resource::<AppTypeRegistry>().read()).unwrap()
}

fn load(stage: &mut Stage, text: &str) -> [Entity; 4] {
    stage.write("saved.scn.ron", text);
    let saved: Handle<DynamicWorld> = stage.load("saved.scn.ron");
    stage.world().resource_scope(|world, all: Mut<Assets<DynamicWorld>>| {
        all.get(&saved).unwrap().write_to_world(world, &mut default()).unwrap();
    });
    let mut named = stage.world().query_filtered::<(Entity, &Name), With<CrowdMember>>();
    NAMES.map(|wanted| named.iter(stage.world()).find(|(_, name)| name.as_str() == wanted).unwrap().0)
}

/// All that they do in the next two seconds.
fn story(stage: &mut Stage, cast: [Entity; 4]) -> Vec<String> {
    let (events, endings) = (stage.listen::<ClipEvent>(), stage.listen::<ClipFinished>());
    let (entries, mut story) = (stage.listen::<StateEntered>(), Vec::new());
    fn take<E>(heard: &Arc<Mutex<Vec<E>>>) -> Vec<E> {
        std::mem::take(&mut heard.lock().unwrap())
    }
    for frame in 0..2 * SECOND {
        stage.frames(1);
        let (events, endings, entries) = (take(&events), take(&endings), take(&entries));
        for member in cast {
            let events = events.iter().filter(|it| it.entity == member).map(|it| &it.name);
            let endings = endings.iter().filter(|it| it.entity == member).map(|it| &it.clip);
            let entries = entries.iter().filter(|it| it.entity == member).map(|it| &it.state);
            let heard = Vec::from_iter(events.chain(endings).chain(entries));
            story.push(format!("{frame} {heard:?} {} {}", state(stage, member), stage.node(member, "top").translation));
        }
    }
    story
}

#[test]
fn members_go_on_in_another_app_from_the_instant_that_they_were_extracted() {
    let (text, expected) = {
        let (mut stage, model) = stage();
        let cast = busy_cast(&mut stage, &model);
        let saved = extract(&mut stage, &cast);
        let expected = story(&mut stage, cast);
        (text_of(&stage, &saved), expected)
    };
    assert!(["lean", "\"busy\"", "\"calm\"", "\"nod\""].iter().all(|word| expected.concat().contains(word)));

    // The second is of the first release that saved playback, and must never be changed.
    for text in [&text, include_str!("saved-1.scn.ron")] {
        let (mut stage, _model) = stage();
        stage.frames(5);
        let cast = load(&mut stage, text);
        assert_eq!(story(&mut stage, cast), expected);
        for member in cast {
            assert_eq!(stage.parts_of(member), stage.app.world().get::<Children>(member).unwrap()[..]);
        }
    }
}

#[test]
fn members_can_be_rolled_back_in_place_with_their_parts_saved_or_not() {
    let (mut stage, model) = stage();
    let cast = busy_cast(&mut stage, &model);
    let all = Vec::from_iter(cast.iter().flat_map(|&member| stage.parts_of(member)).chain(cast));
    let saves = [extract(&mut stage, &cast), extract(&mut stage, &all)];
    let expected = story(&mut stage, cast);
    for saved in &saves {
        let mut same = EntityHashMap::from_iter(all.iter().map(|&entity| (entity, entity)));
        saved.write_to_world(stage.world(), &mut same).unwrap();
        assert_eq!(story(&mut stage, cast), expected);
    }
}

#[test]
fn saved_parts_are_not_drawn_beside_the_new_ones() {
    let text = {
        let (mut stage, model) = stage();
        let cast = busy_cast(&mut stage, &model);
        let all = Vec::from_iter(cast.iter().flat_map(|&member| stage.parts_of(member)).chain(cast));
        let saved = extract(&mut stage, &all);
        text_of(&stage, &saved)
    };
    let (mut stage, _model) = stage();
    let cast = load(&mut stage, &text);
    stage.frames(1);
    assert_eq!(stage.world().query::<&Mesh3d>().iter(stage.world()).count(), cast.len());
    assert!(cast.iter().all(|&member| stage.parts_of(member).len() == 1));
}

#[test]
fn an_animator_goes_through_serde_and_a_disabled_one_wakes() {
    let (mut stage, model) = stage();
    let cast = busy_cast(&mut stage, &model);
    stage.world().entity_mut(cast[0]).insert(Disabled);
    let texts = cast.map(|member| serde_json::to_string(stage.app.world().get::<Animator>(member).unwrap()).unwrap());
    stage.world().entity_mut(cast[0]).remove::<Disabled>();
    let expected = story(&mut stage, cast);
    let copies = texts.map(|text| stage.spawn(&model, serde_json::from_str::<Animator>(&text).unwrap()));
    assert_eq!(story(&mut stage, copies), expected);
}

#[test]
fn the_dead_stay_dead_when_a_clip_or_a_machine_has_changed_or_the_bytes_are_damaged() {
    let (text, time) = {
        let (mut stage, model) = stage();
        let member = stage.spawn(&model, Animator::play(Motion::named_machine("life")));
        stage.animator(member).trigger("die");
        stage.frames(8);
        (serde_json::to_string(stage.app.world().get::<Animator>(member).unwrap()).unwrap(), stage.position(member).1)
    };
    let usual = document("worm.glb", NODS_ONCE);
    let cases = [
        (usual.replace(r#""events""#, r#""duration": 2, "events""#), text.clone(), "nod", Some("now lasts 2 s")),
        (usual, text.replace(r#""snapshot":""#, r#""snapshot":"AAAA"#), "nod", Some("start its motion again")),
        (document("worm.glb", r#""sway""#), text, "sway", None),
    ];
    for (document, text, clip, message) in cases {
        let (mut stage, model) = stage_with(document);
        let member = stage.spawn(&model, serde_json::from_str::<Animator>(&text).unwrap());
        stage.frames(1);
        let (playing, now) = stage.position(member);
        assert!(
            state(&mut stage, member) == "dead" && playing == clip && (now - time - STEP.as_secs_f32()).abs() < 1e-4
        );
        message.into_iter().for_each(|message| stage.expect_message(&["worm.crowd.json", message]));
    }
}

#[test]
fn a_loaded_member_can_be_steered_by_the_parameters_of_its_tree_and_of_earlier_ones() {
    let tree = |parameter| Motion::between(parameter, "sway", "nod");
    let text = {
        let (mut stage, model) = stage();
        let member = stage.spawn(&model, Animator::play(tree("earlier")).parameter("earlier", 0.25));
        stage.frames(1);
        stage.animator(member).fade_to(tree("present"), Fade::NONE);
        stage.frames(1);
        serde_json::to_string(stage.app.world().get::<Animator>(member).unwrap()).unwrap()
    };
    let (mut stage, model) = stage();
    let member = stage.spawn(&model, serde_json::from_str::<Animator>(&text).unwrap());
    stage.animator(member).set_parameter("present", 1.0);
    stage.frames(1);
    assert_eq!(stage.position(member).0, "nod");
    stage.animator(member).fade_to("sway", Fade::NONE).set_parameter("earlier", 1.0);
    stage.frames(1);
    stage.animator(member).fade_to(tree("earlier"), Fade::NONE);
    stage.frames(1);
    assert_eq!(stage.position(member).0, "nod");
}

#[test]
fn a_patch_to_a_threshold_or_an_event_repeats_nothing_and_loses_no_order() {
    let usual = document("worm.glb", NODS_ONCE);
    let (text, expected) = {
        let (mut stage, model) = stage();
        let cast @ [named, ..] = busy_cast(&mut stage, &model);
        stage.animator(named).trigger_spread("die", Spread::new(40 * STEP));
        stage.frames(1);
        let saved = extract(&mut stage, &cast);
        (text_of(&stage, &saved), story(&mut stage, cast))
    };
    let patched =
        usual.replace("lean", "list").replace(r#"{"to": "dead""#, r#"{"to": "rest", "on": "rise"}, {"to": "dead""#);
    let (mut stage, _model) = stage_with(patched);
    let cast = load(&mut stage, &text);
    assert_eq!(story(&mut stage, cast), Vec::from_iter(expected.iter().map(|line| line.replace("lean", "list"))));
}
