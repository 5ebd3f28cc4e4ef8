//! A rig and its clips, and the plain keys that the peers are built from.

use throng::glam::Quat;
use throng::{Bank, Clip, Interpolation, Kind, Rig, Target, Track, mannequin, reference};

use crate::Result;

pub struct Character {
    pub rig: Rig,
    pub clips: Vec<Clip>,
    pub bank: Bank,
    pub reference: reference::Sampler,
    /// Node indices, depth first.
    pub order: Vec<usize>,
}

/// Linear keys of a translation, rotation or scale. There is one if it is constant.
pub type Keys = Vec<(f32, [f32; 4])>;

impl Character {
    pub fn open(path: &str) -> Result<Self> {
        let asset = throng::import::open(path)?;
        Self::new(asset.rig().clone(), asset.clips().into())
    }

    /// Nothing here can be folded.
    pub fn all_moving() -> Result<Self> {
        let (rig, mut random) = (mannequin::rig(), fastrand::Rng::with_seed(2));
        let times: Vec<f32> = (0..=60u8).map(|frame| f32::from(frame) / 30.0).collect();
        let mut clips = vec![Clip::new(""); 16];
        for (clip, node) in (0..clips.len()).flat_map(|clip| (0..rig.nodes().len()).map(move |node| (clip, node))) {
            let phases = [(); 3].map(|()| 6.0 * random.f32());
            let waves =
                || times.iter().map(|time| throng::glam::Vec3::from(phases.map(|phase| (4.0 * time + phase).sin())));
            let rest = throng::glam::Vec3::from(rig.nodes()[node].rest().translation);
            let channels: [(_, _, Vec<f32>); 3] = [
                (
                    Target::Translation(node.into()),
                    Kind::Vec3,
                    waves().flat_map(|wave| (rest + 0.01 * wave).to_array()).collect(),
                ),
                (
                    Target::Rotation(node.into()),
                    Kind::Quaternion,
                    waves().flat_map(|wave| Quat::from_scaled_axis(0.4 * wave).to_array()).collect(),
                ),
                (
                    Target::Scale(node.into()),
                    Kind::Vec3,
                    waves().flat_map(|wave| (1.0 + 0.02 * wave).to_array()).collect(),
                ),
            ];
            for (target, kind, values) in channels {
                clips[clip] = clips[clip].clone().with_tracks([Track::new(
                    target,
                    kind,
                    Interpolation::Linear,
                    &times[..],
                    values,
                )?]);
            }
        }
        Self::new(rig, clips)
    }

    fn new(rig: Rig, clips: Vec<Clip>) -> Result<Self> {
        if rig.joint_count() == 0 || clips.is_empty() {
            return Err("a benchmark needs a skin and a clip".into());
        }
        let mut pack = throng::Pack::new();
        let id = pack.add_rig(&rig)?;
        for clip in &clips {
            pack.add_clip(id, clip)?;
        }
        let children = |parent| {
            (0..rig.nodes().len()).rev().filter(|&node| rig.nodes()[node].parent() == parent).collect::<Vec<_>>()
        };
        let (mut order, mut pending) = (Vec::new(), children(None));
        while let Some(node) = pending.pop() {
            order.push(node);
            pending.extend(children(Some(node)));
        }
        Ok(Self { bank: pack.bank()?, reference: pack.reference()?, rig, clips, order })
    }

    /// The place in `order` of each node's parent there.
    pub fn parents(&self) -> Vec<Option<usize>> {
        self.order.iter().map(|&node| self.rig.nodes()[node].parent().map(|parent| self.place(parent))).collect()
    }

    /// Each joint's place in `order`, and its inverse bind matrix.
    pub fn joints(&self) -> Vec<(usize, glam::Mat4)> {
        let joints = self.rig.skins().iter().flat_map(|skin| skin.joints().iter().zip(skin.inverse_binds()));
        joints
            .map(|(&node, bind)| {
                (self.place(node), glam::Mat4::from_cols_array(&throng::to_mat4(bind).to_cols_array()))
            })
            .collect()
    }

    fn place(&self, node: usize) -> usize {
        self.order.iter().take_while(|&&other| other != node).count()
    }

    /// A node's keys in a clip. Constant tracks are collapsed, as the peers' own tools would, and steps are doubled.
    pub fn keys(&self, clip: &Clip, node: usize, part: usize) -> Result<Keys> {
        let target = [Target::Translation, Target::Rotation, Target::Scale][part](node.into());
        let Some(track) = clip.tracks().iter().rfind(|track| *track.target() == target) else {
            let rest = self.rig.nodes()[node].rest();
            let widen = |[x, y, z]: [f32; 3]| [x, y, z, 0.0];
            return Ok(vec![(0.0, [widen(rest.translation), rest.rotation, widen(rest.scale)][part])]);
        };
        if track.interpolation() == Interpolation::Cubic {
            return Err("the peers have no cubic splines".into());
        }
        let mut keys = Keys::new();
        for &time in track.times() {
            let mut value = [0.0; 4];
            track.sample(time, &mut value);
            if let Some(&(_, before)) = keys.last().filter(|_| track.interpolation() == Interpolation::Step) {
                keys.push((time - 1e-5, before));
            }
            keys.push((time, value));
        }
        let is_constant = keys.iter().all(|(_, value)| value.iter().zip(keys[0].1).all(|(a, b)| (a - b).abs() <= 1e-6));
        keys.truncate(if is_constant { 1 } else { keys.len() });
        Ok(keys)
    }
}
