//! Retargeting and mirroring, on copies of the mannequin that are built in other ways.

use throng::glam::{Quat, Vec3};
use throng::*;

use crate::jobs::part;
use crate::support::*;

/// Every node's matrix in model space.
pub fn pose(rig: &Rig, clip: &Clip, time: f32) -> Vec<glam::Mat4> {
    let mut bank = Bank::builder();
    let id = bank.add_rig(rig).unwrap();
    let clip = bank.add_clip(id, &clip.clone().with_in_place(InPlace::None)).unwrap();
    let sampler = cpu::Sampler::new(&bank.build().unwrap());
    let matrix = |node| to_mat4(&sampler.node_transform(&Instance::new(id, clip, time), &[], node).unwrap());
    (0..rig.nodes().len()).map(matrix).collect()
}

/// How to build the mannequin again.
struct Build {
    name: fn(usize, &str) -> String,
    /// Of the whole.
    turn: Quat,
    scale: f32,
    /// How far the arms are raised, sideways.
    arms: f32,
}

const SAME: Build = Build { name: |_, name| name.into(), turn: Quat::IDENTITY, scale: 1.0, arms: 0.0 };

impl Build {
    /// Each bone's axes are turned at random.
    fn rig(&self) -> Rig {
        let (rig, mut random) = (mannequin::rig(), fastrand::Rng::with_seed(7));
        let raise = |side, angle| turns(format!("upperarm.{side}"), &[0.0], &[Quat::from_rotation_z(angle)]);
        let posed = pose(&rig, &clip_of([raise("l", self.arms), raise("r", -self.arms)]), 0.0);
        let axes: Vec<_> =
            posed.iter().map(|_| Quat::from_array([(); 4].map(|()| random.f32() - 0.5)).normalize()).collect();
        let position = |node: usize| self.turn * posed[node].w_axis.truncate() * self.scale;
        let node = |(index, node): (usize, &Node)| {
            let (above, origin) =
                node.parent().map_or((Quat::IDENTITY, Vec3::ZERO), |parent| (axes[parent].inverse(), position(parent)));
            let rest =
                Transform::new((above * (position(index) - origin)).into(), (above * axes[index]).into(), [1.0; 3]);
            Node::new((self.name)(index, node.name()), node.parent(), rest)
        };
        Rig::new(rig.nodes().iter().enumerate().map(node)).unwrap()
    }
}

fn positions(pose: &[glam::Mat4]) -> Vec<Vec3> {
    pose.iter().map(|matrix| matrix.w_axis.truncate()).collect()
}

/// Mixamo's names, in which `Leg` is the shin and `Shoulder` the collar bone.
fn mixamo(_: usize, name: &str) -> String {
    let (name, side) =
        name.rsplit_once('.').map_or((name, ""), |(name, side)| (name, if side == "l" { "Left" } else { "Right" }));
    let known =
        [("upperarm", "Arm"), ("lowerarm", "ForeArm"), ("upperleg", "UpLeg"), ("lowerleg", "Leg"), ("toes", "ToeBase")];
    let name =
        known.iter().find(|(own, _)| *own == name).map_or(name.replace("little", "pinky"), |(_, its)| (*its).into());
    let hand = if name.ends_with(|c: char| c.is_ascii_digit()) { "Hand" } else { "" };
    format!("mixamorig:{side}{hand}{}{}", name[..1].to_uppercase(), &name[1..])
}

