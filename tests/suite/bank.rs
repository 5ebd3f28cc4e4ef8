//! Packing, folding, properties and growth.

use throng::Interpolation::Linear;
use throng::glam::Quat;
use throng::*;

use crate::support::*;

fn constant(name: &str, value: f32) -> Clip {
    clip_of([number(name, Linear, &[0.0], &[value])])
}

#[test]
fn a_property_takes_its_slot_kind_and_rest_from_its_declaration_or_else_its_first_track() {
    let rig = chain(1).with_property(Target::property("declared"), Kind::Number, &[7.0]).unwrap();
    let scene = Scene::new(&rig, &[constant("found", 1.0), constant("found", 2.0), constant("declared", 3.0)], &[]);
    for (base, expected) in [
        (Instance::rest(RIG), [7.0, 1.0]),
        (Instance::new(RIG, clip(1), 0.0), [7.0, 2.0]),
        (Instance::new(RIG, clip(2), 0.0), [3.0, 1.0]),
    ] {
        scene.everywhere(base, &[]).iter().for_each(|poses| assert_eq!(poses.properties(0), expected));
    }
}

#[test]
fn a_property_is_identified_by_node_component_and_name() {
    let targets = [
        Target::property("x"),
        Target::new(Some(0.into()), "", "x"),
        Target::new(Some("n0".into()), "", "x"),
        Target::new(Some(0.into()), "Light", "x"),
    ];
    let clip = clip_of(targets.map(|target| Track::new(target, Kind::Number, Linear, [0.0], [0.0]).unwrap()));
    assert_eq!(Scene::new(&chain(1), &[clip], &[]).bank.rig(RIG).unwrap().properties().len(), 3);
}

#[test]
fn a_clash_of_kinds_is_an_error_that_leaves_the_builder_as_it_was() {
    let bank = Scene::new(&chain(1), &[constant("x", 1.0)], &[]).bank;
    let mut builder = bank.extend();
    let clash =
        constant("new", 0.0)
            .with_tracks([Track::new(Target::property("x"), Kind::Vec2, Linear, [0.0], [0.0; 2]).unwrap()]);
    assert_says(
        assert_error(builder.add_clip(RIG, &clash), ErrorKind::WrongKind, &[Place::Clip("test".into())]),
        &["track 1", "vec2", "number"],
    );
    let after = builder.build().unwrap();
    assert_eq!((after.size_in_bytes(), after.slot_size()), (bank.size_in_bytes(), bank.slot_size()));
}

#[test]
fn extending_keeps_every_id_and_slot() {
    let first = Scene::new(&chain(2), &[constant("a", 1.0)], &[]).bank;
    let mut builder = first.extend();
    assert_eq!(builder.add_rig(&chain(3)).unwrap(), RigId::from_raw(1));
    assert_eq!(builder.add_clip(RIG, &constant("b", 2.0)).unwrap(), clip(1));
    let second = builder.build().unwrap();
    let mut poses = Poses::new(second.slot_size(), &[Output::Properties], 1).unwrap();
    cpu::Sampler::new(&second).sample(&[Instance::new(RIG, CLIP, 0.0)], &mut poses).unwrap();
    assert_eq!((poses.properties(0), first.clips().len()), (&[1.0, 2.0][..], 1));
}

fn size(rig: &Rig, clip: &Clip, fold_constants: bool) -> usize {
    let mut options = BankOptions::default();
    options.fold_constants = fold_constants;
    let mut builder = BankBuilder::new(options);
    builder.add_rig(rig).and_then(|rig| builder.add_clip(rig, clip)).unwrap();
    builder.build().unwrap().size_in_bytes()
}

fn noisy(node: usize, about: f32) -> Track {
    let times: Vec<_> = (0..100u8).map(f32::from).collect();
    moves(node, &times, &times.iter().map(|time| [about + 3e-7 * (time % 2.0), 0.0, 0.0]).collect::<Vec<_>>())
}

#[test]
fn exporters_noise_is_folded_unless_that_is_turned_off() {
    let clip = clip_of([noisy(1, 0.5)]);
    assert!(size(&chain(2), &clip, true) + 100 * 16 < size(&chain(2), &clip, false));
}

#[test]
fn a_tiny_motion_under_a_large_scale_is_not_noise() {
    let giant = Node::new("giant", None, Transform::new([0.0, 1.0, 0.0], Quat::IDENTITY.into(), [1e6; 3]));
    let rig = Rig::new([giant, Node::new("speck", Some(0), Transform::IDENTITY)]).unwrap();
    for poses in Scene::new(&rig, &[clip_of([noisy(1, 0.0)])], &[]).everywhere(Instance::new(RIG, CLIP, 1.0), &[]) {
        assert_close(&[poses.model(0)[1][0][3]], &[0.3], 1e-6);
    }
}

