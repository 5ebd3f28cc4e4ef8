//! Any clip on any character, with nothing asked for: the choice between binding and retargeting, and what each gives.

use throng::glam::{Quat, Vec3};
use throng::*;

use crate::people::*;
use crate::retargeting::pose;
use crate::support::*;

fn position(rig: &Rig, clip: &Clip, time: f32, node: usize) -> Vec3 {
    pose(rig, clip, time)[node].w_axis.truncate()
}

/// A pose that a character might be modelled in.
fn modelled(random: &mut fastrand::Rng) -> Posture {
    let elbow = if random.bool() { 0.0 } else { 0.4 + 0.5 * random.f32() };
    let curl = -0.8 * random.f32();
    Posture::symmetric([
        ("upperarm", Quat::from_rotation_z(-1.2 * random.f32())),
        ("forearm", Quat::from_rotation_y(-elbow)),
        ("hand", Quat::from_rotation_x(-1.5 * random.f32()) * Quat::from_rotation_z(random.f32() - 0.5)),
        ("index1", Quat::from_rotation_z(curl)),
        ("index2", Quat::from_rotation_z(curl)),
        ("pinky1", Quat::from_rotation_z(curl)),
    ])
}

/// With whether anything shows the pose that it was modelled in.
fn any_build(random: &mut fastrand::Rng, is_character: bool) -> (Build, bool) {
    let (at_ease, has_skin, is_in_stride) = (modelled(random), is_character || random.bool(), random.bool());
    let z_up = Quat::from_rotation_x(90f32.to_radians());
    let build = Build {
        name: [dotted, prefixed][random.usize(..2)],
        legs: 0.5 + random.f32(),
        trunk: 0.7 + 0.6 * random.f32(),
        arms: 0.7 + 0.6 * random.f32(),
        unit: [1.0, 100.0, 39.37][random.usize(..3)],
        turn: [Quat::IDENTITY, z_up, Quat::from_rotation_y(180f32.to_radians())][random.usize(..3)],
        axes: Some(random.u64(..)),
        extras: ["twist", "roll", "palm", "spacer", "pelvis"].into_iter().filter(|_| random.bool()).collect(),
        rest: if is_in_stride {
            Posture::walking(0.2 + 0.1 * random.f32() + f32::from(!is_character))
        } else {
            at_ease.clone()
        },
        bound: has_skin.then_some(at_ease),
        ..Build::default()
    };
    (build, has_skin || !is_in_stride)
}

#[test]
fn a_known_motion_is_recovered_across_random_people() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let ((source, shows_neutral_pose), (target, _)) = (any_build(&mut random, false), any_build(&mut random, true));
        let (clip, degrees) = (source.person().clip(Posture::walking), if shows_neutral_pose { 1.0 } else { 10.0 });
        target.person().assert_plays(&clip, Posture::walking, degrees, &format!("seed {seed}"));
    }
}

#[test]
fn skeletons_of_every_make_take_a_clip_and_give_one() {
    let usual = Build { name: prefixed, axes: Some(1), ..Build::default() };
    let flat = vec!["thigh", "collar", "upperarm", "index1"];
    let builds = [
        ("feet on the root", Build { loose: vec!["foot"], ..Build::default() }),
        ("flat", Build { loose: flat, axes: Some(2), ..Build::default() }),
        ("MMD", Build { name: japanese, extras: vec!["pelvis"], ..Build::default() }),
    ];
    for (what, build) in builds {
        build.person().assert_plays(&usual.person().clip(Posture::walking), Posture::walking, 1.0, what);
        usual.person().assert_plays(&build.person().clip(Posture::walking), Posture::walking, 1.0, what);
    }
    let handless = Build { without: vec!["hand"], ..Build::default() }.person();
    handless.assert_plays(&usual.person().clip(Posture::walking), Posture::walking, 1.0, "no hands");
}

#[test]
fn a_second_pair_of_legs_goes_with_the_first() {
    let person = Build { name: japanese, extras: vec!["pelvis"], ..Build::default() }.person();
    let (first, mut nodes) = (person.rig.nodes().len(), person.rig.nodes().to_vec());
    let leg = ["thigh", "shin", "foot"].map(|name| person.node(name, 0));
    for (number, original) in leg.map(|node| &person.rig.nodes()[node]).into_iter().enumerate() {
        let parent = if number == 0 { original.parent() } else { Some(first + number - 1) };
        nodes.push(Node::new(format!("{}D", original.name()), parent, original.rest()));
    }
    let clip = Build { legs: 1.3, hip_width: 0.5, ..Build::default() }.person().clip(Posture::walking);
    let posed = pose(&Rig::new(nodes).unwrap(), &clip, 0.35);
    assert!((0..3).all(|number| posed[first + number].abs_diff_eq(posed[leg[number]], 1e-4)));
}

