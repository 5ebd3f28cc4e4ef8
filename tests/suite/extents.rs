//! Boxes around whole clips.

use throng::glam::{Quat, Vec3};
use throng::*;

use crate::support::*;

/// The box around a clip's bounds at many times and every level.
fn sampled(scene: &Scene, clip: ClipId, from: f32, to: f32) -> Bounds {
    let at = |step: u16| {
        Instance::new(RIG, clip, from + (to - from) * f32::from(step / 4) / 2000.0).with_level(usize::from(step % 4))
    };
    let poses = scene.sample(&(0..8004).map(at).collect::<Vec<_>>(), &[Output::Bounds]);
    (0..poses.count()).filter_map(|index| poses.bounds(index)).reduce(Bounds::union).unwrap()
}

#[track_caller]
fn assert_fits(outer: Bounds, inner: Bounds, slack: f32) {
    assert!(holds(outer, inner.min) && holds(outer, inner.max), "{inner:?} is not in {outer:?}");
    assert_close(&[outer.min, outer.max].concat(), &[inner.min, inner.max].concat(), slack);
}

#[test]
fn a_clips_box_holds_every_moment_and_level_with_little_to_spare_and_a_rigs_holds_them_all() {
    let scene = Scene::distant();
    let whole = scene.bank.rig_bounds(RIG).unwrap();
    for clip in scene.bank.clips() {
        let own = scene.bank.clip_bounds(clip).unwrap();
        assert_fits(own, sampled(&scene, clip, -0.1, scene.bank.clip(clip).unwrap().duration() + 0.1), 0.02);
        assert_eq!(whole.union(own), whole);
    }
    assert_error(scene.bank.clip_bounds(clip(9)), ErrorKind::UnknownClip, &[]);
    assert_error(scene.bank.rig_bounds(RigId::from_raw(1)), ErrorKind::UnknownRig, &[]);
}

#[test]
fn what_happens_only_between_keys_or_for_an_instant_is_in_the_box() {
    let track = |target, kind, interpolation, times: &[f32], values: &[f32]| {
        clip_of([Track::new(target, kind, interpolation, times, values).unwrap()])
    };
    let (position, none) = (|| Target::Translation("n1".into()), [0.0; 3]);
    let clips = [
        // An arc that bulges far past both of its keys.
        clip_of([turns("n0", &[0.0, 1.0], &[-1.5, 1.5].map(Quat::from_rotation_z))]),
        track(
            position(),
            Kind::Vec3,
            Interpolation::Cubic,
            &[0.0, 1.0],
            [none, none, [30.0, 0.0, 0.0], none, none, none].as_flattened(),
        ),
        // The first of two keys at one time is only ever approached.
        clip_of([moves("n1", &[0.0, 0.5, 0.5, 1.0], &[none, [0.0, 0.0, 7.0], none, none])]),
        track(
            Target::Scale("n0".into()),
            Kind::Vec3,
            Interpolation::Step,
            &[0.0, 0.5, 0.6],
            [[1.0; 3], [3.0; 3], [1.0; 3]].as_flattened(),
        ),
        track(
            Target::Rotation("n0".into()),
            Kind::Quaternion,
            Interpolation::Cubic,
            &[0.0, 1.0],
            [[0.0; 4], [0.0, 0.0, 0.0, 1.0], [3.0, 0.0, 0.0, 0.0], [0.0; 4], [0.0, 0.0, 0.0, 1.0], [0.0; 4]]
                .as_flattened(),
        ),
        Clip::new("rest"),
    ];
    let scene = Scene::new(&chain(4), &clips, &[]);
    for clip in scene.bank.clips() {
        assert_fits(scene.bank.clip_bounds(clip).unwrap(), sampled(&scene, clip, -0.5, 1.5), 0.1);
    }
    let blink = clip_of([moves("n1", &[0.0, 0.5, 0.500_001, 0.500_002], &[none, none, [50.0, 0.0, 0.0], none])]);
    assert!(Scene::new(&chain(2), &[blink], &[]).bank.clip_bounds(CLIP).unwrap().max[0] >= 50.0);
}

#[test]
fn a_transformed_box_holds_its_corners() {
    let placement = Transform::new([3.0, -1.0, 2.0], Quat::from_rotation_y(0.7).into(), [1.0, -2.0, 0.5]);
    let own = Bounds::new([-1.0, 0.0, 2.0], [0.5, 2.0, 3.0]);
    let corner = |number: usize| Vec3::from([0, 1, 2].map(|axis| [own.min, own.max][number >> axis & 1][axis]));
    let corners = (0..8).map(|number| placement.to_mat4().transform_point3(corner(number)).into());
    let (expected, moved) =
        (corners.map(|at| Bounds::new(at, at)).reduce(Bounds::union).unwrap(), own.transformed(&placement.to_matrix()));
    assert_close(&[moved.min, moved.max].concat(), &[expected.min, expected.max].concat(), 1e-6);
}

#[test]
fn a_box_is_as_tight_far_from_the_origin_and_one_that_overflows_is_an_error() {
    let far = clip_of([moves("n0", &[0.0, 1.0], &[[100.0, 0.0, 0.0], [102.0, 0.0, 0.0]])]);
    let scene = Scene::new(&chain(2), &[far], &[]);
    assert_fits(scene.bank.clip_bounds(CLIP).unwrap(), sampled(&scene, CLIP, 0.0, 1.0), 0.01);
    let vast =
        |index: usize| Node::new("", index.checked_sub(1), Transform::new([1.0; 3], Quat::IDENTITY.into(), [1e30; 3]));
    assert_error(
        Scene::new(&Rig::new((0..4).map(vast)).unwrap(), &[], &[]).bank.rig_bounds(RIG),
        ErrorKind::Limit,
        &[Place::Rig(0)],
    );
}
