//! What is sampled: instances in random order, each with its own clips and times.

use throng::glam::Vec3;
use throng::{
    Bank, BankOptions, Clip, ClipId, CompactJoint, Goal, InPlace, Input, Instance, Layer, Matrix3x4, Output, Pruning,
    Rig, Skin, reference,
};

use crate::Result;
use crate::backend::Expected;
use crate::files::{RIG, bank_of, pack_of};

/// How many instances of each result are checked.
const CHECKED: usize = 128;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Palette {
    /// A 3x4 matrix a joint
    #[default]
    Matrix,
    /// 16 bytes a joint
    Compact,
}

impl Palette {
    pub fn output(self) -> Output {
        if self == Self::Compact { Output::CompactPalette } else { Output::Palette }
    }

    pub fn previous(self) -> Output {
        if self == Self::Compact { Output::PreviousCompactPalette } else { Output::PreviousPalette }
    }

    pub fn joint_bytes(self) -> usize {
        if self == Self::Compact { size_of::<CompactJoint>() } else { size_of::<Matrix3x4>() }
    }

    /// Far above rounding and far below any real fault. `throng conform` is the close check.
    pub fn allowed_error(self) -> f32 {
        ALLOWED_ERROR + if self == Self::Compact { CompactJoint::ROTATION_ERROR } else { 0.0 }
    }
}

pub struct Character {
    pub rig: Rig,
    pub clips: Vec<Clip>,
    pub bank: Bank,
    pub reference: reference::Sampler,
    /// Those that instances are given. There is at least one.
    pub levels: Vec<usize>,
    pub palette: Palette,
}

/// A rig with no joints gets one for each node.
pub fn skinned(rig: &Rig) -> throng::Result<Rig> {
    if rig.joint_count() == 0 { rig.clone().with_skin(Skin::new(0..rig.nodes().len())) } else { Ok(rig.clone()) }
}

/// The rig with every node, and its joints in order of level, as a program that uses levels should have them.
pub fn in_order_of_level(rig: &Rig) -> throng::Result<Rig> {
    Ok(Pruning::new(rig, 0..rig.nodes().len())?.rig().clone())
}

impl Character {
    pub fn new(rig: Rig, clips: &[Clip], levels: &[usize], palette: Palette) -> Result<Self> {
        if rig.nodes().is_empty() || clips.is_empty() {
            return Err("a benchmark needs at least one node and one clip".into());
        }
        // The baseline knows nothing of root motion, and all must do the same work.
        let clips: Vec<_> = clips.iter().map(|clip| clip.clone().with_in_place(InPlace::None)).collect();
        let bank = bank_of(&rig, &clips, BankOptions::default())?;
        if palette == Palette::Compact {
            bank.check_compact(RIG)?;
        }
        let levels = if levels.is_empty() { vec![0] } else { levels.into() };
        Ok(Self { bank, reference: pack_of(&rig, &clips)?.reference()?, rig, clips, levels, palette })
    }

    /// Whether it asks for every joint's matrix, which is all that the baseline can make.
    pub fn is_in_full(&self) -> bool {
        self.palette == Palette::Matrix && self.levels.iter().all(|&level| level == 0)
    }

    /// The palette bytes that an instance writes, on average.
    pub fn bytes_written(&self) -> f64 {
        let joints = || self.rig.skins().iter().flat_map(|skin| skin.joints());
        let written = |&level: &usize| joints().filter(|&&node| self.rig.is_in_level(node, level)).count();
        (self.levels.iter().map(written).sum::<usize>() * self.palette.joint_bytes()) as f64 / self.levels.len() as f64
    }

