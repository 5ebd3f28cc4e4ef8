//! A rig's effectors: finding a person's, adding others, and keeping them in documents and packs.

use serde_json::{Value, json};
use throng::glam::Quat;
use throng::*;

use crate::characters::{EFFECTORS, described};
use crate::goals::origin;
use crate::packs::HEADER_BYTES;
use crate::people::{self, Build};
use crate::shipping::sealed;
use crate::support::*;

const OF_A_PERSON: [&str; 5] = ["head", "left hand", "right hand", "left foot", "right foot"];
/// Written by version 1 of the section, from [`crane`]. It must never be changed.
const KEPT: &[u8] = include_bytes!("../compatibility/effectors.throng");

fn names(rig: &Rig) -> Vec<&str> {
    rig.effectors().iter().map(Effector::name).collect()
}

fn nodes_of<'a>(rig: &'a Rig, effector: &str) -> Vec<&'a str> {
    let nodes = rig.effectors()[rig.find_effector(effector).unwrap()].nodes();
    nodes.iter().map(|&node| rig.nodes()[node].name()).collect()
}

/// A chain of nine, with one effector of each kind.
fn crane() -> Rig {
    let lamp = Aim::new([(7, 1.0), (8, 3.0)]).with_forward([0.0, 1.0, 1.0]).with_cone(1.0);
    let rig = chain(9).without_automatic_effectors().with_aim("lamp", &lamp).unwrap();
    let rig = rig.with_limb("jib", &Limb::arm([4, 5, 6]).with_pole([1.0, 0.0, 0.0])).unwrap();
    rig.with_limb("mast", &Limb::leg([1, 2, 3]).with_pole([0.0, 0.0, -1.0])).unwrap()
}

#[test]
fn a_person_has_a_head_hands_and_feet_however_it_is_built_and_others_have_none() {
    let builds = [
        Build::default(),
        Build { name: people::prefixed, axes: Some(1), unit: 100.0, extras: vec!["twist", "palm"], ..Build::default() },
        Build { name: people::japanese, turn: Quat::from_rotation_y(3.1), extras: vec!["pelvis"], ..Build::default() },
    ];
    for person in builds.iter().map(Build::person) {
        assert_eq!(names(&person.rig), OF_A_PERSON);
        let nodes = |effector: usize| person.rig.effectors()[effector].nodes();
        assert_eq!(nodes(0), ["chest", "neck", "head"].map(|name| person.node(name, 0)));
        for side in 0..2 {
            assert_eq!(nodes(1 + side), ["upperarm", "forearm", "hand"].map(|name| person.node(name, side)));
            assert_eq!(nodes(3 + side), ["thigh", "shin", "foot"].map(|name| person.node(name, side)));
        }
    }
    assert_eq!((names(&chain(20)), names(&mannequin::rig().without_automatic_effectors())), (vec![], vec![]));
    assert_says(assert_error(mannequin::rig().find_effector("hand"), ErrorKind::UnknownEffector, &[]), &OF_A_PERSON);
}

#[test]
fn an_added_effector_replaces_a_persons_own_of_that_name_or_with_those_nodes() {
    let rig = mannequin::rig().with_aim("head", &Aim::new([("head", 1.0)])).unwrap();
    assert_eq!((names(&rig), nodes_of(&rig, "head")), (OF_A_PERSON.into(), vec!["head"]));
    let rig = rig.with_aim("gun", &Aim::new([("upperarm.r", 1.0)])).unwrap();
    assert_eq!(names(&rig), ["head", "left hand", "left foot", "right foot", "gun"]);

    let rig = rig.clone().with_limb_ending_at(&rig.effectors()[1], "index3.l").unwrap();
    let (scene, point) = (Scene::new(&rig, &[mannequin::walk()], &[]), [0.2, 1.3, 0.5]);
    let instances = [Instance::new(RIG, CLIP, 0.2).with_goals(0..1)];
    let poses = scene.sample(Input::new(&instances).with_goals(&[Goal::reach(1, point)]), &[Output::Model]);
    assert_close(&origin(&poses.model(0)[rig.find("index3.l").unwrap()]).to_array(), &point, 1e-4);
}

#[test]
fn effectors_that_cannot_work_are_refused_by_name() {
    use ErrorKind::*;
    let (aim, arm) = (|| Aim::new([(1, 1.0)]), |joints: [usize; 3]| Limb::arm(joints).with_pole([1.0, 0.0, 0.0]));
    let squashed = Node::new("squashed", None, Transform::new([0.0; 3], Quat::IDENTITY.into(), [1.0, 0.5, 1.0]));
    let squashed = Rig::new([squashed, Node::new("eye", Some(0), Transform::IDENTITY)]).unwrap();
    let full =
        (0..8).try_fold(chain(9), |rig, node| rig.with_aim(&node.to_string(), &Aim::new([(node, 1.0)]))).unwrap();
    let refused = [
        (chain(4).with_aim("it", &Aim::new([("nose", 1.0)])), UnknownNode),
        (chain(4).with_aim("it", &Aim::new([0, 1, 2, 3].map(|node| (node, 1.0)))), CountMismatch),
        (chain(4).with_aim("it", &Aim::new([(0, 0.0)])), OutOfRange),
        (chain(4).with_aim("it", &Aim::new([(0, -1.0), (1, 2.0)])), OutOfRange),
        (chain(4).with_aim("it", &aim().with_cone(3.1)), OutOfRange),
        (chain(4).with_aim("it", &aim().with_forward([0.0; 3])), ZeroLength),
        (chain(4).with_aim("it", &aim().with_forward([f32::NAN; 3])), NotFinite),
        (chain(4).with_limb("it", &Limb::arm([0, 1, 2])), ZeroLength),
        (chain(4).with_limb("it", &Limb::arm([0, 1, 2]).with_pole([0.0, 1.0, 0.0])), ZeroLength),
        (chain(4).with_limb("it", &arm([0, 2, 1])), Conflict),
        (crane().with_limb("it", &arm([0, 1, 2])), Conflict),
        (squashed.with_aim("it", &aim()), UnevenScale),
        (full.with_aim("it", &Aim::new([(8, 1.0)])), Limit),
        (chain(90).with_limb("it", &arm([0, 1, 89])), Limit),
    ];
    for (result, kind) in refused {
        assert_says(assert_error(result, kind, &[]), &["effector \"it\""]);
    }
}

