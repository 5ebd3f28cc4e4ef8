//! Playback goes on through whatever moves a member to other clips.

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_throng::prelude::*;

use crate::stage::{SECOND, STEP, Stage, Watch, no_renderer};

fn document(model: &str, more: &str) -> String {
    let events = |clip| format!(r#"{{"extends": "{clip}", "events": [{{"time": 0.5, "name": "{clip}"}}]}}"#);
    format!(r#"{{"version": 2, "model": "{model}", "animations": [{}, {}]{more}}}"#, events("sway"), events("nod"))
}

fn worm_and_squire(stage: &mut Stage) -> [Handle<CrowdModel>; 2] {
    ["worm", "squire"].map(|name| {
        stage.write(&format!("{name}.crowd.json"), document(&format!("{name}.glb"), ""));
        stage.load(&format!("{name}.crowd.json"))
    })
}

/// Leaves a member in the middle of a fade, an ease and a one-shot, with a motion queued.
fn keep_busy(stage: &mut Stage, member: Entity) {
    let mut animator = stage.animator(member);
    animator.fade_to(Play::once("nod"), 24 * STEP).queue(Motion::between("x", "sway", "nod"), 4 * STEP);
    animator.ease_parameter("x", 1.0, 48 * STEP).set_time_scale(1.25);
    animator.set_overlay(2, Overlay::masked("sway", "middle").weight(0.5).one_shot(4 * STEP), 16 * STEP);
}

#[test]
fn a_member_plays_on_as_its_twin_does_through_a_change_of_model_or_of_travel() {
    let mut stage = Stage::new();
    let (events, endings) = (stage.listen::<ClipEvent>(), stage.listen::<ClipFinished>());
    let models = worm_and_squire(&mut stage);
    let cast @ [twin, recast, in_place] =
        [(); 3].map(|()| stage.spawn(&models[0], Animator::play(Motion::between("x", "sway", "nod"))));
    stage.frames(3);
    cast.iter().for_each(|&member| keep_busy(&mut stage, member));

    for frame in 0..2 * SECOND {
        if frame % 5 == 2 {
            stage.world().entity_mut(recast).insert(CrowdMember(models[1 - frame / 5 % 2].clone()));
            stage.world().entity_mut(in_place).remove::<PlayInPlace>();
            if frame % 2 == 0 {
                stage.world().entity_mut(in_place).insert(PlayInPlace);
            }
        }
        stage.frames(1);
        let expected = stage.node(twin, "top").translation;
        for member in [recast, in_place] {
            assert!(stage.node(member, "top").translation.abs_diff_eq(expected, 2e-3), "{frame}");
        }
    }
    let heard = |member| {
        let (events, endings) = (events.lock().unwrap(), endings.lock().unwrap());
        let events = events.iter().filter(|it| it.entity == member).map(|it| (it.name.clone(), it.overlay));
        let endings = endings.iter().filter(|it| it.entity == member).map(|it| (it.clip.clone(), it.overlay));
        (Vec::from_iter(events), Vec::from_iter(endings))
    };
    assert!(heard(twin).0.len() >= 4 && heard(twin).1.len() == 2);
    assert_eq!([heard(recast), heard(in_place)], [heard(twin), heard(twin)]);
}

#[test]
fn a_disabled_member_goes_on_from_the_middle_of_its_fade_even_with_another_model() {
    let mut stage = Stage::new();
    let models = worm_and_squire(&mut stage);
    let cast @ [twin, sleeper] = [(); 2].map(|()| stage.spawn(&models[0], Animator::play("sway")));
    stage.frames(3);
    cast.iter().for_each(|&member| keep_busy(&mut stage, member));
    stage.frames(6);
    stage.animator(twin).set_paused(true);
    stage.world().entity_mut(sleeper).insert(Disabled).insert(CrowdMember(models[1].clone()));
    stage.frames(10);
    stage.animator(twin).set_paused(false);
    stage.world().entity_mut(sleeper).remove::<Disabled>();
    stage.frames(6);
    assert_eq!(stage.parts_of(sleeper).len(), 4);
    assert!(stage.node(sleeper, "top").translation.abs_diff_eq(stage.node(twin, "top").translation, 1e-5));
}

#[test]
fn the_old_model_shows_and_plays_until_the_new_one_is_ready() {
    let mut stage = Stage::new();
    let (worm, squire) = (stage.load::<CrowdModel>("worm.glb"), stage.load::<CrowdModel>("squire.glb"));
    let member = stage.spawn(&worm, Animator::play("nod"));
    drop(worm);
    stage.frames(4);

    let slow = stage.world().resource::<Assets<CrowdModel>>().reserve_handle();
    stage.world().entity_mut(member).insert(CrowdMember(slow.clone()));
    stage.frames(8);
    let mesh = stage.parts_of(member).first().map(|&part| stage.get::<Mesh3d>(part)).unwrap();
    assert!(stage.world().resource::<Assets<Mesh>>().contains(&mesh) && stage.position(member).1 == 0.375);

    let mut models = stage.world().resource_mut::<Assets<CrowdModel>>();
    let arrived = models.get(&squire).unwrap().clone();
    models.insert(&slow, arrived).unwrap();
    stage.frames(4);
    assert_eq!((stage.parts_of(member).len(), stage.position(member).1), (4, 0.5));
}

#[test]
fn a_clip_that_the_new_model_lacks_is_logged_and_ends_and_plays_again_on_one_that_has_it() {
    let mut stage = Stage::new();
    let endings = stage.listen::<ClipFinished>();
    let (worm, mannequin) = (stage.load("worm.glb"), stage.load("mannequin.glb"));
    let [looping, once] = [Play::new("nod"), Play::once("nod")].map(|play| stage.spawn(&worm, Animator::play(play)));
    stage.frames(4);
    [looping, once]
        .iter()
        .for_each(|&member| _ = stage.world().entity_mut(member).insert(CrowdMember(mannequin.clone())));
    stage.frames(4);
    stage.expect_message(&["mannequin.glb", "no clip \"nod\""]);
    assert!(endings.lock().unwrap().iter().map(|end| end.entity).eq([once]));

    stage.world().entity_mut(looping).insert(CrowdMember(worm));
    stage.frames(4);
    assert_eq!(stage.position(looping), ("nod".into(), 0.125));
}

#[test]
fn a_reload_plays_a_tree_as_its_document_now_has_it_at_the_same_phase() {
    let mut stage = Stage::with(Watch::Files, |plugins| plugins.set(no_renderer()).add(ThrongPlugin::default()));
    let with_tree = |clip: &str| document("worm.glb", &format!(r#", "trees": {{"move": "{clip}"}}"#));
    stage.write("worm.crowd.json", with_tree("sway"));
    let model = stage.load("worm.crowd.json");
    let member = stage.spawn(&model, Animator::play(Motion::named_tree("move")));
    stage.frames(8);
    stage.world().resource_mut::<Time<Virtual>>().pause();
    stage.write("worm.crowd.json", with_tree("nod"));
    stage.until("it nods", |stage| stage.position(member).0 == "nod");
    assert_eq!(stage.position(member).1, 0.25);
}

#[test]
fn orders_that_only_the_coming_model_can_follow_wait_for_it() {
    let mut stage = Stage::new();
    let (worm, mannequin) = (stage.load("worm.glb"), stage.load::<CrowdModel>("mannequin.glb"));
    let cast @ [ordered, replaced] = [(); 2].map(|()| stage.spawn(&worm, Animator::play("nod")));
    stage.frames(4);
    let slow = stage.world().resource::<Assets<CrowdModel>>().reserve_handle();
    cast.iter().for_each(|&member| _ = stage.world().entity_mut(member).insert(CrowdMember(slow.clone())));
    stage.animator(ordered).fade_to(Play::once("run"), Fade::NONE).queue("idle", Fade::NONE);
    *stage.animator(replaced) = Animator::play("walk").phase(0.5);
    stage.frames(4);
    assert_eq!(cast.map(|member| stage.position(member).1), [0.25; 2]);

    let mut models = stage.world().resource_mut::<Assets<CrowdModel>>();
    let arrived = models.get(&mannequin).unwrap().clone();
    models.insert(&slow, arrived).unwrap();
    stage.frames(4);
    assert_eq!(cast.map(|member| stage.position(member)), [("run".into(), 0.125), ("walk".into(), 0.625)]);
    stage.frames(SECOND);
    assert_eq!(stage.position(ordered).0, "idle");
}