#[test]
fn a_clip_is_bound_as_it_is_wherever_that_is_right_and_retargeted_elsewhere() {
    let character = Build { axes: Some(1), bound: Some(Posture::default()), ..Build::default() };
    let clip_file = Build { bound: None, rest: Posture::walking(0.3), ..character.clone() };
    let is_bound = |source: &Build, target: &Build| {
        let (source, target) = (source.person(), target.person());
        let clip = source.clip(Posture::walking);
        target.assert_plays(&clip, Posture::walking, 1.0, "");
        clip.rebind(&source.rig, &target.rig).tracks() == clip.tracks()
    };
    assert!(is_bound(&clip_file, &character));
    assert!(is_bound(&clip_file, &Build { arms: 1.3, trunk: 0.8, ..character.clone() }));
    assert!(!is_bound(&clip_file, &Build { legs: 0.9, ..character.clone() }));
    assert!(!is_bound(&Build { unit: 100.0, ..clip_file }, &character));
    assert!(!is_bound(&Build { axes: Some(2), ..character.clone() }, &character));
    assert!(!is_bound(&Build { loose: vec!["foot"], ..character.clone() }, &character));
}

#[test]
fn a_file_that_rests_in_its_clip_keeps_the_joints_that_it_has_no_tracks_for() {
    let source = Build { rest: Posture::walking(0.0), ..Build::default() }.person();
    let whole = source.clip(Posture::walking);
    let held = Target::Rotation(source.node("index2", 0).into());
    let clip = clip_of(whole.tracks().iter().filter(|track| track.target() != &held).cloned())
        .rebind(&source.rig, &source.rig);
    Build::default().person().assert_plays(&clip, Posture::walking, 1.0, "");
}

#[test]
fn a_clip_that_fits_neither_way_is_an_error_that_says_what_is_missing() {
    let legless = Build { name: prefixed, without: vec!["thigh"], ..Build::default() }.person();
    let clip = Build::default().person().clip(Posture::walking);
    let (mut bank, mut pack) = (Bank::builder(), Pack::new());
    bank.add_rig(&legless.rig).and(pack.add_rig(&legless.rig)).unwrap();
    for result in [bank.add_clip(RIG, &clip), pack.add_clip(RIG, &clip)] {
        assert_says(
            assert_error(result, ErrorKind::UnboundClip, &[Place::Clip("test".into())]),
            &["the character", "feet"],
        );
    }
    assert_error(clip.mirrored(&legless.rig), ErrorKind::UnboundClip, &[]);
}

#[test]
fn planted_feet_stay_put_and_toes_stay_out_of_the_ground() {
    // The right leg bends to keep its foot where it is, while the hips turn about the left one, and then the left heel lifts.
    let turning = |time: f32| {
        let crouch =
            [("thigh", -0.5), ("shin", 1.0), ("foot", -0.5)].map(|(name, angle)| (name, Quat::from_rotation_x(angle)));
        let mut posture = Posture::symmetric(crouch);
        posture.sides[0].insert("hips", Quat::from_rotation_y(0.6 * time));
        for (side, sign) in posture.sides.iter_mut().zip([-1.0, 1.0]) {
            side.insert("thigh", Quat::from_rotation_y(sign * 0.6 * time) * Quat::from_rotation_x(-0.5));
        }
        posture
    };
    // With no width between its hips, the source's feet stay where they are.
    let source = Build { hip_width: 0.01, ..Build::default() }.person();
    let target = Build { name: prefixed, legs: 0.45, hip_width: 3.0, foot_length: 3.0, ..Build::default() }.person();
    let clip = source.clip(turning).rebind(&source.rig, &target.rig);
    for foot in [0, 1].map(|side| target.node("foot", side)) {
        let slide = position(&target.rig, &clip, 0.0, foot).distance(position(&target.rig, &clip, 1.0, foot));
        assert!(slide < 0.01 * target.leg(), "{slide}");
    }

    let on_tiptoe = |time: f32| {
        Posture::symmetric([("foot", Quat::from_rotation_x(0.8 * time)), ("toe", Quat::from_rotation_x(-0.8 * time))])
    };
    let toe = source.node("toe", 0);
    let sunk = |time: f32| source.model(&on_tiptoe(time))[toe].w_axis - source.model(&on_tiptoe(0.0))[toe].w_axis;
    let hips = source.node("hips", 0);
    let times = Vec::from_iter((0..=20).map(|key| key as f32 / 20.0));
    let raised =
        times.iter().map(|&time| (source.model(&on_tiptoe(time))[hips].w_axis - sunk(time)).truncate().to_array());
    let clip = source
        .clip(on_tiptoe)
        .with_tracks([moves(hips, &times, &Vec::from_iter(raised))])
        .rebind(&source.rig, &target.rig);
    let toe = target.node("toe", 0);
    assert!(
        position(&target.rig, &clip, 1.0, toe).distance(position(&target.rig, &clip, 0.0, toe)) < 0.01 * target.leg()
    );
}