#[test]
fn a_known_motion_is_recovered_whatever_the_names_axes_units_and_rest_pose() {
    let z_up = Quat::from_rotation_x(90f32.to_radians()) * Quat::from_rotation_y(180f32.to_radians());
    let builds = [
        ("bone axes", SAME, true),
        ("Mixamo in centimetres", Build { name: mixamo, scale: 100.0, ..SAME }, true),
        ("Z up, and arms raised", Build { name: mixamo, turn: z_up, scale: 0.5, arms: 0.7 }, true),
        ("no names", Build { name: |index, _| format!("bone{index}"), turn: z_up, arms: 0.7, ..SAME }, false),
    ];
    let original = mannequin::rig();
    for (what, build, has_fingers) in builds {
        let rig = build.rig();
        let (there, back) = (Retargeting::new(&original, &rig).unwrap(), Retargeting::new(&rig, &original).unwrap());
        assert!(there.pairs().all(|(from, to)| from == to), "{what}: {:?}", Vec::from_iter(there.pairs()));
        assert!(there.pairs().count() >= if has_fingers { 52 } else { 22 }, "{what}");
        for clip in [mannequin::run(), mannequin::wave()] {
            let made = there.clip(&clip).unwrap();
            assert_eq!((made.name(), made.duration(), made.events()), (clip.name(), clip.duration(), clip.events()));
            let again = back.clip(&made).unwrap();
            for time in [0.0, 0.2, 0.4, 0.6] {
                let (expected, found) = (pose(&original, &clip, time), positions(&pose(&rig, &made, time)));
                let returned = pose(&original, &again, time);
                for (node, _) in there.pairs() {
                    let wanted = build.turn * expected[node].w_axis.truncate();
                    assert!(wanted.abs_diff_eq(found[node] / build.scale, 2e-3), "{what}: node {node} at {time}");
                    // Whole matrices, so twist counts too.
                    assert!(expected[node].abs_diff_eq(returned[node], 2e-3), "{what}: node {node} back at {time}");
                }
            }
        }
    }
}

#[test]
fn other_proportions_keep_their_bones_and_their_feet_on_the_ground() {
    // Long shins, short thighs, and no upper chest.
    let original = mannequin::rig();
    let dropped = original.find("upperchest").unwrap();
    let index = |node: usize| if node >= dropped { node - 1 } else { node };
    let node = |node: &Node| {
        let stretch = [("lowerleg", 0.5), ("foot", 2.0)]
            .iter()
            .find(|(name, _)| node.name().starts_with(name))
            .map_or(1.0, |it| it.1);
        Node::new(
            node.name(),
            node.parent().map(index),
            Transform::from_translation(node.rest().translation.map(|x| x * stretch)),
        )
    };
    let rig = Rig::new(original.nodes().iter().filter(|node| node.name() != "upperchest").map(node)).unwrap();
    let made = Retargeting::new(&original, &rig).unwrap().clip(&mannequin::walk()).unwrap();
    assert_eq!((made.root_in(&rig), made.in_place()), (rig.find("root").ok(), InPlace::CenterOnlyPosition));

    let at = |rig: &Rig, pose: &[glam::Mat4], name: &str| positions(pose)[rig.find(name).unwrap()];
    let rests = [&original, &rig].map(|rig| pose(rig, &Clip::new(""), 0.0));
    let leg = |rig, rest: &[_]| at(rig, rest, "upperleg.l").distance(at(rig, rest, "foot.l"));
    let scale = leg(&rig, &rests[1]) / leg(&original, &rests[0]);
    assert_close(&made.travel_in(&rig), &[0.0, 0.0, 1.25 * scale], 1e-2);
    for time in [0.0, 0.3, 0.5, 0.8] {
        let (given, posed) = (pose(&original, &mannequin::walk(), time), pose(&rig, &made, time));
        let lift = |rig, pose: &[_], rest: &[_]| {
            at(rig, pose, "foot.l").y.min(at(rig, pose, "foot.r").y) - at(rig, rest, "foot.l").y
        };
        assert_close(&[lift(&rig, &posed, &rests[1])], &[scale * lift(&original, &given, &rests[0])], 2e-3);
        let ahead = |rig, pose: &[_]| at(rig, pose, "foot.r").z - at(rig, pose, "hips").z;
        assert_close(&[ahead(&rig, &posed)], &[scale * ahead(&original, &given)], 0.02 * scale);
    }
}

