//! Animators, events, root motion and sockets.

use std::f32::consts::FRAC_PI_2;
use std::time::Duration;

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_throng::prelude::*;
use throng::{Clip, Interpolation, Kind, Target, Track, mannequin};

use crate::glb::Gltf;
use crate::models::bend;
use crate::stage::{SECOND, STEP, Stage, Watch, no_renderer};

const STEPS: &str = r#"{"animations": [
    {"extends": "walk", "events": [{"time": 0.25, "name": "step", "payload": {"foot": "l"}}, {"time": 0.75, "name": "step"}]},
    {"extends": "run", "events": [{"time": 0.1875, "name": "step"}, {"time": 0.5625, "name": "step"}]}
]}"#;

fn with_steps(stage: &mut Stage) -> Handle<CrowdModel> {
    stage.write("steps.json", STEPS);
    let model = stage.start_loading("mannequin.glb", &["steps.json"]);
    stage.wait_for(&model);
    model
}

#[test]
fn it_plays_by_name_on_virtual_time() {
    let mut stage = Stage::new();
    let worm = stage.load("worm.glb");
    let member = stage.spawn(&worm, Animator::play("nod").phase(0.25).speed(0.5));
    stage.frames(8);
    assert_eq!(stage.position(member), ("nod".into(), 0.375));

    stage.world().resource_mut::<Time<Virtual>>().pause();
    stage.frames(3);
    assert_eq!(stage.position(member).1, 0.375);
    stage.world().resource_mut::<Time<Virtual>>().unpause();
    stage.world().resource_mut::<Time<Virtual>>().set_relative_speed(2.0);
    stage.frames(4);
    assert_eq!(stage.position(member).1, 0.5);

    // A time scale outlasts the motion, and a speed does not.
    stage.animator(member).set_time_scale(0.25).fade_to("sway", Fade::NONE);
    stage.frames(8);
    assert_eq!(stage.position(member), ("sway".into(), 0.125));
    stage.animator(member).set_paused(true).seek(0.75);
    stage.frames(2);
    assert_eq!(stage.position(member).1, 0.75);
}

#[test]
fn a_fade_blends_and_a_socket_follows() {
    let mut stage = Stage::new();
    let worm = stage.load("worm.glb");
    let member = stage.spawn(&worm, Transform::from_xyz(10.0, 0.0, 0.0).with_scale(Vec3::splat(2.0)));
    let hat =
        stage.world().spawn((Socket::new("top").with_offset(Transform::from_xyz(0.0, 0.2, 0.0)), ChildOf(member))).id();
    stage.frames(1);
    assert!(stage.get::<GlobalTransform>(hat).translation().abs_diff_eq(vec3(10.0, 3.6, 0.0), 1e-5));

    stage.animator(member).fade_to("sway", Duration::from_millis(500));
    stage.frames(SECOND / 4);
    let turn = Quat::from_rotation_z(bend(0.25) / 2.0);
    let expected = vec3(10.0, 0.0, 0.0) + 2.0 * (Vec3::Y * 0.8 + turn * Vec3::Y);
    assert!(stage.get::<GlobalTransform>(hat).translation().abs_diff_eq(expected, 1e-4));
    assert!(stage.node(member, "top").rotation.abs_diff_eq(turn, 1e-4));
}

#[test]
fn thousands_of_sockets_each_follow_their_own_member() {
    let mut stage = Stage::new();
    let models = [stage.load("worm.glb"), stage.load("squire.glb")];
    let spawn = |index: usize| {
        let member = stage.spawn(&models[index % 2], Animator::play("sway").phase((index % 29) as f32 / SECOND as f32));
        stage
            .world()
            .spawn((Socket::new(if index.is_multiple_of(7) { "foot" } else { "middle" }), ChildOf(member)))
            .id()
    };
    let sockets: Vec<_> = (0..5000).map(spawn).collect();
    stage.frames(1);
    for (index, socket) in sockets.into_iter().enumerate() {
        let angle = if index.is_multiple_of(7) { 0.0 } else { bend((index % 29 + 1) as f32 / SECOND as f32) };
        assert!(stage.get::<Transform>(socket).rotation.abs_diff_eq(Quat::from_rotation_z(angle), 1e-4), "{index}");
    }
}

