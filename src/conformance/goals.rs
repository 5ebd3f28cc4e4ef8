//! The cases with goals.
//!
//! Their rig is a *figure*: a trunk with an aim, two arms and two legs, whose joints have axes of their own at random. One arm has joints
//! between its three, and an aim hangs from the other's hand. Each case bends, mirrors or shrinks it in its own way.

use std::f32::consts::PI;
use std::time::Duration;

use glam::{Mat4, Quat, Vec3};

use super::case::{Case, CaseBuilder, Route};
use super::random::Random;
use crate::error::Result;
use crate::playback::{Crowd, Fade, Play, Records};
use crate::reference::Pose;
use crate::{Aim, Clip, Goal, Interpolation, Kind, Limb, Node, Output, Rig, Skin, Target, Track, Transform, to_mat4};

/// How a figure is made.
#[derive(Clone, Copy)]
pub(super) struct Build {
    /// Each limb rests bent by one of these angles. A negative one is the wrong way.
    pub bends: &'static [f32],
    /// Each bone has one of these lengths.
    pub lengths: &'static [f32],
    /// The chance that a node is mirrored.
    pub mirrored: f32,
    /// How far clips turn each node from rest, in radians.
    pub sway: f32,
    pub interpolations: &'static [Interpolation],
    pub has_levels: bool,
}

impl Build {
    pub const USUAL: Self = Self {
        bends: &[0.3, 1.0, 2.0],
        lengths: &[0.25, 0.3, 0.45],
        mirrored: 0.0,
        sway: 0.6,
        interpolations: &[Interpolation::Linear],
        has_levels: false,
    };
    pub const STRAIGHT: Self = Self { bends: &[0.0, 0.0, 1e-4, 0.02, -0.02, -0.2, -0.8], sway: 0.0, ..Self::USUAL };
    pub const FOLDED: Self =
        Self { bends: &[PI, PI, PI - 1e-3, 3.0, -3.0], lengths: &[0.3, 0.3, 0.4], sway: 0.0, ..Self::USUAL };
    pub const ZERO_LENGTH: Self = Self { lengths: &[0.0, 0.0, 1e-3, 0.3], ..Self::USUAL };
    pub const MIRRORED: Self = Self { mirrored: 0.3, ..Self::USUAL };
}

/// Where an instance's goals are put.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Targets {
    /// Mostly within reach, and some where the effector is already.
    Near,
    Unreachable,
    /// At and around the opposite of where an aim faces, and of where a limb rests.
    Behind,
    AtThePivot,
    /// As near ones, with a number that is not finite or is too large in every other goal.
    NotFinite,
}

/// A figure as it is being made: its nodes, and each one's rest pose in model space.
struct Figure<'a> {
    random: &'a mut Random,
    build: Build,
    nodes: Vec<Node>,
    models: Vec<Mat4>,
}

impl Figure<'_> {
    /// `offset` is in model space. One of zeros stays exactly so.
    fn add(&mut self, parent: Option<usize>, offset: Vec3) -> usize {
        let above = parent.map_or(Mat4::IDENTITY, |parent| self.models[parent]);
        let mut scale = Vec3::splat(self.random.between(0.9, 1.1));
        if self.random.chance(self.build.mirrored) {
            scale *= self.random.vector(1.0).signum();
        }
        let translation = above.inverse().transform_vector3(offset);
        let rest = Transform::new(translation.into(), self.random.rotation().into(), scale.into());
        self.models.push(above * to_mat4(&rest.to_matrix()));
        self.nodes.push(Node::new(format!("n{}", self.nodes.len()), parent, rest));
        self.nodes.len() - 1
    }

    /// A limb that hangs down and bends towards +Z, with `pieces` joints to a bone.
    fn add_limb(&mut self, parent: usize, offset: Vec3, pieces: usize) -> [usize; 3] {
        let mut joints = [self.add(Some(parent), offset); 3];
        let bend = self.random.pick(self.build.bends);
        for (bone, angle) in [-0.5 * bend, 0.5 * bend].into_iter().enumerate() {
            let piece =
                Quat::from_rotation_x(angle) * Vec3::NEG_Y * self.random.pick(self.build.lengths) / pieces as f32;
            joints[bone + 1] = (0..pieces).fold(joints[bone], |above, _| self.add(Some(above), piece));
        }
        joints
    }
}