#[test]
fn a_biped_is_carried_by_its_pelvis_and_a_rigify_head_is_found() {
    let original = mannequin::rig();
    let rest = positions(&pose(&original, &Clip::new(""), 0.0));
    let rebuilt = |change: &dyn Fn(&Node) -> (String, Option<usize>)| {
        let node = |(index, node): (usize, &Node)| {
            let (name, parent) = change(node);
            Node::new(
                name,
                parent,
                Transform::from_translation((rest[index] - parent.map_or(Vec3::ZERO, |it| rest[it])).into()),
            )
        };
        Rig::new(original.nodes().iter().enumerate().map(node)).unwrap()
    };
    let biped = rebuilt(&|node| match node.name().split('.').next() {
        Some("upperleg") => (node.name().into(), original.find("spine").ok()),
        Some("shoulder") => (node.name().into(), original.find("neck").ok()),
        _ => (node.name().into(), node.parent()),
    });
    let rigify =
        rebuilt(&|node| (node.name().replace("neck", "spine.004").replace("head", "spine.005"), node.parent()));
    for rig in [biped, rigify] {
        let retargeting = Retargeting::new(&original, &rig).unwrap();
        assert!(retargeting.pairs().count() == 52 && retargeting.pairs().all(|(from, to)| from == to));
        assert_eq!(
            retargeting.clip(&mannequin::walk().with_root_node("hips")).unwrap().root_in(&rig),
            rig.find("hips").ok()
        );
    }
    let by_root = Retargeting::with_map(&original, &original, &JointMap::new().with("hips", "root")).unwrap();
    assert_eq!(by_root.clip(&mannequin::walk()).unwrap().root_in(&original), Some(0));
}

#[test]
fn mirroring_pairs_names_that_are_numbered_run_together_or_under_odd_parents() {
    for names in
        [["LeftCollar", "LeftArm_12", "Other", "RightArm_20"], ["R2:lhip", "R2:lfemur", "R2:rhip", "R2:rfemur"]]
    {
        let bone = |index: usize| {
            let parent = if index.is_multiple_of(2) { 4 } else { index - 1 };
            Node::new(
                names[index],
                Some(parent),
                Transform::from_translation([if index < 2 { 1.0 } else { -1.0 }, 0.0, 0.0]),
            )
        };
        let rig = Rig::new((0..4).map(bone).chain([Node::new("top", None, Transform::IDENTITY)])).unwrap();
        let mirrored = clip_of([turns(1, &[0.0], &[Quat::from_rotation_z(1.0)])]).mirrored(&rig).unwrap();
        assert_eq!(mirrored.tracks()[0].target(), &Target::Rotation(3.into()));
        assert_same_rotation(mirrored.tracks()[0].values(), Quat::from_rotation_z(-1.0));
    }
}

#[test]
fn a_creature_goes_by_name_and_a_map_corrects_it() {
    let snake = |names: [&str; 3], length: f32| {
        let bone = |(index, name): (usize, &str)| {
            Node::new(name, index.checked_sub(1), Transform::from_translation([0.0, 0.0, length]))
        };
        Rig::new(names.into_iter().enumerate().map(bone)).unwrap()
    };
    let (from, to) = (snake(["a:tail", "a:body", "a:head"], 1.0), snake(["tail", "middle", "head"], 3.0));
    let bend = Quat::from_rotation_y(1.0);
    let clip = clip_of([
        moves("a:tail", &[0.0, 1.0], &[[0.0, 0.0, 1.0], [2.0, 0.0, 1.0]]),
        turns("a:body", &[0.0, 1.0], &[Quat::IDENTITY, bend]),
    ]);
    assert_eq!(Vec::from_iter(Retargeting::new(&from, &to).unwrap().pairs()), [(0, 0), (2, 2)]);

    let mapped = Retargeting::with_map(&from, &to, &JointMap::new().with("body", "middle")).unwrap();
    let head = positions(&pose(&to, &mapped.clip(&clip).unwrap(), 1.0))[2];
    assert!(head.abs_diff_eq(Vec3::new(6.0, 0.0, 6.0) + bend * Vec3::Z * 3.0, 1e-4), "{head}");
    assert_eq!(Retargeting::with_map(&from, &to, &JointMap::new().without("head")).unwrap().unmapped(&clip), [1]);

    assert_says(
        assert_error(
            Retargeting::with_map(&from, &to, &JointMap::new().with("body", "neck")),
            ErrorKind::UnknownNode,
            &[part("the joint map"), part("the character")],
        ),
        &["\"neck\""],
    );
    assert_error(Retargeting::new(&from, &snake(["x", "y", "z"], 1.0)), ErrorKind::NoMatchingJoints, &[]);
}

