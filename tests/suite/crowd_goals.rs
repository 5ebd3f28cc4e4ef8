//! A crowd's goals and given poses: their fades, saving them, and their way to the GPU.

use std::time::Duration;

use throng::glam::camera::rh::proj::directx::perspective;
use throng::glam::{Mat4, Vec3, vec3};
use throng::playback::*;
use throng::wgpu_31::{CrowdSampler, Headless, Views};
use throng::*;

use crate::goals::{FEET, HEAD, LEFT_HAND, RIGHT_HAND, origin, standing_on};
use crate::saving::sealed;
use crate::support::*;

/// Written by version 1 of the format, from [`with_every_goal`]. It must never be changed.
const KEPT: &[u8] = include_bytes!("../compatibility/goals.crowd");

const HERE: Matrix3x4 = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

fn second() -> Fade {
    Fade::linear(Duration::from_secs(1))
}

fn walkers<const N: usize>(bank: &Bank) -> (Crowd, [InstanceId; N]) {
    let mut crowd = Crowd::new(bank, N).unwrap();
    let ids = [(); N].map(|()| crowd.spawn(RIG, WALK).unwrap());
    (crowd, ids)
}

fn goals(crowd: &Crowd, id: InstanceId) -> Vec<Goal> {
    crowd.goals(id).unwrap().collect()
}

/// The rest pose, so far along X.
fn thrown(rig: &Rig, x: f32) -> Vec<Transform> {
    let mut locals = Vec::from_iter(rig.nodes().iter().map(Node::rest));
    locals[0].translation[0] = x;
    locals
}

/// Changes one goal or the given pose in any way.
fn meddle(crowd: &mut Crowd, id: InstanceId, random: &mut fastrand::Rng) {
    let length = Duration::from_millis(random.u64(..600));
    let fade = [Fade::NONE, Fade::linear(length), Fade::smooth(length)][random.usize(..3)];
    let (point, effector) = ([random.f32(), 0.5 + random.f32(), 0.3 + random.f32()], random.usize(..5));
    let goal = match effector {
        HEAD => Goal::look(HEAD, point),
        LEFT_HAND | RIGHT_HAND => Goal::reach(effector, point),
        _ => Goal::ground(effector, [0.0, 0.1 + 0.1 * point[0], 0.0], [0.1 * point[2], 1.0, 0.0]),
    };
    let changed = match random.u8(..9) {
        0 => crowd.set_pose(id, &thrown(&mannequin::rig(), point[0]), fade),
        1 | 2 => crowd.remove_pose(id, fade),
        3 | 4 => crowd.remove_goal(id, effector, fade),
        5 => crowd.set_goal(id, goal.in_model_space(), fade),
        _ => crowd.set_goal(id, goal.with_weight(1.5 * random.f32()), fade),
    };
    changed.unwrap();
}

#[test]
fn a_goal_fades_in_glides_and_fades_out_even_if_it_is_set_in_every_frame() {
    let (mut crowd, [id]) = walkers(&Scene::mannequin().bank);
    crowd.set_paused(id, true).unwrap();
    let at = |x: f32| Goal::look(HEAD, [x, 0.0, 0.0]);
    let mut after_four_frames = |goal: Option<Goal>, fade: Fade| {
        for _ in 0..4 {
            match goal {
                Some(goal) => crowd.set_goal(id, goal, fade).unwrap(),
                None => crowd.remove_goal(id, HEAD, fade).unwrap(),
            }
            crowd.skip(seconds(0.125)).unwrap();
        }
        goals(&crowd, id)
    };
    assert_eq!(after_four_frames(Some(at(2.0)), second()), [at(2.0).with_weight(0.5)]);
    assert_eq!(after_four_frames(Some(at(4.0)), second()), [at(3.0)]);
    assert_eq!(after_four_frames(Some(at(8.0)), Fade::NONE), [at(8.0)]);
    assert_eq!(after_four_frames(None, second()), [at(8.0).with_weight(0.5)]);
    assert_eq!(after_four_frames(None, second()), []);
    // One that had gone starts at its new point.
    assert_eq!(after_four_frames(Some(at(-1.0)), second()), [at(-1.0).with_weight(0.5)]);

    crowd.despawn(id).unwrap();
    let next = crowd.spawn(RIG, WALK).unwrap();
    assert_eq!((next.slot(), goals(&crowd, next)), (id.slot(), vec![]));
}