fn figure(random: &mut Random, build: Build) -> Result<Rig> {
    let mut figure = Figure { random, build, nodes: Vec::new(), models: Vec::new() };
    let root = figure.add(None, Vec3::ZERO);
    let hips = figure.add(Some(root), Vec3::Y * 0.8);
    let chest = figure.add(Some(hips), Vec3::Y * 0.3);
    let neck = figure.add(Some(chest), Vec3::Y * 0.2);
    let head = figure.add(Some(neck), Vec3::new(0.0, 0.1, 0.03));
    let arms = [(0.2, 1), (-0.2, 2)].map(|(x, pieces)| figure.add_limb(chest, Vec3::new(x, 0.1, 0.0), pieces));
    let legs = [0.1, -0.1].map(|x| figure.add_limb(hips, Vec3::X * x, 1));
    let torch = figure.add(Some(arms[0][2]), Vec3::Z * 0.1);
    let toes = figure.add(Some(legs[0][2]), Vec3::Z * 0.1);

    let binds = Vec::from_iter(figure.models.iter().map(|model| model.inverse().to_cols_array_2d()));
    let skin = Skin::new(0..binds.len()).with_inverse_binds(&binds)?;
    let mut rig = Rig::new(figure.nodes)?.without_automatic_effectors().with_skin(skin)?;
    if build.has_levels {
        rig = rig.with_levels([vec![head, arms[1][1], legs[0][2]], vec![neck, legs[0][1]]])?;
    } else {
        rig = rig.with_sockets([torch, toes])?;
    }
    // The deepest comes first, so that the order of solving is not theirs.
    rig = rig.with_aim("torch", &Aim::new([(torch, 1.0)]).with_cone(Aim::MAX_CONE))?;
    rig = rig.with_aim("head", &Aim::new([(chest, 0.2), (neck, 0.3), (head, 0.5)]))?;
    for (name, limb) in
        [("a", Limb::arm(arms[0])), ("b", Limb::arm(arms[1])), ("c", Limb::leg(legs[0])), ("d", Limb::leg(legs[1]))]
    {
        rig = rig.with_limb(name, &limb.with_pole([0.0, 0.0, 1.0]))?;
    }
    Ok(rig)
}

/// It turns most nodes about their rest poses, and moves the hips.
fn clip(random: &mut Random, name: usize, rig: &Rig, build: Build) -> Result<Clip> {
    let mut tracks = Vec::new();
    for (index, node) in rig.nodes().iter().enumerate() {
        let interpolation = random.pick(build.interpolations);
        let times = [0.0, if interpolation == Interpolation::Step { 0.3 } else { 0.5 }, 1.0];
        let with_tangents = |value: &[f32]| match interpolation {
            Interpolation::Cubic => [&vec![0.0; value.len()], value, &vec![0.0; value.len()]].concat(),
            _ => value.into(),
        };
        let rest = node.rest();
        if build.sway > 0.0 && random.chance(0.8) {
            let mut key = |_| {
                with_tangents(
                    &(Quat::from_array(rest.rotation) * Quat::from_scaled_axis(random.vector(build.sway))).to_array(),
                )
            };
            let values = times.map(&mut key).concat();
            tracks.push(Track::new(Target::Rotation(index.into()), Kind::Quaternion, interpolation, times, values)?);
        }
        if index == 1 {
            let values =
                times.map(|_| with_tangents(&(Vec3::from(rest.translation) + random.vector(0.1)).to_array())).concat();
            tracks.push(Track::new(Target::Translation(index.into()), Kind::Vec3, interpolation, times, values)?);
        }
    }
    Ok(Clip::new(name.to_string()).with_tracks(tracks).with_in_place(crate::InPlace::None))
}

/// Several figures, and a rig with no effectors, with no instances yet.
pub(super) fn figures(random: &mut Random, build: Build, count: usize) -> Result<Case> {
    let mut builder = CaseBuilder::new(false);
    for made in 0..=count {
        let mut rig = figure(random, build)?;
        if made == count {
            rig = rig.without_effectors();
        }
        let clips = (0..3).map(|name| clip(random, name, &rig, build)).collect::<Result<Vec<_>>>()?;
        builder.add(&rig, clips, random.masks(&rig)?)?;
    }
    builder.build()
}

