//! What goals do to a pose, judged by geometry. Conformance holds the back ends to each other.

use throng::glam::{Mat4, Quat, Vec3, vec3};
use throng::*;

use crate::jobs::frame;
use crate::people::{Build, Posture};
use crate::support::*;

/// A person's effectors.
pub const HEAD: usize = 0;
pub const LEFT_HAND: usize = 1;
pub const RIGHT_HAND: usize = 2;
pub const FEET: [usize; 2] = [3, 4];

pub fn origin(matrix: &Matrix3x4) -> Vec3 {
    to_mat4(matrix).w_axis.truncate()
}

pub fn standing_on(point: Vec3, normal: Vec3) -> [Goal; 2] {
    FEET.map(|foot| Goal::ground(foot, point.into(), normal.into()))
}

/// The first clip at one time, with each list of goals in turn.
fn sampled<const N: usize>(scene: &Scene, time: f32, goals: &[[Goal; N]]) -> Poses {
    let with_own = |index: usize| Instance::new(RIG, CLIP, time).with_goals(index * N..(index + 1) * N);
    let instances = Vec::from_iter((0..goals.len()).map(with_own));
    scene.sample(Input::new(&instances).with_goals(goals.as_flattened()), &[Output::Local, Output::Model])
}

fn posed<const N: usize>(scene: &Scene, time: f32, goals: [Goal; N]) -> Vec<Mat4> {
    sampled(scene, time, &[goals]).model(0).iter().map(to_mat4).collect()
}

fn joints(scene: &Scene, effector: usize, model: &[Mat4]) -> Vec<Vec3> {
    scene.rig().effectors()[effector].nodes().iter().map(|&node| model[node].w_axis.truncate()).collect()
}

fn end_of(scene: &Scene, effector: usize) -> usize {
    *scene.rig().effectors()[effector].nodes().last().unwrap()
}

/// Walking people who are built in different ways, each with its units per metre.
fn walkers() -> Vec<(Scene, f32)> {
    let at_ease =
        Posture::symmetric([("upperarm", Quat::from_rotation_z(-0.8)), ("forearm", Quat::from_rotation_y(-0.5))]);
    let builds = [
        Build::default(),
        Build { axes: Some(1), unit: 100.0, extras: vec!["twist", "roll", "spacer", "pelvis"], ..Build::default() },
        Build { axes: Some(2), legs: 0.6, arms: 1.3, rest: at_ease, ..Build::default() },
    ];
    let walker = |build: Build| {
        let person = build.person();
        (Scene::new(&person.rig, &[person.clip(Posture::walking)], &[]), build.unit)
    };
    builds.into_iter().map(walker).chain([(walking_mannequin(), 1.0)]).collect()
}

fn walking_mannequin() -> Scene {
    Scene::new(&mannequin::rig(), &[mannequin::walk()], &[])
}

#[track_caller]
fn assert_no_bone_is_stretched(scene: &Scene, before: &[Mat4], after: &[Mat4], allowed: f32) {
    for (index, node) in scene.rig().nodes().iter().enumerate().filter(|(_, node)| !node.name().starts_with("hips")) {
        let Some(parent) = node.parent() else { continue };
        let [was, is] = [before, after].map(|model| model[index].w_axis.distance(model[parent].w_axis));
        assert!((was - is).abs() < allowed, "{} was {was} long, and is {is}", node.name());
    }
}

#[test]
fn a_hand_reaches_a_point_in_range_and_stretches_towards_one_beyond() {
    let mut random = fastrand::Rng::with_seed(1);
    for (scene, unit) in walkers() {
        for hand in [LEFT_HAND, RIGHT_HAND].repeat(40) {
            let time = random.f32();
            let before = posed(&scene, time, [Goal::NONE]);
            let [shoulder, elbow, wrist] = joints(&scene, hand, &before)[..] else { panic!() };
            let length = shoulder.distance(elbow) + elbow.distance(wrist);
            let way = vec3(2.0 * random.f32() - 1.0, 2.0 * random.f32() - 1.0, random.f32()).normalize();
            let distance = length * (0.3 + random.f32());
            let after = posed(&scene, time, [Goal::reach(hand, (shoulder + way * distance).into())]);
            let miss = joints(&scene, hand, &after)[2].distance(shoulder + way * distance.min(length));
            assert!(miss < 1e-4 * unit, "it misses by {miss} at {distance} of {length}");
            assert_no_bone_is_stretched(&scene, &before, &after, 1e-5 * unit);
        }
    }
}