    pub fn workload(&self, count: usize, layer_count: usize) -> Result<Workload<'_>> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut any_layer = || {
            let clip = random.usize(..self.clips.len());
            Layer::blend(
                ClipId::from_raw(clip as u32),
                random.f32() * self.clips[clip].duration(),
                0.1 + 0.8 * random.f32(),
            )
        };
        let (mut instances, mut layers) = (Vec::with_capacity(count), Vec::with_capacity(count * (layer_count - 1)));
        for _ in 0..count {
            let (base, first) = (any_layer(), layers.len());
            layers.extend((1..layer_count).map(|_| any_layer()));
            instances.push(Instance::new(RIG, base.clip(), base.time()).with_layers(first..layers.len()));
        }
        for instance in &mut instances {
            *instance = instance.with_level(self.levels[random.usize(..self.levels.len())]);
        }
        self.workload_of(Input::new(&instances).with_layers(&layers), layer_count)
    }

    pub fn workload_of(&self, input: Input, layer_count: usize) -> Result<Workload<'_>> {
        let (instances, layers) = (input.instances().into(), input.layers().into());
        let expected = Expected::new(&self.reference, input, CHECKED)?;
        Ok(Workload { character: self, instances, layers, goals: input.goals().into(), layer_count, expected })
    }
}

pub struct Workload<'a> {
    pub character: &'a Character,
    pub instances: Vec<Instance>,
    pub layers: Vec<Layer>,
    pub goals: Vec<Goal>,
    pub layer_count: usize,
    expected: Expected,
}

impl Workload<'_> {
    pub fn input(&self) -> Input<'_> {
        Input::new(&self.instances).with_layers(&self.layers).with_goals(&self.goals)
    }

    /// The same workload with only its first instance and every `step`th after it.
    pub fn one_in(&self, step: usize) -> Result<Self> {
        let instances = Vec::from_iter(self.instances.iter().copied().step_by(step));
        self.character.workload_of(self.input().with_instances(&instances), self.layer_count)
    }

    /// The same workload with a goal of its own for every effector of every instance, unless the rig has none. Aims look ahead, arms
    /// reach about the chest, and legs stand on slopes of up to 20 degrees.
    pub fn with_goals(&self) -> Result<Option<Self>> {
        let (rig, mut random) = (&self.character.rig, fastrand::Rng::with_seed(2));
        if rig.effectors().is_empty() {
            return Ok(None);
        }
        let rest = Vec::from_iter(rig.rest_model().iter().map(|model| throng::to_mat4(model).w_axis.truncate()));
        let (mut instances, mut goals) = (self.instances.clone(), Vec::new());
        for instance in &mut instances {
            for (index, effector) in rig.effectors().iter().enumerate() {
                let (start, end) = (rest[effector.nodes()[0]], rest[effector.nodes()[effector.nodes().len() - 1]]);
                let scatter = Vec3::from_array([(); 3].map(|()| random.f32() - 0.5));
                goals.push(match (effector.is_aim(), effector.is_leg()) {
                    (true, _) => Goal::look(index, (end + (Vec3::Z + 2.0 * scatter) * end.length()).into()),
                    (_, true) => Goal::ground(index, [0.0; 3], (0.5 * scatter).with_y(1.0).into()),
                    _ => Goal::reach(index, (start + (Vec3::Z + scatter) * 0.6 * start.distance(end)).into()),
                });
            }
            *instance = instance.with_goals(goals.len() - rig.effectors().len()..goals.len());
        }
        self.character
            .workload_of(self.input().with_instances(&instances).with_goals(&goals), self.layer_count)
            .map(Some)
    }

    pub fn allowed_error(&self) -> f32 {
        self.character.palette.allowed_error() + if self.goals.is_empty() { 0.0 } else { STRAIGHT_LIMB_ERROR }
    }

    pub fn joints(&self) -> usize {
        self.character.rig.joint_count()
    }

    /// The worst difference from the reference, which must be within `allowed`.
    pub fn check<P: AsRef<[Matrix3x4]>>(
        &self,
        name: &str,
        allowed: f32,
        palette_of: impl FnMut(usize) -> Result<P>,
    ) -> Result<f32> {
        match self.expected.worst_error(palette_of)? {
            error if error <= allowed => Ok(error),
            error => Err(format!("{name} is {error:.1e} from the reference, and {allowed:.1e} is allowed").into()),
        }
    }
}

/// A limb that is all but straight turns by the square root of the rounding in its length.
const STRAIGHT_LIMB_ERROR: f32 = 5e-3;
/// For a matrix.
pub const ALLOWED_ERROR: f32 = 2e-4;