pub(super) fn compressed_figures(random: &mut Random) -> Result<Case> {
    let (rig, mut builder) = (figure(random, Build::USUAL)?, CaseBuilder::new(false));
    let compression = crate::Compression::new(1e-3)?;
    let compressed = |name| Ok(compression.compress(&rig, &clip(random, name, &rig, Build::USUAL)?)?.into_clip());
    let clips = (0..2).map(compressed).collect::<Result<Vec<_>>>()?;
    builder.add(&rig, clips, random.masks(&rig)?)?;
    builder.build()
}

/// A case of figures with goals, which shares its kernels with most others.
pub(super) fn case(random: &mut Random, build: Build, targets: Targets) -> Result<Case> {
    let mut case = figures(random, build, 6)?;
    case.add_random(random, 150, 0..=1);
    case.add_placements(random);
    case.add_goals(random, targets);
    Ok(case)
}

impl Case {
    /// Gives most instances goals for most of their effectors, in any order, and a few a pose.
    pub(super) fn add_goals(&mut self, random: &mut Random, targets: Targets) {
        for index in 0..self.instances.len() {
            let instance = self.instances[index];
            let Some(rig) = instance.rig().filter(|_| random.chance(0.9)) else { continue };
            let (rig, first) = (&self.bank.0.rigs[rig.index()].rig, self.goals.len());
            let pose =
                Pose::new(rig, 0, None, |channel| self.reference.blend(&instance, &self.layers, channel, 0).value);
            let models = Vec::from_iter(pose.model.iter().map(|model| model.as_mat4()));
            for effector in 0..rig.effectors().len() {
                if random.chance(0.8) {
                    let placement =
                        self.placements.as_ref().filter(|_| random.chance(0.5)).map(|all| to_mat4(&all[index]));
                    let goal = goal(random, rig, effector, &models, targets);
                    self.goals.push(placement.map_or(goal.in_model_space(), |placement| placed(goal, placement)));
                }
            }
            if random.chance(0.15) {
                self.goals.push(Goal::pose(self.poses.len()).with_weight(weight(random)));
                self.poses.extend(any_pose(random, rig));
            }
            self.goals
                .extend((self.goals.len() - first < Rig::MAX_EFFECTORS && random.chance(0.1)).then_some(Goal::NONE));
            random.0.shuffle(&mut self.goals[first..]);
            if targets == Targets::NotFinite {
                self.goals[first..].iter_mut().step_by(2).for_each(|goal| spoil(random, goal));
            }
            self.instances[index] = instance.with_goals(first..self.goals.len());
        }
    }

    /// Takes the records from a crowd of the first figure, whose goals and poses are in the middle of their fades.
    pub(super) fn add_crowd_with_goals(&mut self, random: &mut Random, count: usize) -> Result<()> {
        let (rig, mut crowd) = (crate::RigId(0), Crowd::new(&self.bank, count)?);
        let clips = Vec::from_iter(self.bank.clips().take(3));
        let own = self.bank.rig(rig)?;
        let models = Vec::from_iter(own.rest_model().iter().map(to_mat4));
        for _ in 0..count {
            crowd.spawn(rig, Play::new(random.pick(&clips)))?;
        }
        let ids = Vec::from_iter(crowd.instances());
        for _ in 0..4 * count {
            let (id, effector) = (random.pick(&ids), random.0.usize(..own.effectors().len()));
            let fade =
                random.pick(&[Fade::NONE, Fade::linear(Duration::from_secs(1)), Fade::smooth(Duration::from_secs(2))]);
            match random.0.u8(..16) {
                0 => crowd.set_pose(id, &any_pose(random, own), fade),
                1 => crowd.remove_pose(id, fade),
                2 => crowd.remove_goal(id, effector, fade),
                3 => crowd.fade_to(id, random.pick(&clips), fade),
                _ => crowd.set_goal(id, goal(random, own, effector, &models, Targets::Near).in_model_space(), fade),
            }?;
            crowd.advance(Duration::from_millis(5), |_| {})?;
        }
        let mut records = Records::new();
        crowd.records(&mut records);
        Records { instances: self.instances, layers: self.layers, goals: self.goals, poses: self.poses } = records;
        self.route = Route::Playback(Box::new(crowd));
        self.outputs = vec![Output::Local, Output::Palette];
        Ok(())
    }
}