#[test]
fn a_queue_plays_in_turn_and_reports_each_end() {
    let mut stage = Stage::new();
    let finished = stage.listen::<ClipFinished>();
    let worm = stage.load("worm.glb");
    let tree = Motion::between("blend", "sway", "nod");
    let mut animator = Animator::play(Play::once("sway").range(0.0..=0.25));
    animator.queue(Play::once("nod").speed(4.0), Fade::NONE).queue(tree.clone(), Fade::NONE);
    let member = stage.spawn(&worm, animator);
    stage.frames(12);
    assert_eq!(stage.position(member), ("nod".into(), 0.5));
    assert!(stage.animator(member).is_playing("nod") && !stage.animator(member).is_playing("sway"));

    // The tree was queued before this was set.
    stage.animator(member).set_parameter("blend", 0.75);
    stage.frames(6);
    assert!(stage.animator(member).is_playing(tree));
    assert_eq!(stage.ask(move |crowds| crowds.parameter(member, "blend").unwrap()), 0.75);
    let ends = Vec::from_iter(finished.lock().unwrap().iter().map(|end| (end.entity, end.clip.to_string())));
    assert_eq!(ends, [(member, "sway".into()), (member, "nod".into())]);
}

#[test]
fn parameters_are_each_members_own_and_outlast_the_tree() {
    let mut stage = Stage::new();
    let worm = stage.load("worm.glb");
    let tree = || Motion::space_2d(["x", "y"], [([0.0, 0.0], "sway"), ([1.0, 0.0], "nod"), ([0.0, 1.0], "sway")]);
    let members = Vec::from_iter((0..3).map(|_| stage.spawn(&worm, Animator::play(tree()).parameter("x", 0.125))));
    let values = |stage: &mut Stage| {
        let members = members.clone();
        stage.ask(move |crowds| Vec::from_iter(members.iter().map(|&member| crowds.parameter(member, "x").ok())))
    };
    stage.frames(1);
    stage.animator(members[0]).set_parameter("x", 1.0);
    stage.animator(members[1]).ease_parameter("x", 0.625, 4 * STEP);
    stage.animator(members[2]).fade_to("nod", Fade::NONE).set_parameter("x", 0.5);
    stage.frames(2);
    assert_eq!(values(&mut stage), [Some(1.0), Some(0.375), Some(0.5)]);
    assert_eq!(stage.position(members[0]).0, "nod");

    stage.animator(members[2]).fade_to(tree(), Fade::NONE).ease_parameter("x", 0.0, 4 * STEP);
    stage.frames(2);
    assert_eq!(values(&mut stage), [Some(1.0), Some(0.625), Some(0.25)]);

    *stage.animator(members[0]) = Animator::play(tree());
    stage.frames(1);
    assert_eq!(values(&mut stage)[0], Some(0.0));
}