#[test]
fn a_straight_elbow_bends_backwards_and_a_straight_knee_forwards() {
    for rig in [mannequin::rig(), Build { axes: Some(3), ..Build::default() }.person().rig] {
        let scene = Scene::new(&rig, &[clip_of([])], &[]);
        let rest = posed(&scene, 0.0, [Goal::NONE]);
        for (limb, way) in [(LEFT_HAND, -1.0), (RIGHT_HAND, -1.0), (FEET[0], 1.0), (FEET[1], 1.0)] {
            let [start, middle, end] = joints(&scene, limb, &rest)[..] else { panic!() };
            let bent = posed(&scene, 0.0, [Goal::reach(limb, start.lerp(end, 0.7).into())]);
            assert!(way * (joints(&scene, limb, &bent)[1] - middle).z > 0.1, "limb {limb}");
        }
    }
}

#[test]
fn a_head_faces_a_point_as_far_as_its_cone_and_lets_go_of_one_behind() {
    for (scene, unit) in walkers() {
        let head = end_of(&scene, HEAD);
        let own_forward = to_mat4(&scene.rig().rest_model()[head]).inverse().transform_vector3(Vec3::Z);
        let facing = |model: &[Mat4]| model[head].transform_vector3(own_forward).normalize();
        let before = posed(&scene, 0.3, [Goal::NONE]);
        let at = |degrees: f32| {
            let way = Quat::from_rotation_y(degrees.to_radians()) * facing(&before);
            let point = before[head].w_axis.truncate() + 20.0 * unit * way;
            (posed(&scene, 0.3, [Goal::look(HEAD, point.into())]), point)
        };
        for degrees in [-70.0, -20.0, 0.0, 45.0] {
            let (after, point) = at(degrees);
            let way = (point - after[head].w_axis.truncate()).normalize();
            assert!(facing(&after).distance(way) < 1e-4, "at {degrees} degrees");
            assert_no_bone_is_stretched(&scene, &before, &after, 1e-5 * unit);
        }
        let turned = |degrees: f32| facing(&at(degrees).0).angle_between(facing(&before)).to_degrees();
        assert_close(&[turned(110.0), turned(180.0)], &[80.0, 0.0], 0.5);
    }
}

#[test]
fn an_aims_nodes_share_its_turn() {
    let rig = chain(3).with_aim("turret", &Aim::new([(0, 1.0), (1, 0.0), (2, 3.0)])).unwrap();
    let poses = sampled(&Scene::new(&rig, &[clip_of([])], &[]), 0.0, &[[Goal::look(0, [1.0, 3.0, 5.0])]]);
    let angles = Vec::from_iter(poses.local(0).iter().map(|local| 2.0 * local.rotation[1].asin()));
    assert_close(&angles, &[0.25, 0.0, 0.75].map(|share| share * 0.2f32.atan()), 2e-4);
}

#[test]
fn on_a_slope_ankles_keep_their_clearance_and_feet_tilt_with_it() {
    for (scene, unit) in walkers() {
        for (time, bearing) in (0..24).map(|step| (step as f32 / 24.0, step as f32)) {
            let tilt = Quat::from_axis_angle(Quat::from_rotation_y(bearing) * Vec3::X, 20f32.to_radians());
            let (point, normal) = (vec3(0.1, -0.05, 0.0) * unit, tilt * Vec3::Y);
            let (before, after) = (posed(&scene, time, [Goal::NONE]), posed(&scene, time, standing_on(point, normal)));
            for foot in FEET.map(|foot| end_of(&scene, foot)) {
                let [was, is] = [before[foot], after[foot]].map(|model| model.w_axis.truncate());
                let clearance = normal.dot(is - point) / normal.y;
                assert_close(&[is.x, clearance, is.z], &was.to_array(), 1e-4 * unit);
                let [was, is] = [before[foot], after[foot]].map(|model| model.to_scale_rotation_translation().1);
                assert!((tilt * was).dot(is).abs() > 1.0 - 1e-6);
            }
        }
    }
}