#[test]
fn a_leg_goes_from_standing_to_reaching_and_a_goal_changes_its_space_without_a_jump() {
    let scene = Scene::mannequin();
    let placement = from_mat4(Mat4::from_translation(0.2 * Vec3::X));
    let reach = Goal::reach(FEET[0], [0.1, 0.5, 0.5]);
    let changes = [(standing_on(0.2 * Vec3::Y, Vec3::Y)[0], reach), (reach, reach.in_model_space())];
    for (first, next) in changes {
        let (mut crowd, [id]) = walkers(&scene.bank);
        crowd.set_paused(id, true).and(crowd.set_goal(id, first, Fade::NONE)).unwrap();
        let foot = scene.rig().find("foot.l").unwrap();
        let ankle = |crowd: &Crowd| origin(&crowd.placed_node_transform(id, foot, &placement).unwrap());
        let mut last = ankle(&crowd);
        for frame in 0..=100 {
            crowd.set_goal(id, next, second()).and(crowd.skip(seconds(0.01))).unwrap();
            let step = std::mem::replace(&mut last, ankle(&crowd)).distance(last);
            assert!(step < 0.03, "{step} in frame {frame}");
        }
        assert_eq!(goals(&crowd, id), [next]);
    }
}

#[test]
fn goals_that_make_no_sense_are_refused_and_change_nothing() {
    use ErrorKind::*;
    let (mut crowd, [first, id]) = walkers(&Scene::mannequin().bank);
    let (point, place) = ([0.0, 1.0, 1.0], &[Place::Instance(1)]);
    let refused = [
        (Goal::look(7, point), UnknownEffector),
        (Goal::look(LEFT_HAND, point), WrongKind),
        (Goal::pose(0), WrongKind),
        (Goal::NONE, WrongKind),
        (Goal::reach(LEFT_HAND, [f32::INFINITY; 3]), NotFinite),
        (Goal::look(HEAD, point).with_weight(f32::NAN), NotFinite),
        (Goal::ground(FEET[0], point, [0.0; 3]), ZeroLength),
    ];
    for (goal, kind) in refused {
        assert_error(crowd.set_goals(&[(first, Goal::look(HEAD, point)), (id, goal)], second()), kind, place);
    }
    assert_error(crowd.remove_goal(id, 7, second()), UnknownEffector, place);
    assert_error(crowd.set_pose(id, &[Transform::IDENTITY], second()), CountMismatch, place);
    assert_error(crowd.set_pose(id, &thrown(&mannequin::rig(), f32::NAN), second()), NotFinite, place);
    assert_eq!((goals(&crowd, first), goals(&crowd, id), crowd.given_pose(id).unwrap()), (vec![], vec![], None));

    crowd.set_goal(id, Goal::look(HEAD, point), Fade::NONE).unwrap();
    assert_says(crowd.node_transform(id, 0).unwrap_err(), &["placed_node_transform"]);
}