#[test]
fn a_twist_joint_takes_its_share_of_a_wrists_roll_and_an_upper_arm_takes_that_of_the_sources() {
    let rolling = |time: f32| {
        Posture::symmetric([("hand", Quat::from_rotation_x(2.0 * time)), ("roll", Quat::from_rotation_x(time))])
    };
    let source = Build { extras: vec!["roll"], ..Build::default() }.person();
    let target = Build { name: prefixed, extras: vec!["twist"], ..Build::default() }.person();
    let posed = pose(&target.rig, &source.clip(rolling), 1.0);
    for (joint, roll) in [("upperarm", 1.0), ("twist", 2.0), ("hand", 3.0)] {
        assert!(
            Quat::from_mat4(&posed[target.node(joint, 0)]).angle_between(Quat::from_rotation_x(roll)) < 2e-3,
            "{joint}"
        );
    }
}

#[test]
fn a_prop_keeps_its_movement_and_its_scale() {
    let build = Build { extras: vec!["prop"], ..Build::default() };
    let (source, target) = (build.person(), Build { unit: 100.0, axes: Some(3), ..build }.person());
    let prop = source.node("prop", 0);
    let rest = Vec3::from(source.rig.nodes()[prop].rest().translation);
    let vanishes = Track::new(
        Target::Scale(prop.into()),
        Kind::Vec3,
        Interpolation::Step,
        [0.0, 1.0],
        [1.0, 1.0, 1.0, 0.0, 0.0, 0.0],
    );
    let thrown = moves(prop, &[0.0, 1.0], &[rest.into(), (rest + Vec3::Z).into()]);
    let clip = source.clip(Posture::walking).with_tracks([thrown, vanishes.unwrap()]);
    let (expected, found) = (pose(&source.rig, &clip, 1.0)[prop], pose(&target.rig, &clip, 1.0)[prop]);
    assert!(
        found.w_axis.truncate().abs_diff_eq(100.0 * expected.w_axis.truncate(), 0.1) && found.x_axis.length() == 0.0
    );
}

#[test]
fn a_partial_clip_stays_partial_and_an_additive_one_keeps_its_base() {
    let source = Build::default().person();
    let arms_down = Posture::symmetric([("upperarm", Quat::from_rotation_z(-0.8))]);
    let target = Build { name: prefixed, axes: Some(4), rest: arms_down, ..Build::default() }.person();
    let aim =
        clip_of([turns(source.node("chest", 0), &[0.0], &[Quat::from_rotation_y(0.7)])]).with_defaults_from_rest();
    let fitted = aim.rebind(&source.rig, &target.rig);
    let [track] = fitted.tracks() else { panic!("{:?}", fitted.tracks()) };
    assert_eq!(track.target(), &Target::Rotation(target.node("chest", 0).into()));

    let added =
        Scene::new(&target.rig, &[fitted], &[]).everywhere(Instance::rest(RIG), &[Layer::additive(CLIP, 0.0, 1.0)]);
    let hand = target.node("hand", 0);
    let at_rest = position(&target.rig, &Clip::new(""), 0.0, hand);
    assert_close(&added[0].model(0)[hand].map(|row| row[3]), &(Quat::from_rotation_y(0.7) * at_rest).to_array(), 1e-5);
}