#[test]
fn a_mirrored_clip_is_the_reflection_whatever_the_bone_axes() {
    let rig = SAME.rig();
    let retargeting = Retargeting::new(&mannequin::rig(), &rig).unwrap();
    for clip in [mannequin::wave(), mannequin::walk()] {
        let clip = retargeting.clip(&clip).unwrap();
        let mirrored = clip.mirrored(&rig).unwrap();
        let (given, found) = (positions(&pose(&rig, &clip, 0.6)), positions(&pose(&rig, &mirrored, 0.6)));
        for (index, node) in rig.nodes().iter().enumerate() {
            let other = node.name().strip_suffix(".l").map(|name| format!("{name}.r"));
            let other = other.or(node.name().strip_suffix(".r").map(|name| format!("{name}.l")));
            let partner = other.map_or(index, |name| rig.find(name).unwrap());
            assert!(found[partner].abs_diff_eq(given[index] * Vec3::new(-1.0, 1.0, 1.0), 1e-4), "{}", node.name());
        }
    }
    assert_eq!(mannequin::walk().mirrored(&rig).unwrap().events()[0].name(), "footstep.r");
    assert_error(Clip::new("a").mirrored(&chain(3)), ErrorKind::NoSides, &[Place::Clip("a".into())]);
}

#[test]
fn root_motion_above_the_hips_stays_there_and_takes_none_of_their_sway() {
    let (original, times) = (mannequin::rig(), [0.0, 0.5, 1.0]);
    let root = original.nodes()[original.find("hips").unwrap()].parent().unwrap();
    let lunge = clip_of([
        moves(root, &times, &[[0.0; 3], [0.0, 0.0, 1.0], [1.0, 0.0, 2.0]]),
        turns(root, &times, &[0.0, 0.0, 0.5].map(Quat::from_rotation_y)),
        turns("hips", &times, &[0.7, -0.3, 0.1].map(Quat::from_rotation_y)),
    ]);
    let rig = Build { name: mixamo, scale: 0.5, ..SAME }.rig();
    let made = Retargeting::new(&original, &rig).unwrap().clip(&lunge).unwrap();
    let (expected, found) = (positions(&pose(&original, &lunge, 1.0)), positions(&pose(&rig, &made, 1.0)));
    assert!(expected.iter().zip(found).all(|(expected, found)| expected.abs_diff_eq(2.0 * found, 1e-4)));

    let bank = Scene::new(&rig, &[made.with_in_place(InPlace::Center)], &[]).bank;
    let mut player = playback::Player::new(&bank, playback::Play::new(CLIP)).unwrap();
    player.advance(seconds(1.0), |_| {}).unwrap();
    assert_close(&player.root_motion().translation, &[0.5, 0.0, 1.0], 1e-4);
    assert_close(&player.root_motion().rotation, &Quat::from_rotation_y(0.5).to_array(), 1e-4);

    let stranger = clip_of([moves("fin", &times, &[[0.0; 3]; 3])]);
    assert_error(
        Retargeting::new(&original, &rig).unwrap().clip(&stranger),
        ErrorKind::UnboundClip,
        &[Place::Clip("test".into())],
    );
}