#[test]
fn a_documents_trees_and_masks_are_played_by_name() {
    let mut stage = Stage::new();
    let greet = r#"{"base": "idle", "override": "wave", "mask": "arm", "parameter": "joy"}"#;
    stage.write(
        "trees.json",
        format!(r#"{{"version": 2, "masks": {{"arm": "shoulder.r"}}, "trees": {{"greet": {greet}}}}}"#),
    );
    let model = stage.start_loading("mannequin.glb", &["trees.json"]);
    stage.wait_for(&model);
    let written = stage.spawn(&model, Animator::play(Motion::named_tree("greet")).parameter("joy", 1.0));
    let [plain, masked] = [(); 2].map(|()| stage.spawn(&model, Animator::play("idle")));
    stage.animator(masked).set_overlay(0, Overlay::masked("wave", "arm"), Fade::NONE);
    stage.frames(SECOND);
    let [written, masked, plain] = [written, masked, plain].map(|member| stage.node(member, "hand.r").translation.y);
    assert!((written - masked).abs() < 1e-5 && written > plain + 0.5);

    stage.spawn(&model, Animator::play(Motion::named_tree("great")));
    stage.frames(1);
    stage.expect_message(&["no tree \"great\"", "greet"]);
}

#[test]
fn an_overlay_moves_only_what_its_mask_covers() {
    let mut stage = Stage::new();
    let mannequin = stage.load("mannequin.glb");
    let [plain, waving, masked] = [(); 3].map(|()| stage.spawn(&mannequin, Animator::play("idle")));
    stage.animator(waving).set_overlay(3, Overlay::masked("wave", "shoulder.r"), Fade::NONE);
    let all_but_the_arm = Mask::below("shoulder.r").with("upperarm.r", 0.0);
    stage.animator(masked).set_overlay(0, Overlay::masked("wave", all_but_the_arm).one_shot(Fade::NONE), Fade::NONE);
    stage.frames(SECOND);
    let height = |stage: &mut Stage, member, name| stage.node(member, name).translation.y;
    assert!(height(&mut stage, waving, "hand.r") > height(&mut stage, plain, "hand.r") + 0.5);
    assert!(height(&mut stage, masked, "hand.r") < height(&mut stage, plain, "hand.r") + 0.1);
    assert!((height(&mut stage, waving, "hand.l") - height(&mut stage, plain, "hand.l")).abs() < 1e-6);

    stage.animator(waving).set_overlay_weight(3, 0.0, Fade::NONE).set_overlay_weight(4, 0.5, Fade::NONE);
    stage.frames(3 * SECOND);
    assert!((height(&mut stage, waving, "hand.r") - height(&mut stage, plain, "hand.r")).abs() < 1e-6);
    let has = move |crowds: &Crowds| {
        [(waving, 3), (masked, 0)].map(|(member, channel)| crowds.has_overlay(member, channel).unwrap())
    };
    assert_eq!(stage.ask(has), [true, false]);
    stage.animator(masked).set_overlay(1, Overlay::additive("wave"), Fade::NONE);
    stage.frames(1);
    stage.animator(masked).remove_overlays(Fade::NONE).set_overlay(0, Overlay::additive("wave"), Fade::NONE);
    stage.frames(1);
    assert_eq!(
        stage.ask(move |crowds| [0, 1].map(|channel| crowds.has_overlay(masked, channel).unwrap())),
        [true, false]
    );
    stage.animator(masked).remove_overlays(Fade::NONE);
    *stage.animator(waving) = Animator::play("run");
    stage.frames(1);
    assert_eq!(stage.ask(has), [false, false]);
    assert_eq!(stage.position(waving), ("run".into(), STEP.as_secs_f32()));
}

#[test]
fn events_reach_observers_once_and_in_order_across_models() {
    let mut stage = Stage::new();
    let heard = stage.listen::<ClipEvent>();
    let mannequin = with_steps(&mut stage);
    stage.write("beats.json", r#"{"animations": [{"extends": "sway", "events": [{"time": 0.24, "name": "beat"}]}]}"#);
    let worm = stage.start_loading("worm.glb", &["beats.json"]);
    stage.wait_for(&worm);
    let walker = stage.spawn(&mannequin, (Animator::play("walk"), Visibility::Hidden));
    let swayer = stage.spawn(&worm, Animator::play("sway"));
    stage.frames(SECOND);

    let heard = heard.lock().unwrap();
    let heard =
        Vec::from_iter(heard.iter().map(|event| (event.entity, &*event.clip, &*event.name, event.payload.is_some())));
    assert_eq!(
        heard,
        [(swayer, "sway", "beat", false), (walker, "walk", "step", true), (walker, "walk", "step", false)]
    );
}

#[test]
fn a_synchronised_blend_steps_once_and_a_despawned_member_is_heard_no_more() {
    let mut stage = Stage::new();
    let heard = stage.listen::<ClipEvent>();
    let mannequin = with_steps(&mut stage);
    let gaits = Motion::between("run", "walk", Play::new("run").speed(0.75)).synchronised_by(["step"]);
    let jogger = stage.spawn(&mannequin, Animator::play(gaits).parameter("run", 0.4));
    let doomed = stage.spawn(&mannequin, Animator::play("walk").speed(500.0));
    stage
        .world()
        .entity_mut(doomed)
        .observe(|event: On<ClipEvent>, mut commands: Commands| commands.entity(event.entity).despawn());
    stage.frames(2 * SECOND);
    let count = |member| heard.lock().unwrap().iter().filter(|event| event.entity == member).count();
    assert_eq!([count(jogger), count(doomed)], [4, 1]);
}

#[test]
fn root_motion_moves_those_who_ask_for_it() {
    let mut stage = Stage::new();
    let mannequin = stage.load("mannequin.glb");
    let facing_x = Transform::from_rotation(Quat::from_rotation_y(FRAC_PI_2)).with_scale(Vec3::splat(2.0));
    let authored = stage.spawn(&mannequin, Animator::play("walk"));
    let in_place = stage.spawn(&mannequin, (Animator::play("walk"), PlayInPlace));
    let movers =
        Vec::from_iter((0..3000).map(|_| stage.spawn(&mannequin, (Animator::play("walk"), ApplyRootMotion, facing_x))));
    let idler = stage.spawn(&mannequin, (Animator::play("idle"), ApplyRootMotion));
    stage.frames(SECOND * 3 / 2);

    // The walk covers 1.25 m a second.
    let is_near = |a: Vec3, b: Vec3| a.abs_diff_eq(b, 1e-4);
    assert!(movers.iter().all(|&mover| is_near(stage.get::<GlobalTransform>(mover).translation(), Vec3::X * 3.75)));
    assert!([authored, in_place, idler].iter().all(|&member| stage.get::<Transform>(member) == Transform::IDENTITY));
    assert!(is_near(stage.node(authored, "root").translation, Vec3::Z * 0.625));
    assert!(is_near(stage.node(in_place, "root").translation, Vec3::ZERO));
    assert!(is_near(stage.ask(move |crowds| crowds.root_motion(in_place).unwrap().translation), Vec3::Z * 1.25 / 32.0));

    stage.world().entity_mut(authored).insert(ApplyRootMotion);
    stage.world().entity_mut(in_place).remove::<PlayInPlace>();
    stage.frames(SECOND / 4);
    assert_eq!(stage.position(authored).1, 0.75);
    assert!(is_near(stage.get::<Transform>(authored).translation, Vec3::Z * 1.25 / 4.0));
    assert!(is_near(stage.node(in_place, "root").translation, Vec3::Z * 1.25 * 0.75));
}

#[test]
fn each_mistake_is_logged_once_and_playback_goes_on() {
    let mut stage = Stage::new();
    let worm = stage.load("worm.glb");
    let members =
        Vec::from_iter((0..20).map(|_| stage.spawn(&worm, Animator::play(Motion::between("x", "sway", "nod")))));
    type Mistake = fn(&mut Animator) -> &mut Animator;
    let mistakes: [(Mistake, &[&str]); 7] = [
        (|it| it.fade_to("swey", Fade::NONE), &["worm.glb", "no clip \"swey\"", "\"sway\", \"nod\""]),
        (|it| it.queue(Motion::between("x", "sway", "node"), Fade::NONE), &["no clip \"node\""]),
        (|it| it.set_overlay(0, Overlay::masked("nod", "head"), Fade::NONE), &["no node \"head\"", "\"middle\""]),
        (|it| it.set_parameter("y", 1.0), &["parameter \"y\""]),
        (|it| it.set_parameter("x", f32::NAN), &["\"x\"", "NaN"]),
        (|it| it.set_speed(1e9), &["speed"]),
        (|it| it.seek(f32::INFINITY), &["inf"]),
    ];
    stage.frames(1);
    for (mistake, words) in mistakes {
        for _ in 0..2 {
            members.iter().for_each(|&member| _ = mistake(&mut stage.animator(member)));
            stage.frames(1);
        }
        stage.expect_message(words);
    }
    assert_eq!(stage.position(members[19]), ("sway".into(), 15.0 / 32.0));
    assert!(stage.animator(members[0]).is_playing(Motion::between("x", "sway", "nod")));

    stage.world().spawn((Socket::new("tail"), ChildOf(members[0])));
    stage.frames(3);
    stage.expect_message(&["worm.glb", "no node \"tail\""]);
    let (member, nobody) = (members[0], stage.world().spawn_empty().id());
    let [unknown, absent] =
        stage.ask(move |crowds| [member, nobody].map(|it| crowds.node_transform(it, "tail").unwrap_err()));
    assert!(unknown.to_string().contains("no node \"tail\"") && !unknown.is_not_playing() && absent.is_not_playing());
}

#[test]
fn a_fade_that_fails_leaves_the_queue_and_takes_its_seek_with_it() {
    let mut stage = Stage::new();
    let worm = stage.load("worm.glb");
    let member = stage.spawn(&worm, Animator::play(Play::once("sway")));
    stage.animator(member).queue("nod", Fade::NONE);
    stage.frames(SECOND / 2);
    stage.animator(member).fade_to("typo", Fade::NONE).seek(0.0).set_speed(3.0);
    stage.frames(SECOND);
    stage.expect_message(&["typo"]);
    assert!(stage.position(member) == ("nod".into(), 0.5) && stage.animator(member).is_playing("nod"));

    let template = stage.animator(member).clone();
    *stage.animator(member) = template;
    stage.frames(SECOND / 4);
    assert_eq!(stage.position(member), ("nod".into(), 0.25));
}

#[test]
fn a_clip_that_has_finished_stays_so_through_a_change_of_model() {
    let mut stage = Stage::new();
    let finished = stage.listen::<ClipFinished>();
    let (worm, squire) = (stage.load("worm.glb"), stage.load("squire.glb"));
    let loopings = [Looping::Once, Looping::RepeatTimes(3), Looping::PingPongTimes(2)];
    let members =
        loopings.map(|looping| stage.spawn(&worm, Animator::play(Play::new("sway").speed(8.0).looping(looping))));
    stage.frames(SECOND);
    members.iter().for_each(|&member| _ = stage.world().entity_mut(member).insert(CrowdMember(squire.clone())));
    stage.frames(3);
    members.iter().for_each(|&member| _ = stage.world().entity_mut(member).insert(PlayInPlace));
    stage.frames(3);
    assert_eq!(members.map(|member| stage.position(member).1), [1.0, 1.0, 0.0]);
    assert!(stage.ask(move |crowds| members.iter().all(|&member| crowds.is_finished(member).unwrap())));
    assert_eq!(finished.lock().unwrap().len(), 3);

    stage.animator(members[0]).fade_to(Play::once("nod").speed(8.0), Fade::NONE);
    stage.frames(SECOND);
    assert_eq!(finished.lock().unwrap().len(), 4);
}

#[test]
fn a_disabled_member_waits_where_it_was() {
    let mut stage = Stage::new();
    let heard = stage.listen::<ClipEvent>();
    let mannequin = with_steps(&mut stage);
    let member = stage.spawn(&mannequin, (Animator::play("walk"), children![Socket::new("head")]));
    stage.frames(4);
    stage.world().entity_mut(member).insert(Disabled);
    stage.frames(SECOND);
    assert!(heard.lock().unwrap().is_empty() && stage.parts_of(member).is_empty());

    stage.animator(member).set_speed(0.5);
    stage.frames(2);
    stage.world().entity_mut(member).remove::<Disabled>();
    stage.frames(4);
    assert!(stage.position(member).1 == 0.1875 && !stage.parts_of(member).is_empty());
}

#[test]
fn a_parameter_is_found_however_many_trees_have_come_since() {
    let mut stage = Stage::new();
    let worm = stage.load("worm.glb");
    let first = stage.spawn(&worm, Animator::play(Motion::from("sway").additive("aim", "nod")));
    stage.frames(1);
    for speed in 1..200 {
        stage.spawn(&worm, Animator::play(Motion::between("x", "sway", Play::new("nod").speed(speed as f32))));
    }
    stage.frames(1);
    stage.animator(first).set_parameter("aim", 0.5);
    stage.frames(1);
    assert_eq!(stage.ask(move |crowds| crowds.parameter(first, "aim").unwrap()), 0.5);
}

#[test]
fn root_motion_keeps_short_steps_and_turns_and_joins_clips_that_lead_into_each_other() {
    let track = |target, kind, values: Vec<f32>| {
        Track::new(target, kind, Interpolation::Linear, vec![0.0, 1.0], values).unwrap()
    };
    let going =
        |from: f32, to: f32| track(Target::Translation("root".into()), Kind::Vec3, vec![0.0, 0.0, from, 0.0, 0.0, to]);
    let turning = [Quat::IDENTITY, Quat::from_rotation_y(FRAC_PI_2)].map(|turn| turn.to_array()).concat();
    let clips = [
        Clip::new("sit down").with_tracks([going(0.0, -0.4)]),
        Clip::new("sit").with_tracks([going(-0.4, -0.4)]),
        Clip::new("dodge").with_tracks([going(0.0, 0.1)]),
        Clip::new("turn").with_tracks([track(Target::Rotation("root".into()), Kind::Quaternion, turning)]),
    ];
    let mut stage = Stage::new();
    stage.write("actor.glb", Gltf::new(&mannequin::rig(), &clips, &mannequin::meshes()).to_glb());
    let lunge = r#"{"extends": "sit down", "name": "lunge", "inPlace": "None"}"#;
    stage.write("actor.crowd.json", format!(r#"{{"version": 2, "model": "actor.glb", "animations": [{lunge}]}}"#));
    let model = stage.load("actor.crowd.json");
    let [sitter, dodger, turner, lunger] = ["sit down", "dodge", "turn", "lunge"]
        .map(|clip| stage.spawn(&model, (Animator::play(Play::once(clip)), ApplyRootMotion)));
    stage.animator(sitter).queue("sit", Fade::NONE);

    for frame in 1..=2 * SECOND {
        stage.frames(1);
        let root = stage.get::<Transform>(sitter).transform_point(stage.node(sitter, "root").translation);
        assert!(root.abs_diff_eq(Vec3::NEG_Z * 0.4 * (frame as f32 / SECOND as f32).min(1.0), 1e-4), "{frame}: {root}");
    }
    assert!(stage.get::<Transform>(dodger).translation.abs_diff_eq(Vec3::Z * 0.1, 1e-4));
    assert!(stage.get::<Transform>(turner).back().abs_diff_eq(Vec3::X, 1e-3));
    assert_eq!(stage.get::<Transform>(lunger), Transform::IDENTITY);
    assert!(stage.node(lunger, "root").translation.abs_diff_eq(Vec3::NEG_Z * 0.4, 1e-4));
}

#[test]
fn ensuring_a_motion_and_easing_a_parameter_are_safe_in_every_frame() {
    let mut stage = Stage::new();
    let worm = stage.load("worm.glb");
    let [member, blender] = [(); 2].map(|()| stage.spawn(&worm, Animator::play("nod")));
    for frame in 0..16 {
        stage.animator(member).ensure(Play::new("sway").speed(if frame < 8 { 1.0 } else { 2.0 }), 4 * STEP);
        stage.animator(blender).ensure(Motion::between("x", "sway", "nod"), Fade::NONE).ease_parameter(
            "x",
            1.0,
            32 * STEP,
        );
        stage.frames(1);
    }
    assert_eq!([stage.position(member), stage.position(blender)].map(|(_, time)| time), [0.75, 0.5]);
    assert_eq!(stage.ask(move |crowds| crowds.parameter(blender, "x").unwrap()), 0.5);

    stage.animator(member).ensure(Play::once("sway"), Fade::NONE);
    stage.frames(1);
    assert_eq!(stage.position(member).1, STEP.as_secs_f32());
}

#[test]
fn a_damped_parameter_takes_one_course_at_any_frame_rate_however_often_it_is_asked() {
    for (frames, is_repeated) in [(4, false), (32, false), (32, true)] {
        let mut stage = Stage::new();
        let worm = stage.load("worm.glb");
        let member = stage.spawn(&worm, Animator::play(Motion::between("x", "sway", "nod")).parameter("x", 1.0));
        let value = |stage: &mut Stage| stage.ask(move |crowds| crowds.parameter(member, "x").unwrap());
        let time = Duration::from_millis(500);
        stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(time / frames));
        for frame in 0..frames {
            if is_repeated || frame == 0 {
                stage.animator(member).damp_parameter("x", 2.0, time);
            }
            stage.frames(1);
        }
        assert!((value(&mut stage) - 1.95).abs() < 1e-4, "{frames}");
        stage.frames(3 * frames as usize);
        assert_eq!(value(&mut stage), 2.0);
    }
}

#[test]
fn with_a_fixed_time_step_the_frame_rate_changes_nothing() {
    #[derive(Resource, Default)]
    struct Record(Vec<(Transform, usize)>);
    #[derive(Resource, Default)]
    struct Steps(usize);
    fn steer(mut record: ResMut<Record>, steps: Res<Steps>, member: Single<(&Transform, &mut Animator)>) {
        let (place, mut animator) = member.into_inner();
        record.0.push((*place, steps.0));
        animator.damp_parameter("run", (record.0.len() / 20 % 2) as f32, Duration::from_millis(300));
    }

    let [slow, fast] = [47, 5].map(|milliseconds| {
        let fixed = ThrongPlugin::default().with_fixed_timestep();
        let mut stage = Stage::with(Watch::No, |plugins| plugins.set(no_renderer()).add(fixed));
        let mannequin = with_steps(&mut stage);
        stage.app.init_resource::<Record>().init_resource::<Steps>().add_systems(FixedUpdate, steer);
        stage
            .world()
            .add_observer(|event: On<ClipEvent>, mut steps: ResMut<Steps>| steps.0 += usize::from(event.is("step")));
        stage.world().insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(milliseconds)));
        let gaits = Motion::between("run", "walk", "run").synchronised();
        let member = stage.spawn(&mannequin, (Animator::play(gaits), ApplyRootMotion));
        stage.until("it has taken its steps", |stage| stage.world().resource::<Record>().0.len() >= 80);
        assert!(!stage.parts_of(member).is_empty());
        stage.world().resource::<Record>().0[..80].to_vec()
    });
    assert_eq!(slow, fast);
    assert!(slow[79].0.translation.z > 1.5 && slow[79].1 >= 2);
}
