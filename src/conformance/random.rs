//! Seeded rigs, clips and masks that are as awkward as the rules allow.

use fastrand::Rng;
use glam::{Mat4, Quat, Vec3, Vec4};

use crate::error::Result;
use crate::{Bounds, Clip, DefaultValue, Interpolation, Kind, Mask, Node, Rig, Skin, Target, Track, Transform};

/// What sort of rig and clips to make.
#[derive(Clone, Copy)]
pub(super) struct Style {
    /// The chance that a node hangs from the one before it.
    pub chain: f32,
    /// The chance that a scale is zero, negative or uneven.
    pub odd_scales: f32,
    /// The chance that a rotation is opposite to the one before it, nearly equal, or half a turn away.
    pub odd_rotations: f32,
    /// The chance that a track has key times of its own.
    pub own_times: f32,
    /// The chance that a channel has a track.
    pub animated: f32,
    /// Each track takes one of these.
    pub interpolations: &'static [Interpolation],
    pub most_keys: usize,
    pub skins: usize,
    /// Whether every scale, inverse binds included, is the same on all axes.
    pub is_even: bool,
    /// Whether rigs have levels of detail.
    pub has_levels: bool,
}

impl Style {
    pub const MIXED: Self = Self {
        chain: 0.6,
        odd_scales: 0.1,
        odd_rotations: 0.2,
        own_times: 0.2,
        animated: 0.6,
        interpolations: &[Interpolation::Linear, Interpolation::Linear, Interpolation::Step, Interpolation::Cubic],
        most_keys: 12,
        skins: 2,
        is_even: false,
        has_levels: false,
    };

    /// Like most real characters, whose kernels leave out the code for splines, further timelines and further skins.
    pub const PLAIN: Self = Self { own_times: 0.0, interpolations: &[Interpolation::Linear], skins: 1, ..Self::MIXED };
}

pub(super) struct Random(pub Rng);