#[test]
fn a_ragdoll_takes_over_without_a_jump_and_rays_follow_it_anywhere() {
    let scene = Scene::mannequin();
    let ((mut crowd, [id]), head) = (walkers(&scene.bank), scene.rig().find("head").unwrap());
    crowd.set_goal(id, Goal::look(HEAD, [3.0, 1.0, 1.0]), Fade::NONE).and(crowd.skip(seconds(0.3))).unwrap();
    let head_now = |crowd: &Crowd| crowd.placed_node_transform(id, head, &HERE).unwrap();
    let (before, mut locals) = (head_now(&crowd), crowd.local_pose(id, &HERE).unwrap());
    crowd.set_pose(id, &locals, Fade::NONE).and(crowd.skip(seconds(0.3))).unwrap();
    assert_close(flat(&[head_now(&crowd)]), flat(&[before]), 1e-5);
    let travels = |crowd: &mut Crowd| {
        crowd.advance(seconds(0.125), |_| {}).and(crowd.root_motion(id)).unwrap() != Transform::IDENTITY
    };
    assert!(!travels(&mut crowd));

    locals[0].translation[0] += 40.0;
    crowd.set_pose(id, &locals, Fade::NONE).unwrap();
    let mut caster = RayCaster::new(&scene.bank).unwrap();
    let mut hits_at = |crowd: &Crowd, x: f32| {
        caster.cast(crowd, &[HERE], Ray::new([x, 1.2, -5.0], [0.0, 0.0, 1.0])).unwrap().is_some()
    };
    assert!(hits_at(&crowd, 40.0) && !hits_at(&crowd, 0.0));
    crowd.remove_pose(id, second()).and(crowd.skip(seconds(0.5))).unwrap();
    assert!(hits_at(&crowd, 20.0) && crowd.given_pose(id).unwrap() == Some((&locals, 0.5)));
    crowd.skip(seconds(0.5)).unwrap();
    assert!(hits_at(&crowd, 0.0) && crowd.given_pose(id).unwrap().is_none() && travels(&mut crowd));
}

/// A barrel of 10 units along Z, which can turn to point along X.
fn turret() -> (Crowd, InstanceId) {
    let rig = chain(1)
        .with_skin(Skin::new([0]))
        .unwrap()
        .with_boxes([(0, Bounds::new([-0.1; 3], [0.1, 0.1, 10.0]))])
        .unwrap();
    let rig = rig.with_aim("barrel", &Aim::new([(0, 1.0)]).with_cone(1.6)).unwrap();
    let mut crowd = Crowd::new(&Scene::new(&rig, &[clip_of([])], &[]).bank, 1).unwrap();
    let id = crowd.spawn(RIG, CLIP).unwrap();
    (crowd, id)
}

#[test]
fn a_ray_meets_a_barrel_that_has_turned_out_of_its_clips_box() {
    let (mut crowd, id) = turret();
    let (mut caster, ray) = (RayCaster::new(crowd.bank()).unwrap(), Ray::new([9.9, 1.0, -5.0], [0.0, 0.0, 1.0]));
    assert!(caster.cast(&crowd, &[HERE], ray).unwrap().is_none());
    crowd.set_goal(id, Goal::look(0, [50.0, 1.0, 0.0]), Fade::NONE).unwrap();
    assert_close(&[caster.cast(&crowd, &[HERE], ray).unwrap().unwrap().distance], &[4.9], 1e-3);
}

#[test]
fn a_gaze_turns_evenly_between_a_far_point_and_a_near_one() {
    let (mut crowd, id) = turret();
    let bearing = |crowd: &Crowd| to_mat4(&crowd.node_transform(id, 0).unwrap()).z_axis.x.asin().to_degrees();
    let [far, near] = [[0.0, 1.0, 1000.0], [2.0, 1.0, 1.0]].map(|point| Goal::look(0, point).in_model_space());
    crowd.set_goal(id, far, Fade::NONE).unwrap();
    for goal in [near, far] {
        crowd.set_goal(id, goal, second()).unwrap();
        for _ in 0..10 {
            let before = bearing(&crowd);
            crowd.skip(seconds(0.1)).unwrap();
            let turned = (bearing(&crowd) - before).abs();
            assert!((4.0..8.0).contains(&turned), "{turned}");
        }
    }
}

