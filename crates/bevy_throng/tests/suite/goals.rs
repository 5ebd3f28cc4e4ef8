//! Looking, reaching, planting feet and ragdolls.

use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use bevy_throng::prelude::*;

use crate::stage::{SECOND, Stage, skips_gpu};
use crate::studio::{Engine, Mode, Role, Studio, difference, keep};

const MILLIMETRE: f32 = 1e-3;

fn somewhere() -> Transform {
    Transform::from_xyz(3.0, 0.0, -2.0).with_rotation(Quat::from_rotation_y(0.7)).with_scale(Vec3::splat(1.2))
}

fn in_world(stage: &mut Stage, member: Entity, node: &'static str) -> Transform {
    stage.get::<Transform>(member) * stage.node(member, node)
}

fn two_models(stage: &mut Stage) -> [Handle<CrowdModel>; 2] {
    stage.write("other.crowd.json", r#"{"version": 2, "model": "mannequin.glb"}"#);
    ["mannequin.glb", "other.crowd.json"].map(|name| stage.load(name))
}

#[test]
fn a_hand_and_its_socket_follow_an_entity_and_fade_back_when_it_goes() {
    let mut stage = Stage::new();
    let model = stage.load("mannequin.glb");
    let handle = stage.world().spawn(somewhere() * Transform::from_xyz(-0.2, 1.3, 0.35)).id();
    let [member, twin] = [(); 2].map(|()| stage.spawn(&model, (Animator::play("idle"), somewhere())));
    stage.world().entity_mut(member).insert(Reach::new("right hand", handle));
    let sword = stage.world().spawn((Socket::new("hand.r"), ChildOf(member))).id();
    stage.frames(2);
    assert!(
        in_world(&mut stage, member, "hand.r").translation.distance(stage.get::<Transform>(handle).translation) > 0.3
    );
    stage.frames(SECOND / 2);
    for _ in 0..5 {
        stage.world().get_mut::<Transform>(handle).unwrap().translation.y += 0.04;
        stage.world().get_mut::<Transform>(member).unwrap().translation.x += 0.01;
        stage.frames(1);
        let [sword, handle] = [sword, handle].map(|entity| stage.get::<GlobalTransform>(entity).translation());
        assert!(sword.distance(handle) < MILLIMETRE, "{sword} is not at {handle}");
    }

    stage.world().despawn(handle);
    let apart =
        |stage: &mut Stage| stage.node(member, "hand.r").translation.distance(stage.node(twin, "hand.r").translation);
    stage.frames(3);
    assert!(apart(&mut stage) > 0.3);
    stage.frames(SECOND / 2);
    assert_eq!(apart(&mut stage), 0.0);
}

#[test]
fn a_head_glides_to_each_new_target_and_keeps_it_through_a_change_of_model() {
    let mut stage = Stage::new();
    let [model, other] = two_models(&mut stage);
    let [left, right] = [2.0, -2.0].map(|x| somewhere().transform_point(vec3(x, 1.8, 2.0)));
    let member = stage.spawn(&model, (Animator::play("idle"), somewhere(), LookAt::new(left)));
    let miss = |stage: &mut Stage, point: Vec3| {
        let head = in_world(stage, member, "head");
        head.back().angle_between(point - head.translation)
    };
    stage.frames(SECOND / 2);
    assert!(miss(&mut stage, left) < 1e-3);
    stage.world().get_mut::<LookAt>(member).unwrap().target = right.into();
    stage.frames(5);
    assert!(miss(&mut stage, left) > 0.3 && miss(&mut stage, right) > 0.3);
    stage.frames(SECOND / 2);
    stage.world().entity_mut(member).insert(CrowdMember(other));
    stage.frames(1);
    assert!(miss(&mut stage, right) < 1e-3);
}

#[test]
fn walking_feet_keep_their_clearance_over_a_terrain_or_a_plane() {
    let height = |at: Vec2| 0.3 * (at.x - 3.0) + 0.1 * (2.0 * at.y + 4.0).sin();
    let mut stage = Stage::new();
    stage.world().insert_resource(Terrain::from_heights(height));
    let model = stage.load("mannequin.glb");
    let [on_hills, on_plane, twin] =
        [(); 3].map(|()| stage.spawn(&model, (Animator::play("walk"), PlayInPlace, somewhere())));
    let mut feet = PlantFeet::default();
    stage.world().entity_mut(on_hills).insert(feet.clone());
    feet.set_plane(somewhere().translation, vec3(0.0, 1.0, 0.3));
    stage.world().entity_mut(on_plane).insert(feet);
    stage.frames(SECOND / 2);
    for foot in ["foot.l", "foot.r"].repeat(SECOND / 2) {
        stage.frames(1);
        let [hills, plane, flat] =
            [on_hills, on_plane, twin].map(|member| in_world(&mut stage, member, foot).translation);
        assert!(
            (hills.y - height(hills.xz()) - flat.y).abs() < MILLIMETRE,
            "{hills} over the hills, and {flat} on the flat"
        );
        assert!(
            (plane.y + 0.3 * (plane.z + 2.0) - flat.y).abs() < MILLIMETRE,
            "{plane} over the plane, and {flat} on the flat"
        );
    }
}

#[test]
fn a_ragdoll_takes_over_without_a_jump_and_is_hit_wherever_it_flies() {
    let mut stage = Stage::new();
    let model = stage.load("mannequin.glb");
    let member = stage.spawn(&model, (Animator::play("run"), PlayInPlace, somewhere()));
    stage.frames(7);
    stage.animator(member).set_paused(true);
    stage.frames(1);
    let before = in_world(&mut stage, member, "hand.l").translation;
    let body = stage.world().spawn(Transform::from_xyz(1.0, 2.0, 3.0).with_rotation(Quat::from_rotation_z(1.0))).id();
    stage.world().entity_mut(member).insert(Ragdoll::new([("hips", body)]));
    for _ in 0..SECOND / 2 {
        stage.frames(1);
        assert!(in_world(&mut stage, member, "hand.l").translation.distance(before) < MILLIMETRE);
    }

    stage.world().get_mut::<Transform>(body).unwrap().translation.x += 20.0;
    stage.frames(1);
    assert!(in_world(&mut stage, member, "hand.l").translation.distance(before + 20.0 * Vec3::X) < MILLIMETRE);
    let ray = Ray3d::new(in_world(&mut stage, member, "chest").translation + Vec3::Z, Dir3::NEG_Z);
    assert_eq!(
        stage.world().run_system_once(move |crowd: CrowdRayCast| crowd.cast_ray(ray, &default()).len()).unwrap(),
        1
    );
    stage.world().entity_mut(member).remove::<Ragdoll>();
    stage.frames(SECOND / 2);
    assert!(in_world(&mut stage, member, "hand.l").translation.distance(before) < MILLIMETRE);
}

#[test]
fn a_ragdoll_keeps_its_pose_through_a_change_of_model_and_a_second_fall() {
    let mut stage = Stage::new();
    let [model, other] = two_models(&mut stage);
    let member = stage.spawn(&model, Animator::play("idle"));
    let body = stage.world().spawn(Transform::IDENTITY).id();
    stage.world().entity_mut(member).insert(Ragdoll::new([("hips", body)]));
    stage.frames(SECOND / 2);
    let start = stage.node(member, "hips").translation;
    stage.world().get_mut::<Transform>(body).unwrap().translation.x = 2.0;
    stage.world().entity_mut(member).insert(CrowdMember(other));
    stage.frames(1);
    assert!(stage.node(member, "hips").translation.distance(start + 2.0 * Vec3::X) < MILLIMETRE);

    stage.world().entity_mut(member).remove::<Ragdoll>();
    stage.frames(SECOND / 8);
    let rising = stage.node(member, "hips").translation;
    stage.world().entity_mut(member).insert(Ragdoll::new([("hips", body)]));
    // The fade takes one more step before it is caught.
    for _ in 0..SECOND / 2 {
        stage.frames(1);
        let x = stage.node(member, "hips").translation.x;
        assert!(rising.x > 1.0 && (x - 1.0).abs() < MILLIMETRE, "it was at {rising}, and is at {x}");
    }
}

#[test]
fn a_hand_keeps_hold_of_a_weapon_that_the_other_swings() {
    let mut stage = Stage::new();
    let model = stage.load("mannequin.glb");
    let member = stage.spawn(&model, (Animator::play("run"), PlayInPlace));
    let weapon = stage.world().spawn((Socket::new("lowerarm.r"), ChildOf(member))).id();
    let grip = stage.world().spawn((Transform::from_xyz(0.3, 0.0, 0.0), ChildOf(weapon))).id();
    stage.world().entity_mut(member).insert(Reach::new("left hand", grip));
    stage.frames(SECOND / 2);
    for _ in 0..20 {
        stage.frames(1);
        let miss = stage.node(member, "hand.l").translation.distance(stage.get::<GlobalTransform>(grip).translation());
        assert!(miss < MILLIMETRE, "{miss}");
    }
}

#[test]
fn a_goal_that_is_not_finite_is_let_go() {
    let mut stage = Stage::new();
    let model = stage.load("mannequin.glb");
    let [member, twin] = [(); 2].map(|()| stage.spawn(&model, Animator::play("idle")));
    stage.world().entity_mut(member).insert(LookAt::new(vec3(3.0, 1.0, 1.0)));
    stage.frames(SECOND / 2);
    stage.world().get_mut::<LookAt>(member).unwrap().target = Vec3::NAN.into();
    stage.frames(SECOND / 2);
    stage.expect_message(&["mannequin.glb", "not finite"]);
    assert_eq!(stage.node(member, "head"), stage.node(twin, "head"));
}

#[test]
fn a_goal_that_cannot_be_had_is_logged_once() {
    let mut stage = Stage::new();
    let (person, worm) = (stage.load("mannequin.glb"), stage.load("worm.glb"));
    stage.spawn(&person, Reach::new("rihgt hand", Vec3::ONE));
    stage.frames(3);
    stage.expect_message(&["mannequin.glb", "rihgt hand", "right hand"]);
    stage.spawn(&person, PlantFeet::default());
    stage.frames(3);
    stage.expect_message(&["PlantFeet", "Terrain"]);
    stage.spawn(&worm, LookAt::new(Vec3::ONE));
    stage.frames(3);
    stage.expect_message(&["worm.glb", "LookAt", "effectors"]);
}

#[test]
fn the_picture_shows_a_goal_that_comes_late_and_a_ragdoll_far_from_its_member() {
    if skips_gpu() {
        return;
    }
    let mut studio = Studio::new(Mode::Forward);
    studio.rehearse(Engine::Throng, &["mannequin.glb"]);
    let large = Transform::from_scale(Vec3::splat(2.0));
    let member = studio.enter(Engine::Throng, Role("mannequin.glb", 0, 0.0), large);
    studio.stage.animator(member).set_paused(true);
    let plain = studio.photograph();
    let goals = (Reach::new("left hand", vec3(1.0, 3.8, 0.3)), LookAt::new(vec3(3.0, 5.0, 2.0)));
    studio.stage.world().entity_mut(member).insert(goals);
    studio.stage.frames(SECOND / 2);
    let reaching = studio.photograph();
    keep("reaching", &reaching);
    assert!(difference(&plain, &reaching) > 300);

    // The member leaves the picture, and its body stays.
    let body = studio.stage.world().spawn(Transform::IDENTITY).id();
    studio.stage.world().entity_mut(member).insert(Ragdoll::new([("root", body)]));
    studio.stage.frames(SECOND / 2);
    studio.stage.world().get_mut::<Transform>(member).unwrap().translation.x += 60.0;
    studio.stage.frames(2);
    assert!(difference(&reaching, &studio.photograph()) < 20);
}
