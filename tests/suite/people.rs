//! Generated people, built in the ways that real ones are, and motions whose right result on each is known.
//!
//! A *posture* gives each joint's rotation from a T pose in which all axes are the world's. So it means the same on everyone,
//! whatever their names, proportions and bone axes.

use std::collections::HashMap;

use throng::glam::{Mat4, Quat, Vec3};
use throng::*;

use crate::support::*;

/// By a joint's name without its side. The right side gets the reflection, of a posture of its own.
pub type Half = HashMap<&'static str, Quat>;

#[derive(Clone, Default)]
pub struct Posture {
    /// The trunk's joints go with the left.
    pub sides: [Half; 2],
    /// Along the ground, in lengths of a leg.
    pub travel: f32,
}

impl Posture {
    pub fn symmetric(half: impl IntoIterator<Item = (&'static str, Quat)>) -> Self {
        let half = Half::from_iter(half);
        Self { sides: [half.clone(), half], travel: 0.0 }
    }

    /// A walk on flat feet, with arms that swing, bend and roll, and fingers that curl. It takes a second.
    pub fn walking(time: f32) -> Self {
        let half = |phase: f32| {
            let (swing, bend) = (phase * std::f32::consts::TAU).sin_cos();
            let (thigh, shin) = (-0.4 * swing - 0.3, 0.6 + 0.3 * bend);
            Half::from([
                ("hips", Quat::from_rotation_y(0.1 * swing)),
                ("spine", Quat::from_rotation_y(-0.1 * swing)),
                ("chest", Quat::from_rotation_y(-0.1 * swing)),
                ("thigh", Quat::from_rotation_x(thigh)),
                ("shin", Quat::from_rotation_x(shin)),
                ("foot", Quat::from_rotation_x(-thigh - shin)),
                ("upperarm", Quat::from_rotation_x(0.5 * swing) * Quat::from_rotation_z(-1.1)),
                ("forearm", Quat::from_rotation_y(-0.8 - 0.3 * bend) * Quat::from_rotation_x(0.6 * swing)),
                ("hand", Quat::from_rotation_z(0.3 * bend)),
                ("index1", Quat::from_rotation_z(-0.5 - 0.4 * swing)),
                ("index2", Quat::from_rotation_z(-0.6)),
                ("pinky1", Quat::from_rotation_z(-0.4)),
            ])
        };
        Self { sides: [half(time), half(time + 0.5)], travel: time }
    }
}

/// How a person is built.
#[derive(Clone)]
pub struct Build {
    /// From a joint's name without its side, and "L", "R" or nothing.
    pub name: fn(&str, &str) -> String,
    pub legs: f32,
    pub trunk: f32,
    pub arms: f32,
    pub hip_width: f32,
    pub foot_length: f32,
    /// The file's units per metre, and how it is turned.
    pub unit: f32,
    pub turn: Quat,
    /// For random bone axes. Without one, they are the world's in a T pose.
    pub axes: Option<u64>,
    /// Which of the joints "twist", "roll", "palm", "spacer", "pelvis" and "prop" it has, and which others it lacks.
    pub extras: Vec<&'static str>,
    pub without: Vec<&'static str>,
    /// The joints that hang from the root.
    pub loose: Vec<&'static str>,
    pub rest: Posture,
    /// What its skin was bound in, if it has one.
    pub bound: Option<Posture>,
}

pub fn dotted(name: &str, side: &str) -> String {
    if side.is_empty() { name.into() } else { format!("{name}.{side}") }
}

pub fn prefixed(name: &str, side: &str) -> String {
    let side = [("L", "Left"), ("R", "Right")].iter().find(|(short, _)| *short == side).map_or("", |(_, long)| long);
    let known =
        [("thigh", "UpLeg"), ("shin", "Leg"), ("upperarm", "Arm"), ("collar", "Shoulder"), ("palm", "InHandIndex")];
    let name = known.iter().find(|(own, _)| *own == name).map_or(name, |(_, its)| its);
    format!("rig:{side}{}{}", name[..1].to_uppercase(), &name[1..])
}

pub fn japanese(name: &str, side: &str) -> String {
    let known = [
        ("root", "全ての親"),
        ("hips", "センター"),
        ("pelvis", "下半身"),
        ("spine", "上半身"),
        ("chest", "上半身2"),
        ("neck", "首"),
        ("head", "頭"),
        ("collar", "肩"),
        ("upperarm", "腕"),
        ("forearm", "ひじ"),
        ("hand", "手首"),
        ("thigh", "足"),
        ("shin", "ひざ"),
        ("foot", "足首"),
        ("toe", "つま先"),
        ("index", "人指"),
        ("pinky", "小指"),
    ];
    let name = known.iter().fold(name.to_owned(), |name, (english, its)| name.replace(english, its));
    format!("{}{name}", side.replace('L', "左").replace('R', "右"))
}

impl Default for Build {
    fn default() -> Self {
        Self {
            name: dotted,
            legs: 1.0,
            trunk: 1.0,
            arms: 1.0,
            hip_width: 1.0,
            foot_length: 1.0,
            unit: 1.0,
            turn: Quat::IDENTITY,
            axes: None,
            extras: Vec::new(),
            without: Vec::new(),
            loose: Vec::new(),
            rest: Posture::default(),
            bound: None,
        }
    }
}

struct Joint {
    name: &'static str,
    side: usize,
    /// The joint that carries it, which is its parent unless it is loose.
    carrier: Option<usize>,
    offset: Vec3,
    axes: Quat,
}

pub struct Person {
    build: Build,
    joints: Vec<Joint>,
    pub rig: Rig,
}

/// The leg of a person of the usual size, and the height of an ankle.
const LEG: f32 = 0.86;
const ANKLE: f32 = 0.08;

impl Build {
    /// Each joint, with the one that carries it and its offset from that. The first seven are on neither side.
    fn plan(&self) -> Vec<(&'static str, &'static str, Vec3)> {
        let (up, out, down) = (Vec3::Y * self.trunk, Vec3::X * self.arms, Vec3::NEG_Y * self.legs);
        vec![
            ("root", "", Vec3::ZERO),
            ("hips", "root", -down * (0.06 + LEG + ANKLE)),
            ("pelvis", "hips", Vec3::ZERO),
            ("spine", "hips", up * 0.12),
            ("chest", "spine", up * 0.2),
            ("neck", "chest", up * 0.18),
            ("head", "neck", up * 0.09),
            ("spacer", "pelvis", down * -0.02),
            ("thigh", "spacer", down * 0.08 + Vec3::X * 0.09 * self.legs * self.hip_width),
            ("shin", "thigh", down * LEG / 2.0),
            ("foot", "shin", down * LEG / 2.0),
            ("toe", "foot", down * 0.06 + Vec3::Z * 0.14 * self.legs * self.foot_length),
            ("collar", "chest", up * 0.13 + out * 0.04),
            ("upperarm", "collar", out * 0.14),
            ("roll", "upperarm", out * 0.14),
            ("forearm", "roll", out * 0.14),
            ("twist", "forearm", out * 0.13),
            ("hand", "forearm", out * 0.26),
            ("prop", "hand", out * 0.05 - Vec3::Y * 0.02),
            ("palm", "hand", out * 0.03 + Vec3::Z * 0.03 * self.arms),
            ("index1", "palm", out * 0.06),
            ("index2", "index1", out * 0.03),
            ("index3", "index2", out * 0.03),
            ("pinky1", "hand", out * 0.09 - Vec3::Z * 0.03 * self.arms),
            ("pinky2", "pinky1", out * 0.03),
            ("pinky3", "pinky2", out * 0.03),
        ]
    }