#[test]
fn pruning_keeps_added_effectors_and_their_nodes() {
    let rig = mannequin::rig().with_aim("finger", &Aim::new([("index2.r", 1.0)])).unwrap();
    let pruning = Pruning::new(&rig, ["head"]).unwrap();
    assert_eq!(nodes_of(pruning.rig(), "finger"), ["index2.r"]);
    assert!(pruning.rig().find("index3.r").is_err());
}

#[test]
fn a_person_keeps_its_effectors_when_pruning_takes_their_nodes_out_of_its_skin() {
    let (rig, mut meshes) = (mannequin::rig(), mannequin::meshes());
    let hips = rig.find("hips").unwrap() as u16;
    for skinning in meshes.iter_mut().filter_map(|mesh| mesh.skinning.as_mut()) {
        skinning.joints.fill([hips; 4]);
    }
    let pruning = Pruning::for_meshes(&rig, &meshes).unwrap();
    assert_eq!((names(pruning.rig()), pruning.rig().joint_count()), (OF_A_PERSON.into(), 1));
    assert!(OF_A_PERSON.iter().all(|name| nodes_of(pruning.rig(), name) == nodes_of(&rig, name)));
}

#[test]
fn a_document_names_effectors() {
    let with = |effectors: Value| described(json!({"effectors": effectors}));
    let asset = described(serde_json::from_str(EFFECTORS).unwrap());
    let head = Aim::new([("neck", 1.0), ("head", 3.0)]).with_forward([0.0, 0.0, -1.0]).with_cone(45f32.to_radians());
    let pointer = Limb::arm(["index1.r", "index2.r", "index3.r"]).with_pole([-1.0, 0.0, 0.0]);
    let in_code = with(json!({})).unwrap().rig().clone().with_aim("head", &head).unwrap();
    let in_code = in_code.with_limb("left foot", &Limb::leg(["upperleg.l", "lowerleg.l", "toes.l"])).unwrap();
    assert_eq!(asset.unwrap().rig().effectors(), in_code.with_limb("pointer", &pointer).unwrap().effectors());

    let refused = [
        (json!({"aim": "snout"}), "no node \"snout\""),
        (json!({"aim": ["head"], "pole": [1, 0, 0]}), "pole"),
        (json!({"aim": ["head"], "cone": 400}), "400"),
        (json!({"arm": ["neck", "head"]}), "3 joints"),
        (json!({"leg": ["chest", "neck", "head"], "cone": 3}), "only an aim"),
        (json!({"pole": [1, 0, 0]}), "\"leg\""),
        (json!(3), "object"),
    ];
    for (effector, word) in refused {
        assert_says(with(json!({"it": effector})).unwrap_err(), &["effectors", "\"it\"", word]);
    }
}

#[test]
fn a_pack_keeps_effectors_and_the_kept_one_still_opens() {
    for rig in [crane(), mannequin::rig(), mannequin::rig().without_automatic_effectors()] {
        let bytes = Scene::new(&rig, &[], &[]).pack.to_bytes().unwrap();
        assert_eq!(Pack::from_bytes(&bytes).unwrap().rigs()[0].effectors(), rig.effectors());
    }
    assert_eq!(Pack::from_bytes(KEPT).unwrap().rigs()[0].effectors(), crane().effectors());
}

#[test]
fn a_pack_with_any_byte_changed_is_refused_or_solves_as_the_reference_does() {
    let (point, mut opened) = ([1.0, 5.0, 1.0], 0);
    let goals = [Goal::look(0, point), Goal::reach(1, point), Goal::ground(2, [0.0, -0.2, 0.0], [0.2, 1.0, 0.0])];
    let instances = [Instance::rest(RIG).with_goals(0..3)];
    let input = Input::new(&instances).with_goals(&goals);
    let section = KEPT.windows(4).position(|tag| tag == b"efct").unwrap() - HEADER_BYTES;
    for (index, flip) in
        (section + 4..KEPT.len() - HEADER_BYTES).flat_map(|index| [1, 0x40, 0xff].map(|flip| (index, flip)))
    {
        let mut body = KEPT[HEADER_BYTES..].to_vec();
        body[index] ^= flip;
        let Ok(pack) = Pack::from_bytes(&sealed(&body)) else { continue };
        let scene = Scene { bank: pack.bank().unwrap(), reference: pack.reference().unwrap(), pack };
        let mut poses = Poses::new(scene.bank.slot_size(), &[Output::Model], 1).unwrap();
        if cpu::Sampler::new(&scene.bank).sample(input, &mut poses).is_ok() {
            assert_close(flat(poses.model(0)), flat(scene.expected(input).model(0)), 1e-2);
            opened += 1;
        }
    }
    assert!(opened > 20, "{opened}");
}