#[test]
fn goals_are_saved_in_the_middle_of_any_fade_with_a_crowd_or_with_one_instance() {
    let (bank, mut random) = (Scene::mannequin().bank, fastrand::Rng::with_seed(1));
    let (mut crowd, ids) = walkers::<3>(&bank);
    let mut reader = SnapshotReader::new(&bank);
    for frame in 0..500 {
        let id = ids[random.usize(..ids.len())];
        meddle(&mut crowd, id, &mut random);
        crowd.skip(seconds(random.f64() / 20.0)).unwrap();
        let mut loaded = Crowd::from_bytes(&bank, &crowd.to_bytes().unwrap()).unwrap();
        let (mut other, [its]) = walkers(&bank);
        let snapshot = reader.read(&crowd.snapshot(id).unwrap().to_bytes().unwrap()).unwrap();
        other.skip(seconds(1.0 + random.f64())).and(other.restore(its, &snapshot)).unwrap();

        let step = seconds(random.f64() / 10.0);
        [&mut crowd, &mut loaded, &mut other].into_iter().for_each(|crowd| crowd.skip(step).unwrap());
        assert!(loaded.to_bytes().unwrap() == crowd.to_bytes().unwrap(), "frame {frame}");
        for (copy, its) in [(&loaded, id), (&other, its)] {
            assert_eq!(goals(copy, its), goals(&crowd, id), "frame {frame}");
            assert_eq!(copy.given_pose(its).unwrap(), crowd.given_pose(id).unwrap(), "frame {frame}");
        }
    }
}

fn stick() -> Bank {
    let rig = chain(5).with_aim("eye", &Aim::new([(4, 1.0)])).unwrap();
    let rig = rig.with_limb("leg", &Limb::leg([1, 2, 3]).with_pole([0.0, 0.0, 1.0])).unwrap();
    Scene::new(&rig, &[clip_of([moves(0, &[0.0, 1.0], &[[0.0; 3], [1.0; 3]])])], &[]).bank
}

/// Half a second into fades of every kind.
fn with_every_goal(bank: &Bank) -> (Crowd, [InstanceId; 3]) {
    let mut crowd = Crowd::new(bank, 3).unwrap();
    let ids @ [first, _, last] = [(); 3].map(|()| crowd.spawn(RIG, CLIP).unwrap());
    crowd.set_goal(first, Goal::ground(1, [0.0; 3], [0.0, 1.0, 0.0]), Fade::NONE).unwrap();
    crowd.set_goal(first, Goal::ground(1, [2.0; 3], [0.5, 1.0, 0.0]), second()).unwrap();
    crowd.set_goal(first, Goal::look(0, [1.0, 2.0, 3.0]).in_model_space().with_weight(0.5), second()).unwrap();
    crowd.set_goal(last, Goal::reach(1, [4.0; 3]), Fade::smooth(seconds(1.0))).unwrap();
    crowd.set_pose(last, &thrown(&chain(5), 6.0), second()).and(crowd.skip(seconds(0.5))).unwrap();
    (crowd, ids)
}

#[test]
fn the_kept_crowd_with_goals_still_opens_and_plays_on() {
    let (made, [first, middle, last]) = with_every_goal(&stick());
    assert!(made.to_bytes().unwrap() == KEPT);
    let mut crowd = Crowd::from_bytes(&stick(), KEPT).unwrap();
    crowd.skip(seconds(0.25)).unwrap();
    let look = Goal::look(0, [1.0, 2.0, 3.0]).in_model_space().with_weight(0.375);
    assert_eq!(goals(&crowd, first), [look, Goal::ground(1, [1.5; 3], [0.375, 1.0, 0.0])]);
    assert_eq!(
        (goals(&crowd, middle), goals(&crowd, last)),
        (vec![], vec![Goal::reach(1, [4.0; 3]).with_weight(0.84375)])
    );
    assert_eq!(crowd.given_pose(last).unwrap(), Some((&thrown(&chain(5), 6.0)[..], 0.75)));
}

#[test]
fn saved_goals_with_any_byte_changed_are_refused_or_can_be_sampled() {
    let (bank, mut opened) = (stick(), 0);
    for (index, flip) in (24..KEPT.len()).flat_map(|index| [1, 0x7f, 0x80].map(|flip| (index, flip))) {
        let mut bytes = KEPT.to_vec();
        bytes[index] ^= flip;
        let Ok(mut crowd) = Crowd::from_bytes(&bank, &sealed(&bytes[24..])) else { continue };
        _ = crowd.skip(seconds(0.1));
        crowd.instances().for_each(|id| drop(crowd.local_pose(id, &HERE).unwrap()));
        opened += 1;
    }
    assert!(opened > 100, "{opened}");
}

