//! The search, and the rules of a track on every back end.

use throng::Interpolation::{Cubic, Linear, Step};
use throng::glam::{Mat4, Quat, Vec3};
use throng::*;

use crate::support::*;

/// Asserts a property track's values, unpacked and on every back end.
#[track_caller]
fn assert_values(track: &Track, expected: &[(f32, &[f32])]) {
    let scene = Scene::new(&chain(1), &[clip_of([track.clone()])], &[]);
    for &(time, value) in expected {
        assert_close(&value_at(track, time), value, 2e-7);
        scene
            .everywhere(Instance::new(RIG, CLIP, time), &[])
            .iter()
            .for_each(|poses| assert_close(poses.properties(0), value, 2e-7));
    }
}

fn rotation_at(track: Track, time: f32) -> impl Iterator<Item = [f32; 4]> {
    let unpacked = value_at(&track, time).try_into().unwrap();
    let all = Scene::new(&chain(1), &[clip_of([track])], &[]).everywhere(Instance::new(RIG, CLIP, time), &[]);
    all.into_iter().map(|poses| poses.local(0)[0].rotation).chain([unpacked])
}

#[test]
fn first_after_is_the_index_of_the_first_greater_element() {
    let mut random = fastrand::Rng::with_seed(1);
    let pool = [-3.0, -1e-40, -0.0, 0.0, 1e-45, 1e-40, 0.5, 1.0, 7.0];
    for _ in 0..2000 {
        let mut times: Vec<f32> = (0..random.usize(..9)).map(|_| pool[random.usize(..pool.len())]).collect();
        times.sort_by(|a, b| a.partial_cmp(b).unwrap());
        for t in pool.into_iter().chain([f32::INFINITY, f32::NEG_INFINITY]) {
            assert_eq!(
                first_after(&times, t),
                times.iter().position(|&time| time > t).unwrap_or(times.len()),
                "{times:?} at {t}"
            );
        }
    }
    assert_eq!([f32::NAN.copysign(1.0), f32::NAN.copysign(-1.0)].map(|t| first_after(&[0.0, 1.0], t)), [2, 0]);
}

#[test]
fn the_ends_hold_and_a_key_gives_its_own_value() {
    let track = number("x", Linear, &[1.0, 2.0, 4.0], &[0.1, 0.7, 0.3]);
    assert_values(
        &track,
        &[(-1e30, &[0.1]), (1.0, &[0.1]), (1.5, &[0.4]), (2.0, &[0.7]), (3.0, &[0.5]), (4.0, &[0.3]), (9.0, &[0.3])],
    );
}

#[test]
fn a_step_holds_until_the_next_key() {
    assert_values(&number("x", Step, &[0.0, 1.0], &[3.0, 5.0]), &[(1f32.next_down(), &[3.0]), (1.0, &[5.0])]);
}

#[test]
fn of_keys_that_share_a_time_the_first_ends_an_interval_and_the_last_starts_one() {
    let track = number("x", Linear, &[0.0, 1.0, 1.0, 1.0, 2.0], &[0.0, 1.0, 9.0, -1.0, 0.0]);
    assert_values(&track, &[(0.5, &[0.5]), (1.0, &[-1.0]), (1.5, &[-0.5])]);
}

#[test]
fn an_interval_under_two_to_the_minus_100_is_a_step() {
    let least = 2f32.powi(-100);
    assert_values(&number("x", Linear, &[0.0, least.next_down()], &[0.0, 1.0]), &[(least / 2.0, &[0.0])]);
    assert_values(&number("x", Linear, &[0.0, least], &[0.0, 1.0]), &[(least / 2.0, &[0.5])]);
}

#[test]
fn cubic_tangents_are_multiplied_by_the_interval() {
    // 0.5 × 0 + 0.125 × 2 × 3 + 0.5 × 1 - 0.125 × 2 × 1
    assert_values(
        &number("x", Cubic, &[0.0, 2.0], &[9.0, 0.0, 3.0, 1.0, 1.0, 9.0]),
        &[(1.0, &[1.0]), (-1.0, &[0.0]), (5.0, &[1.0])],
    );
}

#[test]
fn every_kind_is_sampled_number_by_number() {
    for kind in [Kind::Number, Kind::Vec2, Kind::Vec3, Kind::Vec4, Kind::Weights(9)] {
        let scaled = |factor: f32| (1..=kind.width()).map(move |number| number as f32 * factor).collect::<Vec<_>>();
        let track =
            Track::new(Target::property("x"), kind, Linear, [0.0, 1.0], [scaled(0.0), scaled(1.0)].concat()).unwrap();
        assert_values(&track, &[(0.25, &scaled(0.25))]);
    }
}

#[test]
fn linear_rotation_is_true_slerp_by_the_shortest_arc_of_normalised_keys() {
    let track = turns(0, &[0.0, 1.0], &[Quat::IDENTITY * 3.0, Quat::from_rotation_z(170f32.to_radians()) * -0.5]);
    rotation_at(track, 0.25)
        .for_each(|rotation| assert_same_rotation(&rotation, Quat::from_rotation_z(42.5f32.to_radians())));
}