    pub fn person(&self) -> Person {
        const CENTRAL: usize = 7;
        let is_extra = |name| ["twist", "roll", "palm", "spacer", "pelvis", "prop"].contains(&name);
        let mut random = fastrand::Rng::with_seed(self.axes.unwrap_or_default());
        let mut joints = Vec::new();
        // For each joint of the plan, the nearest that the person has, and the offset from that.
        let mut anchors = HashMap::from([("", (None, Vec3::ZERO))]);
        for side in 0..2 {
            for (name, carrier, offset) in self.plan().into_iter().skip(side * CENTRAL) {
                let Some(&(carrier, gap)) = anchors.get(carrier).filter(|_| !self.without.contains(&name)) else {
                    continue;
                };
                if is_extra(name) && !self.extras.contains(&name) {
                    anchors.insert(name, (carrier, gap + offset));
                    continue;
                }
                anchors.insert(name, (Some(joints.len()), Vec3::ZERO));
                let axes = Quat::from_array([(); 4].map(|()| random.f32() - 0.5)).normalize();
                let axes = if self.axes.is_some() && name != "root" { axes } else { Quat::IDENTITY };
                joints.push(Joint {
                    name,
                    side,
                    carrier,
                    offset: (gap + offset) * Vec3::new([1.0, -1.0][side], 1.0, 1.0),
                    axes,
                });
            }
        }

        let mut person = Person { build: self.clone(), joints, rig: Rig::default() };
        let node = |(index, rest): (usize, Transform)| Node::new(person.name(index), person.parent(index), rest);
        person.rig = Rig::new(person.locals(&self.rest).into_iter().enumerate().map(node)).unwrap();
        if let Some(bound) = &self.bound {
            let binds = Vec::from_iter(person.model(bound).iter().map(|matrix| matrix.inverse().to_cols_array_2d()));
            person.rig = person.rig.with_skin(Skin::new(0..binds.len()).with_inverse_binds(&binds).unwrap()).unwrap();
        }
        person
    }
}

impl Person {
    /// The index of a joint, on the left side if that is 0.
    pub fn node(&self, name: &str, side: usize) -> usize {
        self.joints.iter().position(|joint| (joint.name, joint.side) == (name, side)).unwrap()
    }