impl Random {
    pub fn chance(&mut self, probability: f32) -> bool {
        self.0.f32() < probability
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.f32()
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.0.usize(..options.len())]
    }

    fn numbers(&mut self, count: usize, size: f32) -> Vec<f32> {
        (0..count).map(|_| self.between(-size, size)).collect()
    }

    pub fn vector(&mut self, size: f32) -> Vec3 {
        Vec3::from_slice(&self.numbers(3, size))
    }

    pub fn rotation(&mut self) -> Vec4 {
        Vec4::from_slice(&self.numbers(4, 1.0)).normalize_or(Vec4::W)
    }

    fn next_rotation(&mut self, before: Vec4, style: Style) -> Vec4 {
        if !self.chance(style.odd_rotations) {
            return self.rotation();
        }
        match self.0.u8(..6) {
            0 => -before,
            1 => before + self.rotation() * self.pick(&[1e-7, 1e-5, 1e-3]),
            2 => Vec4::new(-before.y, before.x, -before.w, before.z),
            3 => self.rotation() * self.pick(&[1e-3, 0.5, 40.0]),
            4 => -before + self.rotation() * 1e-4,
            _ => self.pick(&Vec4::AXES),
        }
    }

    fn scale(&mut self, style: Style) -> Vec3 {
        if !self.chance(style.odd_scales) {
            // Close to 1, so that a long chain neither vanishes nor overflows.
            return Vec3::splat(self.between(0.97, 1.03));
        }
        if style.is_even {
            return Vec3::splat(self.pick(&[0.0, -1.0, -0.7, 0.01, 100.0]));
        }
        let scale = self.vector(1.5);
        if self.chance(0.3) { scale * (Vec3::ONE - self.pick(&[Vec3::X, Vec3::Y, Vec3::ONE])) } else { scale }
    }

    pub fn matrix(&mut self, reach: f32) -> Mat4 {
        Mat4::from_scale_rotation_translation(
            self.vector(0.5) + 1.0,
            Quat::from_vec4(self.rotation()),
            self.vector(reach),
        )
    }

    fn inverse_bind(&mut self, style: Style) -> Mat4 {
        if !style.is_even {
            return self.matrix(1.0);
        }
        Mat4::from_scale_rotation_translation(self.scale(style), Quat::from_vec4(self.rotation()), self.vector(1.0))
    }

    /// From one to three levels, each with about a quarter of the nodes of the last and their ancestors.
    fn add_levels(&mut self, rig: Rig) -> Result<Rig> {
        let (mut nodes, mut levels) = (rig.order().to_vec(), Vec::new());
        for _ in 0..self.pick(&[1, 2, 3, 3]) {
            // Nodes near the roots, so that their ancestors do not make up most of the rig.
            nodes.truncate(nodes.len() / 2);
            nodes.retain(|_| self.chance(0.5));
            levels.push(nodes.clone());
        }
        let socket = rig.order().get(nodes.len() + 2).copied();
        rig.with_sockets(socket)?.with_levels(levels)
    }

    /// A rig whose nodes are numbered in no order, with skins, morphs, sockets, boxes and a declared property.
    pub fn rig(&mut self, count: usize, style: Style) -> Result<Rig> {
        let mut indices: Vec<usize> = (0..count).collect();
        self.0.shuffle(&mut indices);
        let mut nodes = vec![Node::new("", None, Transform::IDENTITY); count];
        for (made, &index) in indices.iter().enumerate() {
            let parent = if self.chance(style.chain) {
                made.checked_sub(1)
            } else {
                Some(self.0.usize(..=made)).filter(|&other| other < made)
            };
            let rest = Transform::new(self.vector(1.0).into(), self.rotation().into(), self.scale(style).into());
            let morphs = if made < 3 { self.pick(&[1, 4, 7]) } else { 0 };
            nodes[index] = Node::new(format!("n{index}"), parent.map(|parent| indices[parent]), rest)
                .with_weights(self.numbers(morphs, 1.0));
        }
        let mut rig = Rig::new(nodes)?.with_sockets(indices.iter().rev().step_by(3).take(5).copied())?;
        for skin in 0..style.skins {
            self.0.shuffle(&mut indices);
            let joints = &indices[..if skin == 0 || style.skins > 2 { count } else { count.div_ceil(3) }];
            let binds: Vec<_> = joints.iter().map(|_| self.inverse_bind(style).to_cols_array_2d()).collect();
            rig = rig.with_skin(Skin::new(joints.iter().copied()).with_inverse_binds(&binds)?)?;
        }
        if style.has_levels {
            rig = self.add_levels(rig)?;
        }
        let corner = |random: &mut Self, sign: f32| (sign * random.vector(0.5).abs() + 0.1).into();
        let boxes: Vec<_> =
            indices.iter().step_by(2).map(|&node| (node, Bounds::new(corner(self, -1.0), corner(self, 1.0)))).collect();
        rig.with_boxes(boxes)?.with_property(Target::property("declared"), Kind::Vec2, &[0.5, -2.0])
    }

    /// Key times that are even, uneven, repeated, tiny or vast.
    pub fn times(&mut self, count: usize, spacing: u8) -> Vec<f32> {
        let mut time = if spacing == 3 { -1e-38 } else { self.pick(&[0.0, 0.0, -0.5, 0.25]) };
        let start = time;
        let next = |key: usize| {
            let now = if spacing == 0 { start + key as f32 / 30.0 } else { time };
            time = match spacing {
                2 => time + self.pick(&[0.0, 0.0, 0.1, 0.37]),
                3 => (time + self.pick(&[0.0, 1e-44, 1e-38, 7e-31, 7.9e-31, 1e-30, 1e-29])).max(time.next_up()),
                4 => (time + 10f32.powf(self.between(-9.0, 29.0))).min(1e30),
                _ => time + self.between(0.001, 0.4),
            };
            now
        };
        (0..count).map(next).collect()
    }

    fn any_times(&mut self, style: Style) -> Vec<f32> {
        let (count, spacing) = (self.0.usize(1..=style.most_keys), self.pick(&[0, 0, 1, 1, 2, 3, 4]));
        self.times(count, spacing)
    }

    pub fn track(
        &mut self,
        target: Target,
        kind: Kind,
        interpolation: Interpolation,
        times: &[f32],
        style: Style,
    ) -> Result<Track> {
        let (mut rotation, mut values) = (self.rotation(), Vec::<f32>::new());
        let size = if matches!(target, Target::Property { .. }) { self.pick(&[1e-3, 1.0, 1e4]) } else { 1.0 };
        // Some tracks are constant but for noise, to give folding something to do.
        let noise = self.chance(0.15).then(|| self.pick(&[0.0, 2e-7, 3e-6]));
        let mut first = None;
        for key in 0..times.len() {
            rotation = self.next_rotation(rotation, style);
            let mut value = match (kind, &target) {
                (Kind::Quaternion, _) => rotation.to_array().into(),
                (_, Target::Scale(_)) => self.scale(style).to_array().into(),
                _ => self.numbers(kind.width(), size),
            };
            if let Some(noise) = noise {
                value = first
                    .get_or_insert(value)
                    .iter()
                    .map(|number: &f32| number * (1.0 + self.between(-noise, noise)))
                    .collect();
            }
            // Tangents are sized to their intervals, as an exporter's are.
            let mut tangent = |other: usize| {
                let interval = times.get(other).map_or(1.0, |time| (time - times[key]).abs().max(1e-3));
                let gentle = if matches!(target, Target::Scale(_)) { 0.05 } else { 1.0 };
                let is_even = style.is_even && matches!(target, Target::Scale(_));
                let is_flat = is_even || noise.is_some() || self.chance(0.2);
                self.numbers(kind.width(), if is_flat { 0.0 } else { gentle * size.min(1.0) / interval })
            };
            match interpolation {
                Interpolation::Cubic => values.extend([tangent(key.wrapping_sub(1)), value, tangent(key + 1)].concat()),
                _ => values.extend(value),
            }
        }
        let default = match self.0.u8(..6) {
            0 => DefaultValue::Rest,
            1 if kind == Kind::Quaternion => DefaultValue::Given(self.rotation().to_array().into()),
            1 if !matches!(target, Target::Scale(_)) => DefaultValue::Given(self.numbers(kind.width(), size)),
            _ => DefaultValue::FirstKey,
        };
        Track::new(target, kind, interpolation, times, values)?.with_default_value(default)
    }

    /// A clip with every kind of track and interpolation, and some targets twice.
    pub fn clip(&mut self, name: usize, rig: &Rig, style: Style) -> Result<Clip> {
        let mut targets = vec![(Target::property("declared"), Kind::Vec2)];
        for (index, node) in rig.nodes().iter().enumerate() {
            let on = || index.into();
            targets.extend([
                (Target::Translation(on()), Kind::Vec3),
                (Target::Rotation(on()), Kind::Quaternion),
                (Target::Scale(on()), Kind::Vec3),
            ]);
            targets.extend(
                (!node.weights().is_empty())
                    .then(|| (Target::Weights(node.name().into()), Kind::Weights(node.weights().len()))),
            );
        }
        for (number, kind) in [Kind::Number, Kind::Vec2, Kind::Vec3, Kind::Vec4, Kind::Quaternion, Kind::Weights(6)]
            .into_iter()
            .enumerate()
        {
            let node = (number % 2 == 0).then(|| (number % rig.nodes().len()).into());
            targets.push((Target::new(node, "Light", &format!("p{number}")), kind));
        }
        targets.push(targets[self.0.usize(..targets.len())].clone());
        let (shared, mut tracks) = (self.any_times(style), Vec::new());
        for (target, kind) in targets {
            if self.chance(style.animated) {
                let times = if self.chance(style.own_times) { self.any_times(style) } else { shared.clone() };
                let interpolation = self.pick(style.interpolations);
                tracks.push(self.track(target, kind, interpolation, &times, style)?);
            }
        }
        Ok(Clip::new(format!("generated {name}")).with_tracks(tracks))
    }

    /// A subtree, and weights of every size.
    pub fn masks(&mut self, rig: &Rig) -> Result<Vec<Mask>> {
        let count = rig.nodes().len();
        let mut graded = Mask::empty(rig).with_unattached(self.0.f32())?;
        for node in 0..count {
            graded = graded.with_node(rig, node, self.between(-0.3, 1.3).clamp(0.0, 1.0))?;
        }
        Ok(vec![if count > 0 { Mask::subtree(rig, self.0.usize(..count))? } else { Mask::empty(rig) }, graded])
    }
}