#[test]
fn cubic_rotation_keys_keep_their_sign_and_length_and_the_result_is_normalised() {
    let keys = [[0.0; 4], [0.0, 0.0, 0.0, 2.0], [0.0; 4], [0.0; 4], [0.0, 0.0, 1.0, -1.0], [0.0; 4]];
    let track =
        Track::new(Target::Rotation(0.into()), Kind::Quaternion, Cubic, [0.0, 1.0], keys.as_flattened()).unwrap();
    rotation_at(track, 0.5)
        .for_each(|rotation| assert_same_rotation(&rotation, Quat::from_xyzw(0.0, 0.0, 1.0, 1.0).normalize()));
}

#[test]
fn a_track_reports_its_keys_and_its_duration_is_the_last_keys_unless_given() {
    let track = number("x", Linear, &[0.5, 1.0, 3.0], &[0.0, 1.0, 2.0]);
    assert_eq!((track.key_count(), track.times()[0], track.duration()), (3, 0.5, 3.0));
    assert_eq!(track.default_value(), &DefaultValue::FirstKey);
    let longer = track.with_duration(5.0).unwrap();
    assert_eq!((longer.duration(), value_at(&longer, 4.0)), (5.0, vec![2.0]));
}

#[test]
fn bad_keys_are_refused_by_number() {
    let make = |kind, times: &[f32], values: &[f32]| Track::new(Target::property("x"), kind, Linear, times, values);
    assert_error(make(Kind::Number, &[], &[]), ErrorKind::Empty, &[]);
    assert_error(make(Kind::Number, &[0.0, 1.0], &[0.0, f32::NAN]), ErrorKind::NotFinite, &[Place::Key(1)]);
    assert_error(make(Kind::Number, &[0.0, f32::INFINITY], &[0.0, 0.0]), ErrorKind::NotFinite, &[Place::Key(1)]);
    assert_error(make(Kind::Number, &[1.0, 0.5], &[0.0, 0.0]), ErrorKind::KeyOrder, &[Place::Key(1)]);
    assert_error(make(Kind::Number, &[2e30], &[0.0]), ErrorKind::Limit, &[Place::Key(0)]);
    assert_error(make(Kind::Vec3, &[0.0], &[0.0]), ErrorKind::CountMismatch, &[]);
    assert_error(make(Kind::Quaternion, &[0.0], &[0.0; 4]), ErrorKind::ZeroLength, &[Place::Key(0)]);
    assert_error(
        Track::new(Target::Rotation(0.into()), Kind::Vec4, Linear, [0.0], [1.0; 4]),
        ErrorKind::WrongKind,
        &[],
    );
}

#[test]
fn built_in_targets_have_two_spellings_and_anything_else_is_a_property() {
    let on = |component, property| Target::new(Some("n".into()), component, property);
    assert_eq!(on("Transform", "LocalPosition"), Target::Translation("n".into()));
    assert_eq!(on("", "LocalRotation"), on("", "rotation"));
    assert_eq!(on("", "LocalScale"), Target::Scale("n".into()));
    assert_eq!(on("Mesh", "weights"), Target::Weights("n".into()));
    assert!(matches!(
        [on("Light", "scale"), Target::new(None, "", "scale")],
        [Target::Property { .. }, Target::Property { .. }]
    ));
}

#[test]
fn a_matrix_is_decomposed_with_any_mirroring_on_x() {
    for scale in [Vec3::new(1.0, -2.0, 3.0), Vec3::new(0.0, 2.0, 3.0), Vec3::new(0.0, 0.0, 3.0), Vec3::ZERO] {
        let matrix = Mat4::from_scale_rotation_translation(scale, Quat::from_rotation_x(1.0), Vec3::ONE);
        let transform = Transform::from_columns(&matrix.to_cols_array_2d());
        assert_close(&transform.scale, &[if scale.y < 0.0 { -1.0 } else { 0.0 }, scale.y.abs(), scale.z], 1e-6);
        assert_close(flat(&[transform.to_matrix()]), flat(&[from_mat4(matrix)]), 1e-6);
    }
}

#[test]
fn every_ancestor_counts_and_shear_survives() {
    let (stretch, turn) =
        (Transform::new([1.0, 0.0, 0.0], Quat::IDENTITY.into(), [2.0, 1.0, 1.0]), Quat::from_rotation_z(0.7));
    let nodes = [
        Node::new("joint", Some(1), Transform::new([0.0, 1.0, 0.0], (turn * 2.0).into(), [1.0; 3])),
        Node::new("other", None, stretch),
    ];
    let rig = Rig::new(nodes).unwrap().with_skin(Skin::new([0])).unwrap();
    let expected = to_mat4(&stretch.to_matrix()) * Mat4::from_rotation_translation(turn, Vec3::Y);
    for poses in Scene::new(&rig, &[], &[]).everywhere(Instance::rest(RIG), &[]) {
        assert_close(flat(poses.palette(0)), flat(&[from_mat4(expected)]), 1e-6);
    }
}

#[test]
fn a_rig_refuses_cycles_missing_parents_and_too_many_nodes() {
    let node = |parent| Node::new("n", parent, Transform::IDENTITY);
    assert_error(Rig::new([node(Some(1)), node(Some(2)), node(Some(1))]), ErrorKind::Cycle, &[]);
    assert_error(Rig::new([node(Some(5))]), ErrorKind::UnknownNode, &[Place::Node(0)]);
    assert_error(Rig::new(std::iter::repeat(node(None))), ErrorKind::Limit, &[]);
    assert_error(chain(1).with_skin(Skin::new([3])), ErrorKind::UnknownNode, &[Place::Skin(0), Place::Joint(0)]);
}