#[test]
fn a_chain_of_any_depth_is_retargeted() {
    let tail = |length: f32| {
        let joint = |node: usize| {
            Node::new(format!("tail{node}"), node.checked_sub(1), Transform::from_translation([0.0, length, 0.0]))
        };
        Rig::new((0..300).map(joint)).unwrap()
    };
    let clip = clip_of((0..300).map(|node| turns(node, &[0.0, 1.0], &[Quat::IDENTITY, Quat::from_rotation_x(0.01)])));
    let made = Retargeting::new(&tail(0.01), &tail(0.02)).unwrap().clip(&clip).unwrap();
    assert!(position(&tail(0.02), &made, 1.0, 299).abs_diff_eq(2.0 * position(&tail(0.01), &clip, 1.0, 299), 1e-3));
}

#[test]
fn a_mirrored_clip_is_the_reflection_however_the_rig_rests_and_is_named() {
    let in_stride = Build { rest: Posture::walking(0.3), ..Build::default() };
    let builds = [
        ("bound in a T", Build { bound: Some(Posture::default()), axes: Some(5), ..in_stride.clone() }),
        ("with no skin", in_stride),
        ("in Japanese", Build { name: japanese, ..Build::default() }),
        ("in capitals", Build { name: |name, side| prefixed(name, side).to_uppercase(), ..Build::default() }),
        (
            "with no sides",
            Build {
                name: |name, side| format!("{}{}", side.bytes().sum::<u8>(), name.replace(['a', 'o'], "")),
                ..Build::default()
            },
        ),
    ];
    for (what, build) in builds {
        let person = build.person();
        let mirrored = person.clip(Posture::walking).mirrored(&person.rig).unwrap();
        // The walk is its own reflection half a cycle later.
        person.assert_plays(&mirrored, |time| Posture { travel: time, ..Posture::walking(time + 0.5) }, 0.5, what);
    }
}

#[test]
fn mirroring_pairs_no_joints_whose_numbers_only_happen_to_agree() {
    let node = |name, parent, x| Node::new(name, parent, Transform::from_translation([x, 0.1, 0.0]));
    let right = [node("arm_R", Some(0), -0.2), node("arm_R_2", Some(1), -0.3), node("arm_R_3", Some(2), -0.3)];
    let left = [node("arm_L_4", Some(0), 0.2), node("arm_L_3", Some(4), 0.3), node("arm_L_2", Some(5), 0.3)];
    let rig = Rig::new([node("chest", None, 0.0)].into_iter().chain(right).chain(left)).unwrap();
    let mirrored =
        clip_of([4, 5, 6].map(|node| turns(node, &[0.0], &[Quat::from_rotation_z(1.0)]))).mirrored(&rig).unwrap();
    assert!(
        mirrored.tracks().iter().map(Track::target).eq(&[1, 2, 3].map(|node: usize| Target::Rotation(node.into())))
    );
}

/// A person's rig with other nodes, and no skin.
fn edited(person: &Person, edit: impl FnOnce(&mut Vec<Node>)) -> Rig {
    let mut nodes = person.rig.nodes().to_vec();
    edit(&mut nodes);
    Rig::new(nodes).unwrap()
}

fn rotation(rig: &Rig, clip: &Clip, time: f32, node: usize) -> Quat {
    Quat::from_mat4(&pose(rig, clip, time)[node])
}

#[test]
fn a_person_with_no_hands_gives_a_clip_too() {
    let handless = Build { without: vec!["hand"], ..Build::default() };
    let clip = handless.person().clip(Posture::walking);
    let arms_down = Posture::symmetric([("upperarm", Quat::from_rotation_z(-0.8))]);
    Build { rest: arms_down, unit: 100.0, ..handless.clone() }.person().assert_plays(&clip, Posture::walking, 1.0, "");
    let flat = Build { loose: vec!["thigh", "collar"], ..handless }.person();
    let mirrored = flat.clip(Posture::walking).mirrored(&flat.rig).unwrap();
    flat.assert_plays(&mirrored, |time| Posture { travel: time, ..Posture::walking(time + 0.5) }, 1.0, "");
}

#[test]
fn a_head_with_other_axes_is_not_bound_by_name() {
    let person = Build::default().person();
    let (head, about_turn) = (person.node("head", 0), Quat::from_rotation_y(std::f32::consts::PI));
    let rig = edited(&person, |nodes| {
        let rest = Transform::new(nodes[head].rest().translation, about_turn.into(), [1.0; 3]);
        nodes[head] = Node::new("head", nodes[head].parent(), rest);
    });
    let clip = person.clip(Posture::walking);
    assert!(
        rotation(&rig, &clip, 0.3, head).angle_between(rotation(&person.rig, &clip, 0.3, head) * about_turn) < 0.01
    );
}