#[test]
fn a_folded_track_is_still_present_and_keeps_its_default_value() {
    let at_rest =
        moves(0, &[0.0, 1.0], &[[0.0, 1.0, 0.0]; 2]).with_default_value(DefaultValue::Given(vec![0.0; 3])).unwrap();
    for poses in Scene::new(&chain(1), &[clip_of([at_rest])], &[])
        .everywhere(Instance::rest(RIG), &[Layer::additive(CLIP, 0.5, 1.0)])
    {
        assert_eq!(poses.local(0)[0].translation, [0.0, 2.0, 0.0]);
    }
}

#[test]
fn tracks_with_equal_times_share_one_array_of_them() {
    let track = |node: usize, shift: f32| {
        let times: Vec<_> = (0..100u8).map(|key| f32::from(key) + shift).collect();
        moves(node, &times, &times.iter().map(|&time| [time; 3]).collect::<Vec<_>>())
    };
    let [shared, apart] = [0.0, 0.5].map(|shift| size(&chain(2), &clip_of([track(0, 0.0), track(1, shift)]), true));
    assert!(shared + 100 * 4 < apart);
}

#[test]
fn a_bank_refuses_to_pass_its_size_limit() {
    let mut options = BankOptions::default();
    options.max_bytes = 20_000;
    let mut builder = BankBuilder::new(options);
    let rig = builder.add_rig(&mannequin::rig()).unwrap();
    assert_says(
        assert_error(builder.add_clip(rig, &mannequin::idle()), ErrorKind::Limit, &[Place::Clip("idle".into())]),
        &["limit is 20000"],
    );
    assert_eq!(builder.build().unwrap().clips().len(), 0);
}

#[test]
fn a_bank_can_be_shared_between_threads() {
    let bank = Scene::mannequin().bank;
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| bank.clips().len()).join().unwrap()), 4);
}

#[test]
fn a_clip_is_found_by_its_rig_and_name() {
    let mut builder = Scene::mannequin().bank.extend();
    let other = builder.add_rig(&chain(1)).unwrap();
    let (other_walk, bank) = (builder.add_clip(other, &Clip::new("walk")).unwrap(), builder.build().unwrap());
    assert_eq!([RIG, other].map(|rig| bank.find_clip(rig, "walk").unwrap()), [WALK, other_walk]);
    assert_says(assert_error(bank.find_clip(other, "run"), ErrorKind::UnknownClip, &[]), &["\"run\"", "rig 1"]);
}

#[test]
fn a_rigs_rest_model_is_what_an_instance_at_rest_gets() {
    let expected = Scene::mannequin().expected(&[Instance::rest(RIG)]);
    assert_close(flat(&mannequin::rig().rest_model()), flat(expected.model(0)), 1e-6);
}

#[test]
fn a_clip_of_one_track_on_the_largest_rig_is_small_and_moves_only_its_node() {
    let rig = Rig::new((0..Rig::MAX_NODES).map(|index| Node::new(format!("n{index}"), None, Transform::IDENTITY)));
    let (rig, nodes) = (rig.unwrap(), [0, 63, 64, 2000, Rig::MAX_NODES - 1]);
    let clips = nodes.map(|node| clip_of([moves(node, &[0.0, 1.0], &[[0.0; 3], [4.0, 0.0, 0.0]])]));
    let scene = Scene::new(&rig, &clips.map(|clip| clip.with_in_place(InPlace::None)), &[]);
    assert!(scene.bank.size_in_bytes() - Scene::new(&rig, &[], &[]).bank.size_in_bytes() < nodes.len() * 3000);

    // Each instance plays one clip, and adds the next.
    let clip = |index: usize| ClipId::from_raw((index % nodes.len()) as u32);
    let layers = Vec::from_iter((0..nodes.len()).map(|index| Layer::additive(clip(index + 1), 0.5, 1.0)));
    let instance = |index: usize| Instance::new(RIG, clip(index), 0.25).with_layers(index..index + 1);
    let instances = Vec::from_iter((0..nodes.len()).map(instance));
    let poses = scene.sample(Input::new(&instances).with_layers(&layers), &[Output::Local]);
    for index in 0..nodes.len() {
        let mut expected = vec![0.0; Rig::MAX_NODES];
        (expected[nodes[index]], expected[nodes[(index + 1) % nodes.len()]]) = (1.0, 2.0);
        assert_eq!(Vec::from_iter(poses.local(index).iter().map(|local| local.translation[0])), expected);
    }
}