#[test]
fn a_foot_on_a_step_that_is_too_high_stays_as_high_as_it_can_go() {
    for (scene, unit) in walkers() {
        let on_step = |height: usize| [Goal::ground(FEET[0], [0.0, 0.01 * height as f32 * unit, 0.0], [0.0, 1.0, 0.0])];
        for time in [0.1, 0.35, 0.6, 0.85] {
            let poses = sampled(&scene, time, &Vec::from_iter((0..200).map(on_step)));
            let ankles =
                Vec::from_iter((0..200).map(|index| origin(&poses.model(index)[end_of(&scene, FEET[0])]) / unit));
            let rises = |pair: &[Vec3]| (-1e-4..0.0101).contains(&(pair[1].y - pair[0].y));
            assert!(ankles.windows(2).all(rises) && ankles[199].y > ankles[0].y + 0.2, "{ankles:?}");
        }
    }
}

#[test]
fn a_goal_that_is_met_or_weighs_nothing_changes_nothing() {
    let scene = walking_mannequin();
    let plain = sampled(&scene, 0.4, &[[Goal::NONE]]);
    let wrist = origin(&plain.model(0)[end_of(&scene, LEFT_HAND)]);
    let [left, right] = standing_on(Vec3::ZERO, Vec3::Y);
    let met = sampled(&scene, 0.4, &[[left, right, Goal::reach(LEFT_HAND, wrist.into())]]);
    assert_close(flat(met.model(0)), flat(plain.model(0)), 1e-5);

    let (point, nan) = ([1.0, 1.0, 1.0], [1.0, f32::NAN, 1.0]);
    let void = [
        Goal::look(HEAD, point).with_weight(0.0),
        Goal::reach(LEFT_HAND, point).with_weight(-1.0),
        Goal::reach(RIGHT_HAND, nan),
        Goal::ground(FEET[0], point, nan),
        Goal::ground(FEET[1], point, [1.0, 0.0, 0.0]),
    ];
    // Its neighbour's goals count, so all of the solver runs for both.
    let sound = [Goal::look(HEAD, point), Goal::reach(LEFT_HAND, point), Goal::NONE, left, Goal::reach(FEET[1], point)];
    let both = sampled(&scene, 0.4, &[void, sound]);
    assert_eq!(both.local(0), plain.local(0));
    assert_eq!(both.local(1), sampled(&scene, 0.4, &[sound]).local(0));
}

/// Follows a pose as a number goes from 0 to 1. Wherever it moves fastest, it looks closer, three times over. A motion that is
/// continuous then takes ever smaller steps, and a jump stays as large.
#[track_caller]
fn assert_never_jumps(scene: &Scene, what: &str, goal_at: impl Fn(f32) -> Goal) {
    const STEPS: usize = 40;
    const FOLLOWED: usize = 3;
    let largest_steps = |(start, length): (f32, f32)| {
        let at = |step: usize| start + length * step as f32 / STEPS as f32;
        let poses = sampled(scene, 0.3, &Vec::from_iter((0..=STEPS).map(|step| [goal_at(at(step))])));
        let size = |step: usize| {
            let pairs = flat(poses.model(step)).iter().zip(flat(poses.model(step + 1)));
            pairs.map(|(one, other)| (one - other).abs()).max_by(f32::total_cmp).unwrap()
        };
        Vec::from_iter((0..STEPS).map(|step| (size(step), (at(step), length / STEPS as f32))))
    };
    let mut steps = largest_steps((0.0, 1.0));
    assert!(steps.iter().any(|&(size, _)| size > 1e-3), "{what}: nothing moves");
    for followed in [STEPS, FOLLOWED, FOLLOWED] {
        steps.sort_by(|one, other| other.0.total_cmp(&one.0));
        steps = steps.into_iter().take(followed).flat_map(|(_, span)| largest_steps(span)).collect();
    }
    assert!(
        steps.iter().all(|&(size, _)| size < 0.01),
        "{what}: {:?}",
        steps.iter().max_by(|a, b| a.0.total_cmp(&b.0))
    );
}