fn weight(random: &mut Random) -> f32 {
    let any = random.0.f32();
    random.pick(&[1.0, 1.0, 1.0, any, any, 0.0, 1e-6, 1.5, -0.5])
}

fn any_pose(random: &mut Random, rig: &Rig) -> Vec<Transform> {
    let moved = |node: &Node| {
        let rest = node.rest();
        let translation = Vec3::from(rest.translation) * random.between(0.5, 1.5);
        Transform::new(translation.into(), (random.rotation() * random.between(0.9, 1.1)).into(), rest.scale)
    };
    rig.nodes().iter().map(moved).collect()
}

/// A goal in model space, for an instance whose nodes are at `models` without it.
fn goal(random: &mut Random, rig: &Rig, index: usize, models: &[Mat4], targets: Targets) -> Goal {
    let (effector, rest) = (&rig.effectors()[index], rig.rest_model());
    let at = |node: usize| models[node].w_axis.truncate();
    let (start, end) = (effector.nodes()[0], effector.end());
    let length: f32 = effector.nodes().windows(2).map(|pair| at(pair[0]).distance(at(pair[1]))).sum();
    let pivot = if effector.is_aim() { at(end) } else { at(start) };
    // A direction at rest, as a node carries it now.
    let carried =
        |node: usize, direction: Vec3| (models[node] * to_mat4(&rest[node]).inverse()).transform_vector3(direction);
    let (any_way, size, small) =
        (random.vector(1.0), random.between(0.1, 1.0), random.pick(&[0.0, 1e-6, 1e-3, 0.03, 0.2]));
    let point = match targets {
        Targets::Near | Targets::NotFinite if !effector.is_aim() && random.chance(0.3) => {
            at(end) + any_way * small * length
        }
        Targets::Near | Targets::NotFinite if effector.is_aim() => pivot + 3.0 * size * any_way,
        Targets::Near | Targets::NotFinite => pivot + size * length * any_way.normalize_or_zero(),
        Targets::Unreachable => {
            pivot + length * random.pick(&[1.0, 1.0001, 1.5, 1e3, 1e9]) * any_way.normalize_or_zero()
        }
        Targets::Behind if effector.is_aim() => pivot - carried(end, Vec3::Z) + any_way * small * 3.0,
        Targets::Behind => {
            let at_rest = |node: usize| to_mat4(&rest[node]).w_axis.truncate();
            let home = carried(rig.nodes()[start].parent().unwrap_or(start), at_rest(end) - at_rest(start));
            pivot + size * length * (any_way * small - home.normalize_or_zero())
        }
        Targets::AtThePivot => pivot + any_way * small * 0.3,
    };

    let goal = if effector.is_aim() {
        Goal::look(index, point.into())
    } else if effector.is_leg() && random.chance(0.6) {
        let slope = random.pick(&[0.0, 0.3, 0.3, 1.0, 4.0]);
        let normal = Vec3::Y * random.pick(&[1.0, 1.0, 1.0, 7.0, -1.0]) + slope * any_way.with_y(0.0);
        let height = if targets == Targets::Unreachable { 4.0 } else { random.pick(&[0.0, 0.3]) };
        Goal::ground(index, (random.vector(height) * length).into(), normal.into())
    } else {
        Goal::reach(index, point.into())
    };
    goal.with_weight(weight(random))
}

/// The same goal in world space.
fn placed(goal: Goal, placement: Mat4) -> Goal {
    let normal = placement.inverse().transpose().transform_vector3(goal.normal.into());
    Goal { point: placement.transform_point3(goal.point.into()).into(), normal: normal.into(), ..goal }
}

fn spoil(random: &mut Random, goal: &mut Goal) {
    let numbers: &mut [f32; 8] = bytemuck::cast_mut(goal);
    numbers[random.0.usize(..7)] =
        random.pick(&[f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, -2e12]);
}