#[test]
fn saved_goals_go_by_their_effectors_names() {
    let bank_with = |rig: &Rig| Scene::new(rig, &[clip_of([moves(0, &[0.0, 1.0], &[[0.0; 3], [1.0; 3]])])], &[]).bank;
    let legged = chain(5).with_limb("leg", &Limb::leg([1, 2, 3]).with_pole([0.0, 0.0, 1.0])).unwrap();
    let error = assert_error(Crowd::from_bytes(&bank_with(&legged), KEPT), ErrorKind::UnknownEffector, &[]);
    assert_says(error, &["eye"]);
    let reordered = bank_with(&legged.with_aim("eye", &Aim::new([(4, 1.0)])).unwrap());
    let crowd = Crowd::from_bytes(&reordered, KEPT).unwrap();
    let first = goals(&crowd, crowd.instances().next().unwrap());
    assert_eq!((first[0].normal().is_some(), first[1].effector(), first[1].point()), (true, Some(1), [1.0, 2.0, 3.0]));
}

#[test]
fn goals_allocate_nothing_once_warm() {
    let bank = Scene::mannequin().bank;
    let (mut crowd, ids) = walkers::<40>(&bank);
    let (mut sampler, mut records) = (cpu::Sampler::new(&bank), Records::new());
    let mut poses = Poses::new(bank.slot_size(), &[Output::Palette], ids.len()).unwrap();
    let locals = thrown(&mannequin::rig(), 1.0);
    let mut frame = |x: f32| {
        for id in ids {
            crowd.set_goal(id, Goal::look(HEAD, [x, 1.0, 2.0]), second()).unwrap();
            crowd.set_goals(&standing_on(Vec3::ZERO, vec3(x, 9.0, 0.0)).map(|goal| (id, goal)), Fade::NONE).unwrap();
        }
        crowd.set_pose(ids[0], &locals, second()).and(crowd.advance(seconds(0.1), |_| {})).unwrap();
        sampler.sample(crowd.records(&mut records), &mut poses).unwrap();
    };
    frame(0.0);
    assert_eq!(allocation_counter::measure(|| frame(1.0)).count_total, 0);
}

/// Records a frame, and says whether bind groups went stale.
fn record(gpu: &Headless, sampler: &mut CrowdSampler, crowd: &mut Crowd) -> bool {
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let is_stale = sampler.record(crowd, &mut encoder).unwrap();
    gpu.queue().submit([encoder.finish()]);
    is_stale
}

fn palettes(gpu: &Headless, sampler: &CrowdSampler, output: Output) -> Vec<Matrix3x4> {
    sampler.batches().flat_map(|batch| gpu.read(batch.output(output).unwrap()).unwrap()).collect()
}

#[test]
fn a_crowd_sampler_follows_goals_and_poses_as_they_come_and_go_with_no_set_up() {
    let Some(gpu) = gpu() else { return };
    let (scene, mut random) = (Scene::mannequin(), fastrand::Rng::with_seed(2));
    let (mut crowd, mut ids) = walkers::<6>(&scene.bank);
    let outputs = [Output::Palette, Output::PreviousPalette];
    let mut sampler = CrowdSampler::new(gpu.device(), gpu.queue(), &crowd, &outputs).unwrap();
    let placements = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5].map(|turn| from_mat4(Mat4::from_rotation_y(turn)));
    let (mut records, mut last, mut stale_frames) = (Records::new(), Vec::new(), 0);
    for frame in 0..200 {
        let chosen = random.usize(..ids.len());
        match frame % 40 {
            0 | 1 => {}
            20 => ids[chosen] = crowd.despawn(ids[chosen]).and_then(|()| crowd.spawn(RIG, RUN)).unwrap(),
            30 => crowd = Crowd::from_bytes(&scene.bank, &crowd.to_bytes().unwrap()).unwrap(),
            _ => meddle(&mut crowd, ids[chosen], &mut random),
        }
        crowd.advance(seconds(random.f64() / 10.0), |_| {}).unwrap();
        sampler.placements_mut(&crowd).copy_from_slice(&placements);
        stale_frames += usize::from(record(gpu, &mut sampler, &mut crowd));

        let expected = scene.sample(crowd.records(&mut records).with_placements(&placements), &[Output::Palette]);
        let [now, previous] = outputs.map(|output| palettes(gpu, &sampler, output));
        assert_close(flat(&now), expected.numbers(Output::Palette), 2e-3);
        assert!(matches!(frame % 40, 0 | 20 | 30) || previous == last, "frame {frame}");
        last = now;
    }
    assert!(stale_frames < 12, "{stale_frames}");
}