#[test]
fn no_pose_jumps_as_a_target_or_a_weight_moves() {
    let scene = walking_mannequin();
    let plain = posed(&scene, 0.3, [Goal::NONE]);
    let circle = |axis: Vec3, start: Vec3, gone: f32| Quat::from_axis_angle(axis, gone * std::f32::consts::TAU) * start;
    for (effector, goal) in [(HEAD, Goal::look as fn(_, _) -> _), (LEFT_HAND, Goal::reach), (FEET[0], Goal::reach)] {
        let pivot = joints(&scene, effector, &plain)[if effector == HEAD { 2 } else { 0 }];
        let at = |offset: Vec3| goal(effector, (pivot + offset).into());
        // These pass through the pivot, straight behind it, and through the one direction in which each limb cannot point.
        for (axis, across) in [(Vec3::X, Vec3::Y), (Vec3::Y, Vec3::Z), (Vec3::Z, Vec3::X)] {
            assert_never_jumps(&scene, &format!("{effector} along {axis}"), |gone| at((2.4 * gone - 1.2) * axis));
            assert_never_jumps(&scene, &format!("{effector} round {axis}"), |gone| {
                at(circle(axis, 0.4 * across, gone))
            });
        }
        assert_never_jumps(&scene, &format!("{effector}'s weight"), |gone| at(vec3(0.2, 0.4, 0.2)).with_weight(gone));
    }
    let ground = |point: Vec3, normal: Vec3| Goal::ground(FEET[0], point.into(), normal.into());
    assert_never_jumps(&scene, "tilting ground", |gone| ground(Vec3::ZERO, circle(Vec3::X, Vec3::Y, gone)));
    assert_never_jumps(&scene, "rising ground", |gone| ground((4.0 * gone - 2.0) * Vec3::Y, Vec3::Y));
}

#[test]
#[should_panic = "a step: Some"]
fn the_search_for_jumps_finds_a_small_one() {
    let height = |gone: f32| 1.0 + 0.3 * gone + if gone > 0.61 { 0.02 } else { 0.0 };
    assert_never_jumps(&walking_mannequin(), "a step", |gone| Goal::reach(LEFT_HAND, [0.2, height(gone), 0.3]));
}

#[test]
fn a_goal_is_in_world_space_unless_it_says_otherwise_and_every_query_sees_it() {
    let scene = Scene::distant();
    let placement = Mat4::from_scale_rotation_translation(Vec3::splat(2.0), Quat::from_rotation_y(2.0), 30.0 * Vec3::X);
    let own = vec3(-0.3, 1.6, 0.3);
    let in_world = placement.transform_point3(own);
    let goals = [Goal::reach(RIGHT_HAND, in_world.into()), Goal::reach(RIGHT_HAND, own.into()).in_model_space()];
    let instances =
        [0, 1].map(|index| Instance::new(RIG, WALK, 0.2).with_goals(index..index + 1).with_level(3 * index));
    let placements = [from_mat4(placement); 2];
    let input = Input::new(&instances).with_goals(&goals).with_placements(&placements);
    let (poses, mut chosen) = (scene.sample(input, &[Output::Sockets, Output::Bounds]), [Matrix3x4::default(); 2]);
    cpu::Sampler::new(&scene.bank).node_transforms(input, &[end_of(&scene, RIGHT_HAND)], &mut chosen).unwrap();
    for (index, chosen) in chosen.iter().enumerate() {
        for hand in [&poses.sockets(index)[0], chosen] {
            assert_close(&origin(hand).to_array(), &in_world.to_array(), 1e-4);
        }
        assert!(holds(poses.bounds(index).unwrap(), in_world));
    }
}

#[test]
fn a_given_pose_is_blended_in_after_the_other_goals() {
    let scene = walking_mannequin();
    let given = sampled(&scene, 0.8, &[[Goal::NONE]]).local(0).to_vec();
    let poses = [&[Transform::IDENTITY; 2][..], &given].concat();
    let reach = Goal::reach(LEFT_HAND, [0.3, 1.5, 0.3]);
    let at = |weight: f32| {
        let (instances, goals) =
            ([Instance::new(RIG, CLIP, 0.1).with_goals(0..2)], [Goal::pose(2).with_weight(weight), reach]);
        scene.sample(Input::new(&instances).with_goals(&goals).with_poses(&poses), &[Output::Local]).local(0).to_vec()
    };
    let reaching = sampled(&scene, 0.1, &[[reach]]).local(0).to_vec();
    assert_eq!(at(0.0), reaching);
    for weight in [0.25, 1.0] {
        for ((from, to), actual) in reaching.iter().zip(&given).zip(at(weight)) {
            let expected = Quat::from_array(from.rotation)
                .as_dquat()
                .slerp(Quat::from_array(to.rotation).as_dquat(), weight.into());
            assert_same_rotation(&actual.rotation, expected.as_quat());
            assert_close(
                &actual.translation,
                &Vec3::from(from.translation).lerp(to.translation.into(), weight).to_array(),
                1e-6,
            );
        }
    }
}