    /// The length of a leg, in the file's units.
    pub fn leg(&self) -> f32 {
        LEG * self.build.legs * self.build.unit
    }

    fn name(&self, index: usize) -> String {
        let Joint { name, side, .. } = self.joints[index];
        let is_central = ["root", "hips", "pelvis", "spine", "chest", "neck", "head"].contains(&name);
        // A spacer has the name of the thigh, as some exporters give it.
        let name = if name == "spacer" { "_thigh" } else { name };
        (self.build.name)(name, if is_central { "" } else { ["L", "R"][side] })
    }

    fn parent(&self, index: usize) -> Option<usize> {
        if self.build.loose.contains(&self.joints[index].name) { Some(0) } else { self.joints[index].carrier }
    }

    /// Every joint in model space, with the lower foot on the ground.
    pub fn model(&self, posture: &Posture) -> Vec<Mat4> {
        let mut posed: Vec<(Quat, Vec3)> = Vec::new();
        for joint in &self.joints {
            let own = posture.sides[joint.side].get(joint.name).copied().unwrap_or_default();
            let own = if joint.side == 0 { own } else { Quat::from_xyzw(own.x, -own.y, -own.z, own.w) };
            let (above, origin) = joint.carrier.map_or(Default::default(), |carrier| posed[carrier]);
            posed.push(((above * own).normalize(), origin + above * joint.offset));
        }
        let feet = self.joints.iter().zip(&posed).filter(|(joint, _)| joint.name == "foot");
        let lift = feet.map(|(_, (_, ankle))| ankle.y - ANKLE * self.build.legs).reduce(f32::min).unwrap_or_default();
        let shift = Vec3::new(0.0, -lift, posture.travel * LEG * self.build.legs);
        let Build { turn, unit, .. } = self.build;
        let matrix = |(joint, (rotation, position)): (&Joint, (Quat, Vec3))| {
            let position = if joint.carrier.is_some() { position + shift } else { position };
            Mat4::from_rotation_translation(turn * rotation * joint.axes, turn * position * unit)
        };
        self.joints.iter().zip(posed).map(matrix).collect()
    }

    fn locals(&self, posture: &Posture) -> Vec<Transform> {
        let model = self.model(posture);
        let local = |index: usize| {
            let above = self.parent(index).map_or(Mat4::IDENTITY, |parent| model[parent]);
            let (_, rotation, translation) = (above.inverse() * model[index]).to_scale_rotation_translation();
            Transform::new(translation.into(), rotation.normalize().into(), [1.0; 3])
        };
        (0..model.len()).map(local).collect()
    }

    /// A second of a motion, with a rotation track for every joint, and a translation track for the hips and loose joints.
    pub fn clip(&self, motion: impl Fn(f32) -> Posture) -> Clip {
        let times = Vec::from_iter((0..=20).map(|key| key as f32 / 20.0));
        let keys = Vec::from_iter(times.iter().map(|&time| self.locals(&motion(time))));
        let mut tracks = Vec::new();
        for (node, joint) in self.joints.iter().enumerate().skip(1) {
            tracks.push(turns(
                node,
                &times,
                &Vec::from_iter(keys.iter().map(|key| Quat::from_array(key[node].rotation))),
            ));
            if joint.name == "hips" || self.build.loose.contains(&joint.name) {
                tracks.push(moves(node, &times, &Vec::from_iter(keys.iter().map(|key| key[node].translation))));
            }
        }
        clip_of(tracks).rebind(&self.rig, &self.rig)
    }

    /// Asserts that a clip gives this person a motion: each of these joints is within so many degrees of its right rotation,
    /// and the feet within a twentieth of a leg of their places.
    #[track_caller]
    pub fn assert_plays(&self, clip: &Clip, motion: impl Fn(f32) -> Posture, degrees: f32, what: &str) {
        let checked = [
            "hips", "spine", "chest", "head", "collar", "upperarm", "thigh", "shin", "foot", "toe", "forearm", "hand",
            "index1", "index2", "pinky1", "pinky2",
        ];
        for time in [0.0, 0.35, 0.8] {
            let (found, expected) = (crate::retargeting::pose(&self.rig, clip, time), self.model(&motion(time)));
            for (node, joint) in self.joints.iter().enumerate().filter(|(_, joint)| checked.contains(&joint.name)) {
                let [found, expected] =
                    [found[node], expected[node]].map(|matrix| matrix.to_scale_rotation_translation());
                let angle = found.1.normalize().angle_between(expected.1.normalize()).to_degrees();
                assert!(angle <= degrees, "{what}: {} is {angle} degrees off at {time}", self.name(node));
                let miss = found.2.distance(expected.2) / self.leg();
                assert!(
                    joint.name != "foot" || miss < 0.05,
                    "{what}: {} is {miss} legs off at {time}",
                    self.name(node)
                );
            }
        }
    }
}