#[test]
fn a_terrain_pass_changes_the_ground_of_a_crowds_goals() {
    let Some(gpu) = gpu() else { return };
    let scene = Scene::mannequin();
    let (mut crowd, ids) = walkers::<3>(&scene.bank);
    crowd.reserve_goals(0);
    let mut sampler = CrowdSampler::new(gpu.device(), gpu.queue(), &crowd, &[Output::Palette]).unwrap();
    record(gpu, &mut sampler, &mut crowd);
    let stand = |crowd: &mut Crowd, rise: f32| {
        for id in ids {
            let goals = standing_on(rise * id.slot() as f32 * Vec3::Y, vec3(rise, 1.0, 0.0));
            crowd.set_goals(&goals.map(|goal| (id, goal)), Fade::NONE).unwrap();
        }
    };
    stand(&mut crowd, 0.0);
    assert!(!record(gpu, &mut sampler, &mut crowd), "room was reserved");

    let source = "
        @group(0) @binding(0) var<storage, read_write> goals: array<ThrongGoal>;
        @compute @workgroup_size(2) fn main(@builtin(workgroup_id) slot: vec3u, @builtin(local_invocation_index) foot: u32) {
            let index = throng_goal_index(slot.x, 3u + foot);
            goals[index].point = vec3f(0.0, 0.125 * f32(slot.x), 0.0);
            goals[index].normal = vec3f(0.125, 1.0, 0.0);
        }";
    run_shader(gpu, source, &[sampler.goals().unwrap().buffer()], 3);
    record(gpu, &mut sampler, &mut crowd);
    stand(&mut crowd, 0.125);
    let expected = scene.sample(crowd.records(&mut Records::new()), &[Output::Palette]);
    assert_close(flat(&palettes(gpu, &sampler, Output::Palette)), expected.numbers(Output::Palette), 1e-3);
}

#[test]
fn culling_allows_for_goals_and_spares_an_instance_with_a_given_pose() {
    let Some(gpu) = gpu() else { return };
    let (mut crowd, id) = turret();
    let describe = |job: wgpu_31::JobBuilder| job.output(Output::Palette);
    let mut sampler = CrowdSampler::with_culling(gpu.device(), gpu.queue(), &crowd, describe).unwrap();
    sampler.set_drawable(RIG, &Drawable::new(2.0).with_mesh([(); 5].map(|()| 0..3), 0)).unwrap();
    sampler.set_views(&Views::new(perspective(0.01, 1.0, 0.1, 100.0).to_cols_array_2d(), 500.0)).unwrap();
    let mut is_seen_from = |crowd: &mut Crowd, x: f32| {
        sampler.place(crowd, id, from_mat4(Mat4::from_translation(vec3(x, -1.0, -30.0)))).unwrap();
        record(gpu, &mut sampler, crowd);
        gpu.read::<u32>(sampler.visible_count().unwrap()).unwrap() == [1]
    };
    assert!(!is_seen_from(&mut crowd, -9.9));
    crowd.set_goal(id, Goal::look(0, [50.0, 1.0, 0.0]).in_model_space(), Fade::NONE).unwrap();
    assert!(is_seen_from(&mut crowd, -9.9) && !is_seen_from(&mut crowd, -50.0));
    crowd.set_pose(id, &thrown(&chain(1), 50.0), Fade::NONE).unwrap();
    assert!(is_seen_from(&mut crowd, -50.0));
    crowd.remove_pose(id, second()).and(crowd.remove_pose(id, Fade::NONE)).unwrap();
    assert!(!is_seen_from(&mut crowd, -50.0));
}
