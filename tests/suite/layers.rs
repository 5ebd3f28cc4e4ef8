//! The table of layer modes, worked by hand, on every back end.

use throng::glam::Quat;
use throng::*;

use crate::support::*;

/// Clip 0 moves and turns node 0 and sets a weight and two properties. Clip 1 has no tracks.
fn scene(prepare: impl Fn(Clip, &Rig) -> Clip) -> Scene {
    let nodes = [
        Node::new("n0", None, Transform::from_translation([1.0, 0.0, 0.0])).with_weights([0.5]),
        Node::new("n1", Some(0), Transform::IDENTITY),
    ];
    let rig = Rig::new(nodes).unwrap();
    let spin =
        turns(0, &[0.0, 1.0], &[Quat::from_rotation_x(0.4), Quat::from_rotation_x(0.4) * Quat::from_rotation_z(2.0)]);
    let tracks = [
        moves(0, &[0.0, 1.0], &[[2.0, 0.0, 0.0], [10.0, 0.0, 0.0]]),
        Track::new(Target::Weights(0.into()), Kind::Weights(1), Interpolation::Linear, [0.0, 1.0], [0.0, 1.0]).unwrap(),
        number("glow", Interpolation::Linear, &[0.0, 1.0], &[0.0, 4.0]),
        Track::new(Target::property("aim"), Kind::Quaternion, Interpolation::Linear, spin.times(), spin.values())
            .unwrap(),
        spin,
    ];
    let mask = Mask::empty(&rig).with_node(&rig, "n1", 1.0).unwrap().with_node(&rig, "n0", 0.25).unwrap();
    Scene::new(&rig, &[prepare(clip_of(tracks), &rig), Clip::new("empty")], &[mask])
}

fn plain() -> Scene {
    scene(|clip, _| clip)
}

/// Asserts the first node's X, its morph weight and the glow.
#[track_caller]
fn assert_numbers(scene: &Scene, base: Instance, layers: &[Layer], expected: [f32; 3]) {
    for poses in scene.everywhere(base, layers) {
        assert_close(&[poses.local(0)[0].translation[0], poses.weights(0)[0], poses.properties(0)[0]], &expected, 1e-6);
    }
}

#[test]
fn an_override_moves_towards_its_sample_and_its_weight_is_clamped() {
    for (weight, expected) in [(0.5, [5.5, 0.75, 2.0]), (-1.0, [1.0, 0.5, 0.0]), (3.0, [10.0, 1.0, 4.0])] {
        assert_numbers(&plain(), Instance::rest(RIG), &[Layer::blend(CLIP, 1.0, weight)], expected);
    }
}

#[test]
fn a_missing_channel_overrides_towards_rest_and_adds_nothing() {
    assert_numbers(&plain(), Instance::new(RIG, CLIP, 1.0), &[Layer::blend(clip(1), 0.0, 0.5)], [5.5, 0.75, 2.0]);
    assert_numbers(&plain(), Instance::new(RIG, CLIP, 1.0), &[Layer::additive(clip(1), 0.0, 1.0)], [10.0, 1.0, 4.0]);
}

#[test]
fn adding_measures_from_the_first_key_the_rest_pose_or_another_clip() {
    let add = [Layer::additive(CLIP, 1.0, 0.5)];
    assert_numbers(&plain(), Instance::rest(RIG), &add, [5.0, 1.0, 2.0]);
    assert_numbers(&scene(|clip, _| clip.with_defaults_from_rest()), Instance::rest(RIG), &add, [5.5, 0.75, 2.0]);
    let from_halfway = scene(|clip, rig| clip.clone().with_defaults_from(rig, &clip, 0.5).unwrap());
    assert_numbers(&from_halfway, Instance::rest(RIG), &add, [3.0, 0.75, 1.0]);
}

#[test]
fn rotations_and_quaternion_properties_slerp_and_add_on_the_right() {
    let (base, tilt) = (Instance::new(RIG, CLIP, 0.0), Quat::from_rotation_x(0.4));
    for layer in [Layer::blend(CLIP, 1.0, 0.25), Layer::additive(CLIP, 1.0, 0.25)] {
        for poses in plain().everywhere(base, &[layer]) {
            assert_same_rotation(&poses.local(0)[0].rotation, tilt * Quat::from_rotation_z(0.5));
            assert_same_rotation(&poses.properties(0)[1..], tilt * Quat::from_rotation_z(0.5));
        }
    }
}

#[test]
fn a_mask_multiplies_the_weight_before_it_is_clamped() {
    assert_numbers(&plain(), Instance::rest(RIG), &[Layer::blend(CLIP, 1.0, 2.0).with_mask(MASK)], [5.5, 0.75, 0.0]);
}

#[test]
fn layers_apply_in_order() {
    let (blend, add) = (Layer::blend(CLIP, 0.0, 0.5), Layer::additive(CLIP, 1.0, 1.0));
    assert_numbers(&plain(), Instance::rest(RIG), &[blend, add], [9.5, 1.25, 4.0]);
    assert_numbers(&plain(), Instance::rest(RIG), &[add, blend], [5.5, 0.75, 2.0]);
}

#[test]
fn a_mask_is_built_from_subtrees_and_nodes() {
    let rig = chain(3);
    let mask = Mask::subtree(&rig, "n1").unwrap();
    assert_eq!((mask.weights(), mask.unattached()), (&[0.0, 1.0, 1.0][..], 0.0));
    let mask =
        mask.with_node(&rig, 0, 0.5).unwrap().with_subtree(&rig, "n2", 0.0).unwrap().with_unattached(1.0).unwrap();
    assert_eq!((mask.weights(), mask.unattached()), (&[0.5, 1.0, 0.0][..], 1.0));
    assert_error(mask.with_node(&rig, 0, f32::NAN), ErrorKind::OutOfRange, &[]);
}

#[test]
fn checked_calls_refuse_bad_records() {
    let mut builder = plain().bank.extend();
    let other = builder.add_rig(&chain(1)).unwrap();
    let bank = builder.build().unwrap();
    let fine = Layer::blend(CLIP, 0.0, 1.0);
    let cases: [(Instance, &[Layer], ErrorKind); 7] = [
        (Instance::new(RIG, CLIP, f32::INFINITY), &[], ErrorKind::NotFinite),
        (Instance::new(RIG, clip(9), 0.0), &[], ErrorKind::UnknownClip),
        (Instance::new(other, CLIP, 0.0), &[], ErrorKind::WrongRig),
        (Instance::rest(RIG).with_layers(0..9), &[fine; 9], ErrorKind::TooManyLayers),
        (Instance::rest(RIG).with_layers(0..2), &[fine], ErrorKind::OutOfRange),
        (Instance::rest(RIG).with_layers(0..1), &[Layer::blend(CLIP, 0.0, f32::NAN)], ErrorKind::NotFinite),
        (Instance::rest(RIG).with_layers(0..1), &[fine.with_mask(MaskId::from_raw(4))], ErrorKind::UnknownMask),
    ];
    for (instance, layers, kind) in cases {
        let (instances, mut poses) =
            ([Instance::VACANT, instance], Poses::new(bank.slot_size(), &[Output::Local], 2).unwrap());
        let input = Input::new(&instances).with_layers(layers);
        assert_error(cpu::Sampler::new(&bank).sample(input, &mut poses), kind, &[Place::Instance(1)]);
        if let Some(gpu) = gpu() {
            assert_error(gpu.sample(&bank, input, &mut poses), kind, &[Place::Instance(1)]);
        }
    }
}