#[test]
fn a_file_with_no_skin_may_rest_stooping_lying_or_looking_aside() {
    let pitched = |name, angle: f32| (name, Quat::from_rotation_x(angle));
    let arms_down = ("upperarm", Quat::from_rotation_z(-1.5));
    let arms_ahead = ("upperarm", Quat::from_rotation_y(-1.5));
    let rests = [
        ("stooping", Posture::symmetric([pitched("hips", 1.4), pitched("thigh", -1.4), arms_ahead])),
        ("lying", Posture::symmetric([pitched("hips", -1.57), arms_down])),
    ];
    let target = Build { name: prefixed, unit: 100.0, ..Build::default() }.person();
    for (what, rest) in rests {
        let source = Build { rest: rest.clone(), ..Build::default() }.person();
        let clip = source.clip(|_| rest.clone());
        let trunk = |person: &Person| {
            let at = |joint| position(&person.rig, &clip, 0.0, person.node(joint, 0));
            at("head") - at("hips")
        };
        assert!(trunk(&target).angle_between(trunk(&source)) < 0.02, "{what}");
    }
    let aside = |time: f32| {
        let mut posture = Posture::walking(time + 0.25);
        posture.sides[0].insert("head", Quat::from_rotation_y(1.0));
        posture
    };
    target.assert_plays(&Build { rest: aside(0.0), ..Build::default() }.person().clip(aside), aside, 10.0, "aside");
}

#[test]
fn a_partial_clip_gains_no_tracks_whichever_way_it_is_fitted() {
    let source = Build::default().person();
    let arms_down = Build { rest: Posture::symmetric([("upperarm", Quat::from_rotation_z(-0.8))]), ..Build::default() };
    let bends =
        |joint, side| turns(source.node(joint, side), &[0.0, 1.0], &[Quat::IDENTITY, Quat::from_rotation_x(0.4)]);
    for target in [arms_down.clone(), Build { name: prefixed, ..arms_down }] {
        for clip in [clip_of([bends("spine", 0)]), clip_of([bends("foot", 0), bends("foot", 1)])] {
            assert_eq!(clip.rebind(&source.rig, &target.person().rig).tracks().len(), clip.tracks().len());
        }
    }
}

#[test]
fn a_clip_of_which_nothing_is_left_is_an_error_wherever_it_goes() {
    let source = Build::default().person();
    let mittens = Build { name: prefixed, without: vec!["index1", "pinky1"], ..Build::default() }.person();
    let fist = clip_of([turns(source.node("index1", 0), &[0.0], &[Quat::from_rotation_z(-1.0)])]);
    let lost = fist.rebind(&source.rig, &mittens.rig);
    assert_eq!(lost.fault().map(Error::kind), Some(ErrorKind::UnboundClip));
    let place = [Place::Clip("test".into())];
    assert_error(import::document::write(std::slice::from_ref(&lost)), ErrorKind::UnboundClip, &place);
    assert_error(Clip::new("").with_defaults_from(&mittens.rig, &lost, 0.0), ErrorKind::UnboundClip, &place);
    assert_error(Retargeting::new(&mittens.rig, &source.rig).unwrap().clip(&lost), ErrorKind::UnboundClip, &place);
}

#[test]
fn a_capture_keeps_its_travel_beside_clips_that_travel_on_a_root_bone() {
    let rig = mannequin::rig();
    let stops_short = |time: f32| Posture { travel: time, ..Posture::walking(0.6 * time) };
    let capture = Build::default().person().clip(stops_short);
    let dodge = clip_of([moves("root", &[0.0, 1.0], &[[0.0; 3], [1.0, 0.0, 0.0]])]);
    let asset = import::Asset::new(rig.clone(), [dodge, capture]);
    assert_eq!(asset.clips()[0].root_in(&rig), rig.find("root").ok());
    assert_close(&asset.clips()[1].travel_in(&rig), &[0.0, 0.0, 0.86], 0.01);
}