#[test]
fn records_that_make_no_sense_are_refused_with_their_place() {
    let (scene, point) = (walking_mannequin(), [0.0, 1.0, 0.0]);
    let sample = |range, goal: Goal, given: &[Transform]| {
        let instances = [Instance::new(RIG, CLIP, 0.0), Instance::new(RIG, CLIP, 0.0).with_goals(range)];
        let (goals, mut poses) = ([goal; 10], Poses::new(scene.bank.slot_size(), &[Output::Local], 2).unwrap());
        cpu::Sampler::new(&scene.bank).sample(Input::new(&instances).with_goals(&goals).with_poses(given), &mut poses)
    };
    let place = &[Place::Instance(1)];
    assert_error(sample(0..1, Goal::look(5, point), &[]), ErrorKind::UnknownEffector, place);
    assert_says(
        assert_error(sample(0..1, Goal::look(LEFT_HAND, point), &[]), ErrorKind::WrongKind, place),
        &["left hand"],
    );
    assert_error(sample(0..1, Goal::reach(HEAD, point), &[]), ErrorKind::WrongKind, place);
    assert_error(sample(0..1, Goal::ground(LEFT_HAND, point, point), &[]), ErrorKind::WrongKind, place);
    let mut given = vec![Transform::IDENTITY; scene.rig().nodes().len()];
    sample(0..1, Goal::pose(0), &given).unwrap();
    let mut refused =
        vec![sample(0..10, Goal::NONE, &[]), sample(9..11, Goal::NONE, &[]), sample(0..1, Goal::pose(1), &given)];
    given[7].translation[1] = f32::NAN;
    refused.push(sample(0..1, Goal::pose(0), &given));
    for error in refused.into_iter().map(Result::unwrap_err) {
        assert!(error.places().contains(&place[0]), "{error}");
    }
}

#[test]
fn a_pass_of_the_users_writes_goals_with_the_exported_wgsl() {
    let Some(gpu) = gpu() else { return };
    let scene = walking_mannequin();
    let source = "
        @group(0) @binding(0) var<storage, read_write> instances: array<ThrongInstance>;
        @group(0) @binding(1) var<storage, read_write> goals: array<ThrongGoal>;
        @compute @workgroup_size(1) fn main() {
            instances[0].goals = throng_goals(1u, 4u);
            goals[1] = throng_look(0u, vec3f(2.0, 1.0, 3.0), 0.5);
            goals[2] = throng_reach(1u, vec3f(0.3, 1.2, 0.3), 1.0);
            goals[3] = throng_ground(3u, vec3f(0.0, 0.1, 0.0), vec3f(0.3, 1.0, 0.0), 0.75);
            // This does not suit its effector, and the second instance's range goes past the end.
            goals[4] = throng_look(2u, vec3f(1.0), 1.0);
            instances[1].goals = throng_goals(5000u, 9u);
        }";
    let plain = Instance::new(RIG, CLIP, 0.3);
    let (instances, goals) = (storage(gpu, &[plain; 2]), storage(gpu, &[Goal::NONE; 5]));
    run_shader(gpu, source, &[&instances, &goals], 1);
    let builder = gpu.sampler(&scene.bank).unwrap().job(2).output(Output::Palette);
    let mut job = builder.instance_buffer(instances.slice(..)).goal_buffer(goals.slice(..)).build().unwrap();
    job.set_count(2).unwrap();

    let written = [
        Goal::look(HEAD, [2.0, 1.0, 3.0]).with_weight(0.5),
        Goal::reach(LEFT_HAND, [0.3, 1.2, 0.3]),
        Goal::ground(FEET[0], [0.0, 0.1, 0.0], [0.3, 1.0, 0.0]).with_weight(0.75),
    ];
    let expected = scene.expected(Input::new(&[plain.with_goals(0..3), plain]).with_goals(&written));
    assert_close(flat(&frame(gpu, &job)), expected.numbers(Output::Palette), 1e-4);
}