#[test]
fn clips_are_fitted_from_a_pack_as_from_their_own_file() {
    let source = Build::default().person();
    let sways = source.clip(|time| Posture::walking(0.6 * time)).with_name("sways");
    let dodge = clip_of([moves(0, &[0.0, 1.0], &[[0.0; 3], [1.0, 0.0, 0.0]])]);
    let (asset, mut pack) = (import::Asset::new(source.rig.clone(), [dodge, sways]), Pack::new());
    pack.add_character(&asset.character()).unwrap();
    assert!(pack.clips().any(|(_, clip)| clip.root_node().is_some()), "the pack must name the root that they share");

    let mut fitted = import::Asset::new(mannequin::rig(), []);
    import::Loader::new().with_retargeting(JointMap::new()).add_bytes(&mut fitted, &pack.to_bytes().unwrap()).unwrap();
    assert!(fitted.clips().iter().all(|clip| clip.root_node().is_none()), "so they can share the character's");
}

#[test]
fn a_hand_below_a_wrist_turns_the_hand_of_one_who_has_only_that() {
    let mittens = Build { without: vec!["index1", "pinky1"], ..Build::default() }.person();
    let (wrist, hand) = (mittens.node("hand", 0), mittens.rig.nodes().len());
    let source = edited(&mittens, |nodes| {
        nodes[wrist] = Node::new("wrist.L", nodes[wrist].parent(), nodes[wrist].rest());
        nodes.push(Node::new("hand.L", Some(wrist), Transform::from_translation([0.03, 0.0, 0.0])));
    });
    let (target, turn) = (Build { name: prefixed, ..Build::default() }.person(), Quat::from_rotation_z(1.0));
    let clip = clip_of([turns(hand, &[0.0], &[turn])]).rebind(&source, &target.rig);
    assert!(rotation(&target.rig, &clip, 0.0, target.node("hand", 0)).angle_between(turn) < 0.01);
}

#[test]
fn one_who_sits_on_the_ground_is_as_high_as_they_are_thick() {
    let sitting = |_| Posture::symmetric([("thigh", Quat::from_rotation_x(-1.5))]);
    let source = Build::default().person();
    let stout = Build { name: prefixed, legs: 0.5, hip_width: 2.0, ..Build::default() }.person();
    let clip = source.clip(sitting);
    let height = |person: &Person| position(&person.rig, &clip, 0.0, person.node("thigh", 0)).y;
    assert_close(&[height(&stout)], &[height(&source)], 0.02);
}

#[test]
fn a_meshs_node_is_no_limb_and_a_finger_is_one_line_of_joints() {
    let person = Build::default().person();
    let (hand, first) = (person.node("hand", 0), person.rig.nodes().len());
    let rig = edited(&person, |nodes| {
        nodes.push(Node::new("Body_ArmLeft", Some(0), Transform::IDENTITY));
        nodes.push(Node::new("index1.L (scale)", Some(person.node("index1", 0)), Transform::IDENTITY));
        nodes.push(Node::new("index_guard.L", Some(hand), Transform::IDENTITY));
    });
    let rig = rig.with_skin(Skin::new(0..first)).unwrap();
    let clip = Build { name: prefixed, ..Build::default() }.person().clip(Posture::walking).rebind(&rig, &rig);
    assert!(clip.tracks().iter().all(|track| rig.find(track.target().node().unwrap().clone()).unwrap() < first));
    person.assert_plays(&clip, Posture::walking, 1.0, "");
}

#[test]
fn a_character_that_was_scaled_as_it_was_read_still_shows_the_pose_that_it_was_bound_in() {
    // The skin leaves out the root, so that its top joint is posed, and its vertices are in other units than the nodes.
    let bowing = Posture::symmetric([("hips", Quat::from_rotation_x(1.2)), ("thigh", Quat::from_rotation_x(-1.2))]);
    let person = Build { rest: bowing, axes: Some(7), ..Build::default() }.person();
    let to_metres = glam::Mat4::from_scale(Vec3::splat(0.5));
    let bind = |matrix: &glam::Mat4| (matrix.inverse() * to_metres).to_cols_array_2d();
    let binds = Vec::from_iter(person.model(&Posture::default())[1..].iter().map(bind));
    let rig = person.rig.clone().with_skin(Skin::new(1..=binds.len()).with_inverse_binds(&binds).unwrap()).unwrap();
    let source = Build { name: prefixed, ..Build::default() }.person();
    let clip = source.clip(Posture::walking).rebind(&source.rig, &rig);
    let on_a_rig_that_rests_so = clip_of(clip.tracks().iter().cloned());
    person.assert_plays(&on_a_rig_that_rests_so, Posture::walking, 1.0, "");
}
